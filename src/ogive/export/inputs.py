"""What both exporters need to know about a model's inputs."""

from ogive.errors import InputError
from ogive.features.inputs import Number
from ogive.features.terms import Words
from ogive.model.model import Model


def require_columns(model: Model, target: str) -> None:
    if model.schema.picture is not None:
        raise InputError(
            f"{target} cannot express the reading and resizing of pictures. Use ogive predict."
        )
    for term, _ in model.schema.of_kind(Words):
        raise InputError(
            f"{target} cannot express the free-text column {term.name!r}. "
            "Use ogive predict, or fit without it."
        )


def numbers_of(model: Model) -> list[Number]:
    schema = model.schema
    return list(map(Number, schema.inputs) if schema.terms is None else schema.numbers)
