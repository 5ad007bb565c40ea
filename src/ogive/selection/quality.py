"""How good predictions are, beside a baseline that knows only the outcome's mean."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ogive.families import LOGIT, Family
from ogive.model.model import Model
from ogive.types import Array
from ogive.validation.ranking import auc
from ogive.validation.tally import Tally

_TINY = 1e-300  # which keeps log-odds finite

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
    count: Array | None = None  # how many observations each row is, if the weights do not say
    _tallies: dict[tuple[int, bool], Tally] = field(default_factory=dict, init=False, repr=False)

    def __getitem__(self, rows: Array) -> Predictions:
        count = None if self.count is None else self.count[rows]
        return Predictions(self.model, self.z[rows], self.y[rows], self.weight[rows], count)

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
        return auc(self.tally())

    def curve(self, k: int = 1) -> tuple[Array, Array]:
        """The weight of false and of true positives for class k, as the threshold falls."""
        return self.tally(k).above[::-1]

    def tally(self, k: int = 1, or_above: bool = False) -> Tally:
        """By the log-odds of class k, or of it and the higher levels, against the rest."""
        if (k, or_above) not in self._tallies:
            classes = np.arange(len(self.model.classes))
            chosen = classes >= k if or_above else classes == k
            is_plain = self.count is None and (self.weight == 1).all()
            beside = () if is_plain else (self.weight, self.count)
            is_event = self.y >= k if or_above else self.y == k
            self._tallies[k, or_above] = Tally.of(self._log_odds(chosen), is_event, *beside)
        return self._tallies[k, or_above]

    def _log_odds(self, chosen: Array) -> Array:
        family = self.model.family
        if len(chosen) > 2 or family.is_ordered:
            inside, outside = (self.probabilities @ own + _TINY for own in (chosen, ~chosen))
            return np.log(inside / outside)
        z = self.z if family.link == LOGIT.link else np.diff(family.log_probabilities(self.z))[:, 0]
        return z if chosen[1] else -z
