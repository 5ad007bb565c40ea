"""Count rows in each bin of each column, and set the counts beside a reference's."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ogive.data import frames
from ogive.data.sources.source import spread_rows
from ogive.data.table import Levels, Table
from ogive.errors import Either, InputError, Message, Option
from ogive.features.inputs import MISSING, Number
from ogive.job.drift.parts import Part, Parts
from ogive.job.drift.result import Compared, Drift
from ogive.model.binning import Binning, LevelBinning, edges_of, readers, score_names
from ogive.model.reference import LEAST_ROWS, scores_for
from ogive.parameters import Histogram, Reference
from ogive.types import Array

_MOST_GROUPS = 2000
_SAMPLED_VALUES, _LEAST_SAMPLE = 4_000_000, 4000  # from which a reference's bins are chosen
_GIVE_ROWS = Either(
    "Give the training rows as reference=, or keep their histograms with with_reference(rows).",
    Message("Give the training rows with {}.", Option("reference", "DATA")),
)


@dataclass
class Counts:
    """By group: its rows, its sum of squared weights, and the weight in each binning's slots."""

    groups: dict[str, Array] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)  # of the binnings that were counted

    def add(self, other: Counts) -> None:
        self.names = other.names
        for label, own in other.groups.items():
            self.groups[label] = self.groups.get(label, 0) + own
        _require_few(len(self.groups))

    def by_name(self, counts: Array, binnings: dict[str, Binning]) -> dict[str, Array]:
        """`counts` is one group's or a sum of them, or has such a row for each group."""
        ends = np.cumsum([2, *(binnings[name].size for name in self.names)])
        return dict(zip(self.names, np.split(counts, ends, axis=-1)[1:-1], strict=True))


def _require_few(count: int) -> None:
    if count > _MOST_GROUPS:
        template = "`by` has over {:,} values or periods. Use longer periods, or wider groups."
        raise InputError(Message(template, _MOST_GROUPS))


def _counted(model: Any, binnings: dict[str, Binning], part: Part) -> Counts:
    n, weight = part.inputs.shape[0], part.weight
    groups = Levels(np.zeros(n, np.intp), [""]) if part.groups is None else part.groups
    used = np.flatnonzero(groups.totals(None))
    _require_few(len(used))
    places = np.zeros(len(groups.values) + 1, np.intp)
    places[used] = np.arange(len(used))
    codes = None if len(used) == 1 else places[groups.codes]

    def tallied(slots: Array, size: int, weight: Array | None) -> Array:
        cells = slots if codes is None else codes * size + slots
        return np.bincount(cells, weight, len(used) * size).reshape(-1, size)

    slots: dict[str, Array] = {}
    if (names := score_names(model))[0] in binnings:
        scores = zip(names, scores_for(model, part.inputs), strict=True)
        slots |= {name: binnings[name].slots_of(own) for name, own in scores}
    if isinstance(part.inputs, Table):
        slots |= {name: own.slots(part.inputs) for name, own in binnings.items() if own.reader}
    rows = tallied(zeros := np.zeros(n, np.uint8), 1, None)
    columns = [rows, rows if weight is None else tallied(zeros, 1, np.square(weight))]
    columns += [tallied(own, binnings[name].size, weight) for name, own in slots.items()]
    found, labels = Counts(names=list(slots)), [*groups.names, MISSING]
    for code, own in zip(used, np.hstack(columns, dtype=float), strict=True):
        found.groups[labels[code]] = found.groups.get(labels[code], 0) + own
    return found


def _count(parts: Parts, binnings: dict[str, Binning]) -> Counts:
    counts = Counts()
    for own in parts.map(partial(_counted, parts.model, binnings)):
        counts.add(own)
    if not any(own[1] for own in counts.groups.values()):
        raise InputError("There are no rows to compare, or none has a weight above zero.")
    return counts


def _numbers(model: Any, size: int, part: Part) -> tuple[dict[str, Array], Array]:
    """The scores and numeric columns of an even sample, and the weight that each row stands for."""
    rows = np.sort(spread_rows(n := part.inputs.shape[0], size))
    inputs = part.inputs if len(rows) == n else part.inputs[rows]
    values = dict(zip(score_names(model), scores_for(model, inputs), strict=True))
    for name, own in readers(model.schema).items() if isinstance(inputs, Table) else ():
        if isinstance(own, Number):
            values[name] = own.values(inputs)
    return values, n / len(rows) * (
        np.ones(len(rows)) if part.weight is None else part.weight[rows]
    )


