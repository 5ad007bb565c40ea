"""Check what `ogive.logistic` and `ogive.linear` are asked for. No option is passed over."""

from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import numpy as np

from ogive.checks import require, require_choice, require_flag
from ogive.data import frames
from ogive.data.records import Records
from ogive.errors import InputError, Message, listed
from ogive.families import Family
from ogive.fitting.settings import IMMUTABLE, OPTIONS, Settings, settings_of
from ogive.inference import sandwich

WEIGHTS = {
    "frequency": "each row stands for that many observations",
    "sampling": "inverse chances of being sampled, so only robust errors hold",
    "precision": "inverse variances",
}
_UNTYPED = (
    "Say what the weights are, since the standard errors differ: `weight_type='frequency'` if a "
    "row stands for that many observations, or `weight_type='sampling'` for survey weights{}."
)
_NAMED = {"weights", "weight_type", "offset", "cov", "cluster"}
_OF_CLASSES = {"link", "positive", "baseline", "trials", "firth", "threshold", "costs"}
_OF_ESTIMATORS = {
    *("C", "alpha", "penalty", "l1_ratio", "penalty_factor", "standardize"),
    *("class_weight", "lower_bounds", "upper_bounds", "multi_class"),
}
# What R, statsmodels and scikit-learn call things.
_MENDS = {
    "sample_weight": "Use weights=, with a weight_type.",
    "freq_weights": "Use weights= with weight_type='frequency'.",
    "groups": "For errors that allow for groups of rows, use cluster=.",
    "cov_type": "Use cov=, or cluster=.",
    "vcov": "Use cov=, or cluster=.",
    "subset": "Pass only those rows of the data.",
    "family": "ogive.logistic is the binomial family, with a link=, and ogive.linear the Gaussian.",
    "strata": (
        "There are no conditional or stratified fits. For a few large strata, add them as a "
        "factor. For errors that allow for groups of rows, use cluster=."
    ),
}


def unpenalised_settings(options: dict[str, Any], family: Family) -> Settings:
    are_simple = IMMUTABLE.issuperset(map(type, options.values()))
    return (_known_settings if are_simple else _checked_settings)(family.has_classes, **options)


def _checked_settings(has_classes: bool, /, **options: Any) -> Settings:
    known = (OPTIONS - _OF_ESTIMATORS) | _NAMED | _OF_CLASSES
    known -= set() if has_classes else _OF_CLASSES
    for name, value in options.items():
        if name in _OF_ESTIMATORS:
            estimator = "LogisticRegression" if has_classes else "Ridge"
            mend = "left out, since a penalty, bounds or class weighting voids standard errors"
            require(False, name, value, f"{mend}. Use ogive.{estimator}")
        if name in _OF_CLASSES - known:
            raise InputError(
                f"{name}= needs an outcome of classes. Leave it out, or use ogive.logistic."
            )
        if name not in known:
            close, offered = get_close_matches(name, known, 1, 0.7), ", ".join(sorted(known))
            hint = f"Did you mean {close[0]}=?" if close else f"The options are {offered}."
            raise InputError(f"There is no option {name!r}. {_MENDS.get(name, hint)}")
    return replace(settings_of(**({"tol": 1e-5, "C": np.inf} | options)), sort_classes=False)


_known_settings = lru_cache(64, typed=True)(_checked_settings)


def one_cluster(cluster: Any, data: Any) -> Any:
    """A list may have a label for each row, or name columns."""
    if not (isinstance(cluster, list | tuple) and cluster and frames.is_frame(data)):
        return cluster
    columns = set(frames.column_names(data))
    if not all(isinstance(name, str) and name in columns for name in cluster):
        return cluster
    if len(cluster) == 1:
        return cluster[0]
    if len(set(cluster)) < len(cluster):
        return cluster
    raise InputError(
        f"cluster= takes one column, and not {listed(cluster)}: there is no multiway clustering. "
        "If the groups of one lie within those of another, give the one with the larger groups."
    )


def covariance_type(
    given: Records, family: Family, weight_type: str | None, cov: str | None
) -> str:
    if given.weight is not None and weight_type is None:
        precision = Message(", or `weight_type='precision'` for inverse variances")
        raise InputError(Message(_UNTYPED, precision if family.estimates_dispersion else ""))
    if weight_type is not None:
        offered = tuple(WEIGHTS)[: 2 + family.estimates_dispersion]
        require_choice("weight_type", weight_type, offered)
        require(given.weight is not None, "weights", None, "given with a weight_type")
    if cov is None:
        usual = "HC1" if weight_type == "sampling" else "classical"
        cov = "cluster" if given.group is not None else usual
    require_choice("cov", cov, sandwich.COVARIANCES)
    agree = (cov == "cluster") == (given.group is not None)
    require(agree, "cov", cov, "'cluster' when, and only when, cluster= is given")
    if weight_type == "sampling":
        require(cov != "classical", "cov", cov, "robust with sampling weights, such as 'HC1'")
    return cov


def check_firth(firth: bool, settings: Settings, cov: str) -> None:
    require_flag("firth", firth)
    if not firth:
        return
    if cov != "classical":
        raise InputError(
            Message("Firth's estimates have only classical errors. Leave out `firth=True`, ")
            + "or else the clusters, sampling weights or robust covariance."
        )
    require(settings.solver == "auto", "solver", settings.solver, "left out with firth=True")
    if settings.is_bounded or settings.penalty_factor is not None or settings.l1_ratio:
        mend = Message("With `firth=True` there is no other penalty and no bound. Leave them out.")
        raise InputError(mend)
