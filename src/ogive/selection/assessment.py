"""A fitted model together with what cross-validation says about it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ogive.features.terms import Words
from ogive.fitting.problem import Problem
from ogive.fitting.targets import OneClassError
from ogive.model.model import Model
from ogive.selection.folds import stratified_folds
from ogive.selection.quality import Predictions
from ogive.selection.trials import SCORING_TOL, Method
from ogive.selection.validation import Search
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
    held_out: Predictions | None  # None if the rows are too few for folds
    regression: Any = None  # the statistical fit, if it is one
    columns: dict[str, str] = field(default_factory=dict)  # what was done with each
    notes: list[str] = field(default_factory=list)

    def effects(self) -> Array:
        """Coefficients for one standard deviation of each number, so that they can be compared."""
        return self.model.coef * self.problem.spreads

    def facts(self) -> dict[str, str]:
        model, facts = self.model, {"Rows": f"{self.problem.n_rows:,}"}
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


def held_out(
    problem: Problem,
    method: Method,
    C: Any,
    l1_ratio: float,
    model: Model,
    folds: int = 5,
    seed: int = 0,
) -> Predictions | None:
    """Out-of-fold predictions, unless the rows are too few."""
    if not folds or problem.n_rows < 2 * folds:
        return None
    try:
        search = Search(
            problem, stratified_folds(problem.dataset, folds, seed), method=method, tol=SCORING_TOL
        )
    except OneClassError:
        return None
    return search.out_of_fold(search.candidate(C, l1_ratio), model)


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
        uses[number.name] = ("date, as days" if number.date else "number") + filled
    uses |= {factor.name: f"factor of {len(factor.levels):,} levels" for factor in schema.factors}
    return uses | {
        term.name: f"text, as tf-idf of {len(term.text.words):,} words"
        for term, _ in schema.of_kind(Words)
    }
