"""Find the pairs of columns that interact, from the residuals of a model without them.

Take a pair's functions, with scores s, Hessian H and prior variances V. They raise the log marginal
likelihood by (sᵀ(H + V⁻¹)⁻¹s − log det(I + V·H))/2. The first part is at least what the best step
in any one direction gains, and the determinant is at most its diagonal's product (Hadamard). So
H's diagonal gives a lower bound with no matrix to factor, which is tight for independent columns.
"""

from dataclasses import replace
from functools import partial
from heapq import nlargest
from itertools import combinations
from operator import attrgetter, itemgetter

import numpy as np

from ogive.data.batch import Batch
from ogive.families.loss import ModelLoss
from ogive.smoothing.additive import tuning
from ogive.smoothing.additive.nodes import Tables, block_of
from ogive.smoothing.additive.objective import AdditiveObjective, row_curvature
from ogive.smoothing.additive.terms import Term
from ogive.types import Array

_VARIANCES = 4.0 ** np.arange(-5, 1)  # that are tried, in squared units of the linear predictor
_OTHER_KINDS = 0.1  # where they start, beside the likeliest kind's variance
_CELLS_AT_ONCE = 4_000_000
_SCREENED_FUNCTIONS = 2  # of each column


def pair_of(objective: AdditiveObjective, axes: tuple[int, ...]) -> Term:
    bases = [objective.terms.bases[axis] for axis in axes]
    is_free = objective.constrained.isdisjoint(axes)
    return Term(axes, tuple(own if is_free else own.coarse for own in bases))


def best_pairs(objective: AdditiveObjective, theta: Array, dispersion: float) -> list[Term]:
    """Those with some gain, best first, each with the size of its likeliest kind of effect."""
    values, bases = objective.terms.expand(theta), objective.terms.bases
    sizes, weight = [basis.nodes for basis in bases], objective.scale / dispersion
    waiting = _pairs_to_try(objective, values)
    candidates: list[_Candidate] = []
    while waiting:
        cells = np.cumsum([sizes[a] * sizes[b] for a, b in waiting]) * len(theta)
        count = max(int(cells.searchsorted(_CELLS_AT_ONCE)), 1)
        some, waiting = waiting[:count], waiting[count:]
        tables = Tables.of(some, sizes)
        sums = weight * objective.source.sum(partial(_cell_sums, objective.loss, values, tables))
        for axes, span in zip(some, tables.spans, strict=True):
            candidates.append(_Candidate(pair_of(objective, axes), sums[:, span]))
        candidates = nlargest(tuning.SHORTLIST, candidates, key=attrgetter("statistic"))
    scored = [own.scored(objective.unit) for own in candidates if own.statistic > 0]
    best = nlargest(tuning.PAIRS_AT_ONCE, scored, key=itemgetter(0))
    return [term for gain, term in best if gain > tuning.LEAST_GAIN]


