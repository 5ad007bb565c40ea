"""Changing only the import keeps a scikit-learn program working."""

import os
import pickle
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from reference import problem
from sklearn import linear_model
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ogive

X, Y, _ = problem(0, columns=8)
PROGRAMS = {
    "grid": lambda kind: (
        GridSearchCV(
            make_pipeline(StandardScaler(), kind()), {"logisticregression__alpha": [100, 1]}
        )
        .fit(X, Y)
        .predict_proba(X)
    ),
    "calibrated": lambda kind: (
        CalibratedClassifierCV(kind(solver="newton-cg")).fit(X, Y).predict_proba(X)
    ),
    "selected": lambda kind: SelectFromModel(kind(l1_ratio=1, alpha=10)).fit_transform(X, Y),
    "pickled": lambda kind: (
        pickle.loads(pickle.dumps(kind(alpha=0, max_iter=1000).fit(X, Y))).coef_
    ),
    "sparsified": lambda kind: (
        kind(solver="newton-cd", fit_intercept=False).fit(X, Y).sparsify().predict_proba(X)
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(name):
    assert_allclose(
        PROGRAMS[name](ogive.LogisticRegression),
        PROGRAMS[name](linear_model.LogisticRegression),
        atol=3e-3,
    )


@pytest.mark.parametrize("name", ["LogisticRegression", "LogisticRegressionCV", "Ridge", "RidgeCV"])
def test_every_default_and_solver_of_scikit_learns_is_accepted(name):
    theirs = getattr(linear_model, name)()
    ours = getattr(ogive, name)(**theirs.get_params())
    assert ours.fit(X, Y).score(X, Y) > 0
    for choices in theirs._parameter_constraints.get("solver", ()):
        for solver in sorted(choices.options):
            assert ours.set_params(solver=solver).fit(X[:60], Y[:60]).converged_


def test_metadata_routing():
    weight, groups = np.arange(len(Y)) % 3, np.arange(len(Y)) // 20
    direct = ogive.LogisticRegressionCV(cv=GroupKFold(3)).fit(X, Y, weight, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(
            ogive.LogisticRegressionCV(cv=GroupKFold(3)).set_fit_request(sample_weight=True)
        )
        assert_array_equal(
            routed.fit(X, Y, sample_weight=weight, groups=groups)[0].scores_, direct.scores_
        )


@pytest.mark.parametrize("options", [{"penalty": "none"}, {"multi_class": "auto"}])
def test_spellings_that_scikit_learn_has_dropped_are_refused(options):
    with pytest.raises(ogive.InputError, match=f"'{min(options)}' parameter must be"):
        ogive.LogisticRegression(**options).fit(X, Y)


@pytest.mark.parametrize(
    "estimator",
    [
        ogive.LogisticRegression(penalty=None, l1_ratio=0.5),
        ogive.LogisticRegression(penalty="l2", l1_ratio=0.5),
        ogive.LogisticRegressionCV(penalty="l2", l1_ratios=[0.5, 1], Cs=2),
    ],
)
def test_a_ratio_that_penalty_overrules_is_named_at_every_fit(estimator):
    for _ in range(2):
        with pytest.warns(UserWarning, match="l1_ratio"):
            estimator.fit(X, Y)


def run_against_ogive(module, folder):
    """Each case that ran, with its failure's message, or None if it passed."""
    options = "-q -p sklearn_plugin --tb=no --junitxml=r.xml -o junit_family=legacy --pyargs"
    # This test is of two private functions that the plugin leaves alone, and takes half the time.
    options = "-k not(test_lbfgs_solver_consistency) " + options
    paths = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    finished = subprocess.run(
        [sys.executable, "-m", "pytest", *options.split(), f"sklearn.linear_model.tests.{module}"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": paths},
        check=False,
    )
    assert finished.returncode == pytest.ExitCode.TESTS_FAILED  # and was not cut short
    results, ours = {}, 0
    for case in ElementTree.parse(folder / "r.xml").iter("testcase"):
        if case.find("skipped") is None:
            faults = [own.get("message") for own in case if own.tag in ("failure", "error")]
            results[case.get("name")] = " ".join(faults[0].split()) if faults else None
            ours += not faults and case.find(".//property[@value='True']") is not None
    passed = list(results.values()).count(None)
    print(f"{passed} of {len(results)} passed, of which {ours} fitted an ogive estimator")
    return results


@pytest.mark.parametrize("module", ["test_logistic", "test_ridge"])
def test_scikit_learns_own_tests(module, tmp_path):
    """A case must fail if it is listed, in the way that is listed, and must pass otherwise.

    This runs under every version of scikit-learn, so that a change of its interface shows here.
    """
    results, surprises = run_against_ogive(module, tmp_path), []
    listed = Path(__file__).with_name("sklearn_differences.toml").read_text("utf-8")
    for difference in tomllib.loads(listed)["difference"]:
        for name in difference.get(module, ()):
            pattern = re.escape(name).replace(r"\*", ".*") + r"(\[.*)?"
            cases = {own: results.pop(own) for own in list(results) if re.fullmatch(pattern, own)}
            if not cases:
                surprises.append(f"{name} is listed, but did not run")
            for case, failure in cases.items():
                if failure is None or not re.search(difference["error"], failure):
                    surprises.append(f"{case} does not fail as listed: {failure or 'it passes'}")
    surprises += [f"{case} fails: {failure}" for case, failure in results.items() if failure]
    assert not surprises, "\n".join(surprises)
