"""Groups and scorers in the estimators that cross-validate."""

import array_api_strict as xp
import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose
from reference import problem
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import ogive
from ogive import LogisticRegression, LogisticRegressionCV, Ridge, RidgeCV

X, Y, RNG = problem(0, columns=2)
SITES = np.char.add("site ", RNG.integers(0, 12, len(Y)).astype(str))
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "site": SITES, "y": Y})


@pytest.mark.parametrize("data", [FRAME, pl.from_pandas(FRAME).lazy(), FRAME.to_dict("list")])
def test_groups_by_name_are_split_as_their_values_are(data):
    cv, scoring = GroupKFold(3), "neg_brier_score"
    fitted = LogisticRegressionCV(Cs=[1], cv=cv, scoring=scoring).fit(data, "y", groups="site")
    expected = cross_val_score(LogisticRegression(), X, Y, groups=SITES, cv=cv, scoring=scoring)
    assert_allclose(fitted.scores_.ravel(), expected, atol=1e-4)
    assert fitted.coef_names_ == ["a", "b"]


@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize(("kind", "cv"), [(LogisticRegressionCV, None), (RidgeCV, 4)])
def test_ogives_own_folds_keep_groups_whole(kind, cv, routed):
    held = set()

    def scoring(estimator, X, y):
        held.add(frozenset(X.index))
        return 0.0

    searcher = kind(cv=cv, scoring=scoring)
    with sklearn.config_context(enable_metadata_routing=routed):
        (make_pipeline(searcher) if routed else searcher).fit(FRAME[["a", "b"]], Y, groups=SITES)
    assert len(held) == (cv or 5)
    assert sum(len(set(SITES[list(rows)])) for rows in held) == 12


@pytest.mark.parametrize("cv", [KFold(3), list(KFold(3).split(X))])
def test_folds_that_cut_a_group_are_refused(cv):
    with pytest.raises(ogive.InputError, match=r"the group 'site \d+' on both sides"):
        LogisticRegressionCV(cv=cv).fit(FRAME, "y", groups="site")


def test_a_row_without_a_group_is_refused():
    with pytest.raises(ogive.InputError, match="group"):
        LogisticRegressionCV().fit(FRAME.replace("site 3", None), "y", groups="site")


@pytest.mark.parametrize(
    "estimator", [LogisticRegression(), Ridge(), LogisticRegressionCV(Cs=2, scoring="roc_auc")]
)
def test_scoring_on_a_device_and_on_dask(estimator):
    data = X, Y, 1.0 + np.arange(len(Y)) % 3
    there = [xp.asarray(values, device=xp.Device("device1")) for values in data]
    assert estimator.fit(*there).score(*there) == pytest.approx(estimator.fit(*data).score(*data))
    parts = dask.dataframe.from_pandas(FRAME.drop(columns="site"), npartitions=2)
    with dask.config.set(scheduler="synchronous"):
        assert estimator.score(parts[["a", "b"]], parts.y) == pytest.approx(estimator.score(X, Y))


@pytest.mark.parametrize("container", [np.array, np.ndarray.tolist, pd.DataFrame])
@pytest.mark.parametrize("option", [{"degree": 2}, {"missing": "impute"}])
def test_a_scorer_on_unnamed_columns_that_are_encoded(container, option):
    cv = KFold(3)
    found = LogisticRegressionCV(Cs=[1], cv=cv, scoring="f1", **option).fit(container(X), Y).scores_
    expected = cross_val_score(LogisticRegression(**option), X, Y, cv=cv, scoring="f1")
    assert_allclose(found.ravel(), expected)
    assert RidgeCV([1], cv=3, **option).fit(container(X), Y).best_score_ == pytest.approx(
        cross_val_score(Ridge(**option), X, Y, cv=cv).mean()
    )


def test_parameters_on_a_device():
    def there(values):
        return xp.asarray(values, device=xp.Device("device1"))

    splits = [tuple(map(there, split)) for split in KFold(3).split(X)]
    found = LogisticRegressionCV(Cs=there([0.1, 1]), l1_ratios=there([0.5]), cv=splits).fit(X, Y)
    expected = LogisticRegressionCV(Cs=[0.1, 1], l1_ratios=[0.5], cv=KFold(3)).fit(X, Y)
    assert_allclose(found.scores_, expected.scores_)
    assert RidgeCV(there([2.0, 1e6])).fit(X, Y).alpha_ == 2
    assert_allclose(Ridge(there([2.0])).fit(X, Y).coef_, Ridge(2).fit(X, Y).coef_)


def test_too_many_values_of_c_are_refused():
    with pytest.raises(ogive.InputError, match="'Cs' parameter must be at most 10,000"):
        LogisticRegressionCV(Cs=10**11).fit(X, Y)
