"""Efron's bootstrap for optimism: how much better a model does on the rows that it was fitted to.

Each resample's fit is measured on that resample (training) and on the original rows (test). The
mean difference is the optimism, which is taken from the measures of the original fit.
"""

import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ogive.checks import is_count, require
from ogive.data.threads import computing, stop_if_abandoned, thread_map
from ogive.errors import DataWarning, InputError, Message, listed
from ogive.inference.batched import newton
from ogive.inference.batched.each import THREADED_FROM
from ogive.inference.batched.measures import Measures, measures_for
from ogive.inference.batched.refits import SEPARATED, PlainRefits, Refits, refits_of, why
from ogive.inference.batched.resampling import given_draws, groupings
from ogive.inference.formatting import Summary
from ogive.inference.regression import Regression
from ogive.types import Array

MOST_RESAMPLES = 100_000
_MOST_IN_PIECE = 100  # resamples
_MANY_LOST = 0.05  # of the resamples. Those that are lost are the most overfitted.
_SHOWN_REASONS = 3
_NOISE = 1e-4  # of a measure's simulation error


class Validation:
    """A fit's measures, corrected for optimism by the bootstrap. It prints as a table.

    Attributes
    ----------
    resamples : int
        How many were drawn.
    separated : int
        Those that were left out since their classes are separated.
    failed : int
        Those that were left out for another reason, such as an absent level.
    corrected : dict
        Each measure's corrected value, by its name.
    cautions : list of str
        Why the correction may be too small.

    Examples
    --------
    >>> d = pd.DataFrame({"dose": np.arange(60) % 6, "cured": [0, 0, 1, 0, 1, 1] * 10})
    >>> found = ogive.logistic("cured ~ dose", d).validate(bootstrap=50)
    >>> found.resamples, found.separated, round(found.corrected["auc"], 1)
    (50, 0, 0.9)
    """

    def __init__(
        self, refits: Refits, names: tuple[str, ...], apparent: Array, found: list[Array | str]
    ) -> None:
        """`found` has each resample's training and test measures, or why it has none."""
        self._frame, self._units, self.resamples = refits.fit.frame, refits.units.name, len(found)
        self._reasons = Counter(own for own in found if isinstance(own, str))
        self.separated = self._reasons[SEPARATED]
        self.failed = self._reasons.total() - self.separated
        self.cautions = [*refits.notes]
        if self._reasons.total() > _MANY_LOST * self.resamples:
            self.cautions.append(self._of_losses(refits))
        if self._reasons.total() == self.resamples:
            raise InputError(self.cautions[-1] + " " + self._reasons.most_common(1)[0][0])
        pairs = np.array([own for own in found if not isinstance(own, str)])
        is_known = np.isfinite(pairs).all(axis=1, keepdims=True)
        count = is_known.sum(axis=0)[0]
        if rare := np.array(names)[
            np.isfinite(apparent) & (count < (1 - _MANY_LOST) * len(pairs))
        ].tolist():
            self.cautions.append(
                f"Many resamples give no value of {listed(rare)}, as when their classes are "
                "separated. The correction comes from the others, and is too small."
            )
        training, test = np.where(is_known, pairs, 0).sum(axis=0) / count
        optimism = training - test
        squares = np.where(is_known[:, 0], np.square(pairs[:, 0] - pairs[:, 1] - optimism), 0)
        self.columns: dict[str, Any] = {
            "measure": list(names),
            "apparent": apparent,
            "training": training,
            "test": test,
            "optimism": optimism,
            "corrected": apparent - optimism,
            "simulation_error": np.sqrt(squares.sum(axis=0) / (count * (count - 1))),
            "resamples": count,
        }
        self.corrected = dict(zip(names, self.columns["corrected"].tolist(), strict=True))

    def _of_losses(self, refits: Refits) -> str:
        lost = f"{self._reasons.total():,} of {self.resamples:,} resamples could not be fitted. "
        if self._reasons.total() < self.resamples:
            lost += "They are those that overfit most, so the correction is too small. "
        takes_firth = refits.request.is_plain and refits.problem.outputs == 1
        if self.separated > self.failed and takes_firth and refits.request.cov == "classical":
            return lost + Message("Fit with `firth=True`, or use fewer terms.")
        return lost + "Merge rare levels, or use fewer terms."

    def table(self) -> Any:
        """Give a row for each measure.

        Returns
        -------
        frame
            measure, then apparent (the fit on its own rows), training and test (the means over
            resamples), optimism, corrected, simulation_error (the standard error that comes of
            drawing only so many resamples) and resamples (those that gave this measure).

        Examples
        --------
        >>> d = pd.DataFrame({"x": np.arange(40) % 7, "y": np.arange(40) % 7 + np.arange(40) % 3})
        >>> ogive.linear("y ~ x", d).validate(20).table().measure.tolist()
        ['r2', 'mse', 'mae', 'calibration_intercept', 'calibration_slope']
        """
        return self._frame(self.columns)

    def summary(self) -> Summary:
        """Gather the table, and what became of the resamples.

        Returns
        -------
        Summary
            It prints as text, and shows as HTML in a notebook.

        Examples
        --------
        >>> d = pd.DataFrame({"x": np.arange(40) % 7, "y": np.arange(40) % 7 + np.arange(40) % 3})
        >>> ogive.linear("y ~ x", d).validate(20).summary().facts[0]
        ('Resamples', '20, of rows')
        """
        facts = [("Resamples", f"{self.resamples:,}, of {self._units}")]
        notes = [
            f"{count:,} {'was' if count == 1 else 'were'} left out. {reason}"
            for reason, count in self._reasons.most_common(_SHOWN_REASONS)
        ]
        shown, errors = dict(self.columns), self.columns["simulation_error"]
        for name in ("apparent", "training"):  # an intercept of 0 is not to be shown as 1e-17
            shown[name] = np.where(np.abs(shown[name]) < _NOISE * errors, 0.0, shown[name])
        title = "Measures corrected for optimism by the bootstrap"
        return Summary(title, shown, facts, notes + self.cautions)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def validate(fit: Regression, bootstrap: Any = 200, seed: int = 0) -> Validation:
    """`Regression.validate` describes it."""
    formula = fit.request.formula
    if formula and formula.absorbed:
        raise InputError(
            "Absorbed effects say nothing of a new group, so there are no predictions to validate. "
            "Use a random effect, such as (1 | group), or add the groups as a factor."
        )
    require(is_count(seed) and not isinstance(seed, bool), "seed", seed, "a whole number >= 0")
    with computing(fit.request.settings.n_jobs):
        refits = refits_of(fit)
        count, draws_of = _resamples(refits, bootstrap, seed)
        sets = (
            groupings(fit.request, refits.records)[formula.strata]
            if formula and formula.strata
            else None
        )
        measures = measures_for(refits.problem.family, refits.y, sets)
        apparent = measures.of(refits.apparent()[None], [refits.weight[None]])[0, 0]
        size = int(np.clip(newton.PIECE_ROWS // len(refits.y), 1, _MOST_IN_PIECE))
        pieces = [range(start, min(start + size, count)) for start in range(0, count, size)]
        of_piece = partial(_measured, refits, measures, draws_of)
        is_stacked = isinstance(refits, PlainRefits) and refits.designs is not None
        gains = is_stacked or len(refits.y) >= THREADED_FROM
        parts = thread_map(of_piece, pieces) if gains else map(of_piece, pieces)
        found = Validation(refits, measures.names, apparent, [o for part in parts for o in part])
    for message in found.cautions:
        warnings.warn(message, DataWarning, stacklevel=3)
    return found


def _resamples(refits: Refits, bootstrap: Any, seed: int) -> tuple[int, Callable[[int], Array]]:
    """How many, and each one's draws. Each has its own stream, so threads change nothing."""
    expected = f"from 2 to {MOST_RESAMPLES:,} resamples, or a list of them"
    if np.iterable(bootstrap) and not isinstance(bootstrap, str):
        places = np.asarray(refits.records.places)
        draws = given_draws(bootstrap, refits.units, refits.fit.rows, places)
        require(len(draws), "bootstrap", [], expected)
        return len(draws), draws.__getitem__
    require(
        is_count(bootstrap, 2) and bootstrap <= MOST_RESAMPLES, "bootstrap", bootstrap, expected
    )
    return int(bootstrap), lambda k: refits.units.draw(np.random.default_rng([seed, k]))


def _measured(
    refits: Refits, measures: Measures, draws_of: Callable[[int], Array], piece: range
) -> list[Array | str]:
    """For each resample, (training and test, measures), or why it could not be fitted."""
    stop_if_abandoned()
    draws = list(map(draws_of, piece))
    weights = np.array(list(map(refits.weights, draws)))
    predictors = refits.predictors(draws, weights)
    fitted = [k for k, own in enumerate(predictors) if not isinstance(own, InputError)]
    found: dict[int, Array] = {}
    if fitted:
        z = np.array([predictors[k] for k in fitted])
        original = np.broadcast_to(refits.weight, (len(z), len(refits.y)))
        both = measures.of(z, [weights[fitted], original])
        found = dict(zip(fitted, both.swapaxes(0, 1), strict=True))
    return [
        why(own) if isinstance(own, InputError) else found[k] for k, own in enumerate(predictors)
    ]
