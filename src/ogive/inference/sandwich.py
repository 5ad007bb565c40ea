"""Robust and clustered covariance, and leverage. The conventions are those of R's sandwich."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special
from scipy.sparse import csr_array

from ogive.data.batch import Batch
from ogive.data.threads import total
from ogive.errors import InputError, Message
from ogive.families.loss import ModelLoss
from ogive.objective.objective import Objective
from ogive.types import Array

COVARIANCES = ("classical", "HC0", "HC1", "HC2", "HC3", "cluster")
_USE_HC1 = Message("Use `cov='HC1'`.")
_WORST_SIZE = 0.25  # the most often that a joint test at 5% may reject a true hypothesis


def supports_joint_test(clusters: float, q: int, df_residual: float) -> bool:
    """Whether a Wald test of q coefficients is anywhere near its stated level.

    With G like clusters the statistic is Hotelling's T²: q(G − 1)/(G − q) times F(q, G − q).
    """
    if q == 1 or q >= clusters:
        return q == 1
    chi_squared = np.isinf(df_residual)
    critical = special.chdtri(q, 0.05) / q if chi_squared else special.fdtri(q, df_residual, 0.95)
    size = special.fdtrc(q, clusters - q, critical * (clusters - q) / (clusters - 1))
    return bool(size <= _WORST_SIZE)


def leverage(loss: ModelLoss, z: Array, whitened: Array, tile: Batch) -> Array:
    """Of one observation in each row, for a model with one output. `whitened` is X·T."""
    information = tile.weighted(loss.expected().curvature(z, tile.y))[0]
    return information * np.vecdot(whitened, whitened) / counts(tile)


def counts(batch: Batch) -> Array | float:
    return 1.0 if batch.count is None else np.where(batch.count > 0, batch.count, 1.0)


@dataclass
class _Clusters:
    """The sum of the scores in each cluster."""

    keys: Array
    sums: Array

    @classmethod
    def of(cls, keys: Array, values: Array) -> _Clusters:
        distinct, index = np.unique(keys, return_inverse=True)
        places, shape = (index, np.arange(len(keys))), (len(distinct), len(keys))
        return cls(distinct, csr_array((np.ones(len(keys)), places), shape) @ values)

    @classmethod
    def joined(cls, parts: list[_Clusters]) -> _Clusters:
        keys = np.concatenate([part.keys for part in parts])
        return cls.of(keys, np.concatenate([part.sums for part in parts]))

    def __add__(self, other: _Clusters) -> _Clusters:
        return self.joined([self, other])


def _meat(loss: ModelLoss, theta: Array, root: Array, cov: str, batch: Batch) -> Array | _Clusters:
    """Σ u·uᵀ over the scores u, in the coordinates where the information is the identity."""
    blocks = root.reshape(*theta.shape, -1)

    def of_tile(tile: Batch) -> Array | _Clusters:
        x = tile.block.dense()
        z = tile.shifted(theta @ x.T)
        gradient, whitened = tile.weighted(loss.evaluate(z, tile.y)[1]), x @ blocks
        scores = np.einsum("kn,knp->np", gradient, whitened)
        if cov == "cluster":
            assert tile.group is not None
            return _Clusters.of(tile.group, scores)
        factor = 1 / counts(tile) + np.zeros(len(x))
        if cov in ("HC2", "HC3"):
            rest = 1 - leverage(loss, z, whitened[0], tile)
            if rest.min(initial=1) < 1e-10:
                cause = f"{cov} is undefined, since a row alone decides its own fit (leverage 1). "
                raise InputError(cause + _USE_HC1)
            factor /= rest if cov == "HC2" else rest**2
        return (scores.T * factor) @ scores

    batch = batch.counted()
    parts = (of_tile(batch.rows(rows)) for rows in batch.block.dense_tiles(len(theta)))
    return _Clusters.joined(list(parts)) if cov == "cluster" else total(parts)  # type: ignore[arg-type]


def robust_root(
    objective: Objective, theta: Array, root: Array, cov: str, n: float
) -> tuple[Array, int | None]:
    """The covariance's root, and the number of clusters."""
    if len(theta) > 1 and cov in ("HC2", "HC3"):
        raise InputError(f"{cov} is not defined for a multinomial model. " + _USE_HC1)
    meat = objective.source.sum(partial(_meat, objective.loss, theta, root, cov))
    k, clusters = root.shape[1], None
    if isinstance(meat, _Clusters):
        if (clusters := len(meat.keys)) < 2:
            raise InputError("All the rows are in one cluster. Give two or more, or leave it out.")
        correction = (n - 1) / np.float64(n - k) if objective.loss.is_quadratic else 1.0
        meat = meat.sums.T @ meat.sums * (clusters / (clusters - 1) * correction)
    elif cov == "HC1":
        meat = meat * (n / np.float64(n - k))
    if not np.isfinite(meat).all():
        return root * np.nan, clusters
    values, vectors = np.linalg.eigh(meat)
    return root @ (vectors * np.sqrt(np.maximum(values, 0))), clusters
