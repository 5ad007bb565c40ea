"""Read DATA for `ogive fit`, and decide where its rows will live."""

import os
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ogive.cli import inputs, screening
from ogive.cli.roles import Roles
from ogive.cli.sources import rows_of
from ogive.cli.tidying import Tidier, census
from ogive.data.files.scanning import Scan, find_files
from ogive.data.files.tables import whole_numbers
from ogive.data.frames import as_table
from ogive.data.records import Given
from ogive.data.sources.partitions import Partitions
from ogive.data.table import Levels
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


def _load_table(options: Namespace, resources: ExitStack) -> Loaded:
    scan = Scan(find_files(options.data), inputs.file_options(options))
    roles = Roles(options, scan.columns)
    scan.options = replace(
        scan.options, categorical=roles.coded(options.task), text=tuple(roles.text)
    )
    raw = rows_of(scan, roles.wanted, options, resources)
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


def _judge_target(roles: Roles, rows: Given | None, options: Namespace) -> tuple[bool, list[str]]:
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
