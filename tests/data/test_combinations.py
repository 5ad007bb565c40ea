"""Combinations of codes, against sorting the rows."""

import numpy as np
import pytest

from ogive.data.distinct import combinations


@pytest.mark.parametrize("n", [50, 3000])
@pytest.mark.parametrize("sizes", [(3,), (3, 4), (100, 127, 2)])
def test_combinations_are_the_distinct_rows(sizes, n):
    codes = np.random.default_rng(0).integers(sizes, size=(n, len(sizes)), dtype=np.int8)
    cells, places = combinations(*codes.T)
    np.testing.assert_array_equal(cells, np.unique(codes, axis=0))
    np.testing.assert_array_equal(cells[places], codes)
