"""Folds. A fold's training data is all the rows, with no weight on those held out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np

from ogive.data.labels import Labels
from ogive.data.records import Records, join_records
from ogive.errors import InputError
from ogive.fitting.dataset import Dataset
from ogive.types import Array

_HELD_VALUES = 4_000_000  # the most that a fold of streamed or Dask data is scored on


@dataclass(frozen=True, eq=False)
class Fold:
    train: Dataset
    held: Records
    rows: Array | None  # of those held out, where the data is in memory


def given_folds(dataset: Dataset, splits: Iterable[tuple[Any, Any]]) -> list[Fold]:
    records = dataset.records("A splitter, or a number of folds given as cv,")
    every, folds = np.arange(len(records)), []
    for train, test in splits:
        times = np.bincount(every[train], minlength=len(every))
        folds.append(
            Fold(replace(dataset, parts=records.only(times)), records[every[test]], every[test])
        )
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
    if isinstance(dataset.parts, Records):
        fold = _dealt(count, seed, {}, dataset.parts).fold
        return given_folds(dataset, ((fold != k, fold == k) for k in range(count)))
    starts = {}
    seen: dict[Any, int] = {}
    for first, counts in dataset.sum(_class_counts):
        starts[first] = dict(seen)
        seen |= {label: seen.get(label, 0) + n for label, n in counts.items()}
    dataset = dataset.map(partial(_dealt, count, seed, starts))
    share = _HELD_VALUES * count / (dataset.n_given * max(dataset.n_inputs, 20))
    held = join_records(dataset.sum(partial(_thinned, share)))
    return [
        Fold(dataset.map(partial(_without, k)), held[np.flatnonzero(held.fold == k)], None)
        for k in range(count)
    ]


def _strata(records: Records) -> dict[Any, Array]:
    if not isinstance(records.y, Labels):
        return {None: np.arange(len(records))}
    order = np.argsort(records.y.codes, kind="stable")
    ends = np.cumsum(np.bincount(records.y.codes, minlength=len(records.y.classes)))
    return dict(zip(records.y.classes.tolist(), np.split(order, ends[:-1]), strict=True))


def _class_counts(records: Records) -> list[tuple[int, dict[Any, int]]]:
    return [(records.first, {label: len(rows) for label, rows in _strata(records).items()})]


def _dealt(count: int, seed: int, starts: dict[int, dict[Any, int]], records: Records) -> Records:
    fold = np.empty(len(records), np.min_scalar_type(count))
    for label, rows in _strata(records).items():
        start = starts.get(records.first, {}).get(label, 0)
        run, place = divmod(start, count)
        runs = np.arange(run, run + (place + len(rows)) // count + 1)
        salt = seed + crc32(str(label).encode())
        orders = np.argsort(_mixed(np.arange(64 * count) + salt).reshape(64, count), axis=1)
        turns = _mixed(runs + (salt << 20))
        dealt = (
            orders[turns & np.uint64(63)]
            + ((turns >> np.uint64(8)) % np.uint64(count)).astype(int)[:, None]
        ) % count
        fold[rows] = dealt.ravel()[place : place + len(rows)]
    return replace(records, fold=fold)


def _mixed(numbers: Array) -> Array:
    """A hash, which unlike a generator can start anywhere."""
    bits = numbers.astype(np.uint64) + np.uint64(1)
    for odd in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        bits *= np.uint64(odd)
        bits ^= bits >> np.uint64(31)
    return bits


def _thinned(share: float, records: Records) -> list[Records]:
    draws = _mixed(np.arange(len(records)) + records.first) / 2.0**64
    return [records[np.flatnonzero(draws <= share)]]


def _without(k: int, records: Records) -> Records:
    return records.only(np.asarray(records.fold) != k)
