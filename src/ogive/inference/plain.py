"""A generalised linear model with no other terms: its fit, and what it adds to `Fitted`."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from ogive.data.batch import Batch
from ogive.errors import Either, InputError, Message, SeparationError, SeparationWarning, listed
from ogive.features.terms import Term
from ogive.fitting.fitter import Fitter
from ogive.fitting.problem import Problem
from ogive.fitting.targets import class_index
from ogive.inference import influence, intervals, remarks
from ogive.inference.analysis import MAX_COEFFICIENTS, Analysis
from ogive.inference.clusters import cluster_warning, own_estimates_note
from ogive.inference.direct import direct_optimum
from ogive.inference.estimates import Estimates, joint_p_value, quadratic_form
from ogive.inference.fitted import Dropped, Fitted
from ogive.inference.regression import Regression
from ogive.inference.request import Request
from ogive.inference.responses import Total
from ogive.inference.successes import fractional_successes
from ogive.objective.root import triangle
from ogive.types import Array

_FIRTH = (
    "Firth's estimates, which have Jeffreys' prior as the penalty. Standard errors are from the "
    "inverse of X'WX, as in brglm. Profile intervals and their tests use the penalised likelihood."
)
_PENALISE = Either("add a penalty with LogisticRegression", Message("use a `lambda_` above 0"))


def fit(request: Request) -> Regression:
    problem = request.problem()
    fractions = fractional_successes(problem, request.given.trials is not None)
    analysis, history, warning = analyse(problem, request.firth, request.cov, request.baseline)
    fitted = described(PlainFit, analysis, request, fractions)
    # A fit with aliased columns is run again without them, and only that one is reported.
    fitted.warning = analysis.warning if analysis.aliasing else warning or analysis.warning
    fitted.history = history
    return Regression(fitted, request)


def described[Kind: PlainFit](
    kind: type[Kind], analysis: Analysis, request: Request, fractions: str | None
) -> Kind:
    """With the errors that were asked for, and the notes and cautions about the data."""
    problem, given = analysis.problem, request.given
    analysis.offset_column = given.offset if isinstance(given.offset, str) else None
    estimates = analysis.estimates(request.cov, request.design)
    remarks.annotate(estimates, problem, request.members, request.weight_type)
    estimates.notes += [_FIRTH] * request.firth
    few = None
    if clusters := estimates.statistics.get("clusters"):
        few = cluster_warning(analysis, clusters, estimates.statistics["n"])
        estimates.notes += filter(None, [own_estimates_note(analysis, clusters)])
    fitted = kind(analysis, estimates)
    fitted.cautions = [own for own in (few, fractions, analysis.imputed_note) if own]
    return fitted


def analyse(
    problem: Problem, firth: bool, cov: str, baseline: Any, offers_firth: bool = True
) -> tuple[Analysis, Array, Warning | None]:
    """With the solver's history of the cost, and its warning."""
    targets, size = problem.targets, problem.joint.origin.size
    amounts = remarks.numbers_as_classes(problem)
    if size > MAX_COEFFICIENTS:
        raise InputError(
            f"Standard errors are limited to {MAX_COEFFICIENTS:,} coefficients, and this model "
            f"has {size:,}. " + (amounts or "Group rare levels, or use a penalised fit.")
        )
    if firth:
        if problem.outputs > 1:
            count = len(targets.classes)
            found = f"Firth's method needs two classes, and the outcome has {count:,}. "
            raise InputError(found + (amounts or Message("Merge them into two, or {}.", _PENALISE)))
        if not np.isfinite(problem.joint.evaluate(problem.joint.origin).gradient).all():
            problem.explain_bad_values()
        analysis = Analysis(problem, None)
        return analysis, np.array(analysis.history), analysis.warning
    if optimum := direct_optimum(problem):
        return Analysis(problem, optimum.point.theta, 0, optimum), np.array(optimum.history), None
    fit = Fitter(problem).fit(np.inf, 0.0)
    if isinstance(fit.warning, SeparationWarning):
        mend = "Merge rare classes,"
        if problem.outputs == 1:
            mend = Message("Use `firth=True`{},", " with classical errors" * (cov != "classical"))
        mend = Message("{} merge or drop what separates them, or {}.", mend, _PENALISE)
        raise SeparationError(
            (amounts + " " if amounts else "")
            + f"The classes are separated by {listed(fit.warning.columns)}, so no finite estimates "
            + Message("exist. {}", mend if offers_firth else "Merge or drop what separates them.")
        )
    index = 0
    if baseline is not None and problem.family.outputs_are_coupled:
        index = class_index(targets.classes[targets.totals > 0], baseline)
    return Analysis(problem, fit.theta, index), fit.history, fit.warning


