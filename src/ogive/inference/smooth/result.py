"""What a fit with smooth terms adds to a `Regression`."""

from typing import Any

import numpy as np

from ogive.data import frames
from ogive.inference.regression import Regression
from ogive.inference.smooth.terms import Smooths, grid_of


class SmoothRegression(Regression):
    """A `Regression` whose formula has s() or te(). `table` leaves out their coefficients.

    Examples
    --------
    >>> d = pd.DataFrame({"x": range(-4, 5), "y": [17, 8, 4, 2, 0, 1, 3, 9, 16]})
    >>> ogive.linear("y ~ s(x)", d).table().term.tolist()
    ['intercept']
    """

    @property
    def smooth_terms(self) -> Smooths:
        return self.fitted.smooths  # type: ignore[attr-defined]

    def smooths(self) -> Any:
        """Give each curve's effective degrees of freedom, and test that it is zero.

        Returns
        -------
        frame
            term, columns, edf, df, statistic and p_value. `edf` runs from 1, for a straight line,
            up to the `columns` of the basis. The statistic is χ² on about `df` degrees of freedom,
            or F for a linear model.

        References
        ----------
        .. [1] Wood, S. N. (2013). On p-values for smooth components of an extended generalized
           additive model. Biometrika 100, 221-228.

        Examples
        --------
        >>> d = pd.DataFrame({"x": np.arange(40), "y": np.arange(40) / 6 + np.arange(40) % 3})
        >>> ogive.linear("y ~ s(x)", d).smooths()[["term", "edf"]].round(2)
           term  edf
        0  s(x)  1.0
        """
        return self.frame(self.smooth_terms.table())

    def smooth(self, term: str, at: Any = None, level: float = 0.95) -> Any:
        """Give the values of a smooth term with a pointwise band, on the linear predictor's scale.

        A curve has a mean of zero over the rows. If its `by` is a number, it is not centred, and
        is that number's coefficient.

        Parameters
        ----------
        term : str
            As `smooths` names it, such as "s(age)". With no level, it stands for all its levels.
        at : int or frame, optional
            Rows with the columns that are smoothed, or a count of even steps over each variable's
            range. The default is 100 steps, or 40 by 40 for a surface.
        level : float, default 0.95
            The band's confidence level.

        Returns
        -------
        frame
            The level of any `by`, each variable, estimate, std_error, ci_low and ci_high.

        Raises
        ------
        InputError
            If the fit has no such term, or `at` lacks a column.

        Examples
        --------
        >>> d = pd.DataFrame({"x": range(-4, 5), "y": [17, 8, 4, 2, 0, 1, 3, 9, 16]})
        >>> ogive.linear("y ~ s(x)", d).smooth("s(x)", 3)[["x", "estimate"]].round()
             x  estimate
        0 -4.0      10.0
        1  0.0      -7.0
        2  4.0       9.0
        """
        smooths = self.smooth_terms
        chosen = smooths.named(term)
        basis, schema = chosen[0].basis, self.estimates.model.schema
        points = basis.read(schema, at) if frames.is_frame(at) else grid_of(basis, at)
        found = [smooths.values(own, points, level) for own in chosen]
        values = {name: np.concatenate([own[name] for own in found]) for name in found[0]}
        labels: dict[str, Any] = {}
        if basis.levels:
            labels[basis.by_label] = [own.level for own in chosen for _ in points[0]]
        for name, x in zip(basis.labels, basis.as_given(schema, points), strict=True):
            labels[name] = np.tile(x, len(chosen))
        # A variable may have the name of one of the results.
        return self.frame({name + "_" * (name in values): x for name, x in labels.items()} | values)
