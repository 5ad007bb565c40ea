"""Wood's test that a smooth term is zero (Biometrika 100, 2013, 221-228).

It is a Wald test of the curve's values, in only as many directions as the curve has degrees of
freedom. The rest are so heavily penalised that they would add noise and no power.
"""

import numpy as np
from scipy import special

from ogive.inference.estimates import DegreesOfFreedom, joint_df, joint_p_value
from ogive.types import Array

_WHOLE = 1e-6  # a smaller fraction of a degree of freedom is rounding error
_NEGLIGIBLE = 1e-14  # of the largest standard error
_ANGLES, _NODES = 200, 24  # of the quadrature, which is then good to about four digits


def smooth_test(
    coef: Array, root: Array, design: Array, rank: float, df_of: DegreesOfFreedom
) -> tuple[float, float, float]:
    """The rank that was used, the statistic and the p-value.

    `root` is that of the coefficients' covariance, and `design` is a root of their columns' XᵀWX.
    Neither is squared, since an outlier can make one direction's error 10¹⁰ times the others'.
    With finite degrees of freedom the statistic is F.
    """
    to_curve = np.linalg.qr(design, "r")
    if not (np.isfinite(spread := to_curve @ root).all() and spread.any()):
        return rank, np.nan, np.nan
    directions, errors, roots = np.linalg.svd(spread, full_matrices=False)
    available = np.count_nonzero(errors > _NEGLIGIBLE * errors[0])
    rank = float(np.clip(rank, 1, available))
    whole = int(rank + _WHOLE)
    fraction, count = rank - whole, min(whole + 1, available)
    z = (to_curve @ coef @ directions[:, :count]) / errors[:count]
    df_residual = joint_df(df_of, roots[: round(rank)])
    per = 1.0 if np.isinf(df_residual) else rank
    if fraction < _WHOLE:
        statistic = float(z[:whole] @ z[:whole]) / per
        return rank, statistic, joint_p_value(statistic, whole, df_residual)
    # The last two directions are mixed, so that the statistic has the mean and variance of χ².
    statistic = z[:whole] @ z[:whole] + fraction * z[whole] ** 2
    mixed = np.sqrt(2 * fraction * (1 - fraction)) * z[whole - 1] * z[whole]
    # A direction's sign is arbitrary, so both are tried.
    tails = [_tail(statistic + sign * mixed, whole, fraction, df_residual) for sign in (1, -1)]
    return rank, float(statistic) / per, max(float(np.mean(tails)), np.finfo(float).tiny)


def _tail(statistic: float, whole: int, fraction: float, df_residual: float) -> float:
    """The chance that χ²(whole − 1) + a·χ²(1) + b·χ²(1) is greater, with a + b = 1 + fraction.

    That sum is χ²(whole + 1) times an independent mean of the weights. In that mean a and b have
    a share that is Beta(1, (whole − 1)/2), and divide it as cos² and sin² of a uniform angle.
    """
    angles = (np.arange(_ANGLES) + 0.5) * (np.pi / _ANGLES)
    pair = (1 + fraction + np.sqrt(1 - fraction**2) * np.cos(angles)) / 2
    shares, weights = np.ones(1), np.ones(1)
    if whole > 1:
        nodes, weights = special.roots_jacobi(_NODES, (whole - 3) / 2, 0)
        shares = (nodes + 1) / 2
    scaled, df = max(statistic, 0) / (1 + np.outer(shares, pair - 1)), whole + 1
    if np.isinf(df_residual):
        tails = special.chdtrc(df, scaled)
    else:
        tails = special.fdtrc(df, df_residual, scaled / df)
    return float(weights @ tails.mean(axis=1) / weights.sum())
