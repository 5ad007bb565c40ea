"""`LogisticRegression`."""

from typing import Any, Self

import numpy as np
import scipy.sparse

from ogive.checks import require_flag
from ogive.data.threads import computing
from ogive.estimators.classifier import Classifier
from ogive.estimators.compatibility import LOGISTIC_SOLVERS, penalty_of
from ogive.estimators.shared import warn
from ogive.estimators.strength import UNSET, Strength
from ogive.fitting.fitter import Fitter
from ogive.inference.analysis import PENALISED, estimates_if_sound
from ogive.inference.estimates import Estimates
from ogive.inference.formatting import Summary
from ogive.inference.summary import summarise, summarise_model


class LinearClassifier(Classifier):
    """What `LogisticRegression` shares with its cross-validated form."""

    _estimates: Estimates | Summary | str  # their table once saved, or why there are none
    _their_solvers = LOGISTIC_SOLVERS

    def summary(self) -> Summary:
        """The table of coefficients, with standard errors if there is no penalty.

        Returns
        -------
        Summary
            It prints as text, and shows as a table in a notebook. It has odds ratios under
            the logit link, and hazard ratios under cloglog.

        Raises
        ------
        NotFittedError
            Before `fit`.

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
        >>> summary = ogive.LogisticRegression(C=np.inf).fit(X, y).summary()
        >>> "x0" in str(summary)
        True
        """
        model, found = self.model_, self._estimates
        if isinstance(found, str):
            return summarise_model(model, found)
        return found if isinstance(found, Summary) else summarise(found)

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix.

        Returns
        -------
        self

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
        >>> ogive.LogisticRegression().fit(X, y).sparsify().coef_.nnz
        1
        """
        self.coef_ = scipy.sparse.csr_matrix(self._signed(self.model_.coef))
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array again.

        Returns
        -------
        self

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
        >>> ogive.LogisticRegression().fit(X, y).sparsify().densify().coef_.round(2)
        array([[0.77]])
        """
        self.coef_ = self._signed(self.model_.coef)
        return self


