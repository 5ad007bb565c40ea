"""Fit `y ~ x | firm + year`: choose the rows, find the optimum, and describe it."""

from dataclasses import replace

import numpy as np

from ogive.checks import require, require_flag
from ogive.data.sources.source import MemorySource
from ogive.errors import ConvergenceWarning, InputError, Message, SeparationError, listed
from ogive.fitting.convergence import OVERFLOW
from ogive.fitting.problem import Problem
from ogive.fitting.room import require_values
from ogive.inference import remarks as general
from ogive.inference.absorbed import remarks
from ogive.inference.absorbed.covariance import Covariance, parameters_beyond
from ogive.inference.absorbed.estimation import Estimation
from ogive.inference.absorbed.factors import AbsorbedFactor, independent
from ogive.inference.absorbed.fitted import AbsorbedFit, by_factor, centred
from ogive.inference.absorbed.panel import Crossing, Panel
from ogive.inference.absorbed.result import AbsorbedRegression
from ogive.inference.absorbed.rows import UsedRows, in_memory
from ogive.inference.absorbed.undetermined import GroupNullSpace, noise, null_directions
from ogive.inference.absorbed.within import effects_rank
from ogive.inference.analysis import MAX_COEFFICIENTS
from ogive.inference.clusters import few_clusters
from ogive.inference.estimates import Estimates
from ogive.inference.goodness import goodness_of_fit
from ogive.inference.request import Request
from ogive.inference.sandwich import Sandwich
from ogive.inference.successes import fractional_successes
from ogive.solvers.choice import automatic_solver
from ogive.solvers.result import Control, Status
from ogive.types import Array

_TOL = 1e-6  # in the linear predictor, which bounds the relative error of the information
_COPIES = 8  # of a value for each level and column, that are held at once


def fit(request: Request) -> AbsorbedRegression:
    corrects = _check(request)
    assert request.formula is not None
    whole = request.problem()
    _require_one_output(whole)
    whole = in_memory(whole)
    fractions = fractional_successes(whole, request.given.trials is not None)
    used = UsedRows.of(whole, request.formula)
    problem, factors = used.problem, independent(used.factors)
    estimation = _estimate(problem, factors, corrects)
    fitted = _described(estimation, used, factors, request, corrects)

    estimates, has_classes = fitted.estimates, problem.family.has_classes
    general.annotate(estimates, whole, request.members, request.weight_type)
    if request.weight_type == "sampling" and estimates.counts is not None:  # of the rows used
        estimates.counts = np.bincount(np.asarray(estimation.panel.batch.y))
        estimates.statistics["events"] = float(estimates.counts[1])
    estimates.notes += [*general.offset_notes(problem), *[remarks.CORRECTED] * corrects]
    cautions = [fractions, general.imputed_note(problem)]
    if clusters := estimates.statistics.get("clusters"):
        cautions.append(few_clusters(clusters, int(estimation.is_kept.sum())))
    if has_classes and estimation.is_kept.any():
        counted = request.weight_type != "sampling"
        length = remarks.shortest_panel(factors, estimation.panel.batch, counted)
        bias = remarks.bias_remark(factors, length, problem.family, corrects)
        if length < remarks.SHORT and not corrects:
            cautions.append(bias)
        elif bias:
            estimates.notes.append(bias)
    fitted.cautions = [own for own in cautions if own]
    fitted.warning = fitted.warning or _warning(estimation.status, len(estimation.history) - 1)
    return AbsorbedRegression(fitted, request)


