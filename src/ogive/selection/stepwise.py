"""Feature selection. A feature is an input column, so a factor's levels come and go together."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from ogive.checks import require, require_choice
from ogive.data.records import Records
from ogive.data.table import Table
from ogive.data.threads import computing
from ogive.errors import ConvergenceWarning, InputError, listed
from ogive.fitting.convergence import OVERFLOW, check_convergence
from ogive.fitting.fitter import Fit, Fitter, automatic_solver, problem_of
from ogive.fitting.problem import Problem
from ogive.fitting.room import require_room_to_fit
from ogive.fitting.settings import settings_of, task_of
from ogive.model.model import Model
from ogive.objective.hessian import Form, HessianPlan
from ogive.objective.objective import Objective
from ogive.penalties.penalty import Penalty
from ogive.selection.folds import stratified_folds
from ogive.selection.paths import walk
from ogive.selection.trials import default_score, trials_of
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
    """`steps` has each set of features on the way, with its score. Lower is better."""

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
    """Choose the columns for an unpenalised model.

    Parameters
    ----------
    method : "backward", "forward" or "lasso"
        "lasso" scores each set of columns that appears along the standardised lasso path.
    criterion : "aic", "bic" or "cv"
        "cv" is the mean held-out log loss or squared error over `cv` folds.
    **options
        `LogisticRegression`'s options for tables, such as `missing`, and `fit_intercept`.
    """
    require_choice("method", method, ("backward", "forward", "lasso"))
    require_choice("criterion", criterion, ("aic", "bic", "cv"))
    for name in options.keys() & _NOT_TAKEN:
        require(False, name, options[name], "left out of feature selection")
    settings = settings_of(C=np.inf, **options)
    with computing(settings.n_jobs):
        problem = problem_of(Records(X, y, sample_weight), task_of(model), settings)
        names = problem.schema.inputs
        require_room_to_fit(problem)
        subsets = _Subsets(Control(settings.tol, settings.max_iter))
        score = cache(
            _validated(subsets, problem, cv, random_state)
            if criterion == "cv"
            else _information(subsets, problem, criterion)
        )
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
    support = np.array([name in best for name in names])
    return Selection(
        [name for name in names if name in best], support, score(best), steps, fit.model
    )


def _greedy(names: list[str], score: Criterion, start: Chosen) -> list[Chosen]:
    sets = [start]
    while moves := [sets[-1] ^ {name} for name in names if (name in sets[-1]) == bool(start)]:
        if score(best := min(moves, key=score)) >= score(sets[-1]):
            break
        sets.append(best)
    return sets


def _lasso_sets(problem: Problem) -> list[Chosen]:
    lasso = Problem(
        problem.dataset, replace(problem.settings, C=1.0, l1_ratio=1.0, standardize=True)
    )
    models, spans = walk(lasso, 100).models, lasso.schema.spans
    owners = np.array(
        [term.name for term, span in spans for _ in range(span.start, span.stop)], object
    )
    supports = [model.coef.any(axis=0) for model in models]
    # With nearly as many coefficients as rows, any criterion is fooled by a perfect fit.
    return list(
        dict.fromkeys(
            frozenset(owners[used]) for used in supports if used.sum() <= problem.n_rows / 2
        )
    )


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
        mend = "Drop columns that are nearly collinear or hold extreme values."
        message = (
            f"The fits of {len(self.short):,} set(s) of features stopped short of the optimum, so "
            f"their scores and the choice may be wrong. The first had {listed(sorted(first))}. "
            + ("Raise max_iter." if status is Status.OUT_OF_ITERATIONS else mend)
        )
        warnings.warn(ConvergenceWarning(message), stacklevel=3)


def _information(subsets: _Subsets, problem: Problem, criterion: str) -> Criterion:
    n, linear = problem.joint.total_weight, problem.kind == "linear"
    is_full = not _redundant(problem.joint, default=1)

    def score(chosen: Chosen) -> float:
        solution, used = subsets.fit(problem, chosen)
        outputs = len(solution.theta) - problem.joint.loss.sums_to_zero
        loss = solution.history[-1] * n
        size = used.sum() - 1 + problem.settings.fit_intercept
        if not is_full:
            size -= _redundant(problem.joint.restricted(np.flatnonzero(used)), default=0)
        size *= outputs
        floor = 1e-20 * problem.joint.unit**2
        misfit = n * (np.log(2 * np.pi * max(2 * loss / n, floor)) + 1) if linear else 2 * loss
        return float(misfit + (size + linear) * (2 if criterion == "aic" else np.log(n)))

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
    trials = [
        trial
        for trial in trials_of(problem, stratified_folds(problem.dataset, count, seed))
        if trial
    ]

    def score(chosen: Chosen) -> float:
        models = [t.problem.model(subsets.fit(t.problem, chosen)[0].theta) for t in trials]
        return -float(np.nanmean(list(map(default_score, models, trials))))

    return score


def _final(subsets: _Subsets, problem: Problem, chosen: Chosen) -> Fit:
    """Named columns that were not chosen are not needed to predict. An array keeps its width."""
    dataset, settings = problem.dataset, problem.settings
    if dataset.input_names is None or not chosen:
        solution, used = subsets.fit(problem, chosen)
        held = problem.joint.with_penalty(Penalty(problem.joint.penalty.l2 + ~used))
        warning = check_convergence(held, solution, problem.schema, settings) if chosen else None
        return Fit(problem.model(solution.theta), solution.theta, [solution.history], warning)
    encoding = settings.encoding.named(dataset.input_names)
    names = tuple(name for name in dataset.input_names if name in chosen)
    places = [dataset.input_names.index(name) for name in names]
    dataset = dataset.map(
        lambda r: replace(r, X=r.X.select(names) if isinstance(r.X, Table) else r.X[:, places])
    )
    dataset = replace(dataset, input_names=names, n_inputs=len(names))
    settings = replace(settings, encoding=encoding.for_columns(names))
    return Fitter(Problem(dataset, settings)).fit(np.inf, 0.0)
