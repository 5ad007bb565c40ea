"""Users' own words for a table's variables and levels."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ogive.data import frames
from ogive.errors import Either, InputError, Message, Option, nearest
from ogive.features.terms import variables_of
from ogive.publication.panels import Panel
from ogive.publication.reading import parts_of


def require_known(option: str, given: Iterable[str], known: Iterable[str], kind: str) -> None:
    spelled = Either("labels", Option("label")) if option == "labels" else Option(option)
    known = list(dict.fromkeys(known))
    for name in (own for own in given if own not in known):
        hint = nearest(name, known, kind) if known else "Leave it out."
        template = "{} names {!r}, which is not one of the table's {}. {}"
        raise InputError(Message(template, spelled, name, kind, hint))


def checked_labels(given: dict[str, Any], panels: list[Panel]) -> dict[str, str]:
    """One dict may serve several tables, so it may name any column of the data, shown or not."""
    known = [name for panel in panels for name in _names(panel)]
    data = (panel.fit.request.given.X for panel in panels)
    unused = {
        str(name) for own in data if frames.is_frame(own) for name in frames.column_names(own)
    }
    unused.difference_update(known)
    checked = (own for own in given if unused.isdisjoint([own, own.partition("[")[0]]))
    require_known("labels", checked, known, "variables and levels")
    labels = {name: str(label) for name, label in given.items()}
    return {name: own for panel in panels for name, own in _derived(panel, labels)} | labels


def _names(panel: Panel) -> Iterator[str]:
    model, formula = panel.fit.model, panel.fit.request.formula
    yield from (model.target or "y", *model.schema.inputs, *(formula.strata if formula else ()))
    yield from (f"{own.name}[{level}]" for own in model.schema.factors for level in own.labels)
    yield from (own.name for own in model.schema.groups)
    for term, _ in model.schema.spans:
        yield from (term.name, *variables_of(term))
    for block in panel.blocks.values():
        for levels in block.entries:
            pairs = zip(block.variables, levels, strict=False)
            yield from (f"{name}[{level}]" for name, level in pairs if level is not None)


def _derived(panel: Panel, labels: dict[str, str]) -> Iterator[tuple[str, str]]:
    """A column's label also serves for its bands, and inside a transform such as log(x)."""
    for term, _ in panel.fit.estimates.model.schema.spans:
        for part in (own for own in parts_of(term) if len(own.inputs) == 1 and not own.curve):
            if (label := labels.get(column := part.inputs[0])) is None:
                continue
            if part.reference is not None and not part.label.startswith("I("):
                yield part.label, label
            else:
                yield part.label, label.join(re.split(rf"\b{re.escape(column)}\b", part.label))
