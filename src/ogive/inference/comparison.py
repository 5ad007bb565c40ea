"""Compare fits on the same rows."""

from itertools import pairwise
from typing import Any
from zlib import crc32

import numpy as np

from ogive.data.labels import Labels
from ogive.data.records import Records
from ogive.errors import InputError
from ogive.inference.estimates import joint_p_value
from ogive.inference.regression import Regression


def compare(*fits: Regression) -> Any:
    """A frame with a row for each fit, from the smallest, each tested against the one before.

    The test is the likelihood ratio, or F for linear models. It is left empty where the smaller
    model is not nested in the larger, and AIC and BIC are then the guide.
    """
    if len(fits) < 2 or not all(isinstance(fit, Regression) for fit in fits):
        raise InputError("compare takes two or more results of ogive.logistic or ogive.linear.")
    if any(fit.analysis.firth or fit.estimates.cov != "classical" for fit in fits):
        raise InputError(
            "A likelihood ratio does not hold with robust errors, or between Firth fits. "
            "Use drop1() on the larger fit."
        )
    ordered = sorted(fits, key=lambda fit: -fit.estimates.statistics["df_residual"])
    known = [fit.estimates.statistics for fit in ordered]
    if len({(fit.model.kind, *fit.analysis.problem.dataset.sum(_fingerprint)) for fit in fits}) > 1:
        sizes = " and ".join(f"{own['n']:,.0f}" for own in known)
        raise InputError(
            f"These fits have different rows, outcomes or weights ({sizes} observations). "
            "Drop the rows that are incomplete for the largest model, and fit each on what is left."
        )
    tests, notes = [(np.nan,) * 3], [""]
    for (small, before), (large, after) in pairwise(zip(ordered, known, strict=True)):
        df, fall = (
            before["df_residual"] - after["df_residual"],
            max(before["deviance"] - after["deviance"], 0.0),
        )
        if not (df > 0 and _is_nested(small, large)):
            tests.append((df, np.nan, np.nan))
            notes.append("no test: not nested" if df > 0 else "no test: the same df")
        elif large.model.kind == "linear":
            ratio = fall / df / known[-1]["sigma"] ** 2
            tests.append((df, ratio, joint_p_value(ratio, df, known[-1]["df_residual"])))
            notes.append("F")
        else:
            tests.append((df, fall, joint_p_value(fall, df)))
            notes.append("likelihood ratio")
    columns: dict[str, Any] = {
        "model": [
            " + ".join(term.name for term, _ in fit.model.schema.spans)
            or str(int(fit.analysis.problem.settings.fit_intercept))
            for fit in ordered
        ]
    }
    columns |= {
        name: [own[name] for own in known] for name in ("df_residual", "deviance", "aic", "bic")
    }
    columns |= dict(zip(("df", "statistic", "p_value"), np.array(tests).T, strict=True))
    return fits[0].frame(columns | {"note": notes})


def _fingerprint(records: Records) -> list[int]:
    y = records.y.codes if isinstance(records.y, Labels) else records.y
    weight = np.ones(len(y)) if records.weight is None else records.weight
    return [crc32(np.ascontiguousarray(values, float)) for values in (y, weight, records.places)]  # type: ignore[arg-type]


def _is_nested(small: Regression, large: Regression) -> bool:
    """Whether the larger design spans the smaller, and any difference in their offsets."""
    inner, outer = (fit.analysis.objective.source.sample(20_000) for fit in (small, large))
    offsets = [batch.shifted(np.zeros((1, batch.block.n_rows))) for batch in (inner, outer)]
    wanted, basis = (
        np.column_stack([inner.block.dense(), (offsets[0] - offsets[1]).T]),
        outer.block.dense(),
    )
    wanted, basis = (
        matrix / np.linalg.norm(matrix, axis=0).clip(1e-300) for matrix in (wanted, basis)
    )
    return bool(
        np.linalg.norm(basis @ np.linalg.lstsq(basis, wanted)[0] - wanted, axis=0).max() < 1e-6
    )
