"""Fit a model with smooth terms, and find the posterior of its coefficients."""

from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

import numpy as np
import scipy.linalg

from ogive.data.batch import Batch
from ogive.data.blocks.dense import DenseBlock
from ogive.data.records import Records
from ogive.errors import (
    ConvergenceWarning,
    InputError,
    Message,
    SeparationError,
    SeparationWarning,
    listed,
)
from ogive.fitting.convergence import OVERFLOW, check_convergence
from ogive.fitting.problem import Problem
from ogive.inference.aliasing import Aliasing
from ogive.inference.analysis import Analysis
from ogive.inference.goodness import goodness_of_fit
from ogive.inference.information import PLAIN, Information
from ogive.inference.likelihood import Likelihood
from ogive.inference.sandwich import Meat, Sandwich, Scores
from ogive.inference.smooth.freedom import Freedom
from ogive.inference.smooth.peaks import highest_peak
from ogive.inference.smooth.priors import components_of, first_prior, penalty_shapes
from ogive.objective.hessian import HessianPlan
from ogive.objective.objective import Objective
from ogive.objective.root import triangle
from ogive.penalties.penalty import Penalty
from ogive.smoothing.laplace import refined
from ogive.smoothing.learning import Learned, Schedule, learn
from ogive.smoothing.posterior import Curvature, Posterior
from ogive.smoothing.prior import Penalties
from ogive.solvers.factorisation import Cholesky
from ogive.solvers.result import Control
from ogive.types import Array

if TYPE_CHECKING:
    from ogive.inference.survey import SurveyDesign

# The most that the last round may change any coefficient's degrees of freedom: for the result, and
# for a start that is to be refined.
_SETTLED, _NEAR = 1e-3, 0.05
_ROUNDS, _FIRST_ROUNDS = 100, 10
_PERFECT = 0.1  # a total loss this far below log 2 has every row firmly in its own class
_LARGE = 1_000_000  # values in the design
UNSETTLED = Message("The curves' smoothness did not settle. Lower k, or raise `max_iter`.")


class SmoothAnalysis(Analysis):
    """Its `likelihood` has the root of the posterior covariance, in place of the classical one."""

    def __init__(self, problem: Problem, weight_type: str | None) -> None:
        self.problem, self.baseline, self.firth, self.warning = problem, 0, False, None
        whole = problem.joint
        self.components = components_of(problem.schema)
        self.shapes = penalty_shapes(self.components, whole.source.width)
        self.scale = _weight_scale(problem, weight_type)
        self.objective, self.columns = whole, np.arange(whole.source.width)
        self.aliasing = None
        hessian = _hessian(whole, whole.origin)
        if not np.isfinite(hessian).all():
            problem.explain_bad_values()
            raise InputError(OVERFLOW)
        if not self._is_plain(hessian):
            self.aliasing = Aliasing.of(problem, self.shapes.any(axis=0))
        if self.aliasing:
            self.columns = np.union1d(0, self.aliasing.kept)
            self.objective, self.shapes = (
                whole.restricted(self.columns),
                self.shapes[:, self.columns],
            )
            hessian = hessian[np.ix_(self.columns, self.columns)]
        self.information = Information(self.objective)
        self._fit(hessian)

    @property
    def _free(self) -> Array:
        """The columns that have no penalty."""
        first = int(not self.problem.settings.fit_intercept)
        return first + np.flatnonzero(~self.shapes[:, first:].any(axis=0))

    def _is_plain(self, hessian: Array) -> bool:
        """Whether the free columns are far from collinear, and vary by more than rounding."""
        free, centre = self._free, np.r_[0, self.objective.source.example.centre]
        if not len(free):
            return True
        if (hessian.diagonal() < hessian[0, 0] * (1e-14 * centre) ** 2)[free].any():
            return False
        factor = Cholesky(hessian[np.ix_(free, free)])
        return bool(factor.is_sound and factor.exceeds(PLAIN))

    def _fit(self, hessian: Array) -> None:
        objective, basis = self.objective, np.eye(len(hessian))
        if is_turned := not self._is_plain(hessian):
            basis, objective = _orthogonalised(objective, self._free)
            hessian = _hessian(objective, objective.origin)
        learned = self._learn(replace(objective, scale=self.scale), self.scale * hessian)
        theta, ridge = learned.solution.theta, learned.posterior.ridge / self.scale
        self.theta, self.history = theta @ basis.T, learned.solution.history
        # As in mgcv and glm, the errors rest on the expected information.
        expected = objective.loss.expected()
        hessian = learned.posterior.curvatures[0].matrix / self.scale
        if expected is not objective.loss:
            hessian = _hessian(replace(objective, loss=expected), theta)
        self._root_under = partial(_root, hessian, basis, self.information.columns)
        root = self._root_under(ridge)
        point = self.objective.evaluate(self.theta)
        self.loss, self.ridge, self.dispersion = point.value, ridge, learned.dispersion / self.scale
        self._check(learned, ridge)
        self.likelihood = Likelihood(self.objective, self.information, root, point)
        self.fisher_root = root
        if is_turned:
            hessian = _hessian(replace(self.objective, loss=expected), self.theta)
        self.hessian = hessian
        covariance = root @ root.T * self.dispersion
        self.strengths: Array = learned.prior.strengths  # type: ignore[attr-defined]
        self.freedom = Freedom(self.theta[0], covariance, self.strengths[:, None] * self.shapes)

    def under(self, ridge: Array) -> Self:
        """With another penalty and its covariance, as the start of a fit that will move θ."""
        other = copy(self)
        other.ridge, other.fisher_root = ridge, self._root_under(ridge)
        return other

    def _learn(self, objective: Objective, first: Array) -> Learned:
        """`first` is the Hessian at the origin."""
        settings, dispersed = self.problem.settings, self.problem.family.estimates_dispersion

        def curvature_at(own: Objective, theta: Array) -> list[Curvature]:
            is_known = own.loss.is_quadratic or np.array_equal(theta, own.origin)
            return [Curvature.whole(first if is_known else _hessian(own, theta))]

        prior = first_prior(
            self.shapes, first.diagonal() / objective.unit**2, settings.fit_intercept
        )
        rounds = _ROUNDS if settings.max_iter is None else max(settings.max_iter, 1)
        control = Control(settings.tol, settings.max_iter, settings.progress)
        schedule = Schedule(rounds, tol=_SETTLED)
        if not dispersed:  # `refined` needs only a start, and a good one only if passes are dear
            is_large = objective.source.n_rows * len(first) >= _LARGE
            schedule = (
                Schedule(min(rounds, _FIRST_ROUNDS), tol=_NEAR) if is_large else Schedule(1, 0)
            )

        def climbed(prior: Penalties, near: Learned | None = None) -> Learned:
            start, dispersion = (near.solution.theta, near.dispersion) if near else (None, None)
            found = learn(
                objective, prior, start, dispersed, schedule, control, curvature_at, dispersion
            )
            return found if dispersed else refined(objective, found, control, rounds)

        try:
            return highest_peak(objective, climbed(prior), climbed, dispersed)
        except FloatingPointError:
            self.problem.explain_bad_values()
            raise InputError(OVERFLOW) from None

    def _check(self, learned: Learned, ridge: Array) -> None:
        problem = self.problem
        held = np.ones(problem.source.width)  # an aliased column stays at 0
        held[self.columns] = ridge
        solution = replace(learned.solution, theta=self.widened(self.theta))
        whole = problem.joint.with_penalty(Penalty(held))
        self.warning = check_convergence(whole, solution, problem.schema, problem.settings)
        if isinstance(self.warning, SeparationWarning):
            raise SeparationError(
                f"The classes are separated by {listed(self.warning.columns)}, so no finite "
                "estimates exist. Merge or drop what separates them."
            )
        mean_loss = self.loss / whole.total_weight
        if whole.loss.can_separate and mean_loss * problem.n_rows < _PERFECT:
            terms = dict.fromkeys(own.term for own in self.components)
            raise SeparationError(
                f"The classes are separated by the curves of {listed(terms)}, which grow without "
                "limit. Drop what gives the class away, or use fewer smooth terms."
            )
        if not (learned.settled or self.warning):
            self.warning = ConvergenceWarning(UNSETTLED)

    def _meat(self, cov: str, n: float, design: SurveyDesign | None) -> Meat:
        """The prior's part of the covariance stands for the bias of smoothing, and so stays."""
        root, is_linear = self.fisher_root, self.problem.family.estimates_dispersion
        k = round(self.freedom.effective.sum())
        kind = Sandwich(cov, n, k, design, is_linear, adjusts_clusters=is_linear)
        meat = kind.meat(Scores.of_glm(self.objective, self.theta, root))
        return replace(meat, matrix=meat.matrix + (root.T * self.ridge) @ root * self.dispersion)

    def _statistics(self) -> dict[str, float]:
        return dict(self.statistics)

    @cached_property
    def statistics(self) -> dict[str, float]:
        family, k = self.problem.family, float(self.freedom.effective.sum())
        losses, intercepts = (self.loss, self._null_loss()), self.problem.settings.fit_intercept
        found = goodness_of_fit(self.objective, family, losses, k, intercepts)
        extra = self.freedom.corrected - k
        found["aic"] += 2 * extra
        found["bic"] += float(np.log(found["n"])) * extra
        return found


