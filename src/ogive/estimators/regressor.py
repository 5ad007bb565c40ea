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
        """The fitted values."""
        return self._ask("predict", X, offset)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R². y and the weights may be given in any way that `fit` takes."""
        from sklearn.metrics import r2_score

        X, y, weight = self._scored(X, y, sample_weight)
        predicted = gathered(self.predict(X))
        y = as_row_values(y, len(predicted), "y", columns=True)
        return r2_score(y, predicted, sample_weight=as_weights(weight, len(y)))
