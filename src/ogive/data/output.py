"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ogive.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a new file that takes the place of `path` only if all goes well."""
    if Path(path).is_char_device() or Path(path).is_fifo():  # a pipe cannot be replaced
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
        draft.unlink(missing_ok=True)


def require_writable(path: str | os.PathLike[str]) -> None:
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not Path(path).parent.is_dir():
        raise InputError(
            f"{path} cannot be written, as its folder does not exist. Create it first."
        )
