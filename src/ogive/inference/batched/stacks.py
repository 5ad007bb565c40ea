"""The estimates of many small groups at once, wherever they must be those of each group alone.

That needs one design to serve them all: nothing in it may be learned from the rows, apart from the
factors' levels, and groups go together only if they have the same levels.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ogive.data.batch import Batch
from ogive.data.sources.source import MemorySource
from ogive.data.threads import thread_map
from ogive.errors import InputError
from ogive.features.formula.calls import learns
from ogive.fitting.problem import Problem
from ogive.inference.batched import newton
from ogive.inference.batched.each import attempt, positions, restricted
from ogive.inference.batched.groups import Members
from ogive.inference.estimates import Estimates
from ogive.inference.request import Request
from ogive.inference.sandwich import counts
from ogive.inference.successes import fractional_successes
from ogive.solvers import tuning
from ogive.types import Array

_FEWEST = 4  # groups, to repay a design of their own
_MOST_IN_PIECE = 1000  # groups
_WIDEST = 100  # columns
_MOST_WORK = 5_000_000  # rows × width² in a group: beyond this a `Fitter` gains by fewer Hessians
_SETTLED = 1e-6  # the last step's largest change in z, which bounds the errors' relative error
# A column's spread in a group must be far from underflow, overflow and its own rounding error.
_HUGE, _VARIED = 1e50, 1e-6


@dataclass(frozen=True, eq=False)
class Stack:
    """Groups whose fits have the same terms. The arrays have a row for each."""

    groups: Array
    like: Estimates  # which has their terms and their model's shape, but none of their numbers
    estimate: Array
    std_error: Array
    df: Array  # for t tests, or inf


def stacks_of(request: Request, index: Array, count: int) -> Iterator[Stack]:
    """`index` has the group of each row that was passed. Groups that are in no stack need a fit."""
    if count < _FEWEST or not _may_stack(request):
        return
    problem = attempt(_problem, request)
    if problem is None or isinstance(problem, InputError):
        return
    assert isinstance(problem.source, MemorySource)
    records, batch = problem.sample, problem.source.batch
    group = index[positions(request.given, np.asarray(records.places))]
    if batch.weight is not None:
        group = np.where(batch.weight > 0, group, -1)
    members = Members.of(group, count)
    is_small = (members.sizes > 0) & (members.sizes * batch.block.width**2 <= _MOST_WORK)
    present = _levels_present(problem, group, count)
    is_whole = present.all(axis=1)
    if len(whole := np.flatnonzero(is_small & is_whole)):
        yield _stack(problem, batch, members, whole)
    others = np.flatnonzero(is_small & ~is_whole)
    _, pattern, sizes = np.unique(present[others], axis=0, return_inverse=True, return_counts=True)
    passed = Members.of(index, count) if len(others) else members
    for k in np.flatnonzero(sizes >= _FEWEST):
        rows = np.sort(np.concatenate([passed[own] for own in others[pattern == k]]))
        if len(rows) < len(index):
            yield from stacks_of(restricted(request, rows), index[rows], count)


def _may_stack(request: Request) -> bool:
    settings, formula = request.settings, request.formula
    is_steered = settings.solver != "auto" or settings.max_iter is not None or settings.progress
    is_learned = formula and any(map(learns, (*formula.computed, *formula.outcomes)))
    is_classical = request.is_plain and request.cov == "classical" and not request.firth
    if not (is_classical and settings.fit_intercept):
        return False
    return not (is_steered or is_learned or settings.encoding.text)


def _problem(request: Request) -> Problem | None:
    """Of all the groups' rows, unless a group alone might be read in another way."""
    problem = request.problem()
    source = problem.source
    if problem.outputs > 1 or source.width > _WIDEST or not source.example.threaded:
        return None
    has_fractions = fractional_successes(problem, request.given.trials is not None)
    return problem if problem.is_complete and not has_fractions else None


def _levels_present(problem: Problem, group: Array, count: int) -> Array:
    """(groups, levels of every factor). A group of −1 is none."""
    found = [np.ones((count, 1), bool)]
    for factor in problem.schema.factors:
        present = np.zeros((count + 1, len(factor.levels) + 1), bool)
        present[group, factor.read(problem.sample.X)[0]] = True
        found.append(present[:-1, :-1])
    return np.hstack(found)


