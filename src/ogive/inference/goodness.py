"""Deviance, likelihood and the other measures of a whole fit, as R defines them."""

from functools import partial

import numpy as np
from scipy import special

from ogive.data.batch import Batch
from ogive.inference.sandwich import counts
from ogive.objective.objective import Objective
from ogive.types import Array


def goodness_of_fit(
    objective: Objective, losses: tuple[float, float], k: int, intercepts: int
) -> dict[str, float]:
    """`losses` are the model's and the null model's, and k counts the estimated coefficients."""
    n, saturated, constant = objective.source.sum(partial(_row_terms, objective.loss.is_quadratic))
    loss, null = np.array(losses, float)
    found = {"n": n, "df_model": k - intercepts, "df_residual": n - k}
    if objective.loss.is_quadratic:
        variance, k = 2 * loss / (n - k) if n > k else np.nan, k + 1
        log_likelihood = constant - n / 2 * (np.log(4 * np.pi * loss / n) + 1)
        adjusted = 1 - variance / (2 * null / (n - intercepts))
        found |= {"sigma": np.sqrt(variance), "r2": 1 - loss / null, "adjusted_r2": adjusted}
    else:
        log_likelihood = constant - loss
        found["pseudo_r2"] = 1 - loss / null  # McFadden's
    found |= {
        "deviance": 2 * (loss - saturated),
        "null_deviance": 2 * (null - saturated),
        "log_likelihood": log_likelihood,
    }
    found |= {"aic": 2 * k - 2 * log_likelihood, "bic": np.log(n) * k - 2 * log_likelihood}
    return {name: float(value) for name, value in found.items()}


def _row_terms(linear: bool, batch: Batch) -> Array:
    """The observations, the saturated model's loss, and the log-likelihood's constant."""
    y = batch.y
    assert y is not None
    if batch.weight is None and (linear or y.dtype.kind != "f"):
        return np.array([batch.block.n_rows, 0.0, 0.0])
    weight = batch.weighted(np.ones(batch.block.n_rows))
    count, size = (weight > 0) * counts(batch), np.where(weight > 0, weight / counts(batch), 1.0)
    if linear or y.dtype.kind != "f":
        return np.array([count.sum(), 0.0, linear * count @ np.log(size) / 2])
    ways = (
        special.gammaln(size + 1)
        - special.gammaln(size * y + 1)
        - special.gammaln(size * (1 - y) + 1)
    )
    return np.array(
        [
            count.sum(),
            weight @ (special.entr(y) + special.entr(1 - y)),
            count @ (ways * (size != 1)),
        ]
    )
