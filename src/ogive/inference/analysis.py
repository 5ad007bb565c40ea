"""From an unpenalised optimum to its estimates and statistics."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import special

from ogive.data.batch import Batch
from ogive.errors import SeparationWarning, listed
from ogive.fitting.fitter import Fit, automatic_solver
from ogive.fitting.problem import Problem
from ogive.inference.estimates import Estimates
from ogive.inference.information import Information, aliased_columns
from ogive.inference.likelihood import Likelihood
from ogive.inference.sandwich import counts, robust_root
from ogive.objective.objective import Objective
from ogive.solvers.result import Control
from ogive.types import Array

MAX_COEFFICIENTS = 6000
_UNASKED = 1000  # coefficients: the most that an estimator finds standard errors for
PENALISED = (
    "A penalised fit has no classical standard errors or p-values. "
    "Use C=inf or ogive.logistic for them."
)


class Analysis:
    """An optimum on the columns that are not aliased. Call it inside `computing`."""

    def __init__(self, problem: Problem, theta: Array | None, baseline: int = 0) -> None:
        """With no θ it finds Firth's estimates."""
        self.problem, self.baseline, self.firth = problem, baseline, theta is None
        whole = problem.joint
        self.objective, self.columns = whole, np.arange(whole.source.width)
        self.information = Information(whole, baseline)
        found = self.information.plain_root(whole.origin if theta is None else theta)
        if found is None:
            aliased = aliased_columns(whole, np.r_[0, 1 + np.argsort(problem.schema.order)])
            if aliased[1:].any():
                self.columns = np.flatnonzero(np.r_[True, ~aliased[1:]])
                self.objective = whole.restricted(self.columns)
                self.information = Information(self.objective, baseline)
                theta = theta if theta is None else _optimum(self.objective)
        objective = self.objective
        if theta is None:
            self.likelihood = Likelihood.of_firth(objective, self.information)
            self.theta = self.likelihood.best.theta
            self.loss = objective.evaluate(self.theta).value
            return
        self.theta = theta - theta[baseline] if objective.loss.sums_to_zero else theta
        point = objective.evaluate(self.theta.astype(float))
        root = (found or self.information.root(point.theta))[0]
        self.likelihood, self.loss = (
            Likelihood(objective, self.information, root, point),
            point.value,
        )
        if not objective.loss.is_quadratic:  # one more Newton step is free
            self.theta = self.theta - (root @ (point.gradient.ravel() @ root)).reshape(theta.shape)

    def widened(self, theta: Array) -> Array:
        """With zeros for the aliased columns."""
        wide = np.zeros((len(theta), self.problem.source.width), theta.dtype)
        wide[:, self.columns] = theta
        return wide

    def reported(self, directions: Array) -> Array:
        """Turn columns of length θ.size into columns with a row for each reported coefficient."""
        stacked = directions.T.reshape(-1, self.theta.shape[1])
        coef, intercept = self.problem.coefficients(self.widened(stacked))
        both = np.column_stack([intercept, coef] if self.problem.settings.fit_intercept else [coef])
        by_output = both.reshape(directions.shape[1], len(self.theta), -1)[
            :, self.information.outputs
        ]
        return by_output.reshape(len(by_output), -1).T

    @cached_property
    def rows_of_theta(self) -> Array:
        """Each reported coefficient as a linear function of θ."""
        return self.reported(np.eye(self.theta.size))

    def estimates(self, cov: str = "classical") -> Estimates:
        problem, root = self.problem, self.likelihood.root
        statistics, linear = self._statistics(), problem.kind == "linear"
        df = statistics["df_residual"] if linear else np.inf
        if cov == "classical":
            root = root * statistics.get("sigma", 1.0)
        else:
            root, clusters = robust_root(
                self.objective, self.theta.astype(float), root, cov, statistics["n"]
            )
            if clusters:
                statistics["clusters"], df = clusters, clusters - 1 if linear else df
        self.root = root
        terms = ["intercept"] * problem.settings.fit_intercept + problem.schema.names
        estimate = self.reported(self.theta.reshape(-1, 1))[:, 0]
        aliased: Any = ~self.reported(self.likelihood.root).any(axis=1)
        estimate[aliased] = np.nan
        notes = []
        if aliased.any():
            names = listed(np.array(terms, object)[aliased[: len(terms)]], 30)
            notes.append(f"Aliased with earlier terms, so given no estimate: {names}.")
        outcomes = None
        if problem.kind == "multinomial":
            outcomes = list(map(str, problem.targets.classes[problem.targets.totals > 0]))
            outcomes.append(outcomes.pop(self.baseline))
        model = problem.model(self.widened(self.theta))
        return Estimates(
            model, terms, outcomes, estimate, self.reported(root), cov, df, statistics, notes
        )

    def _statistics(self) -> dict[str, float]:
        objective, intercept = self.objective, self.problem.settings.fit_intercept
        n, saturated, constant = objective.source.sum(
            partial(_row_terms, objective.loss.is_quadratic)
        )
        k, outputs = self.likelihood.root.shape[1], len(self.information.outputs)
        loss, null = np.float64(self.loss), np.float64(self._null_loss())
        found = {"n": n, "df_model": k - intercept * outputs, "df_residual": n - k}
        if objective.loss.is_quadratic:
            variance, k = 2 * loss / (n - k) if n > k else np.nan, k + 1
            log_likelihood = constant - n / 2 * (np.log(4 * np.pi * loss / n) + 1)
            adjusted = 1 - variance / (2 * null / (n - intercept))
            found |= {"sigma": np.sqrt(variance), "r2": 1 - loss / null, "adjusted_r2": adjusted}
        else:
            log_likelihood = constant - loss
            found["pseudo_r2"] = 1 - loss / null  # McFadden's
        found |= {
            "deviance": 2 * (loss - saturated),
            "null_deviance": 2 * (null - saturated),
            "log_likelihood": log_likelihood,
        }
        found |= {"aic": 2 * k - 2 * log_likelihood, "bic": np.log(n) * k - 2 * log_likelihood}
        return {name: float(value) for name, value in found.items()}

    def _null_loss(self) -> float:
        objective, targets = self.objective, self.problem.targets
        if objective.source.has_offsets or not self.problem.settings.fit_intercept:
            empty = objective.restricted(np.zeros(1, int))
            return empty.evaluate(_optimum(empty).astype(float)).value
        if targets.spread is not None:
            return objective.total_weight * targets.spread[0] ** 2 / 2
        return objective.total_weight * special.entr(targets.totals / objective.total_weight).sum()


