"""What the estimators have in common."""

import sys
import warnings
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np
import sklearn.exceptions
from wrapt import register_post_import_hook

from ogive import errors
from ogive.checks import is_count, require
from ogive.data import frames
from ogive.data.arrays import is_dask
from ogive.data.records import Records
from ogive.estimators.coefficients import Coefficients
from ogive.estimators.formulas import BoundFormula, bind
from ogive.estimators.importances import Variation
from ogive.estimators.saving import Saving
from ogive.families import LOGIT, MULTINOMIAL
from ogive.features.schema import Schema
from ogive.fitting.fitter import Fit, problem_of
from ogive.fitting.offsets import warn_of_absence, with_offset_column
from ogive.fitting.outcomes import (
    are_same,
    gathered,
    has_columns,
    outcomes,
    true_outcomes,
    two_outcomes,
)
from ogive.fitting.problem import Problem
from ogive.fitting.reading import Reader
from ogive.fitting.settings import OPTIONS, Settings, settings_of
from ogive.model.model import Model
from ogive.types import Array

# Checking the settings takes a share of a small fit, so those that cannot change are remembered.
_SIMPLE = {type(None), bool, int, float, str}
_known_settings = lru_cache(64, typed=True)(settings_of)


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
    require(valid, "random_state", random_state, "None, a whole number from 0 up or a generator")
    return np.random.default_rng(random_state or 0)


def _progress_of(verbose: Any) -> Any:
    require(is_count(verbose), "verbose", verbose, "a whole number, 0 or more")
    return _show_progress if verbose else None


def _show_progress(iteration: int, cost: float) -> None:
    print(f"iteration {iteration:4d}   cost {cost:.10g}", file=sys.stderr, flush=True)


