"""A survey's design: clusters drawn with replacement within strata, as R's `svydesign` has it.

The design is counted from all the rows that were passed. Those outside the subpopulation, or that
lack a value, have a score of zero, so their clusters still add to the variance.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ogive.data import frames
from ogive.data.arrays import check_length
from ogive.data.batch import Batch
from ogive.data.records import SECOND_GROUP, STRATA, SUBPOPULATION, Records
from ogive.data.sources.partitions import Partitions
from ogive.data.table import Levels, Table
from ogive.errors import InputError, Message, listed
from ogive.fitting.reading import as_column, group_keys
from ogive.inference.options import LONELY
from ogive.inference.sandwich import Meat, Scores, distinct_cells
from ogive.types import Array

_ONE_STRATUM = 0  # the key of every row where there are no strata


@dataclass
class _Units:
    """The sampling units in some of the rows. Those of several parts add up."""

    cells: Array  # the distinct (cluster, stratum) keys, if there are clusters
    rows: Counter[int]  # in each stratum
    names: dict[int, str]  # of each stratum

    @classmethod
    def of(cls, given: Records) -> _Units:
        n, labels = frames.row_count(given.X), given.labels or {}
        keys, known, names = np.full((2, n), _ONE_STRATUM), np.ones(n, bool), {}
        if STRATA in labels:
            strata = _levels(given, labels[STRATA], STRATA)
            keys[1], known = group_keys(strata), strata.codes >= 0
            each = group_keys(replace(strata, codes=np.arange(len(strata.values))))
            names = dict(zip(each.tolist(), strata.names, strict=True))
        cells = keys[:, :0]
        if _has_clusters(given):
            clusters = _levels(given, given.group, "cluster")
            keys[0] = group_keys(clusters)
            cells = distinct_cells(keys[:, known & (clusters.codes >= 0)])[0]
        return cls(cells, _counted(keys[1, known]), names)

    def __add__(self, other: _Units) -> _Units:
        cells = distinct_cells(np.hstack([self.cells, other.cells]))[0]
        return _Units(cells, self.rows + other.rows, self.names | other.names)


def _has_clusters(given: Records) -> bool:
    """With strata alone, `group` holds those."""
    labels = given.labels or {}
    return SECOND_GROUP in labels if STRATA in labels else given.group is not None


def _levels(given: Records, source: Any, role: str) -> Levels:
    if isinstance(source, str):
        if not frames.is_frame(given.X):
            raise InputError(f"{source!r} can name a column only when X is a data frame.")
        return frames.required_table(given.X, [source]).levels(source)
    n = frames.row_count(given.X)
    return Table({role: as_column(source, n, role)}, n).levels(role)


def _counted(keys: Array) -> Counter[int]:
    return Counter(dict(zip(*(own.tolist() for own in np.unique_counts(keys)), strict=True)))


@dataclass(frozen=True, eq=False)
class SurveyDesign:
    strata: Array  # their keys, in order
    sizes: Array  # the sampling units in each: clusters, or else rows
    names: dict[int, str]  # empty if there are no strata
    has_clusters: bool
    lonely: str | None  # one of `LONELY`
    n_rows: int

    @classmethod
    def of(cls, data: Records | Partitions, lonely: str | None) -> SurveyDesign:
        if isinstance(data, Records):
            given, units, n_rows = data, _Units.of(data), frames.row_count(data.X)
        else:
            given, units, n_rows = data.head, data.sum(_Units.of), data.n_rows
        sizes = _counted(units.cells[1]) if _has_clusters(given) else units.rows
        strata, counts = np.array(sorted(sizes.items()), np.int64).reshape(-1, 2).T
        return cls(strata, counts, units.names, _has_clusters(given), lonely, n_rows)

    def meat(self, scores: Scores, k: int) -> Meat:
        """Σₕ cₕ·(Σ u·uᵀ − Uₕ·Uₕᵀ/nₕ), over the totals u of the nₕ units of each stratum h.

        Uₕ is their sum, and cₕ = nₕ/(nₕ − 1). `k` counts the coefficients, with one intercept.
        """
        is_lonely = self.sizes == 1
        factors = np.where(is_lonely, self.lonely == "adjust", self.sizes / (self.sizes - 1.0))
        if self.has_clusters:
            cells = scores.by_cell()
            place = self._places(cells.keys)
            matrix, units = (cells.sums.T * factors[place]) @ cells.sums, len(place)
            totals = np.zeros((len(self.strata), len(matrix)))
            np.add.at(totals, place, cells.sums)
        else:
            matrix = scores.products(partial(_factor_by_row, self, factors))
            units = scores.source.sum(_count_rows)
            place, totals = np.zeros(1, int), np.zeros((len(self.strata), len(matrix)))
            if self.names:  # or else the one total is the gradient, which is zero
                cells = scores.by_cell()
                place = self._places(cells.keys)
                totals[place] = cells.sums
        # "adjust" centres a lonely unit at the mean of all the units, which is zero likewise.
        matrix -= (totals.T * np.where(is_lonely, 0, factors / self.sizes)) @ totals
        present = np.unique(place)
        notes = self._lonely_notes(lonely := present[is_lonely[present]], len(present))
        if self.lonely == "average":
            matrix *= len(present) / (len(present) - len(lonely))
        design_df = units - len(present)
        if (df := design_df + 1 - k) < 1:
            notes.append(
                f"There are no p-values or intervals, since the design's {design_df:,} degrees of "
                f"freedom are too few for {k:,} coefficients. Use fewer terms."
            )
        facts = [("Design", self._describe()), ("Design degrees of freedom", f"{design_df:,}")]
        facts += [("Degrees of freedom for tests", f"{df:,}")] * (df > 0)
        return Meat(matrix, df if df > 0 else np.nan, {"design_df": design_df}, facts, notes)

    def _places(self, keys: Array) -> Array:
        """Among the strata, of each column of keys. A stratum is the last of its keys."""
        return self.strata.searchsorted(keys[-1]) if self.names else np.zeros(keys.shape[1], int)

    def _lonely_notes(self, lonely: Array, n_strata: int) -> list[str]:
        if not len(lonely):
            return []
        unit = "cluster" if self.has_clusters else "row"
        if not self.names:
            raise InputError("All the rows are in one cluster. Give two or more, or leave it out.")
        named = listed(sorted(self.names[key] for key in self.strata[lonely].tolist()))
        if len(lonely) == n_strata and self.lonely != "adjust":
            raise InputError(
                f"Every stratum has only one {unit}, so the variance cannot be estimated. Check "
                "that the strata and the clusters are not swapped, or merge strata in pairs."
            )
        if self.lonely is None:
            text = (
                "These strata have only one {}, so their variance cannot be estimated: {}. If you "
                "took some of the survey's rows, pass them all and use `subpopulation=`. Otherwise "
                "merge each with a like stratum, or give `lonely='adjust'`, which is conservative."
            )
            raise InputError(Message(text, unit, named))
        return [f"A stratum with only one {unit} {LONELY[self.lonely]}: {named}."]

    def _describe(self) -> str:
        clusters = f" in {self.sizes.sum():,} clusters" * self.has_clusters
        strata = f" in {len(self.strata):,} strata" * bool(self.names)
        return f"{self.n_rows:,} rows{clusters}{strata}"


def _factor_by_row(design: SurveyDesign, factors: Array, tile: Batch) -> Array:
    return factors if tile.group is None else factors[design._places(tile.group[None])]


def _count_rows(batch: Batch) -> int:
    return batch.block.n_rows if batch.weight is None else int(np.count_nonzero(batch.weight))


def subpopulation_of(given: Records | Partitions) -> Records:
    """Its rows alone. As in R's `subset`, a row whose flag is missing is outside."""
    if not isinstance(given, Records):
        raise InputError(Message("`subpopulation=` needs the rows in memory. Load them."))
    labels = dict(given.labels)
    flags = _levels(given, labels[SUBPOPULATION], SUBPOPULATION)
    if odd := [flags.values[code] for code in flags.used() if flags.values[code] not in (0, 1)]:
        text = "`subpopulation=` must be true or false for each row, but it has {}. Give a flag."
        raise InputError(Message(text, listed(odd)))
    inside = np.array([value == 1 for value in flags.values] + [False])[flags.codes]
    if not len(rows := np.flatnonzero(inside)):
        raise InputError(Message("No row is in the `subpopulation=`. Check its condition."))

    def cut(values: Any, role: str) -> Any:
        if values is None or isinstance(values, str):
            return values
        check_length(frames.row_count(values), len(inside), role)
        return frames.take(values, rows)

    roles = ("X", "y", "weight", "offset", "group", "trials", "fold_key")
    changes = {role: cut(getattr(given, role), role) for role in roles}
    places = rows if given.places is None else given.places[rows]
    labels = {name: cut(values, name) for name, values in labels.items()}
    return replace(given, **changes, places=places, labels=labels)
