"""From an unpenalised optimum to its estimates and statistics."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.errors import ConvergenceWarning, Message, SeparationWarning, listed
from ogive.fitting.fitter import Fit
from ogive.fitting.problem import Problem
from ogive.inference.aliasing import Aliasing, NullSpace
from ogive.inference.direct import Optimum
from ogive.inference.estimates import Estimates
from ogive.inference.firth import FirthObjective
from ogive.inference.goodness import goodness_of_fit
from ogive.inference.information import Information
from ogive.inference.likelihood import CONTROL, Likelihood
from ogive.inference.remarks import describe_offset, imputed_note, offset_notes
from ogive.inference.sandwich import Meat, Sandwich, Scores
from ogive.model.model import Model
from ogive.objective.objective import Objective
from ogive.solvers.choice import automatic_solver
from ogive.solvers.result import Control, Solution, Status
from ogive.types import Array

if TYPE_CHECKING:
    from ogive.inference.survey import SurveyDesign

MAX_COEFFICIENTS = 6000
_UNASKED = 1000  # coefficients: the most that an estimator finds standard errors for
_VOID = 1e-5  # a robust error this much smaller than the classical one is zero but for rounding
PENALISED = (
    "A penalised fit has no classical standard errors or p-values. "
    "Use C=inf or ogive.logistic for them."
)


class Analysis:
    """An optimum on the columns that are not aliased. Call it inside `computing`.

    `warning` is set if a fit that it ran for itself stopped short.
    """

    offset_column: str | None = None  # if offset= was a column's name
    reports_intercept = True  # if the design has one. Cuts stand in for it, and strata remove it.

    def __init__(
        self, problem: Problem, theta: Array | None, baseline: int = 0, known: Optimum | None = None
    ) -> None:
        """With no θ it finds Firth's estimates. `known` has the derivatives at θ."""
        self.problem, self.baseline, self.firth = problem, baseline, theta is None
        self.warning: Warning | None = None
        whole = problem.joint
        self.objective, self.columns = whole, np.arange(whole.source.width)
        self.information = Information(whole, baseline)
        at = whole.origin if theta is None else theta
        found = (known.root,) if known else self.information.plain_root(at)
        self.aliasing = None if found else Aliasing.of(problem)
        if self.aliasing:
            self.columns = np.union1d(0, self.aliasing.kept)
            self.objective = whole.restricted(self.columns)
            self.information = Information(self.objective, baseline)
            if theta is not None:
                theta = self._optimum(self.objective, "The fit without the aliased columns")
        if theta is None:
            self._fit_firth()
            return
        objective = self.objective
        self.theta = theta - theta[baseline] if objective.loss.sums_to_zero else theta
        point = known.point if known else objective.evaluate(self.theta.astype(float))
        root = (found or self.information.root(point.theta))[0]
        self.likelihood = Likelihood(objective, self.information, root, point)
        self.loss = point.value
        # One more Newton step is free. Least squares needs it unless a solver has refined θ.
        if known or not objective.loss.is_quadratic:
            self.theta = self.theta - (root @ (point.gradient.ravel() @ root)).reshape(theta.shape)

    def _fit_firth(self) -> None:
        settings = self.problem.settings
        max_iter = CONTROL.max_iter if settings.max_iter is None else settings.max_iter
        control = Control(min(CONTROL.tol, settings.tol), max_iter, settings.progress)
        firth = FirthObjective.of(self.objective, self.problem.family)
        self.likelihood, solution = firth.maximise(self.objective, self.information, control)
        self._note_status(solution, "Firth's fit")
        self.theta, self.history = self.likelihood.best.theta, solution.history
        self.loss = self.objective.evaluate(self.theta).value

    def _optimum(self, objective: Objective, name: str) -> Array:
        control = Control(CONTROL.tol, self.problem.settings.max_iter)
        solution = automatic_solver(objective).solve(objective, control)
        self._note_status(solution, name)
        return solution.theta

    def _note_status(self, solution: Solution, name: str) -> None:
        if solution.status is Status.CONVERGED or self.warning:
            return
        iterations = len(solution.history) - 1
        self.warning = ConvergenceWarning(
            Message("{} failed to converge in {} iterations. Raise `max_iter`.", name, iterations)
            if solution.status is Status.OUT_OF_ITERATIONS
            else f"{name} was stopped short of the optimum by rounding error. Drop columns that "
            "are nearly collinear, or correct extreme values."
        )

    def fit(self) -> Fit:
        """Firth's fit, as a `Fitter` would give it."""
        theta = self.widened(self.theta)
        return Fit(self.problem.model(theta), theta, [self.history], self.warning, "newton")

    def widened(self, theta: Array) -> Array:
        """With zeros for the aliased columns."""
        if not self.aliasing:
            return theta
        wide = np.zeros((len(theta), self.problem.source.width), theta.dtype)
        wide[:, self.columns] = theta
        return wide

    def reported(self, directions: Array) -> Array:
        """Turn columns of length θ.size into columns with a row for each reported coefficient."""
        stacked = directions.T.reshape(-1, self.theta.shape[1])
        coef, intercept = self.problem.coefficients(self.widened(stacked))
        has_intercept = self.reports_intercept and self.problem.settings.fit_intercept
        both = np.concatenate([intercept[:, None], coef], axis=1) if has_intercept else coef
        outputs, width = self.information.outputs, both.shape[1]
        by_output = both.reshape(directions.shape[1], len(self.theta), width)[:, outputs]
        return by_output.reshape(len(by_output), len(outputs) * width).T

    @cached_property
    def fisher_root(self) -> Array:
        """The root of the inverse of the expected information, on which R's glm bases its errors.

        Under a canonical link that is the Hessian, which the likelihood already has.
        """
        if (loss := self.objective.loss.expected()) is self.objective.loss:
            return self.likelihood.root
        return Information(replace(self.objective, loss=loss), self.baseline).root(self.theta)[0]

    @cached_property
    def rows_of_theta(self) -> Array:
        """Each reported coefficient as a linear function of θ."""
        return self.reported(np.eye(self.theta.size))

    @property
    def classes(self) -> Array:
        """Those that have weight, and so a row of θ in a multinomial model."""
        return self.problem.targets.classes[self.problem.targets.totals > 0]

    @cached_property
    def imputed_note(self) -> str | None:
        return imputed_note(self.problem)

    def roots(self, gradients: Array) -> Array:
        """The root of the covariance of functions of θ, once `estimates` has chosen its kind.

        It is NaN where a robust error vanishes, as for a term that sets one cluster apart.
        """
        return self._unless_void(gradients @ self.root, gradients @ self.classical_root)

    def _unless_void(self, root: Array, classical: Array) -> Array:
        if self.root is not self.classical_root:
            root[np.linalg.norm(root, axis=1) < _VOID * np.linalg.norm(classical, axis=1)] = np.nan
        return root

    def estimates(self, cov: str = "classical", design: SurveyDesign | None = None) -> Estimates:
        problem, statistics = self.problem, self._statistics()
        family = problem.family
        df = statistics["df_residual"] if family.estimates_dispersion else np.inf
        self.root = self.classical_root = self.fisher_root * statistics.get("sigma", 1.0)
        both = self.reported(np.concatenate([self.theta.reshape(-1, 1), self.root], axis=1))
        estimate, root = both[:, 0].copy(), both[:, 1:]
        has_intercept = self.reports_intercept and problem.settings.fit_intercept
        terms = ["intercept"] * has_intercept + problem.schema.names
        notes, facts = [], []

        def named(chosen: Any) -> str:
            return listed(np.array(terms, object)[chosen.reshape(-1, len(terms)).any(axis=0)], 30)

        if cov != "classical":
            meat = self._meat(cov, statistics["n"], design)
            self.root, df = meat.around(self.fisher_root), df if meat.df is None else meat.df
            statistics |= meat.statistics
            notes, facts = meat.notes, meat.facts
            root = self._unless_void(self.reported(self.root), root)
            if statistics["df_residual"] and (void := np.isnan(root).any(axis=1)).any():
                notes.append(
                    "No robust error can be had for what is fitted exactly within each cluster "
                    f"or row: {named(void)}."
                )
        if family.estimates_dispersion and not statistics["df_residual"]:
            notes.append("There are no standard errors, since there is a coefficient for each row.")
        null = self.aliasing.null_space(problem) if self.aliasing else None
        if null:
            aliased = ~self.reported(self.likelihood.root).any(axis=1)
            estimate[aliased] = np.nan
            reasons = self._why_aliased(aliased, null).items()
            notes += [f"No estimate, since {why}: {named(own)}." for why, own in reasons]
        notes += filter(None, [self.imputed_note, *offset_notes(problem)])
        outcomes = None
        if family.outputs_are_coupled:
            outcomes = list(map(str, self.classes))
            outcomes.append(outcomes.pop(self.baseline))
        model = self._model()
        if null:
            model.about["undetermined"] = np.array(model.names, object)[null.loose[1:]].tolist()
        if problem.dataset.reader.shares:
            model.about["outcome"] = "proportions" if problem.sample.trials is None else "successes"
        totals = problem.targets.totals if family.has_classes else None
        found = Estimates(
            model, terms, outcomes, estimate, root, cov, df, statistics, notes, totals, null
        )
        found.offset, found.facts = describe_offset(problem, self.offset_column), facts
        if null and found.arbitrary.any():
            ratios = f", and have no {family.ratio}s" if family.ratio else ""
            notes.append(
                f"The data cannot determine {named(found.arbitrary)}. These estimates take the "
                "aliased ones as 0, and would change if others were left out, so they are not the "
                f"effects that their names suggest{ratios}. Drop terms that repeat others, merge "
                "levels, or choose reference levels with no empty cell."
            )
        return found

    def _model(self) -> Model:
        return self.problem.model(self.widened(self.theta))

    def _why_aliased(self, aliased: Array, null: NullSpace) -> dict[str, Array]:
        """Each reason, with flags for the estimates that it explains."""
        return {"the column is empty or a combination of earlier ones (aliased)": aliased}

    def _meat(self, cov: str, n: float, design: SurveyDesign | None) -> Meat:
        root, is_linear = self.fisher_root, self.problem.family.estimates_dispersion
        kind = Sandwich(cov, n, root.shape[1], design, is_linear, adjusts_clusters=is_linear)
        return kind.meat(Scores.of_glm(self.objective, self.theta.astype(float), root))

    def _statistics(self) -> dict[str, float]:
        intercepts = self.problem.settings.fit_intercept * len(self.information.outputs)
        losses, k = (self.loss, self._null_loss()), self.likelihood.root.shape[1]
        return goodness_of_fit(self.objective, self.problem.family, losses, k, intercepts)

    def _null_loss(self) -> float:
        objective, targets = self.objective, self.problem.targets
        if objective.source.has_offsets or not self.problem.settings.fit_intercept:
            empty = objective.restricted(np.zeros(1, int))
            theta = self._optimum(empty, "The fit for the null deviance")
            return empty.evaluate(theta.astype(float)).value
        return self.problem.family.null_loss(targets.totals, targets.spread)


