"""What is compared with what, for each kind of column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ogive.expressions import leaves
from ogive.features.inputs import MISSING
from ogive.features.schema import Schema
from ogive.features.terms import Numeric, Words
from ogive.inference.curves import spelled
from ogive.inference.derivatives import has_slope
from ogive.inference.effects.averages import Shift, Value, features_by_number
from ogive.inference.effects.inputs import Inputs
from ogive.inference.ratios import numbers_in, numeric_features


class Arm(NamedTuple):
    """A value that every row is given, as in one arm of a trial."""

    term: str
    value: Value


@dataclass(frozen=True)
class Effect:
    """One arm against another, one arm alone, or a slope. If it is none, `note` is the reason."""

    column: str
    term: str
    note: str
    of: Arm | None = None
    against: Arm | None = None
    is_slope: bool = False

    @property
    def arms(self) -> list[Arm]:
        return [arm for arm in (self.of, self.against) if arm is not None]


OVERALL = Effect("", "overall", "")  # the prediction for the rows as they are


def between(inputs: Inputs, name: str, values: Sequence[Any], reference: Any) -> list[Effect]:
    """Each of some levels or numbers against the reference."""
    if name in inputs.factors:
        labels = [MISSING if level is None else level for level in (reference, *values)]
        terms = [f"{name}[{label}]" for label in labels]
        notes = [f"{label} against {labels[0]}" for label in labels[1:]]
    else:
        terms = [spelled(inputs.numbers[name], value) for value in (reference, *values)]
        notes = [f"against {terms[0]}"] * len(values)
    first, *arms = map(Arm, terms, (reference, *values), strict=True)
    return [Effect(name, arm.term, note, arm, first) for arm, note in zip(arms, notes, strict=True)]


def stepped(inputs: Inputs, name: str, step: float) -> Effect:
    """Each row's own number plus the step, against that number."""
    term = f"{name} {'-' if step < 0 else '+'} {abs(step):.10g}"
    term += " days" * (inputs.numbers[name].kind != "number")
    note = f"{term} against {name}" + _where_present(name, _tested_for_gaps(inputs.schema))
    return Effect(name, name, note, Arm(term, Shift(step)), Arm(name, Shift(0.0)))


def alone(effects: Sequence[Effect]) -> list[Effect]:
    """Each arm by itself, with a column's reference first."""
    found: dict[tuple[str, str], Effect] = {}
    for effect in effects:
        for own in [Effect(effect.column, a.term, "", a) for a in effect.arms[::-1]] or [effect]:
            found.setdefault((own.column, own.term), own)
    return list(found.values())


def usual_effects(inputs: Inputs, names: Sequence[str]) -> Iterator[Effect]:
    """Levels against the first, 1 against 0, or else slopes."""
    schema, features = inputs.schema, features_by_number(inputs.schema)
    binary = inputs.binary(name for name in names if name in features)
    texts, tested = {term.name for term, _ in schema.of_kind(Words)}, _tested_for_gaps(schema)
    in_offset = {inputs.fitted.offset_column, *(numbers_in(schema.offset) if schema.offset else ())}
    for name in names:
        if (factor := inputs.factors.get(name)) and len(factor.levels) == 1:
            yield Effect(name, name, "not estimable: it has one level")
        elif factor:
            yield from between(inputs, name, factor.levels[1:], factor.levels[0])
        elif name in texts:
            yield Effect(name, name, "no derivative, since it is free text")
        elif name not in features and name in tested:
            note = "missing against " + ("its mean" if name in in_offset else "not missing")
            missing, present = (
                Arm(f"{name}[missing]", np.nan),
                Arm(f"{name}[present]", tested[name]),
            )
            yield Effect(name, missing.term, note, missing, present)
        elif name not in features:  # it is only in the offset
            continue
        elif name in binary:
            yield Effect(
                name, name, "1 against 0", Arm(f"{name} = 1", 1.0), Arm(f"{name} = 0", 0.0)
            )
        elif any(slopes := [has_slope(own, name) for own in features[name].values()]):
            note = "per unit" if inputs.numbers[name].kind == "number" else "per day"
            note += _where_present(name, tested) + ", leaving out its steps" * (not all(slopes))
            yield Effect(name, name, note, is_slope=True)
        elif name not in in_offset and (term := _only_factor(schema, name)):
            yield from _of_bands(inputs, name, term)
        else:
            yield Effect(name, name, "no derivative, since it acts only by steps")


def _where_present(name: str, tested: dict[str, float]) -> str:
    return ", where it is not missing" * (name in tested)


def _tested_for_gaps(schema: Schema) -> dict[str, float]:
    """The mean of each number whose being missing matters to some term."""
    found = (leaf for own in numeric_features(schema).values() for leaf in leaves(own))
    tested = {leaf[1] for leaf in found if leaf[0] == "missing"}
    return {n.name: float(n.fill or 0) for n in schema.numbers if n.name in tested}


def _only_factor(schema: Schema, name: str) -> Numeric | None:
    """The term of a factor such as cut(age, …) or I(age > 30), if a number acts only through it."""
    terms = [term for term, _ in schema.of_kind(Numeric)]
    labels = {part.label for term in terms for part in term.parts if name in part.inputs}
    if len(labels) != 1:
        return None
    own = (term for term in terms if len(term.parts) == 1 and term.parts[0].inputs == (name,))
    return next((term for term in own if term.parts[0].reference is not None), None)


def _of_bands(inputs: Inputs, name: str, term: Numeric) -> Iterator[Effect]:
    """To put every row in a band is to give them all the number of one row that is in it."""
    schema, table, part = inputs.schema, inputs.fitted.problem.sample.X, term.parts[0]
    x = inputs.numbers[name].values(table)
    with np.errstate(all="ignore"):
        inside = np.array(list(map(schema.evaluator(table, {}), term.expressions))) == 1
    inside = inside if part.full else np.vstack([~inside.any(axis=0), inside])
    rows = (inside * (1 + (x == x))).argmax(axis=1)  # with a number, rather than an imputed one
    labels = f"{part.label}[{part.reference}]", *term.names[part.full :]
    first, *others = map(Arm, labels, x[rows].astype(float).tolist(), strict=True)
    for other, found in zip(others, inside[1:], strict=True):
        if found.any() and inside[0].any():
            yield Effect(name, other.term, f"against {part.reference}", other, first)
        else:
            yield Effect(name, other.term, "not estimable: no row was found at this level")
