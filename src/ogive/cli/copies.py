"""What `ogive pool` and `ogive table` share: a statistical fit to a file, or to imputed copies."""

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any

from ogive.cli.main import in_flags, say
from ogive.cli.options import options_of
from ogive.errors import InputError
from ogive.inference.pooling.api import pool
from ogive.inference.regression import Regression
from ogive.job import inputs
from ogive.job.options import READING, Options
from ogive.job.running import run_job
from ogive.job.sources import Source

_MOST_COPIES = 1000


class Fitter:
    """Reads the data as `ogive fit` does. Each note is said once, however many fits give it."""

    def __init__(self, arguments: Namespace, resources: ExitStack, is_imputed: bool) -> None:
        self.resources, self.is_imputed = resources, is_imputed or bool(arguments.copies)
        self.source, self._said = Source(arguments.files), set[str]()
        self.options = options = options_of(arguments, Options)
        self._given = vars(options) | {"out": None, "folds": 0}
        self._given |= {} if options.firth else {"lambda_": 0}
        self._stacked: str | None = arguments.copies

    def check_outputs(self, paths: Sequence[Any]) -> None:
        inputs.check_outputs(paths, self.source.paths)

    def fit(self, formula: str | None) -> Regression:
        given = self._given | {"formula": formula}
        if not self.is_imputed:
            return self._one(given | {"data": self.source.paths})
        fits = []
        for name, own in self._copies():
            try:
                fits.append(self._one(given | own))
            except InputError as error:
                error.add_note(f"In {name}:")
                raise
        if len(fits) < 2:
            raise InputError(
                "Pooling needs 2 or more imputed copies. Give a file for each, or name the column "
                "that numbers them with --copies."
            )
        return pool(fits)

    def _one(self, given: dict[str, Any]) -> Regression:
        result = run_job(Options(**given), self.resources, in_flags)
        assert result.regression is not None
        for note in result.notes:
            self._note(note)
        return result.regression

    def _copies(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each one's name, and the options that give its rows."""
        if self._stacked is None:
            paths = self.source.paths
            if len(set(map(os.path.realpath, paths))) < len(paths):
                raise InputError("A file is given twice. Give each imputed copy once.")
            yield from ((path, {"data": path}) for path in paths)
            return
        column, frame = self._stacked_rows
        # The rows have been read, so only what says how to take each column is still needed.
        done = dict.fromkeys(READING) | {"numeric": ()}
        for (value,), rows in frame.partition_by(column, as_dict=True, include_key=False).items():
            if value in (0, "0") and frame[column].n_unique() > 2 and _has_more_gaps(rows, frame):
                self._note(f"{column} = 0 is the data before imputing, and was left out.")
            else:
                yield f"the copy where {column} is {value}", done | {"data": rows}

    def _note(self, note: str) -> None:
        if note not in self._said:
            self._said.add(note)
            say(note)

    @cached_property
    def _stacked_rows(self) -> tuple[str, Any]:
        options, scan = self.options, self.source.scan(inputs.file_options(self.options))
        column = inputs.column(str(self._stacked), scan.columns)
        coded, numeric = (
            inputs.columns(own, scan.columns) for own in (options.categorical, options.numeric)
        )
        scan.options = replace(scan.options, categorical=tuple(coded), numeric=tuple(numeric))
        scan.files.refuse_idle(scan.options)
        frame = scan.read(scan.columns)
        if frame[column].null_count() or frame[column].n_unique() > _MOST_COPIES:
            raise InputError(
                f"{column!r} must number the copies: at most {_MOST_COPIES:,} of them, with a "
                "value in every row. Is it the right column for --copies?"
            )
        return column, frame


def _has_more_gaps(rows: Any, whole: Any) -> bool:
    """Whether some column's missing values are all in these rows."""
    return any(0 < own.null_count() == whole[own.name].null_count() for own in rows)
