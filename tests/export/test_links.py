"""Every link's probabilities and labels in every engine, far into the tails."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from onnx_sessions import session_of
from scipy import stats

from ogive.families import FAMILIES, LINKS
from ogive.features.schema import Schema
from ogive.model.model import Model

DISTRIBUTIONS = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}
SIZES = [5e-324, 1e-200, 1e-9, 6.6, 38.4, 39, 700, 709.9, 745.2, 1e4, 1e100, 1e200, 1e305]
Z = np.r_[np.linspace(-38, 38, 153), SIZES, np.negative(SIZES)]


def model_of(link, threshold=0.5):
    family, classes = FAMILIES["binomial", link], np.array(["no", "yes"])
    return Model(family, Schema(1, ("z",)), np.ones((1, 1)), np.zeros(1), classes, threshold)


@pytest.mark.parametrize("link", DISTRIBUTIONS)
def test_against_scipy(runtime, link):
    known = DISTRIBUTIONS[link]
    with np.errstate(over="ignore"):
        expected = np.column_stack([known.sf(Z), known.cdf(Z)])
    found = runtime.run(model_of(link), pd.DataFrame({"z": Z}))
    assert_allclose(found[["p_no", "p_yes"]].to_numpy(float), expected, 1e-12, 1e-300)


@pytest.mark.parametrize("link", LINKS)
def test_the_threshold_and_rows_with_no_result(runtime, link):
    model = model_of(link, threshold=0.2)
    cut = model.family.quantile(0.2)
    frame = pd.DataFrame({"z": [cut - 1e-9, cut + 1e-9, -800, -8, 3, 800, np.nan, -np.inf]})
    assert runtime.check(model, frame) == [6, 7]
    found = runtime.run(model, frame[:2])
    assert found.prediction.tolist() == ["no", "yes"]
    assert found.p_yes[0] < 0.2 < found.p_yes[1]


@pytest.mark.parametrize("link", LINKS)
def test_the_query_is_short(database, link):
    assert len(model_of(link).to_sql(database.name)) < 8000


@pytest.mark.parametrize("link", LINKS)
def test_no_rows_in_onnx(link):
    session = session_of(model_of(link).to_onnx())
    labels, shares = session.run(None, {"z": np.empty(0)})
    assert (labels.shape, shares.shape) == ((0,), (0, 2))


@pytest.mark.parametrize("kind", ["multinomial", "ovr"])
def test_a_class_whose_probability_underflows(runtime, kind):
    coef, classes = np.array([[0.0], [0], [0], [1]]), np.arange(4)
    model = Model(FAMILIES[kind, "logit"], Schema(1, ("z",)), coef, np.zeros(4), classes)
    assert not runtime.check(model, pd.DataFrame({"z": [-699.0, -709.9, -744.5, -745.1, -746]}))


@pytest.mark.parametrize("link", LINKS)
def test_no_error_on_the_edge_of_underflow(database, link):
    edges = [np.linspace(a, b, 60) for a, b in [(6.5, 6.7), (38.3, 38.7), (708, 711), (743, 746)]]
    z = np.r_[*edges, *np.negative(edges)]
    found = database.run(model_of(link), pd.DataFrame({"z": z}))[["p_no", "p_yes"]]
    assert_allclose(found.to_numpy(float), model_of(link).predict_proba(z[:, None]), 1e-11, 1e-300)
