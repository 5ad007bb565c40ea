"""Is a model underfitted or overfitted? The test is whether a nearby model predicts better."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.data import progress
from ogive.families import Family
from ogive.types import Array

# Given training rows and changed settings, it fits, and gives a function for any rows' losses.
Refit = Callable[[Array, Mapping[str, Any]], Callable[[Array], Array]]
Splits = list[tuple[Array, Array]]  # each fold's training rows and held-out rows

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
    def of_penalty(cls, name: str, current: float, decades: int = 4) -> Hyperparameter:
        """`name` is "C", or "alpha" for its inverse."""
        powers = np.arange(-decades, decades + 1.0) * (1 if name.endswith("C") else -1)
        if 0 < current < math.inf:
            return cls(name, current, (current * 10**powers).tolist())
        return cls(name, current, [*(10**powers).tolist(), current])

    @classmethod
    def of_degree(cls, name: str, current: int, n_numbers: int) -> Hyperparameter:
        powers = {d: math.comb(n_numbers + d, d) - 1 for d in (current + 1, current + 2)}
        higher = [d for d, count in powers.items() if 0 < count <= _MOST_POWERS]
        return cls(name, current, [*range(1, current + 1), *higher])


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """What `diagnose` found.

    Attributes
    ----------
    verdict : "underfitting", "overfitting" or "neither"
    reason, advice : str
        Why, and what to try next.
    measure : "log loss" or "mean squared error"
    training_loss, validation_loss : float
        The mean loss on the folds' training rows, and on their held-out rows.
    baseline_loss : float
        That of a model that knows only the outcome's mean.
    learning_curve, validation_curve : Curve
        The `training` and `validation` losses at each of `values`: numbers of rows, or those of a
        setting. The second is None if the estimator has no setting to vary.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 3))
    >>> y = X @ [2, -1, 0] + rng.logistic(size=200) > 0
    >>> found = ogive.diagnose(ogive.LogisticRegression(), X, y, cv=2)
    >>> found.verdict, round(found.baseline_loss, 2), found.validation_curve.name
    ('neither', 0.69, 'C')
    """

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
        return (
            f"Verdict: {self.verdict}. {self.reason}\n{self.measure.capitalize()}: "
            f"{self.training_loss:.4g} in training, {self.validation_loss:.4g} held out, "
            f"{self.baseline_loss:.4g} for the baseline.\nNext: {self.advice}"
        )

    def plot(self, axes: Any = None) -> Any:
        """Draw the learning curve and the validation curve, side by side.

        Parameters
        ----------
        axes : pair of matplotlib Axes, optional
            The default is a new figure.

        Returns
        -------
        The axes.

        Examples
        --------
        >>> rng = np.random.default_rng(0)
        >>> X = rng.normal(size=(200, 3))
        >>> y = X @ [2, -1, 0] + rng.logistic(size=200) > 0
        >>> found = ogive.diagnose(ogive.LogisticRegression(), X, y, cv=2)
        >>> len(found.plot())
        2
        """
        from ogive.report.curves import diagnosis

        return diagnosis(self, axes)


def shuffled(splits: Iterable[Any], y: Array, classify: bool, groups: Any, rng: Any) -> Splits:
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


def diagnose(
    refit: Refit,
    splits: Splits,
    family: Family,
    y: Array,
    weight: Array,
    hyperparameters: Sequence[Hyperparameter],
    scored: Any = slice(None),
) -> Diagnosis:
    """The first hyperparameter gives the validation curve. All of them inform the conclusion.

    `y` has codes for classes, and `scored` picks the rows that count in the baseline.
    """
    held = weight[np.concatenate([test for _, test in splits])]
    held = held / held.sum()
    counted = weight[scored]
    baseline = float(np.average(family.baseline_losses(y[scored], counted), weights=counted))

    counts, shares = [len(train) for train, _ in splits], np.array([0.1, 0.25, 0.5, 0.75])
    shares = shares[shares * min(counts) >= 10]
    varied = sum(v != setting.current for setting in hyperparameters for v in setting.values)
    done, work = 0.0, len(splits) * (1 + shares.sum() + varied)  # in fits of all the training rows

    def losses(share: float = 1.0, **changes: Any) -> tuple[float, Array]:
        """The mean training loss, and each held-out row's loss."""
        nonlocal done
        training, held_out = [], []
        for whole, test in splits:
            losses_of = refit(train := whole[: math.ceil(share * len(whole))], changes)
            training.append(np.average(losses_of(train), weights=weight[train]))
            held_out.append(losses_of(test))
            progress.advance(done := done + share, work)
        return float(np.mean(training)), np.concatenate(held_out)

    def curve(name: str, values: Any, results: list[tuple[float, Array]]) -> Curve:
        means = np.array([(training, held @ rows) for training, rows in results]).reshape(-1, 2)
        return Curve(name, np.array(values), *means.T)

    training, rows = own = losses()
    sizes = np.ceil(np.r_[shares, 1] * np.mean(counts))
    learning = curve("training rows", sizes, [*map(losses, shares), own])
    validation, curves, better = float(held @ rows), [], []
    for setting in hyperparameters:
        name, values = setting.name, setting.values
        results = [own if v == setting.current else losses(**{name: v}) for v in values]
        curves.append(curve(name.rpartition("__")[2], values, results))
        for value, (fitted, others) in zip(values, results, strict=True):
            gain = held @ (rows - others)
            error = np.sqrt(held**2 @ np.square(rows - others - gain))
            if gain > max(WORTH_HAVING * validation, 1.5 * error, 1e-3 * baseline):
                better.append((gain, fitted < training, f"{curves[-1].name}={value:g}"))
    words = _conclusion(max(better, default=None), training, validation, baseline)
    measure = "log loss" if family.has_classes else "mean squared error"
    first = curves[0] if curves else None
    return Diagnosis(*words, measure, training, validation, baseline, learning, first)


def _conclusion(
    better: tuple[float, bool, str] | None, training: float, validation: float, baseline: float
) -> tuple[str, str, str]:
    if better is not None:
        gain, flexible, setting = better
        other = "more flexible" if flexible else "simpler"
        reason = f"A {other} model has a {gain / validation:.0%} lower held-out loss."
        if flexible:
            advice = f"Try {setting}, or add features. More rows would not help much."
            return "underfitting", reason, advice
        return "overfitting", reason, f"Try {setting}, fewer features or more rows."
    if validation - training > _WIDE_GAP * baseline:
        reason = "The model does much better on its training rows than on others."
        advice = "Get more rows, or use fewer features."
        return "overfitting", reason, f"{advice} No other setting that was tried is clearly better."
    reason = "No simpler or more flexible model that was tried predicts clearly better."
    if validation > 0.99 * baseline:
        return "neither", reason, "These columns say little about the outcome. Look for new ones."
    return "neither", reason, "Keep these settings. A gain would have to come from new features."
