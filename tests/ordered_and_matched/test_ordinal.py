"""What an ordinal fit promises beside R's numbers."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import ogive
from ogive import InputError, SeparationError

NAMES = ["low", "mid", "high", "top"]
LINKS = "logit", "probit", "cloglog"


def drawn(n=200, seed=0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": rng.normal(size=n), "u": rng.normal(size=n)})
    d["g"], d["site"] = rng.choice(list("abc"), n), rng.integers(0, 40, n)
    d["amount"] = d.x + 0.5 * (d.g == "b") + rng.logistic(size=n)
    d["y"] = np.digitize(d.amount, [-1, 0, 1.5])
    return d.assign(text=np.array(NAMES)[d.y])


D = drawn()
FIT = ogive.ordinal("y ~ x + g", D)


def numbers(fit):
    return pd.concat([fit.table(), fit.cuts()])[["estimate", "std_error"]].to_numpy()


@pytest.mark.parametrize(
    ("outcome", "data", "levels"),
    [
        ("text", D, NAMES),
        ("y", D, ["0", "1", "2", "3"]),
        ("text", D.assign(text=pd.Categorical(D.text, NAMES, ordered=True)), None),
        ("text", pa.table(D.assign(text=pd.Categorical(D.text, NAMES, ordered=True))), None),
        ("text", pl.from_pandas(D).cast({"text": pl.Enum(NAMES)}), None),
        ("ordered(text, levels = c('low', 'mid', 'high', 'top'))", D, None),
        ("cut(amount, c(-99, -1, 0, 1.5, 99))", D, None),
        ("exp(y / 2)", D, None),
    ],
)
def test_a_stated_order_is_used(outcome, data, levels):
    fit = ogive.ordinal(f"{outcome} ~ x + g", data, levels=levels)
    assert_allclose(fit.table()["estimate"], FIT.table().estimate, 1e-10)


@pytest.mark.parametrize(
    ("outcome", "data"),
    [
        ("text", D),
        ("text", D.astype({"text": "category"})),
        ("text", pa.table(D.astype({"text": "category"}))),
        ("text", pl.from_pandas(D).cast({"text": pl.Categorical})),
        ("factor(text)", D),
        ("ordered(text)", D),
        ("relevel(factor(text), 'low')", D),
        ("factor(text, labels = c('d', 'c', 'b', 'a'))", D),
    ],
)
def test_the_alphabet_is_no_order(outcome, data):
    with pytest.raises(InputError, match=r"no stated order.*levels"):
        ogive.ordinal(f"{outcome} ~ x", data)


def test_a_files_categorical_needs_more_than_the_alphabet(tmp_path):
    chosen = pd.Categorical(D.text, NAMES, ordered=True)
    D.assign(chosen=chosen).astype({"text": "category"}).to_parquet(path := tmp_path / "d.parquet")
    assert ogive.ordinal("chosen ~ x", ogive.scan(path)).model.classes.tolist() == NAMES
    with pytest.raises(InputError, match="no stated order"):
        ogive.ordinal("text ~ x", ogive.scan(path))


@pytest.mark.parametrize(
    ("levels", "message"),
    [(NAMES[:3], "'top', which"), ([*NAMES, "low"], "twice"), ("abc", "list"), ({1, 2}, "list")],
)
def test_bad_levels(levels, message):
    with pytest.raises(InputError, match=message):
        ogive.ordinal("text ~ x", D, levels=levels)


def test_empty_levels_are_left_out_and_named():
    more = pd.concat([D.assign(w=1), D[:3].assign(text="weightless", w=0)])
    levels = ["none", "low", "weightless", "mid", "high", "top"]
    fit = ogive.ordinal("text ~ x + g", more, levels=levels, weights="w", weight_type="frequency")
    assert_allclose(numbers(fit), numbers(FIT), 1e-8)
    assert list(fit.predict(D[:1]).columns) == NAMES
    assert "'none', 'weightless'" in str(fit.summary())


@pytest.mark.parametrize("link", LINKS)
def test_two_levels_are_a_binary_model_of_the_lower(link):
    d = D.assign(high=D.y > 1)
    fit = ogive.ordinal("high ~ x", d, link=link)
    binary = ogive.logistic("high ~ x", d, link=link, positive=False)
    assert_allclose(numbers(fit)[:, 0] * [-1, 1], binary.table().estimate[::-1], 1e-6)
    assert_allclose(fit.predict(d)[False], binary.predict(d), 1e-6)


@pytest.mark.parametrize("link", LINKS)
def test_separation_is_named(link):
    d = D.assign(flag=(D.y == 3) & (D.u > 1), v=D.amount - D.u)
    with pytest.raises(SeparationError, match=r"by 'flag[^']*', so"):
        ogive.ordinal("y ~ x + flag", d, link=link)
    with pytest.raises(SeparationError, match="by 'v', 'u', so"):
        ogive.ordinal("y ~ u + v + g", d, link=link)


def test_a_column_that_parts_only_some_levels_has_an_optimum():
    fit = ogive.ordinal("y ~ x + flag", D.assign(flag=(D.y >= 2) & (D.u > 0)))
    assert fit.warning is None
    assert fit.table().std_error.max() < 1


@pytest.mark.parametrize("outcome", ["y", "amount"])
@pytest.mark.parametrize("link", LINKS)
def test_a_far_outlier(outcome, link):
    """On the right side it changes nothing, and on the wrong side it takes the slope to zero."""
    top, bottom = D.amount.idxmax(), D.amount.idxmin()
    right, wrong = (D.assign(x=D.x.mask(D.index == row, 1e9)) for row in (top, bottom))
    fit, without = (ogive.ordinal(f"{outcome} ~ x + u", d, link=link) for d in (right, D.drop(top)))
    assert_allclose(numbers(fit)[:2], numbers(without)[:2], 1e-5)
    fit = ogive.ordinal(f"{outcome} ~ x + u", wrong, link=link)
    assert fit.warning is None
    assert abs(fit.table().estimate[0]) < 1e-7


def test_rank_faults_are_named():
    fit = ogive.ordinal("y ~ x + one + I(2 * x) + g", D.assign(one=1.0))
    assert "(aliased): 'one', 'I(2 * x)'" in str(fit.summary())
    assert_allclose(fit.table().estimate.dropna(), FIT.table().estimate, 1e-8)
    assert fit.drop1().df.tolist() == [0, 0, 0, 2]
    assert fit.proportional_odds().df.tolist() == [6, 2, 0, 0, 4]


def test_nearly_collinear_raw_units():
    d = D.assign(year=1990 + D.site)
    raw, tame = (
        ogive.ordinal(f"y ~ x + {terms}", d)
        for terms in ("year + I(year^2) + I(year^3)", "poly(year, 3)")
    )
    assert_allclose(numbers(raw)[0], numbers(tame)[0], 1e-6)
    columns = ["estimate", "std_error"]
    assert_allclose(*(f.predict(d[:5], "confidence")[columns] for f in (raw, tame)), 1e-5)
    assert_allclose(*(f.proportional_odds().statistic[0] for f in (raw, tame)), 1e-5)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("options", [{}, {"cluster": "site"}])
def test_margins_follow_the_delta_method(link, options):
    fit = ogive.ordinal("y ~ x * g", D, link=link, **options)
    model, analysis = fit.model, fit.fitted.analysis

    def effects(theta):
        coef, shift = analysis.problem.coefficients(theta[None, :-3])
        family = model.family.with_parameters({"cuts": theta[-3:] - shift})
        own = ogive.Model(family, model.schema, coef, np.zeros(1), model.classes)
        up, down, a, b = (own.predict_proba(d).mean(axis=0) for d in changed)
        return np.column_stack([(up - down) / 2e-4, b - a]).ravel()

    changed = [D.assign(x=D.x + 1e-4), D.assign(x=D.x - 1e-4), D.assign(g="a"), D.assign(g="b")]
    theta, root = analysis.whole.best.theta[0], analysis.joint_root
    moves = [(effects(theta + 1e-3 * v) - effects(theta - 1e-3 * v)) / 2e-3 for v in root.T]
    found = fit.margins().query("term != 'g[c]'")
    assert_allclose(found.estimate, effects(theta), atol=1e-7)
    assert_allclose(found.std_error, np.linalg.norm(moves, axis=0), 1e-4)


def test_the_score_test_of_one_factor_is_pearsons():
    fit = ogive.ordinal("y ~ g", D)
    expected = fit.predict(D).groupby(D.g).sum().to_numpy().ravel()
    pearson = stats.chisquare(pd.crosstab(D.g, D.y).to_numpy().ravel(), expected).statistic
    assert_allclose(fit.proportional_odds().statistic[0], pearson, 1e-7)


@pytest.mark.parametrize("outcome", ["y", "amount"])
@pytest.mark.parametrize("options", [{}, {"cov": "HC0"}])
def test_the_score_test_finds_the_term_at_fault(outcome, options):
    d = drawn(1500, seed=1)
    d["amount"] = d.x + np.random.default_rng(2).logistic(size=len(d)) * np.exp(d.u / 3)
    d["y"] = np.digitize(d.amount, [-1, 0, 1.5])
    tests = ogive.ordinal(f"{outcome} ~ g + u", d, **options).proportional_odds()
    assert (tests.p_value < [1e-6, 1, 1e-6]).all()
    assert tests.p_value[1] > 0.01
    assert ("merged into 10" in tests.note[0]) == (outcome == "amount")


@pytest.mark.parametrize("options", [{}, {"cov": "HC1"}, {"cluster": "site"}])
def test_the_cuts_errors_need_no_dense_covariance(options):
    fit = ogive.ordinal("amount ~ I(x + 5)", D, **options)
    analysis = fit.fitted.analysis
    root = analysis.joint_root
    raw = root[2:] + analysis.problem.source.example.centre @ root[1:2]
    assert_allclose(fit.cuts().std_error, np.linalg.norm(raw, axis=1), 1e-8)


def test_thousands_of_levels():
    d = drawn(5000)
    fit = ogive.ordinal("amount ~ x + g", d)
    assert fit.warning is None
    assert (np.abs(fit.table().estimate - [1, 0.5, 0]) < 3 * fit.table().std_error).all()
    assert (np.diff(fit.cuts().estimate) > 0).all()
    assert_allclose(fit.predict(d[:3]).sum(axis=1), 1)
    assert "4,999 cuts are not shown" in str(fit.summary())
    assert_allclose(fit.drop1().deviance[1], ogive.ordinal("amount ~ x", d).deviance)
    with pytest.raises(InputError, match="limited to 1,000 levels"):
        fit.margins()


def test_a_start_from_a_sample_changes_nothing(monkeypatch):
    d = drawn(3000)
    whole = ogive.ordinal("y ~ x + g", d)
    monkeypatch.setattr("ogive.inference.ordinal.objective._SAMPLE_ROWS", 50)
    fit = ogive.ordinal("y ~ x + g", d)
    assert fit.history[0] < whole.history[0]
    assert_allclose(numbers(fit), numbers(whole), 1e-5)
    with pytest.raises(SeparationError, match="flag"):
        ogive.ordinal("y ~ x + flag", d.assign(flag=d.index == d.y.idxmax()))


def test_the_rest_of_the_result():
    empty = ogive.ordinal("y ~ 1", D)
    assert_allclose(empty.deviance, FIT.null_deviance)
    assert "Cuts" in str(empty.summary())
    assert_allclose(ogive.compare(empty, FIT).statistic[1], FIT.null_deviance - FIT.deviance)
    with pytest.raises(InputError, match="cannot be compared"):
        ogive.compare(FIT, ogive.logistic("y ~ x", D))
    offset = ogive.ordinal("y ~ x + offset(u)", D)
    assert_allclose(offset.null_deviance, ogive.ordinal("y ~ offset(u)", D).deviance)
    assert_allclose((FIT.residuals() ** 2).sum(), FIT.deviance)
    assert_allclose(FIT.residuals("response"), pd.get_dummies(D.y) - FIT.predict(D), atol=1e-12)
    assert FIT.vif().term.tolist() == ["x", "g"]
    assert FIT.plot().get_title() == "Odds ratios"
    for refused in (FIT.leverage, lambda: FIT.residuals("pearson"), empty.proportional_odds):
        with pytest.raises(InputError):
            refused()


def test_a_fit_that_stops_short_says_so():
    with pytest.warns(ogive.ConvergenceWarning, match="max_iter"):
        ogive.ordinal("y ~ x", D, max_iter=1)
