"""scikit-learn's splitters, scorers and metadata routing, for the estimators that search."""

from collections.abc import Iterator
from copy import copy
from dataclasses import fields
from functools import cache, wraps
from inspect import signature
from typing import Any

import numpy as np
import sklearn
from sklearn.utils import metadata_routing as routing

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
from ogive.selection.fold_problems import FoldProblem, FoldScorer
from ogive.selection.folds import Fold, given_folds
from ogive.selection.scheme import Scheme
from ogive.types import Array

Params = dict[str, Any]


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
    @property
    def _own_scoring(self) -> Any:
        """scikit-learn spells the default "warn"."""
        return None if isinstance(self.scoring, str) and self.scoring == "warn" else self.scoring

    def _scorer(self) -> Any:
        from sklearn.metrics import check_scoring

        return check_scoring(self, self._own_scoring or self._usual_scoring)

    def get_metadata_routing(self) -> Any:
        """Send `groups` to the splitter, and what the scorer asks for to the scorer."""
        from sklearn.model_selection import GroupKFold

        mapping = routing.MethodMapping
        router = routing.MetadataRouter(owner=type(self).__name__).add_self_request(self)
        # ogive's own folds take groups, as this splitter does.
        splitter = GroupKFold() if self.cv is None or is_count(self.cv) else self.cv
        router.add(splitter=splitter, method_mapping=mapping().add(caller="fit", callee="split"))
        if self._own_scoring:
            both = mapping().add(caller="score", callee="score").add(caller="fit", callee="score")
            router.add(scorer=self._scorer(), method_mapping=both)
        return router

    def _routed(self, method: str, sample_weight: Any, params: Params) -> tuple[Params, Any]:
        """Arguments for the splitter and the scorer. None leaves the scorer to get the weights."""
        if not sklearn.get_config()["enable_metadata_routing"]:
            if params.keys() - {"groups"}:
                raise InputError(
                    f"Passing extra keyword arguments to {type(self).__name__}.{method} is only "
                    "supported if enable_metadata_routing=True. Set that with sklearn.set_config."
                )
            return params, None
        routed = routing.process_routing(self, method, sample_weight=sample_weight, **params)
        return routed.splitter.get("split", {}), routed.scorer.score if self._own_scoring else None

    def _folds(self, request: Request, dataset: Dataset, params: Params) -> list[Fold]:
        cv, groups = self.cv, request.given.group
        if cv is None or (is_count(cv, 2) and (groups is not None or not dataset.in_memory)):
            seed = int(generator(getattr(self, "random_state", None)).integers(2**31))
            return Scheme("random" if groups is None else "groups", cv or 5, seed).folds(dataset)
        records = dataset.records("A splitter")
        return given_folds(dataset, splits_by(cv, request.given, records, params))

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

    def _scoring(self, request: Request, problem: Problem, params: Params | None) -> FoldScorer:
        """Call a scikit-learn scorer on the user's own rows."""
        if params and params.keys() - {"sample_weight"}:
            problem.dataset.records("Metadata that is routed to a scorer")

        @cache
        def held_out(fold: FoldProblem) -> tuple[Any, Any, Params]:
            if params is None:
                extra = weight_for(self._scorer(), fold.held.weight)
            else:
                extra = {name: _routed_rows(name, value, fold) for name, value in params.items()}
            return _own_rows(request.given.X, fold.held.X, fold.rows), values_of(fold.held.y), extra

        def score(model: Model, fold: FoldProblem) -> float:
            fitted = copy(self)
            fitted._held_offset = fold.held.offset
            fitted._keep(request, _FoldModel(*(getattr(model, own.name) for own in fields(model))))
            X, y, extra = held_out(fold)
            return self._scorer_for(model, request.options.get("positive"))(fitted, X, y, **extra)

        return score


def _own_rows(given: Any, held: Any, rows: Array | None) -> Any:
    """Held-out rows in the form that the user gave, or else as an array on the host."""
    if frames.is_frame(given):
        return held if rows is None else frames.take(given, rows)
    if not isinstance(held, Table):
        return np.asarray(held) if is_on_device(held) else held
    if rows is None:
        return np.column_stack([held.numbers(name) for name in held.columns])
    return frames.as_any_matrix(on_host(given))[rows]


def _routed_rows(name: str, value: Any, fold: FoldProblem) -> Any:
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


def splits_by(cv: Any, given: Records, records: Records, params: Params) -> Iterator[Any]:
    """Training and held-out rows from a splitter or a list. `records` is `given`, as it is read."""
    from sklearn.model_selection import check_cv

    X, y = records.X, records.y.codes if isinstance(records.y, Labels) else records.y
    splitter = check_cv(cv, y, classifier=isinstance(records.y, Labels))
    if isinstance(X, Table) or is_on_device(X):  # which scikit-learn cannot read
        X = np.arange(len(y))[:, None]
    if (keys := records.group) is not None:
        labels = _group_labels(given)
        # Splitters that ignore groups warn of it, though what matters is whether they cut one.
        is_sklearns = type(splitter).__module__.startswith("sklearn.")
        takes = routing.get_routing_for_object(splitter).consumes("split", ["groups"])
        params = params | {"groups": labels if takes or not is_sklearns else None}
    for split in splitter.split(X, y, **params):
        train, test = map(on_host, split)
        if keys is not None and (cut := np.isin(keys[test], keys[train])).any():
            raise InputError(
                f"cv has rows of the group {listed(labels[test][cut][:1])} on both sides of a "
                "fold, so groups would not be kept whole. Give cv as a number, or use a splitter "
                "such as GroupKFold."
            )
        yield train, test


def weight_for(scorer: Any, weight: Array | None) -> Params:
    """The weights as a keyword argument, if there are any and the scorer takes them."""
    known = signature(getattr(scorer, "_score_func", scorer)).parameters
    takes = "sample_weight" in known or any(p.kind is p.VAR_KEYWORD for p in known.values())
    return {"sample_weight": weight} if takes and weight is not None else {}
