"""The pooled estimates, and what they add to `Fitted`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.features.smooths import SmoothTerm
from ogive.features.terms import Term
from ogive.inference import intervals
from ogive.inference.estimates import Estimates
from ogive.inference.fitted import Dropped, Fitted
from ogive.inference.pooling import rubin
from ogive.model.model import Model
from ogive.types import Array

_NAME = "a pooled fit"
_EACH = "Each of its `copies` has its own."
_OF_LIKELIHOOD = ("deviance", "null_deviance", "log_likelihood", "aic", "bic", "pseudo_r2")


class PooledFit(Fitted):
    """The last m columns of its covariance's root are from the spread between the m copies.

    So any linear function of the estimates knows how much of its variance is from the imputing.
    """

    name = _NAME

    def __init__(self, copies: list[Fitted]) -> None:
        first, each = copies[0], [own.estimates for own in copies]
        self.copies, self.m = copies, len(copies)
        # Without missing values: a t test's own, or else the residual's, as in mice.
        self.complete_df = float(np.mean([_complete_df(own) for own in each]))
        super().__init__(first.problem, _pooled_estimates(each))
        estimates, self._own_df = self.estimates, None
        if each[0].each_df is not None:  # Satterthwaite's
            self._own_df = np.mean([own.each_df for own in each], axis=0)
        complete = self.complete_df if self._own_df is None else self._own_df
        self.share = self._share(estimates.root)
        estimates.each_df = rubin.barnard_rubin(self.share, self.m, complete)
        estimates.df = float(np.fmin.reduce(estimates.each_df))  # for what asks for only one
        self.fmi = rubin.missing_information(self.share, estimates.each_df)
        self.model = _mean_model([own.model for own in copies])
        self.other_terms, self.offset_column = first.other_terms, first.offset_column
        self.without_margins = first.without_margins
        self.warning = next((own.warning for own in copies if own.warning), None)
        self.refusals = {**first.refusals, "residuals": f"A pooled fit has no residuals. {_EACH}"}
        if type(first).predicted is not Fitted.predicted or each[0].outcomes:
            reason = f"Intervals for the predictions of this kind of model are not pooled. {_EACH}"
            self.refusals = {"intervals": reason, **self.refusals}
        self._describe()

    def _describe(self) -> None:
        estimates, shown = self.estimates, self.estimates.visible({"fmi": self.fmi})["fmi"]
        estimates.facts.append(("Imputed copies", f"{self.m:,}"))
        if len(shown) and not np.isnan(shown).all():
            estimates.facts.append(("Most missing information", f"{np.nanmax(shown):.0%}"))
        estimates.notes.append(
            "Pooled by Rubin's rules, with Barnard and Rubin's degrees of freedom. Counts are "
            "means over the copies."
        )
        if self.model.schema.groups:
            estimates.notes.append(f"The groups' variances and effects are not shown. {_EACH}")

    def _share(self, roots: Array) -> Array:
        """Of each row's variance, that is from the missing values."""
        squares = np.square(roots)
        with np.errstate(invalid="ignore"):
            return squares[..., -self.m :].sum(axis=-1) / squares.sum(axis=-1)

    def df_of(self, roots: Array) -> Any:
        complete = self.complete_df if self._own_df is None else np.nanmin(self._own_df)
        return rubin.barnard_rubin(self._share(roots), self.m, complete)

    def pooled(self, each: Iterable[tuple[Array, Array, Array]]) -> tuple[Array, Array, Array]:
        """Estimates, standard errors and degrees of freedom, from each copy's."""
        values, errors, df = np.swapaxes(list(each), 0, 1)
        complete = np.where(np.isinf(df), self.complete_df, df).mean(axis=0)
        return rubin.pooled(values, errors, complete)

    def combined(self, contrasts: Array) -> tuple[Array, Array, Array]:
        return self.pooled(own.combined(contrasts) for own in self.copies)

    # Rows

    def residuals(self, kind: str) -> Array:
        raise InputError(self.refusals["residuals"])

    @property
    def classical_root(self) -> Array:
        return rubin.within_root([own.classical_root for own in self.copies])

    @property
    def outcome_labels(self) -> Any:
        return self.copies[0].outcome_labels

    # Tests

    def joint_test(self, contrasts: Array, target: Any = 0.0) -> Dropped:
        estimates, k, used = self.estimates, len(contrasts), contrasts.any(axis=0)
        if not k:
            return Dropped(0, note="no test: it adds nothing to the rest")
        if (own := self.copies[0].wald_test(k, lambda: 1.0)).note.startswith("refused"):
            return own
        values = contrasts[:, used] @ estimates.estimate[used] - target
        within, between = np.hsplit(contrasts[:, used] @ estimates.root[used], [-self.m])
        complete = self.complete_df if self._own_df is None else self._own_df[used].min()
        statistic, df = rubin.d1_test(values, within, between, complete)
        if np.isnan(statistic):
            return Dropped(k, note="no test: its covariance is singular")
        p_value = rubin.f_p_value(statistic, k, df)
        return Dropped(k, statistic=statistic, p_value=p_value, note="Wald, pooled (D1)")

    def without(self, term: Term, span: slice) -> Dropped:
        estimates = self.estimates
        flags = np.zeros(estimates.model.schema.width, bool)
        flags[span] = True
        own = estimates.by_row(flags, False) & ~np.isnan(estimates.estimate)
        if (own & estimates.arbitrary).any():
            return Dropped(0, note="no test: it is aliased with other terms")
        return self.joint_test(np.eye(len(own))[own])

    def dropped(self) -> dict[str, Dropped]:
        terms = self.estimates.model.schema.terms or ()
        smooth = {term.name for term in terms if isinstance(term, SmoothTerm)}
        others = {name: test for name, test in super().dropped().items() if name not in smooth}
        return others | smooth_tests(self)

    def comparable(self, others: Any = ()) -> Fitted:
        self.require_likelihood()
        return self

    def require_likelihood(self) -> None:
        raise InputError(
            "A pooled fit has no likelihood to compare. Use drop1() or test() on the larger one."
        )

    # Predictions

    def predicted(self, inputs: Any, z: Array, new: bool, level: float) -> dict[str, Any]:
        """Each row has its own degrees of freedom."""
        rows = np.flatnonzero(~np.isnan(z))
        moves = np.full((1, len(z), self.estimates.root.shape[1]), np.nan)
        if len(rows):
            moves[:, rows] = self.moves(inputs[rows])
        noise = np.full((len(z), 1), self.estimates.statistics["sigma"] if new else 0.0)
        own = replace(self.estimates, df=self.df_of(np.hstack([noise, moves[0]])))
        return intervals.predicted(own, self.problem.targets, moves, z, new, level)