@dataclass
class FirthFitter:
    """Stands in for a `Fitter`."""

    problem: Problem

    def fit(self, C: float, l1_ratio: float) -> Fit:
        analysis = Analysis(self.problem, None)
        theta = analysis.widened(analysis.theta)
        return Fit(self.problem.model(theta), theta, [[]], None)


def _optimum(objective: Objective) -> Array:
    return automatic_solver(objective).solve(objective, Control(1e-7)).theta


def _row_terms(linear: bool, batch: Batch) -> Array:
    """The observations, the saturated model's loss, and the log-likelihood's constant."""
    y = batch.y
    assert y is not None
    if batch.weight is None and (linear or y.dtype.kind != "f"):
        return np.array([batch.block.n_rows, 0.0, 0.0])
    weight = batch.weighted(np.ones(batch.block.n_rows))
    count, size = (weight > 0) * counts(batch), np.where(weight > 0, weight / counts(batch), 1.0)
    if linear or y.dtype.kind != "f":
        return np.array([count.sum(), 0.0, linear * count @ np.log(size) / 2])
    ways = (
        special.gammaln(size + 1)
        - special.gammaln(size * y + 1)
        - special.gammaln(size * (1 - y) + 1)
    )
    return np.array(
        [
            count.sum(),
            weight @ (special.entr(y) + special.entr(1 - y)),
            count @ (ways * (size != 1)),
        ]
    )


def estimates_if_sound(problem: Problem, fit: Fit) -> Estimates | str:
    """For an estimator's `summary`, since it will not keep the rows. Or why there are none."""
    settings = problem.settings
    if settings.is_penalised:
        return PENALISED
    if isinstance(fit.warning, SeparationWarning):
        return (
            f"There are no standard errors, since {listed(fit.warning.columns)} separate the "
            "classes. Try ogive.logistic(..., firth=True)."
        )
    if fit.warning or settings.is_bounded or settings.class_weight or problem.kind == "ovr":
        return "Standard errors need a converged fit with no bounds, class weights or one-vs-rest."
    if fit.theta.size > min(_UNASKED, problem.n_rows) or not problem.source.in_memory:
        return "For the standard errors of a fit this large, use ogive.logistic."
    try:
        estimates = Analysis(problem, fit.theta).estimates()
    except np.linalg.LinAlgError:
        return "There are no standard errors, since the information matrix is singular."
    if problem.sample.weight is not None:
        estimates.notes.append(
            "The weights are taken as frequencies. For sampling weights use ogive.logistic."
        )
    return estimates
