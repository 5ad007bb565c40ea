"""Each kind of fit with each thing that is done with a fitted model."""

import pickle
import warnings

import duckdb
import numpy as np
import pandas as pd
import pytest
import skops.io
from fitted_models import MAKERS, model, new_rows, table
from numpy.testing import assert_allclose, assert_array_equal
from onnx_sessions import session_of

import ogive

pytestmark = [
    pytest.mark.filterwarnings("ignore::ogive.UnseenLevelWarning"),
    pytest.mark.xdist_group("deployment"),
]
each_kind = pytest.mark.parametrize("kind", MAKERS)
# That one is slow to plan, and tests/export has its like.
each_export = pytest.mark.parametrize("kind", [kind for kind in MAKERS if kind != "classes"])


def queried(query, rows):
    with duckdb.connect(config={"threads": 1}) as connection:
        return connection.register("data", rows).execute(query).df()


def results_of(fitted, rows):
    return fitted.predict_proba(rows) if len(fitted.classes) else fitted.predict(rows)[:, None]


@each_kind
def test_files_and_pickles(kind, tmp_path):
    fitted, rows = model(kind), new_rows()
    fitted.save(tmp_path / "m.json")
    for copy in (ogive.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(fitted))):
        assert_array_equal(results_of(copy, rows), results_of(fitted, rows))
        pd.testing.assert_frame_equal(copy.reasons(rows), fitted.reasons(rows), check_exact=True)
        assert len(copy.names) == copy.coef.shape[1]


@each_kind
def test_contributions(kind):
    fitted, rows = model(kind), table()
    found, z = fitted.contributions(rows), fitted.decision_function(rows).reshape(len(rows), -1)
    for k, frame in enumerate(found.values() if kind == "classes" else [found]):
        assert_allclose(frame.sum(axis=1), z[:, k], atol=1e-12)
        fixed = frame.filter(regex="^[^(]").filter(regex="^(?!.*(site|ward))")
        assert_allclose(fixed.mean(), 0, atol=1e-9)


@each_export
def test_sql_with_reasons(kind):
    fitted, rows = model(kind), new_rows()
    found = queried(fitted.to_sql(reasons=3), rows)
    assert_allclose(
        found[fitted.result_names[bool(len(fitted.classes)) :]], results_of(fitted, rows)
    )
    assert_allclose(found.prediction, fitted.predict(rows))
    reasons = fitted.reasons(rows, 3)
    pd.testing.assert_frame_equal(found[reasons.columns], reasons, check_dtype=False)


def feed_of(session, rows):
    rows = rows.assign(joined=(rows.joined - pd.Timestamp(0)) / pd.Timedelta(days=1))
    kinds = {own.name: object if "string" in own.type else float for own in session.get_inputs()}
    return {name: rows[name].to_numpy(kind) for name, kind in kinds.items()}


@each_export
def test_onnx(kind):
    fitted, rows = model(kind), new_rows()
    session, wanted = session_of(fitted.to_onnx()), "probabilities" if len(fitted.classes) else ""
    [found] = session.run([wanted or "prediction"], feed_of(session, rows))
    assert_allclose(found.reshape(len(rows), -1), results_of(fitted, rows), 1e-10)


@each_kind
def test_drift_and_streams(kind, tmp_path):
    fitted, rows = model(kind), table()
    rows.to_csv(tmp_path / "rows.csv", index=False)
    with warnings.catch_warnings(action="error"):
        found = fitted.decision_function(ogive.scan(tmp_path / "rows.csv"))
    assert_allclose(found, fitted.decision_function(rows), atol=1e-12)
    with pytest.warns(ogive.DriftWarning) as caught:
        fitted.reasons(rows.assign(debt=1000 * rows.debt))
    assert [list(own.message.columns) for own in caught] == [["debt"]]


def test_an_additive_estimator_with_skops_and_skl2onnx():
    from skl2onnx import to_onnx

    X = table()[["age", "debt", "income"]].to_numpy()
    fit = ogive.LogisticGAM([(0, 2)], positive=0).fit(X, table().y)
    copy = skops.io.loads(skops.io.dumps(fit), trusted=[ogive.LogisticGAM])
    assert_array_equal(copy.predict_proba(X), fit.predict_proba(X))
    session = session_of(to_onnx(fit, X[:1], options={"zipmap": False}))
    assert_allclose(session.run(None, {"X": X})[1], fit.predict_proba(X), 1e-10)
    assert_allclose(fit.contributions(X).sum_horizontal(), fit.decision_function(X), atol=1e-12)
    with pytest.raises(AttributeError, match="curves"):
        _ = fit.coef_


def test_a_scorecard_with_pairs_dates_and_streams(tmp_path):
    card, rows = model("bins").scorecard(), table()
    exact = 600 + 20 * (-model("bins").decision_function(rows) / np.log(2) - np.log2(50))
    assert abs(card.score(rows) - exact).max() <= card.rounding
    rows.to_parquet(tmp_path / "rows.parquet")
    assert_array_equal(card.score(ogive.scan(tmp_path / "rows.parquet")), card.score(rows))
    assert_array_equal(queried(card.to_sql(), rows).score, card.score(rows))
    by_debt = card.table().filter(term="debt")["points"][:-1]
    assert by_debt.is_sorted(descending=True)
    assert_allclose(card.table(rows, "y").iloc[:, 2:], card.table()[:, 2:], atol=1e-9)
