"""A problem posed again on other rows or columns, with its encoding learned anew from them."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from ogive.data.frames import table_of_array
from ogive.data.records import Records
from ogive.data.table import Table
from ogive.fitting.problem import Problem
from ogive.types import Array


def on_rows(problem: Problem, rows: Records, degree: int | None = None, **changes: Any) -> Problem:
    """`rows` are in memory, and `changes` are to the settings. Its fits are judged only by
    their held-out loss, so they show no progress and seek no proof of separation."""
    encoding = replace(problem.settings.encoding, degree=degree or problem.settings.encoding.degree)
    if not encoding.is_plain and not isinstance(rows.X, Table):
        rows = replace(rows, X=table_of_array(rows.X, problem.schema.inputs))
    changes |= {"encoding": encoding, "progress": None, "seeks_separation": False}
    settings = replace(problem.settings, **changes)
    return Problem(replace(problem.dataset, parts=rows), settings)


def keeping_rows(problem: Problem, kept: Callable[[Records], Array]) -> Problem:
    """With no weight on the other rows, wherever they are stored."""
    return Problem(problem.dataset.map(lambda rows: rows.only(kept(rows))), problem.settings)


def on_columns(problem: Problem, chosen: Collection[str]) -> Problem:
    """With only these of its named input columns."""
    every = problem.dataset.input_names or ()
    names = tuple(name for name in every if name in chosen)
    places = list(map(every.index, names))
    dataset = problem.dataset.map(
        lambda r: replace(r, X=r.X.select(names) if isinstance(r.X, Table) else r.X[:, places])
    )
    encoding = problem.settings.encoding.named(every).for_columns(names)
    dataset = replace(dataset, input_names=names, n_inputs=len(names))
    return Problem(dataset, replace(problem.settings, encoding=encoding))
