"""The types that a fit can pass to each kernel, which `ogive compile` compiles ahead of time.

Other types would still be compiled when they are met. The tests fail if a kernel is missing here,
or if any fit that they run passes one types that are not listed.
"""

from collections.abc import Iterator
from importlib import import_module
from itertools import product
from pkgutil import iter_modules
from typing import Any

from numba import (
    boolean,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    types,
    uint8,
    uint16,
    uint32,
    uint64,
)

from ogive import kernels
from ogive.kernels.cache import KernelCache


def array(dtype: Any = float64, dimensions: int = 1) -> Any:
    return types.Array(dtype, dimensions, "C")


def fixed(dtype: Any = float64, dimensions: int = 1, layout: str = "C") -> Any:
    """A read-only array, which to Numba is another type."""
    return types.Array(dtype, dimensions, layout, readonly=True)


VECTOR, MATRIX, SINGLE_MATRIX = array(), array(float64, 2), array(float32, 2)
FLOATS = float64, float32
NUMBERS = *FLOATS, int8, int16, int32, int64, uint8, uint16, uint32, uint64  # of a dense X
TABLES = MATRIX, SINGLE_MATRIX

# Runs of arguments that several kernels take.
FLAT = [(fixed(x), int64) for x in NUMBERS]
DESIGNS = [types.Tuple([*x, int64, boolean, VECTOR, float64]) for x in FLAT]
INDICES = [(fixed(uint32), fixed(int32)), (fixed(uint64), fixed(int64))]
CSR = [(fixed(values), *indices) for values, indices in product(FLOATS, INDICES)]
CODING = fixed(uint32, 2), int64, fixed(uint64)
JOBS = [(int64, fixed(y), fixed(), fixed(), VECTOR) for y in (uint8, float64)]

_PASSES = [(*x, int64, VECTOR, VECTOR, VECTOR, *job, MATRIX) for x, job in product(FLAT, JOBS)]
_PASSES += [
    (fixed(float32), int64, int64, VECTOR, *[array(float32)] * 2, *job, MATRIX) for job in JOBS
]
_COLUMN_SUMS = [(*x, int64, VECTOR, MATRIX, MATRIX) for x in FLAT]
_GATHERS = [(*x, array(int64), VECTOR, float64, VECTOR, out) for x, out in product(FLAT, TABLES)]
_SUMS = [(*x, table, table) for x, table in product(CSR, TABLES)]
_RUNS = fixed(uint32, 2), fixed(float64, 3), int64
_CURVATURE = SINGLE_MATRIX, array(float32), array(float32)
_COLUMNS = types.Tuple(
    [SINGLE_MATRIX, fixed(uint32), array(int64), array(float32), array(uint64), *[array(int64)] * 2]
)
_MODEL = types.Tuple([SINGLE_MATRIX, SINGLE_MATRIX, MATRIX, MATRIX, MATRIX, VECTOR])
_STATE = types.Tuple([VECTOR, SINGLE_MATRIX, VECTOR])
_NODES = fixed(uint32, 2), fixed(float32, 2), fixed(boolean), fixed(int64, 2), int64

