"""The dose-response curve of a statistical fit."""

from typing import Any

import numpy as np

from ogive.data.threads import computing
from ogive.data.values import level_name
from ogive.errors import InputError, nearest
from ogive.features.inputs import MISSING
from ogive.inference.effects.methods import POINTS
from ogive.inference.effects.question import Question, curve_question
from ogive.report.canvas import GREY, MARKERS, NO_EFFECT, axes, colour, line, plain, say_below
from ogive.report.effects import mark_ratios
from ogive.types import Array

_MOST_LINES = 12
_DEFAULTS: dict[str, Any] = dict.fromkeys(("reference", "scale", "by", "at", "values"))
_DEFAULTS["points"] = POINTS
_LEGEND_ROOM = 0.3  # beside a factor's intervals, which would otherwise run through it
_TICKS = 200  # in the rug, each at a quantile of the column
_BAND_REACH = 30  # how many times beyond the curves' ratios a band may stretch the axis


def dose_response(fit: Any, column: str, ax: Any = None, level: float = 0.95, **how: Any) -> Any:
    for name in how.keys() - _DEFAULTS.keys():
        hint = nearest(name, [*_DEFAULTS, "level"], "options")
        raise InputError(f"A curve has no option {name!r}. {hint}")
    with computing():
        question = curve_question(fit.fitted, column, **(_DEFAULTS | how))
        columns = fit._answer(question, level)
    scale, n = question.scale, len(question.effects)
    centres, lows, highs = (columns[k].reshape(-1, n) for k in ("estimate", "ci_low", "ci_high"))
    if len(centres) > _MOST_LINES:
        raise InputError(
            f"That is {len(centres):,} curves, and one plot has room for {_MOST_LINES}. Ask for "
            "fewer, or draw them from the numbers that curve() gives."
        )
    labels, shared = _labels(question, columns, n)
    ax = axes(ax, _title(fit, question), column, scale.name.removeprefix("conditional "))
    x, is_factor = columns[question.heading(column)][:n], column in question.inputs.factors
    if is_factor:
        ax.set_xticks(range(n), [plain(_named(level), 16) for level in x])
        ax.set_xlim(-0.5, n - 0.5 + _LEGEND_ROOM * n * (len(labels) > 1))
    elif question.inputs.numbers[column].kind != "date":
        x = [own.arms[0].value for own in question.effects]
    for k, label in enumerate(labels):
        if is_factor:
            places = np.arange(n) + 0.5 * ((k + 0.5) / len(labels) - 0.5)
            ax.vlines(places, lows[k], highs[k], color=colour(k))
            ax.plot(places, centres[k], MARKERS[k % len(MARKERS)], color=colour(k), label=label)
        else:
            ax.plot(x, centres[k], label=label, **line(k))
            ax.fill_between(x, lows[k], highs[k], color=colour(k), alpha=0.15, linewidth=0)
    if not is_factor:
        _mark_column(ax, question, how.get("reference"))
    _mark_scale(ax, question, centres)
    if len(labels) > 1:
        ax.legend(frameon=False, loc="upper right" if is_factor else "best")
    for note in _notes(question, columns, shared, level):
        say_below(ax, note)
    return ax


def _named(value: Any) -> str:
    return MISSING if value is None else level_name(value)


def _title(fit: Any, question: Question) -> str:
    model, baseline = fit.model, (fit.estimates.outcomes or [None])[-1]
    outcome = plain(model.target or "y", 24)
    if question.scale.is_conditional and baseline is not None:
        outcome += f", against {plain(baseline, 16)},"
    elif question.scale.is_conditional and model.family.is_ordered:
        outcome = f"a higher {outcome}"
    elif len(model.classes) == 2 and not model.family.is_ordered:
        event = level_name(model.classes[1])
        outcome += f" = {plain(event, 16)}" * (event not in ("1", "True"))
    return f"{outcome} by {plain(question.along, 24)}"


def _labels(question: Question, columns: dict[str, Any], n: int) -> tuple[list[str], list[str]]:
    """What sets each curve apart, and the values that all of them were given."""
    named = {name: columns[question.heading(name)][::n] for name in (*question.by, *question.at)}
    parts = [[f"{name} = {_named(value)}" for value in own] for name, own in named.items()]
    parts[:0] = [columns["outcome"][::n]] if "outcome" in columns else []
    varied = [own for own in parts if len(set(own)) > 1]
    labels = [plain(", ".join(own), 60) for own in zip(*varied, strict=True)]
    return labels or [""], [own[0] for own in parts if len(set(own)) == 1]


def _mark_column(ax: Any, question: Question, reference: Any) -> None:
    """The reference, and a rug that shows where the data lies."""
    inputs, name, first = question.inputs, question.along or "", question.effects[0]
    is_date = inputs.numbers[name].kind == "date"

    def placed(values: Any) -> list[Any]:
        return [inputs.shown(name, own) if is_date else own for own in values]

    ends = first.arms[0].value, question.effects[-1].arms[0].value
    rug = np.quantile(inputs.observed(name), np.linspace(0, 1, _TICKS), method="nearest")
    rug = rug[(rug >= ends[0]) & (rug <= ends[1])].tolist()
    ax.vlines(placed(rug), 0, 0.02, GREY, linewidth=0.5, transform=ax.get_xaxis_transform())
    if first.against or reference is not None:
        base = first.against.value if first.against else inputs.value(name, reference)
        ax.axvline(*placed([base]), color=GREY, linestyle=":", linewidth=0.8)
    if is_date:
        from matplotlib.dates import ConciseDateFormatter

        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))


def _mark_scale(ax: Any, question: Question, centres: Array) -> None:
    scale, drawn = question.scale, centres[np.isfinite(centres)]
    if scale.compares:
        ax.axhline(int(scale.is_ratio), **NO_EFFECT)
    if scale.is_ratio:
        ax.set_yscale("log")
        low, high = ax.get_ylim()
        least, most = drawn.min(initial=1) / _BAND_REACH, drawn.max(initial=1) * _BAND_REACH
        ax.set_ylim(max(low, least), min(high, most))
        mark_ratios(ax.yaxis)
    elif not scale.compares and question.inputs.fitted.model.family.has_classes:
        ax.set_ylim(0, min(ax.get_ylim()[1], 1))


def _notes(
    question: Question, columns: dict[str, Any], shared: list[str], level: float
) -> list[str]:
    is_drawn = ~np.isnan(columns["estimate"])
    said = [note for note, drawn in zip(columns["note"], is_drawn, strict=True) if drawn]
    parts = list(dict.fromkeys(part for note in said for part in note.split("; ") if part))
    is_factor = question.along in question.inputs.factors
    if is_factor and (base := question.effects[0].against):
        parts = [f"against {base.term}", *(own for own in parts if own.startswith("with "))]
    parts = [f"in part {own}" if own.startswith("beyond") else own for own in parts]
    parts += [f"at {', '.join(shared)}"] * bool(shared)
    parts += ["averaged over the rows"] * (not question.scale.is_conditional)
    parts.append(f"{100 * level:g}% {'intervals' if is_factor else 'pointwise band'}")
    gaps = ["It is not drawn where the data cannot determine it."] * (not is_drawn.all())
    return ["; ".join(parts), *gaps]
