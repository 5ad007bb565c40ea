"""In-memory, streamed and Dask fits agree, however the rows are partitioned."""

import json
import os
from itertools import pairwise

import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest
from dask import delayed
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_promise, problem, table

import ogive
from ogive import InputError, LogisticRegression
from ogive.cli.main import main

pytestmark = [
    pytest.mark.xdist_group("cluster"),
    pytest.mark.filterwarnings("ignore::ogive.UnseenLevelWarning"),
]

FRAME, LABELS = table(rows=1200, classes=3)
FRAME = FRAME.assign(y=LABELS, two=(LABELS == "yes") * 1, w=np.arange(1200) % 4).sort_values(
    "y", ignore_index=True
)
FRAME.loc[:40, "region"] = "island"  # this level, and each class, is in only some partitions
FRAME.loc[:40:3, "two"] = 1
FRAME.loc[500:520, "income"] = np.nan
INPUTS = ["income", "region", "age", "shop", "member", "joined"]
OPTIONS = {"missing": "impute", "standardize": True}
FITS = {
    "binary": (LogisticRegression(class_weight="balanced", **OPTIONS), "two"),
    "multinomial": (LogisticRegression(**OPTIONS), "y"),
    "ovr": (LogisticRegression(multi_class="ovr", **OPTIONS), "y"),
    "lasso": (LogisticRegression(l1_ratio=1, **OPTIONS), "two"),
    "ridge": (ogive.Ridge(**OPTIONS), "two"),
    "leave-one-out": (ogive.RidgeCV([1, 30, 1000], **OPTIONS), "two"),
    "folds": (ogive.LogisticRegressionCV(Cs=[0.01, 0.3], **OPTIONS), "two"),
}


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        distributed.LocalCluster(silence_logs=50, **options) as cluster,
        distributed.Client(cluster) as own,
    ):
        yield own


@pytest.fixture(params=["parquet", "csv", "dask"])
def split(request, tmp_path):
    """Cut a frame at random places, with an empty part and a part of one row."""

    def cut(frame, seed):
        ends = np.sort(
            [0, 0, 1, len(frame), *np.random.default_rng(seed).integers(0, len(frame), 3)]
        )
        parts = [frame.iloc[a:b] for a, b in pairwise(ends)]
        if request.param == "dask":
            request.getfixturevalue("client")
            return dd.from_delayed(list(map(delayed, parts)), meta=frame.iloc[:0])
        for k, part in enumerate(parts):
            getattr(part, f"to_{request.param}")(tmp_path / f"{k}.{request.param}", index=False)
        return ogive.scan(tmp_path / "*")

    return cut


@pytest.mark.parametrize("name", FITS)
def test_fits_agree(name, split):
    model, y = FITS[name]
    frame = FRAME[[*INPUTS, y, "w"]]
    whole = model.fit(frame, y, "w").model_
    scores, data = getattr(model, "scores_", 0), split(frame, len(name))
    assert model.fit(data, y, "w").converged_
    assert model.coef_names_ == whole.names
    assert_allclose(
        np.asarray(model.model_.decision_function(data)), whole.decision_function(frame), atol=4e-4
    )
    assert_allclose(getattr(model, "scores_", 0), scores, atol=1e-5)


@pytest.mark.parametrize("options", [{}, {"cov": "HC3"}, {"cluster": "shop"}])
def test_standard_errors_agree(options, split):
    whole, parts = (
        ogive.logistic("two ~ log(income) + region + member * age", data, **options)
        for data in (FRAME, split(FRAME, 1))
    )
    assert parts.n_dropped == 21
    for method in ("table", "margins"):
        assert_allclose(
            getattr(parts, method)()["std_error"], getattr(whole, method)()["std_error"], rtol=1e-5
        )


def test_separation_is_found_across_partitions(split):
    with pytest.warns(ogive.SeparationWarning):
        LogisticRegression(C=np.inf).fit(
            split(FRAME[["age", "w"]].assign(y=FRAME.age > 9 * FRAME.w + 30), 2), "y"
        )


