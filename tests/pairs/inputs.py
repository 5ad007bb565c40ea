"""Seeded rows, and the same rows in each kind of container."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import array_api_strict
import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse

import ogive

ROWS = 180
LABELS = np.array([3, 5, 8])


@dataclass(frozen=True)
class Rows:
    X: pd.DataFrame  # the columns are called as an array's are, so that options suit both
    y: Any
    sample_weight: Any = None
    offset: Any = None
    groups: Any = None
    cluster: Any = None

    @property
    def beside(self):
        return {name: v for name, v in vars(self).items() if name != "X" and v is not None}


@cache
def _columns():
    rng = np.random.default_rng(12)
    frame = pd.DataFrame(
        {
            "x0": rng.normal(1, 2, ROWS),
            "x1": rng.uniform(0.5, 6, ROWS),
            "x2": rng.integers(0, 3, ROWS),
            "x3": rng.normal(0.3, 0.4, ROWS),
            "x4": rng.choice(list("abc"), ROWS),
            "x5": [" ".join(rng.choice(["up", "down"], n)) for n in rng.integers(2, 7, ROWS)],
        }
    )
    gaps = rng.random(ROWS) < 0.2
    signal = 0.3 * frame.x0 - np.log(frame.x1) + 1.5 * (frame.x2 == 1) + frame.x3 - gaps
    signal += 1.5 * (frame.x4 == "b") + frame.x5.str.contains("up down") - 0.8
    return frame, gaps, signal.to_numpy()


def rows_for(settings, linear):
    (frame, gaps, signal), rng = _columns(), np.random.default_rng(0)
    X = frame.iloc[:, : 6 if "TEXT" in settings else 5 if "FACTOR" in settings else 4].copy()
    if "GAPS" in settings:
        X.loc[gaps, "x3"] = np.nan
    classes, targets = settings.get("CLASSES", 2), settings.get("TARGETS", 1)
    if linear:
        y = np.column_stack([signal + 4, 0.05 * signal]) + rng.normal(size=(ROWS, 2))
        y, outputs = y if targets > 1 else y[:, 0], targets
    else:
        z = np.outer(signal, [0, 1, 0.4]) + rng.gumbel(size=(ROWS, 3))
        y, outputs = LABELS[z[:, :classes].argmax(axis=1)], 1 if classes == 2 else classes
    beside = {
        "sample_weight": rng.integers(0, 4, ROWS).astype(float),
        "offset": rng.normal(0.5, 0.7, (ROWS, outputs)).squeeze(),
        "groups": rng.integers(0, 3, ROWS),  # three of them can make three folds in only one way
        "cluster": rng.integers(0, 30, ROWS),
    }
    return Rows(X, y, **{name: values for name, values in beside.items() if name in settings})


def as_frame(rows):
    """X with the other values as its columns, and their names."""
    return rows.X.assign(**rows.beside), {name: name for name in rows.beside}


def _dense(rows, folder):
    return rows.X.to_numpy(), rows.beside


def _sparse(rows, folder):
    return scipy.sparse.csc_array(rows.X.to_numpy()), rows.beside


def _device(rows, folder):
    def there(values):
        return array_api_strict.asarray(np.array(values), device=array_api_strict.Device("device1"))

    return there(rows.X), {name: there(values) for name, values in rows.beside.items()}


def _dask_array(rows, folder):
    def cut(values):
        return dask.array.from_array(np.array(values), chunks=(100, -1)[: values.ndim])

    return cut(rows.X), {name: cut(values) for name, values in rows.beside.items()}


def _pandas(rows, folder):
    return rows.X, rows.beside


def _polars(rows, folder):
    frame, names = as_frame(rows)
    return pl.from_pandas(frame).lazy(), names


def _scan(rows, folder):
    frame, names = as_frame(rows)
    for k, part in enumerate((frame[:70], frame[70:])):
        part.to_csv(folder / f"part{k}.csv", index=False)
    return ogive.scan(folder / "part*.csv"), names


def _dask_frame(rows, folder):
    frame, names = as_frame(rows)
    return dask.dataframe.from_pandas(frame, npartitions=2), names


# Each makes X and the values that go beside it. "named" ones have those as columns.
INPUTS = {
    "dense": (_dense, {"array"}),
    "sparse": (_sparse, {"array", "numbers"}),
    "device": (_device, {"array", "numbers"}),
    "pandas": (_pandas, set()),
    "Polars": (_polars, {"named"}),
    "scan": (_scan, {"named", "partitioned"}),
    "Dask frame": (_dask_frame, {"named", "partitioned"}),
    "Dask array": (_dask_array, {"array", "numbers", "partitioned"}),
}


def can_hold(kind, settings):
    tags = INPUTS[kind][1]
    several = settings.keys() & {"TARGETS"} or (
        "offset" in settings and settings.get("CLASSES") == 3
    )
    if "numbers" in tags and settings.keys() & {"FACTOR", "TEXT"}:
        return False
    return not ("named" in tags and several)
