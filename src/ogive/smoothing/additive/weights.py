"""How many observations the weighted rows stand for, which the marginal likelihood must know.

Whole weights count repeats. Other weights, and those of classes, say only how much rows matter, so
they are scaled to add up to Kish's effective size, (Σw)²/Σw².
"""

import numpy as np

from ogive.data.batch import Batch
from ogive.data.sources.source import Source
from ogive.smoothing.additive.nodes import block_of
from ogive.types import Array

# Counts of repeats put each x in a row for each outcome that it had. If whole weights are this
# large, and hardly any x is in two rows, they are a survey's and count nothing.
_LARGE_MEAN, _LEAST_TWINS, _SAMPLE_ROWS = 10.0, 0.01, 50_000


def weight_scale(source: Source, are_trials: bool) -> float:
    """What the weights are to be multiplied by."""
    rows, counted, fractional, total, squares, by_count = source.sum(_sums)
    are_counts = not fractional
    if are_counts and counted > _LARGE_MEAN * rows and not are_trials:
        are_counts = _twin_share(source.sample(_SAMPLE_ROWS)) >= _LEAST_TWINS
    return float(total / (by_count if are_counts else squares))


def _sums(batch: Batch) -> Array:
    """`count` has the rows' own weights, and `weight` has the classes' in it too."""
    n = batch.block.n_rows
    count, weight = (np.ones(n) if own is None else own for own in (batch.count, batch.weight))
    fractional = 0 if batch.count is None else np.count_nonzero(count % 1)
    return np.array(
        [n, count.sum(), fractional, weight.sum(), weight @ weight, weight @ (weight / count)]
    )


def _twin_share(sample: Batch) -> float:
    """The share of rows that have the same x as an earlier one."""
    block = block_of(sample)
    keys = np.zeros(block.n_rows)
    for j, (nodes, fractions) in enumerate(zip(block.nodes, block.fractions, strict=True)):
        keys += np.sin(j + 1.0) * (nodes + fractions.astype(float))[block.own]
    return 1 - len(np.unique(keys)) / block.n_rows
