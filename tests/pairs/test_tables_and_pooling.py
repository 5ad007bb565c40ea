"""Each kind of model in a paper's table, by itself and pooled, against fits made one at a time."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import ogive

pytestmark = pytest.mark.filterwarnings("ignore::ogive.DataWarning")

FILE = Path(__file__).parents[1] / "inference/pooling/copies.csv"
RAW, *COPIES = (own.reset_index(drop=True) for _, own in pd.read_csv(FILE).groupby(".imp"))
SURVEY = {"weights": "w", "weight_type": "sampling", "cluster": "site"}
# The function, the formula with a place for the terms, and the options.
KINDS = {
    "logit": (ogive.logistic, "y ~ {}", {}),
    "probit": (ogive.logistic, "y ~ {}", {"link": "probit"}),
    "cloglog": (ogive.logistic, "y ~ {}", {"link": "cloglog"}),
    "firth": (ogive.logistic, "y ~ {}", {"firth": True}),
    "frequencies": (ogive.logistic, "y ~ {}", {"weights": "w", "weight_type": "frequency"}),
    "trials": (ogive.logistic, "cbind(grade, 2 - grade) ~ {}", {}),
    "offset": (ogive.logistic, "y ~ {}", {"offset": "z"}),
    "cluster": (ogive.logistic, "y ~ {}", {"cluster": "site"}),
    "survey": (ogive.logistic, "y ~ {}", SURVEY),
    "linear": (ogive.linear, "score ~ {}", {}),
    "multinomial": (ogive.logistic, "grade ~ {}", {}),
    "ordinal": (ogive.ordinal, "grade ~ {}", {}),
    "conditional": (ogive.logistic, "y ~ {} + strata(site)", {}),
    "absorbed": (ogive.logistic, "y ~ {} | site", {}),
    "mixed": (ogive.logistic, "y ~ {} + (1 | site)", {"quadrature": 1}),
    "linear mixed": (ogive.linear, "score ~ {} + (1 | site)", {}),
}


def fitted(kind, terms, data):
    function, formula, options = KINDS[kind]
    return function(formula.format(terms), data, **options)


def numbers(text):
    return [float(own) for own in re.findall(r"-?[\d.]+", text.replace("−", "-"))]


def printed(table, model, label):
    row = next(own for own in table.rows if own[0] == label)
    cells = zip(table.headings, row, strict=True)
    return [
        numbers(text) for heading, text in cells if heading.startswith(model) and "CI" in heading
    ]


def expected(fit, term):
    table = fit.table()
    values = table.loc[table.term == term, ["estimate", "ci_low", "ci_high"]].to_numpy()
    return np.exp(values) if fit.model.family.ratio else values


@pytest.mark.parametrize("kind", KINDS)
def test_the_table_has_each_fits_own_numbers(kind):
    fit = fitted(kind, "x + g", RAW)
    table, used = ogive.table(fit, univariable=True, digits=6), RAW.iloc[fit.rows]
    for term, label, alone in (("x", "x", "x"), ("g[c]", "c", "g")):
        assert_allclose(printed(table, "Multi", label), expected(fit, term), atol=1e-6)
        crude = expected(fitted(kind, alone, used), term)
        assert_allclose(printed(table, "Uni", label), crude, 1e-4, 1e-6)
    level = used[used.g == "c"]
    weight = level.w if kind == "frequencies" else np.ones(len(level))
    counts = [level.y @ weight, weight.sum()]
    if kind == "trials":
        counts = [level.grade.sum(), 2 * len(level)]
    elif not KINDS[kind][1].startswith("y"):
        counts = [len(level)]
    assert numbers(next(own[1] for own in table.rows if own[0] == "c"))[:2] == counts


@pytest.mark.parametrize("kind", KINDS)
def test_pooling_follows_rubins_rules(kind, tmp_path):
    fits = [fitted(kind, "x + g", own) for own in COPIES[:3]]
    pooled = ogive.pool(fits)
    values = np.array([own.table().estimate for own in fits])
    total = np.mean([own.covariance for own in fits], axis=0) + 4 / 3 * np.cov(values.T)
    assert_allclose(pooled.table().estimate, values.mean(axis=0))
    assert_allclose(pooled.covariance, total, atol=1e-12)
    assert pooled.drop1().p_value.between(0, 1).all()
    assert "Rubin" in repr(pooled)
    table = ogive.table(pooled, digits=6)
    assert_allclose(printed(table, "", "c"), expected(pooled, "g[c]"), atol=1e-6)
    rows = COPIES[0].iloc[pooled.rows]
    pooled.model.save(tmp_path / "model.json")
    each = [own.model.decision_function(rows) for own in fits]
    saved = ogive.load(tmp_path / "model.json").decision_function(rows)
    assert_allclose(saved, np.mean(each, axis=0), atol=1e-9)
    if kind != "conditional":
        margins = [own.margins("g").estimate for own in fits]
        assert_allclose(pooled.margins("g").estimate, np.mean(margins, axis=0))


def test_a_smooth_term_in_a_table_and_pooled():
    fits = [ogive.logistic("y ~ x + s(z, k=5)", own) for own in COPIES[:2]]
    at = {"z": [1, 3]}
    table = ogive.table(fits[0], at=at, digits=6, univariable=True)
    z = [own.model.decision_function(pd.DataFrame({"x": 0, **at})) for own in fits]
    assert_allclose(printed(table, "Multi", "3")[0][0], np.exp(z[0][1] - z[0][0]), atol=1e-6)
    assert_allclose(float(table.rows[1][-1]), fits[0].smooths().p_value[0], atol=0.005)
    table = ogive.table(ogive.pool(fits), at=at, digits=6, univariable=True)
    assert_allclose(printed(table, "Multi", "3")[0][0], np.exp(np.diff(z).mean()), atol=1e-6)
    with pytest.raises(ogive.InputError, match="knots"):
        ogive.pool(ogive.logistic("y ~ s(x, k=5)", own) for own in COPIES[:2])


@pytest.mark.parametrize("kind", ["polars", "arrow", "scan", "columns"])
def test_each_kind_of_input_gives_the_same_table(kind, tmp_path):
    data = COPIES[0].assign(flag=(COPIES[0].z > 2) * 1)[["x", "g", "flag", "y"]]
    data.to_csv(path := tmp_path / "data.csv", index=False)
    given = {"polars": pl.from_pandas(data), "arrow": pl.from_pandas(data).to_arrow()}
    if kind == "columns":
        fit = ogive.logistic(data[["x", "g", "flag"]], data.y)
    else:
        fit = ogive.logistic("y ~ x + g + flag", given[kind] if kind in given else ogive.scan(path))
    usual = ogive.logistic("y ~ x + g + flag", data)
    assert ogive.table(fit, univariable=True).rows == ogive.table(usual, univariable=True).rows
