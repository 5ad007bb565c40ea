"""One fold made ready to fit, and the scores of a model on its held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ogive.data.labels import Labels
from ogive.fitting.batches import features_of
from ogive.fitting.fitter import Fitter
from ogive.fitting.problem import Problem
from ogive.fitting.targets import OneClassError
from ogive.model.model import Model
from ogive.selection.extrapolation import extrapolated
from ogive.selection.folds import Fold
from ogive.selection.quality import Predictions
from ogive.types import Array

# A linear predictor this near the optimum's leaves a mean loss right to about five digits.
SCORING_TOL = 1e-2
# Makes something whose fit(C, l1_ratio) gives a `Fit`.
FitterFactory = Callable[[Problem], Any]
PATH_FITTER: FitterFactory = partial(Fitter, continues=True)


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
        self.targets, self.problem = targets, Problem(fold.train, settings, whole)
        scored = fold.scoring(~extrapolated(self.problem, fold.held))
        self.held, self.rows = scored.held, scored.rows
        self.n_extrapolated = len(fold.held) - len(self.held)
        self.fitter = make_fitter(self.problem)

    @cached_property
    def features(self) -> Any:
        return features_of(self.problem.schema, self.held)

    @cached_property
    def y(self) -> Array:
        y = self.held.y
        return y.among(self.targets.classes) if isinstance(y, Labels) else y

    @property
    def is_known(self) -> Array:
        """Which held-out rows are of a class that the training rows have."""
        if not isinstance(self.held.y, Labels):
            return np.ones(len(self.y), bool)
        return (self.problem.targets.totals > 0)[self.y]

    @cached_property
    def weight(self) -> Array:
        """A class that the training rows lack says nothing about the penalty, so it has none."""
        return self.is_known * (1.0 if self.held.weight is None else self.held.weight)

    def predictions(self, model: Model) -> Predictions:
        z = model.linear_predictor(self.features, self.held.offset)
        return Predictions(model, z, self.y, self.weight)


FoldScorer = Callable[[Model, FoldProblem], float]  # higher is better


def default_score(model: Model, fold: FoldProblem) -> float:
    """Minus the mean loss, weighted as the fit is."""
    factors = fold.targets.factors
    weight = fold.weight if factors is None else fold.weight * factors[fold.y]
    if not weight.any():
        return np.nan
    return -float(weight @ fold.predictions(model).losses / weight.sum())


def log_loss_score(model: Model, fold: FoldProblem) -> float:
    """scikit-learn's "neg_log_loss", which ignores class weights."""
    return -float(np.average(fold.predictions(model).losses, weights=fold.held.weight))


def accuracy_score(model: Model, fold: FoldProblem) -> float:
    right = model.family.choices(fold.predictions(model).z, model.threshold) == fold.y
    return float(np.average(right, weights=fold.held.weight))


def auc_score(model: Model, fold: FoldProblem) -> float:
    return fold.predictions(model).auc()


# scikit-learn's own scorers check their input anew for each fit, which can take longer than it.
NAMED_SCORES = {"neg_log_loss": log_loss_score, "accuracy": accuracy_score, "roc_auc": auc_score}


def fold_problems(
    whole: Problem, folds: Sequence[Fold], make_fitter: FitterFactory, tol: float = 0.0
) -> list[FoldProblem | None]:
    """None stands for a fold that has only one class to learn from."""

    def prepared(fold: Fold) -> FoldProblem | None:
        try:
            return FoldProblem(fold, whole, make_fitter, tol)
        except OneClassError:
            return None

    found = whole.source.each(prepared, folds)
    if not any(found):
        raise OneClassError("No fold has two classes to learn from. Use more rows, or give C.")
    return found
