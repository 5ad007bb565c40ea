"""What `ogive.pool` returns."""

from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from ogive.errors import InputError
from ogive.inference.effects.question import Question
from ogive.inference.effects.scales import Estimated
from ogive.inference.pooling import rubin
from ogive.inference.pooling.fitted import PooledFit, smooth_tests
from ogive.inference.regression import Regression

_MOST_CUTS = 20  # in a summary


class PooledRegression(Regression):
    """A `Regression` that combines the fits to imputed copies of the data.

    Its tables also have `df`, each estimate's degrees of freedom, and `fmi`, the fraction of the
    information about it that is missing. `drop1` gives the D1 test of each term.

    Attributes
    ----------
    copies : list of Regression
        The fits that were pooled. Residuals, likelihoods and variance components are theirs alone.
    model : ogive.Model
        It has the means of the copies' coefficients, cuts and group effects.
    covariance : ndarray
        The total covariance, from within and between the copies.
    n, events : float
        Means over the copies.

    Examples
    --------
    >>> copies = [pd.DataFrame({"x": [1, 2, x, 4, 5], "y": [2, 3, 5, 6, 9]}) for x in (2.5, 3, 4)]
    >>> pooled = ogive.pool(ogive.linear("y ~ x", d) for d in copies)
    >>> len(pooled.copies), list(pooled.table())[-2:]
    (3, ['df', 'fmi'])
    """

    fitted: PooledFit

    def __init__(self, copies: list[Regression]) -> None:
        super().__init__(PooledFit([own.fitted for own in copies]), copies[0].request)
        self.copies = copies
        self.present_like(self.request.given.X)
        if tests := smooth_tests(self.fitted):
            columns = {
                name: [getattr(own, name) for own in tests.values()]
                for name in ("df", "statistic", "p_value")
            }
            heading = "Smooth terms, with the pooled F test that each is zero"
            self.estimates.tables.append((heading, {"term": list(tests), **columns}))
        if 0 < len(self.model.family.parameters().get("cuts", ())) <= _MOST_CUTS:
            self.estimates.tables.append(("Cuts, with 95% intervals", self._cuts(0.95)))

    def every_estimate(self, ci: str | None, level: float) -> dict[str, Any]:
        return super().every_estimate(ci, level) | {"fmi": self.fitted.fmi}

    def _averaged(self, question: Question) -> Estimated:
        """Each copy averages over its own rows. A ratio is still its logarithm here."""
        first, *others = each = [own._averaged(question) for own in self.copies]
        if any(own.groups != first.groups for own in others):
            raise InputError(
                "The copies have different subgroups, since some values were imputed in only some "
                "of them. Group the column's values into bands that every copy has."
            )
        value, error, df = self.fitted.pooled((own.value, own.error, own.df) for own in each)
        notes = list(first.notes)
        for own in others:  # where a copy has no estimate, its note is the reason
            for j in np.flatnonzero(np.isnan(own.error)):
                notes[j] = own.notes[j]
        df = np.where(error == 0, np.inf, df)  # a reference against itself
        return replace(first, value=value, error=error, df=df, notes=notes)

    def validate(self, bootstrap: Any = 200, seed: int = 0) -> NoReturn:
        """Refuse, since a resample of a pooled fit would have to be imputed afresh.

        Parameters
        ----------
        bootstrap, seed
            As for `Regression.validate`.

        Returns
        -------
        None

        Raises
        ------
        InputError
            Always. Validate each of `copies`, and average the results.

        Examples
        --------
        >>> y = [0, 0, 1, 0, 1, 1]
        >>> copies = [pd.DataFrame({"x": [x, 2, 3, 4, 5, 6], "y": y}) for x in (1, 2)]
        >>> ogive.pool(ogive.logistic("y ~ x", d) for d in copies).validate()
        Traceback (most recent call last):
        ogive.errors.InputError: A pooled fit cannot be resampled...
        """
        raise InputError(
            "A pooled fit cannot be resampled, since each resample would need its own imputing. "
            "Call validate() on each of its `copies`, and average the results."
        )

    def cuts(self, level: float = 0.95) -> Any:
        """Give an ordinal model's pooled cuts.

        Parameters
        ----------
        level : float, default 0.95
            The intervals' confidence level.

        Returns
        -------
        frame
            term, estimate, std_error, statistic, p_value, ci_low and ci_high.

        Raises
        ------
        InputError
            If the model is not ordinal.

        Examples
        --------
        >>> y = [1, 1, 2, 1, 3, 2, 2, 3, 3]
        >>> copies = [pd.DataFrame({"x": [x, *range(1, 9)], "y": y}) for x in (0, 2, 3)]
        >>> ogive.pool(ogive.ordinal("y ~ x", d) for d in copies).cuts().term.tolist()
        ['1|2', '2|3']
        """
        if not self.model.family.is_ordered:
            raise InputError("Only an ordinal model has cuts. Use table().")
        return self.frame(self._cuts(level))

    def _cuts(self, level: float) -> dict[str, Any]:
        each = [own.cuts(level) for own in self.fitted.copies]  # type: ignore[attr-defined]
        values, errors = (np.array([own[n] for own in each]) for n in ("estimate", "std_error"))
        estimate, error, df = rubin.pooled(values, errors, self.fitted.complete_df)
        return {"term": each[0]["term"]} | self.estimates.tests(estimate, error, level, df)
