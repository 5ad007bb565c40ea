"""When clustered errors cannot be trusted, and what can be done instead."""

import numpy as np

from ogive.errors import listed
from ogive.inference.analysis import Analysis
from ogive.inference.summary import term_numbers
from ogive.types import Array

_FEW, _ENOUGH = 20, 50  # clusters
_LARGE = 20  # observations in a cluster. With fewer, an estimate for each biases a binomial fit.
_SAMPLE_VALUES = 10_000_000
_ROUGH = "Read them as rough, or use fewer terms or more clusters."


def few_clusters(clusters: float, coefficients: int, mend: str = _ROUGH) -> str | None:
    """A warning for any model, if they are too few."""
    if clusters >= min(max(_FEW, coefficients + 1), _ENOUGH):
        return None
    counted = f"{coefficients:,} coefficient" + "s" * (coefficients != 1)
    return (
        f"There are only {clusters:,.0f} clusters for {counted}, so the "
        "clustered standard errors and p-values are likely to be too small. They need "
        f"{_FEW} to {_ENOUGH} clusters or more. {mend}"
    )


def cluster_warning(analysis: Analysis, clusters: float, n: float) -> str | None:
    """With the mend that suits a plain fit's terms."""
    coefficients = analysis.likelihood.root.shape[1]
    if not few_clusters(clusters, coefficients):
        return None
    constant = _constant_within_clusters(analysis)
    if _has_an_estimate_for_each(analysis, constant, clusters):
        mend = (
            "The model already has an estimate for each cluster, so leave out cluster=. No effect "
            "that is constant within clusters can then be told from the clusters' own."
        )
    elif len(constant) or len(analysis.columns) == 1:
        named = _terms(analysis, constant) or "the intercept"
        mean = "share of a class" if analysis.problem.outputs > 1 else "mean outcome"
        mend = (
            f"For what is constant within clusters ({named}), make one row "
            f"for each cluster, with its {mean}, and fit those rows with ogive.linear."
        )
    elif not analysis.problem.family.has_classes or n >= _LARGE * clusters:
        mend = (
            "Every term varies within clusters, so you can leave out cluster= and put the "
            "clusters' column in the model as a factor."
        )
    else:
        mend = _ROUGH
    return few_clusters(clusters, coefficients, mend)


def own_estimates_note(analysis: Analysis, clusters: float) -> str | None:
    """Each cluster's residuals add up to 0 if it has its own estimate, so they tell nothing."""
    if len(analysis.columns) < clusters:
        return None
    constant = _constant_within_clusters(analysis)
    if not _has_an_estimate_for_each(analysis, constant, clusters):
        return None
    return (
        f"Each cluster has its own estimate, so the clustered errors and p-values of "
        f"{_terms(analysis, constant)} and of any intercept mean nothing."
    )


def _constant_within_clusters(analysis: Analysis) -> Array:
    """The places of such coefficients, going by a sample and the way with fewer clusters."""
    batch = analysis.objective.source.sample(_SAMPLE_VALUES // len(analysis.columns))
    assert batch.group is not None
    group = min(np.atleast_2d(batch.group), key=lambda way: len(np.unique(way)))
    _, first, index = np.unique(group, return_index=True, return_inverse=True)
    x = batch.block.dense()[:, 1:]
    return analysis.problem.schema.order[analysis.columns[1:][(x == x[first[index]]).all(0)] - 1]


def _has_an_estimate_for_each(analysis: Analysis, constant: Array, clusters: float) -> bool:
    """The columns are independent, so as many as there are clusters span them all."""
    return len(constant) + analysis.problem.settings.fit_intercept >= clusters


def _terms(analysis: Analysis, places: Array) -> str:
    schema = analysis.problem.schema
    return listed(schema.spans[k - 1][0].name for k in np.unique(term_numbers(schema)[places]))
