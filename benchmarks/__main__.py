"""Race ogive at its defaults against its peers, and print a Markdown table of the ratios."""

import argparse
import compileall
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from benchmarks.processes import TABLES
from benchmarks.race import GAP, ROUNDING, InferenceRace, Race, duration
from benchmarks.races import DRAWN, GROUPS, RACES, USUAL, find
from benchmarks.worker import save_data


def run_alone(command, environment):
    """A contender that is stopped may leave worker processes, which would slow the next one."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        process = subprocess.Popen(
            command, env=environment, stdout=out, stderr=err, process_group=0
        )
        try:
            process.wait()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(command, process.returncode, out.read(), err.read())


def run_worker(name, contender, folder, limit, *tolerance):
    # A peer that needs its own environment is given one by, say, OGIVE_PYTHON_ADELIE.
    python = os.environ.get(f"OGIVE_PYTHON_{contender.upper()}", sys.executable)
    command = [python, "-m", "benchmarks.worker", name, contender, folder]
    command += map(str, (limit, *tolerance))
    environment = os.environ | ({"SCIPY_ARRAY_API": "1"} if name.startswith("gpu") else {})
    done = run_alone(command, environment)
    if done.returncode == 0:
        return json.loads(done.stdout.splitlines()[-1])
    if "Timeout (" in done.stderr:
        return {"failure": f"over {limit:.1f} s"}
    return {"failure": (done.stderr.strip() or f"exit status {done.returncode}").splitlines()[-1]}


def describe(outcome):
    if "failure" in outcome:
        return outcome["failure"]
    setting = f" at {outcome['setting']:g}" if "setting" in outcome else ""
    return f"{duration(outcome['seconds'])}{setting}, gap {outcome['gap']:.0e}"


@dataclass
class Result:
    name: str
    race: Race | InferenceRace
    ours: dict
    peers: dict  # the outcomes of those that reached the gap
    faults: list  # why ogive's time does not count

    @property
    def fastest(self):
        return min(self.peers, key=lambda peer: self.peers[peer]["seconds"])

    @property
    def ratio(self):
        if self.faults or not self.peers:
            return None
        return self.peers[self.fastest]["seconds"] / self.ours["seconds"]

    def row(self):
        versus = "none reached the gap"
        if self.peers:
            versus = f"{self.fastest}, {duration(self.peers[self.fastest]['seconds'])}"
        ratio = f"**{'; '.join(self.faults)}**" if self.faults else "–"
        if self.ratio is not None:
            mark = "**" if round(self.ratio, 1) < self.race.target else ""
            ratio = f"{mark}{self.ratio:.1f}{mark}"
        ours = duration(self.ours["seconds"]) if "seconds" in self.ours else "–"
        cells = f"`{self.name}`", self.race.title, ours, versus, ratio, self.race.target
        return f"| {' | '.join(map(str, cells))} |"


def run_race(name, limit):
    race = find(name)
    with tempfile.TemporaryDirectory() as folder:

        def run(contender):
            outcome = run_worker(name, contender, folder, limit)
            print(f"{name}: {contender}: {describe(outcome)}", file=sys.stderr, flush=True)
            return outcome

        has_objective = isinstance(race, Race)
        save_data(Path(folder), *(race.load() if has_objective else [race.load()]))
        result = Result(name, race, ours := run("ogive"), {}, [])
        if "failure" in ours:
            return replace(result, faults=[ours["failure"]])
        for peer in race.peers:
            if "failure" not in (outcome := run(peer)):
                result.peers[peer] = outcome
                limit = min(limit, 0.5 + 1.5 * outcome["seconds"])  # the rest need not finish
        if has_objective and race.goal is None and result.peers:
            result.faults += lower_peers(result, folder, limit)
    if ours["gap"] > GAP:
        result.faults.append(f"ogive stops at a gap of {ours['gap']:.0e}")
    if ours.get("warned"):
        result.faults.append("ogive warns that it did not converge")
    return result


def lower_peers(result, folder, limit):
    """The optimum is ogive's at a tight tolerance, so the fastest peer gets one too, to beat it."""
    lowest = {peer: outcome["lowest"] for peer, outcome in result.peers.items()}
    peer, tight = result.fastest, result.peers[result.fastest]["setting"] / 1000
    audit = run_worker(result.name, peer, folder, 10 + 3 * limit, tight)
    lowest[peer] = min(lowest[peer], audit.get("lowest", 0))
    return [f"{own} is lower by {-gap:.0e}" for own, gap in lowest.items() if gap < -ROUNDING]


def print_group(title, names, limit):
    """Return the names of the races with a fault."""
    print(f"## {title}\n\n| Race | Workload | ogive | Fastest peer | Ratio | Target |")
    print("|---|---|---|---|---|---|")
    results = []
    for name in names:
        results.append(run_race(name, limit))
        print(results[-1].row(), flush=True)
    if ratios := {own.name: own.ratio for own in results if own.ratio is not None}:
        worst, short = min(ratios, key=ratios.get), sum(round(r, 1) < 2 for r in ratios.values())
        print(
            f"\nGeometric mean: {statistics.geometric_mean(ratios.values()):.1f}. Under 2×: "
            f"{short} of {len(ratios)}. The worst is `{worst}`, at {ratios[worst]:.1f}.\n"
        )
    return [own.name for own in results if own.faults]


def seeds(text):
    first, end = map(int, text.split(":"))
    return range(first, end)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    known = [*RACES, *TABLES]
    parser.add_argument(
        "races",
        nargs="*",
        metavar="RACE",
        help=f"default: all but those for a GPU, of {' '.join(known)}",
    )
    parser.add_argument(
        "--shapes", type=seeds, default=(), metavar="FIRST:END", help="draw shapes from these seeds"
    )
    parser.add_argument(
        "--limit", type=float, default=45, help="seconds for a peer's fit, until one has finished"
    )
    options = parser.parse_args()
    names = options.races or ([] if options.shapes else [*USUAL, *TABLES])
    if unknown := set(names) - set(known):
        parser.error(f"no race is called {', '.join(unknown)}")

    # As pip does when it installs a package, whatever PYTHONDONTWRITEBYTECODE says.
    compileall.compile_dir(Path(find_spec("ogive").origin).parent, quiet=2)
    groups = {title: [name for name in group if name in names] for title, group in GROUPS.items()}
    groups["Drawn shapes"] = [f"{DRAWN}{seed}" for seed in options.shapes]
    faulty = []
    for title, chosen in groups.items():
        faulty += print_group(title, chosen, options.limit) if chosen else []
    for name in (name for name in names if name in TABLES):
        print(f"## {name}\n", *TABLES[name](), "", sep="\n", flush=True)
    if faulty:
        sys.exit(f"ogive's fit was not the best in {', '.join(faulty)}")


if __name__ == "__main__":
    main()
