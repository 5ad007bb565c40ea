"""Run a command. A user's mistake ends in one message and a non-zero status."""

import os
import re
import signal
import sys
import warnings
from importlib import import_module
from typing import Any

from ogive.cli.options import parse
from ogive.errors import InputError, printable

# The library's messages name its Python options.
_FLAGS = {
    r"firth=True": "--firth",
    r"add a penalty with LogisticRegression|Add a penalty \(a finite C\)": "use a --lambda above 0",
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
    r"use ogive\.Ridge": "use --task linear",
    r"or lower C": "or raise --lambda",
}


def say(message: object) -> None:
    text = str(message)
    for pattern, flag in _FLAGS.items():
        text = re.sub(pattern, flag, text)  # type: ignore[call-overload]
    print(f"ogive: {printable(text)}", file=sys.stderr, flush=True)


def _terminated(*_: Any) -> None:
    raise KeyboardInterrupt  # so that no half-written file is left


def main(arguments: list[str] | None = None) -> int:
    try:
        options = parse(arguments)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(message)
            import_module(f"ogive.cli.{options.command}").run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has had enough, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, ImportError) as error:
        say(error)
        return 1
    except OSError as error:
        say(f"{error.filename}: {error.strerror}." if error.filename else error)
        return 1
    except MemoryError:
        say("There is not enough memory. Try --stream, or fewer columns.")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def script() -> int:
    signal.signal(signal.SIGTERM, _terminated)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    return main()
