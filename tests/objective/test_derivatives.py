import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.special import expit, log_expit

from ogive.data.batch import Batch
from ogive.data.blocks.centring import as_block
from ogive.data.blocks.dense import DenseBlock
from ogive.data.sources.source import MemorySource
from ogive.families.gaussian import SquaredLoss
from ogive.families.logit import LogitLoss
from ogive.families.multinomial import CompiledSoftmaxLoss, SoftmaxLoss
from ogive.objective.hessian import Form, HessianPlan, chosen_hessian
from ogive.objective.objective import Objective
from ogive.objective.passes import evaluate
from ogive.penalties.penalty import Penalty
from ogive.solvers.choice import minimise
from ogive.solvers.result import Control

STORAGE = [np.ascontiguousarray, np.asfortranarray, scipy.sparse.csr_array]


def make_objective(loss, store=np.asarray, strength=0.7, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(301, 6)) * (rng.random((301, 6)) < 0.3)
    y = rng.integers(max(loss.outputs, 2), size=301).astype(np.uint8)
    weight = rng.integers(0, 4, 301) / 2
    block = as_block(store(X), True, weight)
    source = MemorySource(Batch(block, y, weight))
    origin = np.zeros((loss.outputs, 7))
    return Objective(source, loss, Penalty.ridge(strength, 7, 1.0), weight.sum(), origin), rng


def differences(function, theta):
    steps = 1e-5 * np.eye(theta.size).reshape(-1, *theta.shape)
    return np.array([np.ravel(function(theta + s) - function(theta - s)) / 2e-5 for s in steps])


@pytest.mark.parametrize("store", STORAGE)
@pytest.mark.parametrize(
    "loss", [LogitLoss(), SquaredLoss(), SoftmaxLoss(3), CompiledSoftmaxLoss(4)]
)
def test_derivatives_match_finite_differences(loss, store, engine):
    objective, rng = make_objective(loss, store)
    theta, vector = rng.normal(size=(2, loss.outputs, 7))
    slope = differences(lambda t: objective.evaluate(t).value, theta)
    assert_allclose(objective.evaluate(theta).gradient.ravel(), slope.ravel(), atol=1e-6)

    expected = differences(lambda t: objective.evaluate(t).gradient, theta)
    assert_allclose(
        objective.hessian_product(theta)(vector).ravel(), expected @ vector.ravel(), atol=1e-6
    )
    expected -= np.diag(np.tile(objective.penalty.diagonal(), loss.outputs))
    assert_allclose(objective.loss_hessian(theta, HessianPlan())[0], expected, atol=1e-6)
    chosen = rng.random(theta.shape) < 0.6
    part = chosen_hessian(
        loss, objective.linear_predictor(theta), *chosen.nonzero(), objective.source.batch
    )
    assert_allclose(part, expected[np.ix_(chosen.ravel(), chosen.ravel())], atol=1e-6)
    own = np.einsum("kikj->kij", expected.reshape(loss.outputs, 7, loss.outputs, 7))
    assert_allclose(objective.loss_hessian(theta, HessianPlan(form=Form.SEPARATE)), own, atol=1e-6)
    assert_allclose(
        objective.hessian_moments(theta), [own[:, 0], np.einsum("kii->ki", own)], atol=1e-6
    )
    root = objective.hessian_root(theta)
    assert_allclose(root.T @ root, own.mean(axis=0), atol=1e-4)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("z", [-300, -36.5, -5, -1e-9, -0.0, 0.0, 0.3466, 1, 20, 300])
def test_binomial_loss_keeps_its_digits_in_the_tails(z, compiled):
    block = DenseBlock(np.zeros((1, 1)), np.zeros(1), 1.0, compiled)
    result = evaluate(LogitLoss(), np.array([[z, 0.0]]), None, Batch(block, np.ones(1, np.uint8)))
    assert_allclose([result.loss, result.gradient[0, 0]], [-log_expit(z), -expit(-z)], rtol=1e-13)


@pytest.mark.parametrize("store", STORAGE)
def test_a_pass_measures_the_largest_movement(store, engine):
    objective, rng = make_objective(LogitLoss(), store)
    theta, step = rng.normal(size=(2, 1, 7))
    counted = objective.source.batch.counted()
    expected = np.abs(counted.block.dense() @ step[0]).max()
    assert objective.evaluate(theta, step).movement == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_two_class_softmax_agrees_with_binomial(seed):
    # Softmax splits w into ±w/2, which halves the penalty.
    binomial = minimise(make_objective(LogitLoss(), strength=1.0, seed=seed)[0], Control(1e-8))
    softmax = minimise(make_objective(SoftmaxLoss(2), strength=2.0, seed=seed)[0], Control(1e-8))
    assert_allclose(softmax.theta[1] - softmax.theta[0], binomial.theta[0], atol=1e-7)
