"""Options in pairs, at each entry point and on each kind of input, against an independent judge.

OGIVE_PAIRS=all tries every case, and a number draws another sample.
"""

import os
from inspect import signature

import pytest
from pairs.cases import (
    Case,
    can_be_said,
    covering_sample,
    differences,
    every_case,
    fault,
    outcome,
    settings_of,
)
from pairs.entries import ENTRIES
from pairs.options import DATA, LEFT_OUT, NEUTRAL, OPTIONS, SPELLINGS, USUAL

import ogive


@pytest.fixture(scope="module")
def cases():
    choice = os.environ.get("OGIVE_PAIRS", "0")
    return every_case() if choice == "all" else covering_sample(int(choice))


@pytest.mark.parametrize("entry", ENTRIES)
def test_each_case_matches_the_judge_or_is_refused_by_name(entry, cases, tmp_path):
    faults = []
    for case in cases:
        try:
            if case.entry == entry and (found := fault(case, tmp_path)):
                faults.append(f"{case}: {found}")
        except Exception as error:
            error.add_note(str(case))
            raise
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("entry", ENTRIES)
def test_each_option_changes_the_result_or_is_refused(entry, tmp_path, monkeypatch):
    """An option's first setting is the one on trial, and the others are there for it to act on."""
    idle = []
    for option, settings in OPTIONS.items():
        name = next(iter(settings))
        if name in NEUTRAL | DATA or option in USUAL.get(ENTRIES[entry][0].__name__, ()):
            continue
        if not can_be_said(settings_of((option,)), entry):
            continue
        rest = f"{option}, but for {name}"
        with monkeypatch.context() as patch:
            patch.setitem(OPTIONS, rest, {k: v for k, v in settings.items() if k != name})
            changed, plain = (
                outcome(Case((o,), entry, "pandas"), tmp_path) for o in (option, rest)
            )
        refused = isinstance(changed, str) or isinstance(plain, str)
        if not refused and not any(differences(changed[0], plain[0], 2e-3)):
            idle.append(option)
    assert idle == []


@pytest.mark.parametrize(
    "name", ["LogisticRegression", "LogisticRegressionCV", "LogisticNetwork", "Ridge", "RidgeCV"]
)
def test_every_parameter_is_in_a_table(name):
    kind = getattr(ogive, name)
    parameters = {*signature(kind).parameters, *signature(kind.fit).parameters}
    known = set().union(*OPTIONS.values(), *LEFT_OUT.values(), SPELLINGS)
    assert parameters - known <= {"self", "X", "y", "params"}
