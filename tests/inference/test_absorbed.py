"""Absorbed effects against fixest and alpaca. r_absorbed.R wrote the data and R's answers."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive

pytestmark = pytest.mark.filterwarnings("ignore:The groups of .* observations on average")

HERE = Path(__file__).parent
DATA, R = pd.read_csv(HERE / "panel.csv"), json.loads((HERE / "r_absorbed.json").read_text())
BARS = ["firm", "firm + year", "firm + year + plant", "firm + period", "firm + plant^year"]
OUTCOMES = pytest.mark.parametrize("y", ["y", "score"])


def fit(y="y", bar="firm + year", right="x + pay + kind", data=DATA, **options):
    function = ogive.linear if y == "score" else ogive.logistic
    return function(f"{y} ~ {right} | {bar}", data, **options)


def numbers(found, *columns):
    return found.table()[list(columns or ("estimate", "std_error"))].to_numpy().T.ravel()


def same(found, key):
    assert_allclose([found.n, *numbers(found)], R[key], rtol=1e-5)


@OUTCOMES
@pytest.mark.parametrize("bar", BARS)
def test_against_fixest(y, bar):
    same(fit(y, bar), f"{y} {bar}")


@OUTCOMES
@pytest.mark.parametrize("bar", BARS[1:])
def test_conjugate_gradients_against_fixest(y, bar, monkeypatch):
    for module in ("elimination", "within"):
        monkeypatch.setattr(f"ogive.inference.absorbed.{module}.FACTORED", 0)
    monkeypatch.setattr("ogive.inference.absorbed.panel._FILLED", 0)
    monkeypatch.setattr("ogive.inference.absorbed.panel._SMALL", 0)
    same(found := fit(y, bar), f"{y} {bar}")
    with pytest.raises(ogive.InputError, match="Leverage"):
        found.leverage()


def test_kernels_against_fixest(engine):
    same(fit(), "y firm + year")
    assert_allclose(numbers(fit(cluster="firm"))[4:], R["y errors firm"][:4], rtol=1e-5)


@pytest.mark.parametrize("link", ["probit", "cloglog"])
def test_links(link):
    same(fit(link=link), link)


@OUTCOMES
def test_offsets_weights_and_the_fit_as_a_whole(y):
    same(fit(y, offset="shift"), f"{y} offset")
    same(fit(y, right="x + pay + kind + offset(shift)"), f"{y} offset")
    weighted = fit(y, weights="w", weight_type="sampling", cluster="firm")
    assert_allclose(numbers(weighted), R[f"{y} weighted"], rtol=1e-5)
    found = fit(y)
    rest = [found.r2, found.within_r2] if y == "score" else [found.aic]
    assert_allclose([found.log_likelihood, *rest], R[f"{y} fit"], rtol=1e-7)


@OUTCOMES
def test_terms_are_learned_before_groups_are_left_out(y):
    same(fit(y, right="poly(pay, 2) + scale(town)"), f"{y} learned")


@OUTCOMES
@pytest.mark.parametrize("name", ["HC1", "firm", "state", "town", "firm town"])
def test_robust_errors(y, name):
    found = fit(y, **({"cov": name} if name == "HC1" else {"cluster": name.split()}))
    assert_allclose(numbers(found, "std_error"), R[f"{y} errors {name}"][:4], rtol=1e-5)
    assert_allclose(numbers(found, "p_value"), R[f"{y} errors {name}"][4:], rtol=1e-3)


@pytest.mark.parametrize("link", ["logit", "probit"])
@pytest.mark.parametrize("bar", BARS[:2])
def test_the_bias_correction_against_alpaca(link, bar):
    found = fit("y", bar, link=link, bias_correction=True)
    assert_allclose(numbers(found), R[f"corrected {link} {bar}"], rtol=1e-5)
    assert set(found.drop1().note) == {"Wald"}
    for refused in (found.margins, lambda: found.table(ci="profile")):
        with pytest.raises(ogive.InputError, match="orrect"):
            refused()


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_the_correction_removes_most_of_the_bias(link):
    rng = np.random.default_rng(1)
    firm = np.repeat(np.arange(1500), 8)
    effect = rng.normal(size=1500)[firm] / 2
    x = rng.normal(size=len(firm)) + effect
    noise = {"logit": rng.logistic, "probit": rng.normal, "cloglog": rng.gumbel}[link]
    data = pd.DataFrame({"firm": firm, "x": x, "y": 0.7 * x + effect + noise(size=len(x)) > 0})
    with pytest.warns(ogive.DataWarning, match="biased away from zero.*bias_correction=True"):
        plain = fit("y", "firm", "x", data, link=link)
    corrected = fit("y", "firm", "x", data, link=link, bias_correction=True)
    assert plain.model.coef[0, 0] > 0.78
    assert corrected.model.coef[0, 0] == pytest.approx(0.7, abs=0.045)
    assert ("strata(firm)" in str(plain)) == (link == "logit")


def test_rows_that_are_left_out_are_counted_apart_from_those_that_lack_a_value():
    found = fit()
    assert found.n_dropped == DATA[["x", "firm"]].isna().any(axis=1).sum()
    assert found.n + found.n_left_out + found.n_dropped == len(DATA)
    assert DATA.iloc[found.rows].groupby("firm").y.nunique().eq(2).all()
    lost = DATA.dropna().firm.nunique() - DATA.iloc[found.rows].firm.nunique()
    assert f"never varies have no effect to predict with: {lost} of" in str(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"firth": True}, "firth"),
        ({"solver": "lbfgs"}, "solver"),
        ({"right": "0 + x"}, "hold the intercept"),
        ({"right": "s(x)"}, "smooth"),
        ({"y": "kind", "right": "x"}, "two classes"),
        ({"bar": BARS[2], "bias_correction": True}, "one or two"),
        ({"bias_correction": "yes"}, "bias_correction"),
        ({"bias_correction": True, "weights": "w", "weight_type": "sampling"}, "sampling"),
        ({"bar": "y2", "data": DATA.assign(y2=DATA.y)}, "every row exactly"),
        ({"y": "score", "bar": "id", "data": DATA.assign(id=DATA.index)}, "two observations"),
        (
            {"data": DATA.assign(pay=DATA.pay.where(DATA.index != 20, np.inf))},
            "row 20, column 'pay'",
        ),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ogive.InputError, match=message):
        fit(**options)


def test_too_few_iterations_are_reported():
    with pytest.warns(ogive.ConvergenceWarning, match="max_iter"):
        fit(max_iter=1)
