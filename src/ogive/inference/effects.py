"""Average marginal effects by input column, with the gradients that give their standard errors."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ogive.data.batch import Batch
from ogive.data.records import Records
from ogive.data.table import Levels
from ogive.data.threads import total
from ogive.features.expressions import leaves
from ogive.features.terms import Numeric
from ogive.fitting.problem import Problem
from ogive.inference.analysis import Analysis
from ogive.model.links import sigmoid
from ogive.objective.losses import softmax_parts
from ogive.types import Array

_STEP = 1e-5


def with_errors(analysis: Analysis) -> tuple[dict[str, Any], Array, Array]:
    """Columns of labels, the effects, and their standard errors by the delta method."""
    problem, outputs = analysis.problem, len(analysis.theta)
    found = dict(_marginal_effects(problem, analysis.widened(analysis.theta.astype(float))))
    width = problem.source.width
    stacked = np.array(list(found.values())).reshape(len(found), outputs, 1 + outputs * width)
    stacked = stacked.swapaxes(0, 1)
    gradients = stacked[..., 1:].reshape(-1, outputs, width)[..., analysis.columns]
    errors = np.linalg.norm(gradients.reshape(-1, analysis.theta.size) @ analysis.root, axis=1)
    labels: dict[str, Any] = {"term": list(found) * outputs}
    if outputs > 1:
        present = problem.targets.classes[problem.targets.totals > 0]
        labels = {"outcome": [str(label) for label in present for _ in found]} | labels
    return labels, np.where(errors > 0, stacked[..., 0].ravel(), np.nan), errors


def _response(kind: str, theta: Array, batch: Batch) -> Array:
    """For each outcome: the weighted sum of predictions, and then its gradient by θ."""

    def of_tile(tile: Batch) -> Array:
        z = tile.shifted(tile.product(theta))
        mean = z
        if kind != "linear":
            mean = sigmoid(z) if len(z) == 1 else softmax_parts(z)[1]
        rows = []
        for k, own in enumerate(mean):
            slopes = (
                np.ones_like(z) if kind == "linear" else own * (np.eye(len(z))[k, :, None] - mean)
            )
            gradient = tile.block.transposed_product(tile.weighted(slopes))
            rows.append(np.r_[tile.weighted(own).sum(), gradient.ravel()])
        return np.array(rows)

    return total(map(of_tile, batch.tiles()))


def _marginal_effects(problem: Problem, theta: Array) -> Iterator[tuple[str, Array]]:
    """Each effect's name, and a row for each outcome: its size, and then its gradient."""
    schema, weight = problem.schema, problem.joint.total_weight
    if schema.terms is None:
        yield from _of_plain_columns(problem, theta)
        return
    like = problem.source.example.rows(np.arange(1))

    def mean(name: str, change: Any) -> Array:
        return (
            problem.dataset.sum(
                partial(_changed, problem.encoder, like, problem.kind, theta, name, change)
            )
            / weight
        )

    numbers, factors = {n.name: n for n in schema.numbers}, {f.name: f for f in schema.factors}
    in_terms = {
        leaf[1] for t, _ in schema.of_kind(Numeric) for e in t.expressions for leaf in leaves(e)
    }
    for name in schema.inputs:
        if name in factors:
            first, *others = (
                mean(name, Levels(np.array([-1 if level is None else 0]), [level or ""]))
                for level in factors[name].levels
            )
            yield from zip(
                (f"{name}[{label}]" for label in factors[name].labels[1:]),
                (other - first for other in others),
                strict=True,
            )
        elif name in numbers and name in in_terms:
            step = _STEP * (float(np.nanstd(problem.sample.X.numbers(name))) or 1.0)
            near, far = ((mean(name, h) - mean(name, -h)) / (2 * h) for h in (step, 2 * step))
            # Where rows sit on a jump, such as I(age > 30), there is no derivative.
            smooth = (
                np.abs(near - far)[:, 0].max() <= 1e-2 * np.abs(near[:, 0]).max() + 1e-12 / step
            )
            yield name, near if smooth else near * np.nan


def _changed(
    encoder: Any, like: Any, kind: str, theta: Array, name: str, change: Any, records: Records
) -> Array:
    table = records.X
    column = (
        change[np.zeros(len(records), int)]
        if isinstance(change, Levels)
        else table.numbers(name) + np.float64(change)
    )
    return _response(
        kind,
        theta,
        encoder(replace(records, X=replace(table, columns=table.columns | {name: column})), like),
    )


def _of_plain_columns(problem: Problem, theta: Array) -> Iterator[tuple[str, Array]]:
    """To move a column is to move each output's margin by that column's coefficient."""

    def along(output: int, step: float) -> Array:
        shift = np.eye(len(theta))[output, :, None] * step
        return problem.source.sum(
            lambda b: _response(
                problem.kind, theta, replace(b, offset=b.shifted(shift + np.zeros(b.block.n_rows)))
            )
        )

    step = _STEP * problem.joint.unit
    slopes = np.array([along(k, step) - along(k, -step) for k in range(len(theta))]) / (
        2 * step * problem.joint.total_weight
    )
    for j, name in enumerate(problem.schema.names, 1):
        effect = np.tensordot(theta[:, j], slopes, 1)
        effect[:, 1 + j :: theta.shape[1]] += slopes[:, :, 0].T
        yield name, effect
