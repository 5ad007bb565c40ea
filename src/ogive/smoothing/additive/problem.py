"""A dataset made ready for an additive fit: an axis for each column, and the rows on them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ogive.data.arrays import LARGEST
from ogive.data.batch import Batch
from ogive.data.blocks.block import COMPILE_FROM
from ogive.data.records import Records
from ogive.data.sources.partitions import PartitionedSource
from ogive.data.sources.source import MemorySource, Source
from ogive.data.threads import thread_map
from ogive.features.axes import Axis, FactorAxis, NumberAxis
from ogive.features.schema import Schema
from ogive.features.terms import Coded
from ogive.fitting.batches import explain_records, offsets_of
from ogive.fitting.dataset import Dataset
from ogive.fitting.learning import sampler
from ogive.fitting.problem import Problem
from ogive.fitting.settings import Settings
from ogive.fitting.targets import Targets
from ogive.penalties.penalty import Penalty
from ogive.smoothing.additive.bases import basis_of
from ogive.smoothing.additive.knots import number_axis
from ogive.smoothing.additive.nodes import NodeBlock, Tables, with_tables
from ogive.smoothing.additive.objective import AdditiveObjective
from ogive.smoothing.additive.structure import Structure
from ogive.smoothing.additive.terms import Term, Terms
from ogive.smoothing.additive.weights import are_repeats, weight_scale
from ogive.types import Array

_VALUES_OF_A_CELL = 4  # in the design: two for its curve, and more for pairs


class AdditiveProblem(Problem):
    """Its `schema` is the straight model's, which says how each column is read."""

    has_means = False  # since each shape has its counts

    def __init__(self, dataset: Dataset, settings: Settings, structure: Structure) -> None:
        self.structure = structure
        super().__init__(dataset, replace(settings, standardize=False))
        self._count_nodes()
        self.repeats = are_repeats(self.source, self.family.has_classes, dataset.reader.shares)
        self.scale = weight_scale(self.source, self.repeats)

    def _source(self, encode: Callable[..., Batch], stores_after: int = 0) -> Source:
        self.directions = self.structure.directions(self.schema)
        sample = self.sample
        if self.dataset.in_memory:  # the rows that a stream would keep, and so the same knots
            rows = sampler(self.dataset)(sample)
            sample = sample if len(rows) == len(sample) else sample[rows]
        self.axes = thread_map(partial(self._axis, _counted(sample)), range(self.schema.n_inputs))
        return self._on_axes()

    def _axis(self, sample: Records, column: int) -> Axis:
        term = self.schema.spans[column][0]
        if isinstance(term, Coded):
            return FactorAxis(term.factor)
        number = next(own for own in self.schema.numbers if own.name == term.name)
        values, has_gaps = number.values(sample.X), len(term.names) > 1
        values = np.where(np.abs(values) > LARGEST, np.nan, values)  # encoding will refuse them
        return number_axis(
            term.name, values, sample.weight, has_gaps, column not in self.directions
        )

    def _on_axes(self) -> Source:
        is_large = self.n_rows * len(self.axes) * _VALUES_OF_A_CELL >= COMPILE_FROM
        encode = partial(_encode, self.schema, self.axes, self.targets, self.outputs, is_large)
        parts = self.dataset.parts
        if isinstance(parts, Records):
            return MemorySource(encode(parts))
        return PartitionedSource(
            parts.map(encode, keep=True).stored(), encode(self.sample), self.n_rows
        )

    def _count_nodes(self) -> None:
        counts = self.source.sum(_node_weights)[0]
        self.counts = [counts[span] for span in _curves(self.axes).spans]

    def use_axes(self, axes: list[Axis]) -> None:
        self.axes = axes
        self.source = self._on_axes()
        self._count_nodes()

    def ordered_nodes(self, column: int) -> int:
        """How many of a monotone column's nodes are in its order. They come first."""
        axis = self.axes[column]
        return (
            axis.ordinary if isinstance(axis, NumberAxis) else len({*axis.factor.levels} - {None})
        )

    def curves(self) -> list[Term]:
        bases = map(basis_of, self.axes, self.counts, strict=True)
        return [Term((j,), (basis,)) for j, basis in enumerate(bases)]

    def objective(self, terms: Terms) -> AdditiveObjective:
        """With no penalty."""
        joint, source = self.joint, self.source.transformed(partial(with_tables, terms.tables))
        origin = np.pad(joint.origin[:, :1], ((0, 0), (0, terms.width - 1)))
        penalty, weight = Penalty(np.zeros(terms.width)), joint.total_weight
        rest = origin, self.scale, joint.unit, True
        own: dict[str, Any] = {"terms": terms, "constrained": frozenset(self.directions)}
        return AdditiveObjective(source, joint.loss, penalty, weight, *rest, **own)


def _curves(axes: Sequence[Axis]) -> Tables:
    return Tables.of([(j,) for j in range(len(axes))], [axis.size for axis in axes])


def _counted(records: Records) -> Records:
    """Without the rows that have no weight."""
    weight = records.weight
    return records if weight is None or weight.all() else records[np.flatnonzero(weight)]


def _encode(
    schema: Schema, axes: list[Axis], targets: Targets, outputs: int, is_large: bool, given: Records
) -> Batch:
    records, numbers = _counted(given), {number.name: number for number in schema.numbers}
    shape = len(axes), len(records)
    nodes, fractions = np.empty(shape, np.uint32), np.zeros(shape, np.float32)

    def place(j: int) -> None:
        axis = axes[j]
        if isinstance(axis, NumberAxis):
            values = numbers[axis.name].values(records.X)
            if (np.abs(values) > LARGEST).any():
                explain_records(schema, given)
            nodes[j], fractions[j] = axis.locate(values)
        else:
            nodes[j] = axis.nodes[axis.factor.read(records.X)[0]]
        np.minimum(nodes[j], axis.size - 1, out=nodes[j])  # kernels check no index

    thread_map(place, range(len(axes)))
    places = np.arange(len(given)) if records is given else np.flatnonzero(given.weight)
    lots, sloped = lots_of(given.first + places), fractions.any(axis=1)
    block = NodeBlock(nodes, fractions, sloped, lots, _curves(axes), is_large, len(records))
    y, weight = targets.encode(records)
    return Batch(
        block, y, weight, offsets_of(records, None, outputs, targets), count=records.weight
    )


def lots_of(rows: Array) -> Array:
    """A hash of each row's number, so that a sample is the same however the rows are parted."""
    mixed = rows.astype(np.uint64) + np.uint64(1)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        mixed *= np.uint64(multiplier)
        mixed ^= mixed >> np.uint64(31)
    return (mixed >> np.uint64(40)).astype(np.float32) / 2**24


def _node_weights(batch: Batch) -> Array:
    return batch.block.transposed_product(batch.weighted(np.ones((1, batch.block.n_rows))))
