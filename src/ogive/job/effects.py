"""The job's marginal effects, curves and hypotheses, as further tables of a statistical fit."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ogive.checks import is_number, require, require_choice
from ogive.data.output import replacing
from ogive.errors import InputError, Message, Option
from ogive.inference.effects.scales import SCALES
from ogive.inference.regression import Regression
from ogive.job import inputs
from ogive.job.loading import Loaded
from ogive.job.options import Options

_PRINTED_POINTS = 9  # of a curve
_FORMATS = (".png", ".svg", ".pdf")
_PANEL = (6.4, 4.2)  # inches


def check_effects(options: Options) -> None:
    """Before the data is read."""
    needs = {
        ("within", "at", "scale", "values", "against"): ["margins", "curve"],
        ("step",): ["margins"],
        ("figure",): ["curve"],
    }
    for names, needed in needs.items():
        for option in () if options.given(needed) else options.given(names):
            either = Message(" or ".join(["{}"] * len(needed)), *map(Option, needed))
            raise InputError(Message("{} needs {}.", option, either))
    for scale in filter(None, _scales(options)):
        require_choice("scale", scale, SCALES)
    if options.figure:
        is_known = os.path.splitext(options.figure)[1].lower() in _FORMATS
        require(is_known, "figure", os.fspath(options.figure), "a .png, .svg or .pdf file")


def _scales(options: Options) -> list[Any]:
    return [own for given in options.scale for own in str(given).split(",")] or [None]


def add_effects(fit: Regression, options: Options, loaded: Loaded) -> None:
    names, tables = loaded.names or fit.model.schema.inputs, fit.estimates.tables
    margins, curves, by = (
        inputs.columns(own, names) for own in (options.margins, options.curve, options.within)
    )
    for name in (own for own in by if not loaded.formula and own not in fit.model.schema.inputs):
        template = "{!r} is not a predictor, so {} needs a `formula` that leaves it out."
        raise InputError(Message(template, name, Option("within")))
    values, against, step = (
        _by_column(getattr(options, name), name, names, allowed)
        for name, allowed in (
            ("values", margins + curves),
            ("against", margins + curves),
            ("step", margins),
        )
    )
    at = {
        name: _listed(fit, name, own) for name, own in _by_column(options.at, "at", names).items()
    }

    def asked(name: str, scale: str | None) -> dict[str, Any]:
        chosen = _listed(fit, name, values[name]) if name in values else None
        how = {"by": by, "at": at, "values": chosen, "reference": against.get(name)}
        return how | ({"scale": scale} if scale else {})

    for scale in _scales(options):
        for name in margins:
            found = fit.margins(name, step=step.get(name), **asked(name, scale))
            tables.append(_table(f"The effect of {name}", found))
        for name in curves:
            found = fit.curve(name, points=_PRINTED_POINTS, **asked(name, scale))
            tables.append(_table(f"Along {name}", found))
    tables += [_table("Hypothesis", fit.test(text)) for text in options.hypothesis]
    if options.figure:
        panels = [(name, asked(name, scale)) for name in curves for scale in _scales(options)]
        _draw(fit, panels, options.figure)


def _by_column(
    given: Mapping[str, Any] | None, option: str, known: Sequence[str], asked: Any = None
) -> dict[str, Any]:
    found = {inputs.column(name, known): own for name, own in (given or {}).items()}
    for name in (own for own in found if asked is not None and own not in asked):
        template = "{} names {!r}, whose effect was not asked for. Add it to `margins`."
        raise InputError(Message(template, Option(option), name))
    return found


def _listed(fit: Regression, name: str, given: Any) -> Any:
    """Text is a list with commas, unless it is one level."""
    levels = (own for own in fit.model.schema.factors if own.name == name)
    if not isinstance(given, str) or any(own.find(given) is not None for own in levels):
        return given
    return given.split(",")


def _table(heading: str, frame: Any) -> tuple[str, dict[str, Any]]:
    def plain(value: Any) -> Any:
        is_number_or_gap = value is None or value != value or is_number(value, -float("inf"))
        return value if is_number_or_gap and not isinstance(value, bool) else str(value)

    return heading, {name: list(map(plain, frame[name].to_list())) for name in frame.columns}


def _draw(fit: Regression, panels: list[tuple[str, dict[str, Any]]], path: Any) -> None:
    from matplotlib.figure import Figure

    figure = Figure((_PANEL[0], _PANEL[1] * len(panels)), layout="constrained")
    for ax, (name, how) in zip(
        figure.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True
    ):
        fit.plot(name, ax=ax, **how)
    with replacing(path) as file:
        figure.savefig(file, format=os.path.splitext(path)[1][1:].lower(), dpi=150)
