"""A small fit's time is mostly Python's overhead, and its road is the one that a reader follows."""

import sys
from pathlib import Path

import numpy as np

import ogive


def test_a_small_fit_runs_at_most_120_of_our_functions():
    """Comprehensions, lambdas and properties count too."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 5))
    y = (X[:, 0] > rng.normal(size=200)).astype(int)
    ogive.LogisticRegression().fit(X, y)  # fills the caches
    seen, profiler = set(), sys.getprofile()
    sys.setprofile(lambda frame, event, _: event == "call" and seen.add(frame.f_code))
    try:
        ogive.LogisticRegression().fit(X, y)
    finally:
        sys.setprofile(profiler)
    root = Path(ogive.__file__).parent
    ours = sorted(code.co_qualname for code in seen if root in Path(code.co_filename).parents)
    assert "LogisticRegression.fit" in ours
    assert len(ours) <= 120, "\n".join(ours)
