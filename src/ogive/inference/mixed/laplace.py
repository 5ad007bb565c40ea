"""The marginal likelihood of a binomial model, by Laplace's approximation or by quadrature.

With û the mode of the effects, and ℓ the rows' loss, Laplace's value is

    f = ℓ(û) + ½‖û‖² + ½·log det H.

As in lme4, H has the expected information W. The determinant depends on β and θ through z, where
its slope is ½·W′·aᵀH⁻¹a, and through û. One solve v with the observed Hessian accounts for every
parameter's effect on û (the adjoint method), so a gradient costs little more than a value.
"""

from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ogive.families import Family
from ogive.inference.mixed.elimination import Elimination
from ogive.inference.mixed.likelihood import (
    MarginalLikelihood,
    inverse_root,
    project,
    started,
    summed,
)
from ogive.inference.mixed.pieces import Piece
from ogive.inference.mixed.quadrature import Integral, integrate
from ogive.inference.mixed.search import Point, Search, descend, held_at_zero
from ogive.inference.mixed.structure import Structure
from ogive.types import Array

# A step in z that leaves an error under 1e-10: Newton's, which squares it, and any other.
_LAST_NEWTON_STEP, _LAST_STEP = 1e-5, 1e-10
_MOST_STEPS, _HALVINGS = 200, 40
_SURE_STEP = 0.5  # in z: curvature changes too little for so short a Newton step to overshoot
_SLOW = 0.2  # an old factor is renewed once steps shrink by less than this
_DEAR = 100  # effects in one block of the tail, from which a factor costs many passes


class _Mode(NamedTuple):
    effects: Array
    z: Array
    value: float  # ℓ + ½‖û‖²
    slopes: Array  # of each row's weighted loss


