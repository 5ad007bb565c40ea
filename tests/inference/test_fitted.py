"""What `Fitted` derives from the estimates alone is what the plain fit finds in its own way."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import ogive
from ogive.inference.dispatch import run
from ogive.inference.fitted import Fitted
from ogive.inference.regression import Regression

N, RNG = 200, np.random.default_rng(0)
D = pd.DataFrame(
    {
        "x": 1000 + RNG.normal(size=N),
        "g": RNG.choice(list("abc"), N),
        "z": RNG.uniform(1, 5, N),
        "w": RNG.integers(1, 4, N),
        "site": np.arange(N) % 40,
    }
)
D["y"] = 1 * (D.x - 1001 + D.z / 2 + RNG.logistic(size=N) > 0)
D["twice"] = 2 * D.z
FORMULAS = ["y ~ g + x + log(z)", "y ~ 0 + g * z", "y ~ z + g + offset(x / 900)"]


def generic(fit):
    own = Regression(Fitted(fit.fitted.problem, fit.estimates), fit.request)
    own.present_like(D)
    return own


@pytest.mark.parametrize("function", [ogive.logistic, ogive.linear])
@pytest.mark.parametrize("formula", FORMULAS)
def test_the_defaults_agree_with_the_plain_fit(function, formula):
    fit = function(formula, D, weights="w", weight_type="frequency", cov="HC1")
    other = generic(fit)
    for method in ("margins", "drop1"):
        pd.testing.assert_frame_equal(getattr(other, method)(), getattr(fit, method)(), rtol=1e-6)
    predictions = (own.predict(D, interval="confidence") for own in (fit, other))
    pd.testing.assert_frame_equal(*predictions, rtol=1e-6)
    for kind in ("deviance", "pearson", "response"):
        np.testing.assert_allclose(other.residuals(kind), fit.residuals(kind), atol=1e-8)


def test_an_aliased_effect_is_not_estimable():
    fit = ogive.logistic("y ~ x + z + twice", D)
    found = generic(fit).margins()
    pd.testing.assert_frame_equal(found, fit.margins(), rtol=1e-6)
    assert found.estimate.isna().tolist() == [False, True, True]


def test_what_a_model_lacks_is_refused_by_name():
    fit = generic(ogive.logistic("y ~ x", D))
    fit.fitted.name, fit.fitted.refusals = "a toy", {"margins": "A toy has no margins."}
    for call in (fit.margins, fit.leverage, fit.cooks_distance, lambda: fit.table(ci="profile")):
        with pytest.raises(ogive.InputError, match="toy"):
            call()


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, np.asarray])
def test_a_request_is_refitted_on_resampled_rows(kind):
    data = D.assign(z=D.z.mask(D.index % 9 == 0))

    def fitted(rows):
        beside = {"weights": rows.w.to_numpy(), "weight_type": "frequency"}
        if kind is np.asarray:
            return ogive.logistic(rows[["x", "z"]].to_numpy(), rows.y.to_numpy(), **beside)
        return ogive.logistic("y ~ x + z + g", kind(rows), cluster="site", **beside)

    fit = fitted(data)
    rows = np.random.default_rng(1).choice(fit.rows, N)
    again, expected = run(fit.request.on_rows(rows)), fitted(data.iloc[rows])
    np.testing.assert_allclose(again.estimates.estimate, expected.estimates.estimate, 1e-8)
    np.testing.assert_allclose(again.covariance, expected.covariance, 1e-6)


@pytest.mark.parametrize(
    ("function", "first", "second", "words"),
    [
        (ogive.logistic, "y ~ x", "y ~ x + z + strata(site)", "conditional"),
        (ogive.logistic, "y ~ x + strata(g)", "y ~ x + z + strata(site)", "conditional"),
        (ogive.logistic, "y ~ x", "y ~ x | site", "different rows"),
    ],
)
@pytest.mark.filterwarnings("ignore::ogive.DataWarning")
def test_likelihoods_that_are_not_on_one_scale_are_not_compared(function, first, second, words):
    fits = function(first, D), function(second, D)
    with pytest.raises(ogive.InputError, match=words):
        ogive.compare(*fits)


def test_reml_fits_are_compared_by_their_full_likelihoods():
    formulas = "z ~ x", "z ~ x + (1 | site)", "z ~ x + g + (1 | site)"
    found = ogive.compare(*(ogive.linear(own, D) for own in formulas))
    full = [ogive.linear(own, D, **{"reml": False} if "|" in own else {}) for own in formulas]
    np.testing.assert_allclose(found.aic, [fit.aic for fit in full], 1e-7)
    assert found.model.str.endswith("refitted").tolist() == [False, True, True]


def test_a_singular_information_matrix_is_an_input_error():
    def singular(request):
        return np.linalg.inv(np.zeros((2, 2)))

    with pytest.raises(ogive.InputError, match="information matrix is singular"):
        run(ogive.logistic("y ~ x", D).request, singular)
