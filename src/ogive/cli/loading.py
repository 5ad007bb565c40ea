"""Read DATA for `ogive fit`: the target, the columns to use, and where the rows will live."""

import os
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ogive.cli import inputs, screening
from ogive.data.arrays import memory_limit
from ogive.data.files.scanning import Scan, find_files
from ogive.data.files.tables import whole_numbers
from ogive.data.frames import as_table
from ogive.data.partitions import Partitions
from ogive.data.records import Given
from ogive.data.table import Levels, Table, is_missing
from ogive.errors import InputError, listed
from ogive.features.formula import Formula
from ogive.features.pictures import read_pictures
from ogive.features.survey import Survey, survey_table

_MOST_NUMBERED_CLASSES, MAX_CLASSES = 20, 1000


@dataclass
class Loaded:
    data: Given | Partitions
    linear: bool
    target: str
    names: list[str] = field(default_factory=list)  # of all the file's columns
    categorical: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    formula: Formula | None = None
    set_aside: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def load(options: Namespace, resources: ExitStack) -> Loaded:
    if inputs.are_pictures(options.data):
        if not os.path.isdir(options.data):
            raise InputError(
                "To fit on pictures, give a folder that has a subfolder for each class."
            )
        return Loaded(
            Given(*read_pictures(options.data, options.picture_size)), False, "the folder"
        )
    if inputs.is_svmlight(options.data):
        X, y = inputs.read_svmlight(options.data)
        return Loaded(Given(X, y), _is_linear(options.task, y, "the label", []), "the label")
    return _load_table(options, resources)


def _is_linear(task: str | None, y: Any, name: str, notes: list[str]) -> bool:
    distinct = (
        np.flatnonzero(y.totals(None)[:-1]) if isinstance(y, Levels) else np.unique(y[y == y])
    )
    many = len(distinct) > _MOST_NUMBERED_CLASSES or (
        len(distinct) > 2 and ((distinct % 1).any() or 2 * len(distinct) > len(y))
    )
    linear = task == "linear" or (task is None and many and not isinstance(y, Levels))
    if not linear and len(distinct) > MAX_CLASSES:
        raise InputError(
            f"{name!r} has {len(distinct):,} classes, and the limit is {MAX_CLASSES:,}. Is it the right --target?"
        )
    if task is None and not linear and len(distinct) > 2 and not isinstance(y, Levels):
        notes.append(
            f"The {len(distinct)} values of {name!r} are taken as classes. If they are amounts, add --task linear."
        )
    return linear


def _load_table(options: Namespace, resources: ExitStack) -> Loaded:
    scan = Scan(find_files(options.data), inputs.file_options(options))
    names = scan.columns
    drop, use, categorical, text = (
        inputs.columns(own, names)
        for own in (options.drop, options.use, options.categorical, options.text)
    )
    weights, cluster = (
        name and inputs.column(name, names) for name in (options.weights, options.cluster)
    )
    others = [name for name in names if name not in (*drop, weights, cluster)]
    if bool(options.formula) == bool(options.target):
        if not options.formula:
            raise InputError(
                f"Name the column to predict with --target. The columns are {listed(names)}."
            )
        if not options.formula.lstrip().startswith(("~", options.target)):
            raise InputError("--formula already names its outcome, so leave out --target.")
    formula = None
    if options.formula:
        text_of_formula = (
            f"`{inputs.column(options.target, names)}` "
            if options.formula.lstrip()[0] == "~" and options.target
            else ""
        ) + options.formula
        formula = Formula.parse(text_of_formula, others)
    target = None if formula else inputs.Target(options.target, names)
    outcome = formula.outcome_inputs if formula else target.columns  # type: ignore[union-attr]
    predictors = formula.inputs if formula else [name for name in others if name not in outcome]
    wanted = list(dict.fromkeys(name for name in (*predictors, *outcome, weights, cluster) if name))
    labels = (
        outcome
        if options.task == "logistic" and len(outcome) == 1 and not (target and target.formula)
        else []
    )
    scan.options = replace(
        scan.options,
        categorical=(
            *categorical,
            *labels,
            *filter(None, [cluster]),
            *(formula.categorical if formula else ()),
        ),
        text=tuple(text),
    )

    raw = _rows(scan, wanted, options, resources)
    head = raw if isinstance(raw, Given) else raw.head
    table = as_table(whole_numbers(head.X, outcome[0]))
    set_aside = dict.fromkeys(drop, "dropped") | {
        name: use for name, use in ((weights, "the weights"), (cluster, "the clusters")) if name
    }
    for name in (
        () if formula else (name for name in predictors if name not in (*use, *categorical, *text))
    ):
        reason = screening.reason_to_set_aside(
            name, table.columns[name], name in table.dates, isinstance(raw, Given)
        )
        if reason and not (
            reason == "an identifier"
            and len(predictors) == 1
            and not isinstance(table.columns[name], Levels)
        ):
            set_aside[name] = f"set aside: {reason}"
    predictors = [name for name in predictors if name not in set_aside or formula]
    if not predictors and not formula:
        reasons = "; ".join(f"{name!r} is {why}" for name, why in list(set_aside.items())[:5])
        raise InputError(
            f"No column is left to predict from. {reasons or 'Check the --separator'}."
        )

    tidy = _Tidier(target, outcome, predictors, weights, cluster)
    notes: list[str] = []
    first = tidy(replace(head, X=table))
    if first is None:
        raise InputError(f"The column {outcome[0]!r} has no values to learn from.")
    values = formula.outcome_values(first.X) if formula else [first.y]
    name = formula.outcome_name if formula else target.name  # type: ignore[union-attr]
    linear = (
        len(values) == 1 and not options.firth and _is_linear(options.task, values[0], name, notes)
    )
    if leaks := screening.give_aways(first.X.select(predictors), values[0], linear):
        notes.append(
            f"The target is given away by {listed(leaks)}. If that is not known at the time of a prediction, use --drop."
        )
    tidy = replace(tidy, as_classes=not linear and target is not None)
    census = partial(_census, tidy, [name for name in (*predictors, *outcome) if name not in text])
    whole = replace(head, X=table)
    survey, unlabelled = (
        (found := census(whole) if isinstance(raw, Given) else raw.sum(census)).survey,
        found.unlabelled,
    )
    if unlabelled:
        notes.append(f"{unlabelled:,} rows have no {name!r}, and were left out.")
    tidy = replace(
        tidy, spellings={} if options.case == "keep" else screening.spellings(survey, options.case)
    )
    data = tidy(whole) if isinstance(raw, Given) else raw.map(tidy)
    assert data is not None
    if isinstance(data, Partitions):
        data.head = tidy(whole)
    used = (
        tuple(name for name in categorical if name in predictors),
        tuple(name for name in text if name in predictors),
    )
    return Loaded(data, linear, name, names, *used, formula, set_aside, notes)


