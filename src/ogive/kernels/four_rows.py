"""Vector loops along four rows of a row-major X, which fetch the rows to come as they go.

The compiler will not vectorise a loop that has a prefetch in it. Yet only there does memory work
while the processor does, since a burst of prefetches between loops just waits for them.

`rows` is (X as a flat array, where the four rows begin, their length, where the stretch to fetch
begins), and that stretch is twice as long. The other arrays set the precision, and are padded with
zeros to a whole number of vectors.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from ogive.kernels.compiler import emit_prefetch

VECTOR_BYTES = 32


def _lanes(numbers: Any) -> Any:
    return ir.Constant(ir.VectorType(cgutils.int32_t, len(numbers)), list(numbers))


class _Loop:
    """Writes the instructions, for an intrinsic whose first arguments are `rows` and the centre."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.builder = context, builder
        self.kinds, self.arguments = signature.args, arguments
        real = self.kinds[1].dtype
        self.count = 8 * VECTOR_BYTES // real.bitwidth
        self.vector = ir.VectorType(context.get_value_type(real), self.count)

    def _data(self, kind: Any, array: Any) -> Any:
        return self.context.make_array(kind)(self.context, self.builder, array).data

    def _address(self, data: Any, index: Any) -> Any:
        vector = ir.VectorType(data.type.pointee, self.count)
        return self.builder.bitcast(self.builder.gep(data, [index]), vector.as_pointer())

    def place(self, argument: int, j: Any) -> Any:
        return self._address(self._data(self.kinds[argument], self.arguments[argument]), j)

    def load(self, address: Any) -> Any:
        return self.builder.load(address, align=1)

    def spread(self, value: Any) -> Any:
        blank = ir.VectorType(value.type, self.count)(ir.Undefined)
        first = self.builder.insert_element(blank, value, cgutils.int32_t(0))
        return self.builder.shuffle_vector(first, blank, _lanes([0] * self.count))

    def add_product(self, total: Any, left: Any, right: Any) -> Any:
        product = self.builder.fmul(left, right, flags=["contract"])
        return self.builder.fadd(total, product, flags=["contract"])

    def lane_sum(self, vector: Any) -> Any:
        builder, count = self.builder, self.count
        while count := count // 2:
            low, high = _lanes(range(count)), _lanes(range(count, 2 * count))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, h) for h in (low, high)))
        return builder.extract_element(vector, cgutils.int32_t(0))

    def _load_some(self, address: Any, count: Any) -> Any:
        """The first lanes, with zeros after them. Memory may end where a row does."""
        builder, vector, dtype = self.builder, address.type.pointee, self.kinds[0][0].dtype
        count = self.spread(builder.trunc(count, cgutils.int32_t))
        mask = builder.icmp_signed("<", _lanes(range(self.count)), count)
        given = [address, cgutils.int32_t(1), mask, vector(None)]
        letter = "f" if isinstance(dtype, types.Float) else "i"
        name = f"llvm.masked.load.v{self.count}{letter}{dtype.bitwidth}.p0"
        kind = ir.FunctionType(vector, [value.type for value in given])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), given)

    def _converted(self, values: Any) -> Any:
        builder, dtype = self.builder, self.kinds[0][0].dtype
        if isinstance(dtype, types.Float):
            return builder.fpext(values, self.vector)
        return (builder.sitofp if dtype.signed else builder.uitofp)(values, self.vector)

    def run(self, body: Callable[[Any, list[Any]], None]) -> None:
        """`body` gets each column j that begins a vector, and the rows' centred values there."""
        builder, index = self.builder, cgutils.intp_t
        array, starts, length, coming = cgutils.unpack_tuple(builder, self.arguments[0])
        x = self._data(self.kinds[0][0], array)
        rows = [builder.gep(x, [start]) for start in cgutils.unpack_tuple(builder, starts)]

        def visit(j: Any, load: Callable[[Any], Any]) -> None:
            emit_prefetch(builder, builder.gep(x, [builder.add(coming, builder.add(j, j))]))
            mid = self.load(self.place(1, j))
            values = (self._converted(load(self._address(row, j))) for row in rows)
            body(j, [builder.fsub(own, mid) for own in values])

        rest = builder.urem(length, index(self.count))
        whole = builder.sub(length, rest)
        with cgutils.for_range_slice(builder, index(0), whole, index(self.count)) as (j, _):
            visit(j, self.load)
        with builder.if_then(builder.icmp_signed(">", rest, index(0))):
            visit(whole, lambda address: self._load_some(address, rest))


@intrinsic
def dot_four(_context: Any, rows: Any, centre: Any, theta: Any, step: Any) -> Any:
    """Each centred row's product with θ, and then each one's with the step."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loop = _Loop(context, builder, signature, arguments)
        sums = [cgutils.alloca_once_value(builder, loop.vector(None)) for _ in range(8)]

        def body(j: Any, values: list[Any]) -> None:
            vectors = [loop.load(loop.place(argument, j)) for argument in (2, 3)]
            for k, total in enumerate(sums):
                added = loop.add_product(builder.load(total), values[k % 4], vectors[k // 4])
                builder.store(added, total)

        loop.run(body)
        results = [loop.lane_sum(builder.load(total)) for total in sums]
        return context.make_tuple(builder, signature.return_type, results)

    return types.UniTuple(centre.dtype, 8)(rows, centre, theta, step), generate


@intrinsic
def add_four(_context: Any, rows: Any, centre: Any, _factors: Any, sums: Any) -> Any:
    """Add each centred row, times its factor, to `sums`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loop = _Loop(context, builder, signature, arguments)
        factors = [loop.spread(factor) for factor in cgutils.unpack_tuple(builder, arguments[2])]

        def body(j: Any, values: list[Any]) -> None:
            total = loop.load(place := loop.place(3, j))
            for own, factor in zip(values, factors, strict=True):
                total = loop.add_product(total, own, factor)
            builder.store(total, place, align=1)

        loop.run(body)
        return context.get_dummy_value()

    return types.void(rows, centre, types.UniTuple(centre.dtype, 4), sums), generate
