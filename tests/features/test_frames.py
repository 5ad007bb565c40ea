import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from reference import assert_optimal, exact_fit, table

import ogive
from ogive import InputError, LogisticRegression, UnseenLevelWarning


def one_hot(frame):
    days = (frame.joined - pd.Timestamp("1970-01-01")).dt.days
    parts = [
        pd.get_dummies(frame[c])
        if c in ("region", "shop", "member")
        else days
        if c == "joined"
        else frame[c]
        for c in frame
    ]
    return np.column_stack(parts).astype(float)


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        pl.from_pandas,
        pa.table,
        lambda f: pl.from_pandas(f).lazy(),
        lambda f: f.astype({"shop": "category"}),
    ],
)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_penalised_fit_equals_one_hot(convert, classes, engine):
    frame, y = table(classes=classes)
    model = LogisticRegression().fit(convert(frame), y)
    assert_allclose(model.predict_proba(convert(frame)), exact_fit(one_hot(frame), y)[0], atol=1e-4)
    assert_allclose(
        model.decision_function(frame).reshape(len(y), -1),
        one_hot(frame) @ model.coef_.T + model.intercept_,
    )
    assert model.coef_names_[:3] == ["income", "region[east]", "region[north]"]


@pytest.mark.parametrize("intercept", [True, False])
def test_factors_in_every_kind_of_fit(intercept, engine):
    frame, y = table(rows=3000)
    X, weight = one_hot(frame), np.arange(3000) % 3 * 1.0
    lasso = LogisticRegression(l1_ratio=1, fit_intercept=intercept).fit(frame, y, weight)
    assert_optimal(lasso, X, y, 1, 1, weight)
    assert_optimal(ogive.Ridge(fit_intercept=intercept).fit(frame, y == "no"), X, y == "no", 1, 0)
    free = LogisticRegression(C=np.inf, fit_intercept=intercept, reference={"region": "west"}).fit(
        frame, y
    )
    assert_allclose(free.predict_proba(frame), exact_fit(X, y, np.inf)[0], atol=1e-4)
    assert ("region[west]" in free.coef_names_) != intercept
    assert ogive.LogisticNetwork((3,)).fit(frame, y).score(frame, y) > 0.6


def test_missing_values():
    frame, y = table()
    frame.loc[:9, ["income", "region"]] = np.nan
    with pytest.raises(InputError, match="'income'.*missing='impute'"):
        LogisticRegression().fit(frame, y)
    model = LogisticRegression(missing="impute").fit(frame, y)
    filled = frame.fillna({"income": frame.income.mean(), "region": "zzz"}).assign(
        gap=frame.income.isna() * 1
    )
    assert_allclose(model.predict_proba(frame), exact_fit(one_hot(filled), y)[0], atol=1e-4)
    assert {"income[missing]", "region[(missing)]"} <= set(model.coef_names_)


def test_prediction_matches_columns_and_levels():
    frame, y = table()
    model = LogisticRegression().fit(frame, y)
    z = model.decision_function(frame)
    untidy = frame.iloc[:, ::-1].assign(extra=[[1]] * len(y), region=" " + frame.region.str.upper())
    assert_allclose(model.decision_function(untidy), z)
    with pytest.raises(InputError, match="lacks the columns 'age'"):
        model.predict(frame.drop(columns="age"))
    with pytest.warns(UnseenLevelWarning, match="'region' has 'moon' ×400"):
        assert_allclose(model.decision_function(frame.assign(region="moon")).mean(), z.mean())
    with pytest.raises(InputError, match="'moon'"):
        model.set_params(unseen="error").fit(frame, y).predict(frame.assign(region="moon"))


def test_numbers_alone_are_matched_by_name_too():
    frame, y = table()
    model = LogisticRegression().fit(frame[["age", "income", "member"]], y)
    assert_allclose(
        model.predict_proba(frame),
        model.predict_proba(frame[["age", "income", "member"]].to_numpy(float)),
    )


def test_an_ambiguous_spelling_is_unseen():
    model = LogisticRegression().fit(pd.DataFrame({"g": ["Aa", "aa", "AA"] * 4}), [0, 1, 1] * 4)
    with pytest.warns(UnseenLevelWarning):
        model.predict(pd.DataFrame({"g": ["aA"]}))


def test_arrays_with_categorical_columns_and_named_targets():
    frame, y = table()
    by_name = LogisticRegression(categorical=["age"]).fit(frame[["income", "age"]].assign(y=y), "y")
    X = frame[["income", "age"]].to_numpy()
    assert_allclose(
        LogisticRegression(categorical=[1]).fit(X, y).predict_proba(X), by_name.predict_proba(frame)
    )
