"""Keep `coef_` from libraries that would misread it.

scikit-learn's selectors and SHAP take any `coef_` for one slope for each column of X, and the
selectors rank columns by its size. They ask only whether the attribute exists, so the one way to
set them right is to have none when they ask. The selectors then use `feature_importances_`, and
SHAP asks for a function to explain.
"""

import sys
from typing import Any

from ogive.features.terms import Numeric
from ogive.model.model import Model

_ADVICE = {
    "sklearn.feature_selection": "Use importance_getter='feature_importances_'.",
    "shap": "Explain the estimator's decision_function or predict instead.",
}


class Coefficients:
    """An ordinary attribute for everyone else."""

    def __set__(self, estimator: Any, value: Any) -> None:
        vars(estimator)["coef_"] = value

    def __delete__(self, estimator: Any) -> None:
        del vars(estimator)["coef_"]

    def __get__(self, estimator: Any, owner: Any = None) -> Any:
        if estimator is None:
            return self
        own = vars(estimator)
        if "coef_" not in own:
            why = "A hidden layer has coefs_ instead." if "coefs_" in own else "Call 'fit' first."
            if "_model" in own and own["_model"].schema.shapes:
                why = "It has curves, which model_.shapes() gives."
            raise AttributeError(f"This {type(estimator).__name__} has no 'coef_'. {why}")
        package = sys._getframe(1).f_globals.get("__name__", "").partition("._")[0]
        reader = "shap" if package.startswith("shap.") else package
        if (advice := _ADVICE.get(reader)) and "_model" in own:
            if not _has_one_per_column(own["_model"], own):
                raise AttributeError(f"coef_ is not a slope for each column of X. {advice}")
            if reader != "shap" and own["_options"]["standardize"]:
                raise AttributeError(f"coef_ is in the columns' own units. {advice}")
        return own["coef_"]


def _has_one_per_column(model: Model, attributes: dict[str, Any]) -> bool:
    schema = model.schema
    if schema.terms is None:
        return True
    features = [e for t in schema.terms for e in (t.expressions if isinstance(t, Numeric) else [t])]
    columns = attributes.get("feature_names_in_", schema.inputs)
    return schema.offset is None and features == [("number", name) for name in columns]
