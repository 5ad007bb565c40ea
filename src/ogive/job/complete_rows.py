"""Leave out the rows of a file that a statistical fit would have dropped."""

from collections.abc import Iterator, Sequence

import polars as pl

from ogive.data.files.parts import Part
from ogive.data.files.scanning import Scan
from ogive.job.scoring import BatchPredictor


class CompleteRows(BatchPredictor):
    """A row that lacks a value keeps its place, so that messages count rows as the file does.

    It borrows a complete row's inputs, and has nothing beside them, so it is not scored.
    """

    dropped = lent = 0  # rows in all, and those in the parts that had any to borrow from

    def _needed(self) -> list[str]:
        schema = self.model.schema
        if schema.terms is None:
            return schema.inputs
        names = [number.name for number in schema.numbers if number.fill is None]
        if len(names) < len(schema.numbers) or self.model.about.get("lambda"):
            return names  # the fit filled gaps, and a factor's get its mean effect
        return names + [factor.name for factor in schema.factors if None not in factor.exact]

    def frames(
        self, scan: Scan, beside: Sequence[str], as_written: bool
    ) -> Iterator[tuple[Part, pl.DataFrame, pl.DataFrame]]:
        needed = self._needed()
        for part, own, extra in super().frames(scan, beside, as_written):
            columns = own.select(needed).with_columns(pl.selectors.float().fill_nan(None))
            if not needed or not any(columns.null_count().row(0)):
                yield part, own, extra
                continue
            whole = columns.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
            self.dropped += len(whole) - int(whole.sum())
            if whole.any():
                self.lent += len(whole) - int(whole.sum())
                rows = pl.when(whole).then(pl.int_range(len(whole)))
                lent = own.select(pl.all().gather(rows.fill_null(whole.arg_max())))
                yield part, lent, extra.select(pl.all().gather(rows))
