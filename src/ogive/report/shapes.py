"""Plots of an additive model's shape functions: curves, steps, factors and pairs."""

from itertools import compress
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import MaxNLocator
from scipy import special

from ogive.checks import is_count, require
from ogive.data.values import from_days, spelling
from ogive.errors import InputError, nearest
from ogive.features.shapes import NumberAxis
from ogive.inference.shapes import notable
from ogive.inference.summary import output_labels
from ogive.model.model import Model
from ogive.model.shape_views import ShapeView
from ogive.report.canvas import GREY, NO_EFFECT, axes, colour, line, model_of, plain, say_below
from ogive.types import Array

_Z = special.ndtri(0.975)
_MOST_LEVELS, _MOST_OUTPUTS, _MOST_TICKS, _BARS = 20, 8, 6, 24
_STRIP = 0.16  # the share of a plot that the data's spread takes
_GAP = 0.17  # of a curve's width: between the points that stand beside it
_SKEWED = 6  # a range this many times that of the middle 80% of rows would hide the bulk
_PALE = "#cfd4da"
_SPREAD = {"color": _PALE, "linewidth": 0, "zorder": 0}


def shapes(fitted: Any, top: int = 12) -> Any:
    """Draw an additive model's curves, factors and pairs, with the most important first.

    Each has its 95% band and the spread of the training rows, on a shared scale. A pair is
    a heat map of what it adds to its two columns' own effects.

    Parameters
    ----------
    fitted : LogisticGAM, ogive.Model or FitResult
        A model from `LogisticGAM`, `smooth=True` or `bins=True`.
    top : int, default 12
        The most to draw. Terms that have faded out are not drawn.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    InputError
        If the model is of another kind.

    Examples
    --------
    >>> x = np.linspace(-3, 3, 300)
    >>> model = ogive.fit({"x": x, "y": x**2 + np.sin(99 * x)}, "y", smooth=True, folds=0).model
    >>> ogive.plot.shapes(model).axes[0].get_title()
    'x'
    """
    import matplotlib.pyplot as plt

    require(is_count(top, 1), "top", top, "a whole number above 0")
    model = model_of(fitted)
    if not (views := model.shapes()):
        raise InputError(
            "This model has no shape functions. Use ogive.plot.coefficients or ogive.plot.curve."
        )
    views = (notable(views) or views)[:top]
    across = min(3, len(views))
    down = -(-len(views) // across)
    figure = plt.figure(figsize=(4.8 * across, 3.6 * down), layout="constrained")
    for k, view in enumerate(views, 1):
        shape(model, view, figure.add_subplot(down, across, k), limits_of(views))
    return figure


def named_shape(model: Model, name: str) -> ShapeView:
    """A column's, or a pair's such as "a:b", in either order."""
    views = model.shapes()
    known = {":".join(axis.name for axis in view.axes[::-1]): view for view in views}
    if found := (known | {view.name: view for view in views}).get(name):
        return found
    raise InputError(f"No term is {name!r}. {nearest(name, [v.name for v in views], 'terms')}")


def limits_of(views: list[ShapeView]) -> tuple[float, float]:
    """A range for all but the pairs, so that their sizes can be compared. It has the effects of all
    but 1% of the rows at each end, since one curve's thin tail would flatten every other."""
    ends = [0.0]
    for view in (own for own in views if len(own.axes) == 1):
        weights = np.broadcast_to(view.counts, view.values.shape)
        ends += list(np.quantile(view.values, [0.01, 0.99], weights=weights, method="inverted_cdf"))
    return min(ends), max(ends)


def shape(
    model: Model, view: ShapeView, ax: Any = None, limits: tuple[float, float] | None = None
) -> Any:
    ax, axis = axes(ax, plain(view.name)), view.axes[0]
    if len(view.axes) == 2:
        return _pair(model, view, ax)
    half = _halves(view) * (limits is None)  # a plot by itself has room for its whole band
    shown = np.r_[(view.values - half).ravel(), (view.values + half).ravel(), limits or ()]
    margin = 0.1 * np.ptp(shown) or 1.0
    limits = shown.min() - margin, shown.max() + margin
    if isinstance(axis, NumberAxis):
        _number(model, view, axis, ax, limits)
    else:
        _factor(model, view, ax, limits)
    if len(view.values) > 1:
        ax.legend(fontsize="small", ncols=2)
    if len(view.values) > _MOST_OUTPUTS:
        say_below(ax, f"The {_MOST_OUTPUTS} classes that it moves most, of {len(view.values):,}.")
    return ax


def _slanted(degrees: int) -> dict[str, Any]:
    return {"rotation": degrees, "ha": "right", "rotation_mode": "anchor"}


def _measure(model: Model) -> str:
    of = model.family.scale if model.family.has_classes else plain(model.target or "y", 20)
    return f"effect on {of}"


def _outputs(view: ShapeView) -> list[int]:
    """Those that it moves most come first."""
    spread = view.values.reshape(len(view.values), -1) ** 2 @ view.counts.ravel()
    return np.argsort(-spread, kind="stable")[:_MOST_OUTPUTS].tolist()


def _halves(view: ShapeView) -> Array:
    return np.zeros_like(view.values) if view.errors is None else _Z * view.errors


def _number(model: Model, view: ShapeView, axis: NumberAxis, ax: Any, limits: Any) -> None:
    """A spike within the curve's range is a point at its place. Others, and the missing value,
    stand to the right."""
    n, labels = axis.ordinary, output_labels(model)
    x, ticks, names, by_rank = _places(view, axis)
    span, end = (np.ptp(x) or 1.0, x[-1]) if len(x) else (1.0, 0.0)
    points = np.full(axis.size - n, np.nan)
    if len(x) and not axis.steps:
        points[: len(axis.spikes)] = np.interp(axis.spikes, axis.knots, x, np.nan, np.nan)
    beside = np.isnan(points)
    points[beside] = apart = end + _GAP * span * (1 + np.arange(beside.sum()))
    nodes = np.minimum(np.arange(len(x)), n - 1)  # a step is drawn from its left edge
    style = {"drawstyle": "steps-post"} if axis.steps else {"marker": "o" * (len(x) == 1)}
    shading = {"step": "post" if axis.steps else None, "alpha": 0.18, "linewidth": 0}
    for j, k in enumerate(sorted(_outputs(view))):
        value, half = view.values[k], _halves(view)[k]
        ax.plot(x, value[nodes], label=plain(labels[k]), **style, **line(j))
        ax.fill_between(x, (value - half)[nodes], (value + half)[nodes], color=colour(j), **shading)
        ax.errorbar(points, value[n:], half[n:], fmt="o", markersize=4, color=colour(j))
    edges, counts = _histogram(x, view.counts[:n], axis.steps)
    if not beside.all():
        counts = counts + np.histogram(points[~beside], edges, weights=view.counts[n:][~beside])[0]
    others = view.counts[n:][beside]
    scale, strip = _STRIP / max(np.r_[counts, others]), ax.get_xaxis_transform()
    widths = 0.92 * np.diff(edges)
    ax.bar(edges[:-1], scale * counts, widths, align="edge", transform=strip, **_SPREAD)
    ax.bar(apart, scale * others, span / _BARS, transform=strip, **_SPREAD)
    if len(apart) and len(x):
        ax.axvline(end + _GAP * span / 2, color=GREY, linestyle=":", linewidth=0.8)
    names += [
        own.replace("exactly", "=").strip("()") for own in compress(view.labels[0][n:], beside)
    ]
    is_crowded = sum(map(len, names)) > 30 or len(apart) > 2
    slant = _slanted(30) if is_crowded else {}
    ax.set_xticks([*ticks, *apart], [plain(own, 12) for own in names], fontsize="small", **slant)
    ax.axhline(0, **NO_EFFECT)
    low, high = limits
    ax.set_ylim(low - (high - low) * _STRIP, high)
    ax.set_ylabel(_measure(model))
    unit = ", in days" * (view.kinds[0] == "duration")
    ax.set_xlabel(plain(view.name, 30) + unit + ", spaced by its quantiles" * by_rank)


def _places(view: ShapeView, axis: NumberAxis) -> tuple[Array, Array, list[str], bool]:
    """Where the knots or the bins' edges go, the ticks, their names, and whether by rank."""
    knots = np.array(axis.knots)
    if axis.steps:
        x = np.arange(axis.ordinary + 1.0)
        chosen = _some(len(knots), 2 * _MOST_TICKS)
        return x, x[1:-1][chosen], _spelled(knots[chosen], view.kinds[0]), False
    if len(knots) > 2 and _is_skewed(knots, view.counts[: len(knots)]):
        chosen, x = _some(len(knots), _MOST_TICKS), np.arange(len(knots), dtype=float)
        return x, x[chosen], _spelled(knots[chosen], view.kinds[0]), True
    ticks = knots
    if len(knots) > 3:
        locator = MaxNLocator(_MOST_TICKS, steps=[1, 2, 5, 10])
        ticks = np.array(locator.tick_values(knots[0], knots[-1]))
        ticks = ticks[(ticks >= knots[0]) & (ticks <= knots[-1])]
    return knots, ticks, _spelled(ticks, view.kinds[0]), False


def _is_skewed(knots: Array, counts: Array) -> bool:
    """Whether most of the rows lie in a small part of the range."""
    ends = np.searchsorted(np.cumsum(counts) / counts.sum(), [0.1, 0.9]).clip(max=len(knots) - 1)
    bulk = max(np.ptp(knots[ends]), np.diff(knots).min())
    return bool(np.ptp(knots) > _SKEWED * bulk)


def _some(count: int, most: int) -> Array:
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def _spelled(values: Array, kind: str) -> list[str]:
    """In as few digits as tell them apart."""
    if kind in ("date", "time"):
        whole = kind == "date" and len(set(np.floor(values))) == len(values)
        return [spelling(from_days(days, kind)) for days in (np.floor(values) if whole else values)]
    for digits in range(3, 17):
        rounded = [float(f"{value:.{digits}g}") for value in values]
        if (np.abs(values - rounded) <= np.diff(values).min(initial=np.inf) / 20).all():
            break
    return [f"{value:,.15g}" if abs(value) >= 1e4 else f"{value:.15g}" for value in rounded]


def _histogram(x: Array, counts: Array, steps: bool) -> tuple[Array, Array]:
    """Edges and counts. A knot's rows are spread from halfway to the knot on each side."""
    if steps:
        return x, counts
    if len(x) < 2:
        return np.r_[x - 0.02, x + 0.02] if len(x) else np.zeros(1), counts
    around = np.r_[x[0], (x[1:] + x[:-1]) / 2, x[-1]]
    edges = np.linspace(x[0], x[-1], _BARS + 1)
    return edges, np.diff(np.interp(edges, around, np.r_[0, np.cumsum(counts)]))


def _commonest(counts: Array) -> Array:
    return np.sort(np.argsort(-counts, kind="stable")[:_MOST_LEVELS])


def _factor(model: Model, view: ShapeView, ax: Any, limits: Any) -> None:
    outputs, labels = _outputs(view), output_labels(model)
    nodes = _commonest(view.counts)
    nodes = nodes[np.argsort(view.values[outputs[0], nodes], kind="stable")]
    y = np.arange(len(nodes))
    for j, k in enumerate(sorted(outputs)):
        shift = 0.6 * (j - (len(outputs) - 1) / 2) / len(outputs)
        style = {"fmt": "o", "markersize": 4, "color": colour(j), "label": plain(labels[k])}
        ax.errorbar(view.values[k, nodes], y + shift, xerr=_halves(view)[k, nodes], **style)
    widths = _STRIP * view.counts[nodes] / view.counts.max()
    ax.barh(y, widths, 0.7, transform=ax.get_yaxis_transform(), **_SPREAD)
    size = "small" if len(nodes) < 14 else "x-small"
    ax.set_yticks(y, [plain(view.labels[0][j], 24) for j in nodes], fontsize=size)
    ax.axvline(0, **NO_EFFECT)
    low, high = limits
    ax.set(xlim=(low - (high - low) * _STRIP, high), xlabel=_measure(model))
    if len(nodes) < len(view.counts):
        say_below(ax, f"The {len(nodes)} commonest levels, of {len(view.counts):,}.")


def _pair(model: Model, view: ShapeView, ax: Any) -> Any:
    k, kept, edges = _outputs(view)[0], [], []
    if len(view.name) > 32:
        ax.set_title(":\n".join(plain(axis.name, 32) for axis in view.axes))
    for j, (axis, own) in enumerate(zip(view.axes, (ax.xaxis, ax.yaxis), strict=True)):
        nodes, names = np.arange(axis.size), list(view.labels[j])
        if not isinstance(axis, NumberAxis):
            nodes = _commonest(view.counts.sum(axis=1 - j))
        elif not axis.steps:
            names[: axis.ordinary] = _spelled(np.array(axis.knots), view.kinds[j])
        marked, widths = np.arange(len(nodes)), np.ones(len(nodes))
        if isinstance(axis, NumberAxis):  # the last of the knots would touch a spike's label
            widths[axis.ordinary :] = max(1, axis.ordinary / (2 * _MOST_TICKS))
            some = _some(axis.ordinary, 2 * _MOST_TICKS)
            marked = np.r_[
                some[: -1 if len(some) < axis.ordinary < axis.size else None],
                marked[axis.ordinary :],
            ]
        names = [plain(names[node], 16) for node in nodes[marked]]
        slant = _slanted(60) if not j and sum(map(len, names)) > 28 else {}
        size = "small" if len(nodes) < 14 else "x-small"
        edges.append(np.r_[0, np.cumsum(widths)])
        own.set_ticks((edges[j][1:] - widths / 2)[marked], names, fontsize=size, **slant)
        cut = f" ({len(nodes)} of {axis.size:,} levels)" * (len(nodes) < axis.size)
        own.set_label_text(plain(axis.name, 32) + cut, fontsize="small")
        kept.append(nodes)
    cells = np.ix_(*kept)
    values = np.ma.masked_where(
        view.counts[cells] <= 1e-9 * view.counts.max(), view.values[k][cells]
    )
    reach = float(np.abs(values.filled(0)).max()) or 1.0
    palette = colormaps["RdBu_r"].with_extremes(bad=_PALE)
    mesh = ax.pcolormesh(*edges, values.T, cmap=palette, vmin=-reach, vmax=reach)
    of_class = f" of {plain(output_labels(model)[k], 12)}" * (len(view.values) > 1)
    ax.figure.colorbar(mesh, ax=ax, label=_measure(model) + of_class)
    return ax
