"""Run a command. A user's mistake ends in one message and a non-zero status."""

import codecs
import errno
import io
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import Any, TextIO

from ogive.cli.options import flag_of, parse
from ogive.errors import InputError, Option, printable
from ogive.job.wording import in_python

_WRITE_ERRORS = (errno.EPIPE, errno.ENOSPC, errno.EFBIG, errno.EDQUOT, errno.EBADF)
_SPELLINGS = str.maketrans({"λ": "lambda", "χ": "chi", "−": "-", "≤": "<=", "≥": ">="})
_unsaid: list[str] = []


def in_flags(message: object) -> str:
    """An error, a warning or a note, with its options as they are typed on a command line."""
    return str(in_python(message).replacing(Option, flag_of))


def say(message: object) -> None:
    """A note that cannot be given does not stop the work, but the status shows it."""
    text = in_flags(message)
    try:
        if sys.stderr is None:
            raise BrokenPipeError
        print(f"ogive: {printable(text)}", file=sys.stderr, flush=True)
    except OSError:
        _unsaid.append(text)
        _abandon(sys.stderr)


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


def _run(arguments: list[str] | None) -> int | None:
    """A command may give a status of its own."""
    try:
        parsed = parse(arguments)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(message)
            return import_module(f"ogive.cli.{parsed.command}").run(parsed)
    finally:
        sys.stdout.flush()


def main(arguments: list[str] | None = None) -> int:
    _unsaid.clear()
    try:
        status = _run(arguments)
    except (InputError, ImportError) as error:
        for message in (*getattr(error, "__notes__", ()), error):
            say(message)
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
        return status or (1 if _unsaid else 0)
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
