"""An estimator's state as plain data, so that skops need trust no type but the estimator's own."""

import copyreg
import json
from dataclasses import asdict
from typing import Any

from sklearn.base import BaseEstimator

from ogive.estimators.formulas import BoundFormula
from ogive.estimators.importances import Variation
from ogive.inference.formatting import Summary
from ogive.model.file import from_json
from ogive.model.writing import to_json

_RECORDS = {"_formula": BoundFormula, "_variation": Variation, "_estimates": Summary}


class Saving(BaseEstimator):
    def __reduce_ex__(self, protocol: Any) -> Any:
        """`pickle` and `copy` take any object, so they are spared the conversion."""
        return copyreg.__newobj__, (type(self),), vars(self).copy()  # type: ignore[attr-defined]

    def __getstate__(self) -> dict[str, Any]:
        """The model is the text of its file, which every later version can open."""
        state = vars(self).copy()
        if "_model" not in state:
            return state
        state["_model"] = json.dumps(to_json(state["_model"]))
        if not isinstance(state.get("_estimates", ""), str):
            state["_estimates"] = self.summary()
        records = [name for name, kind in _RECORDS.items() if isinstance(state.get(name), kind)]
        return state | {name: asdict(state[name]) for name in records}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A parameter that is newer than the saved estimator gets its default."""
        defaults = getattr(type(self).__init__, "__kwdefaults__", None) or {}
        self.__dict__.update(defaults | state)
        if isinstance(state.get("_model"), str):
            self._model = from_json(json.loads(state["_model"]))
            self._model.title = type(self).__name__
            for name, kind in _RECORDS.items():
                if isinstance(state.get(name), dict):
                    setattr(self, name, kind(**state[name]))
