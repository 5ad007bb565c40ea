"""Data that comes in parts, which are never all in this process's memory at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ogive.data.batch import Batch
from ogive.data.sources.source import Batches, MemorySource, Source

Step = Callable[[Any], Any]


class Partitions(ABC):
    """Each part starts as a `Records`, and goes through the steps that `map` has added.

    A step may return None for a part that has no rows left.
    """

    n_rows: int
    head: Any  # a `Records` with some of the first rows

    @abstractmethod
    def sum[Result](self, function: Callable[[Any], Result]) -> Result:
        """One pass, whose results are added in a fixed order."""

    @abstractmethod
    def map(self, function: Step, keep: bool = False) -> Partitions:
        """`keep` asks for the results to be stored, where there is room for them."""


def through(steps: tuple[Step, ...], part: Any) -> Any:
    for step in steps:
        if part is not None:
            part = step(part)
    return part


def add_present(*results: Any) -> Any:
    present = [result for result in results if result is not None]
    return sum(present[1:], present[0]) if present else None


class PartitionedSource(Source):
    def __init__(self, batches: Partitions, sample: Batch, n_rows: int) -> None:
        self.batches, self.kept, self.n_rows = batches, sample, n_rows
        self.example, self.has_offsets = sample.block, sample.offset is not None
        self.width = sample.block.width
        self.pass_cost = sample.block.pass_cost * n_rows / sample.block.n_rows

    def sum[Result](self, function: Callable[[Batch], Result]) -> Result:
        return self.batches.sum(partial(_on_threads, function))

    def map(self, function: Callable[[Batch], Batch]) -> Batches:
        return PartitionedSource(self.batches.map(function, keep=True), self.kept, self.n_rows)

    def sample(self, size: int) -> Batch:
        return MemorySource(self.kept).sample(size)

    def transformed(self, function: Callable[[Batch], Batch]) -> Source:
        batches = self.batches.map(function, keep=True)
        return PartitionedSource(batches, function(self.kept), self.n_rows)


def _on_threads[Result](function: Callable[[Batch], Result], batch: Batch) -> Result:
    with np.errstate(all="ignore"):
        return MemorySource(batch).sum(function)
