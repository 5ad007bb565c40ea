"""Rubin's rules, and the tests that go with them, on plain arrays. The first axis is the copy."""

from typing import Any

import numpy as np

from ogive.inference.estimates import joint_p_value
from ogive.objective.root import triangle
from ogive.types import Array

_SINGULAR = 1e-7  # the least singular value, as a share of the largest, of a usable covariance


def between_root(estimates: Array) -> Array:
    """(quantities, m). Times its transpose it is (1 + 1/m)·B, for the copies' covariance B."""
    m = len(estimates)
    return (estimates - estimates.mean(axis=0)).T * np.sqrt((1 + 1 / m) / (m - 1))


def within_root(roots: list[Array]) -> Array:
    """Times its transpose, the mean of the copies' covariances. A row is NaN if any copy's is."""
    joined = np.hstack(roots) / np.sqrt(len(roots))
    is_void = np.isnan(joined).any(axis=1)
    root = triangle(np.where(is_void[:, None], 0, joined).T).T
    return np.where(is_void[:, None], np.nan, root)


def barnard_rubin(share: Any, m: int, complete_df: Any) -> Array:
    """Degrees of freedom, if this share of the variance is from the missing values."""
    with np.errstate(all="ignore"):
        # (ν + 1) / (ν + 3) is written so that ν may be infinite.
        observed = (1 - share) * complete_df * (1 - 2 / (complete_df + 3))
        return 1 / (share**2 / (m - 1) + 1 / observed)


def missing_information(share: Array, df: Array) -> Array:
    """The fraction of the information about a quantity that the missing values cost."""
    return share + (1 - share) * 2 / (df + 3)


def pooled(estimates: Array, errors: Array, complete_df: Any) -> tuple[Array, Array, Array]:
    """Each quantity by itself: its estimate, its standard error and its degrees of freedom."""
    between = np.square(between_root(estimates)).sum(axis=1)
    total = np.square(errors).mean(axis=0) + between
    with np.errstate(invalid="ignore"):
        df = barnard_rubin(between / total, len(estimates), complete_df)
    return estimates.mean(axis=0), np.sqrt(total), df


def d1_test(
    estimate: Array, within: Array, between: Array, complete_df: float
) -> tuple[float, float]:
    """Li, Raghunathan and Rubin's F that k quantities are zero, and its denominator's freedom.

    B is too noisy to invert, so it is taken as r times the mean covariance U:
    r = (1 + 1/m)·tr(B·U⁻¹)/k, and F = qᵀU⁻¹q / (k·(1 + r)). `within` and `between` are roots.
    """
    k, m = between.shape
    size = np.linalg.norm(within, axis=1, keepdims=True).clip(1e-300)
    if np.isnan(size).any():
        return np.nan, np.nan
    targets = np.column_stack([estimate, between]) / size
    whitened, _, rank, _ = np.linalg.lstsq(within / size, targets, _SINGULAR)
    if rank < k:
        return np.nan, np.nan
    squares = np.square(whitened).sum(axis=0)
    r = squares[1:].sum() / k
    return float(squares[0] / (k * (1 + r))), _d1_freedom(r, k, m, complete_df)


def _d1_freedom(r: np.float64, k: int, m: int, complete_df: float) -> float:
    """Reiter's, for a finite sample. It is a series, and Li's stands in where it has no value."""
    t, limit = k * (m - 1), complete_df * (1 - 2 / (complete_df + 3))
    if k == 1:  # the square of the t test
        return float(barnard_rubin(r / (1 + r), m, complete_df))
    with np.errstate(divide="ignore"):
        if t <= 4:
            return float(min(t * (1 + 1 / k) * (1 + 1 / r) ** 2 / 2, limit))
        a = r * t / (t - 2)
        c1, c2 = limit - 2 * (1 + a), limit - 4 * (1 + a)
        if np.isinf(limit) or c2 <= 0:
            return float(min(4 + (t - 4) * (1 + 1 / a) ** 2, limit))
    series = c1 / ((1 + a) ** 2 * c2) + 8 * c1 / ((1 + a) * c2**2) + 4 / ((1 + a) * c2)
    series += 4 / (c1 * c2) + 16 * c1 / c2**3 + 8 / c2**2
    return float(4 + 1 / (1 / c2 + a**2 * series / (t - 4)))


def d2_test(chi_squared: Array, k: float) -> tuple[float, float]:
    """Li, Meng, Raghunathan and Rubin's F, and its p-value, from each copy's χ² on k degrees."""
    m = len(chi_squared)
    r = (1 + 1 / m) * np.sqrt(chi_squared).var(ddof=1)
    statistic = float(np.maximum((chi_squared.mean() / k - (m + 1) / (m - 1) * r) / (1 + r), 0))
    with np.errstate(divide="ignore"):
        df = k ** (-3 / m) * (m - 1) * (1 + 1 / r) ** 2
    return statistic, f_p_value(statistic, k, df)


def f_p_value(statistic: float, k: float, df: float) -> float:
    """With endless freedom in the denominator, k·F is χ²."""
    return joint_p_value(statistic * (k if np.isinf(df) else 1), k, df)
