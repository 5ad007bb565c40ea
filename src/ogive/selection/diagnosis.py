"""Is a model underfitted or overfitted? The test is whether a nearby model predicts better."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.types import Array

# Given training rows, held-out rows and changed settings, it returns each of those rows' loss.
Learner = Callable[[Array, Array, Mapping[str, Any]], tuple[Array, Array]]

WORTH_HAVING = 0.03  # of the held-out loss
_WIDE_GAP = 0.25  # between held-out and training loss, as a share of the baseline's
_MOST_POWERS = 500


@dataclass(frozen=True, eq=False)
class Curve:
    """Mean losses along some setting."""

    name: str
    values: Array
    training: Array
    validation: Array


@dataclass(frozen=True, eq=False)
class Hyperparameter:
    """A setting, with values from the simplest model to the most flexible."""

    name: str
    current: float
    values: Sequence[float]

    @classmethod
    def of_penalty(cls, name: str, current: float, decades: int = 4) -> "Hyperparameter":
        """`name` is "C", or "alpha" for its inverse."""
        powers = np.arange(-decades, decades + 1.0) * (1 if name.endswith("C") else -1)
        usual = 0 < current < math.inf
        return cls(
            name,
            current,
            [*((current if usual else 1.0) * 10**powers).tolist(), *([] if usual else [current])],
        )

    @classmethod
    def of_degree(cls, name: str, current: int, n_numbers: int) -> "Hyperparameter":
        higher = [
            d
            for d in (current + 1, current + 2)
            if 0 < math.comb(n_numbers + d, d) - 1 <= _MOST_POWERS
        ]
        return cls(name, current, [*range(1, current + 1), *higher])


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """`verdict` is "underfitting", "overfitting" or "neither"."""

    verdict: str
    reason: str
    advice: str
    measure: str
    training_loss: float
    validation_loss: float
    baseline_loss: float
    learning_curve: Curve
    validation_curve: Curve | None

    def __repr__(self) -> str:
        losses = (
            f"{self.training_loss:.4g} in training, {self.validation_loss:.4g} held out, "
            f"{self.baseline_loss:.4g} for the baseline"
        )
        return (
            f"Verdict: {self.verdict}. {self.reason}\n{self.measure.capitalize()}: "
            f"{losses}.\nNext: {self.advice}"
        )

    def plot(self, axes: Any = None) -> Any:
        """The learning curve and the validation curve, side by side."""
        from ogive.report.curves import diagnosis

        return diagnosis(self, axes)


def shuffled(
    splits: Iterable[tuple[Any, Any]], y: Array, classify: bool, groups: Array | None, rng: Any
) -> list[tuple[Array, Array]]:
    """So that any first share of the training rows is stratified, or is of whole groups."""
    splits = [(np.asarray(train), np.asarray(test)) for train, test in splits]
    order, rank = rng.permutation(len(y)), np.empty(len(y))
    for rows in (order[y[order] == k] for k in np.unique(y)) if classify else [order]:
        rank[rows] = np.arange(len(rows)) / len(rows)
    if groups is not None:
        keys, index = np.unique(groups, return_inverse=True)
        rank = (rng.permutation(len(keys)) / len(keys))[index]
    for train, _ in splits if classify else ():  # even the smallest sample has every class
        ranked = train[np.argsort(rank[train])]
        rank[ranked[np.unique(y[ranked], return_index=True)[1]]] -= 1
    return [(train[np.argsort(rank[train], kind="stable")], test) for train, test in splits]


def baseline_loss(y: Array, weight: Array, classify: bool) -> tuple[float, str]:
    """The loss of always predicting the mean, and its name."""
    if not classify:
        spread = np.square(y - np.average(y, 0, weight))
        return float(np.average(spread, 0, weight).mean()), "mean squared error"
    shares = np.bincount(y, weight) / weight.sum()
    return float(-shares[shares > 0] @ np.log(shares[shares > 0])), "log loss"


def diagnose(
    learn: Learner,
    splits: Sequence[tuple[Array, Array]],
    weight: Array,
    knobs: Sequence[Hyperparameter],
    baseline: float,
    measure: str,
) -> Diagnosis:
    """The first knob gives the validation curve. All of them inform the verdict."""
    held = weight[np.concatenate([test for _, test in splits])]
    held = held / held.sum()

    def losses(share: float = 1.0, **changes: Any) -> tuple[float, Array]:
        subsets = [(train[: math.ceil(share * len(train))], test) for train, test in splits]
        results = [learn(train, test, changes) for train, test in subsets]
        training = [
            np.average(r[0], weights=weight[s[0]]) for r, s in zip(results, subsets, strict=True)
        ]
        return float(np.mean(training)), np.concatenate([result[1] for result in results])

    def curve(name: str, values: Any, results: list[tuple[float, Array]]) -> Curve:
        return Curve(
            name,
            np.array(values),
            np.array([r[0] for r in results]),
            np.array([held @ r[1] for r in results]),
        )

    training, rows = own = losses()
    shares = np.array([0.1, 0.25, 0.5, 0.75])
    counts = [len(train) for train, _ in splits]
    shares = shares[shares * min(counts) >= 10]
    sizes = np.ceil(np.r_[shares, 1] * np.mean(counts))
    learning = curve("training rows", sizes, [*map(losses, shares), own])
    validation, curves, better = float(held @ rows), [], []
    for knob in knobs:
        results = [
            own if value == knob.current else losses(**{knob.name: value}) for value in knob.values
        ]
        curves.append(curve(knob.name.rpartition("__")[2], knob.values, results))
        for value, (fitted, others) in zip(knob.values, results, strict=True):
            gain = held @ (rows - others)
            error = np.sqrt(held**2 @ np.square(rows - others - gain))
            if gain > max(WORTH_HAVING * validation, 1.5 * error, 1e-3 * baseline):
                better.append((gain, fitted < training, f"{curves[-1].name}={value:g}"))
    words = _verdict(max(better, default=None), training, validation, baseline)
    return Diagnosis(
        *words, measure, training, validation, baseline, learning, curves[0] if curves else None
    )


def _verdict(
    better: tuple[float, bool, str] | None, training: float, validation: float, baseline: float
) -> tuple[str, str, str]:
    if better is not None:
        gain, flexible, setting = better
        reason = (
            f"A {'more flexible' if flexible else 'simpler'} model has a {gain / validation:.0%} "
            "lower held-out loss."
        )
        if flexible:
            return (
                "underfitting",
                reason,
                f"Try {setting}, or add features. More rows would not help much.",
            )
        return "overfitting", reason, f"Try {setting}, fewer features or more rows."
    if validation - training > _WIDE_GAP * baseline:
        reason = "The model does much better on its training rows than on others."
        return (
            "overfitting",
            reason,
            "Get more rows, or use fewer features. "
            "No other setting that was tried is clearly better.",
        )
    reason = "No simpler or more flexible model that was tried predicts clearly better."
    if validation > 0.99 * baseline:
        return "neither", reason, "These columns say little about the outcome. Look for new ones."
    return "neither", reason, "Keep these settings. A gain would have to come from new features."
