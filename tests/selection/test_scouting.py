"""A large problem's penalty is chosen on a few folds, and its quality is still held out."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from reference import exact_fit
from sklearn.metrics import log_loss

from ogive.data.records import Records
from ogive.data.threads import computing
from ogive.families import LOGIT
from ogive.fitting.fitter import Fitter
from ogive.fitting.problem import problem_of
from ogive.fitting.settings import Settings, encoding_of
from ogive.selection.fold_problems import PATH_FITTER, SCORING_TOL, default_score
from ogive.selection.scheme import Scheme
from ogive.selection.scouting import chosen_penalty
from ogive.selection.validation import Search, choose


@pytest.fixture(autouse=True)
def _every_problem_is_large(monkeypatch):
    monkeypatch.setattr("ogive.selection.scouting._LARGE", 0)


@pytest.fixture
def fitted(monkeypatch):
    """Each fit's C."""
    found, fit = [], Fitter.fit

    def counted(fitter, C, *rest, **named):
        found.append(C)
        return fit(fitter, C, *rest, **named)

    monkeypatch.setattr(Fitter, "fit", counted)
    return found


def drawn(rows, columns, classes=2):
    rng = np.random.default_rng(rows)
    X = rng.normal(size=(rows, columns))
    z = X @ rng.normal(size=(columns, classes)) / columns**0.5 / 2
    return X, (z + rng.gumbel(size=z.shape)).argmax(axis=1)


def search_of(X, y, kind="random", keys=None, **settings):
    problem, scheme = problem_of(Records(X, y), LOGIT, Settings(**settings)), Scheme(kind)
    folds = scheme.folds(problem.dataset.map(lambda rows: replace(rows, fold_key=keys)))
    return Search(problem, folds, PATH_FITTER, SCORING_TOL), scheme


@pytest.mark.parametrize("rule", ["best", "1se"])
@pytest.mark.parametrize("ratio", [0.0, 1.0])
def test_the_choice_is_as_good_as_that_of_every_fold(rule, ratio, fitted):
    X, y = drawn(3000, 40, 3)
    with computing():
        chosen = chosen_penalty(*search_of(X, y, l1_ratio=ratio), ratio, rule)
        ours = len(fitted)
        thorough = choose(search_of(X, y, l1_ratio=ratio)[0].explore(ratio), rule)
    assert_allclose(chosen.score, thorough.score, rtol=5e-3)
    assert all(chosen.fits)
    assert ours < 0.55 * (len(fitted) - ours)


@pytest.mark.parametrize("ratio", [0.0, 1.0])
def test_a_small_difference_of_two_columns_is_found_beyond_a_plateau(ratio):
    rng = np.random.default_rng(0)
    start, length = rng.normal(size=(2, 4000))
    X, y = np.c_[start, start + 3e-4 * length], start + 2 * length + rng.logistic(size=4000) > 0
    with computing():
        chosen = chosen_penalty(*search_of(X, y, l1_ratio=ratio), ratio)
    assert -chosen.score < 1.01 * log_loss(y, exact_fit(X, y, np.inf)[0])


@pytest.mark.parametrize("columns", [100, 150], ids=["from a scout", "from nothing"])
def test_no_fold_remembers_its_held_out_rows(columns):
    X, y = drawn(2000, columns)
    with computing():
        search, scheme = search_of(X, y)
        chosen = chosen_penalty(search, scheme, 0.0)
    for fold, score in zip(search.given, chosen.scores, strict=True):
        exact = exact_fit(X, y, chosen.C, fold.times * 1.0)[0]
        assert_allclose(-score, log_loss(y[fold.rows], exact[fold.rows]), rtol=3e-4)


@pytest.mark.parametrize(
    ("kind", "keys", "scouts"), [("groups", 4000, 1), ("groups", 20, 5), ("time", 4000, 5)]
)
def test_periods_and_a_few_groups_need_every_fold(kind, keys, scouts, fitted):
    with computing():
        chosen_penalty(*search_of(*drawn(4000, 5), kind, np.arange(4000) % keys), 0.0)
    assert fitted.count(fitted[0]) == scouts


def test_every_held_out_row_of_a_wide_sparse_matrix_counts(fitted):
    X, y = drawn(3000, 5)
    X = scipy.sparse.hstack([scipy.sparse.csr_array(X), scipy.sparse.csr_array((3000, 50_000))])
    with computing():
        search, scheme = search_of(X.tocsr(), y)
        chosen = chosen_penalty(search, scheme, 0.0)
        assert_allclose(chosen.scores[0], default_score(chosen.fits[0].model, search.fold(0)))
    assert fitted.count(fitted[0]) == 1


def test_large_folds_share_the_design_though_numbers_are_missing(monkeypatch):
    monkeypatch.setattr("ogive.selection.fold_problems._HELD_AT_ONCE", 5000)
    X, y = drawn(20_000, 4)
    X[::9, 0], scores = np.nan, []
    for shares in (True, False):
        with computing():
            search, _ = search_of(X, y, encoding=encoding_of(missing="impute"))
            scores.append([own.scores for own in search.over([1e-3, 1.0], 0.0)])
        design = search.problem.source.example
        assert [fold.problem.source.example is design for fold in search.folds] == [shares] * 5
        monkeypatch.undo()
        monkeypatch.setattr("ogive.fitting.problem._SHARED_FILLS_FROM", np.inf)
    assert_allclose(*scores, atol=1e-5)
