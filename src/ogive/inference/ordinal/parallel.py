"""The score test that every cut has the same slopes (Peterson and Harrell, 1990).

The wider model has P(y ≤ k) = F(cutₖ − z + x·γₖ), and the test is of γ = 0. That model is never
fitted, so it does not matter that it may have no optimum, or cuts that cross.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.linalg

from ogive.data.batch import Batch
from ogive.data.threads import total
from ogive.errors import InputError
from ogive.families.ordinal import OrdinalLoss
from ogive.inference.estimates import quadratic_form
from ogive.inference.fitted import Dropped, Fitted
from ogive.inference.nuisance.newton import has_collapsed, optimum
from ogive.inference.nuisance.objective import NuisanceInformation
from ogive.inference.ordinal.analysis import OrdinalAnalysis
from ogive.inference.ordinal.objective import OrdinalObjective
from ogive.inference.sandwich import Scores
from ogive.objective.root import triangle
from ogive.solvers.result import Status
from ogive.types import Array

EVERY_TERM = "(all terms)"
# More levels than the first are merged into the second. The assumption holds for merged levels if
# it holds at all, and a test with a parameter for each of many thin levels has no stable size.
_MOST_LEVELS, _MERGED_LEVELS = 20, 10
_MOST_PARAMETERS = 4000  # of the wider model
_SINGULAR = 1e-10  # the share of a direction's information that is left beside the fitted model's


@dataclass(frozen=True)
class _WiderModel:
    """Its parameters are γ, cut by cut, for the orthogonal columns design·basis."""

    loss: OrdinalLoss
    theta: Array
    basis: Array

    def _columns(self, tile: Batch) -> tuple[Array, Array]:
        x = tile.block.dense()
        return x @ self.basis, tile.shifted(self.theta @ x.T)[0]

    def scores(self, tile: Batch) -> Array:
        (x, z), y = self._columns(tile), np.asarray(tile.y, np.intp)
        upper, lower = map(tile.weighted, self.loss.interval(z, y)[1:3])
        by_edge, rows = np.zeros((len(y), len(self.loss.cuts) + 2)), np.arange(len(y))
        by_edge[rows, y], by_edge[rows, y + 1] = lower, upper
        return (by_edge[:, 1:-1, None] * x[:, None]).reshape(len(y), -1)

    def information(self, tile: Batch) -> Array:
        """The expected one: each level's score squared, times that level's probability."""
        (x, z), cuts = self._columns(tile), len(self.loss.cuts)
        every = self.loss.of_every_level(z)
        chance = tile.weighted(np.exp(-every.loss).T).T
        upper, lower = (chance * every.upper**2)[:, :-1], (chance * every.lower**2)[:, 1:]
        across = (chance * every.upper * every.lower)[:, 1:-1]
        blocks = np.zeros((cuts, x.shape[1], cuts, x.shape[1]))
        for k in range(cuts):
            blocks[k, :, k] = (x.T * (upper[:, k] + lower[:, k])) @ x
            if k:
                blocks[k, :, k - 1] = blocks[k - 1, :, k] = (x.T * across[:, k - 1]) @ x
        return blocks.reshape(cuts * x.shape[1], -1)

    def sums(self, batch: Batch) -> Array:
        """The gradient, above the information."""
        tiles = map(batch.rows, batch.block.dense_tiles())
        return total(np.vstack([self.scores(t).sum(axis=0), self.information(t)]) for t in tiles)


def parallel_tests(fitted: Fitted, analysis: OrdinalAnalysis) -> dict[str, Dropped]:
    """Of all the terms at once, and of each with the others' slopes kept common."""
    width, levels = len(analysis.columns), len(analysis.classes)
    if levels < 3 or width < 2:
        lacks = "only two levels, and so one cut" if levels < 3 else "no slopes"
        raise InputError(f"This model has {lacks}. There is no assumption to test.")
    objective, theta, note = analysis.own, analysis.whole.best.theta, "score"
    if levels > _MOST_LEVELS:
        objective, theta = _with_merged_levels(analysis)
        note += f", with the levels merged into {theta.size - width + 1}"
    cuts = theta.size - width
    if cuts * width > _MOST_PARAMETERS:
        raise InputError(
            f"The test is limited to {_MOST_PARAMETERS:,} coefficients over all the cuts, and "
            f"would have {cuts * width:,}. Merge levels, or use fewer terms."
        )
    upper = triangle(analysis.start.hessian_root(analysis.start.origin))
    wider = _WiderModel(
        *objective.split(theta), scipy.linalg.solve_triangular(upper, np.eye(width))
    )
    gradient, information = np.split(objective.source.sum(wider.sums), [1])
    spread = None
    if analysis.sandwich is not None:
        meat = analysis.sandwich.meat(Scores(objective.source, wider.scores))
        spread, note = meat.around(np.eye(cuts * width)), "robust " + note
    # The fitted model can move each cut, and the slopes of all the cuts together.
    constant, slopes = np.split(np.eye(width), [1], axis=1)
    free = np.hstack([np.kron(np.eye(cuts), constant), np.tile(slopes, (cuts, 1))])
    weighted = information @ free
    absorbed = np.linalg.solve(free.T @ weighted, weighted.T)

    def statistic(columns: Array) -> float:
        span = slopes @ np.linalg.qr(upper[1:, columns])[0]
        tested = np.kron(np.eye(cuts)[:, 1:], span)
        tested -= free @ (absorbed @ tested)
        values, vectors = np.linalg.eigh(tested.T @ information @ tested)
        if not values[0] > _SINGULAR * values[-1]:
            return np.nan
        tested = tested @ (vectors / np.sqrt(values))
        score = gradient[0] @ tested
        return score @ score if spread is None else quadratic_form(score, tested.T @ spread)

    def test(columns: Array) -> Dropped:
        found = fitted.wald_test(len(columns) * (cuts - 1), partial(statistic, columns))
        return found._replace(note=note) if np.isfinite(found.p_value) else found

    schema = analysis.problem.schema
    places = 1 + np.argsort(schema.order)
    tests = {EVERY_TERM: test(np.arange(1, width))}
    for term, span in schema.spans:
        tests[term.name] = test(np.flatnonzero(np.isin(analysis.columns, places[span])))
    return tests


def _with_merged_levels(analysis: OrdinalAnalysis) -> tuple[OrdinalObjective, Array]:
    """The fit to runs of levels that have about equal weights."""
    totals, start = analysis.problem.targets.totals, analysis.start
    totals = totals[totals > 0]
    middles = (np.cumsum(totals) - totals / 2) / totals.sum()
    runs = np.unique((middles * _MERGED_LEVELS).astype(int), return_inverse=True)[1]
    assert isinstance(start.loss, OrdinalLoss)
    if runs[-1] < 2:
        raise InputError("Nearly all the rows have one level. Merge the others, and fit again.")
    loss = replace(start.loss, cuts=start.loss.cuts[np.diff(runs) > 0])
    source = start.source.transformed(partial(_merged, runs))
    objective, basis = OrdinalObjective.of(replace(start, source=source, loss=loss)), analysis.basis
    point, solution = optimum(objective, basis)
    information = NuisanceInformation(objective, basis)
    if solution.status is not Status.CONVERGED or has_collapsed(information, point.theta):
        raise InputError(
            "The test merges these many levels into a few, and those have no finite estimates. "
            "Merge or drop the terms that only a few rows have."
        )
    return objective, point.theta


def _merged(runs: Array, batch: Batch) -> Batch:
    return replace(batch, y=runs.take(np.asarray(batch.y)))
