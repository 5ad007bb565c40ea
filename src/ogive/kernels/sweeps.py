"""Coordinate descent on a quadratic with an L1 term and bounds."""

from typing import Any

import numpy as np
from numpy import float32, float64, uint64

from ogive.kernels.compiler import helper, kernel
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
    """The Hessian is matrix + diag(ridge). `partial` is the gradient at x, and both are updated.

    It ends once a sweep gains less than `enough` times what all the sweeps have gained.
    """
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


# The sweeps below read X itself, in single precision. That only bends the Hessian by a part in 10⁷,
# since the gradient that they start from is exact.
#
# With h as each row's curvature, `root` is √h by output and row, and a step d changes the model by
# g·d + ‖v‖²/2 for v = root·(X·d). Coordinates are in order of output, and output k's run from
# ends[k] to ends[k + 1]. Coordinate c belongs to columns[c], which is a row of `full` if that has
# so many. Otherwise it is stretch bounds[j] to bounds[j + 1] of `rows`, with j counted from there.
#
# A `model` has five rows `by_coordinate`: the stored column's unit, its Hessian against the
# intercept, its curvature once that is eliminated, the ridge and the gradient. `by_output` has each
# intercept's gradient and the inverse of its curvature.
#
# A `state` is (x with the intercepts' changes at its end, v by output, mean). Under softmax `odds`
# is √(p / (1 − p)), `mean` sums odds·v over the outputs, and off its diagonal the Hessian of v is
# −odds·oddsᵀ. For other losses both are empty.


@kernel
def weigh_columns(design: Any, values: Array, root: Array, sums: Array) -> None:
    """Store each sparse coordinate's values times `root` in `weighted`, from begins[c].

    Each is divided by a unit that keeps it in range. The rows of `sums` take that unit, and the
    products of the stored column with `root` and with itself.
    """
    full, rows, bounds, weighted, begins, columns, ends = design
    for k in range(len(root)):
        for c in range(ends[k], ends[k + 1]):
            j, unit, against, own = columns[c] - len(full), 1.0, 0.0, 0.0
            if j < 0:
                line = uint64(columns[c])
                for i in range(uint64(full.shape[1])):
                    value = float64(full[line, i] * root[uint64(k), i])
                    against, own = against + value * root[uint64(k), i], own + value * value
            else:
                first, end, unit = uint64(bounds[j]), uint64(bounds[j + 1]), 1e-300
                for at in range(first, end):
                    unit += abs(float64(values[at])) * root[uint64(k), rows[at]]
                skip, inverse = begins[c] - first, 1 / unit
                for at in range(first, end):
                    factor = float64(root[uint64(k), rows[at]])
                    weighted[skip + at] = value = values[at] * factor * inverse
                    against, own = against + value * factor, own + value * value
            sums[0, c], sums[1, c], sums[2, c] = unit, against, own


@helper
def _sparse_dot(values: Array, at: Any, rows: Array, first: Any, count: Any, v: Array) -> Any:
    """Two sums at once. On short columns, that beats the compiler's own vector loop."""
    end, one, two, a, b = at + count, uint64(1), uint64(2), float32(0), float32(0)
    while at + one < end:
        a += values[at] * v[rows[first]]
        b += values[at + one] * v[rows[first + one]]
        at, first = at + two, first + two
    if at < end:
        a += values[at] * v[rows[first]]
    return a + b


