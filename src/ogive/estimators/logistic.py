"""`LogisticRegression`."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from ogive.estimators.shared import Estimator, show_progress, warn
from ogive.fitting.logistic import fit_logistic
from ogive.fitting.settings import Settings, is_count, require, require_flag
from ogive.model.model import Model
from ogive.types import Array


class LogisticRegression(ClassifierMixin, Estimator):
    """Logistic regression that reaches the exact optimum, whatever the columns' units.

    It minimises ``C·Σ sᵢ·lossᵢ + ‖W‖²/2``, where ``sᵢ`` is sample weight × class weight.
    The intercept is not penalised. Three or more classes are fitted by softmax.

    Parameters
    ----------
    C : float, default=1.0
        The inverse of the penalty's strength. ``np.inf`` means no penalty.
    fit_intercept : bool, default=True
        Whether the model has an intercept.
    class_weight : dict or "balanced", default=None
        A factor for each class's rows. "balanced" gives every class the same total weight.
    solver : str, default="auto"
        "auto" chooses a method from the data's shape.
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

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    converged_ : bool
        Whether the fit reached the optimum. If it did not, a warning said why.
    history_ : ndarray
        The cost J at the start and after each iteration.
    n_iter_ : ndarray of shape (1,)
    model_ : ogive.Model
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        fit_intercept: bool = True,
        class_weight: Any = None,
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. X, y and the weights are never changed."""
        require_flag("warm_start", self.warm_start)
        require(is_count(self.verbose), "verbose", self.verbose, "a whole number ≥ 0")
        settings = Settings(
            C=self.C,
            fit_intercept=self.fit_intercept,
            class_weight=self.class_weight,
            solver=self.solver,
            tol=self.tol,
            max_iter=self.max_iter,
            n_jobs=self.n_jobs,
            progress=show_progress if self.verbose else None,
        )
        start = self.model_ if self.warm_start and hasattr(self, "coef_") else None
        fit = fit_logistic(X, self._target(y), settings, sample_weight, start)
        self._keep_schema(fit.model.schema)
        self.classes_, self.coef_, self.intercept_ = (
            fit.model.classes,
            fit.model.coef,
            fit.model.intercept,
        )
        self.history_, self.n_iter_ = fit.history, np.array([len(fit.history) - 1])
        self.converged_ = fit.warning is None
        warn(fit.warning)
        return self

    @property
    def model_(self) -> Model:
        self._require_fit()
        kind: Any = "binomial" if len(self.coef_) == 1 else "multinomial"
        return Model(
            kind, self._schema, self.coef_, self.intercept_, self.classes_, type(self).__name__
        )

    def decision_function(self, X: Any) -> Array:
        """The margins: a vector for two classes, otherwise a column for each class."""
        return self.model_.decision_function(X)

    def predict_proba(self, X: Any) -> Array:
        """A column of probabilities for each of `classes_`."""
        return self.model_.predict_proba(X)

    def predict_log_proba(self, X: Any) -> Array:
        """Log-probabilities, which stay finite where a probability rounds to zero."""
        return self.model_.predict_log_proba(X)

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        return self.model_.predict(X)
