"""Data that comes in parts, which are never all in this process's memory at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ogive.data.batch import Batch
from ogive.data.sources.lockstep import in_lockstep, served
from ogive.data.sources.source import Batches, MemorySource, Source

Step = Callable[[Any], Any]
Chain = tuple[Step, ...]


class Partitions(ABC):
    """Each part starts as a `Records`, and goes through the steps that `map` has added.

    A step may return None for a part that has no rows left.
    """

    n_rows: int
    head: Any  # a `Records` with some of the first rows

    def sum[Result](self, function: Callable[[Any], Result]) -> Result:
        """One pass, whose results are added in a fixed order."""
        return served(self.map(function), _totals)

    @abstractmethod
    def map(self, function: Step, keep: bool = False) -> Partitions:
        """`keep` asks for the results to stay in the memory of any workers that hold the parts."""

    def stored(self, after: int = 0) -> Partitions:
        """Parts that are read from files are copied to disk, once so many passes have gone by."""
        return self

    @abstractmethod
    def route(self) -> tuple[Hashable, Chain]:
        """Where a pass would read the parts now, and the steps that they have yet to go through."""

    @abstractmethod
    def totals(self, chains: Sequence[Chain]) -> list[Any]:
        """One pass from the start of `route`, which adds up the results of each chain of steps."""


def _totals(requests: list[Partitions]) -> list[Any]:
    """Each one's sum, in one pass for all those that read the same parts."""
    routes, results = [own.route() for own in requests], dict[int, Any]()
    for origin in dict.fromkeys(origin for origin, _ in routes):
        alike = [k for k, route in enumerate(routes) if route[0] == origin]
        totals = requests[alike[0]].totals([routes[k][1] for k in alike])
        results.update(zip(alike, totals, strict=True))
    return [results[k] for k in range(len(requests))]


def sharing_passes[Result](function: Callable[[Any], Result], jobs: Sequence[Any]) -> list[Result]:
    """Run whole fits, so that one pass over the parts serves them all."""
    return in_lockstep(function, jobs, _totals)


@dataclass
class Results:
    """One for each chain."""

    values: list[Any]

    def __add__(self, other: Results) -> Results:
        return Results(list(map(add_present, self.values, other.values, strict=True)))


def through_each(chains: Sequence[Chain], part: Any) -> Results:
    """The steps that chains begin with in common are taken once."""
    values, branches = [part] * len(chains), dict[int, list[int]]()
    for k, chain in enumerate(chains):
        if chain and part is not None:
            branches.setdefault(id(chain[0]), []).append(k)
    for alike in branches.values():
        found = through_each([chains[k][1:] for k in alike], chains[alike[0]][0](part))
        for k, value in zip(alike, found.values, strict=True):
            values[k] = value
    return Results(values)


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
