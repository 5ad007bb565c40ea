"""What a fit of absorbed effects cannot determine: absorbed columns, and unconnected groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.features.schema import Schema
from ogive.inference.absorbed.estimation import Estimation
from ogive.inference.aliasing import NullSpace
from ogive.model.linear_predictor import first_layer
from ogive.types import Array

_NOISE = 1e-6  # of a column's typical size, or of a probe's: a smaller move is rounding error
_PROBE_ERROR = 1e-12  # of its norm, so that the flattest directions are still within the noise
_PROBES = 2  # one might pass through a row by chance


@dataclass(frozen=True, eq=False)
class GroupNullSpace(NullSpace):
    """Along each direction the effects move too, and cancel the coefficients' move."""

    effects: dict[str, Array]  # by factor: (groups, directions)

    def moves_rows(self, schema: Schema, inputs: Any) -> Array:
        """A row of an unseen group has its own warning, and is not judged."""
        design = schema.encode(inputs)
        moves = np.asarray(first_layer(design, self.coef, schema)) + self.intercept
        moves += by_group(schema, inputs, self.effects)
        return (np.abs(moves) > self.noise).any(axis=1)


def by_group(schema: Schema, table: Any, values: dict[str, Array]) -> Array:
    """The sum over the factors of the values of each row's group, which is NaN for a new one."""
    codes = {factor.name: factor.read(table)[0] for factor in schema.factors}
    found: Any = 0.0
    for grouping in schema.groups:
        if (own := values.get(grouping.name)) is not None:
            groups = grouping.locate(codes)
            is_new = groups == len(own)
            found += np.where(is_new[:, None], np.nan, own.take(groups, axis=0, mode="clip"))
    return found


def null_directions(estimation: Estimation, is_disconnected: bool) -> Array:
    """Each row is a θ of the model's own columns that moves no training row.

    Each is scaled so that a move of over `_NOISE` is real.
    """
    within = estimation.at_start
    typical = np.sqrt(within.h.sum())
    directions = within.directions(within.null_space(estimation.is_kept) * typical)
    if not is_disconnected:
        return directions
    # Random effects, less their best fit to their own linear predictor.
    panel, q = within.panel, within.panel.first_level
    probes = np.zeros((_PROBES, panel.design.width))
    probes[:, q:] = np.random.default_rng(0).normal(size=probes[:, q:].shape)
    tiles = ((panel.design.rows(rows), within.h[rows]) for rows in panel.tiles())
    sums = sum(block.transposed_product(block.product(probes) * h) for block, h in tiles)
    aims = np.full(_PROBES, _PROBE_ERROR * typical)
    probes[:, q:] -= within.effects.solve(np.asarray(sums)[:, q:].T, aims).T
    return np.vstack([directions, probes / 100])


def noise(directions: Array) -> Array:
    return np.full(len(directions), _NOISE)
