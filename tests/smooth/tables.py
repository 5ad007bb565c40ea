"""The tables and formulas on which smooth terms are held to mgcv.

Running this file writes mgcv's answers to mgcv.json. That needs R.
"""

import json
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import ogive

HERE = Path(__file__).parent
SHOWN = 12  # the first rows, at which curves and predictions are compared


def drawn(n, seed=0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({name: rng.random(n) for name in ("a", "b", "noise")})
    d["skewed"], d["tied"] = rng.lognormal(0, 1.2, n), rng.poisson(6, n)
    d["spiked"] = np.where(rng.random(n) < 0.6, 0, rng.exponential(size=n))
    d["z"], d["g"] = rng.normal(1, 1, n), rng.choice(["p", "q", "r"], n, p=[0.5, 0.3, 0.2])
    d["w"], d["shift"] = rng.integers(1, 5, n), rng.normal(0, 0.5, n)
    d["site"], d["trials"] = rng.integers(0, 40, n), rng.integers(1, 12, n)
    truth = np.sin(6 * d.a) * np.where(d.g == "q", -0.5, 1.2) + 0.5 * (d.g == "r")
    truth += 4 * (d.a - 0.5) * (d.b - 0.5) + 0.6 * np.log(d.skewed) + np.cos(d.tied / 2) / 2
    truth += 0.5 * d.z * np.cos(3 * d.b) + np.sqrt(d.spiked) / 2 - 0.5
    truth += rng.normal(0, 0.5, 40)[d.site]
    chance = 1 / (1 + np.exp(-truth))
    d["y"], d["hits"] = rng.binomial(1, chance), rng.binomial(d.trials, chance)
    d["score"] = truth + rng.normal(size=n) / np.sqrt(d.w)
    return d


@cache
def table(name):
    if name == "cancer":
        d = pd.read_csv(HERE / "../../examples/breast_cancer.csv")
        return d.assign(malignant=1 * (d.diagnosis == "malignant"))
    return drawn({"small": 120, "drawn": 900}[name])


# The table, the formula, and any link or column of weights.
CASES = [
    ("drawn", "y ~ s(a) + s(skewed) + s(tied) + s(noise) + g", {}),
    ("drawn", "y ~ s(a, k=20) + s(tied) + z + offset(shift)", {}),
    ("drawn", "y ~ s(a, bs='cr') + s(skewed, bs='cr', k=6)", {"link": "probit"}),
    ("drawn", "y ~ s(a) + s(log(skewed))", {"link": "cloglog"}),
    ("drawn", "y ~ g + s(a, by=g) + s(b, by=z)", {}),
    ("drawn", "y ~ te(a, b) + s(tied)", {"weights": "w"}),
    ("drawn", "cbind(hits, trials - hits) ~ te(a, b, k=c(6, 4)) + s(skewed)", {}),
    ("drawn", "score ~ g + s(a, by=g) + s(skewed) + s(spiked) + s(b, by=z)", {"weights": "w"}),
    ("drawn", "score ~ g + te(a, b, by=g) + s(tied, k=5)", {}),
    ("drawn", "score ~ 0 + g + s(a) + offset(shift)", {}),
    ("small", "y ~ s(a) + s(skewed)", {}),
    ("small", "score ~ s(a) + s(b) + s(tied) + z", {}),
    ("cancer", "malignant ~ s(mean_radius) + s(mean_texture) + s(mean_smoothness)", {}),
    ("cancer", "mean_area ~ s(mean_radius) + te(mean_concavity, mean_symmetry)", {}),
]
GROUPED = [
    ("drawn", "score ~ g + s(a) + s(skewed) + (1 | site)", {"weights": "w"}),
    ("drawn", "cbind(hits, trials - hits) ~ g + s(a, by=g) + (1 | site)", {}),
]


def is_linear(formula):
    return formula.startswith(("score", "mean_"))


def fit_of(name, formula, options):
    if "weights" in options:
        options = options | {"weight_type": "precision" if is_linear(formula) else "frequency"}
    return (ogive.linear if is_linear(formula) else ogive.logistic)(formula, table(name), **options)


def ask_mgcv(cases, tables=table):
    with tempfile.TemporaryDirectory() as folder:
        for name in {case[0] for case in cases}:
            tables(name).to_csv(Path(folder, f"{name}.csv"), index=False)
        asked = [
            {"table": name, "formula": formula, "linear": is_linear(formula), **options}
            for name, formula, options in cases
        ]
        Path(folder, "cases.json").write_text(json.dumps(asked))
        command = ["Rscript", HERE.resolve() / "mgcv.R", str(SHOWN)]
        return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout


if __name__ == "__main__":
    (HERE / "mgcv.json").write_bytes(ask_mgcv(CASES + GROUPED))
