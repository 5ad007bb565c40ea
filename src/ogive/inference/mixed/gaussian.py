"""The marginal likelihood of a linear model, which is exact: whole, or restricted (REML).

The effects are σΛu. Regress the columns [X, y] on them, which gives effects U and residuals E.
Then M = EᵀWE + UᵀU is their Gram matrix under the inverse marginal covariance. With c = [−β, 1],

    f = cᵀMc / 2σ² + ½·log det H + ν·log σ,

where ν is the number of observations. REML takes the coefficients from ν, and adds ½·log det of
M's block for X. One pass gives M and its slopes by θ, after which β and σ cost nothing.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag, null_space

from ogive.inference.mixed.elimination import Elimination
from ogive.inference.mixed.likelihood import (
    MarginalLikelihood,
    inverse_root,
    project,
    started,
    summed,
)
from ogive.inference.mixed.pieces import Piece
from ogive.inference.mixed.search import Point, Search, finish, held_at_zero
from ogive.inference.mixed.structure import Structure
from ogive.solvers.result import Control
from ogive.types import Array


class _Sums(NamedTuple):
    gram: Array  # M
    log_determinant: float  # of H
    gram_slopes: Array  # by each entry of θ
    determinant_slopes: Array  # of ½·log det H
    edf: Array


class Gaussian(MarginalLikelihood):
    """The pieces' y has had any offset taken from it, and X·`origin`, which β leaves out."""

    has_scale = True

    def __init__(
        self, structure: Structure, pieces: list[Piece], origin: Array, n: float, reml: bool
    ) -> None:
        super().__init__(structure, pieces)
        self.origin, self.n, self.is_restricted = origin, n, reml
        self._last: tuple[Array, _Sums] | None = None

    @property
    def method(self) -> str:
        return "REML" if self.is_restricted else "maximum likelihood"

    @property
    def df(self) -> float:
        """ν."""
        return self.n - self.is_restricted * (self.n_fixed - len(self.prior))

    def comparable(self, rivals: Sequence[Any]) -> Gaussian:
        if not self.is_restricted:
            return self
        whole = Gaussian(self.structure, self.pieces, self.origin, self.n, reml=False)
        return whole.with_prior(self.prior)

    def sums(self, theta: Array) -> _Sums:
        if (last := self._last) is None or not np.array_equal(last[0], theta):
            of_piece = partial(_of_piece, self.structure, self.structure.factor(theta))
            self._last = last = theta.copy(), _Sums(*summed(of_piece, self.pieces))
        rows = np.column_stack([self.prior, -self.prior @ self.origin])  # which act as more data
        return last[1]._replace(gram=last[1].gram + rows.T @ rows)

    def scale(self, x: Array) -> float:
        return float(np.exp(x[-1]))

    def _at(self, x: Array) -> Point:
        sums, own = self.sums(x[self.theta]), self.beta
        c = np.r_[-x[own], 1.0] / self.scale(x)
        squares = c @ sums.gram @ c
        value = (squares + sums.log_determinant) / 2 + self.df * x[-1]
        of_theta = sums.gram_slopes @ c @ c / 2 + sums.determinant_slopes
        if self.is_restricted:
            root = inverse_root(sums.gram[own, own])
            value -= np.log(root.diagonal()).sum()
            of_theta += np.tensordot(sums.gram_slopes[:, own, own], root @ root.T) / 2
        gradient = np.r_[-(sums.gram @ c)[own] / self.scale(x), of_theta, self.df - squares]
        return Point(x, value, gradient, sums.edf)

    def _completed(self, theta: Array, held: Array | None) -> Array:
        """With the best σ, and the best β at which `held`·(origin + β) = 0."""
        gram = self.sums(theta).gram
        start, basis = np.zeros(self.n_fixed), np.eye(self.n_fixed)
        if held is not None:
            start, basis = -np.linalg.lstsq(held, held @ self.origin)[0], null_space(held)
        slopes = (gram[-1, :-1] - start @ gram[:-1, :-1]) @ basis
        beta = start + basis @ np.linalg.solve(basis.T @ gram[:-1, :-1] @ basis, slopes)
        c = np.r_[-beta, 1.0]
        return np.r_[beta, theta, np.log(c @ gram @ c / self.df) / 2]

    def _concentrated(self, theta: Array, held: Array | None = None) -> Point:
        """Searches are over θ alone."""
        try:
            point = self(self._completed(theta, held))
        except np.linalg.LinAlgError:
            return self._nowhere(theta)
        return point._replace(x=theta, gradient=point.gradient[self.theta])

    def _started(self, control: Control, held: Array | None = None) -> Search:
        surface, theta = partial(self._concentrated, held=held), self.structure.identity
        return started(surface, self.structure, theta, lambda _: np.empty((0, 0)), control)

    def minimise(self, control: Control) -> Search:
        return self.widened(finish(self._started(control)))

    def resumed(self, best: Search) -> Search:
        start, own = self._concentrated(self.lifted(best)[self.theta]), self.theta
        return Search(self._concentrated, start, best.root[own, own], control=best.control.after(0))

    def widened(self, search: Search) -> Search:
        """β and σ move with θ, and have errors of their own at any θ."""
        point = self(self._completed(search.point.x, None))
        sums, own, scale = self.sums(search.point.x), self.beta, self.scale(point.x)
        fixed, c = inverse_root(sums.gram[own, own]), np.r_[-point.x[own], 1.0]
        root = block_diag(scale * fixed, search.root, np.sqrt(0.5 / self.df))
        by_theta = search.root.T @ (sums.gram_slopes @ c)
        root[own, self.theta] = fixed @ (by_theta[:, own] @ fixed).T
        root[-1, self.theta] = by_theta @ c / (2 * self.df * scale**2)
        return replace(search, surface=self, point=point, root=root)

    def without(self, best: Search, held: Array) -> Search:
        if held[:, self.beta].any():
            return finish(self._started(best.control.after(0), held[:, self.beta]))
        return finish(held_at_zero(self.resumed(best), held[:, self.theta]))

    def fixed_root(self, best: Search) -> Array:
        """With θ taken as known, as in lme4. The degrees of freedom allow for its error."""
        return best.root[self.beta, self.beta]

    def degrees_of_freedom(self, best: Search, roots: Array) -> Array:
        """Satterthwaite's: 2 / Var(log v), for each function's variance v."""
        x, own = best.point.x, self.beta
        root = self.fixed_root(best) / self.scale(x)
        changes = root.T @ self.sums(x[self.theta]).gram_slopes[:, own, own] @ root
        units = roots / np.linalg.norm(roots, axis=1, keepdims=True)
        by_theta = -np.array([np.vecdot(units @ change, units) for change in changes])
        of_logarithm = by_theta.T @ best.root[self.theta] + 2 * best.root[-1]
        return 2 / np.square(of_logarithm).sum(axis=1)

    def information(self, x: Array) -> Array:
        return self.sums(x[self.theta]).gram[self.beta, self.beta] - self.prior.T @ self.prior

    def hessian(self, x: Array, number: int) -> tuple[Array, Elimination]:
        return _hessian(self.pieces[number], self.structure.factor(x[self.theta]))

    def mode(self, x: Array, number: int) -> Array:
        piece, (weight, hessian) = self.pieces[number], self.hessian(x, number)
        return project(piece, hessian, weight, piece.y - piece.x @ x[self.beta])[0]


