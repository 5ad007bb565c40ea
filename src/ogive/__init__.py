"""Logistic regression that is right by default and fast.

Names are imported on first use, since scikit-learn alone takes a second to load.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ogive.errors import ConvergenceWarning, InputError, SeparationWarning
    from ogive.estimators.logistic import LogisticRegression
    from ogive.model.model import Model

__version__ = "0.1.0"

_HOMES = {
    "ConvergenceWarning": "errors",
    "InputError": "errors",
    "LogisticRegression": "estimators.logistic",
    "Model": "model.model",
    "SeparationWarning": "errors",
}
__all__ = ["ConvergenceWarning", "InputError", "LogisticRegression", "Model", "SeparationWarning"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ogive' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"ogive.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
