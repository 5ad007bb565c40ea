"""An unpenalised fit's estimates and their covariance."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import special

from ogive.checks import is_number
from ogive.errors import InputError
from ogive.inference.aliasing import NullSpace
from ogive.inference.curves import Curve
from ogive.inference.formatting import Columns, row_labels
from ogive.model.model import Model
from ogive.types import Array

_LEAST_P = np.finfo(float).tiny  # a p-value that underflows is given as this, and never as 0
_CANCELLED = 1e-6  # a sum that is this share of its terms' sizes is put down to rounding


# Of functions of the estimates, given by their rows of the covariance's root: of each, or of all.
type DegreesOfFreedom = Callable[[Array], Any]


def joint_p_value(statistic: float, df: float, df_residual: float = np.inf) -> float:
    """For χ², or with a finite `df_residual` for F."""
    if np.isinf(df_residual):
        return float(np.maximum(special.chdtrc(df, statistic), _LEAST_P))
    return float(np.maximum(special.fdtrc(df, df_residual, statistic), _LEAST_P))


def joint_df(df_of: DegreesOfFreedom, roots: Array) -> float:
    """The denominator's, for an F test of uncorrelated functions that may each have their own.

    It gives F the mean of their t², which is ν/(ν − 2) (Fai and Cornelius, 1996), as in lmerTest.
    """
    each = np.atleast_1d(df_of(roots))
    if len(each) == 1 or each.min() <= 2:
        return float(each.min())
    return float(2 + 1 / np.mean(1 / (each - 2)))


def quadratic_form(estimate: Array, root: Array) -> float:
    """bᵀ·V⁻¹·b for V = root·rootᵀ, or NaN if V is singular. The rows must be of one scale."""
    if np.isnan(root).any():
        return np.nan
    solution, _, rank, _ = np.linalg.lstsq(root, estimate, 1e-7)
    return float(solution @ solution) if rank == len(estimate) else np.nan


@dataclass(eq=False)
class Estimates:
    """Holds no rows. Coefficients go by outcome. Each has any leading terms, such as an intercept
    or cuts, and then the features of the model's schema."""

    model: Model
    terms: list[str]
    outcomes: list[str] | None  # for a multinomial model, with the baseline last
    estimate: Array  # NaN where aliased
    root: Array  # times its transpose, the covariance
    cov: str
    df: float  # for t tests, or inf
    statistics: dict[str, float]
    notes: list[str] = field(default_factory=list)
    counts: Array | None = None  # of the observations in each of the model's classes
    null: NullSpace | None = None  # if some columns are aliased
    offset: str = ""  # in words, if the fit has one
    each_df: Array | None = None  # if each estimate has its own, as by Satterthwaite's method
    hidden: Array | None = None  # flags for what tables leave out, such as a smooth term's basis
    # What a model adds to its summary: labelled values, and tables with their headings.
    facts: list[tuple[str, str]] = field(default_factory=list)
    tables: list[tuple[str, Columns]] = field(default_factory=list)

    @property
    def arbitrary(self) -> Array:
        """Flags for the estimates that would change if other aliased columns were left out."""
        if self.null is None:
            return np.zeros(len(self.estimate), bool)
        return self.by_row(self.null.loose[1:], self.null.loose[0]) & ~np.isnan(self.estimate)

    @property
    def std_error(self) -> Array:
        lengths = np.sqrt(np.vecdot(self.root, self.root))
        return lengths if self.null is None else np.where(np.isnan(self.estimate), np.nan, lengths)

    def p_value(self, statistic: Array, df: Any = None) -> Array:
        low, df = -np.abs(statistic), self.df if df is None else df
        tail = special.ndtr(low) if np.all(df == np.inf) else special.stdtr(df, low)
        return np.maximum(2 * tail, _LEAST_P)

    def quantile(self, level: float, df: Any = None) -> Any:
        if not (is_number(level) and 0 < level < 1):
            raise InputError(f"The level must be between 0 and 1, such as 0.95, and not {level!r}.")
        p, df = 0.5 + level / 2, self.df if df is None else df
        return special.ndtri(p) if np.all(df == np.inf) else special.stdtrit(df, p)

    def tests(
        self, estimate: Array, std_error: Array, level: float, df: Any = None
    ) -> dict[str, Array]:
        """Wald tests and intervals. `df` may give each its own degrees of freedom."""
        with np.errstate(all="ignore"):
            statistic, half = estimate / std_error, self.quantile(level, df) * std_error
        return {
            "estimate": estimate,
            "std_error": std_error,
            "statistic": statistic,
            "p_value": self.p_value(statistic, df),
            "ci_low": estimate - half,
            "ci_high": estimate + half,
        }

    def undetermined(self, contrasts: Array) -> Array:
        """For each row, whether that sum of estimates depends on which columns were left out."""
        if (null := self.null) is None:
            return contrasts[:, np.isnan(self.estimate)].any(axis=1)
        directions = np.column_stack([null.intercept, null.coef]) * null.loose
        directions = directions[:, len(null.loose) - len(self.terms) :].T
        by_outcome = contrasts.reshape(len(contrasts), -1, len(self.terms))
        noise = _CANCELLED * (np.abs(by_outcome) @ np.abs(directions))
        noise += _CANCELLED**2 * np.abs(by_outcome).max(axis=2, keepdims=True)
        return (np.abs(by_outcome @ directions) > noise).any(axis=(1, 2))

    def wald(self, contrasts: Array, target: Any = 0.0) -> float:
        """The χ² statistic for contrasts·estimate = target."""
        used = contrasts.any(axis=0)
        estimate, root = (
            contrasts[:, used] @ np.nan_to_num(self.estimate[used]) - target,
            contrasts[:, used] @ self.root[used],
        )
        size = np.linalg.norm(root, axis=1).clip(1e-300)
        return quadratic_form(estimate / size, root / size[:, None])

    def visible(self, columns: Columns) -> dict[str, Any]:
        """A table with a row for each estimate, without those that are hidden."""
        if self.hidden is None:
            return dict(columns)
        rows = np.flatnonzero(~self.hidden)
        return {
            name: [own[j] for j in rows] if isinstance(own, list) else own[rows]
            for name, own in columns.items()
        }

    def wald_table(self, level: float) -> dict[str, Any]:
        tests = self.tests(self.estimate, self.std_error, level, self.each_df)
        return self.labels() | tests | ({} if self.each_df is None else {"df": self.each_df})

    def labels(self, terms: list[str] | None = None) -> dict[str, list[str]]:
        compared = self.outcomes[:-1] if self.outcomes else None
        return row_labels(compared, self.terms if terms is None else terms)

    def by_row(self, of_features: Array, of_intercept: Any) -> Array:
        """A value for each estimate, from one for each of the model's features."""
        own = np.r_[np.full(len(self.terms) - len(of_features), of_intercept), of_features]
        return np.tile(own, len(self.outcomes) - 1 if self.outcomes else 1)

    def along(self, curve: Curve, df_of: DegreesOfFreedom | None) -> tuple[Array, Array, Array]:
        """The curve's estimates, errors and degrees of freedom, each by outcome and value."""
        first, shape = len(self.terms) - self.model.schema.width, (-1, len(self.terms))
        change = curve.change(np.nan_to_num(self.estimate).reshape(shape)[:, first:])
        root = curve.change(self.root.reshape(*shape, self.root.shape[1])[:, first:])
        if self.null is not None:
            change[:, self.null.moves_contrasts(curve.contrasts, curve.places)] = np.nan
        errors, df = np.linalg.norm(root, axis=2), np.full(change.shape, float(self.df))
        if df_of and self.each_df is not None and (varies := errors > 0).any():
            df[varies] = df_of(root[varies])
        return change, 0 * change + errors, df
