"""`ogive.fit`."""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from inspect import Parameter, Signature
from typing import cast

from ogive.errors import InputError, nearest
from ogive.job.options import DEFAULTS, NAMES, TYPES, Options
from ogive.job.result import FitResult
from ogive.job.running import run_job
from ogive.job.wording import in_python

_ELSEWHERE = {"C": "Give lambda_, which is 1/C.", "alpha": "Give lambda_."}
Job = Callable[[Options], FitResult]


def _takes_fields_of[**P](_: Callable[P, Options]) -> Callable[[Job], Callable[P, FitResult]]:
    """Give a function of the options their own signature, for `help` and for type checkers."""

    data, target, *rest = (
        Parameter(name, Parameter.KEYWORD_ONLY, default=DEFAULTS[name], annotation=TYPES[name])
        for name in NAMES
    )
    first = data.replace(default=Parameter.empty), target
    positional = [own.replace(kind=Parameter.POSITIONAL_OR_KEYWORD) for own in first]
    signature = Signature([*positional, *rest], return_annotation=FitResult)

    def decorate(job: Job) -> Callable[P, FitResult]:
        @wraps(job)
        def call(*values: P.args, **keywords: P.kwargs) -> FitResult:
            for name in sorted(keywords.keys() - set(NAMES)):
                mend = _ELSEWHERE.get(name) or nearest(name, NAMES, "options")
                raise InputError(f"There is no option {name!r}. {mend}")
            return job(Options(**signature.bind(*values, **keywords).arguments))

        vars(call)["__signature__"] = signature
        return call

    return decorate


