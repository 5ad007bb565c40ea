"""Intervals for predictions, found on the scale of the linear predictor."""

from typing import Any

import numpy as np

from ogive.data.blocks.design import Design
from ogive.families import LOGIT
from ogive.features.schema import Schema
from ogive.fitting.targets import Targets
from ogive.inference.estimates import Estimates
from ogive.model.linear_predictor import first_layer
from ogive.types import Array


def moves(schema: Schema, inputs: Any, directions: list[tuple[Array, Array]]) -> Array:
    """(outputs, rows, directions): how z moves as each output's coefficients and intercept do.

    It is NaN at an unseen level, of whose effect the data says nothing.
    """
    features = schema.encode(inputs)
    found = np.array([first_layer(features, coef, schema) + shift for coef, shift in directions])
    if isinstance(features, Design) and features.has_unseen is not None:
        found[:, features.has_unseen] = np.nan
    return found


def predicted(
    estimates: Estimates,
    targets: Targets,
    moves: Array,
    z: Array,
    new_observation: bool,
    level: float,
) -> dict[str, Any]:
    """z is the linear predictor, and `moves` its root of covariance by output and row."""
    family = estimates.model.family
    labels: dict[str, Any] = {}
    if family.outputs_are_coupled:  # each class's interval is on its log-odds against the rest
        p = family.probabilities(z).T[targets.totals > 0].clip(1e-300, 1 - 1e-16)
        moves = (moves - np.einsum("kn,knr->nr", p, moves)) / (1 - p)[..., None]
        labels = {
            "row": np.tile(np.arange(len(z)), len(p)),
            "outcome": np.repeat(targets.classes[targets.totals > 0].astype(str), len(z)),
        }
        family, z = LOGIT, LOGIT.quantile(p).ravel()
    error = np.linalg.norm(moves, axis=2).ravel()
    if new_observation:
        error = np.hypot(error, estimates.statistics["sigma"])
    half = estimates.quantile(level) * error
    centre, low, high = map(family.mean, (z, z - half, z + half))
    error = error * family.mean_derivatives(z)[0]
    return labels | {"estimate": centre, "std_error": error, "ci_low": low, "ci_high": high}
