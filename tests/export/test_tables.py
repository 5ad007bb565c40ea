"""Shapes, group effects, cuts, reasons and scorecards in every engine, against Python."""

import warnings
from dataclasses import replace

import models
import numpy as np
import pandas as pd
import pytest
import shaped_models
from numpy.testing import assert_allclose
from shaped_models import MAKERS, model, new_rows, ordinal

import ogive
from ogive.families import FAMILIES
from ogive.features.inputs import Factor, Number
from ogive.features.schema import Schema
from ogive.features.shapes import FactorAxis, NumberAxis, Shape
from ogive.model.grouping import GroupEffects, with_groups

pytestmark = pytest.mark.filterwarnings(
    "ignore::ogive.UnseenLevelWarning", "ignore::ogive.DriftWarning"
)


@pytest.mark.parametrize("kind", MAKERS)
def test_every_kind_of_node(runtime, kind):
    stopped = runtime.check(model(kind), new_rows(44), f"tables {kind}")
    assert bool(stopped) == (kind == "groups")


@pytest.mark.parametrize("stored", [np.float32, np.float64])
def test_a_spike_is_found_in_either_precision(runtime, stored):
    axis = replace(shaped_models.DEBT, knots=(0.0, 1.0), spikes=(float(stored(0.1)),))
    fitted, rows = shaped_models.additive([(axis,)]), new_rows(3)
    rows["debt"] = [0.1, float(np.float32(0.1)), 0.1000001]
    low, high, spike = fitted.intercept + fitted.coef[0]
    assert_allclose(fitted.decision_function(rows), [spike, spike, low + 0.1000001 * (high - low)])
    assert not runtime.check(fitted, rows, f"spike {stored.__name__}")


def test_new_values_stop_a_strict_model(runtime):
    strict = replace(model("bins"), schema=replace(model("bins").schema, unseen="error"))
    rows = new_rows(24)
    is_new = rows.debt.isna() | (rows.region == "moon") | (rows.shop == 9)
    assert runtime.check(strict, rows, "strict bins") == np.flatnonzero(is_new).tolist()


def test_text_that_is_no_number_is_not_taken_for_a_gap(database):
    rows = pd.DataFrame({"age": ["20", "", "old"], "debt": 0.0, "region": "north", "shop": 1})
    assert database.check(model("curves"), rows) == [2]


@pytest.mark.parametrize("size", [1, 2, 3, 4, 7, 8, 9])
def test_bisection_finds_every_step(size):
    from onnx_sessions import session_of

    shape = Shape((NumberAxis("x", tuple(range(size - 1)), steps=True),), np.ones(size))
    schema, coef = Schema(1, ("x",), (shape,), (Number("x"),)), np.arange(size)[None] * 1.0
    fitted = ogive.Model(FAMILIES["linear", "identity"], schema, coef, np.zeros(1), np.array([]))
    x = np.arange(-1, size, 0.5)
    found = session_of(fitted.to_onnx()).run(["prediction"], {"x": x})[0]
    assert found.tolist() == np.clip(np.floor(x) + 1, 0, size - 1).tolist()


def test_long_lists_of_levels_and_groups(runtime):
    rng, n = np.random.default_rng(0), 150
    levels = {
        "firm": ([f"it's {{{k}}}" for k in range(n)], "text"),
        "code": ([str(3 * k - 9) for k in range(n)], "integer"),
        "dose": ([str(k / 4 + 0.1) for k in range(n)], "float"),
    }
    firm, code, dose = factors = tuple(
        Factor(name, tuple(own), (1 / n,) * n, kind != "text", kind)
        for name, (own, kind) in levels.items()
    )
    pair = Shape((FactorAxis(dose), NumberAxis("x", (0.0, 1.0))), np.ones(2 * n))
    schema = Schema(2, ("dose", "x"), (pair,), (Number("x"),), (dose,))
    family, coef = FAMILIES["linear", "identity"], rng.normal(size=(1, 2 * n))
    cells = np.column_stack([np.arange(n), np.arange(n)[::-1]])
    groups = [
        GroupEffects("firm", (firm,), rng.normal(size=n), absorbed=True),
        GroupEffects("firm:code", (firm, code), rng.normal(size=n), cells),
    ]
    fitted = with_groups(ogive.Model(family, schema, coef, np.ones(1), np.array([])), groups)
    chosen = {"firm": [0, 149, 7, 7], "code": [149, 0, 142, 3], "dose": [5, 149, 0, 77]}
    rows = pd.DataFrame({f.name: [f.keys[k] for k in chosen[f.name]] for f in factors})
    rows = rows.astype({"code": float})
    rows.loc[4], rows.loc[5] = ["IT'S {7} ", 417, 0.2], ["new", 417.5, np.nan]
    assert runtime.check(fitted, rows.assign(x=rng.random(6)), "long lists") == []


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_ordered_levels(runtime, link):
    rows = pd.DataFrame({"z": [-900, -30, -2.1, -0.4, 0, 0.7, 1.3, 2.6, 30, 900, np.nan, np.inf]})
    assert runtime.check(ordinal(link), rows, f"ordinal {link}") == [10, 11]