SIGNATURES: dict[str, list[tuple[Any, ...]]] = {
    "coded.add_effects": [(*CODING, fixed(), VECTOR)],
    "coded.level_gram": [(*CODING, MATRIX, MATRIX)],
    "coded.level_hessian_product": [(*CODING, float64, fixed(), fixed(), VECTOR)],
    "coded.sum_by_level": [(*CODING, fixed(), VECTOR)],
    "dense.column_major_pass": _PASSES,
    "dense.column_major_sums": _COLUMN_SUMS,
    "dense.gather_columns": _GATHERS,
    "dense.gather_rows": _GATHERS,
    "dense.row_major_pass": _PASSES,
    "dense.row_major_sums": _COLUMN_SUMS,
    "interleaved.centred_solve": [(*[SINGLE_MATRIX] * 2, int64, *[SINGLE_MATRIX] * 2)],
    "interleaved.products": [(*x, MATRIX, MATRIX) for x in CSR],
    "interleaved.softmax_hessian_product": [
        (*x, float64, *_CURVATURE, SINGLE_MATRIX, SINGLE_MATRIX) for x in CSR
    ],
    "interleaved.square_sums": _SUMS,
    "interleaved.sums": _SUMS,
    "nodes.interpolate": [(*_NODES, VECTOR, VECTOR)],
    "nodes.node_pass": [(types.Tuple([*_NODES, int64]), VECTOR, VECTOR, *job) for job in JOBS],
    "nodes.spread": [(*_NODES, VECTOR, VECTOR)],
    "link_rows.link_derivatives": [(boolean, VECTOR, VECTOR, MATRIX)],
    "logit_rows.logit_derivatives": [(VECTOR, VECTOR, MATRIX)],
    "panels.weighted_sums": [(*CODING, MATRIX, fixed(), MATRIX, MATRIX)],
    "products.dot_lines": [(design, boolean, MATRIX, MATRIX) for design in DESIGNS],
    "products.sum_lines": [(design, boolean, fixed(float64, 2), MATRIX) for design in DESIGNS],
    "rounded.round_rows": [
        (fixed(x, 2, layout), VECTOR, VECTOR, VECTOR, array(int8, 2), VECTOR)
        for x, layout in product((float64, int64, uint64), "CFA")
    ],
    "rounded.rounded_pass": [
        (array(int8, 2), float64, array(float32), VECTOR, VECTOR, array(float32))
    ],
    "shapes.add_shapes": [
        (array(uint64, 2), MATRIX, array(uint64, 2), VECTOR, array(uint64), MATRIX)
    ],
    "shapes.locate_values": [
        (MATRIX, array(uint64), MATRIX, array(uint64), array(uint64, 2), MATRIX)
    ],
    "single.softmax_pass": [
        (design, array(float32, 3), int64, fixed(uint8), fixed(), float64, MATRIX)
        for design in DESIGNS
    ],
    "softmax.softmax_gradient": [
        (fixed(float64, 2), fixed(y), VECTOR, MATRIX) for y in (uint8, uint16, uint32)
    ],
    "softmax.softmax_movement": [(fixed(float64, 2), fixed(float64, 2), VECTOR)],
    "softmax.softmax_shares": [(fixed(float64, 2), boolean, MATRIX)],
    "sparse.pack_rows": [
        (*x, array(int64), array(uint32), array(float32), array(uint32)) for x in CSR
    ],
    "sparse.packed_hessian_product": [
        (
            array(float32),
            array(uint32),
            array(int64),
            array(uint32),
            array(float32),
            VECTOR,
            float64,
            VECTOR,
        )
    ],
    "sparse.sparse_gram": [(*x, fixed(), MATRIX) for x in CSR],
    "sparse.sparse_hessian_product": [(*x, VECTOR, fixed(), VECTOR) for x in CSR],
    "sparse.sparse_moments": [(*x, fixed(), MATRIX) for x in CSR],
    "sparse.sparse_pass": [(*x, VECTOR, VECTOR, *job) for x, job in product(CSR, JOBS)],
    "splines.add_gram": [(*_RUNS, fixed(), MATRIX)],
    "splines.add_products": [(*_RUNS, VECTOR, VECTOR)],
    "splines.add_quadratic_forms": [(*_RUNS, MATRIX, VECTOR)],
    "splines.add_sums": [(*_RUNS, fixed(float64, 2), MATRIX)],
    "splines.fill_run": [(fixed(), VECTOR, array(float64, 3), array(uint32), MATRIX)],
    "sweeps.extrapolate": [(_STATE, _STATE, SINGLE_MATRIX, float64)],
    "sweeps.gram_sweeps": [(MATRIX, VECTOR, MATRIX, VECTOR, VECTOR, float64, int64)],
    "sweeps.model_value": [(_MODEL, _STATE)],
    "sweeps.sweep": [(_COLUMNS, _MODEL, _STATE, int64, float64)],
    "sweeps.weigh_columns": [(_COLUMNS, fixed(x), SINGLE_MATRIX, MATRIX) for x in FLOATS],
    "triangle.add_outer": [(MATRIX, int64, VECTOR, float64)],
    "triangle.backward_solve": [(MATRIX, VECTOR)],
    "triangle.forward_solve": [(MATRIX, VECTOR)],
}


def every_kernel() -> Iterator[tuple[Any, KernelCache]]:
    """Each one in this package, with its cache, whose `name` is its key above."""
    for found in iter_modules(kernels.__path__):
        module = import_module(f"{kernels.__name__}.{found.name}")
        for own in list(vars(module).values()):
            cache = getattr(own, "_cache", None)
            if isinstance(cache, KernelCache) and own.__module__ == module.__name__:
                yield own, cache