class PlainFit(Fitted):
    """It works in the solver's centred coordinates, where no digits are lost to raw units."""

    def __init__(self, analysis: Analysis, estimates: Estimates) -> None:
        super().__init__(analysis.problem, estimates)
        self.analysis, self.offset_column = analysis, analysis.offset_column
        self.has_f_test = analysis.problem.family.estimates_dispersion
        self.profiles_by_default = analysis.firth

    @cached_property
    def theta(self) -> Array:
        return self.analysis.widened(self.analysis.theta.astype(float))

    def residuals(self, kind: str) -> Array:
        objective, theta = self.analysis.objective, self.analysis.theta.astype(float)

        def of_batch(batch: Batch) -> list[Array]:
            z = batch.linear_predictor(theta)
            return [influence.residuals(family, objective.loss, batch, z, kind)]

        family = self.problem.family
        return np.concatenate(objective.source.sum(of_batch))

    def leverages(self) -> Array:
        analysis = self.analysis
        if len(analysis.theta) > 1:
            raise InputError(
                "Leverage and Cook's distance are not defined for a multinomial model."
            )
        return influence.leverages(analysis.objective, analysis.theta, analysis.fisher_root)

    @property
    def classical_root(self) -> Array:
        return self.analysis.reported(self.analysis.fisher_root)

    def profiled(self, columns: dict[str, Any], level: float) -> dict[str, Any]:
        estimates, likelihood = self.estimates, self.analysis.likelihood
        z = estimates.quantile(level)
        for j in np.flatnonzero(~np.isnan(estimates.estimate)):
            row = self.analysis.rows_of_theta[j]
            columns["ci_low"][j] = likelihood.limit(row, -z)
            columns["ci_high"][j] = likelihood.limit(row, z)
            if self.analysis.firth:
                size = np.sqrt(likelihood.ratio(row[None]))
                columns["statistic"][j] = np.copysign(size, estimates.estimate[j])
        return columns | {"p_value": estimates.p_value(columns["statistic"])}

    @cached_property
    def _places(self) -> Array:
        """Of each feature in the design."""
        return 1 + np.argsort(self.problem.schema.order)

    def without(self, term: Term, span: slice) -> Dropped:
        analysis, known = self.analysis, self.estimates.statistics
        df = len(held := self._constraints(self._places[span]))
        if not df or self.estimates.cov != "classical":
            return self.wald_test(df, partial(self._wald, held))
        if self.has_f_test:
            test = self.wald_test(df, partial(self._wald, held))
            deviance = known["deviance"] + test.statistic * df * known["sigma"] ** 2
            rise = known["n"] * np.log(np.divide(deviance, known["deviance"])) - 2 * df
            note = test.note if np.isnan(test.statistic) else "F"
            return test._replace(deviance=deviance, aic=known["aic"] + rise, note=note)
        statistic = analysis.likelihood.ratio(held)
        if analysis.firth:
            p_value = joint_p_value(statistic, df)
            return Dropped(df, np.nan, np.nan, statistic, p_value, "penalised likelihood ratio")
        return self.ratio_test(df, statistic)

    def joint_test(self, contrasts: Array, target: Any = 0.0) -> Dropped:
        if not (self.analysis.firth and (df := len(contrasts))):
            return super().joint_test(contrasts, target)
        likelihood, held = self.analysis.likelihood, contrasts @ self.analysis.rows_of_theta
        found = likelihood.holding(held, target + np.zeros(df))
        statistic = max(2 * (found.value - likelihood.best.value), 0.0)
        p_value = joint_p_value(statistic, df)
        return Dropped(df, np.nan, np.nan, statistic, p_value, "penalised likelihood ratio")

    def contrast_tests(self, contrasts: Array, target: Array, level: float) -> dict[str, Any]:
        columns = super().contrast_tests(contrasts, target, level)
        if not self.analysis.firth:
            return columns
        likelihood, z = self.analysis.likelihood, self.estimates.quantile(level)
        for j, row in enumerate(contrasts):
            test, held = self.joint_test(row[None], target[j]), row @ self.analysis.rows_of_theta
            columns["statistic"][j] = np.copysign(np.sqrt(test.statistic), columns["estimate"][j])
            columns["p_value"][j], columns["note"][j] = test.p_value, test.note
            for name, way in (("ci_low", -z), ("ci_high", z)):
                columns[name][j] = likelihood.limit(held, way) - target[j]
        return columns

    def _constraints(self, columns: Array) -> Array:
        """To drop these columns is to hold these functions of θ at zero. They are independent."""
        analysis = self.analysis
        if analysis.aliasing is None:
            lost = np.equal.outer(columns, analysis.columns) * 1.0
        else:
            lost = analysis.aliasing.lost_with(columns)[:, analysis.columns]
        return np.kron(np.eye(len(analysis.theta))[analysis.information.outputs], lost)

    def _wald(self, held: Array) -> float:
        # Where the classical V is the identity, only a fault of the robust one makes it singular.
        analysis = self.analysis
        upper = triangle((held @ analysis.fisher_root).T)
        whitened = np.linalg.solve(upper.T, held)
        estimate = (whitened @ analysis.theta.ravel()).astype(float)  # θ may be in long doubles
        return quadratic_form(estimate, analysis.roots(whitened))

    def require_likelihood(self) -> None:
        if self.analysis.firth or self.estimates.cov != "classical":
            raise InputError(
                "A likelihood ratio does not hold with robust errors, or between Firth fits. "
                "Use drop1() on the larger fit."
            )

    @property
    def outcome_labels(self) -> Any:
        return self.analysis.classes if len(self.theta) > 1 else None

    def is_estimable(self, total: Total) -> bool:
        aliasing, gradient = self.analysis.aliasing, total.gradient
        flat = gradient.reshape(-1, gradient.shape[-1])
        return not (aliasing and aliasing.undetermined(flat).any())

    def roots(self, total: Total) -> Array:
        by_theta = total.gradient[..., self.analysis.columns]
        return self.analysis.roots(by_theta.reshape(len(by_theta), -1))

    def moves(self, inputs: Any) -> Array:
        analysis = self.analysis
        blocks = analysis.root.reshape(*analysis.theta.shape, -1)
        directions = [self.problem.coefficients(analysis.widened(own.T)) for own in blocks]
        return intervals.moves(self.model.schema, inputs, directions)
