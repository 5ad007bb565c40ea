import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from reference import exact_fit, table
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score

import ogive
from ogive import LogisticRegression, Ridge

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
    assert fitted.n_features_in_ == 3
    assert (fitted.feature_importances_ > 0).tolist() == [True, True, False]
    assert_allclose(fitted.predict_proba(X.to_numpy()), EXPECTED, atol=1e-4)  # in X's order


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
