"""Write a file whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ogive.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a new file that takes the place of `path` only if all goes well."""
    try:
        with _replacing(path) as file:
            yield file
    except OSError as error:
        # Whatever failed, the user knows only their own name for the file.
        if error.errno is None or (error.filename and not str(error.filename).endswith(".part")):
            raise
        raise OSError(error.errno, os.strerror(error.errno), os.fspath(path)) from None


@contextmanager
def _replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    if _is_stream(path):
        with open(path, "wb") as stream:
            yield stream
        return
    final = Path(path).resolve()
    require_writable(path)
    draft = final.with_name(f".{final.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            if final.exists():
                shutil.copymode(final, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)
    finally:
        if draft.exists():
            draft.unlink()


def _is_stream(path: str | os.PathLike[str]) -> bool:
    """A pipe or a terminal cannot be replaced."""
    return Path(path).is_char_device() or Path(path).is_fifo()


def require_writable(path: str | os.PathLike[str]) -> None:
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not Path(path).parent.is_dir():
        raise InputError(
            f"{path} cannot be written, as its folder does not exist. Create it first."
        )
    final = Path(path).resolve()
    if not _is_stream(path):
        for own, what in ((final, "it"), (final.parent, "its folder")):
            if own.exists() and not os.access(own, os.W_OK):
                raise InputError(f"{path} cannot be written, as {what} is read-only.")


@contextmanager
def temporary_space() -> Iterator[None]:
    """For writes to a temporary file, whose failure is no fault of the user's files."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"A working copy of the data cannot be written in {tempfile.gettempdir()} "
            f"({error.strerror}). Make room there, or set TMPDIR to another folder."
        ) from None
