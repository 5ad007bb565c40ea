"""Plots of coefficients."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from ogive.checks import is_count, require
from ogive.data.threads import computing
from ogive.errors import InputError, listed
from ogive.inference import ratios
from ogive.inference.curves import MOST_CURVES, curve_of
from ogive.inference.formatting import leading_rows
from ogive.inference.notation import with_interval
from ogive.inference.summary import has_ratios, output_labels, term_numbers
from ogive.model.drift import LEVELS
from ogive.report import smooths
from ogive.report.canvas import (
    GREY,
    NO_EFFECT,
    axes,
    colour,
    height_of,
    line,
    model_of,
    plain,
    say_below,
)
from ogive.report.shapes import named_shape, shape
from ogive.types import Array

_POINTS = 100  # on a curve


def bars(names: list[str], values: Array, measure: str, ax: Any, title: str) -> Any:
    order, ax = np.argsort(values), axes(ax, title, measure)
    colours = [colour(int(value > 0)) for value in values[order]]
    ax.barh(range(len(order)), values[order], color=colours)
    ax.set_yticks(range(len(order)), [plain(names[j]) for j in order])
    ax.axvline(0, color=GREY, linewidth=0.8)
    return ax


def coefficients(fitted: Any, ax: Any = None, top: int = 20) -> Any:
    """Draw the largest coefficients, in their columns' own units.

    A level's is against the reference level.

    Parameters
    ----------
    fitted : estimator, ogive.Model or Regression
        The fitted model.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    top : int, default 20
        The most to draw.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the model is a network with a hidden layer.

    Examples
    --------
    >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
    >>> fit = ogive.logistic("cured ~ dose", d)
    >>> ogive.plot.coefficients(fit).get_xlabel()
    'log-odds of 1 for each unit'
    """
    require(is_count(top, 1), "top", top, "a whole number above 0")
    model = model_of(fitted)
    if model.layers:
        raise InputError(
            "A network has no one coefficient for each feature. Plot its boundary or ROC curve."
        )
    if model.schema.shapes:
        raise InputError("An additive model's coefficients form curves. Use ogive.plot.shapes.")
    found, names = ratios.comparisons(model), model.names
    chosen, every = found.largest(found.coef, top), len(found.listed)
    outputs = [f"{label}: " * (len(model.coef) > 1) for label in output_labels(model)]
    labels = [
        outputs[k] + names[j] + f" vs {found.against[j]}" * bool(found.against[j])
        for k, j in zip(*chosen, strict=True)
    ]
    measure = "coefficient"
    if len(model.classes) == 2 and not model.family.is_ordered:
        measure = f"{model.family.scale} of {model.classes[1]} for each unit"
    title = "Coefficients" if every <= top else f"The {top} largest of {every:,}"
    ax = bars(labels, found.coef[chosen], measure, ax, title)
    if ratios.of_bases(model.schema).any():
        say_below(ax, f"Not shown: the curves of {_curved(model)}.")
    for note in ratios.coding_notes(model.schema):
        say_below(ax, note)
    return ax


def _curved(model: Any) -> str:
    return listed(ratios.curved_columns(model.schema), 3)


def forest_rows(fit: Any, top: int = 40) -> tuple[Array, list[str]]:
    """The estimates that a forest plot shows, and what it must say of the rest."""
    estimates, schema = fit.estimates, fit.estimates.model.schema
    curved = estimates.by_row(ratios.of_curves(schema), False)
    wanted = estimates.by_row(np.ones(schema.width, bool), False) & ~curved
    notes = [f"Not shown here: the curves of {_curved(fit.estimates.model)}."] * bool(curved.any())
    hidden = {
        "aliased, with no estimate": np.isnan(estimates.estimate),
        "that depend on which columns are aliased": estimates.arbitrary,
    }
    if fit.estimates.model.family.ratio:
        hidden["levels with no reference"] = ~estimates.by_row(ratios.are_ratios(schema), False)
    for reason, flags in hidden.items():
        if count := np.count_nonzero(wanted & flags):
            notes.append(f"Not shown: {count:,} {reason}.")
            wanted &= ~flags
    notes += (codings := ratios.coding_notes(schema))
    if ratios.has_interactions(schema):
        others = "0, their reference or their levels' mean" if codings else "0 or their reference"
        notes.append(f"A term in an interaction has the other variables at {others}.")
    rows = np.flatnonzero(wanted)
    if len(rows) > top:
        notes.append(f"{top} of {len(rows):,} are shown: the first of each term.")
    return rows[leading_rows(estimates.by_row(term_numbers(schema), 0)[rows], top)], notes


def forest(fit: Any, ax: Any = None, ci: str | None = None, top: int = 40) -> Any:
    """Draw odds or hazard ratios with 95% intervals, or the estimates if there are no ratios.

    Parameters
    ----------
    fit : Regression
        A result of `ogive.logistic` or `ogive.linear`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure. It also has a panel for each curve.
    ci : {"wald", "profile"}, optional
        The kind of interval. The default is "wald", or "profile" for Firth's fit.
    top : int, default 40
        The most estimates to draw. Every term gets a row before any gets another.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the fit has no intervals.

    Examples
    --------
    >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
    >>> ogive.plot.forest(ogive.logistic("cured ~ dose", d, link="cloglog")).get_title()
    'Hazard ratios'
    """
    if not hasattr(fit, "estimates"):
        raise InputError(
            "A forest plot needs intervals, so fit with ogive.logistic or ogive.linear."
        )
    require(is_count(top, 1), "top", top, "a whole number above 0")
    columns, ratio = fit.every_estimate(ci, 0.95), fit.estimates.model.family.ratio
    rows, notes = forest_rows(fit, top)
    if ax is None:
        ax, *panels = _panels(fit, len(rows), notes)
        if panels and not len(rows):
            return panels[0]
    rows = rows[::-1]
    against = fit.estimates.by_row(
        np.array(ratios.comparisons(fit.estimates.model).against, object), ""
    )
    outcomes = [f"{name}: " for name in columns.get("outcome", ())] or [""] * len(against)
    names = [outcomes[j] + columns["term"][j] for j in rows]
    scaled = _exp if ratio else np.asarray
    centre, low, high = (scaled(columns[key][rows]) for key in ("estimate", "ci_low", "ci_high"))
    ax = axes(ax, f"{ratio or 'estimate'}s".capitalize(), f"{_measure(fit)}, with 95% interval")
    ax.hlines(range(len(rows)), low, high, color=colour(0))
    ax.plot(centre, range(len(rows)), "o", color=colour(0))
    ax.set_yticks(range(len(rows)), list(map(plain, names)))
    for y, level in enumerate(against[rows]):
        label = f" {with_interval(centre[y], low[y], high[y], bool(ratio))}"
        label += f" vs {plain(level, 16)}" * bool(level)
        ax.text(1, y, label, transform=ax.get_yaxis_transform(), va="center", size="small")
    ax.set_ylim(-0.7, max(len(rows), 1) - 0.3)
    ax.axvline(1 if ratio else 0, **NO_EFFECT)
    if ratio:
        ax.set_xscale("log")
        mark_ratios(ax.xaxis)
    for note in notes:
        say_below(ax, note)
    return ax


def _measure(fitted: Any) -> str:
    model, estimates = model_of(fitted), getattr(fitted, "estimates", None)
    if model.family.estimates_dispersion:
        return f"change in {plain(model.target or 'y', 20)}"
    measure = model.family.ratio if _as_ratios(fitted) else f"change in {model.family.scale}"
    against = estimates and estimates.outcomes and f" against {plain(estimates.outcomes[-1], 16)}"
    return f"{measure}{against or ''}"


def _as_ratios(fitted: Any) -> bool:
    """Of three classes or more, only a statistical fit has a baseline for ratios to be against."""
    model = model_of(fitted)
    return bool(model.family.ratio) if hasattr(fitted, "estimates") else has_ratios(model)


def _panels(fit: Any, rows: int, notes: list[str]) -> list[Any]:
    """A new figure: Axes for so many rows of a forest, and then the fit's curves, drawn."""
    import matplotlib.pyplot as plt

    names = smooths.panel_names(fit)[: smooths.MOST_PANELS]
    curved = [partial(smooths.smooth, fit, name) for name in names]
    smoothed = smooths.smoothed_columns(fit)
    columns = [x for x in ratios.curved_columns(fit.estimates.model.schema) if x not in smoothed]
    curved += [partial(curve, fit, x) for x in columns[:MOST_CURVES]]
    heights = [1.2 + 0.22 * rows] * bool(rows or not curved) + [2.6] * len(curved)
    size = 6.4, max(sum(heights) + 0.6, 2.8) + height_of(notes)
    panels = plt.subplots(
        len(heights), figsize=size, height_ratios=heights, layout="constrained", squeeze=False
    )[1][:, 0]
    drawn = [draw(ax) for draw, ax in zip(curved, panels[-len(curved) :], strict=False)]
    return [panels[0], *drawn]


