"""The histograms with which a statistical fit's model measures drift."""

from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np

from ogive.data.records import Records, join_records
from ogive.data.sources.source import spread_rows
from ogive.data.table import Table
from ogive.errors import InputError
from ogive.features.inputs import Factor
from ogive.fitting.problem import Problem
from ogive.fitting.reading import Reader
from ogive.inference.request import Request
from ogive.model.binning import Binning, readers
from ogive.model.model import Model
from ogive.model.reference import quick_reference, training_reference
from ogive.parameters import Histogram, Reference

_MOST_ROWS = 30_000  # that are gathered from files or a cluster


def reference_of_fit(
    model: Model, problem: Problem, request: Request, is_quick: bool = False
) -> Reference | None:
    """It counts the rows that were dropped for a missing input too.

    New rows have such gaps as well, so against the complete rows alone they would seem to drift.
    """
    describe = quick_reference if is_quick else training_reference
    records = _with_gaps(problem, request)
    found = describe(model, problem.sample if records is None else records)
    if found is None or records is None:
        return found
    return replace(found, columns=found.columns | _of_factors(model, records))


def _with_gaps(problem: Problem, request: Request) -> Records | None:
    """The rows that have an outcome, or a sample of those in parts. None if none was dropped."""
    if (n_given := problem.dataset.n_given) == problem.n_rows:
        return None
    given, reader = request.members, problem.dataset.reader
    keeping = replace(reader, encoding=replace(reader.encoding, missing="impute"))
    try:
        if isinstance(given, Records):
            parts = _read(keeping, 1.0, given)
        else:
            parts = given.sum(partial(_read, keeping, _MOST_ROWS / n_given))
    except InputError:  # a row that was dropped may have a weight or an outcome of any kind
        return None
    if not parts:
        return None
    return parts[0] if len(parts) == 1 else join_records(parts)


def _read(reader: Reader, share: float, given: Records) -> list[Records]:
    """An even sample of one part. A matrix has no place for a missing value."""
    if (records := reader(given)) is None or not isinstance(records.X, Table):
        return []
    if share >= 1:
        return [records]
    return [records[np.sort(spread_rows(len(records), ceil(share * len(records))))]]


def _of_factors(model: Model, records: Records) -> dict[str, Histogram]:
    """A factor knows its shares among the complete rows only."""
    found = {}
    for name, reader in readers(model.schema).items():
        if isinstance(reader, Factor) and name in records.X.columns:
            binning = Binning.of(reader, np.empty(0))
            counts = np.bincount(binning.slots(records.X), records.weight, binning.size)
            found[name] = Histogram(binning.edges, counts / counts.sum())
    return found
