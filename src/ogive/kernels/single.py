"""Softmax's loss, gradient and movement from one read of a dense matrix, in float32.

A tile of rows is centred into a buffer, which serves both products while it is in the cache.
Classes run along the lanes of a vector, so X's layout matters only in filling the buffer.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy import uint64

from ogive.kernels.compiler import helper, kernel, prefetch
from ogive.kernels.softmax import strip_gradient, strip_movement
from ogive.types import Array

LANES = 8
_TILE_VALUES = 1 << 15
_CARRY_EVERY = 16  # tiles, after which their sum in float32 is added to the one in float64


@intrinsic
def _add_square(_context: Any, out: Any, left: Any, right: Any, depth: Any, coming: Any) -> Any:
    """out[r, c] += Σ left[r, d]·right[d, c], for r and c below LANES and d below `depth`.

    `out` and `right` are (array, start), with rows of LANES values, and `left` is (array, start,
    step for r, step for d). The sums stay in registers, which the compiler would not arrange.
    `coming` is (array, start, step) in bytes: memory to fetch meanwhile, a step for each d.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, index = ir.VectorType(ir.FloatType(), LANES), cgutils.intp_t

        def unpacked(k: int, element: Any) -> tuple[Any, ...]:
            array, start, *steps = cgutils.unpack_tuple(builder, arguments[k])
            data = context.make_array(signature.args[k][0])(context, builder, array).data
            return builder.gep(builder.bitcast(data, element.as_pointer()), [start]), *steps

        def row(first: Any, number: Any) -> Any:
            return builder.gep(builder.bitcast(first, vector.as_pointer()), [number])

        (sums_at,), (right_at,) = unpacked(0, ir.FloatType()), unpacked(2, ir.FloatType())
        left_at, down, across = unpacked(1, ir.FloatType())
        coming_at, pace = unpacked(4, ir.IntType(8))
        places = [row(sums_at, index(r)) for r in range(LANES)]
        sums = [cgutils.alloca_once_value(builder, builder.load(p, align=4)) for p in places]
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + [cgutils.int32_t] * 3)
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        blank, first_lane = vector(ir.Undefined), ir.VectorType(cgutils.int32_t, LANES)(None)
        with cgutils.for_range(builder, arguments[3]) as loop:
            soon = builder.gep(coming_at, [builder.mul(loop.index, pace)])
            builder.call(fetch, [soon, *map(cgutils.int32_t, (0, 2, 1))])  # read, level 2, data
            factors = builder.load(row(right_at, loop.index), align=4)
            column = builder.gep(left_at, [builder.mul(loop.index, across)])
            for r, total in enumerate(sums):
                value = builder.load(builder.gep(column, [builder.mul(index(r), down)]))
                value = builder.insert_element(blank, value, cgutils.int32_t(0))
                value = builder.shuffle_vector(value, blank, first_lane)
                product = builder.fmul(value, factors, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for total, place in zip(sums, places, strict=True):
            builder.store(builder.load(total), place, align=4)
        return context.get_dummy_value()

    return types.void(out, left, right, types.intp, coming), generate


@helper
def _centre_tile(design: Any, start: int, m: int, down: int, across: int, tile: Array) -> None:
    """The design's row `start + i` and column j go to tile[i·down + j·across]."""
    x, stride, _, row_major, centre, constant = design
    for i in range(m):
        tile[i * down] = constant
    for i in range(m if row_major else 0):
        source, target = uint64((start + i) * stride), uint64(i * down + 1)
        for j in range(uint64(len(centre))):
            tile[target + j] = x[source + j] - centre[j]
    for c in range(0 if row_major else len(centre)):
        for at in range(start, start + m, 64 // x.itemsize):
            prefetch(x, (c + 4) * stride + at)
        source, target, mid = uint64(c * stride + start), uint64((c + 1) * across), centre[c]
        for r in range(uint64(m)):
            tile[target + r] = x[source + r] - mid


@kernel
def softmax_pass(
    design: Any, panels: Array, used: int, y: Array, weight: Array, unit: float, gradient: Array
) -> tuple[float, float, float]:
    """The loss, the movement and the largest change. `design` is as in `kernels.products`.

    `panels` holds θᵀ, LANES classes at a time, and after that any step's panels. Its width is
    padded to a multiple of LANES, and only so many columns are `used`.
    Weights are divided by `unit`, to be within float32's range.
    """
    x, stride, n, row_major = design[:4]
    (outputs, columns), (count, width, _) = gradient.shape, panels.shape
    own = -(-outputs // LANES)  # θ's panels
    height = LANES * (max(7, min(32, _TILE_VALUES // LANES // width)) | 1)  # 2ᵏ would clash in L1
    down, across = (width, 1) if row_major else (1, height)
    tile = np.zeros(height * width, np.float32)
    by_row = np.zeros((count, height, LANES), np.float32)
    sums = np.zeros((own, width, LANES), np.float32)
    z = np.zeros((count * LANES, height), np.float32)
    slopes, work = np.zeros((outputs, height), np.float32), np.zeros((5, height), np.float32)
    losses, moves, loss = work[4], np.zeros(2), 0.0
    pace = -(-LANES * x.itemsize // (count + own)) if row_major else 0  # a tile's bytes in all

    for start in range(0, n, height):
        m = min(height, n - start)
        _centre_tile(design, start, m, down, across, tile)
        coming = (start + height) * stride * x.itemsize if row_major else 0
        for i in range(0, m, LANES):
            for k in range(count):
                for r in range(LANES * LANES):
                    by_row[k, i + r // LANES, r % LANES] = 0
                out, left = (by_row, (k * height + i) * LANES), (tile, i * down, down, across)
                _add_square(out, left, (panels, k * width * LANES), used, (x, coming, pace))
                coming += pace * used
        for k in range(count * LANES):
            for u in range(uint64(m if k % (own * LANES) < outputs else 0)):
                z[k, u] = by_row[k // LANES, u, k % LANES]

        strip_gradient(z[:outputs], y[start:], uint64(0), uint64(m), work, losses, slopes)
        if count > own:
            change = z[own * LANES :]
            for i in range(m if len(weight) else 0):
                for k in range(0 if weight[start + i] else outputs):
                    change[k, i] = 0
            strip_movement(z[:outputs], change, uint64(0), uint64(m), work, moves)
        for i in range(m):
            share = weight[start + i] if len(weight) else 1.0
            work[0, i], loss = share / unit, loss + share * losses[i]
        for k in range(outputs):
            for u in range(uint64(m)):
                by_row[k // LANES, u, k % LANES] = slopes[k, u] * work[0, u]

        for j in range(0, width, LANES):
            for k in range(own):
                out, left = (sums, (k * width + j) * LANES), (tile, j * across, across, down)
                _add_square(out, left, (by_row, k * height * LANES), m, (x, coming, pace))
                coming += pace * m
        if (start // height + 1) % _CARRY_EVERY == 0 or start + m == n:
            for k in range(outputs):
                for j in range(columns):
                    gradient[k, j] += unit * sums[k // LANES, j, k % LANES]
                    sums[k // LANES, j, k % LANES] = 0
    return loss, moves[0], moves[1]
