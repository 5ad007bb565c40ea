"""What a fit of absorbed effects adds to `Fitted`. It agrees with a dummy for each group."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ogive.data.batch import Batch
from ogive.data.records import Records
from ogive.errors import InputError, Message
from ogive.features.terms import Term
from ogive.fitting.problem import Problem
from ogive.fitting.room import require_values
from ogive.inference import intervals
from ogive.inference.absorbed.covariance import Covariance
from ogive.inference.absorbed.estimation import Estimation
from ogive.inference.absorbed.factors import AbsorbedFactor
from ogive.inference.absorbed.panel import Panel
from ogive.inference.absorbed.profile import REFIT_ITER, crossing_share
from ogive.inference.absorbed.undetermined import by_group
from ogive.inference.absorbed.within import Within
from ogive.inference.estimates import Estimates, joint_p_value
from ogive.inference.fitted import Dropped, Fitted
from ogive.inference.responses import Response, Total
from ogive.model.grouping import GroupEffects, with_groups
from ogive.solvers.result import Status
from ogive.types import Array

_SPANNED = 1e-7  # of a linear predictor's norm: with less left over, a design spans it
_SCALE_ROWS = 2000  # that show the size of each column
_NO_MARGINS = Message(
    "Average effects need a correction of their own, and the coefficients' would make them worse. "
    "Uncorrected they have little bias, so take margins() from a fit without `bias_correction=`."
)
_NO_INTERVALS = Message(
    "A group's own effect has no robust error, so its predictions have no intervals. "
    "Use margins(), or a fit with classical errors."
)


def by_factor(factors: list[AbsorbedFactor], values: Array) -> dict[str, Array]:
    """From values whose first axis has every factor's levels in turn."""
    ends = np.cumsum([factor.size for factor in factors])
    return dict(zip((own.name for own in factors), np.split(values, ends[:-1]), strict=True))


