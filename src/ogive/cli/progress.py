"""Progress on a terminal."""

import sys
import threading
from typing import Any

from ogive.job.progress import Progress


class ProgressBar(Progress):
    """A bar on standard error, which appears only on a terminal and only if the work is long."""

    def __init__(self, wanted: bool = True) -> None:
        self.wanted = wanted
        self.bar: Any = None
        self.name, self.steps = "", 0
        self.timer = threading.Timer(0.7, self._appear)

    def __enter__(self) -> ProgressBar:
        if self.wanted and sys.stderr.isatty():
            self.timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.timer.cancel()
        if self.timer.is_alive():
            self.timer.join()
        if self.bar is not None:
            self.bar.stop()

    def _appear(self) -> None:
        from rich import progress
        from rich.console import Console

        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TimeElapsedColumn(),
        )
        bar = progress.Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
        )
        self.task = bar.add_task(self.name, total=None)
        bar.start()
        self.bar = bar

    def stage(self, name: str) -> None:
        self.name, self.steps = name, 0
        self._show(name)

    def tick(self, steps: int = 1) -> None:
        self.steps += steps
        self._show(f"{self.name}: {self.steps:,} done")

    def _show(self, text: str) -> None:
        if self.bar is not None:
            self.bar.update(self.task, description=text)
