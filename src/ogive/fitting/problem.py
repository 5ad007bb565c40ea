"""A dataset made ready to fit: its objectives at any penalty, and the model for any θ."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ogive.checks import require
from ogive.data.arrays import SMALLEST
from ogive.data.batch import Batch
from ogive.data.records import Records
from ogive.data.sources.source import MemorySource, Source
from ogive.errors import InputError
from ogive.families import FAMILIES, GAUSSIAN, LOGIT, Family
from ogive.families.gaussian import SquaredLoss
from ogive.families.loss import ModelLoss
from ogive.features.mistyped import check_factors
from ogive.features.schema import Schema
from ogive.fitting.batches import (
    column_moments,
    encode_records,
    explain_records,
    for_one_class,
    for_one_target,
)
from ogive.fitting.convergence import refuse_vanishing
from ogive.fitting.dataset import Dataset, read_dataset
from ogive.fitting.learning import schema_of, take_census
from ogive.fitting.penalties import Penalties
from ogive.fitting.reading import NUMBERS, Reader
from ogive.fitting.scaling import penalty_scale
from ogive.fitting.settings import Settings
from ogive.fitting.targets import Targets, learn_targets
from ogive.model.drift import Profile
from ogive.model.model import Model
from ogive.objective.objective import Objective
from ogive.penalties.penalty import Penalty
from ogive.types import Array

# The intercept of a class that has no weight. Its exponential is exactly zero.
ABSENT_INTERCEPT = -1000.0


def _refuse_class_options(settings: Settings) -> None:
    for name, default in (
        ("class_weight", None),
        ("multi_class", "multinomial"),
        ("positive", None),
    ):
        value = getattr(settings, name)
        require(value == default, name, value, "left out of a linear model, which has no classes")


def _family_of(task: str, n_classes: int, settings: Settings) -> Family:
    if n_classes == 2:
        return FAMILIES[LOGIT.kind, settings.link]
    if settings.cut != 0.5:
        raise InputError("A threshold or costs need a target with two classes. Leave them out.")
    if settings.link != LOGIT.link:
        raise InputError(f"The {settings.link} link needs a target with two classes. Leave it out.")
    return GAUSSIAN if task == NUMBERS else FAMILIES[settings.multi_class, settings.link]


class Problem:
    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        whole: "Problem | None" = None,
        schema: Schema | None = None,
    ) -> None:
        """`whole` may have the same rows under other weights, and a design that can be shared.
        `schema` is that of a model already fitted."""
        self.dataset, self.settings = dataset, settings
        if dataset.task == NUMBERS:
            _refuse_class_options(settings)
        census, self.sample, self.n_rows = dataset.first_pass(
            partial(take_census, settings.encoding)
        )
        self.targets = learn_targets(census.tallies, dataset.task, settings)
        self.schema = schema or schema_of(dataset, settings, census.survey, self.sample)
        if not (schema or whole):
            check_factors(self.schema, self.sample.X, settings.encoding)
        self.profile = None if whole else Profile.of(self.schema, self.sample.X, self.sample.weight)
        self.family = _family_of(dataset.task, len(self.targets.classes), settings)
        self.kind = self.family.kind
        self.encoder = self._encoder(self.targets, settings.fit_intercept)
        numbers = census.survey.numbers.values() if census.survey else ()
        self.is_complete = not any(number.missing for number in numbers)
        self.source = self._shared_source(whole) or dataset.source(
            self.encoder, self.sample, self.n_rows
        )
        self.penalties = Penalties(settings, self.schema, penalty_scale(self, whole))

    def _shared_source(self, whole: "Problem | None") -> Source | None:
        if whole is None or not isinstance(whole.source, MemorySource) or not whole.is_complete:
            return None
        same = self.sample.X is whole.sample.X and self.schema.encodes_like(whole.schema)
        if not (same and self.targets.totals.all() and whole.targets.totals.all()):
            return None
        y, weight = self.targets.encode(self.sample)
        return MemorySource(replace(whole.source.batch, y=y, weight=weight))

    @property
    def outputs(self) -> int:
        """How many margins a row has."""
        if self.kind == "binomial":
            return 1
        return len(self.targets.classes if self.targets.mean is None else self.targets.mean)

    def _encoder(self, targets: Targets, intercept: bool) -> Callable[..., Batch]:
        return partial(encode_records, self.schema, targets, intercept, self.outputs)

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """Each column's mean and standard deviation, or 0 and 1 for levels and words."""
        source, q = self.source, self.schema.n_numeric
        if self.targets.factors is not None or not self.settings.fit_intercept:
            encoder = self._encoder(replace(self.targets, factors=None), True)
            source = self.dataset.source(encoder, self.sample, self.n_rows)
        sums = source.sum(column_moments)[:, 0]
        if not np.isfinite(sums).all():
            self.explain_bad_values()
        mean, squares = sums[:, 1:] / sums[0, 0]
        if self.settings.standardize:
            refuse_vanishing(source, np.flatnonzero(squares[:q] < SMALLEST**2), self.schema)
        variance = squares - mean**2
        scale = np.sqrt(np.where(variance > 1e-13 * squares, variance, 1.0))
        mean += source.example.centre
        mean[q:], scale[q:] = 0.0, 1.0
        return mean, scale

    @property
    def spreads(self) -> Array:
        """The standard deviations, in the coefficients' order."""
        return self.moments[1][np.argsort(self.schema.order)]

    def explain_bad_values(self) -> None:
        self.dataset.sum(partial(explain_records, self.schema))

    @cached_property
    def joint(self) -> Objective:
        """One objective for all the outputs, with no penalty."""
        targets = self.targets
        if self.kind == "linear":
            assert targets.mean is not None
            return self._objective(
                self.source, SquaredLoss(len(targets.mean)), targets.mean, slice(None)
            )
        totals = targets.totals[targets.totals > 0]
        return self._objective(
            self.source, self._loss(1 if self.kind == "binomial" else len(totals)), totals
        )

    @cached_property
    def apart(self) -> list[Objective]:
        """An objective for each output where they are fitted apart, or else the joint one."""
        targets, outputs = self.targets, range(self.joint.loss.outputs)
        if self.kind == "ovr":
            totals = targets.totals[targets.totals > 0]
            shares = np.column_stack([totals.sum() - totals, totals])
            return [
                self._objective(
                    self.source.transformed(partial(for_one_class, k)), self._loss(1), shares[k]
                )
                for k in outputs
            ]
        if self.kind != "linear" or len(outputs) == 1:
            return [self.joint]
        assert targets.mean is not None
        return [
            self._objective(
                self.source.transformed(partial(for_one_target, k)),
                SquaredLoss(),
                targets.mean[[k]],
                [k],
            )
            for k in outputs
        ]

    def _loss(self, outputs: int) -> ModelLoss:
        return self.family.loss(outputs, self.source.example.compiled)

    def _objective(
        self, source: Source, loss: ModelLoss, mean: Array, outputs: Any = None
    ) -> Objective:
        block, unit = source.example, 1.0
        origin = np.zeros((loss.outputs, block.width))
        origin[:, 0] = block.constant * loss.link(mean)
        if block.constant and (offset := source.some_offsets()) is not None:
            origin[:, 0] -= offset - offset.mean() * loss.sums_to_zero
        if self.targets.spread is not None:
            size = np.maximum(self.targets.spread[outputs], np.abs(mean))
            if ((size > 0) & (size < SMALLEST)).any():
                raise InputError(f"The values of y are under {SMALLEST:g}. Use larger units.")
            unit = float(np.maximum(self.targets.spread[outputs], 1e-9 * np.abs(mean)).min()) or 1.0
        penalty = Penalty.ridge(0.0, block.width, block.constant)
        return Objective(source, loss, penalty, float(self.targets.totals.sum()), origin, unit=unit)

    def coefficients(self, theta: Array) -> tuple[Array, Array]:
        """θ as coefficients in the schema's order, and intercepts for uncentred columns."""
        block, coef = self.source.example, theta[:, 1:].astype(float)
        if self.schema.terms is not None:
            coef[:, self.schema.order] = theta[:, 1:]
        return coef, np.asarray(block.constant * theta[:, 0] - theta[:, 1:] @ block.centre, float)

    def model(self, theta: Array) -> Model:
        coef, intercept = self.coefficients(theta)
        if self.kind == "multinomial":
            intercept -= intercept.mean()
        if not self.targets.totals.all():
            present, some = self.targets.totals > 0, (coef, intercept)
            coef, intercept = (
                np.zeros((len(present), coef.shape[1])),
                np.full(len(present), ABSENT_INTERCEPT),
            )
            coef[present], intercept[present] = some
        return self.model_of(coef, intercept)

    def model_of(self, coef: Array, intercept: Array, layers: tuple[Any, ...] = ()) -> Model:
        rest = self.targets.classes, self.settings.cut, layers, self.dataset.target
        files = getattr(self.dataset.parts, "conventions", None)  # which only a scan has
        about = {"files": files} if files else {}
        return Model(self.family, self.schema, coef, intercept, *rest, about, profile=self.profile)

    def theta(self, model: Model | None) -> Array | None:
        """A warm start, if the model has this problem's shape."""
        block = self.source.example
        if model is None or model.coef.shape != (self.joint.loss.outputs, block.width - 1):
            return None
        coef = model.coef[:, self.schema.order]
        theta = np.column_stack([block.constant * (model.intercept + coef @ block.centre), coef])
        smooth = not (self.settings.l1_ratio or self.settings.is_bounded)
        return theta - theta.mean(axis=0) if self.kind == "multinomial" and smooth else theta


def problem_of(given: Records, family: Family, settings: Settings) -> Problem:
    """The first step of a fit, with weights that count repeated rows."""
    return Problem(read_dataset(given, Reader(family, settings.encoding, repeats=True)), settings)
