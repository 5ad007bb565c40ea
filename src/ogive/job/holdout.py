"""Score the test set, and say if it overlaps the training rows."""

from dataclasses import replace

import numpy as np

from ogive.job.evaluation import outcome_of, predictions_of
from ogive.job.options import Reading
from ogive.job.preprocessing import Preprocessor
from ogive.job.scoring import BatchPredictor
from ogive.job.sources import Source
from ogive.selection.assessment import Assessment, predictions_on
from ogive.selection.quality import Predictions
from ogive.selection.scheme import Scheme
from ogive.selection.sketch import mixed
from ogive.types import Array

_MEND = "so its quality may be too high. Remove them from it."


def score_test_set(
    found: Assessment, test: Source, options: Reading, prep: Preprocessor | None
) -> None:
    """`prep` is how the fit read its own outcome, if that was from a table."""
    predictor = BatchPredictor(found.model, test, options)
    prep = prep or outcome_of(predictor)
    scheme = prep.scheme
    if scheme.column is not None and scheme.column not in predictor.names:
        unknown = "later than" if scheme.kind == "time" else "of other groups than"
        found.notes.append(
            f"The test set has no {scheme.column!r}, so nothing shows that its rows are {unknown} "
            "the training rows. If they are not, its quality may be too high."
        )
        prep = replace(prep, scheme=Scheme())
    elif scheme.column is not None and scheme.kind == "groups" and predictor.scan is not None:
        predictor.scan.options = replace(predictor.scan.options, categorical=(scheme.column,))
    if prep.weights and prep.weights not in predictor.names:
        found.notes.append(f"The test set has no {prep.weights!r}, so its rows count equally.")
        prep = replace(prep, weights=None)
    found.held_out, parts = predictions_of(predictor, prep, found.notes)
    found.test = test.name
    found.notes += _copies(found.held_out, predictions_on(found.model, found.problem.dataset))
    if prep.scheme.column is None:
        return
    keys, dataset = np.concatenate(parts), found.problem.dataset
    if scheme.kind == "time":
        latest = max(dataset.sum(lambda part: [np.max(np.asarray(part.fold_key))]))
        count = np.count_nonzero(keys <= latest)
        fault = "are no later than the last training row"
    else:
        seen = dataset.sum(lambda part: np.isin(keys, np.asarray(part.fold_key)))
        count = np.count_nonzero(seen & (keys >= 0))
        fault = f"have a {scheme.column!r} that is also in the training rows"
    if count:
        found.notes.append(f"{count:,} of the test set's {len(keys):,} rows {fault}, {_MEND}")


def _copies(test: Predictions, training: Predictions) -> list[str]:
    """A note if more test rows equal a training row than new rows would by chance.

    That chance is the share of training rows that equal another one (Good and Turing's estimate).
    """
    new, (old, counts) = _signatures(test), np.unique(_signatures(training), return_counts=True)
    n, m, count = counts.sum(), len(new), np.count_nonzero(np.isin(new, old))
    chance = counts[counts > 1].sum() / n
    deviation = np.sqrt(m * (chance + 1 / n) * (1 - chance) * (1 + 2 * m / n))
    if count - m * chance <= max(3 * deviation, 2, m / 100):
        return []
    return [
        f"{count:,} of the test set's {m:,} rows repeat a training row, in the outcome and in all "
        f"that the model uses, {_MEND}"
    ]


def _signatures(found: Predictions) -> Array:
    """A hash of each row's y and z, without the last bits, which rounding can change."""
    z, y = (own.reshape(len(own), -1)[found.weight > 0, -1] for own in (found.z, found.y))
    z, y = (((own.astype(float) + 0.0).view(np.int64) + 2**15) >> 16 for own in (z, y))
    return mixed(mixed(z) + y.astype(np.uint64))
