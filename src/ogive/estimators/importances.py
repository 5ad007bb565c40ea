"""How much each input column moves the linear predictor, whatever its units and its encoding.

A column's importance is the root mean square change in the linear predictor when the column is
drawn anew, over √2. For a number with one coefficient, that is |coefficient| × standard deviation.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from ogive.data.arrays import is_on_device
from ogive.data.batch import Batch
from ogive.data.blocks.block import Block
from ogive.data.blocks.dense import DenseBlock
from ogive.data.sources.source import spread_rows
from ogive.data.table import Column, Levels, Table
from ogive.expressions import Expression
from ogive.families.logit import sigmoid
from ogive.features.schema import Schema
from ogive.features.terms import Coded, Numeric, Words, columns_in, inputs_of
from ogive.fitting.batches import column_moments
from ogive.fitting.problem import Problem
from ogive.model.linear_predictor import first_layer
from ogive.model.model import Model
from ogive.parameters import level_effects
from ogive.types import Array

_SAMPLE_ROWS = 2000  # these tell a normal column's standard deviation to about 2%
_NETWORK_ROWS = 500
_QUANTILES, _DRAWS = 200, 2000


@dataclass(frozen=True, eq=False)
class Variation:
    """What importances need of the training rows, which an estimator does not keep."""

    variances: Array  # of each feature, or for a network that which each input gives the output
    quantiles: dict[str, Array]  # of each number, if some column enters by a curve or a product
    units: Array | None = None  # the targets' standard deviations, if there are several

    @classmethod
    def of(cls, problem: Problem, model: Model) -> Variation:
        if model.layers:
            return cls(_through_layers(problem, model), {})
        quantiles = _quantiles(problem) if model.schema.terms and _curved(model.schema) else {}
        units = problem.targets.spread if len(model.coef) > 1 else None
        return cls(_variances(problem), quantiles, units)

    def importances(self, model: Model) -> Array:
        """One for each of the model's inputs. They sum to 1, unless all are 0."""
        spreads = np.sqrt(self.variances if model.layers else self._by_input(model))
        return spreads / (spreads.sum() or 1.0)

    def _by_input(self, model: Model) -> Array:
        schema, coef = model.schema, model.coef
        if self.units is not None:
            coef = coef / np.where(self.units > 0, self.units, 1)[:, None]
        elif model.family.outputs_are_coupled:  # adding the same to every class changes nothing
            coef = coef - coef.mean(axis=0)
        squares = np.square(coef).sum(axis=0) * self.variances
        if schema.terms is None:
            return squares
        found = dict.fromkeys(schema.inputs, 0.0)
        for name, square in _straight_effects(schema, coef, squares):
            found[name] += square
        if curved := _curved(schema):  # on rows that are made up from each column's distribution
            rng = np.random.default_rng(0)
            table = Table({name: self._drawn(schema, name, rng) for name in schema.inputs}, _DRAWS)
            order = rng.permutation(_DRAWS)
            found |= {n: _half_mean_square(_change(schema, coef, table, n, order)) for n in curved}
        return np.array([found[name] for name in schema.inputs])

    def _drawn(self, schema: Schema, name: str, rng: np.random.Generator) -> Column:
        if name in self.quantiles:
            return rng.permutation(np.resize(self.quantiles[name], _DRAWS))
        factor = next((factor for factor in schema.factors if factor.name == name), None)
        if factor is None:  # text, which enters no product
            return Levels(np.full(_DRAWS, -1), [])
        codes = np.searchsorted(np.cumsum(factor.shares), (np.arange(_DRAWS) + 0.5) / _DRAWS)
        named = [level for level in factor.levels if level is not None]
        places = np.cumsum([level is not None for level in factor.levels]) - 1
        places[[level is None for level in factor.levels]] = -1
        return Levels(rng.permutation(places[codes]), named)


def _straight_effects(schema: Schema, coef: Array, squares: Array) -> Iterator[tuple[str, float]]:
    """Variances of the terms that have one input. An imputed number is at its mean wherever its
    indicator is 1, so the two are uncorrelated. Words are taken to be so."""
    for term, span in schema.spans:
        if isinstance(term, Coded):
            effects = level_effects(term, coef[:, span])
            yield term.name, np.sum(term.factor.shares @ np.square(effects[:-1] - effects[-1]))
        elif isinstance(term, Words):
            yield term.name, squares[span].sum()
        elif isinstance(term, Numeric):
            for expression, square in zip(term.expressions, squares[span], strict=True):
                if _is_straight(expression):
                    yield expression[1], square


def _is_straight(expression: Expression) -> bool:
    return expression[0] in ("number", "missing")


def _curved(schema: Schema) -> set[str]:
    """The inputs that enter by some transform or product."""
    terms = (term for term in schema.terms or () if isinstance(term, Numeric))
    return set(columns_in(e for term in terms for e in term.expressions if not _is_straight(e)))


