"""The Hessian's triangular root by QR, for columns too collinear to be squared."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.data.batch import Batch
from ogive.data.threads import total
from ogive.families.loss import ModelLoss
from ogive.types import Array


def triangle(matrix: Array) -> Any:
    """The R of its QR factorisation."""
    return np.linalg.qr(matrix, mode="r")


@dataclass
class Triangle:
    """Adding two gives the R of their rows stacked."""

    r: Array

    def __add__(self, other: Triangle) -> Triangle:
        return Triangle(triangle(np.vstack([self.r, other.r])))


def hessian_root(loss: ModelLoss, theta: Array, batch: Batch) -> Triangle:
    """R with RᵀR the mean diagonal block, found without squaring its condition number."""
    z = batch.linear_predictor(theta)
    # A row saturated on the wrong side has no curvature, but its direction must stay open.
    h = np.maximum(loss.curvature(z, batch.y), 1e-6 * np.abs(loss.evaluate(z, batch.y)[1]))
    root = np.sqrt(batch.weighted(h.mean(axis=0)))
    return total(
        Triangle(triangle(batch.block.rows(rows).dense() * root[rows, None]))
        for rows in batch.block.dense_tiles()
    )
