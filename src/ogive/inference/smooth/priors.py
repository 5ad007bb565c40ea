"""Where each curve is in a design, and the prior that keeps it smooth."""

from dataclasses import dataclass

import numpy as np

from ogive.features.schema import Schema
from ogive.features.smooths import SmoothBasis, smooth_terms
from ogive.smoothing.prior import Penalties
from ogive.types import Array

# This leaves a curve about a third of its freedom. The marginal likelihood may have several peaks,
# and a start that is much stiffer or looser more often ends on a lower one.
_FIRST_STRENGTH = 10.0


@dataclass(frozen=True, eq=False)
class Component:
    """One curve or surface: a smooth term, or one level of it."""

    term: str
    level: str | None
    basis: SmoothBasis
    features: Array  # its places among the schema's
    columns: Array  # and in the design

    @property
    def label(self) -> str:
        return self.term if self.level is None else f"{self.term}[{self.level}]"


def components_of(schema: Schema) -> list[Component]:
    found, places = [], 1 + np.argsort(schema.order)
    for term, span in smooth_terms(schema):
        sets = np.arange(span.start, span.stop).reshape(-1, term.basis.size)
        for level, own in zip(term.basis.levels or [None], sets, strict=True):
            found.append(Component(term.name, level, term.basis, own, places[own]))
    return found


def penalty_shapes(components: list[Component], width: int) -> Array:
    """(penalties, columns of the design). Each has a strength of its own, to be learned."""
    shapes = []
    for component in components:
        shapes.append(own := np.zeros((len(component.basis.marginals), width)))
        own[:, component.columns] = component.basis.penalties
    return np.concatenate(shapes)


def first_prior(shapes: Array, information: Array, has_intercept: bool) -> Penalties:
    """From the rows' `information` about each penalty's typical coefficient."""
    used = (shapes > 0) & (information > 0)
    ratios = np.log(np.divide(information, shapes, np.ones(shapes.shape), where=used))
    known = np.zeros(len(information))
    known[0] = not has_intercept  # its column is then zero
    typical = np.exp(ratios.sum(axis=1) / used.sum(axis=1).clip(1))
    return Penalties(shapes, _FIRST_STRENGTH * typical, known)