@dataclass
class FirthFitter:
    """Stands in for a `Fitter`."""

    problem: Problem

    def fit(self, C: float, l1_ratio: float) -> Fit:
        return Analysis(self.problem, None).fit()


def estimates_if_sound(problem: Problem, fit: Fit) -> Estimates | str:
    """For an estimator's `summary`, since it will not keep the rows. Or why there are none."""
    found = _estimates_or_reason(problem, fit)
    return " ".join([found, *offset_notes(problem)]) if isinstance(found, str) else found


def _estimates_or_reason(problem: Problem, fit: Fit) -> Estimates | str:
    settings = problem.settings
    if settings.is_penalised:
        return PENALISED
    if isinstance(fit.warning, SeparationWarning):
        mend = "Try ogive.logistic(..., firth=True)" if problem.outputs == 1 else "Drop them"
        return (
            f"There are no standard errors, since {listed(fit.warning.columns)} separate the "
            f"classes. {mend}."
        )
    if fit.warning or settings.is_bounded or settings.class_weight or len(problem.apart) > 1:
        return "Standard errors need a converged fit with no bounds, class weights or one-vs-rest."
    if fit.theta.size > min(_UNASKED, problem.n_rows) or not problem.source.in_memory:
        return "For the standard errors of a fit this large, use ogive.logistic."
    try:
        analysis = Analysis(problem, fit.theta)
        estimates = analysis.estimates()
    except np.linalg.LinAlgError:
        return "There are no standard errors, since the information matrix is singular."
    if analysis.warning:
        return f"There are no standard errors. {analysis.warning}"
    if problem.sample.weight is not None:
        estimates.notes.append(
            "The weights are taken as frequencies. For sampling weights use ogive.logistic."
        )
    return estimates
