"""The units in which a standardised fit penalises its coefficients."""

import numpy as np

from ogive.expressions import Expression, leaves
from ogive.features.schema import Schema
from ogive.features.terms import Numeric
from ogive.types import Array

# A fold with less than this share of a column's deviation has left nearly all of it held out.
_LEAST_SHARE = 1 / 3
_RARE = 0.02  # of the rows, below which standardising would cut a penalty over fiftyfold


def fold_scales(own: Array, schema: Schema, overall: Array, whole: Schema) -> Array:
    """From a fold's scales and schema, and those of all the rows.

    A fold uses its own standard deviations, except for a column that hardly varies in it. That
    column would be all but free of the penalty, and the held-out rows would lie thousands of
    deviations out, so it keeps the deviation that it has in the final fit.
    """
    if schema.terms is not None:  # a fold may lack a level or an indicator
        by_name = dict(zip(_numeric_names(whole), overall, strict=False))
        overall = own.copy()
        overall[: schema.n_numeric] = [by_name.get(n, 0.0) for n in _numeric_names(schema)]
    return np.where(own < _LEAST_SHARE * overall, overall, own)


def without_rare_indicators(mean: Array, scale: Array, schema: Schema) -> Array:
    """Standard deviations, but 1 for a rare missing-value indicator, as for a level.

    In units of its own deviation, an indicator of a few rows would be all but free of the penalty.
    """
    own = [e for term, _ in schema.of_kind(Numeric) for e in term.expressions]
    scale, rare = scale.copy(), np.abs(mean[: len(own)]) < _RARE
    scale[: len(own)][rare & np.array(list(map(_is_indicator, own)), bool)] = 1.0
    return scale


def _is_indicator(expression: Expression) -> bool:
    kinds = {leaf[0] for leaf in leaves(expression)}
    return "missing" in kinds and "number" not in kinds


def _numeric_names(schema: Schema) -> list[str]:
    return [name for term, _ in schema.of_kind(Numeric) for name in term.names]
