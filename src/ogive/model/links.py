"""From margins to probabilities."""

import numpy as np

from ogive.objective.losses import softmax_parts
from ogive.types import Array


def probabilities(kind: str, z: Array) -> Array:
    if kind == "binomial":
        both = np.empty((2, len(z)))
        np.negative(z, out=both[1])
        both[0] = z
        np.minimum(both, 709.0, out=both)  # exp overflows beyond this
        np.exp(both, out=both)
        both += 1.0
        return np.reciprocal(both, out=both).T
    e = np.exp(z - z.max(axis=1, keepdims=True))
    e /= e.sum(axis=1, keepdims=True)
    return e


def log_probabilities(kind: str, z: Array) -> Array:
    if kind == "binomial":
        return -np.logaddexp(0.0, np.column_stack([z, -z]))
    return softmax_parts(z.T)[0].T
