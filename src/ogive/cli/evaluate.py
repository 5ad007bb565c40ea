"""`ogive evaluate`."""

from argparse import Namespace
from typing import Any

import numpy as np

from ogive.cli import inputs
from ogive.cli.main import say
from ogive.cli.options import refuse
from ogive.cli.printing import as_json, print_blocks
from ogive.cli.scoring import Scorer
from ogive.cli.screening import respelled
from ogive.cli.tidying import Tidier
from ogive.cli.worst_row import WorstRow
from ogive.data.arrays import as_weights
from ogive.data.frames import as_table
from ogive.data.renumbering import renumbered
from ogive.data.table import Column, Levels, Table
from ogive.errors import InputError, listed
from ogive.fitting.targets import class_index
from ogive.inference.summary import aligned
from ogive.model.file import load
from ogive.model.model import Model
from ogive.selection.quality import Predictions, quality_columns
from ogive.types import Array


def run(options: Namespace) -> None:
    model = load(options.model)
    scorer = Scorer(model, options)
    notes: list[str] = []
    if not options.weights and (weights := model.about.get("weights")) in scorer.names:
        notes.append(
            f"The fit was weighted by {weights!r}, but these rows count equally. To weight them "
            f"too, add --weights {weights!r}."
        )
    found, _ = predictions_of(scorer, outcome_of(scorer, options), notes)
    for note in notes:
        say(note)
    labels = list(map(str, model.classes))
    if options.json:
        results: dict[str, Any] = {"rows": len(found.y), "quality": found.quality()}
        if labels:
            results |= {"classes": model.classes.tolist(), "confusion": found.confusion.tolist()}
        print(as_json(results))
        return
    blocks = [[f"{len(found.y):,} rows", *aligned(quality_columns(found.quality()))]]
    if 0 < len(labels) <= 30:
        counts = dict(zip(labels, found.confusion.T, strict=True))
        blocks.append(aligned({"true \\ predicted": labels} | counts))
    print_blocks(blocks)


def predictions_of(scorer: Scorer, tidy: Tidier, notes: list[str]) -> tuple[Predictions, list[Any]]:
    """With each part's groups or times, if `tidy` has a column for them. It adds to `notes`."""
    model, path = scorer.model, scorer.path
    names = list(dict.fromkeys([*tidy.outcome, *filter(None, [tidy.weights, tidy.scheme.column])]))
    if absent := [name for name in names if name not in scorer.names]:
        raise InputError(f"{path} lacks the columns {listed(absent)}, which scoring needs.")
    parts, keys, worst, first, unlabelled = [], [], [], 0, 0
    for part in scorer.parts(names, as_written=False):
        table = as_table(part.beside)
        rows = np.flatnonzero(table.are_complete(tidy.outcome))
        unlabelled, table = unlabelled + table.n_rows - len(rows), table[rows]
        if len(rows):
            with renumbered(rows, first):
                parts += (scored := _scored(model, part.z[rows], table, tidy))
            worst += [WorstRow.of(model, own, rows, first, part.inputs) for own in scored]
            keys.append(tidy.fold_key(table, 0))
        first += len(part.z)
    if not parts or not any(weight.any() for *_, weight in parts):
        raise InputError(
            f"No row of {path} has a value of {tidy.outcome[0]!r} to be scored against."
        )
    if unlabelled:
        notes.append(
            f"{unlabelled:,} rows of {path} have no {tidy.outcome[0]!r}, and were left out."
        )
    found = Predictions(model, *map(np.concatenate, zip(*parts, strict=True)))
    if note := max(worst, key=lambda row: row.loss).note(found, tidy, path):
        notes.append(note)
    return found, keys


def outcome_of(scorer: Scorer, options: Namespace) -> Tidier:
    model = scorer.model
    if scorer.scan is None:
        refuse(options, ["--target", "--weights", *options.file_flags], "pictures or svmlight")
    name = scorer.names[-1] if scorer.scan is None else options.target or model.target
    if name is None or (model.kind == "linear" and len(model.coef) > 1):
        raise InputError(
            "evaluate needs a model of one target, and its column's name. Give --target."
        )
    target = inputs.Target(name, scorer.names)
    weights = options.weights and inputs.column(options.weights, scorer.names)
    return Tidier(target, target.columns, weights=weights)


def _scored(model: Model, z: Array, table: Table, tidy: Tidier) -> list[tuple[Array, Array, Array]]:
    """Margins, outcomes and weights. Successes and failures are a row of each class."""
    given = table.numbers(tidy.weights) if tidy.weights else 1.0
    weight = np.asarray(as_weights(given, len(z), tidy.weights or "weights"))
    y, *failures = tidy.outcomes(table)
    if not failures:
        name = tidy.outcome[0]
        return [(z, _truth(model, respelled(y, tidy.spellings.get(name)), name), weight)]
    return [(z, np.full(len(z), k), weight * count) for k, count in enumerate([*failures, y])]


def _truth(model: Model, y: Column, name: str) -> Array:
    table = Table({name: y}, len(y))
    if model.kind == "linear":
        return table.numbers(name).astype(float)
    levels: Levels = table.levels(name)
    codes = np.zeros(len(levels.values), int)
    for code in levels.used():
        codes[code] = class_index(model.classes, levels.names[code])
    return codes[levels.codes]
