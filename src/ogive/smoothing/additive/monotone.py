"""Hold the linear predictor monotone in some columns, whatever the other columns are.

From one knot to the next, the column's curve rises by some amount, and each of its pairs by an
amount that depends on the other column's node. The least that these can add up to must not be
negative. That is one linear constraint for each choice of nodes, which are far too many, so each
step adds only those that it would break (Kelley's cutting planes).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from ogive.objective.objective import Point
from ogive.penalties.penalty import NonSmooth
from ogive.smoothing.additive.curvature import core_curvature
from ogive.smoothing.additive.objective import AdditiveObjective
from ogive.smoothing.additive.terms import Terms
from ogive.smoothing.learning import Learned
from ogive.smoothing.posterior import Posterior
from ogive.solvers.descent import DescentMethod, descend
from ogive.solvers.result import Control, Solution
from ogive.types import Array

_SLACK = 1e-7  # in units of the linear predictor: a breach that `Rises.repaired` is left to mend
_MARGIN = 1e-12  # the least rise, so that rounding in a sum of terms cannot turn one round
_DAMPING = 1e-11  # of the dual's diagonal, since constraints may depend on each other
_MOST_ROUNDS = 100  # of adding constraints, for one step


@dataclass(frozen=True)
class Rises:
    """One column's rises between knots, turned so that none may be negative."""

    sign: int
    tables: list[Array]  # for each of its terms, its curve first: (knots, others) places of nodes

    @classmethod
    def of(cls, terms: Terms, column: int, knots: int, sign: int) -> Rises:
        return cls(sign, [places[:knots] for places in terms.places(column)])

    def least(self, values: Array) -> tuple[Array, list[Array]]:
        """Each step's least rise, and for each term the other column's node that gives it."""
        rises = [self.sign * np.diff(values[table], axis=0) for table in self.tables]
        least = np.sum([own.min(axis=1) for own in rises], axis=0)
        return least, [own.argmin(axis=1) for own in rises]

    def broken(self, values: Array, slack: float) -> Array:
        """(constraints, nodes): the worst that these values break at each step."""
        rises, choices = self.least(values)
        steps = np.flatnonzero(rises < -slack)
        rows, each = np.zeros((len(steps), len(values))), np.arange(len(steps))
        for table, others in zip(self.tables, choices, strict=True):
            rows[each, table[steps + 1, others[steps]]] = self.sign
            rows[each, table[steps, others[steps]]] = -self.sign
        return rows

    def repaired(self, values: Array, unit: float) -> Array:
        """With the curve steepened by whatever is lacking. A flat one is made exactly so."""
        values, margin = values.copy(), _MARGIN * np.abs(values).max()
        if len(self.tables) == 1 and len(curve := values[self.tables[0]]):
            if np.ptp(curve) < len(curve) * _SLACK * unit:  # which would else pass for a reason
                values[self.tables[0]] = curve.mean()
                return values
        lacking = np.maximum(margin - self.least(values)[0], 0.0)
        values[self.tables[0][1:, 0]] += self.sign * lacking.cumsum()
        return values


class _ProjectedNewton(DescentMethod):
    """Each direction minimises a quadratic model within the constraints, by way of its dual."""

    name, hessian_error, measures = "projected-newton", 3.0, True

    def __init__(self, objective: AdditiveObjective, tol: float, rises: list[Rises]) -> None:
        super().__init__(objective, tol)
        self.terms, self.rises = objective.terms, rises
        self.constraints = np.empty((0, self.terms.width))  # A, such that A·θ ≥ 0
        self.posterior: Posterior | None = None

    def direction(self, point: Point) -> Array:
        if self.posterior is None or self.staleness > 1:
            curvatures = core_curvature(self.objective, point.theta)
            self.posterior, self.staleness = (
                Posterior(curvatures, self.objective.penalty.diagonal()),
                0.0,
            )
        solve = self.posterior.solve
        free = (point.theta - solve(point.gradient))[0]
        rows, moves = self.constraints, solve(self.constraints)
        for _ in range(_MOST_ROUNDS):
            multipliers = _multipliers(rows @ moves.T, rows @ free)
            target, active = free + multipliers @ moves, multipliers > 0
            self.constraints = rows[active]
            values, slack = self.terms.expand(target[None])[0], _SLACK * self.objective.unit
            broken = np.vstack([own.broken(values, slack) for own in self.rises])
            if not len(broken):
                break
            added, kept = self.terms.pull(broken), active | (len(rows) < 300)
            rows, moves = np.vstack([rows[kept], added]), np.vstack([moves[kept], solve(added)])
        return target - point.theta

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        self.staleness += after.largest_change


def _multipliers(matrix: Array, slacks: Array) -> Array:
    """The μ ≥ 0 that minimises μᵀ·matrix·μ/2 + slacks·μ."""
    if not len(slacks):
        return slacks
    scale = 1 / np.sqrt(matrix.diagonal())
    upper = cholesky(scale[:, None] * matrix * scale + _DAMPING * np.eye(len(scale)))
    target = solve_triangular(upper, -scale * slacks, trans="T")
    return scale * nnls(upper, target, maxiter=50 * len(scale))[0]


def constrained(
    objective: AdditiveObjective, learned: Learned, rises: list[Rises], control: Control
) -> Solution:
    """The optimum within the constraints, under the prior that was learned without them."""
    penalty, width = objective.penalty.plus_ridge(learned.posterior.ridge), objective.terms.width
    # A non-smooth part, though it is empty, keeps the line search from going beyond a whole step.
    empty = NonSmooth(np.zeros(width), np.full(width, -np.inf), np.full(width, np.inf), False)
    objective = replace(objective, penalty=replace(penalty, nonsmooth=empty))
    method = _ProjectedNewton(objective, control.tol, rises)
    method.posterior = learned.posterior
    feasible = learned.point.theta + method.direction(learned.point)
    method.posterior = None
    return descend(objective, method, objective.evaluate(feasible), control)[0]
