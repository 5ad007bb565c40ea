"""Outliers, several peaks of the marginal likelihood, and terms that others overlap."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from smooth.tables import drawn

import ogive
from ogive.errors import InputError


def wave(far, n=100):
    rng = np.random.default_rng(0)
    x = rng.random(n)
    y = np.r_[np.sin(6 * x) + rng.normal(0, 0.5, n), 0]
    return pd.DataFrame(
        {"x": np.r_[x, far], "z": np.r_[x[::-1], 0.5], "y": y, "high": y > 0.01}
    ).assign(site=np.arange(n + 1) % 7)


@pytest.mark.parametrize("far", [1e4, 1e7])
@pytest.mark.parametrize("terms", ["s(x)", "te(x, z)", "te(x, z, k=c(5, 3)) + (1 | site)"])
def test_an_outlier_does_not_flatten_the_curve(terms, far):
    near, found = (ogive.linear(f"y ~ {terms}", wave(own)) for own in (100, far))
    assert_allclose(found.predict(wave(far)[:-1]), near.predict(wave(far)[:-1]), atol=0.04)
    assert found.predict(pd.DataFrame({"x": [0.25], "z": 0.5, "site": 0}))[0] > 0.7


@pytest.mark.parametrize("far", [1e6, 1e7])
def test_an_outlier_does_not_hide_the_curve_from_its_test(far):
    near, found = (ogive.logistic("high ~ s(x)", wave(own)).smooths() for own in (1e3, far))
    assert_allclose(found.statistic, near.statistic, 0.03)
    assert found.p_value[0] < 1e-4


@pytest.mark.parametrize("far", [1e8, -1e13, 1e30])
def test_an_outlier_that_leaves_too_few_digits_is_named(far):
    with pytest.raises(InputError, match=rf"x has the value {far:.6g}, though".replace("+", r"\+")):
        ogive.linear("y ~ s(x)", wave(far))


def test_the_higher_of_two_peaks_is_kept():
    """mgcv stops at a REML score of 131.25. Started near this peak, it gives 130.34 and these."""
    fit = ogive.logistic("y ~ s(a) + s(skewed) + s(spiked)", drawn(200, 22))
    assert_allclose(fit.smooths().edf, [1.383, 3.483, 1.469], atol=0.05)


def test_a_curve_of_the_groups_has_the_groups_degrees_of_freedom():
    """In balanced data, a straight one is the regression of the groups' means."""
    rng = np.random.default_rng(1)
    means = pd.DataFrame({"site": range(8), "size": np.arange(8.0), "arm": list("abbaabba")})
    d = means.loc[means.index.repeat(30)].reset_index(drop=True)
    d["y"] = 0.5 * d["size"] + np.tile([1, -1], 4)[d.site] + rng.normal(size=len(d))
    exact = ogive.linear("y ~ size + arm", means.assign(y=d.groupby("site").y.mean()))
    fit = ogive.linear("y ~ arm + s(size, k=4) + (1 | site)", d)
    expected = exact.drop1().set_index("term").p_value[["arm", "size"]]
    assert_allclose(fit.drop1().p_value, expected, 0.02)
    band = fit.smooth("s(size)", 2)
    assert_allclose((band.ci_high - band.estimate) / band.std_error, 2.571, 0.01)  # t on 5 df
    shown = fit.summary().tables[-1][1]
    assert_allclose((shown["ci_high"] - shown["estimate"]) / shown["std_error"], 2.571, 0.01)


def test_what_other_terms_share_is_described_as_it_is():
    d = drawn(200).assign(flag=lambda d: 1 * (d.g == "q"), lone=["r", *"pq" * 99, "p"])
    shared = ogive.linear("score ~ flag + s(a, by=flag)", d)
    assert "such as its height" in str(shared)
    assert "bends" not in str(shared)
    tests = ogive.linear("score ~ lone + s(a, by=lone)", d).drop1().set_index("term")
    assert tests.p_value.isna().tolist() == [False, False, False, True]


def test_a_curve_that_a_flag_multiplies_is_shown_where_the_flag_is_set():
    d = drawn(200).assign(flag=lambda d: 1 * (d.g == "q"))
    text = str(ogive.linear("score ~ s(a, by=flag)", d))
    assert "with flag = 1," in text
    assert "with flag = 0," not in text
