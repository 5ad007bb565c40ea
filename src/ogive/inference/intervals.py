"""Intervals for predictions, found on the scale of the linear predictor."""

from typing import Any

import numpy as np

from ogive.data.blocks.design import Design
from ogive.families import LOGIT
from ogive.inference.analysis import Analysis
from ogive.inference.estimates import Estimates
from ogive.model.linear_predictor import first_layer
from ogive.types import Array


def _moves(analysis: Analysis, estimates: Estimates, inputs: Any, rows: Array) -> Array:
    """For each output and row, how z moves along each column of the covariance's root.

    It is NaN but in these rows, and at an unseen level, of whose effect the data says nothing.
    """
    schema, root = estimates.model.schema, analysis.root.reshape(*analysis.theta.shape, -1)
    moves = np.full((len(root), inputs.shape[0], root.shape[2]), np.nan)
    if not len(rows):
        return moves
    features = schema.encode(inputs[rows])
    for own, block in zip(moves, root, strict=True):
        coef, intercept = analysis.problem.coefficients(analysis.widened(block.T))
        own[rows] = first_layer(features, coef, schema) + intercept
    if isinstance(features, Design) and features.has_unseen is not None:
        moves[:, rows[features.has_unseen]] = np.nan
    return moves


def predicted(
    analysis: Analysis,
    estimates: Estimates,
    inputs: Any,
    z: Array,
    new_observation: bool,
    level: float,
) -> dict[str, Any]:
    """`z` has the linear predictor of the inputs, with NaN where there is no prediction."""
    family, problem = estimates.model.family, analysis.problem
    rows = np.flatnonzero(~np.isnan(z if z.ndim == 1 else z[:, 0]))
    moves = _moves(analysis, estimates, inputs, rows)
    labels: dict[str, Any] = {}
    if family.outputs_are_coupled:  # each class's interval is on its log-odds against the rest
        p = family.probabilities(z).T[problem.targets.totals > 0].clip(1e-300, 1 - 1e-16)
        moves = (moves - np.einsum("kn,knr->nr", p, moves)) / (1 - p)[..., None]
        labels = {
            "row": np.tile(np.arange(len(z)), len(p)),
            "outcome": np.repeat(analysis.classes.astype(str), len(z)),
        }
        family, z = LOGIT, LOGIT.quantile(p).ravel()
    error = np.linalg.norm(moves, axis=2).ravel()
    if new_observation:
        error = np.hypot(error, estimates.statistics["sigma"])
    half = estimates.quantile(level) * error
    centre, low, high = map(family.mean, (z, z - half, z + half))
    error = error * family.mean_derivatives(z)[0]
    return labels | {"estimate": centre, "std_error": error, "ci_low": low, "ci_high": high}
