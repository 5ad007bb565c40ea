"""How time and memory grow when one dimension of a problem is made ten times as large."""

import tracemalloc
from functools import partial

from benchmarks.datasets import dense, factors, sparse
from benchmarks.race import best_time, duration


def fit(X, y, **settings):
    import ogive

    return ogive.LogisticRegression(**settings).fit(X, y)


def validate(X, y):
    import ogive

    return ogive.LogisticRegressionCV().fit(X, y)


def infer(X, y):
    import ogive

    return ogive.logistic(X, y).table()


lasso = partial(fit, l1_ratio=1, C=0.1)

# What is fitted, what grows, from which size, how, and to what data.
CASES = [
    ("L2, 50 columns", "rows", 200_000, fit, lambda n: dense(n, 50)),
    ("L2, 50,000 rows", "columns", 200, fit, lambda p: dense(50_000, p)),
    ("L2, 500 rows", "columns", 10_000, fit, lambda p: dense(500, p)),
    ("L2, 50,000 × 50", "classes", 20, fit, lambda k: dense(50_000, 50, k)),
    ("sparse L2, 50,000 columns", "rows", 50_000, fit, lambda n: sparse(n, 50_000)),
    ("sparse L2, 100,000 rows", "columns", 100_000, fit, lambda p: sparse(100_000, p)),
    ("sparse L2, 20,000 × 20,000", "classes", 5, fit, lambda k: sparse(20_000, 20_000, k)),
    ("one large factor, 1M rows", "levels", 20_000, fit, lambda m: factors(10**6, 20, m)),
    ("two large factors, 1M rows", "levels", 10_000, fit, lambda m: factors(10**6, m, m)),
    ("lasso, 50 columns", "rows", 200_000, lasso, lambda n: dense(n, 50)),
    ("lasso, 500 rows", "columns", 10_000, lasso, lambda p: dense(500, p)),
    ("cross-validation, 50 columns", "rows", 50_000, validate, lambda n: dense(n, 50)),
    ("standard errors, 50,000 rows", "columns", 50, infer, lambda p: dense(50_000, p)),
]


def measure(run, X, y):
    """The time, and the most that NumPy and Python held at once beyond the data, in MB."""
    run(X, y)
    seconds = best_time(partial(run, X, y), 0.5, 1)
    tracemalloc.start()
    run(X, y)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return seconds, peak


def table():
    yield "| Fit | Ten times the | Time | Added memory |\n|---|---|---|---|"
    for title, axis, size, run, make in CASES:
        (before, little), (after, much) = (measure(run, *make(n)) for n in (size, 10 * size))
        yield (
            f"| {title} | {size:,} {axis} | {duration(before)} → {duration(after)} "
            f"(×{after / before:.1f}) | {little:.0f} → {much:.0f} MB |"
        )
