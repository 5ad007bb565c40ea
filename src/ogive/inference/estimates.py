"""An unpenalised fit's estimates and their covariance."""

from dataclasses import dataclass, field

import numpy as np
from scipy import special

from ogive.errors import InputError
from ogive.model.model import Model
from ogive.types import Array


@dataclass(eq=False)
class Estimates:
    """Holds no rows. Coefficients go by outcome, and within each the intercept comes first."""

    model: Model
    terms: list[str]
    outcomes: list[str] | None  # for a multinomial model, with the baseline last
    estimate: Array  # NaN where aliased
    root: Array  # times its transpose, the covariance
    cov: str
    df: float  # for t tests, or inf
    statistics: dict[str, float]
    notes: list[str] = field(default_factory=list)

    @property
    def std_error(self) -> Array:
        return np.where(np.isnan(self.estimate), np.nan, np.linalg.norm(self.root, axis=1))

    def p_value(self, statistic: Array) -> Array:
        return 2 * (
            special.ndtr(-np.abs(statistic))
            if np.isinf(self.df)
            else special.stdtr(self.df, -np.abs(statistic))
        )

    def quantile(self, level: float) -> float:
        if not 0 < level < 1:
            raise InputError(f"The level must be between 0 and 1, such as 0.95, and not {level!r}.")
        return float(
            special.ndtri(0.5 + level / 2)
            if np.isinf(self.df)
            else special.stdtrit(self.df, 0.5 + level / 2)
        )

    def tests(self, estimate: Array, std_error: Array, level: float) -> dict[str, Array]:
        """Wald tests and intervals."""
        with np.errstate(all="ignore"):
            statistic, half = estimate / std_error, self.quantile(level) * std_error
        return {
            "estimate": estimate,
            "std_error": std_error,
            "statistic": statistic,
            "p_value": self.p_value(statistic),
            "ci_low": estimate - half,
            "ci_high": estimate + half,
        }

    def labels(self) -> dict[str, list[str]]:
        if self.outcomes is None:
            return {"term": self.terms}
        outcomes = self.outcomes[:-1]
        return {
            "outcome": [name for name in outcomes for _ in self.terms],
            "term": self.terms * len(outcomes),
        }
