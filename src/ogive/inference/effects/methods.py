"""The methods of a `Regression` that give effects, test hypotheses and draw them."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ogive.data.threads import computing
from ogive.errors import InputError
from ogive.inference.estimates import Estimates
from ogive.inference.fitted import Fitted
from ogive.inference.request import Request

if TYPE_CHECKING:
    from ogive.inference.effects.question import Question
    from ogive.inference.effects.scales import Estimated

type Names = str | Sequence[str] | None
POINTS = 50  # on a curve


class EffectMethods:
    fitted: Fitted
    estimates: Estimates
    request: Request
    frame: Callable[[dict[str, Any]], Any]
    _data: Any  # as the user passed it

    @computing()
    def margins(
        self,
        column: Names | float = None,
        *,
        by: Names = None,
        at: Mapping[str, Any] | None = None,
        scale: str = "difference",
        values: Any = None,
        reference: Any = None,
        step: float | None = None,
        level: float = 0.95,
    ) -> Any:
        """Give adjusted risks, or their differences or ratios, averaged over the fit's rows.

        Every row is given each value of the column in turn, through all its terms, and keeps its
        other values. Standard errors are by the delta method, from the fit's own covariance.

        Parameters
        ----------
        column : str or list of str, optional
            The default is every column, or for "risk" and "mean" the rows as they are. A number
            in this place is taken as `level`.
        by : str or list of str, optional
            Average within each subgroup of these columns of the data, in the model or not.
        at : dict, optional
            Give every row these values first. A list of values gives a result at each.
        scale : {"difference", "ratio", "odds_ratio", "risk", "mean", "conditional"}
            The first three compare mean predictions, and "risk" or "mean" gives those themselves.
            "conditional" is the model's own odds ratio, hazard ratio or difference between two
            rows that are otherwise alike. The default is "difference".
        values : list, optional
            The numbers or levels to compare. A number otherwise gives its mean slope, its ratio
            for one more unit, or the risks at its quantiles.
        reference : optional
            What they are compared with. The default is the first.
        step : float, optional
            Compare each row's number plus this with the number as it is.
        level : float, default 0.95
            The intervals' confidence level.

        Returns
        -------
        frame
            The columns of `table()`, after those of `by` and `at`. `effect` names the measure, and
            `note` says what is compared, or why the result is NaN. A ratio's `std_error` is that
            of its logarithm. A risk's interval is found on the scale of log-odds.

        Raises
        ------
        InputError
            If a column or a level is not known, or the model has no such scale.

        References
        ----------
        .. [1] Arel-Bundock, V., Greifer, N. and Heiss, A. (2024). How to interpret statistical
           models using marginaleffects for R and Python. Journal of Statistical Software 111(9).

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> fit = ogive.logistic("cured ~ dose", d)
        >>> fit.margins()[["term", "effect", "estimate"]].round(3)
           term      effect  estimate
        0  dose  derivative     0.159
        >>> fit.margins("dose", values=[3, 4], scale="ratio")[["term", "estimate"]].round(2)
               term  estimate
        0  dose = 4      1.83
        """
        from ogive.inference.effects.question import margins_question

        names, level = (None, column) if isinstance(column, float) else (column, level)
        asked = margins_question(self.fitted, names, by, at, scale, values, reference, step)
        return self.frame(self._answer(asked, level))

    @computing()
    def curve(
        self,
        column: str,
        *,
        reference: Any = None,
        scale: str | None = None,
        by: Names = None,
        at: Mapping[str, Any] | None = None,
        values: Any = None,
        points: int = POINTS,
        level: float = 0.95,
    ) -> Any:
        """Give the numbers of a dose-response curve, with its pointwise band.

        Parameters
        ----------
        column : str
            A number, or a factor.
        reference : optional
            What each value is compared with. The default is the median, or the first level.
        scale : str, optional
            As for `margins`, but under the logit link "odds_ratio" is the model's own, which is
            "conditional". That is the default, or else "risk" under a link that has no ratio.
        by : str or list of str, optional
            Give a curve for each subgroup.
        at : dict, optional
            Values of other columns. A conditional curve otherwise holds those that interact with
            the column at their medians or first levels.
        values : list, optional
            Where to evaluate it. The default is the reference, and `points` even steps from the
            2nd percentile to the 98th.
        points : int, default 50
            How many steps.
        level : float, default 0.95
            The band's confidence level.

        Returns
        -------
        frame
            As from `margins`, with the column's values in the place of `term`.

        Raises
        ------
        InputError
            As `margins` does.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> fit = ogive.logistic("cured ~ dose", d)
        >>> fit.curve("dose", reference=3, values=[3, 4])[["dose", "estimate"]].round(2)
           dose  estimate
        0   3.0      1.00
        1   4.0      3.37
        """
        from ogive.inference.effects.question import curve_question

        asked = curve_question(self.fitted, column, by, at, scale, values, reference, points)
        return self.frame(self._answer(asked, level))

    def _answer(self, question: Question, level: float) -> dict[str, Any]:
        from ogive.inference.effects.conditional import conditional_effects

        self.estimates.quantile(level)  # which checks it before the work
        if question.scale.is_conditional:
            return question.table(self.estimates, conditional_effects(self.fitted, question), level)
        return question.table(self.estimates, self._averaged(question), level)

    def _averaged(self, question: Question) -> Estimated:
        from ogive.inference.effects.marginal import marginal_effects
        from ogive.inference.effects.subgroups import Subgroups

        groups = Subgroups.of(self.fitted, self.request, self._data, question.by)
        return marginal_effects(self.fitted, question, groups)

    @computing()
    def test(self, *hypotheses: Any, value: Any = None, level: float = 0.95) -> Any:
        """Test linear hypotheses about the coefficients, each by itself and all together.

        The tests are Wald's, from the fit's own covariance. Firth's fit has the penalised
        likelihood ratio, with profile intervals.

        Parameters
        ----------
        *hypotheses : str, list of str, or array-like
            Equations in the terms of `table()`, such as "a = b" or "2 * a - b = 1, c = 0". The
            name of a factor or a spline stands for each of its coefficients. In a multinomial
            model "yes: age" is one outcome's. Or one matrix, with a column for each term.
        value : float or array-like, optional
            What the matrix times the coefficients is to equal. The default is 0.
        level : float, default 0.95
            The intervals' confidence level.

        Returns
        -------
        frame
            The columns of `table()` with df and note: a row for each equation, whose estimate is
            its left side less its right. If there are several, the last row is the joint test,
            whose statistic is χ² or F on `df` degrees of freedom.

        Raises
        ------
        InputError
            If a name is not known, or the equations are not linear, contradict each other, or
            cannot be determined by the data.

        Examples
        --------
        >>> d = pd.DataFrame({"g": list("aabbcc"), "y": [1, 2, 4, 6, 5, 9]})
        >>> ogive.linear("y ~ g", d).test("g[b] = g[c]")[["term", "estimate", "p_value"]].round(2)
                  term  estimate  p_value
        0  g[b] = g[c]      -2.0     0.36
        """
        from ogive.inference.hypotheses.tests import tested

        return self.frame(tested(self.fitted, hypotheses, value, level))

    def plot(self, column: Any = None, ci: str | None = None, *, ax: Any = None, **how: Any) -> Any:
        """Draw a column's dose-response curve with its band, or else a forest plot of the fit.

        Parameters
        ----------
        column : str, optional
            The column of the curve. An Axes in this place is taken as `ax`.
        ci : {"wald", "profile"}, optional
            The forest plot's kind of interval. The default is "wald", or "profile" for Firth's fit.
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure, which for a forest plot also has a panel
            for each spline.
        **how
            `reference`, `scale`, `by`, `at`, `values`, `points` and `level`, as for `curve`, which
            gives the same numbers as a frame.

        Returns
        -------
        matplotlib.axes.Axes

        Raises
        ------
        InputError
            As `curve` does, or if an option is for the other kind of plot.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> fit = ogive.logistic("cured ~ dose", d)
        >>> fit.plot().get_title()
        'Odds ratios'
        >>> fit.plot("dose", reference=3).get_ylabel()
        'odds ratio'
        """
        if ax is None and hasattr(column, "get_figure"):
            column, ax = None, column
        if column is None:
            from ogive.report.effects import forest

            for name in how:
                raise InputError(f"{name} is for a curve, so name its column: plot('age', ...).")
            return forest(self, ax, ci=ci)
        if ci not in (None, "wald"):
            raise InputError("A curve's band is Wald's, so leave out ci. Give any Axes as ax=.")
        from ogive.report.dose_response import dose_response

        return dose_response(self, column, ax, **how)
