"""Time one contender in a process of its own, so that no other's idle threads slow it.

usage: python -m benchmarks.worker RACE CONTENDER FOLDER SECONDS [TOLERANCE]

With a tolerance, a peer runs once at that, to see whether it can beat the supposed optimum.
"""

import faulthandler
import json
import pickle
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse

from benchmarks.in_r import InR
from benchmarks.race import GAP, InferenceRace, best_time, lowest_gap, relative_gap, timed
from benchmarks.races import find


def save_data(folder, X, y=()):
    np.save(folder / "y.npy", y)
    if scipy.sparse.issparse(X):
        scipy.sparse.save_npz(folder / "X.npz", X, compressed=False)
    elif isinstance(X, np.ndarray):
        np.save(folder / "X.npy", X)
    else:
        (folder / "X.pickle").write_bytes(pickle.dumps(X))


def load_data(folder):
    readers = {
        ".npz": scipy.sparse.load_npz,
        ".npy": np.load,
        ".pickle": lambda path: pickle.loads(path.read_bytes()),
    }
    (path,) = folder.glob("X.*")
    return readers[path.suffix](path), np.load(folder / "y.npy")


def time_ours(race, X, y, folder):
    if race.goal:  # there is no one optimum, so it too takes the cheapest setting that will do
        np.save(folder / "optimum.npy", race.goal)
        return time_peer(race, race.ours, X, y, folder, 60)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        first, result = timed(partial(race.ours, X, y))
    warned = any(own.category.__name__ == "ConvergenceWarning" for own in caught)
    value = race.objective(X, y, result)
    optimum = np.minimum(value, race.objective(X, y, race.ours(X, y, tol=1e-8)))
    np.save(folder / "optimum.npy", optimum)
    seconds = best_time(partial(race.ours, X, y), at_least=3 if first < 5 else 1)
    return {"seconds": seconds, "gap": relative_gap(value, optimum), "warned": warned}


def time_peer(race, fit, X, y, folder, limit, compiles=True):
    optimum = np.load(folder / "optimum.npy")
    allowance = 60 if compiles else 4  # for the first call, which imports
    gaps = []
    for setting in race.settings:
        call = partial(fit, X, y, setting)
        faulthandler.dump_traceback_later(limit + allowance, exit=True)
        seconds, result = timed(call)
        faulthandler.cancel_dump_traceback_later()
        value = race.objective(X, y, result)
        gap = relative_gap(value, optimum)
        if gap <= GAP:
            again = best_time(call, at_least=3 if seconds < 1 else 1)
            found = {"seconds": min(seconds, again), "gap": gap, "setting": setting}
            return found | {"lowest": lowest_gap(value, optimum)}
        allowance = 0
        gaps.append(gap)
        if seconds > 1 and len(gaps) > 2 and gap > 0.99 * gaps[-3]:
            break  # rounding has stopped it, and tighter tolerances change nothing
    return {"failure": f"stops at a gap of {gap:.0e}"}


def time_inference(race, contender, frame, folder):
    """The gap is the greatest difference from ogive's answer, in standard errors."""
    fit = race.ours if contender == "ogive" else race.peers[contender]
    seconds, rows = timed(partial(fit, frame))
    if contender == "ogive":
        np.save(folder / "optimum.npy", rows)
    if not isinstance(fit, InR):
        seconds = min(seconds, best_time(partial(fit, frame), at_least=3 if seconds < 5 else 1))
    ours = np.load(folder / "optimum.npy")
    gap = float(np.max(np.abs(np.asarray(rows, float) - ours) / ours[:, 1:]))
    if not gap <= race.agreement:
        return {"failure": f"differs by {gap:.2g} standard errors, in {seconds:.2f} s"}
    return {"seconds": seconds, "gap": gap}


def audit(race, fit, X, y, folder, limit, tolerance):
    faulthandler.dump_traceback_later(limit, exit=True)
    value = race.objective(X, y, fit(X, y, tolerance))
    return {"lowest": lowest_gap(value, np.load(folder / "optimum.npy"))}


def main(name, contender, folder, limit, tolerance=None):
    warnings.simplefilter("ignore")
    race, folder = find(name), Path(folder)
    X, y = load_data(folder)
    if isinstance(race, InferenceRace):
        outcome = time_inference(race, contender, X, folder)
    elif contender == "ogive":
        outcome = time_ours(race, X, y, folder)
    elif tolerance:
        outcome = audit(race, race.peers[contender], X, y, folder, float(limit), float(tolerance))
    else:
        outcome = time_peer(
            race,
            race.peers[contender],
            X,
            y,
            folder,
            float(limit),
            contender.startswith(("skglm", "dask", "liblinear-")),
        )
    print(json.dumps(outcome))


if __name__ == "__main__":
    main(*sys.argv[1:])
