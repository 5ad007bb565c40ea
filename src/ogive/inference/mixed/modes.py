"""The likeliest effects of one piece of a binomial model, by damped Newton steps."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ogive.inference.mixed.elimination import Elimination
from ogive.inference.mixed.pattern import Pattern
from ogive.inference.mixed.rows import RowLosses
from ogive.types import Array

# A step in z that leaves an error under 1e-10: Newton's, which squares it, and any other.
_LAST_NEWTON_STEP, _LAST_STEP = 1e-5, 1e-10
_MOST_STEPS, _HALVINGS, _ROUNDING = 200, 40, 1e-12
_SURE_STEP = 0.5  # in z: curvature changes too little for so short a Newton step to overshoot
_SLOW = 0.3  # an old factor is renewed once steps shrink by less than this
_DEAR = 100  # effects in one block of the tail, from which a factor costs many passes


class Mode(NamedTuple):
    effects: Array
    z: Array
    value: float  # ℓ + ½‖û‖²
    slopes: Array  # of each row's loss


class ModeFinder:
    """Each search starts from the last one's mode, and with a dear factor from that too."""

    def __init__(self, pattern: Pattern, at: Callable[[Array], RowLosses]) -> None:
        self.pattern, self.at, self.is_dear = pattern, at, pattern.block_width >= _DEAR
        self.effects: Array = np.zeros(pattern.size)
        self.factor: Elimination | None = None

    def keep(self, factor: Elimination) -> None:
        self.factor = factor if self.is_dear else None

    def find(self, fixed: Array, loadings: Array) -> Mode:
        """The last step is short enough to be taken on the quadratic model, with no new losses."""
        pattern, effects, factor, last = self.pattern, self.effects, self.factor, np.inf
        rows = self.at(fixed + pattern.by_row(loadings, effects))
        value = _value(rows, effects)
        for _ in range(_MOST_STEPS):
            gradient, is_newton = pattern.by_effect(loadings, rows.slopes) + effects, factor is None
            factor = factor or Elimination(pattern, loadings, rows.observed)
            step = -factor.solve(gradient)
            change = pattern.by_row(loadings, step)
            length = max(change.max(), -change.min(), np.abs(step).max())
            if length <= (_LAST_NEWTON_STEP if is_newton else _LAST_STEP):
                self.effects, slopes = effects + step, rows.slopes + rows.observed * change
                return Mode(
                    self.effects, rows.z + change, value + np.vdot(gradient, step) / 2, slopes
                )
            if not np.isfinite(length):
                break
            limit = np.inf if is_newton and length < _SURE_STEP else value * (1 + _ROUNDING)
            for _ in range(_HALVINGS):
                trial = self.at(rows.z + change)
                if (reached := _value(trial, effects + step)) <= limit:
                    effects, rows, value = effects + step, trial, reached
                    break
                step, change = step / 2, change / 2
            factor, last = factor if self.is_dear and length < _SLOW * last else None, length
        self.effects, self.factor = np.zeros(pattern.size), None
        raise np.linalg.LinAlgError("the effects have no mode in reach")


def _value(rows: RowLosses, effects: Array) -> float:
    return rows.losses.sum() + effects @ effects / 2
