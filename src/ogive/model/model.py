"""The one type of fitted model under every interface."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ogive.data.arrays import explain_bad_values
from ogive.data.block import TILE_VALUES, ranges
from ogive.features.schema import Schema
from ogive.model import links
from ogive.types import Array

Kind = Literal["binomial", "multinomial"]


@dataclass(slots=True, eq=False)
class Model:
    """A fitted model. `coef` has a row for each output, in the columns' original units."""

    kind: Kind
    schema: Schema
    coef: Array
    intercept: Array
    classes: Array
    title: str = "the model"  # what messages call it

    def decision_function(self, data: Any) -> Array:
        """The margins: a vector for one output, otherwise a column for each."""
        z = self.margins(self.schema.transform(data, self.title))
        return z[:, 0] if z.shape[1] == 1 else z

    def predict_proba(self, data: Any) -> Array:
        """A column of probabilities for each of `classes`."""
        return links.probabilities(self.kind, self.decision_function(data))

    def predict_log_proba(self, data: Any) -> Array:
        """Log-probabilities, which stay finite where a probability rounds to zero."""
        return links.log_probabilities(self.kind, self.decision_function(data))

    def predict(self, data: Any) -> Array:
        """The most probable class."""
        z = self.decision_function(data)
        return self.classes.take((z > 0).view(np.uint8) if z.ndim == 1 else z.argmax(axis=1))

    def margins(self, matrix: Any) -> Array:
        """(rows, outputs), for a matrix that the schema has made."""
        if isinstance(matrix, np.ndarray) and matrix.dtype != np.float64:
            tiles = ranges(len(matrix), TILE_VALUES // matrix.shape[1])
            z = np.concatenate([matrix[rows].astype(float) @ self.coef.T for rows in tiles])
        else:
            z = matrix @ self.coef.T
        if not np.isfinite(z).all():
            explain_bad_values(matrix, self.schema.names)
        z += self.intercept
        return z