def test_a_tall_fit_takes_at_most_six_passes(tmp_path):
    X, y, _ = problem(0, 600_000, 8)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet(tmp_path / "tall.parquet")
    data = ogive.scan(tmp_path / "tall.parquet")
    assert_promise(LogisticRegression().fit(data, "y"), X, y)
    assert data.passes <= 6


def test_bad_files_are_named(tmp_path, monkeypatch):
    frame = FRAME[["age", "two"]]
    frame.to_parquet(tmp_path / "a.parquet")
    for other, words in [
        (frame.assign(more=1), "disagree"),
        (frame.assign(age="old"), "one type"),
        (frame.assign(age=np.nan), "NaN"),
    ]:
        other.to_parquet(tmp_path / "b.parquet")
        with pytest.raises(InputError, match=f"b.parquet.*{words}"):
            LogisticRegression().fit(ogive.scan(tmp_path), "two")
    (tmp_path / "b.parquet").write_bytes((tmp_path / "a.parquet").read_bytes()[:-20])
    with pytest.raises(InputError, match="b.parquet is damaged"):
        LogisticRegression().fit(ogive.scan(tmp_path), "two")
    monkeypatch.setattr(
        "ogive.estimators.shared._show_progress",
        lambda *_: frame[:9].to_parquet(tmp_path / "a.parquet"),
    )
    with pytest.raises(InputError, match="a.parquet changed"):
        LogisticRegression(verbose=1).fit(ogive.scan(tmp_path / "a.parquet"), "two")


def test_dask_arrays_and_lazy_predictions(client):
    X, y, _ = problem(1, 3000, classes=3)
    lazy = da.from_array(X, ((1000, 0, 1999, 1), 3))
    model = LogisticRegression().fit(lazy, da.from_array(y, 700))
    assert_promise(model, X, y)
    assert isinstance(model.predict(lazy), da.Array)
    assert_array_equal(model.predict(lazy).compute(), model.predict(X))
    assert_allclose(model.predict_proba(lazy).compute(), model.predict_proba(X))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_command_line_on_a_cluster(client, suffix, tmp_path, capsys):
    getattr(FRAME[[*INPUTS, "y"]], f"to_{suffix}")(tmp_path / f"f.{suffix}", index=False)
    results = []
    for more in ([], ["--scheduler", client.scheduler.address]):
        assert (
            main(
                [
                    "fit",
                    str(tmp_path / f"f.{suffix}"),
                    "--target",
                    "y",
                    "--lambda",
                    "2",
                    "--json",
                    *more,
                ]
            )
            == 0
        )
        results.append(
            [row["estimate"] for row in json.loads(capsys.readouterr().out)["coefficients"]]
        )
    assert_allclose(*results, rtol=1e-3, atol=1e-5)


def test_a_worker_killed_during_a_fit(client, monkeypatch):
    X, y, _ = problem(2, 5000)
    data = da.from_array(X, 500), da.from_array(y, 500)
    undisturbed, victims = LogisticRegression().fit(*data), list(client.run(os.getpid).values())[:1]

    def kill(iteration, _):
        if iteration == 1:
            os.kill(victims.pop(), 9)

    monkeypatch.setattr("ogive.estimators.shared._show_progress", kill)
    assert_array_equal(LogisticRegression(verbose=1).fit(*data).coef_, undisturbed.coef_)
    assert not victims
    client.wait_for_workers(2)


def test_each_pass_is_a_task_group_of_its_own():
    # In one shared group, Dask would soon run them away from their partitions.
    from distributed.utils import key_split_group

    from ogive.data.sources.dask import _task

    first, second = (
        [task(k).key for k in range(2)] for task in (_task(abs, "pass"), _task(abs, "pass"))
    )
    assert len(set(map(key_split_group, first))) == 1
    assert key_split_group(first[0]) != key_split_group(second[0])
