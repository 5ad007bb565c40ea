"""A pytest plugin that points scikit-learn's own installed tests at ogive's classes.

PYTHONPATH=tests pytest -p sklearn_plugin --pyargs sklearn.linear_model.tests.test_logistic
"""

import pytest
import sklearn.linear_model
from sklearn.linear_model import _logistic, _ridge

import ogive

for module, names in {
    _logistic: ("LogisticRegression", "LogisticRegressionCV"),
    _ridge: ("Ridge", "RidgeCV"),
}.items():
    for name in names:
        for home in (module, sklearn.linear_model):
            setattr(home, name, getattr(ogive, name))


fits = []
_read = ogive.estimators.shared.Estimator._read


def _counted(estimator, *arguments, **changes):
    fits.append(estimator)
    return _read(estimator, *arguments, **changes)


ogive.estimators.shared.Estimator._read = _counted


@pytest.fixture(autouse=True)
def _note_whether_ogive_fitted(record_property):
    """Many of the tests are of private functions, which rebinding does not reach."""
    fits.clear()
    yield
    record_property("ogive", bool(fits))
