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
from ogive.data.arrays import is_dask, is_foreign
from ogive.data.records import Records
from ogive.estimators.coefficients import Coefficients
from ogive.estimators.compatibility import PARAMETERS, checked_settings
from ogive.estimators.explaining import Explanations
from ogive.estimators.formulas import BoundFormula, bind
from ogive.estimators.importances import Variation
from ogive.estimators.saving import Saving
from ogive.families import Family
from ogive.features.schema import Schema
from ogive.fitting import outcomes
from ogive.fitting.fitter import Fit
from ogive.fitting.offsets import warn_of_absence, with_offset_column
from ogive.fitting.outcomes import gathered
from ogive.fitting.problem import Problem, problem_of
from ogive.fitting.reading import Reader
from ogive.fitting.settings import IMMUTABLE, Settings
from ogive.model.model import Model
from ogive.types import Array

_known_settings = lru_cache(64, typed=True)(checked_settings)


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
    valid = isinstance(random_state, np.random.Generator | None) or is_count(random_state)
    require(valid, "random_state", random_state, "None, a whole number from 0 up or a generator")
    return np.random.default_rng(random_state or 0)


def _show_progress(iteration: int, cost: float) -> None:
    print(f"iteration {iteration:4d}   cost {cost:.10g}", file=sys.stderr, flush=True)


