"""Maximise such a likelihood, and present its slopes as those of a plain fit with no intercept."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.linalg

from ogive.errors import ConvergenceWarning, InputError, SeparationError, listed
from ogive.fitting.convergence import OVERFLOW, refuse_vanishing
from ogive.fitting.problem import Problem
from ogive.inference.aliasing import Aliasing
from ogive.inference.analysis import Analysis
from ogive.inference.information import Information
from ogive.inference.likelihood import ConstrainedNewton, Likelihood
from ogive.inference.nuisance.objective import NuisanceInformation, NuisanceObjective
from ogive.inference.nuisance.separation import separating_columns
from ogive.objective.objective import Objective, Point
from ogive.objective.root import triangle
from ogive.solvers.descent import descend
from ogive.solvers.result import Control, Solution, Status
from ogive.types import Array

_FIRST_STEPS = 25  # before separation is looked for. A fit that has an optimum seldom needs 15.
_MAX_ITER = 500
_ROUGHLY = Control(1e-2, 10)  # for a sample, whose optimum is further than that from the whole's
_OVERFIT = 1.1  # of the loss with no slopes: a start above this has met an outlier
_EXACTLY = Control(1e-7, 100)
_SATURATED = 10.0  # a difference in z, less than that of rows which a separated fit has parted
_COLLAPSED = 1e-4  # the share of its curvature that a separating direction may have left
_RANK_ROWS = 2000  # beside 10 for each column: a sample that usually shows the rank to be full
_UNDECIDED = (
    "Some rows have probabilities very near 0 or 1, and the check for separation could not decide "
    "whether finite coefficients are best. The largest may mean nothing. Drop sparse terms."
)


@dataclass
class _OfSlopes:
    """A `Likelihood` whose constraints are given for the design's coefficients alone."""

    whole: Likelihood
    root: Array

    def _padded(self, held: Array) -> Array:
        return np.pad(held, ((0, 0), (0, self.whole.best.theta.size - held.shape[1])))

    def ratio(self, held: Array) -> float:
        return self.whole.ratio(self._padded(held))

    def limit(self, row: Array, z: float) -> float:
        return self.whole.limit(self._padded(row[None])[0], z)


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
            self.whole: Any = self._maximise(self.objective_of(self.objective), self.basis)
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
        self.likelihood = _OfSlopes(self.whole, self.fisher_root)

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

    def _maximise(self, objective: NuisanceObjective, basis: Array | None) -> Likelihood:
        settings, information = self.problem.settings, NuisanceInformation(objective, basis)
        most = _MAX_ITER if settings.max_iter is None else settings.max_iter
        control = Control(settings.tol, most, settings.progress)
        first = replace(control, max_iter=min(most, _FIRST_STEPS))
        sampled = _from_sample(information)
        solution, point = _descend(information, *(sampled or _from_origin(information)), first)
        self.history = solution.history
        # What separates all the rows separates a sample too.
        is_checked = sampled is not None or self._refuse_separation(information, point)
        if solution.status is Status.OUT_OF_ITERATIONS and most > _FIRST_STEPS:
            rest = NuisanceInformation(replace(objective, has_optimum=is_checked), basis)
            root = information.root(point.theta)[0]
            solution, point = _descend(rest, point, root, control.after(_FIRST_STEPS))
            self.history += solution.history[1:]
            if not is_checked:
                self._refuse_separation(information, point)
        self._note_status(replace(solution, history=self.history), "The fit")
        root = information.root(point.theta)[0]
        if solution.status is Status.CONVERGED:  # one more Newton step is free
            whitened = point.gradient[0] @ root
            value = point.value - whitened @ whitened / 2
            point = Point(point.theta - root @ whitened, value, 0 * point.gradient)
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


def _from_origin(information: NuisanceInformation) -> tuple[Point, Any]:
    """A point to start from, and a root to steer by."""
    objective = information.objective
    (start := objective.evaluate(objective.origin)).require_finite()
    return start, information.root(start.theta)[0]


def _from_sample(information: NuisanceInformation) -> tuple[Point, Any] | None:
    """The same from the optimum of a sample, if it has one that suits the other rows."""
    objective = information.objective
    if (sample := objective.sample()) is None:
        return None
    rough = NuisanceInformation(sample, information.basis)
    with suppress(np.linalg.LinAlgError, FloatingPointError):
        origin, root = _from_origin(rough)
        solution, point = _descend(rough, origin, root, _ROUGHLY)
        if solution.status is Status.CONVERGED and not has_collapsed(rough, point.theta):
            start = objective.evaluate(solution.theta)
            if start.value < _OVERFIT * origin.value and np.isfinite(start.gradient).all():
                return start, rough.root(point.theta)[0]
    return None


def _descend(
    information: NuisanceInformation, start: Point, root: Any, control: Control
) -> tuple[Solution, Point]:
    method = ConstrainedNewton(information, root, np.empty((0, start.theta.size)))
    return descend(information.objective, method, start, control)


def has_collapsed(information: NuisanceInformation, theta: Array) -> bool:
    """Only saturated rows vary along a separating direction, so its curvature has all but gone."""
    objective = information.objective
    if objective.reach(theta) < _SATURATED:
        return False
    try:
        now, before = (information.curvature(at).slopes for at in (theta, objective.origin))
        return not np.isfinite(np.linalg.cholesky(now - _COLLAPSED * before)).all()
    except np.linalg.LinAlgError:
        return True


def optimum(objective: NuisanceObjective, basis: Array | None) -> tuple[Point, Solution]:
    """Of a simpler model than the one that was fitted."""
    information = NuisanceInformation(objective, basis)
    solution, point = _descend(information, *_from_origin(information), _EXACTLY)
    return point, solution
