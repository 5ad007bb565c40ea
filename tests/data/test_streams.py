"""Folds share a stream's passes, and parts that are kept on disk change nothing."""

import errno
import os
import tempfile
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import table

import ogive
from ogive.data.files.store import PartStore, Place
from ogive.data.sources.lockstep import in_lockstep, served


@pytest.fixture
def folder(tmp_path):
    frame, y = table(rows=3000)
    frame = frame.assign(y=y).drop(columns="shop")
    (tmp_path / "data").mkdir()
    for k in range(3):
        frame[1000 * k : 1000 * (k + 1)].to_parquet(tmp_path / "data" / f"{k}.parquet")
    return tmp_path / "data"


def validated(folder, folds=3):
    data = ogive.scan(folder)
    model = ogive.LogisticRegressionCV(Cs=[0.01, 1], cv=folds, standardize=True).fit(data, "y")
    return model, data.passes


def test_more_folds_take_no_more_passes(folder):
    assert validated(folder, 10)[1] <= validated(folder, 2)[1] + 2


@pytest.mark.parametrize("gaps", [False, True])
def test_a_streamed_job_gives_the_model_from_memory(folder, gaps, monkeypatch):
    monkeypatch.setattr("ogive.selection.scouting._LARGE", 0)
    monkeypatch.setattr("ogive.selection.folds._HELD_VALUES", 9000)  # so that it scores a sample
    monkeypatch.setattr("ogive.data.files.store._MAPPED_FROM", 1000)
    frame, y = table(rows=3000)
    frame = frame.assign(y=y, income=frame.income.mask(gaps & (np.arange(3000) % 7 == 0)))
    frame.to_parquet(path := folder.parent / "all.parquet", row_group_size=700)
    whole, parts = (ogive.fit(path, "y", stream=own) for own in (False, True))
    assert whole.lambda_ == parts.lambda_
    assert_allclose(*(own.model.predict_proba(frame) for own in (whole, parts)), atol=1e-4)


@pytest.mark.parametrize("fault", ["little room", "a failed write"])
def test_a_full_disk_only_costs_time(folder, fault, monkeypatch):
    expected, write = validated(folder)[0], PartStore._write

    def fail_later(store, *rest):
        if store.spans:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(store, *rest)

    if fault == "little room":
        monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=60_000))
    else:
        monkeypatch.setattr(PartStore, "_write", fail_later)
    monkeypatch.setattr(PartStore, "__iter__", lambda _: pytest.fail("it read an unfinished store"))
    assert_allclose(validated(folder)[0].scores_, expected.scores_, atol=1e-12)


@pytest.mark.skipif(os.name != "posix", reason="Windows deletes the file when it is closed")
def test_a_store_is_private_and_has_no_name(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    store, values = PartStore(10, after=0), np.arange(10_000.0)
    store.begin_pass()
    store.place = Place("a.csv", 0, 10)
    store(values)
    store.end_pass(is_complete=True)
    status = os.fstat(store.file.fileno())
    assert (status.st_nlink, status.st_mode & 0o077, os.listdir(tmp_path)) == (0, 0, [])
    next(iter(store))[1][:] = 0  # a pass cannot change what the next one reads
    assert_array_equal(next(iter(store))[1], values)


@pytest.mark.parametrize("failing", ["job", "pass"])
def test_an_error_ends_every_fit_in_lockstep(failing):
    rounds, threads = [], threading.active_count()

    def serve(requests):
        rounds.append(requests)
        if failing == "pass" and len(rounds) == 2:
            raise KeyboardInterrupt
        return requests

    def job(k):
        for step in range(k + 1):
            assert served((k, step), serve) == (k, step)
            if (k, step) == (2, 1):
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        in_lockstep(job, range(4), serve)
    assert rounds == [[(k, 0) for k in range(4)], [(k, 1) for k in range(1, 4)]]
    assert threading.active_count() == threads
