"""`Ridge` and `RidgeCV`."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from ogive.checks import positive_numbers, require, require_choice, require_flag
from ogive.data.arrays import on_host
from ogive.data.threads import computing
from ogive.errors import InputError
from ogive.estimators.compatibility import RIDGE_SOLVERS
from ogive.estimators.regressor import Regressor
from ogive.estimators.searching import Searching, weight_for
from ogive.estimators.shared import warn
from ogive.estimators.strength import inverse
from ogive.fitting.fitter import Fitter
from ogive.fitting.problem import Problem
from ogive.selection.extrapolation import without_extrapolation
from ogive.selection.leave_one_out import leave_one_out
from ogive.selection.outlier_rows import find_outlier_rows
from ogive.selection.validation import Search
from ogive.types import Array


class Ridge(Regressor):
    """Linear regression that minimises ``Σ sᵢ·(yᵢ − ŷᵢ)² + alpha·‖w‖²``.

    Parameters
    ----------
    alpha : float, or an array with one for each target, default=1.0
        0 is least squares, whose predictions are right even if the columns are collinear.
    l1_ratio : float, default=0.0
        Above 0 the penalty is ``alpha·((1 − r)·‖w‖² + 2r·‖w‖₁)``, the elastic net.
    positive : bool, default=False
        Keep every coefficient at 0 or more.
    solver : str, default="auto"
        "auto" solves the normal equation, by QR or its dual where that is needed. The other names
        are `LogisticRegression`'s, and scikit-learn's remaining ones mean "auto".
    tol : float, default=1e-4
        For iterative methods, how far a prediction may be off, in standard deviations of y.
    copy_X, random_state
        Accepted for scikit-learn's sake. X is never changed.
    fit_intercept, degree, standardize, penalty_factor, lower_bounds, upper_bounds
        As in `LogisticRegression`.
    missing, unseen, reference, categorical, text, ngrams, formula
        As in `LogisticRegression`.
    learning_rate, max_iter, n_jobs, verbose
        As in `LogisticRegression`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    n_iter_ : ndarray of shape (n_targets,)
    converged_, solver_, history_, model_
        As in `LogisticRegression`. A direct solve is "cholesky" or "qr".
    coef_names_, feature_importances_, n_features_in_, feature_names_in_
        As in `LogisticRegression`.

    References
    ----------
    .. [1] A. E. Hoerl and R. W. Kennard, "Ridge regression: biased estimation for nonorthogonal
       problems", Technometrics 12(1), 1970.

    Examples
    --------
    >>> X, y = [[1], [2], [3], [4], [5], [6]], [1.2, 1.9, 3.2, 3.8, 5.1, 6.0]
    >>> model = ogive.Ridge(alpha=0).fit(X, y)
    >>> model.coef_.round(2), model.solver_
    (array([0.98]), 'cholesky')
    """

    _their_solvers = RIDGE_SOLVERS

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        degree: int = 1,
        standardize: bool = False,
        penalty_factor: Any = None,
        positive: bool = False,
        lower_bounds: Any = None,
        upper_bounds: Any = None,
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
        n_jobs: int | None = None,
        verbose: int = 0,
        copy_X: bool = True,
        random_state: Any = None,
    ) -> None:
        self._store(locals())

    @property
    def penalty(self) -> str:
        """By this `SelectFromModel` knows a lasso, of which it keeps every column that is used."""
        return {0: "l2", 1: "l1"}.get(self.l1_ratio, "elasticnet")

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan or Dask data
            The inputs. Nothing that is passed is ever changed.
        y : array or column, optional
            A column for each target. Leave it out if the formula names the outcome.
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
        >>> X, y = [[1], [2], [3], [4], [5], [6]], [1.2, 1.9, 3.2, 3.8, 5.1, 6.0]
        >>> ogive.Ridge().fit(X, np.column_stack([y, y])).coef_.round(2).tolist()
        [[0.92], [0.92]]
        """
        require_flag("positive", self.positive)
        alpha = positive_numbers("alpha", on_host(self.alpha), zero=True)
        require(np.isfinite(alpha).all(), "alpha", self.alpha, "finite")
        changes: dict[str, Any] = {"C": inverse(alpha), "positive": None}
        if self.positive:
            bounds = self.lower_bounds
            require(bounds is None, "lower_bounds", bounds, "None with positive=True")
            solver = "auto" if self.solver == "lbfgs" else self.solver  # scikit-learn's for this
            changes |= {"lower_bounds": 0.0, "solver": solver}
        request = self._read(X, y, sample_weight, offset, **changes)
        with computing(self.n_jobs):
            problem = self._problem(request)
            fit = Fitter(problem).fit(request.settings.C, self.l1_ratio)
            self._keep_fit(request, problem, fit)
        steps = [len(history) - 1 for history in fit.histories]  # one, if one solve served all
        self.n_iter_ = np.array(steps * (len(fit.theta) // len(steps)))
        warn(fit.warning)
        return self


class RidgeCV(Searching, Regressor):
    """`Ridge`, with alpha chosen by exact leave-one-out or by folds.

    Parameters
    ----------
    alphas : array, default=(0.1, 1.0, 10.0)
        The values to try.
    cv : int, splitter or iterable of (train, test), default=None
        None is leave-one-out, at about the cost of two fits.
    scoring : str or callable, default=None
        None is minus the mean squared error for leave-one-out, and R² for folds.
    alpha_per_target : bool, default=False
        Whether each target gets its own alpha. It needs leave-one-out.
    store_cv_results : bool, default=False
        Keep each row's weighted squared error, or with `scoring` its prediction, in `cv_results_`.
    gcv_mode
        Accepted for scikit-learn's sake. The data's shape decides.
    fit_intercept, degree, standardize, penalty_factor, n_jobs
        As in `LogisticRegression`.
    missing, unseen, reference, categorical, text, ngrams, formula
        As in `LogisticRegression`.

    Attributes
    ----------
    alpha_, best_score_ : float, or an array with one for each target
        The value that was chosen, and its score.
    cv_results_ : ndarray of shape (n_rows, n_alphas) or (n_rows, n_targets, n_alphas)
        Only with `store_cv_results`.
    coef_, intercept_, converged_, solver_, history_, model_
        As in `Ridge`, for the final fit.
    coef_names_, feature_importances_, n_features_in_, feature_names_in_
        As in `LogisticRegression`.

    References
    ----------
    .. [1] R. M. Rifkin and R. A. Lippert, "Notes on regularized least squares", technical report
       MIT-CSAIL-TR-2007-025, 2007.

    Examples
    --------
    >>> X, y = [[1], [2], [3], [4], [5], [6]], [1.2, 1.9, 3.2, 3.8, 5.1, 6.0]
    >>> float(ogive.RidgeCV().fit(X, y).alpha_)
    0.1
    """

    _usual_scoring = "r2"

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        cv: Any = None,
        scoring: Any = None,
        alpha_per_target: bool = False,
        store_cv_results: bool = False,
        fit_intercept: bool = True,
        degree: int = 1,
        standardize: bool = False,
        penalty_factor: Any = None,
        missing: str = "error",
        unseen: str = "mean",
        reference: dict[str, Any] | None = None,
        categorical: Any = None,
        text: Any = None,
        ngrams: int = 1,
        formula: str | None = None,
        n_jobs: int | None = None,
        gcv_mode: str | None = None,
    ) -> None:
        self._store(locals())

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None, **params: Any
    ) -> Self:
        """Choose alpha, and fit.

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan or Dask data
            The inputs. Nothing that is passed is ever changed.
        y : array or column, optional
            A column for each target. Leave it out if the formula names the outcome.
        sample_weight : array or column, optional
            A weight of 2 is the same as the row twice.
        offset : array or column, optional
            Added to each row's linear predictor, with a coefficient fixed at 1.
        **params
            `groups` has a label for each row, or names a column of them, and each group then lies
            in one fold. With metadata routing, the rest go to the splitter and the scorer.

        Returns
        -------
        self

        Raises
        ------
        InputError
            If a parameter or the data cannot be used as it is. The message names the cause.

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4], [5], [6]], [1.2, 1.9, 3.2, 3.8, 5.1, 6.0]
        >>> float(ogive.RidgeCV(cv=3).fit(X, y, groups=[1, 1, 2, 2, 3, 3]).alpha_)
        0.1
        """
        alphas = positive_numbers("alphas", on_host(self.alphas), zero=self.cv is not None)
        if self.gcv_mode is not None:
            require_choice("gcv_mode", self.gcv_mode, ("auto", "svd", "eigen"))
        for name in ("alpha_per_target", "store_cv_results"):
            require_flag(name, getattr(self, name))
            if self.cv is not None and getattr(self, name):
                raise InputError(f"cv!=None and {name}=True are incompatible. Leave out one.")
        for_splitter, for_scorer = self._routed("fit", sample_weight, params)
        if (groups := for_splitter.get("groups")) is not None:
            expected = "a number of folds or a splitter, to use groups"
            require(self.cv is not None, "cv", None, expected)
        request = self._read(X, y, sample_weight, offset, groups)
        with computing(self.n_jobs):
            problem = self._problem(request)
            outliers = find_outlier_rows(problem)
            if self.cv is None:
                scored = without_extrapolation(outliers.excluded_from(problem))
                scores = self._leave_one_out(scored, alphas, for_scorer)
            else:
                folds = self._folds(request, problem.dataset, for_splitter)
                scorer = self._scoring(request, problem, for_scorer)
                search = Search(problem, folds, outliers=outliers, scorer=scorer)
                candidates = search.over(np.atleast_1d(inverse(alphas)).tolist(), 0.0)
                scores = np.array([candidate.score for candidate in candidates])
            self.alpha_, self.best_score_ = alphas[scores.argmax(axis=-1)], scores.max(axis=-1)
            fit = Fitter(problem).fit(inverse(self.alpha_), 0.0)
            self._keep_fit(request, problem, fit, C=inverse(self.alpha_))
        warn(outliers.warning())
        warn(fit.warning)
        return self

    def _leave_one_out(self, problem: Problem, alphas: Array, params: Any) -> Array:
        """The score of each alpha, with a row for each target if each is to have its own."""
        if problem.n_rows < 2:
            raise InputError("Leave-one-out needs at least 2 rows, but n_samples=1.")
        keep = self.store_cv_results or self.scoring is not None
        sums, residuals = leave_one_out(problem, alphas, keep)
        apart = self.alpha_per_target and len(sums) > 1
        scores = -(sums if apart else sums.mean(axis=0)) / problem.n_rows
        if not keep or residuals is None:
            return scores
        records = problem.dataset.records("A scoring, or store_cv_results,")
        y, weight = records.y, records.weight
        residuals = residuals.reshape(*y.shape, -1)
        results = np.square(residuals) if weight is None else (np.square(residuals).T * weight).T
        if self.scoring is not None:
            results, scorer = y[..., None] - residuals, self._scorer()
            params = weight_for(scorer, weight) if params is None else params

            def each_alpha(predicted: Array, truth: Array) -> list[float]:
                return [scorer(_Echo(), p, truth, **params) for p in np.moveaxis(predicted, -1, 0)]

            by_target = map(each_alpha, results.swapaxes(0, 1), y.T, strict=True)
            scores = np.array(list(by_target) if apart else each_alpha(results, y))
        if self.store_cv_results:
            self.cv_results_ = results
        return scores


class _Echo(RegressorMixin, BaseEstimator):
    """Lets a scorer judge predictions that are already made."""

    def predict(self, predictions: Array) -> Array:
        return predictions
