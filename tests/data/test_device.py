"""The GPU code, on a strict CPU implementation of the array API, and on any PyTorch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_optimal, assert_promise, problem
from test_hard_cases import CASES, check_case

from ogive import InputError, LogisticRegression, Ridge
from ogive.data.arrays import on_host


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [300, 30_000])
def test_fits_and_predictions_stay_on_the_device(place, classes, dtype, rows, monkeypatch):
    monkeypatch.setattr("ogive.data.blocks.device._TILE_VALUES", 2 * rows)
    X, y, rng = problem(0, rows, classes=classes)
    X, weight = (X * [1, 1e3, 1, 1] + [0, 0, 2e4, 0]).astype(dtype), rng.integers(0, 3, rows) * 1.0
    there = place(X)
    model = LogisticRegression().fit(there, place(y), place(weight))
    assert_promise(model, X, y, weight=weight)
    for method in (
        model.predict_proba,
        model.predict_log_proba,
        model.decision_function,
        model.predict,
    ):
        assert (type(method(there)), method(there).device) == (type(there), there.device)
        assert_allclose(on_host(method(there)), method(X), atol=1e-9)


@pytest.mark.parametrize("link", ["probit", "cloglog"])
def test_other_links(place, link):
    X, y, _ = problem(2, 300)
    expected = LogisticRegression(link=link).fit(X, y)
    model = LogisticRegression(link=link).fit(place(X), place(y))
    assert_allclose(model.coef_, expected.coef_, atol=1e-6)
    for method in (model.predict_proba, model.predict_log_proba, model.predict):
        assert method(place(X)).device == place(X).device
        assert_allclose(on_host(method(place(X))), method(X), rtol=1e-9, atol=1e-12)


def test_other_models(place):
    X, y, _ = problem(1, columns=8, classes=3)
    assert_optimal(LogisticRegression(l1_ratio=1).fit(place(X), y), X, y, 1, 1)
    assert_allclose(Ridge().fit(place(X), y).coef_, Ridge().fit(X, y).coef_)
    words = np.array(list("abc"))[y]
    model = LogisticRegression(multi_class="ovr", standardize=True).fit(place(X), words)
    assert_array_equal(model.predict(place(X)), model.fit(X, words).predict(X))
    X[5, 2] = np.nan
    with pytest.raises(InputError, match="NaN at row 5"):
        model.fit(place(X), y)


@pytest.mark.parametrize("name", sorted(CASES))
def test_hard_case(name, place):
    check_case(name, place)
