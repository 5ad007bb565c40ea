"""A fitted model together with what cross-validation says about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ogive.data.frames import table_of_array
from ogive.data.labels import Labels
from ogive.data.source import spread_rows
from ogive.data.table import Table
from ogive.errors import InputError
from ogive.features.terms import Words
from ogive.fitting.problem import Problem, features_of
from ogive.fitting.targets import OneClassError
from ogive.model.model import Model
from ogive.selection.diagnosis import Diagnosis, Knob, baseline_loss, diagnose, shuffled_splits
from ogive.selection.folds import stratified_folds
from ogive.selection.quality import Predictions, row_losses
from ogive.selection.validation import SCORING_TOL, Method, Search
from ogive.types import Array

_DIAGNOSED_ROWS = 100_000
_LARGE = 2e6  # a pass's cost: above this, one held-out fifth stands in for five folds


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

    def diagnosis(self) -> Diagnosis | None:
        problem, settings = self.problem, self.problem.settings
        records, classify = problem.sample, self.model.kind != "linear"
        if len(records) > _DIAGNOSED_ROWS:
            records = records[np.sort(spread_rows(len(records), _DIAGNOSED_ROWS))]
        if len(records) < 20 or classify != isinstance(records.y, Labels):
            return None
        y = records.y.among(self.model.classes) if classify else records.y
        weight = np.ones(len(y)) if records.weight is None else records.weight

        def learn(train: Array, test: Array, changes: Mapping[str, Any]) -> tuple[Array, Array]:
            C, encoding = (
                changes.get("C", self.C),
                replace(settings.encoding, degree=changes.get("degree", settings.encoding.degree)),
            )
            part = records[train]
            if not encoding.is_plain and not isinstance(part.X, Table):
                part = replace(part, X=table_of_array(part.X, problem.schema.inputs))
            own = Problem(
                replace(problem.dataset, parts=part),
                replace(
                    settings,
                    C=C or 1.0,
                    encoding=encoding,
                    progress=None,
                    tol=settings.tol if self.model.layers else max(settings.tol, SCORING_TOL),
                ),
            )
            model = self.method(own).fit(C, self.l1_ratio).model

            def losses(rows: Array) -> Array:
                some = records[rows]
                features = (
                    features_of(own.schema, some)
                    if isinstance(some.X, Table)
                    else own.schema.transform(some.X)
                )
                return np.minimum(
                    row_losses(model.kind, model.margins(features, some.offset), y[rows]),
                    35 if classify else np.inf,
                )

            return losses(train), losses(test)

        large = problem.source.pass_cost * len(self.model.coef) > _LARGE
        splits = shuffled_splits(y, classify, 5, np.random.default_rng(0))[: 1 if large else 5]
        try:
            return diagnose(
                learn,
                splits,
                weight,
                self._knobs(2 if large else 3),
                *baseline_loss(y, weight, classify),
            )
        except InputError:  # such as a class that has a single row
            return None

    def _knobs(self, decades: int) -> list[Knob]:
        encoding, X = self.problem.settings.encoding, self.problem.sample.X
        knobs = [Knob.of_penalty("C", self.C, decades)] if self.C else []
        if (
            encoding.formula
            or self.model.layers
            or (self.problem.source.example.is_sparse and not isinstance(X, Table))
        ):
            return knobs
        numbers = len(self.problem.schema.numbers) if isinstance(X, Table) else X.shape[1]
        return [*knobs, Knob.of_degree("degree", encoding.degree, numbers)]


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


def largest_effects(assessment: Assessment, most: int) -> dict[str, Any]:
    """Columns of a table. Pixels and a network's weights have no meaning one by one."""
    model = assessment.model
    if model.layers or model.schema.picture is not None or not model.coef.size:
        return {}
    effects = assessment.effects().ravel()
    chosen = np.argsort(-np.abs(effects), kind="stable")[:most]
    outputs, places = np.divmod(chosen, model.coef.shape[1])
    names, estimates = model.names, model.coef.ravel()[chosen]
    columns = {"term": [names[j] for j in places], "estimate": estimates, "effect": effects[chosen]}
    if len(model.coef) > 1:
        return {"outcome": [str(model.classes[k]) for k in outputs]} | columns
    return columns | (
        {"odds_ratio": np.exp(effects[chosen].clip(max=700))} if model.kind == "binomial" else {}
    )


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
