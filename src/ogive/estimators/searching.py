"""scikit-learn's splitters, scorers and metadata routing, for the estimators that search."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import fields
from functools import cache, wraps
from inspect import signature
from typing import Any

import numpy as np
import sklearn
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)

from ogive.checks import is_count
from ogive.data import frames
from ogive.data.arrays import is_on_device, on_host
from ogive.data.labels import Labels
from ogive.data.records import Records
from ogive.data.table import Levels, Table
from ogive.errors import InputError, listed
from ogive.estimators.shared import Estimator, Request, generator
from ogive.fitting.dataset import Dataset
from ogive.fitting.outcomes import gathered, values_of
from ogive.fitting.problem import Problem
from ogive.model.model import Model
from ogive.selection.folds import Fold, given_folds, group_folds, stratified_folds
from ogive.selection.trials import Scorer, Trial
from ogive.types import Array


class _FoldModel(Model):
    """Held-out rows are bound to have new levels. A warnings filter would affect other threads."""

    def report_unseen(self, unseen: dict[str, dict[str | None, int]]) -> None:
        pass


class Gathering:
    """Stands for an estimator before a scorer, which cannot read Dask's or a device's arrays."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._estimator, name)
        if not name.startswith(("predict", "decision_function")):
            return found
        return wraps(found)(lambda X: gathered(found(X)))


class Searching(Estimator):
    def _scorer(self) -> Any:
        from sklearn.metrics import check_scoring

        return check_scoring(self, self.scoring or self._usual_scoring)

    def get_metadata_routing(self) -> Any:
        """Send `groups` to the splitter, and what the scorer asks for to the scorer."""
        from sklearn.model_selection import GroupKFold

        to_scorer = (
            MethodMapping().add(caller="score", callee="score").add(caller="fit", callee="score")
        )
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        # ogive's own folds take groups, as this splitter does.
        splitter = GroupKFold() if self.cv is None or is_count(self.cv) else self.cv
        router.add(
            splitter=splitter, method_mapping=MethodMapping().add(caller="fit", callee="split")
        )
        return (
            router.add(scorer=self._scorer(), method_mapping=to_scorer) if self.scoring else router
        )

    def _routed(
        self, method: str, sample_weight: Any, params: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any] | None]:
        """Arguments for the splitter and the scorer. None leaves the scorer to get the weights."""
        if not sklearn.get_config()["enable_metadata_routing"]:
            if params.keys() - {"groups"}:
                raise InputError(
                    f"Passing extra keyword arguments to {type(self).__name__}.{method} is only "
                    "supported if enable_metadata_routing=True. Set that with sklearn.set_config."
                )
            return params, None
        routed = process_routing(self, method, sample_weight=sample_weight, **params)
        return routed.splitter.get("split", {}), routed.scorer.score if self.scoring else None

    def _folds(self, request: Request, dataset: Dataset, split: dict[str, Any]) -> list[Fold]:
        from sklearn.model_selection import check_cv

        cv, groups = self.cv, request.given.group
        if cv is None or (is_count(cv, 2) and (groups is not None or not dataset.in_memory)):
            seed = int(generator(getattr(self, "random_state", None)).integers(2**31))
            return (stratified_folds if groups is None else group_folds)(dataset, cv or 5, seed)
        records = dataset.records("A splitter")
        y = records.y.codes if isinstance(records.y, Labels) else records.y
        splitter = check_cv(cv, y, classifier=isinstance(records.y, Labels))
        rows = np.arange(len(y))[:, None] if _is_hidden(records.X) else records.X
        if groups is None:
            return given_folds(dataset, _on_host(splitter.split(rows, y, **split)))
        labels = _group_labels(request.given)
        # Splitters that ignore groups warn of it, though what matters is whether they cut one.
        is_sklearns = type(splitter).__module__.startswith("sklearn.")
        ignores = is_sklearns and not get_routing_for_object(splitter).consumes("split", ["groups"])
        splits = splitter.split(rows, y, **(split | {"groups": None if ignores else labels}))
        return given_folds(dataset, _whole(_on_host(splits), labels, np.asarray(records.group)))

    def _scorer_for(self, model: Model, positive: Any) -> Any:
        """A fold may lack a class, so a metric of probabilities must be told them all."""
        scorer = self._scorer()
        metric = getattr(scorer, "_score_func", None)
        if metric is None or not len(model.classes):
            return scorer
        takes, told = signature(metric).parameters, {}
        if "labels" in takes and scorer._response_method != "predict":
            told["labels"] = np.sort(model.classes)
        if "pos_label" in takes and len(model.classes) == 2:
            # scikit-learn's own choice is the label 1, where there is one.
            if told or positive is not None or 1 not in model.classes.tolist():
                told["pos_label"] = model.classes[1]
        scorer = copy(scorer)
        scorer._kwargs = told | scorer._kwargs
        return scorer

    def _scoring(self, request: Request, problem: Problem, params: dict[str, Any] | None) -> Scorer:
        """Call a scikit-learn scorer on the user's own rows."""
        if params and params.keys() - {"sample_weight"}:
            problem.dataset.records("Metadata that is routed to a scorer")

        @cache
        def held_out(fold: Fold) -> tuple[Any, Any, dict[str, Any]]:
            held, rows = fold.held, fold.rows
            if params is None:
                weighted = held.weight is not None and takes_weights(self._scorer())
                extra = {"sample_weight": held.weight} if weighted else {}
            else:
                extra = {name: _routed_rows(name, value, fold) for name, value in params.items()}
            return _own_rows(request.given.X, held.X, rows), values_of(held.y), extra

        def score(model: Model, trial: Trial) -> float:
            fitted = copy(self)
            fitted._held_offset = trial.fold.held.offset
            fitted._keep(_FoldModel(*(getattr(model, field.name) for field in fields(model))))
            fitted._keep_columns(request, model)
            X, y, extra = held_out(trial.fold)
            return self._scorer_for(model, request.options.get("positive"))(fitted, X, y, **extra)

        return score


