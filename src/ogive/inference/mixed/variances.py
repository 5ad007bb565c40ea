"""The standard deviations and correlations of the random effects, with tests and intervals."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ogive.inference.estimates import joint_p_value
from ogive.inference.mixed.design import RandomDesign
from ogive.inference.mixed.estimation import Optimum
from ogive.inference.mixed.limits import limit, slopes
from ogive.solvers.result import Status
from ogive.types import Array

_PERFECT = 1 - 1e-6  # a correlation beyond this may be ±1


class Component(NamedTuple):
    """An entry of the effects' covariance. The residual variance comes after the last term's."""

    group: str
    term: str
    row: int
    column: int


class Variances:
    def __init__(self, optimum: Optimum, design: RandomDesign) -> None:
        self.optimum, self.likelihood, self.design = optimum, optimum.likelihood, design
        self.components = list(self._components())

    def _components(self) -> Iterator[Component]:
        structure = self.design.structure
        for grouping in self.design.groupings:
            first, names = structure.span_of(grouping).start, grouping.terms
            for k, name in enumerate(names):
                yield Component(grouping.name, f"sd({name})", first + k, first + k)
            for j, k in np.argwhere(np.tril(grouping.is_free, -1).T).tolist():
                yield Component(grouping.name, f"cor({names[j]}, {names[k]})", first + k, first + j)
        if self.likelihood.has_scale:
            yield Component("residual", "sd", structure.n_terms, structure.n_terms)

    def covariance(self, x: Array) -> Array:
        """Of the effects, and then of a residual of weight 1."""
        likelihood, coordinates = self.likelihood, self.optimum.coordinates
        factor = np.pad(likelihood.structure.raw_factor(x[likelihood.theta]), (0, 1))
        factor[-1, -1] = np.sqrt(coordinates.mean_weight)
        return (coordinates.unit * likelihood.scale(x)) ** 2 * factor @ factor.T

    def _value(self, own: Component, x: Array) -> float:
        """A variance, which is smooth at zero, or a correlation."""
        covariance = self.covariance(x)
        entry = covariance[own.row, own.column]
        if own.row == own.column:
            return entry
        deviations = np.sqrt(covariance.diagonal())
        return np.clip(entry / deviations[own.row] / deviations[own.column], -1, 1)

    def estimates(self) -> dict[str, Any]:
        """The columns that need no pass over the rows."""
        x, own = self.optimum.x, self.components
        values = np.array([self._value(each, x) for each in own])
        rows, columns = np.array([each[2:] for each in own]).T
        values[rows == columns] **= 0.5
        labels = {"group": [each.group for each in own], "term": [each.term for each in own]}
        return labels | {"variance": self.covariance(x)[rows, columns], "estimate": values}

    def at_boundary(self) -> list[Component]:
        """The deviations that are zero, and the correlations that are ±1."""
        pairs = zip(self.components, self.estimates()["estimate"], strict=True)
        return [own for own, value in pairs if self._is_at_boundary(own, value)]

    def _is_at_boundary(self, own: Component, value: float) -> bool:
        """A slope on years is all but perfectly correlated with the intercept, so ask Λ too."""
        if own.row == own.column:
            return value == 0
        structure = self.design.structure
        factor = structure.factor(self.optimum.x[self.likelihood.theta])
        return abs(value) > _PERFECT and not factor.diagonal()[own.column : own.row + 1].all()

    def table(self, z: float, profile: bool) -> dict[str, Any]:
        columns, edges, rows = self.estimates(), self.at_boundary(), []
        vanishing: set[int] = set()  # the terms whose variance may be zero
        for own, value in zip(self.components, columns["estimate"], strict=True):
            quantity, error = partial(self._value, own), np.nan
            if own not in edges and not np.isnan(value):
                error = np.linalg.norm(slopes(quantity, self.optimum.x, self.optimum.search.root))
            ways = np.array([-z, z])
            if own.row == own.column:
                error /= 2 * value
                statistic, p_value = self._test(own)
                vanishing |= {own.row} if statistic <= z * z else set()
                limits = value * np.exp(ways * error / value)
                if profile:
                    low = 0.0 if own.row in vanishing else limit(self.optimum, quantity, -z)
                    limits = np.sqrt([low, limit(self.optimum, quantity, z)])
            else:  # on Fisher's scale
                centre, spread = np.arctanh(value), error / (1 - value**2)
                statistic, limits = centre / spread, np.tanh(centre + ways * spread)
                p_value = 2 * special.ndtr(-abs(statistic))
                if profile:
                    is_free = bool(vanishing & {own.row, own.column})
                    limits = np.array([self._correlation_limit(own, way, is_free) for way in ways])
            rows.append((error, statistic, p_value, *limits))
        names = "std_error", "statistic", "p_value", "ci_low", "ci_high"
        return columns | dict(zip(names, np.array(rows).T, strict=True))

    def _correlation_limit(self, own: Component, z: float, is_free: bool) -> float:
        """Beside a variance of zero, every correlation fits as well."""
        value = self._value(own, self.optimum.x)
        if is_free or (z * value > 0 and self._is_at_boundary(own, value)):
            return np.sign(z)
        return np.clip(limit(self.optimum, partial(self._value, own), z), -1, 1)

    def _test(self, own: Component) -> tuple[float, float]:
        """The likelihood ratio for a variance of zero, which takes its covariances with it."""
        likelihood, structure, best = self.likelihood, self.design.structure, self.optimum.search
        if own.row == structure.n_terms:
            return np.nan, np.nan
        df = sum(own.row in other[2:] for other in self.components)
        if not self._value(own, best.point.x):
            return 0.0, 1.0
        # The variance is zero when its row of the raw factor is, and that is linear in θ.
        rows, columns = structure.free
        held = np.zeros((structure.n_terms, len(best.point.x)))
        weights = structure.to_raw[own.row, rows]
        held[columns, likelihood.theta.start + np.arange(len(rows))] = weights
        found = likelihood.without(best, held[held.any(axis=1)] / np.abs(weights).max())
        if found.status is not Status.CONVERGED:
            return np.nan, np.nan
        statistic = max(2 * (found.point.value - best.point.value), 0.0)
        return statistic, boundary_p_value(statistic, df)


def boundary_p_value(statistic: float, df: float) -> float:
    """Where one of the df parameters is a variance, which cannot fall below zero.

    The statistic is then χ² on df − 1 or on df, with equal chances (Stram and Lee, 1994).
    """
    fewer = joint_p_value(statistic, df - 1) if df > 1 else float(statistic < 1e-6)
    return (fewer + joint_p_value(statistic, df)) / 2
