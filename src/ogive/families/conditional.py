"""The conditional logit, for matched sets. Each set's own intercept is conditioned away."""

import numpy as np

from ogive.errors import InputError
from ogive.families.family import Family
from ogive.families.logit import LogitLoss
from ogive.families.loss import ModelLoss
from ogive.types import Array

NO_PROBABILITIES = (
    "A conditional model has no intercept for any set, so it gives no probabilities. Its "
    "predictions are log-odds that compare the rows of one set."
)


class Conditional(Family):
    """What a fitted model knows: z, of which only the differences within a set mean something.

    So to prediction and the exports it is a model of one number, with no classes.
    """

    kind, link, scale, ratio = "conditional", "logit", "log-odds", "odds ratio"

    def class_count(self, outputs: int) -> int | None:
        return 0 if outputs == 1 else None

    def loss(self, outputs: int = 1, compiled: bool = False) -> ModelLoss:
        """Of one row, before the conditioning, which `inference.conditional` does."""
        return LogitLoss()

    def mean(self, z: Array) -> Array:
        return z

    def mean_derivatives(self, z: Array) -> tuple[Array, Array]:
        return np.ones_like(z), np.zeros_like(z)

    def log_probabilities(self, z: Array) -> Array:
        raise InputError(NO_PROBABILITIES)

    def row_losses(self, z: Array, y: Array) -> Array:
        raise InputError(NO_PROBABILITIES)

    def baseline_losses(self, y: Array, weight: Array) -> Array:
        raise InputError(NO_PROBABILITIES)

    def null_loss(self, totals: Array, spread: Array | None) -> float:
        raise InputError(NO_PROBABILITIES)
