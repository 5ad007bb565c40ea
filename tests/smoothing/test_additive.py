"""Additive models find the shape that made the data, and keep their promises exactly."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.utils.estimator_checks import check_estimator

import ogive
from ogive import LogisticGAM
from ogive.data.records import Records
from ogive.data.threads import computing
from ogive.families import LOGIT
from ogive.fitting.dataset import read_dataset
from ogive.fitting.problem import Problem
from ogive.fitting.reading import Reader
from ogive.fitting.settings import settings_of
from ogive.smoothing.additive import stages, tuning
from ogive.smoothing.additive.curvature import core_curvature
from ogive.smoothing.additive.outlook import gain_from_curves
from ogive.smoothing.additive.problem import AdditiveProblem
from ogive.smoothing.additive.structure import Structure
from ogive.solvers.result import Control

pytestmark = pytest.mark.filterwarnings("ignore::ogive.DriftWarning")
SETTINGS = settings_of(missing="impute")


def normal(n, names, seed=0):
    values = np.random.default_rng(seed).normal(size=(n, len(names)))
    return pd.DataFrame(values, columns=list(names))


def drawn(z, seed=1):
    return np.random.default_rng(seed).random(len(z)) < expit(np.asarray(z))


def dataset_of(X, y):
    return read_dataset(Records(X, y), Reader(LOGIT, SETTINGS.encoding, repeats=True))


def stage_of(X, y, pair, monotone=None):
    problem = AdditiveProblem(dataset_of(X, y), SETTINGS, Structure(monotone=monotone))
    return stages.with_named_pairs(
        stages.Stage.of(problem, problem.curves(), tuning.CURVES), [pair]
    )


def dense_design(stage):
    terms = stage.objective.terms
    return stage.objective.source.example.dense() @ terms.expand(np.eye(terms.width)).T


def test_it_finds_the_line_the_curve_and_the_pair_and_nothing_else():
    X = normal(5000, "abcdef")
    z = X.a + np.sin(2 * X.b) + X.c * X.d
    model = LogisticGAM().fit(X, drawn(z))
    assert model.interactions_ == [("c", "d")]
    assert model.edf_["a"] < 4 < 7 < model.edf_["b"]
    assert model.feature_importances_[4:].max() < 0.03
    assert np.abs(model.predict_proba(X)[:, 1] - expit(z)).mean() < 0.03
    far = model.decision_function(X[:2].assign(a=[10, 1e9], b=0, c=0, d=0, e=0, f=0))
    assert far[0] == far[1]
    assert np.array_equal(
        pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X)
    )


def test_spikes_gaps_and_outliers_leave_the_curve_alone():
    x, kind = np.random.default_rng(0).uniform(0, 4, 4000), np.arange(4000) % 4
    z = np.select([kind == 0, kind == 1], [2.0, -1.5], x - 2)
    given = np.select([kind == 0, kind == 1], [-1, np.nan], x)
    given[2] = 1e12
    model = LogisticGAM().fit(given[:, None], drawn(z))
    found = model.decision_function([[-1], [np.nan], [0.5], [3.5]])
    assert_allclose(found, [2, -1.5, -1.5, 1.5], atol=0.25)


def test_a_fine_grid_and_a_large_factor_can_be_in_pairs():
    rng = np.random.default_rng(0)
    day, month, shop, flag = (rng.integers(0, size, 8000) for size in (31, 12, 60, 2))
    z = rng.normal(size=(31, 12))[day, month] + rng.normal(size=(60, 2))[shop, flag]
    X = pd.DataFrame({"day": day, "month": month, "shop": shop, "flag": flag == 1})
    model = LogisticGAM(categorical=["shop"]).fit(X, drawn(z))
    assert set(model.interactions_) == {("day", "month"), ("shop", "flag")}
    assert np.corrcoef(model.decision_function(X), z)[0, 1] > 0.9


def test_a_pair_with_no_curves_is_found_among_many_columns():
    X = normal(2000, [f"x{j}" for j in range(40)])
    assert ("x7", "x31") in LogisticGAM(2).fit(X, drawn(1.5 * X.x7 * X.x31)).interactions_


@pytest.mark.parametrize("monotone", [None, {"a": 1}])
def test_the_fit_is_the_optimum_that_a_general_solver_finds(monotone):
    X = (1.5 * normal(500, "ab")).round().clip(-2, 2)
    y = drawn(X.a * X.b + 0.5 * X.a)
    with computing():
        stage = stage_of(X, y, (0, 1), monotone)
        theta = stage.solved(Control())[0].theta[0]
    scale = 1 / np.sqrt(stage.learned.posterior.ridge + 100)
    design, ridge = dense_design(stage) * scale, stage.learned.posterior.ridge * scale**2
    cells = X.drop_duplicates().sort_values(["b", "a"]).index
    assert len(cells) == 25
    rises = np.diff(design[cells].reshape(5, 5, -1), axis=1).reshape(20, -1)

    def cost(u):
        z = design @ u
        value = (np.logaddexp(0, z) - y * z).sum() + ridge @ u**2 / 2
        return value, (expit(z) - y) @ design + ridge * u

    limits = [{"type": "ineq", "fun": rises.dot, "jac": lambda _: rises}] if monotone else []
    best = minimize(cost, 0 * theta, jac=True, method="SLSQP", constraints=limits, tol=1e-13)
    assert_allclose(expit(design @ (theta / scale)), expit(design @ best.x), atol=1e-4)


@pytest.mark.filterwarnings("ignore:Allowing for the other columns")
@pytest.mark.parametrize("bins", [False, True])
def test_monotone_holds_exactly_where_the_data_goes_against_it(bins):
    X = normal(1200, "abc").assign(g=np.resize(list("uvw"), 1200), flag=lambda d: d.c > 0)
    z = np.sin(2 * X.a) + X.a * X.b - X.b + X.a * (X.g == "u") - X.flag
    pairs, signs = [("a", "b"), ("g", "a")], {"a": 1, "b": -1, "flag": 1}
    model = LogisticGAM(pairs, monotone=signs, bins=bins).fit(X, drawn(z))
    assert model.interactions_ == pairs
    for name, sign in signs.items():
        values = [False, True] if name == "flag" else np.linspace(-5, 5, 101)
        rows = X.iloc[np.arange(100).repeat(len(values))].assign(**{name: np.tile(values, 100)})
        assert (sign * np.diff(model.decision_function(rows).reshape(100, -1)) >= 0).all()


def test_a_code_that_goes_against_monotone_is_named():
    months = np.where(np.arange(1000) % 2, -1, np.arange(1000) % 97)
    X, y = pd.DataFrame({"months": months}), drawn(np.where(months < 0, -2, 1 - months / 50))
    with pytest.warns(ogive.DataWarning, match="-1 in 'months'"):
        LogisticGAM(monotone={"months": -1}).fit(X, y)
    model = LogisticGAM(monotone={"months": -1}).fit(X.mask(X < 0), y)
    assert model.edf_["months"] > 1.5


def test_bins_cut_at_the_true_step_and_keep_gaps_apart():
    rng = np.random.default_rng(0)
    age = np.where(rng.random(4000) < 0.1, np.nan, rng.integers(18, 60, 4000))
    X = pd.DataFrame({"age": age, "job": rng.choice([*"abcdef", None], 4000), "none": 1.0})
    y = drawn(np.where(age >= 40, 1, -1) + X.job.isin(["a", "d"]))
    model = LogisticGAM(bins=True).fit(X, y).model_
    (steps, _), (groups, _), (constant, _) = model.schema.shapes
    assert 40 in steps.axes[0].knots
    assert len(steps.axes[0].knots) < tuning.MOST_STEPS
    assert (steps.counts[-1], steps.totals[0, -1]) == (np.isnan(age).sum(), y[np.isnan(age)].sum())
    assert groups.axes[0].members[-1] == ["(missing)"]
    assert groups.axes[0].size < 7
    assert constant.axes[0].size == 1


def test_the_hessian_of_several_classes_is_that_of_their_gradient():
    X = normal(300, "ab").round().clip(-1, 1)
    y = np.random.default_rng(0).gumbel(np.column_stack([X.a, X.a * X.b, -X.b])).argmax(axis=1)
    with computing():
        stage = stage_of(X, y, (0, 1))
        theta, objective = stage.learned.point.theta, stage.objective
        (curvature,) = core_curvature(objective, theta)
    step = np.random.default_rng(1).normal(size=theta.shape) * 1e-5
    step[:, 0] -= step[:, 0].mean()
    change = objective.evaluate(theta + step).gradient - objective.evaluate(theta - step).gradient
    assert_allclose(curvature.matrix @ step.ravel(), change.ravel() / 2, rtol=1e-4, atol=1e-10)


@pytest.mark.parametrize("count", [3, 14])
def test_several_classes_come_near_their_true_probabilities(count):
    X = normal(2000, "ab")
    z = 1.5 * np.cos(np.add.outer(1.5 * X.a.to_numpy(), np.linspace(0, 6, count, endpoint=False)))
    model = LogisticGAM().fit(X, np.random.default_rng(1).gumbel(z).argmax(axis=1))
    assert np.abs(model.predict_proba(X) - softmax(z, axis=1)).mean() < 0.03
    assert model.feature_importances_[1] < 0.15


def test_kernels_agree_with_the_sparse_matrix():
    X = normal(400, "ab").assign(c=np.arange(400) % 3, d=np.arange(400) % 2)
    with computing():
        problem = AdditiveProblem(dataset_of(X, drawn(X.a)), SETTINGS, Structure())
        curves = stages.Stage.of(problem, problem.curves(), tuning.CURVES)
        objective = stages.with_named_pairs(curves, [(0, 1), (0, 2), (2, 1), (2, 3)]).objective
    plain = objective.source.example.rows(slice(7, 390))
    compiled, rng = replace(plain, compiled=True), np.random.default_rng(0)
    values, by_row = rng.normal(size=(2, plain.width)), rng.normal(size=(2, plain.n_rows))
    assert_allclose(compiled.product(values), plain.product(values), atol=1e-12)
    assert_allclose(compiled.linear_predictor(values[:1]), plain.product(values[:1]), atol=1e-12)
    assert_allclose(
        compiled.transposed_product(by_row), plain.transposed_product(by_row), atol=1e-12
    )


@pytest.mark.parametrize("bend", [0, 1])
def test_the_outlook_promises_a_gain_only_where_there_is_a_bend(bend):
    X = normal(1500, "ab")
    dataset = dataset_of(X, drawn(X.a + bend * (X.b**2 - 1)))
    with computing():
        gain = gain_from_curves(dataset.parts, X.a.to_numpy(), Problem(dataset, SETTINGS))
    assert gain > 0.1 if bend else gain == 0


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks():
    results = check_estimator(LogisticGAM(), on_fail=None)
    assert [own["check_name"] for own in results if own["status"] == "failed"] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"aa": 1}}, "Did you mean 'a'"),
        ({"monotone": {"g": 1}}, "a factor"),
        ({"monotone": {"a": 2}}, "1 for rising"),
        ({"monotone": {"a": 1}}, "two classes"),
        ({"interactions": [("a", "a")]}, "two different columns"),
        ({"interactions": ["ab"]}, "list of pairs"),
        ({"interactions": -1}, "list of pairs"),
        ({"bins": 5}, "True or False"),
    ],
)
def test_bad_options_are_refused(options, message):
    X = normal(30, "ab").assign(g=np.resize(["u", "v"], 30))
    with pytest.raises(ogive.InputError, match=message):
        LogisticGAM(**options).fit(X, np.arange(30) % 3)
