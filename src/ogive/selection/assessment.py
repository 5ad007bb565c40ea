"""A fitted model together with what cross-validation says about it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ogive.data.labels import Labels
from ogive.data.records import Records
from ogive.features.terms import Words
from ogive.fitting.batches import features_of
from ogive.fitting.dataset import Dataset
from ogive.fitting.problem import Problem
from ogive.fitting.reading import SHARES
from ogive.fitting.targets import OneClassError
from ogive.model.model import Model
from ogive.selection.mending import confirmed
from ogive.selection.quality import Predictions
from ogive.selection.scheme import Scheme
from ogive.selection.trials import PATH, SCORING_TOL, Method
from ogive.selection.underfitting import Underfit, suspected_underfits
from ogive.selection.validation import Candidate, Search, choose, refit
from ogive.selection.wild import NONE, WildRows
from ogive.types import Array


@dataclass(eq=False)
class Assessment:
    problem: Problem
    method: Method
    C: Any  # None for a network's default
    l1_ratio: float
    model: Model
    history: Array
    warning: Warning | None
    regression: Any = None  # the statistical fit, if it is one
    scheme: Scheme | None = None  # of the folds, if there were any
    wild: WildRows = NONE  # rows that the folds did not score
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
        wild: WildRows = NONE,
        tick: Callable[[], None] | None = None,
    ) -> "Assessment":
        ratio, folds = problem.settings.l1_ratio, scheme.folds(problem.dataset)
        search = Search(problem, folds, tick=tick, tol=SCORING_TOL, wild=wild)
        chosen = choose(search.explore(ratio), rule)
        fit = refit(problem, chosen)
        found = cls(problem, PATH, chosen.C, ratio, fit.model, fit.history, fit.warning)
        found._keep(scheme, search, chosen, chose_penalty=True)
        return found

    def cross_validate(self, scheme: Scheme, wild: WildRows = NONE) -> None:
        """Find out-of-fold predictions, unless the rows are too few."""
        problem = self.problem
        if not scheme.count or problem.n_rows < 2 * scheme.count:
            return
        folds = scheme.folds(problem.dataset)
        try:
            search = Search(problem, folds, method=self.method, tol=SCORING_TOL, wild=wild)
        except OneClassError:
            return
        self._keep(scheme, search, search.candidate(self.C, self.l1_ratio), chose_penalty=False)

    def _keep(self, scheme: Scheme, search: Search, chosen: Candidate, chose_penalty: bool) -> None:
        trials = [trial for trial in search.trials if trial]
        found = search.out_of_fold(chosen, self.model)
        if not found.weight.any():
            return
        self.scheme, self.wild = replace(scheme, count=len(search.trials)), search.wild
        self.held_out = found
        can_be_lowered = not chose_penalty and bool(self.C) and np.inf > self.C
        mends = (
            confirmed(own, search, chosen, scheme, chose_penalty)
            for own in suspected_underfits(found, trials, self.problem.targets.factors)
            if own.degree > 1 or can_be_lowered
        )
        self.underfit = next(filter(None, mends), None)
        if skipped := len(search.trials) - len(trials):
            self.notes.append(
                f"{skipped} of the {len(search.trials)} folds had only one class to learn from, "
                "so their rows were not scored."
            )
        if far := sum(trial.n_extrapolated for trial in trials):
            self.notes.append(
                f"{far:,} held-out row(s) lay far beyond the data that their fold's curves were "
                "fitted to, and were not scored. Predictions for such rows are unreliable."
            )
        if unknown := sum(np.count_nonzero(~trial.is_known) for trial in trials):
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
            kind = {0.0: "ridge", 1.0: "lasso"}.get(
                self.l1_ratio, f"elastic net, L1 ratio {self.l1_ratio:g}"
            )
            facts["Penalty"] = (
                f"λ = {1 / self.C:.4g} "
                f"({kind}{', standardised' * self.problem.settings.standardize})"
            )
        if model.layers:
            facts["Hidden units"] = ", ".join(str(weights.shape[1]) for weights, _ in model.layers)
        if model.threshold != 0.5:
            facts["Threshold"] = f"{model.threshold:.4g}"
        return facts | ({"Iterations": f"{len(self.history) - 1:,}"} if len(self.history) else {})


def predictions_on(model: Model, dataset: Dataset) -> Predictions:
    parts = dataset.sum(partial(_predicted, model))
    z, y, weight = map(np.concatenate, zip(*parts, strict=True))
    return (Predictions.of_shares if dataset.task == SHARES else Predictions)(model, z, y, weight)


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
        filled = ", with the mean and an indicator where missing" * (
            f"{number.name}[missing]" in names
        )
        uses[number.name] = number.kind + ", as days" * (number.kind != "number") + filled
    uses |= {factor.name: f"factor of {len(factor.levels):,} levels" for factor in schema.factors}
    return uses | {
        term.name: f"text, as tf-idf of {len(term.text.words):,} words"
        for term, _ in schema.of_kind(Words)
    }
