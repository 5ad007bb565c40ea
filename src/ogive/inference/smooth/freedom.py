"""Effective degrees of freedom, from the coefficients' prior and posterior.

With prior precision P and posterior covariance V, the estimates are on average F = I − VP times the
true coefficients.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.smoothing.laplace import strength_derivatives
from ogive.types import Array

# A prior precision for the logarithm of each strength, which the rows may leave undetermined.
_LEAST_CURVATURE = 0.1
_FLAT = 1e-9


@dataclass(frozen=True, eq=False)
class Freedom:
    theta: Array
    covariance: Array
    precisions: Array  # (penalties, coefficients): they add up to P's diagonal

    @cached_property
    def _precision(self) -> Array:
        return self.precisions.sum(axis=0)

    @cached_property
    def _from_prior(self) -> Array:
        """VPV."""
        return (self.covariance * self._precision) @ self.covariance

    @cached_property
    def effective(self) -> Array:
        """F's diagonal. It is 0 for a coefficient that is not estimated."""
        variances = self.covariance.diagonal()
        return np.maximum((variances > 0) - variances * self._precision, 0)

    @cached_property
    def reference(self) -> Array:
        """The diagonal of 2F − F², which allows for the bias of smoothing, and so suits tests."""
        is_estimated = self.covariance.diagonal() > 0
        return np.maximum(is_estimated - self._from_prior.diagonal() * self._precision, 0)

    @cached_property
    def corrected(self) -> float:
        """The total for AIC, which counts the error in the learned strengths too.

        It is that of Wood, Pya and Säfken (JASA 111, 2016, section 4), with a symmetric root of V.
        """
        v, each, whole = self.covariance, self.precisions, self._precision
        pulls = each * self.theta
        moves = pulls @ v  # less the derivative of θ by each log strength
        values, vectors = np.linalg.eigh(strength_derivatives(self.theta, v, each)[1])
        inverse = np.divide(1, values, np.zeros(len(values)), where=values > _FLAT)
        of_means = moves @ pulls.T - (moves * whole) @ moves.T
        of_roots = each @ (v * (v - self._from_prior)) @ each.T / 4
        extra = np.vdot((vectors * inverse) @ vectors.T, of_means)
        extra += np.vdot((vectors / (values.clip(0) + _LEAST_CURVATURE)) @ vectors.T, of_roots)
        return float(min(self.effective.sum() + extra, self.reference.sum()))
