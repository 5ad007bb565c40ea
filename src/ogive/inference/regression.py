"""What `ogive.logistic` and `ogive.linear` return."""

from typing import Any

import numpy as np

from ogive.checks import require_choice
from ogive.data import frames
from ogive.data.arrays import on_host
from ogive.data.frames import is_partitioned
from ogive.data.series import is_pandas
from ogive.data.threads import computing
from ogive.errors import InputError, Message
from ogive.fitting.fitter import Fit
from ogive.inference import influence, intervals
from ogive.inference.analysis import Analysis
from ogive.inference.dropping import drop_each
from ogive.inference.effects import marginal_effects
from ogive.inference.estimates import Estimates
from ogive.inference.formatting import Summary
from ogive.inference.indexes import index_of, require_one_index, with_index
from ogive.inference.predictions import Predictor
from ogive.inference.ratios import of_curves
from ogive.inference.summary import ratio_columns, summarise
from ogive.types import Array


class Regression:
    """An unpenalised fit, with its statistics. It refers to the data, so save only its `model`.

    Attributes
    ----------
    model : ogive.Model
    n, n_dropped, df_model, df_residual, deviance, null_deviance, log_likelihood, aic, bic : float
    events : float
        How many observations are of the modelled class, if there are two classes.
    pseudo_r2 : float
        McFadden's, for a logistic model.
    r2, adjusted_r2, sigma : float
        For a linear model.
    """

    def __init__(self, analysis: Analysis, estimates: Estimates, fit: Fit, data: Any) -> None:
        """Results are frames of the same library as `data`, and carry its index."""
        self.analysis, self.estimates, self.model = analysis, estimates, estimates.model
        self.frame, self._index = frames.maker_like(data), index_of(data)
        self._is_pandas = is_pandas(data)
        # A fit with aliased columns is run again without them, and only that one is reported.
        self.history = fit.history
        self.warning = analysis.warning if analysis.aliasing else fit.warning or analysis.warning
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
        dataset = self.analysis.problem.dataset
        return np.concatenate(dataset.sum(lambda part: [part.first + np.asarray(part.places)]))

    @computing()
    def columns(self, ci: str | None, level: float) -> dict[str, Any]:
        estimates, likelihood = self.estimates, self.analysis.likelihood
        require_choice("ci", "wald" if ci is None else ci, ("wald", "profile"))
        if ci == "profile" and estimates.cov != "classical":
            cause = "Profile intervals rest on the likelihood, so they cannot be robust. "
            raise InputError(cause + Message("Use `ci='wald'`."))
        columns, z = estimates.wald_table(level), estimates.quantile(level)
        if not self._profiles(ci):
            return columns
        for j in np.flatnonzero(~np.isnan(estimates.estimate)):
            row = self.analysis.rows_of_theta[j]
            columns["ci_low"][j] = likelihood.limit(row, -z)
            columns["ci_high"][j] = likelihood.limit(row, z)
            if self.analysis.firth:
                size = np.sqrt(likelihood.ratio(row[None]))
                columns["statistic"][j] = np.copysign(size, estimates.estimate[j])
        return columns | {"p_value": estimates.p_value(columns["statistic"])}

    def _profiles(self, ci: str | None) -> bool:
        """A linear model's t intervals are already its profile intervals."""
        wanted = ci == "profile" or (ci is None and self.analysis.firth)
        return wanted and not self.model.family.estimates_dispersion

    def table(self, ci: str | None = None, level: float = 0.95, odds_ratio: bool = False) -> Any:
        """A frame of term, estimate, std_error, statistic, p_value, ci_low and ci_high.

        `ci` is "wald" or "profile". The default is "wald", or "profile" for Firth's fit.
        `odds_ratio` adds the odds ratios and their intervals. They are NaN for a curve's columns,
        which have none.
        """
        if odds_ratio and not self.model.family.ratio:
            raise InputError(
                f"Under the {self.model.link} link there are no odds ratios, so leave out "
                "odds_ratio=True. margins() gives effects on the outcome's own scale."
            )
        columns = self.columns(ci, level)
        if odds_ratio:
            chosen = self.estimates.by_row(~of_curves(self.model.schema), True)
            columns |= ratio_columns(self.model, columns, chosen)
        return self.frame(columns)

    def summary(self, ci: str | None = None, level: float = 0.95) -> Summary:
        """The table, the fit's statistics and what was done with the data, ready to print."""
        kind = "profile likelihood" if self._profiles(ci) else "Wald"
        sample = self.analysis.problem.sample
        return summarise(self.estimates, self.columns(ci, level), kind, level, sample)

    def _groups(self) -> dict[str, Array]:
        """The places of each term's estimates."""
        estimates, problem = self.estimates, self.analysis.problem
        features = estimates.by_row(np.arange(problem.schema.width), -1)
        groups = {
            term.name: np.flatnonzero((features >= span.start) & (features < span.stop))
            for term, span in problem.schema.spans
        }
        return {name: rows[~np.isnan(estimates.estimate[rows])] for name, rows in groups.items()}

    @computing()
    def drop1(self) -> Any:
        """Test each term that no interaction contains.

        The test is the likelihood ratio, F for a linear model, or Wald's with robust errors.
        `df` is the rank that is lost, and `note` names the test or says why there is none.
        """
        return self.frame(drop_each(self.analysis, self.estimates))

    @computing()
    def margins(self, level: float = 0.95) -> Any:
        """Average marginal effects on the probability, one for each column through all its terms.

        `effect` says which was given: the mean derivative for a number, or the mean difference for
        a level or a 0/1 column. `note` says what is compared, or why the result is NaN.
        """
        return self.frame(marginal_effects(self.analysis, self.estimates, level))

    def predict(
        self, data: Any, interval: str | None = None, level: float = 0.95, offset: Any = None
    ) -> Any:
        """The modelled class's probability, each class's if there are more, or the fitted value.

        `interval="confidence"` gives a frame with an interval for that number. For a linear model,
        "prediction" gives one for a new observation. A row that lacks a value gets NaN. So does
        one that the data cannot determine, such as one in an empty cell, with a warning. A row
        with an unseen level has no interval.
        """
        data, index = frames.collected(data), index_of(data) if self._is_pandas else None
        self.require_offset(offset)
        if isinstance(offset, str) and frames.is_frame(data) and not is_partitioned(data):
            offset = frames.required_table(data, [offset]).numbers(offset)
        require_one_index({"data": data, "offset": offset})
        encoding, family = self.analysis.problem.settings.encoding, self.model.family
        model = Predictor.of(self.model, encoding, self.estimates.null)
        if interval is None:
            values = (model.predict_proba if family.has_classes else model.predict)(data, offset)
            values = values[:, 1] if len(model.classes) == 2 else values
            return with_index(values, index, model.classes)
        offered = ("confidence", "prediction")[: 1 + family.estimates_dispersion]
        require_choice("interval", interval, offered)
        if is_partitioned(data):
            raise InputError("Intervals need the rows in memory. Load them a part at a time.")
        inputs = model.schema.read(on_host(data))
        z = model.decision_function(inputs, on_host(offset))
        columns = intervals.predicted(
            self.analysis, self.estimates, inputs, z, interval == "prediction", level
        )
        frame = self.frame(columns)
        return frame if index is None else frame.set_axis(index[columns.get("row", slice(None))])

    def require_offset(self, offset: Any) -> None:
        if offset is None and self.analysis.problem.sample.offset is not None:
            raise InputError(
                "This fit has an offset, so give offset= here too, or offset=0 for none."
            )

    def _by_row(self, values: Array) -> Any:
        if self._index is None:
            return values
        classes = self.analysis.classes if values.ndim > 1 else None
        return with_index(values, self._index[self.rows], classes)

    @computing()
    def residuals(self, kind: str = "deviance") -> Any:
        """Residuals for `rows`, of the kind "deviance", "pearson" or "response".

        The first two are multiplied by the root of a row's weight, unless it is a frequency.
        "response" is the outcome less the prediction, which is the default of R's `lm`.
        """
        return self._by_row(influence.residuals(self.analysis, kind))

    @computing()
    def leverage(self) -> Any:
        """The diagonal of the hat matrix, for `rows`."""
        return self._by_row(influence.leverages(self.analysis))

    @computing()
    def cooks_distance(self) -> Any:
        """How far each of `rows` moves the estimates."""
        analysis, scale = self.analysis, self.estimates.statistics.get("sigma", 1.0) ** 2
        h, pearson = influence.leverages(analysis), influence.residuals(analysis, "pearson")
        k = analysis.likelihood.root.shape[1]
        return self._by_row((pearson / (1 - h)) ** 2 * h / (scale * k))

    @computing()
    def vif(self) -> Any:
        """Each term's variance inflation factor, generalised where it has several coefficients."""
        groups, root = self._groups(), self.analysis.reported(self.analysis.fisher_root)
        values = influence.inflation(root, list(groups.values())) if groups else []
        sizes = list(map(len, groups.values()))
        return self.frame({"term": list(groups), "df": sizes, "vif": values})

    def plot(self, ax: Any = None, ci: str | None = None) -> Any:
        """A forest plot of the odds ratios, or for a linear model the estimates."""
        from ogive.report.effects import forest

        return forest(self, ax, ci=ci)