def _is_hidden(X: Any) -> bool:
    """Whether X is in a form of ogive's own, which scikit-learn cannot read."""
    return isinstance(X, Table) or is_on_device(X)


def _own_rows(given: Any, held: Any, rows: Array | None) -> Any:
    """Held-out rows in the form that the user gave, or else as an array on the host."""
    if frames.is_frame(given):
        return held if rows is None else frames.take(given, rows)
    if not isinstance(held, Table):
        return np.asarray(held) if is_on_device(held) else held
    if rows is None:
        return np.column_stack([held.numbers(name) for name in held.columns])
    return frames.as_any_matrix(on_host(given))[rows]


def _routed_rows(name: str, value: Any, fold: Fold) -> Any:
    if name == "sample_weight":
        return fold.held.weight
    assert fold.rows is not None
    return frames.take(on_host(value), fold.rows) if np.ndim(on_host(value)) else value


def _group_labels(given: Records) -> Array:
    """As the user gave them, since a splitter may go by their order."""
    if not isinstance(given.group, str):
        return np.asarray(on_host(given.group))
    column = frames.required_table(given.X, [given.group]).column(given.group)
    return np.array(column.values)[column.codes] if isinstance(column, Levels) else column


def _on_host(splits: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    return ((on_host(train), on_host(test)) for train, test in splits)


def _whole(splits: Iterable[Any], labels: Array, keys: Array) -> Iterator[tuple[Any, Any]]:
    for train, test in splits:
        if (cut := np.isin(keys[test], keys[train])).any():
            raise InputError(
                f"cv has rows of the group {listed(labels[test][cut][:1])} on both sides of a "
                "fold, so groups would not be kept whole. Give cv as a number, or use a splitter "
                "such as GroupKFold."
            )
        yield train, test


def takes_weights(scorer: Any) -> bool:
    known = signature(getattr(scorer, "_score_func", scorer)).parameters
    return "sample_weight" in known or any(p.kind is p.VAR_KEYWORD for p in known.values())
