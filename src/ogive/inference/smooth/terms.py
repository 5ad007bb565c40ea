"""What is reported of each curve: its degrees of freedom, its test, and its values with a band."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ogive.checks import is_count, require
from ogive.errors import InputError, listed, nearest
from ogive.features.smooths import SmoothBasis
from ogive.features.terms import variables_of
from ogive.inference.estimates import DegreesOfFreedom, Estimates
from ogive.inference.fitted import Dropped
from ogive.inference.sandwich import supports_joint_test
from ogive.inference.smooth.freedom import Freedom
from ogive.inference.smooth.priors import Component
from ogive.inference.smooth.significance import smooth_test
from ogive.types import Array

_POINTS = {1: 100, 2: 40}  # along each variable, of a curve and of a surface
_MOST_POINTS = 1_000_000
_NO_FREEDOM = 1e-9  # less is rounding
_OF_BENDS, _WITHOUT_SHARED = ", of its bends alone", ", without what other terms have too"
_CRAMPED = 0.9  # the share of its columns' freedom beyond which a basis may be too small


@dataclass(frozen=True, eq=False)
class Smooths:
    """`freedom`, and the root `design` of XᵀWX, are of these `columns` of the design."""

    components: list[Component]
    estimates: Estimates
    freedom: Freedom
    design: Array
    columns: Array
    df_of: DegreesOfFreedom

    def named(self, term: str) -> list[Component]:
        """One curve, or all those of a term. Spaces matter only if they have to."""
        wanted = str(term).replace(" ", "")
        exact = [own for own in self.components if term in (own.term, own.label)]
        chosen = exact or [
            own
            for own in self.components
            if wanted in (own.term.replace(" ", ""), own.label.replace(" ", ""))
        ]
        if not chosen:
            known = dict.fromkeys(own.term for own in self.components)
            raise InputError(f"There is no smooth term {term!r}. {nearest(term, known, 'terms')}")
        return chosen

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
        if rank < _NO_FREEDOM and (~is_own).any():
            return Dropped(0, note="no test: other terms can fit whatever it could")
        if clusters and not supports_joint_test(clusters, max(round(rank), 1), estimates.df):
            return Dropped(rank, note=f"refused: {clusters:,.0f} clusters are too few")
        rank, statistic, p_value = smooth_test(
            estimates.estimate[rows], estimates.root[rows], self.design[:, places], rank, self.df_of
        )
        note = "Wood's test"
        if not is_own.all():
            keeps_a_line = not component.basis.penalties[:, is_own].any(axis=0).all()
            note += _WITHOUT_SHARED if keeps_a_line else _OF_BENDS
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
        errors = np.linalg.norm(roots := design @ estimates.root[rows], axis=1)
        df = np.nan_to_num(self.df_of(roots), nan=estimates.df, posinf=np.inf)
        found = estimates.tests(design @ estimates.estimate[rows], errors, level, df)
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
        if shared := [name for name, test in self.tests.items() if _OF_BENDS in test.note]:
            notes.append(
                f"Other terms have the straight part of {listed(shared)} too, so only the bends "
                "are tested, and a curve by itself is known only up to a line."
            )
        if shared := [name for name, test in self.tests.items() if _WITHOUT_SHARED in test.note]:
            notes.append(
                f"Other terms have a part of {listed(shared)} too, such as its height, so only the "
                "rest is tested. With a number z as `by`, s(x, by=z) includes z itself. For a "
                "curve at each of its values, write factor(z) + s(x, by=factor(z))."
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


def grid_of(basis: SmoothBasis, steps: Any = None) -> list[Array]:
    """Even steps over the range of each variable, with the last varying fastest."""
    count = len(basis.marginals)
    steps, most = _POINTS[count] if steps is None else steps, round(_MOST_POINTS ** (1 / count))
    require(is_count(steps, 2) and steps <= most, "at", steps, f"a frame, or from 2 to {most:,}")
    axes = (np.linspace(own.knots[0], own.knots[-1], steps) for own in basis.marginals)
    return [own.ravel() for own in np.meshgrid(*axes, indexing="ij")]
