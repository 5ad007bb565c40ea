"""Coordinate descent on a quadratic with an L1 term and bounds.

Each loop ends once a sweep gains less than `enough` times what all the sweeps have gained, and
returns whether that happened in time.
"""

import numpy as np
from numpy import uint64

from ogive.kernels.compiler import helper, kernel
from ogive.types import Array


@helper
def _best(x: float, slope: float, curvature: float, kinks: Array, c: int) -> float:
    """The soft-thresholded Newton step on coordinate c. `kinks` has the rows l1, lower, upper."""
    target, threshold = x - slope / curvature, kinks[0, c] / curvature
    shrunk = max(target - threshold, 0.0) + min(target + threshold, 0.0)
    return min(max(shrunk, kinks[1, c]), kinks[2, c])


@kernel
def gram_sweeps(
    matrix: Array, ridge: Array, kinks: Array, x: Array, slope: Array, enough: float, most: int
) -> bool:
    """The Hessian is matrix + diag(ridge). `slope` is the gradient at x, and both are updated."""
    gained = 0.0
    for _ in range(most):
        gain = 0.0
        for c in range(len(x)):
            curvature = matrix[c, c] + ridge[c]
            value = _best(x[c], slope[c], curvature, kinks, c)
            if value != x[c]:
                change, x[c] = value - x[c], value
                for other in range(uint64(len(x))):
                    slope[other] += change * matrix[c, other]
                slope[c] += change * ridge[c]
                gain += curvature * change**2
        gained += gain
        if gain <= enough * gained:
            return True
    return False


# Below, X is in CSC form and coordinate c is output places[0, c] of column places[1, c].
# One output has the curvature `own`. For softmax `own` is weight·p, and `p` is not empty.


@kernel
def column_curvatures(
    values: Array, rows: Array, bounds: Array, places: Array, own: Array, p_by_row: Array
) -> tuple[Array, Array]:
    """Each coordinate's diagonal entry of the Hessian, and its entries against the intercepts."""
    diagonal, cross = np.zeros(places.shape[1]), np.zeros((places.shape[1], len(own)))
    for c in range(places.shape[1]):
        k, j = places[0, c], places[1, c]
        first = second = 0.0
        for at in range(uint64(bounds[j]), uint64(bounds[j + 1])):
            i = rows[at]
            curved = values[at] * own[k, i]
            if len(p_by_row):
                for other in range(uint64(len(own))):
                    cross[c, other] -= curved * p_by_row[i, other]
                curved *= 1.0 - p_by_row[i, k]
            first += curved
            second += curved * values[at]
        cross[c, k], diagonal[c] = first, second
    return diagonal, cross


@kernel
def column_sweeps(
    values: Array,
    rows: Array,
    bounds: Array,
    places: Array,
    own: Array,
    p: Array,
    cross: Array,
    shift: Array,
    curvature: Array,
    l2: Array,
    kinks: Array,
    x: Array,
    gradient: Array,
    intercepts: Array,
    enough: float,
    most: int,
) -> bool:
    """Moving coordinate c by 1 moves the `intercepts` by −shift[c], which keeps them optimal.

    The slow coordinates are often a few short columns that are nearly alike. So each full sweep is
    followed by sweeps over only those whose last visit gained more than its share for its work.
    """
    start, moved, mean = x.copy(), np.zeros(own.shape), np.zeros(own.shape[1])
    queue, worth = np.arange(len(x)), np.zeros(len(x))
    queued, gained, gain, work, full_work, bar = len(x), 0.0, 0.0, 0.0, 0.0, 0.0
    while most:
        for place in range(queued):
            c = queue[place]
            k, j = places[0, c], places[1, c]
            first, end = uint64(bounds[j]), uint64(bounds[j + 1])
            z, h = moved[k], own[k]
            slope = gradient[c] + l2[c] * (x[c] - start[c])
            for other in range(len(intercepts)):
                slope += cross[c, other] * intercepts[other]
            if len(p):
                for at in range(first, end):
                    slope += values[at] * h[rows[at]] * (z[rows[at]] - mean[rows[at]])
            else:
                for at in range(first, end):
                    slope += values[at] * h[rows[at]] * z[rows[at]]
            value = _best(x[c], slope, curvature[c], kinks, c)
            cost = 10.0 + (end - first)
            work, worth[c] = work + cost, curvature[c] * (value - x[c]) ** 2 / cost
            gain += worth[c] * cost
            if value != x[c]:
                change, x[c] = value - x[c], value
                for at in range(first, end):
                    z[rows[at]] += change * values[at]
                if len(p):
                    for at in range(first, end):
                        mean[rows[at]] += change * values[at] * p[k, rows[at]]
                for other in range(len(intercepts)):
                    intercepts[other] -= change * shift[c, other]
        if not full_work:
            full_work, bar = work, 0.5 * gain / max(work, 1.0)
        kept = 0
        for place in range(queued):
            if worth[queue[place]] > bar:
                queue[kept], kept = queue[place], kept + 1
        queued = kept
        if not queued or work > 1.5 * full_work:
            gained += gain
            if gain <= enough * gained:
                return True
            for c in range(len(x)):
                queue[c] = c
            queued, gain, work, full_work, most = len(x), 0.0, 0.0, 0.0, most - 1
    return False
