"""An additive fit keeps what the rows support, and says when a constraint overrules them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from ogive import DataWarning, LogisticGAM


def drawn(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x"), rng.random(rows)


@pytest.mark.parametrize("bins", [False, True])
def test_many_useless_columns_leave_the_base_rate(bins):
    X, chance = drawn(500, 80)
    model = LogisticGAM(bins=bins).fit(X, chance < 0.5)
    assert len(model.interactions_) <= 1
    assert model.decision_function(X).std() < 0.45


def test_one_true_pair_is_found_among_many():
    X, chance = drawn(600, 40)
    model = LogisticGAM().fit(X, chance < expit(X.x0 + 1.5 * X.x7 * X.x31))
    assert model.interactions_[0] == ("x7", "x31")
    assert len(model.interactions_) <= 2


@pytest.mark.parametrize("monotone", [None, {"x0": 1, "x1": 1, "x2": -1}])
def test_a_column_that_was_dropped_is_never_a_reason(monotone):
    X, chance = drawn(400, 6)
    model = LogisticGAM(0, monotone=monotone).fit(X, chance < expit(X.x0))
    used = {name for name, edf in model.edf_.items() if edf > 1e-6}
    assert "x0" in used
    assert len(used) < 4
    assert set(model.reasons(X, 6).filter(like="reason").stack().dropna()) <= used


def test_a_column_that_is_named_like_a_pair_keeps_its_own_term():
    X, chance = drawn(600, 3)
    X.columns = ["a", "b", "a:b"]
    model = LogisticGAM([("a", "b")], bins=True).fit(X, chance < expit(X.a * X.b + X["a:b"]))
    names, points = ["a", "b", "`a:b`", "`a`:`b`"], model.scorecard().points(X)
    assert list(model.edf_) == list(points)[:-1] == list(model.contributions(X))[:-1] == names
    assert points["`a:b`"].corr(X["a:b"]) < -0.8


@pytest.mark.parametrize("kind", [bool, float, str])
def test_a_rare_flag_keeps_its_bin(kind):
    X, chance = drawn(3000, 1)
    fraud = np.arange(3000) < 24
    X["fraud"] = fraud.astype(kind)
    model = LogisticGAM(bins=True).fit(X, chance < expit(X.x0 - 2 + 4 * fraud))
    effects = model.contributions(X).fraud
    assert effects.iloc[0] - effects.iloc[-1] == pytest.approx(4, abs=1)
    table = model.scorecard().table()
    assert min(n for term, n in table["term", "count"].rows() if term == "x0" and n) > 25


def test_weights_that_undo_sampling_are_not_repeats():
    X, chance = drawn(6000, 4)
    y = chance < expit(X.x0 - 3)
    kept = y | (np.arange(6000) % 10 == 0)
    X, y, weights = X[kept], y[kept], np.where(y[kept], 1, 10)
    whole, halved = (LogisticGAM().fit(X, y, own) for own in (weights, weights / 2))
    assert_allclose(whole.decision_function(X), halved.decision_function(X), atol=1e-3)
    assert sum(whole.edf_.values()) < 6
    # Kish's size would count a tenth of the events, and give an error of 0.1.
    assert np.sqrt(np.mean(np.square(whole.decision_function(X) - (X.x0 - 3)))) < 0.08


@pytest.mark.parametrize("column", ["x0", "flag"])
def test_a_direction_that_the_rows_contradict_is_named(column):
    X, chance = drawn(800, 2)
    X["flag"] = np.arange(800) % 2 == 0
    y = np.where(chance < expit(-X.x0 - 2 * X.flag), "bad", "good")
    monotone = {column: -1, "x1": 1}
    with pytest.warns(DataWarning, match=f"of 'good' rises as '{column}' rises") as seen:
        flat = LogisticGAM(0, monotone=monotone).fit(X, y)
    assert len(seen) == 1
    assert column not in set(flat.reasons(X, 3).filter(like="reason").stack())
    model = LogisticGAM(monotone=monotone, positive="bad").fit(X, y)
    assert model.contributions(X)[column].std() == pytest.approx(1, abs=0.25)
