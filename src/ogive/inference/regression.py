"""What `ogive.logistic` and `ogive.linear` return."""

from functools import cached_property
from typing import Any

import numpy as np

from ogive.checks import require_choice
from ogive.data import frames
from ogive.data.arrays import on_host
from ogive.data.frames import is_partitioned
from ogive.data.series import is_pandas
from ogive.data.threads import computing
from ogive.errors import InputError, Message
from ogive.inference import influence
from ogive.inference.effects.methods import EffectMethods
from ogive.inference.fitted import Dropped, Fitted
from ogive.inference.formatting import Summary
from ogive.inference.indexes import index_of, require_one_index, with_index
from ogive.inference.predictions import Predictor
from ogive.inference.ratios import of_curves
from ogive.inference.request import Request
from ogive.inference.summary import ratio_columns, summarise, term_numbers
from ogive.types import Array


class Regression(EffectMethods):
    """An unpenalised fit, with its statistics. It refers to the data, so save only its `model`.

    Tables are pandas frames if the data was pandas, and otherwise Polars frames.

    Attributes
    ----------
    model : ogive.Model
        The coefficients and the encoding, to save or export.
    covariance : ndarray
        Of the estimates, in the order of `table()`.
    rows : ndarray
        The places in the data of the rows that were used.
    n, n_dropped : float
        The observations that were used, and the rows that were dropped for a missing value.
    df_model, df_residual : float
        The coefficients apart from intercepts, and the observations less all the coefficients.
    deviance, null_deviance : float
        The null model has only the fit's intercept and offset, if it has those.
    log_likelihood, aic, bic : float
        NaN with sampling weights.
    events : float
        How many observations are of the modelled class, if there are two classes.
    pseudo_r2 : float
        McFadden's, for a model of classes.
    r2, adjusted_r2, sigma : float
        For a linear model. `sigma` is the residual standard deviation.

    Examples
    --------
    >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
    >>> fit = ogive.logistic("cured ~ dose", d)
    >>> fit.n, fit.events, round(fit.aic, 2)
    (6.0, 3.0, 8.96)
    """

    def __init__(self, fitted: Fitted, request: Request) -> None:
        self.fitted, self.request = fitted, request
        self.estimates = fitted.estimates
        self.history, self.warning = fitted.history, fitted.warning
        self.n_dropped = fitted.problem.dataset.n_given - fitted.problem.n_rows
        vars(self).update(fitted.estimates.statistics)
        self.present_like(None)

    @cached_property
    def model(self) -> Any:
        """The `ogive.Model` to save. Its histograms, for `drift`, are made on first use."""
        from ogive.inference.histograms import reference_of_fit

        model = self.fitted.model
        model.reference = reference_of_fit(model, self.fitted.problem, self.request, is_quick=True)
        if isinstance(weights := self.request.given.weight, str):
            model.about.setdefault("weights", weights)  # of which `evaluate` reminds
        return model

    def present_like(self, data: Any) -> None:
        """Results are to be frames of the same library as `data`, and to carry its index."""
        self.frame, self._index = frames.maker_like(data), index_of(data)
        self._data, self._is_pandas = data, is_pandas(data)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    @property
    def covariance(self) -> Array:
        """In the order of `table()`, with NaN for aliased terms."""
        root = self.estimates.root + 0 * self.estimates.estimate[:, None]
        root = self.estimates.visible({"root": root})["root"]
        return root @ root.T

    @property
    def rows(self) -> Array:
        """The places in the data of the rows that were used, and so of each residual."""
        return self.fitted.rows

    def columns(self, ci: str | None, level: float) -> dict[str, Any]:
        """Give the columns of `table` with no frame around them.

        Parameters
        ----------
        ci, level
            As for `table`.

        Returns
        -------
        dict
            The values of each column, by its name.

        Raises
        ------
        InputError
            As `table` does.

        Examples
        --------
        >>> fit = ogive.logistic(np.arange(6.0)[:, None], [0, 0, 1, 0, 1, 1])
        >>> fit.columns("wald", 0.95)["term"]
        ['intercept', 'x0']
        """
        return self.estimates.visible(self.every_estimate(ci, level))

    def every_estimate(self, ci: str | None, level: float) -> dict[str, Any]:
        """Like `columns`, with a row for each of `estimates`, even those that tables leave out."""
        require_choice("ci", "wald" if ci is None else ci, ("wald", "profile"))
        if ci == "profile" and self.estimates.cov != "classical":
            cause = "Profile intervals rest on the likelihood, so they cannot be robust. "
            raise InputError(cause + Message("Use `ci='wald'`."))
        columns = self.estimates.wald_table(level)
        if not self.is_profiled(ci):
            return columns
        with computing():
            return self.fitted.profiled(columns, level)

    def is_profiled(self, ci: str | None) -> bool:
        """The t intervals of least squares are already its profile intervals."""
        wanted = ci == "profile" or (ci is None and self.fitted.profiles_by_default)
        return wanted and not self.fitted.has_f_test

    def table(self, ci: str | None = None, level: float = 0.95, odds_ratio: bool = False) -> Any:
        """Give each estimate with its test and its interval.

        Parameters
        ----------
        ci : {"wald", "profile"}, optional
            The kind of interval. The default is "wald", or "profile" for Firth's fit.
        level : float, default 0.95
            The intervals' confidence level.
        odds_ratio : bool, default False
            Add odds_ratio, odds_ratio_low and odds_ratio_high. Under the cloglog link they are
            hazard ratios, and are named so. They are NaN for a curve's columns, which have none.

        Returns
        -------
        frame
            term, estimate, std_error, statistic, p_value, ci_low and ci_high, after the outcome
            if there are three classes or more.

        Raises
        ------
        InputError
            If profile intervals are asked of robust errors, or of a likelihood that is too flat.
            If ratios are asked of a linear or a probit model.

        References
        ----------
        .. [1] Venzon, D. J. and Moolgavkar, S. H. (1988). A method for computing
           profile-likelihood-based confidence intervals. Applied Statistics 37, 87-94.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> fit = ogive.logistic("cured ~ dose", d)
        >>> fit.table(ci="profile", odds_ratio=True)[["ci_low", "odds_ratio"]].round(2)
           ci_low  odds_ratio
        0  -15.12        0.01
        1   -0.07        3.37
        """
        if odds_ratio and not self.model.family.ratio:
            raise InputError(
                f"Under the {self.model.link} link there are no odds ratios, so leave out "
                "odds_ratio=True. margins() gives effects on the outcome's own scale."
            )
        columns, estimates = self.every_estimate(ci, level), self.estimates
        if odds_ratio:
            chosen = estimates.by_row(~of_curves(estimates.model.schema), True)
            columns |= ratio_columns(self.model, columns, chosen)
        return self.frame(estimates.visible(columns))

    def summary(self, ci: str | None = None, level: float = 0.95) -> Summary:
        """Gather the estimates, the fit's statistics and what was done with the data.

        Parameters
        ----------
        ci : {"wald", "profile"}, optional
            The kind of interval. The default is "wald", or "profile" for Firth's fit.
        level : float, default 0.95
            The intervals' confidence level.

        Returns
        -------
        Summary
            It prints as text, and shows as HTML in a notebook.

        Raises
        ------
        InputError
            If profile intervals are asked of robust errors, or of a likelihood that is too flat.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> fit = ogive.logistic("cured ~ dose", d)
        >>> fit.summary().title
        "Logistic regression for the probability that cured is '1', and not '0'"
        """
        method = "profile likelihood" if self.is_profiled(ci) else "Wald"
        sample = self.fitted.problem.sample
        columns = self.every_estimate(ci, level)
        with computing():
            return summarise(self.estimates, columns, method, level, sample, self.fitted.df_of)

    @computing()
    def drop1(self) -> Any:
        """Test each term that no interaction contains, as R's `drop1` does.

        The test is the likelihood ratio, F for a linear model, or Wald's with robust errors.

        Returns
        -------
        frame
            term, df, deviance, aic, statistic, p_value and note. `df` is the rank that is lost,
            and `note` names the test or says why there is none.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> fit = ogive.logistic("cured ~ dose", d)
        >>> fit.drop1()[["term", "df", "p_value", "note"]].round(3)
           term  df  p_value              note
        0  dose   1    0.067  likelihood ratio
        """
        self.fitted.require("drop1")
        tests = self.fitted.dropped()
        columns = {
            name: [own[j] for own in tests.values()] for j, name in enumerate(Dropped._fields)
        }
        numbers = {name: np.array(columns[name], float) for name in Dropped._fields[1:-1]}
        return self.frame(
            {"term": list(tests), **columns, "df": np.array(columns["df"]), **numbers}
        )

    def predict(
        self, data: Any, interval: str | None = None, level: float = 0.95, offset: Any = None
    ) -> Any:
        """Predict the modelled class's probability, each class's if there are more, or the value.

        A row that lacks a value gets NaN. So does one that the data cannot determine, such as one
        in an empty cell, with a warning. A row with an unseen level has no interval.

        Parameters
        ----------
        data : frame, scan or array-like
            Rows with the fit's columns.
        interval : {"confidence", "prediction"}, optional
            "confidence" is for the predicted number, and is found on the link's scale.
            "prediction" is for a new observation of a linear model.
        level : float, default 0.95
            The intervals' confidence level.
        offset : str, float or array-like, optional
            Needed if the fit was given `offset=`.

        Returns
        -------
        array, series or frame
            With an interval, a frame of estimate, std_error, ci_low and ci_high.

        Raises
        ------
        InputError
            If a column or the offset is absent, or intervals are asked of rows not in memory.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> fit = ogive.logistic("cured ~ dose", d)
        >>> fit.predict(pd.DataFrame({"dose": [4]}), interval="confidence").round(2)
           estimate  std_error  ci_low  ci_high
        0      0.65       0.28    0.14     0.95
        """
        self.fitted.require("predict")
        data, index = frames.collected(data), index_of(data) if self._is_pandas else None
        self.require_offset(offset)
        if isinstance(offset, str) and frames.is_frame(data) and not is_partitioned(data):
            offset = frames.required_table(data, [offset]).numbers(offset)
        require_one_index({"data": data, "offset": offset})
        encoding, family = self.fitted.problem.settings.encoding, self.model.family
        model = Predictor.of(self.model, encoding, self.estimates.null)
        if interval is None:
            values = (model.predict_proba if family.has_classes else model.predict)(data, offset)
            values = values[:, 1] if len(model.classes) == 2 and not family.is_ordered else values
            return with_index(values, index, model.classes)
        self.fitted.require("intervals")
        offered = ("confidence", "prediction")[: 1 + family.estimates_dispersion]
        require_choice("interval", interval, offered)
        if is_partitioned(data):
            raise InputError("Intervals need the rows in memory. Load them a part at a time.")
        inputs = model.schema.read(on_host(data))
        z = model.decision_function(inputs, on_host(offset))
        columns = self.fitted.predicted(inputs, z, interval == "prediction", level)
        frame = self.frame(columns)
        return frame if index is None else frame.set_axis(index[columns.get("row", slice(None))])

    def require_offset(self, offset: Any) -> None:
        if offset is None and self.fitted.problem.sample.offset is not None:
            raise InputError(
                "This fit has an offset, so give offset= here too, or offset=0 for none."
            )

    def _by_row(self, values: Array) -> Any:
        if self._index is None:
            return values
        classes = self.fitted.outcome_labels if values.ndim > 1 else None
        return with_index(values, self._index[self.rows], classes)

    @computing()
    def residuals(self, kind: str = "deviance") -> Any:
        """Give a residual for each of `rows`.

        Parameters
        ----------
        kind : {"deviance", "pearson", "response"}, default "deviance"
            The first two are multiplied by the root of a row's weight, unless it is a frequency.
            "response" is the outcome less the prediction, which is the default of R's `lm`.

        Returns
        -------
        array, series or frame
            Only the response residuals of a multinomial model have a column for each class.

        Raises
        ------
        InputError
            If Pearson's residuals are asked of a multinomial model.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> fit = ogive.logistic("cured ~ dose", d)
        >>> fit.residuals("response").round(2).tolist()
        [-0.05, -0.14, 0.65, -0.65, 0.14, 0.05]
        """
        self.fitted.require("residuals")
        return self._by_row(self.fitted.residuals(kind))

    @computing()
    def leverage(self) -> Any:
        """Give the diagonal of the hat matrix, for `rows`.

        Returns
        -------
        array or series

        Raises
        ------
        InputError
            If the model is multinomial.

        References
        ----------
        .. [1] Pregibon, D. (1981). Logistic regression diagnostics. Annals of Statistics 9,
           705-724.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> fit = ogive.logistic("cured ~ dose", d)
        >>> fit.leverage().round(2).tolist()
        [0.28, 0.38, 0.34, 0.34, 0.38, 0.28]
        """
        return self._by_row(self.fitted.leverages())

    @computing()
    def cooks_distance(self) -> Any:
        """Say how far each of `rows` moves the estimates.

        Returns
        -------
        array or series

        Raises
        ------
        InputError
            If the model is multinomial.

        References
        ----------
        .. [1] Cook, R. D. (1977). Detection of influential observation in linear regression.
           Technometrics 19, 15-18.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> fit = ogive.logistic("cured ~ dose", d)
        >>> fit.cooks_distance().round(2).tolist()
        [0.01, 0.08, 0.71, 0.71, 0.08, 0.01]
        """
        known = self.estimates.statistics
        h, pearson = self.fitted.leverages(), self.fitted.residuals("pearson")
        scale, k = known.get("sigma", 1.0) ** 2, known["n"] - known["df_residual"]
        return self._by_row((pearson / (1 - h)) ** 2 * h / (scale * k))

    @computing()
    def vif(self) -> Any:
        """Give each term's variance inflation factor, generalised where it has several columns.

        Returns
        -------
        frame
            term, df and vif.

        References
        ----------
        .. [1] Fox, J. and Monette, G. (1992). Generalized collinearity diagnostics. Journal of the
           American Statistical Association 87, 178-183.

        Examples
        --------
        >>> d = pd.DataFrame({"a": [1, 2, 3, 4], "b": [1, 3, 2, 4], "y": [2, 3, 5, 7]})
        >>> ogive.linear("y ~ a + b", d).vif().vif.round(2).tolist()
        [2.78, 2.78]
        """
        self.fitted.require("vif")
        schema, known = self.estimates.model.schema, ~np.isnan(self.estimates.estimate)
        numbers = known * self.estimates.by_row(term_numbers(schema), 0)
        groups = {t.name: np.flatnonzero(numbers == k) for k, (t, _) in enumerate(schema.spans, 1)}
        root = self.fitted.classical_root
        values = influence.inflation(root, list(groups.values())) if groups else []
        sizes = list(map(len, groups.values()))
        return self.frame({"term": list(groups), "df": sizes, "vif": values})

    def validate(self, bootstrap: Any = 200, seed: int = 0) -> Any:
        """Correct the fit's measures for optimism, by refitting it to resamples of its rows.

        Clusters, matched sets and the groups of random effects are drawn whole, and a survey's
        clusters within their strata. A resample that cannot be fitted is counted and left out.

        Parameters
        ----------
        bootstrap : int or list of arrays, default 200
            How many resamples to draw. Or the resamples themselves, as places among `rows`.
        seed : int, default 0
            The same seed gives the same result, whatever the number of threads.

        Returns
        -------
        Validation
            Its `table()` has each measure as it appears, its optimism, and its corrected value.

        Raises
        ------
        InputError
            If the rows are not in memory, effects are absorbed, or no resample can be fitted.

        References
        ----------
        .. [1] Efron, B. (1983). Estimating the error rate of a prediction rule: improvement on
           cross-validation. Journal of the American Statistical Association 78, 316-331.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": np.arange(60) % 6, "cured": [0, 0, 1, 0, 1, 1] * 10})
        >>> ogive.logistic("cured ~ dose", d).validate(50).table().measure.tolist()
        ['auc', 'gini', 'ks', 'brier', 'calibration_intercept', 'calibration_slope']
        """
        from ogive.inference.batched.optimism import validate

        return validate(self, bootstrap, seed)
