"""Which groups of coefficients the marginal likelihood would do better without.

Setting a group to zero lowers the log marginal likelihood by the log of its prior density at zero
over its posterior density there (Savage and Dickey): (θᵀΣ⁻¹θ + log det(Σ·Λ))/2, where Σ is the
group's posterior covariance and Λ its prior precision.
"""

import numpy as np

from ogive.smoothing.posterior import Block, Posterior
from ogive.types import Array

CLEAR = 3.0  # evidence: odds of 20 to 1


def worth_keeping(
    posterior: Posterior,
    theta: Array,
    groups: list[slice],
    least: float | Array,
    most: float = np.inf,
    rarity: float = np.inf,
) -> list[int]:
    """The places of the groups that are left when the weakest are dropped, one at a time.

    Of two groups that say the same, the second to be judged then has all their evidence.

    Among many groups, some have a little evidence by chance. So where under one in `rarity` has
    clear evidence, the prior odds of each fall in proportion, and it needs that much more.
    """
    each = zip(posterior.blocks, theta.reshape(len(posterior.blocks), -1), strict=True)
    blocks = [_Groups(posterior, block, own, groups) for block, own in each]
    kept, needed = list(range(len(groups))), np.broadcast_to(least, len(groups))

    def evidence(group: int) -> float:
        return posterior.share * sum(own.evidence(group) for own in blocks)

    def drop(group: int) -> None:
        kept.remove(group)
        for own in blocks:
            own.drop(group)

    alone = np.array(list(map(evidence, kept)))
    needed = needed + np.log(max(len(groups) / (rarity * (1 + np.sum(alone > CLEAR))), 1.0))
    for group in np.argsort(alone, kind="stable").tolist():
        if evidence(group) < needed[group]:
            drop(group)
    while len(kept) > most:
        drop(min(kept, key=evidence))
    return kept


class _Groups:
    """One block of a posterior, in units of the prior's standard deviations."""

    def __init__(
        self, posterior: Posterior, block: Block, theta: Array, groups: list[slice]
    ) -> None:
        width, core = len(posterior.ridge), block.core
        inside = [core[(core % width >= own.start) & (core % width < own.stop)] for own in groups]
        columns, ends = np.concatenate(inside), np.cumsum([0, *map(len, inside)])
        standard = theta * np.sqrt(block.ridge / posterior.dispersion)
        root = block.covariance_parts(columns)[0] * np.sqrt(block.ridge[columns])
        self.mean, self.covariance = standard[columns], root.T @ root
        self.spans = list(map(slice, ends, ends[1:], strict=False))
        variances = block.variances * block.ridge
        variances[core], standard[core] = 1.0, 0.0
        alone = (standard**2 / variances + np.log(variances)).reshape(-1, width)
        self.outside = [float(alone[:, group].sum()) for group in groups]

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
