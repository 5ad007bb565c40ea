import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from reference import exact_fit, table
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score

import ogive
from ogive import LogisticRegression, LogisticRegressionCV, Ridge

X, Y = table(rows=200)
X = X[["income", "age"]].assign(noise=np.arange(200) % 7)
FRAME = X.assign(y=Y)
TERMS = "age + log(income)"
EXPECTED = exact_fit(np.column_stack([X.age, np.log(X.income)]), Y)[0]


@pytest.mark.parametrize(
    ("formula", "data"),
    [
        (TERMS, (X, Y)),
        (f"~ {TERMS}", (FRAME, "y")),
        (f"y ~ {TERMS}", (FRAME,)),
        (f"y ~ {TERMS}", (FRAME, "y")),
        (f"y ~ {TERMS}", (FRAME, Y)),
        (f"y ~ {TERMS}", (X, Y)),
        (f"y ~ {TERMS}", (pl.from_pandas(FRAME).lazy(),)),
        ("x1 + log(x0)", (X.to_numpy(), Y)),
    ],
)
def test_ways_to_give_the_outcome(formula, data):
    fitted = LogisticRegression(formula=formula).fit(*data)
    assert_allclose(fitted.predict_proba(data[0]), EXPECTED, atol=1e-4)
    assert fitted.score(*data) == np.mean(fitted.predict(data[0]) == Y)
    assert np.flatnonzero(fitted.feature_importances_).tolist() == [0, 1]


def test_an_array_has_the_columns_of_the_frame_that_was_fitted():
    fitted = LogisticRegression(formula=TERMS).fit(X, Y)
    assert_allclose(fitted.predict_proba(X.to_numpy()), EXPECTED, atol=1e-4)


@pytest.mark.parametrize("y", [None, "y", Y])
@pytest.mark.parametrize(
    "left", ['factor(y, levels = c("yes", "no"))', 'relevel(factor(y), "yes")']
)
def test_an_order_that_is_written_picks_the_positive_class(left, y):
    options = {"Cs": [1], "threshold": 0.3, "scoring": "recall"}
    written = LogisticRegressionCV(formula=f"{left} ~ {TERMS}", **options).fit(FRAME, y)
    named = LogisticRegressionCV(formula=TERMS, positive="no", **options).fit(X, Y)
    assert written.classes_.tolist() == ["no", "yes"]
    assert written.model_.classes.tolist() == ["yes", "no"]
    assert written.predict(X).tolist() == named.predict(X).tolist()
    assert_allclose(written.scores_, named.scores_)


def test_three_classes_stay_sorted():
    classes = LogisticRegression(formula="cut(age, c(0, 30, 100)) ~ noise").fit(X).model_.classes
    assert classes[1] == "(30,100]"
    fitted = LogisticRegression(formula="cut(noise * 3, c(-1, 5, 10, 20)) ~ age").fit(X)
    assert fitted.classes_.tolist() == ["(-1,5]", "(10,20]", "(5,10]"]
    with pytest.raises(ogive.InputError, match="Leave out the order"):
        LogisticRegression(formula='relevel(factor(noise), "3") ~ age').fit(X)


@pytest.mark.parametrize("formula", [None, "age + offset(age)"])
def test_an_offset_that_is_a_column_is_used_in_prediction(formula):
    fitted = Ridge(formula=formula).fit(X, "income", offset="noise")
    without = fitted.predict(X, offset=0)
    for offset in (None, "noise", X.noise):
        assert_allclose(fitted.predict(X, offset) - without, X.noise, atol=1e-6)
    assert fitted.score(X, "income") == pytest.approx(r2_score(X.income, without + X.noise))
    with pytest.warns(ogive.DataWarning, match="'noise' as its offset"):
        assert_allclose(fitted.predict(X[["age"]]), without)


@pytest.mark.parametrize(
    ("formula", "data", "cause"),
    [
        (TERMS, (X,), "requires y"),
        (f"y ~ {TERMS}", (FRAME, Y[::-1]), "not the formula's outcome"),
        (f"y ~ {TERMS}", (FRAME, "noise"), "not the formula's outcome"),
        (TERMS, (X, "age"), "'age' is y"),
        ("cbind(age, noise) ~ income", (X,), "ogive.logistic"),
        ("x0 ~ x1", (X.to_numpy(),), "data frame"),
        ("x1 + log(x7)", (X.to_numpy(), Y), "x7"),
        (["age"], (X, Y), "'formula' parameter"),
    ],
)
def test_refusals(formula, data, cause):
    with pytest.raises(ogive.InputError, match=cause):
        LogisticRegression(formula=formula).fit(*data)


def test_a_search_over_formulas():
    search = GridSearchCV(LogisticRegression(), {"formula": ["noise", TERMS]}).fit(X, Y)
    assert search.best_params_ == {"formula": TERMS}


def test_an_outcome_that_is_worked_out():
    model = Ridge(formula="log(income) ~ .")
    assert model.fit(X).coef_names_ == ["age", "noise"]
    assert model.score(X) == pytest.approx(r2_score(np.log(X.income), model.predict(X)))
    assert_allclose(
        cross_val_score(model, X), cross_val_score(Ridge(), X[["age", "noise"]], np.log(X.income))
    )


def test_a_scan_is_scored_by_name(tmp_path):
    FRAME.to_csv(tmp_path / "d.csv", index=False)
    fitted = LogisticRegression().fit(ogive.scan(tmp_path / "d.csv"), "y", "noise")
    assert fitted.score(ogive.scan(tmp_path / "d.csv"), "y", "noise") == pytest.approx(
        np.average(fitted.predict(X) == Y, weights=X.noise)
    )