class LogisticRegression(LinearClassifier):
    """Logistic regression that reaches the exact optimum, whatever the columns' units.

    It minimises ``C·Σ sᵢ·lossᵢ + (1 − r)/2·‖W‖² + r·‖W‖₁``, where ``r`` is `l1_ratio` and ``sᵢ``
    is sample weight × class weight. The intercept is not penalised.

    Parameters
    ----------
    C : float, default=None
        The inverse of the penalty's strength. ``np.inf`` means no penalty. None is 1/`alpha`, or 1
        if that is None too.
    alpha : float, default=None
        The penalty's strength, 1/C, as scikit-learn gives it. 0 means no penalty. Give either
        this or `C`. As attributes, both read as the value that is in force.
    l1_ratio : float, default=0.0
        0 is ridge, 1 is the lasso, and between them is the elastic net.
    fit_intercept : bool, default=True
        Whether the model has an intercept.
    class_weight : dict or "balanced", default=None
        A factor for each class's rows. "balanced" gives every class the same total weight.
    multi_class : "multinomial" or "ovr", default="multinomial"
        Softmax, or one classifier for each class.
    link : "logit", "probit" or "cloglog", default="logit"
        How the linear predictor gives the probability. Only the logit takes three classes or more.
    degree : int, default=1
        Use all products of the numeric columns up to this degree.
    standardize : bool, default=False
        Penalise the coefficients of standardised columns. `coef_` stays in the original units.
    penalty_factor : array or dict by name, default=None
        Multiplies each coefficient's penalty. 0 leaves it free.
    lower_bounds, upper_bounds : float, array or dict by name, default=None
        Limits on the coefficients.
    positive : label, default=None
        With two classes, the one whose probability is modelled. None is ``classes_[1]``. The
        threshold, costs, bounds, offsets, `summary` and `model_` all speak of this class.
        `classes_` stays sorted, and `coef_` and `decision_function` stay those of ``classes_[1]``.
    threshold : float, default=None
        Predict the positive class when its probability is above this, and not 0.5.
    costs : (float, float), default=None
        The costs of a false positive and a false negative, which set the threshold.
    missing : "error" or "impute", default="error"
        "impute" fills a missing number with the training mean, and adds an indicator.
    unseen : "mean" or "error", default="mean"
        What a level that was not in the training data gets.
    reference : dict, default=None
        The reference level of some factors, for an unpenalised fit.
    categorical, text : list of columns, default=None
        Numeric columns that are factors, and columns of free text to turn into tf-idf features.
    ngrams : int, default=1
        The most words in a row that make one feature of text.
    formula : str, default=None
        The terms to fit, such as ``"age + log(income)"``. With a left side, as in ``"y ~ age"``,
        `fit` needs no y. An array's columns are called x0, x1 and so on.
    solver : str, default="auto"
        "auto" chooses a method from the data's shape. The others are "gd", "cg", "bfgs", "lbfgs"
        and "nelder-mead". scikit-learn's remaining names mean "auto".
    learning_rate : float or "auto", default="auto"
        With a number, "gd" makes the textbook's update from zero.
    tol : float, default=1e-4
        How far a fitted probability may be from the optimum's.
    max_iter : int, default=None
        The most iterations to take. None leaves the limit to the solver.
    warm_start : bool, default=False
        Whether to start from the last fit's coefficients.
    n_jobs : int, default=None
        The most threads to use. None means as many as BLAS is allowed.
    verbose : int, default=0
        Above zero, each iteration's cost is printed to standard error.
    penalty : "l2", "l1", "elasticnet" or None
        Another way to set `l1_ratio` and ``C=np.inf``.
    dual, intercept_scaling, random_state
        Accepted for scikit-learn's sake. They change nothing.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        In the columns' own units. Assigning to it, or to `intercept_`, changes the predictions.
    coef_names_ : list of str
        A name for each column of `coef_`.
    intercept_ : ndarray of shape (1,) or (n_classes,)
    feature_importances_ : ndarray of shape (n_features_in_,)
        How much each input column moves the linear predictor, as shares that sum to 1. They do
        not depend on the columns' units, and a factor, a text or a curve has one value.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X was a frame whose columns are named by text.
    converged_ : bool
        Whether the fit reached the optimum. If it did not, a warning said why.
    solver_ : str
        The method that ran, such as "newton", "quasi-newton" or "coordinate-descent". Methods that
        ran in turn are joined by "+", and those of outputs that were fitted apart by ", ".
    history_ : ndarray
        The cost J at the start and after each iteration.
    n_iter_ : ndarray of shape (1,)
    model_ : ogive.Model
        The fitted model, to save or export.

    References
    ----------
    .. [1] P. McCullagh and J. A. Nelder, "Generalized Linear Models", 2nd edition, 1989.
    .. [2] H. Zou and T. Hastie, "Regularization and variable selection via the elastic net",
       Journal of the Royal Statistical Society B 67(2), 2005.

    Examples
    --------
    >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
    >>> model = ogive.LogisticRegression().fit(X, y)
    >>> model.coef_.round(2), model.solver_
    (array([[0.77]]), 'newton')
    >>> ogive.LogisticRegression(link="probit").fit(X, y).predict_proba([[5]]).round(2)
    array([[0.18, 0.82]])
    """

    C: Any = Strength("alpha")
    alpha: Any = Strength("C")

    def __init__(
        self,
        *,
        C: float | None = None,
        alpha: float | None = None,
        l1_ratio: float | None = 0.0,
        fit_intercept: bool = True,
        class_weight: Any = None,
        multi_class: str = "multinomial",
        link: str = "logit",
        degree: int = 1,
        standardize: bool = False,
        penalty_factor: Any = None,
        lower_bounds: Any = None,
        upper_bounds: Any = None,
        positive: Any = None,
        threshold: float | None = None,
        costs: tuple[float, float] | None = None,
        missing: str = "error",
        unseen: str = "mean",
        reference: dict[str, Any] | None = None,
        categorical: Any = None,
        text: Any = None,
        ngrams: int = 1,
        formula: str | None = None,
        solver: str = "auto",
        learning_rate: float | str = "auto",
        tol: float = 1e-4,
        max_iter: int | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
        penalty: str | None = UNSET,
        dual: bool = False,
        intercept_scaling: float = 1,
        random_state: Any = None,
    ) -> None:
        self._store(locals())

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Before there was an `alpha`, C defaulted to 1, which would now conflict with one."""
        is_default = "alpha" not in state and state.get("C") == 1
        super().__setstate__(state | {"C": None} if is_default else state)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters as they were given, so that a clone can take either `C` or `alpha`.

        Parameters
        ----------
        deep : bool, default=True
            Whether to add the parameters of any parameter that is an estimator.

        Returns
        -------
        dict

        Examples
        --------
        >>> model = ogive.LogisticRegression(alpha=4)
        >>> model.get_params()["C"], model.C
        (None, 0.25)
        """
        found = super().get_params(deep)
        return found | {name: vars(self).get(name) for name in ("C", "alpha") if name in found}

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan or Dask data
            The inputs. Nothing that is passed is ever changed.
        y : array or column, optional
            The classes. Leave it out if the formula names the outcome.
        sample_weight : array or column, optional
            A weight of 2 is the same as the row twice.
        offset : array or column, optional
            Added to each row's linear predictor, with a coefficient fixed at 1.

        Returns
        -------
        self

        Raises
        ------
        InputError
            If a parameter or the data cannot be used as it is. The message names the cause.

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
        >>> ogive.LogisticRegression().fit(X, y, sample_weight=[1, 1, 1, 3, 1, 1]).coef_.round(2)
        array([[0.71]])
        """
        require_flag("warm_start", self.warm_start)
        own = vars(self)
        C, l1_ratio = penalty_of(self.penalty, self.l1_ratio, own["C"], own["alpha"])
        request = self._read(X, y, sample_weight, offset, C=C, l1_ratio=l1_ratio)
        is_warm = self.warm_start and getattr(self, "coef_", None) is not None
        with computing(self.n_jobs):
            problem = self._problem(request)
            fit = Fitter(problem).fit(C, l1_ratio, self.model_ if is_warm else None)
            has_no_notes = np.inf > C and offset is None and self.formula is None
            self._estimates = PENALISED if has_no_notes else estimates_if_sound(problem, fit)
            self._keep_fit(request, problem, fit)
        self.n_iter_ = np.array([len(self.history_) - 1], np.int32)
        if not self.converged_:
            warn(fit.warning)
        return self
