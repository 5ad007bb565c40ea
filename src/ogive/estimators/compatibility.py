"""What scikit-learn's own parameters mean here."""

import warnings
from math import inf
from typing import Any

import numpy as np

from ogive.checks import is_count, is_number, require, require_choice, require_flag
from ogive.errors import InputError
from ogive.fitting.settings import OPTIONS, SOLVERS, Settings, settings_of

UNSET = "deprecated"  # scikit-learn's default for `penalty`
LOGISTIC_SOLVERS = ("liblinear", "newton-cg", "newton-cholesky", "sag", "saga")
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
    require_flag("dual", dual)
    require(is_number(intercept_scaling, -inf), "intercept_scaling", intercept_scaling, "a number")
    return settings_of(solver="auto" if solver in their_solvers else solver, **options)


def penalty_of(penalty: Any, C: Any, l1_ratio: Any) -> tuple[Any, Any]:
    """C and l1_ratio, once `penalty` has had its say."""
    if penalty is None:
        if C != 1 or l1_ratio:
            message = "Setting penalty=None will ignore the C and l1_ratio parameters."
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
