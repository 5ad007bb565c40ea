"""The options and the result that ordinal and conditional fits have in common."""

import numpy as np

from ogive.checks import require
from ogive.errors import InputError, Message
from ogive.fitting.problem import Problem
from ogive.inference import remarks
from ogive.inference.analysis import MAX_COEFFICIENTS
from ogive.inference.clusters import few_clusters
from ogive.inference.fitted import Fitted
from ogive.inference.nuisance.analysis import NuisanceAnalysis
from ogive.inference.plain import PlainFit
from ogive.inference.request import Request
from ogive.types import Array


def check_options(request: Request, name: str) -> None:
    settings = request.settings
    request.refuse(name, "firth", mend="Leave it out, and merge or drop what separates the rows.")
    require(settings.solver == "auto", "solver", settings.solver, f"left out of {name}")
    if settings.cut != 0.5:
        raise InputError(f"There is no threshold in {name}. Leave out the threshold or the costs.")
    if request.cov in ("HC2", "HC3"):
        cause = f"{request.cov} needs leverages, which {name} does not have. "
        raise InputError(cause + Message("Use `cov='HC1'`."))


def require_few_columns(problem: Problem) -> None:
    if (size := problem.schema.width) > MAX_COEFFICIENTS:
        raise InputError(
            f"Standard errors are limited to {MAX_COEFFICIENTS:,} coefficients, and this model "
            f"has {size:,}. Group rare levels."
        )


class NuisanceFit(PlainFit):
    """Its slopes are tested, profiled and compared as a plain fit's are."""

    def __init__(self, analysis: NuisanceAnalysis, request: Request) -> None:
        offset = request.given.offset
        analysis.offset_column = offset if isinstance(offset, str) else None
        estimates = analysis.estimates(request.cov, request.design)
        remarks.annotate(estimates, analysis.problem, request.members, request.weight_type)
        super().__init__(analysis, estimates)
        self.warning, self.history = analysis.warning, np.array(analysis.history)
        few = None
        if clusters := estimates.statistics.get("clusters"):
            few = few_clusters(clusters, len(analysis.columns) - 1)
        self.cautions = [own for own in (few, analysis.imputed_note) if own]

    def leverages(self) -> Array:
        return Fitted.leverages(self)
