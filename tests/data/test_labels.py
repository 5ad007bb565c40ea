"""Whole-number labels are counted or sorted, with the same result."""

import numpy as np
import pytest

from ogive.data.labels import encode_labels


@pytest.mark.parametrize("dtype", ["i1", "u1", "i8", "u8"])
@pytest.mark.parametrize("classes", [[3, 7, 127], [0, 1, 2], [5], [-1, 4, 9]])
def test_codes_are_places_among_the_sorted_classes(dtype, classes):
    y = np.random.default_rng(0).choice(np.array(classes).astype(dtype), 300)
    labels, (expected, codes) = encode_labels(y, 300), np.unique(y, return_inverse=True)
    np.testing.assert_array_equal(labels.classes, expected, strict=True)
    np.testing.assert_array_equal(labels.codes, codes.astype(np.uint8), strict=True)
