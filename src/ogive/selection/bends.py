"""A screen, of a few milliseconds, for what a straight model has left in its residuals.

Each column is cut into bins, and each pair into a coarser grid. A cell's score statistic is
(Σ w·r)² / Σ w²·v, for residuals r of variance v. If the model is right, a term's cells add up to a
χ², and otherwise half of their excess is about the loss that a step in each would remove.
"""

import numpy as np
from scipy import special

from ogive.data.records import Records
from ogive.fitting.problem import Problem
from ogive.types import Array

_FINE, _COARSE = 16, 4  # bins of a column alone, and in a pair. Missing values have one more.
_LEVEL = 0.05  # the chance that any term of a right model passes
_DAMPING = 1.0  # added to each cell's variance, so that one surprising row cannot make it pass


def unexplained_share(rows: Records, z: Array, problem: Problem) -> float:
    """The share of the loss that curves and pairs could remove. X must be a table.

    It errs on the high side, since terms that overlap are all counted.
    """
    residuals, variances, loss = _residuals(rows, z, problem)
    fine = _bins(rows, problem)
    count, size = len(fine), _COARSE + 1
    statistics, df = np.zeros((2, count, count))
    indicators = (fine * _COARSE // _FINE)[:, None] == np.arange(size)[:, None]
    coarse = indicators.reshape(count * size, -1).astype(np.float32)
    for r, v in zip(residuals.astype(np.float32), variances.astype(np.float32), strict=True):
        sums, spreads = ((coarse * own) @ coarse.T for own in (r, v))
        cells = np.array([sums**2, spreads]) / (spreads + _DAMPING)
        terms = cells.reshape(2, count, size, count, size).sum(axis=(2, 4))
        for j, bins in enumerate(fine):
            sums, spreads = np.bincount(bins, r), np.bincount(bins, v)
            terms[:, j, j] = (np.array([sums**2, spreads]) / (spreads + _DAMPING)).sum(axis=1)
        statistics, df = statistics + terms[0], df + terms[1]
    upper = np.triu_indices(count)
    statistics, df = statistics[upper], np.maximum(df[upper], 1.0)
    passes = statistics > special.chdtri(df, _LEVEL / len(df))
    return float((statistics - df)[passes].sum() / 2 / loss)


def _residuals(rows: Records, z: Array, problem: Problem) -> tuple[Array, Array, float]:
    """w·r and w²·v by output and row, and the loss, all in units of a log-likelihood."""
    family, (y, weight) = problem.family, problem.targets.encode(rows)
    w = np.ones(len(z)) if weight is None else weight * (weight.sum() / (weight @ weight))
    if not family.has_classes:
        errors = np.ravel(y) - z
        errors /= np.sqrt(w @ errors**2 / w.sum()) or 1.0
        return (w * errors)[None], (w * w)[None], w.sum() / 2
    p, first = family.probabilities(z).T, int(z.ndim == 1)
    errors = (y == np.arange(len(p))[:, None]) - p
    loss = max(float(w @ family.row_losses(z, y)), 1e-300)
    return (w * errors)[first:], (w * w * p * (1 - p))[first:], loss


def _bins(rows: Records, problem: Problem) -> Array:
    """(columns, rows), from 0 to `_FINE`, which stands for a missing value or a rare level."""
    found, table = [], rows.X
    for number in problem.schema.numbers:
        x = number.values(table)
        known = np.sort(x[x == x])
        cuts = known[np.arange(1, _FINE) * len(known) // _FINE] if len(known) else known
        # Halfway along its run of equal cuts, so that a flag's two values lie far apart.
        bins = (cuts.searchsorted(x, "left") + cuts.searchsorted(x, "right") + 1) // 2
        found.append(np.where(x == x, bins, _FINE))
    for factor in problem.schema.factors:
        codes = factor.read(table)[0]
        ranks = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
        found.append(np.minimum(ranks * (_FINE // _COARSE), _FINE)[codes])
    return np.array(found, np.intp)