def _exp(values: Array) -> Array:
    return np.exp(values.clip(-200, 200))


def mark_ratios(axis: Any) -> None:
    """Plain numbers on a logarithmic axis, whatever its range."""
    low, high = axis.get_view_interval()
    span = high / low
    subs = (1, 1.5, 2, 3, 5, 7) if span < 15 else (1, 2, 5) if span < 300 else (1,)
    axis.set(
        major_locator=MaxNLocator(6) if span < 3 else LogLocator(subs=subs),
        major_formatter=FuncFormatter(lambda value, _: f"{value:g}"),
        minor_locator=NullLocator(),
    )


def curve(fitted: Any, column: str, ax: Any = None) -> Any:
    """Draw the effect of a number through all its terms, against its median.

    It runs from the column's 2nd percentile to its 98th. A result of `ogive.logistic` or
    `ogive.linear` gets a pointwise 95% band. For an additive model it draws one of the panels of
    `ogive.plot.shapes`, which may also be a factor's, or a pair's such as "a:b".

    Parameters
    ----------
    fitted : estimator, ogive.Model or Regression
        The fitted model.
    column : str
        The name of a numeric column.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If no term has that number, its range is not known, or the model is a network.

    Examples
    --------
    >>> d = pd.DataFrame({"x": np.arange(30), "y": np.sin(np.arange(30) / 10)})
    >>> ogive.plot.curve(ogive.linear("y ~ poly(x, 2)", d), "x").get_ylabel()
    'change in y'
    """
    model, estimates = model_of(fitted), getattr(fitted, "estimates", None)
    if model.schema.shapes:
        return shape(model, named_shape(model, column), ax)
    model = estimates.model if estimates else model
    if model.layers:
        raise InputError("A network has no one curve for each column. Plot its boundary.")
    source = getattr(fitted, "fitted", fitted)
    rows = source.problem.sample if hasattr(source, "problem") else None
    if (found := curve_of(model, column, rows, _POINTS)) is None:
        raise InputError(
            f"The range of {column!r} is not known, or it hardly varies. Fit on 30 rows or more."
        )
    as_ratios = _as_ratios(fitted)
    scaled = _exp if as_ratios else np.asarray
    centres, halves = found.change(model.coef), None
    if estimates:
        with computing():
            centres, errors, df = estimates.along(found, getattr(source, "df_of", None))
        halves = estimates.quantile(0.95, df) * errors
    labels = estimates.outcomes if estimates and estimates.outcomes else output_labels(model)
    ax, x = axes(ax, f"The curve of {plain(column)}", column, _measure(fitted)), found.values
    if found.number.kind == "date":
        x = np.datetime64(0, "s") + (x * 86400).astype("timedelta64[s]")
    for k, centre in enumerate(centres):
        ax.plot(x, scaled(centre), label=plain(labels[k]), **line(k))
        if halves is not None:
            band = scaled(centre - halves[k]), scaled(centre + halves[k])
            ax.fill_between(x, *band, color=colour(k), alpha=0.15, linewidth=0)
    ax.axhline(int(as_ratios), **NO_EFFECT)
    if as_ratios:
        ax.set_yscale("log")
        mark_ratios(ax.yaxis)
    if len(centres) > 1:
        ax.legend()
    say_below(ax, found.conditions + ", with a 95% band" * (halves is not None))
    say_below(ax, f"It is trimmed to percentiles {100 * LEVELS[0]:g} to {100 * LEVELS[-1]:g}.")
    if np.isnan(centres).any():
        say_below(ax, "It is not drawn where the data cannot determine it.")
    return ax


