"""Variances at their bounds, variances that the data cannot show, and groups that separate."""

import doctest
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive.errors import ConvergenceWarning, DataWarning, InputError, SeparationError
from ogive.inference.mixed import result

PUPILS = pd.read_csv(Path(__file__).parent / "pupils.csv")
NUMBER = PUPILS.school.str[1:].astype(int)
ODD = PUPILS.assign(row=range(600), one=1, odd=NUMBER % 2, number=NUMBER, copy=PUPILS.passed)


def pairs(seed, groups, deviation, intercept):
    rng = np.random.default_rng(seed)
    g, x = np.repeat(np.arange(groups), 2), rng.normal(size=2 * groups)
    z = intercept + x + rng.normal(0, deviation, groups)[g]
    return pd.DataFrame({"g": g, "x": x, "y": rng.logistic(size=len(g)) < z, "h": g % 7})


def test_a_variance_of_zero_is_a_plain_result():
    fit, plain = (ogive.linear(f"noise ~ x{own}", PUPILS) for own in (" + (1 | school)", ""))
    row = fit.variances().iloc[0]
    assert (row.estimate, row.ci_low, row.p_value) == (0, 0, 1)
    assert 0 < row.ci_high < 0.2
    assert not fit.random_effects().estimate.any()
    assert_allclose(fit.table().iloc[:, 1:7], plain.table().iloc[:, 1:], rtol=1e-4)
    assert "at the end of its range" in str(fit)


def test_a_correlation_near_one_from_raw_units_is_not_at_its_bound():
    fit = ogive.linear("score ~ t + (t | school)", PUPILS.assign(t=PUPILS.year + 1e7))
    centred = ogive.linear("score ~ t + (t | school)", PUPILS.assign(t=PUPILS.year - 2006))
    assert "at the end of its range" not in str(fit)
    assert_allclose(
        fit.table().iloc[1, 1:].astype(float), centred.table().iloc[1, 1:].astype(float)
    )
    slopes = [own.variances().iloc[1, 2:].astype(float) for own in (fit, centred)]
    assert_allclose(*slopes, rtol=1e-3)


@pytest.mark.parametrize("spread", [1e2, 1e5])
def test_groups_that_dwarf_the_residuals(spread):
    """In balanced data REML gives the analysis of variance's estimates."""
    rng = np.random.default_rng(0)
    y = 1e6 + spread * rng.normal(size=(8, 1)) + rng.normal(size=(8, 5))
    d = pd.DataFrame({"y": y.ravel(), "g": np.repeat(range(8), 5)})
    fit, within = ogive.linear("y ~ (1 | g)", d), y.var(axis=1, ddof=1).mean()
    expected = [y.mean(axis=1).var(ddof=1) - within / 5, within]
    assert_allclose(fit.variances("wald").variance, expected, rtol=1e-4)
    assert_allclose(fit.table().df, 7, rtol=1e-3)


def test_the_default_escapes_laplaces_false_optimum_for_rare_outcomes():
    d = pairs(7, 600, 3, -5)
    fits = [ogive.logistic("y ~ x + (1 | g)", d, quadrature=nodes) for nodes in (None, 1, 120)]
    default, laplace, exact = (fit.table().estimate for fit in fits)
    assert laplace[0] < exact[0] - 3
    assert_allclose(default, exact, atol=5e-3)
    with pytest.warns(DataWarning, match="'g' have under 5 of the rarer outcome"):
        ogive.logistic("y ~ x + (1 | g) + (1 | h)", d)


def test_fits_are_compared_by_one_rule_of_integration():
    formulas = "agreed ~ x + (1 | pair)", "agreed ~ x + (1 | pair) + (1 | rater)"
    small, large = (ogive.logistic(formula, PUPILS) for formula in formulas)
    laplace = ogive.logistic(formulas[0], PUPILS, quadrature=1)
    assert small.nodes > large.nodes
    assert_allclose(ogive.compare(small, large).deviance, [laplace.deviance, large.deviance])


def test_nesting_goes_by_the_covariances_that_are_estimated():
    def test(*randoms):
        fits = (
            ogive.linear(f"score ~ x{own}", PUPILS, reml=False if own else None) for own in randoms
        )
        return ogive.compare(*fits).iloc[1]

    assert test(" + (x || school)", " + (x | school)").note == "likelihood ratio"
    assert test(" + (1 | rater)", " + (x | school)").note == "no test: not nested"
    own = ogive.linear("score ~ x + (1 | class)", PUPILS, reml=False).variances("wald").iloc[0]
    assert_allclose(test("", " + (1 | class)").p_value, own.p_value, rtol=1e-4)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("score ~ x + (1 | one)", "one group"),
        ("score ~ x + (1 | row)", "outcome's own noise"),
        ("passed ~ x + (1 | row)", "outcome's own noise"),
        ("score ~ school + (1 | school)", "fixed or random, and not both"),
        ("score ~ x + (1 | school) + (1 + x | school)", "cannot tell apart"),
        ("score ~ x + (1 + odd | school)", "never vary within a group"),
        ("score ~ x + (1 | school) + (1 | number)", "make the same groups"),
        ("score ~ x + (x + I(2 * x) | school)", r"'I\(2 \* x\)' is empty or a combination"),
        ("score ~ x + (log(x) | school)", r"log\(x\)"),
        ("score ~ x + (0 + school | rater)", "limit is 20"),
        ("number ~ x + (1 | school)", "no residual variance"),
        ("number ~ I(2 * number) + (1 | rater)", "fit the outcome exactly"),
    ],
)
def test_what_cannot_be_estimated_is_named(formula, message):
    function = ogive.logistic if formula.startswith("passed") else ogive.linear
    with pytest.raises(InputError, match=message):
        function(formula, ODD)


