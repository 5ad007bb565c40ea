"""One-vs-rest, polynomial features, thresholds and networks."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import exact_fit, problem
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import PolynomialFeatures

import ogive
from ogive import LogisticNetwork, LogisticRegression
from ogive.data.records import Records
from ogive.families import LOGIT
from ogive.fitting.network import Network
from ogive.fitting.problem import problem_of
from ogive.fitting.settings import Settings


def test_one_vs_rest(engine):
    X, y, _ = problem(0, classes=4)
    model = LogisticRegression(multi_class="ovr").fit(X, y)
    own = np.column_stack([exact_fit(X, y == k)[0][:, 1] for k in range(4)])
    assert_allclose(model.predict_proba(X), own / own.sum(axis=1, keepdims=True), atol=1e-4)
    assert_array_equal(model.predict(X), own.argmax(axis=1))


def test_degree():
    X, y, _ = problem(1, columns=2)
    frame = pd.DataFrame(X, columns=["x1", "x2"])
    model = LogisticRegression(degree=3).fit(frame, y)
    assert model.coef_names_[2:7] == ["x1^2", "x1*x2", "x2^2", "x1^3", "x1^2*x2"]
    expanded = PolynomialFeatures(3, include_bias=False).fit_transform(X)
    assert_allclose(model.predict_proba(frame), exact_fit(expanded, y)[0], atol=1e-4)
    with pytest.raises(ogive.InputError, match=r"turns 100 columns into 1,705,904,745.* GB"):
        LogisticRegression(degree=6).fit(np.ones((200, 100)), y)


def test_threshold_and_costs(tmp_path):
    X, y, _ = problem(2)
    for model in (LogisticRegression(threshold=0.2), LogisticRegression(costs=(1, 4))):
        model.fit(X, y).model_.save(tmp_path / "m.json")
        assert_array_equal(
            ogive.load(tmp_path / "m.json").predict(X), model.predict_proba(X)[:, 1] > 0.2
        )
    with pytest.raises(ogive.InputError, match="two classes"):
        LogisticRegression(threshold=0.2).fit(*problem(2, classes=3)[:2])


@pytest.mark.parametrize("seed", range(10))
def test_a_network_learns_xor(seed):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert_array_equal(LogisticNetwork(random_state=seed).fit(X, y).predict(X), y)


@pytest.mark.parametrize("seed", range(3))
def test_a_network_reads_digits(seed):
    X, held, y, truth = train_test_split(*load_digits(return_X_y=True), random_state=seed)
    assert LogisticNetwork().fit(X, y).score(held, truth) >= 0.96


def test_a_network_with_no_hidden_layer_is_logistic_regression():
    X, y, _ = problem(3, classes=3)
    assert_allclose(LogisticNetwork(()).fit(X, y).predict_proba(X), exact_fit(X, y)[0], atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_back_propagation_matches_finite_differences(classes, engine):
    X, y, rng = problem(4, classes=classes)
    network = Network(
        problem_of(Records(X * 5 + 3, y, rng.random(len(y))), LOGIT, Settings()), (4, 3), 2.0
    )
    at = network.start(rng)
    along = rng.normal(size=len(at))
    rise = network.cost(at + 1e-6 * along)[0] - network.cost(at - 1e-6 * along)[0]
    assert_allclose(network.cost(at)[1] @ along, rise / 2e-6, rtol=1e-6)
