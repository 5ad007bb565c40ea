"""The marginal likelihood of a binomial model, by Laplace's approximation or by quadrature.

With û the mode of the effects, and ℓ the rows' loss, Laplace's value is

    f = ℓ(û) + ½‖û‖² + ½·log det H.

As in lme4, H has the expected information W. The determinant depends on β and θ through z, where
its slope is ½·W′·aᵀH⁻¹a, and through û. One solve v with the observed Hessian accounts for every
parameter's effect on û (the adjoint method), so a gradient costs little more than a value.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ogive.families.binomial import Binomial
from ogive.inference.mixed.elimination import Elimination
from ogive.inference.mixed.likelihood import (
    MarginalLikelihood,
    inverse_root,
    project,
    started,
    summed,
)
from ogive.inference.mixed.modes import Mode, ModeFinder
from ogive.inference.mixed.pieces import Piece
from ogive.inference.mixed.quadrature import Integral, Quadrature
from ogive.inference.mixed.rows import RowLosses, kind_for
from ogive.inference.mixed.search import Point, Search, descend, held_at_zero
from ogive.inference.mixed.structure import Structure
from ogive.solvers.result import Control
from ogive.types import Array

_DIFFERENCE = 1e-4  # in z, for the derivatives that a family does not give. They keep eight digits.
_NEARLY_EXACT = 7  # nodes, from which a rule's Hessian is that of the integral to about 1e-4


class _Expansion(NamedTuple):
    """A piece about its mode."""

    mode: Mode
    rows: RowLosses
    expected: Elimination  # of H
    observed: Elimination  # of the Hessian itself


class Laplace(MarginalLikelihood):
    """More than one node asks for adaptive quadrature, which needs one effect in each row."""

    def __init__(
        self,
        structure: Structure,
        pieces: list[Piece],
        family: Binomial,
        nodes: int,
        is_large: bool,
    ) -> None:
        super().__init__(structure, pieces)
        rows = kind_for(family, is_large)
        self.finders = [ModeFinder(own.pattern, partial(rows, family, own)) for own in pieces]
        self.nodes, self._numbers = nodes, range(len(pieces))

    @property
    def method(self) -> str:
        rule = f"adaptive quadrature with {self.nodes} nodes"
        return "Laplace's approximation" if self.nodes == 1 else rule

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
        shrunk = self.prior @ x[self.beta]
        value, of_beta = value + shrunk @ shrunk / 2, of_beta + shrunk @ self.prior
        return Point(x, value, np.r_[of_beta, of_factor[self.structure.free]], edf)

    def start(self, beta: Array, control: Control) -> Search:
        x = np.r_[beta, self.structure.identity]
        return started(self, self.structure, x, self._rough_root, control)

    def without(self, best: Search, held: Array) -> Search:
        return descend(held_at_zero(self.resumed(best), held))

    def fixed_root(self, best: Search) -> Array:
        """From the Hessian in β and θ together, as in lme4."""
        return np.linalg.qr(best.root[self.beta].T, "r").T

    def with_known_block(self, search: Search) -> Search:
        """With one grouping the Hessian in β has a formula, which saves a pass for each column."""
        if len(self.structure.groupings) > 1 or 1 < self.nodes < _NEARLY_EXACT:
            return search
        return replace(search, leading_block=self._fixed_hessian)

    def _mode(self, x: Array, number: int) -> tuple[Mode, Array]:
        piece = self.pieces[number]
        loadings = piece.loadings(self.structure.factor(x[self.theta]))
        return self.finders[number].find(piece.fixed_part(x[self.beta]), loadings), loadings

    def _expanded(self, x: Array, number: int) -> _Expansion:
        finder, (mode, loadings) = self.finders[number], self._mode(x, number)
        rows = finder.at(mode.z)
        expected = observed = Elimination(finder.pattern, loadings, rows.expected)
        if rows.observed is not rows.expected:
            observed = Elimination(finder.pattern, loadings, rows.observed)
        finder.keep(observed)
        return _Expansion(mode, rows, expected, observed)

    def _quadrature(self, number: int, about: _Expansion) -> Quadrature:
        mode = about.mode
        return Quadrature(self.finders[number].at, self.nodes, mode.z, mode.effects, about.expected)

    def mode(self, x: Array, number: int) -> Array:
        return self._mode(x, number)[0].effects

    def hessian(self, x: Array, number: int) -> tuple[Array, Elimination]:
        about = self._expanded(x, number)
        return about.rows.expected, about.expected

    def _of_piece(self, x: Array, number: int) -> tuple[Any, ...]:
        """The value, its slopes by β and by Λ, and the edf."""
        piece, pattern = self.pieces[number], self.pieces[number].pattern
        mode, rows, hessian, exact = about = self._expanded(x, number)
        loadings, solved = hessian.loadings, hessian.solve_rows()
        edf = np.vecdot(rows.expected * loadings, solved)
        found = Integral(mode.value, mode.slopes, mode.effects, 0.0, 1.0)
        if self.nodes > 1:
            found = self._quadrature(number, about).integral()
            solved *= found.stretch
        slopes = found.slopes + np.einsum("kn,kn,n->n", loadings, solved, rows.bends) / 2
        adjoint = exact.solve(pattern.by_effect(loadings, slopes) + found.effects)
        row_adjoint = adjoint.take(pattern.index)
        slopes -= np.einsum("kn,kn,n->n", loadings, row_adjoint, rows.observed)
        by_loading = slopes * mode.effects.take(pattern.index) - mode.slopes * row_adjoint
        by_loading += rows.expected * solved + found.covariance
        value = found.value + hessian.log_determinant / 2
        return value, slopes @ piece.x, piece.z @ by_loading.T, edf

    def _rough_root(self, x: Array) -> Array:
        return inverse_root(self.information(x) + self.prior.T @ self.prior)

    def information(self, x: Array) -> Array:
        """XᵀWX less what the effects explain, which leaves out only the determinant."""

        def of_piece(number: int) -> tuple[Array]:
            piece, (weight, hessian) = self.pieces[number], self.hessian(x, number)
            effects, left = project(piece, hessian, weight, piece.x)
            return ((left.T * weight) @ left + effects.T @ effects,)

        return summed(of_piece, self._numbers)[0]

    def _fixed_hessian(self, x: Array) -> Array:
        of_rows = summed(partial(self._fixed_hessian_of_piece, x), self._numbers)[0]
        return of_rows + self.prior.T @ self.prior

    def _fixed_hessian_of_piece(self, x: Array, number: int) -> tuple[Array]:
        """As β moves, û moves by −U and z by X̃ = X − AU. With h = aᵀH⁻¹a, the Hessian is

        UᵀU + X̃ᵀ·diag(ℓ″ + ½·W″·h − ℓ‴·Av)·X̃ − ½·tr(H⁻¹·dH·H⁻¹·dH).
        """
        piece, pattern = self.pieces[number], self.pieces[number].pattern
        mode, rows, hessian, exact = about = self._expanded(x, number)
        effects, left = project(piece, exact, rows.observed, piece.x)
        if self.nodes > 1:
            return (self._quadrature(number, about).fixed_hessian(effects, left),)
        loadings = hessian.loadings
        halves = (loadings * hessian.solve_rows()).sum(axis=0) / 2
        adjoint = exact.solve(pattern.by_effect(loadings, rows.bends * halves))
        below, above = (self.finders[number].at(mode.z + way * _DIFFERENCE) for way in (-1, 1))
        rises = (above.bends - below.bends) * halves
        rises -= (above.observed - below.observed) * pattern.by_row(loadings, adjoint)
        found = (left.T * (rows.observed + rises / (2 * _DIFFERENCE))) @ left + effects.T @ effects
        changes = np.array(
            [pattern.design(loadings * own * rows.bends).T @ left for own in loadings]
        )
        changes = changes.reshape(*hessian.head.shape, self.n_fixed)
        relative = np.einsum("abg,bcgp->acgp", hessian.head, changes)
        traces = np.tensordot(relative, relative, ((0, 1, 2), (1, 0, 2)))
        return (found - traces / 2,)
