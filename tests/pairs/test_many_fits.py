"""`by=` and `validate`, with each kind of model, option and input."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import ogive
from ogive.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::ogive.DataWarning")

N, RNG = 480, np.random.default_rng(4)
D = pd.DataFrame({"x": RNG.normal(size=N), "u": RNG.normal(size=N), "w": RNG.integers(1, 4, N)})
D = D.assign(f=RNG.choice([*"abc"], N), site=np.arange(N) // 24, rater=np.arange(N) % 7)
D = D.assign(area=D.site // 4, g=RNG.choice([*"pqrs"], N), half=np.arange(N) % 2)
D["v"] = D.x + RNG.normal(size=20)[D.site] + RNG.logistic(size=N)
D = D.assign(y=(D.v > 0) * 1, level=np.digitize(D.v, [-1, 1]), s=RNG.binomial(4, 0.4, N))
D["gappy"] = D.u.mask(D.index % 9 == 0)
SAMPLED, FREQUENCY = ({"weights": "w", "weight_type": own} for own in ("sampling", "frequency"))
SURVEY = SAMPLED | {"cluster": "site", "strata": "area"}
MODELS = [
    (ogive.logistic, "y ~ x", {"firth": True}),
    (ogive.logistic, "y ~ x", {"cov": "HC3", "offset": "u"}),
    (ogive.logistic, "y ~ x", {"cluster": ["site", "rater"]}),
    (ogive.logistic, "y ~ x + gappy", {"missing": "impute"}),
    (ogive.logistic, "y ~ x + gappy", SAMPLED),
    (ogive.logistic, "s ~ x", {"trials": "n", "cov": "HC0"}),
    (ogive.logistic, "f ~ x", {"baseline": "b", **FREQUENCY}),
    (ogive.logistic, "y ~ x + strata(site)", {}),
    (ogive.logistic, "y ~ x + (1 | site)", {"quadrature": 1}),
    (ogive.linear, "v ~ x + (1 | area / site)", {}),
    (ogive.linear, "v ~ s(x, k = 4)", {"offset": "u"}),
    (ogive.linear, "v ~ x | site", {}),
    (ogive.ordinal, "level ~ x + f", {"link": "probit", **FREQUENCY}),
    (ogive.ordinal, "level ~ x + gappy", {"cluster": "site"}),
]


def estimates(table):
    return np.column_stack([table["estimate"], table["std_error"]])


@pytest.mark.parametrize(("function", "formula", "options"), MODELS)
def test_each_model(function, formula, options):
    d = D.assign(n=4)
    table = function(formula, d, by="half", **options).table()
    alone = function(formula, d[d.half == 1], **options)
    assert_allclose(estimates(table[table.half == 1]), estimates(alone.table()))
    if "| site" not in formula or "(" in formula:
        found = alone.validate(2)
        assert (found.failed, found.separated) == (0, 0)
        assert np.isfinite(found.table().iloc[:, 1:]).all(axis=None)


@pytest.mark.parametrize(
    ("function", "formula"), [(ogive.logistic, "y ~ x"), (ogive.ordinal, "level ~ x")]
)
def test_a_group_of_a_survey_is_a_subpopulation(function, formula):
    d = D.assign(g=D.g.mask(D.site == 3, "p"), old=D.u > -1)
    fits = function(formula, d, by="g", subpopulation="old", **SURVEY)
    alone = function(formula, d, subpopulation=d.old & (d.g == "q"), **SURVEY)
    assert_allclose(estimates(fits.table().query("g == 'q'")), estimates(alone.table()))
    assert fits["q"].validate(3).corrected == alone.validate(3).corrected
    assert "clusters within strata" in repr(alone.validate(2))


X = D[["x", "u"]]
INPUTS = {
    "polars": ("y ~ x + u", pl.from_pandas(D), "g"),
    "lazy": ("y ~ x + u", pl.from_pandas(D).lazy(), "g"),
    "arrow": ("y ~ x + u", pa.table(D), "g"),
    "dict": ("y ~ x + u", D.to_dict("list"), D.g.tolist()),
    "records": ("y ~ x + u", D.to_dict("records"), "g"),
    "frame": (D[["x", "g", "u"]], D.y, "g"),
    "series": (X, D.y, D.g),
    "array": (X.to_numpy(), D.y.to_numpy(), D.g.to_numpy()),
    "lists": (X.to_numpy().tolist(), D.y.tolist(), D.g.tolist()),
    "sparse": (scipy.sparse.coo_array(X.to_numpy()), D.y.to_numpy(), pl.from_pandas(D.g)),
}


@pytest.mark.parametrize("kind", INPUTS)
def test_each_input(kind):
    first, second, by = INPUTS[kind]
    weighted = {"weights": D.w.to_numpy(), "weight_type": "frequency"}
    fits = ogive.logistic(first, second, by=by, **weighted)
    expected = ogive.logistic("y ~ x + u", D, by="g", **weighted)
    assert_allclose(estimates(fits.table()), estimates(expected.table()), 1e-5)
    ours, theirs = (own["r"].validate(3).table()["corrected"] for own in (fits, expected))
    assert_allclose(ours, theirs, 0, 1e-5)


def test_an_ordinal_fit_with_no_formula_keeps_its_columns_roles():
    options = {"cluster": "site", **FREQUENCY}
    ours = ogive.ordinal(D[["x", "site", "w"]], D.level, **options).validate(2)
    assert ours.corrected == pytest.approx(
        ogive.ordinal("level ~ x", D, **options).validate(2).corrected
    )


def test_rows_in_parts_are_refused(tmp_path):
    D.to_parquet(path := tmp_path / "d.parquet")
    with pytest.raises(ogive.InputError, match="by= needs the rows in memory"):
        ogive.logistic("y ~ x", ogive.scan(path), by="g")
    with pytest.raises(ogive.InputError, match="bootstrap needs the rows in memory"):
        ogive.logistic("y ~ x", ogive.scan(path)).validate()


def test_the_command(tmp_path, capsys):
    d = D[["x", "f", "g", "y"]].assign(y=D.y.mask(D.g == "s", D.x > 0).mask(D.index < 5))
    d.astype({"y": float}).to_csv(path := tmp_path / "d.csv", index=False)
    main(["fit", str(path), "--target", "y", "--by", "g", "--json"])
    printed = pd.DataFrame(json.loads(capsys.readouterr().out)["coefficients"])
    expected = ogive.logistic("y ~ x + f", pd.read_csv(path), by="g").table()
    assert_allclose(estimates(printed), estimates(expected), 1e-6)
    assert "Use --firth" in printed.note.iloc[-1]
    assert_allclose(estimates(ogive.fit(path, "y", by="g").table()), estimates(expected), 1e-6)
    with pytest.raises(ogive.InputError, match="out cannot be used with by"):
        ogive.fit(path, "y", by="g", out=tmp_path / "m.json")
