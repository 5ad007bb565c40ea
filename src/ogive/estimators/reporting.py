"""`write_report`."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np

from ogive.data import frames
from ogive.data.records import Records
from ogive.data.table import Table
from ogive.data.threads import computing
from ogive.errors import ConvergenceWarning, InputError, message_of
from ogive.estimators.gam_report import assess_additive
from ogive.estimators.shared import Estimator, generator
from ogive.features.schema import Schema
from ogive.fitting.dataset import Dataset, read_dataset
from ogive.fitting.network import NetworkFitter
from ogive.fitting.problem import Problem
from ogive.fitting.reading import Reader, as_column
from ogive.inference.regression import Regression
from ogive.inference.summary import can_be_scored
from ogive.selection.assessment import Assessment, describe_columns, predictions_on
from ogive.selection.fold_problems import PATH_FITTER
from ogive.selection.outlier_rows import OutlierRows, find_outlier_rows
from ogive.selection.scheme import Scheme


def write_report(
    fitted: Any,
    path: str | PathLike[str],
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    groups: Any = None,
) -> None:
    """Write the HTML report on a result of `logistic` or `linear`, or on a fitted estimator.

    If X and y are the training data, the quality comes from refitting on folds of them. Any other
    rows are scored as a test set. A statistical fit needs neither, as it refers to its data, and
    its folds keep its clusters whole.

    Parameters
    ----------
    fitted : fitted estimator, or a result of `logistic` or `linear`
    path : str or path
        The file to write. The page holds its own figures, which need matplotlib.
    X, y, sample_weight, offset
        As in `fit`. Leave out y if the formula names the outcome.
    groups : column or array, optional
        With an estimator's training data, the rows that must lie in one fold.

    Raises
    ------
    InputError
        If the fit had weights, an offset or groups that are not given here, or several targets.

    Examples
    --------
    >>> from pathlib import Path
    >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
    >>> ogive.write_report(ogive.LogisticRegression().fit(X, y), "report.html", X, y)
    >>> Path("report.html").exists()
    True
    """
    from ogive.report.page import write_page

    given = Records(frames.collected(X), y, sample_weight, offset, groups)
    if X is None and any(value is not None for value in given.beside):
        raise InputError("y, weights, offset and groups belong to the rows of an X. Give X too.")
    with computing():
        if isinstance(fitted, Regression):
            found = _of_regression(fitted, given)
        elif isinstance(fitted, Estimator) and X is not None:
            found = _of_estimator(fitted, given)
        else:
            raise InputError(
                "Give a result of ogive.logistic or ogive.linear, or a fitted estimator with its "
                "X and y."
            )
        found.columns = describe_columns(found.problem)
        write_page(found, path)


def assess_regression(fitted: Regression, count: int = 5, seed: int = 0) -> Assessment:
    from ogive.job.assessing import assessment_of

    problem, outliers = fitted.fitted.problem, find_outlier_rows(fitted.fitted.problem)
    found = assessment_of(fitted, _by_groups(Scheme(count=count, seed=seed), problem), outliers)
    _note(found, outliers)
    return found


def _cross_validate(found: Assessment, scheme: Scheme) -> None:
    outliers = find_outlier_rows(found.problem)
    found.cross_validate(_by_groups(scheme, found.problem), outliers)
    _note(found, outliers)


def _by_groups(scheme: Scheme, problem: Problem) -> Scheme:
    return scheme if problem.sample.group is None else replace(scheme, kind="groups")


def _note(found: Assessment, outliers: OutlierRows) -> None:
    if warning := outliers.warning():
        found.notes.append(message_of(warning))


def _of_regression(fitted: Regression, given: Records) -> Assessment:
    if given.group is not None:
        raise InputError("A statistical fit's groups are its clusters. Fit it with cluster=.")
    found = assess_regression(fitted)
    if given.X is None:
        return found
    problem, model = found.problem, found.model
    if not can_be_scored(model):
        raise InputError("A conditional model gives no probabilities to score. Leave out X.")
    _require_offset(problem.sample.offset is not None, given)
    reader = replace(problem.dataset.reader, repeats=False, matrix=None)
    cohort = _read(given, reader, model.schema)
    own, other = (predictions_on(model, rows) for rows in (problem.dataset, cohort))
    # The training rows in any order have the same losses, whatever their weights.
    if len(own.y) != len(other.y) or not np.allclose(np.sort(own.losses), np.sort(other.losses)):
        found.held_out, found.test = other, f"of {cohort.sum(len):,} rows"
        if dropped := cohort.n_given - cohort.sum(len):
            found.notes.append(f"{dropped:,} rows of the test set lack a value, and were left out.")
    return found


def _of_estimator(fitted: Any, given: Records) -> Assessment:
    model, settings, trained = fitted.model_, fitted._chosen, fitted._trained_on
    if not model.family.has_classes and len(model.coef) > 1:
        raise InputError("A report covers one target. Fit each on its own.")
    _require_offset(trained["offset"], given)
    named = trained["groups"]
    if given.group is None and frames.is_frame(given.X) and named in frames.column_names(given.X):
        given = replace(given, group=named) if isinstance(named, str) else given
    dataset = _read(given, Reader(fitted._family, settings.encoding, repeats=True), model.schema)
    if model.schema.shapes:
        return assess_additive(fitted, dataset, given)
    problem = Problem(dataset, settings, schema=model.schema)
    make_fitter, C = PATH_FITTER, settings.C
    if model.layers:
        sizes = [weights.shape[1] for weights, _ in model.layers]
        make_fitter, C = partial(_network, sizes, generator(fitted.random_state)), fitted.C
    warning = None if fitted.converged_ else ConvergenceWarning("The fit did not converge.")
    found = Assessment(problem, make_fitter, C, settings.l1_ratio, model, fitted.history_, warning)
    alike = problem.n_rows == trained["rows"]
    if alike and trained["sample_weight"] and given.weight is None:
        raise InputError("The estimator was fitted with sample_weight, so give that here too.")
    if alike and _has_the_same_cost(fitted, found):
        if named and given.group is None:
            raise InputError("The estimator was fitted with groups, so give groups= here too.")
        _cross_validate(found, Scheme(column=given.group if isinstance(given.group, str) else None))
    elif given.group is not None and given.group is not named:
        raise InputError(
            "These are not the rows and weights that the estimator was fitted on, so they are a "
            "test set, which has no folds. Leave out groups."
        )
    else:
        found.held_out, found.test = predictions_on(model, dataset), f"of {problem.n_rows:,} rows"
        found.n_rows = trained["rows"]
    return found


def _network(sizes: Any, rng: Any, problem: Problem) -> NetworkFitter:
    return NetworkFitter(sizes, deepcopy(rng), problem)


def _has_the_same_cost(fitted: Any, found: Assessment) -> bool:
    """Whether fitting these rows repeats the fit. Where that cannot be tried, they are taken as
    the training rows, since folds never flatter a model."""
    is_network, settings = bool(found.model.layers), found.problem.settings
    is_random = is_network and not isinstance(fitted.random_state, Integral | None)
    if is_random or not getattr(fitted, "refit", True):
        return True
    # Rounding decides where a network ends, but not where it starts.
    settings, step = (replace(settings, max_iter=0), 0) if is_network else (settings, -1)
    again = found.make_fitter(Problem(found.problem.dataset, settings)).fit(found.C, found.l1_ratio)
    allowed = (1e-6 + settings.tol**2) * again.history[step] + 1e-9 * again.history[0]
    return abs(again.history[step] - found.history[step]) <= allowed


def _require_offset(needed: bool, given: Records) -> None:
    if needed and given.offset is None:
        raise InputError("The fit had an offset, so give offset= here too, or offset=0 for none.")


def _read(given: Records, reader: Reader, schema: Schema) -> Dataset:
    """With the columns as the model has them."""
    formula = reader.encoding.formula
    if formula is None or not formula.outcomes:
        if given.y is None:
            raise InputError("X needs its y. Give the outcome, or the name of its column.")
    elif given.y is not None:
        given = _with_outcome(given, formula)
    dataset = read_dataset(given, reader)
    dataset = dataset.map(partial(_model_inputs, schema, dataset.input_names))
    return replace(dataset, n_inputs=schema.n_inputs, input_names=schema.input_names)


def _with_outcome(given: Records, formula: Any) -> Records:
    """y in the column from which the formula reads it."""
    name = formula.outcome_name
    if isinstance(given.y, str) and given.y == name:
        return replace(given, y=None)
    if formula.outcome_inputs != [name] or frames.is_partitioned(given.X):
        raise InputError(f"The formula takes its outcome, {name}, from X. Leave out y.")
    table = frames.required_table(given.X, [*formula.inputs, *given.named])
    y = table.column(given.y) if isinstance(given.y, str) else as_column(given.y, table.n_rows, "y")
    return replace(given, X=replace(table, columns=table.columns | {name: y}), y=None)


def _model_inputs(schema: Schema, names: tuple[str, ...] | None, records: Records) -> Records:
    X = records.X
    if schema.picture is not None or (isinstance(X, Table) and schema.input_names is None):
        return records
    if names is not None and names != schema.input_names and not isinstance(X, Table):
        X = frames.table_of_array(X, names)
    return replace(records, X=schema.read(X))
