"""The measures that suit each family, for many linear predictors of the same rows at once.

Each function takes z with a row for each refit, and a list of weights of the shape (refits, rows).
It gives (weights, refits, measures), so that one sort serves a resample and the original rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ogive.data.records import Records
from ogive.families import FAMILIES, GAUSSIAN, LOGIT, Family
from ogive.inference.batched import newton
from ogive.inference.batched.each import attempt
from ogive.inference.dispatch import run_quietly
from ogive.inference.request import request_of
from ogive.types import Array
from ogive.validation import calibration, ranking
from ogive.validation.tally import Tally

_SETTLED = 1e-3  # the last step of a calibration line, which leaves an error under 1e-6
_DIGITS = (
    10  # of z that rank it. Equal rows must tie, though a matrix product may round them apart.
)
_LINE = ("calibration_intercept", "calibration_slope")


@dataclass(frozen=True)
class Measures:
    names: tuple[str, ...]
    of: Callable[[Array, list[Array]], Array]


def measures_for(family: Family, y: Array, sets: Array | None) -> Measures:
    """`y` has codes of classes, or amounts. `sets` has each row's, for a conditional model."""
    if sets is not None:
        return Measures(("auc", "gini"), partial(_one_by_one, partial(_within_sets, y, sets)))
    if family.is_ordered:
        names = ("concordance", "gini", _LINE[1])
        return Measures(names, partial(_one_by_one, partial(_of_levels, family, y)))
    if family.outputs_are_coupled:
        names = ("accuracy", "brier", "log_loss")
        return Measures(names, partial(_one_by_one, partial(_of_classes, family, y)))
    if family.has_classes:
        return Measures(("auc", "gini", "ks", "brier", *_LINE), partial(_of_events, family, y))
    return Measures(("r2", "mse", "mae", *_LINE), partial(_of_amounts, y))


def _one_by_one(
    measure: Callable[[Array, Array], tuple[float, ...]], z: Array, weights: list[Array]
) -> Array:
    return np.array([list(map(measure, z, own, strict=True)) for own in weights])


def _of_events(family: Family, y: Array, z: Array, weights: list[Array]) -> Array:
    if family.link != LOGIT.link:  # calibration is on the scale of log-odds, whatever the link
        z = np.diff(family.log_probabilities(z.ravel())).reshape(z.shape)
    found = np.empty((len(weights), len(z), 6))
    found[..., 4:] = [_lines(LOGIT, y, z, own, 1.0) for own in weights]
    for k, score in enumerate(z.round(_DIGITS)):
        tallies = _tallies(score, y, [weight[k] for weight in weights])
        for own, tally in zip(found[:, k], tallies, strict=True):
            auc = ranking.auc(tally)
            own[:4] = auc, 2 * auc - 1, ranking.ks(tally), calibration.brier(tally).value
            if np.isnan(own[5]):
                own[4:] = [estimate.value for estimate in _careful_line(tally)]
    return found


def _tallies(score: Array, y: Array, weights: list[Array]) -> list[Tally]:
    """From one sort. Unlike `Tally.of`, it keeps the scores that have no weight."""
    order = score.argsort()
    score, y = score[order], y[order]
    starts = np.flatnonzero(np.concatenate([[True], score[1:] != score[:-1]]))
    merged = np.asarray if len(starts) == len(y) else partial(np.add.reduceat, indices=starts)
    in_order = (weight[order] for weight in weights)
    return [Tally(score[starts], merged(w * y), merged(w - w * y)) for w in in_order]


def _careful_line(tally: Tally) -> tuple[calibration.Estimate, ...]:
    kept = tally.weights > 0
    return calibration.calibration_line(
        Tally(tally.scores[kept], tally.events[kept], tally.others[kept])
    )


def _lines(family: Family, y: Array, z: Array, weight: Array, unit: float) -> Array:
    """(refits, 2): the intercept and the slope of y on z, or NaN where the steps did not settle."""
    centre, x = z.mean(axis=1), np.ones((len(z), 2, z.shape[1]))
    np.subtract(z, centre[:, None], out=x[:, 1])
    start, tol = np.column_stack([centre, np.ones(len(z))]), np.array(_SETTLED * unit)
    theta, _, is_sound = newton.solve(newton.OwnRows(x), family.loss(), y, weight, start, z, tol)
    theta[:, 0] -= theta[:, 1] * centre
    theta[~(is_sound & (np.ptp(z, axis=1) > unit * 10.0**-_DIGITS))] = np.nan
    return theta


def _of_amounts(y: Array, z: Array, weights: list[Array]) -> Array:
    def of(weight: Array) -> Array:
        share = weight / weight.sum(axis=1, keepdims=True)
        variance = np.vecdot(share, np.square(y - (share @ y)[:, None]))
        mse, mae = np.vecdot(share, np.square(errors)), np.vecdot(share, np.abs(errors))
        line = _lines(GAUSSIAN, y, z, weight, float(y.std()))
        return np.column_stack([1 - mse / variance, mse, mae, line])

    errors = z - y
    return np.array(list(map(of, weights)))


def _of_classes(family: Family, y: Array, z: Array, weight: Array) -> tuple[float, ...]:
    """Brier's own score, which adds the squared errors of all the classes."""
    share, errors = weight / weight.sum(), family.probabilities(z)
    errors[np.arange(len(y)), y] -= 1
    by_row = family.choices(z, 0.5) == y, np.vecdot(errors, errors), family.row_losses(z, y)
    return tuple(share @ own for own in by_row)


def _of_levels(family: Family, y: Array, z: Array, weight: Array) -> tuple[float, ...]:
    """The slope is that of an ordinal model with z as its one term, and cuts of its own."""

    def slope(rows: Array) -> float:
        beside, asked = Records(None, None, weight[rows]), FAMILIES[family.kind, family.link]
        options = {"link": family.link}
        request = request_of(
            z[rows, None], y[rows], beside, options, asked, weight_type="frequency"
        )
        fit = run_quietly(request)
        return np.nan if fit.warning else float(fit.estimates.estimate[-1])

    c = ranking.concordance(z.round(_DIGITS), y, weight)
    found = attempt(slope, np.flatnonzero(weight))
    return c, 2 * c - 1, found if isinstance(found, float) else np.nan


def _within_sets(y: Array, sets: Array, z: Array, weight: Array) -> tuple[float, ...]:
    """The chance that a case outranks a control of its own set. A set's weight counts once."""
    ranks = np.unique(z.round(_DIGITS), return_inverse=True)[1]
    weight = np.where(y == 1, weight, weight > 0)
    tally = Tally.of(sets.astype(np.int64) * len(y) + ranks, y, weight)
    cases, controls = (np.bincount(sets, weight * (y == k)) for k in (1, 0))
    # Cases also outrank the controls of all earlier sets, which are no part of these pairs.
    right = ranking.auc(tally) * cases.sum() * controls.sum() - cases @ (
        controls.cumsum() - controls
    )
    auc = right / (cases @ controls)
    return auc, 2 * auc - 1
