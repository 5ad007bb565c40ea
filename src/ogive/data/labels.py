"""Class labels of any type, turned into small integer codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.data.arrays import check_length, on_host
from ogive.data.order import merged_order
from ogive.data.series import is_series, read_series
from ogive.data.table import Levels
from ogive.data.values import spelling
from ogive.errors import Either, InputError, Message, Option, Row, listed
from ogive.types import Array, Rows

_DROP = " Drop the rows that have no label."


class ContinuousError(InputError):
    """y holds fractions, which are not class labels."""


@dataclass(frozen=True, eq=False)
class Labels:
    classes: Array  # sorted
    codes: Array  # each row's index among them
    orders: tuple[tuple[Any, ...], ...] = ()  # a categorical's own order, in each of its parts

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Rows) -> Labels:
        return Labels(self.classes, self.codes[rows], self.orders)

    def own_order(self) -> Array:
        """The places of the classes in a categorical's own order."""
        if not any(self.orders):  # numbers, which are in order already
            return np.arange(len(self.classes))
        place = {label: code for code, label in enumerate(self.classes.tolist())}
        return np.array([place[label] for label in merged_order(self.orders, list(place))])

    def among(self, classes: Array) -> Array:
        """The codes, for another list of classes that includes these."""
        index = {label: code for code, label in enumerate(classes.tolist())}
        if strange := [label for label in self.classes.tolist() if label not in index]:
            raise InputError(
                f"y has the classes {listed(strange)}, but the model's are {listed(classes)}."
            )
        mapping = [index[label] for label in self.classes.tolist()]
        return np.array(mapping, np.min_scalar_type(len(classes)))[self.codes]


def join_labels(parts: Sequence[Labels]) -> Labels:
    every = np.concatenate([part.classes for part in parts])
    is_amount = every.dtype.kind == "f"  # each part has refused fractions, if they are not levels
    classes = np.unique(every) if is_amount else encode_labels(every, len(every)).classes
    orders = tuple(dict.fromkeys(order for part in parts for order in part.orders))
    return Labels(classes, np.concatenate([part.among(classes) for part in parts]), orders)


def encode_labels(y: Any, n_rows: int) -> Labels:
    labels = y
    if type(y) is not np.ndarray:
        is_numpy = isinstance(getattr(y, "dtype", None), np.dtype) and y.dtype.kind != "O"
        column = read_series(y)[0] if is_series(y) and not is_numpy else y
        if isinstance(column, Levels):
            return _from_levels(column, n_rows)
        labels = np.asarray(on_host(y))
    if not n_rows:
        return Labels(labels, np.empty(0, np.uint8))
    if labels.ndim != 1:
        raise InputError(
            f"y should be a 1d array with one label for each row, but its shape is {labels.shape}."
        )
    check_length(len(labels), n_rows, "y")
    if labels.dtype.kind == "U" and isinstance(y, list | tuple):
        _refuse_missing(y)  # NumPy has just turned any NaN into the text "nan"
    try:
        classes, codes = _two_classes(labels) or _any_classes(labels)
    except TypeError:
        _refuse_missing(labels)
        kinds = sorted({type(label).__name__ for label in labels})
        raise InputError(f"y mixes labels of the types {listed(kinds)}. Use one type.") from None
    if classes.dtype.kind in "UO":
        _refuse_blank(classes, codes)
    if classes.dtype.kind not in "biuUS":
        _refuse_missing(classes, labels)
        _refuse_continuous(classes)
    return Labels(classes, codes)


def ordered_labels(y: Any, n_rows: int, levels: Sequence[Any] | None) -> Labels:
    """For an outcome whose order matters: that of `levels`, of its type, or of its numbers.

    Text that has no order is given no `orders`, and it is for the caller to refuse it.
    """
    column = y if isinstance(y, Levels) else read_series(y)[0]
    if isinstance(column, Levels):
        found = _from_levels(column, n_rows, amounts=True)
    elif column.dtype.kind == "f" and n_rows:
        found = _from_amounts(column)
    else:
        found = encode_labels(column, n_rows)
    if levels is not None:
        return Labels(found.classes, found.codes, (_in_order(found.classes.tolist(), levels),))
    if found.orders or any(isinstance(label, str) for label in found.classes[:1]):
        return found
    return Labels(found.classes, found.codes, ((),))


def _from_amounts(y: Array) -> Labels:
    """Each distinct number is a level, whether it is whole or not."""
    if not np.isfinite(y).all():
        row = Row(int(np.isfinite(y).argmin()))
        raise InputError(Message("y is NaN or infinite {}.", row) + _DROP)
    if 0 <= y.min() <= y.max() < len(y) and ((whole := y.astype(np.intp)) == y).all():
        classes, codes = _any_classes(whole)
    else:
        classes, codes = np.unique(y, return_inverse=True)
    return Labels(classes.astype(y.dtype), codes.astype(np.min_scalar_type(len(classes))))


