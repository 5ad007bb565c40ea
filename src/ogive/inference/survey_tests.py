"""Wald's test between two nested fits to one survey, where no likelihood ratio holds."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import scipy.linalg

from ogive.errors import InputError
from ogive.inference.fitted import Dropped, Fitted
from ogive.types import Array

_ROWS = 200_000  # that are looked at, to write the smaller design in terms of the larger
_NOISE = 1e-7  # of a column's length


def require_one_design(fits: Sequence[Fitted]) -> None:
    designs = {(own.estimates.cov, dict(own.estimates.facts).get("Design")) for own in fits}
    if len(designs) > 1:
        raise InputError(
            "These fits have different survey designs, or only some have one. Give each the same "
            "weights, clusters and strata."
        )


def nested_wald_test(small: Fitted, large: Fitted, df: int) -> Dropped:
    """That the larger fit's linear predictor lies in the span of the smaller design."""
    if small.other_terms != large.other_terms:
        return Dropped(df, note="no test: they differ in more than their coefficients")
    inner, outer = (own.design_sample(_ROWS).counted() for own in (small, large))
    zero = np.zeros((1, inner.block.n_rows))
    if not np.allclose(inner.shifted(zero), outer.shifted(zero)):
        return Dropped(df, note="no test: different offsets")
    estimates, order = large.estimates, large.problem.schema.order
    leading = len(estimates.terms) - len(order)
    aliased = np.isnan(estimates.estimate[leading : len(estimates.terms)])[order]
    columns = np.flatnonzero(np.r_[bool(outer.block.constant), ~aliased])
    basis, size = _normalised(outer.block.dense()[:, columns])
    within = np.linalg.lstsq(basis, _normalised(inner.block.dense())[0])[0]
    beyond = scipy.linalg.null_space(within.T, _NOISE).T
    held = np.zeros((len(beyond), len(order) + 1))
    held[:, columns] = beyond * size

    # The design's constant has the coefficient b₀ + centre·β. Cuts in its place are never held.
    contrasts: Array = np.zeros((len(held), len(estimates.terms)))
    if not (inner.block.constant and outer.block.constant):
        contrasts[:, :leading] = held[:, :1]
        held[:, 1:] += held[:, :1] * outer.block.centre
    contrasts[:, leading + order] = held[:, 1:]
    contrasts = np.kron(np.eye(len(estimates.estimate) // len(estimates.terms)), contrasts)
    if len(contrasts) != df:
        return Dropped(df, note="no test: some columns are too rare to tell how they are nested")
    return large.wald_test(df, partial(estimates.wald, contrasts))


def _normalised(design: Array) -> tuple[Array, Array]:
    size = np.linalg.norm(design, axis=0).clip(1e-300)
    return design / size, size
