"""Loss formulas without branches, which serve both whole arrays and compiled loops.

This module does not import Numba. `kernels.scoring` compiles these same functions.
"""

from typing import Any

import numpy as np

# What a compiled pass computes: one of two losses, z alone, or a Hessian-vector product,
# which is the squared loss's gradient when there are no targets and the weights are the curvature.
BINOMIAL, SQUARED, PREDICTOR, HESSIAN_PRODUCT = range(4)

# Beyond this logit a probability is within 6e-6 of 0 or 1, well inside the accuracy promise.
SATURATED = 12.0
# A saturated row with huge values can still hold most of the curvature. Beyond this, none can.
WEIGHTLESS = 80.0
# In float32, e⁻ᵃ goes no lower than at this a, so that its products are not subnormal and slow.
SINGLE_CAP = np.float32(50)


def exp_negative(a: Any) -> Any:
    """exp(-a) for a ≥ 0."""
    return np.exp(-a)


def log1p_unit(e: Any) -> Any:
    """log(1 + e) for 0 ≤ e ≤ 1."""
    return np.log1p(e)


def log1p_positive(x: Any) -> Any:
    """log(1 + x) for x ≥ 0."""
    return np.log1p(x)


def binomial(z: Any, y: Any) -> tuple[Any, Any]:
    """The loss log(1 + eᶻ) − yz and its derivative σ(z) − y, both accurate in the tails."""
    sign = np.copysign(1.0, z)
    e = exp_negative(sign * z)
    side = (0.5 * sign + 0.5) - y  # the derivative's limit on this side of zero
    return side * z + log1p_unit(e), side - sign * e / (1.0 + e)


def binomial_curvature(z: Any) -> Any:
    """σ(z)·σ(−z)."""
    e = exp_negative(np.abs(z))
    return e / np.square(1.0 + e)


def softmax_loss(lead: Any, rest: Any) -> tuple[Any, Any]:
    """The loss, and 1/Σ exp(z), for z whose greatest is 0.

    `lead` is the true class's z. `rest` is Σ exp(z) over the others, which is summed apart to
    keep its digits when it is tiny.
    """
    excess = rest + (exp_negative(-lead) - 1.0) * (lead < 0)
    return log1p_positive(excess) - lead, 1.0 / (1.0 + excess)


def squared(z: Any, y: Any) -> tuple[Any, Any]:
    """The loss (z − y)²/2 and its derivative."""
    residual = z - y
    return 0.5 * residual * residual, residual


def logit_movement(z: Any, change: Any) -> tuple[Any, Any]:
    """How far a logit moved to reach z: where it shapes predictions, and where curvature.

    The first is zero if it was saturated all the way, and the second if it was weightless.
    """
    distance = np.abs(change)
    nearest = np.abs(z) - distance
    return distance * (nearest < SATURATED), distance * (nearest < WEIGHTLESS)
