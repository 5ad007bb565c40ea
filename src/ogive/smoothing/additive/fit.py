"""Fit an additive model: first the curves, then the pairs that their residuals call for."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ogive.checks import require
from ogive.errors import ConvergenceWarning, InputError, Message
from ogive.features.axes import FactorAxis, NumberAxis
from ogive.fitting.convergence import OVERFLOW
from ogive.fitting.dataset import Dataset
from ogive.fitting.settings import Settings
from ogive.model.model import Model
from ogive.smoothing.additive import tuning
from ogive.smoothing.additive.bases import basis_of
from ogive.smoothing.additive.monotone import Rises, constrained
from ogive.smoothing.additive.objective import AdditiveObjective, core_curvature, node_curvature
from ogive.smoothing.additive.pairs import best_pairs, pair_of
from ogive.smoothing.additive.problem import AdditiveProblem, node_weights
from ogive.smoothing.additive.shapes import additive_model
from ogive.smoothing.additive.steps import stepped
from ogive.smoothing.additive.structure import Structure
from ogive.smoothing.additive.terms import Term, Terms
from ogive.smoothing.evidence import worth_keeping
from ogive.smoothing.learning import Learned, Schedule, finish, learn
from ogive.smoothing.prior import Variances
from ogive.solvers.result import Control, Solution, Status
from ogive.types import Array

# What a straight model takes, and an additive one has no use for.
_REFUSED = "l1_ratio", "fit_intercept", "solver", "multi_class", "penalty_factor"
_REFUSED += "lower_bounds", "upper_bounds", "learning_rate"


@dataclass
class AdditiveFit:
    model: Model
    problem: AdditiveProblem
    history: Array  # the cost J, in the last descent
    warning: Warning | None  # why the accuracy promise does not hold
    method: str


@dataclass(frozen=True)
class _Stage:
    """A fit of some terms, which hold their estimates."""

    objective: AdditiveObjective
    learned: Learned

    @property
    def terms(self) -> list[Term]:
        prior = self.learned.prior
        assert isinstance(prior, Variances)
        return self.objective.terms.holding(self.learned.point.theta, prior)


def fit_additive(
    dataset: Dataset, settings: Settings, structure: Structure, rough: bool = False
) -> AdditiveFit:
    """Call it inside `computing`, on a dataset that was read with missing="impute".

    A `rough` fit stops short of the optimum, and only tells what a whole one would achieve.
    """
    _refuse_options(settings)
    problem = AdditiveProblem(dataset, settings, structure)
    _refuse_outcomes(problem)
    control = Control(settings.tol, 2 if rough else settings.max_iter, settings.progress)
    try:
        stage = _fitted(problem, problem.curves(), tuning.CURVE_ROUNDS)
        if structure.bins:
            stage = _in_steps(problem, stage)
        elif tuning.ADAPT:
            stage = _adapted(problem, stage)
        stage = _with_pairs(problem, stage)
        solution, values = _solved(problem, stage, control)
    except FloatingPointError:
        raise InputError(OVERFLOW) from None
    model = additive_model(problem, stage.objective, values, stage.learned.posterior)
    return AdditiveFit(
        model, problem, np.array(solution.history), _warning(solution), solution.method
    )


def _fitted(
    problem: AdditiveProblem,
    chosen: list[Term],
    rounds: tuple[int, int, int],
    last: _Stage | None = None,
) -> _Stage:
    terms = Terms(chosen, problem.bases)
    objective, schedule = problem.objective(terms), Schedule(*rounds, tuning.EDF_TOL)
    start = terms.theta((last.learned.point.theta if last else objective.origin)[:, 0])
    learned = learn(
        objective,
        terms.prior(objective.unit),
        start,
        problem.family.estimates_dispersion,
        schedule,
        Control(max_iter=schedule.steps, judges_rows=False),
        core_curvature,
        last.learned.dispersion if last else None,
    )
    return _Stage(objective, learned)


def _adapted(problem: AdditiveProblem, stage: _Stage) -> _Stage:
    curves = stage.terms
    for j, (axis, term) in enumerate(zip(problem.axes, curves, strict=True)):
        if "wiggly" in term.profiles:
            values = term.expand(term.coef)
            problem.bases[j] = basis = basis_of(axis, problem.counts[j], values)
            coef = term.coef.copy()
            rest = values - coef[:, :1] @ basis.matrix[:, :1].T
            coef[:, 1:] = np.linalg.lstsq(basis.matrix[:, 1:], rest.T)[0].T
            curves[j] = replace(term, bases=(basis,), coef=coef)
    return _fitted(problem, curves, tuning.ADAPT_ROUNDS, stage)


def _with_pairs(problem: AdditiveProblem, stage: _Stage) -> _Stage:
    structure = problem.structure
    if named := structure.named_pairs(problem.schema):
        pairs = [pair_of(stage.objective, axes) for axes in named]
        for first, second in ([problem.axes[j] for j in axes] for axes in named):
            if (cells := first.size * second.size) > tuning.MOST_NAMED_CELLS:
                text = "`interactions` pairs {!r} with {!r}, which makes {:,} cells. "
                text += "The limit is {:,}. Group their levels."
                raise InputError(
                    Message(text, first.name, second.name, cells, tuning.MOST_NAMED_CELLS)
                )
        return _fitted(problem, stage.terms + pairs, tuning.CURVE_ROUNDS, stage)
    most, terms = structure.most_pairs(tuning.MOST_PAIRS), stage.terms
    curves, start = len(terms), stage
    for _ in range(tuning.SEARCHES):
        room = min(most + curves - len(terms), tuning.PAIRS_AT_ONCE)
        learned = stage.learned
        found = (
            best_pairs(stage.objective, learned.point.theta, learned.dispersion, room)
            if room
            else []
        )
        if not found:
            break
        stage = _fitted(problem, terms + [own for _, own in found], tuning.PAIR_ROUNDS, stage)
        learned, before, terms = stage.learned, len(terms), stage.terms
        kept = worth_keeping(
            learned.posterior,
            learned.point.theta,
            stage.objective.terms.spans[curves:],
            tuning.LEAST_EVIDENCE,
        )
        terms = terms[:curves] + [terms[curves + k] for k in kept]
        if not kept:
            return start
        stage = _fitted(problem, terms, tuning.LAST_ROUNDS, stage)
        terms = stage.terms
        if len(terms) - before < tuning.AGAIN:
            break
    return stage


def _in_steps(problem: AdditiveProblem, smooth: _Stage) -> _Stage:
    objective, terms = smooth.objective, smooth.terms
    values = _solved(problem, smooth, Control(max_iter=2, judges_rows=False))[1]
    curvatures = objective.source.sum(partial(node_curvature, objective.loss, values))
    curvatures = curvatures * (objective.scale / smooth.learned.dispersion)
    counts = objective.source.sum(node_weights)[0]
    places = zip(problem.axes, objective.terms.tables.spans, strict=True)
    problem.use_axes(
        [stepped(axis, values[:, s], curvatures[:, s], counts[s]) for axis, s in places]
    )
    # Groups were chosen by the outcome, so they would make their own variance look too large.
    curves = [
        replace(new, sizes=old.sizes, is_settled=True) if isinstance(axis, FactorAxis) else new
        for axis, old, new in zip(problem.axes, terms, problem.curves(), strict=True)
    ]
    return _fitted(problem, curves, tuning.CURVE_ROUNDS)


def _solved(problem: AdditiveProblem, stage: _Stage, control: Control) -> tuple[Solution, Array]:
    """The optimum under the stage's prior and any constraints, and its values at the nodes."""
    terms, rises = stage.objective.terms, []
    for column, sign in problem.directions.items():
        axis = problem.axes[column]
        assert isinstance(axis, NumberAxis)
        rises.append(Rises.of(terms, column, axis.ordinary, sign))
    if rises:
        solution = constrained(stage.objective, stage.learned, rises, control)
    else:
        solution = finish(stage.objective, stage.learned, control)
    values = terms.expand(solution.theta)
    for own in rises:
        values = own.repaired(values[0])[None]
    return solution, values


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


def _refuse_outcomes(problem: AdditiveProblem) -> None:
    if problem.outputs > 1 and not problem.family.has_classes:
        raise InputError("An additive model has one target. Fit each by itself.")
    if problem.directions and len(problem.joint.origin) > 1:
        text = "`monotone` needs a target with two classes, and this one has {:,}. Leave it out."
        raise InputError(Message(text, problem.outputs))
