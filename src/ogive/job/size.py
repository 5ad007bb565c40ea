"""How much memory the job would take if it held all the rows of some files."""

import os

from ogive.data.files.scanning import Scan
from ogive.data.files.tables import naming, open_bytes

# Bytes. A number takes 8, but 24 in a column that has gaps: as read, filled in, and its indicator.
_FOR_A_VALUE = 16
_FOR_A_ROW = 200  # its fold, its weights and its scores
_FOR_TEXT = 10  # for each byte of free text: the text, its counts of words, and its tf-idf
_FOR_OTHER_FORMATS = 15  # for each byte of a file that does not tell how many rows it has
_COMPRESSION = 4  # a usual ratio for a table
_PACKED = (".gz", ".bz2", ".xz", ".zip", ".zst")
_PROBE = 1 << 20  # bytes, which show how long a line is


def size_in_memory(scan: Scan, n_columns: int) -> float:
    """In bytes, roughly. A pipe has no size, so it counts for nothing."""
    paths = list(filter(os.path.isfile, scan.paths))
    size = sum(
        os.path.getsize(path) * (_COMPRESSION if scan.is_parquet or path.endswith(_PACKED) else 1)
        for path in paths
    )
    if scan.is_parquet:
        n_rows: float = scan.count_rows()
    elif scan.files.kind == "text" and paths:
        n_rows = size * _lines_per_byte(paths[0])
    else:
        return _FOR_OTHER_FORMATS * size
    text = _FOR_TEXT * size if scan.options.text else 0
    return n_rows * (_FOR_A_VALUE * n_columns + _FOR_A_ROW) + text


def _lines_per_byte(path: str) -> float:
    with naming(path), open_bytes(path) as file:
        start = file.read(_PROBE)
    return max(start.count(b"\n"), start.count(b"\r"), 1) / max(len(start), 1)
