"""Residuals, leverage and variance inflation."""

import numpy as np
from scipy.special import entr

from ogive.checks import require_choice
from ogive.data.batch import Batch
from ogive.errors import InputError
from ogive.inference.analysis import Analysis
from ogive.inference.sandwich import counts, leverage
from ogive.objective.root import triangle
from ogive.types import Array


def residuals(analysis: Analysis, kind: str) -> Array:
    require_choice("kind", kind, ("deviance", "pearson", "response"))
    loss, theta = analysis.objective.loss, analysis.theta.astype(float)
    if len(theta) > 1 and kind == "pearson":
        raise InputError("A multinomial model has only 'deviance' and 'response' residuals.")

    def of_batch(batch: Batch) -> list[Array]:
        z, y = batch.shifted(batch.block.linear_predictor(theta)), batch.y
        losses, slopes = loss.evaluate(z, y)
        size = batch.weighted(np.ones(z.shape[1])) / counts(batch)
        if kind == "response":
            return [-slopes.T if len(z) > 1 else -slopes[0]]
        if kind == "pearson":
            return [(-slopes * np.sqrt(size / loss.curvature(z, y)))[0]]
        if len(z) > 1:
            return [np.sqrt(2 * size * losses)]
        saturated = 0 if loss.is_quadratic else entr(y * 1.0) + entr(1.0 - y)  # type: ignore[operator]
        return [(-np.sign(slopes) * np.sqrt(2 * size * np.maximum(losses - saturated, 0)))[0]]

    return np.concatenate(analysis.objective.source.sum(of_batch))


def leverages(analysis: Analysis) -> Array:
    loss, theta, root = (
        analysis.objective.loss,
        analysis.theta.astype(float),
        analysis.likelihood.root,
    )
    if len(theta) > 1:
        raise InputError("Leverage and Cook's distance are not defined for a multinomial model.")

    def of_batch(batch: Batch) -> list[Array]:
        tiles = map(batch.rows, batch.block.dense_tiles())
        return [
            leverage(loss, tile.linear_predictor(theta), tile.block.dense() @ root, tile)
            for tile in tiles
        ]

    return np.concatenate(analysis.objective.source.sum(of_batch))


def inflation(root: Array, groups: list[Array]) -> list[float]:
    """Fox and Monette's generalised VIF for each group of rows of the covariance's root."""
    root = root / np.linalg.norm(root, axis=1, keepdims=True).clip(1e-300)

    def log_det(rows: Array) -> float:
        return 2 * np.log(np.abs(triangle(root[rows].T).diagonal())).sum()

    every = np.concatenate(groups)
    precision = np.zeros((len(root), len(every)))
    precision[every] = np.linalg.inv(triangle(root[every].T))  # a root of the inverse
    return [
        np.exp(log_det(g) + np.linalg.slogdet(precision[g] @ precision[g].T)[1])
        if len(g)
        else np.nan
        for g in groups
    ]
