"""One fold made ready to fit, and the scores of a model on its held-out rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import batched
from typing import Any

import numpy as np

from ogive.data.blocks.block import ranges
from ogive.data.labels import Labels
from ogive.data.records import Records
from ogive.fitting.batches import features_of
from ogive.fitting.fitter import Fitter
from ogive.fitting.problem import Problem
from ogive.fitting.targets import OneClassError
from ogive.model.model import Model
from ogive.selection.extrapolation import without_extrapolated
from ogive.selection.folds import Fold
from ogive.selection.quality import Predictions
from ogive.types import Array, Rows

# A linear predictor this near the optimum's leaves a mean loss right to about five digits.
SCORING_TOL = 1e-2
# Makes something whose fit(C, l1_ratio) gives a `Fit`.
FitterFactory = Callable[[Problem], Any]
PATH_FITTER: FitterFactory = partial(Fitter, continues=True)
_HELD_AT_ONCE = 500_000  # values: more held-out rows than this are encoded in turns, and not kept


class FoldProblem:
    """One fold: its problem, and its held-out rows in that problem's encoding."""

    def __init__(self, fold: Fold, whole: Problem, make_fitter: FitterFactory, tol: float) -> None:
        targets, settings = whole.targets, whole.settings
        if settings.encoding.unseen == "error":  # a rare level is bound to be new to some fold
            settings = replace(settings, encoding=replace(settings.encoding, unseen="mean"))
        if make_fitter is PATH_FITTER and tol > settings.tol:
            settings = replace(settings, tol=tol)
        if targets.factors is not None:  # "balanced" means the same in every fold
            factors = dict(zip(targets.classes.tolist(), targets.factors, strict=True))
            settings = replace(settings, class_weight=factors)
        self.targets, self.make_fitter = targets, make_fitter
        self._pose = lambda: Problem(fold.train, settings, whole)
        self._problem: Problem | None = None
        self._fitter: Any = None
        self.fold = without_extrapolated(fold, self.problem)
        self.schema, self.rows = self.problem.schema, self.fold.rows
        self.n_extrapolated = len(fold.places) - len(self.fold.places)
        y = fold.pool.y[self.fold.places]
        self.y = y.among(targets.classes) if isinstance(y, Labels) else y
        # Which held-out rows are of a class that the training rows have.
        self.is_known = np.ones(len(self.y), bool)
        if isinstance(y, Labels):
            self.is_known = (self.problem.targets.totals > 0)[self.y]

    @property
    def problem(self) -> Problem:
        self._problem = self._problem or self._pose()
        return self._problem

    @property
    def fitter(self) -> Any:
        self._fitter = self._fitter or self.make_fitter(self.problem)
        return self._fitter

    def release(self) -> None:
        """Free the weights, any design of its own and the solver, until they are next needed."""
        self._problem = self._fitter = None

    @cached_property
    def held(self) -> Records:
        """A copy of the rows, for a scorer that needs them whole."""
        return self.fold.held

    def some_held(self, which: Rows) -> Records:
        return self.fold.pool[self.fold.places[which]]

    @property
    def given_weight(self) -> Array | None:
        weight = self.fold.pool.weight
        return None if weight is None else weight[self.fold.places]

    @property
    def weight(self) -> Array:
        """A class that the training rows lack says nothing about the penalty, so it has none."""
        return self.is_known * (1.0 if (given := self.given_weight) is None else given)

    @property
    def fitting_weight(self) -> Array:
        """With the class weights too."""
        factors = self.targets.factors
        return self.weight if factors is None else self.weight * factors[self.y]

    def predictions(self, models: Sequence[Model]) -> Iterator[Predictions]:
        """Those of each model. They share the work of gathering and encoding the rows."""
        tiles = ranges(len(self.y), _HELD_AT_ONCE // self._values_in_a_row)
        # A batch's linear predictors take no more room than the rows would.
        for some in batched(models, self._values_in_a_row // len(models[0].coef) + 1, strict=False):
            parts = []
            for features, offset in map(self._encoded, tiles) if tiles[1:] else [self._kept]:
                parts.append([model.linear_predictor(features, offset) for model in some])
            for model, z in zip(some, zip(*parts, strict=True), strict=True):
                yield Predictions(model, np.concatenate(z), self.y, self.weight)

    @property
    def _values_in_a_row(self) -> int:
        X = self.fold.pool.X
        stored = X.nnz // X.shape[0] if hasattr(X, "nnz") else self.schema.n_numeric
        return min(1 + stored + len(self.schema.factors), _HELD_AT_ONCE // 16)

    def _encoded(self, which: Rows) -> tuple[Any, Array | None]:
        held = self.some_held(which)
        return features_of(self.schema, held), held.offset

    @cached_property
    def _kept(self) -> tuple[Any, Array | None]:
        return self._encoded(slice(None))


FoldScorer = Callable[[Model, FoldProblem], float]  # higher is better


@dataclass(frozen=True)
class Score:
    """A `FoldScorer` of our own, which needs only the predictions and is safe on threads."""

    of: Callable[[Predictions, FoldProblem], float]

    def __call__(self, model: Model, fold: FoldProblem) -> float:
        return self.each([model], fold)[0]

    def each(self, models: Sequence[Model], fold: FoldProblem) -> list[float]:
        return [self.of(found, fold) for found in fold.predictions(models)]


@Score
def default_score(found: Predictions, fold: FoldProblem) -> float:
    """Minus the mean loss, weighted as the fit is."""
    weight = fold.fitting_weight
    return -float(weight @ found.losses / weight.sum()) if weight.any() else np.nan


@Score
def log_loss_score(found: Predictions, fold: FoldProblem) -> float:
    """scikit-learn's "neg_log_loss", which ignores class weights."""
    return -float(np.average(found.losses, weights=fold.given_weight))


@Score
def accuracy_score(found: Predictions, fold: FoldProblem) -> float:
    right = found.model.family.choices(found.z, found.model.threshold) == found.y
    return float(np.average(right, weights=fold.given_weight))


@Score
def auc_score(found: Predictions, fold: FoldProblem) -> float:
    return found.auc()


# scikit-learn's own scorers check their input anew for each fit, which can take longer than it.
NAMED_SCORES = {"neg_log_loss": log_loss_score, "accuracy": accuracy_score, "roc_auc": auc_score}


def fold_problem(
    fold: Fold, whole: Problem, make_fitter: FitterFactory, tol: float = 0.0
) -> FoldProblem | None:
    """None stands for a fold that has only one class to learn from."""
    try:
        return FoldProblem(fold, whole, make_fitter, tol)
    except OneClassError:
        return None


def require_some(folds: Iterable[FoldProblem | None]) -> list[FoldProblem]:
    if not (found := list(filter(None, folds))):
        raise OneClassError("No fold has two classes to learn from. Use more rows, or give C.")
    return found
