"""A fitted model together with what cross-validation says about it."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ogive.data import progress
from ogive.data.labels import Labels
from ogive.data.records import Records
from ogive.families import LOGIT
from ogive.features.terms import Words
from ogive.fitting.batches import features_of
from ogive.fitting.dataset import Dataset
from ogive.fitting.problem import Problem
from ogive.fitting.targets import OneClassError
from ogive.model.model import Model
from ogive.selection.confirmation import confirmed
from ogive.selection.fold_problems import PATH_FITTER, SCORING_TOL, FitterFactory
from ogive.selection.outlier_rows import NO_OUTLIERS, OutlierRows
from ogive.selection.quality import Predictions
from ogive.selection.scheme import Scheme
from ogive.selection.scouting import chosen_penalty
from ogive.selection.underfitting import Underfit, suspected_underfits
from ogive.selection.validation import Candidate, Search, refit
from ogive.types import Array


@dataclass(eq=False)
class Assessment:
    problem: Problem
    make_fitter: FitterFactory
    C: Any  # None for a network's default
    l1_ratio: float
    model: Model
    history: Array
    warning: Warning | None
    regression: Any = None  # the statistical fit, if it is one
    scheme: Scheme | None = None  # of the folds, if there were any
    outliers: OutlierRows = NO_OUTLIERS  # rows that the folds did not score
    held_out: Predictions | None = None  # from the test set if there is one, or else from the folds
    test: str | None = None  # what the test set is called
    n_rows: int | None = None  # that were fitted, if `problem` has only the test set
    underfit: Underfit | None = None
    columns: dict[str, str] = field(default_factory=dict)  # what was done with each
    notes: list[str] = field(default_factory=list)

    @classmethod
    def with_chosen_penalty(
        cls,
        problem: Problem,
        scheme: Scheme,
        rule: str = "best",
        outliers: OutlierRows = NO_OUTLIERS,
    ) -> Assessment:
        ratio, folds = problem.settings.l1_ratio, scheme.folds(problem.dataset)
        search = Search(problem, folds, PATH_FITTER, SCORING_TOL, outliers)
        chosen = chosen_penalty(search, scheme, ratio, rule)
        progress.stage("Fitting")
        fit = refit(problem, chosen)
        found = cls(problem, PATH_FITTER, chosen.C, ratio, fit.model, fit.history, fit.warning)
        found._keep(scheme, search, chosen, chose_penalty=True)
        return found

    def cross_validate(self, scheme: Scheme, outliers: OutlierRows = NO_OUTLIERS) -> None:
        """Find out-of-fold predictions, unless the rows are too few."""
        problem = self.problem
        if not scheme.count or problem.n_rows < 2 * scheme.count:
            return
        progress.stage("Cross-validating")
        folds = scheme.folds(problem.dataset)
        search = Search(problem, folds, self.make_fitter, SCORING_TOL, outliers)
        try:
            own = search.candidate(self.C, self.l1_ratio, last=True)
        except OneClassError:
            return
        self._keep(scheme, search, own, chose_penalty=False)

    def _keep(self, scheme: Scheme, search: Search, chosen: Candidate, chose_penalty: bool) -> None:
        folds = [fold for fold in search.folds if fold]
        found = search.out_of_fold(chosen, self.model)
        if not found.weight.any():
            return
        self.scheme, self.outliers = replace(scheme, count=len(search.folds)), search.outliers
        self.held_out = found
        can_be_lowered = not chose_penalty and bool(self.C) and np.inf > self.C
        remedies = (
            confirmed(own, search, chosen, scheme, chose_penalty)
            for own in suspected_underfits(found, folds, self.problem.targets.factors)
            if own.degree > 1 or can_be_lowered
        )
        with progress.watching(None):
            self.underfit = next(filter(None, remedies), None)
        if skipped := len(search.folds) - len(folds):
            self.notes.append(
                f"{skipped} of the {len(search.folds)} folds had only one class to learn from, "
                "so their rows were not scored."
            )
        if far := sum(fold.n_extrapolated for fold in folds):
            self.notes.append(
                f"{far:,} held-out row(s) lay far beyond the data that their fold's curves were "
                "fitted to, and were not scored. Predictions for such rows are unreliable."
            )
        if unknown := sum(np.count_nonzero(~fold.is_known) for fold in folds):
            self.notes.append(
                f"{unknown:,} held-out rows were of a class that their fold had no other rows of, "
                "so they were not scored."
            )

    def quality(self) -> dict[str, dict[str, float]]:
        balanced = self.problem.targets.factors is not None
        return self.held_out.quality(balanced) if self.held_out else {}

    @property
    def held_out_by(self) -> str | None:
        """In words."""
        if self.held_out is None:
            return None
        return f"the test set {self.test}" if self.test else str(self.scheme)

    def facts(self) -> dict[str, str]:
        model, facts = self.model, {"Rows": f"{self.n_rows or self.problem.n_rows:,}"}
        if self.C and np.inf > self.C:
            mixed = f"elastic net, L1 ratio {self.l1_ratio:g}"
            name = {0.0: "ridge", 1.0: "lasso"}.get(self.l1_ratio, mixed)
            name += ", standardised" * self.problem.settings.standardize
            facts["Penalty"] = f"λ = {1 / self.C:.4g} ({name})"
        if model.family.has_classes and model.family.link != LOGIT.link:
            facts["Link"] = model.family.link
        if model.layers:
            facts["Hidden units"] = ", ".join(str(weights.shape[1]) for weights, _ in model.layers)
        if model.threshold != 0.5:
            facts["Threshold"] = f"{model.threshold:.4g}"
        return facts | ({"Iterations": f"{len(self.history) - 1:,}"} if len(self.history) else {})


def predictions_on(model: Model, dataset: Dataset) -> Predictions:
    parts = dataset.sum(partial(_predicted, model))
    return Predictions.of_parts(model, parts, dataset.reader.shares)


def _predicted(model: Model, records: Records) -> list[tuple[Array, Array, Array]]:
    z, y = model.linear_predictor(features_of(model.schema, records), records.offset), records.y
    weight = np.ones(len(z)) if records.weight is None else records.weight
    return [(z, y.among(model.classes) if isinstance(y, Labels) else y.ravel(), weight)]


def describe_columns(problem: Problem) -> dict[str, str]:
    """What the model does with each of its input columns."""
    schema = problem.schema
    if schema.input_names is None:
        return {}
    uses, names = dict.fromkeys(schema.inputs, "number"), set(schema.names)
    for number in schema.numbers:
        uses[number.name] = number.kind + ", as days" * (number.kind != "number")
        if f"{number.name}[missing]" in names:
            uses[number.name] += ", with the mean and an indicator where missing"
    uses |= {factor.name: f"factor of {len(factor.levels):,} levels" for factor in schema.factors}
    return uses | {
        term.name: f"text, as tf-idf of {len(term.text.words):,} words"
        for term, _ in schema.of_kind(Words)
    }
