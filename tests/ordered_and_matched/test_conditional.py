"""What a conditional fit promises beside R's numbers."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import ogive
from ogive import InputError, SeparationError


def drawn(n=200, sets=45, seed=0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": rng.normal(size=n), "u": rng.normal(size=n)})
    d["g"], d["set"] = rng.choice(list("abc"), n), rng.integers(0, sets, n)
    d["amount"] = d.x + np.sin(d.set) + rng.logistic(size=n)
    return d.assign(case=(d.amount > 0) * 1)


D = drawn()
FIT = ogive.logistic("case ~ x + g + strata(set)", D)


def numbers(fit):
    return fit.table()[["estimate", "std_error"]].to_numpy()


@pytest.mark.parametrize("seed", range(4))
def test_against_every_subset(seed):
    d = drawn(90, 18, seed)
    d["o"] = d.u * 3**seed
    fit = ogive.logistic("case ~ x + u + offset(o) + strata(set)", d)
    likelihood, gradient, information = 0, np.zeros(2), np.zeros((2, 2))
    chance = pd.Series(np.nan, d.index)
    for _, own in d.groupby("set"):
        x, rows = own[["x", "u"]].to_numpy(), np.arange(len(own))
        z = x @ fit.model.coef[0] + own.o.to_numpy()
        subsets = np.array([np.isin(rows, s) for s in combinations(rows, own.case.sum())])
        p, sums = special.softmax(subsets @ z), subsets @ x
        likelihood += own.case @ z - special.logsumexp(subsets @ z)
        gradient += own.case @ x - p @ sums
        information += ((sums - p @ sums).T * p) @ (sums - p @ sums)
        chance[own.index] = p @ subsets if len(subsets) > 1 else np.nan
    assert_allclose(fit.log_likelihood, likelihood, 1e-11)
    assert_allclose(gradient, 0, atol=1e-8)
    assert_allclose(fit.covariance, np.linalg.inv(information), 1e-4)
    assert_array_equal(fit.rows, chance.dropna().index)
    assert_allclose(fit.residuals("response"), (d.case - chance).dropna(), atol=1e-9)


@pytest.mark.parametrize("table", [[[900, 2100], [700, 3300]], [[9, 3000], [2, 4000]]])
def test_a_set_of_thousands_is_fishers_conditional_odds_ratio(table):
    """One two-by-two table has the noncentral hypergeometric distribution."""
    (a, b), (c, d) = table
    cells = pd.DataFrame({"x": [1, 0], "cases": [a, c], "controls": [b, d], "set": 1})
    fit = ogive.logistic("cbind(cases, controls) ~ x + strata(set)", cells)
    (estimate, error), size = numbers(fit)[0], a + b + c + d
    counts = np.arange(min(a + b, a + c) + 1)
    logs = stats.hypergeom.logpmf(counts, size, a + b, a + c) + estimate * counts
    p = special.softmax(logs)
    assert_allclose(p @ counts, a, 1e-9)
    assert_allclose(error**-2, p @ (counts - a) ** 2, 1e-5)


def test_pairs_are_a_fit_to_their_differences():
    d = drawn(120).assign(set=np.arange(120) // 2)
    pairs = d[["x", "u", "case"]].diff()[1::2].query("case != 0")
    plain = ogive.logistic("I(case > 0) ~ x + u - 1", pairs)
    assert_allclose(numbers(ogive.logistic("case ~ x + u + strata(set)", d)), numbers(plain), 1e-5)


def test_sets_that_tell_nothing_are_counted():
    shares = D.groupby("set").case.transform("mean")
    is_idle = shares.isin([0, 1])
    idle = D.set[is_idle].nunique()
    assert (FIT.sets, FIT.sets_dropped, FIT.n) == (D.set.nunique() - idle, idle, (~is_idle).sum())
    assert f"{idle} of {D.set.nunique()} sets, with {is_idle.sum()} observations" in str(FIT)
    assert_allclose(
        numbers(FIT), numbers(ogive.logistic("case ~ x + g + strata(set)", D[~is_idle])), 1e-6
    )
    with pytest.raises(InputError, match="No set of 'row' has both"):
        ogive.logistic("case ~ x + strata(row)", D.assign(row=D.index))


def test_rank_faults_are_named():
    d = D.assign(age=1e9 + D.set / 10, moved=D.x + D.set)
    fit = ogive.logistic("case ~ age + x + g + moved + strata(set)", d)
    assert "constant within each set that is used: 'age'." in str(fit)
    assert "earlier ones (aliased): 'moved'." in str(fit)
    assert_allclose(numbers(fit)[1:4], numbers(FIT), 1e-6)
    fit = ogive.logistic("case ~ age + x + g + strata(set)", d)
    assert_allclose(fit.predict(d), FIT.predict(d), 1e-6)


@pytest.mark.parametrize("sets", [np.arange(200) // 2, D.set, D.set % 2], ids=["2", "5", "100"])
def test_separation_is_named(sets):
    d = D.assign(set=sets, flag=(D.case == 1) & (D.u > 1), v=D.amount - D.u)
    with pytest.raises(SeparationError, match=r"by 'flag[^']*', so"):
        ogive.logistic("case ~ x + flag + strata(set)", d)
    with pytest.raises(SeparationError, match="by 'v', 'u', so"):
        ogive.logistic("case ~ u + v + strata(set)", d)


def test_a_far_outlier_on_the_right_side_changes_nothing():
    d = D.assign(set=D.set % 8)
    first = d.case.idxmax()
    fit, without = (
        ogive.logistic("case ~ x + u + strata(set)", own)
        for own in (d.assign(x=d.x.mask(d.index == first, 1e9)), d.drop(first))
    )
    assert fit.warning is None
    assert_allclose(numbers(fit), numbers(without), 1e-5)


def test_order_labels_and_panels_change_nothing(monkeypatch):
    monkeypatch.setattr("ogive.inference.conditional.sets._PANEL_VALUES", 40)
    monkeypatch.setattr("ogive.inference.conditional.sets._LEAST_PANEL", 1)
    monkeypatch.setattr("ogive.inference.conditional.objective._SAMPLE_SHARE", 2)
    monkeypatch.setattr("ogive.inference.conditional.objective._SAMPLE_SETS", 1)
    d = D.sample(frac=1, random_state=0).assign(set=lambda d: "s" + d.set.astype(str))
    small, large = (ogive.logistic(f"case ~ {x} + strata(set)", d) for x in ("x", "x + g"))
    assert_allclose(numbers(large), numbers(FIT), 1e-5)
    assert_allclose(ogive.compare(small, large).statistic[1], FIT.drop1().statistic[1], 1e-7)


def test_the_rest_of_the_result():
    empty = ogive.logistic("case ~ strata(set)", D)
    assert_allclose(ogive.compare(empty, FIT).statistic[1], FIT.null_deviance - FIT.deviance)
    other = ogive.logistic("case ~ u + strata(set)", D)
    assert ogive.compare(other, FIT).note[1] == "no test: not nested"
    for unlike in ("case ~ x", "case ~ x + strata(g)"):
        with pytest.raises(InputError, match="cannot be compared"):
            ogive.compare(FIT, ogive.logistic(unlike, D))
    limit = FIT.table(ci="profile").ci_high[0]
    held = ogive.logistic("case ~ g + strata(set)", D, offset=limit * D.x)
    assert_allclose(held.deviance - FIT.deviance, stats.chi2.ppf(0.95, 1), 1e-5)
    unit = FIT.predict(pd.DataFrame({"x": [1], "g": ["a"]}), interval="confidence")
    assert_allclose(unit[["estimate", "std_error"]], numbers(FIT)[:1])
    assert FIT.vif().term.tolist() == ["x", "g"]
    assert FIT.plot().get_title() == "Odds ratios"
    for refused in (FIT.margins, FIT.leverage, lambda: FIT.model.predict_proba(D)):
        with pytest.raises(InputError, match="conditional model"):
            refused()
