"""The job's additive models, `smooth=True` and `bins=True`, and the advice to try one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ogive.data.table import Table
from ogive.errors import InputError, Message, Option
from ogive.fitting.batches import features_of
from ogive.fitting.dataset import read_dataset
from ogive.fitting.reading import Reader
from ogive.fitting.settings import Settings
from ogive.job import inputs
from ogive.job.loading import Loaded
from ogive.job.options import Options
from ogive.model.model import Model
from ogive.selection.assessment import Assessment
from ogive.selection.bends import unexplained_share
from ogive.selection.folds import Fold, thinned
from ogive.selection.outlier_rows import NO_OUTLIERS, find_outlier_rows
from ogive.selection.refits import Refitted

_DIRECTIONS = {"up": 1, "1": 1, "+1": 1, "down": -1, "-1": -1}
_TRIAL_ROWS, _TRIAL_VALUES, _MOST_COLUMNS, _MOST_OUTPUTS = 12_000, 300_000, 200, 10
# A trial can take as long as the straight fit, so a screen must first promise this share of the
# loss. It is half of the least gain that is worth a note, since bins catch only part of a curve.
_WORTH_A_TRIAL = 0.01


def additive_fit(options: Options, loaded: Loaded, settings: Settings) -> Assessment:
    from ogive.smoothing.additive.fit import fit_additive
    from ogive.smoothing.additive.structure import Structure
    from ogive.smoothing.additive.tuning import MOST_PAIRS

    asked: dict[str, Any] = {"bins": options.bins}
    if options.monotone:
        asked["monotone"] = _directions(options.monotone, loaded)
    if options.interactions:
        pairs = _interactions(options.interactions, loaded)
        asked["interactions"] = MOST_PAIRS if pairs == "auto" else pairs  # with bins too
    structure, scheme = Structure(**asked), loaded.scheme
    if options.test is not None:  # there is no penalty for folds to choose
        scheme = replace(scheme, count=0)
    reader = Reader(loaded.family, settings.encoding, repeats=True)
    dataset = replace(read_dataset(loaded.data, reader), target=loaded.target)
    fit = fit_additive(dataset.stored() if scheme.count else dataset, settings, structure)
    found = Refitted.of(fit.problem, fit.model, fit.warning)
    found.C, found.history = None, fit.history
    found.stated = _facts(fit.model, asked.get("monotone", {}))

    def refit(fold: Fold) -> tuple[Model, Warning | None]:
        own = fit_additive(fold.train, settings, structure)
        return own.model, own.warning

    found.hold_out(
        scheme, refit, find_outlier_rows(fit.problem) if loaded.has_outliers else NO_OUTLIERS
    )
    return found


def _predictor(given: str | int, option: str, loaded: Loaded) -> str:
    name = inputs.column(given, loaded.names)
    if loaded.preprocessor is None or name not in loaded.preprocessor.predictors:
        why = Message(" It is {}.", loaded.set_aside[name]) if name in loaded.set_aside else ""
        raise InputError(
            Message("{} names {!r}, which is not a predictor.", Option(option), name) + why
        )
    return name


def _directions(given: Mapping[str, Any], loaded: Loaded) -> dict[str, int]:
    pairs: list[Sequence[str]] = []
    for column, value in given.items():
        if "=" in column and column not in loaded.names:  # as in a=up,b=down
            pairs += [own.rpartition("=")[::2] for own in f"{column}={value}".split(",")]
        else:
            pairs.append((column, str(value)))
    directions: dict[str, int] = {}
    for column, word in pairs:
        if (direction := _DIRECTIONS.get(word.strip().lower().removesuffix(".0"))) is None:
            raise InputError(Message("`monotone` takes up or down, and not {!r}.", word))
        if directions.setdefault(_predictor(column, "monotone", loaded), direction) != direction:
            raise InputError(Message("`monotone` has {!r} both up and down. Keep one.", column))
    return directions


def _interactions(given: Any, loaded: Loaded) -> Any:
    """The word auto, a count, or pairs that are written a:b or given as two names."""
    if len(given) == 1 and not isinstance(given[0], list | tuple):
        if (word := str(given[0])) == "auto" or word.isdecimal():
            return word if word == "auto" else int(word)
    pairs = []
    for own in given:
        is_pair = isinstance(own, list | tuple)
        pairs += [own] if is_pair else [text.split(":") for text in str(own).split(",")]
    if odd := [pair for pair in pairs if len(pair) != 2]:
        template = "`interactions` takes auto, a count, or pairs such as age:income, and not {!r}."
        raise InputError(Message(template, ":".join(map(str, odd[0]))))
    return [tuple(_predictor(name, "interactions", loaded) for name in pair) for pair in pairs]


def _facts(model: Model, directions: dict[str, int]) -> dict[str, str]:
    shapes = [shape for shape, _ in model.schema.shapes]
    facts = {"Pairs": f"{sum(len(shape.axes) == 2 for shape in shapes):,}"}
    if directions:
        words = (f"{name} {'up' if sign > 0 else 'down'}" for name, sign in directions.items())
        facts["Monotone"] = ", ".join(words)
    return facts


def gain_from_smoothing(found: Assessment) -> float:
    """The share of the loss that `smooth=True` would clearly save, where it could be used."""
    problem, model = found.problem, found.model
    settings, encoding = problem.settings, problem.settings.encoding
    is_straight = encoding.degree == 1 and not (encoding.formula or encoding.text or model.layers)
    is_usual = settings.fit_intercept and settings.multi_class == "multinomial"
    if found.regression or isinstance(found, Refitted) or not (is_straight and is_usual):
        return 0.0
    if found.scheme is None or not isinstance(problem.sample.X, Table) or settings.is_bounded:
        return 0.0
    columns = problem.schema.n_inputs
    if columns > _MOST_COLUMNS or problem.outputs > _MOST_OUTPUTS:
        return 0.0
    rows = thinned(problem.sample, min(_TRIAL_ROWS, _TRIAL_VALUES // columns))
    if found.outliers.found:
        rows = rows[found.outliers.inliers(rows).nonzero()[0]]
    z = model.linear_predictor(features_of(model.schema, rows))
    if not problem.targets.totals.all() or not unexplained_share(rows, z, problem) > _WORTH_A_TRIAL:
        return 0.0
    from ogive.smoothing.additive.outlook import gain_from_curves

    return gain_from_curves(rows, z, problem)
