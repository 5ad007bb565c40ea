"""What the engine needs from a matrix of rows, however it is stored."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from ogive.data.threads import total
from ogive.kernels.formulas import PREDICTOR
from ogive.types import Array, Rows

# With fewer stored values than this, loading Numba costs more than its kernels save.
COMPILE_FROM = 500_000
TILE_VALUES = 1 << 18

Totals = tuple[float, float, float]  # of a pass: the loss, the movement and the largest change of z


class Job(NamedTuple):
    """What a kernel pass is to work out. See `kernels.scoring.score`."""

    formula: int
    y: Array
    weight: Array
    offset: Array
    out: Array  # takes the gradient, or the linear predictor


@dataclass
class Bordered:
    """The symmetric matrix [[head, borderᵀ], [border, diag(tail)]]."""

    head: Array
    border: Array
    tail: Array

    def __add__(self, other: Bordered) -> Bordered:
        return Bordered(self.head + other.head, self.border + other.border, self.tail + other.tail)

    def __mul__(self, factor: float) -> Bordered:
        if factor == 1:
            return self
        return Bordered(factor * self.head, factor * self.border, factor * self.tail)

    def dense(self) -> Array:
        return np.block([[self.head, self.border.T], [self.border, np.diag(self.tail)]])


class Block(ABC):
    """Rows of the design matrix [constant, X − centre].

    The constant is 1, or 0 in a model with no intercept, so coefficients always have the shape
    (outputs, width) with the intercept first. Values for rows have the shape (outputs, rows).

    A new storage sets the attributes and implements the abstract methods, and `as_block` returns
    it. The other methods have defaults, which it may replace with quicker ones.
    """

    n_rows: int
    width: int
    constant: float
    centre: Array
    compiled: bool  # whether to use kernels: decided once, for the whole data
    pass_cost: float  # the time for one pass, in units of one dense value read
    is_sparse = False
    threaded = True  # whether ranges of its rows gain from our threads
    gains_in_single = False  # whether a pass for one output is quicker in float32
    tail = 0  # how many last columns are the levels of one large factor

    @abstractmethod
    def gram_cost(self) -> float:
        """The time for `gram`, in the units of `pass_cost`."""

    @abstractmethod
    def rows(self, rows: Rows) -> Self:
        """Some rows, sharing memory with this block when they are a range."""

    @abstractmethod
    def columns(self, columns: Array) -> Block:
        """The constant and some columns of X."""

    @abstractmethod
    def dense(self, dtype: Any = np.float64) -> Array:
        """The design matrix as a new array."""

    @abstractmethod
    def product(self, theta: Array) -> Array:
        """θ·Xᵀ, the linear predictor."""

    @abstractmethod
    def transposed_product(self, by_row: Array) -> Array:
        """by_row·X."""

    @abstractmethod
    def moments(self, h: Array) -> Array:
        """h·X and h·X² (squared by element), stacked."""

    @abstractmethod
    def gram(self, h: Array, rows: Array | None = None, dtype: Any = np.float64) -> Array:
        """Xᵀ·diag(h)·X over all rows, or these. `dtype` is the least precision that will do."""

    def sums(self, by_row: Array, h: Array) -> tuple[Array, Array]:
        """`transposed_product` and `moments` for a block of any size, which may read it once."""
        tiles = [(self.rows(rows), rows) for rows in self.tiles(len(by_row))]
        products = total(tile.transposed_product(by_row[:, rows]) for tile, rows in tiles)
        return products, total(tile.moments(h[:, rows]) for tile, rows in tiles)

    def kernel_pass(self, theta: Array, step: Array | None, job: Job) -> Totals:
        """Run this storage's kernel, for one output. θ may be float32 if it `gains_in_single`."""
        raise NotImplementedError

    def bordered_gram(self, h: Array, rows: Array | None = None) -> Bordered:
        """`gram` for a block that has a `tail`."""
        raise NotImplementedError

    def resident(self, values: Array | None) -> Any:
        """Values for these rows, where the block's products are made."""
        return values

    def without_repeats(self) -> Block:
        """With no entry stored in two parts, whose squares `moments` would take apart."""
        return self

    def by_column(self) -> Any:
        """X − centre in CSC form, with no entry given twice."""
        return self.sparse().tocsc()[:, 1:]

    def linear_predictor(self, theta: Array) -> Array:
        """`product` for a block of any size."""
        if not self.compiled:
            return self.product(theta)
        if len(theta) > 1:
            return np.concatenate(
                [self.rows(rows).product(theta) for rows in self.tiles(len(theta))], axis=1
            )
        z = np.empty((1, self.n_rows))
        self.kernel_pass(theta[0], None, Job(PREDICTOR, NO_LABELS, NO_NUMBERS, NO_NUMBERS, z[0]))
        return z

    def sparse(self) -> Any:
        """The design matrix in CSR form."""
        return csr_array(self.dense())

    def extremes(self) -> Array:
        """The least and the greatest value in each column of the design, stacked."""
        tiles = (self.rows(rows).dense() for rows in self.dense_tiles())
        ends = np.array([(tile.min(axis=0), tile.max(axis=0)) for tile in tiles])
        return np.stack([ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)])

    def tiles(self, outputs: int = 1) -> list[slice]:
        """Ranges of rows that are small enough for `product` and its kin."""
        return [slice(0, self.n_rows)]

    def dense_tiles(self, outputs: int = 1) -> list[slice]:
        """Ranges of rows that are small enough for `dense`."""
        return tall_ranges(self.n_rows, self.width * outputs)


def ranges(n: int, most: int) -> list[slice]:
    """Cut 0..n into nearly equal ranges of at most `most`."""
    count = max(1, -(-n // max(most, 1)))
    return [slice(n * i // count, n * (i + 1) // count) for i in range(count)]


def tall_ranges(n: int, width: int) -> list[slice]:
    """Tiles that fit the cache where they can, and are tall enough to pay for their Gram matrix."""
    return ranges(n, max(TILE_VALUES // 2 // width, min(3 * width, 2048)))


def read_only(array: Array) -> Array:
    """Numba compiles writable and read-only arrays apart, so kernels get only the latter."""
    view = array.view()
    view.flags.writeable = False
    return view


# Kernels take an empty array where there are no targets, weights or offsets.
NO_NUMBERS, NO_LABELS = read_only(np.empty(0)), read_only(np.empty(0, np.uint8))
