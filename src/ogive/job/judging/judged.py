"""What has a meaning for each kind of outcome, measured on one set of rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ogive.data.table import Levels
from ogive.data.values import level_name
from ogive.errors import InputError, Message
from ogive.features.inputs import MISSING
from ogive.model.model import Model
from ogive.selection.quality import Predictions
from ogive.types import Array
from ogive.validation import measures, tables
from ogive.validation.lowess import Curve, smooth_curve
from ogive.validation.measures import Measure
from ogive.validation.ranking import concordance
from ogive.validation.tally import Tally

ALL = "(all)"  # in place of a subgroup, or of one outcome among several
MOST_OUTCOMES, _MOST_GROUPS = 30, 1000


def has_two_classes(model: Model) -> bool:
    return len(model.classes) == 2 and not model.family.is_ordered


@dataclass(eq=False)
class Judged:
    found: Predictions  # each row has a weight above 0
    costs: tuple[float, float] | None
    level: float
    _curves: dict[str, Curve] = field(default_factory=dict)

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        """Each class against the rest, or for ordered levels each split into lower and higher."""
        found, model = self.found, self.found.model
        labels = [level_name(label) for label in model.classes.tolist()]
        if has_two_classes(model):
            return {ALL: found.tally()}
        if len(labels) > MOST_OUTCOMES:
            return {}
        if model.family.is_ordered:
            return {f">= {label}": found.tally(k, True) for k, label in enumerate(labels) if k}
        return {label: found.tally(k) for k, label in enumerate(labels)}

    def curve(self, outcome: str) -> Curve:
        if outcome not in self._curves:
            self._curves[outcome] = smooth_curve(self.tallies[outcome])
        return self._curves[outcome]

    def deciles(self, outcome: str, count: int = 10) -> dict[str, Array]:
        if self.found.model.family.has_classes:
            return tables.deciles(self.tallies[outcome], count, self.level)
        return tables.deciles_of_amounts(self.found.z, self.found.y, self.found.weight, count)

    @cached_property
    def quality(self) -> dict[str, dict[str, float]]:
        return self.found.quality()

    @cached_property
    def measures(self) -> dict[str, dict[str, Measure]]:
        """By outcome, after those of the whole model."""
        found, level = self.found, self.level
        whole = {name: Measure(own["model"]) for name, own in self.quality.items()}
        each = {
            outcome: measures.of_two_classes(tally, self.curve(outcome), level)
            for outcome, tally in self.tallies.items()
        }
        if not found.model.family.has_classes:
            line = measures.of_amounts(found.z, found.y, found.weight, found.count, level)
            return {ALL: whole | line}
        if has_two_classes(found.model):
            whole.pop("auc", None)
            cut = measures.at_threshold(found.tally(), found.model.threshold, self.costs, level)
            return {ALL: each[ALL] | whole | cut}
        return {ALL: whole | self._of_several(each)} | self._with_decisions(each)

    def _of_several(self, each: dict[str, dict[str, Measure]]) -> dict[str, Measure]:
        found = self.found
        p = found.probabilities
        if found.model.family.is_ordered:
            area = concordance(found.z, found.y, found.weight)
            errors = p.cumsum(axis=1)[:, :-1] - (found.y[:, None] <= np.arange(p.shape[1] - 1))
            squares = np.square(errors).mean(axis=1)  # the ranked probability score
        else:
            areas = [area for own in each.values() if not math.isnan(area := own["auc"].estimate)]
            area = float(np.mean(areas)) if areas else math.nan
            squares = np.square(p).sum(axis=1) - 2 * p[np.arange(len(p)), found.y] + 1
        brier = Measure(found.mean(squares))
        return {"auc": Measure(area), "gini": Measure(2 * area - 1), "brier": brier}

    @np.errstate(invalid="ignore")
    def _with_decisions(self, each: dict[str, dict[str, Measure]]) -> dict[str, dict[str, Measure]]:
        """Each class's precision and recall, where the likeliest class is predicted."""
        if self.found.model.family.is_ordered:
            return each
        counts = self.found.confusion
        precision, recall = (counts.diagonal() / counts.sum(axis=axis) for axis in (0, 1))
        return {
            label: own | {"precision": Measure(precision[k]), "recall": Measure(recall[k])}
            for k, (label, own) in enumerate(each.items())
        }


def subgroups(groups: Levels, kept: Array) -> Iterator[tuple[str, Array]]:
    """Each label, in order and with the missing last, and its places among the `kept` rows."""
    groups = groups[kept]
    used = groups.used()
    if len(used) > _MOST_GROUPS:
        template = "`by` has {:,} values, and the limit is {:,}. Cut it into bands first."
        raise InputError(Message(template, len(used), _MOST_GROUPS))
    if not groups.ordered:
        used.sort(key=(groups.values if groups.kind == "number" else groups.names).__getitem__)
    labels = list(dict.fromkeys([*(groups.names[code] for code in used), MISSING]))
    places = np.full(len(groups.values) + 1, labels.index(MISSING), np.int16)
    places[used] = [labels.index(groups.names[code]) for code in used]
    codes = places[groups.codes]
    order, ends = np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))
    pieces = zip(labels, np.split(order, ends[:-1]), strict=False)  # none may be missing
    return ((label, rows) for label, rows in pieces if len(rows))