class Estimator(Explanations, Saving):
    """A fit is `_read`, then `_problem`, some solving, and `_keep_fit`."""

    _family: Family  # as it is asked for, before the classes are counted
    _their_solvers: tuple[str, ...] = ()  # scikit-learn's names, which mean "auto"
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

    def _read(
        self, X: Any, y: Any, weight: Any, offset: Any, groups: Any = None, **changes: Any
    ) -> Request:
        """The settings come from the parameters that the engine knows by the same name."""
        if self._family.has_classes and not (type(y) is np.ndarray and y.ndim == 1):
            y = _as_vector(y)
        given = Records(frames.collected(X), y, weight, offset, groups)
        names = PARAMETERS.intersection(vars(self))
        options = dict(zip(names, map(vars(self).get, names), strict=True)) | changes
        are_simple = IMMUTABLE.issuperset(map(type, options.values()))
        progress = _show_progress if options.get("verbose") else None
        make = _known_settings if are_simple else checked_settings
        settings, bound = make(self._their_solvers, progress=progress, **options), None
        if self.formula is not None:
            bound, formula = bind(self.formula, given)
            settings = settings.with_formula(formula)
        if y is None and not (bound and formula.outcomes):
            raise errors.InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        return Request(given, settings, options, bound)

    def _problem(self, request: Request) -> Problem:
        formula = request.settings.encoding.formula
        if formula is None or not formula.outcomes:
            return problem_of(request.given, self._family, request.settings)
        problem, y = self._problem_by_formula(request, formula), request.given.y
        # Searches and calibration need y as well, and would judge the model by another outcome.
        has_values = not isinstance(y, str | None)
        if has_values and not outcomes.are_same(outcomes.outcomes(problem.dataset)[0], gathered(y)):
            raise outcomes.two_outcomes(formula)
        return problem

    def _problem_by_formula(self, request: Request, formula: Any) -> Problem:
        return problem_of(replace(request.given, y=None), self._family, request.settings)

    def _keep_fit(self, request: Request, problem: Problem, fit: Fit, **chosen: Any) -> None:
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
        if problem.schema.input_names is not None:  # a bare array's fit is spared the cost
            from ogive.model.reference import quick_reference

            fit.model.reference = quick_reference(fit.model, problem.sample)
        self._keep(request, fit.model)
        self.history_, self.converged_, self.solver_ = fit.history, fit.warning is None, fit.method

    def _keep(self, request: Request, model: Model) -> None:
        """The features are X's columns, even where a formula uses only some of them."""
        model.title, offset = type(self).__name__, request.given.offset
        self._model, self._formula = model, request.formula
        self._offset_column = offset if isinstance(offset, str) else None
        self._keep_coefficients(model)
        names: Any = model.schema.input_names
        if names is not None and request.formula is not None:
            names = request.formula.columns
        self.n_features_in_ = model.schema.n_inputs if names is None else len(names)
        if names and (request.formula is not None or _has_text_labels(request.given.X)):
            self.feature_names_in_ = np.array(names, object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _keep_coefficients(self, model: Model) -> None:
        raise NotImplementedError

    @property
    def _chosen(self) -> Settings:
        """What fits this model again, whatever parameters were set since."""
        settings = checked_settings(self._their_solvers, **self._options)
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
            return self._by_hand()
        model = self._fitted()
        if model.layers or (own["coef_"] is model.coef and self.intercept_ is model.intercept):
            return model
        coef = own["coef_"]
        coef = np.atleast_2d(coef.toarray() if hasattr(coef, "toarray") else coef)
        intercept = np.zeros(len(coef)) + self.intercept_
        return model.with_coefficients(self._signed(coef), self._signed(intercept))

    def _by_hand(self) -> Model:
        """For coefficients that were assigned to a classifier, and not fitted."""
        options = {name: own for name, own in vars(self).items() if name in PARAMETERS}
        for name in ("positive", "formula"):
            own = getattr(self, name, None)
            require(own is None, name, own, "None for coefficients that are set without a fit")
        settings = checked_settings(self._their_solvers, **options | {"C": 1.0, "l1_ratio": 0.0})
        coef, classes = np.atleast_2d(np.asarray(self.coef_, float)), np.asarray(self.classes_)
        family = settings.family_for(self._family, len(classes))
        intercept = np.zeros(len(coef)) + self.intercept_
        return Model(family, Schema(coef.shape[1]), coef, intercept, classes, settings.cut)

    def _signed(self, values: Any) -> Any:
        """The model's coefficients or linear predictor as the estimator's, or the reverse."""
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
        model, X, offset = self._prepared(X, offset)
        return getattr(model, method)(X, offset)

    def _prepared(self, X: Any, offset: Any) -> tuple[Model, Any, Any]:
        """The model, with the rows and the offset as it takes them."""
        model, offset = self.model_, self._held_offset if offset is None else offset
        if self._formula is not None and hasattr(self, "feature_names_in_"):
            X = frames.collected(X)
            if not frames.is_frame(X):  # it has every column, and the model knows only some
                every = Schema(self.n_features_in_, tuple(self.feature_names_in_))
                X = every.table(X, type(self).__name__)
        if offset is None and self._offset_column is not None:
            X = frames.collected(X)
            if outcomes.has_columns(X, [self._offset_column]):
                offset = self._offset_column
            else:
                warn_of_absence(self._offset_column)
        if isinstance(offset, str):
            model, offset = with_offset_column(model, offset), None
        return model, X, offset

    def _scored(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
        """X, with y and the weights as values on the host."""
        X = frames.collected(X)
        if is_dask(X):
            from ogive.data.sources.dask import computed_together

            X, y, sample_weight = computed_together(X, y, sample_weight)
        named = isinstance(y, str) or isinstance(sample_weight, str)
        if self._formula is None and not (y is None or named):
            return X, gathered(y), gathered(sample_weight)
        given = Records(X, y, sample_weight)
        return X, *outcomes.true_outcomes(given, self._reader, any_order=True)

    @property
    def _reader(self) -> Reader:
        """Reads new rows as the fit read its own."""
        self._fitted()
        return Reader(self._family, self._chosen.encoding)


@dataclass(frozen=True)
class Request:
    """One call of `fit`. The estimator is not changed until the fit has succeeded."""

    given: Records
    settings: Settings
    options: dict[str, Any]
    formula: BoundFormula | None


def _as_vector(y: Any) -> Any:
    """A classifier's y, which scikit-learn accepts as a column too."""
    shape = getattr(y, "shape", None) or np.shape(y[:1] if isinstance(y, list) else np.asarray(y))
    if len(shape) != 2 or shape[1] != 1 or is_dask(y):
        return y
    message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
    warnings.warn(message, sklearn.exceptions.DataConversionWarning, stacklevel=4)
    return y[:, 0] if is_foreign(y) else np.ravel(y)


def _has_text_labels(X: Any) -> bool:
    """scikit-learn gives names only to columns whose labels are text."""
    if not hasattr(X, "iloc") or X.columns.dtype.type is str:
        return True
    return any(isinstance(label, str) for label in X.columns)
