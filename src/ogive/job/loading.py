"""Read the job's data, and decide from all its rows what to do with each column."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ogive.data import progress
from ogive.data.memory import release_memory
from ogive.data.records import Records
from ogive.data.sources.partitions import Partitions
from ogive.data.sources.source import spread_rows
from ogive.data.table import Table, join_tables
from ogive.errors import InputError, Message, listed
from ogive.families import FAMILIES, GAUSSIAN, LOGIT, Family
from ogive.families.ordinal import Ordinal
from ogive.features.formula import Formula
from ogive.features.pictures import read_pictures
from ogive.job import anomalies, inputs, screening
from ogive.job.options import READING, Options
from ogive.job.overview import Overview, distinct_values, overview_of
from ogive.job.preprocessing import Preprocessor
from ogive.job.roles import Roles
from ogive.job.sources import Source, rows_of
from ogive.selection.outlier_rows import SAMPLE_ROWS, numbers_in
from ogive.selection.outliers import ColumnOutliers, find_outliers, suspects
from ogive.selection.scheme import Scheme

MAX_CLASSES = 1000
_ENOUGH_BLANKS = 10  # to learn the coefficient of a column's indicator from
_SAMPLE_VALUES = 6_000_000
_FOR_TABLES = (
    *("target", "formula", "drop", "use", "categorical", "text", "ngrams", "case", "weights"),
    *("groups", "time", "cluster", "reference", "impute", "stream", "scheduler", "numeric"),
    *("smooth", "bins", "levels", "strata", "subpopulation", "by"),
    *READING,
)


@dataclass
class Loaded:
    data: Records | Partitions
    family: Family  # as the outcome is read. The settings choose the link.
    target: str
    scheme: Scheme
    notes: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # of all the file's columns
    categorical: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    formula: Formula | None = None
    set_aside: dict[str, str] = field(default_factory=dict)
    preprocessor: Preprocessor | None = None
    has_outliers: bool = False  # that are still in the data
    conventions: dict[str, Any] = field(default_factory=dict)  # of the files


def load(source: Source, options: Options, resources: ExitStack) -> Loaded:
    scheme = Scheme("random", options.folds, options.seed, by_content=True)
    if source.has_pictures:
        if not source.is_folder:
            raise InputError(
                "To fit on pictures, give a folder that has a subfolder for each class."
            )
        amounts = ["task"] * (options.task in ("linear", "ordinal"))
        options.refuse([*_FOR_TABLES, *amounts, "keep_outliers"], "a folder of pictures")
        pictures = Records(*read_pictures(source.name, options.picture_size))
        return Loaded(pictures, LOGIT, "the folder", scheme)
    options.refuse(["picture_size"], "data that is not pictures")
    if not source.is_svmlight:
        loaded = _load_table(source, options, resources)
        release_memory()  # of the rows and the columns that were set aside
        return loaded
    options.refuse([*_FOR_TABLES, *["task"] * (options.task == "ordinal")], "an svmlight file")
    X, y = source.read_svmlight()
    labels = Overview(len(y), {}, [], len(y), distinct_values(y), False, y.dtype.kind == "f")
    notes: list[str] = []
    family = LOGIT if options.firth else _family(options.task, labels, "the label", notes)
    return Loaded(Records(X, y), family, "the label", scheme, notes)


def _family(task: str | None, overview: Overview, name: str, notes: list[str]) -> Family:
    assert overview.outcomes is not None
    count, numbers = overview.outcomes.n_distinct, not overview.outcome_is_levels
    many = count > anomalies.MOST_NUMBERED_CLASSES or (
        count > 2 and (overview.has_fractions or 2 * count > overview.n_labelled)
    )
    if task == "linear" or (task is None and many and numbers):
        return GAUSSIAN
    if count > MAX_CLASSES:
        about = "" if overview.outcomes.is_complete else "about "
        raise InputError(
            f"{name!r} has {about}{count:,} classes, and the limit is {MAX_CLASSES:,}. "
            + Message("Is it the right `target`?")
        )
    if task is None and count > 2 and numbers:
        notes.append(
            f"The {count} values of {name!r} are taken as classes. "
            + Message("If they are amounts, add `task='linear'`.")
        )
    return LOGIT


def _load_table(source: Source, options: Options, resources: ExitStack) -> Loaded:
    scan, statistical = source.scan(inputs.file_options(options)), options.is_statistical
    roles = Roles(options, scan.columns)
    coded = roles.coded(options.task)
    scan.options = replace(scan.options, categorical=(*coded, *roles.spare), text=tuple(roles.text))
    prep = Preprocessor(roles.target, roles.outcome, weights=roles.weights, design=roles.design)
    raw = rows_of(scan, [*roles.wanted, *roles.spare], prep, options, resources)
    progress.stage("Looking over the columns")
    add_up = partial(_add_up, raw)
    overview, sample = _look_over(raw, prep, roles)
    _count_unlabelled(roles, overview, scan.options.missing)
    roles.screen(overview, sample, statistical)
    family = _judge_target(roles, overview, prep, sample, options)
    if options.task not in ("linear", "ordinal") and not roles.has_shares:
        roles.notes += anomalies.stray_outcomes(add_up, prep, overview, sample, roles.name, family)
    roles.notes += anomalies.extreme_weight(add_up, prep, overview, sample)
    _check_fold_column(roles, overview, sample)

    blanks_outliers = not (statistical or options.keep_outliers)
    amounts = [] if family.has_classes else roles.outcome
    numbers = [n for n in (*roles.predictors, *amounts) if n not in (*coded, *roles.text)]
    if all(overview.columns[n].is_levels for n in numbers if n in roles.predictors):
        options.refuse(["degree"], "predictors that are all factors or text")
    if options.is_additive:  # a curve is flat beyond its knots, and finds its own spikes
        numbers = [name for name in numbers if name in amounts]
        if not amounts:
            options.refuse(["keep_outliers"], "`smooth` or `bins` for classes, which keep them all")
    centres = _suspects(numbers, overview, sample)
    outliers = find_outliers(add_up, prep.cells, centres, Records(sample), family.has_classes)
    drops_outliers = _drops_outliers(outliers, overview)
    left_out = list(outliers) if drops_outliers else roles.outcome
    roles.notes += _outlier_notes(outliers, sample, left_out, blanks_outliers)
    spelled = dict.fromkeys(
        [
            *roles.predictors,
            *roles.outcome,
            *roles.design.labels,
            *roles.design.by,
            *roles.design.within,
        ]
    )
    factors = [name for name in spelled if name not in roles.text]
    factors = [name for name in factors if overview.columns[name].is_levels]
    if factors and options.case != "keep":
        statistics = add_up(partial(prep.level_statistics, factors))
        prep = replace(prep, spellings=screening.spellings(statistics, options.case))
    classes = ("names" if overview.has_fractions else "integers") if family.has_classes else None
    if family.is_ordered and overview.has_fractions:  # they keep their order as numbers
        classes = None
    prep = replace(prep, predictors=roles.predictors, scheme=roles.scheme, classes=classes)
    prep = replace(prep, target=roles.target, outliers=outliers if blanks_outliers else {})
    prep = replace(prep, drops_outliers=drops_outliers, keeps_case=options.case == "keep")

    data: Any = prep(raw) if isinstance(raw, Records) else raw.map(prep)
    if isinstance(data, Records):
        data = replace(data, X=replace(data.X, movable=True))
    if isinstance(raw, Partitions):
        data.head = prep(raw.head) or raw.sum(partial(_first_rows, prep))[0]
    categorical, text = (
        tuple(n for n in own if n in roles.predictors) for own in (roles.categorical, roles.text)
    )
    loaded = Loaded(
        data, family, roles.name, roles.scheme, roles.notes, scan.columns, categorical, text
    )
    loaded.formula, loaded.preprocessor = roles.formula, prep
    loaded.set_aside = {n: why for n, why in roles.set_aside.items() if n not in roles.predictors}
    loaded.conventions = scan.conventions()
    loaded.has_outliers = bool(outliers) and not blanks_outliers
    return loaded


def _add_up(raw: Records | Partitions, function: Callable[[Records], Any]) -> Any:
    return function(raw) if isinstance(raw, Records) else raw.sum(function)


def _first_rows(prep: Preprocessor, given: Records) -> list[Records]:
    """A few that have an outcome, if the part has any."""
    few = prep(replace(given, X=prep.labelled(prep.table(given))[:10]))
    return [] if few is None else [few]


def _look_over(
    raw: Records | Partitions, prep: Preprocessor, roles: Roles
) -> tuple[Overview, Table]:
    """The sample is taken by place in the file, so it is the same however that is read."""
    names = [name for name in (*roles.wanted, *roles.spare) if name not in roles.text]
    n_rows = raw.X.n_rows if isinstance(raw, Records) else raw.n_rows
    size = min(SAMPLE_ROWS, max(_SAMPLE_VALUES // len(names), 200))
    sampled = np.sort(spread_rows(n_rows, size))
    overview = _add_up(raw, partial(overview_of, prep.table, prep.known_outcome, names, sampled))
    return overview, join_tables(overview.samples)


def _count_unlabelled(roles: Roles, overview: Overview, missing: tuple[str, ...]) -> None:
    unlabelled = overview.n_rows - overview.n_labelled
    cause = Message(" `missing=` blanks {} in the target too.", listed(missing)) if missing else ""
    if overview.outcomes is None:
        raise InputError(f"The column {roles.outcome[0]!r} has no values to learn from." + cause)
    if unlabelled and missing and overview.outcomes.n_distinct == 1:
        raise InputError(
            f"{roles.name!r} has only one value left, and {unlabelled:,} rows have none."
            + cause
            + " If that erased a class, give the class another label in the file."
        )
    if unlabelled:
        roles.notes.append(
            f"{unlabelled:,} rows have no {roles.name!r}, and were left out." + cause
        )


def _judge_target(
    roles: Roles, overview: Overview, prep: Preprocessor, sample: Table, options: Options
) -> Family:
    """Classes or amounts. It notes what the user should know about the target."""
    if roles.has_shares:
        amounts = ["task"] * (options.task in ("linear", "ordinal"))
        options.refuse([*amounts, "balanced", "positive", "baseline"], "cbind()")
    family: Family = LOGIT
    if options.task == "ordinal":  # its levels may be too many to take as classes here
        family = LOGIT if overview.outcome_is_levels else GAUSSIAN
    elif not (roles.has_shares or options.firth):
        family = _family(options.task, overview, roles.name, roles.notes)
    sample = prep.labelled(sample)
    X, y = sample.select(roles.explanatory), prep.known_outcome(sample)
    if leaks := screening.leaking_columns(X, y, family):
        roles.notes.append(
            f"The target is given away by {listed(leaks)}. "
            + Message("If that is not known at the time of a prediction, use `drop=`.")
        )
    return _ordinal(options) if options.task == "ordinal" else family


def _ordinal(options: Options) -> Family:
    levels: Any = options.levels
    if len(levels) == 1:
        levels = tuple(own.strip() for own in str(levels[0]).split(","))
    return replace(FAMILIES[Ordinal.kind, options.link], levels=levels or None)  # type: ignore[call-arg]


def _check_fold_column(roles: Roles, overview: Overview, sample: Table) -> None:
    if (name := roles.scheme.column) is None or name in roles.text:
        return
    facts = overview.columns[name]
    lacking = overview.n_rows - facts.present
    if roles.scheme.kind == "time" and facts.is_levels:
        try:
            sample.numbers(name, "date")
        except InputError:
            fault = f" needs dates or numbers, but {name!r} has text. Write dates as 2024-01-31."
            raise InputError(Message("`time`") + fault) from None
    if roles.scheme.kind == "time" and lacking:
        raise InputError(
            Message("`time` needs a time for every row, ")
            + f"but {lacking:,} rows have no {name!r}. Fill them in, or remove those rows."
        )
    if roles.scheme.kind == "time" and not facts.is_levels:
        anomalies.require_time_order(name, sample)
    if lacking and not roles.design.clusters:
        roles.notes.append(f"{lacking:,} rows have no {name!r}, so each is a group of its own.")


def _suspects(names: list[str], overview: Overview, sample: Table) -> dict[str, float]:
    facts = {
        name: own for name in names if (own := overview.columns[name]).present and not own.is_levels
    }
    if not facts:
        return {}
    values = np.array([numbers_in(sample, name) for name in facts], float).T
    lowest, highest = np.array([(own.lowest, own.highest) for own in facts.values()]).T
    centres = suspects(values, lowest, highest, overview.n_rows)
    return {name: centres[j] for j, name in enumerate(facts) if j in centres}


def _drops_outliers(outliers: dict[str, ColumnOutliers], overview: Overview) -> bool:
    """Whether to leave out the rows, which is best unless they are many.

    Blank cells would give an indicator that is learned from those few rows alone, and that then
    applies to every new row without the value.
    """
    n = overview.n_rows
    blanks = [own.count + n - overview.columns[name].present for name, own in outliers.items()]
    are_few = sum(own.count for own in outliers.values()) <= max(5, overview.n_labelled / 50)
    return are_few and min(blanks, default=0) < _ENOUGH_BLANKS


def _outlier_notes(
    outliers: dict[str, ColumnOutliers], sample: Table, left_out: list[str], blanked: bool
) -> list[str]:
    notes: list[str] = []
    for name, own in outliers.items():
        fate = "Such cells are fitted, and can undo a column's effect. Their rows are not scored."
        if blanked:
            done = "rows were left out" if name in left_out else "cells were taken as missing"
            fate = Message("Such {}. If they are right, add `keep_outliers=True`.", done)
        notes.append(own.described(name, sample.kinds.get(name)) + ". " + fate)
    return notes
