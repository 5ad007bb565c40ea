"""Progress on a terminal."""

import math
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Any

from ogive.data.progress import watching

DELAY = 0.7  # seconds of work before anything is shown
_LEAST_TO_JUDGE = 0.5  # seconds: the pace of less than this says little


@dataclass(frozen=True)
class Line:
    """One piece of work. Times are `monotonic`'s."""

    name: str
    start: float
    share: float | None = None  # that is done, if the work has told
    end: float | None = None  # if the pace so far holds

    def advanced(self, share: float, now: float) -> Line:
        spent = now - self.start
        end = self.start + spent / share if share and spent >= _LEAST_TO_JUDGE else None
        return Line(self.name, self.start, share, end)

    def times(self, now: float) -> str:
        if self.end is None or self.end <= now:
            return _duration(now - self.start)
        return f"{_duration(now - self.start)}, about {_duration(math.ceil(self.end - now))} left"


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{int(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


class Display:
    """A line for the stage, and one for any pass over streamed rows. Rich draws it on a timer."""

    def __init__(self) -> None:
        self.whole = Line("Starting", monotonic())
        self.in_pass: Line | None = None
        self.passes, self.done = 0, 0.0

    def stage(self, name: str) -> None:
        self.whole, self.in_pass, self.done = Line(name, monotonic()), None, 0.0

    def advance(self, done: float, total: float) -> None:
        if done < self.done / 2:  # it has begun again, as when a file must be read twice
            self.stage(self.whole.name)
        self.done = done
        self.whole = self.whole.advanced(min(done / total, 1), monotonic())

    def advance_pass(self, done: float, total: float) -> None:
        line, now = self.in_pass, monotonic()
        if line is None or line.share == 1:
            self.passes += 1
            line = Line(f"Pass {self.passes:,} over the rows", now)
        self.in_pass = line.advanced(min(done / total, 1), now)

    def __rich__(self) -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        table, now = Table.grid(padding=(0, 1)), monotonic()
        for line in filter(None, (self.whole, self.in_pass)):
            bar = ProgressBar(None if line.share is None else 1, line.share or 0, width=20)
            share = "" if line.share is None else f"{line.share:4.0%}"
            table.add_row(line.name, bar, share, line.times(now))
        return table


@contextmanager
def showing_progress(wanted: bool = True) -> Iterator[None]:
    """On standard error, only if that is a terminal and the work is long. It leaves no trace."""
    if not (wanted and sys.stderr and sys.stderr.isatty()):
        yield
        return
    display, shown = Display(), []

    def appear() -> None:
        from rich.console import Console
        from rich.live import Live

        shown.append(
            Live(display, console=Console(stderr=True), transient=True, redirect_stdout=False)
        )
        shown[0].start(refresh=True)

    timer = threading.Timer(DELAY, appear)
    timer.start()
    try:
        with watching(display):
            yield
    finally:
        timer.cancel()
        timer.join()
        for live in shown:
            live.stop()
