"""What a fit's summary says of the data: weights, outcome, offset and missing values."""

from collections import Counter
from functools import partial

import numpy as np

from ogive.data.batch import Batch
from ogive.data.records import Records
from ogive.data.sources.partitions import Partitions
from ogive.errors import Either, Message, Option, listed
from ogive.fitting.problem import Problem
from ogive.inference.estimates import Estimates
from ogive.inference.options import WEIGHTS
from ogive.types import Array

_NAMED = 8  # columns that cost rows
_ORDINAL = Either("ogive.ordinal", Option("task", "ordinal"))


def annotate(
    estimates: Estimates, problem: Problem, data: Records | Partitions, weight_type: str | None
) -> None:
    family, notes, shares = problem.family, estimates.notes, problem.dataset.reader.shares
    if weight_type == "sampling":  # these would change with the weights' scale
        estimates.statistics |= dict.fromkeys(("log_likelihood", "aic", "bic"), np.nan)
        if family.has_classes:
            estimates.counts = None if shares else _rows_by_class(problem)
    if problem.outputs == 1 and estimates.counts is not None:
        estimates.statistics["events"] = float(estimates.counts[1])
    if problem.dataset.n_given > problem.n_rows:
        notes.append(_lost_rows(problem, data))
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
    if shares:
        unsure = problem.sample.weight is None and estimates.cov == "classical"
        advice = Message(" With no trials given, use `cov='HC0'`.") if unsure else ""
        notes.append("The outcome is a share of successes." + advice)
    if family.outputs_are_coupled and problem.targets.ordered:
        notes.append(
            "The outcome's own order picks the baseline, and the model makes no other use of it. "
            + Message("This is not ordinal regression. For that, use {}.", _ORDINAL)
        )
    if amounts := numbers_as_classes(problem):
        notes.append(amounts)


def numbers_as_classes(problem: Problem) -> str | None:
    """An outcome of many numbers is often an amount or a count that was given by mistake."""
    classes = problem.targets.classes
    if len(classes) < 3 or problem.targets.ordered or classes.dtype.kind not in "iuf":
        return None
    return Message(
        "Each of the outcome's {:,} values is taken as a class. For an amount, use {}. For a "
        "count of successes, write cbind(successes, failures).",
        len(classes),
        Either("ogive.linear", Option("task", "linear")),
    )


def _lost_rows(problem: Problem, data: Records | Partitions) -> str:
    count_gaps = problem.dataset.reader.lacking
    lacking: Counter[str] = count_gaps(data) if isinstance(data, Records) else data.sum(count_gaps)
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


def imputed_note(problem: Problem) -> str | None:
    if problem.is_complete or problem.settings.encoding.missing != "impute":
        return None
    if not (imputed := _imputed_columns(problem)):
        return None
    return (
        f"Missing values of {listed(imputed)} were filled in once, with the mean. The standard "
        "errors take them as known, so they and the p-values are too small. For inference, use "
        "multiple imputation or the complete rows."
    )


def _imputed_columns(problem: Problem) -> list[str]:
    schema, formula = problem.schema, problem.settings.encoding.formula
    filled, names = [n.name for n in schema.numbers if n.fill is not None], set(schema.names)
    marked = [name for name in filled if f"{name}[missing]" in names]
    # A formula that tests for missing values may never use the mean, or may have no indicator.
    if formula and (formula.optional or marked != filled):
        gaps = problem.dataset.sum(lambda part: [n for n, at in formula.gaps(part.X) if at.any()])
        return [name for name in filled if name in gaps]
    return marked


def _formula_offsets(problem: Problem) -> list[str]:
    formula = problem.settings.encoding.formula
    return [node.text for node in formula.offsets] if formula else []


def describe_offset(problem: Problem, column: str | None) -> str:
    """Empty if there is none. `column` is the name that offset= had, if it had one."""
    given = [column or "the values of offset="] * (problem.sample.offset is not None)
    return " + ".join(_formula_offsets(problem) + given)


def offset_notes(problem: Problem) -> list[str]:
    notes = []
    if terms := _formula_offsets(problem):
        notes.append(
            f"The formula's offset, {' + '.join(terms)}, has its coefficient fixed at 1. The model "
            "and its exports include it."
        )
    if problem.sample.offset is not None:
        notes.append(
            "What was given as offset= has its coefficient fixed at 1. The model (fit.model, or an "
            "estimator's model_) and its exports do not include it. They do include an offset(...) "
            "in the formula."
        )
    return notes
