"""Residuals, leverage and variance inflation."""

import numpy as np

from ogive.checks import require_choice
from ogive.data.batch import Batch
from ogive.errors import InputError
from ogive.families import Family
from ogive.families.loss import ModelLoss
from ogive.inference.sandwich import counts, leverage
from ogive.objective.objective import Objective
from ogive.objective.root import triangle
from ogive.types import Array


def residuals(family: Family, loss: ModelLoss, batch: Batch, z: Array, kind: str) -> Array:
    require_choice("kind", kind, ("deviance", "pearson", "response"))
    if len(z) > 1 and kind == "pearson":
        raise InputError("A multinomial model has only 'deviance' and 'response' residuals.")
    loss, y = loss.expected(), np.asarray(batch.y)
    losses, gradient = loss.evaluate(z, y)
    size = batch.weighted(np.ones(z.shape[1])) / counts(batch)
    if kind == "response":
        return -gradient.T if len(z) > 1 else (y - family.mean(z))[0]
    if kind == "pearson":  # (y − μ)/√V, in a form that stays exact where μ rounds to 0 or 1
        information = np.where(gradient == 0, 1.0, loss.curvature(z, y))
        return (-gradient * np.sqrt(size) / np.sqrt(information))[0]
    if len(z) > 1:
        return np.sqrt(2 * size * losses)
    excess = np.maximum(losses - family.saturated_loss(y), 0)
    return (-np.sign(gradient) * np.sqrt(2 * size * excess))[0]


def leverages(objective: Objective, theta: Array, root: Array) -> Array:
    """For one output. `root` is that of the inverse of the information, in θ's coordinates."""
    loss, theta = objective.loss, theta.astype(float)

    def of_batch(batch: Batch) -> list[Array]:
        tiles = map(batch.rows, batch.block.dense_tiles())
        return [leverage(loss, t.linear_predictor(theta), t.block.dense() @ root, t) for t in tiles]

    return np.concatenate(objective.source.sum(of_batch))


def inflation(root: Array, groups: list[Array]) -> list[float]:
    """Fox and Monette's generalised VIF for each group of rows of the covariance's root."""
    root = root / np.linalg.norm(root, axis=1, keepdims=True).clip(1e-300)

    every = np.concatenate(groups)
    precision = np.zeros((len(root), len(every)))
    precision[every] = np.linalg.inv(triangle(root[every].T))  # a root of the inverse

    def log_det(rows: Array) -> float:
        return 2 * np.log(np.abs(triangle(rows.T).diagonal())).sum()

    return [np.exp(log_det(root[g]) + log_det(precision[g])) if len(g) else np.nan for g in groups]
