"""How a factor's levels become columns, and C(), which chooses that."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.features.column_statistics import MAX_LEVELS
from ogive.features.formula.arguments import count
from ogive.features.formula.factors import chosen_level, factor
from ogive.features.formula.rows import Rows
from ogive.features.formula.values import CallError, Contrasts, Numbers, Value
from ogive.types import Array

KINDS = ("treatment", "sum", "helmert", "poly", "diff", "sas")
_MOST_ORDERED = 500  # levels, since the time grows as their cube


def columns(kind: str, levels: Sequence[str], full: bool) -> Iterator[tuple[str, Array]]:
    """Each column's name, and its value at each level. Only an indicator has a level's name."""
    n, places = len(levels), np.arange(len(levels))
    if full or kind == "treatment":
        return ((levels[k], 1.0 * (places == k)) for k in range(not full, n))
    if kind == "sum":
        return ((f"S.{levels[k]}", 1.0 * (places == k) - (places == n - 1)) for k in range(n - 1))
    if kind == "helmert":
        return ((f"H.{levels[k]}", k * (places == k) - 1.0 * (places < k)) for k in range(1, n))
    if kind == "diff":
        return ((f"D.{levels[k]}", k / n - (places < k)) for k in range(1, n))
    return _polynomials(n)


def _polynomials(n: int) -> Iterator[tuple[str, Array]]:
    """Orthonormal over equal steps: the discrete Chebyshev polynomials.

    Their values at each step are an eigenvector of their recurrence's Jacobi matrix.
    """
    if n > _MOST_ORDERED:
        raise InputError(
            f"Polynomial contrasts are limited to {_MOST_ORDERED} levels, and an ordered factor of "
            f"the formula has {n:,}. Use factor() or poly()."
        )
    k = np.arange(1.0, n)
    vectors = np.linalg.eigh(np.diag(k * np.sqrt((n**2 - k**2) / (4 * k**2 - 1)), -1)).eigenvectors
    names = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, n))]
    return zip(names, vectors[1:] * np.sign(vectors[0]), strict=False)


def kind_of(name: str) -> str | None:
    """contr.sum, sum and Sum are the same."""
    kind = name.rpartition("::")[2].lower().removeprefix("contr.").replace("sdif", "diff")
    return kind if kind in KINDS else None


def _plain(kind: str, n: Any = None) -> Value:
    return Contrasts(kind, None if n is None else count(n, "n", 2, MAX_LEVELS))


def treatment(n: Any = None, base: Any = None, *, reference: Any = None) -> Value:
    """One argument is the reference level. R's `n` with `base` gives its place."""
    if n is not None and base is not None and reference is None:
        return Contrasts("treatment", count(n, "n", 2, MAX_LEVELS), base=base)
    given = [own for own in (n, base, reference) if own is not None]
    if len(given) > 1:
        raise CallError("the reference is given twice.")
    return Contrasts("treatment", reference=next(iter(given), None))


def coded(
    rows: Rows,
    object: Any,
    contrasts: Any = None,
    *,
    levels: Any = None,
    base: Any = None,
    reference: Any = None,
) -> Value:
    x = factor(rows, object, levels)
    choice = Contrasts(x.contrasts) if contrasts is None else contrasts
    if not isinstance(choice, Contrasts):
        raise CallError(
            "the coding must be contr.treatment, contr.sum, contr.helmert, contr.poly, contr.diff "
            "or contr.SAS."
        )
    if choice.n_levels not in (None, len(x.levels)):
        raise CallError(f"the factor has {len(x.levels):,} levels, and not {choice.n_levels:,}.")
    is_last = choice.kind == "sas"
    levels_named = [own for own in (choice.reference, reference) if own is not None]
    places = [own for own in (choice.base, (len(x.levels),) if is_last else None) if own]
    chosen = [chosen_level(rows, x, own, True) for own in levels_named]
    chosen += [chosen_level(rows, x, own, False) for own in places]
    if base is not None:
        chosen.append(chosen_level(rows, x, base, isinstance(object, Numbers)))
    kind = "treatment" if is_last else choice.kind
    if len(chosen) > (kind == "treatment"):
        raise CallError("only contr.treatment has a reference level, and it has just one.")
    return replace(x, contrasts=kind, reference=chosen[0] if chosen else x.reference)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{f"contr.{kind}": partial(_plain, kind) for kind in KINDS},
    "contr.treatment": treatment,
    "C": coded,
}
