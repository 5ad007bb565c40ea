"""Smooth terms, against mgcv."""

import numpy as np
import pandas as pd

import ogive
from benchmarks.in_r import InR
from benchmarks.race import InferenceRace

FORMULA = "y ~ " + " + ".join(f"s(x{j})" for j in range(6))
SHOWN = 20  # the rows whose log-odds are compared


def six_curves(n=300_000):
    """A wave, a bend, a bump, nothing, a line, and the logarithm of a skewed column."""
    rng = np.random.default_rng(0)
    d = pd.DataFrame({f"x{j}": rng.random(n) for j in range(4)})
    d["x4"], d["x5"] = rng.normal(size=n), rng.lognormal(0, 0.5, n)
    z = np.sin(2 * np.pi * d.x0) + np.exp(2 * d.x1) / 3 + 2 * np.exp(-(((d.x2 - 0.4) / 0.25) ** 2))
    z += 0.3 * d.x4 + 0.7 * np.log(d.x5) - 2
    return d.assign(y=rng.binomial(1, 1 / (1 + np.exp(-z))))


def ours(d):
    found = ogive.logistic(FORMULA, d).predict(d[:SHOWN], interval="confidence")
    p = found.estimate.to_numpy()
    return np.column_stack([np.log(p / (1 - p)), found.std_error / (p * (1 - p))])


def bam(threads):
    code = (
        f"fit <- bam({FORMULA}, binomial, d, discrete = TRUE, nthreads = {threads}); "
        f"found <- predict(fit, d[1:{SHOWN}, ], se.fit = TRUE, discrete = FALSE); "
        "cbind(found$fit, found$se.fit)"
    )
    return InR("mgcv", code)


RACES = {
    "smooth-terms": InferenceRace(
        "six smooth terms, 300k rows",
        5,
        six_curves,
        ours,
        {"mgcv bam, one thread": bam(1), "mgcv bam, two threads": bam(2)},
        agreement=1.5,  # rounding the columns moves bam about 1 from its own exact fit
    )
}
