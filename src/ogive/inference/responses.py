"""Sums of predictions and of their slopes over some rows, with their gradients by θ."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.data.batch import Batch
from ogive.data.threads import total
from ogive.families import Family
from ogive.families.multinomial import softmax_parts
from ogive.types import Array


@dataclass
class Total:
    """A weighted sum for each outcome. A model with one output has one outcome."""

    weight: float
    value: Array  # (outcomes,)
    gradient: Array  # (outcomes, outputs, width)
    jumps: int = 0  # rows at which there is no derivative
    own: Any = 0.0  # (outcomes, …): the gradient by a model's other parameters, such as its cuts

    def __add__(self, other: Total) -> Total:
        return Total(*(own + vars(other)[name] for name, own in vars(self).items()))

    def mean(self) -> Total:
        return self.mapped(self.value / self.weight, np.full(len(self.value), 1 / self.weight))

    def mapped(self, value: Array, slope: Array) -> Total:
        """A function of each outcome's value, from what that function and its derivative are."""
        own = slope[:, None] * self.own if np.ndim(self.own) else self.own
        return Total(1.0, value, slope[:, None, None] * self.gradient, self.jumps, own)


@dataclass(frozen=True, eq=False)
class Response:
    """A model's predictions for the rows of a batch, at the linear predictor z."""

    family: Family
    batch: Batch
    z: Array
    weight: Array
    # If z is for a design that differs from the batch's: the columns' places, and their changes.
    moved: tuple[Array, Array] | None = None

    def _predictions(self) -> Iterator[tuple[Array, Array]]:
        """Each outcome's prediction, and its derivatives by z."""
        z = self.z
        if len(z) == 1:
            yield self.family.mean(z)[0], self.family.mean_derivatives(z)[0]
        else:
            p = softmax_parts(z)[1]
            for unit, own in zip(np.eye(len(z)), p, strict=True):
                yield own, own * (unit[:, None] - p)

    def _slopes(self, dz: Array) -> Iterator[tuple[Array, Array, Array]]:
        """How fast each prediction moves as z moves at the rate dz. Then its derivatives by z,
        and by dz."""
        z = self.z
        if len(z) == 1:
            first, second = self.family.mean_derivatives(z)
            yield (first * dz)[0], second * dz, first
            return
        p = softmax_parts(z)[1]
        slopes = p * (dz - (p * dz).sum(axis=0))
        for unit, own, slope in zip(np.eye(len(z)), p, slopes, strict=True):
            yield slope, slope * (unit[:, None] - p) - own * slopes, own * (unit[:, None] - p)

    def _total(self, parts: Iterator[tuple[Array, ...]], places: Array, extra: Array) -> Total:
        """Each part has values, their derivatives by z, and the factors of the `extra` columns."""
        block, values, gradients = self.batch.block, [], []
        for part in parts:
            value, by_z, by_extra = (
                np.where(self.weight > 0, self.weight * own, 0.0) for own in part
            )
            gradient = total(
                block.rows(rows).transposed_product(by_z[:, rows])
                for rows in block.tiles(len(by_z))
            )
            gradient[:, places] += by_extra @ extra
            if self.moved is not None:
                gradient[:, self.moved[0]] += by_z @ self.moved[1]
            values.append(value.sum())
            gradients.append(gradient)
        return Total(self.weight.sum(), np.array(values), np.array(gradients))

    def predicted(self, places: Array, change: Array) -> Total:
        """z is for a design whose columns at `places` differ from the batch's by `change`."""
        return self._total(((p, by_z, by_z) for p, by_z in self._predictions()), places, change)

    def slope(self, dz: Array, places: Array, rates: Array) -> Total:
        """The design's columns at `places` move at these rates, and so z at the rate dz."""
        return self._total(self._slopes(dz), places, rates)
