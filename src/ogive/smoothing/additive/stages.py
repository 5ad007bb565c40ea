"""The stages of an additive fit. Each has its own terms, and starts from the one before."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ogive.errors import InputError, Message
from ogive.features.axes import FactorAxis
from ogive.smoothing.additive import tuning
from ogive.smoothing.additive.bases import basis_of
from ogive.smoothing.additive.curvature import core_curvature
from ogive.smoothing.additive.monotone import Rises, constrained
from ogive.smoothing.additive.objective import AdditiveObjective, node_curvature
from ogive.smoothing.additive.pairs import best_pairs, pair_of
from ogive.smoothing.additive.problem import AdditiveProblem
from ogive.smoothing.additive.steps import stepped
from ogive.smoothing.additive.terms import Term, Terms
from ogive.smoothing.additive.weights import weight_scale
from ogive.smoothing.evidence import worth_keeping
from ogive.smoothing.learning import CurvatureAt, Learned, Schedule, finish, learn
from ogive.smoothing.posterior import Posterior
from ogive.smoothing.prior import Prior, Variances
from ogive.solvers.result import Control, Solution, Status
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
        curvature_at: CurvatureAt = core_curvature,
    ) -> Stage:
        terms = Terms(chosen, [term.bases[0] for term in chosen if not term.is_pair])
        objective = problem.objective(terms)
        prior: Prior = terms.prior(objective.unit)
        start = terms.theta((last.point.theta if last else objective.origin)[:, 0])
        dispersed = problem.family.estimates_dispersion
        for own in (schedule, *[tuning.CATCHING_UP] * tuning.MOST_CATCHING_UP):
            control = Control(own.step_tol, own.steps, judges_rows=False)
            dispersion = last.dispersion if last else None
            last = learn(objective, prior, start, dispersed, own, control, curvature_at, dispersion)
            if last.solution.status is not Status.OUT_OF_ITERATIONS:
                break
            prior, start, curvature_at = last.prior, last.point.theta, core_curvature
        assert last is not None
        return cls(problem, objective, last)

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
            rises.append(Rises.of(terms, column, self.problem.ordered_nodes(column), sign))
        if rises:
            solution = constrained(self.objective, self.learned, rises, control)
        else:
            solution = self._descended(control)
        values = terms.expand(np.where(terms.dropped(self.objective.unit), 0.0, solution.theta))
        for own in rises:
            values = own.repaired(values[0], self.objective.unit)[None]
        return solution, values

    def _descended(self, control: Control) -> Solution:
        """Where the rows determine far more coefficients than the core has, it is enlarged."""
        objective, learned, steps = self.objective, self.learned, tuning.LARGE_CORE_AFTER
        if control.max_iter is not None and control.max_iter <= steps:
            return finish(objective, learned, control)
        first = finish(objective, learned, replace(control, max_iter=steps))
        if first.status is not Status.OUT_OF_ITERATIONS:
            return first
        ridge = learned.posterior.ridge
        penalised = objective.with_penalty(objective.penalty.plus_ridge(ridge))
        is_apart = len(learned.posterior.blocks) > 1  # and then each output would have such a core
        most = tuning.MOST_CORE if is_apart else tuning.LARGE_CORE
        posterior = Posterior(core_curvature(penalised, first.theta, most), ridge)
        learned = replace(learned, posterior=posterior, point=penalised.evaluate(first.theta))
        second = finish(objective, learned, control.after(steps))
        return replace(second, history=first.history + second.history[1:])


def rescaled(stage: Stage) -> Stage:
    """Weights that go with the outcome are worth what only a fit's residuals can tell."""
    problem, objective = stage.problem, stage.objective
    if not problem.family.has_classes or (problem.repeats and problem.targets.factors is None):
        return stage
    values = objective.terms.expand(stage.learned.point.theta)
    scale = weight_scale(objective.source, problem.repeats, (objective.loss, values))
    if math.isclose(scale, problem.scale, rel_tol=tuning.SAME_SCALE):
        return stage
    problem.scale = scale
    return stage.then(stage.terms, tuning.CURVES)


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


