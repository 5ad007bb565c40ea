"""Which groups of coefficients the marginal likelihood would do better without.

Setting a group to zero lowers the log marginal likelihood by the log of its prior density at zero
over its posterior density there (Savage and Dickey): (θᵀΣ⁻¹θ + log det(Σ·Λ))/2, where Σ is the
group's posterior covariance and Λ its prior precision.
"""

import numpy as np

from ogive.smoothing.posterior import Posterior
from ogive.types import Array


def worth_keeping(
    posterior: Posterior, theta: Array, groups: list[slice], least: float, most: float = np.inf
) -> list[int]:
    """The places of the groups that are left when the weakest are dropped, one at a time.

    Of two groups that say the same, the second to be judged then has all their evidence.
    """
    outputs = [_Groups(posterior, own, groups, k) for k, own in enumerate(theta)]
    share = 1 - 1 / len(outputs) if len(outputs) > 1 else 1  # softmax has one output to spare
    kept = list(range(len(groups)))

    def evidence(group: int) -> float:
        return share * sum(own.evidence(group) for own in outputs)

    def drop(group: int) -> None:
        kept.remove(group)
        for own in outputs:
            own.drop(group)

    for group in sorted(kept, key=evidence):
        if evidence(group) < least:
            drop(group)
    while len(kept) > most:
        drop(min(kept, key=evidence))
    return kept


class _Groups:
    """One output's posterior, in units of the prior's standard deviations."""

    def __init__(
        self, posterior: Posterior, theta: Array, groups: list[slice], output: int
    ) -> None:
        precision, core = posterior.ridge / posterior.dispersion, posterior.curvatures[output].core
        inside = [core[(core >= group.start) & (core < group.stop)] for group in groups]
        columns, ends = np.concatenate(inside), np.cumsum([0, *map(len, inside)])
        root = posterior.covariance_parts(columns, output)[0] * np.sqrt(precision[columns])
        self.mean, self.covariance = theta[columns] * np.sqrt(precision[columns]), root.T @ root
        self.spans = list(map(slice, ends, ends[1:], strict=False))
        variances = posterior.variances(output)
        alone = theta**2 / variances + np.log(variances * precision)
        alone[core] = 0.0
        self.outside = [float(alone[group].sum()) for group in groups]

    def evidence(self, group: int) -> float:
        own = self.spans[group]
        mean, covariance = self.mean[own], self.covariance[own, own]
        inside = mean @ np.linalg.solve(covariance, mean) + np.linalg.slogdet(covariance)[1]
        return float(inside + self.outside[group]) / 2

    def drop(self, group: int) -> None:
        """Condition the others on this one's being zero."""
        own = self.spans[group]
        if own.start == own.stop:
            return
        slopes = np.linalg.solve(self.covariance[own, own], self.covariance[own])
        self.mean = self.mean - self.mean[own] @ slopes
        self.covariance -= self.covariance[:, own] @ slopes