def _in_order(classes: list[Any], levels: Sequence[Any]) -> tuple[Any, ...]:
    """`levels`, with each that is a class spelled as that class: a command has only text."""
    by_name = {spelling(label): label for label in classes}
    order = tuple(by_name.get(spelling(level), level) for level in levels)
    known = set(order)
    if strange := [label for label in classes if label not in known]:
        raise InputError(
            Message("The outcome has {}, which `levels` lacks. ", listed(strange))
            + "List every level, from the lowest to the highest."
        )
    return order


def _from_levels(y: Levels, n_rows: int, amounts: bool = False) -> Labels:
    check_length(len(y), n_rows, "y")
    totals = y.totals(None)
    if totals[-1]:
        row = Row(int(np.argmax(y.codes < 0)))
        raise InputError(Message("y contains NaN or None {}, or blank text.", row) + _DROP)
    used = y.used()
    values = np.fromiter((y.values[code] for code in used), np.object_, len(used))
    types = {type(value) for value in values}
    labels = np.array(values.tolist()) if types in ({bool}, {int}, {float}) else values
    is_amount = amounts and types == {float}
    distinct = _from_amounts(labels) if is_amount else encode_labels(labels, len(used))
    mapping = np.zeros(len(totals), distinct.codes.dtype)
    mapping[used] = distinct.codes
    return Labels(distinct.classes, mapping[y.codes], (tuple(y.values),) if y.ordered else ())


def _two_classes(labels: Array) -> tuple[Array, Array] | None:
    """The commonest case, without a sort."""
    if labels.dtype.kind not in "biufU":
        return None
    differs = labels != labels[0]
    second = differs.argmax()
    if np.count_nonzero(labels == labels[second]) != np.count_nonzero(differs):
        return None
    if labels[0] < labels[second]:
        return labels[[0, second]], differs.view(np.uint8)
    return labels[[second, 0]], np.logical_not(differs, out=differs).view(np.uint8)


def _any_classes(labels: Array) -> tuple[Array, Array]:
    if labels.dtype.kind == "O":  # hashing beats sorting Python objects
        values = labels.tolist()
        index = {label: code for code, label in enumerate(sorted(set(values)))}
        classes = np.fromiter(index, object, len(index))
        codes = np.fromiter(map(index.__getitem__, values), np.intp, len(values))
    elif labels.dtype.kind in "iu" and labels.min() >= 0 and labels.max() < len(labels):
        places = labels.astype(np.intp, copy=False)  # counting beats sorting
        seen = np.bincount(places) > 0
        classes = np.flatnonzero(seen).astype(labels.dtype)
        return classes, (np.cumsum(seen) - 1).astype(np.min_scalar_type(len(classes))).take(places)
    else:
        classes = np.unique(labels)
        codes = np.searchsorted(classes, labels)
    return classes, codes.astype(np.min_scalar_type(len(classes)))


def _is_missing(label: Any) -> bool:
    unequal = label != label
    return label is None or not isinstance(unequal, bool | np.bool_) or bool(unequal)


def _refuse_missing(values: Any, labels: Any = None) -> None:
    if any(map(_is_missing, values)):
        row = next(i for i, v in enumerate(values if labels is None else labels) if _is_missing(v))
        raise InputError(Message("y contains NaN or None {}.", Row(row)) + _DROP)


def _refuse_blank(classes: Array, codes: Array) -> None:
    for code, label in enumerate(classes.tolist()):
        if isinstance(label, str) and not label.strip():
            raise InputError(Message("y is blank {}.", Row(int(np.argmax(codes == code)))) + _DROP)


def _refuse_continuous(classes: Array) -> None:
    for label in classes:
        if isinstance(label, complex | np.complexfloating):
            raise InputError("Complex data not supported: y must hold class labels.")
        if isinstance(label, float | np.floating) and not float(label).is_integer():
            if np.isinf(label):
                raise InputError("y contains infinity." + _DROP)
            linear = Either("ogive.Ridge", Option("task", "linear"))
            raise ContinuousError(
                f"Unknown label type: continuous. y holds values such as {label:g}, but a "
                + Message("classifier needs classes. To predict a number, use {}.", linear)
            )


def class_weights(setting: Any, classes: Array, totals: Array) -> Array:
    """A factor for each class, from a `class_weight` setting."""
    if isinstance(setting, str):  # "balanced": every class gets the same total
        present = totals > 0
        return np.divide(totals.sum() / present.sum(), totals, np.zeros(len(totals)), where=present)
    unknown = set(setting) - set(classes.tolist())
    if unknown and len(setting) - len(unknown) < len(classes):
        raise InputError(
            f"class_weight has the keys {sorted(unknown, key=str)}, which are not in y. "
            f"The classes are {classes.tolist()}."
        )
    return np.array([setting.get(label, 1.0) for label in classes.tolist()], float)
