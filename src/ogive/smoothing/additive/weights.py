"""How many observations the weighted rows stand for, which the marginal likelihood must know.

Whole weights count repeats. Other weights, and those of classes, say only how much rows matter.
They are scaled by Σw·r²/Σw²·r², where r is a row's residual, so that the score's variance is the
Hessian, as in a true likelihood. Before there is a fit, r = 1 gives Kish's effective size.
"""

from functools import partial

import numpy as np

from ogive.data.batch import Batch
from ogive.data.sources.source import Source
from ogive.families.loss import ModelLoss
from ogive.smoothing.additive.nodes import block_of
from ogive.types import Array

# Counts of repeats put each x in a row for each outcome that it had. If whole weights are this
# large, and hardly any x is in two rows, they are a survey's and count nothing.
_LARGE_MEAN, _LEAST_TWINS, _SAMPLE_ROWS = 10.0, 0.01, 50_000
_LEAST_ROWS_BY_CLASS = 50  # for one weight in each class to be no accident


def are_repeats(source: Source, has_classes: bool, are_trials: bool) -> bool:
    """Whether the rows' own weights count observations."""
    rows, counted, fractional = source.sum(_counts)
    if fractional or are_trials or counted == rows:
        return not fractional
    sample = source.sample(_SAMPLE_ROWS)
    if has_classes and rows >= _LEAST_ROWS_BY_CLASS and _go_by_class(sample):
        return False
    return bool(counted <= _LARGE_MEAN * rows or _twin_share(sample) >= _LEAST_TWINS)


def weight_scale(
    source: Source, repeats: bool, fit: tuple[ModelLoss, Array] | None = None
) -> float:
    """What the weights are to be multiplied by. `fit` is a loss and the values at the nodes."""
    total, squares = source.sum(partial(_moments, repeats, fit))
    return float(total / squares) if squares else weight_scale(source, repeats)


def _counts(batch: Batch) -> Array:
    n, count = batch.block.n_rows, batch.count
    return np.array([n, n, 0] if count is None else [n, count.sum(), np.count_nonzero(count % 1)])


def _moments(repeats: bool, fit: tuple[ModelLoss, Array] | None, batch: Batch) -> Array:
    """`count` has the rows' own weights, and `weight` has the classes' in it too."""
    parts = weight = np.ones(batch.block.n_rows) if batch.weight is None else batch.weight
    if fit is not None:
        loss, values = fit
        residuals = loss.evaluate(batch.shifted(batch.block.product(values)), batch.y)[1]
        parts = weight * np.square(residuals).sum(axis=0)
    each = weight / batch.count if repeats and batch.count is not None else weight
    return np.array([parts.sum(), parts @ each], float)


def _go_by_class(sample: Batch) -> bool:
    """As they do where a common class was sampled, and is weighted back up."""
    count, y = sample.count, np.asarray(sample.y).ravel()
    assert count is not None
    first, codes = np.unique(y, return_index=True, return_inverse=True)[1:]
    return bool(np.ptp(count) and (count == count[first][codes]).all())


def _twin_share(sample: Batch) -> float:
    """The share of rows that have the same x as an earlier one."""
    block = block_of(sample)
    keys = np.zeros(block.n_rows)
    for j, (nodes, fractions) in enumerate(zip(block.nodes, block.fractions, strict=True)):
        keys += np.sin(j + 1.0) * (nodes + fractions.astype(float))[block.own]
    return 1 - len(np.unique(keys)) / block.n_rows
