"""Layers of logistic units, trained by back-propagation and L-BFGS."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ogive.checks import is_count, require
from ogive.data.batch import Batch
from ogive.data.threads import total
from ogive.errors import ConvergenceWarning, Either, InputError, Message
from ogive.families.logit import sigmoid
from ogive.families.loss import ModelLoss
from ogive.fitting.convergence import OVERFLOW
from ogive.fitting.fitter import Fit, Fitter
from ogive.fitting.problem import Problem
from ogive.fitting.room import require_values
from ogive.penalties.penalty import Penalty
from ogive.solvers.result import Control
from ogive.types import Array

_MAX_ITER = 2000
_COPIES = 40  # of the weights, most of which are L-BFGS's
_WINDOW = 10  # iterations over which progress is judged
_FLAT = 1e-6  # of the first cost: a gradient whose gain rounding may hide from a line search


class Network:
    """Each layer is (units, 1 + inputs) with the bias first. The optimiser sees one flat vector,
    in which the first layer works on standardised columns."""

    def __init__(self, problem: Problem, hidden: tuple[int, ...], C: float) -> None:
        self.objective = objective = problem.joint
        sizes = (objective.source.width - 1, *hidden, objective.loss.outputs)
        self.shapes = [(units, inputs + 1) for inputs, units in pairwise(sizes)]
        self.ends = np.cumsum([0, *(a * b for a, b in self.shapes)])
        first = problem.penalties.at(C, 0.0)
        self.penalties = [first, *(Penalty.ridge(1 / C, n + 1, 1.0) for n in hidden)]
        block, (mean, spread) = objective.source.example, problem.moments
        self.zero = block.constant * (mean - block.centre)
        # A column that hardly varies is held by the penalty, and must not be blown up.
        self.scale = 1 / np.sqrt(spread**2 + 1000 * first.diagonal()[1:] / objective.total_weight)

    def layers(self, vector: Array) -> list[Array]:
        first, *rest = (
            vector[a:b].reshape(shape)
            for (a, b), shape in zip(pairwise(self.ends), self.shapes, strict=True)
        )
        weights = first[:, 1:] * self.scale
        return [np.column_stack([first[:, 0] - weights @ self.zero, weights]), *rest]

    def start(self, rng: Any) -> Array:
        parts = [rng.normal(0, 1 / np.sqrt(shape[1]), shape) for shape in self.shapes]
        for part in parts[1:]:  # each unit starts near ½
            part[:, 0] = -part[:, 1:].sum(axis=1) / 2
        parts[-1][:, 0] += self.objective.origin[:, 0]
        return np.concatenate(parts, axis=None)

    def cost(self, vector: Array) -> tuple[float, Array]:
        """J and its gradient."""
        layers = self.layers(vector)
        sums = self.objective.source.sum(partial(_back_propagate, self.objective.loss, layers))
        value, gradient = sums[0], sums[1:]
        for layer, own, (a, b) in zip(layers, self.penalties, pairwise(self.ends), strict=True):
            value += own.value(layer)
            gradient[a:b] += own.gradient(layer).ravel()
        first = gradient[: self.ends[1]].reshape(self.shapes[0])
        first[:, 1:] = (first[:, 1:] - first[:, :1] * self.zero) * self.scale
        return value / self.objective.total_weight, gradient / self.objective.total_weight


def _back_propagate(loss: ModelLoss, layers: list[Array], batch: Batch) -> Array:
    """The summed loss, and then its gradient for each layer."""

    def of_tile(tile: Batch) -> Array:
        z, outputs = tile.product(layers[0]), []
        for layer in layers[1:]:
            outputs.append(sigmoid(z))
            z = layer[:, 1:] @ outputs[-1] + layer[:, :1]
        losses, delta = loss.evaluate(tile.shifted(z), tile.y)
        delta, gradients = tile.weighted(delta), []
        for layer, a in zip(layers[:0:-1], outputs[::-1], strict=True):
            gradients.append(np.column_stack([delta.sum(axis=1), delta @ a.T]))
            delta = layer[:, 1:].T @ delta
            delta *= a - a * a
        gradients.append(tile.block.transposed_product(delta))
        return np.concatenate([tile.weighted(losses).sum(), *gradients[::-1]], axis=None)

    return total(map(of_tile, batch.tiles()))


def fit_network(problem: Problem, sizes: Any, C: float | None, rng: Any) -> Fit:
    """It stops when ten iterations lower the cost by less than `tol` of where it began."""
    from scipy.optimize import minimize

    hidden = tuple(sizes) if np.iterable(sizes) else (sizes,)
    require(all(is_count(n, 1) for n in hidden), "hidden_layer_sizes", sizes, "whole numbers >= 1")
    if not hidden:
        return Fitter(problem).fit(C or 1.0, 0.0)
    settings = problem.settings
    require(settings.link == "logit", "link", settings.link, "'logit' for a network")
    count = sum(a * b for a, b in pairwise((problem.source.width, *hidden, problem.outputs)))
    require_values(_COPIES * count, f"Training a network of {count:,} weights", "Use fewer units.")
    # A few rows can outweigh the penalty on a hidden layer only if it is weak.
    C = C or max(1.0, 1000 / problem.joint.total_weight)
    network = Network(problem, hidden, C)
    control, vector = Control(progress=settings.progress), network.start(rng)
    limit = _MAX_ITER if settings.max_iter is None else settings.max_iter
    history: list[float] = []
    cost, gradient = network.cost(vector)
    control.record(history, cost)

    def has_settled() -> bool:
        least_fall = settings.tol * min(history[0], 100 * (history[0] - history[-1]))
        return len(history) > _WINDOW and history[-1 - _WINDOW] - history[-1] < least_fall

    def callback(intermediate_result: Any) -> None:
        control.record(history, intermediate_result.fun)
        if has_settled():
            raise StopIteration

    if limit:
        options = {"maxiter": limit, "maxfun": 20 * limit, "ftol": 0.0, "gtol": 1e-10}
        result = minimize(
            network.cost, vector, jac=True, method="L-BFGS-B", callback=callback, options=options
        )
        vector, gradient = result.x, result.jac
    if not np.isfinite(gradient).all():
        problem.explain_bad_values()
        raise InputError(OVERFLOW)
    warning = None
    if not (has_settled() or np.abs(gradient).max() < _FLAT * history[0]):
        steps, mend = len(history) - 1, Either("lower C", Message("raise `lambda_`"))
        warning = ConvergenceWarning(
            Message(
                "The network was still learning after {:,} iterations. Raise `max_iter`.", limit
            )
            if steps >= limit
            else f"The network's line search failed after {steps:,} iterations, short of a "
            + Message("minimum. Look for extreme values in X and the weights, or {}.", mend)
        )
    first, *rest = network.layers(vector)
    later = tuple((layer[:, 1:].copy(), layer[:, 0].copy()) for layer in rest)
    model = problem.model_of(*problem.coefficients(first), later)
    return Fit(model, vector, [history], warning, "lbfgs")


@dataclass
class NetworkFitter:
    """Stands in for a `Fitter`."""

    sizes: Any
    seed: int
    problem: Problem

    def fit(self, C: float | None, l1_ratio: float) -> Fit:
        require(not l1_ratio, "l1_ratio", l1_ratio, "0 for a network")
        return fit_network(self.problem, self.sizes, C, np.random.default_rng(self.seed))
