"""Turn the names on a command line into files and columns."""

import os
import re
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ogive.data.files.options import FileOptions
from ogive.data.files.paths import find_files
from ogive.data.files.tables import naming, open_bytes
from ogive.data.output import require_writable
from ogive.data.table import Column, Levels, Table
from ogive.errors import InputError, nearest
from ogive.features.inputs import folded
from ogive.features.pictures import SUFFIXES

MAX_SPARSE_COLUMNS = 50_000_000
SVMLIGHT = {".svm", ".svmlight", ".libsvm"}


def file_options(options: Namespace) -> FileOptions:
    separator = "\t" if options.separator in ("tab", "\\t") else options.separator
    return FileOptions(
        separator,
        options.header,
        options.decimal,
        options.dates,
        options.encoding,
        tuple(options.missing),
        sheet=options.sheet,
        header_rows=options.header_rows,
        last_year=options.last_year,
    )


def column(name: str, known: Sequence[str]) -> str:
    """By its name, its name in another case, or its position from 1 (or from -1, the last)."""
    if name in known:
        return name
    if len(alike := [own for own in known if folded(own) == folded(name)]) == 1:
        return alike[0]
    if re.fullmatch(r"-?\d+", name):
        if not 1 <= abs(int(name)) <= len(known):
            raise InputError(f"There is no column {name}. Positions run from 1 to {len(known)}.")
        return known[int(name) - (int(name) > 0)]
    raise InputError(f"There is no column {name!r}. {nearest(name, known)}")


def columns(lists: Sequence[str], known: Sequence[str]) -> list[str]:
    names = (name for own in lists for name in ([own] if own in known else own.split(",")))
    return list(dict.fromkeys(column(name, known) for name in names))


class Target:
    """A column, or a test on columns such as "claims > 0"."""

    def __init__(self, text: str, known: Sequence[str]) -> None:
        self.formula = None
        if text not in known and re.search(r"[<>]|[=!]=|^I\(|^(np\.)?(log|sqrt)\w*\(", text):
            from ogive.features.formula import Formula

            self.formula = Formula.parse(f"I({text}) ~ 1", known)
            if self.formula.outcome_is_learned:
                raise InputError("--target cannot use a summary such as median(). Write its value.")
        self.name = text if self.formula else column(text, known)
        self.columns = (
            [column(name, known) for name in self.formula.outcome_inputs]
            if self.formula
            else [self.name]
        )

    def read(self, table: Table) -> Column:
        if self.formula is None:
            return table.column(self.name)
        values = self.formula.outcome_values(table)[0]
        return values if isinstance(values, Levels) or (values % 1).any() else values.astype(int)


def are_pictures(path: str) -> bool:
    found = find_files(path) if os.path.isdir(path) else [path]
    return any(Path(own).suffix.lower() in SUFFIXES for own in found)


def is_svmlight(path: str) -> bool:
    if SVMLIGHT & {suffix.lower() for suffix in Path(path).suffixes}:
        return True
    if not os.path.isfile(path):
        return False
    with naming(path), open_bytes(path) as file:
        return bool(
            re.match(
                rb"(#.*\n)*[-+.\deE]+( qid:\d+)?( +\d+:[-+.\deE]+)+ *(#.*)?\r?\n",
                file.read(1 << 18),
            )
        )


def read_svmlight(path: str) -> tuple[Any, Any]:
    """Column j is always index j, so that files agree whether or not they use index 0."""
    from sklearn.datasets import load_svmlight_file

    with naming(path), open_bytes(path) as file:
        X, y = load_svmlight_file(file, zero_based=True)
        if X.shape[1] > MAX_SPARSE_COLUMNS:
            raise InputError(
                f"It has {X.shape[1]:,} features, and the limit is {MAX_SPARSE_COLUMNS:,}."
            )
    return X, y if (y % 1).any() else y.astype(int)


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str]) -> None:
    """Before any work is done."""
    taken = ["/dev/stdin" if path == "-" else path for path in inputs]
    for output in filter(None, outputs):
        require_writable(output)
        for other in taken:
            exists = os.path.isfile(output) and os.path.isfile(other)
            if os.path.realpath(output) == os.path.realpath(other) or (
                exists and os.path.samefile(output, other)
            ):
                raise InputError(
                    f"{output} is also an input or another output, and would be overwritten. "
                    "Choose another name."
                )
        taken.append(output)