def reference_of(parts: Parts) -> Reference:
    """One pass samples the rows to place the bins, and a second counts them all."""
    model, kept, weight, stride = parts.model, dict[str, Array](), np.empty(0), 1
    known = readers(model.schema)
    most = max(_SAMPLED_VALUES // (len(known) + model.outputs), _LEAST_SAMPLE)
    size = most // getattr(parts.data, "npartitions", 1) + 1
    for values, own in parts.map(partial(_numbers, model, size)):
        kept = {name: np.r_[kept.get(name, []), new[::stride]] for name, new in values.items()}
        weight = np.r_[weight, own[::stride]]
        if len(weight) > 2 * most:  # an odd stride keeps no step with rows that alternate
            kept, weight = {name: v[::3] for name, v in kept.items()}, weight[::3]
            stride *= 3
    if np.count_nonzero(weight) < LEAST_ROWS:
        raise InputError(f"A reference needs at least {LEAST_ROWS} rows, to have deciles.")
    edges = {name: edges_of(own, weight if np.ptp(weight) else None) for name, own in kept.items()}
    every = dict.fromkeys(score_names(model)) | known
    binnings = {name: Binning.of(own, edges.get(name, np.empty(0))) for name, own in every.items()}
    counts = _count(parts, binnings)
    total = np.sum(list(counts.groups.values()), axis=0)
    found = {
        name: Histogram(binnings[name].edges, own / own.sum())
        for name, own in counts.by_name(total, binnings).items()
    }
    scores = tuple(found.pop(name) for name in score_names(model))
    return Reference(found, scores, int(total[0]), parts.weights is not None)


def compared(parts: Parts, reference: Reference | None) -> Drift:
    model, notes = parts.model, list[str]()
    if reference is None:
        cause = (
            "This model has no histograms of its training rows: its file is from an earlier "
            "release, or it was fitted on an array or on few rows. "
        )
        raise InputError(Message(cause + "{}", _GIVE_ROWS))
    old = dict(zip(score_names(model), reference.scores, strict=False))
    if not old:
        cause = "The score is not compared, since the model was changed after its fit. "
        notes.append(Message(cause + "{}", _GIVE_ROWS))
    binnings = {name: Binning(own.edges) for name, own in old.items()}
    for name, reader in readers(model.schema).items():
        if name in reference.columns:
            old[name] = reference.columns[name]
            binnings[name] = Binning.of(reader, old[name].edges)
        elif isinstance(binning := Binning.of(reader, np.empty(0)), LevelBinning):
            binnings[name], old[name] = binning, Histogram(binning.edges, binning.training_shares)
    counts = _count(parts, binnings)
    if not counts.names:
        raise InputError(notes[0])
    if set(counts.names) <= set(score_names(model)):
        notes.append("Columns are compared only if they are dense, at most 1,000, and not pixels.")
    if reference.weighted and parts.weights is None:
        notes.append(Message("The reference was weighted, but these rows are not. Add `weights`."))
    labels = sorted(counts.groups, key=_place) if parts.by is not None else []
    total = np.sum(list(counts.groups.values()), axis=0)
    table = np.array([total, *(counts.groups[label] for label in labels)])
    columns = {
        name: Compared(binnings[name], old[name].shares, own)
        for name, own in counts.by_name(table, binnings).items()
    }
    by = parts.by if isinstance(parts.by, str) else getattr(parts.by, "name", None)
    if isinstance(parts.by, str) and by in columns:
        notes.append(f"{by!r} makes the groups, so it is compared only over all the rows.")
        columns[parts.by].counts[1:] = np.nan
    sizes = table[:, 0], table[:, 1], reference.rows
    name = by if isinstance(by, str) and by else "by"
    return Drift(columns, name, labels, *sizes, notes, frames.maker_like(parts.data))


def _place(label: str) -> tuple[bool, float, str]:
    """Numbers by their size, other labels by their spelling, and the missing last."""
    is_number = label.lstrip("-").replace(".", "", 1).isdecimal()
    return label == MISSING, float(label) if is_number else np.inf, label


def drift(model: Any, data: Any, by: Any, period: str | None, old: Any, weights: Any) -> Drift:
    parts = Parts(model, data, by, period, weights)
    if old is None:
        return compared(parts, model.reference)
    named = weights if isinstance(weights, str) else None
    return compared(parts, reference_of(Parts(model, old, weights=named)))
