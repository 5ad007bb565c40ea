"""A quick test for underfitting, which needs no refitting.

It looks for what the held-out residuals still have in common with the numbers, their products and
their cubes. Terms are chosen on half of the folds, and one Newton step in them is scored on the
other half.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.data.records import Records, join_records
from ogive.data.sources.source import spread_rows
from ogive.data.table import Table
from ogive.model.model import Model
from ogive.selection.diagnosis import WORTH_HAVING
from ogive.selection.fold_problems import FoldProblem
from ogive.selection.quality import Predictions
from ogive.types import Array

_MOST_ROWS, _MOST_COLUMNS, _MOST_OUTPUTS = 6000, 100, 10
_MOST_TERMS = 12  # of each degree
_LEAST_SCORE = 3.0  # a term's score statistic, which is standard normal if the term is useless
_FURTHEST = 4.0  # standard deviations, beyond which a value is cut back


@dataclass(frozen=True)
class Underfit:
    degree: int  # of the terms that would help. 1 means larger coefficients.
    gain: float  # as a share of the held-out loss


def suspected_underfits(
    found: Predictions, folds: Sequence[FoldProblem], factors: Array | None
) -> list[Underfit]:
    """The simplest first, of those that have over half of the best gain.

    `found` has the folds' held-out rows, in order. `factors` are the class weights.
    """
    model, sizes = found.model, [len(fold.y) for fold in folds]
    if len(found.y) != sum(sizes) or len(folds) < 2 or found.z[0].size > _MOST_OUTPUTS:
        return []
    picks = [np.sort(spread_rows(size, _MOST_ROWS // len(folds))) for size in sizes]
    firsts = np.cumsum([0, *sizes[:-1]])
    rows = np.concatenate([own + first for own, first in zip(picks, firsts, strict=True)])
    odd = np.repeat(np.arange(len(folds)) % 2 == 1, list(map(len, picks)))
    weight = found.weight[rows] * (1.0 if factors is None else factors[found.y[rows]])
    # Each half needs an effective size, (Σw)²/Σw², of 15 rows.
    if not all(w.any() and w.sum() ** 2 >= 15 * (w @ w) for w in (weight[odd], weight[~odd])):
        return []
    some = Predictions(model, found.z[rows], found.y[rows], weight / weight.sum())
    X = _numbers(model, [t.some_held(own) for t, own in zip(folds, picks, strict=True)])
    losses = np.empty((4, len(rows)))
    with np.errstate(all="ignore"):
        for half in (odd, ~odd):
            losses[:, ~half] = _stepped_losses(some, X, half)[:, ~half]
    suspected, least = [], 1e-3 * some.mean(some.baseline_losses)
    # Curves are measured against the rescaled model, so that shrinking an overfit is not theirs.
    best = np.nan_to_num([some.mean(losses[1] - own) for own in losses[2:]]).max()
    for degree, base in ((1, losses[0]), (2, losses[1]), (3, losses[1])):
        gain = some.mean(base - losses[degree])
        error = np.sqrt(some.weight**2 @ np.square(base - losses[degree] - gain))
        if gain > max(WORTH_HAVING * some.mean(base), 2 * error, least, best / 2):
            suspected.append(Underfit(degree, float(gain / some.mean(base))))
    return suspected


def _numbers(model: Model, parts: list[Records]) -> Array:
    """The numeric inputs, standardised, unless they are too many to pair."""
    schema, X = model.schema, parts[0].X
    if isinstance(X, Table) and 0 < len(schema.numbers) <= _MOST_COLUMNS:
        values = np.hstack([[number.read(own.X) for number in schema.numbers] for own in parts]).T
    elif isinstance(X, np.ndarray) and X.shape[1] <= _MOST_COLUMNS:
        values = join_records(parts).X
    else:
        return np.empty((sum(map(len, parts)), 0))
    centred = values - values.mean(axis=0, dtype=float)
    return (centred / np.maximum(centred.std(axis=0), 1e-300)).clip(-_FURTHEST, _FURTHEST)


def _stepped_losses(found: Predictions, X: Array, half: Array) -> Array:
    """Each row's loss after a step that is fitted to `half`, with terms of degree 0, 1, 2 and 3."""
    family, z, weight = found.model.family, found.z.reshape(len(X), -1), found.weight * half
    if family.has_classes and z.shape[1] > 1:  # a class's own probability, however it was fitted
        p = found.probabilities
        residuals, curvatures = (found.y[:, None] == np.arange(p.shape[1])) - p, p * (1 - p)
    else:  # Fisher scoring
        loss, y = family.loss(z.shape[1]).expected(), found.y.T
        residuals, curvatures = -loss.evaluate(z.T, y)[1].T, loss.curvature(z.T, y).T
    gradients = weight[:, None] * (residuals - weight @ residuals / weight.sum())
    linear, products, cubes = _promising(X[half], gradients[half])
    squares = X[:, products[:, 0]] * X[:, products[:, 1]]
    added = [
        [np.ones(len(X))],
        [z, X[:, linear]],
        [squares, X[:, np.unique(products)]],
        [X[:, cubes] ** 3, X[:, cubes] ** 2, X[:, cubes]],
    ]
    losses, terms = [], np.empty((len(X), 0))
    for own in added:
        terms = np.column_stack([terms, *own])
        outputs = zip(weight * residuals.T, weight * curvatures.T, strict=True)
        step = np.column_stack([_newton_step(terms, *output) for output in outputs])
        moved = [(z + size * step).reshape(found.z.shape) for size in (0, 0.25, 0.5, 1)]
        tried = [family.row_losses(own, found.y) for own in moved]
        losses.append(min(tried, key=weight.dot))
    return np.array(losses)


def _newton_step(terms: Array, gradient: Array, curvature: Array) -> Array:
    hessian = (terms.T * curvature) @ terms
    scale = 1 / np.sqrt(np.maximum(hessian.diagonal(), 1e-300))
    damped = scale[:, None] * hessian * scale + 1e-8 * np.eye(len(scale))
    return terms @ (scale * np.linalg.solve(damped, scale * (gradient @ terms)))


def _promising(X: Array, gradients: Array) -> tuple[Array, Array, Array]:
    """The columns, the pairs of them and the columns to cube that have the highest scores."""

    def best(scores: Array) -> Array:
        scores = np.nan_to_num(np.abs(scores)).max(axis=0).ravel()
        chosen = np.argsort(-scores)[:_MOST_TERMS]
        return chosen[scores[chosen] > _LEAST_SCORE]

    def of_columns(terms: Array) -> Array:
        return best(gradients.T @ terms / np.sqrt(np.square(gradients).T @ np.square(terms)))

    squares = X * X
    pairs = [np.triu((X.T * s) @ X / np.sqrt((squares.T * s**2) @ squares)) for s in gradients.T]
    # What is left of a cube once its straight part is taken out.
    cubes = X * (squares - np.square(squares).sum(axis=0) / squares.sum(axis=0))
    products = np.column_stack(np.divmod(best(np.array(pairs)), max(X.shape[1], 1)))
    return of_columns(X), products, of_columns(cubes)
