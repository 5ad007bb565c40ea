"""The lectures' functions, and the numbers that the courses publish."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import problem

import ogive
from ogive.textbook import cost, gradient, gradient_descent, map_features, normal_equation, sigmoid

SOLVERS = ["auto", "gd", "cg", "bfgs", "lbfgs", "nelder-mead"]


def ones(X):
    return np.column_stack([np.ones(len(X)), X])


def course(folder, name):
    data = np.loadtxt(folder / f"{name}.txt", delimiter=",")
    return data[:, :-1], data[:, -1]


def near(actual, printed, decimals):
    assert_allclose(actual, printed, rtol=0, atol=0.51 * 10.0**-decimals)


@pytest.mark.parametrize("model", ["logistic", "linear"])
def test_against_the_formulas(model):
    X, y, rng = problem(0)
    X, theta, m = ones(X), rng.normal(size=5), len(y)

    def slope(theta):
        h = X @ theta if model == "linear" else 1 / (1 + np.exp(-X @ theta))
        return X.T @ (h - y) / m + 3 / m * np.r_[0, theta[1:]]

    z = X @ theta
    loss = (z - y) ** 2 / 2 if model == "linear" else np.logaddexp(0, z) - y * z
    assert_allclose(cost(theta, X, y, 3, model), loss.mean() + 3 / (2 * m) * theta[1:] @ theta[1:])
    assert_allclose(gradient(theta, X, y, 3, model), slope(theta))
    theta = np.zeros(5)
    for _ in range(20):
        theta -= 0.1 * slope(theta)
    found, costs = gradient_descent(X, y, 0.1, 20, 3, model)
    assert_allclose(found, theta)
    assert len(costs) == 21
    assert_allclose(costs[-1], cost(theta, X, y, 3, model))


@pytest.mark.parametrize("first", [1.0, 2.0])
def test_normal_equation(first):
    X, y, _ = problem(1)
    X = first * ones(X)
    assert_allclose(
        normal_equation(X, y, 5), np.linalg.solve(X.T @ X + np.diag([0, 5, 5, 5, 5]), X.T @ y)
    )


def test_map_features_and_sigmoid():
    assert_allclose(map_features([2.0], [3.0], 2), [[1, 2, 3, 4, 6, 9]])
    assert_allclose(map_features(np.array([[2.0, 3.0]]), 2), [[1, 2, 3, 4, 6, 9]])
    assert_allclose(sigmoid([-1000, 0, np.log(3), 1000]), [0, 0.5, 0.75, 1], atol=1e-300)


def test_a_rate_that_is_too_large_suggests_one_that_works():
    X, y, _ = problem(2)
    with pytest.warns(ogive.ConvergenceWarning, match="too large") as caught:
        gradient_descent(ones(100 * X), y, 1.0, 500, model="linear")
    rate = float(str(caught[0].message).split("Try ")[1].split(",")[0])
    assert np.diff(gradient_descent(ones(100 * X), y, rate, 50, model="linear")[1]).max() < 0


def test_ex1(published, expected):
    X, y = course(published, "ex1data1")
    known = expected["ex1data1"]
    near(cost([0, 0], ones(X), y, model="linear"), known["cost_at_zero"], 2)
    near(cost([-1, 2], ones(X), y, model="linear"), known["cost_at_[-1,2]"], 2)
    near(
        gradient_descent(ones(X), y, 0.01, 1500, model="linear")[0],
        known["theta_gd_alpha0.01_1500_iters"],
        4,
    )
    with pytest.warns(ogive.ConvergenceWarning, match="short of the optimum"):
        fitted = ogive.Ridge(0, solver="gd", learning_rate=0.01, max_iter=1500).fit(X, y)
    near([fitted.intercept_, *fitted.coef_], known["theta_gd_alpha0.01_1500_iters"], 4)
    X, y = course(published, "ex1data2")
    theta = normal_equation(ones(X), y)
    near(theta, expected["ex1data2"]["theta_normal_equation"], 5)
    near(theta @ [1, 1650, 3], expected["ex1data2"]["price_1650sqft_3br"], 5)


@pytest.mark.parametrize("solver", SOLVERS)
def test_ex2_admissions(published, expected, solver):
    (X, y), known = course(published, "ex2data1"), expected["ex2data1"]
    near(cost(np.zeros(3), ones(X), y), known["cost_at_zero"], 3)
    near(gradient(np.zeros(3), ones(X), y), known["grad_at_zero"], 4)
    near(cost([-24, 0.2, 0.2], ones(X), y), known["cost_at_[-24,0.2,0.2]"], 3)
    near(gradient([-24, 0.2, 0.2], ones(X), y), known["grad_at_[-24,0.2,0.2]"], 3)
    fitted = ogive.LogisticRegression(C=np.inf, solver=solver).fit(X, y)
    near(fitted.history_[-1], known["cost_at_optimum"], 3)
    near(np.r_[fitted.intercept_, fitted.coef_[0]], known["theta"], 3)
    near(fitted.predict_proba([[45, 85]])[0, 1], known["prob_45_85"], 3)
    assert 100 * fitted.score(X, y) == known["train_accuracy_pct"]


def test_ex2_microchips(published, expected):
    (X, y), known = course(published, "ex2data2"), expected["ex2data2"]
    mapped = map_features(*X.T)
    near(cost(np.zeros(28), mapped, y, 1), known["cost_at_zero"], 3)
    near(gradient(np.zeros(28), mapped, y, 1)[:5], known["grad_at_zero_first5"], 4)
    near(cost(np.ones(28), mapped, y, 10), known["cost_at_ones_lambda10"], 2)
    near(gradient(np.ones(28), mapped, y, 10)[:5], known["grad_at_ones_lambda10_first5"], 4)
    fitted = ogive.LogisticRegression(degree=6).fit(X, y)
    near(100 * fitted.score(X, y), known["train_accuracy_pct_lambda1"], 1)
    near(fitted.coef_[0], known["computed_not_published"]["theta_lambda1"][1:], 4)


def test_ex3_and_ex5(published, expected):
    known = expected["ex3_unit_case"]
    arguments = known["theta"], known["X"], known["y"], known["lambda"]
    near(cost(*arguments), known["cost"], 6)
    near(gradient(*arguments), known["grad"], 6)
    data, known = pd.read_csv(published / "ex5data1.csv"), expected["ex5data1"]
    train, test = data[data.split == "train"], data[data.split == "test"]
    near(cost([1, 1], ones(train.x), train.y, 1, "linear"), known["cost_at_[1,1]_lambda1"], 6)
    near(gradient([1, 1], ones(train.x), train.y, 1, "linear"), known["grad_at_[1,1]_lambda1"], 6)
    # The course's standard deviation divides by m − 1.
    fitted = ogive.Ridge(3 * 12 / 11, degree=8, standardize=True).fit(train[["x"]], train.y)
    near(np.mean((fitted.predict(test) - test.y) ** 2) / 2, known["test_error_degree8_lambda3"], 4)


def test_cats(published, expected):
    data, known = np.load(published / "catvnoncat.npz"), expected["catvnoncat"]
    X, held = (data[f"{part}_set_x"].reshape(-1, 64 * 64 * 3) / 255 for part in ("train", "test"))
    model = ogive.LogisticRegression(C=np.inf, solver="gd", learning_rate=0.005, max_iter=2000)
    with pytest.warns(ogive.ConvergenceWarning):
        model.fit(X, data["train_set_y"])
    near(model.history_[:2000:100], known["cost_every_100"], 6)
    near(100 * model.score(X, data["train_set_y"]), known["train_accuracy_pct"], 6)
    near(100 * model.score(held, data["test_set_y"]), known["test_accuracy_pct"], 6)
