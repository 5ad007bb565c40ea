"""What `ogive.logistic` makes of its outcome, its indexes and its options."""

import json
from dataclasses import replace
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit

import ogive
from ogive import InputError
from ogive.cli.main import main
from ogive.inference import analysis

DATA = pd.read_csv(Path(__file__).parents[2] / "examples/patients.csv")
ORDERED = DATA[["age"]].assign(
    status=pd.Categorical(np.where(DATA.sick, "case", "control"), ["unused", "control", "case"]),
    grade=pd.Categorical(DATA.grade, ["c", "a", "b"], ordered=True),
)


def scanned(frame, folder):
    for k, rows in enumerate(np.array_split(np.arange(len(frame)), 3)):
        frame.iloc[rows].to_parquet(folder / f"{k}.parquet", index=False)
    return ogive.scan(folder)


def with_enums(frame, _):
    enums = {name: pl.Enum(list(frame[name].cat.categories)) for name in ("status", "grade")}
    return pl.from_pandas(frame).cast(dict.fromkeys(enums, pl.String)).cast(enums)


def on_dask(frame, _):
    return dd.from_pandas(frame.reset_index(drop=True), npartitions=3)


@pytest.mark.parametrize(
    "container",
    [lambda d, _: d, lambda d, _: pa.Table.from_pandas(d), with_enums, scanned, on_dask],
)
def test_a_categorical_outcome_keeps_its_order(container, tmp_path):
    data = container(ORDERED.sort_values("status", ascending=False), tmp_path)
    found = ogive.logistic("status ~ age", data)
    assert list(found.model.classes) == ["control", "case"]
    assert_allclose(found.model.coef, ogive.logistic("sick ~ age", DATA).model.coef, rtol=1e-5)
    many = ogive.logistic("grade ~ age", data)
    expected = ogive.logistic("grade ~ age", DATA, baseline="c").table()
    assert list(many.table()["outcome"]) == list(expected.outcome)
    assert_allclose(many.table()["estimate"], expected.estimate, rtol=1e-5)
    assert "not ordinal" in str(many)


def test_positive_overrules_the_order_and_estimators_sort():
    assert ogive.logistic("status ~ age", ORDERED, positive="control").model.classes[1] == "control"
    assert ogive.logistic("status ~ age", ORDERED, baseline="case").model.classes[1] == "control"
    estimator = ogive.LogisticRegression().fit(ORDERED[["age"]], ORDERED.status)
    assert list(estimator.classes_) == ["case", "control"]


@pytest.mark.parametrize("strength", ["0", "1"])
def test_the_command_keeps_the_order(strength, tmp_path, capsys):
    ORDERED.to_parquet(path := tmp_path / "d.parquet")
    main(["fit", str(path), "--target", "status", "--lambda", strength, "--json"])
    assert json.loads(capsys.readouterr().out)["classes"] == ["control", "case"]


@pytest.mark.parametrize("container", [scanned, on_dask])
def test_shares_are_found_in_any_part(container, tmp_path):
    data = DATA[["age", "trials"]].assign(share=DATA.hits / DATA.trials)
    data.loc[:150, "share"] = data.share.round()
    data.loc[100:103, "age"] = np.nan
    options = {"weights": "trials", "weight_type": "frequency"}
    found, expected = (
        ogive.logistic("share ~ age", own, **options) for own in (container(data, tmp_path), data)
    )
    assert "Missing: 'age' in 4" in str(found)
    for method in ("table", "margins"):
        for column in ("estimate", "std_error"):
            assert_allclose(*(getattr(own, method)()[column] for own in (found, expected)), 1e-5)


@pytest.mark.parametrize("name", ["y", "weights", "offset", "cluster", "trials"])
def test_indexes_must_agree(name):
    inputs = {"y": DATA.hits, "weights": DATA.w, "offset": DATA["shift"]}
    inputs |= {"cluster": DATA.clinic, "trials": DATA.trials}

    def fit(y, **others):
        return ogive.logistic(DATA[["age"]], y, weight_type="frequency", **others).model.coef

    shuffled = inputs[name].sample(frac=1, random_state=0)
    with pytest.raises(InputError, match=rf"indexes of X and {name} .*{name}.loc\[X.index\]"):
        fit(**inputs | {name: shuffled})
    assert_array_equal(fit(**inputs | {name: shuffled.loc[DATA.index]}), fit(**inputs))


def test_dask_parts_must_agree_and_predictions_keep_the_index():
    X, y = on_dask(DATA[["age"]], None), on_dask(DATA.sick, None)
    new = DATA.sample(5, random_state=0)
    assert list(ogive.logistic(X, y).predict(new, "confidence").index) == list(new.index)
    with pytest.raises(InputError, match="indexes of X and y"):
        ogive.logistic(X.map_partitions(lambda part: part.sort_values("age")), y)


@pytest.mark.parametrize("y", ["sick", "grade", "score"])
def test_results_by_row_keep_the_index(y):
    data = DATA.assign(age=DATA.age.mask(DATA.index % 7 == 0)).rename(index="r{}".format)
    method = ogive.linear if y == "score" else ogive.logistic
    found, other = (method(f"{y} ~ age", own) for own in (data, data[::-1]))
    new = data.dropna().sample(50, random_state=0)
    predictions = found.predict(data.dropna())
    assert_allclose(found.predict(new), predictions.loc[new.index])
    intervals = found.predict(new, "confidence")
    if y == "grade":
        intervals = intervals.pivot(columns="outcome", values="estimate")
    assert_allclose(intervals.get("estimate", intervals).loc[new.index], predictions.loc[new.index])
    for name in ["residuals", "leverage", "cooks_distance"][: 1 if y == "grade" else 3]:
        values = getattr(found, name)()
        assert list(values.index) == list(data.dropna().index)
        assert_allclose(getattr(other, name)().loc[values.index], values, rtol=1e-4)
    with pytest.raises(InputError, match="indexes of data and offset"):
        found.predict(new, offset=new["shift"].sort_index())


