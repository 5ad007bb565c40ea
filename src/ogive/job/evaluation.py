"""Score a model on raw rows whose outcome is known, read as its training files were."""

from typing import Any

import numpy as np

from ogive.data.frames import as_table
from ogive.data.renumbering import renumbered
from ogive.data.table import Table
from ogive.errors import InputError, Message, Option, listed
from ogive.job import inputs
from ogive.job.complete_rows import CompleteRows
from ogive.job.labelled import Labelled, Scores, require_default_outcome, require_scores
from ogive.job.options import Reading, refuse
from ogive.job.preprocessing import Preprocessor
from ogive.job.scoring import BatchPredictor
from ogive.job.sources import Source
from ogive.job.worst_row import WorstRow
from ogive.model.model import Model
from ogive.selection.quality import Predictions
from ogive.types import Array


def labelled_source(
    model: Model,
    source: Source,
    options: Reading,
    target: str | None,
    weights: str | None,
    by: str | None,
) -> Labelled:
    require_scores(model)
    if target is None:
        require_default_outcome(model)
    predictor = CompleteRows(model, source, options, target)
    predictor.refuse_idle(options)
    if predictor.scan is None:
        named = {"target": target, "weights": weights, "by": by}
        refuse([Option(name) for name, value in named.items() if value], "pictures or svmlight")
    labelled = Labelled(model)
    if not weights and (fitted := model.about.get("weights")) in predictor.names:
        labelled.notes.append(
            f"The fit was weighted by {fitted!r}, but these rows count equally. "
            + Message("To weight them too, add {}.", Option("weights", fitted))
        )
    by = by and inputs.column(by, predictor.names)
    _read(predictor, outcome_of(predictor, weights), labelled, by)
    return labelled


def predictions_of(
    predictor: BatchPredictor, prep: Preprocessor, notes: list[str]
) -> tuple[Predictions, list[Any]]:
    """With each part's groups or times, if `prep` has a column for them. It adds to `notes`."""
    require_scores(predictor.model)
    return _read(predictor, prep, Labelled(predictor.model, notes))


def _read(
    predictor: BatchPredictor, prep: Preprocessor, labelled: Labelled, by: str | None = None
) -> tuple[Predictions, list[Any]]:
    model, path = predictor.model, predictor.source.name
    beside = filter(None, [prep.weights, prep.scheme.column, by])
    names = list(dict.fromkeys([*prep.outcome, *beside]))
    if absent := [name for name in names if name not in predictor.names]:
        raise InputError(f"{path} lacks the columns {listed(absent)}, which scoring needs.")
    keys, worst, first = [], [], 0
    for part in predictor.parts(names, as_written=False):
        table = as_table(part.beside)
        rows = np.flatnonzero(table.are_complete(prep.outcome))
        table = table[rows]
        if len(rows):
            with renumbered(rows, first):
                scored = _added(labelled, part.z[rows], table, prep, by)
            worst += [WorstRow.of(model, own, rows, first, part.inputs) for own in scored]
            keys.append(prep.fold_key(table, 0))
        first += len(part.z)
    dropped = getattr(predictor, "dropped", 0)
    if dropped and not labelled.has_weight:
        raise InputError(f"No row of {path} has both an outcome and every value that it needs.")
    if not labelled.has_weight:
        raise InputError(
            f"No row of {path} has a value of {prep.outcome[0]!r} to be scored against."
        )
    if dropped:
        labelled.notes.append(
            f"{dropped:,} rows of {path} lack a value that the model needs, and were left out."
        )
    if unlabelled := first - labelled.n_rows - getattr(predictor, "lent", 0):
        labelled.notes.append(
            f"{unlabelled:,} rows of {path} have no {prep.outcome[0]!r}, and were left out."
        )
    found = labelled.predictions()
    if note := max(worst, key=lambda row: row.loss).note(found, prep, path):
        labelled.notes.append(note)
    return found, keys


def outcome_of(predictor: BatchPredictor, weights: str | None = None) -> Preprocessor:
    model = predictor.model
    name = predictor.names[-1] if predictor.scan is None else predictor.target
    if name is None or (not model.family.has_classes and len(model.coef) > 1):
        cause = "evaluate needs a model of one target, and its column's name."
        raise InputError(Message("{} Give `target=`.", cause))
    weights = weights and inputs.column(weights, predictor.names)
    if name.startswith("cbind(") and name not in predictor.names:
        from ogive.features.formula import Formula

        formula = Formula.parse(f"{name} ~ 1", predictor.names)
        return Preprocessor(formula, formula.outcome_inputs, weights=weights)
    target = inputs.Target(name, predictor.names)
    return Preprocessor(target, target.columns, weights=weights)


def _added(
    labelled: Labelled, z: Array, table: Table, prep: Preprocessor, by: str | None
) -> list[Scores]:
    weight = (prep.weights, table.numbers(prep.weights)) if prep.weights else None
    outcomes: Any = prep.outcomes(table)
    if len(outcomes) == 1:
        name = prep.outcome[0]
        outcomes = {name: inputs.respelled(outcomes[0], prep.spellings.get(name))}
    groups = None
    if by is not None:
        spellings = labelled.model.about.get("spellings", {}).get(by)
        groups = inputs.respelled(table.levels(by), spellings)
    return labelled.add(z, outcomes, weight, groups)  # type: ignore[arg-type]
