"""Send a request to the model that its formula asks for."""

import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module

import numpy as np

from ogive.data.threads import computing
from ogive.errors import DataWarning, InputError, message_of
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
    method = import_module(f"ogive.inference.{package}.fit").fit if package else plain.fit
    return partial(_unless_singular, method)


def _unless_singular(method: Method, request: Request) -> Regression:
    try:
        return method(request)
    except np.linalg.LinAlgError as error:
        raise InputError(
            "There are no standard errors, since the information matrix is singular. Some terms "
            "may all but separate the classes, or repeat each other. Merge rare levels, or drop "
            "some terms."
        ) from error


def run_quietly(request: Request, method: Method | None = None) -> Regression:
    """Fit, and put each warning in the summary's notes."""
    method = partial(_unless_singular, method) if method else method_of(request)
    with computing(request.settings.n_jobs):
        result = method(request.in_parts())
    result.present_like(request.given.X)
    notes, cautions = result.estimates.notes, result.fitted.cautions
    notes[:0] = [message_of(own) for own in (result.warning, *cautions) if own and own not in notes]
    return result


def run(request: Request, method: Method | None = None) -> Regression:
    """Fit, and pass on each warning to the caller too."""
    result = run_quietly(request, method)
    if result.warning:
        warnings.warn(result.warning, stacklevel=3)
    for message in result.fitted.cautions:
        warnings.warn(message, DataWarning, stacklevel=3)
    return result
