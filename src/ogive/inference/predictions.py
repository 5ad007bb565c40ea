"""A statistical fit's predictions, which are NaN wherever it has no answer."""

import warnings
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import scipy.sparse

from ogive.data.table import Table, is_missing
from ogive.errors import DataWarning, InputError
from ogive.features.encoding import Encoding
from ogive.fitting.reading import as_column
from ogive.inference.aliasing import NullSpace
from ogive.model.model import Model
from ogive.types import Array


@dataclass(eq=False, repr=False)
class Predictor(Model):
    """Gives NaN for the rows that the fit would have dropped, or that its data cannot determine.

    As a `Model` it also predicts for scans and Dask data, a part at a time.
    """

    encoding: Encoding = field(default_factory=Encoding)
    null: NullSpace | None = None

    @classmethod
    def of(cls, model: Model, encoding: Encoding, null: NullSpace | None) -> Predictor:
        own = {each.name: getattr(model, each.name) for each in fields(model)}
        return cls(**own, encoding=encoding, null=null)

    def _scores(self, data: Any, offset: Any) -> Array:
        inputs = self.schema.read(data, self.title)
        n, lacking = inputs.shape[0], self._lacking(inputs)
        if np.ndim(offset):
            offset = _offsets(offset, n)
            lacking |= np.isnan(offset).any(axis=1)
        if not lacking.any():
            return self._determined(inputs, offset)
        rows = np.flatnonzero(~lacking)
        z = np.full((n, len(self.coef)) if len(self.coef) > 1 else n, np.nan)
        if len(rows):
            offset = offset[rows] if np.ndim(offset) else offset
            try:
                z[rows] = self._determined(inputs[rows], offset)
            except InputError:
                if isinstance(inputs, Table):  # again, with the rows' places in the user's data
                    self.schema.explain_transforms(inputs[rows], rows)
                raise
        return z

    def _lacking(self, inputs: Any) -> Array:
        lacking, formula = np.zeros(inputs.shape[0], bool), self.encoding.formula
        if self.encoding.missing == "impute" or scipy.sparse.issparse(inputs):
            return lacking
        if not isinstance(inputs, Table):
            return np.asarray((inputs != inputs).sum(axis=1)) > 0
        columns = ((name, is_missing(inputs.column(name))) for name in self.schema.inputs)
        for _, flags in formula.gaps(inputs) if formula else columns:
            lacking |= flags
        return lacking

    def _determined(self, inputs: Any, offset: Any) -> Array:
        z = super()._scores(inputs, offset)
        if self.null is None or not (rows := self.null.moves_rows(self.schema, inputs)).any():
            return z
        message = (
            "The data cannot determine some of these predictions, so they are NaN. They lie in a "
            "cell that was empty, or break a relation that held between the columns. Merge "
            "levels, or drop the aliased terms."
        )
        warnings.warn(message, DataWarning, stacklevel=7)
        return np.where(rows, np.nan, np.asarray(z).T).T


def _offsets(offset: Any, n_rows: int) -> Array:
    """(rows, 1) or (rows, outputs), with NaN where missing."""
    columns = [offset] if np.ndim(offset) == 1 else np.asarray(offset).T
    tables = (Table({"offset": as_column(own, n_rows, "offset")}, n_rows) for own in columns)
    return np.column_stack([table.numbers("offset") for table in tables])
