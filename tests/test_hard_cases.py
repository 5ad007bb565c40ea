"""Small, ordinary-looking problems whose answers were found in 120-digit arithmetic."""

import json
from pathlib import Path

import numpy as np
import pytest

import ogive

CASES = {p.stem: json.loads(p.read_text()) for p in Path(__file__).parent.glob("hard_cases/*.json")}


@pytest.mark.parametrize("name", sorted(CASES))
def test_hard_case(name, engine):
    check_case(name, np.asarray)


def check_case(name, place):
    """`place` puts X where it is to be fitted."""
    case = CASES[name]
    settings = {key: np.inf if value == "inf" else value for key, value in case["params"].items()}
    model = getattr(ogive, case["estimator"])(**settings)
    X, y = np.array(case["X"], case["dtype"]), np.array(case["y"])
    if "raises" in case["expect"]:
        with pytest.warns(ogive.SeparationWarning):
            model.fit(place(X), y, case.get("sample_weight"))
        return
    model.fit(place(X), y, case.get("sample_weight"))
    if case["estimator"] == "Ridge":
        assert np.abs(model.predict(X) - case["expect"]["fitted"]).max() <= 1e-6 * y.std()
    else:
        assert np.abs(model.predict_proba(X) - case["expect"]["fitted"]).max() <= 1e-4
