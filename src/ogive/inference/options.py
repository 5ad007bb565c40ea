"""Check what `ogive.logistic` and `ogive.linear` are asked for. No option is passed over."""

from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import numpy as np

from ogive.checks import require, require_choice, require_flag
from ogive.data import frames
from ogive.data.arrays import is_dask
from ogive.data.records import SECOND_GROUP, STRATA, SUBPOPULATION, Records
from ogive.data.series import is_series
from ogive.errors import InputError, Message, Option
from ogive.families import Family
from ogive.fitting.settings import IMMUTABLE, OPTIONS, Settings, settings_of
from ogive.inference import sandwich
from ogive.inference.indexes import require_one_index

WEIGHTS = {
    "frequency": "each row stands for that many observations",
    "sampling": "inverse chances of being sampled, so only robust errors hold",
    "precision": "inverse variances",
}
_UNTYPED = (
    "Say what the weights are, since the standard errors differ: `weight_type='frequency'` if a "
    "row stands for that many observations, or `weight_type='sampling'` for survey weights{}."
)
_NAMED = {"weights", "weight_type", "offset", "cov", "cluster", STRATA, SUBPOPULATION, "lonely"}
_OF_CLASSES = {"link", "positive", "baseline", "trials", "firth", "threshold", "costs"}
_INTERNAL = {"progress", "seeks_separation"}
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
    "subset": "Pass only those rows of the data, or for a survey use subpopulation=.",
    "family": "ogive.logistic is the binomial family, with a link=, and ogive.linear the Gaussian.",
    "ids": "For a survey's sampling units, use cluster=.",
    "psu": "For a survey's sampling units, use cluster=.",
    "fpc": "There is no finite population correction. Without one, errors are a little too large.",
    "bias_correction": "It is for ogive.logistic with absorbed effects. Leave it out.",
    "absorb": "Write the absorbed effects in the formula, as in y ~ x | firm + year.",
}
_ELSE = {
    STRATA: "For matched sets, write strata(set) in the formula. Or add the strata as a factor.",
    SUBPOPULATION: "Otherwise, pass only those rows of the data.",
}
# What can be done with a stratum of one cluster, by the names of R's survey.lonely.psu.
LONELY = {
    "adjust": "is compared with the mean of all the clusters, which is conservative",
    "certainty": "adds nothing to the variance, as if it was certain to be drawn",
    "average": "adds the mean variance of the other strata",
}
_MOST_WAYS = 8  # a longer list has a label for each row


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
            close = get_close_matches(name, known - _INTERNAL, 1, 0.7)
            offered = ", ".join(sorted(known - _INTERNAL))
            hint = f"Did you mean {close[0]}=?" if close else f"The options are {offered}."
            raise InputError(f"There is no option {name!r}. {_MENDS.get(name, hint)}")
    return replace(settings_of(**({"tol": 1e-5, "C": np.inf} | options)), sort_classes=False)


_known_settings = lru_cache(64, typed=True)(_checked_settings)


def with_groupings(given: Records, strata: Any = None, subpopulation: Any = None) -> Records:
    """With a second way of clustering, and a survey's columns, among its labels."""
    if given.group is None and strata is None and subpopulation is None:
        return given
    group, *others = _ways(given.group, given.X)
    if len(others) > 1:
        raise InputError(
            Message("`cluster=` takes one or two columns, and not {}. ", 1 + len(others))
            + "If the groups of one lie within those of another, give only the larger groups."
        )
    if others and (strata is not None or subpopulation is not None):
        raise InputError(
            Message("In a survey `cluster=` is one column, with the first stage's units. ")
            + "Leave out the later stages, which the errors then allow for."
        )
    labels = {SECOND_GROUP: others[0]} if others else {}
    if strata is not None:
        strata, *more = _ways(strata, given.X)
        if more:
            raise InputError(Message("`strata=` takes one column. Make one that names each."))
        labels = {STRATA: strata} if group is None else {STRATA: strata, SECOND_GROUP: strata}
        group = strata if group is None else group
    if subpopulation is not None:
        labels[SUBPOPULATION] = subpopulation
    require_one_index({"X": given.X, "y": given.y, "weights": given.weight, **labels})
    return replace(given, group=group, labels=((given.labels or {}) | labels) or None)


def _ways(cluster: Any, data: Any) -> list[Any]:
    """A list may have a label for each row, name columns, or hold columns."""
    if is_dask(cluster):
        return [cluster]
    if isinstance(cluster, np.ndarray) and cluster.ndim == 2:
        return list(cluster.T)
    if frames.is_frame(cluster):
        return [cluster[name] for name in frames.column_names(cluster)]
    if not (isinstance(cluster, list | tuple) and cluster):
        return [cluster]
    if any(is_series(own) or isinstance(own, list | np.ndarray) for own in cluster[:_MOST_WAYS]):
        return list(cluster)
    if len(cluster) > _MOST_WAYS or not frames.is_frame(data):
        return [cluster]
    are_names = all(isinstance(own, str) for own in cluster) and len(set(cluster)) == len(cluster)
    is_known = not set(frames.column_names(data)).isdisjoint(cluster)
    return list(cluster) if are_names and is_known else [cluster]


def covariance_type(
    given: Records, family: Family, weight_type: str | None, cov: str | None, absorbs: bool = False
) -> str:
    """Sampling weights with clusters make a survey, but not in a panel of absorbed effects."""
    if given.weight is not None and weight_type is None:
        precision = Message(", or `weight_type='precision'` for inverse variances")
        raise InputError(Message(_UNTYPED, precision if family.estimates_dispersion else ""))
    if weight_type is not None:
        offered = tuple(WEIGHTS)[: 2 + family.estimates_dispersion]
        require_choice("weight_type", weight_type, offered)
        require(given.weight is not None, "weights", None, "given with a weight_type")
    labels, is_sampled = given.labels or {}, weight_type == "sampling"
    of_survey = [name for name in (STRATA, SUBPOPULATION) if name in labels]
    if of_survey and not is_sampled:
        name = of_survey[0]
        cause = Message("{} is for a survey, so give `weight_type='sampling'`", Option(name, ...))
        raise InputError(cause + " and its weights, even if they are equal. " + _ELSE[name])
    is_two_way = SECOND_GROUP in labels and STRATA not in labels
    if cov is None and given.group is None:
        cov = "survey" if of_survey else "HC1" if is_sampled else "classical"
    elif cov is None:
        cov = "survey" if of_survey or (is_sampled and not (is_two_way or absorbs)) else "cluster"
    require_choice("cov", cov, sandwich.COVARIANCES)
    if cov == "survey" or of_survey:
        require(cov == "survey", "cov", cov, "'survey' with strata or a subpopulation")
        require(is_sampled, "weight_type", weight_type, "'sampling' for a survey")
        require(not is_two_way, "cov", cov, "'cluster' with two ways of clustering")
        return cov
    agree = (cov == "cluster") == (given.group is not None)
    require(agree, "cov", cov, "'cluster' when, and only when, cluster= is given")
    if is_sampled:
        require(cov != "classical", "cov", cov, "robust with sampling weights, such as 'HC1'")
    return cov


def check_lonely(lonely: str | None, given: Records) -> None:
    if lonely is not None:
        require_choice("lonely", lonely, tuple(LONELY))
        require(STRATA in (given.labels or ()), "lonely", lonely, "left out without strata")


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
