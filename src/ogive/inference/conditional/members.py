"""From the rows of a problem to the members of its sets, with what belongs to a whole set."""

from dataclasses import dataclass, replace

import numpy as np

from ogive.data.distinct import combinations, distinct
from ogive.data.records import Records, join_records
from ogive.data.table import Levels, Table, is_missing
from ogive.errors import InputError, Message, Row
from ogive.fitting.problem import Problem
from ogive.fitting.room import require_values
from ogive.types import Array

_WHOLE = 1e-6  # a count this near to a whole number is one
_MEMBER_VALUES = 12  # that are kept for each member beside its design


@dataclass(frozen=True, eq=False)
class Members:
    """A row is as many members of its set as it has observations or trials."""

    rows: Array
    sets: Array
    is_case: Array
    row_sets: Array  # the set of each row, whether or not it has members
    sizes: Array | float  # each row's trials, for one observation
    weight: Array | None  # by set: sampling weights
    clusters: Array | None  # (groupings, sets)


def in_memory(problem: Problem) -> Problem:
    """The rows of a set may be in any of the parts, so those are joined."""
    if problem.dataset.in_memory:
        return problem
    size, shape = problem.n_rows, f"{problem.n_rows:,} rows"
    require_values(
        size * (3 * problem.schema.width + _MEMBER_VALUES),
        f"A conditional fit keeps its {shape} in memory, which",
        "Fit a sample of the sets.",
    )
    dataset = replace(problem.dataset, parts=join_records(problem.dataset.sum(_with_whole_places)))
    return Problem(dataset, problem.settings, schema=problem.schema)


def _with_whole_places(records: Records) -> list[Records]:
    return [replace(records, places=records.first + np.asarray(records.row_numbers), first=0)]


def members_of(problem: Problem, names: tuple[str, ...], weight_type: str | None) -> Members:
    records = problem.sample
    sets, (y, weight) = _set_codes(records, names), problem.targets.encode(records)
    rows, is_case, sampling = np.arange(len(sets)), y > 0, None
    sizes: Array | float = 1.0 if records.trials is None else records.trials
    if weight_type == "sampling":
        assert weight is not None
        sampling = np.divide(weight, sizes, np.zeros(len(weight)), where=weight > 0)
        weight = (weight > 0) * sizes
    if weight is not None or y.dtype.kind == "f":
        counts = np.column_stack([y, 1 - y * 1.0]) * (1.0 if weight is None else weight[:, None])
        counts = _whole(counts, records, problem.schema.width).ravel()
        rows, is_case = np.divmod(np.repeat(np.arange(len(counts)), counts), 2)
        is_case = is_case == 0

    def by_set(values: Array, what: str, mend: str) -> Array:
        found = np.zeros((len(values), sets.max() + 1), values.dtype)
        found[:, sets[rows]] = own = values[:, rows]
        agree = found[:, sets[rows]] == own
        if own.dtype.kind == "f":  # a weight has been multiplied and divided by its trials
            agree |= np.isclose(found[:, sets[rows]], own, 1e-12, 0)
        if not agree.all():
            row = Row(int(records.row_numbers[rows[agree.all(axis=0).argmin()]]))
            text = "The {} {} differs from that of another row of its set. {}"
            raise InputError(Message(text, what, row, mend))
        return found

    clusters = None
    if sampling is not None:
        mend = "A conditional fit weighs whole sets, so give each set's rows one weight."
        sampling = by_set(sampling[None], "sampling weight", mend)[0]
    if records.group is not None:
        mend = "Give clusters that hold whole sets, or leave them out."
        clusters = by_set(np.atleast_2d(records.group.T), "cluster", mend)
    return Members(rows, sets.take(rows), is_case, sets, sizes, sampling, clusters)


def _set_codes(records: Records, names: tuple[str, ...]) -> Array:
    """Of the combinations of these columns."""
    table: Table = records.X
    each = []
    for name in names:
        if (missing := is_missing(column := table.column(name))).any():
            row = Row(int(records.row_numbers[int(missing.argmax())]))
            text = "The set {!r} is missing {}, and cannot be imputed. Drop those rows."
            raise InputError(Message(text, name, row))
        if isinstance(column, Levels) or column.dtype.kind not in "iu":
            column = _label_codes(table.levels(name))
        each.append(distinct(column)[1])
    return combinations(*each)[1]


def _label_codes(levels: Levels) -> Array:
    """Values that share a name, such as 1 and "1", are one label."""
    if len(levels.types) == 1 and levels.types != {str}:
        return levels.codes
    index = {name: code for code, name in enumerate(levels.names)}
    if len(index) == len(levels.values):
        return levels.codes
    return np.array([index[name] for name in levels.names]).take(levels.codes)


def _whole(counts: Array, records: Records, width: int) -> Array:
    """Each row's cases and controls."""
    whole = np.rint(counts)
    if (broken := (np.abs(counts - whole) > _WHOLE).any(axis=1)).any():
        first = int(broken.argmax())
        raise InputError(
            Message(
                "A conditional fit counts the cases and controls of each set, but there are {:g} "
                "and {:g} {}. Give whole numbers of successes, trials and frequencies.",
                *counts[first],
                Row(int(records.row_numbers[first])),
            )
        )
    require_values(
        whole.sum() * (2 * width + _MEMBER_VALUES),
        f"A conditional fit of {whole.sum():,.0f} observations",
        "Sets this large need no conditioning, so put their column in the model as a factor.",
    )
    return whole.astype(np.intp)
