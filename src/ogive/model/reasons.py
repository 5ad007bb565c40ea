"""Each row's main reasons: the columns and pairs that move its prediction most."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ogive.explanation.ranking import NEGLIGIBLE, Ranking, compared
from ogive.model.contributions import Explainer
from ogive.model.linear_predictor import first_layer
from ogive.parameters import Parameters
from ogive.types import Array


class Reasons:
    """It takes rows as `Schema.read` gives them, and leaves it to prediction to check them."""

    def __init__(self, model: Parameters, count: int, towards: Any = None) -> None:
        self.model, self.ranking = model, Ranking.of(model, count, towards)
        self.explainer, self.columns = Explainer(compared(model)), self.ranking.columns

    def frame(self, inputs: Any, library: str = "polars", offset: Any = None) -> Any:
        """An offset matters only if it differs by class, and so changes which is predicted."""
        model, ranking, n = self.model, self.ranking, inputs.shape[0]
        floors, outputs = NEGLIGIBLE * self.explainer.sizes, np.full(n, ranking.output or 0)
        if ranking.output is None:
            z = first_layer(model.schema.encode(inputs), model.coef, model.schema)
            by_class = offset if np.ndim(offset) == 2 else 0
            outputs = (np.asarray(z) + model.intercept + np.asarray(by_class)).argmax(axis=1)

        def chosen(rows: slice, values: Array) -> tuple[Array, Array]:
            if (k := ranking.output) is not None:
                return ranking.choose(values[k].T, floors[k])
            own = outputs[rows]
            return ranking.choose(values[own, :, np.arange(len(own))], floors[own])

        found = (chosen(*part) for part in self.explainer.parts(inputs))
        return reasons_frame(ranking, self.explainer.names, found, library)


def reasons_frame(
    ranking: Ranking, names: Sequence[str], parts: Iterable[tuple[Array, Array]], library: str
) -> Any:
    """From what `Ranking.choose` gave for each range of rows. No reason is a missing value."""
    places, values = (np.concatenate(own, axis=1) for own in zip(*parts, strict=True))
    if library == "pandas":
        import pandas as pd

        labels: Any = pd.array([*names, None], "str")
        columns = [own for at, by in zip(places, values, strict=True) for own in (labels[at], by)]
        return pd.DataFrame(dict(zip(ranking.columns, columns, strict=True)))
    import polars as pl

    labels, columns = pl.Series([*names, None], dtype=pl.String), []
    for at, by in zip(places, values, strict=True):
        columns += [labels.gather(at % len(labels)), pl.Series(by, nan_to_null=True)]
    return pl.DataFrame(dict(zip(ranking.columns, columns, strict=True)))
