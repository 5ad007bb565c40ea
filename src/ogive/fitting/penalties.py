"""Build the penalty from settings that are given by coefficient."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ogive.checks import require
from ogive.data.arrays import on_host
from ogive.errors import InputError, nearest
from ogive.features.schema import Schema
from ogive.features.terms import Numeric
from ogive.fitting.settings import Settings
from ogive.penalties.penalty import NonSmooth, Penalty
from ogive.types import Array


class Penalties:
    """The penalty at any strength. Its arrays are in the design's order, without the intercept."""

    def __init__(self, settings: Settings, schema: Schema, scale: Array | None) -> None:
        """`scale` has the columns' standard deviations, when they are to be standardised."""
        self.width, self.constant = schema.width + 1, float(settings.fit_intercept)
        factor: Any = 1.0
        if settings.penalty_factor is not None:
            factor = _by_coefficient("penalty_factor", settings.penalty_factor, 1.0, schema)
            valid = np.isfinite(factor).all() and (factor >= 0).all()
            require(valid, "penalty_factor", settings.penalty_factor, "finite, and 0 or more")
        self._l1 = factor if scale is None else factor * scale
        self._l2 = factor if scale is None else factor * scale**2
        self.is_bounded, no_limit = settings.is_bounded, np.full(self.width, np.inf)
        self.bounds = -no_limit, no_limit
        if settings.is_bounded:
            lower = _by_coefficient("lower_bounds", settings.lower_bounds, -np.inf, schema)
            upper = _by_coefficient("upper_bounds", settings.upper_bounds, np.inf, schema)
            if not (valid := (lower <= upper) & (lower < np.inf) & (upper > -np.inf)).all():
                name = schema.names[schema.order[valid.argmin()]]
                raise InputError(
                    f"The bounds on {name!r} leave it no value. Put the lower one below the upper."
                )
            self.bounds = np.r_[-np.inf, lower], np.r_[np.inf, upper]

    @property
    def applies(self) -> Array:
        """Which columns are penalised at all."""
        return np.broadcast_to(self._l2, self.width - 1) > 0

    def over_l2(self, values: Array) -> Array:
        """Each column's value over its L2 strength at C = 1."""
        return values / self._l2

    def over_l1(self, values: Array) -> Array:
        return values / self._l1

    def at(self, C: float, l1_ratio: float) -> Penalty:
        smooth = Penalty.ridge((1 - l1_ratio) / C * self._l2, self.width, self.constant)
        if not l1_ratio / C and not self.is_bounded:
            return smooth
        l1 = np.zeros(self.width)
        l1[1:] = l1_ratio / C * self._l1
        return Penalty(smooth.diagonal(), NonSmooth(l1, *self.bounds, self.is_bounded))


def _by_coefficient(name: str, value: Any, default: float, schema: Schema) -> Array:
    """From one number, one for each coefficient or input column, or a dict by either's name."""
    values, value = np.full(schema.width, default), on_host(value)
    if hasattr(value, "iloc") and any(isinstance(key, str) for key in value.index):
        value = value.to_dict()  # a pandas Series goes by its names
    # A bound is in a column's units and limits its slope. Its indicator has neither.
    covered = ~_indicators(schema) if np.isinf(default) else np.ones(schema.width, bool)
    try:
        if not isinstance(value, Mapping) and np.shape(value) == (schema.n_inputs,) != values.shape:
            value = dict(zip(schema.inputs, value, strict=True))
        if isinstance(value, Mapping):
            places: dict[str, Any] = {own: j for j, own in enumerate(schema.names)}
            terms = {t.name: span.start + np.flatnonzero(covered[span]) for t, span in schema.spans}
            places |= {key: own for key, own in terms.items() if len(own)}
            for key in sorted(value, key=lambda key: key not in terms):  # a coefficient's name wins
                if key not in places:
                    raise InputError(
                        f"{name} names {key!r}, which is not in the model. {nearest(key, places)}"
                    )
                values[places[key]] = value[key]
        elif value is not None:
            values[covered if np.size(value) == 1 else slice(None)] = value
    except InputError:
        raise
    except TypeError, ValueError:
        require(False, name, value, f"a number, {schema.width} numbers, or a dict by column")
    require(not np.isnan(values).any(), name, value, "free of NaN and None (use inf for no bound)")
    return values[schema.order]


def _indicators(schema: Schema) -> Array:
    """Which coefficients belong to missing-value indicators."""
    found = np.zeros(schema.width, bool)
    for term, span in schema.of_kind(Numeric) if schema.terms else ():
        found[span] = [
            expression[0] == "missing" or (name != term.name and "[missing]" in name)
            for name, expression in zip(term.names, term.expressions, strict=True)
        ]
    return found