def test_a_dot_leaves_out_the_columns_that_have_other_roles():
    data = DATA[["hits", "age", "trials", "w", "shift", "clinic"]]
    roles = {"trials": "trials", "weights": "w", "offset": "shift", "cluster": "clinic"}
    assert ogive.logistic("hits ~ .", data, weight_type="sampling", **roles).model.names == ["age"]


def test_a_lazy_frame_is_collected_once():
    rng, eager = np.random.default_rng(0), pl.from_pandas(DATA[["sick", "age"]])
    calls = []

    def shuffle(frame):
        calls.append(1)
        return frame[rng.permutation(len(frame))]

    lazy = eager.lazy().map_batches(shuffle)
    found = ogive.logistic("sick ~ age", lazy)
    assert_allclose(found.model.coef, ogive.logistic("sick ~ age", eager).model.coef, rtol=1e-6)
    assert len(found.predict(lazy, "confidence")) == len(eager)
    assert len(calls) == 2


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("sick ~ age", {"penalty_factor": {"age": 2}}, "voids"),
        ("sick ~ age", {"standardize": True}, "voids"),
        ("sick ~ age", {"clusters": "clinic"}, "Did you mean cluster="),
        ("sick ~ age", {"sample_weight": "w"}, "Use weights="),
        ("sick ~ age", {"strata": "race"}, "as a factor"),
        ("sick ~ age", {"zzz": 1}, "The options are baseline, .* weights"),
        ("sick ~ age", {"positive": 1, "baseline": 1}, "both"),
        ("sick ~ age", {"firth": True, "solver": "lbfgs"}, "left out with firth"),
        ("sick ~ age", {"firth": True, "cluster": "clinic"}, "only classical"),
        ("sick ~ age - 1", {"fit_intercept": True}, "fit_intercept"),
        ("grade ~ age", {"firth": True}, "needs two classes"),
        ("hits ~ age", {"trials": "trials", "positive": 0}, "share of successes"),
        ("hits ~ age", {"trials": "trials", "baseline": 1}, "share of successes"),
        ("age ~ race", {}, "taken as a class. For an amount, use ogive.linear"),
        ("score ~ age", {"positive": 1}, "needs an outcome of classes"),
        ("score ~ age", {"firth": True}, "needs an outcome of classes"),
    ],
)
def test_an_option_is_used_or_refused(formula, options, message):
    with pytest.raises(InputError, match=message):
        (ogive.linear if formula.startswith("score") else ogive.logistic)(formula, DATA, **options)


def test_a_model_may_be_only_its_offset():
    given, shifted = (ogive.logistic(f"sick ~ {k} + offset(shift)", DATA) for k in (0, 1))
    expected = 2 * np.logaddexp(0, DATA["shift"] * (1 - 2 * DATA.sick)).sum()
    assert_allclose(given.deviance, expected)
    assert_allclose(ogive.compare(given, shifted).statistic[1], expected - shifted.deviance)
    assert given.table().empty
    assert all("Deviance" in str(own) for own in (given, shifted))


def test_firths_limits_where_the_penalty_has_the_curvature():
    rng = np.random.default_rng(5)
    X = rng.normal(size=(15, 4))
    y = X @ [1, 2, 3, 4] > 0
    design = np.column_stack([np.ones(len(X)), X])

    def cost(b):
        z = design @ b
        information = (design.T * expit(z) * expit(-z)) @ design
        return np.logaddexp(0, z * (1 - 2 * y)).sum() - np.linalg.slogdet(information)[1] / 2

    table = ogive.logistic(X, y, firth=True).table()
    best = table["estimate"].to_numpy()

    def profile(j, value):
        starts = np.outer([0, 1, 2, 4], np.delete(best, j))  # there are several local optima
        return min(minimize(lambda b: cost(np.insert(b, j, value)), own).fun for own in starts)

    ratios = [
        2 * (profile(j, table[end][j]) - cost(best))
        for j in range(5)
        for end in ("ci_low", "ci_high")
    ]
    assert_allclose(ratios, 3.84146, rtol=1e-3)


def test_firths_fit_keeps_its_status():
    with pytest.warns(ogive.ConvergenceWarning, match="Firth's fit failed to converge in 1"):
        found = ogive.logistic("sick ~ age + dose", DATA, firth=True, max_iter=1)
    assert str(found.warning) in str(found.summary("wald"))
    assert str(analysis.FirthFitter(found.fitted.problem).fit(np.inf, 0).warning) == str(
        found.warning
    )


@pytest.mark.parametrize(
    ("formula", "message"),
    [("sick ~ age + I(2 * age)", "aliased columns"), ("sick ~ age + offset(shift)", "null")],
)
def test_a_fit_for_the_statistics_keeps_its_status(formula, message, monkeypatch):
    control = analysis.Control
    monkeypatch.setattr(analysis, "Control", lambda *given: replace(control(*given), max_iter=0))
    with pytest.warns(ogive.ConvergenceWarning, match=message):
        ogive.logistic(formula, DATA)


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_a_blank_label_is_missing(container):
    y = container(DATA.smoke.mask(DATA.index == 5, " ").tolist())
    assert ogive.logistic(DATA[["age"]], y).n_dropped == 1
    with pytest.raises(InputError, match="row 5"):
        ogive.LogisticRegression().fit(DATA[["age"]], y)
