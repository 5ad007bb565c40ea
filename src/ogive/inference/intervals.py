"""Which predictions the data determines, and their intervals on the logit scale."""

from typing import Any

import numpy as np

from ogive.inference.analysis import Analysis
from ogive.inference.estimates import Estimates
from ogive.model import links
from ogive.model.margins import first_layer
from ogive.types import Array


def undetermined_rows(analysis: Analysis, data: Any) -> Array:
    """Flags for the rows whose prediction depends on which aliased columns were left out."""
    problem = analysis.problem
    assert analysis.aliasing is not None
    directions, noise = analysis.aliasing.null_space(problem.joint.total_weight)
    coef, intercept = problem.coefficients(directions)
    moves = first_layer(problem.schema.transform(data), coef, problem.schema) + intercept
    return (np.abs(moves) > noise).any(axis=1)


def predicted(
    analysis: Analysis,
    estimates: Estimates,
    data: Any,
    offset: Any,
    new_observation: bool,
    level: float,
) -> dict[str, Any]:
    model, problem = estimates.model, analysis.problem
    z, features = model.decision_function(data, offset), model.schema.transform(data)
    # For each output, how its margin moves along each column of the covariance's root.
    roots = (
        problem.coefficients(analysis.widened(block.T))
        for block in analysis.root.reshape(*analysis.theta.shape, -1)
    )
    moves = np.array(
        [first_layer(features, coef, model.schema) + intercept for coef, intercept in roots]
    )
    labels: dict[str, Any] = {}
    if model.kind == "multinomial":
        present = problem.targets.totals > 0
        p = links.probabilities(model.kind, z).T[present].clip(1e-300, 1 - 1e-16)
        moves = (moves - np.einsum("kn,knr->nr", p, moves)) / (1 - p)[..., None]
        labels = {
            "row": np.tile(np.arange(len(z)), len(p)),
            "outcome": np.repeat(model.classes[present].astype(str), len(z)),
        }
        z = np.log(p / (1 - p)).ravel()
    error = np.linalg.norm(moves, axis=2).ravel()
    if new_observation:
        error = np.hypot(error, estimates.statistics["sigma"])
    half = estimates.quantile(level) * error
    centre, low, high = (
        v if model.kind == "linear" else links.sigmoid(v) for v in (z, z - half, z + half)
    )
    error = error if model.kind == "linear" else error * centre * links.sigmoid(-z)
    return labels | {"estimate": centre, "std_error": error, "ci_low": low, "ci_high": high}
