"""Fit a formula that has random terms."""

from dataclasses import replace

from ogive.features.formula.syntax import columns_in
from ogive.fitting.problem import Problem
from ogive.inference import remarks
from ogive.inference.mixed import checks
from ogive.inference.mixed.design import RandomDesign
from ogive.inference.mixed.estimation import estimate
from ogive.inference.mixed.fitted import MixedFit
from ogive.inference.mixed.pieces import Partition
from ogive.inference.mixed.result import MixedRegression
from ogive.inference.plain import analyse
from ogive.inference.request import Request
from ogive.inference.successes import fractional_successes


def fit(request: Request) -> MixedRegression:
    """The fit without those terms is the start, and names any separation or aliased column."""
    assert request.formula is not None
    request.formula.refuse_all_but(["random"], checks.NAME)
    checks.check_options(request)
    problem, given = fixed_problem(request), request.given
    checks.check_outcome(problem)
    fractions = fractional_successes(problem, given.trials is not None)
    design = RandomDesign(problem, request.settings.encoding)
    partition = Partition(design.structure)
    checks.check_design(problem, design, request.options.get("quadrature", 1))
    plain = analyse(problem, False, request.cov, request.baseline, offers_firth=False)[0]
    plain.offset_column = given.offset if isinstance(given.offset, str) else None
    fitted = MixedFit(plain, design, estimate(plain, design, partition, request))
    remarks.annotate(fitted.estimates, problem, request.members, request.weight_type)
    fitted.cautions += [own for own in (fractions, plain.imputed_note) if own]
    return MixedRegression(fitted, request)


def fixed_problem(request: Request) -> Problem:
    """Without the reference levels that only the random slopes use, or any report of progress."""
    formula, encoding = request.formula, request.settings.encoding
    assert formula is not None
    of_slopes = {name for term in formula.random for name in term.effects.inputs}
    of_slopes -= set(columns_in(*formula.variables))
    reference = {name: own for name, own in encoding.reference.items() if name not in of_slopes}
    settings = replace(
        request.settings, encoding=replace(encoding, reference=reference), progress=None
    )
    return replace(request, settings=settings).problem()