@kernel
def sweep(design: Any, model: Any, state: Any, seed: int, extra: float) -> float:
    """Visit each output's coordinates, and return Σ curvature·change². A `seed` other than 0
    shuffles them.

    The slow coordinates are often a few short columns that are nearly alike. So for an `extra`
    share of the work, it goes back to those whose last visit gained more than its share.

    Each output's intercept is kept optimal, which centres its columns without filling them in.
    """
    root, odds, by_coordinate, by_output, nonsmooth, start = model
    (full, rows, bounds, weighted, begins, columns, ends), (x, moved, mean) = design, state
    unit, cross, curvature = by_coordinate[0], by_coordinate[1], by_coordinate[2]
    ridge, gradient, n, gained = by_coordinate[3], by_coordinate[4], uint64(root.shape[1]), 0.0
    pull = np.empty(len(mean), float32)  # of the other outputs on this one
    queue, worth = np.empty(len(unit), np.int64), np.empty(len(unit))
    random = uint64(seed)
    for k in range(len(root)):
        own, v, partial, inverse = root[k], moved[k], by_output[0, k], by_output[1, k]
        for i in range(uint64(len(mean))):
            mean[i] -= float64(odds[k, i]) * v[i]
            pull[i] = odds[k, i] * mean[i]
            v[i] -= pull[i]
        for i in range(n):
            partial += float64(own[i]) * v[i]
        level = -partial * inverse  # the intercept's change, which v leaves out until the end
        gained -= partial * level
        queued, gain, work, most_work, bar = ends[k + 1] - ends[k], 0.0, 0.0, 0.0, 0.0
        for place in range(queued):  # Fisher and Yates's shuffle, by Knuth's MMIX generator
            random = random * uint64(6364136223846793005) + uint64(1442695040888963407)
            drawn = ((random >> uint64(32)) * uint64(place + 1)) >> uint64(32)
            other = drawn if seed else uint64(place)
            queue[place] = queue[other]
            queue[other] = ends[k] + place
        while queued:
            for place in range(queued):
                c = queue[place]
                j, dot, first, count = uint64(columns[c]), float32(0), uint64(0), n
                is_full, stored = columns[c] < len(full), begins[c]
                if is_full:
                    for i in range(n):
                        dot += full[j, i] * own[i] * v[i]
                else:
                    first, count = uint64(bounds[columns[c] - len(full)]), begins[c + 1] - stored
                    dot = _sparse_dot(weighted, stored, rows, first, count, v)
                partial = dot * unit[c] + cross[c] * level
                partial += gradient[c] + ridge[c] * (x[c] - start[c])
                value = _best(x[c], partial, curvature[c], nonsmooth, c)
                change, x[c] = value - x[c], value
                factor, cost = float32(change * unit[c]), 10.0 + count
                if change and is_full:
                    for i in range(n):
                        v[i] += factor * (full[j, i] * own[i])
                elif change:
                    for at in range(count):
                        v[rows[first + at]] += factor * weighted[stored + at]
                level -= change * cross[c] * inverse
                worth[c] = curvature[c] * change**2 / cost
                gain, work = gain + worth[c] * cost, work + cost
            if not most_work:
                most_work, bar = (1 + extra) * work, 0.5 * gain / work
            kept = 0
            for place in range(queued if work < most_work else 0):
                if worth[queue[place]] > bar:
                    queue[kept], kept = queue[place], kept + 1
            queued = kept
        gained += gain
        x[len(unit) + k] += level
        for i in range(n):
            v[i] += float32(level) * own[i]
        for i in range(uint64(len(mean))):
            v[i] += pull[i]
            mean[i] += float64(odds[k, i]) * v[i]
    return gained


@kernel
def extrapolate(state: Any, before: Any, odds: Array, momentum: float) -> None:
    """before ← state + momentum·(state − before)."""
    (x, moved, _), (new_x, new_moved, mean) = state, before
    for c in range(len(x)):
        new_x[c] = x[c] + momentum * (x[c] - new_x[c])
    for i in range(len(mean)):
        mean[i] = 0.0
    for k in range(len(moved)):
        for i in range(uint64(moved.shape[1])):
            new_moved[k, i] = moved[k, i] + float32(momentum) * (moved[k, i] - new_moved[k, i])
        for i in range(uint64(len(mean))):
            mean[i] += float64(odds[k, i]) * new_moved[k, i]


@kernel
def model_value(model: Any, state: Any) -> float:
    """How far the model is above its value at the start."""
    (root, odds, by_coordinate, by_output, nonsmooth, start), (x, moved, mean) = model, state
    size, value = by_coordinate.shape[1], 0.0
    for c in range(size):
        change = x[c] - start[c]
        value += change * (by_coordinate[4, c] + by_coordinate[3, c] * change / 2)
        value += nonsmooth[0, c] * (abs(x[c]) - abs(start[c]))
    for k in range(len(root)):
        value += by_output[0, k] * (x[size + k] - start[size + k])
        for i in range(uint64(root.shape[1])):
            value += float64(moved[k, i]) ** 2 / 2
        for i in range(uint64(len(mean))):
            own = float64(odds[k, i]) * moved[k, i]
            value -= own * (mean[i] - own) / 2
    return value
