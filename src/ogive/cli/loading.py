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
from ogive.cli.tidying import Tidier, census
from ogive.data.arrays import memory_limit
from ogive.data.files.scanning import Scan, find_files
from ogive.data.files.tables import whole_numbers
from ogive.data.frames import as_table
from ogive.data.partitions import Partitions
from ogive.data.records import Given
from ogive.data.table import Levels, Table
from ogive.errors import InputError, listed
from ogive.features.formula import Formula
from ogive.features.pictures import read_pictures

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
    distinct = np.array(y.used()) if isinstance(y, Levels) else np.unique(y[y == y])
    many = len(distinct) > _MOST_NUMBERED_CLASSES or (
        len(distinct) > 2 and ((distinct % 1).any() or 2 * len(distinct) > len(y))
    )
    linear = task == "linear" or (task is None and many and not isinstance(y, Levels))
    if not linear and len(distinct) > MAX_CLASSES:
        raise InputError(
            f"{name!r} has {len(distinct):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Is it the right --target?"
        )
    if task is None and not linear and len(distinct) > 2 and not isinstance(y, Levels):
        notes.append(
            f"The {len(distinct)} values of {name!r} are taken as classes. "
            "If they are amounts, add --task linear."
        )
    return linear


class _Roles:
    """What the options say of each column."""

    def __init__(self, options: Namespace, names: list[str]) -> None:
        lists = options.drop, options.use, options.categorical, options.text
        drop, self.use, self.categorical, self.text = (inputs.columns(own, names) for own in lists)
        self.weights, self.cluster = (
            n and inputs.column(n, names) for n in (options.weights, options.cluster)
        )
        roles = {self.weights: "the weights", self.cluster: "the clusters"}
        self.set_aside = dict.fromkeys(drop, "dropped") | {
            n: role for n, role in roles.items() if n
        }
        others = [name for name in names if name not in self.set_aside]
        self.formula, self.target = None, None
        if options.formula:
            self.formula = Formula.parse(_whole_formula(options, names), others)
            self.name, self.outcome = self.formula.outcome_name, self.formula.outcome_inputs
            self.predictors = self.formula.inputs
        elif options.target:
            self.target = inputs.Target(options.target, names)
            self.name, self.outcome = self.target.name, self.target.columns
            self.predictors = [name for name in others if name not in self.outcome]
        else:
            raise InputError(
                f"Name the column to predict with --target. The columns are {listed(names)}."
            )

    @property
    def wanted(self) -> list[str]:
        names = (*self.predictors, *self.outcome, self.weights, self.cluster)
        return list(dict.fromkeys(filter(None, names)))

    def coded(self, task: str | None) -> tuple[str, ...]:
        """The columns in which numbers are only codes."""
        labels = [self.name] if task == "logistic" else []
        in_formula = self.formula.categorical if self.formula else ()
        return (*self.categorical, *labels, *filter(None, [self.cluster]), *in_formula)

    def screen(self, table: Table, whole: bool) -> None:
        for name in set(self.predictors) - {*self.use, *self.categorical, *self.text}:
            column = table.columns[name]
            reason = screening.reason_to_set_aside(name, column, name in table.dates, whole)
            only_number = len(self.predictors) == 1 and not isinstance(column, Levels)
            if reason and not (reason == "an identifier" and only_number):
                self.set_aside[name] = f"set aside: {reason}"
        self.predictors = [name for name in self.predictors if name not in self.set_aside]
        if not self.predictors:
            reasons = "; ".join(f"{n!r} is {why}" for n, why in sorted(self.set_aside.items())[:5])
            raise InputError(
                f"No column is left to predict from. {reasons or 'Check the --separator'}."
            )


def _whole_formula(options: Namespace, names: list[str]) -> str:
    text = options.formula.strip()
    if options.target and text.startswith("~"):
        return f"`{inputs.column(options.target, names)}` {text}"
    if options.target and text.partition("~")[0].strip() != options.target:
        raise InputError("--formula already names its outcome, so leave out --target.")
    return text


def _load_table(options: Namespace, resources: ExitStack) -> Loaded:
    scan = Scan(find_files(options.data), inputs.file_options(options))
    roles = _Roles(options, scan.columns)
    scan.options = replace(
        scan.options, categorical=roles.coded(options.task), text=tuple(roles.text)
    )
    raw = _rows(scan, roles.wanted, options, resources)
    head = raw if isinstance(raw, Given) else raw.head
    head = replace(head, X=as_table(whole_numbers(head.X, roles.outcome[0])))
    if roles.formula is None:
        roles.screen(head.X, whole=isinstance(raw, Given))

    tidy = Tidier(roles.target, roles.outcome, roles.predictors, roles.weights, roles.cluster)
    linear, notes = _judge_target(roles, tidy(head), options)
    count = partial(
        census, tidy, [n for n in (*roles.predictors, *roles.outcome) if n not in roles.text]
    )
    found = count(head) if isinstance(raw, Given) else raw.sum(count)
    if found.unlabelled:
        notes.append(f"{found.unlabelled:,} rows have no {roles.name!r}, and were left out.")
    spellings = {} if options.case == "keep" else screening.spellings(found.survey, options.case)
    tidy = replace(tidy, as_classes=not linear, spellings=spellings)

    data: Any = tidy(head)
    if isinstance(raw, Partitions):
        head, data = data, raw.map(tidy)
        data.head = head
    categorical, text = (
        tuple(n for n in own if n in roles.predictors) for own in (roles.categorical, roles.text)
    )
    return Loaded(
        data,
        linear,
        roles.name,
        scan.columns,
        categorical,
        text,
        roles.formula,
        roles.set_aside,
        notes,
    )


def _judge_target(roles: _Roles, rows: Given | None, options: Namespace) -> tuple[bool, list[str]]:
    """Whether it is an amount, and what the user should know about it."""
    if rows is None:
        raise InputError(f"The column {roles.outcome[0]!r} has no values to learn from.")
    y, *failures = roles.formula.outcome_values(rows.X) if roles.formula else [rows.y]
    notes: list[str] = []
    linear = not (failures or options.firth) and _is_linear(options.task, y, roles.name, notes)
    if leaks := screening.give_aways(rows.X.select(roles.predictors), y, linear):
        notes.append(
            f"The target is given away by {listed(leaks)}. "
            "If that is not known at the time of a prediction, use --drop."
        )
    return linear, notes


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
