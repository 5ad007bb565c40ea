"""What a race is, and how one contender is timed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

GAP = 1e-6
ROUNDING = 1e-9  # of the objective: a peer must be lower by this much to count as lower
TOLERANCES = tuple(10.0**-power for power in range(1, 13))


@dataclass(frozen=True)
class Race:
    title: str
    target: float  # the ratio to reach: fastest peer / ogive
    load: Callable  # () -> (X, y)
    ours: Callable  # (X, y, **settings) -> result; `tol` is passed only to find the optimum
    peers: dict  # name -> (X, y, tol) -> result
    objective: Callable  # (X, y, result) -> a number, or one for each point of a path
    goal: float | None = None  # a fixed objective to reach, where there is no one optimum
    settings: tuple = TOLERANCES  # what each peer tries, cheapest first


@dataclass(frozen=True)
class InferenceRace:
    """Every contender runs at its defaults, and gives a row of (estimate, standard error) for each
    quantity. Their likelihoods may be approximated differently, so those rows are compared."""

    title: str
    target: float
    load: Callable  # () -> a pandas frame
    ours: Callable  # frame -> rows
    peers: dict  # name -> frame -> rows
    agreement: float = 0.01  # the greatest difference allowed, in standard errors


class SelfTimed(NamedTuple):
    """What a contender returns if it runs in another program, which has the clock."""

    seconds: float
    result: object


def relative_gap(value, optimum):
    return float(np.max((np.asarray(value) - optimum) / np.abs(optimum)))


def lowest_gap(value, optimum):
    """Negative if any value is below what was taken as its optimum."""
    return float(np.min((np.asarray(value) - optimum) / np.abs(optimum)))


def timed(call):
    start = time.perf_counter()
    result = call()
    return result if isinstance(result, SelfTimed) else (time.perf_counter() - start, result)


def best_time(call, budget=0.6, at_least=3):
    """The shortest of the runs that fit in `budget` seconds."""
    times = []
    while len(times) < at_least or sum(times) < budget:
        times.append(timed(call)[0])
    return min(times)


def duration(seconds):
    if seconds < 1e-4:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
