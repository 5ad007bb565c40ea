"""Held-out quality for a model with no penalty to choose, by fitting it again on each fold."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ogive.data import progress
from ogive.data.labels import Labels
from ogive.data.records import Records
from ogive.errors import ConvergenceWarning, InputError, Message
from ogive.fitting.batches import features_of
from ogive.fitting.problem import Problem
from ogive.model.model import Model
from ogive.selection.assessment import Assessment
from ogive.selection.fold_problems import PATH_FITTER
from ogive.selection.folds import Fold
from ogive.selection.outlier_rows import NO_OUTLIERS, OutlierRows
from ogive.selection.quality import Predictions
from ogive.selection.scheme import Scheme
from ogive.types import Array

type Refit = Callable[[Fold], tuple[Model, Warning | None]]


@dataclass(frozen=True, eq=False)
class _OfOwnCuts(Predictions):
    """An ordinal model's z says nothing without the cuts of the fold that gave it."""

    given: Array = field(default_factory=lambda: np.empty(0))  # the probabilities

    def __getitem__(self, rows: Array) -> Predictions:
        z, y, weight = self.z[rows], self.y[rows], self.weight[rows]
        count = None if self.count is None else self.count[rows]
        return _OfOwnCuts(self.model, z, y, weight, count, self.given[rows])

    @cached_property
    def probabilities(self) -> Array:
        return self.given

    @cached_property
    def confusion(self) -> Array:
        k, chosen = len(self.model.classes), self.given.argmax(axis=1)
        return np.bincount(self.y.astype(int) * k + chosen, self.weight, k * k).reshape(k, k)

    @cached_property
    def losses(self) -> Array:
        return -np.log(self.given[np.arange(len(self.y)), self.y].clip(np.finfo(float).eps))


@dataclass(eq=False)
class Refitted(Assessment):
    """Of an additive, mixed, ordinal or other model that a `Fitter` cannot fit again."""

    stated: dict[str, str] = field(default_factory=dict)  # facts of its own

    @classmethod
    def of(cls, problem: Problem, model: Model, warning: Warning | None) -> Refitted:
        return cls(problem, PATH_FITTER, np.inf, 0.0, model, np.empty(0), warning)

    def facts(self) -> dict[str, str]:
        return super().facts() | self.stated

    def hold_out(self, scheme: Scheme, refit: Refit, outliers: OutlierRows = NO_OUTLIERS) -> None:
        """Find out-of-fold predictions, unless the rows are too few."""
        if not scheme.count or self.problem.n_rows < 2 * scheme.count:
            return
        progress.stage("Cross-validating")
        folds, parts, faults = scheme.folds(self.problem.dataset), [], []
        for k, fold in enumerate(folds, 1):
            try:
                with warnings.catch_warnings(action="ignore"), progress.watching(None):
                    model, warning = refit(fold)
                    held = fold.held
                    parts.append(self._scored(model, held[np.flatnonzero(outliers.inliers(held))]))
            except InputError as error:
                faults.append(error)
            else:
                if isinstance(warning, ConvergenceWarning):
                    self.notes.append("A fold's fit did not converge, so its scores may be off.")
            progress.advance(k, len(folds))
        if faults:
            template = "{} of the {} folds could not be fitted, so their rows were not scored. {}"
            self.notes.append(Message(template, len(faults), len(folds), faults[0]))
        if unknown := sum(count for _, count in parts):
            self.notes.append(
                f"{unknown:,} held-out rows were of a class that their fold had no other rows of, "
                "so they were not scored."
            )
        if any(own.weight.any() for own, _ in parts):
            self.held_out = self._joined([own for own, _ in parts if len(own.y)])
            self.scheme, self.outliers = replace(scheme, count=len(folds)), outliers

    def _scored(self, model: Model, held: Records) -> tuple[Predictions, int]:
        """With y as codes of the fold's own classes. And how many rows had another class."""
        count, y = len(held), held.y
        if isinstance(y, Labels):
            place = {label: code for code, label in enumerate(model.classes.tolist())}
            codes = np.array([place.get(label, -1) for label in y.classes.tolist()])[y.codes]
            held, y = held[np.flatnonzero(codes >= 0)], codes[codes >= 0]
        z = model.linear_predictor(features_of(model.schema, held), held.offset)
        weight = np.ones(len(z)) if held.weight is None else held.weight
        return Predictions(model, z, y.ravel(), weight), count - len(z)

    def _joined(self, parts: list[Predictions]) -> Predictions:
        model = self.model
        if not any(own.model.family != model.family for own in parts):
            shares = self.problem.dataset.reader.shares
            return Predictions.of_parts(model, [(p.z, p.y, p.weight) for p in parts], shares)
        place = {label: code for code, label in enumerate(model.classes.tolist())}
        columns = []
        for own in parts:
            codes = np.array([place[label] for label in own.model.classes.tolist()])
            every = np.zeros((len(own.y), len(place)))
            every[:, codes] = own.probabilities
            columns.append((own.z, codes[own.y], own.weight, every))
        z, y, weight, given = map(np.concatenate, zip(*columns, strict=True))
        return _OfOwnCuts(model, z, y, weight, given=given)
