"""Rows of two classes, sorted once and counted by score. Every measure of them starts here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.types import Array


@dataclass(frozen=True, eq=False)
class Tally:
    """The weight of events and of other rows at each distinct score, in rising order."""

    scores: Array
    events: Array
    others: Array
    # With sampling weights, the sums of squared weights of (events, others), and how many
    # observations each class has. Otherwise the weights count observations.
    sampled: tuple[tuple[Array, Array], tuple[float, float]] | None = None

    @classmethod
    def of(
        cls, score: Array, is_event: Array, weight: Array | None = None, count: Array | None = None
    ) -> Tally:
        """`count` is how many observations each row is, if the weights do not say that."""
        is_event = np.asarray(is_event, bool)
        if weight is None:
            # Values sort several times as fast as their places do, and two runs merge at once.
            score = np.r_[np.sort(score[is_event]), np.sort(score[~is_event])]
            order = np.argsort(score, kind="stable")
            is_event = order < np.count_nonzero(is_event)
        else:
            kept = np.flatnonzero(weight > 0)
            order = kept[np.argsort(score[kept])]
            is_event = is_event[order]
        score = score[order]
        starts = np.flatnonzero(np.r_[True, score[1:] != score[:-1]][: len(score)])

        def by_class(values: Array | float) -> tuple[Array, Array]:
            both = values * is_event, values * ~is_event
            if len(starts) == len(score):
                return both
            return np.add.reduceat(both[0], starts), np.add.reduceat(both[1], starts)

        if weight is None:
            return cls(score[starts], *by_class(1.0))
        weight, sampled = weight[order] * 1.0, None
        if count is not None:
            count = count[order]
            sizes = float(count @ is_event), float(count @ ~is_event)
            sampled = by_class(weight**2 / count), sizes
        return cls(score[starts], *by_class(weight), sampled)

    @cached_property
    def weights(self) -> Array:
        return self.events + self.others

    @cached_property
    def totals(self) -> tuple[float, float]:
        """Of events and of others."""
        return float(self.events.sum()), float(self.others.sum())

    @property
    def squares(self) -> tuple[Array, Array]:
        """What a score's squared influence counts for in a variance, for events and others."""
        return (self.events, self.others) if self.sampled is None else self.sampled[0]

    @property
    def sizes(self) -> tuple[float, float]:
        """How many observations are events, and how many are not."""
        return self.totals if self.sampled is None else self.sampled[1]

    @cached_property
    def above(self) -> tuple[Array, Array]:
        """The weight of events and of others in the k highest scores, for k from 0."""
        return np.r_[0, np.cumsum(self.events[::-1])], np.r_[0, np.cumsum(self.others[::-1])]

    def flagged(self, cuts: Array | float) -> tuple[Array, Array]:
        """The weight of true and of false positives, whose scores are above each cut."""
        k = len(self.scores) - np.searchsorted(self.scores, cuts, "right")
        return self.above[0][k], self.above[1][k]