def _stack(problem: Problem, batch: Batch, members: Members, groups: Array) -> Stack:
    pieces = _pieces(groups[np.argsort(-members.sizes[groups], kind="stable")], members.sizes)
    found = thread_map(partial(_fit_piece, problem, batch, members), pieces)
    groups, estimate, std_error, df = map(np.concatenate, zip(*found, strict=True))
    columns = np.r_[0, 1 + np.argsort(problem.schema.order)]
    model, terms = problem.model(np.zeros((1, len(columns)))), ["intercept", *problem.schema.names]
    like = Estimates(model, terms, None, np.empty(0), np.empty((0, 0)), "classical", np.inf, {})
    return Stack(groups, like, estimate[:, columns], std_error[:, columns], df)


def _pieces(groups: Array, sizes: Array) -> list[Array]:
    """Of groups from the largest down. None is padded to more than twice its size."""
    pieces, start, falling = [], 0, -sizes[groups]
    while start < len(groups):
        size = sizes[groups[start]]
        stop = start + max(1, min(newton.PIECE_ROWS // size, _MOST_IN_PIECE))
        stop = min(stop, np.searchsorted(falling, -size / 2, "right"))
        pieces.append(groups[start:stop])
        start = stop
    return pieces


def _fit_piece(
    problem: Problem, whole: Batch, members: Members, groups: Array
) -> tuple[Array, ...]:
    """Those of the groups whose fit is sure, with their estimates, errors and df."""
    rows, is_real = members.padded(groups)
    batch, family = whole.rows(rows.ravel()), problem.family
    y, loss = np.asarray(batch.y, float).reshape(rows.shape), family.loss()
    weight = batch.weighted(is_real.ravel() * 1.0).reshape(rows.shape)
    share = weight / weight.sum(axis=1, keepdims=True)
    designs, centre, is_ordinary = _centred(batch, share, is_real)
    offset = batch.shifted(np.zeros((1, rows.size))).reshape(rows.shape)
    mean, start = np.vecdot(share, y), np.zeros(designs.x.shape[:2])
    if family.has_classes:
        start[:, 0], unit = family.quantile(mean), 1.0
    else:
        start[:, 0], unit = mean, np.sqrt(np.vecdot(share, np.square(y - mean[:, None])))
    start[:, 0] -= np.vecdot(share, offset)
    tol = min(_SETTLED, problem.settings.tol) * np.asarray(unit)
    theta, covariance, is_sound = newton.solve(
        designs, loss, y, weight, start, start[:, :1] + offset, tol
    )
    df = np.full(len(groups), np.inf)
    if (expected := loss.expected()) is not loss:  # on which R's glm bases its errors
        information = weight * expected.curvature(designs.product(theta) + offset, y)
        covariance = newton.inverses(designs.gram(information))
    if family.estimates_dispersion:
        df = (is_real.ravel() * counts(batch)).reshape(rows.shape).sum(axis=1) - theta.shape[1]
        error = np.vecdot(share, np.square(designs.product(theta) + offset - y))
        covariance *= (error * weight.sum(axis=1) / df)[:, None, None]
        # So exact a fit needs a solver's refinement.
        is_sound &= (df > 0) & (error > tuning.CANCELLED * unit**2) & (unit > _VARIED * abs(mean))
    to_intercept = np.column_stack([np.ones(len(groups)), -centre])
    variance = newton.diagonals(covariance).copy()
    variance[:, 0] = np.vecdot(to_intercept, np.matvec(covariance, to_intercept))
    theta[:, 0] = np.vecdot(to_intercept, theta)
    sure = is_sound & is_ordinary & np.isfinite(variance).all(axis=1)
    return groups[sure], theta[sure], np.sqrt(variance[sure]), df[sure]


def _centred(batch: Batch, share: Array, is_real: Array) -> tuple[newton.OwnRows, Array, Array]:
    """Each group's design about its own means, those means, and whether its columns are sound."""
    x = batch.block.dense().reshape(*share.shape, -1).mT.copy()
    mean = np.matvec(x[:, 1:], share)
    x[:, 1:] -= mean[:, :, None]
    if not is_real.all():
        x *= is_real[:, None]
    spread = np.sqrt(np.matvec(np.square(x[:, 1:]), share))
    noise = _VARIED * (np.abs(mean) + np.abs(batch.block.centre)) + 1 / _HUGE
    is_ordinary = ((spread > noise) & (spread < _HUGE)).all(axis=1)
    return newton.OwnRows(x), mean + batch.block.centre, is_ordinary
