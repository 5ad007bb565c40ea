"""Check that counts of successes are counts."""

import numpy as np

from ogive.data.records import Records
from ogive.errors import InputError, Message
from ogive.fitting.problem import Problem
from ogive.types import Array

_DIVIDED_TWICE = (
    "With `trials=`, the outcome is a number of successes, but {} holds proportions, which would "
    "be divided by the trials again. Give the successes, or replace `trials=` with `weights=` and "
    "`weight_type='frequency'`."
)


def fractional_successes(problem: Problem, trials_given: bool) -> str | None:
    """A warning of successes that are not whole. Proportions beside `trials=` are refused."""
    if problem.sample.trials is None:
        return None
    fractions, above_one, with_trials = problem.dataset.sum(_count)
    if not fractions:
        return None
    name = problem.dataset.target or "y"
    if trials_given and with_trials and not above_one:
        raise InputError(Message(_DIVIDED_TWICE, name))
    return f"The number of successes in {name} is not whole in {fractions:,} of the rows."


def _count(records: Records) -> Array:
    """The rows whose successes are not whole, whose successes exceed 1, and whose trials do."""
    assert records.trials is not None
    used = np.asarray(records.weight) > 0
    trials = records.trials[used]
    successes = np.asarray(records.y)[used] * trials
    noise = 1e-6 * successes  # enough for a product of single-precision numbers
    flags = np.abs(successes - successes.round()) > noise, successes > 1 + noise, trials > 1
    return np.count_nonzero(flags, axis=1)
