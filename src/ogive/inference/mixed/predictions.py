"""What a mixed model's groups add to new rows: to their predictions, and to their errors."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from ogive.data.table import Table
from ogive.features.schema import Schema
from ogive.inference.derivatives import differentiator
from ogive.inference.mixed.design import RandomDesign
from ogive.inference.mixed.posterior import Posterior
from ogive.types import Array


class GroupErrors(NamedTuple):
    known: Any  # sparse: each row's loadings on the effects of the groups that the fit saw
    unseen: Array  # (groupings, rows): the variance of a new group's effects, in units of σ²


def group_part(schema: Schema, table: Table, column: str | None = None) -> Array:
    """Each row's sum of effects, or its derivative by a column."""
    codes = {factor.name: factor.read(table)[0] for factor in schema.factors}
    evaluate, total = schema.evaluator(table, codes), np.zeros(table.n_rows)
    derivative = differentiator(evaluate, column or "")
    for grouping in schema.groups:
        groups = grouping.locate(codes)
        for effects, slope in zip(grouping.table, grouping.slopes, strict=True):
            total += effects[groups] * (derivative(slope)[0] if column else evaluate(slope))
    return total


def group_errors(
    design: RandomDesign, posterior: Posterior, schema: Schema, table: Table
) -> GroupErrors:
    """`schema` is that of the design's `model`."""
    structure, n = design.structure, table.n_rows
    codes = {factor.name: factor.read(table)[0] for factor in schema.factors}
    values_of, saved = schema.row_values(table), iter(schema.groups)
    known, unseen = scipy.sparse.csr_array((n, structure.starts[-1])), []
    for numbers, grouping in zip(design.members, design.groupings, strict=True):
        terms, span = [next(saved) for _ in numbers], structure.span_of(grouping)
        values = np.array([values_of(slope) for own in terms for slope in own.slopes])
        loadings, groups = posterior.factor[span, span].T @ values, terms[0].locate(codes)
        is_new = groups == grouping.n_groups
        unseen.append(is_new * np.square(loadings).sum(axis=0))
        rows = np.flatnonzero(~is_new)
        places = np.tile(rows, len(values)), (structure.starts[span, None] + groups[rows]).ravel()
        known += scipy.sparse.csr_array((loadings[:, rows].ravel(), places), known.shape)
    return GroupErrors(known, np.array(unseen))
