"""The decision boundary over two features."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb

from ogive.checks import is_number, require
from ogive.data import frames
from ogive.data.arrays import is_on_device, on_host
from ogive.data.labels import encode_labels
from ogive.data.records import Records
from ogive.data.sources.source import spread_rows
from ogive.data.table import Table
from ogive.errors import InputError
from ogive.fitting.outcomes import has_columns, true_outcomes
from ogive.model.model import Model
from ogive.report.canvas import MARKERS, axes, colour, model_of, plain
from ogive.report.rows import note_lack_of_offset, reader_of
from ogive.selection.outlier_rows import numbers_in
from ogive.types import Array

_SIDE, _MOST_POINTS = 250, 2000


def decision_boundary(
    fitted: Any, X: Any, y: Any = None, ax: Any = None, *, offset: Any = None
) -> Any:
    """Draw the boundary over the data, with deeper shading where the model is surer.

    Parameters
    ----------
    fitted : estimator, ogive.Model or Regression
        The fitted model.
    X : frame or array-like
        Rows with the model's columns.
    y : str or array-like, optional
        The true outcomes, or their column. Leave it out if X has the fit's outcome.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    offset : float, optional
        For a fit that had one. Each offset has a boundary of its own, so it is one number.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the model is not a classifier of two numeric columns.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = X[:, 0] + X[:, 1] ** 2 > 1
    >>> model = ogive.LogisticRegression(degree=2).fit(X, y)
    >>> ogive.plot.decision_boundary(model, X, y).get_title()
    'Decision boundary'
    """
    model = replace(model_of(fitted), profile=None)  # the grid reaches beyond the data on purpose
    schema, names = model.schema, model.schema.inputs
    if len(names) != 2 or schema.factors or not model.family.has_classes:
        fault = f"has {len(names)} columns" if len(names) != 2 else "is not one"
        needs = "A decision boundary needs a classifier of two numeric columns"
        raise InputError(f"{needs}, and this model {fault}.")
    if offset is None:
        note_lack_of_offset(fitted)
    else:
        require(is_number(offset, -1e300, 1e300), "offset", offset, "one number for a boundary")
    X, reader = frames.collected(X), reader_of(fitted)
    formula = reader.encoding.formula
    own = formula.outcome_inputs if formula and reader.has_labels else []
    if y is not None or (own and has_columns(X, own)):
        y = true_outcomes(Records(X, y), reader)[0]
    table = schema.table(np.asarray(X) if is_on_device(X) else on_host(X))
    points = np.column_stack([numbers_in(table, name) for name in names]).astype(float)
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    pad = 0.06 * np.where(high > low, high - low, 1.0)
    start = np.where((low > 0) & (low <= pad), low / 2, low - pad)  # a logarithm must stay defined
    u, v = np.meshgrid(*np.linspace(start, high + pad, _SIDE).T)
    z = model.decision_function(
        Table(dict(zip(names, (u.ravel(), v.ravel()), strict=True)), u.size, table.kinds)
        if schema.input_names
        else np.column_stack([u.ravel(), v.ravel()]),
        offset,
    )

    shown = schema.input_names or (frames.column_names(X) if frames.is_frame(X) else names)
    ax = axes(ax, "Decision boundary", *shown)
    _draw_regions(ax, model, u, v, z)
    _draw_points(ax, model, points, y)
    return ax


def _draw_regions(ax: Any, model: Model, u: Array, v: Array, z: Array) -> None:
    k = len(model.classes)
    p = model.family.probabilities(z)
    depth = 0.35 * (p.max(axis=1, keepdims=True) - 1 / k) / (1 - 1 / k)
    shade = 1 - depth * (1 - np.array([to_rgb(colour(j)) for j in range(k)])[p.argmax(axis=1)])
    extent = u.min(), u.max(), v.min(), v.max()
    ax.imshow(shade.reshape(*u.shape, 3).clip(0, 1), extent=extent, origin="lower", aspect="auto")
    if z.ndim == 1 and not model.family.is_ordered:
        leads = [z - float(model.family.quantile(model.threshold))]
    else:
        scores = p if model.family.is_ordered else z
        leads = [scores[:, j] - np.delete(scores, j, 1).max(axis=1) for j in range(k)]
    for lead in leads:
        if lead.min() < 0 < lead.max():
            ax.contour(u, v, lead.reshape(u.shape), [0], colors="black", linewidths=1.2)


def _draw_points(ax: Any, model: Model, points: Array, y: Any) -> None:
    rows = spread_rows(len(points), _MOST_POINTS)
    if y is None:
        ax.scatter(*points[rows].T, s=12, color="black")
        return
    codes = encode_labels(y, len(points)).among(model.classes)
    size = 26 if len(rows) < 500 else 12
    for j, label in enumerate(model.classes):
        own = points[rows[codes[rows] == j]]
        style = {"color": colour(j), "marker": MARKERS[j % len(MARKERS)], "edgecolors": "white"}
        ax.scatter(*own.T, s=size, label=plain(label), linewidths=0.4, **style)
    ax.legend(title=plain(model.target or "class"), loc="upper right")
