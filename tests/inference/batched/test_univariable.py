import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive.inference.batched.univariable import univariable_fits


@pytest.fixture(scope="module")
def d():
    rng, n = np.random.default_rng(3), 300
    d = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n), "w": rng.uniform(1, 3, n)})
    d = d.assign(f=rng.choice(list("pqr"), n), g=np.arange(n) % 30, h=np.arange(n) % 3)
    d["y"] = (d.a + rng.logistic(size=n) > 0) * 1
    d.loc[:29, "b"] = np.nan
    return d


def assert_same(fit, expected):
    ours, theirs = (own.columns(None, 0.95) for own in (fit, expected))
    assert ours["term"] == theirs["term"]
    for name in ("estimate", "std_error", "p_value"):
        assert_allclose(ours[name], theirs[name], 1e-6)


def test_each_term_is_fitted_alone_on_the_same_rows(d):
    fit = ogive.logistic("y ~ ns(a, 3) + b * f + offset(w / 9)", d, reference={"f": "q"})
    fits, complete = univariable_fits(fit), d.dropna()
    assert list(fits) == [term.name for term, _ in fit.model.schema.spans]
    for own, terms in zip(fits.values(), ("ns(a, 3)", "b", "f", "b * f"), strict=True):
        options = {"reference": {"f": "q"}} if "f" in terms else {}
        assert_same(own, ogive.logistic(f"y ~ {terms} + offset(w / 9)", complete, **options))
    assert univariable_fits(fit, same_rows=False)["f"].n == len(d)


def test_a_survey_keeps_its_whole_design(d):
    design = {"weights": "w", "weight_type": "sampling", "cluster": "g", "strata": "h"}
    fit = ogive.logistic("y ~ a + b", d, subpopulation=d.g > 5, **design)
    alone = ogive.logistic("y ~ a", d, subpopulation=(d.g > 5) & d.b.notna(), **design)
    assert_same(univariable_fits(fit)["a"], alone)


@pytest.mark.filterwarnings("ignore:The groups of g have")
@pytest.mark.parametrize("kept", ["+ (1 | g)", "+ strata(g)", "| g"])
def test_grouping_terms_are_kept(d, kept):
    fits = univariable_fits(ogive.logistic(f"y ~ a + b {kept}", d))
    assert_same(fits["a"], ogive.logistic(f"y ~ a {kept}", d.dropna()))


def test_a_smooth_is_a_term(d):
    fits = univariable_fits(ogive.linear("w ~ s(a) + f", d))
    assert list(fits) == ["f", "s(a)"]
    assert_same(fits["s(a)"], ogive.linear("w ~ s(a)", d))


def test_without_a_formula_each_column_is_a_term(d):
    fits = univariable_fits(ogive.logistic(d[["a", "b", "f"]], d.y))
    assert_same(fits["f"], ogive.logistic("y ~ f", d.dropna()))
    fits = univariable_fits(ogive.linear(d[["a", "b"]].to_numpy(), d.w.to_numpy()))
    assert_same(fits["x0"], ogive.linear("w ~ x0", d.dropna().rename(columns={"a": "x0"})))


def test_the_terms_of_one_number_are_one_curve(d):
    fit = ogive.logistic("y ~ a + f + I(a^2) + a:f", d)
    fits = univariable_fits(fit, names=["a", "I(a^2)"])
    assert list(fits) == ["a", "I(a^2)"]
    assert fits["a"] is fits["I(a^2)"]
    assert_same(fits["a"], ogive.logistic("y ~ a + I(a^2)", d))
