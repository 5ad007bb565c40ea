"""Separation is declared on a proof, and only then."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import objective, problem
from scipy.optimize import linprog

from ogive import ConvergenceWarning, LogisticRegression, SeparationWarning


def separated_by_a_difference():
    X, y, _ = problem(1, rows=600)
    X = np.column_stack([X, X[:, 1]])
    X[np.flatnonzero(y == 1)[:4], 4] += 0.5
    return X, y


def is_separated(X, y, bounds):
    """The whole linear program at once: can the log-odds, each from 0 to 1, sum to anything?"""
    signed = np.column_stack([np.ones(len(y)), X]) * (2 * y[:, None] - 1)
    limits = np.repeat([0, 1], len(y))
    return (
        linprog(-signed.sum(axis=0), np.vstack([-signed, signed]), limits, bounds=bounds).fun < -0.5
    )


@pytest.mark.filterwarnings("ignore::ogive.SeparationWarning")
def test_small_tables_against_the_whole_program():
    answers = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X, y = rng.integers(0, 3, (9, 4)) * 1.0, rng.permutation(9) % 2
        lower = np.where(rng.random(4) < 0.3 * (seed % 2), -1, -np.inf)
        free = rng.random(4) < 0.9
        ways = [(0 if low > -np.inf else None, None) for low in lower[free]]
        model = LogisticRegression(penalty_factor=1.0 * ~free, lower_bounds=lower).fit(X, y)
        answers.append(is_separated(X[:, free], y, [(None, None), *ways]))
        assert model.converged_ != answers[-1], seed
    assert 5 < sum(answers) < 55


def test_an_undecided_program_claims_nothing(monkeypatch):
    monkeypatch.setattr("ogive.fitting.linear_program._ROUNDS", 1)
    with pytest.warns(ConvergenceWarning, match="could not decide"):
        assert not LogisticRegression(C=np.inf).fit(*separated_by_a_difference()).converged_


def test_free_columns_among_penalised_ones_are_named():
    X, y = separated_by_a_difference()
    with pytest.warns(SeparationWarning, match="by 'x[14]', 'x[14]',"):
        LogisticRegression(penalty_factor=[1, 0, 1, 1, 0]).fit(X, y)


def test_an_offset_does_not_hide_it():
    X, y, _ = problem(0)
    flag = np.arange(len(y)) < 3
    y[flag] = 1
    with pytest.warns(SeparationWarning, match="by 'x4',"):
        LogisticRegression(C=np.inf).fit(np.column_stack([X, flag]), y, offset=90.0 * flag)


def test_an_objective_near_zero_is_not_taken_for_it():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 90)) * 1e5, rng.integers(0, 2, 30)
    free = LogisticRegression(penalty_factor=np.arange(90) > 0).fit(X, y)
    weak = LogisticRegression(penalty_factor=np.r_[1e-9, np.ones(89)]).fit(X, y)
    assert_allclose(objective(free, X, y), objective(weak, X, y), rtol=1e-4)


@pytest.mark.parametrize("is_split", [False, True])
def test_a_large_factor(is_split, monkeypatch):
    """The reference level has no column of its own, so it cannot separate alone."""
    monkeypatch.setattr("ogive.data.blocks.dense.COMPILE_FROM", 0)
    monkeypatch.setattr("ogive.fitting.separation.MAX_COUPLED", 30)
    monkeypatch.setattr("ogive.fitting.linear_program._ROUNDS", 40 * is_split)
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"f": pd.Categorical(np.arange(2400) % 60), "x": rng.standard_cauchy(2400)})
    y = (X.x + rng.logistic(size=2400) > 0) | (is_split & (X.f == 0))
    with pytest.warns(SeparationWarning) if is_split else nullcontext():
        assert LogisticRegression(C=np.inf).fit(X, y).converged_ != is_split


@pytest.mark.parametrize("seed", range(30))
def test_the_last_step_does_not_undo_saturated_rows(seed):
    X, y, _ = problem(seed, rows=600)
    X, rows = np.column_stack([X, X[:, 1], np.zeros(600)]), np.flatnonzero(y)[:4]
    X[rows, 4] += 0.003 if seed % 2 else 0.5  # the first hardly shows in the curvature
    with pytest.warns(SeparationWarning):
        model = LogisticRegression(penalty_factor=[1, 0, 1, 1, 0, 0]).fit(X, y)
    assert model.predict_proba(X)[rows, 1].min() > 0.9999
