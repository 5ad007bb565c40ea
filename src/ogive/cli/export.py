"""`ogive export`."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from ogive.cli.main import say
from ogive.data.output import replacing
from ogive.data.values import level_name
from ogive.errors import InputError
from ogive.job.inputs import check_outputs
from ogive.model.file import load

_OF_SQL = ("dialect", "table", "keep", "reasons", "towards")
_OF_SCORECARDS = ("points", "odds", "pdo", "bad")


def run(arguments: Namespace) -> None:
    out, to = arguments.out, arguments.to
    check_outputs([out], [arguments.model])
    arguments.keep = tuple(name for names in arguments.keep for name in names.split(",")) or None
    of_sql, of_card = _given(arguments, _OF_SQL), _given(arguments, _OF_SCORECARDS)
    is_sql = Path(out).suffix.lower() == ".sql" if out else "dialect" in of_sql
    if to == "scorecard":
        _refuse({"towards": arguments.towards}, "--to scorecard, whose reasons are the points lost")
        table = "a scorecard's table. For its SQL, end the name in --out with .sql"
        _refuse({} if is_sql else of_sql, table, "")
    else:
        _refuse(of_card | (of_sql if to == "onnx" else {}), f"--to {to}")
    model = load(arguments.model)
    if to == "sql":
        _write((model.to_sql(**of_sql) + "\n").encode(), out)
    elif to == "scorecard":
        card = model.scorecard(**of_card)
        if out and not is_sql:
            card.save(out)
        else:
            _write((card.to_sql(**of_sql) + "\n" if is_sql else card.to_csv()).encode(), out)
        scale = f"Scores run from {card.lowest:,} to {card.highest:,}"
        mend = " If that is the wrong class, add --bad." * ("bad" not in of_card)
        say(f"{scale}, and low ones stand for {level_name(card.bad)!r}.{mend}")
    elif out is None and sys.stdout.isatty():
        raise InputError("ONNX is not text. Name a file with --out.")
    else:
        _write(model.to_onnx().SerializeToString(), out)


def _write(content: bytes, out: str | None) -> None:
    if out is None:
        sys.stdout.buffer.write(content)
        return
    with replacing(out) as file:
        file.write(content)


def _given(arguments: Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _refuse(given: dict[str, Any], setting: str, mend: str = " Leave it out.") -> None:
    for name, value in given.items():
        if value is not None:
            raise InputError(f"--{name} cannot be used with {setting}.{mend}")
