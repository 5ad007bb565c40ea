"""The probit and cloglog links. r_links.R wrote the expected values."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize, minimize_scalar

import ogive

HERE = Path(__file__).parent
PATIENTS = HERE.parents[1] / "examples/patients.csv"
DATA = pd.read_csv(PATIENTS).assign(marker=lambda d: 1 * (d.sick == 1) * (d.age > 75))
R = json.loads((HERE / "r_links.json").read_text())
RIGHT = " ~ age + log(dose) + race + smoke"
NEW = pd.DataFrame(
    {"age": [30, 70], "dose": [1, 2], "race": ["white", "black"], "smoke": ["no", "yes"]}
)
MODELS = {
    "plain": ("sick" + RIGHT, {}),
    "offset": ("sick" + RIGHT, {"offset": "shift"}),
    "origin": ("sick ~ 0 + age + log(dose)", {}),
    "trials": ("cbind(hits, trials - hits)" + RIGHT, {}),
    "weighted": ("sick" + RIGHT, {"weights": "w", "weight_type": "sampling"}),
}
DISTRIBUTIONS = {"probit": stats.norm, "cloglog": stats.gumbel_l}


@pytest.fixture(params=DISTRIBUTIONS)
def link(request):
    return request.param


def fit(link, name="plain", data=DATA, **more):
    formula, options = MODELS[name]
    return ogive.logistic(formula, data, link=link, **(options | more))


def same(results, prefix):
    for key, values in results.items():
        assert_allclose(np.ravel(values), R[f"{prefix} {key}"], rtol=2e-5, err_msg=key)


def statistics(found):
    return [found.deviance, found.null_deviance, found.log_likelihood, found.aic, found.bic]


@pytest.mark.parametrize("name", list(MODELS)[:-1])
def test_classical_statistics(link, name, engine):
    found = fit(link, name)
    table = found.table()
    results = {kind: found.residuals(kind)[:6] for kind in ("deviance", "pearson", "response")}
    results |= {"coef": table.estimate, "classical": table.std_error, "p": table.p_value}
    results |= {"leverage": found.leverage()[:6], "cooks": found.cooks_distance()[:6]}
    results |= {"fit": statistics(found), "drop1": found.drop1().statistic}
    same(results, f"{link} {name}")


@pytest.mark.parametrize("name", MODELS)
def test_robust_errors(link, name):
    errors = {
        cov: fit(link, name, cov=cov).table().std_error for cov in ("HC0", "HC1", "HC2", "HC3")
    }
    errors["cluster"] = fit(link, name, cluster="clinic").table().std_error
    same(errors, f"{link} {name}")


def test_frequencies_are_repeated_rows(link):
    found = fit(link, "weighted", weight_type="frequency")
    same({"coef": found.table().estimate, "classical": found.table().std_error}, f"{link} weighted")
    repeated = fit(link, data=DATA.loc[DATA.index.repeat(DATA.w)].reset_index())
    assert_allclose(statistics(found), statistics(repeated))
    assert_allclose(found.margins().std_error, repeated.margins().std_error, rtol=1e-5)


def test_profiles_margins_predictions_and_comparisons(link):
    found = fit(link)
    results = {
        "profile": found.table(ci="profile")[["ci_low", "ci_high"]],
        "margins": found.margins()[["estimate", "std_error"]].T,
        "predicted": found.predict(NEW, interval="confidence").T,
        "compare": ogive.compare(ogive.logistic("sick ~ age", DATA, link=link), found).statistic[1],
    }
    same(results, f"{link} plain")
    assert_allclose(found.predict(NEW), R[f"{link} plain predicted"][:2], rtol=1e-5)


def test_a_matrix_has_the_margins_of_a_formula(link):
    X, y = DATA[["age", "dose"]].assign(smoke=1 * (DATA.smoke == "yes")).to_numpy(), DATA.sick
    table = ogive.logistic("sick ~ age + dose + smoke", DATA, link=link).margins()
    matrix = ogive.logistic(X, y.to_numpy(), link=link).margins()
    for column in ("estimate", "std_error"):
        assert_allclose(matrix[column], table[column], rtol=1e-5)


def test_a_stream(link):
    found = fit(link, data=ogive.scan(PATIENTS))
    same({"classical": found.table()["std_error"], "fit": statistics(found)}, f"{link} plain")


def test_an_aliased_column_changes_nothing(link):
    table = ogive.logistic("sick" + RIGHT + " + I(2 * age)", DATA, link=link).table().dropna()
    same({"coef": table.estimate, "classical": table.std_error}, f"{link} plain")


def test_separation_and_firth(link):
    with pytest.raises(ogive.SeparationError, match="marker"):
        ogive.logistic("sick ~ age + marker", DATA, link=link)
    table = ogive.logistic("sick ~ age + marker", DATA, link=link, firth=True).table()
    same({"coef": table.estimate, "classical": table.std_error}, f"{link} firth")


@pytest.mark.parametrize("seed", range(3))
def test_firths_optimum_and_profile_are_scipys(link, seed):
    rng, F = np.random.default_rng(seed), DISTRIBUTIONS[link]
    x = rng.normal(size=30)
    y, X = 1 * (rng.random(30) < F.cdf(2 * x)), np.c_[np.ones(30), x]

    def objective(theta):
        z = np.minimum(X @ theta, 30)
        information = (X.T * np.exp(2 * F.logpdf(z) - F.logcdf(z) - F.logsf(z))) @ X
        return -np.where(y, F.logcdf(z), F.logsf(z)).sum() - np.linalg.slogdet(information)[1] / 2

    table = ogive.logistic(x[:, None], y, link=link, firth=True).table()
    best = minimize(objective, [0, 1])
    assert_allclose(table["estimate"], best.x, atol=1e-4)
    for limit in (table["ci_low"][1], table["ci_high"][1]):
        held = minimize_scalar(lambda a, b=limit: objective([a, b])).fun
        assert_allclose(2 * (held - best.fun), stats.chi2.ppf(0.95, 1), rtol=1e-4)


def test_rows_whose_probability_rounds_to_one(link):
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(size=200), 60.0]
    y = 1 * (rng.random(201) < DISTRIBUTIONS[link].cdf(x))
    found, without = (ogive.logistic(x[:n, None], y[:n], link=link) for n in (201, 200))
    assert_allclose(found.covariance, without.covariance, rtol=1e-5)
    last = [found.residuals(kind)[-1] for kind in ("deviance", "pearson", "response")]
    assert_allclose([*last, found.leverage()[-1], found.cooks_distance()[-1]], 0, atol=1e-12)


def test_different_links_are_compared_without_a_test():
    table = ogive.compare(ogive.logistic("sick ~ age", DATA), fit("probit"))
    assert list(table.model) == ["logit: age", "probit:" + RIGHT[2:]]
    assert table.note[1] == "no test: different links"
    assert table.p_value.isna().all()


def test_ratios_are_named_by_the_link():
    probit, cloglog = fit("probit"), fit("cloglog")
    with pytest.raises(ogive.InputError, match="probit link there are no odds ratios"):
        probit.table(odds_ratio=True)
    table = cloglog.table(odds_ratio=True)
    assert_allclose(table.hazard_ratio_low, np.exp(table.ci_low))
    assert "hr_low" in repr(cloglog)
    assert "ratio" not in repr(probit)
    assert repr(probit).startswith("Probit regression")
    assert_allclose(cloglog.plot().lines[0].get_xdata(), table.hazard_ratio[:0:-1])
    assert_allclose(probit.plot().lines[0].get_xdata(), probit.table().estimate[:0:-1])


def test_nothing_speaks_of_odds(link, tmp_path):
    formula, measure = (
        "sick ~ age + I(age^2) + race",
        {"probit": "probit", "cloglog": "hazard"}[link],
    )
    found = ogive.logistic(formula, DATA, link=link)
    labels = [ax.get_xlabel() + ax.get_ylabel() for ax in found.plot().figure.axes]
    labels.append(ogive.plot.coefficients(found).get_xlabel())
    assert all(measure in label for label in labels)
    ogive.write_report(found, tmp_path / "report.html", DATA)
    page = re.sub('base64,[^"]*', "", (tmp_path / "report.html").read_text("utf-8"))
    assert "odds" not in (page + repr(found)).lower()


@pytest.mark.parametrize(
    ("function", "outcome", "name", "message"),
    [
        (ogive.logistic, "grade", "probit", "two classes"),
        (ogive.logistic, "sick", "cauchit", "'link'.*'cloglog'"),
        (ogive.linear, "score", "probit", "link= needs"),
    ],
)
def test_refusals(function, outcome, name, message):
    with pytest.raises(ogive.InputError, match=message):
        function(f"{outcome} ~ age", DATA, link=name)


def test_firth_converges_where_its_penalty_doubles_the_curvature():
    rng = np.random.default_rng(6)
    n = rng.choice([15, 40, 300])
    X = rng.standard_t(3, size=(n, 2)) * [1, 100]
    X[:, 0] = np.exp(X[:, 0].clip(-4, 4))
    offset = rng.normal(size=n) * rng.choice([0, 0, 1, 3])
    y = rng.random(n) < stats.logistic.cdf(X @ [rng.choice([0.5, 3]), 0.01] - 1 + offset)
    found = ogive.logistic(X, y, link="cloglog", firth=True, offset=offset)
    assert found.warning is None
    assert_allclose(found.model.coef[0], [0.020543, 0.007096], rtol=1e-4)  # by SciPy's BFGS


def test_cloglog_fits_of_opposite_classes_are_not_nested():
    data = pd.DataFrame({"x": range(8), "y": [0, 0, 1, 0, 1, 1, 0, 1]})
    smaller = ogive.logistic("y ~ x", data, link="cloglog")
    larger = ogive.logistic("y ~ x + I(x^2)", data, link="cloglog", positive=0)
    assert np.isnan(ogive.compare(smaller, larger).p_value[1])
