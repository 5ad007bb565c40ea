"""Learn the basis of each of a formula's smooth terms from the training rows."""

import math
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from ogive.data.blocks import dense
from ogive.data.blocks.spline import RUN, Runs
from ogive.errors import InputError
from ogive.expressions import UNDEFINED, ZERO, Expression
from ogive.features.formula.arguments import as_expression
from ogive.features.formula.builders import total
from ogive.features.formula.parsed import wrapped_column
from ogive.features.formula.rows import Rows
from ogive.features.formula.scope import Scope
from ogive.features.formula.specials import SMALLEST_K, Smooth
from ogive.features.formula.syntax import Node
from ogive.features.formula.values import CallError, Categories
from ogive.features.formula.variables import prepare_variable
from ogive.features.marginals import Marginal, cubic_regression, thin_plate
from ogive.features.smooths import SmoothBasis, tensor_runs
from ogive.types import Array

MAX_COLUMNS = 2000  # of all the smooth terms, since each trial of their smoothness takes the cube
_MOST_VALUES = 1 << 20  # distinct ones, beyond which a sample of them places the knots
_SAME = 1e-12  # of their range: values that are closer differ only by rounding, as 0.1 + 0.2 does
_WIDEST = 2e7  # range, as a multiple of that of most values
_SPANS = 1e-90, 1e90  # a range outside these would overflow when it is cubed
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio


@dataclass(frozen=True, eq=False)
class _Distinct:
    """Sorted values. If there are too many, the ends and those with the least hashes are kept,
    so that the sample is the same however the rows are divided."""

    values: Array

    @classmethod
    def of(cls, columns: list[Array], _: object = None) -> _Distinct:
        values = columns[0] + 0.0  # -0.0 is 0.0
        values.sort()
        values = _apart(values, 0.0)
        if len(values) > _MOST_VALUES:
            hashes = values.view(np.uint64) * _SCRAMBLE
            hashes = (hashes ^ hashes >> np.uint64(32)) * _SCRAMBLE
            is_kept = hashes < np.partition(hashes, _MOST_VALUES)[_MOST_VALUES]
            is_kept[[0, -1]] = True
            values = values[is_kept]
        return cls(values)

    def __add__(self, other: _Distinct) -> _Distinct:
        return self.of([np.r_[self.values, other.values]])


def _apart(values: Array, gap: float) -> Array:
    """The sorted values that are further than this from the one before."""
    is_apart = values[1:] - values[:-1] > gap
    return values if is_apart.all() else values[np.r_[True, is_apart]]


def learn_smooths(smooths: tuple[Smooth, ...], scope: Scope) -> list[SmoothBasis]:
    """Every term's distinct values take one pass, and then every term's means another."""
    known: dict[Smooth, tuple[Marginal, ...]] = {}  # a task starts again after each pass
    bases = scope.run([partial(_basis, scope, own, known) for own in smooths])
    sizes = [len(own.by) * own.size for own in bases]
    if sum(sizes) > MAX_COLUMNS:
        raise _too_large(smooths[int(np.argmax(sizes))], max(sizes))
    return bases


def _too_large(smooth: Smooth, size: int) -> InputError:
    return InputError(
        f"The term {smooth.label} has {size:,} columns, and all the smooth terms together may "
        f"have {MAX_COLUMNS:,}. Lower k, or group rare levels."
    )


def _basis(scope: Scope, smooth: Smooth, known: dict[Smooth, tuple[Marginal, ...]]) -> SmoothBasis:
    try:
        rows = scope.rows(smooth.label, total([scope.absence(node) for node in smooth.nodes]))
        variables = tuple(_number(scope, node) for node in smooth.variables)
        found = rows.summaries(_Distinct.of, [[x] for x in variables])
        if smooth not in known:
            each = zip(smooth.variables, found, smooth.k, strict=True)
            known[smooth] = tuple(_marginal(smooth, *own) for own in each)
        labels = tuple(node.text for node in smooth.variables)
        could_grow = any(len(own.values) > k for own, k in zip(found, smooth.k, strict=True))
        basis = SmoothBasis(labels, variables, known[smooth], None, could_grow)
        basis = _multiplied(scope, smooth, basis)
        if smooth.by and not basis.levels:
            rows.means(*basis.by)  # which locates any row in which it is undefined
            return basis
        return replace(basis, means=_means(rows, basis))
    except CallError as error:
        raise InputError(f"In the formula's {smooth.label}, {error}") from None


