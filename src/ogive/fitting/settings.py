"""The settings of a fit, checked once for every interface."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.checks import is_count, is_number, require, require_choice, require_flag
from ogive.errors import InputError, Message, nearest
from ogive.families import FAMILIES, GAUSSIAN, LINKS, LOGIT, Family
from ogive.features.encoding import Encoding, Numbered
from ogive.solvers.classic.named import NAMES

if TYPE_CHECKING:
    from ogive.features.formula import Formula

SOLVERS = ("auto", *NAMES)
PLAIN = Encoding()
# Checking options takes a share of a small fit, so the settings from these types are remembered.
IMMUTABLE = {type(None), bool, int, float, str}


def encoding_of(
    degree: int = 1,
    missing: str = "error",
    unseen: str = "mean",
    reference: Mapping[str, Any] | None = None,
    categorical: Any = None,
    text: Any = None,
    ngrams: int = 1,
) -> Encoding:
    require(is_count(degree, 1), "degree", degree, "a whole number, 1 or more")
    require(is_count(ngrams, 1) and ngrams <= 5, "ngrams", ngrams, "a whole number from 1 to 5")
    require(ngrams == 1 or text, "ngrams", ngrams, "1 unless some column is named as text")
    require_choice("missing", missing, ("error", "impute"))
    require_choice("unseen", unseen, ("mean", "error"))
    valid = reference is None or isinstance(reference, Mapping)
    require(valid, "reference", reference, "a dict of a level by column")
    levels = {_column(name): level for name, level in (reference or {}).items()}
    categorical, text = _columns("categorical", categorical), _columns("text", text)
    return Encoding(degree, missing, unseen, levels, categorical, text, ngrams)


def _columns(name: str, value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    chosen = [value] if isinstance(value, str) else value
    require(np.iterable(chosen), name, value, "a list of columns")
    return tuple(map(_column, chosen))


def _column(given: Any) -> str:
    return Numbered(f"x{given}") if is_count(given) else str(given)


@dataclass(frozen=True)
class Settings:
    C: Any = 1.0  # for a linear model 1/alpha, which may differ by target
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    class_weight: Mapping[Any, float] | str | None = None
    solver: str = "auto"
    learning_rate: float | str = "auto"
    multi_class: str = "multinomial"
    link: str = "logit"
    standardize: bool = False
    penalty_factor: Any = None
    lower_bounds: Any = None
    upper_bounds: Any = None
    threshold: float | None = None
    costs: Any = None  # of a false positive and of a false negative
    positive: Any = None
    sort_classes: bool = True  # or keep a categorical outcome's own order, as R does
    seeks_separation: bool = True  # its proof can cost many fits
    tol: float = 1e-4
    max_iter: int | None = None
    n_jobs: int | None = None
    progress: Callable[[int, float], None] | None = None
    encoding: Encoding = PLAIN

    def __post_init__(self) -> None:
        if not isinstance(self.C, np.ndarray) or self.C.ndim != 1:
            require(is_number(self.C, 1e-300), "C", self.C, "above 0, or inf for no penalty")
        require(is_number(self.l1_ratio, 0, 1), "l1_ratio", self.l1_ratio, "from 0 to 1")
        require_flag("fit_intercept", self.fit_intercept)
        require_flag("standardize", self.standardize)
        require_choice("multi_class", self.multi_class, ("multinomial", "ovr"))
        require_choice("link", self.link, LINKS)
        self._check_solver()
        self._check_decision()
        weights = self.class_weight
        if weights is not None and not (isinstance(weights, str) and weights == "balanced"):
            valid = isinstance(weights, Mapping) and all(
                is_number(weight, 0, 1e300) for weight in weights.values()
            )
            expected = "'balanced', or a dict of weights >= 0 by class"
            require(valid, "class_weight", weights, expected)

    def _check_solver(self) -> None:
        limit, jobs, rate = self.max_iter, self.n_jobs, self.learning_rate
        require_choice("solver", self.solver, SOLVERS)
        require(is_number(self.tol, 0, 1e300), "tol", self.tol, "a number, 0 or more")
        require(limit is None or is_count(limit), "max_iter", limit, "None or a whole number >= 0")
        valid = jobs is None or (is_count(jobs, -inf) and jobs)
        require(valid, "n_jobs", jobs, "None, -1 or a count")
        if not (isinstance(rate, str) and rate == "auto"):
            require(is_number(rate, 1e-300, 1e300), "learning_rate", rate, "'auto' or above 0")
            require(self.solver == "gd", "solver", self.solver, "'gd' to use a learning_rate")

    def _check_decision(self) -> None:
        threshold, costs = self.threshold, self.costs
        if threshold is not None:
            valid = is_number(threshold) and 0 < threshold < 1
            require(valid, "threshold", threshold, "between 0 and 1")
            require(costs is None, "costs", costs, "None when a threshold is given")
        if costs is not None:
            valid = np.shape(costs) == (2,) and all(is_number(c, 1e-300, 1e300) for c in costs)
            expected = "two costs above 0: of a false positive, and of a false negative"
            require(valid and 0 < self.cut < 1, "costs", costs, expected)

    def family_for(self, asked: Family, n_classes: int, shares: bool = False) -> Family:
        """The one place where a fit's family is chosen. An option that it cannot use is refused.

        `asked` says only whether the outcome has classes.
        """
        if shares and (self.class_weight is not None or self.positive not in (None, 1, "1")):
            raise InputError(
                "The outcome is a share of successes, so it has no classes to weigh or to choose "
                "between. To model the failures, give their share or count as the outcome."
            )
        if asked.is_ordered:
            return asked
        if n_classes == 2:
            return FAMILIES[LOGIT.kind, self.link]
        expected = "left out of a linear model, which has no classes"
        for name in () if asked.has_classes else ("class_weight", "multi_class", "positive"):
            value = getattr(self, name)
            require(value == getattr(Settings, name), name, value, expected)
        if self.cut != 0.5:
            raise InputError("A threshold or costs need a target with two classes. Leave them out.")
        if self.link != LOGIT.link:
            found = f"has {n_classes:,}" if asked.has_classes else "is a quantity"
            message = "The {} link needs a target with two classes, and this one {}. "
            raise InputError(Message(message + "Leave out `link`.", self.link, found))
        return FAMILIES[self.multi_class, self.link] if asked.has_classes else asked

    def with_formula(self, formula: Formula) -> Settings:
        degree = self.encoding.degree
        require(degree == 1, "degree", degree, "1 with a formula. Use poly(x, 2) in it")
        require(not self.encoding.text, "text", self.encoding.text, "left out with a formula")
        agrees = self.fit_intercept or not formula.says_intercept
        require(agrees, "fit_intercept", False, "True, since the formula has a 1 for the intercept")
        intercept = self.fit_intercept and formula.intercept
        encoding = replace(self.encoding, formula=replace(formula, intercept=intercept))
        return replace(self, encoding=encoding, fit_intercept=intercept)

    @cached_property
    def cut(self) -> float:
        """The threshold. Saying yes pays once p·(false negative) > (1 − p)·(false positive)."""
        if self.costs is not None:
            return float(self.costs[0] / (self.costs[0] + self.costs[1]))
        return 0.5 if self.threshold is None else float(self.threshold)

    @cached_property
    def is_penalised(self) -> bool:
        return bool((inf > self.C).any() if isinstance(self.C, np.ndarray) else inf > self.C)

    @cached_property
    def is_bounded(self) -> bool:
        return self.lower_bounds is not None or self.upper_bounds is not None


_OF_ENCODING = ("degree", "missing", "unseen", "reference", "categorical", "text", "ngrams")


def settings_of(**options: Any) -> Settings:
    """From options that have the estimators' names."""
    if unknown := options.keys() - OPTIONS:
        name = min(unknown)
        raise InputError(f"There is no option {name!r}. {nearest(name, OPTIONS, 'options')}")
    encoding = encoding_of(**{name: options.pop(name) for name in _OF_ENCODING if name in options})
    return Settings(encoding=encoding, **options)


OPTIONS = {*Settings.__dataclass_fields__, *_OF_ENCODING} - {"encoding", "sort_classes"}


def family_of(model: str) -> Family:
    """For the `model` parameter of the functions that fit either kind."""
    families = {"logistic": LOGIT, "linear": GAUSSIAN}
    require_choice("model", model, tuple(families))
    return families[model]
