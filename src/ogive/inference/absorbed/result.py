"""The result of a fit with absorbed effects."""

from typing import Any

import numpy as np

from ogive.inference.absorbed.fitted import AbsorbedFit
from ogive.inference.regression import Regression


class AbsorbedRegression(Regression):
    """A `Regression` whose formula has absorbed effects, as in `y ~ x | firm + year`.

    Its table has no intercept, since the effects hold that.

    Attributes
    ----------
    n_left_out : float
        The rows that the effects alone fit exactly, and that the fit therefore does not use.
    within_r2 : float
        For a linear model, the share of the variation within the groups that the columns explain.

    Examples
    --------
    >>> d = pd.DataFrame({"firm": list("aaabbbc"), "x": [1, 2, 4, 1, 3, 4, 2]})
    >>> fit = ogive.linear("y ~ x | firm", d.assign(y=[1, 3, 4, 5, 8, 8, 0]))
    >>> fit.table().estimate.round(2).tolist(), fit.n, fit.n_left_out
    ([1.0], 6.0, 1.0)
    """

    fitted: AbsorbedFit

    def absorbed_effects(self) -> Any:
        """Give each group's effect, on the scale of the linear predictor.

        Each factor's effects have a mean of zero over the rows, and `model.intercept` has the rest.

        Returns
        -------
        frame
            factor, group, estimate, and the number of rows that the group has.

        Examples
        --------
        >>> d = pd.DataFrame({"firm": list("aaabbb"), "x": [1, 2, 4, 1, 3, 4]})
        >>> ogive.linear("y ~ x | firm", d.assign(y=[1, 3, 4, 5, 8, 8])).absorbed_effects()
          factor group  estimate  rows
        0   firm     a      -2.0     3
        1   firm     b       2.0     3
        """
        effects = self.fitted.effects
        return self.frame(
            {
                "factor": [factor.name for factor in effects for _ in range(factor.size)],
                "group": [label for factor in effects for label in factor.labels],
                "estimate": np.concatenate(list(effects.values())),
                "rows": np.concatenate([np.bincount(factor.codes) for factor in effects]),
            }
        )