def test_separation_is_named():
    with pytest.raises(SeparationError, match=r"separated by 'copy'.* exist\. Merge"):
        ogive.logistic("passed ~ x + copy + (1 | school)", ODD)
    with pytest.raises(SeparationError, match="never varies within a group of school"):
        ogive.logistic("odd ~ x + (1 | school)", ODD)
    with pytest.warns(ConvergenceWarning, match="'school' all but separate"):
        ogive.logistic("I(x > number / 8 - 2) ~ x + (1 | school)", ODD, quadrature=1)


def test_a_fit_that_stops_short_says_so():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        fit = ogive.logistic("passed ~ x + (x | school)", PUPILS, max_iter=1)
    assert fit.drop1().note[0] == "no test: a fit did not converge"
    with pytest.warns(ConvergenceWarning, match="fit the outcome exactly"):
        ogive.linear("I(x + number) ~ x + (1 | school)", ODD)


def test_a_crossed_model_that_cannot_fit_is_refused_with_its_size():
    rng, n = np.random.default_rng(0), 60_000
    d = pd.DataFrame({"a": rng.integers(12_000, size=n), "b": np.arange(n) % 11_000})
    with pytest.raises(InputError, match=r"11,000 groups of b.*1\.0 GB, and the limit is 10,000"):
        ogive.linear("y ~ (1 | a) + (1 | b)", d.assign(y=rng.normal(size=n)))
    nested = d.assign(a=np.arange(n) % 22_000, y=rng.normal(size=n) + np.sin(d.b))
    assert ogive.linear("y ~ (1 | a) + (1 | b)", nested).sigma == pytest.approx(1, abs=0.02)


def test_the_docstrings_examples():
    found = doctest.testmod(result, extraglobs={"ogive": ogive, "pd": pd})
    assert found.attempted > 0
    assert not found.failed


def with_far_slope(far):
    rng = np.random.default_rng(0)
    g, x = np.repeat(range(40), 15), rng.normal(size=600)
    z = rng.normal(size=40)[g] + rng.normal(1.5, 0.7, 40)[g] * x
    x[row := z.argmax()] = far
    d = pd.DataFrame({"g": g, "x": x, "y": z + rng.normal(size=600)})
    return d.assign(high=rng.logistic(size=600) < z), row


@pytest.mark.parametrize("far", [1e3, 1e5])
@pytest.mark.parametrize("bar", ["|", "||"])
def test_a_far_row_that_is_fitted_exactly_leaves_the_slopes_alone(bar, far):
    d, row = with_far_slope(far)
    found, rest = (ogive.logistic(f"high ~ x + (x {bar} g)", own) for own in (d, d.drop(row)))
    assert_allclose(found.table().estimate, rest.table().estimate, atol=1e-3)
    assert_allclose(found.variances("wald").estimate, rest.variances("wald").estimate, atol=1e-3)


def test_a_slope_value_that_leaves_too_few_digits_is_named():
    with pytest.raises(InputError, match=r"'x' has the value 1e\+09"):
        ogive.linear("y ~ x + (x | g)", with_far_slope(1e9)[0])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("score ~ x + (score | school)", "'score' is the outcome"),
        ("score ~ x + 1 | school", r"add brackets, as in \(1 \| school\)"),
        ("score ~ x + 1 + x | school", "add brackets"),
    ],
)
def test_slips_in_a_random_term(formula, message):
    with pytest.raises(InputError, match=message):
        ogive.linear(formula, PUPILS)


def test_other_groups_under_the_same_name_are_not_nested():
    small = ogive.linear("score ~ (1 | school)", PUPILS)
    for schools, note in [
        (NUMBER * -1, "likelihood ratio"),
        (np.roll(PUPILS.school, 1), "no test: not nested"),
    ]:
        large = ogive.linear("score ~ x + (1 | school)", PUPILS.assign(school=schools))
        assert ogive.compare(small, large).note[1] == note


def test_rows_without_groups_are_told_how_to_be_predicted():
    with pytest.raises(InputError, match="groups=False"):
        ogive.linear("score ~ x + (1 | school)", PUPILS).predict(PUPILS[["x"]])


def test_compare_puts_plain_and_mixed_deviances_on_one_scale():
    plain, mixed = (ogive.linear(f"score ~ x{own}", PUPILS) for own in ("", " + (1 | school)"))
    table = ogive.compare(plain, mixed)
    assert table.deviance[0] == pytest.approx(-2 * plain.log_likelihood)
    assert table.deviance[0] - table.deviance[1] == pytest.approx(table.statistic[1])
