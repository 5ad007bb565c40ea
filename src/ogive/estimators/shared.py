"""What the estimators have in common."""

import sys
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import sklearn.exceptions
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from ogive import errors
from ogive.checks import is_count, require
from ogive.data.arrays import is_dask, is_foreign
from ogive.data.records import Given
from ogive.features.schema import Schema
from ogive.fitting.fitter import Fit
from ogive.fitting.settings import OPTIONS, Settings, settings_of
from ogive.model.model import Model
from ogive.types import Array


class ConvergenceWarning(errors.ConvergenceWarning, sklearn.exceptions.ConvergenceWarning):
    """Caught by a filter for either library's warning."""


class SeparationWarning(errors.SeparationWarning, sklearn.exceptions.ConvergenceWarning):
    """scikit-learn reports separation, when it does, as a failure to converge."""


def warn(warning: Warning | None) -> None:
    if isinstance(warning, errors.SeparationWarning):
        warning = SeparationWarning(str(warning), warning.columns)
    if isinstance(warning, errors.ConvergenceWarning):
        warning = ConvergenceWarning(*warning.args)
    if warning is not None:
        warnings.warn(warning, stacklevel=3)


def generator(random_state: Any) -> np.random.Generator:
    """None gives a fixed seed, so that a fit can be repeated."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    valid = (
        random_state is None
        or is_count(random_state)
        or isinstance(random_state, np.random.Generator)
    )
    require(valid, "random_state", random_state, "None, a whole number ≥ 0 or a generator")
    return np.random.default_rng(random_state or 0)


def _progress_of(verbose: Any) -> Any:
    require(is_count(verbose), "verbose", verbose, "a whole number ≥ 0")
    return _show_progress if verbose else None


def _show_progress(iteration: int, cost: float) -> None:
    print(f"iteration {iteration:4d}   cost {cost:.10g}", file=sys.stderr, flush=True)


def by_hand(coef: Any, intercept: Any, classes: Any) -> Model:
    """For coefficients that were assigned to an estimator, and not fitted."""
    coef = np.atleast_2d(np.asarray(coef, float))
    kind = "binomial" if len(coef) == 1 else "multinomial"
    return Model(
        kind, Schema(coef.shape[1]), coef, np.zeros(len(coef)) + intercept, np.asarray(classes)
    )


class Estimator(BaseEstimator):
    _model: Model
    coef_: Array
    intercept_: Any

    _held_offset: Any = None  # stands in for the offset that a scorer cannot pass

    def _store(self, parameters: dict[str, Any]) -> None:
        """Keep a constructor's arguments under their own names, as scikit-learn requires."""
        self.__dict__.update((name, value) for name, value in parameters.items() if name != "self")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags

    def _settings(self, **changes: Any) -> Settings:
        """From the parameters that the engine knows by the same name."""
        options = {name: value for name, value in vars(self).items() if name in OPTIONS}
        return settings_of(
            **(options | {"progress": _progress_of(getattr(self, "verbose", 0))} | changes)
        )

    def _given(self, X: Any, y: Any, sample_weight: Any, offset: Any = None) -> Given:
        if y is None:
            raise errors.InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        return Given(X, y, sample_weight, offset)

    def _remember(self, settings: Settings, **chosen: Any) -> None:
        """What a report needs to fit this model again."""
        self._chosen = replace(settings, **chosen) if chosen else settings

    def _keep(self, model: Model) -> None:
        model.title = type(self).__name__
        self._model, self.n_features_in_ = model, model.schema.n_inputs
        if model.schema.input_names:
            self.feature_names_in_ = np.array(model.schema.input_names, object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _fitted(self) -> Model:
        if "_model" not in vars(self):
            raise sklearn.exceptions.NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        return self._model

    @property
    def model_(self) -> Model:
        """The `ogive.Model` inside, with any change that was made to `coef_` or `intercept_`."""
        if "_model" not in vars(self) and {"coef_", "intercept_", "classes_"} <= vars(self).keys():
            return by_hand(self.coef_, self.intercept_, self.classes_)
        model = self._fitted()
        if self.coef_ is model.coef and self.intercept_ is model.intercept:
            return model
        coef = np.atleast_2d(self.coef_.toarray() if hasattr(self.coef_, "toarray") else self.coef_)
        return model.with_coefficients(coef, np.zeros(len(coef)) + self.intercept_)

    @property
    def coef_names_(self) -> list[str]:
        """A name for each column of `coef_`."""
        return self._fitted().names


class Classifier(ClassifierMixin, Estimator):
    def _given(self, X: Any, y: Any, sample_weight: Any, offset: Any = None) -> Given:
        if type(y) is np.ndarray or hasattr(y, "shape"):
            shape = y.shape
        else:
            shape = np.shape(y[:1] if isinstance(y, list) else np.asarray(y))
        if len(shape) == 2 and shape[1] == 1 and not is_dask(y):
            message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
            warnings.warn(message, sklearn.exceptions.DataConversionWarning, stacklevel=3)
            y = y[:, 0] if is_foreign(y) else np.ravel(y)
        return super()._given(X, y, sample_weight, offset)

    def _keep(self, model: Model) -> None:
        super()._keep(model)
        self.classes_, self.coef_, self.intercept_ = model.classes, model.coef, model.intercept

    def decision_function(self, X: Any, offset: Any = None) -> Array:
        """The margins: a vector for two classes, otherwise a column for each class."""
        return self.model_.decision_function(X, self._held_offset if offset is None else offset)

    def predict_proba(self, X: Any, offset: Any = None) -> Array:
        """A column of probabilities for each of `classes_`."""
        return self.model_.predict_proba(X, self._held_offset if offset is None else offset)

    def predict_log_proba(self, X: Any, offset: Any = None) -> Array:
        """Log-probabilities, which stay finite where a probability rounds to zero."""
        return self.model_.predict_log_proba(X, self._held_offset if offset is None else offset)

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The most probable class, or with a threshold the class that it calls for."""
        return self.model_.predict(X, self._held_offset if offset is None else offset)


class Regressor(RegressorMixin, Estimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _keep(self, model: Model) -> None:
        super()._keep(model)
        self.coef_ = model.coef if len(model.coef) > 1 else model.coef[0]
        self.intercept_ = model.intercept if self.fit_intercept else 0.0

    def _keep_fit(self, fit: Fit, y_dimensions: int) -> None:
        self._keep(fit.model)
        if y_dimensions == 1:
            self.intercept_ = fit.model.intercept[0]
        self.history_, self.converged_ = fit.history, fit.warning is None

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The fitted values."""
        return self.model_.predict(X, self._held_offset if offset is None else offset)
