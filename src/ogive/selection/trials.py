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
from ogive.selection.quality import Predictions, capped_losses
from ogive.types import Array

# Logits this near the optimum's leave a mean loss right to about five digits.
SCORING_TOL = 1e-2
# Makes something whose fit(C, l1_ratio) gives a `Fit`.
Method = Callable[[Problem], Any]
PATH: Method = partial(Fitter, continues=True)


class Trial:
    """One fold: its problem, and its held-out rows in that problem's encoding."""

    def __init__(self, fold: Fold, whole: Problem, method: Method, tol: float) -> None:
        targets, settings = whole.targets, whole.settings
        if settings.encoding.unseen == "error":  # a rare level is bound to be new to some fold
            settings = replace(settings, encoding=replace(settings.encoding, unseen="mean"))
        if method is PATH and tol > settings.tol:
            settings = replace(settings, tol=tol)
        if targets.factors is not None:  # "balanced" means the same in every fold
            settings = replace(
                settings,
                class_weight=dict(zip(targets.classes.tolist(), targets.factors, strict=True)),
            )
        self.targets, self.problem = targets, Problem(fold.train, settings, whole)
        self.fold = fold.scoring(~extrapolated(self.problem, fold.held))
        self.n_extrapolated = len(fold.held) - len(self.fold.held)
        self.fitter = method(self.problem)

    @cached_property
    def features(self) -> Any:
        return features_of(self.problem.schema, self.fold.held)

    @cached_property
    def y(self) -> Array:
        y = self.fold.held.y
        return y.among(self.targets.classes) if isinstance(y, Labels) else y

    @property
    def is_known(self) -> Array:
        """Which held-out rows are of a class that the training rows have."""
        if not isinstance(self.fold.held.y, Labels):
            return np.ones(len(self.y), bool)
        return (self.problem.targets.totals > 0)[self.y]

    @cached_property
    def weight(self) -> Array:
        """A class that the training rows lack says nothing about the penalty, so it has none."""
        weight = self.fold.held.weight
        return self.is_known * (1.0 if weight is None else weight)

    def linear_predictor(self, model: Model) -> Array:
        return model.linear_predictor(self.features, self.fold.held.offset)


Scorer = Callable[[Model, Trial], float]  # higher is better


def default_score(model: Model, trial: Trial) -> float:
    """Minus the mean loss, weighted as the fit is."""
    factors = trial.targets.factors
    weight = trial.weight if factors is None else trial.weight * factors[trial.y]
    if not weight.any():
        return np.nan
    return -float(
        weight @ capped_losses(model.family, trial.linear_predictor(model), trial.y) / weight.sum()
    )


def log_loss_score(model: Model, trial: Trial) -> float:
    """scikit-learn's "neg_log_loss", which ignores class weights."""
    losses = capped_losses(model.family, trial.linear_predictor(model), trial.y)
    return -float(np.average(losses, weights=trial.fold.held.weight))


def accuracy_score(model: Model, trial: Trial) -> float:
    right = model.family.choices(trial.linear_predictor(model), model.threshold) == trial.y
    return float(np.average(right, weights=trial.fold.held.weight))


def auc_score(model: Model, trial: Trial) -> float:
    return Predictions(model, trial.linear_predictor(model), trial.y, trial.weight).auc()


# scikit-learn's own scorers check their input anew for each fit, which can take longer than it.
NAMED_SCORES = {"neg_log_loss": log_loss_score, "accuracy": accuracy_score, "roc_auc": auc_score}


def trials_of(
    problem: Problem, folds: Sequence[Fold], method: Method = PATH, tol: float = 0.0
) -> list[Trial | None]:
    """None stands for a fold that has only one class to learn from."""

    def trial(fold: Fold) -> Trial | None:
        try:
            return Trial(fold, problem, method, tol)
        except OneClassError:
            return None

    trials = problem.source.each(trial, folds)
    if not any(trials):
        raise OneClassError("No fold has two classes to learn from. Use more rows, or give C.")
    return trials
