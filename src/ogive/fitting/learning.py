"""Learn a dataset's schema, in passes over its rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.data.labels import Labels
from ogive.data.records import Records
from ogive.data.sources.source import Result
from ogive.data.table import Table
from ogive.errors import InputError, listed
from ogive.features.column_statistics import ColumnStatistics, column_statistics
from ogive.features.encoding import Encoding, learn_schema
from ogive.features.schema import Schema
from ogive.fitting.dataset import Dataset
from ogive.fitting.settings import Settings
from ogive.fitting.targets import tally

if TYPE_CHECKING:
    from ogive.features.formula import Formula


@dataclass
class Census:
    tallies: list[Any]
    survey: ColumnStatistics | None

    def __add__(self, other: "Census") -> "Census":
        survey = self.survey + other.survey if self.survey and other.survey else None
        return Census(self.tallies + other.tallies, survey)


def take_census(encoding: Encoding, records: Records) -> Census:
    if not isinstance(records.X, Table):
        return Census(tally(records), None)
    encoding = encoding.named(records.X.columns)
    categorical = encoding.categorical + (encoding.formula.as_factors if encoding.formula else ())
    return Census(
        tally(records),
        column_statistics(records.X, records.weight, categorical, encoding.text, encoding.ngrams),
    )


def schema_of(
    dataset: Dataset, settings: Settings, survey: ColumnStatistics | None, sample: Records
) -> Schema:
    if survey is None:
        return Schema(dataset.n_inputs, dataset.input_names, picture=dataset.picture)
    encoding, penalised = settings.encoding.named(sample.X.columns), settings.is_penalised
    if encoding.formula is None:
        intercept = settings.fit_intercept
        schema = learn_schema(sample.X, survey, encoding, len(sample), penalised, intercept)
    else:
        # Imported here, so that other fits start sooner.
        from ogive.features.formula.coding import formula_schema
        from ogive.features.formula.rows import Training

        _check_outcome(encoding.formula, dataset, sample)
        training = Training(partial(_sum, dataset), dataset.in_memory, dataset.relative_weights)
        schema = formula_schema(sample.X, survey, encoding, training, penalised)
    return replace(schema, input_names=dataset.input_names, picture=dataset.picture)


def _check_outcome(formula: "Formula", dataset: Dataset, sample: Records) -> None:
    """The outcome is worked out as each part is read, before its weights or the other parts."""
    if formula.outcome_is_learned and (not dataset.in_memory or sample.count is not None):
        raise InputError(
            f"The outcome {formula.outcome_name} depends on all the rows, so it cannot be streamed "
            "or have frequency weights. Write out its numbers or levels, or make it a column."
        )
    y = sample.y  # only a factor has an order
    classes = y.classes if isinstance(y, Labels) and not y.orders else np.empty(0)
    if formula.outcome_is_computed and len(classes) > 2 and classes.dtype.kind in "iuf":
        raise InputError(
            f"The outcome {formula.outcome_name} is arithmetic, and has the values "
            f"{listed(classes, 4)}. For counts, write cbind(successes, failures). For several "
            "classes, put it inside factor(). For a quantity, fit a linear model."
        )
    level = formula.outcome_reference
    if level is None or _has_class(level, sample) or dataset.sum(partial(_has_class, level)):
        return
    raise InputError(f"No row of the outcome {formula.outcome_name} has the level {level!r}.")


def _has_class(level: str, records: Records) -> int:
    y = records.y
    return int(not isinstance(y, Labels) or level in map(str, y.classes[np.unique(y.codes)]))


def _sum(dataset: Dataset, function: Callable[..., Result]) -> Result:
    return dataset.sum(partial(_on_rows, function))


def _on_rows(function: Callable[..., Result], records: Records) -> Result:
    """A row of counts is one row, as in R, however many trials it has."""
    weight = records.weight
    if weight is not None and records.trials is not None:
        weight = np.divide(weight, records.trials, np.zeros(len(weight)), where=records.trials > 0)
    return function(records.X, weight, row_numbers(records))


def row_numbers(records: Records) -> Any:
    """Where the rows are in their part of the user's data, for a message."""
    return range(len(records)) if records.places is None else records.places
