"""From the fit without random terms to the maximum of the marginal likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from ogive.data.batch import Batch
from ogive.errors import InputError
from ogive.families.binomial import Binomial
from ogive.fitting.settings import Settings
from ogive.inference.analysis import Analysis
from ogive.inference.mixed.checks import require_beyond_fixed
from ogive.inference.mixed.design import RandomDesign
from ogive.inference.mixed.gaussian import Gaussian
from ogive.inference.mixed.laplace import Laplace
from ogive.inference.mixed.likelihood import MarginalLikelihood
from ogive.inference.mixed.pieces import Partition
from ogive.inference.mixed.search import NEAR, Search, descend, finish
from ogive.inference.request import Request
from ogive.solvers.result import Control, Status
from ogive.types import Array

_LADDER = 1, 7, 15, 31, 63, 127, 199  # nodes. Each rule is judged by how far the next moves it.
# A rule is too coarse if that move passes both a share of the standard error and a share of the
# estimate, or else a whole standard error. Laplace's is R's default, so it is kept while harmless.
_LAPLACE_SHARES, _QUADRATURE_SHARES = (0.1, 0.02), (0.005, 1e-4)
_ZERO = 3 * NEAR  # of its standard error: how well the search finds an entry of θ at worst
_EXACT = 1e-13  # of the outcome's size: residuals this small are rounding


@dataclass(frozen=True, eq=False)
class Coordinates:
    """The search's β is for orthonormal columns, and a linear model's y for unit residuals."""

    basis: Array  # from β to the plain fit's coefficients
    origin: Array  # the β that was taken from y beforehand
    unit: float = 1.0  # of z
    mean_weight: float = 1.0  # by which precision weights were divided

    def coefficients(self, beta: Array) -> Array:
        return self.unit * self.basis @ (self.origin + beta)

    def directions(self, changes: Array) -> Array:
        return self.unit * self.basis @ changes

    def prior(self, ridge: Array) -> Array:
        """A ridge on the plain fit's coefficients, as `with_prior` takes it."""
        return (np.sqrt(ridge / self.mean_weight)[:, None] * self.basis)[ridge > 0]


@dataclass(frozen=True, eq=False)
class Optimum:
    likelihood: MarginalLikelihood
    search: Search
    coordinates: Coordinates
    is_resolved: bool = True  # false if even the finest quadrature was too coarse

    @property
    def x(self) -> Array:
        return self.search.point.x


def estimate(
    plain: Analysis,
    design: RandomDesign,
    partition: Partition,
    request: Request,
    ridge: Array | None = None,
) -> Optimum:
    """With no `quadrature` among the options, the coarsest rule that is fine enough is chosen.

    A ridge adds Σ ridge·θ² / 2 to the rows' loss, where θ is as `plain` has it.
    """
    problem, batch, structure = plain.problem, design.batch, design.structure
    control, nodes = (
        _control(request.settings, problem.joint.total_weight),
        request.options.get("quadrature"),
    )
    coordinates, start = _coordinates(plain, batch)
    prior = coordinates.prior(np.zeros(len(coordinates.basis)) if ridge is None else ridge)
    if plain.aliasing:
        batch = batch.columns(plain.columns[1:] - 1)
    pieces = partition.pieces(partial(_rows, batch, coordinates, problem.family.has_classes))
    if ridge is None:
        require_beyond_fixed(structure, pieces)
    if not isinstance(problem.family, Binomial):
        n = batch.block.n_rows if batch.count is None else float(batch.count.sum())
        gaussian = Gaussian(
            structure, pieces, coordinates.origin, n, request.options.get("reml", True)
        )
        gaussian = gaussian.with_prior(prior)
        return _with_zeros(Optimum(gaussian, gaussian.minimise(control), coordinates))
    laplace = Laplace(structure, pieces, problem.family, nodes or 1, batch.block.compiled)
    laplace = laplace.with_prior(prior)
    optimum = Optimum(laplace, descend(laplace.start(start, control)), coordinates)
    if nodes is None and structure.n_terms == 1:
        optimum = _fine_enough(optimum, laplace)
    search = finish(optimum.likelihood.with_known_block(optimum.search))
    return _with_zeros(replace(optimum, search=search))