def _check(request: Request) -> bool:
    """Returns whether the bias is to be corrected."""
    formula, settings = request.formula, request.settings
    assert formula is not None
    formula.refuse_all_but(["absorbed"], AbsorbedFit.name)
    request.refuse(AbsorbedFit.name, "firth", mend="For a few groups, add factor(group) instead.")
    require(settings.solver == "auto", "solver", settings.solver, "left out with absorbed effects")
    if not settings.fit_intercept:
        raise InputError(
            "The absorbed effects hold the intercept, so it cannot be removed. "
            + Message("Leave out - 1, + 0 or `fit_intercept=False`.")
        )
    corrects = request.options.get("bias_correction", False)
    require_flag("bias_correction", corrects)
    if corrects and not request.family.has_classes:
        raise InputError(Message("A linear model needs no `bias_correction=`. Leave it out."))
    if corrects and request.weight_type == "sampling":
        raise InputError(
            Message("`bias_correction=` does not hold with sampling weights. Drop one.")
        )
    return bool(corrects)


def _require_one_output(problem: Problem) -> None:
    if problem.outputs > 1:
        raise InputError(
            f"Absorbed effects need two classes, and the outcome has {problem.outputs:,}. "
            + (general.numbers_as_classes(problem) or "Merge them, or add factor(group) instead.")
        )


def _estimate(problem: Problem, factors: list[AbsorbedFactor], corrects: bool) -> Estimation:
    source, settings, schema = problem.source, problem.settings, problem.schema
    assert isinstance(source, MemorySource)
    if corrects and len(factors) > 2:
        text = "`bias_correction=` is for one or two absorbed factors, and not {}. Leave it out."
        raise InputError(Message(text, len(factors)))
    crossing = Crossing([own.codes for own in factors], [own.size for own in factors])
    mend = "Move the largest factors after the bar, to be absorbed."
    if schema.width > MAX_COEFFICIENTS:
        limit = f"Standard errors are limited to {MAX_COEFFICIENTS:,} coefficients"
        raise InputError(f"{limit}, and this model has {schema.width:,}. {mend}")
    shape = f"A fit of {schema.width:,} columns within {crossing.n_levels:,} groups"
    require_values(_COPIES * source.width * crossing.n_levels, shape, mend)

    panel = Panel(source.batch, crossing, problem.joint.loss, problem.joint.unit)
    control = Control(min(_TOL, settings.tol), settings.max_iter, settings.progress)
    try:
        estimation = Estimation(panel, problem.family, np.argsort(schema.order), control)
    except FloatingPointError:
        problem.explain_bad_values()
        raise InputError(OVERFLOW) from None
    if len(columns := estimation.separating()):
        raise SeparationError(
            "Within the groups the classes are separated by "
            f"{listed(np.array(schema.names, object)[schema.order[columns]])}, so no finite "
            "estimates exist. Merge or drop what separates them, or absorb fewer factors."
        )
    if corrects and estimation.is_kept.any():
        estimation.correct_bias()
    return estimation


