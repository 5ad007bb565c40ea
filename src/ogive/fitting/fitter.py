"""Run a problem's solvers at one penalty or a series of them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ogive.errors import InputError, Message
from ogive.fitting.convergence import OVERFLOW, check_convergence
from ogive.fitting.problem import Problem
from ogive.fitting.room import require_room_to_fit
from ogive.model.model import Model
from ogive.objective.objective import Objective
from ogive.solvers.choice import automatic_solver, minimise
from ogive.solvers.classic.fixed_rate import FixedRateSolver
from ogive.solvers.classic.named import NamedSolver
from ogive.solvers.descent import DescentSolver
from ogive.solvers.result import Control, Solution, Solver, joined
from ogive.solvers.stopping import StoppingRule
from ogive.types import Array


@dataclass
class Fit:
    model: Model
    theta: Array
    histories: list[list[float]]  # one for each objective
    warning: Warning | None  # why the accuracy promise does not hold
    method: str  # what ran, with commas between the `Solution.method`s of outputs that differ

    @property
    def history(self) -> Array:
        """The cost J, summed over the outputs that were fitted apart."""
        if len(self.histories) == 1:
            return np.array(self.histories[0])
        longest = max(map(len, self.histories))
        return np.sum([np.pad(own, (0, longest - len(own)), "edge") for own in self.histories], 0)


class Fitter:
    """If it `continues`, each fit starts from the one before. Call it inside `computing`."""

    def __init__(self, problem: Problem, continues: bool = False) -> None:
        require_room_to_fit(problem)
        self.problem, self.continues = problem, continues
        self.solvers: dict[tuple[int, int, bool, bool], Solver] = {}

    def fit(
        self,
        C: float | Array,
        l1_ratio: float,
        start: Model | None = None,
        tol: float = 0.0,
        judges_rows: bool = True,
    ) -> Fit:
        """A `tol` takes the place of the problem's own. `Control` explains `judges_rows`."""
        problem, settings = self.problem, self.problem.settings
        objectives, first = self._objectives(C, l1_ratio), problem.theta(start) if start else None
        if settings.max_iter == 0 and first is None:
            first = np.zeros_like(problem.joint.origin)
        tol, is_near = tol or settings.tol, start is not None and self.continues
        control = Control(tol, settings.max_iter, settings.progress, is_near, judges_rows)
        solve, outputs = partial(self._solve, objectives, control, first), range(len(objectives))
        try:
            at_once = len(outputs) > 1 and settings.progress is None
            results = problem.source.each(solve, outputs) if at_once else map(solve, outputs)
            thetas, histories, warnings, methods = zip(*results, strict=True)
        except FloatingPointError:
            problem.explain_bad_values()
            raise InputError(OVERFLOW) from None
        theta, warning = np.concatenate(thetas), next(filter(None, warnings), None)
        method = ", ".join(dict.fromkeys(methods))
        return Fit(problem.model(theta), theta, list(histories), warning, method)

    def _solve(
        self, objectives: list[Objective], control: Control, first: Array | None, k: int
    ) -> tuple[Array, list[float], Warning | None, str]:
        schema, settings, objective = self.problem.schema, self.problem.settings, objectives[k]
        start = first if first is None or len(objectives) == 1 else first[k : k + 1]
        penalty, is_auto = objective.penalty, settings.solver == "auto"
        # Whether targets are fitted together or apart can change with the penalty.
        key = k, objective.loss.outputs, penalty.nonsmooth is None, penalty.leaves_columns_free
        solver = self.solvers.get(key) or (
            automatic_solver(objective, self.continues) if is_auto else self._named(objective)
        )
        if self.continues:  # or else each output's working arrays are freed
            self.solvers[key] = solver
        solution = solver.solve(objective, control, start)
        history, method = solution.history, solution.method
        warning = check_convergence(objective, solution, schema, settings)
        may_go_on = warning is None and is_auto and penalty.leaves_columns_free
        if may_go_on and _stopped_early(objective, solution):
            objective = replace(objective, has_optimum=True)
            solution = minimise(objective, control.after(len(history) - 1), solution.theta)
            for cost in solution.history[1:]:
                control.record(history, cost)
            solution.history, method = history, joined(method, solution.method)
            warning = check_convergence(objective, solution, schema, settings)
        return solution.theta, history, warning, method

    def _objectives(self, C: float | Array, l1_ratio: float) -> list[Objective]:
        problem = self.problem
        if isinstance(C, np.ndarray):
            if len(C) != len(problem.apart):
                raise InputError(
                    "Number of targets and number of penalties do not correspond: "
                    f"{len(C)} != {len(problem.apart)}."
                )
            pairs = zip(problem.apart, C, strict=True)
            return [own.with_penalty(problem.penalties.at(c, l1_ratio)) for own, c in pairs]
        penalty = problem.penalties.at(C, l1_ratio)
        if len(problem.apart) > 1 and problem.joint.loss.is_quadratic and penalty.nonsmooth is None:
            joint, is_auto = problem.joint.with_penalty(penalty), problem.settings.solver == "auto"
            if is_auto and not isinstance(automatic_solver(joint), DescentSolver):
                return [joint]  # it factors a matrix, which serves every target
        return list(map(partial(Objective.with_penalty, penalty=penalty), problem.apart))

    def _named(self, objective: Objective) -> Solver:
        settings = self.problem.settings
        if objective.penalty.nonsmooth is not None:
            text = "Solver {} supports only 'l2' or None penalties, with no bounds. "
            text += "Use `solver='auto'` for an L1 penalty or bounds."
            raise InputError(Message(text, settings.solver))
        if isinstance(rate := settings.learning_rate, str):
            return NamedSolver(settings.solver)
        block = objective.source.example
        if not settings.standardize:
            return FixedRateSolver(rate, -block.centre, 1.0, checks=True)
        zero = block.constant * self.problem.moments[0] - block.centre
        # In the penalty's units, or a rare indicator would diverge.
        return FixedRateSolver(rate, zero, self.problem.scales, checks=True)


def _stopped_early(objective: Objective, solution: Solution) -> bool:
    """Whether the solver took an objective near zero for separation, and so went no further."""
    least = StoppingRule(objective, 0.0).smallest_value
    return objective.loss.can_separate and solution.history[-1] * objective.total_weight < least
