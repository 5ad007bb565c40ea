"""What scikit-learn's own parameters mean here."""

import warnings
from math import inf, isclose
from numbers import Real
from typing import Any

import numpy as np

from ogive.checks import is_count, is_number, require, require_choice, require_flag
from ogive.errors import InputError
from ogive.estimators.strength import AGREEMENT, LARGEST_ALPHA, UNSET, disagreement, is_given
from ogive.fitting.settings import OPTIONS, SOLVERS, Settings, settings_of

LOGISTIC_SOLVERS = (
    "liblinear",
    "newton-cd",
    "newton-cd-gram",
    "newton-cg",
    "newton-cholesky",
    "sag",
    "saga",
)
RIDGE_SOLVERS = ("svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga")
PARAMETERS = frozenset({*OPTIONS, "verbose", "dual", "intercept_scaling"})  # that settings take


def checked_settings(
    their_solvers: tuple[str, ...],
    solver: Any = "auto",
    verbose: Any = 0,
    dual: Any = False,
    intercept_scaling: Any = 1,
    **options: Any,
) -> Settings:
    """`dual`, `intercept_scaling` and `their_solvers` pick algorithms, but not the optimum."""
    require_choice("solver", solver, SOLVERS + their_solvers)
    require(is_count(verbose), "verbose", verbose, "a whole number, 0 or more")
    if is_given(dual):
        require_flag("dual", dual)
    if is_given(scaling := intercept_scaling):
        require(is_number(scaling, -inf), "intercept_scaling", scaling, "a number")
    return settings_of(solver="auto" if solver in their_solvers else solver, **options)


def penalty_of(penalty: Any, l1_ratio: Any, C: Any = None, alpha: Any = None) -> tuple[Any, Any]:
    """C and l1_ratio, once `alpha` and `penalty` have had their say.

    Every small fit runs this, so it calls nothing of ours unless there is a fault.
    """
    if isinstance(C, str) and C == UNSET:
        C = None
    if alpha is not None:
        if not (isinstance(alpha, Real) and 0 <= float(alpha) <= LARGEST_ALPHA):
            require(False, "alpha", alpha, "a finite number, 0 or more")
        inverse = 1 / float(alpha) if alpha else inf
        if isinstance(C, Real) and not isclose(C, inverse, rel_tol=AGREEMENT):
            raise disagreement(C=C, alpha=alpha)
        C = inverse if C is None else C
    C = 1.0 if C is None else C
    if penalty is None:
        if C != 1 or l1_ratio:
            message = "Setting penalty=None will ignore the C, alpha and l1_ratio parameters."
            warnings.warn(message, stacklevel=3)
        return inf, 0.0
    if not isinstance(penalty, str) or penalty not in (UNSET, "l1", "l2", "elasticnet"):
        require(False, "penalty", penalty, "'l1', 'l2', 'elasticnet' or None")
    if penalty == "elasticnet" and l1_ratio is None:
        raise InputError("l1_ratio must be specified when penalty is elasticnet.")
    if penalty in ("l1", "l2") and not set(np.ravel(l1_ratio)) <= {None, 0, int(penalty == "l1")}:
        message = "l1_ratio parameter is only used when penalty is 'elasticnet'."
        warnings.warn(f"{message} Got (penalty={penalty}).", stacklevel=3)
    return C, {"l1": 1.0, "l2": 0.0}.get(penalty, 0.0 if l1_ratio is None else l1_ratio)
