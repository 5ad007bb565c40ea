"""Masks, units of time, labels and keys keep their meaning, however the data is passed."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive import DataWarning, InputError, LogisticRegression, Ridge

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(1, 30, (120, 2))
AMOUNT = X[:, 0] + RANDOM.integers(1, 30, 120)
Y = AMOUNT > 30
MASK = np.arange(120) % 10 == 0


@pytest.mark.parametrize("dtype", [int, np.float32, object, "M8[D]"])
def test_masked_values_are_missing(dtype):
    mask = np.c_[MASK, MASK & False]
    masked, blank = np.ma.array(X.astype(dtype), mask=mask), np.where(mask, np.nan, X)
    model = LogisticRegression(missing="impute").fit(blank, Y)
    assert_allclose(model.predict_proba(masked), model.predict_proba(blank))
    assert_allclose(LogisticRegression(missing="impute").fit(masked, Y).coef_, model.coef_, 1e-4)
    for options in ({}, {"degree": 2}, {"formula": "x0 + x1"}):
        with pytest.raises(InputError, match="NaN"):
            LogisticRegression(**options).fit(masked, Y)
        with pytest.raises(InputError, match="NaN"):
            LogisticRegression(**options).fit(X, Y).predict(masked)


def test_masked_outcomes_are_missing():
    with pytest.raises(InputError, match="row 0"):
        LogisticRegression().fit(X, np.ma.array(Y, mask=MASK))
    fit, kept = (
        ogive.linear(X, np.ma.array(AMOUNT, mask=MASK)),
        ogive.linear(X[~MASK], AMOUNT[~MASK]),
    )
    assert_allclose(fit.predict(X), kept.predict(X))


@pytest.mark.parametrize("unit", ["m8", "M8"])
@pytest.mark.parametrize("container", [np.array, np.ndarray.tolist, pd.Series, pl.Series])
def test_times_are_days_wherever_they_are_given(unit, container):
    def timed(days):
        return days.astype(f"{unit}[D]").astype(f"{unit}[us]")

    def predicted(X, y, weight, offset):
        return Ridge(100).fit(X, y, weight, offset=offset).predict(X, offset)

    beside = AMOUNT, X[:, 1], X[::-1, 0]
    inputs = timed(X) if container is np.array else timed(X).tolist()
    found = predicted(inputs, *(container(timed(days)) for days in beside))
    assert_allclose(found, predicted(X, *beside))


@pytest.mark.parametrize("options", [{}, {"missing": "impute"}])
@pytest.mark.parametrize("labels", [[2020, 2021], [1, 0], ["a", 7], [("a", 1), ("a", 2)]])
def test_columns_are_matched_by_any_label(labels, options):
    frame = pd.DataFrame(X, columns=labels)
    model = LogisticRegression(**options).fit(frame, Y)
    assert_allclose(model.predict_proba(frame.iloc[:, ::-1]), model.predict_proba(X))
    with pytest.raises(InputError, match="lacks the columns"):
        model.predict(pd.DataFrame(X, columns=[2021, 2022]))


def test_default_labels_are_positions():
    frame = pd.DataFrame(X)
    model = LogisticRegression().fit(frame, Y)
    assert not hasattr(model, "feature_names_in_")
    assert_allclose(model.predict_proba(frame.add_prefix("c")), model.predict_proba(X))
    with pytest.raises(InputError, match="numbered '1', '0'"):
        model.predict(frame[[1, 0]])
    for labels in (["a", "b"], [0, 0]):
        other = LogisticRegression().fit(frame.set_axis(labels, axis=1), Y)
        assert_allclose(other.predict_proba(frame), model.predict_proba(X))


def test_series_in_a_dict_need_one_index():
    a, b = pd.Series(X[:, 0]), pd.Series(X[:, 1])
    model = LogisticRegression().fit({"a": a, "b": b}, Y)
    with pytest.raises(InputError, match="'a' and 'b' have different indexes"):
        model.predict({"a": a, "b": b.sort_values()})
    with pytest.raises(InputError, match="different indexes"):
        model.fit({"a": a, "b": b.sort_values()}, Y)


def test_a_lacking_key_is_missing_in_any_batch():
    frame, full = pd.DataFrame(X, columns=["age", "income"]), {"age": 9, "income": 9}
    model = LogisticRegression(missing="impute").fit(frame, Y)
    wanted = model.predict_proba({"age": 20, "income": None})[0]
    for data in ({"age": 20}, [{"age": 20}], [{"age": 20, "id": 1}, full]):
        assert_allclose(model.predict_proba(data)[0], wanted)
    for record in ({"age": 20, "incmoe": 3}, {"AGE": 20, "income": 3}, {"years": 20}):
        for data in (record, [record], [full, record]):
            with pytest.raises(InputError, match="A record lacks"):
                model.predict(data)
    with pytest.warns(DataWarning, match=r"No record has 'income'.*'salary'"):
        assert_allclose(model.predict_proba({"age": 20, "salary": 3})[0], wanted)
    with pytest.raises(InputError, match="lacks the columns 'income'"):
        model.predict({"age": [20, 21]})
    with pytest.raises(InputError, match="'income' contains NaN or is missing"):
        LogisticRegression().fit(frame, Y).predict({"age": 20})


@pytest.mark.parametrize("options", [{}, {"missing": "impute"}])
def test_a_series_or_a_generator_is_told_its_own_mend(options):
    model = LogisticRegression(**options).fit(pd.DataFrame(X, columns=["a", "b"]), Y)
    with pytest.raises(InputError, match=r"X.to_dict\(\) for one row"):
        model.predict(pd.Series({"a": 1, "b": 2}))
    with pytest.raises(InputError, match=r"Pass list\(X\)"):
        model.fit(({"a": a} for a in X[:, 0]), Y)
