"""scikit-learn's splitters, scorers and metadata routing, for the estimators that search."""

from copy import copy
from dataclasses import fields
from inspect import signature
from typing import Any

import numpy as np
import sklearn
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from ogive.checks import is_count
from ogive.data.labels import Labels
from ogive.errors import InputError
from ogive.estimators.shared import Estimator, generator
from ogive.fitting.dataset import Dataset
from ogive.model.model import Model
from ogive.selection.folds import Fold, given_folds, stratified_folds
from ogive.selection.trials import Scorer, Trial


class _FoldModel(Model):
    """Held-out rows are bound to have new levels. A warnings filter would affect other threads."""

    def report_unseen(self, unseen: dict[str, dict[str | None, int]]) -> None:
        pass


class Searching(Estimator):
    def _scorer(self) -> Any:
        from sklearn.metrics import check_scoring

        return check_scoring(self, self.scoring or self._usual_scoring)

    def get_metadata_routing(self) -> Any:
        """Send `groups` to the splitter, and what the scorer asks for to the scorer."""
        to_scorer = (
            MethodMapping().add(caller="score", callee="score").add(caller="fit", callee="score")
        )
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        router.add(
            splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split")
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

    def _folds(self, dataset: Dataset, split: dict[str, Any]) -> list[Fold]:
        from sklearn.model_selection import StratifiedGroupKFold, check_cv

        cv, seed = self.cv, int(generator(getattr(self, "random_state", None)).integers(2**31))
        if (cv is None and split.get("groups") is None) or (
            is_count(cv, 2) and not dataset.in_memory
        ):
            return stratified_folds(dataset, cv or 5, seed)
        records = dataset.records("A splitter")
        y = records.y.codes if isinstance(records.y, Labels) else records.y
        if cv is None:
            cv = StratifiedGroupKFold(shuffle=True, random_state=seed)
        splitter = check_cv(cv, y, classifier=isinstance(records.y, Labels))
        rows = np.arange(len(y))[:, None] if hasattr(records.X, "columns") else records.X
        return given_folds(dataset, splitter.split(rows, y, **split))

    def _scoring(self, X: Any, params: dict[str, Any] | None) -> Scorer:
        """Call a scikit-learn scorer on the user's own rows."""
        scorer = self._scorer()

        def score(model: Model, trial: Trial) -> float:
            held, rows, fitted = trial.fold.held, trial.fold.rows, copy(self)
            fitted._keep(_FoldModel(*(getattr(model, field.name) for field in fields(model))))
            own = _safe_indexing(X, rows) if rows is not None and hasattr(X, "columns") else held.X
            y = held.y.classes[held.y.codes] if isinstance(held.y, Labels) else held.y
            if params is not None:
                extra = {k: _safe_indexing(v, rows) if np.ndim(v) else v for k, v in params.items()}
            else:
                extra = (
                    {"sample_weight": held.weight}
                    if held.weight is not None and takes_weights(scorer)
                    else {}
                )
            if held.offset is not None:
                fitted._held_offset = held.offset
            return _with_labels(scorer, model.classes)(fitted, own, y, **extra)

        return score


def takes_weights(scorer: Any) -> bool:
    known = signature(getattr(scorer, "_score_func", scorer)).parameters
    return "sample_weight" in known or any(p.kind is p.VAR_KEYWORD for p in known.values())


def _with_labels(scorer: Any, classes: Any) -> Any:
    """A fold may lack a class, so a metric of probabilities must be told them all."""
    metric = getattr(scorer, "_score_func", None)
    if (
        metric is None
        or "labels" not in signature(metric).parameters
        or scorer._response_method == "predict"
    ):
        return scorer
    scorer = copy(scorer)
    positive = (
        {"pos_label": classes[1]}
        if len(classes) == 2 and "pos_label" in signature(metric).parameters
        else {}
    )
    scorer._kwargs = {"labels": classes, **positive, **scorer._kwargs}
    return scorer
