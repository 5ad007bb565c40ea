"""Prediction warns of data that is far from the training data, and of nothing else."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive.cli.main import main


def customers(seed, n=3000):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 70, n),
            "months": rng.choice(
                [6, 12, 24, 36, 48, 60, 72], n, p=[0.04, 0.04, 0.1, 0.2, 0.2, 0.4, 0.02]
            ),
            "income": rng.lognormal(4.8, 0.5, n).round(2),
            "debt": (rng.random(n) < 0.2) * rng.lognormal(7, 1, n).round(),
            "wealth": rng.lognormal(9, 2, n),
            "weight": rng.normal(75, 12, n),
            "change": rng.standard_t(4, n),
            "visits": rng.poisson(0.4, n),
            "flag": rng.integers(0, 2, n),
            "job": rng.choice(["fixed", "free", "none"], n),
            "joined": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
        }
    )
    frame.loc[rng.random(n) < 0.08, "income"] = np.nan
    frame.loc[rng.random(n) < 0.01, "job"] = None
    return frame, (frame.age / 20 - 2 + rng.logistic(size=n) > 0).astype(int)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("drift") / "model.json"
    ogive.LogisticRegression(missing="impute").fit(*customers(0)).model_.save(path)
    return ogive.load(path)


def drifted(model, data):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        model.predict(data)
    return {name for own in seen for name in own.message.columns}


def swapped(a, b):
    return lambda d: d.rename(columns={a: b, b: a})


@pytest.mark.parametrize("rows", [150, 5000])
@pytest.mark.parametrize(
    ("change", "columns"),
    [
        (lambda d: d.assign(income=d.income * 1000), {"income"}),
        (lambda d: d.assign(income=d.income * 12), {"income"}),
        (lambda d: d.assign(income=d.income / 1000), {"income"}),
        (lambda d: d.assign(debt=d.debt * 1000), {"debt"}),
        (lambda d: d.assign(debt=d.debt / 1000), {"debt"}),
        (lambda d: d.assign(change=d.change / 1000), {"change"}),
        (lambda d: d.assign(weight=d.weight * 2.2), {"weight"}),
        (lambda d: d.assign(weight=d.weight.mask(d.index % 3 == 0, -999)), {"weight"}),
        (lambda d: d.assign(age=0), {"age"}),
        (lambda d: d.assign(age=np.nan), {"age"}),
        (lambda d: d.assign(income=np.nan, job=None), {"income", "job"}),
        (lambda d: d.assign(joined=pd.Timestamp("1970-01-02")), {"joined"}),
        (swapped("income", "wealth"), {"income", "wealth"}),
        (swapped("age", "weight"), {"age", "weight"}),
    ],
)
def test_each_accident_names_its_columns(model, change, columns, rows):
    assert drifted(model, change(customers(1, rows)[0])) == columns


@pytest.mark.parametrize("training", [40, 300, 20_000])
def test_new_rows_like_the_old_are_seldom_remarked_on(training):
    alarms = []
    for seed in range(4):
        model = ogive.LogisticRegression(missing="impute").fit(*customers(seed, training)).model_
        new = customers(seed + 100, 2000)[0].dropna(subset="job")
        alarms += [drifted(model, new.sample(n, random_state=seed)) for n in (1, 2, 5, 12, 40, 900)]
    assert sum(map(bool, alarms)) <= (training < 100) * 2


def test_a_subgroup_a_later_year_and_a_case_tried_many_ways_are_not_drift(model):
    new = customers(1)[0]
    assert not drifted(model, new[(new.age < 25) & (new.debt == 0) & (new.job == "free")])
    assert not drifted(model, new.assign(joined=new.joined + pd.Timedelta(days=900)))
    assert not drifted(model, new.assign(income=new.income * 1.3))
    assert not drifted(model, new.loc[[new.weight.idxmax()] * 50].assign(age=range(20, 70)))


def test_one_row(model):
    row = customers(1)[0].dropna().iloc[0].to_dict()
    assert not drifted(model, row | {"income": None, "job": None})
    assert drifted(model, row | {"income": 125_000}) == {"income"}


def test_arrays_and_rows_without_weight():
    frame, y = customers(0)
    X, weight = frame[["age", "weight"]].to_numpy(), np.arange(len(y)) % 2
    X[weight == 0] *= 1000
    model = ogive.LogisticRegression().fit(X, y, weight)
    assert not drifted(model, X[1:2])
    assert drifted(model, X[1:2] * [1, 1000]) == drifted(model, X[1::2] * [1, 1000]) == {"x1"}


@pytest.mark.parametrize("rows", [30, 200, 3000])
def test_the_file_holds_no_extremes(rows, tmp_path):
    frame, y = customers(0, rows)
    ogive.LogisticRegression().fit(frame[["weight"]], y).model_.save(tmp_path / "m.json")
    stored = np.array(json.loads((tmp_path / "m.json").read_text())["profile"]["quantiles"])
    assert frame.weight.nsmallest(2).max() < stored.min()
    assert stored.max() < frame.weight.nlargest(2).min()


def test_a_sorted_file_is_judged_as_a_whole(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("m.json")
    new = customers(1, 6000)[0].sort_values("weight")
    for folder, frame in {"same": new, "pounds": new.assign(weight=new.weight * 2.2)}.items():
        (tmp_path / folder).mkdir()
        for k, start in enumerate([0, 20, 5980]):
            frame[start : [20, 5980, 6000][k]].to_parquet(f"{folder}/{k}.parquet")
    assert main(["predict", "m.json", "same", "--out", "p.csv"]) == 0
    assert not drifted(model, ogive.scan("same"))
    assert not capsys.readouterr().err
    assert drifted(model, ogive.scan("pounds")) == {"weight"}
    with warnings.catch_warnings(action="always"):
        assert main(["predict", "m.json", "pounds", "--out", "p.csv"]) == 0
    assert capsys.readouterr().err.count("'weight'") == 1


def test_text_in_another_language():
    texts = ["good value", "bad value", "good service", "bad service"] * 10
    model = ogive.LogisticRegression(text=["review"]).fit({"review": texts}, [1, 0] * 20)
    assert not drifted(model, {"review": ["very good", "not bad", "so so", "poor service"]})
    assert drifted(model, {"review": ["очень хорошо", "плохо", "很好", "mauvais"]}) == {"review"}
