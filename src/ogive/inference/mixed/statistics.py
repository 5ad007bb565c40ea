"""A mixed model's estimates in the terms of the plain fit, with its statistics and its notes."""

import numpy as np

from ogive.errors import ConvergenceWarning, Message, listed
from ogive.inference.analysis import Analysis
from ogive.inference.estimates import Estimates
from ogive.inference.mixed.design import RandomDesign
from ogive.inference.mixed.estimation import Optimum
from ogive.inference.mixed.variances import Variances
from ogive.inference.summary import regression_name
from ogive.solvers.result import Status

_FEW_OBSERVATIONS = 10  # for each effect: below this, Laplace's deviations are 5% too small or more
_SATURATING = 15.0  # a deviation in z that puts most groups within 1e-4 of a probability of 0 or 1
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
    if not variances.likelihood.is_accurate and (small := _small_groups(design)):
        estimates.notes.append(
            f"The groups of {listed(small)} have under {_FEW_OBSERVATIONS} observations for each "
            "effect, where Laplace's approximation tends to make variances too small."
        )


def _small_groups(design: RandomDesign) -> list[str]:
    n = design.batch.weighted(np.ones(design.batch.block.n_rows)).sum()
    return [own.name for own in design.groupings if n < _FEW_OBSERVATIONS * own.n_effects]


def warning_of(optimum: Optimum) -> Warning | None:
    search, likelihood = optimum.search, optimum.likelihood
    structure = likelihood.structure
    factor = structure.factor(optimum.x[likelihood.theta])
    sizes = zip(structure.groupings, structure.spans, strict=True)
    wide = [own.name for own, span in sizes if np.linalg.norm(factor[span]) > _SATURATING]
    if not likelihood.has_scale and (wide or not optimum.is_resolved):
        return ConvergenceWarning(
            f"The groups of {listed(wide or [structure.groupings[0].name])} all but separate the "
            "classes, alone or with the fixed terms. Their variance is too large to be estimated, "
            "and the coefficients' sizes may mean nothing. Fit one row for each group, or use "
            "strata() for effects within groups."
        )
    if search.status is Status.OUT_OF_ITERATIONS:
        text = "The mixed model failed to converge in {} iterations. Raise `max_iter`."
        return ConvergenceWarning(Message(text, len(search.history) - 1))
    if search.status is not Status.CONVERGED:
        return ConvergenceWarning(
            "The mixed model was stopped short of the optimum, which may not exist: the groups' "
            "effects may fit the outcome exactly. Drop random terms, or correct extreme values."
        )
    return None
