"""What memory cannot hold is refused before it is taken."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse

import ogive


@pytest.mark.parametrize(
    ("call", "classes", "message"),
    [
        (ogive.LogisticRegression().fit, 900, r"900 classes × 150,000 features.* \d+\.\d GB"),
        (ogive.LogisticRegressionCV(cv=2).fit, 900, "900 classes × 150,000 features"),
        (ogive.path, 30, "100 fits of 30 classes"),
        (ogive.LogisticNetwork((900,)).fit, 2, r"network of 135,00\d,\d+ weights"),
    ],
)
def test_too_many_coefficients(call, classes, message, monkeypatch):
    monkeypatch.setattr("ogive.fitting.room.memory_limit", lambda: 8e9)
    X = scipy.sparse.eye_array(1800, 150_000, format="csr")
    tracemalloc.start()
    try:
        with pytest.raises(ogive.InputError, match=message):
            call(X, np.arange(1800) % classes)
        assert tracemalloc.get_traced_memory()[1] < 1e8
    finally:
        tracemalloc.stop()
