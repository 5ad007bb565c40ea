"""Test what is lost by dropping each term, as R's drop1 does."""

from typing import Any

import numpy as np
from scipy import special

from ogive.inference.analysis import Analysis
from ogive.inference.estimates import Estimates
from ogive.types import Array

_COLUMNS = ("term", "df", "deviance", "aic", "statistic", "p_value")


def drop_each(analysis: Analysis, estimates: Estimates, groups: dict[str, Array]) -> dict[str, Any]:
    """`groups` has the places of each term's estimates. A term inside an interaction must stay."""
    parts, rows = {name: set(name.split(":")) for name in groups}, []
    has_interactions = analysis.problem.settings.encoding.formula is not None
    for name, places in groups.items():
        if has_interactions and any(parts[name] < other for other in parts.values()):
            continue
        df, (deviance, aic, statistic) = len(places), _without(analysis, estimates, places)
        if estimates.model.kind == "linear":
            statistic /= max(df, 1)
            p_value = special.fdtrc(df, estimates.df, statistic)
        else:
            p_value = special.chdtrc(df, statistic)
        rows.append((name, df, *map(float, (deviance, aic, statistic, p_value))))
    return {name: [row[j] for row in rows] for j, name in enumerate(_COLUMNS)}


def _without(analysis: Analysis, estimates: Estimates, places: Array) -> tuple[float, float, float]:
    """The deviance and AIC without these estimates, where they have a meaning, and the χ²."""
    known, df = estimates.statistics, len(places)
    if not df:
        return known["deviance"], known["aic"], np.nan
    if estimates.cov != "classical":
        return np.nan, np.nan, _wald(estimates, places)
    if estimates.model.kind == "linear":
        statistic = _wald(estimates, places)
        deviance = known["deviance"] + statistic * known["sigma"] ** 2
        aic = known["aic"] + known["n"] * np.log(deviance / known["deviance"]) - 2 * df
        return deviance, aic, statistic
    statistic = analysis.likelihood.ratio(analysis.rows_of_theta[places])
    if analysis.firth:
        return np.nan, np.nan, statistic
    return known["deviance"] + statistic, known["aic"] + statistic - 2 * df, statistic


def _wald(estimates: Estimates, places: Array) -> float:
    """bᵀ·V⁻¹·b, or NaN if V is singular, as it is with too few clusters."""
    root, tolerance = estimates.root[places], 1e-7 if "clusters" in estimates.statistics else None
    size = np.linalg.norm(root, axis=1)
    scaled = root / size[:, None], estimates.estimate[places] / size
    solution, _, rank, _ = np.linalg.lstsq(*scaled, tolerance)
    return float(solution @ solution) if rank == len(places) else np.nan
