"""The covariance of the coefficients, and of functions of them and the effects.

With B·Bᵀ the inverse of X̃ᵀWX̃, the whole inverse Hessian is U·Uᵀ + diag(0, A⁻¹), where the columns
of U = [B; −Γ·B] are the `directions`. Robust errors take fixest's corrections for a small sample.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ogive.data.batch import Batch
from ogive.errors import InputError, Message
from ogive.fitting.problem import Problem
from ogive.fitting.room import require_values
from ogive.inference.absorbed.elimination import FACTORED
from ogive.inference.absorbed.estimation import Estimation
from ogive.inference.absorbed.factors import AbsorbedFactor
from ogive.inference.sandwich import VOID, ByRow, Meat, Sandwich, Scores, counts
from ogive.types import Array

_ERROR = 1e-8  # allowed in a solve with the effects, as a share of its right side's scaled norm


def parameters_beyond(clusters: Array | None, factors: list[AbsorbedFactor], rank: int) -> int:
    """The effects that cost degrees of freedom. Those within a cluster cost none of theirs."""
    ways = [] if clusters is None else list(np.atleast_2d(clusters))
    nested = [own for own in factors if any(map(own.lies_within, ways))]
    return max(rank - sum(own.size - 1 for own in nested), 1)


@dataclass(eq=False)
class Covariance:
    estimation: Estimation
    sigma: float  # of a linear model's residuals, or else 1
    sandwich: Sandwich | None  # None for classical errors

    @cached_property
    def directions(self) -> Array:
        """(coefficients, θ's width)."""
        within = self.estimation.information
        return within.directions(within.root)

    def reported(self, directions: Array, problem: Problem) -> Array:
        """A row for each of the model's features, and a column for each direction."""
        basis = self.estimation.basis
        coef = directions[:, 1 : basis.panel.first_level] @ basis.coef.T
        return coef.T[np.argsort(problem.schema.order)]

    def root(self, problem: Problem) -> tuple[Array, Meat | None]:
        """That of the coefficients. It is NaN where a robust error vanishes."""
        classical = self.reported(self.directions, problem)
        if self.sandwich is None:
            return classical * self.sigma, None
        meat = self._meat(self.directions)
        root = meat.around(classical)
        lengths = np.linalg.norm(classical, axis=1) * self.sigma
        root[np.linalg.norm(root, axis=1) < VOID * lengths] = np.nan
        return root, meat

    def root_of(self, gradient: Array) -> Array:
        """The standard error of a function with this gradient by θ, in the shape of a root."""
        within, q = self.estimation.information, self.estimation.panel.first_level
        diagonal = np.maximum(within.hessian.diagonal, np.finfo(float).tiny)
        aim = _ERROR * np.linalg.norm(gradient[q:] / np.sqrt(diagonal), keepdims=True)
        direction = (self.directions @ gradient) @ self.directions
        direction[q:] += within.effects.solve(gradient[q:, None], aim)[:, 0]
        if within.effects.fell_short:
            return np.full((1, 1), np.nan)
        if self.sandwich is None:
            return np.sqrt([[gradient @ direction]]) * self.sigma
        return self._meat(direction[None]).around(np.ones((1, 1)))

    def _meat(self, directions: Array) -> Meat:
        assert self.sandwich is not None
        leverages = self.leverages() if self.sandwich.cov in ("HC2", "HC3") else None
        scores = partial(self._scores, directions)
        return self.sandwich.meat(Scores(self.estimation.panel.source, scores, leverages))

    def _scores(self, directions: Array, tile: Batch) -> Array:
        if not len(directions):
            return np.zeros((tile.block.n_rows, 0))
        z = tile.linear_predictor(self.estimation.theta)
        scores = tile.block.product(directions)
        scores *= tile.weighted(self.estimation.panel.loss.evaluate(z, tile.y)[1])
        return scores.T

    def of_predictions(self) -> tuple[Array, Array]:
        """Directions, and a variance for each group of the largest factor, which make up H⁻¹."""
        within, q = self.estimation.information, self.estimation.panel.first_level
        effects = within.effects
        if not effects.is_direct:
            raise InputError(
                Message("Leverage, HC2, HC3 and intervals for predictions need the factors after ")
                + f"the largest to have at most {FACTORED:,} groups, and these have "
                + Message("{:,}. For robust errors use `cov='HC1'`.", effects.n_others)
            )
        size = 2 * effects.n_others * len(within.hessian.diagonal)
        require_values(size, "The errors of these effects", "Absorb fewer groups.")
        others = np.pad(effects.root().T, ((0, 0), (q, 0)))
        return np.vstack([self.directions, others]), effects.inverse

    def leverages(self) -> ByRow:
        directions, own = self.of_predictions()
        panel, theta = self.estimation.panel, self.estimation.theta
        own = np.pad(own, (panel.design.width - len(own), 0))[None]

        def of_tile(tile: Batch) -> Array:
            variance = tile.block.product(own)[0]
            for some in np.array_split(directions, 1 + len(directions) // 32):  # to save memory
                variance += np.square(tile.block.product(some)).sum(axis=0) if len(some) else 0
            h = panel.loss.expected().curvature(tile.linear_predictor(theta), tile.y)
            return tile.weighted(h)[0] * variance / counts(tile)

        return of_tile
