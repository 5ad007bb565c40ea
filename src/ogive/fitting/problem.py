"""The first step of a fit: from the user's rows to a problem. `Fitter` takes the second."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import numpy as np

from ogive.data.arrays import SMALLEST
from ogive.data.batch import Batch
from ogive.data.blocks.block import Block
from ogive.data.records import Records
from ogive.data.sources.partitions import PartitionedSource, Partitions
from ogive.data.sources.source import MemorySource, Source
from ogive.errors import InputError
from ogive.families import Family
from ogive.features.mistyped import check_factors
from ogive.features.schema import Schema
from ogive.fitting.batches import (
    column_moments,
    encode_records,
    explain_records,
    for_fold,
    for_one_output,
    with_fold,
)
from ogive.fitting.convergence import refuse_vanishing
from ogive.fitting.dataset import Dataset, read_dataset
from ogive.fitting.learning import first_pass, table_schema
from ogive.fitting.means import feature_means
from ogive.fitting.penalties import Penalties
from ogive.fitting.reading import Reader
from ogive.fitting.scaling import fold_scales, without_rare_indicators
from ogive.fitting.settings import Settings
from ogive.fitting.targets import learn_targets
from ogive.model.drift import Profile
from ogive.model.model import Model
from ogive.objective.objective import Objective
from ogive.penalties.penalty import Penalty
from ogive.solvers import tuning
from ogive.types import Array

# The intercept of a class that has no weight. Its exponential is exactly zero.
ABSENT_INTERCEPT = -1000.0
# Rows from which a fold fills gaps with the whole data's means, so that it needs no design of its
# own. The gaps' indicators make up the difference, which is about 1/√(4·rows) of a deviation.
_SHARED_FILLS_FROM = 20_000
_SHORT_FIT = 4  # passes: a tall fit needs no more, and would not repay a copy of its design on disk


class Problem:
    """A dataset made ready to fit: its objectives with no penalty, and the model for any θ."""

    _dealt: tuple[Partitions, Partitions] | None = None  # what `_batches_with_folds` last made
    has_means = True  # whether its models keep the features' averages

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        whole: Problem | None = None,
        schema: Schema | None = None,
    ) -> None:
        """`whole` may have the same rows under other weights, and a design that can be shared.
        `schema` is that of a model already fitted."""
        self.dataset, self.settings = dataset, settings
        known = None
        if whole and (fold := dataset.fold):
            known = whole.sample.only(fold.trains(fold.sampled))
        statistics, sample = first_pass(dataset, settings.encoding, known)
        reader, columns = dataset.reader, statistics.columns
        self.sample: Records = sample
        self.n_rows = statistics.n_rows
        self.targets = targets = learn_targets(statistics.outcomes, reader.shares, settings)
        n_classes = len(targets.classes)
        self.family = settings.family_for(reader.family, n_classes, reader.shares)
        # How many linear predictors a row has.
        count = n_classes if targets.mean is None else len(targets.mean)
        self.outputs = 1 if n_classes == 2 or self.family.is_ordered else count
        if schema is None and columns is not None:
            schema = table_schema(dataset, settings, columns, sample)
            if whole is None:
                check_factors(schema, sample.X, settings.encoding)
            elif whole._lends_fills_to(schema):
                schema = replace(schema, numbers=whole.schema.numbers)
        names, picture = dataset.input_names, dataset.picture
        self.schema: Schema = schema or Schema(dataset.n_inputs, names, picture=picture)
        self.profile = None if whole else Profile.of(self.schema, sample.X, sample.weight)
        self.is_complete = not (columns and any(own.missing for own in columns.numbers.values()))
        self._encode = partial(encode_records, self.schema, self.outputs)
        self.encoder = partial(self._encode, targets, settings.fit_intercept)
        self.source = self._source(self.encoder) if whole is None else self._fold_source(whole)
        example = self.source.example
        wants_means = self.has_means and not whole
        self.means = feature_means(self.schema, sample, example, columns) if wants_means else None
        scale = self.scales if settings.standardize else None
        if whole and scale is not None:
            scale = fold_scales(scale, self.schema, whole.scales, whole.schema)
        self.penalties = Penalties(settings, self.schema, scale)

    def _source(self, encode: Callable[..., Batch], stores_after: int = _SHORT_FIT) -> Source:
        batch, parts = encode(self.sample), self.dataset.parts
        if isinstance(parts, Records):
            # Such a fit loads Numba for its sweeps, so its passes may as well be kernels too.
            size = batch.block.width * (self.outputs if self.family.outputs_are_coupled else 1)
            if self.settings.l1_ratio and size >= tuning.SWEEP_FROM and batch.block.threaded:
                batch.block.compiled = True
            return MemorySource(batch)
        parts = parts.map(_like(batch.block, encode), keep=True).stored(stores_after)
        return PartitionedSource(parts, batch, self.n_rows)

    def _lends_fills_to(self, fold: Schema) -> bool:
        encoding = self.settings.encoding
        is_linear = encoding.degree == 1 and encoding.formula is None
        is_large = self.n_rows >= _SHARED_FILLS_FROM
        return not self.is_complete and is_linear and is_large and fold.encodes_like(self.schema)

    def _fold_source(self, whole: Problem) -> Source:
        shared, fold = whole.source, self.dataset.fold
        if self._has_design_of(whole):
            y, weight = self.targets.encode(self.sample)
            if isinstance(shared, MemorySource):
                return MemorySource(replace(shared.batch, y=y, weight=weight))
            if isinstance(shared, PartitionedSource) and fold:
                parts = whole._batches_with_folds(fold.dealt).map(partial(for_fold, fold.trains))
                return PartitionedSource(parts, replace(shared.kept, weight=weight), self.n_rows)
        source = self._source(self.encoder, stores_after=0)
        # Sparse rows are cheap to copy once, and no pass need then visit those held out.
        is_sparse = source.in_memory and source.example.is_sparse
        return source.transformed(Batch.counted) if is_sparse else source

    def _batches_with_folds(self, dealt: Partitions) -> Partitions:
        """The parts are encoded once for every fold, and for this problem's own passes too."""
        source = self.source
        assert isinstance(source, PartitionedSource)
        if self._dealt is None or self._dealt[0] is not dealt:
            encode = partial(with_fold, _like(source.example, self.encoder))
            self._dealt = dealt, dealt.map(encode, keep=True).stored()
            source.batches = self._dealt[1].map(itemgetter(0))
        return self._dealt[1]

    def _has_design_of(self, whole: Problem) -> bool:
        if not (self.targets.totals.all() and whole.targets.totals.all()):
            return False
        fills_alike = whole.is_complete or self.schema.numbers == whole.schema.numbers
        same_rows = self.sample.X is whole.sample.X
        return fills_alike and same_rows and self.schema.encodes_like(whole.schema)

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """Each column's mean and standard deviation, or 0 and 1 for levels and words."""
        source, q = self.source, self.schema.n_numeric
        if self.targets.factors is not None or not self.settings.fit_intercept:
            source = self._source(partial(self._encode, replace(self.targets, factors=None), True))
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

    @cached_property
    def scales(self) -> Array:
        """The unit of each column in a standardised penalty."""
        mean, scale = self.moments
        return scale if self.is_complete else without_rare_indicators(mean, scale, self.schema)

    @property
    def spreads(self) -> Array:
        """The standard deviations, in the coefficients' order."""
        return self.moments[1][np.argsort(self.schema.order)]

    def explain_bad_values(self) -> None:
        self.dataset.sum(partial(explain_records, self.schema))

    @cached_property
    def joint(self) -> Objective:
        """One objective for all the outputs, with no penalty."""
        mean, totals = self.targets.mean, self.targets.totals
        mean = totals[totals > 0] if mean is None else mean
        return self._objective(self.source, min(self.outputs, len(mean)), mean, slice(None))

    @cached_property
    def apart(self) -> list[Objective]:
        """An objective for each output where they are fitted apart, or else the joint one."""
        if self.outputs == 1 or self.family.outputs_are_coupled:
            return [self.joint]
        mean, totals = self.targets.mean, self.targets.totals[self.targets.totals > 0]
        means = np.column_stack([totals.sum() - totals, totals]) if mean is None else mean[:, None]
        views = (partial(for_one_output, k, mean is None) for k in range(len(means)))
        sources = map(self.source.transformed, views)
        return [self._objective(source, 1, means[k], [k]) for k, source in enumerate(sources)]

    def _objective(self, source: Source, outputs: int, mean: Array, which: Any) -> Objective:
        """It starts from the best constant for `mean`: the targets' means, or classes' weights."""
        block, unit = source.example, 1.0
        loss, origin = self.family.loss(outputs, block.compiled), np.zeros((outputs, block.width))
        origin[:, 0] = block.constant * loss.link(mean)
        if block.constant and source.has_offsets:
            offset = np.median(np.asarray(source.sample(200).offset), axis=1)
            origin[:, 0] -= offset - offset.mean() * loss.sums_to_zero
        if self.targets.spread is not None:
            spread = self.targets.spread[which]
            size = np.maximum(spread, np.abs(mean))
            if ((size > 0) & (size < SMALLEST)).any():
                raise InputError(f"The values of y are under {SMALLEST:g}. Use larger units.")
            unit = float(np.maximum(spread, 1e-9 * np.abs(mean)).min()) or 1.0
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
        if self.family.outputs_are_coupled:
            intercept -= intercept.mean()
        return self.model_of(coef, intercept)

    def model_of(self, coef: Array, intercept: Array, layers: tuple[Any, ...] = ()) -> Model:
        """A class without weight, which has no output in θ, is given a probability of zero."""
        stack = [(coef, intercept), *layers]
        if len(stack[-1][0]) < self.outputs:
            present = self.targets.totals > 0
            weights = np.zeros((self.outputs, stack[-1][0].shape[1]))
            biases = np.full(self.outputs, ABSENT_INTERCEPT)
            weights[present], biases[present] = stack[-1]
            stack[-1] = weights, biases
        (coef, intercept), *later = stack
        rest = self.targets.classes, self.settings.cut, tuple(later), self.dataset.target
        files = getattr(self.dataset.parts, "conventions", None)  # which only a scan has
        about = {"files": files} if files else {}
        training: dict[str, Any] = {"profile": self.profile, "means": self.means}
        return Model(self.family, self.schema, coef, intercept, *rest, about, **training)

    def theta(self, model: Model | None) -> Array | None:
        """A warm start, if the model has this problem's shape."""
        block = self.source.example
        if model is None or model.coef.shape != (self.joint.loss.outputs, block.width - 1):
            return None
        coef = model.coef[:, self.schema.order]
        theta = np.column_stack([block.constant * (model.intercept + coef @ block.centre), coef])
        smooth = not (self.settings.l1_ratio or self.settings.is_bounded)
        return theta - theta.mean(axis=0) if self.family.outputs_are_coupled and smooth else theta


def _like(example: Block, encode: Callable[..., Batch]) -> Callable[[Records], Batch]:
    """For parts whose centre and storage are to be the example's."""
    return partial(encode, like=example.rows(np.arange(1)))


def problem_of(given: Records, family: Family, settings: Settings) -> Problem:
    """The first step of a fit, with weights that count repeated rows."""
    return Problem(read_dataset(given, Reader(family, settings.encoding, repeats=True)), settings)
