"""What a statistical fit's summary says of the data: its weights, its outcome and its lost rows."""

from collections import Counter
from functools import partial

import numpy as np

from ogive.data.batch import Batch
from ogive.data.records import Records
from ogive.data.sources.partitions import Partitions
from ogive.errors import listed
from ogive.fitting.problem import Problem
from ogive.fitting.reading import SHARES, Reader
from ogive.inference.analysis import Analysis
from ogive.inference.estimates import Estimates
from ogive.inference.options import WEIGHTS
from ogive.types import Array

_NAMED = 8  # columns that cost rows


def annotate(
    estimates: Estimates,
    analysis: Analysis,
    data: Records | Partitions,
    reader: Reader,
    weight_type: str | None,
) -> None:
    problem, notes = analysis.problem, estimates.notes
    shares = problem.dataset.task == SHARES
    if weight_type == "sampling":  # these would change with the weights' scale
        estimates.statistics |= dict.fromkeys(("log_likelihood", "aic", "bic"), np.nan)
        if problem.kind != "linear":
            estimates.counts = None if shares else _rows_by_class(problem)
    if problem.kind == "binomial" and estimates.counts is not None:
        estimates.statistics["events"] = float(estimates.counts[1])
    if problem.dataset.n_given > problem.n_rows:
        notes.append(_lost_rows(problem, data, reader))
    if constant := [factor.name for factor in problem.schema.factors if len(factor.levels) == 1]:
        notes.append(
            f"Only one level is in the rows used, so nothing to compare: {listed(constant)}."
        )
    if (formula := problem.settings.encoding.formula) and formula.set_aside:
        notes.append(
            "The formula's dot leaves out the columns that have another use or were set aside: "
            f"{listed(formula.set_aside)}."
        )
    if weight_type is not None:
        notes.append(f"{weight_type} weights: {WEIGHTS[weight_type]}.".capitalize())
    if analysis.firth:
        notes.append(
            "Firth's estimates. Standard errors are from the inverse of X'WX, as in brglm. "
            "Profile intervals and their tests use the penalised likelihood."
        )
    if shares:
        unsure = problem.sample.weight is None and estimates.cov == "classical"
        advice = " With no trials given, use cov='HC0'." if unsure else ""
        notes.append(f"The outcome is a share of successes.{advice}")
    if problem.kind == "multinomial" and problem.targets.ordered:
        notes.append(
            "The outcome's own order picks the baseline, and the model makes no other use of it. "
            "This is not ordinal regression."
        )
    if amounts := numbers_as_classes(problem):
        notes.append(amounts)


def numbers_as_classes(problem: Problem) -> str | None:
    """An outcome of many numbers is often an amount or a count that was given by mistake."""
    classes = problem.targets.classes
    if problem.kind != "multinomial" or problem.targets.ordered or classes.dtype.kind not in "iuf":
        return None
    return (
        f"Each of the outcome's {len(classes):,} values is taken as a class. For an amount, "
        "use ogive.linear. For a count of successes, write cbind(successes, failures)."
    )


def _lost_rows(problem: Problem, data: Records | Partitions, reader: Reader) -> str:
    lacking: Counter[str] = (
        reader.lacking(data) if isinstance(data, Records) else data.sum(reader.lacking)
    )
    worst = sorted(lacking.items(), key=lambda item: (-item[1], item[0]))
    named = ", ".join(f"{name!r} in {count:,}" for name, count in worst[:_NAMED])
    rest = f", and {len(worst) - _NAMED:,} more columns" * (len(worst) > _NAMED)
    given = problem.dataset.n_given
    note = f"{given - problem.n_rows:,} of {given:,} rows lack a value, and were dropped."
    return f"{note} Missing: {named}{rest}." if worst else note


def _rows_by_class(problem: Problem) -> Array:
    present = problem.targets.totals > 0
    counts = np.zeros(len(present))
    counts[present] = problem.source.sum(partial(_count_classes, int(present.sum())))
    return counts


def _count_classes(classes: int, batch: Batch) -> Array:
    counted = np.asarray(batch.weighted(np.ones(batch.block.n_rows))) > 0
    return np.bincount(np.asarray(batch.y)[counted], minlength=classes)
