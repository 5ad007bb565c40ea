"""Held-out log loss and fitting time of `LogisticGAM`, beside its peers, table by table.

    python -m benchmarks.quality                            every table and every contender
    python -m benchmarks.quality credit bank --only ogive boosting
    python -m benchmarks.quality --list

A peer that this Python lacks runs in the one that OGIVE_PYTHON_EBM or OGIVE_PYTHON_OPTBINNING
names, and is skipped if there is none. EBM takes 20 s or more for each table.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.tables import TABLES, split

TALL = 30_000  # rows, from which ogive is to be no slower than boosting
_REPEATED_UNDER = 5.0  # seconds: a quicker fit is timed twice, so that loading code is not counted


def _ogive(**options):
    import ogive

    return ogive.LogisticGAM(**options)


def _boosting(**options):
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(random_state=0, **options)


def _ebm(X):
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier(n_jobs=-1)


def _optbinning(X):
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    return Scorecard(BinningProcess(list(X)), LogisticRegression(max_iter=1000))


_PATIENT = {"learning_rate": 0.05, "max_leaf_nodes": 16, "early_stopping": True, "max_iter": 1000}
CONTENDERS = {
    "ogive": lambda X: _ogive(),
    "ebm": _ebm,
    "boosting": lambda X: _boosting(**_PATIENT),
    "default-boosting": lambda X: _boosting(),
    "bins": lambda X: _ogive(bins=True),
    "optbinning": _optbinning,
}
PACKAGES = {"ebm": "interpret", "optbinning": "optbinning"}
RIVALS = {"ogive": ("ebm", "boosting", "default-boosting"), "bins": ("optbinning",)}


def measure(contender, X, y, X_test, y_test):
    """The held-out log loss, and the seconds that fitting took."""
    from sklearn.metrics import log_loss

    # optbinning gives missing values no effect unless it is asked to.
    options = {"metric_missing": "empirical"} if contender == "optbinning" else {}
    times = []
    with warnings.catch_warnings(action="ignore"):
        while len(times) < 2 and (not times or times[0] < _REPEATED_UNDER):
            model, start = CONTENDERS[contender](X), time.perf_counter()
            model.fit(X, y, **options)
            times.append(time.perf_counter() - start)
        return log_loss(y_test, model.predict_proba(X_test)), min(times)


def run(contender, data):
    """None if the contender is absent, or cannot fit this table."""
    if contender == "optbinning" and data[1].max() > 1:
        return None
    if contender not in PACKAGES or find_spec(PACKAGES[contender]):
        return measure(contender, *data)
    if not (python := os.environ.get(f"OGIVE_PYTHON_{contender.upper()}")):
        return None
    X, y, X_test, y_test = data
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        rows = X.assign(_y=y, _test=False), X_test.assign(_y=y_test, _test=True)
        pd.concat(rows).to_csv(path, index=False)
        command = [python, "-m", "benchmarks.quality", "--only", contender, "--file", path]
        root = Path(__file__).parents[1]
        done = subprocess.run(command, cwd=root, stdout=subprocess.PIPE, check=True)
    return tuple(json.loads(done.stdout.splitlines()[-1]))


def _from_file(path):
    table = pd.read_csv(path)
    y, is_test = table.pop("_y").to_numpy(), table.pop("_test").to_numpy()
    return table[~is_test], y[~is_test], table[is_test], y[is_test]


def _geometric_mean(values):
    return float(np.exp(np.log(values).mean()))


def summarise(results, rows):
    """`results` has, by table, each contender's loss and seconds."""
    for ours, rivals in RIVALS.items():
        for rival in rivals:
            shared = [name for name, own in results.items() if own.get(ours) and own.get(rival)]
            if not shared:
                continue
            loss, time_share = np.transpose(
                [np.divide(results[name][ours], results[name][rival]) for name in shared]
            )
            speed, is_tall = 1 / time_share, np.array([rows[name] >= TALL for name in shared])
            tall = f", and {speed[is_tall].min():.1f}× on a tall table" if is_tall.any() else ""
            print(
                f"{ours} against {rival}: log loss ×{_geometric_mean(loss):.4f}, lower on "
                f"{(loss < 1).sum()} of {len(shared)}; {_geometric_mean(speed):.1f}× as fast, "
                f"at least {speed.min():.1f}×{tall}"
            )
    needed = "ogive", "ebm", "boosting"
    complete = [own for own in results.values() if all(map(own.get, needed))]
    if ratios := [own["ogive"][0] / min(own["ebm"][0], own["boosting"][0]) for own in complete]:
        print(f"ogive against the better of ebm and boosting: ×{_geometric_mean(ratios):.4f}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="by default, all")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--list", action="store_true", help="name the tables")
    parser.add_argument("--file", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.file:
        print(json.dumps(measure(arguments.only[0], *_from_file(arguments.file))))
        return
    if arguments.list:
        print("\n".join(f"{name:12} {own.source}" for name, own in TABLES.items()))
        return
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"there is no table {min(unknown)!r}: see --list")
    print(f"| Table | Training rows | {' | '.join(arguments.only)} |")
    print("|---" * (len(arguments.only) + 2) + "|")
    results, rows = {}, {}
    for name in arguments.tables or TABLES:
        try:
            data = split(name)
        except FileNotFoundError as error:
            print(f"{name} is skipped: {error}", file=sys.stderr)
            continue
        results[name] = {own: run(own, data) for own in arguments.only}
        rows[name], columns = data[0].shape
        cells = (f"{own[0]:.4f} ({own[1]:.2f} s)" if own else "–" for own in results[name].values())
        print(f"| {name} | {rows[name]:,} × {columns} | {' | '.join(cells)} |", flush=True)
    print()
    summarise(results, rows)


if __name__ == "__main__":
    main()
