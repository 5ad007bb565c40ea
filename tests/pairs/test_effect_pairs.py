"""Effects, curves and tests with each kind of model and input, judged by predictions and tables."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from matplotlib.figure import Figure

import ogive
from ogive.inference.effects import averages

N, RNG = 240, np.random.default_rng(3)
D = pd.DataFrame(
    {
        "x": RNG.uniform(1, 9, N).round(2),
        "t": RNG.integers(0, 2, N),
        "g": RNG.choice(list("abc"), N),
        "k": RNG.choice(["north", "south"], N),
        "site": np.arange(N) // 12,
        "w": RNG.integers(0, 4, N),
        "o": RNG.normal(0, 0.3, N).round(2),
    }
)
Z = D.x / 3 - 2 + D.t + (D.g == "b") + RNG.normal(0, 0.8, 20)[D.site] + RNG.logistic(size=N)
D = D.assign(y=1 * (Z > 0), amount=Z + 10, grade=np.digitize(Z, [-1, 1]))
GAPS = D.assign(x=D.x.mask(D.index % 11 == 0), k=D.k.mask(D.index % 7 == 0))
NUMBERS = ["estimate", "std_error", "ci_low", "ci_high"]
MODELS = {
    "cloglog": (ogive.logistic, "y ~ x * t + g", {"link": "cloglog"}),
    "firth": (ogive.logistic, "y ~ x * t + g", {"firth": True}),
    "offset": (ogive.logistic, "y ~ 0 + g + t + x + offset(o + x / 9)", {}),
    "smooth": (ogive.logistic, "y ~ s(x) + t + g", {}),
    "mixed": (ogive.logistic, "y ~ x + t + g + (1 | site)", {}),
    "absorbed": (ogive.logistic, "y ~ x + t + g | site", {}),
    "linear": (ogive.linear, "amount ~ log(x) * t + g", {"cov": "HC1"}),
    "multinomial": (ogive.logistic, "grade ~ x + t + g", {}),
    "ordinal": (ogive.ordinal, "grade ~ x + t + g", {}),
    "conditional": (ogive.logistic, "y ~ x * t + g + strata(site)", {}),
}

pytestmark = pytest.mark.filterwarnings("ignore::ogive.DataWarning")


@cache
def fitted(name):
    function, formula, options = MODELS[name]
    return function(formula, D, **options)


def same(ours, theirs, rtol=1e-5):
    np.testing.assert_allclose(ours[NUMBERS].to_numpy(), theirs[NUMBERS].to_numpy(), rtol)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "conditional"])
def test_effects_are_means_of_predictions(name):
    fit = fitted(name)
    rows = D.iloc[fit.rows]

    def mean(**values):
        return pd.DataFrame(fit.predict(rows.assign(**values))).groupby(rows.k).mean().to_numpy().T

    found = fit.margins("g", by="k", at={"x": 4}, scale="ratio", values="b", reference="c")
    np.testing.assert_allclose(found.estimate, (mean(x=4, g="b") / mean(x=4, g="c")).ravel(), 1e-6)
    slope = (mean(x=4.001, t=1) - mean(x=3.999, t=1)) / 0.002
    found = fit.margins("x", by="k", at={"x": 4, "t": 1})
    np.testing.assert_allclose(found.estimate, slope.ravel(), 1e-4)
    found = fit.curve("x", scale="mean", values=[2], by="k")
    np.testing.assert_allclose(found.estimate, mean(x=2).ravel(), 1e-6)
    assert ((found.ci_low < found.estimate) & (found.estimate < found.ci_high)).all()


@pytest.mark.parametrize("name", MODELS)
def test_a_single_coefficient_has_the_test_of_the_table(name):
    fit = fitted(name)
    row, columns = fit.table().query("term == 'g[b]'"), [*NUMBERS, "statistic", "p_value"]
    np.testing.assert_allclose(fit.test("g[b] = 0")[columns][: len(row)], row[columns], 1e-5)
    found, own = fit.margins("g", values="b", reference="a", scale="conditional"), fit.test("g[b]")
    own = fit.test("g[b] = g[a]") if name == "offset" else own
    np.testing.assert_allclose(found.std_error, own.std_error[: len(found)])


@pytest.mark.parametrize("name", MODELS)
def test_a_plot_has_the_numbers_of_the_curve(name):
    fit, how = fitted(name), {"reference": 3, "points": 4}
    ax, found = fit.plot("x", ax=Figure().subplots(), **how), fit.curve("x", **how)
    np.testing.assert_allclose(ax.lines[0].get_xydata(), found[["x", "estimate"]][:5])
    reference = found.query("x == 3")[["estimate", "ci_low", "ci_high"]].to_numpy()
    assert (reference == (name != "linear")).all()


def test_a_conditional_curve_has_the_offset_and_the_interaction():
    fit = fitted("offset")
    change = np.log(fit.curve("x", reference=2, values=5).estimate[0])
    assert change == pytest.approx(3 * fit.table().estimate.iloc[-1] + 3 / 9)
    found = fitted("conditional").margins("t", at={"x": 4}, scale="odds_ratio")
    own = fitted("conditional").test("t + 4 * x:t")
    np.testing.assert_allclose(np.log(found[NUMBERS[2:]]), own[NUMBERS[2:]])
    with pytest.raises(ogive.InputError, match="no risks"):
        fitted("conditional").margins("t", scale="ratio")


def test_firths_joint_test_is_that_of_drop1():
    fit = fitted("firth")
    assert fit.test("g").p_value.iloc[-1] == pytest.approx(fit.drop1().p_value[0])


@pytest.mark.parametrize("kind", ["polars", "scan", "dask", "pieces"])
@pytest.mark.parametrize("formula", ["y ~ x * t + g", "y ~ x + t + g | site"])
def test_every_input_gives_the_same_subgroups(kind, formula, tmp_path, monkeypatch):
    asked = {"by": ["k", "g"], "scale": "odds_ratio"}
    expected, data = ogive.logistic(formula, GAPS).margins("t", **asked), GAPS
    assert expected.k.isna().tolist() == [False] * 6 + [True] * 3
    if kind == "pieces":
        monkeypatch.setattr(averages, "_PIECE", 20)
    elif kind == "polars":
        data = pl.from_pandas(GAPS)
    elif kind == "dask":
        data = pytest.importorskip("dask.dataframe").from_pandas(GAPS, 3)
    else:
        for k in range(2):
            GAPS[120 * k : 120 * (k + 1)].to_csv(tmp_path / f"{k}.csv", index=False)
        data = ogive.scan(str(tmp_path / "*.csv"))
    same(ogive.logistic(formula, data).margins("t", **asked), expected)


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("outcome", ["y", "grade"])
def test_a_matrix_is_like_a_frame(kind, outcome):
    ours = ogive.logistic(kind(D[["x", "t", "o"]].to_numpy()), D[outcome].to_numpy())
    theirs = ogive.logistic(f"{outcome} ~ x0 + x1 + x2", D.assign(x0=D.x, x1=D.t, x2=D.o))
    for how in ({"by": "x1"}, {"at": {"x2": [0, 0.2]}}, {"scale": "ratio"}, {"scale": "risk"}):
        same(ours.margins("x0", **how), theirs.margins("x0", **how))
    same(ours.curve("x0", points=3), theirs.curve("x0", points=3))


def test_frequencies_are_repeated_rows():
    weighted = ogive.logistic("y ~ x * t + g", D, weights="w", weight_type="frequency")
    repeated = ogive.logistic("y ~ x * t + g", D.loc[D.index.repeat(D.w)])
    same(*(own.margins("x", by="w", step=2, scale="ratio") for own in (weighted, repeated)))


def test_a_subpopulation_keeps_its_own_rows():
    design = {"weights": "w", "weight_type": "sampling", "cluster": "site"}
    fit = ogive.logistic("y ~ x + t", GAPS, subpopulation=GAPS.g != "a", **design)
    rows = GAPS.iloc[fit.rows]
    means = (fit.predict(rows) * rows.w).groupby(rows.g).sum() / rows.w.groupby(rows.g).sum()
    np.testing.assert_allclose(fit.margins(by="g", scale="risk").estimate, means)


def test_a_step_leaves_out_the_rows_that_were_imputed():
    fit, rows = ogive.logistic("y ~ x + t", GAPS, missing="impute"), GAPS.dropna(subset="x")
    change = (fit.predict(rows.assign(x=rows.x + 2)) - fit.predict(rows)).mean()
    assert fit.margins("x", step=2).estimate[0] == pytest.approx(change)


def test_dates_and_bands():
    data = D.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta((100 * D.x).round(), "D"))
    fit, days = ogive.logistic("y ~ day + t", data), ["2020-06-01", "2021-06-01"]
    found = fit.curve("day", reference=days[0], values=days)
    assert found.day.tolist() == list(map(pd.Timestamp, days))
    assert np.log(found.estimate[1]) == pytest.approx(365 * fit.table().estimate[1])
    assert fit.plot("day", ax=Figure().subplots(), scale="risk", points=3).get_ylabel() == "risk"
    banded = ogive.logistic("y ~ cut(x, c(0, 3, 6, 10))", D).margins("x", scale="risk")
    np.testing.assert_allclose(banded.estimate, D.y.groupby(pd.cut(D.x, [0, 3, 6, 10])).mean())


@pytest.mark.parametrize("more", [[], ["--stream"]])
def test_the_command(more, tmp_path, capsys):
    from ogive.cli.main import main

    GAPS.to_csv(path := tmp_path / "rows.csv", index=False)
    command = ["fit", str(path), "--formula", "y ~ x + t", "--lambda", "0", "--folds", "0", *more]
    assert main([*command, "--margins", "t", "--within", "k", "--scale", "risk,ratio"]) == 0
    expected = ogive.logistic("y ~ x + t", GAPS).margins("t", by="k", scale="ratio")
    printed = capsys.readouterr().out
    assert all(f"{own:.4g}" in printed for own in expected.ci_high)
    assert main([*command, "--within", "k"]) == 1
    assert "--within needs --margins or --curve" in capsys.readouterr().err
