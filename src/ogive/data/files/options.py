"""What a user may say about a file, where the file itself does not tell."""

from dataclasses import dataclass

MAX_COLUMNS = 100_000


@dataclass(frozen=True)
class FileOptions:
    separator: str | None = None
    header: bool | None = None
    decimal: str | None = None  # "." or ","
    dates: str | None = None  # "dmy" or "mdy"
    encoding: str | None = None
    missing: tuple[str, ...] = ()  # more spellings of a missing value
    categorical: tuple[str, ...] = ()  # columns that may mix numbers and words
    text: tuple[str, ...] = ()  # columns to keep exactly as they are written
    sheet: str | None = None
