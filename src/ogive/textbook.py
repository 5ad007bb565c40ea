"""The lectures' functions, in θ, α and λ, over the same engine as every other fit.

X includes the column of ones, and θ₀ is never penalised. For m rows,

    logistic:  J = mean log loss + λ/(2m)·Σⱼ₌₁ θⱼ²
    linear:    J = Σ(Xθ − y)²/(2m) + λ/(2m)·Σⱼ₌₁ θⱼ²
"""

import warnings
from typing import Any

import numpy as np

from ogive.checks import is_count, is_number, require
from ogive.data.arrays import as_matrix, as_row_values, explain_bad_values, on_host
from ogive.data.batch import Batch
from ogive.data.blocks.centring import as_block
from ogive.data.frames import table_of_array
from ogive.data.records import Records
from ogive.data.sources.source import MemorySource
from ogive.data.threads import computing
from ogive.errors import InputError
from ogive.families import GAUSSIAN, logit
from ogive.features.column_statistics import column_statistics
from ogive.features.encoding import learn_schema
from ogive.fitting.convergence import too_fast
from ogive.fitting.fitter import Fitter
from ogive.fitting.problem import problem_of
from ogive.fitting.settings import encoding_of, family_of, settings_of
from ogive.objective.objective import Objective, Point
from ogive.penalties.penalty import Penalty
from ogive.solvers.classic.fixed_rate import FixedRateSolver
from ogive.solvers.result import Control, Status
from ogive.types import Array

__all__ = ["cost", "gradient", "gradient_descent", "map_features", "normal_equation", "sigmoid"]


def sigmoid(z: Any) -> Any:
    """1 / (1 + e⁻ᶻ), for a number or an array."""
    return logit.sigmoid(np.asarray(on_host(z), float))


def cost(theta: Any, X: Any, y: Any, lam: float = 0.0, model: str = "logistic") -> float:
    """J(θ)."""
    point, m = _evaluate(theta, X, y, lam, model)
    return point.value / m


def gradient(theta: Any, X: Any, y: Any, lam: float = 0.0, model: str = "logistic") -> Array:
    """∇J(θ), in the shape of θ."""
    point, m = _evaluate(theta, X, y, lam, model)
    return (point.gradient[0, 1:] / m).reshape(np.shape(on_host(theta)))


def gradient_descent(
    X: Any,
    y: Any,
    alpha: float = 0.01,
    iterations: int = 1500,
    lam: float = 0.0,
    model: str = "logistic",
    theta: Any = None,
) -> tuple[Array, Array]:
    """Repeat θ ← θ − α·∇J, from zero or `theta`.

    Returns θ, and the cost at the start and after each step. If the cost blows up, it stops with a
    warning that suggests a smaller α.
    """
    require(is_number(alpha, 1e-300, 1e300), "alpha", alpha, "above 0")
    require(is_count(iterations), "iterations", iterations, "a whole number >= 0")
    with computing():
        objective = _objective(X, y, lam, model)
        solver = FixedRateSolver(alpha, np.zeros(objective.source.width - 1), 1.0, None)
        start = None if theta is None else _as_theta(theta, objective)
        solution = solver.solve(objective, Control(max_iter=iterations), start)
    if solution.status is Status.DIVERGED:
        warnings.warn(too_fast(alpha, solution), stacklevel=2)
    return solution.theta[0, 1:], np.array(solution.history)


def normal_equation(X: Any, y: Any, lam: float = 0.0) -> Array:
    """θ = (XᵀX + λ·L)⁻¹·Xᵀy, where L is the identity with its first entry zero."""
    X = as_matrix(on_host(X))
    ones = isinstance(X, np.ndarray) and X.shape[1] > 1 and (X[:, 0] == 1).all()
    factors = None if ones else _penalised(X.shape[1], 1.0)
    settings = settings_of(fit_intercept=bool(ones), penalty_factor=factors)
    with computing():
        problem = problem_of(Records(X[:, 1:] if ones else X, _flat(y)), GAUSSIAN, settings)
        model = Fitter(problem).fit(1 / lam if _checked(lam) else np.inf, 0.0).model
    return np.r_[model.intercept[: int(ones)], model.coef[0]]


def map_features(x1: Any, x2: Any = None, degree: int = 6) -> Array:
    """1, x₁, x₂, x₁², x₁x₂, x₂², … up to the degree. x₁ alone may be a matrix of any columns."""
    x1, x2 = on_host(x1), on_host(x2)
    if x2 is not None and np.ndim(x2) == 0 and np.ndim(x1) > 0:
        x2, degree = None, x2
    X = as_matrix(np.column_stack([x1] if x2 is None else [x1, x2]))
    table = table_of_array(X, [f"x{j}" for j in range(X.shape[1])])
    schema = learn_schema(
        table, column_statistics(table, None, (), ()), encoding_of(degree), len(X), True, True
    )
    return np.column_stack([np.ones(len(X)), schema.design(table).numbers])


def _checked(lam: float) -> float:
    require(is_number(lam, 0, 1e300), "lam", lam, "0 or more")
    return lam


def _flat(y: Any) -> Any:
    y = on_host(y)
    return np.ravel(y) if np.shape(y)[1:] == (1,) else y


def _penalised(columns: int, lam: float) -> Array:
    return lam * (np.arange(columns) > 0)


def _objective(X: Any, y: Any, lam: float, model: str) -> Objective:
    """The engine's own constant is off, since X has the column of ones."""
    X, family = as_matrix(on_host(X)), family_of(model)
    y, block = as_row_values(_flat(y), X.shape[0], "y"), as_block(X, intercept=False)
    if family.has_classes and not (y.min() >= 0 and y.max() <= 1):
        raise InputError("For model='logistic', y must be 0 or 1. For numbers, use model='linear'.")
    if not np.isfinite(X.sum()):
        explain_bad_values(X, [f"x{j}" for j in range(X.shape[1])])
    penalty = Penalty.ridge(_penalised(X.shape[1], _checked(lam)), block.width, 0.0)
    source = MemorySource(Batch(block, y))
    return Objective(source, family.loss(), penalty, len(y), np.zeros((1, block.width)))


def _as_theta(theta: Any, objective: Objective) -> Array:
    theta = on_host(theta)
    if np.size(theta) != (columns := objective.source.width - 1):
        raise InputError(
            f"theta has {np.size(theta)} values, but X has {columns} columns. "
            "X must include the column of ones."
        )
    return np.r_[0.0, np.ravel(theta)][None]


def _evaluate(theta: Any, X: Any, y: Any, lam: float, model: str) -> tuple[Point, float]:
    with computing():
        objective = _objective(X, y, lam, model)
        return objective.evaluate(_as_theta(theta, objective)), objective.total_weight
