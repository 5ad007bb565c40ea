"""The bases, their storage and the test's distribution, each against a direct calculation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from scipy.interpolate import CubicSpline
from smooth.tables import table

import ogive
from ogive.data.blocks import dense
from ogive.data.blocks.spline import SplineBlock
from ogive.expressions import NUMPY, from_json, interpreter
from ogive.features.marginals import cubic_regression, thin_plate
from ogive.inference.smooth.significance import smooth_test


def columns_of(marginal, x, meanings=NUMPY):
    value = interpreter(meanings | {"constant": np.float64, "number": lambda _: x}, bool)
    return np.column_stack([value(own) + 0 * x for own in marginal.expressions(("number", "x"))])


@pytest.mark.parametrize("basis", [thin_plate, cubic_regression])
@pytest.mark.parametrize("n", [7, 40, 3000])
def test_columns_are_natural_splines_whose_roughness_adds_up(basis, n):
    marginal = basis(np.sort(np.random.default_rng(n).lognormal(size=n)), 7)
    knots = marginal.knots
    spline = CubicSpline(knots, columns_of(marginal, knots), bc_type="natural")
    x = np.linspace(knots[0] - 1, knots[-1] + 1, 200)
    inside = x.clip(knots[0], knots[-1])
    expected = spline(inside) + spline(inside, 1) * (x - inside)[:, None]
    assert_allclose(columns_of(marginal, x), expected, 1e-7, 1e-7)
    written_out = {name: own for name, own in NUMPY.items() if name != "spline"}
    assert_allclose(columns_of(marginal, x, written_out), expected, 1e-7, 1e-7)
    left, right = spline(knots[:-1], 2), spline(knots[1:], 2)
    sixths = np.diff(knots) / 6
    penalty = (left.T * sixths) @ (2 * left + right) + (right.T * sixths) @ (left + 2 * right)
    roots = np.sqrt(penalty[2, 2] * marginal.roughness[2:])
    assert_allclose(penalty[2:, 2:] / np.outer(roots, roots), np.eye(5), atol=1e-6)


@pytest.mark.parametrize("pieces", [[], [[0, 1, 2]], [[1, 0, 0, 0, 0], [0, 0, 0, 0, 0]]])
def test_a_damaged_spline_is_not_read(pieces):
    with pytest.raises(ValueError, match="pieces are wrong"):
        from_json(["spline", ["number", "x"], ["constant", pieces]])


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ z + g + s(a, by=g) + s(b, by=z) + te(skewed, tied, k=c(4, 3))", {}),
        ("y ~ 0 + factor(site) + z + s(a) + offset(shift)", {"link": "probit"}),
        ("score ~ a + s(a)", {"weights": "w", "weight_type": "precision"}),
    ],
)
def test_b_splines_give_the_fit_of_the_dense_design(formula, options, monkeypatch):
    fit_to = ogive.linear if formula.startswith("score") else ogive.logistic
    expected = fit_to(formula, table("drawn"), **options)
    monkeypatch.setattr(dense, "COMPILE_FROM", 0)
    monkeypatch.setattr("ogive.data.sources.source._COST_PER_THREAD", 1)
    monkeypatch.setattr("ogive.inference.smooth.analysis._LARGE", 0)
    found = fit_to(formula, table("drawn"), **options)
    block = found.fitted.problem.source.example
    assert isinstance(block, SplineBlock)
    plain = expected.fitted.problem.source.example
    assert_allclose(*(own.dense()[:, 1:] + own.centre for own in (block, plain)), atol=1e-9)
    assert_allclose(found.smooths().edf, expected.smooths().edf, atol=0.03)
    assert_allclose(found.predict(table("drawn")), expected.predict(table("drawn")), atol=5e-3)
    assert_allclose(found.margins().std_error, expected.margins().std_error, 0.02)
    design, h = block.dense(), np.random.default_rng(0).random(block.n_rows)
    assert_allclose(block.gram(h), (design.T * h) @ design, atol=1e-8)
    root = np.random.default_rng(1).normal(size=(block.width, 3))
    assert_allclose(block.quadratic_forms(root), np.square(design @ root).sum(axis=1))


@pytest.mark.parametrize("rank", [1.3, 2.5, 6.02])
@pytest.mark.parametrize("statistic", [0.5, 9.0, 40.0])
def test_the_tail_of_a_fractional_rank(rank, statistic):
    """Against Imhof's integral, whose sine is split so that its wave has a fixed frequency."""
    whole, fraction = divmod(rank, 1)
    weights = np.r_[
        np.ones(int(whole) - 1), np.roots([1, -1 - fraction, (fraction + fraction**2) / 2])
    ]

    def part(wave):
        def amplitude(u):
            return (
                wave(np.arctan(weights * u).sum() / 2) / u / np.prod(1 + (weights * u) ** 2) ** 0.25
            )

        return amplitude

    def near(u):
        return part(lambda angle: np.sin(angle - statistic * u / 2))(u)

    total = integrate.quad(near, 0, 1, limit=200)[0]
    total += integrate.quad(part(np.sin), 1, np.inf, weight="cos", wvar=statistic / 2)[0]
    total -= integrate.quad(part(np.cos), 1, np.inf, weight="sin", wvar=statistic / 2)[0]
    spread = np.diag(np.arange(8.0, 0, -1))
    coef = spread[0] * np.sqrt(statistic)
    found = smooth_test(coef, spread, np.eye(8), rank, lambda _: np.inf)
    assert found == pytest.approx((rank, statistic, 0.5 + total / np.pi), rel=1e-3, abs=1e-7)


def test_a_useless_column_is_rejected_at_about_the_stated_rate():
    rng, rows = np.random.default_rng(0), table("small")
    fits = (
        ogive.linear("e ~ s(a, k=6)", rows.assign(e=rng.normal(size=len(rows)))) for _ in range(40)
    )
    assert stats.kstest([fit.smooths().p_value[0] for fit in fits], "uniform").pvalue > 0.01
