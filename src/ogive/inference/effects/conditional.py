"""Effects on the model's own scale: changes in the linear predictor, with other columns held."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np

from ogive.expressions import Expression
from ogive.features.terms import Coded, columns_in
from ogive.inference.curves import features_at, spelled
from ogive.inference.effects.averages import Changes, Shift
from ogive.inference.effects.comparisons import Effect
from ogive.inference.effects.inputs import Inputs
from ogive.inference.effects.marginal import NO_ERROR, NOT_ESTIMABLE
from ogive.inference.effects.question import Question
from ogive.inference.effects.scales import Estimated
from ogive.inference.fitted import Fitted
from ogive.inference.ratios import numeric_features
from ogive.types import Array


def conditional_effects(fitted: Fitted, question: Question) -> Estimated:
    estimates, design = fitted.estimates, _Design(question.inputs)
    cells = list(product(question.scenarios, question.effects))
    contrasts, offsets = np.zeros((len(cells), len(estimates.terms))), np.full(len(cells), np.nan)
    first, notes = len(estimates.terms) - question.inputs.schema.width, []
    for j, (scenario, effect) in enumerate(cells):
        if effect.of is None:
            notes.append(effect.note)
            continue
        change, offset, held = design.change(effect, scenario)
        if np.isfinite(change).all() and np.isfinite(offset):
            contrasts[j, first:], offsets[j] = change, offset
            notes.append(question.note(effect, scenario, f"with {', '.join(held)}" * bool(held)))
        else:
            notes.append("undefined, since a term has no value there")
    outcomes = estimates.outcomes and list(map(str, estimates.outcomes[:-1]))
    count = len(outcomes or [0])
    values, errors, df = fitted.combined(np.kron(np.eye(count), contrasts))
    notes, offsets = notes * count, np.tile(offsets, count)
    for j in np.flatnonzero(np.isnan(errors)).tolist():
        notes[j] = NOT_ESTIMABLE if np.isnan(values[j]) else f"{notes[j]}; {NO_ERROR}"
    return Estimated(outcomes, [()], values + offsets, errors + 0 * offsets, df, notes)


class _Design:
    """The features that a column shapes, in made-up rows."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.schema, self.median = inputs, inputs.schema, cache(inputs.median)
        self.shaped_by = cache(self._shaped_by)

    def _shaped_by(self, column: str) -> tuple[list[int], list[Expression], list[str]]:
        """The features' places; their expressions and any offset's; and all their columns."""
        features = numeric_features(self.schema) | (
            {-1: own} if (own := self.schema.offset) else {}
        )
        features = {j: own for j, own in features.items() if column in columns_in([own])}
        return list(features), list(features.values()), columns_in(features.values())

    def change(self, effect: Effect, scenario: Changes) -> tuple[Array, float, list[str]]:
        """In the features and in the offset. With where the interacting columns were held."""
        schema, inputs, column = self.schema, self.inputs, effect.column
        places, expressions, used = self.shaped_by(column)
        values: dict[str, list[Any]] = {column: [arm.value for arm in effect.arms]}
        held, fixed = [], dict(scenario)
        if isinstance(values[column][0], Shift):
            values[column] = [self.median(column) + shift.step for shift in values[column]]
            held.append(spelled(inputs.numbers[column], self.median(column)))
        for name in (name for name in used if name != column):
            factor = inputs.factors.get(name)
            values[name] = 2 * [fixed.get(name, factor.levels[0] if factor else self.median(name))]
            if name not in fixed:
                own = f"{name} = {factor.labels[0]!r}" if factor else None
                held.append(own or spelled(inputs.numbers[name], self.median(name)))
        factors = (own for own in schema.factors if own.name in values)
        codes = {own.name: np.array([own.exact[x] for x in values[own.name]]) for own in factors}
        numbers = {
            name: np.array([np.nan if x is None else x for x in own], float)
            for name, own in values.items()
            if name in inputs.numbers
        }
        rows = np.zeros((2, schema.width + 1))  # the last column is the offset
        if schema.terms is None:
            rows[:, places] = numbers[column][:, None]
        else:
            rows[:, places] = features_at(schema, expressions, numbers, codes)
        for term, span in schema.of_kind(Coded):
            if term.name == column:
                levels = np.arange(term.reference, len(term.factor.levels))
                rows[:, span] = np.equal.outer(codes[column], levels)
        if column == inputs.fitted.offset_column:
            rows[:, -1] += numbers[column]
        change = rows[0] - rows[1]
        return change[:-1], float(change[-1]), held
