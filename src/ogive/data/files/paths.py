"""Find the files that a name stands for, and the columns that their folders give."""

import glob
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ogive.data.folders import files_under
from ogive.errors import InputError

# Spark's markers, Excel's locks and SAS's catalogues
_NOT_DATA = re.compile(r"_[^=]*$|~\$|.*\.sas7bcat$")


def find_files(source: Any) -> list[str]:
    if not isinstance(source, str | os.PathLike):
        return [path for own in source for path in find_files(own)]
    path = os.fspath(source)
    if path == "-" or (os.path.exists(path) and not os.path.isdir(path)):
        return [path]
    matches = [path] if os.path.isdir(path) else glob.glob(os.path.expanduser(path), recursive=True)
    found = [own for match in matches for own in _within(match)]
    # A file that links lead to several times counts once, and by its own name if it has one here.
    found.sort(key=lambda own: (os.path.realpath(own) != os.path.abspath(own), len(own), own))
    distinct = {os.path.realpath(own): own for own in reversed(found)}
    if not distinct:
        raise InputError(f"There is no file {path}. Check the name and the folder.")
    return sorted(distinct.values())


def _within(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    try:
        found = list(files_under(Path(path)))
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from None
    return [str(own) for own in found if not any(map(_NOT_DATA.match, own.relative_to(path).parts))]


def partition_values(path: str) -> dict[str, str | None]:
    """What folders such as region=north say of every row under them."""
    pairs = (folder.partition("=") for folder in Path(path).parent.parts)
    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, equals, value in pairs
        if name and equals
    }
