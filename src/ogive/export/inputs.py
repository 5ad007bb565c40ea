"""What both exporters need to know about a model's inputs."""

import numpy as np

from ogive.data.missing_codes import code_numbers
from ogive.data.values import EXACT
from ogive.errors import InputError
from ogive.expressions import Expression, leaves
from ogive.features.inputs import Factor, Number
from ogive.features.terms import Numeric, Words
from ogive.parameters import Parameters
from ogive.types import Array

TIMES = ("date", "duration", "time")
MICROSECONDS = 86400e6  # in a day
MOST_LEVELS = 500  # of an ordinal model. Each takes three columns of a SELECT, or its own nodes.


def require_columns(model: Parameters, target: str) -> None:
    if model.schema.picture is not None:
        raise InputError(
            f"{target} cannot express the reading and resizing of pictures. Use ogive predict."
        )
    if model.family.is_ordered and len(model.classes) > MOST_LEVELS:
        raise InputError(
            f"{target} cannot express the probabilities of {len(model.classes):,} ordered levels, "
            f"where the limit is {MOST_LEVELS:,}. Use ogive predict, or merge levels."
        )
    for term, _ in model.schema.of_kind(Words):
        raise InputError(
            f"{target} cannot express the free-text column {term.name!r}. "
            "Use ogive predict, or fit without it."
        )


class Columns:
    """How a model reads each column. Each exporter adds its own code for that."""

    def __init__(self, model: Parameters) -> None:
        schema = model.schema
        numbers = map(Number, schema.inputs) if schema.terms is None else schema.numbers
        self.numbers = {number.name: number for number in numbers}
        self.factors = {factor.name: factor for factor in schema.factors}
        self.missing_words = model.missing_words
        self.missing_numbers = code_numbers(model.missing_words)
        # The numbers that may be missing, and those of them for which that is an unseen value.
        self.optional = {name for name, own in self.numbers.items() if own.fill is not None}
        self.never_missing = schema.layout.never_missing if schema.shapes else []
        if schema.shapes:
            computed = (leaf for tree in schema.expressions for leaf in leaves(tree))
            needed = {leaf[1] for leaf in computed if leaf[0] == "number"}
            self.optional |= set(schema.layout.number_names) - needed


def features_of(model: Parameters) -> tuple[list[Expression], Array]:
    """The numeric features, and their coefficients of the shape (outputs, features)."""
    expressions = [e for term, _ in model.schema.of_kind(Numeric) for e in term.expressions]
    return expressions, model.coef[:, model.schema.order[: len(expressions)]]


def value_codes(factor: Factor) -> dict[float, int]:
    """The code of each level that is not text. Days are counted in whole microseconds."""
    return {
        float(np.floor(key * MICROSECONDS + 0.5) if factor.kind in TIMES else key): code
        for code, key in enumerate(factor.keys)
        if key is not None
    }


def long_levels(factor: Factor) -> dict[str, int]:
    """The code of each integer level that a double cannot tell from its neighbours."""
    if factor.kind not in ("integer", "float"):
        return {}
    pairs = enumerate(zip(factor.levels, factor.keys, strict=True))
    return {level: code for code, (level, key) in pairs if level and EXACT < abs(key) < np.inf}
