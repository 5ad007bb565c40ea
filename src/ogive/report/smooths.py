"""Plots of a formula's smooth terms: curves with their bands, and surfaces."""

from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.features.smooths import smooth_terms
from ogive.inference.smooth.priors import Component
from ogive.inference.smooth.terms import Smooths, grid_of
from ogive.report.canvas import COLOURS, GREY, NO_EFFECT, axes, colour, line, plain, say_below
from ogive.types import Array

MOST_PANELS = 12  # in one figure
_MOST_MARKS = 1000  # rows that are marked on a plot
_MOST_BANDS = 4  # in one panel. More would hide each other.
_STEPS = 60  # along each side of a surface
_TOO_FAR = 0.1  # of the sides: a surface is blank where no row is this near


def smooth(fit: Any, term: str, ax: Any = None) -> Any:
    """Draw a smooth term on the scale of the linear predictor, with marks where the rows are.

    A curve has a pointwise 95% band. A surface is left blank far from any row.

    Parameters
    ----------
    fit : Regression
        A result of `ogive.logistic` or `ogive.linear` whose formula has s() or te().
    term : str
        As `fit.smooths()` names it. With no level, a curve is drawn for each.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the fit has no such term, or it is a surface for each level and none is named.

    Examples
    --------
    >>> d = pd.DataFrame({"x": range(-4, 5), "y": [17, 8, 4, 2, 0, 1, 3, 9, 16]})
    >>> ogive.plot.smooth(ogive.linear("y ~ s(x)", d), "s(x)").get_ylabel()
    'effect on y'
    """
    if (smooths := getattr(fit, "smooth_terms", None)) is None:
        raise InputError("This fit has no s() or te() term. ogive.plot.curve draws other curves.")
    first, *others = chosen = smooths.named(term)
    basis, model = first.basis, smooths.estimates.model
    if others and len(basis.marginals) > 1:
        raise InputError(f"{first.term} has a surface for each level. Name one: {first.label!r}.")
    measure = model.family.scale if model.family.has_classes else plain(model.target or "y", 20)
    measure = f"effect on {measure}"
    if basis.by_label and not basis.levels:
        measure += f" for each unit of {plain(basis.by_label, 16)}"
    title = plain(first.term) if others else f"{plain(first.label)}, edf {smooths.edf(first):.2f}"
    table = fit.fitted.problem.sample.X
    rows = np.linspace(0, table.n_rows - 1, min(table.n_rows, _MOST_MARKS)).astype(int)
    seen = basis.read(model.schema, table[rows], None if others else first.level)
    ax = axes(ax, title, basis.labels[0])
    (_curves if len(basis.marginals) == 1 else _surface)(smooths, chosen, seen, measure, ax)
    return ax


def panel_names(fit: Any) -> list[str]:
    """What to pass to `smooth` so as to draw every term of a fit."""
    smooths = getattr(fit, "smooth_terms", None)
    return list(
        dict.fromkeys(
            own.term if len(own.basis.marginals) == 1 else own.label
            for own in (smooths.components if smooths else ())
        )
    )


def smoothed_columns(fit: Any) -> set[str]:
    """Those whose curves these plots show."""
    terms = smooth_terms(fit.estimates.model.schema) if hasattr(fit, "smooth_terms") else []
    return {name for term, _ in terms for name in term.parts[0].inputs}


def _curves(
    smooths: Smooths, chosen: list[Component], seen: list[Array], measure: str, ax: Any
) -> None:
    basis, schema = chosen[0].basis, smooths.estimates.model.schema
    grid = grid_of(basis)
    (x,), (marks,) = basis.as_given(schema, grid), basis.as_given(schema, seen)
    for k, component in enumerate(chosen):
        found = smooths.values(component, grid, 0.95)
        label = f"{plain(component.level, 16)} (edf {smooths.edf(component):.1f})"
        ax.plot(x, found["estimate"], label=label, **line(k))
        if len(chosen) <= _MOST_BANDS:
            band = found["ci_low"], found["ci_high"]
            ax.fill_between(x, *band, color=colour(k), alpha=0.15, linewidth=0)
    ax.axhline(0, **NO_EFFECT)
    ax.vlines(marks, 0, 0.03, GREY, transform=ax.get_xaxis_transform(), alpha=0.3, linewidth=0.6)
    ax.set_ylabel(measure)
    if 1 < len(chosen) <= 2 * len(COLOURS):
        ax.legend(title=plain(basis.by_label, 16), fontsize="small")
    if len(chosen) > _MOST_BANDS:
        say_below(ax, f"For a band, draw one level, such as {chosen[0].label}.")


def _surface(
    smooths: Smooths, chosen: list[Component], seen: list[Array], measure: str, ax: Any
) -> None:
    basis, schema = chosen[0].basis, smooths.estimates.model.schema
    grid = grid_of(basis, _STEPS)
    gaps = ((own[:, None] - rows) / np.ptp(own) for own, rows in zip(grid, seen, strict=True))
    is_far = ~(np.hypot(*gaps) <= _TOO_FAR).any(axis=1)
    values: Any = np.ma.masked_where(is_far, smooths.values(chosen[0], grid, 0.95)["estimate"])
    a, b, values = (own.reshape(_STEPS, _STEPS) for own in (*basis.as_given(schema, grid), values))
    reach = float(np.abs(values.filled(0)).max()) or 1.0
    filled = ax.contourf(a, b, values, 12, cmap="RdBu_r", vmin=-reach, vmax=reach)
    ax.plot(*basis.as_given(schema, seen), ".", color="black", markersize=1.5, alpha=0.3)
    ax.set_ylabel(plain(basis.labels[1]))
    ax.figure.colorbar(filled, ax=ax, label=measure)
