"""Predictions beside their outcomes, gathered a part at a time from any kind of data."""

from dataclasses import dataclass, field

import numpy as np

from ogive.data.arrays import as_weights
from ogive.data.table import Column, Levels, Table, join_columns
from ogive.errors import Either, InputError, Message, Option
from ogive.fitting.targets import class_index
from ogive.inference.summary import can_be_scored
from ogive.model.model import Model
from ogive.selection.quality import Predictions
from ogive.types import Array

MOST_SCORED_CLASSES = 1000  # the confusion matrix has the square of this
_OF_SHARES = "successes", "proportions"  # what a model's `about` may say of its outcome
_GIVE_TRIALS = Message(
    "Give 'cbind(successes, failures)' as {}, with those columns' names. Or give the shares, with "
    "the trials as `weights` and `weight_type='frequency'`.",
    Either("y", Option("target")),
)
Scores = tuple[Array, Array, Array]  # linear predictors, outcomes and weights


def require_scores(model: Model) -> None:
    if not can_be_scored(model):
        raise InputError(
            "A conditional model gives no probabilities, so it cannot be scored. Its predictions "
            "only compare the rows of one set."
        )
    if len(model.classes) > MOST_SCORED_CLASSES:
        raise InputError(
            f"The model has {len(model.classes):,} levels, and at most {MOST_SCORED_CLASSES:,} can "
            "be scored. Set its predictions against the outcome as amounts, or merge levels."
        )


def require_default_outcome(model: Model) -> None:
    if model.about.get("outcome") == "successes":
        raise InputError(
            "The model's outcome counts successes, so it needs trials. " + _GIVE_TRIALS
        )


@dataclass
class Labelled:
    """A row of successes and failures is kept as a row of each class."""

    model: Model
    notes: list[str] = field(default_factory=list)
    n_rows: int = 0
    parts: list[Scores] = field(default_factory=list)
    counts: list[Array] = field(default_factory=list)  # of observations, whatever the weights
    groups: list[Levels] = field(default_factory=list)

    def add(
        self,
        z: Array,
        outcomes: dict[str, Column] | list[Array],
        weight: tuple[str, Array] | None,
        groups: Levels | None,
    ) -> list[Scores]:
        """`outcomes` has one column by its name, or is the successes and the failures."""
        name, given = weight or ("weights", 1.0)
        weights = np.asarray(as_weights(given, len(z), name))
        if isinstance(outcomes, dict) and self.model.about.get("outcome") in _OF_SHARES:
            outcomes = _shares(Table(outcomes, len(z)))
        if isinstance(outcomes, dict):
            counts = [np.ones(len(z))]
            scores = [(z, _truth(self.model, Table(outcomes, len(z))), weights)]
        else:
            counts = [np.asarray(as_weights(own, len(z), "The counts")) for own in outcomes[::-1]]
            scores = [(z, np.full(len(z), k), weights * own) for k, own in enumerate(counts)]
        self.n_rows += len(z)
        self.parts += scores
        self.counts += counts if weight else []
        self.groups += [] if groups is None else [groups] * len(scores)
        return scores

    @property
    def has_weight(self) -> bool:
        return any(weight.any() for *_, weight in self.parts)

    def predictions(self, sampled: bool = False) -> Predictions:
        """`sampled` says that any weights are not counts of observations."""
        z, y, weight = map(np.concatenate, zip(*self.parts, strict=True))
        count = np.concatenate(self.counts) if sampled and self.counts else None
        return Predictions(self.model, z, y, weight, count)

    def joined_groups(self) -> Levels | None:
        if not self.groups:
            return None
        joined = self.groups[0] if len(self.groups) == 1 else join_columns(self.groups)
        assert isinstance(joined, Levels)
        return joined


def _shares(table: Table) -> list[Array]:
    share = table.numbers(name := next(iter(table.columns)))
    if not ((share >= 0) & (share <= 1)).all():
        cause = f"The outcome {name!r} is not shares of successes, from 0 to 1. "
        raise InputError(cause + _GIVE_TRIALS)
    return [share, 1 - share]


def _truth(model: Model, table: Table) -> Array:
    (name,) = table.columns
    if not model.family.has_classes:
        amounts = table.numbers(name).astype(float)
        if not np.isfinite(amounts).all():
            raise InputError(f"The outcome {name!r} has an infinite value. Correct or remove it.")
        return amounts
    levels = table.levels(name)
    codes = np.zeros(len(levels.values), int)
    for code in levels.used():
        codes[code] = class_index(model.classes, levels.names[code])
    return codes[levels.codes]
