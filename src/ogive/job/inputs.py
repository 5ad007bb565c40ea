"""Turn the names that a user gave into columns, levels, and files that are safe to write."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ogive.data.files.options import FileOptions
from ogive.data.output import require_writable
from ogive.data.table import Column, Levels, Table
from ogive.errors import InputError, Message, Option, listed, nearest
from ogive.features.inputs import folded
from ogive.job.options import READING, Reading


def file_options(options: Reading) -> FileOptions:
    given = {name: getattr(options, name) for name in READING}
    given["missing"] = tuple(map(str, given["missing"]))
    if options.separator in ("tab", "\\t"):
        given["separator"] = "\t"
    return FileOptions(**given)


def column(given: str | int, known: Sequence[str]) -> str:
    """By its name, its name in another case, or its position from 1 (or from -1, the last)."""
    if (name := str(given)) in known:
        return name
    if len(alike := [own for own in known if folded(own) == folded(name)]) == 1:
        return alike[0]
    if re.fullmatch(r"-?\d+", name):
        if not 1 <= abs(int(name)) <= len(known):
            raise InputError(f"There is no column {name}. Positions run from 1 to {len(known)}.")
        if int(name) > 0 and {"0", "1"} <= set(known):  # a position would be taken for a name
            raise InputError(f"There is no column {name}. The columns are {listed(known)}.")
        return known[int(name) - (int(name) > 0)]
    raise InputError(f"There is no column {name!r}. {nearest(name, known)}")


def columns(lists: Any, known: Sequence[str]) -> list[str]:
    names = (
        name for own in map(str, lists) for name in ([own] if own in known else own.split(","))
    )
    return list(dict.fromkeys(column(name, known) for name in names))


class Target:
    """A column, or a test on columns such as "claims > 0"."""

    def __init__(self, text: str, known: Sequence[str], option: str = "target") -> None:
        self.formula = None
        if text not in known and "~" in text:
            raise InputError(
                Message("{} is one column. Give a formula as `formula=`.", Option(option))
            )
        if text not in known and re.search(r"[<>]|[=!]=|^I\(|^(np\.)?(log|sqrt)\w*\(", text):
            from ogive.features.formula import Formula

            self.formula = Formula.parse(f"I({text}) ~ 1", known)
            if self.formula.outcome_is_learned:
                raise InputError(
                    Message(
                        "{} cannot use a summary such as median(). Write its value.", Option(option)
                    )
                )
        self.name = text if self.formula else column(text, known)
        names = self.formula.outcome_inputs if self.formula else [text]
        self.columns = [column(name, known) for name in names]

    def read(self, table: Table) -> Column:
        if self.formula is None:
            return table.column(self.name)
        values = self.formula.outcome_values(table)[0]
        return values if isinstance(values, Levels) or (values % 1).any() else values.astype(int)


def respelled(column: Column, spelling: Mapping[str, str] | None) -> Column:
    if not spelling or not isinstance(column, Levels):
        return column
    index: dict[str, int] = {}
    codes = [index.setdefault(spelling.get(name, name), len(index)) for name in column.names]
    return Levels(
        np.r_[codes, -1].astype(column.codes.dtype)[column.codes], list(index), column.ordered
    )


def check_outputs(outputs: Sequence[Any], inputs: Sequence[str]) -> None:
    """Before any work is done."""
    taken = ["/dev/stdin" if path == "-" else path for path in inputs]
    for output in map(os.fspath, filter(None, outputs)):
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
