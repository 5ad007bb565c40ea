"""Where rows live. A pass is a function of one batch whose results add up."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.block import Block, ranges
from ogive.data.threads import CORES, map_jobs, stop_if_abandoned, thread_map, total
from ogive.types import Array

_COST_PER_THREAD = 600_000  # less work than this does not pay for waking a thread


class Batches(ABC):
    @abstractmethod
    def sum[Result](self, function: Callable[[Batch], Result]) -> Result:
        """Add up the function's results in a fixed order. Lists add up by joining."""

    @abstractmethod
    def map(self, function: Callable[[Batch], Batch]) -> Batches:
        """Changed batches, to be summed over many times."""


class Source(Batches):
    """Batches whose size is known, and which can be sampled."""

    n_rows: int
    width: int
    pass_cost: float  # as a block's, for all the rows
    example: Block  # some of the rows, which tell the width, the centre and the costs
    in_memory = False
    has_offsets: bool

    @abstractmethod
    def sample(self, size: int) -> Batch:
        """About `size` rows in memory. Each half of them spans the whole source."""

    @abstractmethod
    def transformed(self, function: Callable[[Batch], Batch]) -> Source:
        """The same rows with other columns, targets or weights."""

    def each[Result](self, function: Callable[[Any], Result], jobs: Sequence[Any]) -> list[Result]:
        """Run whole fits on these rows. Small ones would only fight over the interpreter."""
        if not self.in_memory or self.pass_cost < _COST_PER_THREAD / 4:
            return list(map(function, jobs))
        return (map_jobs if self.pass_cost > 8 * _COST_PER_THREAD else thread_map)(function, jobs)

    @cached_property
    def gram_cost(self) -> float:
        return self.example.gram_cost() * self.n_rows / self.example.n_rows


class ThreadedBatches(Batches):
    def __init__(self, parts: list[Batch]) -> None:
        self.parts = parts

    def sum[Result](self, function: Callable[[Batch], Result]) -> Result:
        stop_if_abandoned()
        if len(self.parts) == 1:
            return function(self.parts[0])
        return total(thread_map(function, self.parts))

    def map(self, function: Callable[[Batch], Batch]) -> Batches:
        return ThreadedBatches(thread_map(function, self.parts))


class MemorySource(ThreadedBatches, Source):
    """One batch, cut into a range for each core."""

    in_memory = True

    def __init__(self, batch: Batch) -> None:
        self.batch, self.example, block = batch, batch.block, batch.block
        self.n_rows, self.width, self.pass_cost = block.n_rows, block.width, block.pass_cost
        self.has_offsets, self.parts = batch.offset is not None, [batch]
        if block.threaded and (count := int(min(CORES, block.pass_cost // _COST_PER_THREAD))) > 1:
            self.parts = [batch.rows(r) for r in ranges(self.n_rows, -(-self.n_rows // count))]

    def sample(self, size: int) -> Batch:
        return self.batch.rows(spread_rows(self.n_rows, size))

    def transformed(self, function: Callable[[Batch], Batch]) -> Source:
        return MemorySource(function(self.batch))


def spread_rows(n: int, size: int) -> Array:
    """One row from each of `size` equal stretches: first the even stretches, then the odd.

    Rows are often sorted or periodic, so the place within a stretch is random, but seeded.
    """
    size = min(size, n)
    stretch = np.concatenate([np.arange(0, size, 2), np.arange(1, size, 2)])
    first, end = stretch * n // size, (stretch + 1) * n // size
    return first + (np.random.default_rng(0).random(size) * (end - first)).astype(np.intp)
