"""`ogive.logistic` and `ogive.linear`."""

from typing import TYPE_CHECKING, Any, overload

from ogive.data.records import Records
from ogive.families import GAUSSIAN, LOGIT
from ogive.inference.dispatch import run
from ogive.inference.regression import Regression
from ogive.inference.request import request_of

if TYPE_CHECKING:
    from ogive.inference.batched.result import GroupedFits


@overload
def logistic(formula: Any, data: Any, *, by: None = None, **options: Any) -> Regression: ...
@overload
def logistic(formula: Any, data: Any, *, by: Any, **options: Any) -> GroupedFits: ...
def logistic(  # type: ignore[misc]
    formula: Any,
    data: Any,
    *,
    link: str = "logit",
    positive: Any = None,
    baseline: Any = None,
    trials: Any = None,
    firth: bool = False,
    weights: Any = None,
    weight_type: str | None = None,
    offset: Any = None,
    cov: str | None = None,
    cluster: Any = None,
    strata: Any = None,
    subpopulation: Any = None,
    lonely: str | None = None,
    quadrature: int | None = None,
    bias_correction: bool | None = None,
    by: Any = None,
    **options: Any,
) -> Regression:
    """Fit an unpenalised logistic, probit or complementary log-log regression, with statistics.

    Call it as `logistic("y ~ a + b", frame)` or `logistic(X, y)`. Rows that lack a value are
    dropped, and counted in the summary. The results are those of R's `glm`.

    Parameters
    ----------
    formula : str or array-like
        A formula such as "y ~ a + b", or else X.
    data : frame, scan or array-like
        The formula's columns, or else y.
    link : {"logit", "probit", "cloglog"}, default "logit"
        What turns the probability into the linear predictor. Three classes or more need "logit".
    positive : label, optional
        The class whose probability is modelled. The default is the later in a categorical
        outcome's own order, or else in sorted order.
    baseline : label, optional
        With three or more classes, the one that the others are compared with. The default is
        the first in that order.
    trials : str or array-like, optional
        y is then a number of successes, and not a proportion.
        A formula may say `cbind(successes, failures) ~ …`.
    firth : bool, default False
        Penalise the likelihood by Jeffreys' prior, which gives finite estimates under
        separation [2]_ [3]_. It needs two classes.
    weights : str or array-like, optional
        A column, or a weight for each row.
    weight_type : {"frequency", "sampling"}, optional
        Needed with `weights`, since the standard errors differ.
    offset : str or array-like, optional
        A column or values to add to the linear predictor, with a coefficient of 1.
    cov : {"classical", "HC0", "HC1", "HC2", "HC3", "cluster", "survey"}, optional
        The default is "classical", "cluster" with `cluster`, or "HC1" with sampling weights. With
        sampling weights and a `cluster`, `strata` or `subpopulation` it is "survey".
    cluster : str or array-like, or a list of two, optional
        The group of each row, for errors that allow for dependence within groups. Two give
        two-way clustering. In a survey it is the primary sampling unit.
    strata : str or array-like, optional
        A survey's strata. Clusters are taken to lie within them.
    subpopulation : str or array-like, optional
        Flags for the rows of a survey to fit. The others stay in its design.
    lonely : {"adjust", "average", "certainty"}, optional
        What to do with a stratum of one cluster, as in R's survey. The default is to refuse it.
    quadrature : int, optional
        For a mixed model with one random intercept, the points of adaptive quadrature. 1 is
        Laplace's approximation. The default takes as many as the groups need.
    bias_correction : bool, optional
        With absorbed effects, remove the bias that comes of estimating an effect for each group.
    by : str, list of str or array-like, optional
        Fit each group of rows by itself. One that fails gets its reason, and the rest go on.
    **options
        `fit_intercept`, `reference`, `categorical`, `degree`, `missing`, `unseen`, `max_iter` and
        `n_jobs`, as the estimators have them.

    Returns
    -------
    Regression
        The fit, with its tables, tests, diagnostics and predictions. With `by`, a `GroupedFits`.

    Raises
    ------
    SeparationError
        If some columns separate the classes, and `firth` is False.
    InputError
        If the data or an option cannot be used as it is given.

    Notes
    -----
    Classical errors come from the expected information [1]_. Robust ones follow [4]_.

    References
    ----------
    .. [1] McCullagh, P. and Nelder, J. A. (1989). Generalized Linear Models, 2nd edition.
    .. [2] Firth, D. (1993). Bias reduction of maximum likelihood estimates. Biometrika 80, 27-38.
    .. [3] Kosmidis, I. and Firth, D. (2021). Jeffreys-prior penalty, finiteness and shrinkage in
       binomial-response generalized linear models. Biometrika 108, 71-82.
    .. [4] Zeileis, A. (2006). Object-oriented computation of sandwich estimators. Journal of
       Statistical Software 16(9).

    Examples
    --------
    >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
    >>> ogive.logistic("cured ~ dose", d).table()[["term", "estimate", "std_error"]].round(2)
            term  estimate  std_error
    0  intercept     -4.25       3.39
    1       dose      1.21       0.91
    >>> round(ogive.logistic("cured ~ dose", d, link="probit").deviance, 2)
    4.84
    """
    beside = Records(None, None, weights, offset, cluster, trials)
    options |= {"positive": positive, "link": link}
    asked = {"weight_type": weight_type, "cov": cov, "firth": firth, "baseline": baseline}
    asked |= {"quadrature": quadrature, "bias_correction": bias_correction}
    asked |= {"strata": strata, "subpopulation": subpopulation, "lonely": lonely}
    if by is not None:
        from ogive.inference.batched.result import fit_groups

        return fit_groups(by, formula, data, beside, options, LOGIT, **asked)  # type: ignore[return-value]
    return run(request_of(formula, data, beside, options, LOGIT, **asked))


