"""Results on standard output, and progress on a terminal."""

import json
import math
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ogive.inference.layout import for_console, paragraph
from ogive.inference.summary import coefficient_columns
from ogive.model.model import Model


def print_blocks(blocks: Sequence[Sequence[str]]) -> None:
    print(for_console(blocks))


def wrapped(heading: str, names: Sequence[str], most: int = 60) -> list[str]:
    rest = f" and {len(names) - most:,} more" * (len(names) > most)
    return paragraph(f"{', '.join(names[:most])}{rest}: {heading}")


def as_rows(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def model_as_json(model: Model) -> dict[str, Any]:
    facts = {
        "kind": model.kind,
        "target": model.target,
        "classes": model.classes.tolist(),
        "threshold": model.threshold,
    }
    return facts | model.about | {"coefficients": as_rows(coefficient_columns(model))}


def as_json(value: Any) -> str:
    def plain(own: Any) -> Any:
        if isinstance(own, dict):
            return {key: plain(inner) for key, inner in own.items()}
        if isinstance(own, list):
            return list(map(plain, own))
        own = own.item() if isinstance(own, np.generic) else own
        return None if isinstance(own, float) and not math.isfinite(own) else own

    return json.dumps(plain(value), indent=1, default=str)


class Progress:
    """A bar on standard error, which appears only on a terminal and only if the work is long."""

    def __init__(self, wanted: bool = True) -> None:
        self.wanted = wanted
        self.bar: Any = None
        self.name, self.steps = "", 0
        self.timer = threading.Timer(0.7, self._appear)

    def __enter__(self) -> "Progress":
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
