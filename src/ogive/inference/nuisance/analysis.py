"""Maximise such a likelihood, and present its slopes as those of a plain fit with no intercept."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.linalg

from ogive.errors import ConvergenceWarning, InputError, SeparationError, listed
from ogive.fitting.convergence import OVERFLOW, refuse_vanishing
from ogive.fitting.problem import Problem
from ogive.inference.aliasing import Aliasing
from ogive.inference.analysis import Analysis
from ogive.inference.information import Information
from ogive.inference.likelihood import Likelihood
from ogive.inference.nuisance.newton import (
    SlopeLikelihood,
    from_origin,
    from_sample,
    has_collapsed,
    newton,
)
from ogive.inference.nuisance.objective import NuisanceInformation, NuisanceObjective
from ogive.inference.nuisance.separation import separating_columns
from ogive.objective.objective import Objective, Point
from ogive.objective.root import triangle
from ogive.solvers import tuning
from ogive.solvers.result import Control, Status
from ogive.types import Array

_FIRST_STEPS = 25  # before separation is looked for. A fit that has an optimum seldom needs 15.
_MAX_ITER = 500
# The errors are from the Hessian before the last step. In a tall fit the rows' changes average out.
_CLOSER = 0.01
_NEAR = 1e-9  # of the objective: a Newton step that promises a larger fall cannot go unchecked
_RANK_ROWS = 2000  # beside 10 for each column: a sample that usually shows the rank to be full
_UNDECIDED = (
    "Some rows have probabilities very near 0 or 1, and the check for separation could not decide "
    "whether finite coefficients are best. The largest may mean nothing. Drop sparse terms."
)


class NuisanceAnalysis(Analysis, ABC):
    """`objective` and `theta` have the design's columns, and `whole` has every parameter."""

    separated = ""  # the message, with a place for the columns
    reports_intercept = False
    likelihood: Any

    def __init__(self, problem: Problem) -> None:
        self.problem, self.baseline, self.firth, self.warning = problem, 0, False, None
        self.history: list[float] = []
        try:
            self.basis = self._choose_columns()
            self.whole: Any = self._maximise(self.objective_of(self.objective))
        except FloatingPointError:
            problem.explain_bad_values()
            raise InputError(OVERFLOW) from None
        except np.linalg.LinAlgError:
            raise InputError(
                "The information matrix is singular, so there are no standard errors. Drop columns "
                "that are nearly collinear, or correct extreme values."
            ) from None
        width, best = len(self.columns), self.whole.best
        self.theta, self.loss = best.theta[:, :width], best.value
        self.fisher_root = (self.whole.root @ np.eye(best.theta.size - 1, width - 1))[:width]
        self.likelihood = SlopeLikelihood(self.whole, self.fisher_root)

    @abstractmethod
    def objective_of(self, plain: Objective) -> NuisanceObjective:
        """The model's own objective, on the rows and columns of this one."""

    def goodness(self, n: float, null_loss: float, cuts: int) -> dict[str, float]:
        """The statistics of the whole fit, whose null model has only the cuts."""
        slopes, deviance = len(self.columns) - 1, 2 * self.loss
        found = {"n": n, "df_model": slopes, "df_residual": n - slopes - cuts}
        found |= {"deviance": deviance, "null_deviance": 2 * null_loss}
        found |= {"log_likelihood": -self.loss, "pseudo_r2": 1 - self.loss / null_loss}
        found |= {"aic": deviance + 2 * (slopes + cuts)}
        found |= {"bic": deviance + np.log(n) * (slopes + cuts)}
        return {name: float(value) for name, value in found.items()}

    def _choose_columns(self) -> Array | None:
        """Leave out the aliased columns. Returns a basis, if the rest are nearly collinear."""
        problem = self.problem
        self.objective = plain = problem.joint
        self.columns, self.aliasing = np.arange(plain.source.width), None
        self.information = Information(plain)
        if _has_full_rank(plain):
            return None
        Point(plain.origin, 0.0, plain.evaluate(plain.origin).gradient).require_finite()
        refuse_vanishing(plain.source, self.columns[:-1], problem.schema)
        if aliasing := Aliasing.of(problem):
            self.aliasing, self.columns = aliasing, np.union1d(0, aliasing.kept)
            self.objective = plain = plain.restricted(self.columns)
            if _has_full_rank(plain):
                return None
        used, basis = Information(plain).columns, np.zeros((len(self.columns),) * 2)
        upper = triangle(plain.hessian_root(plain.origin)[:, used])
        basis[np.ix_(used, used)] = scipy.linalg.solve_triangular(upper, np.eye(len(used)))
        return basis[:, 1:]

    def _maximise(self, objective: NuisanceObjective) -> Likelihood:
        settings, information = self.problem.settings, NuisanceInformation(objective, self.basis)
        most = _MAX_ITER if settings.max_iter is None else settings.max_iter
        sampled = from_sample(information)
        tol = settings.tol * (1.0 if sampled else _CLOSER)
        control = Control(tol, min(most, _FIRST_STEPS), settings.progress)
        solution, point = newton(information, *(sampled or from_origin(information)), control)
        self.history = solution.history
        # What separates all the rows separates a sample too.
        is_checked = sampled is not None or self._refuse_separation(information, point)
        left = most + 1 - len(self.history)
        if solution.status is not Status.CONVERGED and left > 0:
            rest = NuisanceInformation(replace(objective, has_optimum=is_checked), self.basis)
            root = information.root(point.theta)[0]
            solution, point = newton(rest, point, root, Control(tol, left))
            self.history += solution.history[1:]
            if not is_checked:
                self._refuse_separation(information, point)
        root = information.root(point.theta)[0]
        whitened = point.gradient[0] @ root
        if whitened @ whitened < _NEAR * max(1.0, point.value):  # one more Newton step is free
            value = point.value - whitened @ whitened / 2
            point = Point(point.theta - root @ whitened, value, 0 * point.gradient)
        elif solution.status is Status.CONVERGED and settings.tol <= tuning.TOL:
            solution.status = Status.STALLED
        self._note_status(replace(solution, history=self.history), "The fit")
        return Likelihood(objective, information, root, point)

    def _refuse_separation(self, information: NuisanceInformation, point: Point) -> bool:
        """Returns whether the linear program had to be run."""
        objective, width = information.objective, len(self.columns)
        if width == 1 or not has_collapsed(information, point.theta):
            return False
        found = separating_columns(objective.ranking(), point.theta[0, 1:width])
        if found is None:
            self.warning = ConvergenceWarning(_UNDECIDED)
        elif len(found):
            schema = self.problem.schema
            places = schema.order[self.columns[1:][found] - 1]
            raise SeparationError(self.separated.format(listed(schema.names[j] for j in places)))
        return True


def _has_full_rank(plain: Objective) -> bool:
    """Whether the columns are far from collinear. If a sample's are, so are those of the whole."""
    size, choices = _RANK_ROWS + 10 * plain.source.width, [plain]
    if plain.source.n_rows > 4 * size:
        batch = plain.source.sample(size)
        if batch.weight is None or batch.weight.any():
            choices.insert(0, plain.on_sample(batch))
    return any(Information(own).plain_root(own.origin) is not None for own in choices)
