"""The bins in which `Model.drift` counts a column or a score."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ogive.data.table import Table, is_missing
from ogive.data.values import level_name
from ogive.errors import listed
from ogive.features.inputs import Factor, Number, Text
from ogive.features.schema import Schema
from ogive.features.terms import Words
from ogive.model.deciles import decile_histograms
from ogive.parameters import Parameters
from ogive.types import Array

Reader = Number | Factor | Text
SCORE = "(score)"
MOST_COLUMNS = 1000  # of a model whose columns are compared. A wider one has only its score.
_MOST_LEVELS, _POOLS = 30, 20  # more levels than the first are pooled into at most the second
_MOST_SCORES = 30


def readers(schema: Schema) -> dict[str, Reader]:
    """How each column that can be compared is read."""
    if schema.picture is not None or schema.n_inputs > MOST_COLUMNS:
        return {}
    if schema.terms is None:
        return {name: Number(name) for name in schema.inputs}
    texts = [term.text for term, _ in schema.of_kind(Words)]
    every: list[Reader] = [*schema.numbers, *schema.factors, *texts]
    known = {own.name: own for own in every}
    return {name: known[name] for name in schema.inputs if name in known}


def score_names(model: Parameters) -> list[str]:
    if not 1 < model.outputs <= _MOST_SCORES:
        return [SCORE]
    labels = map(level_name, model.classes.tolist() or range(model.outputs))
    return [f"(score: {label})" for label in labels]


def scores_of(model: Parameters, z: Array) -> Array:
    """(scores, rows): the linear predictor, or among several classes their probabilities."""
    if z.ndim == 1:
        return z[None]
    values = model.family.probabilities(z) if model.family.has_classes else z
    return values.T if model.outputs <= _MOST_SCORES else values.max(axis=1)[None]


def edges_of(values: Array, weight: Array | None) -> Array:
    return decile_histograms([values], weight)[0].edges


@dataclass(frozen=True, eq=False)
class Binning:
    """Of a number. Every binning's last two slots are for unseen and for missing values."""

    edges: Array
    reader: Any = None  # None for a score

    @classmethod
    def of(cls, reader: Reader | None, edges: Array) -> Binning:
        kinds: dict[type, type[Binning]] = {Factor: LevelBinning, Text: TextBinning}
        return kinds.get(type(reader), cls)(edges, reader)

    @property
    def size(self) -> int:
        return len(self.edges) + 3

    @property
    def labels(self) -> list[str]:
        if not len(self.edges):
            return ["any value"]
        if self.reader is not None and self.reader.date:
            cuts = [str(np.datetime64(int(day // 1), "D")) for day in self.edges.clip(-1e6, 3e6)]
        else:
            spelled = ([f"{edge:.{digits}g}" for edge in self.edges] for digits in (5, 8, 17))
            cuts = next(own for own in spelled if len(set(own)) == len(own))
        return [f"<= {cuts[0]}", *(f"({a}, {b}]" for a, b in pairwise(cuts)), f"> {cuts[-1]}"]

    def slots(self, table: Table) -> Array:
        return self.slots_of(self.reader.values(table))

    def slots_of(self, values: Array) -> Array:
        """A few comparisons take a fifth of the time of a binary search."""
        slots = np.isnan(values).view(np.uint8) * np.uint8(self.size - 1)
        for edge in self.edges:
            slots += (values > edge).view(np.uint8)
        return slots


class LevelBinning(Binning):
    """A bin for each level. With many, levels of like frequency are pooled, against noise."""

    @cached_property
    def by_level(self) -> Array:
        shares = np.array(self.reader.shares)
        known = np.flatnonzero([level is not None for level in self.reader.levels])
        bins = np.arange(len(known))
        if len(known) > _MOST_LEVELS:
            known = known[np.argsort(-shares[known], kind="stable")]
            pools = (np.cumsum(shares[known]) - shares[known]) * _POOLS // 1
            bins = np.unique(pools, return_inverse=True)[1]
        count = bins.max(initial=-1) + 1
        slots = np.full(len(shares) + 1, count + 1, np.uint8)
        slots[known], slots[-1] = bins, count
        return slots

    @property
    def size(self) -> int:
        return int(self.by_level[-1]) + 2

    @property
    def labels(self) -> list[str]:
        members = (np.flatnonzero(self.by_level == slot) for slot in range(self.size - 2))
        names = ([self.reader.levels[j] for j in own] for own in members)
        return [own[0] if len(own) == 1 else listed(own) for own in names]

    @property
    def training_shares(self) -> Array:
        return np.bincount(self.by_level[:-1], self.reader.shares, self.size)

    def slots(self, table: Table) -> Array:
        codes, unseen = self.reader.read(table)
        slots = self.by_level.take(codes)
        if None in unseen:
            slots[is_missing(table.column(self.reader.name))] = self.size - 1
        return slots


class TextBinning(Binning):
    """Text counts as unseen if it has no known word."""

    @property
    def labels(self) -> list[str]:
        return ["known words"]

    def slots(self, table: Table) -> Array:
        unseen = np.diff(self.reader.read(table).indptr) == 0
        return np.where(is_missing(table.column(self.reader.name)), 2, unseen).astype(np.uint8)
