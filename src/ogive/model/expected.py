"""What a model tells the reader of a file, so that it reads as the training files did."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import msgspec
import numpy as np

from ogive.data.files.cells import CODE, DATE, LEVEL, NUMBER, VERBATIM
from ogive.data.files.centuries import USUAL_LAST_YEAR
from ogive.data.files.options import Conventions, FileOptions
from ogive.features.terms import Words
from ogive.parameters import Parameters

_FACTORS = {"text": LEVEL, "flag": CODE, "integer": CODE, "float": CODE}


def expected(
    model: Parameters,
    options: FileOptions,
    sources: Mapping[str, str] | None = None,
    target: str | None = None,
) -> FileOptions:
    """`sources` has the file's name for each input, and `target` that for the outcome."""
    schema = model.schema
    kinds = dict.fromkeys(schema.inputs, NUMBER)
    kinds |= {factor.name: _FACTORS.get(factor.kind, factor.kind) for factor in schema.factors}
    kinds |= {number.name: number.kind for number in schema.numbers if kinds[number.name] != LEVEL}
    kinds |= {term.name: VERBATIM for term, _ in schema.of_kind(Words)}
    levels: dict[str, Collection] = {factor.name: factor.exact for factor in schema.factors}
    training = msgspec.convert(model.about.get("files", {}), Conventions)
    last_years = _last_years(model, kinds) | training.last_years
    if sources is not None:
        last_years = {sources.get(name, name): year for name, year in last_years.items()}
        kinds = {sources[name]: kind for name, kind in kinds.items()}
        levels = {sources[name]: own for name, own in levels.items()}
    if target is not None and target not in kinds:
        classes = model.classes.tolist()
        if not all(map(_is_number, classes)):
            kinds[target], levels[target] = LEVEL, classes
        elif classes:
            kinds[target] = NUMBER
    training = replace(training, last_years=last_years)
    missing = tuple(dict.fromkeys([*options.missing, *training.missing]))
    return replace(options, missing=missing, kinds=kinds, levels=levels, training=training)


def _last_years(model: Parameters, kinds: Mapping[str, str]) -> dict[str, int]:
    """For dates that had their centuries in training: two digits mean the nearest such year."""
    last_years = {name: USUAL_LAST_YEAR for name, kind in kinds.items() if kind == DATE}
    if last_years and model.profile is not None:
        for name, days in zip(model.schema.inputs, model.profile.quantiles.T, strict=True):
            if name in last_years and days.any():
                last_years[name] = 1970 + int(np.median(days).clip(-1e5, 1e5) // 365.25) + 50
    return last_years


def _is_number(label: object) -> bool:
    """Classes such as 0.5 and 1.5 are kept as text, though their file had numbers."""
    return not isinstance(label, str) or bool(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d*[1-9])?", label))