def _hessian(piece: Piece, factor: Array) -> tuple[Array, Elimination]:
    weight = piece.weighted(np.ones(len(piece.y)))
    return weight, Elimination(piece.pattern, piece.loadings(factor), weight)


def _of_piece(structure: Structure, factor: Array, piece: Piece) -> tuple[Any, ...]:
    pattern, (weight, hessian) = piece.pattern, _hessian(piece, factor)
    effects, left = project(piece, hessian, weight, np.column_stack([piece.x, piece.y]))
    gram = piece.weighted(left.T) @ left + effects.T @ effects
    # M is a minimum over U, so only A's own change counts: dM = −EᵀW·Z·dΛ·U and its transpose.
    scores = pattern.design(piece.z * weight).T @ left
    terms = np.searchsorted(structure.starts, piece.effects, "right") - 1
    by_term = [np.flatnonzero(terms == k) for k in range(structure.n_terms)]
    pairs = zip(*structure.free, strict=True)
    halves = np.array([scores[by_term[k]].T @ effects[by_term[j]] for k, j in pairs])
    solved = weight * hessian.solve_rows()
    of_determinant, edf = (piece.z @ solved.T)[structure.free], np.vecdot(hessian.loadings, solved)
    return gram, hessian.log_determinant, -halves - halves.mT, of_determinant, edf
