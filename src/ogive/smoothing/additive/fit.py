"""Fit an additive model: first the curves, then the pairs that their residuals call for."""

from dataclasses import dataclass

import numpy as np

from ogive.checks import require
from ogive.errors import ConvergenceWarning, InputError, Message
from ogive.fitting.convergence import OVERFLOW
from ogive.fitting.dataset import Dataset
from ogive.fitting.settings import Settings
from ogive.model.model import Model
from ogive.smoothing.additive import stages, tuning
from ogive.smoothing.additive.directions import warn_of_directions
from ogive.smoothing.additive.problem import AdditiveProblem
from ogive.smoothing.additive.shapes import additive_model
from ogive.smoothing.additive.structure import Structure
from ogive.solvers.result import Control, Solution, Status
from ogive.types import Array

# What a straight model takes, and an additive one has no use for.
_REFUSED = (
    *("l1_ratio", "fit_intercept", "solver", "multi_class", "penalty_factor"),
    *("lower_bounds", "upper_bounds", "learning_rate"),
)


@dataclass
class AdditiveFit:
    model: Model
    problem: AdditiveProblem
    history: Array  # the cost J, in the last descent
    warning: Warning | None  # why the accuracy promise does not hold
    method: str


def fit_additive(
    dataset: Dataset, settings: Settings, structure: Structure, rough: bool = False
) -> AdditiveFit:
    """Call it inside `computing`, on a dataset that was read with missing="impute".

    A `rough` fit stops short of the optimum, and only tells what a whole one would achieve.
    """
    _refuse_options(settings)
    refuse_wide(dataset.n_inputs)
    problem = AdditiveProblem(dataset, settings, structure)
    _refuse_outcomes(problem)
    control = Control(settings.tol, 2 if rough else settings.max_iter, settings.progress)
    named = structure.named_pairs(problem.schema)
    try:
        stage = stages.rescaled(stages.Stage.of(problem, problem.curves(), tuning.CURVES))
        warn_of_directions(stage)
        stage = stage if structure.bins else stages.adapted(stage)
        if named:
            stage = stages.with_named_pairs(stage, named)
        else:
            stage = stages.with_best_pairs(stage, structure.most_pairs(tuning.MOST_PAIRS))
        stage = stages.simplified(stage)
        stage = stages.in_steps(stage) if structure.bins else stage
        solution, values = stage.solved(control)
    except FloatingPointError:
        raise InputError(OVERFLOW) from None
    model = additive_model(problem, stage.objective, values, stage.learned.posterior)
    history = np.array(solution.history)
    return AdditiveFit(model, problem, history, _warning(solution), solution.method)


def _warning(solution: Solution) -> Warning | None:
    if solution.status is Status.OUT_OF_ITERATIONS:
        text = "The fit failed to converge in {} iterations. Raise `max_iter`."
        return ConvergenceWarning(Message(text, len(solution.history) - 1))
    if solution.status is not Status.CONVERGED:
        return ConvergenceWarning(
            "Rounding error stopped the fit short of the optimum. Some columns may determine the "
            "outcome exactly, or repeat each other. Drop some of them."
        )
    return None


def _refuse_options(settings: Settings) -> None:
    expected, encoding = "left out of an additive model", settings.encoding
    for name in _REFUSED:
        value, default = getattr(settings, name), getattr(Settings, name)
        require(
            value is default or (np.isscalar(value) and value == default), name, value, expected
        )
    require(encoding.degree == 1, "degree", encoding.degree, expected)
    for name in ("text", "formula", "reference"):
        require(not getattr(encoding, name), name, getattr(encoding, name), expected)


def refuse_wide(n_columns: int) -> None:
    if n_columns > tuning.MOST_COLUMNS:
        raise InputError(
            f"An additive model takes at most {tuning.MOST_COLUMNS:,} columns, and X has "
            f"{n_columns:,}. Select some of them, or fit a straight model."
        )


def _refuse_outcomes(problem: AdditiveProblem) -> None:
    if problem.family.has_classes and problem.outputs > tuning.MOST_CLASSES:
        raise InputError(
            f"An additive model takes at most {tuning.MOST_CLASSES} classes, and y has "
            f"{problem.outputs:,}. Merge some of them, or fit a straight model."
        )
    if problem.outputs > 1 and not problem.family.has_classes:
        raise InputError("An additive model has one target. Fit each by itself.")
    if problem.directions and len(problem.joint.origin) > 1:
        text = "`monotone` needs a target with two classes, and this one has {:,}. Leave it out."
        raise InputError(Message(text, problem.outputs))
