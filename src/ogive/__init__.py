"""Logistic regression that is right by default and fast.

Names are imported on first use, since scikit-learn alone takes a second to load.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ogive.collector import uncollected as _uncollected

if TYPE_CHECKING:
    from ogive import plot as plot
    from ogive import textbook as textbook
    from ogive.data.files.scanning import scan as scan
    from ogive.errors import ConvergenceWarning as ConvergenceWarning
    from ogive.errors import DataWarning as DataWarning
    from ogive.errors import DriftWarning as DriftWarning
    from ogive.errors import InputError as InputError
    from ogive.errors import SeparationError as SeparationError
    from ogive.errors import SeparationWarning as SeparationWarning
    from ogive.errors import UnseenLevelWarning as UnseenLevelWarning
    from ogive.estimators.diagnosing import diagnose as diagnose
    from ogive.estimators.gam import LogisticGAM as LogisticGAM
    from ogive.estimators.logistic import LogisticRegression as LogisticRegression
    from ogive.estimators.logistic_cv import LogisticRegressionCV as LogisticRegressionCV
    from ogive.estimators.network import LogisticNetwork as LogisticNetwork
    from ogive.estimators.reporting import write_report as write_report
    from ogive.estimators.ridge import Ridge as Ridge
    from ogive.estimators.ridge import RidgeCV as RidgeCV
    from ogive.features.pictures import read_pictures as read_pictures
    from ogive.inference.comparison import compare as compare
    from ogive.inference.ordinal.api import ordinal as ordinal
    from ogive.inference.pooling.api import pool as pool
    from ogive.inference.statistics import linear as linear
    from ogive.inference.statistics import logistic as logistic
    from ogive.job.api import fit as fit
    from ogive.job.drift.result import Drift as Drift
    from ogive.job.judging.api import evaluate as evaluate
    from ogive.job.judging.result import Evaluation as Evaluation
    from ogive.model.file import load as load
    from ogive.model.model import Model as Model
    from ogive.model.scorecard import Scorecard as Scorecard
    from ogive.publication.api import table as table
    from ogive.selection.paths import path as path
    from ogive.selection.stepwise import select_features as select_features

__version__ = "0.2.0"

_HOMES = {
    "ConvergenceWarning": "errors",
    "DataWarning": "errors",
    "Drift": "job.drift.result",
    "DriftWarning": "errors",
    "Evaluation": "job.judging.result",
    "InputError": "errors",
    "LogisticGAM": "estimators.gam",
    "LogisticNetwork": "estimators.network",
    "LogisticRegression": "estimators.logistic",
    "LogisticRegressionCV": "estimators.logistic_cv",
    "Model": "model.model",
    "Ridge": "estimators.ridge",
    "RidgeCV": "estimators.ridge",
    "Scorecard": "model.scorecard",
    "SeparationError": "errors",
    "SeparationWarning": "errors",
    "UnseenLevelWarning": "errors",
    "compare": "inference.comparison",
    "diagnose": "estimators.diagnosing",
    "evaluate": "job.judging.api",
    "fit": "job.api",
    "linear": "inference.statistics",
    "load": "model.file",
    "logistic": "inference.statistics",
    "ordinal": "inference.ordinal.api",
    "path": "selection.paths",
    "pool": "inference.pooling.api",
    "read_pictures": "features.pictures",
    "scan": "data.files.scanning",
    "select_features": "selection.stepwise",
    "table": "publication.api",
    "write_report": "estimators.reporting",
}
_MODULES = ("plot", "textbook")
__all__ = [*_HOMES, *_MODULES]  # noqa: PLE0604


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"ogive.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'ogive' has no attribute {name!r}")
    with _uncollected():
        home = import_module(f"ogive.{_HOMES[name]}")
    value = globals()[name] = getattr(home, name)
    return value


def __dir__() -> list[str]:
    return __all__
