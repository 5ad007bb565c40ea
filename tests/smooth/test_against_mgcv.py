"""Curves, bands, degrees of freedom and tests, against mgcv's REML fits."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from smooth.tables import CASES, GROUPED, HERE, SHOWN, fit_of, table

ANSWERS = json.loads((HERE / "mgcv.json").read_text())


def cases(chosen, answers):
    pairs = list(zip(chosen, answers, strict=True))
    return pytest.mark.parametrize(("case", "r"), pairs, ids=[case[1] for case in chosen])


def curves_of(fit, rows):
    """Each one's part of the linear predictor and its error, as mgcv's predict gives them."""
    for term in fit.smooths().term:
        found, by = fit.smooth(term, rows), 1
        if "by=g" in term:
            by = rows.g.to_numpy() == found.g[0]
        elif "by=z" in term:
            by = rows.z.to_numpy()
        yield found.estimate * by, found.std_error * abs(by)


@cases(CASES, ANSWERS[: len(CASES)])
def test_fit(case, r):
    fit, rows = fit_of(*case), table(case[0])[:SHOWN]
    found, smooths = fit.table(), fit.smooths()
    # Frequencies count in a curve's mean here, as repeated rows would, which moves the intercept.
    moved = 0.25 * ("weights" in case[2] and fit.model.family.has_classes)
    assert np.abs((found.estimate - r["estimate"]) / r["std_error"]).max() < 0.05 + moved
    assert_allclose(found.std_error, r["std_error"], 0.005)
    # mgcv stops a little sooner on the way to a straight line.
    assert_allclose(smooths.edf, r["edf"], atol=0.12)
    assert_allclose(smooths.df, r["df"], atol=0.25)
    assert_allclose(smooths.p_value, r["p_value"], 0.03, 2e-5)
    for (values, errors), curve, band in zip(
        curves_of(fit, rows), r["curves"], r["bands"], strict=True
    ):
        assert (np.abs(values - curve) <= (0.15 + moved) * np.mean(band)).all()
        assert_allclose(errors, band, 0.02, 0.15 * np.mean(band))
    predicted, z = fit.predict(rows, interval="confidence"), np.array(r["z"])
    errors = r["z_error"] * fit.model.family.mean_derivatives(z)[0]
    assert (np.abs(predicted.estimate - fit.model.family.mean(z)) < 0.05 * errors).all()
    assert_allclose(predicted.std_error, errors, 0.04)
    assert fit.deviance == pytest.approx(r["deviance"], rel=2e-3)
    assert fit.aic == pytest.approx(r["aic"], abs=1.5 if "te(" in case[1] else 0.5)


@cases(GROUPED, ANSWERS[len(CASES) :])
def test_beside_a_random_intercept(case, r):
    fit, rows = fit_of(*case), table(case[0])[:SHOWN]
    found = fit.table()
    assert np.abs((found.estimate - r["estimate"]) / r["std_error"]).max() < 0.1
    assert_allclose(found.std_error, r["std_error"], 0.02)
    assert_allclose(fit.smooths().edf, r["edf"][:-1], atol=0.15)
    # For classes the variance is by maximum likelihood, as in lme4, and mgcv's is by REML.
    assert fit.variances("wald").variance[0] == pytest.approx(r["last_variance"], rel=0.06)
    for (values, _), curve, band in zip(
        curves_of(fit, rows), r["curves"][:-1], r["bands"][:-1], strict=True
    ):
        assert (np.abs(values - curve) <= 0.15 * np.max(band)).all()
