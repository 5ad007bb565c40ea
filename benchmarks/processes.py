"""Whole processes: the first use of the library, the command line, and streaming."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import datasets, growth

PROGRAM = """
import numpy as np
from {module} import LogisticRegression
rng = np.random.default_rng(0)
X = rng.standard_normal(({rows}, 30))
LogisticRegression().fit(X, (X[:, :{classes}] + rng.gumbel(size=(len(X), {classes}))).argmax(1))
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
REAL_TABLES = [  # the file, its title, the target and any options
    ("bank_marketing", "UCI bank marketing", "y"),
    ("freMTPL2freq", "French motor claims, any claim", "ClaimNb > 0"),
    ("covertype_subset", "UCI covertype, a part, 7 classes", "Cover_Type"),
    ("20news", "20 Newsgroups", "group", "--text", "text"),
]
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
    yield "| One fit | ogive, first ever | ogive, later | scikit-learn |\n|---|---|---|---|"
    for rows, classes in ((500, 2), (50_000, 2), (50_000, 5), (500_000, 2), (500_000, 5)):
        ours, theirs = (
            PROGRAM.format(module=m, rows=rows, classes=classes)
            for m in ("ogive", "sklearn.linear_model")
        )
        times = []
        for _ in range(5 if rows < 1000 else 3):  # in turns, since the differences are small
            with tempfile.TemporaryDirectory() as cache:
                empty = {"NUMBA_CACHE_DIR": cache, "XDG_CACHE_HOME": cache}  # both are searched
                times.append([run("-c", own, **empty)[0] for own in (ours, ours, theirs)])
        first, later, other = np.min(times, axis=0)
        title = f"{rows:,} × 30, {classes} classes"
        yield f"| {title} | {first:.2f} s | {later:.2f} s | {other:.2f} s |"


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


def default_job():
    """`ogive fit` at its defaults, scored by `ogive evaluate` on rows that it never saw."""
    import polars as pl

    yield "| Data | Rows | Time | Memory | Accuracy | Log loss |\n|---|---|---|---|---|---|"
    for name, title, *options in REAL_TABLES:
        table = pl.read_parquet(datasets.NEWS.with_name(f"{name}.parquet"))
        if "split" not in table:
            is_test = np.random.default_rng(0).random(len(table)) < 0.2
            table = table.with_columns(split=np.where(is_test, "test", "train"))
        with tempfile.TemporaryDirectory() as folder:
            train, test, model = (Path(folder, own) for own in ("train.csv", "test.csv", "m.json"))
            for path in (train, test):
                table.filter(split=path.stem).drop("split").write_csv(path)
            seconds, done = run(*OGIVE, "fit", train, "--target", *options, "--out", model)
            quality = json.loads(run(*OGIVE, "evaluate", model, test, "--json")[1].stdout)[
                "quality"
            ]
        accuracy, loss = (quality[own]["model"] for own in ("accuracy", "log_loss"))
        rows = (table["split"] == "train").sum()
        cost = f"{seconds:.1f} s | {peak(done)}"
        yield f"| {title} | {rows:,} | {cost} | {accuracy:.1%} | {loss:.4f} |"


def streamed_job():
    yield "| `ogive fit` on 204 MB of CSV | Time | Peak memory |\n|---|---|---|"
    with tempfile.TemporaryDirectory() as folder:
        _write_customers(data := Path(folder, "data.csv"))
        for title, options, threads in (
            ("In memory", (), 2),
            ("In memory, with 16 threads", ("--jobs", 16), 16),
            ("`--stream`", ("--stream",), 2),
        ):
            command = *OGIVE, "fit", data, "--target", "y", *options
            seconds, done = run(*command, repeats=2, POLARS_MAX_THREADS=str(threads))
            yield f"| {title} | {seconds:.1f} s | {peak(done)} |"


def streaming():
    """Needs 11 GB of temporary disk."""
    yield "| Streamed | Time | Passes | Peak memory |\n|---|---|---|---|"
    yield from _streamed_parquet()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as results:
        model, out = Path(results, "m.json"), Path(results, "out.csv")
        _write_customers(first := Path(folder, "0.csv"))
        fit = "fit", folder, "--target", "y", "--stream", "--out", model

        def row(title, *arguments):
            seconds, done = run(*OGIVE, *arguments)
            size = sum(path.stat().st_size for path in Path(folder).iterdir()) / 1e9
            return f"| {title}, {size:.1f} GB of CSV | {seconds:.1f} s | | {peak(done)} |"

        for k in range(1, 10):
            Path(folder, f"{k}.csv").hardlink_to(first)
        yield row("`ogive fit --stream --lambda 1 --folds 0`", *fit, "--lambda", 1, "--folds", 0)
        yield row("`ogive predict`", "predict", model, folder, "--out", out)


def _streamed_parquet():
    import polars as pl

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
                yield f"| `fit`, {k / 2:g}M × 50, {size:.1f} GB of Parquet | {figures} |"


TABLES = {
    "growth": growth.table,
    "cold-start": cold_start,
    "command-line": command_line,
    "default-job": default_job,
    "streamed-job": streamed_job,
    "streaming": streaming,
}
