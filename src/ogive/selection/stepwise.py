"""Feature selection. A feature is an input column, so a factor's levels come and go together."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import compress
from typing import Any

import numpy as np

from ogive.checks import is_count, require, require_choice
from ogive.data.records import Records
from ogive.data.threads import computing
from ogive.errors import ConvergenceWarning, InputError, listed
from ogive.fitting.convergence import OVERFLOW, check_convergence
from ogive.fitting.fitter import Fit, Fitter
from ogive.fitting.problem import Problem, problem_of
from ogive.fitting.refitting import on_columns
from ogive.fitting.room import require_room_to_fit
from ogive.fitting.settings import family_of, settings_of
from ogive.model.model import Model
from ogive.objective.hessian import Form, HessianPlan
from ogive.objective.objective import Objective
from ogive.selection.fold_problems import PATH_FITTER, default_score, fold_problem, require_some
from ogive.selection.paths import fit_path
from ogive.selection.scheme import Scheme
from ogive.solvers.choice import automatic_solver
from ogive.solvers.curvature import invert_hessian
from ogive.solvers.result import Control, Solution, Status
from ogive.types import Array

_OF_PENALTIES = {"C", "l1_ratio", "standardize", "penalty_factor", "lower_bounds", "upper_bounds"}
_NOT_TAKEN = {*_OF_PENALTIES, "degree", "multi_class", "solver", "learning_rate"}
_MOST_RANKED = 2000  # columns

Chosen = frozenset[str]
Criterion = Callable[[Chosen], float]  # lower is better


@dataclass(frozen=True, eq=False)
class Selection:
    """The columns that `select_features` chose.

    Attributes
    ----------
    features : list of str
    support : ndarray of bool
        A flag for each input column.
    score : float
        The criterion's value for them. Lower is better.
    steps : list of (features, score)
        Each set of features on the way.
    model : ogive.Model
        The unpenalised fit on the chosen features.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 3))
    >>> y = X @ [2, -1, 0] + rng.logistic(size=200) > 0
    >>> [features for features, _ in ogive.select_features(X, y, "forward", "bic").steps]
    [[], ['x0'], ['x0', 'x1']]
    """

    features: list[str]
    support: Array  # a flag for each input column
    score: float
    steps: list[tuple[list[str], float]]
    model: Model  # unpenalised, on the chosen features

    def __repr__(self) -> str:
        return f"<ogive selection: {self.features}, score {self.score:.6g}>"


def select_features(
    X: Any,
    y: Any,
    method: str = "backward",
    criterion: str = "aic",
    *,
    model: str = "logistic",
    sample_weight: Any = None,
    cv: int = 5,
    random_state: int = 0,
    **options: Any,
) -> Selection:
    """Choose the columns for an unpenalised model. A factor is kept or dropped whole.

    Parameters
    ----------
    X, y, sample_weight
        As in an estimator's `fit`.
    method : "backward", "forward" or "lasso", default="backward"
        "lasso" scores each set of columns that appears along the standardised lasso path.
    criterion : "aic", "bic" or "cv", default="aic"
        "cv" is the mean held-out log loss or squared error.
    model : "logistic" or "linear", default="logistic"
    cv, random_state : int, default=5 and 0
        For "cv", the number of folds and the seed that shuffles them.
    **options
        `link`, `fit_intercept`, and `LogisticRegression`'s options for tables, such as `text`.

    Returns
    -------
    Selection

    Raises
    ------
    InputError
        If an option has no meaning for an unpenalised fit, or the data cannot be used as it is.

    References
    ----------
    .. [1] H. Akaike, "A new look at the statistical model identification", IEEE Transactions on
       Automatic Control 19(6), 1974.
    .. [2] G. Schwarz, "Estimating the dimension of a model", Annals of Statistics 6(2), 1978.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 3))
    >>> y = X @ [2, -1, 0] + rng.logistic(size=200) > 0
    >>> ogive.select_features(X, y, criterion="bic").features
    ['x0', 'x1']
    """
    require_choice("method", method, ("backward", "forward", "lasso"))
    require_choice("criterion", criterion, ("aic", "bic", "cv"))
    require(is_count(cv, 2), "cv", cv, "a number of folds, 2 or more")
    require(is_count(random_state), "random_state", random_state, "a whole number, 0 or more")
    for name in options.keys() & _NOT_TAKEN:
        require(False, name, options[name], "left out of feature selection")
    settings = settings_of(C=np.inf, **options)
    with computing(settings.n_jobs):
        problem = problem_of(Records(X, y, sample_weight), family_of(model), settings)
        names = problem.schema.inputs
        require_room_to_fit(problem)
        subsets = _Subsets(Control(settings.tol, settings.max_iter))
        if criterion == "cv":
            score = cache(_validated(subsets, problem, cv, random_state))
        else:
            score = cache(_information(subsets, problem, criterion))
        if method == "lasso":
            sets = _lasso_sets(problem)
        else:
            sets = _greedy(names, score, frozenset(names if method == "backward" else ()))
        best = min(sets, key=score)
        subsets.warn()
        fit = _final(subsets, problem, best)
    if fit.warning is not None:
        warnings.warn(fit.warning, stacklevel=2)
    steps = [([name for name in names if name in chosen], score(chosen)) for chosen in sets]
    features, least = steps[sets.index(best)]
    return Selection(features, np.isin(names, features), least, steps, fit.model)


def _greedy(names: list[str], score: Criterion, start: Chosen) -> list[Chosen]:
    sets = [start]
    while moves := [sets[-1] ^ {name} for name in names if (name in sets[-1]) == bool(start)]:
        if score(best := min(moves, key=score)) >= score(sets[-1]):
            break
        sets.append(best)
    return sets


def _lasso_sets(problem: Problem) -> list[Chosen]:
    settings = replace(problem.settings, C=1.0, l1_ratio=1.0, standardize=True)
    lasso = Problem(problem.dataset, settings)
    owners = [term.name for term, span in lasso.schema.spans for _ in range(span.start, span.stop)]
    supports = [np.ravel(model.coef.any(axis=0)) for model in fit_path(lasso, 100).models]
    # With nearly as many coefficients as rows, any criterion is fooled by a perfect fit.
    supports = [used for used in supports if used.sum() <= problem.n_rows / 2]
    return list(dict.fromkeys(frozenset(compress(owners, used)) for used in supports))


@dataclass
class _Subsets:
    """Fits sets of features, and remembers those whose fits fell short."""

    control: Control
    short: dict[Chosen, Status] = field(default_factory=dict)

    def fit(self, problem: Problem, chosen: Chosen) -> tuple[Solution, Array]:
        """The solution, with zeros for the other columns, and which of the design's it uses."""
        used = np.zeros(problem.schema.width, bool)
        for term, span in problem.schema.spans:
            used[span] = term.name in chosen
        used = np.r_[True, used[problem.schema.order]]
        objective = problem.joint.restricted(np.flatnonzero(used))
        try:
            solution = automatic_solver(objective).solve(objective, self.control)
        except FloatingPointError:
            problem.explain_bad_values()
            raise InputError(OVERFLOW) from None
        if solution.status is not Status.CONVERGED:
            self.short[chosen] = solution.status
        theta = np.zeros_like(problem.joint.origin)
        theta[:, used] = solution.theta
        return replace(solution, theta=theta), used

    def warn(self) -> None:
        if not self.short:
            return
        first, status = next(iter(self.short.items()))
        advice = "Drop columns that are nearly collinear or hold extreme values."
        message = (
            f"The fits of {len(self.short):,} set(s) of features stopped short of the optimum, so "
            f"their scores and the choice may be wrong. The first had {listed(sorted(first))}. "
            + ("Raise max_iter." if status is Status.OUT_OF_ITERATIONS else advice)
        )
        warnings.warn(ConvergenceWarning(message), stacklevel=3)