def weight_picture(fitted: Any, ax: Any = None, output: int = 0) -> Any:
    """Draw a picture model's weights as a picture. Bright colours speak for the class.

    Parameters
    ----------
    fitted : estimator, ogive.Model or Regression
        The fitted model.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    output : int, default 0
        Which class or hidden unit to draw, if there are several.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the model was not fitted on the result of `ogive.read_pictures`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from PIL import Image
    >>> folders = [Path("pictures", colour) for colour in ("blue", "red")]
    >>> _ = [folder.mkdir(parents=True) for folder in folders]
    >>> _ = [Image.new("RGB", (8, 8), folder.name).save(folder / "a.png") for folder in folders]
    >>> X, y = ogive.read_pictures("pictures")
    >>> ogive.plot.weight_picture(ogive.LogisticRegression().fit(X, y)).get_title()
    'Weights for red'
    """
    model = model_of(fitted)
    if model.schema.picture is None:
        raise InputError(
            "A weight picture needs a model that was fitted on read_pictures' pictures."
        )
    weights = model.coef[output].reshape(model.schema.picture.side, -1, 3)
    label = f"hidden unit {output}"
    if not model.layers:
        label = model.classes[1 if len(model.classes) == 2 else output]
    ax = axes(ax, f"Weights for {plain(label)}")
    ax.imshow((0.5 + weights / (5 * weights.std() or 1)).clip(0, 1))
    ax.set_axis_off()
    return ax
