"""Choose how far to go along a direction. Each trial costs a pass, and the first usually does."""

import math
from typing import NamedTuple

import numpy as np

from ogive.data.blocks.dense import DenseBlock
from ogive.families.logit import LogitLoss
from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.types import Array


class TrialStep(NamedTuple):
    fraction: float  # of the direction
    point: Point
    slope: float  # of the objective along the direction, on a scale where the start has −1
    is_lower: bool = True


def line_search(
    objective: Objective,
    start: Point,
    direction: Array,
    decrement: float,
    measure: bool,
    single: bool = False,
) -> tuple[float, Point]:
    """The fraction of the direction to go, which is 0 if no step lowers the objective."""
    is_rough = single or start.is_single
    noise = (tuning.SINGLE_NOISE if is_rough else tuning.NOISE) * abs(start.value)

    def at(fraction: float) -> TrialStep:
        step = direction if fraction == 1 else fraction * direction
        point = objective.evaluate(
            objective.start(start.theta + step), step if measure else None, single
        )
        slope, rise = objective.slope(point, direction) / decrement, point.value - start.value
        # Near the optimum, rounding hides a fall that the slope still shows.
        is_level = rise <= noise and slope <= tuning.WOLFE[1]
        is_lower = is_level or rise <= -tuning.ARMIJO * fraction * decrement
        return TrialStep(fraction, point, slope, is_lower)

    if not decrement > 0:
        return 0.0, start
    smooth, fraction = objective.penalty.nonsmooth is None, 1.0
    # From the origin, a step that explains R² of two balanced classes' variance leaves only 1 − R²
    # of the curvature, and so falls short (linear discriminant analysis). Many columns inflate R².
    is_dear = objective.source.pass_cost >= tuning.SCOUT_FROM
    if is_scouted := smooth and is_dear and _is_worth_scouting(objective, start, decrement):
        fraction = _scouted_fraction(objective, start.theta, direction, decrement)
    elif smooth and start.theta is objective.origin and isinstance(objective.loss, LogitLoss):
        source, is_balanced = objective.source, abs(start.theta[0, 0]) <= tuning.BALANCED
        if is_balanced and not source.has_offsets and source.width <= tuning.FEW_COLUMNS:
            fall = max(decrement - (objective.penalty.gradient(direction) * direction).sum(), 0.0)
            fraction /= max(1 - fall / objective.total_weight * fall / decrement, tuning.LEAST_LEFT)
    trial = high = at(fraction)
    if trial.is_lower:
        if not smooth or trial.slope >= tuning.STEEP:  # a longer step would overrun breakpoints
            return trial[:2]
        # Curvature falls as rows saturate, which makes steps too short. Try longer ones.
        gain, change = start.value - trial.point.value, trial.point.largest_change
        if gain > tuning.LARGE_FALL * abs(start.value) and not is_scouted:
            high = at(2 * fraction)
            return (high if high.point.value < trial.point.value else trial)[:2]
        if gain < tuning.DRIFT_FALL * abs(start.value) and tuning.SETTLED < change < math.inf:
            # The other rows have settled, and some are drifting to saturation.
            while trial.fraction < tuning.LONGEST and (high := at(2 * trial.fraction)).slope < 0:
                trial = high
        return trial[:2]
    low = TrialStep(0.0, start, -1.0)
    if is_rough and decrement < noise:  # values say nothing: go to where the slope would be zero
        trial = at(fraction / (1 + high.slope)) if high.slope > 0 else high
        return trial[:2] if trial.is_lower and trial.slope > tuning.WOLFE[0] else low[:2]
    for _ in range(tuning.TRIALS):
        trial = at(_between(low, high, decrement, too_far=trial is high))
        if not trial.is_lower:
            high = trial
        elif trial.slope < tuning.WOLFE[0]:  # short of the bend, which the next Hessian must see
            low = trial
        else:
            return trial[:2]
    return low[:2]


def _is_worth_scouting(objective: Objective, start: Point, decrement: float) -> bool:
    """Whether curvature will change on the way, and a sample is far quicker than a second trial."""
    source = objective.source
    if decrement < tuning.SCOUT_FALL * abs(start.value) or objective.loss.is_quadratic:
        return False
    is_large = source.n_rows >= tuning.SCOUT_SHARE * tuning.SCOUT_ROWS
    is_dense = source.in_memory and isinstance(source.example, DenseBlock)
    return is_large and is_dense and objective.sums_over_rows


def _scouted_fraction(
    objective: Objective, theta: Array, direction: Array, decrement: float
) -> float:
    """Where the slope would be zero, if it rises from its known start as a sample's does."""
    batch = objective.source.sample(tuning.SCOUT_ROWS)
    z, change = np.split(batch.product(np.concatenate([theta, direction])), 2)
    z, weight = batch.shifted(z), batch.weighted(np.ones(z.shape[1])).sum()
    of_penalty = np.vdot(objective.penalty.gradient(direction), direction)

    def slope(fraction: float) -> float:
        derivatives = batch.weighted(objective.loss.evaluate(z + fraction * change, batch.y)[1])
        return (
            np.vdot(derivatives, change) * objective.total_weight / weight + fraction * of_penalty
        )

    first, fraction = slope(0.0), 1.0
    for _ in range(tuning.SCOUT_SECANTS):
        rise = slope(fraction) - first
        if not 0 < rise < math.inf:
            return 1.0
        fraction = float(np.clip(fraction * decrement / rise, *tuning.SCOUT_RANGE))
    return fraction


def _between(low: TrialStep, high: TrialStep, decrement: float, too_far: bool) -> float:
    width, bend = high.fraction - low.fraction, high.slope - low.slope
    chord = (high.point.value - low.point.value) / (width * decrement or math.inf)
    # Where the two tangents cross. That is the place of a sharp bend, or ½ for a parabola.
    share = (high.slope - chord) / bend if 0 < bend < math.inf else tuning.RETREAT
    if too_far and tuning.PARABOLA[0] < share < tuning.PARABOLA[1]:
        share = -low.slope / bend
    elif too_far and tuning.PARABOLA[1] <= share < 1:
        # The bend is a row leaving saturation, whose loss rises exponentially.
        share = max(1 - (1 - share) * math.log(math.e - bend / low.slope), 0.5)
    least = tuning.RESOLVED
    return low.fraction + width * (min(share, 1 - least) if share > least else least)
