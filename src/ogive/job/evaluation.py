"""Score a model on rows whose outcome is known."""

from typing import Any

import numpy as np

from ogive.data.arrays import as_weights
from ogive.data.frames import as_table
from ogive.data.renumbering import renumbered
from ogive.data.table import Column, Levels, Table
from ogive.errors import InputError, Message, Option, listed
from ogive.fitting.targets import class_index
from ogive.inference.summary import can_be_scored
from ogive.job import inputs
from ogive.job.options import Reading, refuse
from ogive.job.preprocessing import Preprocessor
from ogive.job.scoring import BatchPredictor
from ogive.job.sources import Source
from ogive.job.worst_row import WorstRow
from ogive.model.model import Model
from ogive.selection.quality import Predictions
from ogive.types import Array

MOST_SCORED_CLASSES = 1000  # the confusion matrix has the square of this


def evaluate(
    model: Model, source: Source, options: Reading, target: str | None, weights: str | None
) -> tuple[Predictions, list[str]]:
    """The predictions beside the outcomes, and notes on them."""
    if not can_be_scored(model):
        raise InputError(
            "A conditional model gives no probabilities, so it cannot be scored. Its predictions "
            "only compare the rows of one set."
        )
    predictor = BatchPredictor(model, source, options, target)
    predictor.refuse_idle(options)
    if predictor.scan is None:
        given = [Option(n) for n, value in (("target", target), ("weights", weights)) if value]
        refuse(given, "pictures or svmlight")
    notes: list[str] = []
    if not weights and (fitted := model.about.get("weights")) in predictor.names:
        notes.append(
            f"The fit was weighted by {fitted!r}, but these rows count equally. "
            + Message("To weight them too, add {}.", Option("weights", fitted))
        )
    return predictions_of(predictor, outcome_of(predictor, weights), notes)[0], notes


def predictions_of(
    predictor: BatchPredictor, prep: Preprocessor, notes: list[str]
) -> tuple[Predictions, list[Any]]:
    """With each part's groups or times, if `prep` has a column for them. It adds to `notes`."""
    model, path = predictor.model, predictor.source.name
    if len(model.classes) > MOST_SCORED_CLASSES:
        raise InputError(
            f"The model has {len(model.classes):,} levels, and at most {MOST_SCORED_CLASSES:,} can "
            "be scored. Set its predictions against the outcome as amounts, or merge levels."
        )
    names = list(dict.fromkeys([*prep.outcome, *filter(None, [prep.weights, prep.scheme.column])]))
    if absent := [name for name in names if name not in predictor.names]:
        raise InputError(f"{path} lacks the columns {listed(absent)}, which scoring needs.")
    parts, keys, worst, first, unlabelled = [], [], [], 0, 0
    for part in predictor.parts(names, as_written=False):
        table = as_table(part.beside)
        rows = np.flatnonzero(table.are_complete(prep.outcome))
        unlabelled, table = unlabelled + table.n_rows - len(rows), table[rows]
        if len(rows):
            with renumbered(rows, first):
                parts += (scored := _scored(model, part.z[rows], table, prep))
            worst += [WorstRow.of(model, own, rows, first, part.inputs) for own in scored]
            keys.append(prep.fold_key(table, 0))
        first += len(part.z)
    if not parts or not any(weight.any() for *_, weight in parts):
        raise InputError(
            f"No row of {path} has a value of {prep.outcome[0]!r} to be scored against."
        )
    if unlabelled:
        notes.append(
            f"{unlabelled:,} rows of {path} have no {prep.outcome[0]!r}, and were left out."
        )
    found = Predictions.of_parts(model, parts)
    if note := max(worst, key=lambda row: row.loss).note(found, prep, path):
        notes.append(note)
    return found, keys


def outcome_of(predictor: BatchPredictor, weights: str | None = None) -> Preprocessor:
    model = predictor.model
    name = predictor.names[-1] if predictor.scan is None else predictor.target
    if name is None or (not model.family.has_classes and len(model.coef) > 1):
        cause = "evaluate needs a model of one target, and its column's name."
        raise InputError(Message("{} Give `target=`.", cause))
    target = inputs.Target(name, predictor.names)
    weights = weights and inputs.column(weights, predictor.names)
    return Preprocessor(target, target.columns, weights=weights)


def _scored(
    model: Model, z: Array, table: Table, prep: Preprocessor
) -> list[tuple[Array, Array, Array]]:
    """Linear predictors, outcomes and weights. Successes and failures are a row of each class."""
    given = table.numbers(prep.weights) if prep.weights else 1.0
    weight = np.asarray(as_weights(given, len(z), prep.weights or "weights"))
    y, *failures = prep.outcomes(table)
    if not failures:
        name = prep.outcome[0]
        return [(z, _truth(model, inputs.respelled(y, prep.spellings.get(name)), name), weight)]
    return [(z, np.full(len(z), k), weight * count) for k, count in enumerate([*failures, y])]


def _truth(model: Model, y: Column, name: str) -> Array:
    table = Table({name: y}, len(y))
    if not model.family.has_classes:
        return table.numbers(name).astype(float)
    levels: Levels = table.levels(name)
    codes = np.zeros(len(levels.values), int)
    for code in levels.used():
        codes[code] = class_index(model.classes, levels.names[code])
    return codes[levels.codes]
