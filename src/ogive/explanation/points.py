"""A binned model's log-odds as whole-number points.

score = points + pdo · log₂(odds of good to bad / odds), which is linear in the log-odds. So each
bin has points of its own. A term's worst bin gets 0, and the rest of the score is in the base.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.checks import is_number, require
from ogive.data.values import as_number, level_name
from ogive.errors import InputError, listed
from ogive.explanation.ranking import class_place
from ogive.families import LOGIT
from ogive.features.shapes import FactorAxis, NumberAxis, Shape
from ogive.features.terms import Coded, Term
from ogive.parameters import Parameters
from ogive.types import Array

_MOST_POINTS = 2**31 - 1  # so that a score is an integer in every database
_ANSWERS = {"no", "yes"}, {"n", "y"}, {"false", "true"}, {"f", "t"}


@dataclass(frozen=True, eq=False)
class Characteristic:
    """One term of a scorecard."""

    shape: Shape
    points: Array  # as `Shape.table` has it, with the nodes for unseen values
    counts: Array | None  # of the training rows at each node, if they are known
    bads: Array | None


@dataclass(frozen=True)
class Scale:
    points: float
    odds: float
    pdo: float

    def __post_init__(self) -> None:
        for name, own in vars(self).items():
            is_valid = is_number(own, -1e9, 1e9) and not isinstance(own, bool)
            if name == "points":
                require(is_valid, name, own, "a number of at most a billion in size")
            else:
                require(is_valid and own > 0, name, own, "a number above 0, and at most a billion")

    @property
    def factor(self) -> float:
        """Points for each unit of log-odds."""
        return self.pdo / math.log(2)

    @property
    def even(self) -> float:
        """The score at even odds."""
        return self.points - self.factor * math.log(self.odds)


class Points:
    def __init__(self, model: Parameters, scale: Scale, bad: Any = None) -> None:
        _require_bins(model)
        terms = [_as_shape(term, model.coef[:, span]) for term, span in model.schema.spans]
        shapes = [shape for shape, _ in terms]
        self.bad = _bad_class(model, shapes) if bad is None else class_place(model, bad, "bad")
        slope = -scale.factor if self.bad == 1 else scale.factor
        base = scale.even + slope * float(model.intercept[0])
        self.terms: list[Characteristic] = []
        errors = np.zeros(3)  # of the rounded points, summed: least, average and greatest
        reach = 0.0
        for (shape, coef), (term, _) in zip(terms, model.schema.spans, strict=True):
            exact = slope * shape.table(coef)[..., 0]
            base += (least := exact.min())
            points = np.rint(exact - least)
            error = points - (exact - least)
            errors += error.min(), known(shape, error) @ shape.shares, error.max()
            reach += points.max()
            counts = shape.counts if isinstance(term, Shape) else None
            self.terms.append(Characteristic(shape, points, counts, self._bads(shape)))
        if not abs(base) + reach < _MOST_POINTS / 2:
            raise InputError("These scores would run past a billion. Lower pdo, or points.")
        self.base = round(base - errors[1])  # so that rounding does not move the average score
        self.rounding = float(np.abs(errors[[0, 2]] + self.base - base).max())

    def _bads(self, shape: Shape) -> Array | None:
        if shape.totals is None:
            return None
        second = np.ravel(shape.totals)
        return second if self.bad == 1 else np.maximum(shape.counts - second, 0)


def known(shape: Shape, table: Array) -> Array:
    """A padded table's values at the shape's own nodes."""
    return table[tuple(map(slice, shape.sizes))].ravel()


def _as_shape(term: Term, coef: Array) -> tuple[Shape, Array]:
    if isinstance(term, Shape):
        return term, coef
    assert isinstance(term, Coded)
    shape = Shape((FactorAxis(term.factor),), np.array(term.factor.shares))
    return shape, np.pad(coef, ((0, 0), (int(term.reference), 0)))


def _is_binned(term: Term) -> bool:
    if not isinstance(term, Shape):
        return isinstance(term, Coded)
    return all(a.steps or len(a.knots) < 2 for a in term.axes if isinstance(a, NumberAxis))


def _require_bins(model: Parameters) -> None:
    schema = model.schema
    if model.family != LOGIT or model.layers:
        what = (
            "a network"
            if model.layers
            else f"{model.family.kind}, with the {model.family.link} link"
        )
        raise InputError(
            f"A scorecard's points are log-odds of two classes, and this model is {what}. Fit "
            "LogisticGAM(bins=True), or use `ogive fit --bins`, on an outcome of two classes."
        )
    if unbinned := [term.name for term, _ in schema.spans if not _is_binned(term)]:
        raise InputError(
            f"A scorecard gives points to bins, but this model has none for {listed(unbinned)}. "
            "Fit LogisticGAM(bins=True), or use `ogive fit --bins`, which choose the bins. To use "
            "bins of your own, give each column as a factor."
        )
    if schema.offset:
        raise InputError("A scorecard has no points for an offset. Fit without it.")
    if schema.groups:
        raise InputError(
            "A scorecard has no points for group effects. Use model.without_groups(), or fit the "
            "groups as a factor."
        )


def _bad_class(model: Parameters, shapes: list[Shape]) -> int:
    """The one called bad, or not called good. Or else the event, as 1 and "yes" are. Among other
    words, whose order is only the alphabet's, it is the rarer."""
    names = [level_name(label).strip().casefold() for label in model.classes.tolist()]
    if "bad" in names:
        return names.index("bad")
    if "good" in names:
        return 1 - names.index("good")
    if set(names) in _ANSWERS or all(map(_is_number, names)):
        return 1
    for shape in shapes:
        if shape.totals is not None and (excess := 2 * shape.totals.sum() - shape.counts.sum()):
            return int(excess < 0)
    raise InputError(
        f"Nothing says which of the classes {listed(model.classes)} is to score low. Name it with "
        "bad=."
    )


def _is_number(name: str) -> bool:
    try:
        as_number(name)
    except ValueError, OverflowError:
        return False
    return True
