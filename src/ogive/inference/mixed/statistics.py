"""A mixed model's estimates in the terms of the plain fit, with its statistics and its notes."""

from typing import NamedTuple

import numpy as np

from ogive.errors import ConvergenceWarning, Message, listed
from ogive.inference.analysis import Analysis
from ogive.inference.estimates import Estimates
from ogive.inference.mixed.estimation import Optimum
from ogive.inference.mixed.structure import Grouping
from ogive.inference.mixed.variances import Variances
from ogive.inference.summary import regression_name
from ogive.solvers.result import Status

_FEW_EVENTS = 5  # for each effect: below this, Laplace's deviations are out by 4% or more
_SKEWED = 2.5  # a deviation in z at which such a group's posterior is far from normal
_SATURATING = 15.0  # a deviation in z that puts most groups within 1e-4 of a probability of 0 or 1
_NO_RESIDUAL = 1e-9  # of the plain fit's σ
_UNDEFINED = ("null_deviance", "pseudo_r2", "r2", "adjusted_r2")


class MixedAnalysis(Analysis):
    """The plain fit's columns and aliasing, with the mixed model's coefficients and covariance."""

    def __init__(self, plain: Analysis, optimum: Optimum) -> None:
        vars(self).update(vars(plain))
        likelihood, coordinates = optimum.likelihood, optimum.coordinates
        self.known = _statistics(plain._statistics(), plain, optimum)
        self.theta = coordinates.coefficients(optimum.x[likelihood.beta])[None]
        root = coordinates.directions(likelihood.fixed_root(optimum.search))
        self.fisher_root = root / self.known.get("sigma", 1.0)

    def _statistics(self) -> dict[str, float]:
        return dict(self.known)


def _statistics(plain: dict[str, float], analysis: Analysis, optimum: Optimum) -> dict[str, float]:
    """The likelihood's constant is the same as that of the fit without random terms."""
    likelihood, coordinates, n = optimum.likelihood, optimum.coordinates, plain["n"]
    value, found = optimum.search.point.value, dict(plain)
    found |= dict.fromkeys(plain.keys() & _UNDEFINED, np.nan)
    if likelihood.has_scale:
        # With Λ = 0, the unrestricted value is n/2 here, since the residuals were made 1.
        log_likelihood = plain["log_likelihood"] + n / 2 - value
        if likelihood.is_restricted:  # whose value depends on the units of X, as in lme4
            raw = analysis.reported(coordinates.basis)
            log_likelihood += np.linalg.slogdet(raw[raw.any(axis=1)])[1]
            log_likelihood += likelihood.n_fixed * np.log(np.sqrt(2 * np.pi) * coordinates.unit)
        sigma = coordinates.unit * likelihood.scale(optimum.x) * np.sqrt(coordinates.mean_weight)
        found |= {"sigma": sigma, "deviance": -2 * log_likelihood}
    else:
        log_likelihood = plain["log_likelihood"] + analysis.loss - value
        found["deviance"] += 2 * (value - analysis.loss)
    k = len(optimum.x)
    found |= {"log_likelihood": log_likelihood, "df_residual": n - k + likelihood.has_scale}
    found |= {"aic": 2 * k - 2 * log_likelihood, "bic": np.log(n) * k - 2 * log_likelihood}
    return {name: float(own) for name, own in found.items()}


def describe(estimates: Estimates, variances: Variances) -> None:
    """Add the method, the groups and their variances to the summary."""
    design, model = variances.design, estimates.model
    model.about["method"] = f"Mixed {regression_name(model).lower()}"
    sizes = ", ".join(f"{own.n_groups:,} of {own.name}" for own in design.groupings)
    estimates.facts += [("Groups", sizes), ("Fitted by", variances.likelihood.method)]
    estimates.tables.append(
        ("Random effects, with intervals in variances()", variances.estimates())
    )
    if edges := [f"{own.term} in {own.group}" for own in variances.at_boundary()]:
        estimates.notes.append(
            f"The best fit has {listed(edges)} at the end of its range: a deviation of 0, or a "
            "correlation of ±1. The groups differ no more than the other terms and chance explain."
        )
    if model.family.ratio:
        estimates.notes.append(f"The {model.family.ratio}s compare rows within the same group.")


class Doubt(NamedTuple):
    text: str
    is_grave: bool


def laplace_doubt(estimates: Estimates, optimum: Optimum) -> Doubt | None:
    """For small groups in a model that has too many effects for quadrature."""
    likelihood, counts = optimum.likelihood, estimates.counts
    if counts is None or likelihood.structure.n_terms == 1:
        return None
    spreads = _spreads(optimum)
    small = [own for own in spreads if spreads[own] and counts.min() < _FEW_EVENTS * own.n_effects]
    if not small:
        return None
    text = (
        f"The groups of {listed([own.name for own in small])} have under {_FEW_EVENTS} of the "
        "rarer outcome for each effect. Laplace's approximation then biases the variances: down as "
        "a rule, or far up if that outcome is rare. A single (1 | group) has no such bias."
    )
    return Doubt(text, max(spreads[own] for own in small) > _SKEWED)


def _spreads(optimum: Optimum) -> dict[Grouping, float]:
    """About the standard deviation that each grouping gives z."""
    structure = optimum.likelihood.structure
    factor = structure.factor(optimum.x[optimum.likelihood.theta])
    return {
        own: float(np.linalg.norm(factor[structure.span_of(own)])) for own in structure.groupings
    }


def warning_of(optimum: Optimum) -> Warning | None:
    search, likelihood = optimum.search, optimum.likelihood
    spreads = _spreads(optimum)
    wide = [own.name for own in spreads if spreads[own] > _SATURATING]
    if not likelihood.has_scale and (wide or not optimum.is_resolved):
        return ConvergenceWarning(
            f"The groups of {listed(wide or [own.name for own in spreads])} all but separate the "
            "classes, alone or with the fixed terms. Their variance is too large to be estimated, "
            "and the coefficients' sizes may mean nothing. Fit one row for each group, or use "
            "strata() for effects within groups."
        )
    if search.status is Status.OUT_OF_ITERATIONS:
        text = "The mixed model failed to converge in {} iterations. Raise `max_iter`."
        return ConvergenceWarning(Message(text, len(search.history) - 1))
    if search.status is not Status.CONVERGED or likelihood.scale(optimum.x) < _NO_RESIDUAL:
        return ConvergenceWarning(
            "The mixed model was stopped short of the optimum, which may not exist: the groups' "
            "effects may fit the outcome exactly. Drop random terms, or correct extreme values."
        )
    return None
