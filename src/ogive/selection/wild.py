"""Former names, until their callers have moved."""

from ogive.selection.outlier_rows import NO_OUTLIERS as NONE
from ogive.selection.outlier_rows import SAMPLE_ROWS, numbers_in
from ogive.selection.outlier_rows import OutlierRows as WildRows
from ogive.selection.outlier_rows import find_outlier_rows as wild_rows

WildRows.spared = WildRows.excluded_from  # type: ignore[attr-defined]
__all__ = ["NONE", "SAMPLE_ROWS", "WildRows", "numbers_in", "wild_rows"]
