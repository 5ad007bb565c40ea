"""How a fit's rows are drawn again, so that those which were sampled together stay together."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.data import frames
from ogive.data.distinct import distinct
from ogive.data.records import Records
from ogive.errors import InputError, Message
from ogive.features.formula.specials import Group, group_text
from ogive.inference.batched.each import positions
from ogive.inference.request import Request
from ogive.inference.sandwich import distinct_cells
from ogive.types import Array


@dataclass(frozen=True, eq=False)
class Units:
    """Rows, clusters or sets, of which a resample draws as many as there are, with replacement."""

    name: str  # in the plural
    of_row: Array  # each row's unit
    count: int

    def draw(self, rng: np.random.Generator) -> Array:
        """How many times each unit is drawn."""
        return np.bincount(rng.integers(self.count, size=self.count), minlength=self.count)

    def factors(self, draws: Array) -> Array:
        """What each row's weight is multiplied by."""
        return draws[self.of_row]


@dataclass(frozen=True, eq=False)
class Observations(Units):
    """Each row stands for several observations, which are drawn one by one."""

    sizes: Array

    def draw(self, rng: np.random.Generator) -> Array:
        total = self.sizes.sum()
        return rng.multinomial(round(total), self.sizes / total)

    def factors(self, draws: Array) -> Array:
        return draws / self.sizes


@dataclass(frozen=True, eq=False)
class SurveyUnits(Units):
    """Rao and Wu's bootstrap (1988): of a stratum's n units draw n − 1, and scale by n/(n − 1).

    Drawing n would halve the variance of a stratum of two. A stratum of one is always kept.
    """

    sizes: Array  # of the strata, whose units are numbered in turn

    def draw(self, rng: np.random.Generator) -> Array:
        sizes, drawn = self.sizes, np.maximum(self.sizes - 1, 1)
        chosen = (sizes.cumsum() - sizes).repeat(drawn) + rng.integers(sizes.repeat(drawn))
        return np.bincount(chosen, minlength=self.count)

    def factors(self, draws: Array) -> Array:
        return (draws * (self.sizes / np.maximum(self.sizes - 1, 1)).repeat(self.sizes))[
            self.of_row
        ]


def groupings(request: Request, records: Records) -> dict[Group, Array]:
    """Each row's group, for the formula's random effects and matched sets."""
    if not (formula := request.formula):
        return {}
    found = {}
    for columns in filter(None, [*(term.group for term in formula.random), formula.strata]):
        table = frames.required_table(request.given.X, columns)
        table = table[positions(request.given, np.asarray(records.places))]
        index = np.zeros(len(records), np.intp)
        for levels in map(table.levels, columns):
            index = distinct(index.astype(np.intp) * len(levels.values) + levels.codes)[1]
        found[columns] = index
    return found


def lies_within(inner: Array, outer: Array) -> bool:
    """Whether each inner group is in just one outer group."""
    outer_of = np.zeros(inner.max() + 1, outer.dtype)
    outer_of[inner] = outer
    return bool((outer_of[inner] == outer).all())


def units_of(request: Request, records: Records) -> tuple[Units, list[str]]:
    """For the checked rows that have weight. With notes, if some dependence is not allowed for."""
    n = len(records)
    if (design := request.design) is not None:
        return _of_survey(design, records), []
    ways = {f"groups of {group_text(k)}": own for k, own in groupings(request, records).items()}
    for k, keys in enumerate(() if records.group is None else np.atleast_2d(records.group.T)):
        ways["clusters" + " of the second kind" * k] = distinct(keys)[1]
    if not ways:
        if records.count is not None:
            return Observations("observations", np.arange(n), n, records.count), []
        return Units("rows", np.arange(n), n), []
    name = min(ways, key=lambda own: ways[own].max())
    notes = [
        f"The {other} cross the {name}, and are not kept whole, so some optimism may be left."
        for other, index in ways.items()
        if not lies_within(index, ways[name])
    ]
    return Units(name, ways[name], int(ways[name].max()) + 1), notes


def _of_survey(design: Any, records: Records) -> SurveyUnits:
    """Units with no row in the fit, as outside a subpopulation, are drawn too."""
    keys = np.zeros((1, len(records)), np.int64) if records.group is None else records.group.T
    keys = np.atleast_2d(keys)
    strata = design.strata.searchsorted(keys[-1]) if design.names else np.zeros(len(records), int)
    present = distinct_cells(keys)[1] if design.has_clusters else np.arange(len(records))
    stratum = np.zeros(present.max() + 1, np.intp)
    stratum[present] = strata
    order, seen = np.argsort(stratum, kind="stable"), np.bincount(stratum, None, len(design.sizes))
    unseen = design.sizes - seen
    number = np.empty_like(order)
    number[order] = np.arange(len(order)) + (unseen.cumsum() - unseen)[stratum[order]]
    name = ("clusters" if design.has_clusters else "rows") + " within strata" * bool(design.names)
    return SurveyUnits(name, number[present], int(design.sizes.sum()), design.sizes)


def given_draws(resamples: Any, units: Units, used: Array, places: Array) -> list[Array]:
    """From resamples of the rows that a fit `used`. `places` are those of the units' rows."""
    if type(units) is not Units:
        raise InputError(
            f"This fit's resamples are of {units.name}, and cannot be given as rows. "
            + Message("Give `bootstrap=` a number.")
        )
    found, n_rows = [], len(used)
    for k, own in enumerate(map(np.asarray, resamples)):
        is_valid = own.ndim == 1 and len(own) and own.dtype.kind in "iu"
        if not (is_valid and own.min() >= 0 and own.max() < n_rows):
            raise InputError(
                f"Resample {k} must be a list of whole numbers from 0 to {n_rows - 1:,}, which "
                "are places among the fit's rows."
            )
        times = np.bincount(used[own], minlength=places.max() + 1)[places]
        draws = np.zeros(units.count, int)
        draws[units.of_row] = times
        if (draws[units.of_row] != times).any():
            raise InputError(f"Resample {k} splits some {units.name}. Draw each one whole.")
        found.append(draws)
    return found
