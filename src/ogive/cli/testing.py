"""`ogive fit --test`."""

from argparse import Namespace
from dataclasses import replace
from functools import partial

import numpy as np

from ogive.cli.evaluate import outcome_of, predictions_of
from ogive.cli.scoring import Scorer
from ogive.cli.tidying import Tidier
from ogive.data.records import Records
from ogive.selection.assessment import Assessment
from ogive.selection.scheme import Scheme
from ogive.types import Array


def score_test_set(found: Assessment, options: Namespace, tidy: Tidier | None) -> None:
    """`tidy` is how the fit read its own outcome, if that was from a table."""
    scorer = Scorer(found.model, options, options.test)
    tidy = tidy or outcome_of(scorer, options)
    scheme = tidy.scheme
    if scheme.column not in scorer.names:
        tidy = replace(tidy, scheme=Scheme())
    if tidy.weights and tidy.weights not in scorer.names:
        found.notes.append(f"The test set has no {tidy.weights!r}, so its rows count equally.")
        tidy = replace(tidy, weights=None)
    found.held_out, parts = predictions_of(scorer, tidy)
    found.test = options.test
    if tidy.scheme.column is None:
        return
    keys, dataset = np.concatenate(parts), found.problem.dataset
    if scheme.kind == "time":
        count = np.count_nonzero(keys <= max(dataset.sum(_latest)))
        fault = "are no later than the last training row"
    else:
        count = np.count_nonzero(dataset.sum(partial(_has, keys)) & (keys >= 0))
        fault = f"have a {scheme.column!r} that is also in the training rows"
    if count:
        found.notes.append(
            f"{count:,} of the test set's {len(keys):,} rows {fault}, so its quality may be too "
            "high. Remove them from it."
        )


def _latest(records: Records) -> list[float]:
    return [np.max(np.asarray(records.fold_key))]


def _has(keys: Array, records: Records) -> Array:
    return np.isin(keys, np.asarray(records.fold_key))
