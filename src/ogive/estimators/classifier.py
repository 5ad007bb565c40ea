"""What the classifiers have in common."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from ogive.data.arrays import as_weights, is_foreign
from ogive.errors import InputError, listed
from ogive.estimators.shared import Estimator, Request
from ogive.families import LOGIT
from ogive.fitting.outcomes import gathered
from ogive.fitting.problem import Problem
from ogive.model.model import Model
from ogive.types import Array


class Classifier(ClassifierMixin, Estimator):
    """A model has its positive class second, but scikit-learn's scorers and calibration take
    `classes_` to be sorted. Where the two differ, whatever goes by `classes_` is reversed here."""

    _family = LOGIT
    _is_reversed = False

    def _problem_by_formula(self, request: Request, formula: Any) -> Problem:
        """An order of levels that the formula's left side makes picks the positive class."""
        if not formula.outcome_is_computed:
            return super()._problem_by_formula(request, formula)
        in_order = replace(request.settings, sort_classes=False)
        problem = super()._problem_by_formula(replace(request, settings=in_order), formula)
        classes = problem.targets.classes.tolist()
        if len(classes) == 2:
            request.options["positive"] = classes[1]
        elif classes != sorted(classes):
            if formula.outcome_name in formula.outcome_inputs:
                raise InputError(
                    f"The formula puts the classes in the order {listed(classes)}, but an "
                    "estimator keeps three or more classes sorted. Leave out the order, or use "
                    "ogive.logistic."
                )
            return Problem(problem.dataset, request.settings)  # such as the intervals of cut()
        return problem

    def _keep_coefficients(self, model: Model) -> None:
        classes, own = model.classes, vars(self)
        self._is_reversed = len(classes) == 2 and bool(classes[0] > classes[1])
        own.update(classes_=classes, coef_=model.coef, intercept_=model.intercept)
        if self._is_reversed:
            own.update(classes_=classes[::-1], coef_=0 - model.coef, intercept_=0 - model.intercept)
        if model.layers:  # SHAP and the selectors take whatever has these for a linear model
            del own["coef_"], own["intercept_"]

    def _signed(self, values: Any) -> Any:
        return 0 - values if self._is_reversed else values  # a zero stays 0, and not −0

    def _by_class(self, columns: Any) -> Any:
        if not self._is_reversed:
            return columns
        if is_foreign(columns):
            from ogive.data.device_array import DeviceArray

            return DeviceArray(columns).take(np.array([1, 0]), 1).array
        return columns[:, ::-1]

    def decision_function(self, X: Any, offset: Any = None) -> Array:
        """The log-odds of ``classes_[1]``, or with more classes a column of margins for each."""
        return self._signed(self._ask("decision_function", X, offset))

    def predict_proba(self, X: Any, offset: Any = None) -> Array:
        """A column of probabilities for each of `classes_`."""
        return self._by_class(self._ask("predict_proba", X, offset))

    def predict_log_proba(self, X: Any, offset: Any = None) -> Array:
        """Log-probabilities, which stay finite where a probability rounds to zero."""
        return self._by_class(self._ask("predict_log_proba", X, offset))

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The most probable class, or with a threshold the class that it calls for."""
        return self._ask("predict", X, offset)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy. y and the weights may be given in any way that `fit` takes."""
        from sklearn.metrics import accuracy_score

        X, y, weight = self._scored(X, y, sample_weight)
        predicted = gathered(self.predict(X))
        return accuracy_score(y, predicted, sample_weight=as_weights(weight, len(predicted)))
