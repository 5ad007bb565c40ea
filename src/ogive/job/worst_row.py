"""Name the row of a scored file that decides its quality, and the outlier in that row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.data.table import Table
from ogive.job.preprocessing import Preprocessor
from ogive.model.model import Model
from ogive.selection.quality import Predictions, capped_losses
from ogive.types import Array

_LEAST_ROWS = 20
_FEW = 0.02  # of the rows
_FAR = 10  # times the distance from the median at which those few begin


@dataclass(frozen=True)
class WorstRow:
    """The row of a part that has the greatest weighted loss."""

    loss: float
    row: int  # in the file, counted from 1
    y: float
    weight: float
    numbers: dict[str, float]

    @classmethod
    def of(
        cls, model: Model, scored: tuple[Array, Array, Array], rows: Array, first: int, inputs: Any
    ) -> WorstRow:
        """`scored` has z, y and the weights of these `rows` of the part's `inputs`."""
        z, y, weight = scored
        losses = weight * capped_losses(model.family, z, y)
        i, numbers = int(losses.argmax()), {}
        if isinstance(inputs, Table):
            one = inputs[rows[[i]]]
            plain = (number for number in model.schema.numbers if number.kind == "number")
            numbers = {number.name: float(number.values(one)[0]) for number in plain}
        elif isinstance(inputs, np.ndarray):
            numbers = dict(zip(model.schema.inputs, inputs[rows[i]].tolist(), strict=True))
        return cls(losses[i], first + int(rows[i]) + 1, y[i], weight[i], numbers)

    def note(self, found: Predictions, prep: Preprocessor, path: str) -> str | None:
        """If it has most of the loss, or has an outlier and is among a few rows that do."""
        losses = np.sort(found.weight * found.losses)[::-1]
        total, few = losses.sum(), max(int(_FEW * len(losses)), 1)
        if len(losses) < _LEAST_ROWS or not losses[:few].sum() > total / 2:
            return None
        cell = self._far_input(found.model) or self._far_beside(found, prep)
        if self.loss < (0.05 if cell else 0.5) * total:
            return None
        because = f", and has {cell[1]:.15g} in {cell[0]!r}, far from the usual" if cell else ""
        return (
            f"Data row {self.row:,} of {path} alone makes {self.loss / total:.0%} of the loss"
            f"{because}. The quality includes that row. If it has a mistake, correct or remove it."
        )

    def _far_input(self, model: Model) -> tuple[str, float] | None:
        """The furthest of those beyond the training data's fences."""
        if model.profile is None:
            return None
        (low, high), quantiles = map(np.ravel, model.profile.fences), model.profile.quantiles
        far = {
            name: abs(value - np.median(quantiles[:, j])) / np.ptp(quantiles[:, j])
            for j, name in enumerate(model.schema.inputs)
            if (value := self.numbers.get(name, np.nan)) < low[j] or value > high[j]
        }
        return (name := max(far, key=far.__getitem__), self.numbers[name]) if far else None

    def _far_beside(self, found: Predictions, prep: Preprocessor) -> tuple[str, float] | None:
        """The weight, or an amount that is the target."""
        amount = None if found.model.family.has_classes else found.model.target
        for name, value, values in (
            (prep.weights, self.weight, found.weight),
            (amount and prep.outcome[0], self.y, found.y),
        ):
            centre = np.median(values)
            bulk = np.quantile(np.abs(values - centre), 1 - _FEW, method="lower")
            if name and abs(value - centre) > _FAR * max(bulk, abs(centre)):
                return name, float(value)
        return None
