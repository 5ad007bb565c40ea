"""The fits of a table, in their order, with a univariable panel before each new analysis."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ogive.errors import DataWarning, InputError, message_of
from ogive.inference.batched.univariable import univariable_fits
from ogive.inference.pooling.api import pool
from ogive.inference.regression import Regression
from ogive.inference.summary import title_of
from ogive.publication.blocks import Block, Choices
from ogive.publication.counts import copies_of, whole_count
from ogive.publication.reading import Reading

type Blocks = dict[tuple[str, ...], Block]


@dataclass
class Panel:
    """One model's columns. A univariable panel has the `fit` whose rows and options it used."""

    name: str
    fit: Regression
    blocks: Blocks
    is_univariable: bool = False
    failures: dict[str, str] = field(default_factory=dict)  # the reason, by variable

    @property
    def outcomes(self) -> list[str]:
        """A heading for each of its columns of estimates."""
        *others, baseline = self.fit.estimates.outcomes or [""]
        return [f"{own} vs {baseline}" for own in others] or [""]


def panels_of(fits: Mapping[str, Regression], choices: Choices, univariable: bool) -> list[Panel]:
    panels: list[Panel] = []
    crude = None
    for name, fit in fits.items():
        own = Panel(name, fit, Reading(fit, choices).blocks())
        if univariable:
            if crude is None or not is_one_analysis(panels[-1], own):
                panels.append(crude := Panel("Univariable", fit, {}, True))
            _add_univariable(crude, own, choices)
        panels.append(own)
    return panels


def have_same_counts(first: Panel, second: Panel) -> bool:
    """Whether one column of counts serves both."""
    if whole_count(first.fit) != whole_count(second.fit):
        return False
    if first.fit.model.target != second.fit.model.target:
        return False
    for key in first.blocks.keys() & second.blocks.keys():
        ours, theirs = first.blocks[key].entries, second.blocks[key].entries
        if any(ours[level].count != theirs[level].count for level in ours.keys() & theirs.keys()):
            return False
    return True


def is_one_analysis(first: Panel, second: Panel) -> bool:
    """Whether they differ only in their terms, so that they have the same univariable fits."""

    def options(fit: Regression) -> tuple[Any, ...]:
        request, estimates, formula = fit.request, fit.estimates, fit.request.formula
        smooths = {own.text for own in formula.smooths} if formula else set()
        return (
            *(title_of(fit.model), fit.model.link, estimates.outcomes, estimates.offset),
            *(request.cov, request.firth, request.weight_type, len(copies_of(fit))),
            *(estimates.statistics.get("clusters"), set(fit.fitted.other_terms) - smooths),
            fit.fitted.problem.targets.totals.tolist(),
            np.asarray(fit.fitted.problem.targets.mean).tolist(),
        )

    if options(first.fit) != options(second.fit) or not have_same_counts(first, second):
        return False
    return np.array_equal(first.fit.rows, second.fit.rows)


def _add_univariable(crude: Panel, panel: Panel, choices: Choices) -> None:
    wanted = {
        key: block
        for key, block in panel.blocks.items()
        if len(block.variables) == 1 and block.entries and key not in crude.blocks
    }
    names = [block.terms[0] for block in wanted.values()]
    each = [univariable_fits(own, names=names) for own in copies_of(panel.fit)] if names else []
    for key, block in wanted.items():
        if block.terms[0] not in each[0]:  # the indicator of a missing value comes with its column
            continue
        try:
            alone = _as_one([own[block.terms[0]] for own in each])
            found = Reading(alone, replace(choices, show=block.terms)).blocks()
        except InputError as error:
            crude.failures[block.variables[0]] = message_of(error)
            crude.blocks[key] = Block(block.variables, block.terms, p_value=np.nan)
        else:
            if key in found and found[key].terms == block.terms:
                crude.blocks[key] = found[key]


def _as_one(fits: list[Regression | InputError]) -> Regression:
    for own in fits:
        if isinstance(own, InputError):
            raise own
        if own.warning is not None:
            raise InputError(message_of(own.warning))
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        # A column that had no missing values gives the same fit in every copy.
        return pool(fits) if len(fits) > 1 else fits[0]  # type: ignore[return-value]
