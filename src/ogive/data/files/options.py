"""What a user or a model may say about a file, where the file itself does not tell."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ogive.errors import InputError, Message

MAX_COLUMNS = 100_000
PART_VALUES = 3_000_000  # in one part of a file that is not text


@dataclass(frozen=True)
class Conventions:
    """How a model's training files were written. They settle what a later file leaves open."""

    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    missing: tuple[str, ...] = ()
    last_years: dict[str, int] = field(default_factory=dict)  # by column, for two-digit years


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
    numeric: tuple[str, ...] = ()  # columns of amounts, whatever their zeros or labels
    header_rows: int | None = None
    last_year: int | None = None  # the latest that two digits may stand for

    # What a fitted model expects.
    kinds: Mapping[str, str] = field(default_factory=dict)
    levels: Mapping[str, Collection[str | None]] = field(default_factory=dict)
    training: Conventions = field(default_factory=Conventions)

    def __post_init__(self) -> None:
        for name, choices in (("decimal", (".", ",")), ("dates", ("dmy", "mdy"))):
            if (value := getattr(self, name)) not in (None, *choices):
                raise InputError(f"{name} must be {choices[0]!r} or {choices[1]!r}, not {value!r}.")
        if self.separator is not None and len(self.separator.encode()) != 1:
            template = "`separator` must be one plain character or 'tab', not {!r}."
            raise InputError(Message(template, self.separator))
        if self.header_rows is not None and (self.header_rows < 1 or self.header is False):
            raise InputError(Message("`header_rows` must be 1 or more, without `header=False`."))
        for year in (self.last_year, *self.training.last_years.values()):
            if year is not None and year not in range(1099, 10_000):
                template = "`last_year` must be a year such as 2030, not {!r}."
                raise InputError(Message(template, year))
        if both := set(self.numeric) & {*self.categorical, *self.text}:
            raise InputError(Message("{!r} cannot be both `numeric` and a factor.", min(both)))
        try:
            "".encode(self.encoding or "ascii")
        except LookupError:
            raise InputError(
                f"There is no encoding {self.encoding!r}. Some are utf-8, cp1251, gbk and sjis."
            ) from None


def require_narrow(width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            f"It has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Use svmlight for wide data."
        )
