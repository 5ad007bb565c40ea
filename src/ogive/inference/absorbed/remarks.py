"""What a summary says of absorbed effects: their groups, what they absorb, and their bias."""

import numpy as np

from ogive.data.batch import Batch
from ogive.errors import Message, listed
from ogive.families import LOGIT, Family
from ogive.inference.absorbed.factors import AbsorbedFactor
from ogive.inference.estimates import Estimates
from ogive.types import Array

# Observations for each group. With T of them, coefficients are too large by roughly 1/(T − 1).
SHORT, _LONG = 10, 50
_DUMMIES = 500  # the most that are worth suggesting for a conditional fit
CORRECTED = (
    "The coefficients are corrected for the leading term of their bias (Fernández-Val and Weidner, "
    "2016). That assumes that no column depends on earlier outcomes, as a lagged outcome does."
)
DISCONNECTED = (
    "The groups fall into parts that share no rows. The coefficients are not harmed, but effects "
    "can be compared only within a part, and fit.predict gives NaN for a row that joins two."
)


def shortest_panel(factors: list[AbsorbedFactor], batch: Batch, counted: bool) -> float:
    """The largest factor's observations for each group. `counted` weights are observations."""
    n = batch.weight.sum() if counted and batch.weight is not None else batch.block.n_rows
    return float(n / factors[-1].size)


def bias_remark(
    factors: list[AbsorbedFactor], length: float, family: Family, is_corrected: bool
) -> str | None:
    """An effect that few rows estimate biases the coefficients (Neyman and Scott, 1948)."""
    if length >= (SHORT if is_corrected else _LONG):
        return None
    others, largest = factors[:-1], factors[-1].name
    found = f"The groups of {largest} have {length:.3g} observations on average"
    exact = ""
    if family == LOGIT and sum(own.size for own in others) <= _DUMMIES:
        terms = " + ".join([*(own.as_term for own in others), f"strata({largest})"])
        exact = f" The conditional model, y ~ … + {terms}, has no such bias."
    if is_corrected:
        return f"{found}, so some bias is left after the correction.{exact}"
    size = f"{found}, so the coefficients are biased away from zero, by roughly "
    size += f"{100 / max(length - 1, 1):.0f}%. "
    return size + Message("`bias_correction=True` removes most of that.") + exact


def rank_notes(estimates: Estimates, is_absorbed: Array) -> list[str]:
    """`is_absorbed` flags the features that the effects determine by themselves."""
    terms, aliased = np.array(estimates.terms, object), np.isnan(estimates.estimate)
    notes = {
        "No estimate, since the effects absorb the column, which does not vary within their groups "
        "(aliased): {}.": is_absorbed,
        "No estimate, since the column is a combination of the effects and of earlier columns "
        "(aliased): {}.": aliased & ~is_absorbed,
        "The data cannot determine {}. These estimates take the aliased ones as 0, and would "
        "change if others were left out. Drop terms that repeat others.": estimates.arbitrary,
        "No robust error can be had for what is fitted exactly within each cluster or row: {}.": (
            np.isnan(estimates.std_error) & ~aliased & (estimates.cov != "classical")
        ),
    }
    return [text.format(listed(terms[flags], 30)) for text, flags in notes.items() if flags.any()]
