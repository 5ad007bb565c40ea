"""What `margins` or `curve` was asked for, checked, and the table that answers it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from math import inf, prod
from typing import Any

import numpy as np

from ogive.checks import is_count, is_number, require
from ogive.errors import InputError, Message
from ogive.inference.effects.averages import Changes
from ogive.inference.effects.comparisons import (
    OVERALL,
    Effect,
    alone,
    between,
    stepped,
    usual_effects,
)
from ogive.inference.effects.inputs import Inputs, as_list
from ogive.inference.effects.scales import Estimated, Scale, scale_of
from ogive.inference.estimates import Estimates
from ogive.inference.fitted import Fitted

MOST_VALUES = 1000  # of one column, or combinations in `at`
_FEW = 9  # distinct whole numbers, each of which gets a row in the place of the quantiles
_RESERVED = (
    *("outcome", "term", "effect", "estimate", "std_error", "statistic", "p_value"),
    *("ci_low", "ci_high", "note"),
)


@dataclass(frozen=True, eq=False)
class Question:
    inputs: Inputs
    scale: Scale
    effects: list[Effect]
    by: list[str]
    at: dict[str, list[Any]]
    along: str | None = None  # a curve's column, whose values take the place of the terms

    @property
    def scenarios(self) -> list[Changes]:
        """Every combination of the values in `at`."""
        return [tuple(zip(self.at, own, strict=True)) for own in product(*self.at.values())]

    def heading(self, name: str) -> str:
        """In the table, for a user's column."""
        while name in _RESERVED:
            name += "_"
        return name

    def table(self, estimates: Estimates, found: Estimated, level: float) -> dict[str, Any]:
        axes = found.outcomes or [""], found.groups, self.scenarios, self.effects
        rows, shown = list(product(*axes)), self.inputs.shown
        columns: dict[str, Any] = {"outcome": [row[0] for row in rows]} if found.outcomes else {}
        for j, name in enumerate(self.by):
            columns[self.heading(name)] = [row[1][j] for row in rows]
        for j, name in enumerate(self.at):
            columns[self.heading(name)] = [shown(name, row[2][j][1]) for row in rows]
        if name := self.along or "":
            columns[self.heading(name)] = [shown(name, row[3].arms[0].value) for row in rows]
        else:
            columns["term"] = [row[3].term for row in rows]
        # Polars prints only the first four columns and the last four.
        columns["effect"] = [self._kind(row[3]) for row in rows]
        return columns | self.scale.tests(estimates, found, level) | {"note": found.notes}

    def _kind(self, effect: Effect) -> str:
        is_plain = self.scale.compares and not (self.scale.is_ratio or self.scale.is_conditional)
        return "derivative" if is_plain and effect.of is None else self.scale.name

    def note(self, effect: Effect, scenario: Changes, *more: str) -> str:
        """What is compared, and whether that goes beyond the data."""
        changes = (*scenario, *((effect.column, arm.value) for arm in effect.arms))
        beyond = dict.fromkeys(own[0] for own in changes if self.inputs.is_beyond_data(*own))
        warned = [f"beyond the data's range of {', '.join(beyond)}"] * bool(beyond)
        return "; ".join(filter(None, [effect.note, *more, *warned]))


def margins_question(
    fitted: Fitted,
    column: Any,
    by: Any,
    at: Any,
    scale: str,
    values: Any,
    reference: Any,
    step: Any,
) -> Question:
    inputs = Inputs(fitted)
    if scale == "odds_ratio" and "margins" in fitted.refusals and _has_odds_ratios(fitted):
        scale = "conditional"  # the only odds ratio that a model with no risks has
    asked = _question(inputs, scale, by, at)
    names = [] if column is None else list(dict.fromkeys(map(inputs.require, as_list(column))))
    options = {"values": values, "reference": reference, "step": step}
    if (given := [name for name, own in options.items() if own is not None]) and len(names) != 1:
        raise InputError(f"{given[0]} is for one column, so name one, as in margins('age', ...).")
    if step is not None:
        effects = [_stepped(inputs, names[0], step, len(given) > 1)]
    elif given:
        effects = _of_values(asked, names[0], values, reference)
    elif column is not None or asked.scale.compares:
        every = [name for name in inputs.schema.inputs if name not in asked.at]
        effects = list(_of_columns(asked, every if column is None else names, column is not None))
    else:
        return replace(asked, effects=[OVERALL])
    return _with_effects(asked, effects)


def curve_question(
    fitted: Fitted,
    column: Any,
    by: Any,
    at: Any,
    scale: str | None,
    values: Any,
    reference: Any,
    points: Any,
) -> Question:
    inputs, family = Inputs(fitted), fitted.model.family
    if scale is None:
        scale = "risk" if family.has_classes and not family.ratio else "conditional"
    elif scale == "odds_ratio" and _has_odds_ratios(fitted):
        scale = "conditional"
    asked, name = _question(inputs, scale, by, at), inputs.require(column)
    require(is_count(points, 2) and points <= MOST_VALUES, "points", points, "from 2 to 1,000")
    if name in asked.by:
        raise InputError(f"A curve along {name!r} cannot also be divided by it. Leave one out.")
    base = None if reference is None else inputs.value(name, reference)
    if factor := inputs.factors.get(name):
        base = factor.levels[0] if reference is None else base
        grid = list(factor.levels) if values is None else _few(inputs.values(name, values))
    else:
        grid = _grid(inputs, name, base, points) if values is None else inputs.values(name, values)
        if base is None and asked.scale.compares:
            base = inputs.median(name)
        grid = sorted({*grid, base} if values is None and base is not None else _few(grid))
        base = grid[0] if base is None else base
    effects = between(inputs, name, grid, base)
    if not asked.scale.compares:
        effects = [replace(own, note="", against=None) for own in effects]
    return replace(_with_effects(asked, effects), along=name)