def _control(settings: Settings, weight: float) -> Control:
    """Progress is told of the cost for each unit of weight, as in other fits."""
    progress = settings.progress and partial(_report, settings.progress, weight)
    return Control(settings.tol, settings.max_iter, progress)


def _report(progress: Callable[[int, float], None], weight: float, step: int, value: float) -> None:
    progress(step, value / weight)


def refitted(optimum: Optimum, likelihood: MarginalLikelihood) -> Optimum:
    """The maximum of another likelihood of the same model: unrestricted, or by another rule."""
    search = finish(likelihood.with_known_block(likelihood.resumed(optimum.search)))
    return _with_zeros(replace(optimum, likelihood=likelihood, search=likelihood.widened(search)))


def _coordinates(plain: Analysis, batch: Batch) -> tuple[Coordinates, Array]:
    """With the plain fit's β."""
    objective, free = plain.objective, plain.information.columns
    curvature = objective.loss.expected().curvature(objective.origin[:, :1], None).item()
    basis = plain.fisher_root * np.sqrt(objective.total_weight * curvature)
    beta = np.linalg.solve(basis[free], plain.theta[0, free].astype(float))
    if plain.problem.family.has_classes:
        return Coordinates(basis, 0 * beta), beta
    unit = float(np.sqrt(2 * plain.loss / objective.total_weight))
    if not unit > _EXACT * np.linalg.norm(beta):
        raise InputError(
            "The fixed terms fit the outcome exactly, so there is no variance to divide among "
            "the groups. Drop the random terms."
        )
    is_precision = batch.weight is not None and batch.count is None
    mean_weight = objective.total_weight / batch.block.n_rows if is_precision else 1.0
    return Coordinates(basis, beta / unit, unit, mean_weight), 0 * beta


def _rows(
    batch: Batch, coordinates: Coordinates, has_classes: bool, rows: Array
) -> tuple[Array, Array, Array | None, Array | None]:
    own = batch.rows(rows)
    x, y = own.block.dense() @ coordinates.basis, np.asarray(own.y, float).ravel()
    weight = None if own.weight is None else own.weight / coordinates.mean_weight
    offset = None if own.offset is None else own.offset[0]
    if has_classes:
        return x, y, weight, offset
    y = y if offset is None else y - offset
    return x, y / coordinates.unit - x @ coordinates.origin, weight, None


def _fine_enough(optimum: Optimum, laplace: Laplace) -> Optimum:
    for nodes, more in pairwise(_LADDER):
        search, finer = optimum.search, laplace.with_nodes(more)
        if search.status is Status.OUT_OF_ITERATIONS:
            return optimum
        trial = replace(search, surface=finer, point=finer(optimum.x))
        of_error, of_estimate = _LAPLACE_SHARES if nodes == 1 else _QUADRATURE_SHARES
        errors = np.linalg.norm(search.root, axis=1)
        harmless = np.clip(of_estimate * np.abs(optimum.x), of_error * errors, errors)
        if (np.abs(trial.step) <= harmless).all():
            return optimum
        if more == _LADDER[-1]:
            break
        trial = replace(trial, status=Status.CONVERGED)
        optimum = replace(optimum, likelihood=finer, search=descend(trial))
    return replace(optimum, is_resolved=False)


def _with_zeros(optimum: Optimum) -> Optimum:
    """Make a column of Λ exactly zero, wherever it is so but for the search's error."""
    search, own, structure = optimum.search, optimum.likelihood.theta, optimum.likelihood.structure
    x = search.point.x.copy()
    is_tiny = np.abs(x[own]) <= _ZERO * np.minimum(np.linalg.norm(search.root[own], axis=1), 1.0)
    x[own][is_tiny & is_tiny[structure.identity > 0][structure.free[1]]] = 0.0
    return replace(optimum, search=replace(search, point=search.point._replace(x=x)))
