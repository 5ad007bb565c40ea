"""Turn a column of text into values, once it is known how to read it."""

from collections.abc import Collection, Mapping

import polars as pl

from ogive.data.files import cells
from ogive.data.files.cells import CODE, DATE, LEVEL, NOTATIONS, NUMBER, STORED
from ogive.data.files.options import FileOptions
from ogive.data.files.parts import unnamed
from ogive.data.missing_codes import coded_as_missing
from ogive.data.values import as_days

# The readings that are neither a notation nor a kind. PLACES are levels of which one may be NA.
EMPTY, INTEGER, LABELS, PLACES = "empty", "integer", "labels", "places"


def convert(
    column: pl.Series, reading: str, options: FileOptions, labels: Mapping[str, str], last_year: int
) -> pl.Series:
    text = unnamed(column)
    if reading in (LEVEL, PLACES, LABELS):
        known = options.levels.get(column.name, ["NA"] if reading == PLACES else [])
        blank = [*(word for word in cells.NO_LEVEL if word not in known), *options.missing]
        bare = text.str.strip_chars()
        if spaced := [level for level in known if level and level.strip() not in ("", level)]:
            bare = text.zip_with(text.is_in(spaced), bare)  # a frame taught the model these
        values = _levels(bare, reading, blank, labels)
    elif reading in (*cells.PARSERS, EMPTY, INTEGER, CODE):
        values = _values(text, reading, options, last_year)
    else:
        values = text.str.strip_prefix(STORED)
    return values.alias(column.name)


def _values(text: pl.Series, reading: str, options: FileOptions, last_year: int) -> pl.Series:
    text = text.str.strip_chars()
    values = text.set(cells.are_missing(text, options.missing).fill_null(False), None)
    if reading == CODE:
        return _codes(values.str.strip_prefix(STORED), options.decimal)
    if reading in (EMPTY, INTEGER):
        return values.cast(pl.Int64, strict=False)
    if reading in NOTATIONS[NUMBER]:
        return cells.PARSERS[reading](values)
    distinct = values.unique().drop_nulls()
    if reading in NOTATIONS[DATE]:
        read = cells.as_dates(distinct, reading, last_year)
    else:
        read = cells.PARSERS[reading](distinct)
    if distinct.is_empty():
        return read.extend_constant(None, len(text))
    return values.replace_strict(distinct, read, default=None, return_dtype=read.dtype)


def _codes(text: pl.Series, decimal: str | None) -> pl.Series:
    """With a point for a decimal comma. Before three digits, only the user can say it is one."""
    if decimal == "." or not text.str.contains(",", literal=True).any():
        return text
    places = r"\d+" if decimal else r"\d\d?|\d{4,}"
    return text.str.replace(rf"^([-+]?\d+),({places})$", "$1.$2")


def _levels(
    text: pl.Series, reading: str, blank: list[str], labels: Mapping[str, str]
) -> pl.Series:
    text = text.set(text.is_in(blank).fill_null(False), None)
    if labels:
        text = text.replace(dict(labels))
    if reading != LABELS:
        return text.str.strip_prefix(STORED)
    codes = sorted(labels, key=cells.code_value)
    return text.cast(pl.Enum(list(dict.fromkeys(map(labels.__getitem__, codes)))))


def without_missing(frame: pl.DataFrame, missing: Collection[str]) -> pl.DataFrame:
    """Blank the user's own missing values in columns that have their types already."""
    if not missing:
        return frame
    found = {s.name: _are_among(unnamed(s), missing) for s in frame}
    return frame.with_columns(
        pl.select(pl.when(~own).then(frame[name])).to_series().alias(name)
        for name, own in found.items()
        if own.any()
    )


def _are_among(values: pl.Series, words: Collection[str]) -> pl.Series:
    if values.dtype.is_numeric():
        numbers = values if values.dtype.is_float() else values.cast(pl.Float64)
        return pl.Series(coded_as_missing(numbers.to_numpy(), words))
    if values.dtype in (pl.Date, pl.Datetime):  # such as 9999-12-31
        return pl.Series(coded_as_missing(as_days(values.to_numpy()), words, "date"))
    if values.dtype in (pl.String, pl.Categorical, pl.Enum):
        return values.cast(pl.String).is_in(list(words))
    return pl.Series([False])
