"""Summaries of the training rows, and the functions that centre and scale by them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.expressions import Expression, constant
from ogive.features.formula.arguments import as_expression, flag, is_logical, numbers, one_number
from ogive.features.formula.rows import Rows
from ogive.features.formula.values import CallError, Numbers, Value
from ogive.types import Array

_MOST_QUANTILES = 10_000  # a histogram must have room to split the bins of them all
_LEAST_SPREAD = 1e-14  # beside the mean. What is less is the rounding of that mean.


def centred(rows: Rows, x: Expression) -> Expression:
    return ("subtract", x, constant(rows.means(x)[0]))


def standardised(rows: Rows, x: Expression, ddof: int = 1) -> Expression:
    deviation = centred(rows, x)
    spread = math.sqrt(rows.mean_square(deviation, ddof))
    if spread <= _LEAST_SPREAD * abs(rows.means(x)[0]):
        raise CallError("the values do not vary over the training rows. Leave the term out.")
    return ("divide", deviation, constant(spread))


def scale(rows: Rows, x: Any, center: Any = (True,), scale: Any = (True,)) -> Value:
    """Each of `center` and `scale` is TRUE, FALSE or the number to use."""
    value = as_expression(x)
    if all(is_logical(own) and own == (True,) for own in (center, scale)):
        return Numbers(standardised(rows, value))
    if not is_logical(center):
        value = ("subtract", value, as_expression((one_number(center, "center"),)))
    elif flag(center, "center"):
        value = centred(rows, value)
    if not is_logical(scale):
        value = ("divide", value, as_expression((one_number(scale, "scale"),)))
    elif flag(scale, "scale"):
        value = ("divide", value, constant(math.sqrt(rows.mean_square(value))))
    return Numbers(value)


def _summary(statistic: Callable[[Rows, Expression], Any]) -> Callable[..., Value]:
    def function(rows: Rows, x: Any, *, na_rm: Any = True) -> Value:
        """Missing values are always left out."""
        flag(na_rm, "na.rm")
        if isinstance(x, tuple):
            raise CallError(
                "a summary is of a column. To compare within a row, use pmin() or pmax()."
            )
        return tuple(np.atleast_1d(statistic(rows, as_expression(x))).tolist())

    return function


def quantile(
    rows: Rows, x: Any, probs: Any = (0, 0.25, 0.5, 0.75, 1), na_rm: Any = True, names: Any = True
) -> Value:
    flag(names, "names")
    shares = numbers(probs, "probs")
    if len(shares) > _MOST_QUANTILES or not ((shares >= 0) & (shares <= 1)).all():
        raise CallError(f"probs must be at most {_MOST_QUANTILES:,} numbers from 0 to 1.")
    return _summary(lambda rows, x: rows.quantiles(x, shares))(rows, x, na_rm=na_rm)


def _variance(rows: Rows, x: Expression) -> float:
    return rows.mean_square(centred(rows, x))


_STATISTICS: dict[str, Callable[[Rows, Expression], float | Array]] = {
    "mean": Rows.means,
    "var": _variance,
    "sd": lambda rows, x: math.sqrt(_variance(rows, x)),
    "median": lambda rows, x: rows.quantiles(x, [0.5]),
    "IQR": lambda rows, x: np.diff(rows.quantiles(x, [0.25, 0.75])),
    "min": lambda rows, x: rows.range(x)[0],
    "max": lambda rows, x: rows.range(x)[1],
    "range": Rows.range,
}
SUMMARIES: dict[str, Callable[..., Value]] = {
    **{name: _summary(statistic) for name, statistic in _STATISTICS.items()},
    "quantile": quantile,
}
SCALINGS: dict[str, Callable[..., Value]] = {
    "scale": scale,
    "center": lambda rows, x: Numbers(centred(rows, as_expression(x))),
    "standardize": lambda rows, x: Numbers(standardised(rows, as_expression(x), ddof=0)),
}
