"""Learn a dataset's schema, in passes over its rows."""

from dataclasses import dataclass, replace
from typing import Any

from ogive.data.records import Records
from ogive.data.table import Table
from ogive.features.encoding import Encoding, learn_schema
from ogive.features.schema import Schema
from ogive.features.survey import Survey, survey_table
from ogive.fitting.dataset import Dataset
from ogive.fitting.settings import Settings
from ogive.fitting.targets import tally


@dataclass
class Census:
    tallies: list[Any]
    survey: Survey | None

    def __add__(self, other: "Census") -> "Census":
        survey = self.survey + other.survey if self.survey and other.survey else None
        return Census(self.tallies + other.tallies, survey)


def take_census(encoding: Encoding, records: Records) -> Census:
    if not isinstance(records.X, Table):
        return Census(tally(records), None)
    categorical = encoding.categorical + (encoding.formula.categorical if encoding.formula else ())
    return Census(
        tally(records),
        survey_table(records.X, records.weight, categorical, encoding.text, encoding.ngrams),
    )


def schema_of(
    dataset: Dataset, settings: Settings, survey: Survey | None, sample: Records
) -> Schema:
    if survey is None:
        return Schema(dataset.n_inputs, dataset.input_names, picture=dataset.picture)
    schema = learn_schema(
        sample.X,
        survey,
        settings.encoding,
        len(sample),
        settings.is_penalised,
        settings.fit_intercept,
    )
    return replace(schema, input_names=dataset.input_names, picture=dataset.picture)
