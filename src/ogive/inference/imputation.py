"""Which numbers had their missing values filled in with the mean."""

from collections import Counter
from functools import partial

from ogive.data.records import Records
from ogive.errors import listed
from ogive.features.formula import Formula
from ogive.fitting.problem import Problem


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
        gaps = problem.dataset.sum(partial(_gaps, formula))
        return [name for name in filled if gaps[name]]
    return marked


def _gaps(formula: Formula, records: Records) -> Counter[str]:
    return Counter({name: int(rows.sum()) for name, rows in formula.gaps(records.X)})
