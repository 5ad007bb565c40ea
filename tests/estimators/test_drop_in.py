"""Changing only the import keeps a scikit-learn program working."""

import os
import pickle
import subprocess
import sys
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
        GridSearchCV(make_pipeline(StandardScaler(), kind()), {"logisticregression__C": [0.01, 1]})
        .fit(X, Y)
        .predict_proba(X)
    ),
    "calibrated": lambda kind: (
        CalibratedClassifierCV(kind(solver="newton-cg")).fit(X, Y).predict_proba(X)
    ),
    "selected": lambda kind: SelectFromModel(kind("l1", solver="saga", C=0.1)).fit_transform(X, Y),
    "pickled": lambda kind: (
        pickle.loads(pickle.dumps(kind(penalty=None, max_iter=1000).fit(X, Y))).coef_
    ),
    "sparsified": lambda kind: (
        kind(solver="liblinear", fit_intercept=False).fit(X, Y).sparsify().predict_proba(X)
    ),
}


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Inconsistent values")
@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(name):
    assert_allclose(
        PROGRAMS[name](ogive.LogisticRegression),
        PROGRAMS[name](linear_model.LogisticRegression),
        atol=3e-3,
    )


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


@pytest.mark.skipif(not sklearn.__version__.startswith("1.9."), reason="the counts are for 1.9")
@pytest.mark.parametrize(("module", "least"), [("test_logistic", 170), ("test_ridge", 740)])
def test_scikit_learns_own_tests(module, least, tmp_path):
    """docs/migrating.md gives the reason for each kind of failure."""
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "sklearn_plugin",
        "--tb=no",
        "--junitxml=r.xml",
        "-o",
        "junit_family=legacy",
    ]
    paths = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    subprocess.run(
        [*command, "--pyargs", f"sklearn.linear_model.tests.{module}"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths},
        check=False,
    )
    cases = ElementTree.parse(tmp_path / "r.xml").iter("testcase")
    passed = [case for case in cases if [child.tag for child in case] == ["properties"]]
    ours = [
        case for case in passed if case.find(".//property[@name='ogive']").get("value") == "True"
    ]
    print(len(passed), "passed, of which", len(ours), "fitted an ogive estimator")
    assert len(ours) >= least
