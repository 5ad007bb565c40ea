"""Fit a formula that has random terms."""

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
    problem, given, nodes = request.problem(), request.given, request.options.get("quadrature")
    checks.check_outcome(problem)
    fractions = fractional_successes(problem, given.trials is not None)
    design = RandomDesign(problem)
    partition = Partition(design.structure)
    checks.check_design(problem, design, nodes or 1)
    plain = analyse(problem, False, request.cov, request.baseline)[0]
    plain.offset_column = given.offset if isinstance(given.offset, str) else None
    optimum = estimate(plain, design, partition, nodes, request.options.get("reml", True))
    fitted = MixedFit(plain, design, optimum)
    remarks.annotate(fitted.estimates, problem, request.data, request.weight_type)
    fitted.cautions = [own for own in (fractions, plain.imputed_note) if own]
    return MixedRegression(fitted, request)
