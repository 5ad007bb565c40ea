"""Check the options of `ogive fit`, and turn them into the library's settings."""

import math
from argparse import Namespace
from dataclasses import replace
from typing import Any

from ogive.checks import is_number, require
from ogive.cli.loading import Loaded
from ogive.cli.options import refuse
from ogive.data.records import Records
from ogive.errors import InputError
from ogive.features.pictures import Pictures
from ogive.fitting.settings import Settings, settings_of

_STATISTICAL = ("ci", "cov", "cluster", "baseline", "weight_type")
_FOR_CLASSES = ("positive", "balanced", "hidden", "baseline", "multiclass", "threshold", "costs")


def _any_of(options: Namespace, *names: str) -> bool:
    return any(getattr(options, name) for name in names)


def is_statistical(options: Namespace) -> bool:
    plain = not _any_of(options, "learning_rate", "hidden", "balanced", "lower", "upper")
    return options.firth or (options.strength == 0 and plain and options.multiclass != "ovr")


def check_options(options: Namespace) -> None:
    strength = options.strength
    require(strength is None or is_number(strength, 0, 1e300), "lambda", strength, "0 or more")
    folds, needs_none = options.folds, strength is not None or options.firth or options.hidden
    require(folds == 0 or 2 <= folds <= 1000, "folds", folds, "from 2 to 1,000, or 0")
    require(
        folds or needs_none, "folds", 0, "2 or more to choose the penalty, so give --lambda too"
    )
    require(0 <= options.seed < 2**31, "seed", options.seed, "from 0 to 2,147,483,647")
    other_model = _any_of(options, "strength", "hidden", "balanced", "learning_rate")
    if options.firth and (other_model or options.task == "linear"):
        raise InputError(
            "--firth is its own penalty on a plain logistic model. "
            "Leave out --lambda and the other kinds of model."
        )
    for name in _STATISTICAL:
        if getattr(options, name) and not is_statistical(options):
            raise InputError(
                f"--{name.replace('_', '-')} belongs to the table of standard errors, which needs "
                f"--lambda 0{'. For the folds alone, use --groups' * (name == 'cluster')}."
            )
    other_solver = options.solver != "auto" or _any_of(options, "learning_rate", "lower", "upper")
    if options.hidden and (other_solver or options.multiclass == "ovr"):
        raise InputError(
            "--hidden has its own solver and a softmax output. "
            "Leave out --solver, --multiclass and bounds."
        )
    _refuse_idle(options)


def _refuse_idle(options: Namespace) -> None:
    if options.strength is not None or options.firth or options.hidden:
        refuse(options, ["--one-se"], "--lambda, --firth or --hidden, where no penalty is chosen")
    if options.strength == 0 or options.firth:
        shapes = ["--l1-ratio"] * bool(options.l1_ratio) + ["--penalty-factor"]
        refuse(options, shapes, "--lambda 0 or --firth, where there is no penalty")
    if options.firth:
        others = ["--lower", "--upper", "--multiclass", "--solver", "--max-iter", "--tol"]
        refuse(options, others, "--firth, which has its own method for two classes")
    if is_statistical(options):
        refuse(options, ["--keep-outliers"], "--lambda 0 or --firth, which always keep them")
    if not options.folds and not options.test:
        refuse(options, ["--groups", "--time"], "--folds 0 and no --test")
    if not options.hidden and (options.time or not options.folds):
        refuse(options, ["--seed"], "--time or --folds 0, where nothing is random")
    if options.scheduler:
        refuse(options, ["--stream"], "--scheduler")
    if options.baseline is not None:
        refuse(options, ["--positive"], "--baseline, which says the same of two classes")


def _pairs(given: list[str], kind: type) -> dict[str, Any] | None:
    try:
        return {
            name: kind(value) for name, value in (pair.rsplit("=", 1) for pair in given)
        } or None
    except ValueError:
        raise InputError(f"Write {given[0]!r} and the like as COLUMN=VALUE.") from None


def settings_from(options: Namespace, loaded: Loaded) -> Settings:
    statistical = is_statistical(options)
    pictures = isinstance(loaded.data, Records) and isinstance(loaded.data.X, Pictures)
    for name in _FOR_CLASSES if loaded.linear else ():
        if f"--{name}" in options.typed:
            raise InputError(
                f"--{name} needs classes, but {loaded.target!r} is taken as an amount. "
                "Add --task logistic."
            )
    # How many pictures a folder has of each class is seldom how common the class is.
    balanced = (pictures and not statistical) if options.balanced is None else options.balanced
    settings = settings_of(
        C=math.inf if options.strength == 0 or options.firth else 1.0,
        l1_ratio=options.l1_ratio,
        fit_intercept=not options.no_intercept,
        class_weight="balanced" if balanced else None,
        solver="gd" if options.learning_rate and options.solver == "auto" else options.solver,
        learning_rate="auto" if options.learning_rate is None else options.learning_rate,
        multi_class=options.multiclass,
        standardize=not (options.no_standardize or pictures or statistical),
        penalty_factor=_pairs(options.penalty_factor, float),
        lower_bounds=_pairs(options.lower, float),
        upper_bounds=_pairs(options.upper, float),
        threshold=options.threshold,
        costs=options.costs,
        positive=options.positive,
        tol=min(options.tol, 1e-5) if statistical and options.solver == "auto" else options.tol,
        max_iter=options.max_iter,
        n_jobs=options.jobs,
        degree=options.degree,
        missing="impute" if loaded.names and (options.impute or not statistical) else "error",
        reference=_pairs(options.reference, str),
        categorical=loaded.categorical,
        text=loaded.text,
        ngrams=options.ngrams,
    )
    settings = replace(settings, sort_classes=False)
    return settings.with_formula(loaded.formula) if loaded.formula else settings