@_takes_fields_of(Options)
def fit(options: Options) -> FitResult:
    """Fit a model to a raw table, and say how good it is on rows that it had not seen.

    This is all that the command ``ogive fit`` does, and each option is one of its flags. By default
    it sets aside identifiers, encodes factors, imputes missing numbers, leaves out outliers,
    standardises, and chooses the penalty by cross-validation. It prints nothing, writes no file
    unless asked, and never changes `data`.

    A column is given by its name, or else by its position from 1 (-1 is the last). An option
    that nothing would use is refused by name.

    Parameters
    ----------
    data : path, list of paths, or frame
        CSV, TSV, Parquet, a workbook, Stata, SPSS, SAS, svmlight, a glob, or a folder of tables or
        of pictures. Or a pandas, Polars or Arrow frame, a dict of columns, or a list of records.
        A frame's text is read as a CSV file's is, so it may spell dates or amounts. Text that is
        all plain numbers stays a factor.
    target : column, optional
        What to predict, or a test such as ``"claims > 0"``. Not needed with a `formula` that names
        its outcome, or for pictures and svmlight.
    out, report : path, optional
        Where to save the model as JSON, and the report as HTML.
    drop : column or list of columns, optional
        Columns to leave out.
    use : column or list of columns, optional
        Columns to use even if they look like identifiers.
    categorical : column or list of columns, optional
        Columns to treat as factors.
    reference : dict, optional
        The reference level of a factor, by column.
    text : column or list of columns, optional
        Free text, to turn into tf-idf features.
    ngrams : int, default 1
        The longest run of words that is a feature of `text`.
    case : {"merge", "keep"}, optional
        What to do with levels that differ only by case or spacing. Without it they are refused.
    weights : column, optional
        A weight for each row.
    keep_outliers : bool, default False
        Fit extreme values as they are.
    picture_size : int, default 32
        The side, in pixels, that pictures are resized to.
    task : {"logistic", "linear", "ordinal"}, optional
        By default linear if the target has fractions or over 20 distinct numbers, or else logistic.
    levels : list of labels, optional
        An ordinal target's levels, from the lowest. Numbers and ordered types have their own order.
    link : {"logit", "probit", "cloglog"}, default "logit"
        The link function of a model of two classes.
    formula : str, optional
        Such as ``"y ~ age + I(age^2) + C(region)"``. Smooth terms, random effects, `strata` and
        absorbed effects make it a statistical fit, as in `ogive.logistic`.
    degree : int, default 1
        Use products of the numbers up to this degree.
    multiclass : {"multinomial", "ovr"}, default "multinomial"
        For over two classes: a softmax, or each class against the rest.
    hidden : int or list of int, optional
        The units in each hidden layer, which make the model a network.
    positive : label, optional
        The class whose probability is modelled.
    balanced : bool, optional
        Give every class the same total weight. By default only for pictures.
    costs : (float, float), optional
        Of a false positive and of a false negative. They set the threshold.
    threshold : float, optional
        Predict the positive class above this probability.
    intercept : bool, default True
        Whether the model has one.
    smooth : bool, default False
        Learn a curve for each number and the pairs of columns that interact, as `LogisticGAM` does.
    bins : bool, default False
        Learn a few steps for each column instead, as for a scorecard.
    monotone : dict, optional
        With `smooth` or `bins`, "up" or "down" (or 1 or -1) by column.
    interactions : "auto", int or list of pairs, optional
        With `smooth` or `bins`, the most pairs to add, or the pairs, such as ``["age:income"]``.
    lambda_ : float, optional
        The penalty's strength, which is 1 / C. By default it is chosen by cross-validation.
        0 gives a statistical fit, with standard errors and tests.
    l1_ratio : float, default 0
        0 is ridge, 1 is the lasso, and between them is the elastic net.
    standardize : bool, default True
        If false, penalise coefficients in the columns' own units.
    penalty_factor : dict, optional
        What a column's penalty is multiplied by.
    lower, upper : dict, optional
        Bounds on coefficients, by column.
    one_se : bool, default False
        Take the strongest penalty whose loss is within a standard error of the best.
    groups : column, optional
        Keep the rows of each group, such as a customer, in one fold.
    time : column, optional
        Predict each period from the earlier ones only.
    test : path, list of paths, or frame, optional
        Give the quality on these rows, which the fit never sees.
    folds : int, default 5
        For cross-validation, or 0 for none.
    seed : int, default 0
        Shuffles the folds, draws a bootstrap, and starts a network.
    firth : bool, default False
        A statistical fit with Firth's estimates, which are finite under separation.
    ci : {"wald", "profile"}, optional
        A statistical fit's intervals.
    cov : {"classical", "HC0", "HC1", "HC2", "HC3", "cluster", "survey"}, optional
        A statistical fit's standard errors.
    cluster : column or list of two columns, optional
        Cluster a statistical fit's standard errors. The first column also decides its folds.
    weight_type : {"frequency", "sampling", "precision"}, optional
        What `weights` are, which a statistical fit must be told.
    baseline : label, optional
        The class that a statistical fit compares the others with.
    by : column or list of columns, optional
        Make a statistical fit for each group of rows. The result is then a `GroupedFits`.
    bootstrap : int, optional
        Correct a statistical fit's measures for optimism, with this many resamples.
    impute : bool, default False
        In a statistical fit, impute missing numbers in place of dropping their rows.
    margins : column or list of columns, optional
        Add a table of each one's effect to a statistical fit, as its `margins` gives it.
    curve : column or list of columns, optional
        Add a table of each one's dose-response curve, as its `curve` gives it.
    scale : str or list of str, optional
        Of those: "difference", "ratio", "odds_ratio", "risk", "mean" or "conditional".
    within : column or list of columns, optional
        Give them in each subgroup of these.
    at : dict, optional
        Give every row these values of other columns first.
    values : dict, optional
        By column, the values to compare.
    against : dict, optional
        By column, the value to compare them with.
    step : dict, optional
        By column, how much more each row is to have.
    figure : path, optional
        Draw the curves in this PNG, SVG or PDF file.
    hypothesis : str or list of str, optional
        Add a table with the test of each, such as "race[b] = race[c]".
    strata : column, optional
        A survey's strata, within which its clusters were drawn.
    subpopulation : column, optional
        A flag, or a test such as ``"age > 60"``, for the rows of a survey to fit.
    lonely : {"adjust", "certainty", "average"}, optional
        What to do with a survey's stratum that has only one cluster.
    quadrature : int, optional
        The points of adaptive quadrature for a random intercept. 1 is Laplace's approximation.
    reml : bool, default True
        If false, fit a linear mixed model by its full likelihood.
    bias_correction : bool, default False
        Remove the bias that absorbed effects give a logistic model of a short panel.
    solver : {"auto", "gd", "cg", "bfgs", "lbfgs", "nelder-mead"}, default "auto"
        "auto" is the fastest. The others are for teaching and comparison.
    learning_rate : float, optional
        Use the textbook's gradient descent, at this rate.
    max_iter : int, optional
        The most iterations.
    tol : float, default 1e-4
        How near the fitted probabilities must be to the optimum's.
    jobs : int, optional
        The most threads to use.
    stream : bool, default False
        Read the files again on each pass, as is done when they are too large for memory.
    scheduler : str, optional
        The address of a Dask cluster to fit on.
    numeric : column or list of columns, optional
        Read these as amounts, even if they have leading zeros or value labels.
    separator, encoding, sheet : str, optional
        Of a file, where it does not tell: what is between a row's values, the name of its
        encoding, and a workbook's sheet.
    header : bool, optional
        Whether a file's first row has the names.
    header_rows : int, optional
        How many rows a file's header has, if rows such as units follow the names.
    decimal : {".", ","}, optional
        The decimal mark of numbers in text.
    dates : {"dmy", "mdy"}, optional
        Whether the day or the month comes first.
    last_year : int, optional
        The latest that a two-digit year can be.
    missing : value or list of values, optional
        Other spellings of a missing value, such as ``"?"`` or ``-999``.

    Returns
    -------
    FitResult
        With `model`, `quality`, `columns`, `notes`, `regression`, `predict`, `predict_proba`,
        `save` and `write_report`.

    Raises
    ------
    InputError
        If the data or an option cannot be used. The message names the cause and the mend.
    SeparationError
        If a statistical fit has no finite estimates.

    Warns
    -----
    ConvergenceWarning, SeparationWarning
        If the fit did not reach an optimum. All else that is worth knowing is in the `notes`.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009). The Elements of Statistical Learning, 2nd edition,
    section 7.10, on cross-validation and the one-standard-error rule.

    Firth (1993). Bias reduction of maximum likelihood estimates. Biometrika 80, 27-38.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> loans = pd.DataFrame({"customer": np.arange(600) // 3, "debt": rng.normal(size=600)})
    >>> loans["default"] = loans.debt + rng.logistic(size=600) > 1
    >>> result = ogive.fit(loans, target="default", groups="customer")
    >>> result.columns
    {'customer': 'the groups', 'debt': 'number'}
    >>> result.held_out_by
    "5 folds, with each 'customer' kept whole"
    >>> result.quality["auc"]["model"] > 0.7
    True
    """
    with ExitStack() as resources:
        if options.given(["by"]):
            from ogive.job.groups import warned_fits

            return cast(FitResult, warned_fits(options, resources))
        result = run_job(options, resources, lambda note: str(in_python(note)))
    if result._found.warning is not None:
        warnings.warn(result._found.warning, stacklevel=3)
    return result
