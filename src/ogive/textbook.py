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
    """The logistic function, 1 / (1 + e⁻ᶻ), which does not overflow.

    Parameters
    ----------
    z : float or array
        Log odds.

    Returns
    -------
    float or ndarray
        Probabilities, in the shape of z.

    Examples
    --------
    >>> ogive.textbook.sigmoid([-1000, 0, 1]).round(3).tolist()
    [0.0, 0.5, 0.731]
    """
    return logit.sigmoid(np.asarray(on_host(z), float))


def cost(theta: Any, X: Any, y: Any, lam: float = 0.0, model: str = "logistic") -> float:
    """The cost J(θ): the mean log loss or half the mean squared error, plus λ/(2m)·Σⱼ₌₁ θⱼ².

    Parameters
    ----------
    theta : array of n + 1 values
        θ, with the intercept first.
    X : array of shape (m, n + 1)
        The features, with the column of ones first.
    y : array of shape (m,) or (m, 1)
        The outcomes. For "logistic" they are from 0 to 1.
    lam : float, default 0
        λ, the strength of the penalty on all of θ but θ₀.
    model : {"logistic", "linear"}, default "logistic"
        Whether the hypothesis h is sigmoid(Xθ) or Xθ.

    Returns
    -------
    float
        J(θ).

    Raises
    ------
    InputError
        If the shapes disagree, a value is not finite, or an argument is out of range.

    Examples
    --------
    >>> X, y = [[1, 0], [1, 1], [1, 2], [1, 3]], [0, 1, 0, 1]
    >>> print(round(ogive.textbook.cost([0, 0], X, y), 4))  # log 2
    0.6931
    """
    point, m = _evaluate(theta, X, y, lam, model)
    return point.value / m


def gradient(theta: Any, X: Any, y: Any, lam: float = 0.0, model: str = "logistic") -> Array:
    """The gradient of `cost`: Xᵀ(h − y)/m, plus λ·θⱼ/m for each j above 0.

    Parameters
    ----------
    theta : array of n + 1 values
        θ, with the intercept first.
    X : array of shape (m, n + 1)
        The features, with the column of ones first.
    y : array of shape (m,) or (m, 1)
        The outcomes. For "logistic" they are from 0 to 1.
    lam : float, default 0
        λ, the strength of the penalty on all of θ but θ₀.
    model : {"logistic", "linear"}, default "logistic"
        Whether the hypothesis h is sigmoid(Xθ) or Xθ.

    Returns
    -------
    ndarray
        ∇J(θ), in the shape of θ.

    Raises
    ------
    InputError
        If the shapes disagree, a value is not finite, or an argument is out of range.

    Examples
    --------
    >>> X, y = [[1, 0], [1, 1], [1, 2], [1, 3]], [0, 1, 0, 1]
    >>> ogive.textbook.gradient([0, 0], X, y).round(4).tolist()
    [0.0, -0.25]
    """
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
    """Batch gradient descent on `cost`: repeat θ ← θ − α·∇J(θ).

    If the cost blows up, it stops with a `ConvergenceWarning` that suggests a smaller α.

    Parameters
    ----------
    X : array of shape (m, n + 1)
        The features, with the column of ones first.
    y : array of shape (m,) or (m, 1)
        The outcomes. For "logistic" they are from 0 to 1.
    alpha : float, default 0.01
        α, the learning rate.
    iterations : int, default 1500
        How many steps to take.
    lam : float, default 0
        λ, the strength of the penalty on all of θ but θ₀.
    model : {"logistic", "linear"}, default "logistic"
        Whether the hypothesis h is sigmoid(Xθ) or Xθ.
    theta : array of n + 1 values, optional
        Where to start. By default that is zero.

    Returns
    -------
    theta : ndarray of shape (n + 1,)
        θ after the last step.
    history : ndarray
        The cost at the start and after each step.

    Raises
    ------
    InputError
        If the shapes disagree, a value is not finite, or an argument is out of range.

    References
    ----------
    Boyd and Vandenberghe (2004). Convex Optimization, section 9.3. Cambridge University Press.

    Examples
    --------
    >>> X, y = [[1, 0], [1, 1], [1, 2], [1, 3]], [0, 1, 0, 1]
    >>> theta, history = ogive.textbook.gradient_descent(X, y, alpha=1, iterations=500)
    >>> theta.round(2).tolist(), history[[0, -1]].round(3).tolist()
    ([-1.36, 0.91], [0.693, 0.587])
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
    """Linear regression's θ = (XᵀX + λ·L)⁻¹·Xᵀy, where L is the identity with its first entry zero.

    The inverse is never formed, so X's columns may be nearly or exactly dependent.

    Parameters
    ----------
    X : array of shape (m, n + 1)
        The features, with the column of ones first.
    y : array of shape (m,) or (m, 1)
        The outcomes.
    lam : float, default 0
        λ, the strength of the penalty on all of θ but θ₀.

    Returns
    -------
    ndarray of shape (n + 1,)
        The θ that minimises the linear `cost`.

    Raises
    ------
    InputError
        If the shapes disagree, a value is not finite, or an argument is out of range.

    References
    ----------
    Hoerl and Kennard (1970). Ridge regression: biased estimation for nonorthogonal problems.
    Technometrics 12, 55-67.

    Examples
    --------
    >>> ogive.textbook.normal_equation([[1, 0], [1, 1], [1, 2]], [1, 3, 5]).round(6).tolist()
    [1.0, 2.0]
    """
    X = as_matrix(on_host(X))
    ones = isinstance(X, np.ndarray) and X.shape[1] > 1 and (X[:, 0] == 1).all()
    factors = None if ones else _penalised(X.shape[1], 1.0)
    settings = settings_of(fit_intercept=bool(ones), penalty_factor=factors)
    with computing():
        problem = problem_of(Records(X[:, 1:] if ones else X, _flat(y)), GAUSSIAN, settings)
        model = Fitter(problem).fit(1 / lam if _checked(lam) else np.inf, 0.0).model
    return np.r_[model.intercept[: int(ones)], model.coef[0]]


def map_features(x1: Any, x2: Any = None, degree: int = 6) -> Array:
    """Polynomial features: 1, x₁, x₂, x₁², x₁x₂, x₂², … up to the degree.

    Parameters
    ----------
    x1 : float or array of shape (m,) or (m, n)
        The first feature, or a matrix of any number of features.
    x2 : float or array of shape (m,), optional
        The second feature. One number after an array is the degree, as in ``map_features(X, 3)``.
    degree : int, default 6
        The highest total degree of a product.

    Returns
    -------
    ndarray of shape (m, columns)
        The column of ones, and then the products by rising degree.

    Raises
    ------
    InputError
        If a value is missing, the degree is not a whole number above 0, or the result is too large.

    Examples
    --------
    >>> ogive.textbook.map_features([2], [3], degree=2).tolist()
    [[1.0, 2.0, 3.0, 4.0, 6.0, 9.0]]
    """
    x1, x2 = on_host(x1), on_host(x2)
    if x2 is not None and np.ndim(x2) == 0 and np.ndim(x1) > 0:
        x2, degree = None, x2
    X = as_matrix(np.column_stack([x1] if x2 is None else [x1, x2]))
    table = table_of_array(X, [f"x{j}" for j in range(X.shape[1])])
    statistics = column_statistics(table, None, (), ())
    schema = learn_schema(table, statistics, encoding_of(degree), penalised=True, intercept=True)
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
