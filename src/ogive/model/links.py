"""From margins to probabilities and choices. Margins are (rows,) or (rows, classes)."""

import math

import numpy as np

from ogive.errors import InputError
from ogive.objective.losses import softmax_parts
from ogive.types import Array


def sigmoid(z: Array) -> Array:
    return 1.0 / (1.0 + np.exp(np.minimum(-z, 709.0)))  # exp overflows beyond this


def _logits(kind: str, z: Array) -> Array:
    """(classes, rows), which is the quicker way round to reduce over classes."""
    if kind == "linear":
        raise InputError("A linear model has no probabilities. Use predict.")
    z = z.T.copy()
    return -np.logaddexp(0.0, -z) if kind == "ovr" else z


def probabilities(kind: str, z: Array) -> Array:
    if kind == "binomial":
        if type(z) is not np.ndarray or len(z) < 100:
            return sigmoid(z * _SIGNS).T
        p = np.empty((2, len(z)))  # one exponential serves both classes
        odds = np.exp(np.clip(z, -709.0, 709.0, out=p[1]), out=p[1])
        odds *= np.reciprocal(np.add(odds, 1.0, out=p[0]), out=p[0])
        return p.T
    e = _logits(kind, z)
    e = np.exp(e - e.max(axis=0))
    return (e / e.sum(axis=0)).T


_SIGNS = np.array([[-1.0], [1.0]])


def log_probabilities(kind: str, z: Array) -> Array:
    if kind == "binomial":
        return -np.logaddexp(0.0, z * -_SIGNS).T
    return softmax_parts(_logits(kind, z))[0].T


def threshold_margin(threshold: float) -> float:
    return math.log(threshold / (1 - threshold))


def choices(z: Array, threshold: float) -> Array:
    """The index of each row's predicted class."""
    return (z > threshold_margin(threshold)).astype(np.uint8) if z.ndim == 1 else z.argmax(axis=1)
