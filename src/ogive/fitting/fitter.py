"""Choose solvers for a problem, and run them at one penalty or a series of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.data.records import Records
from ogive.errors import InputError
from ogive.fitting.convergence import OVERFLOW, check_convergence
from ogive.fitting.dataset import read_dataset
from ogive.fitting.problem import Problem
from ogive.fitting.reading import Reader
from ogive.fitting.room import require_room_to_fit
from ogive.fitting.scaling import column_scales
from ogive.fitting.settings import Settings
from ogive.model.model import Model
from ogive.objective.objective import Objective
from ogive.solvers import least_squares, wide
from ogive.solvers.auto import AutoSolver, minimise
from ogive.solvers.classic.fixed_rate import FixedRateSolver
from ogive.solvers.classic.named import NamedSolver
from ogive.solvers.proximal import working_set
from ogive.solvers.result import Control, Solution, Solver
from ogive.solvers.stopping import smallest_value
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


def automatic_solver(objective: Objective, continues: bool = False) -> Solver:
    if wide.suits(objective):
        return wide.WideSolver(lambda small: automatic_solver(small, continues))
    if objective.loss.is_quadratic and least_squares.suits(objective):
        return least_squares.LeastSquaresSolver(continues)
    return working_set.WorkingSetSolver() if working_set.suits(objective) else AutoSolver(continues)


class Fitter:
    """If it `continues`, each fit starts from the one before. Call it inside `computing`."""

    def __init__(self, problem: Problem, continues: bool = False) -> None:
        require_room_to_fit(problem)
        self.problem, self.continues = problem, continues
        self.solvers: dict[tuple[int, int, bool, bool], Solver] = {}

    def fit(self, C: float | Array, l1_ratio: float, start: Model | None = None) -> Fit:
        problem, settings = self.problem, self.problem.settings
        objectives, first = self._objectives(C, l1_ratio), problem.theta(start)
        if settings.max_iter == 0 and first is None:
            first = np.zeros_like(problem.joint.origin)
        control = Control(settings.tol, settings.max_iter, settings.progress)

        def solve(k: int) -> tuple[Solution, Warning | None]:
            own = first if first is None or len(objectives) == 1 else first[k : k + 1]
            return self._solve(self._solver(k, objectives[k]), objectives[k], control, own)

        outputs = range(len(objectives))
        try:
            at_once = len(outputs) > 1 and settings.progress is None
            results = problem.source.each(solve, outputs) if at_once else list(map(solve, outputs))
        except FloatingPointError:
            problem.explain_bad_values()
            raise InputError(OVERFLOW) from None
        theta = np.concatenate([solution.theta for solution, _ in results])
        warning = next((warning for _, warning in results if warning is not None), None)
        method = ", ".join({solution.method: None for solution, _ in results})
        histories = [solution.history for solution, _ in results]
        return Fit(problem.model(theta), theta, histories, warning, method)

    def _solve(
        self, solver: Solver, objective: Objective, control: Control, start: Array | None
    ) -> tuple[Solution, Warning | None]:
        schema, settings = self.problem.schema, self.problem.settings
        solution = solver.solve(objective, control, start)
        warning = check_convergence(objective, solution, schema, settings)
        if warning is None and settings.solver == "auto" and _stopped_early(objective, solution):
            objective, history = replace(objective, has_optimum=True), solution.history
            solution = minimise(objective, control.after(len(history) - 1), solution.theta)
            for cost in solution.history[1:]:
                control.record(history, cost)
            solution.history = history
            warning = check_convergence(objective, solution, schema, settings)
        return solution, warning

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
        if problem.kind == "linear" and problem.settings.solver == "auto":
            joint = problem.joint.with_penalty(penalty)
            if wide.suits(joint) or least_squares.suits(joint):  # one factorisation serves all
                return [joint]
        return [objective.with_penalty(penalty) for objective in problem.apart]

    def _solver(self, k: int, objective: Objective) -> Solver:
        if not self.continues:  # so that each output's working arrays are freed
            return self._new_solver(objective)
        penalty = objective.penalty
        # Whether targets are fitted together or apart can change with the penalty.
        key = k, objective.loss.outputs, penalty.nonsmooth is None, penalty.leaves_columns_free
        if key not in self.solvers:
            self.solvers[key] = self._new_solver(objective)
        return self.solvers[key]

    def _new_solver(self, objective: Objective) -> Solver:
        settings, solver = self.problem.settings, automatic_solver(objective, self.continues)
        if settings.solver == "auto":
            return solver
        if objective.penalty.nonsmooth is not None:
            raise InputError(
                f"Solver {settings.solver} supports only 'l2' or None penalties, with no bounds. "
                "Use solver='auto' for an L1 penalty or bounds."
            )
        if isinstance(settings.learning_rate, str):
            return NamedSolver(settings.solver, solver)
        block = objective.source.example
        mean: Any = 0.0
        scale: Any = 1.0
        if settings.standardize:  # in the penalty's units, or a rare indicator would diverge
            mean, scale = self.problem.moments[0], column_scales(self.problem)
        return FixedRateSolver(
            settings.learning_rate, block.constant * mean - block.centre, scale, solver
        )


def _stopped_early(objective: Objective, solution: Solution) -> bool:
    """Whether the solver took an objective near zero for separation, and so went no further."""
    if objective.loss.is_quadratic or not objective.penalty.leaves_columns_free:
        return False
    return solution.history[-1] * objective.total_weight < smallest_value(objective)


def problem_of(given: Records, task: str, settings: Settings) -> Problem:
    return Problem(read_dataset(given, Reader(task, settings.encoding, repeats=True)), settings)