class Laplace(MarginalLikelihood):
    """More than one node asks for adaptive quadrature, which needs one effect in each row."""

    def __init__(
        self, structure: Structure, pieces: list[Piece], family: Family, nodes: int
    ) -> None:
        super().__init__(structure, pieces)
        self.family, self.loss, self.nodes = family, family.loss(), nodes
        self._numbers = range(len(pieces))
        # Each evaluation starts from the last one's modes, and a crossed one from its factor too.
        self._modes = [np.zeros(piece.pattern.size) for piece in pieces]
        self._factors: list[Elimination | None] = [None] * len(pieces)

    @property
    def method(self) -> str:
        rule = f"adaptive quadrature with {self.nodes} nodes"
        return "Laplace's approximation" if self.nodes == 1 else rule

    @property
    def is_accurate(self) -> bool:
        return self.nodes > 1

    def with_nodes(self, nodes: int) -> Laplace:
        other = copy(self)
        other.nodes = nodes
        return other

    def comparable(self, rivals: Sequence[Laplace]) -> Laplace:
        """A rule's error grows with the number of groups, and cancels only if both fits have it."""
        every = self, *rivals
        are_single = all(own.structure.n_terms == 1 for own in every)
        nodes = max(own.nodes for own in every) if are_single else 1
        return self if nodes == self.nodes else self.with_nodes(nodes)

    def _at(self, x: Array) -> Point:
        value, of_beta, of_factor, edf = summed(partial(self._of_piece, x), self._numbers)
        return Point(x, value, np.r_[of_beta, of_factor[self.structure.free]], edf)

    def start(self, beta: Array, max_iter: int) -> Search:
        x = np.r_[beta, self.structure.identity]
        return started(self, self.structure, x, self._rough_root, max_iter)

    def without(self, best: Search, held: Array) -> Search:
        return descend(held_at_zero(self.resumed(best), held))

    def fixed_root(self, best: Search) -> Array:
        """From the Hessian in β and θ together, as in lme4."""
        return np.linalg.qr(best.root[self.beta].T, "r").T

    def _loadings(self, x: Array, number: int) -> Array:
        return self.pieces[number].loadings(self.structure.factor(x[self.theta]))

    def mode(self, x: Array, number: int) -> Array:
        return self._mode(x, number, self._loadings(x, number)).effects

    def hessian(self, x: Array, number: int) -> tuple[Array, Elimination]:
        piece, loadings = self.pieces[number], self._loadings(x, number)
        z = self._mode(x, number, loadings).z
        weight = piece.weighted(self.loss.expected().curvature(z, piece.y))
        return weight, Elimination(piece.pattern, loadings, weight)

    def _rough_root(self, x: Array) -> Array:
        """For β, from XᵀWX less what the effects explain, which leaves out only the determinant."""

        def of_piece(number: int) -> tuple[Array]:
            piece, (weight, hessian) = self.pieces[number], self.hessian(x, number)
            effects, left = project(piece, hessian, weight, piece.x)
            return ((left.T * weight) @ left + effects.T @ effects,)

        return inverse_root(summed(of_piece, self._numbers)[0])

    def _trial(self, piece: Piece, effects: Array, z: Array) -> _Mode:
        losses, slopes = self.loss.evaluate(z, piece.y)
        value = piece.weighted(losses).sum() + effects @ effects / 2
        return _Mode(effects, z, value, piece.weighted(slopes))

    def _mode(self, x: Array, number: int, loadings: Array) -> _Mode:
        """Damped Newton steps. The last is short enough to be taken on the quadratic model."""
        piece, hessian, last = self.pieces[number], self._factors[number], np.inf
        design, is_dear = piece.pattern.design(loadings), piece.pattern.block_width >= _DEAR
        fixed, transposed = piece.fixed_part(x[self.beta]), design.T
        at = self._trial(piece, self._modes[number], fixed + design @ self._modes[number])
        for _ in range(_MOST_STEPS):
            gradient, weight = transposed @ at.slopes + at.effects, None
            if hessian is None:
                weight = piece.weighted(self.loss.curvature(at.z, piece.y))
                hessian = Elimination(piece.pattern, loadings, weight)
            step = -hessian.solve(gradient)
            change = design @ step
            length = max(np.abs(change).max(), np.abs(step).max())
            if length <= (_LAST_STEP if weight is None else _LAST_NEWTON_STEP):
                self._modes[number] = effects = at.effects + step
                slopes = at.slopes if weight is None else at.slopes + weight * change
                return _Mode(effects, at.z + change, at.value + gradient @ step / 2, slopes)
            if not np.isfinite(length):
                break
            at = self._damped(piece, at, step, change, weight is not None and length < _SURE_STEP)
            hessian, last = hessian if is_dear and length < _SLOW * last else None, length
        self._modes[number] = np.zeros(piece.pattern.size)
        raise np.linalg.LinAlgError("the effects have no mode in reach")

    def _damped(self, piece: Piece, at: _Mode, step: Array, change: Array, is_sure: bool) -> _Mode:
        for _ in range(_HALVINGS):
            trial = self._trial(piece, at.effects + step, at.z + change)
            if is_sure or trial.value <= at.value + 1e-12 * abs(at.value):
                return trial
            step, change = step / 2, change / 2
        return at

    def _of_piece(self, x: Array, number: int) -> tuple[Any, ...]:
        """The value, its slopes by β and by Λ, and the edf."""
        piece, pattern = self.pieces[number], self.pieces[number].pattern
        loadings = self._loadings(x, number)
        mode = self._mode(x, number, loadings)
        expected = self.loss.expected()
        weight = observed = piece.weighted(expected.curvature(mode.z, piece.y))
        hessian = exact = Elimination(pattern, loadings, weight)
        if expected is not self.loss:
            observed = piece.weighted(self.loss.curvature(mode.z, piece.y))
            exact = Elimination(pattern, loadings, observed)
        self._factors[number] = exact if pattern.block_width >= _DEAR else None
        solved = hessian.solve_rows()
        edf = np.vecdot(weight * loadings, solved)
        found = Integral(mode.value, mode.slopes, mode.effects, 0.0, 1.0)
        if self.nodes > 1:
            spread = np.sqrt(hessian.head[0, 0])
            found = integrate(piece, self.loss, self.nodes, mode.z, mode.effects, loadings, spread)
            solved *= found.stretch
        bend = piece.weighted(self.family.information_derivative(mode.z))
        slopes = found.slopes + np.einsum("kn,kn,n->n", loadings, solved, bend) / 2
        design = pattern.design(loadings)
        adjoint = exact.solve(design.T @ slopes + found.effects)
        slopes -= observed * (design @ adjoint)
        by_loading = slopes * mode.effects[pattern.index] - mode.slopes * adjoint[pattern.index]
        by_loading += weight * solved + found.covariance
        value = found.value + hessian.log_determinant / 2
        return value, slopes @ piece.x, piece.z @ by_loading.T, edf
