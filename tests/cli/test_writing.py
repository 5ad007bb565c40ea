"""A write that fails never ends with the status 0, and names the user's own file."""

import io
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from ogive import LogisticRegression
from ogive.cli.main import main, script

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.filterwarnings("default::UserWarning")

PREDICT = ["predict", "m.json", "new.csv"]
COMMANDS = [PREDICT, ["show", "m.json"], ["export", "m.json", "--to", "sql"], ["--help"]]


@pytest.fixture(autouse=True)
def _files(ogive):
    frame = pl.DataFrame({"g": ["≥65", "<65"] * 500, "y": np.arange(1000) % 3 == 0})
    LogisticRegression().fit(frame, "y").model_.save("m.json")
    frame.write_csv("new.csv")


@contextmanager
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w", encoding="utf-8") as stream:
        yield stream


@pytest.mark.parametrize("arguments", COMMANDS)
def test_a_reader_that_has_had_enough(arguments, monkeypatch, capsys):
    with closed_pipe() as stream:
        monkeypatch.setattr(sys, "stdout", stream)
        assert main(arguments) == 141
    assert not capsys.readouterr().err


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", COMMANDS)
def test_full_standard_output(arguments, monkeypatch, capsys):
    with open("/dev/full", "w", encoding="utf-8") as stream:
        monkeypatch.setattr(sys, "stdout", stream)
        assert main(arguments) == 1
    assert capsys.readouterr().err == "ogive: Standard output: No space left on device.\n"


def test_a_note_that_cannot_be_given(monkeypatch):
    Path("new.csv").write_text("g\n<65\nunknown\n")
    with closed_pipe() as stream:
        monkeypatch.setattr(sys, "stderr", stream)
        assert main([*PREDICT, "--out", "p.csv"]) == 1
    assert pl.read_csv("p.csv")["unseen"].to_list() == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([*PREDICT, "--out", "out.csv"], "ogive: out.csv: File too large."),
        ([*PREDICT, "--out", "out.parquet"], "ogive: out.parquet: File too large."),
        (["export", "m.json", "--to", "sql", "--out", "out.sql"], "ogive: out.sql: File too"),
        (["fit", "new.csv", "--target", "y", "--stream", "--out", "out.json"], "set TMPDIR"),
    ],
)
def test_a_file_that_cannot_be_finished(ogive, arguments, words):
    Path(arguments[-1]).write_text("kept")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        ogive(*arguments, fails=words)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Path(arguments[-1]).read_text() == "kept"
    assert len(os.listdir()) == 3


def test_a_windows_1252_console(monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(sys, "argv", ["ogive", "show", "m.json"])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(printed := io.BytesIO(), "cp1252"))
    monkeypatch.setattr(sys, "stderr", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert script() == 0
    assert b">=65" in printed.getvalue()
