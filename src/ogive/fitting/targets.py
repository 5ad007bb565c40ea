"""What is known of y over all the rows, and how it is made ready for a loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.data.labels import Labels, class_weights, join_labels
from ogive.data.records import Records
from ogive.data.values import level_name
from ogive.errors import InputError, listed, nearest
from ogive.fitting.settings import Settings
from ogive.types import Array

_NO_WEIGHT = "Every sample_weight is zero. Give some rows a weight above zero."


class OneClassError(InputError):
    """The rows that have weight are all of one class."""


@dataclass(frozen=True)
class Targets:
    classes: Array  # empty for a linear model
    totals: Array  # of sample weight × class weight: by class, or one number for a linear model
    factors: Array | None = None  # the class weights
    mean: Array | None = None  # of each numeric target
    spread: Array | None = None
    ordered: bool = False  # whether the classes are in a categorical outcome's own order

    def encode(self, records: Records) -> tuple[Array, Array | None]:
        """y and the weights. Only the classes that have weight get a code of their own."""
        if not isinstance(records.y, Labels):
            return np.ascontiguousarray(records.y.T), records.weight
        y, weight = records.y, records.weight
        codes = y.codes if y.classes is self.classes else y.among(self.classes)
        if self.factors is not None:
            weight = self.factors[codes] if weight is None else self.factors[codes] * weight
        if not self.totals.all():
            codes = np.maximum(np.cumsum(self.totals > 0) - 1, 0).astype(codes.dtype)[codes]
        return codes, weight


def outcome_statistics(records: Records) -> tuple[Any, ...]:
    """One part's classes and their weights, or else its weight, mean and sum of squares."""
    y, weight = records.y, records.weight
    if isinstance(y, Labels):
        each = Labels(y.classes, np.arange(count := len(y.classes)), y.orders)
        if count == 2 and weight is None:
            ones = np.count_nonzero(y.codes)
            return each, np.array([len(y.codes) - ones, ones], float)
        return each, np.bincount(y.codes, weight, count).astype(float)
    y = y.reshape(len(y), -1)
    total = len(y) if weight is None else weight.sum()
    mean = (y.sum(axis=0) if weight is None else weight @ y) / (total or 1)
    squares = np.square(y - mean)
    return total, mean, squares.sum(axis=0) if weight is None else weight @ squares


def learn_targets(parts: list[Any], shares: bool, settings: Settings) -> Targets:
    """From each part's `outcome_statistics`."""
    if isinstance(parts[0][0], Labels):
        targets = _classes(parts, settings)
    else:
        weight, mean, squares = parts[0] if len(parts) == 1 else _pooled(parts)
        if not (total := float(weight)):
            raise InputError(_NO_WEIGHT)
        spread = np.sqrt(squares / total)
        if not shares:
            return Targets(np.empty(0), np.array([total]), None, mean, spread)
        targets = Targets(np.array([0, 1]), total * np.r_[1 - mean, mean])
    if np.count_nonzero(targets.totals) < 2:
        label = targets.classes.tolist()[targets.totals.argmax()]
        among = " among the rows that have weight" if len(targets.classes) > 1 else ""
        raise OneClassError(
            f"y has only one class{among}: {label!r}. A classifier needs at least 2 classes."
        )
    return targets


def _pooled(parts: list[Any]) -> tuple[float, Array, Array]:
    """The weight, mean and sum of squares of all the parts together."""
    weights, means, squares = map(np.array, zip(*parts, strict=True))
    mean = weights @ means / (weights.sum() or 1)
    return weights.sum(), mean, squares.sum(axis=0) + weights @ np.square(means - mean)


def _classes(parts: list[Any], settings: Settings) -> Targets:
    (labels, totals), positive = parts[0], settings.positive
    if len(parts) > 1:
        labels = join_labels([own for own, _ in parts])
        totals = np.bincount(labels.codes, np.concatenate([own for _, own in parts]))
    classes, ordered = labels.classes, bool(labels.orders) and not settings.sort_classes
    if ordered:
        order = labels.own_order()
        classes, totals = classes[order], totals[order]
    if not np.count_nonzero(totals):
        raise InputError(_NO_WEIGHT)
    if positive is not None and len(classes) > 1:
        if len(classes) > 2:
            raise InputError(
                f"A positive class needs two classes, but there are {listed(classes)}. "
                "Leave it out, or merge the others into one."
            )
        if class_index(classes, positive) == 0:
            classes, totals = classes[::-1], totals[::-1]
    if settings.class_weight is None:
        return Targets(classes, totals, ordered=ordered)
    factors = class_weights(settings.class_weight, classes, totals)
    return Targets(classes, totals * factors, factors, ordered=ordered)


def class_index(classes: Array, label: Any) -> int:
    """Where a class is, given as itself or as it is typed."""
    names = [level_name(own) for own in classes.tolist()]
    for known, sought in (
        (classes.tolist(), label),
        (names, str(label)),
        ([n.lower() for n in names], str(label).lower()),
    ):
        if known.count(sought) == 1:
            return known.index(sought)
    raise InputError(f"There is no class {label!r}. {nearest(label, names, 'classes')}")
