"""What scikit-learn's own parameters mean here."""

import warnings
from math import inf
from typing import Any

from ogive.checks import is_number, require, require_choice, require_flag
from ogive.errors import InputError
from ogive.fitting.settings import SOLVERS

UNSET = "deprecated"  # scikit-learn's default for `penalty`
LOGISTIC_SOLVERS = ("liblinear", "newton-cg", "newton-cholesky", "sag", "saga")
RIDGE_SOLVERS = ("svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga")


def solver_of(name: Any, theirs: tuple[str, ...]) -> str:
    require_choice("solver", name, SOLVERS + theirs)
    return "auto" if name in theirs else name


def penalty_of(penalty: Any, C: Any, l1_ratio: Any) -> tuple[Any, Any]:
    """C and l1_ratio, once `penalty` has had its say."""
    if penalty is None or (isinstance(penalty, str) and penalty == "none"):
        if C != 1:
            warnings.warn(
                "Setting penalty=None will ignore the C and l1_ratio parameters.", stacklevel=3
            )
        return inf, 0.0
    require_choice("penalty", penalty, (UNSET, "l1", "l2", "elasticnet"))
    if penalty == "elasticnet" and l1_ratio is None:
        raise InputError("l1_ratio must be specified when penalty is elasticnet.")
    if penalty in ("l1", "l2") and is_number(l1_ratio) and l1_ratio not in (0, penalty == "l1"):
        message = (
            "l1_ratio parameter is only used when penalty is 'elasticnet'. "
            f"Got (penalty={penalty})."
        )
        warnings.warn(message, stacklevel=3)
    return C, {"l1": 1.0, "l2": 0.0}.get(penalty, 0.0 if l1_ratio is None else l1_ratio)


def check_unused(estimator: Any) -> None:
    """These choose among scikit-learn's algorithms, and do not change the optimum."""
    require_flag("dual", estimator.dual)
    scaling = estimator.intercept_scaling
    require(is_number(scaling, -inf), "intercept_scaling", scaling, "a number")


def multi_class_of(value: Any) -> Any:
    return "multinomial" if isinstance(value, str) and value in ("auto", UNSET) else value
