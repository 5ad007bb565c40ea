"""The measures against R's rms, pROC and sandwich, and against their definitions."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

import ogive
from ogive.families import LOGIT
from ogive.features.schema import Schema
from ogive.validation import calibration, lowess
from ogive.validation.ranking import concordance
from ogive.validation.tally import Tally

CASES = json.loads(Path(__file__).with_name("r_measures.json").read_text())
IDENTITY = ogive.Model(LOGIT, Schema(1), np.ones((1, 1)), np.zeros(1), np.array([0, 1]))
IN_RMS = {
    "auc": "C (ROC)",
    "gini": "Dxy",
    "brier": "Brier",
    "calibration_intercept": "Intercept",
    "calibration_slope": "Slope",
    "e_avg": "Eavg",
    "e_90": "E90",
    "e_max": "Emax",
}


def judged(z, y, **options):
    return ogive.evaluate(IDENTITY, np.array(z, float)[:, None], y, **options)


def by_term(found):
    return found.table().to_pandas().set_index("term")


@pytest.mark.parametrize("name", CASES)
def test_against_r(name):
    r = CASES[name]
    table = by_term(judged(r["z"], r["y"]))
    for ours, theirs in IN_RMS.items():
        assert table.estimate[ours] == pytest.approx(r["val_prob"][theirs], abs=1e-5), ours
    line = ["calibration_intercept", "calibration_slope"]
    assert list(table.loc["auc", ["ci_low", "estimate", "ci_high"]]) == pytest.approx(r["auc"])
    assert table.estimate["ks"] == pytest.approx(r["ks"])
    assert list(table.std_error[line]) == pytest.approx(r["line_errors"], rel=1e-5)
    large = table.loc["calibration_in_the_large", ["estimate", "std_error"]]
    assert list(large) == pytest.approx(r["in_the_large"], rel=1e-5)
    weighted = by_term(judged(r["z"], r["y"], weights=r["w"])).loc[line]
    assert [*weighted.estimate, *weighted.std_error] == pytest.approx(r["weighted_line"], rel=1e-5)
    assert concordance(np.array(r["z"]), np.array(r["level"])) == pytest.approx(r["concordance"])


@pytest.mark.parametrize("name", ["overfitted", "tied"])
def test_what_each_type_of_weight_means(name):
    z, y = (np.array(CASES[name][key]) for key in "zy")
    times = np.random.default_rng(0).integers(0, 4, len(z))
    plain = judged(z, y, costs=(1, 3))
    repeated = judged(z.repeat(times), y.repeat(times), costs=(1, 3))
    counted = judged(z, y, weights=times, weight_type="frequency", costs=(1, 3))
    np.testing.assert_allclose(by_term(counted), by_term(repeated), 1e-5, 1e-7)
    np.testing.assert_allclose(counted.deciles().to_numpy(), repeated.deciles().to_numpy())
    np.testing.assert_allclose(counted.calibration().to_numpy(), repeated.calibration().to_numpy())
    small, large = (by_term(judged(z, y, weights=times * own)) for own in (1e-9, 1e9))
    np.testing.assert_allclose(small, large, 1e-5, 1e-7)
    even = by_term(judged(z, y, weights=np.full(len(z), 7.0), costs=(1, 3)))
    same = [term for term in even.index if not term.startswith("calibration")]
    np.testing.assert_allclose(even.loc[same], by_term(plain).loc[same], 1e-6)


def test_decisions_and_deciles_by_their_definitions():
    z, y = (np.array(CASES["overfitted"][key]) for key in "zy")
    found, flagged = judged(z, y, threshold=0.3, costs=(2, 5)), expit(z) > 0.3
    true, false = (flagged & (y == 1)).sum(), (flagged & (y == 0)).sum()
    assert found["precision"] == pytest.approx(true / flagged.sum())
    assert found["recall"] == pytest.approx(true / y.sum())
    assert found["specificity"] == pytest.approx(1 - false / (y == 0).sum())
    assert found["cost"] == pytest.approx((2 * false + 5 * (y.sum() - true)) / len(y))
    assert found.confusion[:, 1].tolist() == [false, true]
    benefit = found.decision_curve([0.3])["net_benefit"][0]
    assert benefit == pytest.approx((true - false * 3 / 7) / len(y))
    tenths = y[np.argsort(-z)].reshape(10, -1)
    np.testing.assert_allclose(found.deciles()["observed"], tenths.mean(axis=1))
    np.testing.assert_allclose(found.deciles()["captured"], tenths.sum(axis=1).cumsum() / y.sum())


def test_pooling_many_rows_leaves_the_curve(monkeypatch):
    rng = np.random.default_rng(1)
    z = rng.normal(-2, 1.3, 15_000)
    tally = Tally.of(z, rng.random(len(z)) < expit(0.8 * z))
    pooled = lowess.smooth_curve(tally)
    monkeypatch.setattr(lowess, "_CELLS", len(z))
    np.testing.assert_allclose(pooled.observed, lowess.smooth_curve(tally).observed, atol=1e-4)


@pytest.mark.parametrize("slope", [0.7, 30])
def test_pooling_many_rows_leaves_the_lines(slope, monkeypatch):
    rng = np.random.default_rng(1)
    z = rng.normal(0, 2, 8000)
    y = rng.logistic(size=len(z)) < slope * z - 1
    tally = Tally.of(z, y, rng.lognormal(size=len(z)), np.ones(len(z)))

    def lines():
        return [*calibration.calibration_line(tally), calibration.calibration_in_the_large(tally)]

    exact = lines()
    monkeypatch.setattr(calibration, "_POOLED_FROM", 0)
    np.testing.assert_allclose(lines(), exact, atol=1e-6)


def test_the_band_covers_a_true_line():
    rng, z, inside = np.random.default_rng(2), np.linspace(-2, 2, 9).repeat(40), []
    for _ in range(40):
        curve = judged(z, 1 * (rng.random(len(z)) < expit(z))).calibration()
        inside.append(
            (curve["ci_low"] < curve["predicted"]) & (curve["predicted"] < curve["ci_high"])
        )
    assert 0.92 < np.mean(inside) < 0.98


@pytest.mark.parametrize(
    ("z", "y", "auc", "note"),
    [
        ([-1, 0, 1], [1, 1, 1], np.nan, "all of one class"),
        ([0.3], [0], np.nan, "all of one class"),
        ([-2, -1, 1, 2], [0, 0, 1, 1], 1, "do not overlap"),
        ([-900, 0, 0, 900], [1, 1, 0, 0], 0.125, "do not overlap"),
        ([1, 1, 1, 1], [0, 1, 0, 1], 0.5, "do not overlap"),
    ],
)
def test_what_is_undefined_is_nan_with_a_reason(z, y, auc, note, tmp_path):
    found = judged(z, y)
    assert found["auc"] == pytest.approx(auc, nan_ok=True)
    assert np.isnan(found["calibration_slope"])
    assert note in found.notes[0]
    assert found.deciles()["rows"].sum() == len(z)
    assert np.isfinite(found.calibration().to_numpy()).all()