def _rows(
    scan: Scan, wanted: list[str], options: Namespace, resources: ExitStack
) -> Given | Partitions:
    if options.scheduler:
        from ogive.cli.cluster import on_cluster

        return on_cluster(scan, wanted, options.scheduler, resources)
    if options.stream or _size_in_memory(scan) > memory_limit() / 2:
        return scan.partitions(Given(scan), wanted)
    if len(scan.paths) > 1:
        frames = [frame for _, frame in scan.frames(wanted)]
        if not frames:
            raise InputError(f"There are no rows of data in {listed(scan.paths)}.")
        return Given(pl.concat(frames, how="vertical_relaxed"))
    (frame,) = (file.read(wanted) for file in scan.files())
    return Given(frame)


def _size_in_memory(scan: Scan) -> float:
    """With a copy for each fold of the cross-validation."""
    if not os.path.isfile(scan.paths[0]):
        return 0
    if scan.is_parquet:
        return 64 * len(scan.columns) * sum(file.parquet.metadata.num_rows for file in scan.files())
    return sum(
        os.path.getsize(path)
        * (60 if path.endswith((".gz", ".bz2", ".xz", ".zip", ".zst")) else 15)
        for path in scan.paths
    )


@dataclass(frozen=True)
class _Tidier:
    """Turns a part of the file into the rows that have an outcome, and the columns to use."""

    target: inputs.Target | None  # None with a formula, which reads its own
    outcome: list[str]
    predictors: list[str]
    weights: str | None
    cluster: str | None
    as_classes: bool = False
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)

    def table(self, given: Given) -> Table:
        return (
            given.X
            if isinstance(given.X, Table)
            else as_table(whole_numbers(given.X, self.outcome[0]))
        )

    def labelled(self, table: Table) -> np.ndarray:
        return ~np.any([is_missing(table.column(name)) for name in self.outcome], axis=0)

    def __call__(self, given: Given) -> Given | None:
        table = self.table(given)
        if not (labelled := self.labelled(table)).all():
            table = table[np.flatnonzero(labelled)]
        if not table.n_rows:
            return None
        table = replace(
            table,
            columns={
                name: screening.respelled(c, self.spellings.get(name))
                for name, c in table.columns.items()
            },
        )
        weights, cluster = (
            self.weights and table.numbers(self.weights),
            self.cluster and table.column(self.cluster),
        )
        if self.target is None:
            return replace(given, X=table, weight=weights, group=cluster)
        y = self.target.read(table)
        if self.as_classes and not isinstance(y, Levels) and y.dtype.kind == "f":
            levels = Levels.of_numbers(y)
            y = Levels(levels.codes, levels.names) if (y % 1).any() else y.astype(int)
        return replace(given, X=table.select(self.predictors), y=y, weight=weights, group=cluster)


@dataclass
class _Census:
    survey: Survey
    unlabelled: int

    def __add__(self, other: "_Census") -> "_Census":
        return _Census(self.survey + other.survey, self.unlabelled + other.unlabelled)


def _census(tidy: _Tidier, names: list[str], given: Given) -> _Census:
    table = tidy.table(given)
    factors = table.select([name for name in names if isinstance(table.columns[name], Levels)])
    return _Census(survey_table(factors, None, (), ()), np.count_nonzero(~tidy.labelled(table)))
