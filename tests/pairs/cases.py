"""Every case, a seeded sample that covers them, and the check of one."""

import random
import re
import warnings
from collections import defaultdict
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from io import StringIO
from itertools import combinations, product
from typing import NamedTuple

import dask
import numpy as np
from pairs.entries import ENTRIES, Call, CommandFailed
from pairs.inputs import INPUTS, can_hold
from pairs.options import DATA, OPTIONS, REFUSALS

import ogive

TOLERANCE = 3e-4  # the promise of 1e-4, the judge's own error, and what a score makes of them
_FITS = {"LogisticRegressionCV": 10, "select_features": 8, "linear select_features": 3}
CLASS_SCORES = ("f1", "roc_auc", "neg_brier_score")


class Case(NamedTuple):
    options: tuple[str, ...]
    entry: str
    kind: str

    def __str__(self):
        return f"{self.entry} on {self.kind}: {' + '.join(self.options) or 'nothing'}"

    @property
    def settings(self):
        return settings_of(self.options)

    @property
    def features(self):
        settings, tags = self.settings, INPUTS[self.kind][1]
        found = {*self.options, *settings, self.entry, self.kind, *tags}
        found |= {
            ENTRIES[self.entry][0].__name__,
            "amounts" if ENTRIES[self.entry][1] else "labels",
        }
        found.add("unpenalised" if settings.get("C") == np.inf else "penalised")
        return found | ({"three outcomes"} if settings.get("CLASSES") == 3 else set())


@cache
def settings_of(options):
    """None if two of the options set one thing in two ways."""
    found = {}
    for option in options:
        for name, value in OPTIONS[option].items():
            if found.setdefault(name, value) != value:
                return None
    return found


def can_be_said(settings, entry, kind="pandas"):
    """Whether there is any way to ask this of the entry point, even one that it must refuse."""
    function, linear, takes = ENTRIES[entry]
    if settings is None or not can_hold(kind, settings):
        return False
    if not settings.keys() - DATA <= takes:
        return False
    if "CLASSES" in settings if linear else "TARGETS" in settings:
        return False
    if "scoring" in settings and (settings["scoring"] in CLASS_SCORES) == linear:
        return False
    if "TARGETS" in settings and (
        entry not in ("Ridge", "RidgeCV", "linear path") or "~" in settings.get("formula", "")
    ):
        return False
    if function.__name__ in ("statistics", "select_features"):  # these have no penalty
        named = "formula" not in settings or "array" not in INPUTS[kind][1]
        return settings.get("C", np.inf) == np.inf and named
    if function.__name__ == "path":  # it is penalised throughout
        return settings.get("C") != np.inf
    if function.__name__ in ("command_line", "default_job"):
        plain = settings.get("class_weight") != {3: 2.5} and settings.get("cv", 3) == 3
        return plain and kind in ("pandas", "Polars", "scan")
    return True


def every_case():
    chosen = [(), *combinations(OPTIONS, 1), *combinations(OPTIONS, 2)]
    return [
        Case(options, entry, kind)
        for options, entry in product(chosen, ENTRIES)
        if can_be_said(settings_of(options), entry)
        for kind in INPUTS
        if can_be_said(settings_of(options), entry, kind)
    ]


def _meetings(case):
    return set(combinations((*case.options, case.entry, case.kind), 2))


def covering_sample(seed):
    """Any two options, entry points or inputs that can meet do so in some case."""
    cases, by_meeting = every_case(), defaultdict(list)
    random.Random(seed).shuffle(cases)
    for case in cases:
        for meeting in _meetings(case):
            by_meeting[meeting].append(case)
    unmet, sample = set(by_meeting), []

    def worth(case):
        """A refusal shows little. Of the others, take the one that adds most for its time."""
        fits = _FITS.get(case.entry, 1) * (0.6 if "cv" in case.settings else 1)
        cost = fits * (5 if "partitioned" in case.features else 1)
        return not refusals(case), len(_meetings(case) & unmet) / cost**0.5

    for meeting, having in sorted(by_meeting.items(), key=lambda item: len(item[1])):
        if meeting in unmet:
            sample.append(max(having[:40], key=worth))
            unmet -= _meetings(sample[-1])
    return sample


def refusals(case):
    features = case.features
    return [pattern for needed, pattern in REFUSALS if needed <= features]


def outcome(case, folder):
    """What was found and what was expected, or else the words of a refusal."""
    function, linear, _ = ENTRIES[case.entry]
    with (
        dask.config.set(scheduler="synchronous"),
        warnings.catch_warnings(),
        redirect_stdout(StringIO()),
        redirect_stderr(StringIO()) as printed,
    ):
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*too small", ogive.DataWarning)  # errors after imputing
        try:
            return function(Call(case.settings, linear, case.kind, folder))
        except ogive.InputError as error:
            return str(error)
        except CommandFailed:
            return printed.getvalue()


def differences(first, second, tolerance):
    """The parts of two results that differ. A row on the very threshold may go either way."""
    for name in first.keys() | second.keys():
        a, b = np.asarray(first.get(name, [])), np.asarray(second.get(name, []))
        if a.shape != b.shape or (name == "names" and (a != b).any()):
            yield f"{name}: {a if a.ndim < 2 else a.shape} and {b if b.ndim < 2 else b.shape}"
        elif name == "labels":
            if np.count_nonzero(a != b) > 1:
                yield f"{np.count_nonzero(a != b)} labels"
        elif name != "names" and not np.allclose(a, b, rtol=tolerance, atol=tolerance):
            yield f"{name}: by {np.abs(a - b).max():.2g}"


def fault(case, folder):
    """None if the case matches the judge, or is refused by name where it may be."""
    result = outcome(case, folder)
    if isinstance(result, str):
        allowed = any(re.search(pattern, result) for pattern in refusals(case))
        return None if allowed else f"refused: {result}"
    return "; ".join(differences(*result, TOLERANCE)) or None