def _hessian(objective: Objective, theta: Array) -> Array:
    return objective.loss_hessian(theta, HessianPlan())[0]


def _root(hessian: Array, basis: Array, estimated: Array, ridge: Array) -> Array:
    """Of the inverse of a Hessian in this basis plus the ridge."""
    return basis @ Posterior([Curvature.whole(hessian)], ridge).blocks[0].root[estimated].T


def _weight_scale(problem: Problem, weight_type: str | None) -> float:
    """The factor that makes the weights add up to the number of observations that they are worth.

    Smoothness depends on that. For sampling weights it is Kish's, at which the scores vary as much
    as the information says.
    """
    is_relative = weight_type == "precision" and problem.family.estimates_dispersion
    if problem.sample.weight is None or not (is_relative or weight_type == "sampling"):
        return 1.0
    rows, weight, squares = problem.dataset.sum(partial(_weight_sums, problem.joint.total_weight))
    return float((rows if is_relative else weight / squares) / problem.joint.total_weight)


def _weight_sums(unit: float, records: Records) -> Array:
    share = np.asarray(records.weight) / unit
    trials = 1.0 if records.trials is None else np.where(records.trials > 0, records.trials, 1.0)
    return np.array([np.count_nonzero(share), share.sum(), share @ (share / trials)])


def _orthogonalised(objective: Objective, free: Array) -> tuple[Array, Objective]:
    """A basis in which the free columns are orthogonal, so that their Hessian loses no digits."""
    upper = triangle(objective.hessian_root(objective.origin)[:, free])
    basis = np.eye(objective.source.width)
    basis[np.ix_(free, free)] = scipy.linalg.solve_triangular(
        upper / upper[0, 0], np.eye(len(free))
    )
    return basis, replace(objective, source=objective.source.transformed(partial(_turned, basis)))


def _turned(basis: Array, batch: Batch) -> Batch:
    block, values = batch.block, batch.block.dense() @ basis[:, 1:]
    return replace(batch, block=DenseBlock(values, 0 * block.centre, block.constant))
