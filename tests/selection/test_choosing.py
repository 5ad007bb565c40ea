"""Feature selection and diagnosis, on data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ogive
from ogive import LogisticRegression, Ridge


@pytest.mark.parametrize("method", ["forward", "backward", "lasso"])
@pytest.mark.parametrize("criterion", ["aic", "bic", "cv"])
@pytest.mark.parametrize("model", ["logistic", "linear"])
def test_selection_finds_the_true_columns(method, criterion, model):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(500, 5)), columns=list("abcde")).assign(
        f=rng.choice(list("xyz"), 500)
    )
    y = frame.a - frame.d + 2 * (frame.f == "y") + rng.logistic(size=500)
    y = y > 0 if model == "logistic" else y
    found = ogive.select_features(frame, y, method, criterion, model=model)
    assert {"a", "d", "f"} <= set(found.features) < set("abcdef")
    direct = getattr(ogive, model)(frame[found.features], y)
    assert_allclose(
        found.model.decision_function(frame[found.features]),
        direct.model.decision_function(frame),
        atol=1e-3,
    )
    if criterion != "cv":
        assert_allclose(found.score, getattr(direct, criterion))
    if criterion == "bic":
        assert found.features == ["a", "d", "f"]


def test_south_african_heart_disease(published, expected):
    data = pd.read_csv(published / "SAheart.csv")
    found = ogive.select_features(data[expected["saheart_esl_table_4_2"]["terms"][1:]], data.chd)
    assert found.features == expected["saheart_esl_table_4_3"]["terms"][1:]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("truth", "rows", "columns", "estimator", "verdict"),
    [
        ("circle", 400, 2, LogisticRegression(), "underfitting"),
        ("line", 400, 2, LogisticRegression(C=1e-4), "underfitting"),
        ("circle", 60, 2, LogisticRegression(degree=8, C=1e4), "overfitting"),
        (
            "line",
            100,
            80,
            make_pipeline(StandardScaler(), LogisticRegression(C=100)),
            "overfitting",
        ),
        ("circle", 800, 2, LogisticRegression(degree=2), "neither"),
        ("line", 800, 3, LogisticRegression(), "neither"),
        ("circle", 300, 2, Ridge(), "underfitting"),
        ("line", 60, 40, Ridge(1e-3), "overfitting"),
        ("line", 500, 3, Ridge(), "neither"),
    ],
)
def test_verdict(seed, truth, rows, columns, estimator, verdict):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    y = (2 * X[:, 0] if truth == "line" else 2 * np.square(X).sum(axis=1) - 3) + rng.logistic(
        size=rows
    )
    found = ogive.diagnose(
        estimator, X, y if isinstance(estimator, Ridge) else y > 0, over=["C", "degree"][seed == 1]
    )
    assert found.verdict == verdict
    assert found.learning_curve.validation[-1] == found.validation_loss


@pytest.mark.parametrize("option", [{"cv": 0}, {"cv": 1}, {"cv": "x"}, {"random_state": None}])
def test_selection_checks_its_folds(option):
    with pytest.raises(ogive.InputError, match=repr(*option)):
        ogive.select_features(np.eye(4), [0, 1, 0, 1], criterion="cv", **option)
