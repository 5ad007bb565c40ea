"""What to tell the user about a column whose values can all be read, but may not be comparable."""

from ogive.data.files.census import Census
from ogive.data.files.centuries import in_full, last_year_for
from ogive.errors import InputError


def assumed_century(name: str, census: Census, last: int, is_learned: bool) -> str:
    """A note, for a column whose two-digit years were read as no later than `last`."""
    cell = min(census.short_years.values())
    doubt = f"{cell.path}: In the column {name!r}, dates such as {cell.text!r} have no century."
    mend = "give the latest year that they could have as --last-year."
    if is_learned:
        years = [last - 99, last]
    elif last_year_for(census.short_years):
        years = [in_full(year, last) for year in census.short_years]
    else:
        raise InputError(f"{doubt} Write the years in full, or {mend}")
    return f"{doubt} They were taken to be from {min(years)} to {max(years)}. If not, {mend}"


def refuse_mixed_units(name: str, census: Census) -> None:
    """People often leave out a currency's sign, but 5.3 beside 5.3% could be a hundred times it."""
    cells = sorted(cell for unit, cell in census.units.items() if unit or "%" in census.units)
    if len(cells) > 1:
        one, other = cells[:2]
        raise InputError(
            f"{one.path}: The column {name!r} mixes units. Data row {one.row:,} has {one.text!r}, "
            f"and data row {other.row:,}{f' of {other.path}' * (other.path != one.path)} has "
            f"{other.text!r}. Write all its values in one unit."
        )
