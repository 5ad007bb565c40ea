"""Read a formula's random terms from the rows: their groups, and their columns of Z."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ogive.data.batch import Batch
from ogive.data.distinct import combinations
from ogive.data.records import Records, join_records
from ogive.data.table import Table
from ogive.errors import InputError, Message, Row
from ogive.features.column_statistics import level_statistics
from ogive.features.columns import learn_levels
from ogive.features.encoding import Encoding
from ogive.features.formula.specials import RandomTerm, group_text
from ogive.features.inputs import Factor
from ogive.features.schema import Schema
from ogive.fitting.learning import Statistics, table_schema
from ogive.fitting.problem import Problem
from ogive.fitting.room import require_values
from ogive.inference.mixed.structure import Grouping, Structure
from ogive.model.grouping import GroupEffects, with_groups
from ogive.model.linear_predictor import first_layer
from ogive.model.model import Model
from ogive.types import Array

MAX_SLOPES = 20  # in one term. They have 210 variances and covariances, each found by a pass.
_ALIASED = 1e-9  # the share of a column that must be left after the earlier ones are taken out
# Distances from a slope's centre, as multiples of one that nine in ten of a sample are within.
_FAR, _FURTHEST, _SAMPLE = 5.0, 1e5, 10_000
_ROW_VALUES = 8  # that a fit keeps for each row, beside its columns of X and Z


@dataclass(frozen=True, eq=False)
class Groups:
    """The combinations of some columns' levels that the rows have."""

    factors: tuple[Factor, ...]
    cells: Array | None  # (groups, factors), unless there is just one factor

    @property
    def labels(self) -> list[str]:
        if self.cells is None:
            return self.factors[0].labels
        by_factor = zip(self.factors, self.cells.T, strict=True)
        names = (np.array(factor.labels, object)[codes] for factor, codes in by_factor)
        return list(map(":".join, zip(*names, strict=True)))


class RandomDesign:
    """The rows that have weight, in memory, with their `structure`.

    `terms` and `groups` are in the formula's order. Terms on the same groups are one grouping.
    """

    def __init__(self, problem: Problem, encoding: Encoding) -> None:
        """`encoding` is as it was asked for, with any reference levels for the slopes."""
        formula = encoding.formula
        assert formula is not None
        self.terms: tuple[RandomTerm, ...] = formula.random
        size = problem.n_rows * (problem.source.width + _ROW_VALUES * len(self.terms))
        mend = "Use a sample of the groups, or fewer columns."
        require_values(size, f"A mixed model of {problem.n_rows:,} rows, held in memory,", mend)
        records, self.batch = _in_memory(problem)
        self.slopes = [_slopes(problem, encoding, records, term) for term in self.terms]
        values = list(map(partial(_values, records), self.terms, self.slopes, strict=True))
        columns = {name: _factor(records, name) for term in self.terms for name in term.group}
        by_groups: dict[frozenset[str], list[int]] = {}
        for number, term in enumerate(self.terms):
            by_groups.setdefault(frozenset(term.group), []).append(number)
        self.members, self.groups, self.groupings = list(by_groups.values()), [], []
        for numbers in self.members:
            names = self.terms[numbers[0]].group
            groups, codes = _groups([columns[name] for name in names])
            parts = [(self.terms[k], self.names(k), values[k]) for k in numbers]
            self.groups.append(groups)
            self.groupings.append(_grouping(group_text(names), codes, parts))
        self.structure = Structure(self.groupings)

    def names(self, number: int) -> list[str]:
        """Of one term's columns of Z."""
        slopes = self.slopes[number]
        intercept = ["intercept"] * self.terms[number].effects.intercept
        return intercept + (slopes.names if slopes else [])

    def model(self, fixed: Model, effects: Array) -> Model:
        """With these effects on the columns as given. It has a grouping for each of `members`."""
        found = []
        for numbers, groups, grouping in zip(
            self.members, self.groups, self.groupings, strict=True
        ):
            table = self.structure.table(grouping, effects)
            ends = list(accumulate(len(self.names(k)) for k in numbers))
            for k, own in zip(numbers, np.split(table, ends[:-1]), strict=True):
                rest = groups.cells, self.slopes[k], self.terms[k].effects.intercept
                found.append(GroupEffects(grouping.name, groups.factors, own.T.copy(), *rest))
        return with_groups(fixed, found)


def _in_memory(problem: Problem) -> tuple[Records, Batch]:
    records = problem.dataset.parts
    if isinstance(records, Records):
        batch = problem.source.batch  # type: ignore[attr-defined]
    else:
        records = join_records(problem.dataset.sum(_numbered))
        batch = problem.encoder(records, like=problem.source.example.rows(np.arange(1)))
    if batch.weight is None or batch.weight.all():
        return records, batch
    return records[np.flatnonzero(batch.weight)], batch.counted()


def _numbered(part: Records) -> list[Records]:
    return [replace(part, places=part.first + np.asarray(part.row_numbers))]