def _information(subsets: _Subsets, problem: Problem, criterion: str) -> Criterion:
    n = problem.joint.total_weight
    is_full = not _redundant(problem.joint, default=1)

    def score(chosen: Chosen) -> float:
        solution, used = subsets.fit(problem, chosen)
        outputs = len(solution.theta) - problem.joint.loss.sums_to_zero
        loss = solution.history[-1] * n
        size = used.sum() - 1 + problem.settings.fit_intercept
        if not is_full:
            size -= _redundant(problem.joint.restricted(np.flatnonzero(used)), default=0)
        size *= outputs
        misfit = 2 * loss  # −2·log-likelihood
        if problem.family.estimates_dispersion:  # at its own maximum, and one more parameter
            variance = max(misfit / n, 1e-20 * problem.joint.unit**2)
            misfit, size = n * (np.log(2 * np.pi * variance) + 1), size + 1
        return float(misfit + size * (2 if criterion == "aic" else np.log(n)))

    return score


def _redundant(objective: Objective, default: int) -> int:
    """How many columns the others determine, or `default` if there are too many to tell."""
    if (width := objective.source.width) > _MOST_RANKED:
        return default
    plan = HessianPlan(form=Form.SHARED)
    try:
        basis = invert_hessian(objective, objective.origin, plan).plan.basis
    except FloatingPointError:  # the fit will say which value is bad
        return default
    return 0 if basis is None else width - basis.shape[1]


def _validated(subsets: _Subsets, problem: Problem, count: int, seed: int) -> Criterion:
    made = Scheme("random", count, seed).folds(problem.dataset)
    folds = require_some(fold_problem(fold, problem, PATH_FITTER) for fold in made)

    def score(chosen: Chosen) -> float:
        models = [t.problem.model(subsets.fit(t.problem, chosen)[0].theta) for t in folds]
        return -float(np.nanmean(list(map(default_score, models, folds, strict=True))))

    return score


def _final(subsets: _Subsets, problem: Problem, chosen: Chosen) -> Fit:
    """Named columns that were not chosen are not needed to predict. An array keeps its width."""
    if problem.dataset.input_names is not None and chosen:
        return Fitter(on_columns(problem, chosen)).fit(np.inf, 0.0)
    solution, used = subsets.fit(problem, chosen)
    held = problem.joint.with_penalty(problem.joint.penalty.plus_ridge(~used))
    warning = chosen and check_convergence(held, solution, problem.schema, problem.settings)
    theta = solution.theta
    return Fit(problem.model(theta), theta, [solution.history], warning or None, solution.method)
