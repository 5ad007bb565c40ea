"""Loops over cubic B-splines, of which only four are not zero in any row.

A run is four adjacent columns. `starts[r, i]` is the first column of row i's run r, and
`values[r, i]` has its four values. Each kernel takes the rows from `first`.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy import uint32, uint64

from ogive.kernels.compiler import kernel
from ogive.types import Array

_STRIP = 2048  # rows, whose runs stay in the cache while every pair of them is summed


@intrinsic
def _add_run(_context: Any, out: Any, place: Any, factor: Any, values: Any, run: Any) -> Any:
    """out.flat[place:][:4] += factor·values.flat[4·run:][:4], which Numba would not vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), 4)
        target, source = (
            context.make_array(signature.args[k])(context, builder, arguments[k]).data
            for k in (0, 3)
        )
        target = builder.bitcast(builder.gep(target, [arguments[1]]), vector.as_pointer())
        source = builder.gep(builder.bitcast(source, vector.as_pointer()), [arguments[4]])
        blank, first_lane = vector(ir.Undefined), ir.VectorType(cgutils.int32_t, 4)(None)
        factors = builder.insert_element(blank, arguments[2], cgutils.int32_t(0))
        factors = builder.shuffle_vector(factors, blank, first_lane)
        product = builder.fmul(factors, builder.load(source, align=8), flags=["contract"])
        total = builder.fadd(builder.load(target, align=8), product, flags=["contract"])
        builder.store(total, target, align=8)
        return context.get_dummy_value()

    return types.void(out, types.uint64, types.float64, values, types.uint64), generate


@kernel
def fill_run(x: Array, origins: Array, cubics: Array, starts: Array, values: Array) -> None:
    """As `Marginal.run`. A strip's rows take each step of the binary search together, which
    leaves no branch to mispredict."""
    last = len(origins) - 3
    for begin in range(0, len(x), _STRIP):
        own, pieces, out = x[begin : begin + _STRIP], starts[begin:], values[begin:]
        for i in range(uint64(len(own))):
            pieces[i] = 0
        size = len(origins)
        while size > 1:
            half, ahead = uint32(size // 2), origins[size // 2 :]
            for i in range(uint64(len(own))):
                pieces[i] += half & (uint32(0) - uint32(ahead[pieces[i]] <= own[i]))
            size -= size // 2
        for i in range(uint64(len(own))):
            p = pieces[i]
            t = own[i] - origins[p]
            for u in range(uint64(4)):
                upper = (cubics[p, 3, u] * t + cubics[p, 2, u]) * t + cubics[p, 1, u]
                out[i, u] = upper * t + cubics[p, 0, u]
            pieces[i] = min(max(int(p) - 1, 0), last)


@kernel
def add_products(starts: Array, values: Array, first: int, coef: Array, z: Array) -> None:
    """z += B·coef."""
    for r in range(len(starts)):
        own, v = starts[r, first:], values[r, first:]
        for i in range(uint64(len(z))):
            j = uint64(own[i])
            low = v[i, 0] * coef[j] + v[i, 1] * coef[j + uint64(1)]
            z[i] += low + v[i, 2] * coef[j + uint64(2)] + v[i, 3] * coef[j + uint64(3)]


@kernel
def add_sums(starts: Array, values: Array, first: int, by_row: Array, out: Array) -> None:
    """out += by_row·B."""
    n = by_row.shape[1]
    for begin in range(0, n, _STRIP):
        for k in range(len(by_row)):
            factors, sums = by_row[k, begin : begin + _STRIP], out[k]
            for r in range(len(starts)):
                own, v = starts[r, first + begin :], values[r, first + begin :]
                for i in range(uint64(len(factors))):
                    _add_run(sums, own[i], factors[i], v, i)


@kernel
def add_gram(starts: Array, values: Array, first: int, h: Array, out: Array) -> None:
    """Add to `out` a matrix that, with its transpose, sums to Bᵀ·diag(h)·B."""
    width = uint64(out.shape[1])
    for begin in range(0, len(h), _STRIP):
        weights = h[begin : begin + _STRIP]
        for r in range(len(starts)):
            down, left = starts[r, first + begin :], values[r, first + begin :]
            for s in range(r, len(starts)):
                across, right = starts[s, first + begin :], values[s, first + begin :]
                share = 0.5 if r == s else 1.0
                for i in range(uint64(len(weights))):
                    place, weight = down[i] * width + across[i], share * weights[i]
                    for u in range(uint64(4)):
                        _add_run(out, place + u * width, weight * left[i, u], right, i)


@kernel
def add_quadratic_forms(starts: Array, values: Array, first: int, v: Array, out: Array) -> None:
    """Add b·v·bᵀ for each row b of B. `v` is symmetric."""
    for begin in range(0, len(out), _STRIP):
        totals = out[begin : begin + _STRIP]
        for r in range(len(starts)):
            down, left = starts[r, first + begin :], values[r, first + begin :]
            for s in range(r, len(starts)):
                across, right = starts[s, first + begin :], values[s, first + begin :]
                times = 1.0 if r == s else 2.0
                for i in range(uint64(len(totals))):
                    j, k, form = uint64(down[i]), uint64(across[i]), 0.0
                    for u in range(uint64(4)):
                        inner = 0.0
                        for w in range(uint64(4)):
                            inner += v[j + u, k + w] * right[i, w]
                        form += left[i, u] * inner
                    totals[i] += times * form
