"""Whole processes: the first use of the library, the command line, and streaming."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import datasets

PROGRAM = """
import numpy as np
from {module} import LogisticRegression
rng = np.random.default_rng(0)
X = rng.standard_normal(({rows}, 30))
LogisticRegression().fit(X, X[:, 0] + rng.logistic(size=len(X)) > 0)
"""
# The limit is on the heap and other private memory. Going past it raises MemoryError.
STREAM = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
import ogive
data = ogive.scan(sys.argv[1])
assert ogive.LogisticRegression().fit(data, "label").converged_
print(data.passes)
"""
PEAK = (
    "import atexit; atexit.register(lambda: "
    "print(*(l for l in open('/proc/self/status') if 'VmHWM' in l), file=sys.stderr))"
)
OGIVE = ("-c", f"import sys; {PEAK}; from ogive.cli.main import script; sys.exit(script())")
SCRIPTS = Path(__file__).with_name("scripts.py")


def run(*arguments, repeats=1, **environment):
    """The shortest time, and the last run's output."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=os.environ | environment,
            capture_output=True,
            text=True,
            check=False,
        )
        times.append(time.perf_counter() - start)
        if done.returncode:
            sys.exit(done.stderr)
    return min(times), done


def peak(done):
    return f"{int(done.stderr.split('VmHWM:')[1].split()[0]) / 1000:.0f} MB"


def cold_start():
    yield "| Whole process | ogive, first ever | ogive, later | scikit-learn |\n|---|---|---|---|"
    for rows in (500, 500_000):
        ours, theirs = (
            PROGRAM.format(module=m, rows=rows) for m in ("ogive", "sklearn.linear_model")
        )
        with tempfile.TemporaryDirectory() as cache:
            first, later = (run("-c", ours, repeats=n, NUMBA_CACHE_DIR=cache)[0] for n in (1, 5))
        other = run("-c", theirs, repeats=5)[0]
        yield f"| one fit, {rows:,} × 30 | {first:.2f} s | {later:.2f} s | {other:.2f} s |"


def _write_customers(path, rows=1_250_000):
    import polars as pl

    rng, (X, signal) = np.random.default_rng(0), datasets.correlated_signal(rows, 16)
    frame = pl.DataFrame((100 * X + 500).round(3))
    for levels in (3, 8, 20, 50):
        codes = rng.integers(0, levels, rows)
        signal += rng.normal(size=levels)[codes] / 2
        frame = frame.with_columns(
            ("level " + pl.Series(codes).cast(pl.String)).alias(f"factor_{levels}")
        )
    frame.with_columns(y=np.where(signal + rng.logistic(size=rows) > 1, "yes", "no")).write_csv(
        path
    )


def command_line():
    yield "| Whole process | ogive | Peer | Ratio | Target | ogive's memory |"
    yield "|---|---|---|---|---|---|"

    def row(title, target, ours, theirs, repeats):
        (seconds, done), other = (
            run(*OGIVE, *ours, repeats=repeats + 1),
            run(*theirs, repeats=repeats)[0],
        )
        return (
            f"| {title} | {seconds:.2f} s | {other:.2f} s | {other / seconds:.1f} | {target} | "
            f"{peak(done)} |"
        )

    yield row("`--help`, against importing NumPy", "⅓", ["--help"], ["-c", "import numpy"], 5)
    with tempfile.TemporaryDirectory() as folder:
        large, model, other, out = (
            Path(folder, name) for name in ("large.csv", "m.json", "m.pickle", "out.csv")
        )
        _write_customers(large)
        small = Path(__file__).parents[1] / "examples/breast_cancer.csv"
        for data, target, goal, repeats in ((small, "diagnosis", 2, 3), (large, "y", 5, 1)):
            size = f"{data.stat().st_size / 1e6:.3g} MB CSV"
            yield row(
                f"`fit`, {size}",
                goal,
                ["fit", data, "--target", target, "--out", model],
                [SCRIPTS, "fit", data, target, other],
                repeats,
            )
            yield row(
                f"`predict`, {size}",
                3,
                ["predict", model, data, "--out", out],
                [SCRIPTS, "predict", other, data, out],
                repeats,
            )


def streaming():
    """Needs 11 GB of temporary disk."""
    import polars as pl

    yield "| Streamed Parquet, 50 columns | Time | Passes | Peak memory |\n|---|---|---|---|"
    rng, slopes = np.random.default_rng(0), np.random.default_rng(1).normal(size=50) / 4
    with tempfile.TemporaryDirectory() as folder:
        for k in range(1, 53):
            X = rng.standard_normal((50, 500_000))
            frame = pl.DataFrame(X.T).with_columns(
                label=slopes @ X + rng.logistic(size=500_000) > 0
            )
            frame.write_parquet(Path(folder, f"{k:02}.parquet"), compression="uncompressed")
            if k in (5, 52):
                seconds, done = run("-c", f"{STREAM}\n{PEAK}", folder)
                size = sum(path.stat().st_size for path in Path(folder).iterdir()) / 1e9
                figures = f"{seconds:.1f} s | {done.stdout.strip()} | {peak(done)}"
                yield f"| {k / 2:g}M rows, {size:.1f} GB | {figures} |"


TABLES = {"cold-start": cold_start, "command-line": command_line, "streaming": streaming}
