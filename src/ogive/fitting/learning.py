"""Learn a dataset's statistics and its schema, in passes over its rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.data.labels import Labels
from ogive.data.records import Records, join_records
from ogive.data.sources.source import spread_rows
from ogive.data.table import Table
from ogive.errors import InputError, listed
from ogive.features.column_statistics import ColumnStatistics, column_statistics
from ogive.features.encoding import Encoding, learn_schema
from ogive.features.schema import Schema
from ogive.fitting.dataset import NO_ROWS, Dataset
from ogive.fitting.settings import Settings
from ogive.fitting.targets import outcome_statistics
from ogive.types import Array

if TYPE_CHECKING:
    from ogive.features.formula import Formula

_SAMPLE_VALUES, _SAMPLE_ROWS = 6_000_000, 200_000  # the most that is kept of data in parts


@dataclass
class Statistics:
    """What the first pass learns from a part of the rows. Those of several parts add up."""

    outcomes: list[Any]  # `outcome_statistics` of each part
    columns: ColumnStatistics | None  # None for a matrix of numbers
    samples: list[Records]
    n_rows: int

    @classmethod
    def of(cls, encoding: Encoding, records: Records) -> Statistics:
        X, columns = records.X, None
        if isinstance(X, Table):
            own = encoding.named(X.columns)
            factors = own.categorical + (own.formula.as_factors if own.formula else ())
            columns = column_statistics(X, records.weight, factors, own.text, own.ngrams)
        return cls([outcome_statistics(records)], columns, [records], X.shape[0])

    def __add__(self, other: Statistics) -> Statistics:
        columns = self.columns + other.columns if self.columns and other.columns else None
        outcomes, samples = self.outcomes + other.outcomes, self.samples + other.samples
        return Statistics(outcomes, columns, samples, self.n_rows + other.n_rows)


def first_pass(
    dataset: Dataset, encoding: Encoding, sample: Records | None = None
) -> tuple[Statistics, Records]:
    """The statistics of all the rows, and as many of the rows as can be kept in memory.

    `sample` has those rows, if they are at hand already.
    """
    if isinstance(dataset.parts, Records):
        return Statistics.of(encoding, dataset.parts), dataset.parts
    found = dataset.sum(partial(_with_sample, encoding, None if sample else sampler(dataset)))
    if found is None:
        raise InputError(NO_ROWS)
    return found, sample or join_records(found.samples)


def sampler(dataset: Dataset) -> Callable[[Records], Array]:
    """Gives the rows of a part that are in the sample."""
    size = min(_SAMPLE_ROWS, max(_SAMPLE_VALUES // max(dataset.n_inputs, 1), 1000))
    return partial(_sampled, dataset.n_given, min(size, max(dataset.n_given // 16, 50_000)))


@lru_cache(1)
def _sorted_sample(n: int, size: int) -> Array:
    return np.sort(spread_rows(n, size))


def _sampled(n: int, size: int, records: Records) -> Array:
    rows = _sorted_sample(n, size)
    start, end = np.searchsorted(rows, [records.first, records.first + len(records)])
    return rows[start:end] - records.first


def _with_sample(
    encoding: Encoding, sampled: Callable[[Records], Array] | None, records: Records
) -> Statistics:
    samples = [records[sampled(records)]] if sampled else []
    return replace(Statistics.of(encoding, records), samples=samples)


def table_schema(
    dataset: Dataset, settings: Settings, columns: ColumnStatistics, sample: Records
) -> Schema:
    """How a table's columns become features."""
    encoding, penalised = settings.encoding.named(sample.X.columns), settings.is_penalised
    if (formula := encoding.formula) is None:
        schema = learn_schema(sample.X, columns, encoding, penalised, settings.fit_intercept)
    else:
        # Imported here, so that other fits start sooner.
        from ogive.features.formula.coding import learn_formula
        from ogive.features.formula.rows import Training

        _check_outcome(formula, dataset, sample)
        relative = dataset.reader.complete and not dataset.reader.repeats  # only ratios of weights
        training = Training(partial(_sum, dataset), dataset.in_memory, relative)
        schema = learn_formula(formula, sample.X, columns, encoding, training, penalised)
    return replace(schema, input_names=dataset.input_names, picture=dataset.picture)


def _check_outcome(formula: Formula, dataset: Dataset, sample: Records) -> None:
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


def _sum[Result](dataset: Dataset, function: Callable[..., Result]) -> Result:
    return dataset.sum(partial(_on_rows, function))


def _on_rows[Result](function: Callable[..., Result], records: Records) -> Result:
    """A row of counts is one row, as in R, however many trials it has."""
    weight = records.weight
    if weight is not None and records.trials is not None:
        weight = np.divide(weight, records.trials, np.zeros(len(weight)), where=records.trials > 0)
    return function(records.X, weight, records.row_numbers)
