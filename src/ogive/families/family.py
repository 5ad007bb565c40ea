"""What the rest of ogive may ask of a model's family.

In prediction z, the linear predictor, has the shape (rows,) for one output, or (rows, outputs).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ogive.data.labels import encode_labels
from ogive.errors import InputError
from ogive.expressions import Expression, Z
from ogive.families.loss import ModelLoss
from ogive.types import Array


@dataclass(frozen=True)
class Family(ABC):
    """A distribution of the outcome, with a link."""

    kind: ClassVar[str]  # with `link`, its name in the model file
    link: ClassVar[str]
    scale: ClassVar[str]  # what z is, for a reader
    ratio: ClassVar[str | None] = None  # what exp(coefficient) is, if it has a meaning
    has_classes = False
    estimates_dispersion = False  # which makes the tests t and F, and not z and χ²
    outputs_are_coupled = False  # whether only the differences between outputs matter
    is_ordered = False  # whether any number of classes share one output
    labels = staticmethod(encode_labels)  # how y is read, if it has classes

    def parameters(self) -> dict[str, list[float]]:
        """What a fit estimates beside the coefficients, such as cuts, as the file holds it."""
        return {}

    def with_parameters(self, parameters: dict[str, Any]) -> Self:
        """Raises ValueError or KeyError if they are not this family's."""
        if parameters:
            raise ValueError(f"a {self.kind} model has no parameters of its own")
        return self

    def class_count(self, outputs: int) -> int | None:
        """How many classes a model with these outputs has. None if there is no such model."""
        return 0

    @abstractmethod
    def loss(self, outputs: int = 1, compiled: bool = False) -> ModelLoss:
        """`compiled` says that the data is large enough to repay a kernel."""

    @abstractmethod
    def mean(self, z: Array) -> Array:
        """The inverse link: the expected outcome, in z's shape."""

    def inverse_link(self) -> tuple[Expression, ...]:
        """The inverse link as expressions in `Z`, from which SQL and ONNX are made.

        For classes with one output, each class's probability. For classes with an output each,
        the one expression whose softmax gives them. Without classes, the mean.
        """
        return (Z,)

    def mean_derivatives(self, z: Array) -> tuple[Array, Array]:
        """The first and second derivatives of `mean`, for a family with one output."""
        raise NotImplementedError

    def information_derivative(self, z: Array) -> Array:
        """The derivative of the expected curvature by z, which Firth's penalty needs."""
        raise NotImplementedError

    def saturated_loss(self, y: Array) -> Array:
        """Each row's least possible loss. The deviance is twice the excess over this."""
        return np.zeros(y.shape[-1])

    @abstractmethod
    def row_losses(self, z: Array, y: Array) -> Array:
        """What predictions are judged by: log loss, or the squared error."""

    @abstractmethod
    def baseline_losses(self, y: Array, weight: Array) -> Array:
        """`row_losses` of a model that knows only the outcome's mean."""

    @abstractmethod
    def null_loss(self, totals: Array, spread: Array | None) -> float:
        """The summed loss with only an intercept, from each class's weight or the outcome's SD."""

    def probabilities(self, z: Array) -> Array:
        """(rows, classes)."""
        return np.exp(self.log_probabilities(z))

    def log_probabilities(self, z: Array) -> Array:
        raise InputError("A linear model has no probabilities. Use predict.")

    def quantile(self, p: float) -> float:
        """For two classes, the z at which the second has the probability p."""
        raise NotImplementedError

    def choices(self, z: Array, threshold: float) -> Array:
        """The index of each row's predicted class."""
        return z.argmax(axis=1)


class Categorical(Family):
    """A family whose outcome is a class, given to it as a code."""

    has_classes = True

    def class_count(self, outputs: int) -> int | None:
        return outputs if outputs > 1 else None

    def row_losses(self, z: Array, y: Array) -> Array:
        return -self.log_probabilities(z)[np.arange(len(y)), y]

    def baseline_losses(self, y: Array, weight: Array) -> Array:
        shares = np.bincount(y, weight) / weight.sum()
        return -np.log(np.maximum(shares, np.finfo(float).tiny))[y]

    def null_loss(self, totals: Array, spread: Array | None) -> float:
        return float(totals @ self.baseline_losses(np.arange(len(totals)), totals))
