"""Check the job's options, and turn them into the library's settings."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args, get_origin

import numpy as np

from ogive.checks import is_count, is_number, require, require_choice
from ogive.errors import InputError, Message, Option
from ogive.families import LINKS
from ogive.fitting.settings import Settings, settings_of
from ogive.inference.request import OWN_OPTIONS, require_terms_for
from ogive.job.loading import Loaded
from ogive.job.models import OF_STATISTICS, settle_model
from ogive.job.options import DEFAULTS, Options, types_of

_FOR_CLASSES = ("positive", "hidden", "baseline", "multiclass", "threshold", "costs", "link")
_TYPES: dict[Any, tuple[str, Any]] = {  # what each is called, and a test for it
    bool: ("True or False", lambda value: isinstance(value, bool | np.bool_)),
    int: ("a whole number", lambda value: is_count(value, -math.inf) and value is not True),
    float: ("a number", lambda value: is_number(value, -math.inf) or isinstance(value, np.bool_)),
    str: ("text", lambda value: isinstance(value, str)),
    os.PathLike: ("a path", lambda value: isinstance(value, os.PathLike)),
    Mapping: ("a dict by column", lambda value: isinstance(value, Mapping)),
    Sequence: ("a list", lambda value: np.iterable(value) and not isinstance(value, str | Mapping)),
}


def _typed(name: str, value: Any) -> Any:
    """Check a value against its annotation. None is the default, and any list becomes a tuple."""
    types = types_of(name)
    if value is None or Any in types:
        return DEFAULTS[name] if value is None else value
    if isinstance(types[0], str):
        require_choice(name, value, types)
        return value
    if types == (str, int) and np.ndim(value):
        template = (
            "{} names a column. Give the data first, with these values as one of its columns."
        )
        raise InputError(Message(template, Option(name)))
    known = [_TYPES[get_origin(own) or own] for own in types]
    require(any(test(value) for _, test in known), name, value, " or ".join(n for n, _ in known))
    if get_origin(types[-1]) is Sequence:
        return tuple(value) if _TYPES[Sequence][1](value) else (value,)
    if get_origin(types[-1]) is Mapping and get_args(types[-1])[0] is str:
        return {str(column): own for column, own in value.items()} or None
    return value.item() if isinstance(value, np.generic) else value


def checked(given: Options) -> Options:
    """The same options in plain types, if they can all be used together."""
    options = Options(**{name: _typed(name, value) for name, value in vars(given).items()})
    settle_model(options)
    strength, folds, seed = options.lambda_, options.folds, options.seed
    require(strength is None or is_number(strength, 0, 1e300), "lambda_", strength, "0 or more")
    require(folds == 0 or 2 <= folds <= 1000, "folds", folds, "from 2 to 1,000, or 0")
    if not (options.given(["lambda_", "firth", "hidden"]) or options.is_additive):
        require(
            folds, "folds", 0, Message("2 or more to choose the penalty, so give `lambda_` too")
        )
    require(0 <= seed < 2**31, "seed", seed, "from 0 to 2,147,483,647")
    require_choice("link", options.link, LINKS)
    other_model = strength or options.balanced or options.given(["hidden", "learning_rate"])
    if options.firth and (other_model or options.task == "linear"):
        raise InputError(
            Message(
                "`firth=True` is its own penalty on a plain logistic model. "
                "Leave out `lambda_` and the other kinds of model."
            )
        )
    if not options.is_statistical:
        require_terms_for([option.name for option in options.given(OWN_OPTIONS)], ())
    for option in () if options.is_statistical else options.given(OF_STATISTICS):
        may_be_folds = option.name == "cluster" and not options.given(["strata", "weight_type"])
        alone = Message(" For the folds alone, use `groups=`.") if may_be_folds else ""
        cause = Message("{} belongs to the table of standard errors, which needs ", option)
        raise InputError(cause + Message("`lambda_=0`.{}", alone))
    _refuse_idle(options)
    return options


def _refuse_idle(options: Options) -> None:
    refuse = options.refuse
    if options.hidden:
        others = ["solver", "learning_rate", "lower", "upper", "multiclass"]
        refuse(others, "`hidden`, which has its own solver and a softmax output")
    if options.given(["lambda_", "firth", "hidden"]):
        refuse(["one_se"], "`lambda_`, `firth` or `hidden`, where no penalty is chosen")
    if options.lambda_ == 0 or options.firth:
        refuse(["l1_ratio", "penalty_factor"], "`lambda_=0` or `firth`, where there is no penalty")
    if options.firth:
        others = ["lower", "upper", "multiclass", "solver", "max_iter", "tol"]
        refuse(others, "`firth`, which has its own method for two classes")
    if options.is_statistical:
        refuse(["keep_outliers"], "`lambda_=0` or `firth`, which always keep them")
    if not options.folds and options.test is None:
        refuse(["groups", "time"], "`folds=0` and no `test`")
    if options.bootstrap is not None:
        options.refuse(["time"], "`bootstrap`, which draws rows with no regard to time")
        options.refuse(["stream", "scheduler"], "`bootstrap`, which needs the rows in memory")
    elif not options.hidden and (options.time is not None or not options.folds):
        refuse(["seed"], "`time` or `folds=0`, where nothing is random")
    if options.scheduler:
        refuse(["stream"], "`scheduler`")
    if options.baseline is not None:
        refuse(["positive"], "`baseline`, which says the same of two classes")


def settings_from(options: Options, loaded: Loaded, pictures: bool) -> Settings:
    statistical = options.is_statistical
    for_classes = options.given([*_FOR_CLASSES, *["balanced"] * bool(options.balanced)])
    if for_classes and not loaded.family.has_classes:
        template = "{} needs classes, but {!r} is taken as an amount. Leave it out, or add "
        template += "`task='logistic'` if the values are classes."
        raise InputError(Message(template, for_classes[0], loaded.target))
    if loaded.formula and loaded.formula.says_intercept:
        options.refuse(["intercept"], "a formula that has a 1 for the intercept")
    # How many pictures a folder has of each class is seldom how common the class is.
    balanced = (pictures and not statistical) if options.balanced is None else options.balanced
    settings = settings_of(
        C=math.inf if options.lambda_ == 0 or options.firth else 1.0,
        l1_ratio=options.l1_ratio,
        fit_intercept=options.intercept,
        class_weight="balanced" if balanced else None,
        solver="gd" if options.learning_rate and options.solver == "auto" else options.solver,
        learning_rate="auto" if options.learning_rate is None else options.learning_rate,
        multi_class=options.multiclass,
        link=options.link,
        standardize=options.standardize and not (pictures or statistical or options.is_additive),
        penalty_factor=options.penalty_factor,
        lower_bounds=options.lower,
        upper_bounds=options.upper,
        threshold=options.threshold,
        costs=options.costs or None,
        positive=options.positive,
        tol=min(options.tol, 1e-5) if statistical and options.solver == "auto" else options.tol,
        max_iter=options.max_iter,
        n_jobs=options.jobs,
        degree=options.degree,
        missing="impute" if loaded.names and (options.impute or not statistical) else "error",
        reference=options.reference,
        categorical=loaded.categorical,
        text=loaded.text,
        ngrams=options.ngrams,
    )
    settings = replace(settings, sort_classes=False)
    return settings.with_formula(loaded.formula) if loaded.formula else settings
