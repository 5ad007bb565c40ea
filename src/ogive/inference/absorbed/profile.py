"""Find the end of a profile interval, where each trial is a whole fit."""

from collections.abc import Callable

import numpy as np

from ogive.errors import InputError, Message

REFIT_ITER = 100  # a trial that needs more is far outside the interval
_TOL = 1e-6  # in the root of the likelihood ratio
_GROWTH = 10  # of a trial over the last, until one is outside. An outlier can hide a factor of 10⁹.
_TRIALS = 100


def crossing_share(root: Callable[[float], float], z: float) -> float:
    """Where `root`, which rises from 0 at 0 and would be z at 1 if it were straight, reaches z.

    It takes secant steps, and halves the bracket where they leave it or do not close in.
    """
    low, high, share = 0.0, np.inf, 1.0
    before, last = 0.0, -z
    for _ in range(_TRIALS):
        excess = root(share) - z
        if abs(excess) < _TOL:
            return share
        low, high = (share, high) if excess < 0 else (low, share)
        slope = (excess - last) / (share - before)
        secant = share - excess / slope if 0 < slope < np.inf else np.inf
        is_closing = abs(excess) < abs(last) / 2
        before, last = share, excess
        if np.isinf(high):
            share = min(secant, _GROWTH * share)
        else:
            share = secant if is_closing and low < secant < high else (low + high) / 2
        if not low < share < high:
            break
    raise InputError(Message("The likelihood is too flat to profile. Use `ci='wald'`."))
