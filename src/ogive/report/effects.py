"""Plots of coefficients."""

from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from ogive.errors import InputError
from ogive.report.canvas import GREY, axes, colour, model_of, plain
from ogive.types import Array


def bars(names: list[str], values: Array, measure: str, ax: Any, top: int) -> Any:
    chosen = np.argsort(-np.abs(values), kind="stable")[:top]
    chosen = chosen[np.argsort(values[chosen])]
    ax = axes(
        ax,
        "Coefficients" if len(values) <= top else f"The {top} largest of {len(values):,}",
        measure,
    )
    ax.barh(
        range(len(chosen)),
        values[chosen],
        color=[colour(int(value > 0)) for value in values[chosen]],
    )
    ax.set_yticks(range(len(chosen)), [plain(names[j]) for j in chosen])
    ax.axvline(0, color=GREY, linewidth=0.8)
    return ax


def coefficients(fitted: Any, ax: Any = None, top: int = 20) -> Any:
    """The largest coefficients, in their columns' own units."""
    model = model_of(fitted)
    if model.layers:
        raise InputError(
            "A network has no one coefficient for each feature. Plot its boundary or ROC curve."
        )
    outputs = model.classes if len(model.classes) else range(len(model.coef))
    names = (
        model.names
        if len(model.coef) == 1
        else [f"{label}: {name}" for label in outputs for name in model.names]
    )
    measure = (
        "coefficient"
        if model.kind != "binomial"
        else f"log-odds of {model.classes[1]} for each unit"
    )
    return bars(names, model.coef.ravel(), measure, ax, top)


def forest(fit: Any, ax: Any = None, ci: str | None = None, top: int = 40) -> Any:
    """Odds ratios with 95% intervals from `ogive.logistic`, or estimates from `ogive.linear`."""
    if not hasattr(fit, "estimates"):
        raise InputError(
            "A forest plot needs intervals, so fit with ogive.logistic or ogive.linear."
        )
    columns, linear = fit.columns(ci, 0.95), fit.model.kind == "linear"
    names = [
        ": ".join(parts)
        for parts in zip(
            *(columns[key] for key in ("outcome", "term") if key in columns), strict=True
        )
    ]
    rows = np.flatnonzero(
        (np.array(columns["term"]) != "intercept") & ~np.isnan(columns["estimate"])
    )
    rows = np.sort(rows[np.argsort(columns["p_value"][rows], kind="stable")[:top]])[::-1]
    centre, low, high = (
        columns[key][rows] if linear else np.exp(columns[key][rows].clip(-200, 200))
        for key in ("estimate", "ci_low", "ci_high")
    )
    ax = axes(ax, "Estimates" if linear else "Odds ratios", "estimate and 95% interval")
    ax.hlines(range(len(rows)), low, high, color=colour(0))
    ax.plot(centre, range(len(rows)), "o", color=colour(0))
    ax.set_yticks(range(len(rows)), [plain(names[j]) for j in rows])
    ax.axvline(0 if linear else 1, color=GREY, linestyle="--", linewidth=0.8)
    if not linear:
        ax.set_xscale("log")
        narrow = len(rows) and high.max() < 300 * low.min()
        ax.xaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5) if narrow else (1,)),
            minor_formatter=NullFormatter(),
        )
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    return ax


def weight_picture(fitted: Any, ax: Any = None, output: int = 0) -> Any:
    """A picture model's weights as a picture. Bright colours speak for the class."""
    model = model_of(fitted)
    if model.schema.picture is None:
        raise InputError(
            "A weight picture needs a model that was fitted on read_pictures' pictures."
        )
    weights = model.coef[output].reshape(model.schema.picture.side, -1, 3)
    label = (
        f"hidden unit {output}"
        if model.layers
        else model.classes[1 if model.kind == "binomial" else output]
    )
    ax = axes(ax, f"Weights for {plain(label)}")
    ax.imshow((0.5 + weights / (5 * weights.std() or 1)).clip(0, 1))
    ax.set_axis_off()
    return ax
