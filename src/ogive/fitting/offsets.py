"""An offset that is a column of X, at prediction."""

import warnings
from dataclasses import replace

import numpy as np

from ogive.errors import DataWarning, InputError
from ogive.features.inputs import Number
from ogive.model.model import Model


def warn_of_absence(name: str) -> None:
    warnings.warn(
        f"The fit had the column {name!r} as its offset, but this data lacks it, so the offset "
        "is 0. Add the column, or give offset=.",
        DataWarning,
        stacklevel=4,
    )


def with_offset_column(model: Model, name: str) -> Model:
    """The model that offset(name) in a formula would give, which also suits scans and Dask."""
    schema, profile = model.schema, model.profile
    if schema.input_names is None:
        raise InputError(f"The offset {name!r} can name a column only if X was a data frame.")
    if schema.terms is None:
        terms = tuple(term for term, _ in schema.spans)
        schema = replace(schema, terms=terms, numbers=tuple(map(Number, schema.inputs)))
    if name not in schema.inputs:
        names, numbers = (*schema.inputs, name), (*schema.numbers, Number(name))
        schema = replace(schema, n_inputs=len(names), input_names=names, numbers=numbers)
        if profile is not None:  # quantiles of 0 leave a column unjudged
            quantiles = np.pad(profile.quantiles, ((0, 0), (0, 1)))
            profile = replace(profile, quantiles=quantiles, missing=np.r_[profile.missing, 0])
    column = "number", name
    offset = ("add", schema.offset, column) if schema.offset else column
    return replace(model, schema=replace(schema, offset=offset), profile=profile)
