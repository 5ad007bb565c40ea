"""Join the tables of many groups into one, and say where their terms do not mean the same."""

from collections import Counter
from collections.abc import Mapping
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from ogive.errors import listed
from ogive.features.terms import Coded, Numeric
from ogive.inference.batched.stacks import Stack
from ogive.inference.estimates import Estimates
from ogive.inference.ratios import of_curves
from ogive.inference.regression import Regression
from ogive.inference.summary import ratio_columns
from ogive.types import Array

_TEXT = ("outcome", "term", "note")
_OUTCOME = "the outcome"


class Rows(NamedTuple):
    """Some rows of the table."""

    groups: Array  # that each belongs to
    columns: Mapping[str, Any]


def rows_of_stack(stack: Stack, level: float, odds_ratio: bool) -> Rows:
    like, (count, width) = stack.like, stack.estimate.shape
    df = stack.df.repeat(width)
    columns = like.tests(stack.estimate.ravel(), stack.std_error.ravel(), level, df)
    if odds_ratio:
        chosen = np.tile(like.by_row(~of_curves(like.model.schema), True), count)
        columns |= ratio_columns(like.model, columns, chosen)
    return Rows(stack.groups.repeat(width), {"term": like.terms * count, **columns})


def rows_of_fit(group: int, fit: Regression, ci: str | None, level: float, ratio: bool) -> Rows:
    bare = copy(fit)
    bare.frame = dict  # a frame for each group would cost as much as its fit
    columns = bare.table(ci, level, ratio)
    return Rows(np.full(len(columns["term"]), group), columns)


def joined(parts: list[Rows], values: Mapping[str, list[Any]], notes: Mapping[int, str]) -> Any:
    """The columns, in the order of the groups. A part that lacks a column has gaps in it."""
    groups = np.concatenate([part.groups for part in parts])
    order = np.argsort(groups, kind="stable")
    widest = max((part.columns for part in parts), key=len)
    names = dict.fromkeys([*widest, *(name for part in parts for name in part.columns)])

    def column(name: str) -> Any:
        gap, kind = (None, object) if name in _TEXT else (np.nan, float)
        pieces = (
            np.array(own[name] if name in own else [gap] * len(rows), kind) for rows, own in parts
        )
        whole = np.concatenate(list(pieces))[order]
        return whole.tolist() if name in _TEXT else whole

    columns, groups = {name: column(name) for name in names}, groups[order].tolist()
    columns["note"] = [notes.get(group, "") for group in groups]
    keys = {
        name + "_group" * (name in columns): [own[group] for group in groups]
        for name, own in values.items()
    }
    return keys | columns


def references(estimates: Estimates) -> dict[str, str]:
    """The level that each factor's others are compared with, and likewise for the outcome."""
    model, found = estimates.model, {}
    for term, _ in model.schema.spans:
        if isinstance(term, Coded) and term.reference:
            found[repr(term.name)] = term.factor.labels[0]
        elif isinstance(term, Numeric):
            found |= {repr(own.label): own.reference for own in term.parts if own.reference}
    if len(model.classes) and not model.family.is_ordered:
        found[_OUTCOME] = estimates.outcomes[-1] if estimates.outcomes else str(model.classes[0])
    return found


def notes_on_terms(fits: list[tuple[Array, Estimates]]) -> dict[int, str]:
    """For each group that lacks a number, or has another reference than most have."""
    each = [references(estimates) for _, estimates in fits]
    votes = Counter[tuple[str, str]]()
    for (groups, _), own in zip(fits, each, strict=True):
        votes.update(dict.fromkeys(own.items(), len(groups)))
    usual = {name: level for (name, level), _ in reversed(votes.most_common())}
    notes: dict[int, str] = {}
    for (groups, estimates), own in zip(fits, each, strict=True):
        lines = [
            f"The reference of {name} is {level!r} here, and not {usual[name]!r}."
            for name, level in own.items()
            if level != usual[name]
        ]
        if np.isnan(estimates.estimate).any():
            terms = np.array(estimates.labels()["term"], object)
            lines.append(f"Aliased here: {listed(terms[np.isnan(estimates.estimate)])}.")
        if np.isnan(estimates.std_error[~np.isnan(estimates.estimate)]).any():
            lines.append("There are too few rows or clusters for some standard errors.")
        if lines:
            notes |= dict.fromkeys(groups.tolist(), " ".join(lines))
    return notes
