"""Ordinal and conditional fits work with each other option and input, or refuse it by name."""

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import ogive
from ogive import InputError

RNG, N = np.random.default_rng(3), 180
D = pd.DataFrame({"x": RNG.normal(size=N), "u": RNG.normal(size=N), "w": RNG.integers(0, 4, N)})
D["g"], D["set"] = RNG.choice(list("abc"), N), RNG.integers(0, 30, N)
D["y"] = np.digitize(D.x + RNG.logistic(size=N), [-1, 0.5, 2]) / 2
D["case"] = (D.y > 0.7) * 1
GAPPY = D.assign(x=D.x.mask(D.index % 31 == 0), set=D.set.mask(D.index == 5))


def ordinal(terms, data, **options):
    return ogive.ordinal(f"y ~ {terms}", data, **options)


def conditional(terms, data, **options):
    return ogive.logistic(f"case ~ {terms} + strata(set)", data, **options)


either = pytest.mark.parametrize("fit", [ordinal, conditional])


def assert_same(first, second):
    for name in ("estimate", "std_error"):
        assert_allclose(first.table()[name], second.table()[name], 1e-5)


def scanned(data, folder):
    for k, rows in enumerate(np.array_split(np.arange(len(data)), 3)):
        data.iloc[rows].to_parquet(folder / f"{k}.parquet", index=False)
    return ogive.scan(str(folder / "*.parquet"))


@either
@pytest.mark.parametrize("kind", ["polars", "arrow", "scan", "dask"])
def test_kinds_of_input(fit, kind, tmp_path):
    data = {
        "polars": lambda: pl.from_pandas(GAPPY),
        "arrow": lambda: pa.table(GAPPY),
        "scan": lambda: scanned(GAPPY, tmp_path),
        "dask": lambda: dd.from_pandas(GAPPY, 3),
    }[kind]()
    found, known = (fit("x + g", own, cluster="set") for own in (data, GAPPY))
    assert_same(found, known)
    assert_allclose(found.rows, known.rows)
    assert_allclose(found.residuals(), known.residuals(), 1e-5)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array, pl.from_pandas])
def test_an_ordinal_fit_of_a_matrix(form, monkeypatch):
    monkeypatch.setattr("ogive.data.blocks.centring._SMALL", 0)
    d = D.assign(x=D.x * (D.w == 0), u=D.u * (D.w == 1), y=(D.u + D.x + D.set / 3).round())
    found, known = ogive.ordinal(form(d[["x", "u"]]), d.y.to_numpy()), ordinal("x + u", d)
    assert_same(found, known)
    assert_allclose(found.margins()["std_error"], known.margins().std_error, 1e-5)


@either
def test_large_datas_kernels_and_threads(fit, monkeypatch):
    known = fit("x + g", D)
    monkeypatch.setattr("ogive.data.blocks.dense.COMPILE_FROM", 0)
    monkeypatch.setattr("ogive.data.sources.source._COST_PER_THREAD", 1)
    monkeypatch.setattr("ogive.inference.ordinal.objective._TILE_ROWS", 40)
    monkeypatch.setattr("ogive.inference.conditional.objective._THREADED_FROM", 0)
    assert_same(fit("x + g", D), known)


@either
@pytest.mark.parametrize("options", [{}, {"cov": "HC1"}, {"cluster": "set"}])
def test_frequencies_repeat_rows(fit, options):
    found = fit("x + g", D, weights="w", weight_type="frequency", **options)
    known = fit("x + g", D.loc[D.index.repeat(D.w)], **options)
    assert_same(found, known)
    assert_allclose([found.n, found.bic], [known.n, known.bic])


@either
def test_sampling_weights_have_no_scale(fit):
    given = {"weight_type": "sampling"}
    small, large = (fit("x + g", D, weights=(D.set % 3) * size, **given) for size in (1e-6, 1e6))
    assert_same(small, large)
    assert np.isnan(small.aic)


@either
def test_designs_and_two_ways_of_clustering(fit):
    d = D.assign(w=1 + D.set % 2, region=D.set % 3)
    options = {"weights": "w", "weight_type": "sampling", "cluster": "set"}
    survey = fit("x + g", d, strata="region", subpopulation=d.set < 25, **options)
    assert_allclose(survey.model.coef, fit("x + g", d[d.set < 25], **options).model.coef, 1e-7)
    assert survey.drop1().note.tolist() == ["Wald", "Wald"]
    twice = fit("x", d.assign(copy=d.set), cluster=["set", "copy"])
    assert_same(twice, fit("x", d, cluster="set"))


