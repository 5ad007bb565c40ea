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
from importlib.util import find_spec
from pathlib import Path

from benchmarks.processes import TABLES
from benchmarks.race import GAP, duration
from benchmarks.races import GROUPS, RACES, USUAL
from benchmarks.worker import save_data

FIRST_LIMIT = 45  # seconds for one fit, until some peer has finished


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


def run_worker(name, contender, folder, limit):
    # A peer that needs its own environment is given one by, say, OGIVE_PYTHON_ADELIE.
    python = os.environ.get(f"OGIVE_PYTHON_{contender.upper()}", sys.executable)
    command = [python, "-m", "benchmarks.worker", name, contender, folder, str(limit)]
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


def run_race(name):
    """Return ogive's outcome, and those of the peers that reached the gap."""
    race, outcomes, limit = RACES[name], {}, FIRST_LIMIT
    with tempfile.TemporaryDirectory() as folder:
        save_data(Path(folder), *race.load())
        for contender in ["ogive", *race.peers]:
            outcome = run_worker(name, contender, folder, limit)
            print(f"{name}: {contender}: {describe(outcome)}", file=sys.stderr, flush=True)
            if "failure" not in outcome:
                outcomes[contender] = outcome
                if contender != "ogive":  # a peer far behind the leader need not finish
                    limit = min(limit, 0.5 + 1.5 * outcome["seconds"])
    ours = outcomes.pop("ogive", None)
    if ours is None or ours["gap"] > GAP:
        sys.exit(f"{name}: ogive did not reach the gap")
    if race.goal is None and any(peer["gap"] < -GAP / 10 for peer in outcomes.values()):
        sys.exit(f"{name}: a peer beat the objective that was taken as the optimum")
    return ours, outcomes


def print_group(title, names):
    print(f"## {title}\n\n| Race | Workload | ogive | Fastest peer | Ratio | Target |")
    print("|---|---|---|---|---|---|")
    ratios = []
    for name in names:
        race, (ours, peers), versus = RACES[name], run_race(name), "none reached the gap | –"
        if peers:
            fastest = min(peers, key=lambda peer: peers[peer]["seconds"])
            ratios.append(peers[fastest]["seconds"] / ours["seconds"])
            mark = "**" if round(ratios[-1], 1) < race.target else ""
            versus = (
                f"{fastest}, {duration(peers[fastest]['seconds'])} | {mark}{ratios[-1]:.1f}{mark}"
            )
        cells = f"`{name}`", race.title, duration(ours["seconds"]), versus, race.target
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.1f}\n" if ratios else "")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    known = [*RACES, *TABLES]
    parser.add_argument(
        "races",
        nargs="*",
        metavar="RACE",
        help=f"default: all but those for a GPU, of {' '.join(known)}",
    )
    names = parser.parse_args().races or [*USUAL, *TABLES]
    if unknown := set(names) - set(known):
        parser.error(f"no race is called {', '.join(unknown)}")

    # As pip does when it installs a package, whatever PYTHONDONTWRITEBYTECODE says.
    compileall.compile_dir(Path(find_spec("ogive").origin).parent, quiet=2)
    for title, group in GROUPS.items():
        if chosen := [name for name in group if name in names]:
            print_group(title, chosen)
    for name in (name for name in names if name in TABLES):
        print(f"## {name}\n", *TABLES[name](), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
