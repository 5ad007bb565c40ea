"""What is reported of each curve: its degrees of freedom, its test, and its values with a band."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ogive.errors import listed
from ogive.features.terms import variables_of
from ogive.inference.estimates import Estimates, joint_p_value
from ogive.inference.fitted import Dropped, Fitted
from ogive.inference.sandwich import supports_joint_test
from ogive.inference.smooth.freedom import Freedom
from ogive.inference.smooth.priors import Component
from ogive.inference.smooth.significance import smooth_test
from ogive.types import Array

_CRAMPED = 0.9  # the share of its columns' freedom beyond which a basis may be too small


@dataclass(frozen=True, eq=False)
class Smooths:
    """`freedom` and the `information` XᵀWX are of these `columns` of the design."""

    components: list[Component]
    estimates: Estimates
    freedom: Freedom
    information: Array
    columns: Array

    def _rows(self, component: Component) -> Array:
        """Its places among the estimates."""
        return component.features + len(self.estimates.terms) - self.estimates.model.schema.width

    def _places(self, columns: Array) -> Array:
        return np.flatnonzero(np.isin(self.columns, columns))

    def edf(self, component: Component) -> float:
        return float(self.freedom.effective[self._places(component.columns)].sum())

    @cached_property
    def tests(self) -> dict[str, Dropped]:
        return {own.label: self._test(own) for own in self.components}

    def _test(self, component: Component) -> Dropped:
        """A straight part that other terms have too would not be lost with this one."""
        estimates, rows = self.estimates, self._rows(component)
        is_own = ~(np.isnan(estimates.estimate) | estimates.arbitrary)[rows]
        rows, places = rows[is_own], self._places(component.columns[is_own])
        rank, clusters = self.freedom.reference[places].sum(), estimates.statistics.get("clusters")
        if clusters and not supports_joint_test(clusters, max(round(rank), 1), estimates.df):
            return Dropped(rank, note=f"refused: {clusters:,.0f} clusters are too few")
        information = self.information[np.ix_(places, places)]
        rank, statistic, p_value = smooth_test(
            estimates.estimate[rows], estimates.root[rows], information, rank, estimates.df
        )
        note = "Wood's test" + ", of its bends alone" * (not is_own.all())
        note = "no test: its covariance is singular" if np.isnan(statistic) else note
        return Dropped(rank, statistic=statistic, p_value=p_value, note=note)

    def table(self) -> dict[str, Any]:
        tests = self.tests.values()
        return {
            "term": list(self.tests),
            "columns": [len(own.columns) for own in self.components],
            "edf": np.array(list(map(self.edf, self.components))),
            "df": np.array([own.df for own in tests]),
            "statistic": np.array([own.statistic for own in tests]),
            "p_value": np.array([own.p_value for own in tests]),
        }

    def values(self, component: Component, at: list[Array], level: float) -> dict[str, Array]:
        """Its part of the linear predictor, or what its `by` is multiplied by."""
        estimates, rows, design = (
            self.estimates,
            self._rows(component),
            component.basis.columns_at(at),
        )
        is_known = ~np.isnan(estimates.estimate[rows])
        rows, design = rows[is_known], design[:, is_known]
        errors = np.linalg.norm(design @ estimates.root[rows], axis=1)
        found = estimates.tests(design @ estimates.estimate[rows], errors, level)
        return {name: found[name] for name in ("estimate", "std_error", "ci_low", "ci_high")}

    def annotate(self) -> None:
        """Put them in the summary, in place of their coefficients."""
        estimates = self.estimates
        estimates.hidden = np.zeros(len(estimates.terms), bool)
        estimates.hidden[np.concatenate(list(map(self._rows, self.components)))] = True
        statistic = "χ²" if np.isinf(estimates.df) else "F"
        heading = f"Smooth terms, with Wood's approximate {statistic} test that each is zero"
        estimates.tables.insert(0, (heading, self.table()))
        estimates.facts.append(("Smoothness", "by REML"))
        estimates.notes += self._notes()

    def _notes(self) -> list[str]:
        notes, schema = [], self.estimates.model.schema
        if shared := [name for name, test in self.tests.items() if "bends" in test.note]:
            notes.append(
                f"Other terms have the straight part of {listed(shared)} too, so only the bends "
                "are tested, and a curve by itself is known only up to a line."
            )
        if cramped := [own.label for own in self.components if self._is_cramped(own)]:
            notes.append(
                f"Nearly all the basis is used by {listed(cramped)}. Raise k, as in s(x, k=20), to "
                "see whether there is more detail."
            )
        own_terms = {name for term, _ in schema.spans for name in variables_of(term)}
        for term, basis in {own.term: own.basis for own in self.components}.items():
            if basis.levels and basis.by_label not in own_terms:
                notes.append(
                    f"Each curve of {term} is centred, so the model has no difference in height "
                    f"between them. For that, add {basis.by_label} to the formula."
                )
        return notes

    def _is_cramped(self, component: Component) -> bool:
        could_grow = component.basis.could_grow
        return could_grow and self.edf(component) > _CRAMPED * len(component.columns)


def approximate_ratio_test(larger: Fitted, smaller: Fitted) -> Dropped:
    """As mgcv's anova, whose degrees of freedom allow for smoothing bias and learned smoothness."""
    large, small = larger.estimates.statistics, smaller.estimates.statistics
    # Two fits may be all but the same, and χ² on a sliver of freedom would call anything large.
    df = max(_reference_df(larger) - _reference_df(smaller), 1.0)
    if larger.estimates.cov != "classical":
        return Dropped(df, note="no test: use drop1() for smooth terms with robust errors")
    if larger.has_f_test:
        statistic = max(small["deviance"] - large["deviance"], 0.0) / df / large["sigma"] ** 2
        p_value = joint_p_value(statistic, df, large["df_residual"])
        return Dropped(df, statistic=statistic, p_value=p_value, note="approximate F")
    statistic = max(2 * (large["log_likelihood"] - small["log_likelihood"]), 0.0)
    p_value = joint_p_value(statistic, df)
    return Dropped(df, statistic=statistic, p_value=p_value, note="approximate likelihood ratio")


def _reference_df(fitted: Fitted) -> float:
    known = fitted.estimates.statistics
    df = known["n"] - known["df_residual"]
    if (smooths := getattr(fitted, "smooths", None)) is None:
        return df
    freedom = smooths.freedom
    return float(df + freedom.reference.sum() + freedom.corrected - 2 * freedom.effective.sum())