@either
def test_offsets_references_and_imputing(fit):
    assert_same(fit("x", D, offset="u"), fit("x + offset(u)", D))
    assert fit("g", D, reference={"g": "c"}).table().term.tolist() == ["g[a]", "g[b]"]
    with pytest.warns(ogive.DataWarning, match="filled in"):
        assert fit("x", GAPPY.assign(set=D.set), missing="impute").n_dropped == 0


def test_trials_are_rows_of_their_set():
    cells = D.groupby(["set", "g"], as_index=False).case.agg(["sum", "size"])
    known = conditional("g", D)
    assert_same(ogive.logistic("sum ~ g + strata(set)", cells, trials="size"), known)
    assert_same(ogive.logistic("cbind(sum, size - sum) ~ g + strata(set)", cells), known)
    assert_allclose(conditional("g", D, positive=0).model.coef, -known.model.coef, 1e-7)


@either
def test_the_file_and_sql(fit, tmp_path):
    found = fit("ns(x, 2) + g + offset(u)", D)
    found.model.save(tmp_path / "model.json")
    model, expected = ogive.load(tmp_path / "model.json"), found.predict(D).to_numpy()
    predict = model.predict_proba if fit is ordinal else model.predict
    assert_allclose(predict(D[["x", "g", "u"]]), expected, 1e-12)
    rows = duckdb.from_df(D).query("data", model.to_sql("duckdb")).df()
    assert_allclose(rows.prediction.astype(float), model.predict(D), 1e-10)
    if fit is ordinal:
        assert_allclose(rows.filter(regex="^p_"), expected, 1e-9)


@either
@pytest.mark.parametrize(
    ("terms", "options", "message"),
    [
        ("x", {"firth": True}, "firth"),
        ("x", {"cov": "HC3"}, "HC1"),
        ("x", {"solver": "gd"}, "solver"),
        ("x", {"threshold": 0.3}, "threshold"),
        ("x + s(u)", {}, r"s\(u\)"),
        ("x + (1 | g)", {}, r"\(1 \| g\)"),
        ("I(x / w)", {}, "row"),
    ],
)
def test_refusals_of_both(fit, terms, options, message):
    with pytest.raises(InputError, match=message):
        fit(terms, D, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ordinal("x - 1", D), "cuts take the place"),
        (lambda: ordinal("x + strata(set)", D), "strata"),
        (lambda: ordinal("x | set", D), "set"),
        (lambda: ordinal("x", D, trials="w"), "trials"),
        (lambda: ordinal("x", D, positive=1), "positive"),
        (lambda: ordinal("x", D.assign(y=2)), "only one level"),
        (lambda: ogive.ordinal("cbind(case, w) ~ x", D), "cbind"),
        (lambda: conditional("x", D, link="probit"), "Only the logit"),
        (lambda: conditional("x", D, cluster="g"), "hold whole sets"),
        (lambda: conditional("x", D, weights="w", weight_type="sampling"), "weighs whole sets"),
        (lambda: conditional("x", D, weights=D.w / 2, weight_type="frequency"), "whole numbers"),
        (lambda: conditional("x", D, weights=D.w * 1e12, weight_type="frequency"), "as a factor"),
        (lambda: conditional("x", D.assign(case=D.w)), "4 classes"),
        (lambda: conditional("u", GAPPY, missing="impute"), "'set' is missing"),
        (lambda: ogive.linear("x ~ u + strata(set)", D), r"x \| set"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("levels", "link", "is_nested"),
    [
        ([0, 1, 0.5, 1.5], "logit", False),
        ([1.5, 1, 0.5, 0], "cloglog", False),
        ([1.5, 1, 0.5, 0], "logit", True),
    ],
)
def test_fits_with_levels_in_other_orders_are_not_nested(levels, link, is_nested):
    smaller = ordinal("x", D, link=link)
    found = ogive.compare(smaller, ordinal("x + u", D, link=link, levels=levels))
    expected = ogive.compare(smaller, ordinal("x + u", D, link=link)).statistic[1]
    assert_allclose(found.statistic[1], expected if is_nested else np.nan, rtol=1e-6)
