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
        classes, own = model.classes, self.__dict__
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
        """The linear predictor: under the logit link, the log-odds of ``classes_[1]``.

        It is negated if the `positive` class sorts first, so it always rises with the probability
        of ``classes_[1]``.

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan or Dask data
            The rows. A frame's columns are matched by name.
        offset : array or column, optional
            Added to each row's linear predictor. The default is the column that `fit` was given
            as its offset, or else 0.

        Returns
        -------
        ndarray of shape (n_rows,), or (n_rows, n_classes) for three classes or more

        Raises
        ------
        NotFittedError
            Before `fit`.
        InputError
            If X lacks a column, or has a value that the model cannot use.

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
        >>> model = ogive.LogisticRegression().fit(X, y)
        >>> model.decision_function([[1], [6]]).round(2)
        array([-1.92,  1.92])
        """
        return self._signed(self._ask("decision_function", X, offset))

    def predict_proba(self, X: Any, offset: Any = None) -> Array:
        """The probability of each class.

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan or Dask data
            The rows. A frame's columns are matched by name.
        offset : array or column, optional
            Added to each row's linear predictor. The default is the column that `fit` was given
            as its offset, or else 0.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns are in the order of `classes_`.

        Raises
        ------
        NotFittedError
            Before `fit`.
        InputError
            If X lacks a column, or has a value that the model cannot use.

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
        >>> model = ogive.LogisticRegression().fit(X, y)
        >>> model.predict_proba([[6]]).round(2)
        array([[0.13, 0.87]])
        """
        return self._by_class(self._ask("predict_proba", X, offset))

    def predict_log_proba(self, X: Any, offset: Any = None) -> Array:
        """Log-probabilities, which stay finite where a probability rounds to zero.

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan or Dask data
            The rows. A frame's columns are matched by name.
        offset : array or column, optional
            Added to each row's linear predictor. The default is the column that `fit` was given
            as its offset, or else 0.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)

        Raises
        ------
        NotFittedError
            Before `fit`.
        InputError
            If X lacks a column, or has a value that the model cannot use.

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
        >>> model = ogive.LogisticRegression().fit(X, y)
        >>> model.predict_log_proba([[6]]).round(2)
        array([[-2.05, -0.14]])
        """
        return self._by_class(self._ask("predict_log_proba", X, offset))

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The most probable class, or with a threshold the class that it calls for.

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan or Dask data
            The rows. A frame's columns are matched by name.
        offset : array or column, optional
            Added to each row's linear predictor. The default is the column that `fit` was given
            as its offset, or else 0.

        Returns
        -------
        ndarray of shape (n_rows,)

        Raises
        ------
        NotFittedError
            Before `fit`.
        InputError
            If X lacks a column, or has a value that the model cannot use.

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
        >>> model = ogive.LogisticRegression().fit(X, y)
        >>> model.predict([[1], [6]]).tolist()
        [0, 1]
        """
        return self._ask("predict", X, offset)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy.

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan or Dask data
        y : array or column, optional
            The true outcomes. Leave it out if the formula names them.
        sample_weight : array or column, optional

        Returns
        -------
        float
            The weighted share of rows that are predicted rightly.

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
        >>> model = ogive.LogisticRegression().fit(X, y)
        >>> round(model.score(X, y), 2)
        0.67
        """
        from sklearn.metrics import accuracy_score

        X, y, weight = self._scored(X, y, sample_weight)
        predicted = gathered(self.predict(X))
        return accuracy_score(y, predicted, sample_weight=as_weights(weight, len(predicted)))