class Estimator(Saving):
    """A fit is `_read`, then `_problem`, some solving, and `_keep_fit`."""

    _task: str
    _model: Model
    _options: dict[str, Any]  # what the settings of the last fit were made from
    _formula: BoundFormula | None = None
    _offset_column: str | None = None
    _held_offset: Any = None  # stands in for the offset that a scorer cannot pass

    coef_: Any = Coefficients()
    intercept_: Any

    def __init_subclass__(cls, **options: Any) -> None:
        """Give skl2onnx a converter, now or when it is imported."""
        super().__init_subclass__(**options)
        if cls.__module__.startswith("ogive."):  # a user's subclass may predict otherwise
            register_post_import_hook(
                lambda _: import_module("ogive.export.converter").register(cls), "skl2onnx"
            )

    def _store(self, parameters: dict[str, Any]) -> None:
        """Keep a constructor's arguments under their own names, as scikit-learn requires."""
        self.__dict__.update(parameters)
        del self.__dict__["self"]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags

    def _given(
        self, X: Any, y: Any, sample_weight: Any, offset: Any, groups: Any = None
    ) -> Records:
        return Records(frames.collected(X), y, sample_weight, offset, groups)

    def _read(self, given: Records, **changes: Any) -> "Request":
        """The settings come from the parameters that the engine knows by the same name."""
        options = {name: value for name, value in vars(self).items() if name in OPTIONS} | changes
        make = _known_settings if _SIMPLE.issuperset(map(type, options.values())) else settings_of
        settings = make(progress=_progress_of(getattr(self, "verbose", 0)), **options)
        bound = None
        if self.formula is not None:
            bound, formula = bind(self.formula, given)
            settings = settings.with_formula(formula)
        if given.y is None and not _has_outcome(settings):
            raise errors.InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        return Request(given, settings, options, bound)

    def _problem(self, request: "Request") -> Problem:
        given, settings = request.given, request.settings
        if given.y is None or not _has_outcome(settings):
            return problem_of(given, self._task, settings)
        # Searches and calibration need y as well, and would judge the model by another outcome.
        problem = problem_of(replace(given, y=None), self._task, settings)
        named = isinstance(given.y, str)
        if not (named or are_same(outcomes(problem.dataset)[0], gathered(given.y))):
            raise two_outcomes(settings.encoding.formula)  # type: ignore[arg-type]
        return problem

    def _keep_fit(self, request: "Request", problem: Problem, fit: Fit, **chosen: Any) -> None:
        """`chosen` has the settings that a search found."""
        given = request.given
        self._variation = Variation.of(problem, fit.model)
        self._options = request.options | chosen
        self._trained_on = {
            "rows": problem.n_rows,
            "sample_weight": given.weight is not None,
            "offset": given.offset is not None,
            "groups": given.group if isinstance(given.group, str) else given.group is not None,
        }
        self._keep(fit.model)
        self._keep_columns(request, fit.model)
        self.history_, self.converged_ = fit.history, fit.warning is None

    def _keep_columns(self, request: "Request", model: Model) -> None:
        """These are X's columns, even where a formula uses only some of them."""
        offset = request.given.offset
        self._formula, self._offset_column = (
            request.formula,
            offset if isinstance(offset, str) else None,
        )
        names: Any = model.schema.input_names
        if names is not None and request.formula is not None:
            names = request.formula.columns
        self.n_features_in_ = model.schema.n_inputs if names is None else len(names)
        if names and (request.formula is not None or _has_text_labels(request.given.X)):
            self.feature_names_in_ = np.array(names, object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _keep(self, model: Model) -> None:
        model.title = type(self).__name__
        self._model = model

    @property
    def _chosen(self) -> Settings:
        """What fits this model again."""
        settings = settings_of(**self._options)
        return settings if self._formula is None else settings.with_formula(self._formula.parse())

    def _fitted(self) -> Model:
        if "_model" not in vars(self):
            raise sklearn.exceptions.NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        return self._model

    @property
    def model_(self) -> Model:
        """The `ogive.Model` inside, with any change that was made to `coef_` or `intercept_`."""
        own = vars(self)
        if "_model" not in own and {"coef_", "intercept_", "classes_"} <= own.keys():
            return _by_hand(own["coef_"], self.intercept_, self.classes_)
        model = self._fitted()
        if model.layers or (own["coef_"] is model.coef and self.intercept_ is model.intercept):
            return model
        coef = own["coef_"]
        coef = np.atleast_2d(coef.toarray() if hasattr(coef, "toarray") else coef)
        intercept = np.zeros(len(coef)) + self.intercept_
        return model.with_coefficients(self._signed(coef), self._signed(intercept))

    def _signed(self, values: Any) -> Any:
        """Coefficients or margins of the model as those of the estimator, or the reverse."""
        return values

    @property
    def coef_names_(self) -> list[str]:
        """A name for each column of `coef_`."""
        return self._fitted().names

    @property
    def feature_importances_(self) -> Array:
        """Each input column's share of the linear predictor's spread, which has no unit."""
        model = self._fitted()
        found = self._variation.importances(self.model_)
        if self._formula is None or not hasattr(self, "feature_names_in_"):
            return found
        by_name = dict(zip(model.schema.inputs, found, strict=True))
        return np.array([by_name.get(name, 0.0) for name in self.feature_names_in_])

    def _ask(self, method: str, X: Any, offset: Any) -> Any:
        """Call one of the model's methods."""
        model, offset = self.model_, self._held_offset if offset is None else offset
        if self._formula is not None and hasattr(self, "feature_names_in_"):
            X = frames.collected(X)
            if not frames.is_frame(X):  # it has every column, and the model knows only some
                every = Schema(self.n_features_in_, tuple(self.feature_names_in_))
                X = every.table(X, type(self).__name__)
        if offset is None and self._offset_column is not None:
            X = frames.collected(X)
            if has_columns(X, [self._offset_column]):
                offset = self._offset_column
            else:
                warn_of_absence(self._offset_column)
        if isinstance(offset, str):
            model, offset = with_offset_column(model, offset), None
        return getattr(model, method)(X, offset)

    def _scored(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
        """X, with y and the weights as values on the host."""
        X = frames.collected(X)
        if is_dask(X):
            from ogive.data.sources.dask import computed_together

            X, y, sample_weight = computed_together(X, y, sample_weight)
        named = isinstance(y, str) or isinstance(sample_weight, str)
        if self._formula is None and not (y is None or named):
            return X, gathered(y), gathered(sample_weight)
        return X, *true_outcomes(Records(X, y, sample_weight), self._reader, any_order=True)

    @property
    def _reader(self) -> Reader:
        """Reads new rows as the fit read its own."""
        self._fitted()
        return Reader(self._task, self._chosen.encoding)


@dataclass(frozen=True)
class Request:
    """One call of `fit`. The estimator is not changed until the fit has succeeded."""

    given: Records
    settings: Settings
    options: dict[str, Any]
    formula: BoundFormula | None


def _has_outcome(settings: Settings) -> bool:
    formula = settings.encoding.formula
    return formula is not None and bool(formula.outcomes)


def _has_text_labels(X: Any) -> bool:
    """scikit-learn gives names only to columns whose labels are text."""
    if not hasattr(X, "iloc") or X.columns.dtype.type is str:
        return True
    return any(isinstance(label, str) for label in X.columns)


def _by_hand(coef: Any, intercept: Any, classes: Any) -> Model:
    """For coefficients that were assigned to an estimator, and not fitted."""
    coef = np.atleast_2d(np.asarray(coef, float))
    family = LOGIT if len(coef) == 1 else MULTINOMIAL
    return Model(
        family, Schema(coef.shape[1]), coef, np.zeros(len(coef)) + intercept, np.asarray(classes)
    )
