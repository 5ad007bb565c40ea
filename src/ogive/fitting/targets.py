"""Labels and weights, made ready for a loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.data.arrays import as_weights
from ogive.data.labels import class_totals, class_weights, encode_labels
from ogive.errors import InputError
from ogive.types import Array


@dataclass(frozen=True)
class ClassTargets:
    classes: Array
    codes: Array
    weight: Array | None  # sample weight × class weight
    totals: Array  # of the weight, by class


def class_targets(y: Any, n_rows: int, sample_weight: Any, class_weight: Any) -> ClassTargets:
    classes, codes = encode_labels(y, n_rows)
    weight = as_weights(sample_weight, n_rows)
    totals = class_totals(codes, len(classes), weight)
    if class_weight is not None:
        factors = class_weights(class_weight, classes, totals)
        weight = factors[codes] if weight is None else factors[codes] * weight
        totals = totals * factors
    if np.count_nonzero(totals) < 2:
        label = classes.tolist()[totals.argmax()]
        among = " among the rows that have weight" if len(classes) > 1 else ""
        raise InputError(
            f"y has only one class{among}: {label!r}. A classifier needs at least 2 classes."
        )
    return ClassTargets(classes, codes, weight, totals)
