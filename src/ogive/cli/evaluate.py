"""`ogive evaluate`."""

from argparse import Namespace
from typing import Any

import numpy as np

from ogive.cli import inputs
from ogive.cli.main import say
from ogive.cli.printing import as_json, print_blocks
from ogive.cli.scoring import Scorer
from ogive.data.arrays import as_weights
from ogive.data.frames import as_table
from ogive.data.table import Column, Levels, Table
from ogive.errors import InputError
from ogive.fitting.targets import class_index
from ogive.inference.summary import aligned
from ogive.model.file import load
from ogive.model.model import Model
from ogive.selection.quality import Predictions, quality_columns
from ogive.types import Array


def run(options: Namespace) -> None:
    model = load(options.model)
    found, labels = _predictions(model, options), list(map(str, model.classes))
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


def _predictions(model: Model, options: Namespace) -> Predictions:
    scorer = Scorer(model, options)
    name = scorer.names[-1] if scorer.scan is None else options.target or model.target
    if name is None or (model.kind == "linear" and len(model.coef) > 1):
        raise InputError(
            "evaluate needs a model of one target, and its column's name. Give --target."
        )
    target = inputs.Target(name, scorer.names)
    weights = options.weights and inputs.column(options.weights, scorer.names)
    parts, unlabelled = [], 0
    for part in scorer.parts([*target.columns, *filter(None, [weights])], as_written=False):
        table = as_table(part.beside)
        rows = np.flatnonzero(table.are_complete(target.columns))
        unlabelled, table = unlabelled + table.n_rows - len(rows), table[rows]
        if len(rows):
            weight = as_weights(table.numbers(weights) if weights else 1.0, len(rows), weights)
            parts.append((part.z[rows], _truth(model, target.read(table), name), weight))
    if not parts or not any(weight.any() for *_, weight in parts):  # type: ignore[union-attr]
        raise InputError(f"No row has a value of {name!r} to be scored against.")
    if unlabelled:
        say(f"{unlabelled:,} rows have no {name!r}, and were left out.")
    return Predictions(model, *map(np.concatenate, zip(*parts, strict=True)))


def _truth(model: Model, y: Column, name: str) -> Array:
    table = Table({name: y}, len(y))
    if model.kind == "linear":
        return table.numbers(name).astype(float)
    levels: Levels = table.levels(name)
    codes = np.zeros(len(levels.values), int)
    for code in levels.used():
        codes[code] = class_index(model.classes, levels.names[code])
    return codes[levels.codes]
