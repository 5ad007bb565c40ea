"""Smooth terms beside random effects.

Two steps take turns. `mixed` fits the variances and the coefficients under the curves' penalty.
Its likelihood, with the groups integrated out, is then taken as quadratic in the coefficients, and
`smoothing` learns the penalty on that.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ogive.errors import ConvergenceWarning, InputError, Message
from ogive.inference import remarks
from ogive.inference.fitted import Fitted
from ogive.inference.mixed import checks
from ogive.inference.mixed.design import RandomDesign
from ogive.inference.mixed.estimation import Optimum, estimate, refitted
from ogive.inference.mixed.fit import fixed_problem
from ogive.inference.mixed.fitted import MixedFit
from ogive.inference.mixed.gaussian import Gaussian
from ogive.inference.mixed.pieces import Partition
from ogive.inference.mixed.result import MixedRegression
from ogive.inference.request import Request
from ogive.inference.smooth.analysis import UNSETTLED, SmoothAnalysis
from ogive.inference.smooth.fitted import WithSmooths, checked_problem
from ogive.inference.smooth.freedom import Freedom
from ogive.inference.smooth.peaks import other_peaks
from ogive.inference.smooth.priors import first_prior
from ogive.inference.smooth.result import SmoothRegression
from ogive.inference.successes import fractional_successes
from ogive.objective.objective import Point
from ogive.penalties.penalty import Penalty
from ogive.smoothing.learning import Schedule, WorkingModel
from ogive.smoothing.posterior import Curvature, Posterior
from ogive.smoothing.prior import Penalties
from ogive.types import Array

_ROUNDS = 30
_SCHEDULE = Schedule(tol=2e-3)


class GroupedSmoothRegression(SmoothRegression, MixedRegression):
    """A `Regression` with both smooth terms and random effects, and the methods of each."""


def fit_with_groups(request: Request) -> GroupedSmoothRegression:
    checks.check_options(request)
    if not request.options.get("reml", True):
        raise InputError(Message("Smoothness is learned by REML, so leave out `reml=`."))
    problem, given = checked_problem(request, fixed_problem), request.given
    checks.check_outcome(problem)
    fractions = fractional_successes(problem, given.trials is not None)
    design = RandomDesign(problem, request.settings.encoding)
    partition = Partition(design.structure)
    checks.check_design(problem, design, request.options.get("quadrature", 1))
    # The fit without the groups names any separation or aliased column.
    analysis = SmoothAnalysis(problem, request.weight_type)
    analysis.offset_column = given.offset if isinstance(given.offset, str) else None
    information = analysis.hessian.diagonal() / analysis.dispersion
    prior = first_prior(analysis.shapes, information, problem.settings.fit_intercept)
    # A curve that needs more freedom than that, as beside an outlier, may not find it from there.
    prior = replace(prior, strengths=np.minimum(prior.strengths, analysis.strengths))
    dispersion, edf = analysis.dispersion, np.full(len(information), np.inf)
    for _ in range(_ROUNDS):
        own = analysis.under(dispersion * prior.precision)
        optimum = estimate(own, design, partition, request, own.ridge)
        hessian, dispersion = _information(own, optimum)
        prior, freedom = _climbed(own, optimum, hessian, dispersion, prior)
        if is_settled := np.abs(freedom.effective - edf).max() <= _SCHEDULE.tol:
            break
        edf = freedom.effective
    _require_beyond_fixed(own, optimum)
    fitted = GroupedSmoothFit(own, design, optimum, freedom)
    if not (is_settled or fitted.warning):
        fitted.warning = ConvergenceWarning(UNSETTLED)
    remarks.annotate(fitted.estimates, problem, request.members, request.weight_type)
    fitted.cautions += [caution for caution in (fractions, own.imputed_note) if caution]
    return GroupedSmoothRegression(fitted, request)


def _require_beyond_fixed(analysis: SmoothAnalysis, optimum: Optimum) -> None:
    """The columns that have no penalty must leave the groups something to explain."""
    likelihood, estimated = optimum.likelihood, analysis.information.columns
    to_free = np.linalg.inv(optimum.coordinates.basis[estimated])[:, analysis.ridge[estimated] == 0]
    if (likelihood.structure.n_groups <= to_free.shape[1]).any():
        pieces = [replace(own, x=own.x @ to_free) for own in likelihood.pieces]
        checks.require_beyond_fixed(likelihood.structure, pieces)


def _information(analysis: SmoothAnalysis, optimum: Optimum) -> tuple[Array, float]:
    """The Hessian by the design's coefficients once the groups are integrated out, without the
    penalty. With the residual variance, by which it has been divided."""
    coordinates, free = optimum.coordinates, analysis.information.columns
    variance = (coordinates.unit * optimum.likelihood.scale(optimum.x)) ** 2
    inverse, hessian = np.linalg.inv(coordinates.basis[free]), np.zeros_like(analysis.hessian)
    of_beta = optimum.likelihood.information(optimum.x)
    hessian[np.ix_(free, free)] = inverse.T @ of_beta @ inverse / variance
    return hessian, variance * coordinates.mean_weight


def _climbed(
    analysis: SmoothAnalysis, optimum: Optimum, hessian: Array, dispersion: float, prior: Penalties
) -> tuple[Penalties, Freedom]:
    theta = optimum.coordinates.coefficients(optimum.x[optimum.likelihood.beta])[None]
    objective = analysis.objective.with_penalty(Penalty(analysis.ridge / dispersion))
    model = WorkingModel(objective, Point(theta, 0.0, 0 * theta), dispersed=False)
    curvatures, pull = [Curvature.whole(hessian)], theta @ hessian + model.pull
    found, posterior = model.climb(prior, Posterior(curvatures, prior.precision), _SCHEDULE)
    assert isinstance(found, Penalties)
    df = optimum.likelihood.df if isinstance(optimum.likelihood, Gaussian) else np.inf
    if higher := other_peaks(posterior.solve(pull)[0], posterior, found, df):
        found, posterior = higher[0], Posterior(curvatures, higher[0].precision)
    covariance = posterior.covariance()
    covariance[0] *= objective.source.example.constant
    return found, Freedom(theta[0], covariance, found.strengths[:, None] * found.shapes)


class GroupedSmoothFit(WithSmooths, MixedFit):
    """Its log-likelihood has the groups integrated out, and the curves as they were fitted."""

    plain: SmoothAnalysis

    def __init__(
        self, plain: SmoothAnalysis, design: RandomDesign, optimum: Optimum, freedom: Freedom
    ) -> None:
        super().__init__(plain, design, optimum)
        self.add_smooths(plain, freedom)
        self.estimates.statistics |= self._statistics(freedom)

    def _statistics(self, freedom: Freedom) -> dict[str, float]:
        likelihood = self.optimum.likelihood
        known, n_variances = self.plain.statistics, len(self.optimum.x) - likelihood.n_fixed
        # The value that the likelihood would have if the groups did not differ.
        alike = known["n"] / 2 if likelihood.has_scale else self.plain.loss
        whole = likelihood.comparable(()).with_prior(likelihood.prior[:0])
        gain = alike - whole(self.optimum.x).value
        log_likelihood, edf = known["log_likelihood"] + gain, freedom.effective.sum()
        k = freedom.corrected + n_variances
        found = {
            "log_likelihood": log_likelihood,
            "deviance": -2 * log_likelihood
            if likelihood.has_scale
            else known["deviance"] - 2 * gain,
            "df_model": edf - self.problem.settings.fit_intercept,
            "df_residual": known["n"] - edf - n_variances + likelihood.has_scale,
            "aic": 2 * k - 2 * log_likelihood,
            "bic": np.log(known["n"]) * k - 2 * log_likelihood,
        }
        return {name: float(value) for name, value in found.items()}

    def comparable(self, others: Sequence[Fitted] = ()) -> GroupedSmoothFit:
        """By a rule of integration that all the fits can use."""
        own = self.optimum.likelihood
        rivals = [fit.optimum.likelihood for fit in others if isinstance(fit, MixedFit)]
        if own.has_scale or (shared := own.comparable(rivals)) is own:
            return self
        optimum = refitted(self.optimum, shared)
        return GroupedSmoothFit(self.plain, self.design, optimum, self.smooths.freedom)
