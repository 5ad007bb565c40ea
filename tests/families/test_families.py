"""Each registered family agrees with itself, far into the tails, and with SciPy's distributions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from ogive.expressions import NUMPY, substitute
from ogive.families import FAMILIES, LINKS

SIZES = np.array([0.01, 0.3, 1.1, 2.5, 5.9, 6.1, 9.1, 9.3, 20, 35, 199, 201, 290])
Z = np.r_[-SIZES[::-1], 0, SIZES]
MIDDLE = np.linspace(-4, 2.5, 14)
DISTRIBUTIONS = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}

OF_ROWS = [name for name in FAMILIES if name[0] not in ("ordinal", "conditional")]

family = pytest.fixture(
    lambda request: FAMILIES[request.param], params=OF_ROWS, ids="-".join, name="family"
)
link = pytest.fixture(
    lambda request: FAMILIES["binomial", request.param], params=LINKS, name="link"
)


def assert_derivative(function, derivative, z, direction=1.0, step=1e-6):
    """By central differences, allowing for the digits that they lose to the function's size."""
    above, below = function(z + step * direction), function(z - step * direction)
    least = 1e-200  # in a kernel, exp goes no lower than e⁻⁵⁰⁰
    allowed = 1e-5 * np.abs(derivative) + 1e-14 * np.abs(above) / step + least
    assert (np.abs((above - below) / (2 * step) - derivative) <= allowed).all()


def rows(family):
    """A linear predictor of the shape (outputs, rows), and outcomes."""
    rng = np.random.default_rng(0)
    if family.kind in ("multinomial", "ovr"):
        return rng.normal(size=(3, 40)) * np.geomspace(0.1, 40, 40), rng.integers(
            0, 3, 40, np.uint8
        )
    return np.tile(Z, 3)[None], np.repeat([0, 0.35, 1], len(Z))


def evaluated(family, z):
    with np.errstate(all="ignore"):
        return substitute(NUMPY | {"constant": np.float64}, family.inverse_link(), z)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_loss_has_its_gradient_and_curvature(family, compiled):
    z, y = rows(family)
    loss = family.loss(len(z), compiled)
    for k, direction in enumerate(np.eye(len(z))[:, :, None]):
        gradient, curvature = loss.evaluate(z, y)[1][k], loss.curvature(z, y)[k]
        assert_derivative(lambda own: loss.evaluate(own, y)[0], gradient, z, direction)
        assert_derivative(lambda own, k=k: loss.evaluate(own, y)[1][k], curvature, z, direction)
        assert (curvature >= 0).all()


def test_the_null_loss_is_that_of_the_best_constant(family):
    z, y = rows(family)
    loss = family.loss(len(z))
    if family.has_classes:
        y = np.ceil(y).astype(np.int32)
        totals = np.bincount(y) * 1.0
        best = loss.link(totals / len(y))
    else:
        totals, best = np.array([len(y)]), loss.link(y.mean(keepdims=True))
    losses, gradient = loss.evaluate(best[:, None] + 0 * z, y)
    assert_allclose(gradient.sum(axis=1), 0, atol=1e-12)
    assert_allclose(family.null_loss(totals, y.std(keepdims=True)), losses.sum())


def test_the_expressions_are_the_inverse_link(family):
    z = rows(family)[0].T.squeeze()
    found = np.column_stack(evaluated(family, z))
    if z.ndim > 1:
        found = np.exp(found) / np.exp(found).sum(axis=1, keepdims=True)
    expected = family.probabilities(z) if family.has_classes else family.mean(z)[:, None]
    assert_allclose(found, expected, 1e-12, 1e-300)


def test_a_links_derivatives(link):
    assert_derivative(link.mean, link.mean_derivatives(Z)[0], Z)
    first, second = link.mean_derivatives(MIDDLE)
    assert_derivative(lambda z: link.mean_derivatives(z)[0], second, MIDDLE)
    loss = link.loss().expected()
    variance = link.probabilities(MIDDLE).prod(axis=1)
    assert_allclose(loss.curvature(MIDDLE, 0 * MIDDLE), first**2 / variance)
    assert_derivative(lambda z: loss.curvature(z, 0 * z), link.information_derivative(Z), Z)


def test_a_link_inverts_its_mean_and_honours_a_threshold(link):
    p = np.array([1e-100, 1e-9, 0.1, 0.5, 0.8, 1 - 1e-9])
    assert_allclose(link.mean(link.quantile(p)), p, 1e-11)
    for threshold in p:
        assert_array_equal(link.choices(Z + 1e-3, threshold), link.mean(Z + 1e-3) > threshold)


@pytest.mark.parametrize("n", [1, 500])
def test_a_link_is_sound_at_any_size(link, n):
    """Few rows and many may take different paths."""
    for size in (750, 1e4, 1e9, 1e100):
        for z in np.full(n, -size), np.full(n, size):
            p = link.probabilities(z)
            assert_allclose(p.sum(axis=1), 1)
            assert_allclose(p, np.column_stack(evaluated(link, z)), 1e-9, 1e-300)
            assert np.isfinite([*link.success(z), *link.failure(z)]).all()


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_against_scipy(name):
    link, known = FAMILIES["binomial", name], DISTRIBUTIONS[name]
    z = np.r_[Z, np.linspace(-38, 38, 2001)]
    expected = np.column_stack([known.sf(z), known.cdf(z)])
    for found in link.probabilities(z), np.column_stack(evaluated(link, z)):
        assert_allclose(found, expected, 1e-12, 1e-300)
    assert_allclose(link.probabilities(z[13:14]), expected[13:14], 1e-15)
    logs = np.column_stack([known.logsf(z), known.logcdf(z)])
    assert_allclose(link.log_probabilities(z), logs, 1e-12, 1e-15)
    assert_allclose(link.mean_derivatives(z)[0], known.pdf(z), 1e-11, 1e-300)


def test_the_probits_curvature_far_below_zero():
    z = -np.geomspace(1e3, 1e12, 10)
    assert_allclose(FAMILIES["binomial", "probit"].success(z)[2], 1 - z**-2, 1e-11)


def test_the_best_constant_is_finite_when_a_share_rounds_to_one(link):
    for shares in [1e-18, 1.0], [1.0, 1e-18]:
        assert np.isfinite(link.loss().link(np.array(shares))).all()