@overload
def linear(formula: Any, data: Any, *, by: None = None, **options: Any) -> Regression: ...
@overload
def linear(formula: Any, data: Any, *, by: Any, **options: Any) -> GroupedFits: ...
def linear(  # type: ignore[misc]
    formula: Any,
    data: Any,
    *,
    weights: Any = None,
    weight_type: str | None = None,
    offset: Any = None,
    cov: str | None = None,
    cluster: Any = None,
    strata: Any = None,
    subpopulation: Any = None,
    lonely: str | None = None,
    reml: bool | None = None,
    by: Any = None,
    **options: Any,
) -> Regression:
    """Fit ordinary or weighted least squares, with statistics.

    Call it as `linear("y ~ a + b", frame)` or `linear(X, y)`. Rows that lack a value are dropped,
    and counted in the summary. The results are those of R's `lm`.

    Parameters
    ----------
    formula : str or array-like
        A formula such as "y ~ a + b", or else X.
    data : frame, scan or array-like
        The formula's columns, or else y.
    weights : str or array-like, optional
        A column, or a weight for each row.
    weight_type : {"frequency", "sampling", "precision"}, optional
        Needed with `weights`, since the standard errors differ. R's `lm` means "precision".
    offset : str or array-like, optional
        A column or values to add to the linear predictor, with a coefficient of 1.
    cov : {"classical", "HC0", "HC1", "HC2", "HC3", "cluster", "survey"}, optional
        The default is "classical", "cluster" with `cluster`, or "HC1" with sampling weights. With
        sampling weights and a `cluster`, `strata` or `subpopulation` it is "survey".
    cluster : str or array-like, or a list of two, optional
        The group of each row, for errors that allow for dependence within groups. Two give
        two-way clustering. In a survey it is the primary sampling unit.
    strata : str or array-like, optional
        A survey's strata. Clusters are taken to lie within them.
    subpopulation : str or array-like, optional
        Flags for the rows of a survey to fit. The others stay in its design.
    lonely : {"adjust", "average", "certainty"}, optional
        What to do with a stratum of one cluster, as in R's survey. The default is to refuse it.
    reml : bool, optional
        For a mixed model. The default is REML, and False maximises the full likelihood.
    by : str, list of str or array-like, optional
        Fit each group of rows by itself. One that fails gets its reason, and the rest go on.
    **options
        `fit_intercept`, `reference`, `categorical`, `degree`, `missing`, `unseen`, `max_iter` and
        `n_jobs`, as the estimators have them.

    Returns
    -------
    Regression
        The fit, with its tables, tests, diagnostics and predictions. With `by`, a `GroupedFits`.

    Raises
    ------
    InputError
        If the data or an option cannot be used as it is given.

    References
    ----------
    .. [1] MacKinnon, J. G. and White, H. (1985). Some heteroskedasticity-consistent covariance
       matrix estimators with improved finite sample properties. Journal of Econometrics 29,
       305-325.

    Examples
    --------
    >>> d = pd.DataFrame({"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
    >>> fit = ogive.linear("y ~ x", d)
    >>> fit.table().estimate.round(2).tolist(), round(fit.r2, 2)
    ([0.5, 1.4], 0.98)
    """
    beside = Records(None, None, weights, offset, cluster)
    asked = {"weight_type": weight_type, "cov": cov, "reml": reml}
    asked |= {"strata": strata, "subpopulation": subpopulation, "lonely": lonely}
    if by is not None:
        from ogive.inference.batched.result import fit_groups

        return fit_groups(by, formula, data, beside, options, GAUSSIAN, **asked)  # type: ignore[return-value]
    return run(request_of(formula, data, beside, options, GAUSSIAN, **asked))
