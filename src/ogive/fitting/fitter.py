"""Choose solvers for a problem, and run them at one penalty or a series of them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ogive.data.records import Records
from ogive.errors import InputError, Message
from ogive.fitting.convergence import OVERFLOW, check_convergence
from ogive.fitting.dataset import read_dataset
from ogive.fitting.problem import Problem
from ogive.fitting.reading import Reader
from ogive.fitting.room import require_room_to_fit
from ogive.fitting.settings import Settings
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
    method: str = (
        ""  # what ran, as `Solution.method` names it; ", " parts those that differ by output
    )

    @property
    def history(self) -> Array:
        """The cost J, summed over the outputs that were fitted apart."""
        if len(self.histories) == 1:
            return np.array(self.histories[0])
        longest = max(map(len, self.histories))
        return np.sum(
            [np.pad(own, (0, longest - len(own)), "edge") for own in self.histories], axis=0
        )


class Fitter:
    """If it `continues`, each fit starts from the one before. Call it inside `computing`."""

    def __init__(self, problem: Problem, continues: bool = False) -> None:
        require_room_to_fit(problem)
        self.problem, self.continues = problem, continues
        self.solvers: dict[tuple[int, int, bool, bool], Solver] = {}

    def fit(self, C: float | Array, l1_ratio: float, start: Model | None = None) -> Fit:
        problem, settings = self.problem, self.problem.settings
        objectives, first = self._objectives(C, l1_ratio), start and problem.theta(start)
        if settings.max_iter == 0 and first is None:
            first = np.zeros_like(problem.joint.origin)
        solve, outputs = partial(self._solve, objectives, first), range(len(objectives))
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
        self, objectives: list[Objective], first: Array | None, k: int
    ) -> tuple[Array, list[float], Warning | None, str]:
        schema, settings, objective = self.problem.schema, self.problem.settings, objectives[k]
        start = first if first is None or len(objectives) == 1 else first[k : k + 1]
        control, penalty = (
            Control(settings.tol, settings.max_iter, settings.progress),
            objective.penalty,
        )
        # Whether targets are fitted together or apart can change with the penalty.
        key = k, objective.loss.outputs, penalty.nonsmooth is None, penalty.leaves_columns_free
        is_auto, solver = settings.solver == "auto", self.solvers.get(key)
        if solver is None:
            solver = (
                automatic_solver(objective, self.continues) if is_auto else self._named(objective)
            )
        if self.continues:  # or else each output's working arrays are freed
            self.solvers[key] = solver
        solution = solver.solve(objective, control, start)
        history, method = solution.history, solution.method
        warning = check_convergence(objective, solution, schema, settings)
        if (
            warning is None
            and is_auto
            and penalty.leaves_columns_free
            and _stopped_early(objective, solution)
        ):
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
            return [
                o.with_penalty(problem.penalties.at(c, l1_ratio))
                for o, c in zip(problem.apart, C, strict=True)
            ]
        penalty = problem.penalties.at(C, l1_ratio)
        joint = problem.joint.with_penalty(penalty)
        if joint.loss.is_quadratic and joint.loss.outputs > 1 and problem.settings.solver == "auto":
            # Any other solver of a smooth problem factors a matrix, which serves every target.
            if penalty.nonsmooth is None and not isinstance(automatic_solver(joint), DescentSolver):
                return [joint]
        return list(map(partial(Objective.with_penalty, penalty=penalty), problem.apart))

    def _named(self, objective: Objective) -> Solver:
        settings = self.problem.settings
        if objective.penalty.nonsmooth is not None:
            text = "Solver {} supports only 'l2' or None penalties, with no bounds. "
            text += "Use `solver='auto'` for an L1 penalty or bounds."
            raise InputError(Message(text, settings.solver))
        if isinstance(settings.learning_rate, str):
            return NamedSolver(settings.solver)
        block = objective.source.example
        mean: Any = 0.0
        scale: Any = 1.0
        if settings.standardize:  # in the penalty's units, or a rare indicator would diverge
            mean, scale = self.problem.moments[0], self.problem.scales
        zero = block.constant * mean - block.centre
        return FixedRateSolver(settings.learning_rate, zero, scale, checks=True)


def _stopped_early(objective: Objective, solution: Solution) -> bool:
    """Whether the solver took an objective near zero for separation, and so went no further."""
    least = StoppingRule(objective, 0.0).smallest_value
    return objective.loss.can_separate and solution.history[-1] * objective.total_weight < least


def problem_of(given: Records, task: str, settings: Settings) -> Problem:
    return Problem(read_dataset(given, Reader(task, settings.encoding, repeats=True)), settings)
