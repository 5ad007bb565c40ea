"""Choose how far to go along a direction. Each trial costs a pass, and the first usually does."""

import math
from dataclasses import dataclass

from ogive.families.logit import LogitLoss
from ogive.objective.objective import Objective, Point
from ogive.types import Array

_TRIALS = 40


@dataclass(slots=True)
class TrialStep:
    fraction: float  # of the direction
    point: Point
    slope: float  # of the objective along the direction, on a scale where the start has −1


class LineSearch:
    def __init__(
        self, objective: Objective, start: Point, direction: Array, decrement: float, measure: bool
    ) -> None:
        self.objective, self.start, self.direction = objective, start, direction
        self.decrement, self.measure = decrement, measure

    def run(self) -> TrialStep:
        """A fraction of 0 means that no step lowers the objective."""
        low = TrialStep(0.0, self.start, -1.0)
        if not self.decrement > 0:
            return low
        high = self._at(self._first_fraction())
        if self._is_lower(high):
            smooth = self.objective.penalty.nonsmooth is None  # a longer step would overrun kinks
            return self._extend(high) if smooth and high.slope < -0.2 else high
        trial = high
        for _ in range(_TRIALS):
            trial = self._at(self._between(low, high, too_far=trial is high))
            if not self._is_lower(trial):
                high = trial
            elif trial.slope < -0.7:  # short of the bend, which the next Hessian needs to see
                low = trial
            else:
                return trial
        return low

    def _first_fraction(self) -> float:
        """From the origin, a step that explains R² of two balanced classes' variance leaves only
        1 − R² of the curvature, and so falls short. (This is linear discriminant analysis.)"""
        objective, direction = self.objective, self.direction
        is_first = self.start.theta is objective.origin and objective.penalty.nonsmooth is None
        if not (is_first and isinstance(objective.loss, LogitLoss)):
            return 1.0
        source = objective.source  # many columns would inflate R²
        if abs(objective.origin[0, 0]) > 1.2 or source.has_offsets or source.width > 100:
            return 1.0
        of_loss = max(self.decrement - 2 * objective.penalty.value(direction), 0.0)
        return 1 / max(1 - (of_loss / objective.total_weight) * (of_loss / self.decrement), 1 / 3)

    def _at(self, fraction: float) -> TrialStep:
        step = self.direction if fraction == 1 else fraction * self.direction
        theta = self.objective.penalty.clip(self.start.theta + step)
        point = self.objective.evaluate(theta, step if self.measure else None)
        return TrialStep(
            fraction, point, self.objective.slope(point, self.direction) / self.decrement
        )

    def _is_lower(self, trial: TrialStep) -> bool:
        rise = trial.point.value - self.start.value
        if rise <= -1e-2 * trial.fraction * self.decrement:
            return True
        # Near the optimum, rounding hides a fall that the slope still shows.
        return rise <= 1e-10 * self.start.value and trial.slope <= 0.8

    def _between(self, low: TrialStep, high: TrialStep, too_far: bool) -> float:
        width, bend = high.fraction - low.fraction, high.slope - low.slope
        chord = (high.point.value - low.point.value) / (width * self.decrement or math.inf)
        # Where the two tangents cross. That is the place of a sharp bend, or ½ for a parabola.
        share = (high.slope - chord) / bend if 0 < bend < math.inf else 1e-3
        if too_far and 0.4 < share < 0.6:
            share = -low.slope / bend
        elif too_far and 0.6 <= share < 1:
            # The bend is a row leaving saturation, whose loss rises exponentially.
            share = max(1 - (1 - share) * math.log(math.e - bend / low.slope), 0.5)
        return low.fraction + width * (min(share, 1 - 1e-12) if share > 1e-12 else 1e-12)

    def _extend(self, best: TrialStep) -> TrialStep:
        """Curvature falls as rows saturate, which makes steps too short. Try longer ones."""
        gain = self.start.value - best.point.value
        if gain > 0.05 * self.start.value:
            trial = self._at(2 * best.fraction)
            return trial if trial.point.value < best.point.value else best
        if gain < 1e-7 * self.start.value and 0.3 < best.point.largest_change < math.inf:
            # The other rows have settled, and some are drifting to saturation.
            while best.fraction < 32 and (trial := self._at(2 * best.fraction)).slope < 0:
                best = trial
        return best
