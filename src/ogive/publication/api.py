"""`ogive.table`."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ogive.checks import is_count, is_number, require, require_flag
from ogive.data.threads import computing
from ogive.data.values import level_name
from ogive.errors import DataWarning, InputError, Message
from ogive.features.terms import inputs_of, variables_of, width
from ogive.inference.pooling.copies import as_regression
from ogive.inference.regression import Regression
from ogive.publication.blocks import Choices
from ogive.publication.labels import checked_labels, require_known
from ogive.publication.layout import Style, grid_of
from ogive.publication.panels import panels_of
from ogive.publication.reading import curve_terms, is_shown, parts_of, usual_values
from ogive.publication.result import PaperTable

_MOST_ROWS, _MOST_MODELS, _MOST_DIGITS, _MOST_VALUES = 1000, 20, 10, 100


def table(
    *fits: Any,
    univariable: bool = False,
    names: Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
    show: Sequence[str] | None = None,
    per: Mapping[str, float] | None = None,
    at: Mapping[str, Sequence[float]] | None = None,
    ci: str | None = None,
    level: float = 0.95,
    p_values: str | None = "term",
    counts: bool = True,
    digits: int = 2,
    title: str = "",
) -> PaperTable:
    """Make a paper's table of effects, from one fit or several side by side.

    It has odds or hazard ratios where the model has them, and otherwise coefficients. A factor
    has its reference row, its counts, and one p-value. A spline or a smooth term has rows at some
    of its values. Intercepts and cuts are left out.

    Parameters
    ----------
    *fits : Regression, or a dict or list of them
        Results of `ogive.logistic`, `ogive.linear`, `ogive.ordinal` or `ogive.pool`. A dict's keys
        are the models' names, and so are the groups of a fit with ``by=``.
    univariable : bool, default False
        Add a column in which each variable is fitted alone, on the same rows.
    names : list of str, optional
        A heading for each fit.
    labels : dict, optional
        What to print for a variable, a level or the outcome, as in
        ``{"bmi": "Body mass index", "sex[f]": "Female"}``.
    show : list of str, optional
        The variables to show. A note names the others.
    per : dict, optional
        The change in a number that its effect is for, as in ``{"age": 10}``.
    at : dict, optional
        The values at which to show a number, with the reference first: ``{"bmi": [25, 20, 30]}``.
        The default for a curve is its quartiles and outer deciles, against its median.
    ci : {"wald", "profile"}, optional
        The kind of interval. The default is "wald", or "profile" for Firth's fit. A variable's
        p-value goes with it: Wald's test, or the likelihood ratio.
    level : float, default 0.95
        The intervals' confidence level.
    p_values : {"term", "level", None}, default "term"
        One for each variable, one for each row, or none.
    counts : bool, default True
        Whether to give each level's events and total.
    digits : int, default 2
        Decimals in an estimate. An interval too narrow for them gets more.
    title : str, optional
        The caption.

    Returns
    -------
    PaperTable
        It prints, shows in a notebook, and has `save` and `plot`.

    Raises
    ------
    InputError
        If a fit has no standard errors, an option names what no fit has, or the table would have
        over 1,000 rows or 20 models.

    Warns
    -----
    DataWarning
        If a variable has no univariable estimate, or a group of ``by=`` has no fit.

    Examples
    --------
    >>> d = pd.DataFrame({"arm": ["a"] * 40 + ["b"] * 40, "cured": [1, 0, 0, 0] * 10 + [1, 0] * 20})
    >>> ogive.table(ogive.logistic("cured ~ arm", d), labels={"arm": "Treatment"}).rows[:3]
    [['Treatment', '', '', '0.023'], ['a', '10/40 (25.0)', 'Reference', ''],
     ['b', '20/40 (50.0)', '3.00 (1.16–7.73)', '']]
    """
    require_flag("univariable", univariable)
    require_flag("counts", counts)
    require(p_values in ("term", "level", None), "p_values", p_values, "'term', 'level' or None")
    require(is_count(digits, 0) and digits <= _MOST_DIGITS, "digits", digits, "from 0 to 10")
    require(isinstance(title, str), "title", title, "text")
    named, missing = _named(fits, names, univariable)
    models = list(named.values())
    shown = _shown(show, models)
    with computing():
        values = _values(_mapping("at", at), models)
        units = _units(_mapping("per", per), models, values)
        choices = Choices(ci, level, units, values, shown, p_values is not None)
        panels = panels_of(named, choices, univariable)
    style = Style(
        checked_labels(_mapping("labels", labels), panels), digits, p_values, counts, title
    )
    grid = grid_of(panels, choices, style)
    if not grid.body:
        raise InputError("These fits have no terms but an intercept, so there is nothing to show.")
    grid.notes[-1:-1] = missing
    for note in (own for own in grid.notes if own.startswith("There is no ")):
        warnings.warn(note, DataWarning, stacklevel=2)
    return PaperTable(grid)


def _named(
    fits: Sequence[Any], names: Any, univariable: bool
) -> tuple[dict[str, Regression], list[str]]:
    """The fits by their headings, and a note for each group that has no fit."""
    found: list[tuple[Any, Any]] = []
    missing = []
    for own in fits:
        if isinstance(own, Mapping):
            found += [(_group_name(own, key), fit) for key, fit in own.items()]
            failures = getattr(own, "failures", {}).items()
            missing += [f"There is no fit for {_group_name(own, k)}. {why}" for k, why in failures]
        else:
            found += [(None, fit) for fit in (own if isinstance(own, list | tuple) else [own])]
    if not 1 <= len(found) <= _MOST_MODELS:
        raise InputError(f"A table needs from 1 to {_MOST_MODELS} fits, and got {len(found):,}.")
    only = "Multivariable" if univariable else ""
    usual = [f"Model {k + 1}" for k in range(len(found))] if len(found) > 1 else [only]
    headings = [name or default for (name, _), default in zip(found, usual, strict=True)]
    if names is not None:
        headings = list(map(str, [names] if isinstance(names, str) else names))
        if len(headings) != len(found):
            counts = f"Names: {len(headings):,}. Models: {len(found):,}."
            raise InputError(f"The names must be one for each model. {counts}")
    if len(set(headings)) < len(headings):
        raise InputError("Two models have the same name. Give each its own.")
    models = (as_regression(fit, "table") for _, fit in found)
    return dict(zip(headings, models, strict=True)), missing


def _group_name(fits: Mapping[Any, Any], key: Any) -> str:
    if not (columns := getattr(fits, "by", None)):
        return str(key)
    values = key if isinstance(key, tuple) else [key]
    return ", ".join(
        f"{name} = {level_name(value)}" for name, value in zip(columns, values, strict=True)
    )


def _mapping(option: str, given: Any) -> dict[str, Any]:
    require(given is None or isinstance(given, Mapping), option, given, "a dict by variable")
    return {str(name): value for name, value in (given or {}).items()}


def _terms(fits: list[Regression]) -> list[Any]:
    return [term for fit in fits for term, _ in fit.estimates.model.schema.spans]


def _shown(show: Any, fits: list[Regression]) -> list[str] | None:
    if show is not None:
        require(np.iterable(show), "show", show, "a list of variables")
        show = [show] if isinstance(show, str) else list(map(str, show))
        known = (n for t in _terms(fits) for n in (t.name, *variables_of(t), *inputs_of(t)))
        require_known("show", show, known, "variables")
    for fit in fits:
        terms = (own for own in _terms([fit]) if is_shown(own, variables_of(own), show))
        if (rows := sum(1 if parts_of(t)[0].curve else width(t) for t in terms)) > _MOST_ROWS:
            cause = f"A table is limited to {_MOST_ROWS:,} rows, and this one would have {rows:,}. "
            raise InputError(cause + Message("Choose some of its variables with `show=`."))
    return show


def _values(at: dict[str, Any], fits: list[Regression]) -> dict[str, list[float]]:
    """One set for each curve, so that the models' rows line up."""
    schemas = [(fit, fit.estimates.model.schema) for fit in fits]
    numbers = (n.name for fit, own in schemas for n in own.numbers if curve_terms(fit, n.name))
    require_known("at", at, numbers, "numbers that have a term in a formula")
    found: dict[str, list[float]] = {}
    for fit in reversed(fits):
        found |= usual_values(fit)
    for name, given in at.items():
        values = list(given) if np.iterable(given) else [given]
        is_sound = all(is_number(own, -np.inf) and np.isfinite(own) for own in values)
        is_sound = is_sound and 2 <= len(set(values)) == len(values) <= _MOST_VALUES
        require(is_sound, "at", given, "2 to 100 different numbers, with the reference first")
        found[name] = list(map(float, values))
    return found


def _units(per: dict[str, Any], fits: list[Regression], curves: Iterable[str]) -> dict[str, float]:
    for name in per.keys() & curves:
        template = "{!r} is shown at several values, so it takes no `per`. Choose them with `at`."
        raise InputError(Message(template, name))
    parts = (part for term in _terms(fits) for part in parts_of(term))
    plain = (p for p in parts if p.reference is None and not p.curve and p.contrasts == "treatment")
    require_known("per", per, (own.label for own in plain), "numbers")
    for unit in per.values():
        require(is_number(unit, 0) and 0 < unit < np.inf, "per", unit, "a number above 0")
    return {name: float(unit) for name, unit in per.items()}
