"""What `ogive.logistic` and `ogive.linear` return for a formula with random terms."""

from copy import copy
from typing import Any

import numpy as np

from ogive.checks import require_choice, require_flag
from ogive.data import frames
from ogive.data.threads import computing
from ogive.errors import InputError, listed
from ogive.inference.mixed.fitted import MixedFit
from ogive.inference.regression import Regression


class MixedRegression(Regression):
    """A `Regression` with random effects. Its table has the fixed effects.

    Attributes
    ----------
    nodes : int
        Of the quadrature. It is 1 for Laplace's approximation, and for a linear model.

    References
    ----------
    .. [1] Bates, D., Mächler, M., Bolker, B. and Walker, S. (2015). Fitting linear mixed-effects
       models using lme4. Journal of Statistical Software 67(1).

    Examples
    --------
    >>> d = pd.DataFrame({"site": list("aaabbbccc"), "y": [1, 2, 3, 4, 5, 6, 8, 9, 10]})
    >>> fit = ogive.linear("y ~ 1 + (1 | site)", d)
    >>> fit.table()[["term", "estimate", "std_error", "df"]].round(2)
            term  estimate  std_error   df
    0  intercept      5.33       2.03  2.0
    """

    fitted: MixedFit

    @property
    def nodes(self) -> int:
        return self.fitted.optimum.likelihood.nodes

    @computing()
    def variances(self, ci: str = "profile", level: float = 0.95) -> Any:
        """Give the standard deviations and correlations of the random effects.

        Parameters
        ----------
        ci : {"profile", "wald"}, default "profile"
            A profile interval can start at zero. Wald's is on the scale of the logarithm, or of
            Fisher's z for a correlation, and is NaN for an estimate at the end of its range.
        level : float, default 0.95
            The intervals' confidence level.

        Returns
        -------
        frame
            group, term, variance, estimate, std_error, statistic, p_value, ci_low and ci_high.
            `estimate` is the deviation or the correlation, and the later columns describe it.
            `variance` is the variance or the covariance. A deviation's statistic is the likelihood
            ratio against zero, whose p-value allows for that bound [1]_. A correlation's is
            Wald's. A linear model's last row is for the residuals.

        Raises
        ------
        InputError
            If `ci` or `level` is not one of those.

        References
        ----------
        .. [1] Stram, D. O. and Lee, J. W. (1994). Variance components testing in the longitudinal
           mixed effects model. Biometrics 50, 1171-1177.

        Examples
        --------
        >>> d = pd.DataFrame({"site": list("aaabbbccc"), "y": [1, 2, 3, 4, 5, 6, 8, 9, 10]})
        >>> fit = ogive.linear("y ~ 1 + (1 | site)", d)
        >>> fit.variances()[["group", "term", "estimate"]].round(2)
              group           term  estimate
        0      site  sd(intercept)      3.46
        1  residual             sd      1.00
        """
        require_choice("ci", ci, ("profile", "wald"))
        z = float(self.estimates.quantile(level, np.inf))
        return self.frame(self.fitted.variances.table(z, ci == "profile"))

    @computing()
    def random_effects(self, level: float = 0.95) -> Any:
        """Give each group's effects, as departures from the fixed effects.

        They are the conditional modes, which are shrunk towards zero. Their errors take the
        coefficients and the variances as known, as those of lme4's `ranef` do.

        Parameters
        ----------
        level : float, default 0.95
            The intervals' confidence level.

        Returns
        -------
        frame
            group, level, term, estimate, std_error, statistic, p_value, ci_low and ci_high.

        Raises
        ------
        InputError
            If `level` is not between 0 and 1.

        Examples
        --------
        >>> d = pd.DataFrame({"site": list("aaabbbccc"), "y": [1, 2, 3, 4, 5, 6, 8, 9, 10]})
        >>> fit = ogive.linear("y ~ 1 + (1 | site)", d)
        >>> fit.random_effects()[["level", "estimate", "std_error"]].round(2)
          level  estimate  std_error
        0     a     -3.24       0.57
        1     b     -0.32       0.57
        2     c      3.57       0.57
        """
        design, posterior = self.fitted.design, self.fitted.posterior
        labels: dict[str, list[str]] = {"group": [], "level": [], "term": []}
        places, every = [], np.arange(len(self.fitted.effects))
        for groups, grouping in zip(design.groups, design.groupings, strict=True):
            labels["group"] += [grouping.name] * grouping.n_effects
            labels["level"] += groups.labels * len(grouping.terms)
            labels["term"] += [term for term in grouping.terms for _ in range(grouping.n_groups)]
            places.append(design.structure.table(grouping, every).ravel())
        order, errors = np.concatenate(places), np.sqrt(posterior.variances(posterior.to_effects))
        tests = self.estimates.tests(self.fitted.effects[order], errors[order], level, np.inf)
        return self.frame(labels | tests)

    def predict(
        self,
        data: Any,
        interval: str | None = None,
        level: float = 0.95,
        offset: Any = None,
        groups: bool = True,
    ) -> Any:
        """Predict the modelled class's probability, or the value, with each row's group effects.

        A group that the fit did not see has effects of zero, with a warning. Its interval
        includes the spread between groups.

        Parameters
        ----------
        data, interval, level, offset
            As for `Regression.predict`.
        groups : bool, default True
            False predicts for a typical group, whose effects are zero. The data then needs no
            grouping columns, and an interval has only the coefficients' error.

        Returns
        -------
        array, series or frame
            With an interval, a frame of estimate, std_error, ci_low and ci_high.

        Raises
        ------
        InputError
            As `Regression.predict` does.

        Examples
        --------
        >>> d = pd.DataFrame({"site": list("aaabbbccc"), "y": [1, 2, 3, 4, 5, 6, 8, 9, 10]})
        >>> fit = ogive.linear("y ~ 1 + (1 | site)", d)
        >>> fit.predict(pd.DataFrame({"site": ["a", "c"]})).round(2).tolist()
        [2.09, 8.9]
        """
        require_flag("groups", groups)
        if groups and frames.is_frame(data):
            _require_groups(self.fitted, data)
        own = self if groups else copy(self)
        if not groups:
            own.fitted = self.fitted.population()
            own.model = own.fitted.model
        with computing():
            return Regression.predict(own, data, interval, level, offset)


def _require_groups(fitted: MixedFit, data: Any) -> None:
    """For data that has all the fixed terms' columns. Other mistakes are named elsewhere."""
    present = set(map(str, frames.column_names(data)))
    names = dict.fromkeys(name for term in fitted.design.terms for name in term.group)
    absent = [name for name in names if name not in present]
    if absent and present.issuperset(fitted.model.without_groups().schema.inputs):
        raise InputError(
            f"The data lacks the columns {listed(absent)}, which name the groups. Add them, or "
            "give groups=False to predict for a typical group."
        )