def _has_odds_ratios(fitted: Fitted) -> bool:
    return fitted.model.family.ratio == "odds ratio"


def _question(inputs: Inputs, name: str, by: Any, at: Any) -> Question:
    scale = scale_of(name, inputs.fitted.model.family)
    if not scale.is_conditional:
        inputs.fitted.require("margins")
    groups = [] if by is None else as_list(by)
    is_names = all(isinstance(own, str) for own in groups) and len(set(groups)) == len(groups)
    if not is_names and hasattr(by, "shape"):
        template = "`by` takes columns' names, and not their values. Add the column to the data."
        raise InputError(Message(template))
    require(is_names, "by", by, "a column's name, or a list of different names")
    require(at is None or isinstance(at, Mapping), "at", at, "a dict such as {'age': 50}")
    fixed = {inputs.require(own): inputs.values(own, given) for own, given in (at or {}).items()}
    for own in (own for own in groups if own in fixed):
        raise InputError(f"{own!r} cannot both divide the rows and be set in them. Leave one out.")
    if scale.is_conditional:  # which has no rows to divide
        fixed, groups = {own: _levels(inputs, own) for own in groups} | fixed, []
    if (count := prod(map(len, fixed.values()))) > MOST_VALUES:
        raise InputError(f"That sets {count:,} combinations, and the most is {MOST_VALUES:,}.")
    return Question(inputs, scale, [], groups, fixed)


def _levels(inputs: Inputs, name: str) -> list[Any]:
    if name not in inputs.factors and name not in inputs.numbers:
        raise InputError(
            f"No term has {name!r}, so a conditional effect cannot differ by it. Add an "
            + Message("interaction with it, or average over its rows with `scale='ratio'`.")
        )
    if factor := inputs.factors.get(inputs.require(name)):
        return list(factor.levels)
    if len(distinct := np.unique(inputs.observed(name))) > _FEW:
        mend = Message("Choose some with `at=`.")
        raise InputError(f"{name!r} has too many values for an effect at each. " + mend)
    return distinct.tolist()


def _with_effects(asked: Question, effects: list[Effect]) -> Question:
    for own in (own for own in effects if own.of and own.column in asked.at):
        raise InputError(
            f"The effect of {own.column!r} compares its values, so it cannot also be held at one. "
            + Message("Choose them with `values=`.")
        )
    return replace(asked, effects=effects if asked.scale.compares else alone(effects))


def _of_columns(asked: Question, names: list[str], were_named: bool) -> Iterator[Effect]:
    inputs, scale = asked.inputs, asked.scale
    effects = list(usual_effects(inputs, names))
    for name in (n for n in names if were_named and n not in {own.column for own in effects}):
        raise InputError(
            f"{name!r} has no coefficient. " + Message("Compare some `values=` of it.")
        )
    for effect in effects:
        if not effect.is_slope:
            yield effect
        elif not scale.compares:
            yield from _of_values(asked, effect.column, None, None)
        else:  # a slope has no ratio
            has_slopes = not (scale.is_ratio or scale.is_conditional)
            yield effect if has_slopes else stepped(inputs, effect.column, 1.0)


def _stepped(inputs: Inputs, name: str, step: Any, has_values: bool) -> Effect:
    require(is_number(step, -inf) and 0 < abs(step) < inf, "step", step, "a number other than 0")
    if has_values:
        raise InputError("Give either a step, or values and a reference.")
    if name in inputs.factors or name not in inputs.schema.inputs:
        raise InputError(f"{name!r} takes no step. " + Message("Choose its `values=`."))
    return stepped(inputs, name, float(step))


def _of_values(asked: Question, name: str, values: Any, reference: Any) -> list[Effect]:
    inputs, factor = asked.inputs, asked.inputs.factors.get(name)
    if values is not None:
        chosen = _few(inputs.values(name, values))
    else:
        chosen = list(factor.levels) if factor else _typical(inputs, name)
    base = chosen[0] if reference is None else inputs.value(name, reference)
    others = [value for value in chosen if value != base]
    if asked.scale.compares and not others:
        mend = Message("Give two `values=`, or another as the reference.")
        raise InputError(f"A comparison needs two values of {name!r}. " + mend)
    return between(inputs, name, others or [base], base)


def _few(values: list[Any]) -> list[Any]:
    if len(values) > MOST_VALUES:
        raise InputError(f"That is {len(values):,} values, and the most is {MOST_VALUES:,}.")
    return values


def _typical(inputs: Inputs, name: str) -> list[float]:
    """All of a few whole numbers, or else the quantiles."""
    distinct = np.unique(inputs.observed(name))
    are_few = len(distinct) <= _FEW and not (distinct % 1).any()
    return (distinct if are_few else np.unique(inputs.quantiles(name))).tolist()


def _grid(inputs: Inputs, name: str, reference: Any, points: int) -> list[float]:
    """From the 2nd percentile to the 98th, or on to the reference."""
    ends = inputs.quantiles(name)
    if ends[0] == ends[-1]:
        ends = inputs.observed(name)
    ends = np.append(ends, [] if reference is None else reference)
    return np.linspace(ends.min(), ends.max(), points).tolist()