def _change(schema: Schema, coef: Array, table: Table, name: str, order: Array) -> Array:
    """What reordering one column adds to the first layer. It is NaN where that leaves a term
    undefined, as it may log(a − b)."""
    spans = [(term, span) for term, span in schema.spans if name in inputs_of(term)]
    part = replace(schema, terms=tuple(term for term, _ in spans), offset=None)
    own = np.hstack([coef[:, :0], *(coef[:, span] for _, span in spans)])

    def effect(rows: Table) -> Array:
        design = part.design(rows)
        undefined = np.asarray(~np.isfinite(design.numbers).all(axis=1))
        design.numbers[undefined] = 0
        return np.where(undefined[:, None], np.nan, first_layer(design, own, part))

    reordered = replace(table, columns=table.columns | {name: table.columns[name][order]})
    return effect(reordered) - effect(table)


def _half_mean_square(changes: Array) -> float:
    squares = np.square(changes).sum(axis=1)
    return np.nansum(squares) / max(2 * np.count_nonzero(squares >= 0), 1)


def _variances(problem: Problem) -> Array:
    """A sparse column may have no value in a sample, and one pass is little beside a sparse fit."""
    source, block = problem.source, problem.source.example
    many = source.n_rows > 5 * _SAMPLE_ROWS
    unweighted = problem.sample.weight is None and problem.targets.factors is None
    is_plain = unweighted and isinstance(block, DenseBlock) and block.values.dtype == float
    if is_plain and source.in_memory and (many or not block.compiled):
        # E[x²] − E[x]² needs no kernel, and no copy of X, which would take as long as a small fit.
        X = (source.sample(_SAMPLE_ROWS).block if many else block).values  # type: ignore[attr-defined]
        squares = np.einsum("ij,ij->j", X, X) / len(X)
        found = squares - np.square(np.full(len(X), 1 / len(X)) @ X)
        if np.count_nonzero(cancelled := found < 1e-6 * squares):
            found[cancelled] = (X[:, cancelled] - X[0, cancelled]).var(axis=0)
    else:
        is_sampled = many and not (source.in_memory and block.is_sparse)
        if not (is_sampled and (sums := _moments(source.sample(_SAMPLE_ROWS)))[0, 0]):
            sums = source.sum(_moments)
        # In place, since with very wide rows fresh memory costs more than the sums.
        mean, found = np.divide(sums[:, 1:], float(sums[0, 0]), out=sums[:, 1:])
        found -= np.square(mean, out=mean)
        found = np.where(found > np.multiply(mean, 1e-13, out=mean), found, 0)
    return found if problem.schema.terms is None else found[np.argsort(problem.schema.order)]


def _moments(batch: Batch) -> Array:
    block = batch.block
    if block.is_sparse:
        if block.n_rows <= _SAMPLE_ROWS or _has_repeats(block):
            block = block.without_repeats()
        sums = block.moments(batch.weighted(np.ones((1, block.n_rows))))[:, 0]
    else:
        sums = column_moments(batch)[:, 0]
    sums[0, 0] = batch.block.n_rows if batch.weight is None else batch.weight.sum()
    return sums


def _has_repeats(block: Block) -> bool:
    """Whether a sample has an entry that is stored in parts. To be sure of all the rows would take
    a sort, and longer than many a fit."""
    some = block.rows(spread_rows(block.n_rows, _SAMPLE_ROWS // 4))
    return some.without_repeats().pass_cost < some.pass_cost


def _typical_rows(problem: Problem, size: int) -> Array:
    """Rows of the sample, each about as often as its weight calls for."""
    sample = problem.sample
    if sample.weight is None or not sample.weight.any():
        return spread_rows(len(sample), size)
    ends = np.cumsum(sample.weight)
    return np.searchsorted(ends, (np.arange(size) + 0.5) / size * ends[-1])


def _quantiles(problem: Problem) -> dict[str, Array]:
    """Missing values sort last, and so keep their share. The outermost values are left out."""
    table = problem.sample.X[_typical_rows(problem, _SAMPLE_ROWS)]
    n, trim = table.n_rows, int(table.n_rows > 20)
    ranks = ((np.arange(_QUANTILES) + 0.5) * n / _QUANTILES).astype(int).clip(trim, n - 1 - trim)
    return {number.name: np.sort(number.values(table))[ranks] for number in problem.schema.numbers}


def _through_layers(problem: Problem, model: Model) -> Array:
    """No formula gives a network's importances, so each column of some rows is shuffled."""
    sample, schema = problem.sample[_typical_rows(problem, _NETWORK_ROWS)], model.schema
    X = np.asarray(sample.X) if is_on_device(sample.X) else sample.X
    order = np.random.default_rng(0).permutation(len(sample))
    z = first_layer(schema.design(X) if isinstance(X, Table) else X, model.coef, schema)

    def output(z: Array) -> Array:
        z = z + model.intercept
        for weights, biases in model.layers:
            z = sigmoid(z) @ weights.T + biases
        return z - z.mean(axis=1, keepdims=True) if z.shape[1] > 1 else z

    before = output(z)
    if isinstance(X, Table):
        changes = (_change(schema, model.coef, X, name, order) for name in schema.inputs)
        return np.array([_half_mean_square(output(z + change) - before) for change in changes])
    X = csr_array(X, dtype=float)
    moves, found = (X[order] - X).tocsc(), np.zeros(schema.n_inputs)
    for j, (first, end) in enumerate(pairwise(moves.indptr)):
        rows, change = moves.indices[first:end], np.outer(moves.data[first:end], model.coef[:, j])
        found[j] = np.square(output(z[rows] + change) - before[rows]).sum() / (2 * len(z))
    return found
