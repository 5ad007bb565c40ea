"""What `ogive.ordinal` returns."""

from typing import Any

import numpy as np

from ogive.data.threads import computing
from ogive.inference.regression import Regression


class OrdinalRegression(Regression):
    """A fit for ordered levels. `table` has its slopes, and `cuts` has its cuts.

    It has the attributes and the methods of any `Regression`. `predict` gives the probability of
    each level, and `margins` the effects on each of those.

    Attributes
    ----------
    model : ogive.Model
        The slopes, the cuts and the encoding, to save or export. Its `classes` are the levels.
    df_model, df_residual : float
        The slopes, and the observations less the slopes and the cuts.

    Examples
    --------
    >>> d = pd.DataFrame({"dose": range(9), "relief": [1, 1, 2, 1, 3, 2, 2, 3, 3]})
    >>> fit = ogive.ordinal("relief ~ dose", d)
    >>> fit.predict(pd.DataFrame({"dose": [4]})).round(2)
          1     2     3
    0  0.19  0.63  0.17
    """

    fitted: Any

    @computing()
    def cuts(self, level: float = 0.95) -> Any:
        """Give the cut between each level and the next, with its Wald interval.

        Parameters
        ----------
        level : float, default 0.95
            The intervals' confidence level.

        Returns
        -------
        frame
            The columns of `table()`. The term "low|mid" is the cut between those levels.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": range(9), "relief": [1, 1, 2, 1, 3, 2, 2, 3, 3]})
        >>> ogive.ordinal("relief ~ dose", d).cuts()[["term", "estimate", "std_error"]].round(2)
          term  estimate  std_error
        0  1|2      2.38       1.65
        1  2|3      5.37       2.57
        """
        return self.frame(self.fitted.cuts(level))

    @computing()
    def proportional_odds(self) -> Any:
        """Test the assumption that every cut has the same slopes.

        It is the score test [1]_, under the fit's own link and kind of covariance. More than 20
        levels are first merged into 10 of about equal weight.

        Returns
        -------
        frame
            term, df, statistic, p_value and note. The first row tests all the terms at once. Each
            other lets one term's slopes differ from cut to cut.

        Raises
        ------
        InputError
            If there are only two levels, or no slopes, or over 4,000 slopes over all the cuts.

        References
        ----------
        .. [1] Peterson, B. and Harrell, F. E. (1990). Partial proportional odds models for ordinal
           response variables. Applied Statistics 39, 205-217.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": range(9), "relief": [1, 1, 2, 1, 3, 2, 2, 3, 3]})
        >>> tests = ogive.ordinal("relief ~ dose", d).proportional_odds()
        >>> tests[["term", "df", "p_value"]].round(2)
                  term  df  p_value
        0  (all terms)   1     0.67
        1         dose   1     0.67
        """
        tests = self.fitted.parallel_tests()
        columns: dict[str, Any] = {"term": list(tests)}
        for name in ("df", "statistic", "p_value"):
            columns[name] = np.array([getattr(own, name) for own in tests.values()])
        return self.frame(columns | {"note": [own.note for own in tests.values()]})
