"""Folds. A fold's training data is all the rows, with no weight on those held out."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np

from ogive.data.labels import Labels
from ogive.data.records import Records, join_records
from ogive.data.sources.source import spread_rows
from ogive.data.threads import total
from ogive.errors import InputError
from ogive.fitting.dataset import Dataset, FoldOfParts
from ogive.fitting.learning import sampler
from ogive.selection.contents import row_keys
from ogive.selection.sketch import Sketch, mixed
from ogive.types import Array

_HELD_VALUES = 4_000_000  # the most that a fold of streamed or Dask data is scored on
_MOST_BALANCED = 2000  # groups: chance alone spreads more than these evenly
_MOST_SORTED = 100_000  # rows: with more, the choice of a penalty hardly depends on the folds
_MOST_TIMES = 20_000  # the distinct times from which the periods are cut


@dataclass(frozen=True, eq=False)
class Fold:
    """It keeps no copy of any rows, and no weights: `train` and `held` are made on each use."""

    dataset: Dataset
    times: Array | None  # that each row of `dataset` is fitted, if its weights do not say so
    pool: Records  # all the rows, or those that were drawn from data in parts
    places: Array  # of the held-out rows in `pool`

    @property
    def train(self) -> Dataset:
        times = self.times
        return self.dataset if times is None else self.dataset.map(lambda rows: rows.only(times))

    @property
    def held(self) -> Records:
        return self.pool[self.places]

    @property
    def rows(self) -> Array | None:
        """Of those held out, where the data is in memory."""
        return self.places if self.dataset.in_memory else None

    def scoring(self, chosen: Array) -> Fold:
        """With only these of its held-out rows."""
        return self if chosen.all() else replace(self, places=self.places[chosen])


def thinned(records: Records, most: int) -> Records:
    """At most so many rows, from all over the data and in their order."""
    return records[np.sort(spread_rows(len(records), most))] if len(records) > most else records


def given_folds(dataset: Dataset, splits: Iterable[tuple[Any, Any]]) -> list[Fold]:
    records = dataset.records("A splitter, or a number of folds given as cv,")
    every, folds = np.arange(len(records)), []
    for train, test in splits:
        times = np.bincount(every[train], minlength=len(every))
        times = times.astype(np.min_scalar_type(times.max()))
        folds.append(Fold(dataset, times, records, every[test]))
    if not folds:
        raise InputError("cv gave no folds. If it is a generator, it may have been used up.")
    return folds


def stratified_folds(dataset: Dataset, count: int = 5, seed: int = 0) -> list[Fold]:
    """Each run of `count` rows of a class is dealt out to the folds in a random order.

    The result does not depend on how the rows are partitioned.
    """
    if dataset.n_given < count:
        raise InputError(
            f"{count} folds need at least {count} rows, but n_samples={dataset.n_given}."
        )

    def class_counts(part: Records) -> list[tuple[int, dict[Any, int]]]:
        return [(part.first, {label: len(rows) for label, rows in _strata(part).items()})]

    starts, seen = {}, Counter[Any]()
    for first, counts in () if dataset.in_memory else dataset.sum(class_counts):
        starts[first] = dict(seen)
        seen.update(counts)
    return _folds(dataset.map(partial(_dealt, count, seed, starts)), range(count))


def content_folds(dataset: Dataset, count: int = 5, seed: int = 0) -> list[Fold]:
    """Stratified folds that do not depend on how the rows are sorted or partitioned.

    The rows are put in the order of their keys, and then shuffled. Dealing them in that order would
    share out equal rows so evenly that each fold would mirror the others, and flatter the model.
    """
    if not count <= dataset.n_given <= _MOST_SORTED:
        return stratified_folds(dataset, count, seed)
    firsts, *parts = zip(*dataset.sum(_keyed), strict=True)
    keys, strata = map(np.concatenate, parts)
    order, places = np.lexsort((keys, strata)), np.arange(len(keys))
    order = order[np.lexsort((mixed(places + (seed << 32)), strata[order]))]
    fold = np.empty(len(keys), np.min_scalar_type(count))
    fold[order] = places % count
    plan = dict(zip(firsts, np.split(fold, np.cumsum(list(map(len, parts[0])))[:-1]), strict=True))
    return _folds(dataset.map(lambda part: replace(part, fold=plan[part.first])), range(count))


def group_folds(dataset: Dataset, count: int = 5, seed: int = 0) -> list[Fold]:
    """Each group lies whole in one fold. With fewer groups than folds, each group is a fold.

    The result does not depend on how the rows are sorted or partitioned.
    """
    groups = dataset.sum(_count_groups)
    if (found := len(groups.every.values)) < 2:
        raise InputError(
            "All the rows are in one group, so none can be held out. Name another column as groups."
        )
    count = min(count, found)
    plan = _balanced(groups, count, seed) if groups.every.is_complete else None
    return _folds(dataset.map(partial(_by_group, count, seed, plan)), range(count))


def time_folds(dataset: Dataset, count: int = 5) -> list[Fold]:
    """Forward chaining on `fold_key`: each period but the first is predicted from those before it.

    The periods have about equally many rows, and rows of one time are in one period.
    """
    times = dataset.sum(lambda part: Sketch.of(np.asarray(part.fold_key, float), _MOST_TIMES))
    if len(times.values) < 2:
        raise InputError("All the rows have the same time, so none is later than the others.")
    order = np.argsort(times.values)
    before = np.cumsum(times.counts[order])[:-1] / times.counts.sum()
    cuts = np.abs(before - np.arange(1, count + 1)[:, None] / (count + 1)).argmin(axis=1)
    starts = times.values[order][1:][np.unique(cuts) if len(before) > count else slice(None)]
    return _folds(dataset.map(partial(_by_time, starts)), range(1, len(starts) + 1), np.less)


def _folds(dataset: Dataset, held: range, trains: np.ufunc = np.not_equal) -> list[Fold]:
    """For each k, it holds out the rows whose `fold` is k, and fits those with trains(fold, k)."""
    if isinstance(dataset.parts, Records):
        fold = np.asarray(dataset.parts.fold)
        return given_folds(dataset, ((trains(fold, k), fold == k) for k in held))
    drawn, sampled = zip(
        *dataset.sum(partial(_kept_of_part, drawer(dataset, len(held)), sampler(dataset))),
        strict=True,
    )
    pool, sample_folds, folds = join_records(drawn), np.concatenate(sampled), []
    for k in held:
        own = FoldOfParts(dataset.parts, sample_folds, partial(_trains, trains, k))
        train = replace(dataset.map(partial(_only, own.trains)), fold=own)
        folds.append(Fold(train, None, pool, np.flatnonzero(pool.fold == k)))
    return folds


def drawer(dataset: Dataset, count: int) -> Callable[[Records, Array], Array]:
    """Says which of some rows are scored if the data is in parts, however those are cut."""
    return partial(_is_drawn, _HELD_VALUES * count / (dataset.n_given * max(dataset.n_inputs, 20)))


@dataclass
class _Groups:
    every: Sketch
    by_class: dict[Any, Sketch]

    def __add__(self, other: _Groups) -> _Groups:
        ours, theirs = self.by_class, other.by_class
        both = {label: ours[label] + theirs[label] for label in ours.keys() & theirs.keys()}
        return _Groups(self.every + other.every, ours | theirs | both)


def group_keys_of(records: Records) -> Array:
    keys = np.asarray(records.group if records.fold_key is None else records.fold_key)
    return keys if keys.ndim == 1 else keys[:, 0]  # of two-way clusters, the first


def _count_groups(records: Records) -> _Groups:
    keys = group_keys_of(records)
    strata = _strata(records).items()
    by_class = {label: Sketch.of(keys[rows], _MOST_BALANCED) for label, rows in strata}
    return _Groups(total(by_class.values()), by_class)


def _balanced(groups: _Groups, count: int, seed: int) -> tuple[Array, Array]:
    """The sorted keys, and each one's fold.

    The largest groups go first, each to the fold where it adds least to the sum of the squares of
    the folds' shares of each class.
    """
    keys = np.sort(groups.every.values)
    shares = np.zeros((len(keys), len(groups.by_class)))
    for j, label in enumerate(sorted(groups.by_class, key=str)):
        own = groups.by_class[label]
        shares[np.searchsorted(keys, own.values), j] = own.counts / max(own.counts.sum(), 1)
    # Groups within a factor of two in size are shuffled, so that the seed matters.
    order = np.lexsort((mixed(keys + seed), -np.floor(np.log2(shares.max(axis=1)))))
    loads, fold = np.zeros((count, shares.shape[1])), np.empty(len(keys), int)
    for place, group in enumerate(order):
        fold[group] = place if place < count else (loads @ shares[group]).argmin()
        loads[fold[group]] += shares[group]
    return keys, fold


def _by_group(count: int, seed: int, plan: tuple[Array, Array] | None, records: Records) -> Records:
    keys = group_keys_of(records)
    if plan is None:
        return replace(records, fold=(mixed(keys + seed) % np.uint64(count)).astype(np.int16))
    return replace(records, fold=plan[1][np.searchsorted(plan[0], keys)])


def _by_time(starts: Array, records: Records) -> Records:
    times = np.asarray(records.fold_key, float)
    return replace(records, fold=np.searchsorted(starts, times, "right"))


def _strata(records: Records) -> dict[Any, Array]:
    if not isinstance(records.y, Labels):
        return {None: np.arange(len(records))}
    order = np.argsort(records.y.codes, kind="stable")
    ends = np.cumsum(np.bincount(records.y.codes, minlength=len(records.y.classes)))
    return dict(zip(records.y.classes.tolist(), np.split(order, ends[:-1]), strict=True))


def _keyed(records: Records) -> list[tuple[int, Array, Array]]:
    strata = np.empty(len(records), np.uint32)
    for label, rows in _strata(records).items():
        strata[rows] = crc32(str(label).encode())
    return [(records.first, row_keys(records), strata)]


def _dealt(count: int, seed: int, starts: dict[int, dict[Any, int]], records: Records) -> Records:
    fold = np.empty(len(records), np.min_scalar_type(count))
    for label, rows in _strata(records).items():
        start = starts.get(records.first, {}).get(label, 0)
        run, place = divmod(start, count)
        runs = np.arange(run, run + (place + len(rows)) // count + 1)
        salt = seed + crc32(str(label).encode())
        orders = np.argsort(mixed(np.arange(64 * count) + salt).reshape(64, count), axis=1)
        turns = mixed(runs + (salt << 20))
        shifts = ((turns >> np.uint64(8)) % np.uint64(count)).astype(int)
        dealt = (orders[turns & np.uint64(63)] + shifts[:, None]) % count
        fold[rows] = dealt.ravel()[place : place + len(rows)]
    return replace(records, fold=fold)


def _is_drawn(share: float, records: Records, rows: Array) -> Array:
    places = rows if records.places is None else records.places[rows]
    return mixed(places + records.first) / 2.0**64 <= share


def _kept_of_part(
    is_drawn: Callable[[Records, Array], Array], sampled: Callable[[Records], Array], part: Records
) -> list[tuple[Records, Array]]:
    """The rows to score on, and the folds of those in the sample."""
    drawn = part[np.flatnonzero(is_drawn(part, np.arange(len(part))))]
    return [(drawn, np.asarray(part.fold)[sampled(part)])]


def _trains(trains: np.ufunc, k: int, fold: Array) -> Array:
    return trains(fold, k)


def _only(trains: Callable[[Array], Array], records: Records) -> Records:
    return records.only(trains(np.asarray(records.fold)))
