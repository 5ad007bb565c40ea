"""Turn a finished fit into a `Model`, with what reports and scorecards need of the rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from ogive.data.batch import Batch
from ogive.features.shapes import Shape
from ogive.model.model import Model
from ogive.smoothing.additive.objective import AdditiveObjective
from ogive.smoothing.additive.problem import AdditiveProblem
from ogive.smoothing.additive.terms import Term
from ogive.smoothing.posterior import Posterior
from ogive.types import Array


def additive_model(
    problem: AdditiveProblem, objective: AdditiveObjective, values: Array, posterior: Posterior
) -> Model:
    """`values` has the intercept and the terms' values at their nodes."""
    terms, shapes = objective.terms, []
    sums = objective.source.sum(partial(_node_sums, len(values)))
    # A class with no weight has no output in the fit, but has one in the model.
    present = problem.targets.totals > 0 if len(values) < problem.outputs else slice(None)

    def by_class(rows: Array) -> Array:
        padded = np.zeros((problem.outputs, rows.shape[1]))
        padded[present] = rows
        return padded

    for term, span, nodes in zip(terms.terms, terms.spans, terms.tables.spans, strict=True):
        axes = tuple(problem.axes[axis] for axis in term.axes)
        errors = None if term.is_pair else by_class(_errors(term, span, posterior))
        edf = float(posterior.edf[span].sum())
        shapes.append(Shape(axes, sums[0, nodes], by_class(sums[1:, nodes]), errors, edf))
    model = problem.model_of(values[:, 1:].copy(), values[:, 0].copy())
    return replace(model, schema=replace(problem.schema, terms=tuple(shapes)))


def _node_sums(outputs: int, batch: Batch) -> Array:
    """The weight at each node, and each output's total there, without any weights of classes."""
    y = np.asarray(batch.y)
    outcomes = y == np.arange(outputs)[:, None] if outputs > 1 else y.reshape(1, -1)
    rows = np.vstack([np.ones(batch.block.n_rows), outcomes])
    return batch.block.transposed_product(rows if batch.count is None else rows * batch.count)


def _errors(term: Term, span: slice, posterior: Posterior) -> Array:
    """(outputs, nodes): posterior standard deviations of a curve, which is centred."""
    columns, variances = np.arange(span.start, span.stop), []
    for block in posterior.blocks:
        each = np.arange(0, len(block.ridge), len(posterior.ridge))[:, None] + columns
        if term.bases[0].matrix is None:
            # Softmax sees nothing of what its outputs share, so that part keeps its prior.
            shared = (len(each) > 1) / (len(each) * block.ridge[each])
            is_coupled = np.isin(each, block.core).all(axis=0)
            variances += list(block.variances[each] - shared * is_coupled)
            continue
        roots, rests = zip(*map(block.covariance_parts, each), strict=True)
        shared = np.mean(roots, axis=0) * (len(each) > 1)
        for root, rest in zip(roots, rests, strict=True):
            inside = np.square(term.expand(root - shared)).sum(axis=0)
            variances.append(inside + term.expand(rest[None], squared=True)[0])
    return np.sqrt(posterior.dispersion * np.maximum(variances, 0.0))
