"""Loops over a CSR matrix for several outputs, whose values lie side by side in memory.

A table has a line for each column of X, or for each row, with a lane for each output. Lines are
padded with zeros to a multiple of four lanes, so that a stored value costs a few vector operations.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import uint64

from ogive.kernels.compiler import emit_prefetch, kernel
from ogive.types import Array

_STRETCH = 32  # lanes that stay in registers along a row: eight of AVX2's sixteen, in float64
_VECTOR_BITS, _CACHE_LINE_BITS = 256, 512
_AHEAD = 12  # entries, whose lines are fetched early: about the wait for the outer cache


def _row_operation(gathers: bool, squares: bool = False) -> Any:
    """A loop over the entries first..end of X, between their lines of `table` and `lines[i]`.

    The compiler's own vector loops cost more to enter than a line takes, and keep no sum in
    registers. So this writes a loop for each number of lanes up to `_STRETCH`.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kinds, (first, end, i) = signature.args, (arguments[k] for k in (2, 3, 6))
        values, columns, table, lines = (
            context.make_array(kinds[k])(context, builder, arguments[k]) for k in (0, 1, 4, 5)
        )
        real, index = kinds[4].dtype, cgutils.intp_t
        size, most = builder.extract_value(table.shape, 1), _VECTOR_BITS // real.bitwidth

        def entry(array: Any, k: Any, kind: Any, wanted: Any) -> Any:
            value = builder.load(builder.gep(array.data, [k]))
            return context.cast(builder, value, kind.dtype, wanted)

        def vectors(array: Any, line: Any, lane: Any, count: int) -> list[tuple[Any, Any]]:
            """The address and the type of each vector in a stretch of a line."""
            start, found = builder.gep(array.data, [builder.add(builder.mul(line, size), lane)]), []
            for at in range(0, count, most):
                kind = ir.VectorType(context.get_value_type(real), min(most, count - at))
                address = builder.bitcast(builder.gep(start, [index(at)]), kind.as_pointer())
                found.append((address, kind))
            return found

        def load(address: Any, kind: Any) -> Any:
            return builder.load(address, align=4, typ=kind)

        def add_multiple(target: Any, source: Any, kind: Any, factor: Any) -> None:
            spread = ir.Constant(kind, ir.Undefined)
            for lane in range(kind.count):
                spread = builder.insert_element(spread, factor, cgutils.int32_t(lane))
            product = builder.fmul(spread, load(source, kind), flags=["contract"])
            total = builder.fadd(load(target, kind), product, flags=["contract"])
            builder.store(total, target, align=4)

        def fetch_ahead(k: Any, lane: Any, count: int) -> None:
            ahead = builder.add(k, index(_AHEAD))
            ahead = builder.select(builder.icmp_signed("<", ahead, columns.nitems), ahead, k)
            met = vectors(table, entry(columns, ahead, kinds[1], numba.intp), lane, count)
            for address, _ in [*met[: -1 : _CACHE_LINE_BITS // _VECTOR_BITS], met[-1]]:
                emit_prefetch(builder, address)

        def stretch(lane: Any, count: int) -> None:
            own = vectors(lines, i, lane, count)
            held = [cgutils.alloca_once_value(builder, load(*vector)) for vector in own]
            with cgutils.for_range(builder, end, first) as loop:
                if count > most:
                    fetch_ahead(loop.index, lane, count)
                x = entry(values, loop.index, kinds[0], real)
                x = builder.fmul(x, x) if squares else x
                met = vectors(table, entry(columns, loop.index, kinds[1], numba.intp), lane, count)
                for register, (address, kind) in zip(held, met, strict=True):
                    pair = (register, address) if gathers else (address, register)
                    add_multiple(*pair, kind, x)
            if gathers:
                for register, (address, kind) in zip(held, own, strict=True):
                    builder.store(load(register, kind), address, align=4)

        with cgutils.for_range_slice(builder, index(0), size, index(_STRETCH)) as (lane, _):
            left = builder.sub(size, lane)
            for count in range(4, _STRETCH + 1, 4):
                relation = ">=" if count == _STRETCH else "=="
                with builder.if_then(builder.icmp_signed(relation, left, index(count))):
                    stretch(lane, count)
        return context.get_dummy_value()

    @intrinsic
    def operation(
        _context: Any,
        values: Any,
        columns: Any,
        _first: Any,
        _end: Any,
        table: Any,
        lines: Any,
        _i: Any,
    ) -> Any:
        index = numba.intp
        return numba.void(values, columns, index, index, table, lines, index), generate

    return operation


_gather = _row_operation(gathers=True)  # lines[i] += Σ x·table[column]
_scatter = _row_operation(gathers=False)  # table[column] += x·lines[i]
_scatter_squares = _row_operation(gathers=False, squares=True)


@kernel
def products(values: Array, columns: Array, bounds: Array, theta: Array, z: Array) -> None:
    """z += X·θ."""
    for i in range(len(z)):
        _gather(values, columns, bounds[i], bounds[i + 1], theta, z, i)


@kernel
def sums(values: Array, columns: Array, bounds: Array, h: Array, out: Array) -> None:
    """out += Xᵀ·h."""
    for i in range(len(h)):
        _scatter(values, columns, bounds[i], bounds[i + 1], out, h, i)


@kernel
def square_sums(values: Array, columns: Array, bounds: Array, h: Array, out: Array) -> None:
    """The same for the squares of X's values."""
    for i in range(len(h)):
        _scatter_squares(values, columns, bounds[i], bounds[i + 1], out, h, i)


@kernel
def softmax_hessian_product(
    values: Array,
    columns: Array,
    bounds: Array,
    constant: float,
    p: Array,
    weight: Array,
    ridge: Array,
    vector: Array,
    out: Array,
) -> None:
    """out = ridge·vector + Σᵢ weightᵢ·xᵢxᵢᵀ·vector·(diag(pᵢ) − pᵢpᵢᵀ), all in float32."""
    size, strip = uint64(p.shape[1]), uint64(16)
    z, first = np.empty((strip, size), np.float32), np.zeros(size)
    table, totals, level = vector[1:], out[1:], np.float32(constant)
    for j in range(uint64(len(out))):
        for k in range(size):
            out[j, k] = ridge[j] * vector[j, k]
    # Each stage takes a strip of rows, so that one row need not wait for the last one's sums.
    for start in range(0, len(p), np.intp(strip)):
        top = uint64(start)
        rows = min(strip, uint64(len(p)) - top)
        starts, ends = bounds[start:], bounds[start + 1 :]
        for i in range(rows):
            for k in range(size):
                z[i, k] = level * vector[0, k]
        for i in range(rows):
            if weight[top + i] > 0:
                _gather(values, columns, starts[i], ends[i], table, z, i)
        for i in range(rows):
            # The mean is taken off twice, which keeps the digits of a class whose p is near 1.
            mean = rest = np.float32(0)
            for k in range(size):
                mean += p[top + i, k] * z[i, k]
            for k in range(size):
                z[i, k] = p[top + i, k] * (z[i, k] - mean)
                rest += z[i, k]
            for k in range(size):
                z[i, k] = weight[top + i] * (z[i, k] - p[top + i, k] * rest)
                first[k] += z[i, k]
        for i in range(rows):
            if weight[top + i] > 0:
                _scatter(values, columns, starts[i], ends[i], totals, z, i)
    for k in range(size):
        out[0, k] += constant * first[k]


@kernel
def centred_solve(mean: Array, inverse: Array, classes: int, residual: Array, out: Array) -> None:
    """`solvers.diagonal.CentredDiagonal` for softmax's tables, in one read of each."""
    size, share = uint64(out.shape[1]), np.zeros(out.shape[1], np.float32)
    share[:classes] = 1 / classes
    eliminated, first = np.zeros(size, np.float32), residual[0].copy()
    # The intercept's line comes last, since it takes something from every other.
    for back in range(len(out)):
        j, total = uint64(back + 1 if back + 1 < len(out) else 0), np.float32(0)
        if j:
            for k in range(size):
                out[j, k] = (residual[j, k] - mean[j, k] * first[k]) * inverse[j, k]
                eliminated[k] += mean[j, k] * out[j, k]
                total += out[j, k]
        else:
            for k in range(size):
                out[j, k] = first[k] * inverse[j, k] - eliminated[k]
                total += out[j, k]
        for k in range(size):
            out[j, k] -= share[k] * total
