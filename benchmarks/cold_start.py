"""Whole processes that import a library and fit once."""

import os
import subprocess
import sys
import tempfile

from benchmarks.race import timed

PROGRAM = """
import numpy as np
from {module} import LogisticRegression
rng = np.random.default_rng(0)
X = rng.standard_normal(({rows}, 30))
LogisticRegression().fit(X, X[:, 0] + rng.logistic(size=len(X)) > 0)
"""


def process_seconds(module, rows, cache):
    command = [sys.executable, "-c", PROGRAM.format(module=module, rows=rows)]
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
    return timed(lambda: subprocess.run(command, env=environment, check=True))[0]


def table():
    yield "| Whole process | ogive, first ever | ogive, later | scikit-learn |"
    yield "|---|---|---|---|"
    for rows in (500, 500_000):
        with tempfile.TemporaryDirectory() as cache:
            first = process_seconds("ogive", rows, cache)
            later, peer = (
                min(process_seconds(module, rows, cache) for _ in range(3))
                for module in ("ogive", "sklearn.linear_model")
            )
        yield f"| one fit, {rows:,} × 30 | {first:.2f} s | {later:.2f} s | {peer:.2f} s |"
