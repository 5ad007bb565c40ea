"""Columns that are combinations of others, and what the data then cannot determine."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from ogive.features.schema import Schema
from ogive.fitting.problem import Problem
from ogive.model.linear_predictor import first_layer
from ogive.types import Array

_ALIASED = 1e-11  # the share of a column that must be left after the earlier ones are taken out
_NOISE = 1e-6  # a smaller share of a column is put down to rounding


@dataclass(frozen=True, eq=False)
class NullSpace:
    """The directions in which the coefficients can move without moving any training row."""

    coef: Array  # (directions, features)
    intercept: Array
    noise: Array  # along each, the largest move of a row that is put down to rounding
    loose: Array  # flags for the intercept and the features, if some direction moves them

    def moves_rows(self, schema: Schema, inputs: Any) -> Array:
        """Flags for the rows whose prediction depends on which aliased columns were left out."""
        moves = np.asarray(first_layer(schema.encode(inputs), self.coef, schema)) + self.intercept
        return (np.abs(moves) > self.noise).any(axis=1)

    def moves_contrasts(self, contrasts: Array, places: Array) -> Array:
        """Likewise for differences between rows, in the features at these places."""
        return (np.abs(contrasts @ self.coef[:, places].T) > self.noise).any(axis=1)


@dataclass(frozen=True, eq=False)
class Aliasing:
    """In the design, X[:, aliased] = X[:, kept]·recipe."""

    kept: Array
    aliased: Array
    recipe: Array
    upper: Array  # R of the kept columns' QR
    size: Array  # each column's norm

    @classmethod
    def of(cls, problem: Problem, penalised: Array | None = None) -> Aliasing | None:
        """A column is aliased if it is a combination of those before it in the model's terms.

        The columns that are flagged as `penalised` never are, since their prior determines them.
        """
        objective, order = problem.joint, np.r_[0, 1 + np.argsort(problem.schema.order)]
        root, centre = objective.hessian_root(objective.origin), objective.source.example.centre
        if penalised is not None:
            norms = np.linalg.norm(root, axis=0)
            root = np.vstack([root, np.diag(np.where(norms > 0, norms, 1.0))[penalised]])
        # Values were rounded before they were centred, so a large offset brings more noise.
        size = np.linalg.norm(root, axis=0) + 1e-4 * abs(root[0, 0]) * np.abs(np.r_[0, centre])
        basis, is_kept, rank = np.empty((len(order), len(root))), np.zeros(len(order), bool), 0
        for j in order:
            rest = root[:, j]
            for _ in range(2):  # twice makes Gram–Schmidt exact
                rest = rest - (basis[:rank] @ rest) @ basis[:rank]
            if (length := np.linalg.norm(rest)) > _ALIASED * size[j]:
                basis[rank], is_kept[j], rank = rest / length, True, rank + 1
        kept, aliased = np.flatnonzero(is_kept), 1 + np.flatnonzero(~is_kept[1:])
        if not len(aliased):
            return None
        q, upper = np.linalg.qr(root[:, kept])
        recipe = scipy.linalg.solve_triangular(upper, q.T @ root[:, aliased])
        return cls(kept, aliased, recipe, upper, size)

    def undetermined(self, gradients: Array) -> Array:
        """For each row, whether a function of θ with that gradient is not estimable.

        It is estimable if its gradient obeys the same relations as the rows of X.
        """
        kept = gradients[:, self.kept]
        gaps = np.abs(gradients[:, self.aliased] - kept @ self.recipe)
        whitened = scipy.linalg.solve_triangular(self.upper, kept.T, "T", check_finite=False)
        noise = _NOISE * np.outer(np.linalg.norm(whitened, axis=0), self.size[self.aliased])
        return (gaps > noise).any(axis=1)

    def null_space(self, problem: Problem) -> NullSpace:
        directions = np.zeros((len(self.aliased), len(self.size)))
        directions[:, self.kept] = -self.recipe.T
        directions[np.arange(len(self.aliased)), self.aliased] = 1
        noise = _NOISE * self.size[self.aliased] / np.sqrt(problem.joint.total_weight)
        coef, intercept = problem.coefficients(np.eye(len(self.size)))
        loose = self.undetermined(np.vstack([intercept, coef.T]))
        return NullSpace(*problem.coefficients(directions), noise, loose)

    def lost_with(self, columns: Array) -> Array:
        """The combinations of coefficients that must be zero once these columns are dropped.

        The aliased columns that stay make up for some of them, so there is a row for each rank
        that the design loses.
        """
        own, others = np.isin(self.kept, columns), ~np.isin(self.aliased, columns)
        scale = self.size[self.kept[own]]
        covered = scale[:, None] * self.recipe[np.ix_(own, others)]
        vectors, values, _ = np.linalg.svd(covered / self.size[self.aliased[others]].clip(1e-300))
        lost = vectors.T[np.count_nonzero(values > _NOISE) :]
        rows = np.zeros((len(lost), len(self.size)))
        rows[:, self.kept[own]] = lost * scale
        return rows
