"""Test what is lost by dropping each term, as R's drop1 does."""

from typing import Any

import numpy as np

from ogive.features.terms import variables_of
from ogive.inference.analysis import Analysis
from ogive.inference.estimates import Estimates, joint_p_value
from ogive.inference.sandwich import supports_joint_test
from ogive.objective.root import triangle
from ogive.types import Array

_COLUMNS = ("term", "df", "deviance", "aic", "statistic", "p_value", "note")


def drop_each(analysis: Analysis, estimates: Estimates) -> dict[str, Any]:
    """A term inside an interaction must stay."""
    schema, rows = analysis.problem.schema, []
    places = 1 + np.argsort(schema.order)
    interactions = [own for term, _ in schema.spans if len(own := variables_of(term)) > 1]
    for term, span in schema.spans:
        if not any(variables_of(term) < other for other in interactions):
            held = _constraints(analysis, places[span])
            *numbers, note = _without(analysis, estimates, held)
            rows.append((term.name, len(held), *map(float, numbers), note))
    return {name: [row[j] for row in rows] for j, name in enumerate(_COLUMNS)}


def _constraints(analysis: Analysis, columns: Array) -> Array:
    """To drop these columns is to hold these functions of θ at zero. They are independent."""
    if analysis.aliasing is None:
        lost = np.equal.outer(columns, analysis.columns) * 1.0
    else:
        lost = analysis.aliasing.lost_with(columns)[:, analysis.columns]
    return np.kron(np.eye(len(analysis.theta))[analysis.information.outputs], lost)


def _without(
    analysis: Analysis, estimates: Estimates, held: Array
) -> tuple[float, float, float, float, str]:
    """The deviance and AIC under these constraints, where they have a meaning, and the test."""
    known, df, family = estimates.statistics, len(held), estimates.model.family
    if not df:
        return known["deviance"], known["aic"], 0.0, np.nan, "no test: it adds nothing to the rest"
    deviance = aic = np.nan
    if estimates.cov != "classical":
        clusters = known.get("clusters")
        if clusters and not supports_joint_test(clusters, df, estimates.df):
            note = f"refused: {clusters:,.0f} clusters are too few for {df:,} df"
            return deviance, aic, np.nan, np.nan, note
        statistic, test = _wald(analysis, held), "Wald"
    elif family.estimates_dispersion:
        statistic, test = _wald(analysis, held), "F"
        deviance = known["deviance"] + statistic * known["sigma"] ** 2
        aic = known["aic"] + known["n"] * np.log(np.divide(deviance, known["deviance"])) - 2 * df
    else:
        statistic, test = analysis.likelihood.ratio(held), "penalised likelihood ratio"
        if not analysis.firth:
            deviance, aic = known["deviance"] + statistic, known["aic"] + statistic - 2 * df
            test = "likelihood ratio"
    statistic /= df if family.estimates_dispersion else 1
    note = "no test: its covariance is singular" if np.isnan(statistic) else test
    return deviance, aic, statistic, joint_p_value(statistic, df, estimates.df), note


def _wald(analysis: Analysis, held: Array) -> float:
    """bᵀ·V⁻¹·b for b = held·θ, or NaN if V is singular."""
    # Where the classical V is the identity, only a fault of the robust one can make it singular.
    upper = triangle((held @ analysis.fisher_root).T)
    whitened = np.linalg.solve(upper.T, held)
    root = analysis.roots(whitened)
    if np.isnan(root).any():
        return np.nan
    estimate = (whitened @ analysis.theta.ravel()).astype(float)  # θ may be in long doubles
    solution, _, rank, _ = np.linalg.lstsq(root, estimate, 1e-7)
    return float(solution @ solution) if rank == len(held) else np.nan
