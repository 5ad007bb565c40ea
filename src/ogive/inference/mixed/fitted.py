"""What a mixed model adds to `Fitted`: tests by refitting, and its groups' part in predictions."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ogive.data.records import Records
from ogive.errors import InputError, Message
from ogive.features.terms import Term
from ogive.inference import intervals
from ogive.inference.analysis import Analysis
from ogive.inference.fitted import Dropped, Fitted
from ogive.inference.mixed.checks import NAME
from ogive.inference.mixed.design import RandomDesign
from ogive.inference.mixed.estimation import Optimum, refitted
from ogive.inference.mixed.limits import limit
from ogive.inference.mixed.posterior import Posterior
from ogive.inference.mixed.predictions import group_errors, group_part
from ogive.inference.mixed.statistics import MixedAnalysis, describe, laplace_doubt, warning_of
from ogive.inference.mixed.variances import Variances, boundary_p_value
from ogive.inference.plain import PlainFit
from ogive.solvers.result import Status
from ogive.types import Array


class MixedFit(PlainFit):
    """`plain` is the fit without the random terms, which has found the aliased columns."""

    name = NAME
    residuals, leverages = Fitted.residuals, Fitted.leverages  # a plain fit's leave out the groups

    def __init__(self, plain: Analysis, design: RandomDesign, optimum: Optimum) -> None:
        analysis = MixedAnalysis(plain, optimum)
        super().__init__(analysis, estimates := analysis.estimates())
        self.plain, self.design, self.optimum = plain, design, optimum
        self.posterior, self.variances = Posterior(optimum), Variances(optimum, design)
        self.has_f_test, self.other_terms = False, tuple(term.label for term in design.terms)
        if optimum.likelihood.has_scale:
            estimates.each_df = self.df_of(estimates.root)
        describe(estimates, self.variances)
        self.history = np.array(optimum.search.history) / self.problem.joint.total_weight
        self.warning = warning_of(optimum)
        if doubt := laplace_doubt(estimates, optimum):
            (self.cautions if doubt.is_grave else estimates.notes).append(doubt.text)
        self.effects = self.posterior.effects()
        self.model = design.model(estimates.model, self.effects)

    def df_of(self, roots: Array) -> Any:
        return self.optimum.likelihood.degrees_of_freedom(self.optimum.search, roots)

    def group_effects(self, records: Records) -> Array:
        return group_part(self.model.schema, records.X)

    def group_slopes(self, records: Records, column: str) -> Array:
        return group_part(self.model.schema, records.X, column)

    # Tests

    def comparable(self, others: Sequence[Fitted] = ()) -> MixedFit:
        """By the whole likelihood, and by a rule of integration that all the fits can use."""
        own = self.optimum.likelihood
        rivals = [fit.optimum.likelihood for fit in others if isinstance(fit, MixedFit)]
        if (shared := own.comparable(rivals)) is own:
            return self
        return MixedFit(self.plain, self.design, refitted(self.optimum, shared))

    @cached_property
    def unrestricted(self) -> MixedFit:
        return self.comparable()

    def dropped(self) -> dict[str, Dropped]:
        return super().dropped() if self.unrestricted is self else self.unrestricted.dropped()

    def without(self, term: Term, span: slice) -> Dropped:
        if not len(constraints := self._constraints(self._places[span])):
            return self.ratio_test(0, 0.0)
        best = self.optimum.search
        found = self.optimum.likelihood.without(best, self._on_parameters(constraints))
        if self.warning or found.status is not Status.CONVERGED:
            return Dropped(len(constraints), note="no test: a fit did not converge")
        return self.ratio_test(len(constraints), max(2 * (found.point.value - best.point.value), 0))

    def _on_parameters(self, rows: Array) -> Array:
        """Functions of the plain fit's coefficients, as orthonormal ones of the search's x."""
        of_beta = np.linalg.qr((rows @ self.optimum.coordinates.basis).T)[0].T
        return np.pad(of_beta, ((0, 0), (0, len(self.optimum.x) - of_beta.shape[1])))

    def profiled(self, columns: dict[str, Any], level: float) -> dict[str, Any]:
        optimum, z = self.unrestricted.optimum, self.estimates.quantile(level, np.inf)
        for j in np.flatnonzero(~np.isnan(self.estimates.estimate)):
            coefficient = partial(_coefficient, optimum, self.analysis.rows_of_theta[j])
            limits = [limit(optimum, coefficient, way) for way in (-z, z)]
            if not np.isfinite(limits).all():
                mend = Message("Drop sparse terms, or use `ci='wald'`.")
                raise InputError("The likelihood is too flat to be profiled. " + mend)
            columns["ci_low"][j], columns["ci_high"][j] = limits
        return columns

    @cached_property
    def covariances(self) -> set[tuple[frozenset[str], frozenset[str]]]:
        """Those that are estimated, each by its grouping's columns and its one or two terms."""
        return {
            (
                frozenset(own.name for own in groups.factors),
                frozenset(grouping.terms[k] for k in at),
            )
            for groups, grouping in zip(self.design.groups, self.design.groupings, strict=True)
            for at in np.argwhere(grouping.is_free)
        }

    def contains(self, smaller: Fitted) -> bool:
        if not isinstance(smaller, MixedFit):
            return super().contains(smaller)
        fixed = copy(smaller)
        fixed.other_terms = ()
        has_its_groups = all(
            any(map(own.has_groups_of, self.design.groupings)) for own in smaller.design.groupings
        )
        has_its_effects = has_its_groups and smaller.covariances <= self.covariances
        return has_its_effects and super().contains(fixed)

    def ratio_p_value(self, smaller: Fitted, statistic: float, df: float) -> tuple[float, str]:
        if self.warning or smaller.warning:
            return np.nan, "no test: a fit did not converge"
        added = self.covariances - (smaller.covariances if isinstance(smaller, MixedFit) else set())
        variances = sum(len(terms) == 1 for _, terms in added)
        if variances == 1:
            return boundary_p_value(statistic, df), "likelihood ratio, for a variance at its bound"
        p_value, note = super().ratio_p_value(smaller, statistic, df)
        return p_value, note + ", conservative for variances" * bool(variances)

    # Predictions

    def population(self) -> MixedFit:
        """The same fit, predicting as if every effect were zero."""
        other, settings = copy(self), self.problem.settings
        assert settings.encoding.formula is not None
        other.model, other.problem = self.model.without_groups(), copy(self.problem)
        other.problem.settings = settings.with_formula(
            replace(settings.encoding.formula, random=())
        )
        return other

    def predicted(self, inputs: Any, z: Array, new: bool, level: float) -> dict[str, Any]:
        """The error is from the coefficients, known groups' effects and new groups' spread."""
        estimates, rows = self.estimates, np.flatnonzero(~np.isnan(z))
        moves, df = np.full((1, len(z), 1), np.nan), np.full(len(z), estimates.df)
        if len(rows):
            variances, each_df = zip(*self._errors(inputs[rows]), strict=True)
            moves[0, rows, 0] = np.sqrt(total := sum(variances))
            if self.optimum.likelihood.has_scale:  # Welch and Satterthwaite's rule for a sum
                residual = new * estimates.statistics["sigma"] ** 2
                parts = zip((*variances, residual), (*each_df, estimates.df), strict=True)
                spread = sum(np.nan_to_num(part**2 / own) for part, own in parts)
                df[rows] = np.nan_to_num((total + residual) ** 2 / spread, nan=estimates.df)
        own = replace(estimates, df=df)  # type: ignore[arg-type]
        return intervals.predicted(own, self.problem.targets, moves, z, new, level)

    def _errors(self, table: Any) -> list[tuple[Array, Any]]:
        """Independent parts of each row's variance, with their degrees of freedom."""
        fixed = copy(self)
        fixed.model = self.estimates.model
        moves, parts = fixed.moves(table)[0], []
        if self.model.schema.groups:
            posterior, likelihood = self.posterior, self.optimum.likelihood
            known, unseen = group_errors(self.design, posterior, self.model.schema, table)
            moves -= known @ posterior.sensitivity @ likelihood.fixed_root(self.optimum.search)
            parts.append((posterior.variances(known), self.estimates.df))
            for variances, own in zip(unseen, self.design.groupings, strict=True):
                parts.append((likelihood.scale(self.optimum.x) ** 2 * variances, own.n_groups - 1))
        return [(np.square(moves).sum(axis=1), self.df_of(moves)), *parts]


def _coefficient(optimum: Optimum, row: Array, x: Array) -> float:
    return float(row @ optimum.coordinates.coefficients(x[optimum.likelihood.beta]))
