"""How good predictions are, beside a baseline that knows only the outcome's mean."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ogive.families import Family
from ogive.model.model import Model
from ogive.types import Array

MEASURES = {
    "accuracy": "The share of rows predicted rightly.",
    "balanced_accuracy": "The same, with every class counting equally.",
    "log_loss": "How surprising the outcomes were. Lower is better.",
    "auc": "The chance that a positive row outranks a negative one.",
    "rmse": "The root of the mean squared error.",
    "mae": "The mean size of an error.",
    "r2": "The share of the variance explained.",
}


def quality_columns(quality: dict[str, dict[str, float]]) -> dict[str, list[Any]]:
    scores = {side: [own[side] for own in quality.values()] for side in ("model", "baseline")}
    return {"measure": list(quality), **scores}


def capped_losses(family: Family, z: Array, y: Array) -> Array:
    """With no probability below float64's epsilon, as in scikit-learn, so that no row is all."""
    losses = family.row_losses(z, y)
    return losses if not family.has_classes else np.minimum(losses, -np.log(np.finfo(float).eps))


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's linear predictor for some rows, and their true classes (as codes) or values."""

    model: Model
    z: Array
    y: Array
    weight: Array

    @classmethod
    def of_parts(
        cls, model: Model, parts: Iterable[tuple[Array, Array, Array]], shares: bool = False
    ) -> Predictions:
        """From each part's z, y and weights. A share of successes is a row of each class."""
        z, y, weight = map(np.concatenate, zip(*parts, strict=True))
        if shares:
            weight = np.r_[weight * (1 - y), weight * y]
            z, y = np.r_[z, z], np.repeat([0, 1], len(z))
        return cls(model, z, y, weight)

    def mean(self, values: Array) -> float:
        return float(self.weight @ values / self.weight.sum())

    @cached_property
    def probabilities(self) -> Array:
        return self.model.family.probabilities(self.z)

    @cached_property
    def confusion(self) -> Array:
        """The weight of each true class (rows) and predicted class (columns)."""
        k, chosen = len(self.model.classes), self.model.family.choices(self.z, self.model.threshold)
        return np.bincount(self.y.astype(int) * k + chosen, self.weight, k * k).reshape(k, k)

    @cached_property
    def losses(self) -> Array:
        return capped_losses(self.model.family, self.z, self.y)

    @cached_property
    def baseline_losses(self) -> Array:
        return self.model.family.baseline_losses(self.y, self.weight)

    def quality(self, balanced: bool = False) -> dict[str, dict[str, float]]:
        """Each measure for the model and for the baseline."""
        loss, baseline = self.mean(self.losses), self.mean(self.baseline_losses)
        if not self.model.family.has_classes:
            errors, spread = self.z - self.y, self.y - self.mean(self.y)
            pairs = {
                "rmse": (loss**0.5, baseline**0.5),
                "mae": (self.mean(np.abs(errors)), self.mean(np.abs(spread))),
                "r2": (1 - loss / baseline if baseline else 0.0, 0.0),
            }
        else:
            totals = self.confusion.sum(axis=1)
            recalls = self.confusion.diagonal()[totals > 0] / totals[totals > 0]
            whole = totals.sum()
            pairs = {"accuracy": (self.confusion.trace() / whole, totals.max() / whole)}
            if balanced:
                pairs["balanced_accuracy"] = recalls.mean(), 1 / len(recalls)
            pairs["log_loss"] = loss, baseline
            if len(totals) == len(recalls) == 2:
                pairs["auc"] = self.auc(), 0.5
        return {name: {"model": float(a), "baseline": float(b)} for name, (a, b) in pairs.items()}

    def auc(self) -> float:
        """For two classes. NaN unless both are present."""
        false, true = self.curve()
        pairs = true[-1] * false[-1]
        return float(np.trapezoid(true, false) / pairs) if pairs else np.nan

    def curve(self, k: int = 1) -> tuple[Array, Array]:
        """The weight of false and of true positives for class k, as the threshold falls."""
        score = (
            self.probabilities[:, k] if len(self.model.classes) > 2 else self.z if k else -self.z
        )
        order = np.argsort(-score)
        weight, ends = self.weight[order], np.r_[np.diff(score[order]) != 0, True]
        true = weight * (self.y[order] == k)
        return np.r_[0, np.cumsum(weight - true)[ends]], np.r_[0, np.cumsum(true)[ends]]
