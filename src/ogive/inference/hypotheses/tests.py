"""Test linear hypotheses about a fit's coefficients."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.linalg

from ogive.errors import InputError, listed
from ogive.features.terms import Coded
from ogive.inference.estimates import Estimates
from ogive.inference.fitted import Fitted
from ogive.inference.hypotheses.equations import Equation, Names, equations_in
from ogive.types import Array

_DEPENDENT = 1e-10  # the share of an equation that is left after the others are taken out


def tested(fitted: Fitted, given: Sequence[Any], value: Any, level: float) -> dict[str, Any]:
    estimates = fitted.estimates
    estimates.quantile(level)  # which checks it before the work
    equations = _equations(estimates, given, value)
    rows = np.array([own.row for own in equations])
    contrasts, target, terms = rows[:, :-1], 0 - rows[:, -1], [own.text for own in equations]
    hidden = np.empty(0, int) if estimates.hidden is None else estimates.hidden
    faults = {
        "is about a smooth term's basis, which is shrunk. drop1() tests the term, and curve() "
        "compares its values.": contrasts[:, hidden].any(axis=1),
        "has a number that is not finite.": ~np.isfinite(rows).all(axis=1),
        "says nothing of any coefficient. A reference level's is 0.": ~contrasts.any(axis=1),
        "cannot be tested, since it depends on an empty cell or an aliased column. Merge levels, "
        "or drop the repeated column.": estimates.undetermined(contrasts),
    }
    for fault, flags in faults.items():
        if flags.any():
            raise InputError(f"{terms[int(flags.argmax())]!r} {fault}")
    columns = fitted.contrast_tests(contrasts, target, level)
    notes, df = columns.pop("note"), [1] * len(terms)
    if len(terms) > 1:
        joint = fitted.joint_test(*_independent(contrasts, target, terms))
        last = {"statistic": joint.statistic, "p_value": joint.p_value}
        columns = {name: np.append(own, last.get(name, np.nan)) for name, own in columns.items()}
        terms, df, notes = [*terms, "joint"], [*df, int(joint.df)], [*notes, joint.note]
    return {"term": terms, **columns, "df": df, "note": notes}


def _equations(estimates: Estimates, given: Sequence[Any], value: Any) -> list[Equation]:
    items = given[0] if len(given) == 1 and isinstance(given[0], list | tuple) else given
    if not items:
        raise InputError("Give a hypothesis, such as 'a = b'.")
    if not all(isinstance(own, str) for own in items):
        return _of_matrix(estimates, given[0] if len(given) == 1 else None, value)
    if value is not None:
        raise InputError("value is for a matrix. In text, write it in the equation: 'a = 1'.")
    names, size = _names(estimates), len(estimates.estimate)
    return [own for text in items for own in equations_in(text, names, size)]


def _labels(estimates: Estimates) -> list[str]:
    labels = estimates.labels()
    if "outcome" not in labels:
        return labels["term"]
    return [f"{own}: {term}" for own, term in zip(labels["outcome"], labels["term"], strict=True)]


def _names(estimates: Estimates) -> Names:
    """Coefficients, whole terms and reference levels. Each is of all outcomes, or of one."""
    schema, terms = estimates.model.schema, estimates.terms
    first, of_one = len(terms) - schema.width, dict[str, list[tuple[str, int | None]]]()
    for term, span in schema.spans:
        if places := range(first + span.start, first + span.stop):
            of_one[term.name] = [(terms[j], j) for j in places]
        if isinstance(term, Coded) and term.reference:
            label = f"{term.name}[{term.factor.labels[0]}]"
            of_one[label] = [(label, None)]
    # A column may share its name with the intercept, and is then the one that is meant.
    of_one |= {term: [(term, j)] for j, term in enumerate(terms)}
    if not estimates.outcomes:
        return of_one
    names: dict[str, list[tuple[str, int | None]]] = {name: [] for name in of_one}
    for k, outcome in enumerate(estimates.outcomes[:-1]):
        for name, members in of_one.items():
            own = [
                (f"{outcome}: {t}", None if j is None else j + k * len(terms)) for t, j in members
            ]
            names[name] += own
            names.setdefault(f"{outcome}: {name}", own)
            if f"{outcome}:{name}" not in of_one:
                names[f"{outcome}:{name}"] = own
    return names


def _of_matrix(estimates: Estimates, given: Any, value: Any) -> list[Equation]:
    labels = _labels(estimates)
    shown = estimates.visible({"place": np.arange(len(labels))})["place"]
    names = [labels[j] for j in shown]
    if hasattr(given, "columns") and (own := list(given.columns)) not in (
        names,
        [*range(len(own))],
    ):
        raise InputError(
            f"The columns of a hypothesis must be the terms {listed(names)}, in order."
        )
    try:
        matrix = np.atleast_2d(np.asarray(given, float))
        target = np.broadcast_to(np.asarray(0 if value is None else value, float), len(matrix))
    except ValueError, TypeError:
        raise InputError(
            "A hypothesis is text, or one matrix of numbers with a value for each of its rows."
        ) from None
    if matrix.shape[1:] != (len(shown),) or not len(matrix):
        raise InputError(
            f"The matrix has the shape {matrix.shape}. Give a row for each equation, and a column "
            f"for each of the {len(shown):,} rows of table(): {listed(names)}."
        )
    rows = np.zeros((len(matrix), len(labels) + 1))
    rows[:, shown], rows[:, -1] = matrix, -target
    return [Equation(_written(row, labels), row) for row in rows]


def _written(row: Array, labels: list[str]) -> str:
    parts = (
        ("- " if row[j] < 0 else "+ ")
        + f"{abs(row[j]):.6g} * " * bool(abs(row[j]) != 1)
        + labels[j]
        for j in np.flatnonzero(row[:-1])
    )
    return f"{' '.join(parts).removeprefix('+ ') or 0} = {0 - row[-1]:.6g}"


def _independent(contrasts: Array, target: Array, terms: list[str]) -> tuple[Array, Array]:
    """Without the equations that follow from the others."""
    unit = contrasts / np.abs(contrasts).max(axis=0).clip(1e-300)  # whatever the columns' units
    size = np.linalg.norm(unit, axis=1)
    unit, aim = unit / size[:, None], target / size
    upper, order = scipy.linalg.qr(unit.T, mode="r", pivoting=True)
    kept = np.sort(order[: np.count_nonzero(np.abs(np.diag(upper)) > _DEPENDENT)])
    implied = unit @ np.linalg.lstsq(unit[kept], aim[kept])[0]
    if (wrong := np.abs(implied - aim) > 1e-8 * np.abs(aim).max()).any():
        raise InputError(f"{terms[int(wrong.argmax())]!r} contradicts the other equations.")
    return contrasts[kept], target[kept]