def smooth_tests(fitted: Fitted) -> dict[str, Dropped]:
    """Wood's test of each smooth term. It is no Wald test, so copies pool its statistic."""
    if not isinstance(fitted, PooledFit):
        return fitted.smooths.tests if hasattr(fitted, "smooths") else {}
    each, tests = [smooth_tests(own) for own in fitted.copies], {}
    is_f = np.isfinite(fitted.copies[0].estimates.df)
    for label in each[0]:
        df, statistics = np.array([(own[label].df, own[label].statistic) for own in each]).T
        statistic, p_value = rubin.d2_test(statistics * (df if is_f else 1), df.mean())
        note = "Wood's test, pooled (D2)" if p_value == p_value else "no test in some copy"
        tests[label] = Dropped(df.mean(), statistic=statistic, p_value=p_value, note=note)
    return tests


def _complete_df(estimates: Estimates) -> float:
    return estimates.statistics["df_residual"] if np.isinf(estimates.df) else estimates.df


def _pooled_estimates(each: list[Estimates]) -> Estimates:
    first, values = each[0], np.array([own.estimate for own in each])
    within = rubin.within_root([own.root for own in each])
    return replace(
        first,
        model=_mean_model([own.model for own in each]),
        estimate=values.mean(axis=0),
        root=np.hstack([within, rubin.between_root(np.nan_to_num(values))]),
        statistics=_statistics([own.statistics for own in each]),
        counts=None if first.counts is None else np.mean([own.counts for own in each], axis=0),
        notes=list(dict.fromkeys(note for own in each for note in own.notes)),
        facts=[fact for fact in first.facts if all(fact in own.facts for own in each)],
        tables=[],
    )


def _statistics(each: list[dict[str, float]]) -> dict[str, float]:
    values = {name: np.array([own.get(name, np.nan) for own in each]) for name in each[0]}
    found = {name: float(own.mean()) for name, own in values.items()}
    found |= dict.fromkeys(found.keys() & _OF_LIKELIHOOD, np.nan)
    if "sigma" in values:
        found["sigma"] = float(np.sqrt(np.square(values["sigma"]).mean()))
    for name in values.keys() & {"r2", "adjusted_r2"}:  # on Fisher's scale, after Harel (2009)
        if ((values[name] >= 0) & (values[name] < 1)).all():
            found[name] = float(np.tanh(np.arctanh(np.sqrt(values[name])).mean()) ** 2)
    return found


def _mean_model(models: list[Model]) -> Model:
    """Its linear predictor is the mean of theirs."""

    def mean(values: Any) -> Array:
        return np.mean(list(values), axis=0)

    first, groups = models[0], []
    for alike in zip(*(own.schema.groups for own in models), strict=True):
        keys = [([f.levels for f in own.factors], own.keys.tolist()) for own in alike]
        if any(own != keys[0] for own in keys):
            raise InputError(
                f"The fits differ in their groups of {alike[0].name!r}. "
                "Keep only the groups that every copy's fit uses."
            )
        groups.append(replace(alike[0], effects=mean(own.effects for own in alike)))
    family = first.family
    if parameters := family.parameters():
        each = [own.family.parameters() for own in models]
        family = family.with_parameters({n: mean(own[n] for own in each) for n in parameters})
    return replace(
        first,
        family=family,
        schema=replace(first.schema, groups=tuple(groups)),
        coef=mean(own.coef for own in models),
        intercept=mean(own.intercept for own in models),
        means=None if first.means is None else mean(own.means for own in models),
        about={name: own for name, own in first.about.items() if name != "quality"}
        | {"imputed_copies": len(models)},
    )
