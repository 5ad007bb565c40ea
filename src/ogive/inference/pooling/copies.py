"""Check that some fits are one analysis, run on each imputed copy of the data."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ogive.errors import InputError, Message, listed
from ogive.features.terms import Coded, Numeric
from ogive.inference.regression import Regression
from ogive.inference.summary import title_of

# What must be the same in each fit, by what it is called.
_SHARED: dict[str, Callable[[Regression], Any]] = {
    "model": lambda fit: title_of(fit.model),
    "link": lambda fit: fit.model.link,
    "classes": lambda fit: fit.estimates.outcomes or fit.model.classes.tolist(),
    "random, absorbed or strata terms": lambda fit: sorted(fit.fitted.other_terms),
    "offset": lambda fit: fit.estimates.offset,
    "standard errors": lambda fit: fit.estimates.cov,
    "weight_type": lambda fit: fit.request.weight_type,
    "firth": lambda fit: fit.request.firth,
    "bias_correction": lambda fit: bool(fit.request.options.get("bias_correction")),
}


def checked_copies(fits: Any) -> list[Regression]:
    if isinstance(fits, Mapping) and len(columns := getattr(fits, "by", ())) > 1:
        raise InputError(
            f"These fits are by {listed(columns)}, so they are not all copies of the same rows. "
            "Take each subgroup's rows, fit them by the column that numbers the copies, and pool "
            "those."
        )
    for copy, reason in getattr(fits, "failures", {}).items():  # of a fit with by=
        raise InputError(f"The copy {copy!r} has no fit, and pooling needs them all. {reason}")
    if isinstance(fits, Mapping):
        fits = fits.values()
    given = list(fits) if isinstance(fits, Iterable) and not isinstance(fits, str) else [fits]
    copies = [as_regression(own, "pool") for own in given]
    if len(copies) < 2:
        raise InputError(
            f"Pooling needs a fit to each of 2 or more imputed copies, and got {len(copies)}."
        )
    if any(hasattr(own, "copies") for own in copies):
        raise InputError("A pooled fit cannot be pooled again. Pool all the copies at once.")
    for number, fit in enumerate(copies[1:], 2):
        _require_alike(copies[0], fit, f"Fits 1 and {number}")
    return copies


def as_regression(fit: Any, function: str) -> Regression:
    """From itself, or from the result of `ogive.fit` that has one."""
    own = getattr(fit, "regression", None) or fit
    if not isinstance(own, Regression):
        raise InputError(
            f"ogive.{function} needs fits that have standard errors, and got {type(fit).__name__}. "
            "Use ogive.logistic, ogive.linear or ogive.ordinal, or ogive.fit with lambda_=0."
        )
    return own


def _require_alike(first: Regression, other: Regression, pair: str) -> None:
    for name, read in _SHARED.items():
        if read(first) != read(other):
            raise InputError(
                f"{pair} differ in their {name}: {read(first)!r} and {read(other)!r}. "
                "Fit the same model to each copy."
            )
    ours, theirs = first.estimates, other.estimates
    if ours.terms != theirs.terms:
        odd = sorted(set(ours.terms) ^ set(theirs.terms))
        cause = f"only one has {listed(odd)}" if odd else "they are in another order"
        raise InputError(
            f"{pair} differ in their terms: {cause}. Use one formula, and give each factor the "
            "same levels in every copy. Merge a level that only some copies have."
        )
    for (term, _), (rival, _) in zip(
        ours.model.schema.spans, theirs.model.schema.spans, strict=True
    ):
        if isinstance(term, Coded) and isinstance(rival, Coded):
            if term.factor.levels != rival.factor.levels:
                cause = f"{pair} have different reference levels of {term.name!r}. "
                raise InputError(cause + Message("Name one with `reference=`."))
        elif isinstance(term, Numeric) and term != rival:
            raise InputError(
                f"{pair} differ in their terms: {term.name} learned its knots, centre or levels "
                "from values that were imputed, so its coefficients mean something else in each. "
                "Write them out, as in ns(x, knots = c(22, 27), Boundary.knots = c(18, 35)), "
                "cut(x, c(0, 25, 30, Inf)) or I((x - 25) / 5)."
            )
    if (odd_rows := np.isnan(ours.estimate) != np.isnan(theirs.estimate)).any():
        names = np.array(ours.labels()["term"], object)[odd_rows]
        raise InputError(
            f"{pair} differ in their terms: only one could estimate {listed(names)}. Merge the "
            "levels that leave a cell empty, or drop the term."
        )
    if first.n_dropped != other.n_dropped:
        raise InputError(
            f"{pair} dropped {first.n_dropped:,} and {other.n_dropped:,} rows for missing values, "
            "so they are not copies that were completed alike. Leave out the data as it was "
            "before imputing, which mice numbers 0."
        )


def cautions_about(copies: list[Regression]) -> list[str]:
    cautions = []
    first, sizes = copies[0].estimates, [own.estimates.statistics["n"] for own in copies]
    if all(np.array_equal(first.estimate, own.estimates.estimate, True) for own in copies[1:]):
        cautions.append(
            "Every copy gave the same estimates, so nothing is added for the missing values. If "
            "the model's columns had any, impute them by random draws, with a seed for each copy."
        )
    if not np.allclose(sizes, sizes[0]):
        cautions.append(
            f"The fits have from {min(sizes):,.10g} to {max(sizes):,.10g} observations. Rubin's "
            "rules are for copies of the same rows, and not for different samples."
        )
    return cautions
