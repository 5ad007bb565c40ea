"""The record of a fit. `Model` builds on it to predict, and `export` translates it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ogive.data.values import level_name
from ogive.families import Family
from ogive.features.schema import Schema
from ogive.features.terms import Coded
from ogive.types import Array


@dataclass(frozen=True, eq=False)
class Quantiles:
    """What the input columns were like in training. It holds no rows and no extremes."""

    quantiles: Array  # (levels, columns), all 0 where a column is not judged by its values
    missing: Array  # each column's share of missing values
    rows: int  # that these came from


@dataclass(frozen=True, eq=False)
class Histogram:
    """The share of rows in each bin, then that of unseen values, and last that of missing ones."""

    edges: Array  # rising, between a number's bins, which are closed on the right
    shares: Array


@dataclass(frozen=True, eq=False)
class Reference:
    """How the columns and the score were distributed, for `Model.drift`. It holds no rows."""

    columns: dict[str, Histogram]  # a factor that is not here has its own training shares
    scores: tuple[Histogram, ...]  # empty if they are not known
    rows: int  # that these came from
    weighted: bool = False


@dataclass(slots=True, eq=False)
class Parameters:
    """A model without its methods. `Model` describes the fields."""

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
    profile: Quantiles | None = None
    means: Array | None = None
    reference: Reference | None = None

    @property
    def outputs(self) -> int:
        """How many linear predictors each row has."""
        return len(self.layers[-1][1] if self.layers else self.coef)

    @property
    def result_names(self) -> list[str]:
        """The columns that `ogive predict` and SQL give."""
        if not self.family.has_classes and self.outputs > 1:
            return [f"prediction_{k}" for k in range(self.outputs)]
        return ["prediction", *(f"p_{level_name(label)}" for label in self.classes.tolist())]

    @property
    def missing_words(self) -> tuple[str, ...]:
        """What stood for a missing value in the training files, as the fit was told."""
        return tuple(self.about.get("files", {}).get("missing", ()))


def level_effects(term: Coded, coef: Array) -> Array:
    """(levels + 1, outputs). The last row is for unseen levels."""
    return term.factor.with_mean(np.vstack([np.zeros((int(term.reference), len(coef))), coef.T]))
