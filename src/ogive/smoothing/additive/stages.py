"""The stages of an additive fit. Each has its own terms, and starts from the one before."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ogive.errors import InputError, Message
from ogive.features.axes import FactorAxis, NumberAxis
from ogive.smoothing.additive import tuning
from ogive.smoothing.additive.bases import basis_of
from ogive.smoothing.additive.monotone import Rises, constrained
from ogive.smoothing.additive.objective import AdditiveObjective, core_curvature, node_curvature
from ogive.smoothing.additive.pairs import best_pairs, pair_of
from ogive.smoothing.additive.problem import AdditiveProblem
from ogive.smoothing.additive.steps import stepped
from ogive.smoothing.additive.terms import Term, Terms
from ogive.smoothing.evidence import worth_keeping
from ogive.smoothing.learning import Learned, Schedule, finish, learn
from ogive.smoothing.prior import Variances
from ogive.solvers.result import Control, Solution
from ogive.types import Array


@dataclass(frozen=True)
class Stage:
    """Some terms with their variances learned, and their coefficients near the optimum."""

    problem: AdditiveProblem
    objective: AdditiveObjective
    learned: Learned

    @classmethod
    def of(
        cls,
        problem: AdditiveProblem,
        chosen: list[Term],
        schedule: Schedule,
        last: Learned | None = None,
    ) -> Stage:
        terms = Terms(chosen, [term.bases[0] for term in chosen if not term.is_pair])
        objective = problem.objective(terms)
        learned = learn(
            objective,
            terms.prior(objective.unit),
            terms.theta((last.point.theta if last else objective.origin)[:, 0]),
            problem.family.estimates_dispersion,
            schedule,
            Control(max_iter=schedule.steps, judges_rows=False),
            core_curvature,
            last.dispersion if last else None,
        )
        return cls(problem, objective, learned)

    def then(self, chosen: list[Term], schedule: Schedule) -> Stage:
        return Stage.of(self.problem, chosen, schedule, self.learned)

    @property
    def terms(self) -> list[Term]:
        """Each holds its estimates. The columns' curves come first."""
        prior = self.learned.prior
        assert isinstance(prior, Variances)
        return self.objective.terms.holding(self.learned.point.theta, prior)

    def solved(self, control: Control) -> tuple[Solution, Array]:
        """The optimum under this prior and any constraints, and its values at the nodes."""
        terms, rises = self.objective.terms, []
        for column, sign in self.problem.directions.items():
            axis = self.problem.axes[column]
            assert isinstance(axis, NumberAxis)
            rises.append(Rises.of(terms, column, axis.ordinary, sign))
        if rises:
            solution = constrained(self.objective, self.learned, rises, control)
        else:
            solution = finish(self.objective, self.learned, control)
        values = terms.expand(solution.theta)
        for own in rises:
            values = own.repaired(values[0])[None]
        return solution, values


def adapted(stage: Stage) -> Stage:
    """Let each curve, and its pairs, bend most where it is steep, so that thresholds stay sharp."""
    problem, curves = stage.problem, stage.terms
    for j, term in enumerate(curves):
        if "wiggly" in term.profiles and term.coef is not None:
            values = term.expand(term.coef)
            basis = basis_of(problem.axes[j], problem.counts[j], values)
            # The line keeps its coefficient, and the other functions span what they did before.
            line, functions = term.coef[:, :1], basis.expand(np.eye(basis.size))
            rest = np.linalg.lstsq(functions[1:].T, (values - line @ functions[:1]).T)[0]
            curves[j] = replace(term, bases=(basis,), coef=np.hstack([line, rest.T]))
    return stage.then(curves, tuning.ADAPTED)


def in_steps(smooth: Stage) -> Stage:
    problem, objective = smooth.problem, smooth.objective
    values = smooth.solved(Control(max_iter=1, judges_rows=False))[1]
    curvatures = objective.source.sum(partial(node_curvature, objective.loss, values))
    curvatures = curvatures * (objective.scale / smooth.learned.dispersion)
    each = zip(problem.axes, objective.terms.tables.spans, problem.counts, strict=True)
    problem.use_axes([stepped(axis, values[:, s], curvatures[:, s], n) for axis, s, n in each])
    # Groups were chosen by the outcome, so they would make their own variance look too large.
    curves = [
        replace(new, sizes=old.sizes, is_settled=True) if isinstance(axis, FactorAxis) else new
        for axis, old, new in zip(problem.axes, smooth.terms, problem.curves(), strict=True)
    ]
    return Stage.of(problem, curves, tuning.CURVES)


def with_named_pairs(stage: Stage, pairs: list[tuple[int, int]]) -> Stage:
    for first, second in ([stage.problem.axes[j] for j in pair] for pair in pairs):
        if (cells := first.size * second.size) > tuning.MOST_NAMED_CELLS:
            text = "`interactions` pairs {!r} with {!r}, which makes {:,} cells. "
            text += "The limit is {:,}. Group their levels."
            raise InputError(Message(text, first.name, second.name, cells, tuning.MOST_NAMED_CELLS))
    return stage.then(stage.terms + [pair_of(stage.objective, own) for own in pairs], tuning.WHOLE)


def with_best_pairs(stage: Stage, most: int) -> Stage:
    """A search only suggests pairs. They are fitted together, and those with evidence are kept."""
    n_curves, count = len(stage.problem.axes), 0
    for _ in range(max(-(-most // tuning.PAIRS_AT_ONCE), 2) if most else 0):
        found = best_pairs(stage.objective, stage.learned.point.theta, stage.learned.dispersion)
        if not found:
            break
        tried = stage.then(stage.terms + found, tuning.NEW_PAIRS)
        spans, learned, terms = tried.objective.terms.spans[n_curves:], tried.learned, tried.terms
        kept = worth_keeping(
            learned.posterior, learned.point.theta, spans, tuning.LEAST_EVIDENCE, most
        )
        if not kept or kept[-1] < count:  # which has no new pair
            break
        stage = tried.then(
            terms[:n_curves] + [terms[n_curves + k] for k in kept], tuning.KEPT_PAIRS
        )
        added, count = len(kept) - count, len(kept)
        if count == most or added < tuning.FRUITFUL_SHARE * tuning.PAIRS_AT_ONCE:
            break
    return stage
