"""Class labels of any type, turned into small integer codes."""

from typing import Any

import numpy as np

from ogive.data.arrays import check_length
from ogive.errors import InputError, listed
from ogive.types import Array


def encode_labels(y: Any, n_rows: int) -> tuple[Array, Array]:
    """Return the sorted classes, and each row's index among them."""
    labels = np.asarray(y)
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
    if classes.dtype.kind not in "biuUS":
        _refuse_missing(classes, labels)
        _refuse_continuous(classes)
    return classes, codes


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
        raise InputError(f"y contains NaN or None at row {row}. Drop the rows that have no label.")


def _refuse_continuous(classes: Array) -> None:
    for label in classes:
        if isinstance(label, complex | np.complexfloating):
            raise InputError("Complex data not supported: y must hold class labels.")
        if isinstance(label, float | np.floating) and not float(label).is_integer():
            if np.isinf(label):
                raise InputError("y contains infinity. Drop the rows that have no label.")
            raise InputError(
                f"Unknown label type: continuous. y holds values such as {label:g}, but a "
                "classifier needs classes. To predict a number, use ogive.Ridge."
            )


def class_totals(codes: Array, n_classes: int, weight: Array | None) -> Array:
    """The total weight of each class."""
    if n_classes == 2 and weight is None:
        positives = np.count_nonzero(codes)
        return np.array([len(codes) - positives, positives], float)
    return np.bincount(codes, weight, n_classes).astype(float)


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
