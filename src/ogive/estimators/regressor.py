"""What the regressors have in common."""

from typing import Any

from sklearn.base import RegressorMixin

from ogive.data.arrays import as_row_values, as_weights
from ogive.estimators.shared import Estimator, Request
from ogive.families import GAUSSIAN
from ogive.fitting.fitter import Fit
from ogive.fitting.outcomes import gathered
from ogive.fitting.problem import Problem
from ogive.model.model import Model
from ogive.types import Array


class Regressor(RegressorMixin, Estimator):
    _family = GAUSSIAN

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _keep_coefficients(self, model: Model) -> None:
        self.coef_ = model.coef if len(model.coef) > 1 else model.coef[0]
        self.intercept_ = model.intercept if self.fit_intercept else 0.0

    def _keep_fit(self, request: Request, problem: Problem, fit: Fit, **chosen: Any) -> None:
        super()._keep_fit(request, problem, fit, **chosen)
        if problem.sample.y.ndim == 1:
            self.intercept_ = fit.model.intercept[0]

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The fitted values.

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan or Dask data
            The rows. A frame's columns are matched by name.
        offset : array or column, optional
            Added to each row's linear predictor. The default is the column that `fit` was given
            as its offset, or else 0.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_targets)

        Raises
        ------
        NotFittedError
            Before `fit`.
        InputError
            If X lacks a column, or has a value that the model cannot use.

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4], [5], [6]], [1.2, 1.9, 3.2, 3.8, 5.1, 6.0]
        >>> ogive.Ridge().fit(X, y).predict([[7]]).round(2)
        array([6.77])
        """
        return self._ask("predict", X, offset)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The coefficient of determination, R².

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan or Dask data
        y : array or column, optional
            The true outcomes. Leave it out if the formula names them.
        sample_weight : array or column, optional

        Returns
        -------
        float
            With several targets, the mean of theirs.

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4], [5], [6]], [1.2, 1.9, 3.2, 3.8, 5.1, 6.0]
        >>> round(ogive.Ridge().fit(X, y).score(X, y), 2)
        0.99
        """
        from sklearn.metrics import r2_score

        X, y, weight = self._scored(X, y, sample_weight)
        predicted = gathered(self.predict(X))
        y = as_row_values(y, len(predicted), "y", columns=True)
        return r2_score(y, predicted, sample_weight=as_weights(weight, len(y)))
