"""Send a request to the model that its formula asks for."""

import warnings
from collections.abc import Callable
from importlib import import_module

from ogive.data.threads import computing
from ogive.errors import DataWarning, message_of
from ogive.inference import plain
from ogive.inference.regression import Regression
from ogive.inference.request import Request, require_terms_for

type Method = Callable[[Request], Regression]

# A field of `Formula`, and the package whose `fit.py` takes it. The first that a formula has
# decides, and refuses any of the others that it cannot fit. Each is imported when it is needed.
_PACKAGES = {
    "strata": "conditional",
    "smooths": "smooth",
    "random": "mixed",
    "absorbed": "absorbed",
}


def method_of(request: Request) -> Method:
    kinds = request.formula.special_kinds if request.formula else ()
    package = next((own for kind, own in _PACKAGES.items() if kind in kinds), None)
    package = "ordinal" if request.family.is_ordered else package
    require_terms_for(request.options, kinds)
    return import_module(f"ogive.inference.{package}.fit").fit if package else plain.fit


def run(request: Request, method: Method | None = None) -> Regression:
    """Fit, and pass on each warning, both to the caller and in the summary's notes."""
    method = method or method_of(request)
    with computing(request.settings.n_jobs):
        result = method(request.in_parts())
    result.present_like(request.given.X)
    notes, cautions = result.estimates.notes, result.fitted.cautions
    notes[:0] = [message_of(own) for own in (result.warning, *cautions) if own and own not in notes]
    if result.warning:
        warnings.warn(result.warning, stacklevel=3)
    for message in cautions:
        warnings.warn(message, DataWarning, stacklevel=3)
    return result
