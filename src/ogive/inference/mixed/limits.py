"""Profile-likelihood limits of any smooth function of a mixed model's parameters.

A limit is the function's extreme over the region where the deviance is within z² of its least
(Neale and Miller, 1997). In that form a deviation or a correlation needs no coordinates of its own.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ogive.inference.mixed.estimation import Optimum
from ogive.inference.mixed.search import Point
from ogive.types import Array

type Quantity = Callable[[Array], float]

_DIFFERENCE = 1e-5  # of a standard error
_TOLERANCE = 1e-7  # of the way from the estimate to the limit
_OUTSIDE = 1e-3  # of deviance: a point further than this beyond the region is a failure
_MOST_STEPS, _RAY_STEPS = 100, 12


def slopes(quantity: Quantity, x: Array, root: Array) -> Array:
    """Along each of the root's columns. Their norm is the delta method's standard error."""
    steps = _DIFFERENCE * root.T
    return np.array([quantity(x + step) - quantity(x - step) for step in steps]) / (2 * _DIFFERENCE)


def limit(optimum: Optimum, quantity: Quantity, z: float) -> float:
    """The upper limit for a positive z, and the lower for a negative. NaN if none is found."""
    from scipy.optimize import minimize

    likelihood, root, best = optimum.likelihood, optimum.search.root, optimum.search.point

    @lru_cache(1)
    def at(*w: float) -> Point:
        """w is in standard errors from the estimate."""
        return likelihood(best.x + root @ w)

    def room(w: Array) -> float:
        return max(z * z / 2 - (at(*w).value - best.value), -1e10)

    # Where a variance is zero every slope by it vanishes, so set out from beside that point.
    beside = likelihood.lifted(optimum.search)
    way = slopes(quantity, beside, root)
    start = z * way / np.linalg.norm(way)
    start += np.linalg.lstsq(root, beside - best.x)[0] / 2
    for _ in range(_RAY_STEPS):
        ratio = np.sqrt(max(1 - 2 * room(start) / z**2, 0.0))  # of the signed root to z
        if abs(ratio - 1) < 0.2:
            break
        start /= np.clip(ratio, 0.5, 4.0) ** 0.75
    if not np.isfinite(start).all():
        return np.nan
    size = np.sign(z) * np.linalg.norm(slopes(quantity, best.x + root @ start, root) + way) / 2
    centre = quantity(best.x)
    found = minimize(
        lambda w: (centre - quantity(best.x + root @ w)) / size,
        start,
        method="SLSQP",
        jac=lambda w: -slopes(quantity, best.x + root @ w, root) / size,
        constraints={"type": "ineq", "fun": room, "jac": lambda w: -at(*w).gradient @ root},
        options={"ftol": _TOLERANCE, "maxiter": _MOST_STEPS},
    )
    is_found = found.success and room(found.x) > -_OUTSIDE
    return quantity(best.x + root @ found.x) if is_found else np.nan
