"""What a `Regression` needs from a model, so that its tables, tests and plots are written once."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ogive.data.batch import Batch
from ogive.data.records import Records
from ogive.errors import InputError, Message
from ogive.features.terms import Term, variables_of
from ogive.fitting.problem import Problem
from ogive.inference import influence, intervals
from ogive.inference.estimates import Estimates, joint_df, joint_p_value
from ogive.inference.responses import Response, Total
from ogive.inference.sandwich import supports_joint_test
from ogive.model.model import Model
from ogive.types import Array

_NESTING_ROWS = 20_000  # that are looked at, to see whether one design spans another


class Dropped(NamedTuple):
    """A row of `drop1`: the fit without one term, where that has a meaning, and the test."""

    df: float
    deviance: float = np.nan
    aic: float = np.nan
    statistic: float = np.nan
    p_value: float = np.nan
    note: str = ""  # names the test, or says why there is none


class Fitted:
    """A fitted model of any kind. Each method's default follows from the estimates, or refuses.

    `problem` has the rows that were used, and the columns that have coefficients. `estimates` has
    any leading terms (an intercept, or cuts), and then those coefficients. Methods are called
    inside `computing`.
    """

    name = "this model"  # for refusals
    # Fits can be compared only if this is the same. It completes "One fit maximises …".
    likelihood = "the full likelihood"
    has_f_test = False  # whether it is least squares, and so is compared by F
    profiles_by_default = False
    other_terms: tuple[str, ...] = ()  # of the formula, that are not in the problem's design
    # The reason and the mend for each of these that has no meaning: "predict", "intervals",
    # "margins", "drop1", "residuals" and "vif".
    refusals: Mapping[str, str] = {}
    without_margins: Mapping[str, str] = {}  # the columns that have no marginal effect, and why
    offset_column: str | None = None  # if offset= was a column's name

    def __init__(self, problem: Problem, estimates: Estimates) -> None:
        self.problem, self.estimates = problem, estimates
        self.model: Model = estimates.model  # what predicts and is saved, with any group effects
        self.history: Array = np.empty(0)  # the solver's, of the cost
        self.warning: Warning | None = None  # the solver's
        self.cautions: list[str] = []  # each is a DataWarning, and a note

    def require(self, feature: str) -> None:
        if reason := self.refusals.get(feature):
            raise InputError(reason)

    # Rows

    @property
    def rows(self) -> Array:
        """The places in the data of the rows that were used."""
        parts = self.problem.dataset.sum(lambda part: [part.first + np.asarray(part.places)])
        return np.concatenate(parts)

    @cached_property
    def theta(self) -> Array:
        """The coefficients as the problem's design has them: centred, with the intercept first."""
        block, model = self.problem.source.example, self.estimates.model
        coef = model.coef[:, self.problem.schema.order]
        return np.column_stack([model.intercept + coef @ block.centre, coef])

    def encoder(self) -> partial[Batch]:
        """Turns the problem's records, or changed copies of them, into its design."""
        return partial(self.problem.encoder, like=self.problem.source.example.rows(np.arange(1)))

    def group_effects(self, records: Records) -> Array | float:
        """What each row's linear predictor has beyond the estimates and the offset."""
        return 0.0

    def group_slopes(self, records: Records, column: str) -> Array | float:
        """The derivative of `group_effects` by a number."""
        return 0.0

    def linear_predictor(self, records: Records, batch: Batch) -> Array:
        """(outputs, rows), for records and their encoding."""
        intercept = (1 - batch.block.constant) * self.theta[:, :1]  # if the design has none
        return batch.linear_predictor(self.theta) + intercept + self.group_effects(records)

    def residuals(self, kind: str) -> Array:
        encode, family = self.encoder(), self.problem.family

        def of_part(records: Records) -> list[Array]:
            z = self.linear_predictor(records, batch := encode(records))
            return [influence.residuals(family, family.loss(len(z)), batch, z, kind)]

        return np.concatenate(self.problem.dataset.sum(of_part))

    def leverages(self) -> Array:
        raise InputError(
            f"Leverage and Cook's distance are not defined for {self.name}. Look at residuals()."
        )

    @property
    def classical_root(self) -> Array:
        """The root of the covariance that measures collinearity."""
        return self.estimates.root

    # Tests of terms, and of one fit against another

    def profiled(self, columns: dict[str, Any], level: float) -> dict[str, Any]:
        """The table of Wald tests, with its intervals from the profile likelihood instead."""
        raise InputError(
            Message("There are no profile intervals for {}. Use `ci='wald'`.", self.name)
        )

    def dropped(self) -> dict[str, Dropped]:
        """A test of each term by its name. A term inside an interaction must stay."""
        spans = self.estimates.model.schema.spans
        interactions = [own for term, _ in spans if len(own := variables_of(term)) > 1]
        return {
            term.name: self.without(term, span)
            for term, span in spans
            if not any(variables_of(term) < other for other in interactions)
        }

    def without(self, term: Term, span: slice) -> Dropped:
        """`span` has the term's places among the schema's features."""
        estimates = self.estimates
        flags = np.zeros(estimates.model.schema.width, bool)
        flags[span] = True
        own = estimates.by_row(flags, False) & ~np.isnan(estimates.estimate)
        if (own & estimates.arbitrary).any():
            return Dropped(0, note="no test: it is aliased with other terms")
        return self.wald_test(int(own.sum()), partial(estimates.wald, np.eye(len(own))[own]))

    def wald_test(self, df: int, chi_squared: Any) -> Dropped:
        """`chi_squared` is called for the statistic, unless there can be no test."""
        estimates, known = self.estimates, self.estimates.statistics
        if not df:
            return self.ratio_test(0, 0.0)
        clusters = known.get("clusters")
        if clusters and not supports_joint_test(clusters, df, estimates.df):
            return Dropped(df, note=f"refused: {clusters:,.0f} clusters are too few for {df:,} df")
        statistic = chi_squared() / (1 if np.isinf(estimates.df) else df)
        note = "no test: its covariance is singular" if np.isnan(statistic) else "Wald"
        return Dropped(
            df, np.nan, np.nan, statistic, joint_p_value(statistic, df, estimates.df), note
        )

    def joint_test(self, contrasts: Array, target: Any = 0.0) -> Dropped:
        """That contrasts·estimate = target, for independent rows over all the estimates."""
        estimates, df = self.estimates, len(contrasts)
        test = self.wald_test(df, partial(estimates.wald, contrasts, target))
        if estimates.each_df is None or not df or np.isnan(test.statistic):
            return test
        used = contrasts.any(axis=0)
        roots = np.linalg.svd(contrasts[:, used] @ estimates.root[used], False).Vh
        below = joint_df(self.df_of, roots)
        note = f"Wald, as F with Satterthwaite's {below:.4g} df below"
        return test._replace(p_value=joint_p_value(test.statistic, df, below), note=note)

    def contrast_tests(self, contrasts: Array, target: Array, level: float) -> dict[str, Any]:
        """The columns of a test and an interval for each row's contrasts·estimate − target."""
        values, errors, df = self.combined(contrasts)
        notes = [
            "no test: the data gives no standard error"
            if np.isnan(error)
            else "Wald" + f", as t with {own:.4g} df" * bool(own < np.inf)
            for error, own in zip(errors, df, strict=True)
        ]
        return self.estimates.tests(values - target, errors, level, df) | {"note": notes}

    def combined(self, contrasts: Array) -> tuple[Array, Array, Array]:
        """The estimate, standard error and degrees of freedom of each row's sum of estimates.

        They are NaN where the data cannot determine it.
        """
        estimates, used = self.estimates, contrasts.any(axis=0)
        own, root = contrasts[:, used], estimates.root[used]
        values, roots = own @ np.nan_to_num(estimates.estimate[used]), own @ np.nan_to_num(root)
        roots[own[:, np.isnan(root).any(axis=1)].any(axis=1)] = np.nan
        unknown = estimates.undetermined(contrasts)
        values[unknown], roots[unknown] = np.nan, np.nan
        return values, np.linalg.norm(roots, axis=1), self.df_of(roots) + np.zeros(len(values))

    def ratio_test(self, df: float, statistic: float) -> Dropped:
        """From twice the fall in the log-likelihood."""
        known = self.estimates.statistics
        deviance, aic = known["deviance"] + statistic, known["aic"] + statistic - 2 * df
        if not df:
            return Dropped(0, deviance, aic, 0.0, np.nan, "no test: it adds nothing to the rest")
        p_value = joint_p_value(statistic, df)
        return Dropped(df, deviance, aic, statistic, p_value, "likelihood ratio")

    def comparable(self, others: Sequence[Fitted] = ()) -> Fitted:
        """Itself, or the refit whose likelihood can be set against theirs, such as ML for REML."""
        return self

    def require_likelihood(self) -> None:
        """Stop if no ratio of this likelihood has its usual distribution."""
        if self.estimates.cov != "classical":
            raise InputError(
                "A likelihood ratio does not hold with robust errors. Use drop1() instead."
            )

    def design_sample(self, size: int) -> Batch:
        """Rows of the design, which are the same rows for any fit of this kind to the same data."""
        return self.problem.source.sample(size)

    def contains(self, smaller: Fitted) -> bool:
        """Whether this design spans the smaller one, and any difference in their offsets."""
        if not set(smaller.other_terms) <= set(self.other_terms):
            return False
        inner, outer = (own.design_sample(_NESTING_ROWS) for own in (smaller, self))
        offsets = [batch.shifted(np.zeros((1, batch.block.n_rows))) for batch in (inner, outer)]
        wanted = np.column_stack([inner.block.dense(), (offsets[0] - offsets[1]).T])
        basis = outer.block.dense()
        wanted, basis = (x / np.linalg.norm(x, axis=0).clip(1e-300) for x in (wanted, basis))
        left = wanted - basis @ np.linalg.lstsq(basis, wanted)[0]
        return bool(np.linalg.norm(left, axis=0).max() < 1e-6)

    def tested_against(self, smaller: Fitted) -> Dropped | None:
        """For a fit that this one contains, if the usual degrees of freedom or test do not hold."""
        return None

    def ratio_p_value(self, smaller: Fitted, statistic: float, df: float) -> tuple[float, str]:
        """For a fit that this one contains. With the test's name."""
        return joint_p_value(statistic, df), "likelihood ratio"

    # Marginal effects

    @property
    def outcome_labels(self) -> Any:
        """What a `Response` has a prediction for, or None if it has just one."""
        return None

    def response(self, records: Records | None, batch: Batch, z: Array, weight: Array) -> Response:
        """The predictions at z. There are no records if the data is a matrix."""
        return Response(self.problem.family, batch, z, weight)

    def gradients(self, total: Total) -> Array:
        """Of each outcome's total, by the estimates. This default is for one linear predictor."""
        estimates, by_theta = self.estimates, total.gradient[:, 0]
        by_coef, order = np.empty_like(by_theta[:, 1:]), self.problem.schema.order
        by_coef[:, order] = by_theta[:, 1:] + by_theta[:, :1] * self.problem.source.example.centre
        leading = len(estimates.terms) - len(order)
        by_leading = total.own if np.ndim(total.own) else by_theta[:, :leading]
        return np.column_stack([by_leading, by_coef])

    def is_estimable(self, total: Total) -> bool:
        """Whether it would be the same if other aliased columns were left out."""
        if (null := self.estimates.null) is None:
            return True
        by_coef = self.gradients(total)[:, -null.coef.shape[1] :]
        moves = by_coef @ null.coef.T + total.gradient[:, 0, :1] * null.intercept
        return not (np.abs(moves) > null.noise).any()

    def roots(self, total: Total) -> Array:
        """A row for each outcome. Times its transpose, the covariance of their totals."""
        return self.gradients(total) @ self.estimates.root

    def df_of(self, roots: Array) -> Any:
        """The degrees of freedom of each row of `roots`, or of them all."""
        return self.estimates.df

    # Predictions

    def moves(self, inputs: Any) -> Array:
        """(outputs, rows, columns): how z moves along each column of the covariance's root."""
        estimates, schema = self.estimates, self.estimates.model.schema
        leading, root = len(estimates.terms) - schema.width, estimates.root
        intercept = root[0] if leading == 1 else np.zeros(root.shape[1])
        return intervals.moves(schema, inputs, [(root[leading:].T, intercept)])

    def predicted(self, inputs: Any, z: Array, new: bool, level: float) -> dict[str, Any]:
        """The columns of `predict` with an interval, which is for a new observation if `new`.

        z is NaN where there is no prediction. `inputs` are as the model's schema reads them.
        """
        rows = np.flatnonzero(~np.isnan(z if z.ndim == 1 else z[:, 0]))
        moves = np.full((len(self.theta), len(z), 1), np.nan)
        if len(rows):
            found = self.moves(inputs[rows])
            moves = moves.repeat(found.shape[2], axis=2)
            moves[:, rows] = found
        return intervals.predicted(self.estimates, self.problem.targets, moves, z, new, level)