def _factor(records: Records, name: str) -> tuple[Factor, Array]:
    levels = records.X.levels(name)
    if levels.codes.min() < 0:
        row = Row(int(records.row_numbers[levels.codes.argmin()]))
        message = "The group {!r} is missing {}, and cannot be imputed. Drop such rows, or fill it."
        raise InputError(Message(message, name, row))
    factor = learn_levels(name, level_statistics(levels, records.weight))
    return factor, factor.read(Table({name: levels}, len(levels)))[0].astype(np.intp, copy=False)


def _groups(columns: list[tuple[Factor, Array]]) -> tuple[Groups, Array]:
    """With each row's group."""
    factors, each = zip(*columns, strict=True)
    cells, codes = combinations(*each)
    return Groups(factors, cells if len(factors) > 1 else None), codes


def _slopes(
    problem: Problem, encoding: Encoding, records: Records, term: RandomTerm
) -> Schema | None:
    """How the columns before the bar are encoded, apart from an intercept."""
    if not term.effects.terms:
        return None
    inputs = term.effects.inputs
    encoding = encoding.named(records.X.columns).for_columns(inputs)
    settings = replace(problem.settings, encoding=replace(encoding, formula=term.effects))
    own = replace(records, X=records.X.select(inputs))
    columns = Statistics.of(settings.encoding, own).columns
    assert columns is not None
    schema = table_schema(replace(problem.dataset, parts=own), settings, columns, own)
    if (count := schema.width + term.effects.intercept) > MAX_SLOPES:
        raise InputError(
            f"The term {term.label} has {count:,} effects in each group, and the limit is "
            f"{MAX_SLOPES}. For the levels of a factor f within g, write (1 | g) + (1 | g:f)."
        )
    return schema


def _values(records: Records, term: RandomTerm, slopes: Schema | None) -> Array:
    """(columns, rows)."""
    ones = np.broadcast_to(1.0, (int(term.effects.intercept), len(records)))
    if slopes is None:
        return ones
    features = slopes.design(records.X, records.row_numbers)
    if not np.isfinite(np.square(features.numbers).sum()):
        slopes.explain_transforms(records.X, records.row_numbers)
        slopes.explain_bad_values(features)
    return np.concatenate([ones, first_layer(features, np.eye(slopes.width), slopes).T])


def _grouping(name: str, codes: Array, parts: list[tuple[RandomTerm, list[str], Any]]) -> Grouping:
    """Each part is a term, with the names and the values of its columns."""
    to_raw = block_diag(*(_standardiser(*part) for part in parts))
    shapes = ((np.tri if term.correlated else np.eye)(len(own)) for term, own, _ in parts)
    names = tuple(own for _, listed, _ in parts for own in listed)
    values = parts[0][2]
    if names != ("intercept",):
        values = to_raw.T @ np.concatenate([own for _, _, own in parts])
    is_free = block_diag(*shapes) > 0
    return Grouping(name, codes, int(codes.max()) + 1, names, values, to_raw, is_free)


def _standardiser(term: RandomTerm, names: list[str], values: Array) -> Array:
    """Correlated columns are made orthonormal, which changes no model. Others are only scaled."""
    if not term.effects.terms:
        return np.ones((1, 1))
    values = _tamed(term, names, values)
    sizes = np.linalg.norm(values, axis=1)
    upper = np.diag(sizes)
    if term.correlated and len(values) <= values.shape[1]:
        upper = np.linalg.qr(values.T, "r")
    if not len(values) or (aliased := ~(np.abs(upper.diagonal()) > _ALIASED * sizes)).any():
        which = repr(names[aliased.argmax()]) if names else "each column"
        raise InputError(
            f"In the term {term.label}, {which} is empty or a combination of earlier columns "
            "(aliased), so its variance cannot be estimated. Drop it from the term."
        )
    return np.linalg.inv(upper) * np.sqrt(values.shape[1])


def _tamed(term: RandomTerm, names: list[str], values: Array) -> Array:
    """With any outlying row scaled down, so that the search starts at the other rows' scale.

    At the outlier's scale the likelihood has another peak, where no slope varies.
    """
    excess = np.ones(values.shape[1])
    for name, x in zip(names, values, strict=True):
        sample = x[:: -(-len(x) // _SAMPLE)]
        centre = np.median(sample) if term.effects.intercept and term.correlated else 0.0
        apart = np.abs(sample - centre)
        if not len(apart := apart[apart > _ALIASED * abs(centre)]):
            continue
        usual = np.quantile(apart, 0.9, method="lower")
        distances = np.abs(x - centre) / usual
        if distances.max() > _FURTHEST:
            raise InputError(
                f"In the term {term.label}, {name!r} has the value {x[distances.argmax()]:.6g}, "
                f"though most are within {usual:.3g} of {centre:.6g}. Rounding would then hide how "
                "its slope varies. Correct such values, make them missing, or take a logarithm."
            )
        excess = np.maximum(excess, distances / _FAR)
    return values / excess
