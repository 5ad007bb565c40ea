"""Build expressions, leaving out the parts that change nothing."""

from collections.abc import Sequence
from functools import reduce

from ogive.expressions import ONE, ZERO, Expression

_LONGEST_CHAIN = 16  # of additions. Longer sums are halved, so that they do not nest deeply.


def negated(test: Expression) -> Expression:
    return ("subtract", ONE, test)


def times(a: Expression, b: Expression) -> Expression:
    if ZERO in (a, b):
        return ZERO
    return b if a == ONE else a if b == ONE else ("multiply", a, b)


def total(parts: Sequence[Expression]) -> Expression:
    parts = [part for part in parts if part != ZERO] or [ZERO]
    if len(parts) > _LONGEST_CHAIN:
        return ("add", total(parts[: len(parts) // 2]), total(parts[len(parts) // 2 :]))
    return reduce(lambda a, b: ("add", a, b), parts)


def piecewise(below: Sequence[Expression], pieces: Sequence[Expression]) -> Expression:
    """`below[k]` tests whether a row is left of the break between pieces k and k + 1."""
    changes = [k for k in range(len(below)) if pieces[k] != pieces[k + 1]]
    if not changes:
        return pieces[0]
    k = changes[len(changes) // 2]
    left, right = piecewise(below[:k], pieces[: k + 1]), piecewise(below[k + 1 :], pieces[k + 1 :])
    return ("choose", below[k], left, right)