class _Candidate:
    def __init__(self, term: Term, sums: Array) -> None:
        """`sums` has each output's residuals by cell, and then each one's curvatures."""
        residuals, self.cells = sums[: len(sums) // 2], sums[len(sums) // 2 :].copy()
        self.scores, self.curvatures = term.pull(residuals), term.pull(self.cells, squared=True)
        self.term, self.profiles = term, np.array(list(term.profiles.values()))
        # The score test for a variance above zero, of the likeliest kind of effect.
        excess = self.profiles @ (self.scores**2 - self.curvatures).sum(axis=0)
        variance = 2 * self.profiles**2 @ np.square(self.curvatures).sum(axis=0)
        self.statistic = (excess / np.sqrt(np.maximum(variance, 1e-300))).max()

    def scored(self, unit: float) -> tuple[float, Term]:
        """The best gain, and the term with the variances that give it."""
        term, scores, tried = self.term, self.scores, _VARIANCES * unit**2
        variances = (self.profiles[:, None] * tried[:, None]).reshape(-1, 1, scores.shape[1])
        informed = variances * self.curvatures
        steps = variances * scores / (1 + informed)
        moves = term.expand(steps.reshape(-1, scores.shape[1])).reshape(*steps.shape[:2], -1)
        fall = np.vecdot(steps, scores)
        bend = np.vecdot(moves**2, self.cells) + np.vecdot(steps / (1 + informed), scores)
        gains = fall**2 / np.maximum(bend, 1e-300) - np.log1p(informed).sum(axis=2)
        gains = gains.sum(axis=1) / 2 * (1 - 1 / len(scores) if len(scores) > 1 else 1)
        kind, place = divmod(int(gains.argmax()), len(tried))
        sizes = np.where(np.arange(len(self.profiles)) == kind, 1.0, _OTHER_KINDS) * tried[place]
        return float(gains.max()), replace(term, sizes=dict(zip(term.profiles, sizes, strict=True)))


def _residuals(loss: ModelLoss, values: Array, batch: Batch) -> tuple[Array, Array]:
    """Each row's derivative and curvature, for each output."""
    z = batch.shifted(batch.block.product(values))
    derivatives = batch.weighted(loss.evaluate(z, batch.y)[1])
    return derivatives, row_curvature(loss, z, batch)


def _cell_sums(loss: ModelLoss, values: Array, tables: Tables, batch: Batch) -> Array:
    cells = replace(block_of(batch).nearest(), tables=tables)
    return cells.transposed_product(np.vstack(_residuals(loss, values, batch)))


def _pairs_to_try(objective: AdditiveObjective, values: Array) -> list[tuple[int, int]]:
    """Every pair, unless they are too many. Then half are among the columns that matter most, and
    half are those whose simplest functions have products that follow the residuals."""
    terms = objective.terms
    bases, taken = terms.bases, {frozenset(term.axes) for term in terms.terms}
    columns = [j for j, basis in enumerate(bases) if basis.size]

    def is_open(a: int, b: int) -> bool:
        has_many_levels = bases[a].matrix is None or bases[b].matrix is None
        if has_many_levels and not objective.constrained.isdisjoint((a, b)):
            return False  # each level would have constraints of its own
        return (
            bases[a].nodes * bases[b].nodes <= tuning.MOST_CELLS and frozenset((a, b)) not in taken
        )

    if len(columns) * (len(columns) - 1) <= 2 * tuning.MOST_CANDIDATES:
        return [pair for pair in combinations(columns, 2) if is_open(*pair)]
    sample = objective.source.sample(tuning.SCREENED_ROWS)
    nodes = block_of(sample).nearest().nodes
    spreads = [values[:, terms.tables.spans[j]][:, nodes[j]].var(axis=1).sum() for j in columns]
    ranked = [columns[k] for k in np.argsort(np.negative(spreads), kind="stable")]
    leading = sorted(ranked[: int(np.sqrt(tuning.MOST_CANDIDATES))])
    screened = ranked[: tuning.MOST_SCREENED]
    scores = _product_scores(objective, values, sample, nodes, screened)
    rows, others = np.triu_indices(len(screened), 1)
    order = np.argsort(-scores[rows, others], kind="stable")[: tuning.MOST_CANDIDATES // 2]
    products = (sorted((screened[rows[k]], screened[others[k]])) for k in order)
    pairs = dict.fromkeys([*combinations(leading, 2), *((a, b) for a, b in products)])
    return [pair for pair in pairs if is_open(*pair)]


def _product_scores(
    objective: AdditiveObjective, values: Array, sample: Batch, nodes: Array, columns: list[int]
) -> Array:
    """(columns, columns): the largest squared score statistic of a product of leading functions."""
    count = _SCREENED_FUNCTIONS
    functions: Array = np.zeros((len(columns), count, nodes.shape[1]), np.float32)
    for own, j in zip(functions, columns, strict=True):
        basis = objective.terms.bases[j]
        leading = (np.arange(count) + ("smooth" in basis.profiles))[: basis.size]  # after any line
        leading = leading[leading < basis.size]
        own[: len(leading)] = basis.at(leading, nodes[j], None, np.float32)
    functions, best = functions.reshape(-1, nodes.shape[1]), np.zeros(1)
    for residuals in _residuals(objective.loss, values, sample)[0]:
        scaled = (residuals / (np.abs(residuals).max() or 1.0)).astype(np.float32)
        squares = np.square(functions) * np.abs(scaled)
        scores = np.square((functions * scaled) @ functions.T) / (squares @ squares.T + 1e-30)
        best = best + scores
    return best.reshape(len(columns), count, len(columns), count).max(axis=(1, 3))
