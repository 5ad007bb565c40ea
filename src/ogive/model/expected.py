"""What a model tells the reader of a file, so that it reads as the training files did."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec

from ogive.data.files.cells import CODE, LEVEL, NUMBER, VERBATIM
from ogive.data.files.options import Conventions, FileOptions
from ogive.errors import InputError
from ogive.features.terms import Words

if TYPE_CHECKING:
    from ogive.model.model import Model

_FACTORS = {"text": LEVEL, "flag": CODE, "integer": CODE, "float": CODE}


def expected(
    model: "Model",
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
    if sources is not None:
        kinds = {sources[name]: kind for name, kind in kinds.items()}
        levels = {sources[name]: own for name, own in levels.items()}
    if target is not None and target not in kinds:
        classes = model.classes.tolist()
        if not all(map(_is_number, classes)):
            kinds[target], levels[target] = LEVEL, classes
        elif classes:
            kinds[target] = NUMBER
    training = _conventions(model)
    missing = tuple(dict.fromkeys([*options.missing, *training.missing]))
    return replace(options, missing=missing, kinds=kinds, levels=levels, training=training)


def _is_number(label: object) -> bool:
    """Classes such as 0.5 and 1.5 are kept as text, though their file had numbers."""
    return not isinstance(label, str) or bool(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d*[1-9])?", label))


def _conventions(model: "Model") -> Conventions:
    try:
        own = msgspec.convert(model.about.get("files", {}), Conventions)
        FileOptions(own.separator, None, own.decimal, own.dates, own.encoding)
    except (msgspec.ValidationError, InputError) as error:
        raise InputError(f"The model's record of its training files is damaged: {error}") from None
    return own
