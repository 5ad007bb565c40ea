import pickle
from copy import deepcopy
from functools import cache

import numpy as np
import pytest
import skops.io
from numpy.testing import assert_array_equal
from reference import table

from ogive import LogisticNetwork, LogisticRegression, LogisticRegressionCV, Ridge, RidgeCV

X, Y = table(rows=150)
X = X.drop(columns="shop").assign(note=np.where(X.age > 50, "old and wise", "young and free"))
X.loc[::9, ["income", "region"]] = np.nan
EVERY = {"missing": "impute", "text": ["note"], "ngrams": 2, "standardize": True}
AMOUNTS = np.arange(150) % 7
FITS = {
    "columns": lambda: LogisticRegression(positive="no", degree=2, **EVERY).fit(X, Y),
    "array": lambda: LogisticRegression().fit(X[["age"]].to_numpy(), AMOUNTS),
    "errors": lambda: LogisticRegression(C=np.inf).fit(X[["age", "region"]], Y == "no"),
    "formula": lambda: LogisticRegression(formula="y ~ log(age) * member").fit(X.assign(y=Y)),
    "searched": lambda: LogisticRegressionCV(Cs=2, cv=2, scoring="f1", **EVERY).fit(X, Y),
    "network": lambda: LogisticNetwork((2,), tol=0.1, **EVERY).fit(X, Y),
    "ridge": lambda: Ridge([1, 2], **EVERY).fit(X, np.column_stack([AMOUNTS, X.age])),
    "ridge searched": lambda: RidgeCV(**EVERY).fit(X, AMOUNTS),
}


@cache
def fitted(name):
    return FITS[name]()


def by_skops(estimator):
    kind = type(estimator)
    return skops.io.loads(skops.io.dumps(estimator), trusted=[f"{kind.__module__}.{kind.__name__}"])


@pytest.mark.parametrize("again", [by_skops, deepcopy, lambda e: pickle.loads(pickle.dumps(e))])
@pytest.mark.parametrize("name", FITS)
def test_nothing_changes(name, again):
    before = fitted(name)
    after, rows = again(before), X[["age"]].to_numpy() if name == "array" else X
    for method in ("predict", "predict_proba", "decision_function"):
        if hasattr(before, method):
            assert_array_equal(getattr(after, method)(rows), getattr(before, method)(rows))
    assert_array_equal(after.feature_importances_, before.feature_importances_)
    assert repr(after) == repr(before)
    if hasattr(before, "summary"):
        assert repr(after.summary()) == repr(before.summary())


def test_a_loaded_estimator_scores_and_fits_again():
    frame, loaded = X.assign(y=Y), by_skops(fitted("formula"))
    assert loaded.score(frame) == fitted("formula").score(frame)
    assert_array_equal(by_skops(loaded).fit(frame).coef_, loaded.coef_)
    assert by_skops(Ridge(2)).alpha == 2
