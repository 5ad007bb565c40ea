"""Give a model of fixed terms its group effects, as a mixed or an absorbed fit finds them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive.data.values import EXACT
from ogive.errors import InputError
from ogive.expressions import LEAVES, ONE, Expression
from ogive.features.groups import Grouping
from ogive.features.inputs import Factor
from ogive.features.schema import Schema
from ogive.features.terms import Coded, Numeric
from ogive.model.drift import Profile
from ogive.parameters import Parameters
from ogive.types import Array

INTERCEPT = "(Intercept)"


@dataclass(frozen=True, eq=False)
class GroupEffects:
    """One grouping as a fit has it, with factors and slopes that were learned by themselves."""

    name: str
    factors: tuple[Factor, ...]
    effects: Array  # (groups, q): the intercept if there is one, and then `slopes.names`
    cells: Array | None = None  # (groups, factors): each group's levels, unless it is one a level
    slopes: Schema | None = None
    intercept: bool = True
    absorbed: bool = False


def with_groups[M: Parameters](model: M, groups: Sequence[GroupEffects]) -> M:
    """A model that reads the groups' columns too, and adds their effects. Unseen groups get 0."""
    schema = model.schema
    if model.outputs != 1 or model.layers or schema.terms is None:
        raise ValueError("Group effects need a model of terms with one linear predictor.")
    numbers = {number.name: number for number in schema.numbers}
    factors = {factor.name: factor for factor in schema.factors}
    groupings = list(schema.groups)
    for own in groups:
        for number in own.slopes.numbers if own.slopes else ():
            if number.name not in numbers or numbers[number.name].fill is None:
                numbers[number.name] = number
        for factor in (*own.factors, *(own.slopes.factors if own.slopes else ())):
            factors.setdefault(factor.name, factor)
        groupings.append(_grouping(own, factors))
    inputs = tuple(dict.fromkeys([*schema.inputs, *numbers, *factors]))
    schema = replace(
        schema,
        n_inputs=len(inputs),
        input_names=inputs,
        numbers=tuple(numbers.values()),
        factors=tuple(factors.values()),
        groups=tuple(groupings),
    )
    return replace(model, schema=schema, profile=_profile_for(model, inputs))


def without_groups[M: Parameters](model: M) -> M:
    schema = model.schema
    if not schema.groups:
        return model
    used = schema.fixed_inputs
    inputs = tuple(name for name in schema.inputs if name in used)
    schema = replace(
        schema,
        n_inputs=len(inputs),
        input_names=inputs,
        numbers=tuple(own for own in schema.numbers if own.name in used),
        factors=tuple(own for own in schema.factors if own.name in used),
        groups=(),
    )
    if (reference := model.reference) is not None:  # the scores had the groups' effects
        columns = {name: own for name, own in reference.columns.items() if name in used}
        reference = replace(reference, columns=columns, scores=())
    return replace(model, schema=schema, profile=_profile_for(model, inputs), reference=reference)


def _profile_for(model: Parameters, inputs: tuple[str, ...]) -> Profile | None:
    """A column that is new to the profile is not judged: it has no quantiles, and may be empty."""
    if (old := model.profile) is None or not inputs:
        return None
    places = {name: j for j, name in enumerate(model.schema.inputs)}
    chosen = [places.get(name, -1) for name in inputs]
    quantiles = np.pad(old.quantiles, ((0, 0), (0, 1)))
    return Profile(quantiles[:, chosen], np.r_[old.missing, 1.0][chosen], old.rows)


def _grouping(own: GroupEffects, factors: dict[str, Factor]) -> Grouping:
    """In terms of the model's own factors, whose levels may be in another order."""
    shared, cells = tuple(factors[factor.name] for factor in own.factors), own.cells
    if math.prod(len(factor.levels) + 1 for factor in shared) > EXACT:
        raise InputError(
            f"The columns of the grouping {own.name} have too many combinations of levels. "
            "Make one column that names each group."
        )
    if cells is not None or shared[0].levels != own.factors[0].levels:
        cells = np.arange(len(own.effects))[:, None] if cells is None else np.asarray(cells)
        recoded = map(_codes, own.factors, shared, strict=True)
        cells = np.column_stack([codes[old] for codes, old in zip(recoded, cells.T, strict=True)])
    names, slopes = [INTERCEPT] * own.intercept, [ONE] * own.intercept
    if own.slopes is not None:
        names += own.slopes.names
        given = {factor.name: factor for factor in own.slopes.factors}
        slopes += [_recoded(slope, given, factors) for slope in _expressions(own.slopes)]
    effects = np.asarray(own.effects, float).reshape(-1, len(slopes))
    return Grouping(own.name, shared, cells, tuple(names), tuple(slopes), effects, own.absorbed)


def _codes(factor: Factor, among: Factor) -> Array:
    if factor.levels == among.levels:
        return np.arange(len(factor.levels))
    return np.array([among.exact[level] for level in factor.levels], np.int64)


def _expressions(slopes: Schema) -> list[Expression]:
    expressions: list[Expression] = []
    for term, _ in slopes.spans:
        if isinstance(term, Coded):
            indicators = np.eye(len(term.factor.levels))[int(term.reference) :].tolist()
            expressions += [("lookup", term.name, tuple(own)) for own in indicators]
        elif isinstance(term, Numeric):
            expressions += term.expressions
        else:
            raise InputError(f"{term.name} cannot have a slope for each group. Leave it out.")
    return expressions


def _recoded(tree: Expression, old: dict[str, Factor], new: dict[str, Factor]) -> Expression:
    name, *arguments = tree
    if name == "lookup":
        column, values = arguments
        return (name, column, tuple(np.take(values, _codes(new[column], old[column])).tolist()))
    return tree if name in LEAVES else (name, *(_recoded(own, old, new) for own in arguments))