def test_two_ordered_levels_and_too_many(runtime):
    assert runtime.check(ordinal(cuts=(2.0,)), pd.DataFrame({"z": [1.0, 3.0]})) == []
    with pytest.raises(ogive.InputError, match="1,000 ordered levels"):
        runtime.run(ordinal(cuts=tuple(range(999))), pd.DataFrame({"z": [1.0]}))


def test_a_conditional_model_gives_log_odds(runtime):
    fitted = replace(ordinal(), family=FAMILIES["conditional", "logit"], classes=np.array([]))
    assert runtime.check(fitted, pd.DataFrame({"z": [1.5, np.nan]})) == [1]


def assert_same_columns(found, expected):
    for name, column in expected.items():
        assert found[name].isna().tolist() == column.isna().tolist(), name
        if name.startswith("reason_"):
            assert found[name].dropna().tolist() == column.dropna().tolist()
        else:
            assert_allclose(found[name].to_numpy(float), column, 1e-9, 1e-11)


@pytest.mark.parametrize(
    ("source", "kind", "towards"),
    [
        (shaped_models, "curves", "good"),
        (shaped_models, "classes", None),
        (shaped_models, "groups", None),
        (shaped_models, "linear", "lower"),
        (models, "binomial", None),
        (models, "formula", None),
        (models, "ovr", "a'\""),
        (models, "plain", True),
    ],
)
def test_reasons(database, source, kind, towards):
    fitted, rows = source.model(kind), source.new_rows()[:30]
    if towards == "a'\"":
        towards = fitted.classes[1]
    found = database.run(fitted, rows, reasons=5, towards=towards)
    assert list(found)[-10::2] == [f"reason_{rank}" for rank in range(1, 6)]
    good = found.prediction.notna()
    assert_same_columns(found[good], fitted.reasons(rows[good], 5, towards))
    assert found[~good].filter(like="_").isna().all(axis=None)


def test_reasons_that_tie_go_to_the_earlier_column(database):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"male": rng.integers(2, size=37) * 1.0})
    X = X.assign(female=1 - X.male, same=3.3)
    with warnings.catch_warnings(action="ignore"):
        fitted = ogive.LogisticRegression(tol=1e-12).fit(X, X.male > rng.random(37) - 0.3).model_
    found = database.run(fitted, X[:6], reasons=3)
    assert found.filter(like="reason").to_numpy().tolist() == [["male", "female", None]] * 6
    assert_same_columns(found, fitted.reasons(X[:6], 3))


def test_scorecard(database):
    card, rows = shaped_models.additive([*shaped_models.BINS, shaped_models.STEP_PAIR]), new_rows()
    card = card.scorecard()
    found = database.run(card, rows, reasons=3, keep=["shop"])
    assert found.score.tolist() == card.score(rows).tolist()
    assert {type(score) for score in found.score} == {int}
    assert_same_columns(found, card.points(rows).drop(columns="(base)").add_prefix("points_"))
    assert_same_columns(found, card.reasons(rows, 3))


def test_reasons_among_more_columns_than_a_function_takes(database):
    rng, p = np.random.default_rng(0), 61
    rows = pd.DataFrame(rng.normal(size=(3, p))).add_prefix("x")
    family, schema = FAMILIES["linear", "identity"], Schema(p, tuple(rows))
    fitted = ogive.Model(family, schema, rng.normal(size=(1, p)), np.zeros(1), np.array([]))
    fitted = fitted.with_baseline(rows)
    assert_same_columns(database.run(fitted, rows, reasons=2), fitted.reasons(rows, 2))
