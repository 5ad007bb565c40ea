"""Held-out rows that a fold's curves can only reach by running far beyond their data.

The final fit has those rows, so it is held in check there. Their losses say nothing of it, yet one
of them can outweigh all the others and call for a penalty that flattens every column.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ogive.data.records import Records
from ogive.features.schema import Schema
from ogive.fitting.problem import Problem
from ogive.fitting.refitting import keeping_rows
from ogive.selection.folds import Fold
from ogive.types import Array

_MOST_COLUMNS = 300
_ROUNDS = 5  # a row that is left out can uncover the next


@dataclass(frozen=True, eq=False)
class _Leverage:
    """A prediction's variance is h = xᵀ(XᵀX)⁻¹x times the noise's.

    No training row has an h above 1, and by noise alone a row with h = n/1000 adds a thousandth to
    the loss of all n.
    """

    schema: Schema
    mean: Array
    scale: Array
    inverse: Array
    n_rows: int

    @classmethod
    def of(cls, problem: Problem) -> _Leverage | None:
        """None unless a formula or a degree makes curves."""
        schema, encoding, rows = problem.schema, problem.settings.encoding, problem.sample
        if encoding.formula is None and encoding.degree == 1:
            return None
        counted = np.ones(len(rows), bool) if rows.weight is None else rows.weight > 0
        if not len(schema.numbers) < schema.n_numeric <= min(_MOST_COLUMNS, counted.sum() / 5):
            return None
        with np.errstate(all="ignore"):
            X = schema.design(rows.X).numbers[counted]
            mean, spread = X.mean(axis=0), X.std(axis=0)
            scale = np.where(spread > 0, 1 / spread, 0)
            X = (X - mean) * scale
            if not np.isfinite(gram := X.T @ X).all():
                return None
        return cls(schema, mean, scale, np.linalg.pinv(gram, 1e-12, hermitian=True), len(X))

    def far(self, records: Records, fitted: bool) -> Array:
        """`fitted` says that the rows are in X, so that h/(1 − h) is what they have without it."""
        with np.errstate(all="ignore"):
            X = (self.schema.design(records.X).numbers - self.mean) * self.scale
            h = np.vecdot(X @ self.inverse, X)
            h = h / np.maximum(1 - h, 1e-300) if fitted else h
        far = h > max(2, self.n_rows / 1000, 100 * np.median(h))
        # Many such rows are no accident, but a sign that new data will be like them.
        return far & (far.sum() <= max(2, len(far) / 50))

    def near(self, records: Records) -> Array:
        return ~self.far(records, fitted=True)


def without_extrapolated(fold: Fold, problem: Problem) -> Fold:
    """With only the held-out rows that are within reach. `problem` has its training rows."""
    leverage = _Leverage.of(problem) if len(fold.places) else None
    return fold if leverage is None else fold.scoring(~leverage.far(fold.held, fitted=False))


def without_extrapolation(problem: Problem) -> Problem:
    """With no weight on the rows that leave-one-out could only extrapolate to."""
    for _ in range(_ROUNDS):
        leverage = _Leverage.of(problem)
        if leverage is None or not problem.dataset.sum(partial(_count_far, leverage)):
            break
        problem = keeping_rows(problem, leverage.near)
    return problem


def _count_far(leverage: _Leverage, records: Records) -> int:
    far = leverage.far(records, fitted=True)
    return int(np.count_nonzero(far if records.weight is None else far * records.weight))