def simplified(stage: Stage) -> Stage:
    """Without the parts of curves that lack evidence, which leaves them straight, or flat."""
    terms, learned, parts = stage.terms, stage.learned, []
    for j in range(len(stage.problem.axes)):
        start = stage.objective.terms.spans[j].start
        parts += [(j, own, slice(start + own.start, start + own.stop)) for own in terms[j].parts()]
    if not parts:
        return stage
    groups = [span for _, _, span in parts]
    are_bends = ["wiggly" in terms[j].kinds_in(part) for j, part, _ in parts]
    least = np.where(are_bends, tuning.LEAST_BEND_EVIDENCE, tuning.LEAST_PART_EVIDENCE)
    theta = learned.point.theta
    kept = set(worth_keeping(learned.posterior, theta, groups, least, rarity=tuning.RARITY))
    for j, part, _ in (own for k, own in enumerate(parts) if k not in kept):
        terms[j] = terms[j].without(part, stage.objective.unit)
    curvatures = learned.posterior.curvatures  # which hardly change
    return Stage.of(stage.problem, terms, tuning.SIMPLIFIED, learned, lambda *_: curvatures)


def in_steps(smooth: Stage) -> Stage:
    """The same terms, on axes that are cut where a column's curve or its pairs change."""
    problem, objective, old = smooth.problem, smooth.objective, smooth.terms
    values = smooth.solved(Control(max_iter=1, judges_rows=False))[1]
    curvatures = objective.source.sum(partial(node_curvature, objective.loss, values))
    curvatures = curvatures * (objective.scale / smooth.learned.dispersion)
    axes = []
    for j, (axis, counts) in enumerate(zip(problem.axes, problem.counts, strict=True)):
        lines = np.hstack(objective.terms.places(j)).T
        heights, weights = (own[:, lines].reshape(-1, axis.size) for own in (values, curvatures))
        is_flag = isinstance(axis, FactorAxis) and j in problem.directions  # whose order must stay
        axes.append(axis if is_flag else stepped(axis, heights, weights, counts))
    problem.use_axes(axes)
    terms = problem.curves()
    for j, axis in enumerate(axes):
        if isinstance(axis, FactorAxis):  # groups that the outcome chose would overstate a variance
            terms[j] = replace(terms[j], sizes=old[j].sizes, settled=frozenset(old[j].sizes))
    pairs = [Term(own.axes, tuple(terms[j].bases[0] for j in own.axes)) for own in old[len(axes) :]]
    return Stage.of(problem, terms + pairs, tuning.WHOLE if pairs else tuning.CURVES)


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
    # The best of more pairs gets further by chance.
    possible = math.comb(sum(basis.size > 0 for basis in stage.objective.terms.bases), 2)
    excess = max(possible / tuning.USUAL_PAIRS, 1.0)
    least = tuning.LEAST_EVIDENCE + tuning.SEARCH_POWER * math.log(excess)
    for _ in range(max(-(-most // tuning.PAIRS_AT_ONCE), 2) if most else 0):
        found = best_pairs(stage.objective, stage.learned.point.theta, stage.learned.dispersion)
        if not found:
            break
        tried = stage.then(stage.terms + found, tuning.NEW_PAIRS)
        spans, learned, terms = tried.objective.terms.spans[n_curves:], tried.learned, tried.terms
        kept = worth_keeping(learned.posterior, learned.point.theta, spans, least, most)
        if not kept or kept[-1] < count:  # which has no new pair
            break
        stage = tried.then(
            terms[:n_curves] + [terms[n_curves + k] for k in kept], tuning.KEPT_PAIRS
        )
        added, count = len(kept) - count, len(kept)
        if count == most or added < tuning.FRUITFUL_SHARE * tuning.PAIRS_AT_ONCE:
            break
    return stage
