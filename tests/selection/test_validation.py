import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_optimal, assert_promise, problem, table
from sklearn import linear_model
from sklearn.metrics import get_scorer, log_loss
from sklearn.model_selection import GroupKFold, StratifiedKFold, TimeSeriesSplit

from ogive import LogisticRegression, LogisticRegressionCV

pytestmark = pytest.mark.filterwarnings("ignore::ogive.UnseenLevelWarning")


@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy", "roc_auc_ovr"])
@pytest.mark.parametrize("classes", [2, 3])
def test_explicit_settings_mean_what_they_do_in_scikit_learn(scoring, classes):
    X, y, rng = problem(0, classes=classes)
    options, weight = (
        {"alphas": 4, "cv": 3, "scoring": scoring},
        rng.random(len(y)),
    )
    ours = LogisticRegressionCV(**options).fit(X, y, weight)
    theirs = linear_model.LogisticRegressionCV(solver="newton-cg", tol=1e-10, **options).fit(
        X, y, weight
    )
    for name in ("alphas_", "scores_", "coefs_paths_", "alpha_", "coef_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=5e-4)


@pytest.mark.parametrize("splitter", [StratifiedKFold(3), TimeSeriesSplit(3), GroupKFold(3)])
@pytest.mark.parametrize("shared", [False, True])
def test_each_fold_learns_its_own_encoding(splitter, shared, engine):
    frame, y = table(rows=150)
    if shared:  # every fold has every level, so one design serves them all
        frame["shop"] = np.arange(150) % 9
    else:
        frame.loc[::7, "income"] = np.nan
    weight, options = np.arange(150) % 3 + 1.0, {"standardize": True, "missing": "impute"}
    groups = {"groups": frame.shop} if isinstance(splitter, GroupKFold) else {}
    model = LogisticRegressionCV(Cs=[0.3], cv=splitter, **options).fit(frame, y, weight, **groups)
    for score, (train, test) in zip(
        model.scores_.ravel(), splitter.split(frame, y, **groups), strict=True
    ):
        alone = LogisticRegression(C=0.3, **options).fit(frame.iloc[train], y[train], weight[train])
        assert_allclose(
            -score,
            log_loss(y[test], alone.predict_proba(frame.iloc[test]), sample_weight=weight[test]),
            atol=1e-5,
        )


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize("ratio", [0, 1])
def test_the_default_grid_follows_the_data(unit, ratio):
    X, y, _ = problem(1, columns=30)
    model, plain = (LogisticRegressionCV(l1_ratios=[ratio]).fit(own, y) for own in (unit * X, X))
    assert model.Cs_[0] < model.C_ < model.Cs_[-1]
    assert_allclose(model.predict_proba(unit * X), plain.predict_proba(X), atol=1e-3)
    assert_optimal(model, unit * X, y, model.C_, ratio)


def test_a_huge_column_of_noise_does_not_end_the_search():
    X, y, rng = problem(2)
    X = np.column_stack([X, rng.normal(size=len(y)) * 1e9])
    model = LogisticRegressionCV().fit(X, y)
    assert model.scores_.mean(axis=0).max() > -0.65
    assert_promise(model, X, y, model.C_)


def test_sorted_rows_rare_classes_and_the_one_standard_error_rule():
    X, y, _ = problem(3, columns=20)
    order = np.argsort(y)
    X, y = X[order], y[order]
    y[-1] = 2  # absent from one fold's training rows
    best, again, simple = (
        LogisticRegressionCV(rule=rule).fit(X, y) for rule in ("best", "best", "1se")
    )
    assert np.isfinite(best.scores_).all()
    assert_array_equal(best.coef_, again.coef_)
    means, top = best.scores_[:, 0].mean(axis=0), best.scores_[:, 0, list(best.Cs_).index(best.C_)]
    assert best.Cs_[means >= top.mean() - top.std(ddof=1) / 5**0.5].min() == simple.C_ < best.C_


def test_accuracy_is_followed_past_its_plateau():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    y = 4 * X[:, 0] + rng.logistic(size=600) > 5
    assert LogisticRegressionCV(scoring="accuracy").fit(X, y).score(X, y) > np.mean(~y) + 0.02


@pytest.mark.parametrize("scoring", ["roc_auc", "accuracy"])
def test_our_own_scorers_agree_with_scikit_learns(scoring):
    X, y, rng = problem(4, columns=2)
    X, weight = X.round(), rng.integers(0, 3, len(y))  # so that predictions tie
    named, theirs = (
        LogisticRegressionCV(Cs=3, scoring=own, threshold=0.4).fit(X, y, weight).scores_
        for own in (scoring, get_scorer(scoring))
    )
    assert_allclose(named, theirs, atol=1e-12)


def test_a_small_refit_does_not_depend_on_the_folds():
    X, y, _ = problem(5, rows=50, classes=3)
    for seed in range(3):
        model = LogisticRegressionCV(Cs=[1.0], random_state=seed).fit(X, y)
        assert_array_equal(model.coef_, LogisticRegression().fit(X, y).coef_)
