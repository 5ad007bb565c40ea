"""An outlier is named and does not choose the penalty. Heavy tails are left alone."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.metrics import log_loss

import ogive
from ogive.data.records import Records
from ogive.families import GAUSSIAN, LOGIT
from ogive.fitting.problem import problem_of
from ogive.fitting.settings import Settings
from ogive.selection.assessment import Assessment
from ogive.selection.outlier_rows import find_outlier_rows
from ogive.selection.scheme import Scheme


def data(seed, rows=400):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    return X, X @ [1, 1.5, -1, 0] + rng.logistic(size=rows)


@pytest.mark.parametrize("value", [1e3, 1e8, 1e25])
@pytest.mark.parametrize(("standardize", "ratio"), [(False, 0), (False, 1), (True, 0), (True, 1)])
def test_the_other_columns_are_fitted_as_well_as_ever(value, standardize, ratio):
    (X, z), (new, truth) = data(0), data(1, 3000)
    model = ogive.LogisticRegressionCV(standardize=standardize, l1_ratios=[ratio])
    rest = log_loss(truth > 0, model.fit(X[:, 1:], z > 0).predict_proba(new[:, 1:]))
    X[z.argmin(), 0] = value
    with pytest.warns(ogive.DataWarning, match=f"'x0' has .* at row {z.argmin()},"):
        model.fit(X, z > 0)
    assert log_loss(truth > 0, model.predict_proba(new)) < 1.01 * rest


@pytest.mark.parametrize("cv", [None, 5])
@pytest.mark.parametrize("storage", ["frame", "sparse", "scan"])
def test_ridge_wherever_the_rows_live(cv, storage, tmp_path):
    (X, y), model = data(2), ogive.RidgeCV(np.logspace(-2, 8, 6), cv=cv)
    X[317, 2] = 99999999
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    frame.to_parquet(tmp_path / "d.parquet", row_group_size=100)
    given = {
        "frame": (frame, "y"),
        "sparse": (scipy.sparse.csr_array(X), y),
        "scan": (ogive.scan(tmp_path / "d.parquet"), "y"),
    }
    with pytest.warns(ogive.DataWarning, match="'x2' has 99999999 at row 317,"):
        model.fit(*given[storage])
    assert model.coef_[:2] == pytest.approx([1, 1.5], abs=0.25)


def test_a_column_that_hardly_varies_in_one_fold():
    X, z = data(3)
    plain = ogive.LogisticRegressionCV(standardize=True).fit(X, z > 0)
    X[:, 3] *= 1e-7  # like the last column of a spline
    X[z.argmin(), 3] = 1
    X[:, 3] += 1e-7 * z
    problem = problem_of(Records(X, z > 0), LOGIT, Settings(standardize=True))
    found = Assessment.with_chosen_penalty(problem, Scheme())  # with no search for outliers
    assert found.quality()["log_loss"]["model"] < -1.05 * plain.scores_.mean(axis=0).max()


def found_in(x, y, family):
    return bool(
        find_outlier_rows(problem_of(Records(x[:, None] * 1.0, y), family, Settings())).found
    )


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.lognormal(0, 2, 800),
        lambda rng: rng.pareto(1.3, 800),
        lambda rng: rng.standard_t(2, 800),
        lambda rng: rng.lognormal(6, 1.5, 800) * (rng.random(800) < 0.05),
        lambda rng: rng.poisson(0.1, 800),
    ],
)
def test_heavy_tails_are_not_outliers_but_a_code_for_missing_is(draw):
    alarms = 0
    for seed in range(30):
        x = draw(rng := np.random.default_rng(seed))
        y = x / 3 + rng.logistic(size=800)
        alarms += found_in(x, y > 0, LOGIT) + found_in(x, y, GAUSSIAN)
        x[:3] = 99999999
        assert found_in(x, y > 0, LOGIT)
    assert alarms <= 1


def test_the_outcome_decides_a_doubtful_value():
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 1, 300)
    x[0] = 6 * x.max()
    y = x + rng.normal(size=300)
    assert not found_in(x, y, GAUSSIAN)
    y[0] = np.median(y)
    assert found_in(x, y, GAUSSIAN)


def test_a_row_beyond_a_folds_spline_does_not_flatten_the_model():
    X, y = data(4, 1000)
    months = np.random.default_rng(0).choice([12.0, 24, 36, 48, 59, 60], 1000)
    frame = pd.DataFrame({"a": X[:, 1], "months": months, "y": y})
    model = ogive.RidgeCV(np.logspace(-2, 6, 9), cv=5, formula="y ~ a + poly(months, 5)")
    usual = model.set_params(standardize=True).fit(frame).best_score_
    frame.loc[0, "months"] = 90
    assert model.fit(frame).best_score_ == pytest.approx(usual, abs=0.01)
    assert model.coef_[0] == pytest.approx(1.5, abs=0.2)


@pytest.mark.parametrize("options", [{}, {"degree": 2}, {"formula": "~ log(x)"}])
def test_an_indicator_is_penalised_as_a_level_is(options):
    """Its one row pulls on it with the force C·|residual|, which is under C."""
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 0.3, 500)
    y = x + rng.logistic(size=500) / 5 > 1
    x[0] = np.nan
    model = ogive.LogisticRegression(C=0.1, standardize=True, missing="impute", **options)
    model.fit(pd.DataFrame({"x": x}), y)
    assert 0.01 < abs(model.coef_[0, list(model.coef_names_).index("x[missing]")]) < 0.1
