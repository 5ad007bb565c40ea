"""Large models stay within the engines' limits, and what cannot be expressed is refused."""

import numpy as np
import pandas as pd
import pytest
from models import model, new_rows
from numpy.testing import assert_allclose
from onnx_sessions import session_of
from reference import problem

import ogive
from ogive.export import dialects

Y = np.arange(60) % 3


def fit(frame, y=Y, **options):
    return ogive.LogisticRegression(**options).fit(frame, y).model_


def export(fitted, runtime, **options):
    return fitted.to_onnx() if runtime.name == "onnx" else fitted.to_sql(runtime.name, **options)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)
def test_more_features_than_a_select_has_columns(database):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 64))).add_prefix("c")
    fitted = fit(frame, degree=2)
    assert fitted.coef.shape[1] > dialects.DIALECTS[database.name].most_columns
    assert database.check(fitted, frame[:3].assign(c0=[0, 1e200, np.nan])) == [1, 2]


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_more_factors_than_an_expression_has_depth(database):
    frame = pd.DataFrame(np.random.default_rng(0).choice(["a", "b"], (60, 1100))).add_prefix("c")
    assert database.check(fit(frame, unseen="error"), frame[:2].assign(c7=["A", "z"])) == [1]


def test_many_knots(runtime):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (200, 2)), columns=["a", "y"])
    fitted = ogive.linear("y ~ bs(a, df=16)", frame).model
    assert runtime.check(fitted, pd.DataFrame({"a": [0, 1.3, 2.9, 1e9, 1e200]})) == [4]


def test_many_levels(runtime):
    frame = pd.DataFrame(
        {"shop": [f"Shop {k}" for k in range(600)], "k": np.arange(600) % 150 / 10}
    )
    fitted = ogive.Ridge(categorical=["k"]).fit(frame, np.arange(600.0)).model_
    new = pd.DataFrame({"shop": ["Shop 7", " shop 0", "SHOP 99", "SHOP 345", "shop 600"]})
    assert not runtime.check(fitted, new.assign(k=[0, 14.9, 0.3, 0.35, np.nan]))


def test_a_linear_predictor_far_from_zero(runtime):
    X, y, _ = problem(0, 60, 2, classes=3)
    frame = pd.DataFrame(X, columns=["a", "b"])
    for multi_class in ("ovr", "multinomial"):
        fitted = fit(frame, y, multi_class=multi_class)
        fitted = fitted.with_coefficients(fitted.coef, fitted.intercept - 2000)
        assert not runtime.check(fitted, pd.DataFrame({"a": [0, 1e4, -1e100], "b": 1e-320}))


def test_kept_columns_and_a_table_named_like_a_stage(database):
    frame = new_rows()[:3].assign(v0=[7, 8, 9])
    found = database.run(model("plain"), frame, keep=["v0", "age"])
    assert found[["v0", "age"]].to_numpy().tolist() == frame[["v0", "age"]].to_numpy().tolist()
    assert "step_1 AS" not in model("plain").to_sql(database.name, "Step_1")


def test_names_that_differ_only_by_case(runtime):
    frame = pd.DataFrame({"t": np.arange(60.0), "T": np.arange(60.0) % 7})
    by_class = fit(frame[["t"]], np.array(["a", "A", "b"])[Y])
    for fitted, names in (fit(frame), "'t' from 'T'"), (by_class, "'p_A' from 'p_a'"):
        if runtime.name in ("postgresql", "onnx"):
            assert not runtime.check(fitted, frame[:3])
        else:
            with pytest.raises(ogive.InputError, match=names):
                export(fitted, runtime)


def test_refusals(runtime):
    text = fit(pd.DataFrame({"note": ["good day", "bad day", "no day"] * 20}), text=["note"])
    with pytest.raises(ogive.InputError, match="free-text column 'note'"):
        export(text, runtime)
    named = fit(pd.DataFrame({"prediction": np.arange(60.0)}))
    with pytest.raises(ogive.InputError, match="'prediction'"):
        export(named, runtime, keep=["prediction"])


def test_too_many_columns_for_the_engine():
    fitted = fit(np.eye(60, 2001))
    with pytest.raises(ogive.InputError, match="2,001 columns"):
        fitted.to_sql("sqlite")


def test_a_model_of_arrays_takes_one_matrix_in_onnx():
    X, y, _ = problem(0, classes=3)
    fitted = fit(X, y)
    session = session_of(fitted.to_onnx())
    labels, shares = session.run(None, {"X": np.vstack([X, X[0] * np.inf])})
    assert_allclose(shares[:-1], fitted.predict_proba(X))
    assert labels[-1] == -1
    assert np.isnan(shares[-1]).all()
    assert session.run(None, {"X": X[:0]})[1].shape == (0, 3)
