"""Deviance, likelihood and the other measures of a whole fit, as R defines them."""

from functools import partial

import numpy as np
from scipy import special

from ogive.data.batch import Batch
from ogive.families import Family
from ogive.inference.sandwich import counts
from ogive.objective.objective import Objective
from ogive.types import Array


def goodness_of_fit(
    objective: Objective, family: Family, losses: tuple[float, float], k: float, intercepts: int
) -> dict[str, float]:
    """`losses` are the model's and the null model's, and k counts the estimated coefficients."""
    n, saturated, constant = objective.source.sum(partial(_row_terms, family))
    loss, null = np.array(losses, float)
    found = {"n": n, "df_model": k - intercepts, "df_residual": n - k}
    if family.estimates_dispersion:
        variance, k = 2 * loss / (n - k) if n > k else np.nan, k + 1
        log_likelihood = constant - n / 2 * (np.log(4 * np.pi * loss / n) + 1)
        adjusted = 1 - variance / (2 * null / (n - intercepts))
        found |= {"sigma": np.sqrt(variance), "r2": 1 - loss / null, "adjusted_r2": adjusted}
    else:
        log_likelihood = constant - loss
        found["pseudo_r2"] = 1 - loss / null  # McFadden's
    found |= {"deviance": 2 * (loss - saturated), "null_deviance": 2 * (null - saturated)}
    found["log_likelihood"] = log_likelihood
    found |= {"aic": 2 * k - 2 * log_likelihood, "bic": np.log(n) * k - 2 * log_likelihood}
    return {name: float(value) for name, value in found.items()}


def _row_terms(family: Family, batch: Batch) -> Array:
    """The observations, the saturated model's loss, and the log-likelihood's constant."""
    y = batch.y
    assert y is not None
    has_shares = family.has_classes and y.dtype.kind == "f"
    if batch.weight is None and not has_shares:
        return np.array([batch.block.n_rows, 0.0, 0.0])
    weight = batch.weighted(np.ones(batch.block.n_rows))
    count, size = (weight > 0) * counts(batch), np.where(weight > 0, weight / counts(batch), 1.0)
    if not has_shares:  # a precision weight divides the variance
        return np.array([count.sum(), 0.0, family.estimates_dispersion * count @ np.log(size) / 2])
    # The logarithm of the binomial coefficient: `size` trials, of which the share y succeeded.
    ways = -np.log1p(size) - special.betaln(size * y + 1, size * (1 - y) + 1)
    return np.array([count.sum(), weight @ family.saturated_loss(y), count @ (ways * (size != 1))])
