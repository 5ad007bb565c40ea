"""Warn where the data go against `monotone`, which then flattens a curve to obey."""

import warnings

import numpy as np
from scipy.optimize import isotonic_regression

from ogive.data.values import level_name
from ogive.errors import DataWarning, Message
from ogive.features.axes import NumberAxis
from ogive.smoothing.additive import tuning
from ogive.smoothing.additive.stages import Stage
from ogive.smoothing.evidence import worth_keeping
from ogive.types import Array


def warn_of_directions(stage: Stage) -> None:
    """`stage` has the columns' curves, with no constraint on them yet."""
    problem = stage.problem
    curves = stage.terms if problem.directions else []
    for j, sign in problem.directions.items():
        axis, coef = problem.axes[j], curves[j].coef
        assert coef is not None
        if (ordered := problem.ordered_nodes(j)) < 2:
            continue
        values = sign * curves[j].expand(coef)[0, :ordered] / stage.objective.unit
        shares = problem.counts[j][:ordered] / problem.counts[j].sum()
        if isinstance(axis, NumberAxis) and (codes := _contrary_codes(axis, values, shares)):
            text = "{:g} in {!r} looks like a code, and goes against `monotone`, which flattens "
            text += "the curve to obey. Make it a missing value, which is outside the order."
            for code in codes:
                warnings.warn(DataWarning(Message(text, code, axis.name)), stacklevel=4)
        elif _falls(values, shares) and _is_clear(stage, j):
            warnings.warn(DataWarning(_reversal(stage, axis.name, sign)), stacklevel=4)


def _contrary_codes(axis: NumberAxis, values: Array, shares: Array) -> list[float]:
    """The first or last value, if it looks like a code and `values` fall there."""
    if len(knots := axis.knots) < 3:
        return []
    is_nines = knots[-1] in (99, 999, 9999, 99999) and knots[-2] < 0.9 * knots[-1]
    return [
        knots[end]
        for end, is_code in ((0, knots[0] < 0 <= knots[1]), (-1, is_nines))
        if is_code
        and shares[end] > tuning.SPIKE_SHARE
        and np.diff(values)[end] < -tuning.CONTRARY_STEP
    ]


def _falls(values: Array, shares: Array) -> bool:
    """Whether the nearest falling curve has nearly all that either direction can explain."""
    weights = np.maximum(shares, 1e-12)
    centred = values - np.average(values, weights=weights)
    rising, falling = (
        weights @ np.square(isotonic_regression(centred, weights=weights, increasing=way).x)
        for way in (True, False)
    )
    return bool(rising < tuning.CONTRARY_SHARE * falling)


def _is_clear(stage: Stage, column: int) -> bool:
    """Whether the curve has evidence, apart from that of its missing values."""
    term, start = stage.objective.terms.terms[column], stage.objective.terms.spans[column].start
    stop = max(own.stop for own in term.parts() if "special" not in term.kinds_in(own))
    learned, curve = stage.learned, [slice(start, start + stop)]
    return bool(worth_keeping(learned.posterior, learned.point.theta, curve, tuning.LEAST_EVIDENCE))


def _reversal(stage: Stage, name: str, sign: int) -> Message:
    classes = stage.problem.targets.classes.tolist()
    text = "Allowing for the other columns, {} {} as {!r} rises. `monotone` says the opposite, so "
    text += "it flattens that curve. Check the direction."
    outcome = f"the probability of {level_name(classes[-1])!r}" if classes else "the outcome"
    return Message(text, outcome, "falls" if sign > 0 else "rises", name)
