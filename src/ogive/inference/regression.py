"""What `ogive.logistic` and `ogive.linear` return."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from ogive.checks import require_choice
from ogive.data.threads import computing
from ogive.errors import InputError
from ogive.fitting.fitter import Fit
from ogive.inference import influence, intervals
from ogive.inference.analysis import Analysis
from ogive.inference.dropping import drop_each
from ogive.inference.effects import with_errors
from ogive.inference.estimates import Estimates
from ogive.inference.summary import Summary, odds_ratios, summarise
from ogive.types import Array


def _computes(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def inside(*arguments: Any, **options: Any) -> Any:
        with computing():
            return method(*arguments, **options)

    return inside


class Regression:
    """An unpenalised fit, with its statistics. It refers to the data, so save only its `model`.

    Attributes
    ----------
    model : ogive.Model
    n, n_dropped, df_model, df_residual, deviance, null_deviance, log_likelihood, aic, bic : float
    pseudo_r2 : float
        McFadden's, for a logistic model.
    r2, adjusted_r2, sigma : float
        For a linear model.
    """

    def __init__(
        self,
        analysis: Analysis,
        estimates: Estimates,
        fit: Fit | None,
        frame: Callable[[dict[str, Any]], Any],
    ) -> None:
        self.analysis, self.estimates, self.model = analysis, estimates, estimates.model
        self.frame = frame
        self.history = fit.history if fit else np.empty(0)
        self.warning = fit.warning if fit else None
        self.n_dropped = analysis.problem.dataset.n_given - analysis.problem.n_rows
        vars(self).update(estimates.statistics)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    @property
    def covariance(self) -> Array:
        """In the order of `table()`, with NaN for aliased terms."""
        root = self.estimates.root + 0 * self.estimates.estimate[:, None]
        return root @ root.T

    @property
    def rows(self) -> Array:
        """The places in the data of the rows that were used, and so of each residual."""
        return np.concatenate(
            self.analysis.problem.dataset.sum(lambda r: [r.first + np.asarray(r.places)])
        )

    @_computes
    def columns(self, ci: str | None, level: float) -> dict[str, Any]:
        estimates, likelihood = self.estimates, self.analysis.likelihood
        require_choice("ci", ci or "wald", ("wald", "profile"))
        columns = estimates.tests(estimates.estimate, estimates.std_error, level)
        if not self._profiles(ci):
            return estimates.labels() | columns
        if estimates.cov != "classical":
            raise InputError(
                "Profile intervals rest on the likelihood, so they cannot be robust. Use ci='wald'."
            )
        for j in np.flatnonzero(~np.isnan(estimates.estimate)):
            row, z = self.analysis.rows_of_theta[j], estimates.quantile(level)
            columns["ci_low"][j], columns["ci_high"][j] = (
                likelihood.limit(row, -z),
                likelihood.limit(row, z),
            )
            if self.analysis.firth:
                columns["statistic"][j] = np.copysign(
                    np.sqrt(likelihood.ratio(row[None])), estimates.estimate[j]
                )
        return estimates.labels() | columns | {"p_value": estimates.p_value(columns["statistic"])}

    def _profiles(self, ci: str | None) -> bool:
        """A linear model's t intervals are already its profile intervals."""
        return self.model.kind != "linear" and (
            ci == "profile" or (ci is None and self.analysis.firth)
        )

    def table(self, ci: str | None = None, level: float = 0.95, odds_ratio: bool = False) -> Any:
        """A frame of term, estimate, std_error, statistic, p_value, ci_low and ci_high.

        `ci` is "wald" or "profile". The default is "wald", or "profile" for Firth's fit.
        `odds_ratio` adds the odds ratios and their intervals.
        """
        if odds_ratio and self.model.kind == "linear":
            raise InputError("A linear model has no odds ratios.")
        columns = self.columns(ci, level)
        return self.frame(columns | (odds_ratios(columns) if odds_ratio else {}))

    def summary(self, ci: str | None = None, level: float = 0.95) -> Summary:
        """The table, the fit's statistics and what was done with the data, ready to print."""
        kind = "profile likelihood" if self._profiles(ci) else "Wald"
        return summarise(self.estimates, self.columns(ci, level), f"{100 * level:g}% {kind}")

    def _groups(self) -> dict[str, Array]:
        """The places of each term's estimates."""
        estimates, problem = self.estimates, self.analysis.problem
        places = np.arange(len(estimates.estimate)).reshape(-1, len(estimates.terms))
        places = places[:, int(problem.settings.fit_intercept) :]
        groups = {term.name: places[:, span].ravel() for term, span in problem.schema.spans}
        return {name: rows[~np.isnan(estimates.estimate[rows])] for name, rows in groups.items()}

    @_computes
    def drop1(self) -> Any:
        """Test each term that no interaction contains.

        The test is the likelihood ratio, F for a linear model, or Wald's with robust errors.
        """
        return self.frame(drop_each(self.analysis, self.estimates, self._groups()))

    @_computes
    def margins(self, level: float = 0.95) -> Any:
        """Average marginal effects on the probability, one for each column through all its terms.

        A number's is the mean derivative. A level's is the mean change from the reference level.
        """
        labels, effects, errors = with_errors(self.analysis)
        return self.frame(labels | self.estimates.tests(effects, errors, level))

    def predict(
        self, data: Any, interval: str | None = None, level: float = 0.95, offset: Any = None
    ) -> Any:
        """The modelled class's probability, each class's if there are more, or the fitted value.

        `interval="confidence"` gives a frame with an interval for that number. For a linear model,
        "prediction" gives one for a new observation.
        """
        model = self.model
        if offset is None and self.analysis.problem.sample.offset is not None:
            raise InputError(
                "This fit has an offset, so give offset= here too, or offset=0 for none."
            )
        if interval is not None:
            require_choice(
                "interval", interval, ("confidence", "prediction")[: 1 + (model.kind == "linear")]
            )
            return self.frame(
                intervals.predicted(
                    self.analysis, self.estimates, data, offset, interval == "prediction", level
                )
            )
        if model.kind == "linear":
            return model.predict(data, offset)
        probabilities = model.predict_proba(data, offset)
        return probabilities[:, 1] if model.kind == "binomial" else probabilities

    @_computes
    def residuals(self, kind: str = "deviance") -> Array:
        """ "deviance", "pearson" or "response" residuals for `rows`."""
        return influence.residuals(self.analysis, kind)

    @_computes
    def leverage(self) -> Array:
        """The diagonal of the hat matrix, for `rows`."""
        return influence.leverages(self.analysis)

    @_computes
    def cooks_distance(self) -> Array:
        """How far each of `rows` moves the estimates."""
        h, scale = self.leverage(), self.estimates.statistics.get("sigma", 1.0) ** 2
        return (
            (self.residuals("pearson") / (1 - h)) ** 2
            * h
            / (scale * self.analysis.likelihood.root.shape[1])
        )

    @_computes
    def vif(self) -> Any:
        """Each term's variance inflation factor, generalised where it has several coefficients."""
        groups, root = self._groups(), self.analysis.reported(self.analysis.likelihood.root)
        values = influence.inflation(root, list(groups.values())) if groups else []
        return self.frame(
            {"term": list(groups), "df": list(map(len, groups.values())), "vif": values}
        )

    def plot(self, ax: Any = None, ci: str | None = None) -> Any:
        """A forest plot of the odds ratios, or for a linear model the estimates."""
        from ogive.report.effects import forest

        return forest(self, ax, ci=ci)