class AbsorbedFit(Fitted):
    """`factors` are those of the panel, and `effects` has theirs and any that they determine."""

    name = "a model with absorbed effects"

    def __init__(
        self,
        problem: Problem,
        estimates: Estimates,
        covariance: Covariance,
        factors: list[AbsorbedFactor],
        effects: dict[AbsorbedFactor, Array],
        null: Array,
        is_corrected: bool,
    ) -> None:
        super().__init__(problem, estimates)
        self.covariance, self.estimation = covariance, covariance.estimation
        self.factors, self.effects = factors, effects
        self._null, self.is_corrected = null, is_corrected
        self.has_f_test = problem.family.estimates_dispersion
        self.other_terms = tuple(factor.as_term for factor in effects)
        self.model = with_groups(estimates.model, [_for_model(*own) for own in effects.items()])
        self.history = np.array(self.estimation.history)
        self.refusals = {"margins": _NO_MARGINS} if is_corrected else {}
        columns = (column.name for factor in effects for column in factor.columns)
        self.without_margins = dict.fromkeys(columns, "not estimable: it names absorbed groups")
        if estimates.cov != "classical":
            self.refusals = {**self.refusals, "intervals": _NO_INTERVALS}

    @property
    def _panel(self) -> Panel:
        """With the model's own columns."""
        return self.estimation.at_start.panel

    # Rows

    def _groups(self, records: Records) -> Array | slice:
        """Where these records, which may be some of the fit's, are among its rows."""
        known, places = self.problem.sample.places, records.places
        assert known is not None
        return slice(None) if places is known else known.searchsorted(np.asarray(places))

    def group_effects(self, records: Records) -> Array | float:
        rows = self._groups(records)
        return sum(values[factor.codes[rows]] for factor, values in self.effects.items())

    def leverages(self) -> Array:
        return self.estimation.panel.by_row(self.covariance.leverages())

    @property
    def classical_root(self) -> Array:
        return self.covariance.reported(self.covariance.directions, self.problem)

    # Tests

    def comparable(self, others: Sequence[Fitted] = ()) -> Fitted:
        differ = any(own.problem.n_rows != self.problem.n_rows for own in others)
        if differ and self.estimates.statistics["n_left_out"]:
            raise InputError(
                "These fits have different rows, since absorbed effects leave out those that they "
                "fit exactly. Fit each to the rows that the largest uses, which its `rows` has."
            )
        return self

    def contains(self, smaller: Fitted) -> bool:
        """A linear predictor of the smaller model, drawn at random, is in the span only if all are.

        So the smaller model's factors may be terms here, or be determined by finer ones.
        """
        is_known = isinstance(smaller, AbsorbedFit) or not smaller.other_terms
        if self.estimates.cov == "survey" or not is_known:  # a survey tests only coefficients
            return super().contains(smaller)
        rng, encode = np.random.default_rng(0), smaller.encoder()
        sizes = np.abs(smaller.design_sample(_SCALE_ROWS).block.dense()).max(axis=0)
        theta = rng.normal(size=(1, len(sizes))) / np.where(sizes > 0, sizes, 1)
        parts = smaller.problem.dataset.sum(lambda own: [encode(own).linear_predictor(theta)[0]])
        z = np.concatenate(parts)
        z -= self._panel.batch.shifted(np.zeros((1, len(z))))[0]
        for factor in smaller.factors if isinstance(smaller, AbsorbedFit) else ():
            z += rng.normal(size=factor.size)[factor.codes]
        within = Within(self.estimation.panel, self.estimation.at_start.h)
        return within.left_of(z) < _SPANNED

    def require_likelihood(self) -> None:
        if self.is_corrected:
            raise InputError(
                "Bias-corrected estimates do not maximise the likelihood, so there is no "
                "likelihood ratio or profile. Use drop1() and Wald intervals."
            )
        super().require_likelihood()

    def _refit(self, dropped: Array, coef: Array | None = None) -> Estimation:
        """With the design's columns at these places held at `coef`, or else at zero."""
        panel, order = self._panel, self.problem.schema.order
        rest = np.setdiff1d(np.arange(len(order)), dropped)
        batch = panel.batch.columns(rest)
        if coef is not None:
            held = panel.batch.columns(dropped).linear_predictor(np.r_[0, coef][None])
            batch = replace(batch, offset=held)
        control = replace(self.estimation.control, progress=None)
        control = control if coef is None else replace(control, max_iter=REFIT_ITER)
        family = self.problem.family
        return Estimation(panel.with_batch(batch), family, np.argsort(order[rest]), control)

    def without(self, term: Term, span: slice) -> Dropped:
        estimates, known = self.estimates, self.estimates.statistics
        if self.is_corrected or estimates.cov != "classical":
            return super().without(term, span)
        smaller = self._refit(np.sort(np.argsort(self.problem.schema.order)[span]))
        df = int(self.estimation.is_kept.sum() - smaller.is_kept.sum())
        if smaller.status is not Status.CONVERGED:
            return Dropped(df, note="no test: the fit without it did not converge")
        rise = max(2 * (smaller.loss - self.estimation.loss), 0.0) if df else 0.0
        if not (df and self.has_f_test):
            return self.ratio_test(df, rise)
        deviance, ratio = known["deviance"] + rise, rise / df / np.square(known["sigma"])
        aic = known["aic"] + known["n"] * np.log(np.divide(deviance, known["deviance"])) - 2 * df
        return Dropped(df, deviance, aic, ratio, joint_p_value(ratio, df, estimates.df), "F")

    def profiled(self, columns: dict[str, Any], level: float) -> dict[str, Any]:
        self.require_likelihood()
        z, places = self.estimates.quantile(level), np.argsort(self.problem.schema.order)
        aliased = np.flatnonzero(~self.estimation.is_kept)
        for j in np.flatnonzero(~np.isnan(self.estimates.estimate)):
            centre, half = columns["estimate"][j], z * columns["std_error"][j]
            for name, reach in (("ci_low", -half), ("ci_high", half)):
                held = np.union1d(places[j], aliased)
                root = partial(self._ratio_root, held, places[j], centre, reach)
                columns[name][j] = centre + crossing_share(root, z) * reach
        return columns

    def _ratio_root(
        self, held: Array, place: int, centre: float, reach: float, share: float
    ) -> float:
        """Of the likelihood ratio at this share of the Wald interval, or ∞ if it is not found."""
        smaller = self._refit(held, (held == place) * (centre + share * reach))
        if smaller.status is not Status.CONVERGED:
            return np.inf
        return float(np.sqrt(max(2 * (smaller.loss - self.estimation.loss), 0.0)))

    # Marginal effects, whose gradients have the effects after the columns

    def response(self, records: Records | None, batch: Batch, z: Array, weight: Array) -> Response:
        assert records is not None
        crossing = self._panel.crossing.rows(self._groups(records))
        return super().response(
            records, replace(batch, block=crossing.beside(batch.block)), z, weight
        )

    def is_estimable(self, total: Total) -> bool:
        null = self.estimates.null
        return null is None or not (np.abs(self._null @ total.gradient[0, 0]) > null.noise).any()

    def roots(self, total: Total) -> Array:
        return self.covariance.root_of(self.estimation.basis.gradient(total.gradient[0, 0]))

    # Predictions

    def moves(self, inputs: Any) -> Array:
        directions, own_variances = self.covariance.of_predictions()
        require_values(
            inputs.shape[0] * len(directions), "These intervals", "Ask for fewer rows at a time."
        )
        directions, q = self.estimation.basis.restored(directions), self._panel.first_level
        coef, _ = self.problem.coefficients(directions[:, :q])
        shift = -directions[:, 1:q] @ self._panel.batch.block.centre
        schema, largest = self.model.schema, self.factors[-1].name
        shared = by_group(schema, inputs, by_factor(self.factors, directions[:, q:].T))
        if len(coef):
            shared += intervals.moves(schema, inputs, [(coef, shift)])[0]
        own = by_group(schema, inputs, {largest: np.sqrt(own_variances)[:, None]})
        return np.hstack([shared, own])[None] * self.covariance.sigma

    @cached_property
    def theta(self) -> Array:
        theta = self.estimation.basis.restored(self.estimation.theta)
        return centred(theta[0], self._panel, self.factors)[0]


def centred(
    theta: Array, panel: Panel, factors: list[AbsorbedFactor]
) -> tuple[Array, dict[AbsorbedFactor, Array]]:
    """The coefficients after an intercept, and each factor's effects with a mean of 0 over rows."""
    fixed, effects = np.split(theta.copy(), [panel.first_level])
    found = dict(zip(factors, by_factor(factors, effects).values(), strict=True))
    for factor, values in found.items():
        mean = np.average(values, weights=np.bincount(factor.codes, panel.batch.weight))
        found[factor] = values - mean
        fixed[0] += mean
    return fixed[None], found


def _for_model(factor: AbsorbedFactor, effects: Array) -> GroupEffects:
    cells = factor.cells if len(factor.columns) > 1 else None
    return GroupEffects(factor.name, factor.columns, effects[:, None], cells, absorbed=True)
