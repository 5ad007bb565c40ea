"""The kernels for several outputs, against NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax, softmax

from ogive.data.blocks.dense import DenseBlock
from ogive.families.logit import LogitLoss
from ogive.families.multinomial import CompiledSoftmaxLoss, SoftmaxLoss


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("seed", range(20))
def test_products_of_any_shape(seed, order):
    rng = np.random.default_rng(seed)
    rows, columns, outputs = rng.integers(1, [40, 14, 7])
    whole = np.asarray(rng.normal(size=(rows + 3, columns)), order=order)
    centre, constant = rng.normal(size=columns), float(seed % 2)
    block = DenseBlock(whole, centre, constant, compiled=True).rows(slice(2, rows + 2))
    design = np.column_stack([np.full(rows, constant), whole[2:-1] - centre])
    theta, h = rng.normal(size=(outputs, columns + 1)), rng.random((outputs, rows))
    assert_allclose(block.product(theta), theta @ design.T, atol=1e-12)
    assert_allclose(block.moments(h), [h @ design, h @ design**2], atol=1e-12)


@pytest.mark.parametrize("loss", [SoftmaxLoss, CompiledSoftmaxLoss])
@pytest.mark.parametrize("spread", [0, 1e-9, 1, 30])
@pytest.mark.parametrize("classes", [3, 40])
def test_softmax(loss, spread, classes):
    rng = np.random.default_rng(0)
    z, y = spread * rng.normal(size=(classes, 700)), rng.integers(classes, size=700, dtype=np.uint8)
    p, own = softmax(z, axis=0), y == np.arange(classes)[:, None]
    others = np.array([np.delete(p, k, 0).sum(axis=0) for k in range(classes)])  # 1 − p
    losses, slopes = loss(classes).evaluate(z, y)
    assert_allclose(losses, -log_softmax(z, axis=0)[y, range(700)], rtol=1e-12, atol=1e-15)
    assert_allclose(slopes, np.where(own, -others, p), rtol=1e-12)
    assert_allclose(loss(classes).probabilities(z), p, rtol=1e-12)
    assert_allclose(loss(classes).curvature(z, None), p * others, rtol=1e-12)


@pytest.mark.parametrize("loss", [SoftmaxLoss, CompiledSoftmaxLoss])
def test_softmax_keeps_a_tiny_loss_and_passes_on_nan(loss):
    z, y = np.array([[0.0, np.nan], [-100, np.nan], [-100, np.nan]]), np.zeros(2, np.uint8)
    losses, slopes = loss(3).evaluate(z, y)
    assert losses[0] == pytest.approx(2 * np.exp(-100), rel=1e-12, abs=0)
    assert np.isnan(slopes[:, 1]).any()


@pytest.mark.parametrize("loss", [SoftmaxLoss, CompiledSoftmaxLoss])
def test_softmax_movement_leaves_out_saturated_classes(loss):
    z, change = np.array([[0.0], [-1], [-30], [-200]]), np.array([[5.0], [5.5], [7], [14]])
    assert [float(own.max()) for own in loss(4).movement(z, change)] == [0.5, 2]


def test_binomial_curvature():
    z = np.linspace(-300, 300, 1001)[None]
    assert_allclose(LogitLoss().curvature(z, None), 0.25 / np.cosh(z / 2) ** 2, rtol=1e-12)
