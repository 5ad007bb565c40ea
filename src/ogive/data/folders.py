"""List the files in a folder."""

from collections.abc import Iterator
from pathlib import Path


def files_under(folder: Path, hidden: str = ".", above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """In order, through linked folders too, but not names that start with a `hidden` character.

    A link back to a folder that holds it is not followed. A broken link is listed, so that its
    reader can name it.
    """
    above = (*above, folder.resolve())
    for path in sorted(own for own in folder.iterdir() if own.name[0] not in hidden):
        if not path.is_dir():
            yield path
        elif not any(own.is_relative_to(path.resolve()) for own in above):
            yield from files_under(path, hidden, above)
