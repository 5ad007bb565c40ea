"""Long work shows how far it has come, on a terminal and nowhere else."""

import gzip
import io
import sys
import threading
from pathlib import Path

import pytest
from reference import table

from ogive.cli.progress import Display, Line
from ogive.data import progress

FRAME, LABELS = table(rows=300)
ROWS = FRAME.assign(bought=LABELS).to_csv(index=False)
FIT = ("--target", "bought", "--out", "m.json")


class Recorder(dict):
    """By stage, the shares that were told. Those of passes are under None."""

    def __bool__(self):
        return True

    def stage(self, name):
        self.shares = self.setdefault(name, [])

    def advance(self, done, total):
        self.shares.append(done / total)

    def advance_pass(self, done, total):
        self.setdefault(None, []).append(done / total)


class Terminal(io.StringIO):
    def isatty(self):
        return True


class AtOnce(threading.Timer):
    def start(self):
        self.function()

    def join(self):
        pass


def test_the_time_left_follows_the_pace():
    line = Line("Reading", start=100).advanced(0.25, now=110)
    assert line.times(110) == "10 s, about 30 s left"
    assert line.times(125) == "25 s, about 15 s left"
    assert line.times(150) == "50 s"
    assert line.advanced(0.02, now=112).times(112) == "12 s, about 10 min left"
    assert Line("Reading", start=100).advanced(0.25, now=100.1).end is None


def test_passes_are_counted():
    display = Display()
    for done in (5, 10, 5):
        display.advance_pass(done, 10)
    assert (display.in_pass.name, display.in_pass.share) == ("Pass 2 over the rows", 0.5)


def test_each_long_stage_tells_its_share(ogive, monkeypatch):
    monkeypatch.setattr("ogive.data.files.decoding.HEAD", 2000)
    monkeypatch.setattr("ogive.data.files.decoding.CHUNK", 100_000)
    Path("a.csv").write_text(ROWS + ROWS.partition("\n")[2] * 20)  # more than a buffer holds
    Path("b.csv.gz").write_bytes(gzip.compress(ROWS.encode()))
    with progress.watching(told := Recorder()):
        ogive("fit", "a.csv", *FIT)
        ogive("predict", "m.json", "*.csv*", "--out", "p.tsv")
    for stage in ("Reading", "Predicting"):
        assert told[stage] == sorted(told[stage])
        assert 0 < told[stage][0] < told[stage][-1] == 1
    assert 0 < told["Choosing the penalty"][0] < told["Choosing the penalty"][-1] < 1
    with progress.watching(told := Recorder()):
        ogive("fit", "a.csv", *FIT, "--stream", "--lambda", 1, "--folds", 0)
    assert 0 < told[None][0] < told[None][-1] == 1


@pytest.mark.parametrize(
    ("screen", "options", "shown"),
    [(Terminal, (), True), (Terminal, ("--json",), False), (io.StringIO, (), False)],
)
def test_where_it_shows(ogive, monkeypatch, screen, options, shown):
    Path("a.csv").write_text(ROWS)
    with monkeypatch.context() as patch:
        patch.setenv("TERM", "xterm")
        patch.setattr(threading, "Timer", AtOnce)
        patch.setattr(sys, "stderr", errors := screen())
        assert "\x1b" not in ogive("fit", "a.csv", *FIT, "--lambda", 1, *options).out
    assert ("Starting" in errors.getvalue()) == shown