def _described(
    estimation: Estimation,
    used: UsedRows,
    factors: list[AbsorbedFactor],
    request: Request,
    is_corrected: bool,
) -> AbsorbedFit:
    problem, panel = used.problem, estimation.at_start.panel
    family, places = problem.family, np.argsort(problem.schema.order)
    rank, slopes = effects_rank(estimation.panel), int(estimation.is_kept.sum())
    statistics, null_status = _statistics(estimation, problem, slopes + rank)
    statistics["n_left_out"] = float(used.n_left_out)

    sandwich = None
    if request.cov != "classical":
        free = 1 if request.design else parameters_beyond(panel.batch.group, factors, rank)
        kind = request.cov, statistics["n"], slopes + free, request.design
        sandwich = Sandwich(*kind, family.estimates_dispersion, True, by_fewest=True)
    covariance = Covariance(estimation, statistics.get("sigma", 1.0), sandwich)
    root, meat = covariance.root(problem)

    theta, effects = centred(estimation.basis.restored(estimation.theta)[0], panel, factors)
    effects = {own: effects.get(own, np.zeros(own.size)) for own in used.factors}
    model = problem.model(theta)
    if problem.dataset.reader.shares:
        model.about["outcome"] = "proportions" if problem.sample.trials is None else "successes"
    estimate = np.where(estimation.is_kept[places], model.coef[0], np.nan)
    df = statistics["df_residual"] if family.estimates_dispersion else np.inf
    estimates = Estimates(
        model, list(model.names), None, estimate, root, request.cov, df, statistics
    )
    estimates.counts = problem.targets.totals if family.has_classes else None
    estimates.notes += used.notes
    estimates.facts.append(("Absorbed", ", ".join(f"{f.name} ({f.size:,})" for f in effects)))
    estimates.facts += [("Rows left out", f"{used.n_left_out:,}")] * bool(used.n_left_out)
    if "within_r2" in statistics:
        estimates.facts.append(("R² within the groups", f"{statistics['within_r2']:.6g}"))
    if meat is not None:
        estimates.df = df if meat.df is None else meat.df
        estimates.statistics |= meat.statistics
        estimates.facts += meat.facts
        estimates.notes += meat.notes

    is_disconnected = rank < panel.crossing.n_levels - len(factors) + 1
    null = null_directions(estimation, is_disconnected)
    if len(null):
        _add_null_space(estimates, estimation, null, problem, factors)
    estimates.notes += remarks.rank_notes(estimates, estimation.at_start.is_absorbed[places])
    estimates.notes += [remarks.DISCONNECTED] * is_disconnected
    if implied := [own.name for own in used.factors if own not in factors]:
        estimates.notes.append(f"Finer factors determine {listed(implied)}, whose effects are 0.")

    fitted = AbsorbedFit(problem, estimates, covariance, factors, effects, null, is_corrected)
    fitted.offset_column = request.given.offset if isinstance(request.given.offset, str) else None
    estimates.offset = general.describe_offset(problem, fitted.offset_column)
    fitted.warning = _warning(null_status, None)
    return fitted


def _statistics(
    estimation: Estimation, problem: Problem, k: int
) -> tuple[dict[str, float], Status]:
    """The null model has one intercept and any offset. Also returns the status of its fit."""
    family, targets, status = problem.family, problem.targets, Status.CONVERGED
    null = family.null_loss(targets.totals, targets.spread)
    if problem.source.has_offsets:
        empty = problem.joint.restricted(np.zeros(1, int))
        solution = automatic_solver(empty).solve(empty, replace(estimation.control, progress=None))
        null, status = empty.evaluate(solution.theta.astype(float)).value, solution.status
    found = goodness_of_fit(problem.joint, family, (estimation.loss, null), k, 1)
    if family.estimates_dispersion:
        coef = estimation.theta[0, 1 : estimation.panel.first_level]
        explained = np.square(estimation.information.upper @ coef).sum()
        found["within_r2"] = float(explained / (explained + 2 * estimation.loss))
    return found, status


def _add_null_space(
    estimates: Estimates,
    estimation: Estimation,
    null: Array,
    problem: Problem,
    factors: list[AbsorbedFactor],
) -> None:
    q, model = problem.source.width, estimates.model
    loose = estimation.loose(null[:, 1:q].T)[np.argsort(problem.schema.order)]
    effects = by_factor(factors, null[:, q:].T)
    coef, intercept = problem.coefficients(null[:, :q])
    estimates.null = GroupNullSpace(coef, intercept, noise(null), np.r_[False, loose], effects)
    if loose.any():
        model.about["undetermined"] = np.array(model.names, object)[loose].tolist()


def _warning(status: Status, iterations: int | None) -> Warning | None:
    """With no count of iterations, it is of the null model."""
    name = "The fit for the null deviance" if iterations is None else "The fit"
    if status is Status.CONVERGED:
        return None
    if status is Status.OUT_OF_ITERATIONS:
        count = "" if iterations is None else f" in {iterations} iterations"
        return ConvergenceWarning(
            Message("{} failed to converge{}. Raise `max_iter`.", name, count)
        )
    return ConvergenceWarning(
        f"{name} was stopped short of the optimum by rounding error. Drop columns that are nearly "
        "collinear or hold extreme values, or groups that few rows link to the rest."
    )
