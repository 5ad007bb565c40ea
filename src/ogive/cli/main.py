"""Run a command. A user's mistake ends in one message and a non-zero status."""

import codecs
import errno
import io
import os
import re
import signal
import sys
import warnings
from importlib import import_module
from typing import Any, TextIO

from ogive.cli.options import parse
from ogive.data.renumbering import ROW
from ogive.errors import Either, InputError, Option, Row, message_of, printable

# The library's messages name its Python options.
_FLAGS = {
    r"\bInput X contains": "The data has",
    r"firth=True": "--firth",
    r"add a penalty with LogisticRegression|Add a penalty \(a finite C\)": "use a --lambda above 0",
    r"pass categorical=\[(.+?)\](?= (?:if|for) a factor)": r"add --categorical \1",
    r"Correct it or make it None": "Correct or blank it",
    r"missing='impute'": "--impute",
    r"weight_type='(\w+)'": r"--weight-type \1",
    r"\b(cov|ci|solver)='([\w-]+)'": r"--\1 \2",
    r"set standardize=True, or leave learning_rate at 'auto'": "or leave out --learning-rate",
    r"\bmax_iter\b(?!')": "--max-iter",
    r"^The '(\w+)' parameter": lambda match: (
        "--"
        + match[1]
        .replace("_", "-")
        .replace("n-jobs", "jobs")
        .replace("hidden-layer-sizes", "hidden")
    ),
    r"use ogive\.(Ridge|linear)": "use --task linear",
    r"or lower C": "or raise --lambda",
}
_WRITE_ERRORS = (errno.EPIPE, errno.ENOSPC, errno.EFBIG, errno.EDQUOT, errno.EBADF)
_SPELLINGS = str.maketrans({"λ": "lambda", "χ": "chi", "−": "-", "≤": "<=", "≥": ">="})
_unsaid: list[str] = []


def _flag(option: Option) -> str:
    name, value = option
    if (name, value) == ("missing", "impute"):
        return "--impute"
    name = {"n_jobs": "jobs", "hidden_layer_sizes": "hidden"}.get(name, name)
    flag = "--" + "no-" * (value is False) + name.rstrip("_").replace("_", "-")
    if isinstance(value, list):
        value = ",".join(map(repr, value))
    return flag if value is None or value is ... or isinstance(value, bool) else f"{flag} {value}"


def _spelled(message: object) -> str:
    own = message_of(message).replacing(Either, lambda words: words.job).replacing(Option, _flag)
    return own.replacing(Row, lambda row: f"in data row {row.place + 1:,}")


def say(message: object) -> None:
    """A note that cannot be given does not stop the work, but the status shows it."""
    text = _spelled(message)
    for pattern, flag in _FLAGS.items():
        text = re.sub(pattern, flag, text)  # type: ignore[call-overload]
    try:
        if sys.stderr is None:
            raise BrokenPipeError
        print(f"ogive: {printable(text)}", file=sys.stderr, flush=True)
    except OSError:
        _unsaid.append(text)
        _abandon(sys.stderr)


def _counted_from_one(message: object) -> str:
    return re.sub(ROW, lambda row: f"in data row {int(row[1]) + 1:,}", _spelled(message))


def _abandon(stream: TextIO | None) -> None:
    """Otherwise Python tries again to flush it on exit, and prints a traceback."""
    if stream is not None:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def _spell(error: Any) -> tuple[str, int]:
    """For a console that lacks some characters."""
    text = error.object[error.start : error.end].translate(_SPELLINGS)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def _terminated(*_: Any) -> None:
    raise KeyboardInterrupt  # so that no half-written file is left


def _run(arguments: list[str] | None) -> None:
    try:
        options = parse(arguments)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(_counted_from_one(message))
            import_module(f"ogive.cli.{options.command}").run(options)
    finally:
        sys.stdout.flush()


def main(arguments: list[str] | None = None) -> int:
    _unsaid.clear()
    try:
        _run(arguments)
    except (InputError, ImportError) as error:
        say(_counted_from_one(error))
    except OSError as error:
        if error.filename is None and error.errno in _WRITE_ERRORS:
            _abandon(sys.stdout)
            if isinstance(error, BrokenPipeError):  # the reader has had enough, as with `| head`
                return 141  # what a shell reports for a program that SIGPIPE ended
            error.filename = "Standard output"
        say(f"{error.filename}: {error.strerror}." if error.filename else error)
    except MemoryError:
        say("There is not enough memory. Try --stream, or fewer columns.")
    except KeyboardInterrupt:
        return 130
    else:
        return 1 if _unsaid else 0
    return 1


def script() -> int:
    signal.signal(signal.SIGTERM, _terminated)
    if sys.stdout is None:  # it was closed, so printing must fail and not pass unseen
        sys.stdout = open(os.open(os.devnull, os.O_RDONLY), "w")  # noqa: SIM115
    elif isinstance(raw := sys.stdout.buffer, io.RawIOBase):  # which may write only a part
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), sys.stdout.encoding)
    codecs.register_error("spell", _spell)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(errors="spell")  # type: ignore[union-attr]
    return main()
