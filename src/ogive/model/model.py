"""The one type of fitted model under every interface."""

import warnings
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np

from ogive.data.arrays import as_row_values, is_on_device
from ogive.data.blocks.design import Design
from ogive.data.values import level_name
from ogive.errors import InputError, UnseenLevelWarning
from ogive.families import Family
from ogive.families.logit import sigmoid
from ogive.features.inputs import MISSING
from ogive.features.schema import Schema
from ogive.model.drift import Profile
from ogive.model.elsewhere import runs_where_the_data_is
from ogive.model.linear_predictor import first_layer
from ogive.model.missing_marks import without_marks
from ogive.types import Array


@dataclass(slots=True, eq=False)
class Model:
    """A fitted model. It holds no training rows.

    Attributes
    ----------
    kind : "binomial", "multinomial", "ovr" or "linear"
    coef : ndarray of shape (outputs, features)
        In the columns' original units. `names` says which is which.
    intercept : ndarray of shape (outputs,)
    classes : ndarray
        Empty for a linear model. A binomial model gives the probability of the second.
    threshold : float
        A binomial model predicts the second class when its probability is above this.
    layers : tuple of (weights, biases)
        A network's later layers. Each takes the sigmoid of the one before.
    target : str or None
        The name of the column that it predicts.
    about : dict
        Plain facts about the fit, such as its penalty and its quality.
    profile : Profile or None
        Quantiles of the training columns, by which prediction warns of data that is far from them.
        Set it to None for no such warnings, and a file without the quantiles.
    """

    family: Family
    schema: Schema
    coef: Array
    intercept: Array
    classes: Array
    threshold: float = 0.5
    layers: tuple[tuple[Array, Array], ...] = ()
    target: str | None = None
    about: dict[str, Any] = field(default_factory=dict)
    title: str = "the model"  # what messages call it
    profile: Profile | None = None

    def __repr__(self) -> str:
        return f"<ogive.Model: {self.kind}, {self.coef.size:,} coefficients>"

    @property
    def kind(self) -> str:
        return self.family.kind

    @property
    def link(self) -> str:
        """The link function's name, such as "logit", "probit", "cloglog" or "identity"."""
        return self.family.link

    @property
    def names(self) -> list[str]:
        """A name for each column of `coef`."""
        return self.schema.names

    @property
    def result_names(self) -> list[str]:
        """The columns that `ogive predict` and SQL give."""
        if self.kind == "linear" and len(self.coef) > 1:
            return [f"prediction_{k}" for k in range(len(self.coef))]
        return ["prediction", *(f"p_{level_name(label)}" for label in self.classes.tolist())]

    def with_coefficients(self, coef: Array, intercept: Array) -> "Model":
        rest = self.classes, self.threshold, self.layers, self.target, self.about, self.title
        return type(self)(self.family, self.schema, coef, intercept, *rest, self.profile)

    @runs_where_the_data_is
    def decision_function(self, data: Any, offset: Any = None) -> Any:
        """The margins: a vector for one output, otherwise a column for each."""
        return self._scores(data, offset)

    @runs_where_the_data_is
    def predict_proba(self, data: Any, offset: Any = None) -> Any:
        """A column of probabilities for each of `classes`."""
        return self.family.probabilities(self._scores(data, offset))

    @runs_where_the_data_is
    def predict_log_proba(self, data: Any, offset: Any = None) -> Any:
        """Log-probabilities, which stay finite where a probability rounds to zero."""
        return self.family.log_probabilities(self._scores(data, offset))

    @runs_where_the_data_is
    def predict(self, data: Any, offset: Any = None) -> Any:
        """The class, or for a linear model the value."""
        return self.decide(self._scores(data, offset))

    def decide(self, z: Array) -> Array:
        """Predictions from margins."""
        if self.kind == "linear":
            return z
        chosen = self.family.choices(z, self.threshold)
        return chosen.pick(self.classes) if is_on_device(chosen) else self.classes.take(chosen)  # type: ignore[attr-defined]

    def _scores(self, data: Any, offset: Any) -> Array:
        inputs = self.schema.read(data, self.title)
        if self.about:
            inputs = without_marks(self, inputs)
        features = self.schema.encode(inputs)
        if isinstance(features, Design) and features.unseen:
            self.report_unseen(features.unseen)
        try:
            z = self._margins(features, offset)
        except InputError:
            if isinstance(features, Design):
                self.schema.explain_transforms(inputs)
            raise
        if self.profile is not None:
            self.profile.check(self.schema, inputs)
        return z

    def linear_predictor(self, features: Any, offset: Any = None) -> Array:
        """`decision_function` for features that the schema has made, always on the host."""
        return np.asarray(self._margins(features, offset))

    def _margins(self, features: Any, offset: Any) -> Array:
        z = first_layer(features, self.coef, self.schema)
        z += self.intercept
        for weights, biases in self.layers:
            z = sigmoid(z) @ weights.T + biases
        if isinstance(features, Design) and features.offset is not None:
            z += features.offset[:, None]
        if offset is not None:
            z += as_row_values(offset, len(z), "offset", columns=True).reshape(len(z), -1)
        return z[:, 0] if z.shape[1] == 1 else z

    def report_unseen(self, unseen: dict[str, dict[str | None, int]]) -> None:
        """Warn of levels that the fit never saw, or stop if the model is set to."""
        found = "; ".join(_counted(name, counts) for name, counts in unseen.items())
        if self.schema.unseen == "error":
            raise InputError(
                f"Levels not seen in training: {found}. Correct them, or fit with unseen='mean'."
            )
        message = f"Levels not seen in training get their column's mean effect: {found}."
        warnings.warn(UnseenLevelWarning(message, unseen), stacklevel=5)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON. `ogive.load` reads it back, with the same predictions."""
        from ogive.model.file import save

        save(self, path)

    def to_sql(
        self, dialect: str = "duckdb", table: str = "data", keep: tuple[str, ...] = ()
    ) -> str:
        """One SELECT that predicts for each row of a table, carrying the `keep` columns along."""
        from ogive.export.sql import to_sql

        return to_sql(self, dialect, table, keep)

    def to_onnx(self) -> Any:
        """An `onnx.ModelProto`, with the encoding of columns included."""
        from ogive.export.onnx import to_onnx

        return to_onnx(self)


def _counted(column: str, counts: dict[str | None, int], limit: int = 5) -> str:
    common = sorted(counts, key=lambda level: -counts[level])
    shown = ", ".join(
        f"{MISSING if level is None else repr(level)} ×{counts[level]:,}"
        for level in common[:limit]
    )
    rest = f" and {len(common) - limit:,} more, in {sum(counts.values()):,} rows" * (
        len(common) > limit
    )
    return f"{column!r} has {shown}{rest}"
