"""Histograms made from sorted columns agree with counting each row in its bin."""

import numpy as np
import pytest

from ogive.model.binning import Binning
from ogive.model.deciles import decile_histograms


def awkward_columns(rng, n):
    x, some = rng.normal(size=n), rng.random(n) < 0.3
    odd = [np.where(some, value, x) for value in (0, 9, -9, np.nan, np.inf, -np.inf)]
    constant = [np.full(n, value) for value in (0.0, -3.0, np.nan, np.inf, -np.inf)]
    return [x, x.round(), 1.0 * some, 1e9 + x, 1e-200 * x, *odd, *constant]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("n", [1, 2, 30, 1001])
def test_shares_are_those_of_the_bins(n, is_weighted):
    rng = np.random.default_rng(n)
    columns = awkward_columns(rng, n)
    weight = rng.random(n) * (np.arange(n) % 5 < 4) if is_weighted else None
    for values, found in zip(columns, decile_histograms(columns, weight), strict=True):
        assert np.isfinite(found.edges).all()
        assert (np.diff(found.edges) > 0).all()
        binning = Binning(found.edges)
        counts = np.bincount(binning.slots_of(values), weight, binning.size)
        np.testing.assert_allclose(found.shares, counts / counts.sum(), atol=1e-12)


def test_edges_lie_between_the_values_at_each_decile():
    (found,) = decile_histograms([np.arange(100.0)], None)
    assert found.edges.tolist() == (np.arange(10, 100, 10) - 0.5).tolist()