def _number(scope: Scope, node: Node) -> Expression:
    value = scope.value(node)
    if isinstance(value, Categories):
        raise CallError(
            f"{node.text} is a factor or text, and only a number can be smoothed. Make it a term "
            f"by itself, or for a curve at each level write s(x, by={node.text})."
        )
    x, absent = as_expression(value), scope.gaps(node)
    return x if absent == ZERO else ("choose", absent, UNDEFINED, x)


def _marginal(smooth: Smooth, node: Node, distinct: _Distinct, k: int) -> Marginal:
    values = distinct.values
    span = values[-1] - values[0] if len(values) else 0.0
    _require_no_outlier(node, values)
    values = _apart(values, _SAME * span)
    if len(values) < SMALLEST_K:
        raise CallError(
            f"{node.text} has {len(values)} distinct value{'s' * (len(values) != 1)}, and a curve "
            f"needs {SMALLEST_K}. Make it an ordinary term."
        )
    if not _SPANS[0] < span < _SPANS[1]:
        raise CallError(f"the values of {node.text} span {span:.3g}. Use other units.")
    # With a knot at every value, a larger basis could fit nothing more.
    return (thin_plate if smooth.basis == "tp" else cubic_regression)(values, min(k, len(values)))


def _require_no_outlier(node: Node, values: Array) -> None:
    """Every column is scaled to the whole range, which leaves the other rows too few digits."""
    ends = max(len(values) // 10, 1)
    if len(inner := values[ends:-ends]) < SMALLEST_K:
        return
    usual, span = inner[-1] - inner[0], values[-1] - values[0]
    if span > _WIDEST * usual and usual > _SAME * np.abs(inner).max():
        far = values[-1] if values[-1] - inner[-1] > inner[0] - values[0] else values[0]
        raise CallError(
            f"{node.text} has the value {far:.6g}, though most are from {inner[0]:.6g} to "
            f"{inner[-1]:.6g}. Rounding would then hide the curve among those. Correct such "
            "values, make them missing, or smooth a logarithm."
        )


def _multiplied(scope: Scope, smooth: Smooth, basis: SmoothBasis) -> SmoothBasis:
    if smooth.by is None:
        return basis
    by = replace(prepare_variable(scope, smooth.by, smooth.by.text, False), full=True)
    basis = replace(basis, by_label=wrapped_column(smooth.by) or smooth.by.text)
    if not isinstance(by.value, Categories):
        return replace(basis, by=(by.guarded(as_expression(by.value)),))
    levels = tuple(by.value.levels)
    if (size := len(levels) * (basis.size - 1)) > MAX_COLUMNS:
        raise _too_large(smooth, size)
    flags = tuple(by.guarded(by.value.encode(row)) for row in np.eye(len(levels)))
    return replace(basis, levels=levels, by=flags, codes=by.value.codes())


def _means(rows: Rows, basis: SmoothBasis) -> Array:
    """Over all the rows, whatever their level, as in mgcv."""
    counts_rows = not rows.training.relative_weights
    (sums,) = rows.summaries(_spline_sums, [basis.variables], basis.marginals, counts_rows)
    return sums @ reduce(np.kron, (own.coefficients for own in basis.marginals)) / sums.sum()


def _spline_sums(
    columns: list[Array], weight: Array, marginals: tuple[Marginal, ...], counts_rows: bool
) -> Array:
    weight = weight if counts_rows else np.ones(len(weight))
    width = math.prod(len(own.coefficients) for own in marginals)
    compiled = len(weight) * (math.prod(own.size for own in marginals) - 1) >= dense.COMPILE_FROM
    starts, values = tensor_runs(marginals, columns, compiled)
    if compiled:
        return Runs(starts, values, width, len(weight)).transposed_product(weight[None])[0]
    places = starts[..., None] + np.arange(RUN)
    return np.bincount(places.ravel(), (values * weight[:, None]).ravel(), width)
