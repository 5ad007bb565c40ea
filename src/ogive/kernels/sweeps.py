"""Coordinate descent on a quadratic with an L1 term and bounds.

Each loop ends once a sweep gains less than `enough` times what all the sweeps have gained.
"""

import numpy as np
from numpy import uint64

from ogive.kernels.compiler import helper, kernel
from ogive.kernels.sparse import row_product
from ogive.types import Array


@helper
def _best(x: float, partial: float, curvature: float, nonsmooth: Array, c: int) -> float:
    """The soft-thresholded Newton step on coordinate c. `nonsmooth` has rows l1, lower, upper."""
    target, threshold = x - partial / curvature, nonsmooth[0, c] / curvature
    shrunk = max(target - threshold, 0.0) + min(target + threshold, 0.0)
    return min(max(shrunk, nonsmooth[1, c]), nonsmooth[2, c])


@kernel
def gram_sweeps(
    matrix: Array,
    ridge: Array,
    nonsmooth: Array,
    x: Array,
    partial: Array,
    enough: float,
    most: int,
) -> None:
    """The Hessian is matrix + diag(ridge). `partial` is the gradient at x, and both are updated."""
    gained = 0.0
    for _ in range(most):
        gain = 0.0
        for c in range(len(x)):
            curvature = matrix[c, c] + ridge[c]
            value = _best(x[c], partial[c], curvature, nonsmooth, c)
            if value != x[c]:
                change, x[c] = value - x[c], value
                for other in range(uint64(len(x))):
                    partial[other] += change * matrix[c, other]
                partial[c] += change * ridge[c]
                gain += curvature * change**2
        gained += gain
        if gain <= enough * gained:
            return


# Below, X is in CSC form, and coordinate c is output places[0, c] of column places[1, c].
# For one output `root` is √curvature by row. For softmax it is √(weight·p), and `p` is not empty.


@kernel
def weigh_columns(
    values: Array,
    rows: Array,
    bounds: Array,
    places: Array,
    root: Array,
    p_by_row: Array,
    begins: Array,
    weighted: Array,
    units: Array,
    diagonal: Array,
    cross: Array,
) -> None:
    """Store each coordinate's values times `root` in `weighted`, from begins[c]. That is in single
    precision, so each has one of `units` to keep it in range.

    Also fills in the Hessian's `diagonal`, and adds its entries against the intercepts to `cross`.
    """
    for c in range(len(units)):
        k, j = places[0, c], places[1, c]
        first, end = uint64(bounds[j]), uint64(bounds[j + 1])
        unit = 1e-300
        for at in range(first, end):
            unit += abs(values[at]) * root[k, rows[at]]
        units[c] = unit
        skip, against, own = begins[c] - first, 0.0, 0.0
        for at in range(first, end):
            i = rows[at]
            weighted[skip + at] = values[at] * root[k, i] * (1 / unit)
            rounded = curved = weighted[skip + at] * unit
            if len(p_by_row):
                for other in range(uint64(len(root))):
                    cross[c, other] -= rounded * root[k, i] * p_by_row[i, other]
                curved *= 1.0 - p_by_row[i, k]
            against, own = against + curved * root[k, i], own + curved * rounded
        cross[c, k], diagonal[c] = against, own


@kernel
def column_sweeps(
    rows: Array,
    bounds: Array,
    places: Array,
    begins: Array,
    weighted: Array,
    units: Array,
    n: int,
    root_p: Array,
    cross: Array,
    shift: Array,
    curvature: Array,
    l2: Array,
    nonsmooth: Array,
    x: Array,
    gradient: Array,
    intercepts: Array,
    enough: float,
    least_gain: float,
    most: int,
) -> int:
    """Moving coordinate c by 1 moves the `intercepts` by −shift[c], which keeps them optimal.

    The slow coordinates are often a few short columns that are nearly alike. So each full sweep is
    followed by sweeps over only those whose last visit gained more than its share for its work.
    Returns how many full sweeps fell short, which is `most` if all did.
    """
    start, moved, mean = x.copy(), np.zeros((len(intercepts), n)), np.zeros(n)
    queue, worth = np.arange(len(x)), np.zeros(len(x))
    queued, gained, gain, work, full_work, bar = len(x), 0.0, 0.0, 0.0, 0.0, 0.0
    done = 0
    while done < most:
        for place in range(queued):
            c = queue[place]
            k, j = places[0, c], places[1, c]
            first, end = uint64(bounds[j]), uint64(bounds[j + 1])
            skip = begins[c] - first
            partial = 0.0
            if len(root_p):
                for at in range(first, end):
                    i = rows[at]
                    partial += weighted[skip + at] * (moved[k, i] - root_p[k, i] * mean[i])
            else:
                partial = row_product(weighted[begins[c] :], rows[first:], 0, end - first, moved[0])
            partial = partial * units[c] + gradient[c] + l2[c] * (x[c] - start[c])
            for other in range(len(intercepts)):
                partial += cross[c, other] * intercepts[other]
            value = _best(x[c], partial, curvature[c], nonsmooth, c)
            cost = 10.0 + (end - first)
            work, worth[c] = work + cost, curvature[c] * (value - x[c]) ** 2 / cost
            gain += worth[c] * cost
            if value != x[c]:
                change, x[c] = value - x[c], value
                step = change * units[c]
                for at in range(first, end):
                    moved[k, rows[at]] += step * weighted[skip + at]
                for at in range(first, end if len(root_p) else first):
                    mean[rows[at]] += step * weighted[skip + at] * root_p[k, rows[at]]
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
            if gain <= max(enough * gained, least_gain):
                break
            for c in range(len(x)):
                queue[c] = c
            queued, gain, work, full_work, done = len(x), 0.0, 0.0, 0.0, done + 1
    return done
