"""Held-out quality for a statistical fit, or the reason that it has none."""

import math

import numpy as np

from ogive.data.records import Records
from ogive.errors import Either, InputError, Message, Option, listed
from ogive.inference.analysis import FirthFitter
from ogive.inference.dispatch import method_of
from ogive.inference.regression import Regression
from ogive.inference.summary import can_be_scored
from ogive.model.model import Model
from ogive.selection.assessment import Assessment
from ogive.selection.fold_problems import PATH_FITTER
from ogive.selection.folds import Fold
from ogive.selection.outlier_rows import OutlierRows
from ogive.selection.refits import Refitted
from ogive.selection.scheme import Scheme

MOST_SCORED_LEVELS = 100  # of an ordinal outcome. With more, a held-out row's level is often new.
_TEST = Either("rows of your own to write_report", Message("`test=`"))


def assessment_of(fit: Regression, scheme: Scheme, outliers: OutlierRows) -> Assessment:
    request, problem = fit.request, fit.fitted.problem
    if request.is_plain:
        make_fitter = FirthFitter if request.firth else PATH_FITTER
        facts = fit.model, fit.history, fit.warning
        plain = Assessment(problem, make_fitter, math.inf, 0.0, *facts, regression=fit)
        plain.cross_validate(scheme, outliers)
        return plain
    found = Refitted.of(problem, fit.model, fit.warning)
    found.regression = fit
    if reason := scheme.count and why_no_folds(fit):
        found.notes.append(Message("There is no held-out quality, since ") + reason)
        return found

    def refit(fold: Fold) -> tuple[Model, Warning | None]:
        assert fold.times is not None
        own = request.on_rows(fit.rows[np.flatnonzero(fold.times)])
        again = method_of(own)(own)
        return again.model, again.warning

    found.hold_out(scheme, refit, outliers)
    if found.held_out is not None and request.formula and request.formula.random:
        found.notes += _of_groups(request.formula.group_columns, scheme)
    return found


def why_no_folds(fit: Regression) -> str | None:
    """The end of a sentence, if folds would make no sense."""
    formula, levels = fit.request.formula, len(fit.model.classes)
    if not can_be_scored(fit.model):
        return "a conditional model only compares the rows of one set, and gives no probabilities."
    if formula and formula.absorbed:
        return Message(
            "absorbed effects are estimated to be removed, and say nothing of a new group. To "
            "score later rows of the same groups, give {}.",
            _TEST,
        )
    if fit.model.family.is_ordered and levels > MOST_SCORED_LEVELS:
        return f"the outcome has {levels:,} levels, and a held-out row's own would often be new."
    if not isinstance(fit.request.data, Records):
        return Message("folds of this model need its rows in memory. Give {}.", _TEST)
    return None


def require_folds(fit: Regression, option: object) -> None:
    """For an option that was given to steer them."""
    if not fit.request.is_plain and (reason := why_no_folds(fit)):
        template = "{} cannot be used here. Leave it out: there are no folds, since "
        raise InputError(Message(template, option) + reason)


def _of_groups(columns: list[str], scheme: Scheme) -> list[str]:
    if scheme.kind == "groups" and scheme.column in columns:
        return [f"Each held-out {scheme.column!r} was new to its fold, and so had an effect of 0."]
    note = f"The held-out rows were predicted with the known effects of their {listed(columns)}."
    advice = Message(" For the quality on new groups, add {}.", Option("groups", columns[0]))
    return [note + advice if scheme.by_content else note]  # only the job has that option
