"""What the estimators have in common."""

import sys
import warnings
from typing import Any

import numpy as np
import sklearn.exceptions
from sklearn.base import BaseEstimator

from ogive import errors
from ogive.features.schema import Schema


class ConvergenceWarning(errors.ConvergenceWarning, sklearn.exceptions.ConvergenceWarning):
    """Caught by a filter for either library's warning."""


def warn(warning: Warning | None) -> None:
    if isinstance(warning, errors.ConvergenceWarning):
        warning = ConvergenceWarning(*warning.args)
    if warning is not None:
        warnings.warn(warning, stacklevel=3)


def show_progress(iteration: int, cost: float) -> None:
    print(f"iteration {iteration:4d}   cost {cost:.10g}", file=sys.stderr, flush=True)


class Estimator(BaseEstimator):
    _schema: Schema

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _target(self, y: Any, flatten: bool = True) -> Any:
        if y is None:
            raise errors.InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        if flatten and np.shape(y[:1] if isinstance(y, list) else np.asarray(y))[1:] == (1,):
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected. Pass y.ravel().",
                sklearn.exceptions.DataConversionWarning,
                stacklevel=3,
            )
            return np.ravel(y)
        return y

    def _keep_schema(self, schema: Schema) -> None:
        self._schema, self.n_features_in_ = schema, schema.n_inputs
        if schema.input_names:
            self.feature_names_in_ = np.array(schema.input_names, object)
        else:
            vars(self).pop("feature_names_in_", None)

    def _require_fit(self) -> None:
        if not hasattr(self, "coef_"):
            raise sklearn.exceptions.NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
