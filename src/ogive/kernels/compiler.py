"""The one way that kernels are compiled, and the machine operations that Numba lacks."""

from collections.abc import Callable
from typing import Any

from ogive.collector import uncollected

with uncollected():
    import numba
    from llvmlite import ir
    from numba.core import cgutils
    from numba.extending import intrinsic

from ogive.kernels.cache import KernelCache

# Reordered sums and fused multiply-adds let loops vectorise. The other fastmath flags would
# assume away NaN, which is how a pass notices bad data.
OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}

try:
    from ogive.kernels.pipeline import Pipeline
except ImportError:  # Numba has moved its private classes
    _PIPELINE = {}
else:
    _PIPELINE = {"pipeline_class": Pipeline}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a serial loop that releases the GIL. `data.threads` supplies the threads.

    It must not return an array. Numba runs Python code to hand one back, and a Ctrl-C that arrives
    there comes out as a SystemError.
    """
    dispatcher = numba.njit(nogil=True, **_PIPELINE, **OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **OPTIONS)(function)


@intrinsic
def float_from_bits(_context: Any, bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.DoubleType())

    return numba.float64(numba.int64), generate


@intrinsic
def bits_from_float(_context: Any, value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.IntType(64))

    return numba.int64(numba.float64), generate


def emit_prefetch(builder: Any, address: Any) -> None:
    """Write the instruction that starts to load this address into the cache."""
    address = builder.bitcast(address, cgutils.voidptr_t)
    flags = [cgutils.int32_t(value) for value in (0, 3, 1)]  # read, keep, data
    kind = ir.FunctionType(ir.VoidType(), [address.type] + [cgutils.int32_t] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, *flags])


@intrinsic
def prefetch(_context: Any, array: Any, index: Any) -> Any:
    """Start to load array[index] into the cache. An index past the end is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        emit_prefetch(builder, builder.gep(data, [arguments[1]]))
        return context.get_dummy_value()

    return numba.void(array, index), generate
