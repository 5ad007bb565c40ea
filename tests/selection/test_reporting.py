"""The report judges a model on the rows that it is given."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error

import ogive

rng = np.random.default_rng(0)
DATA = pd.DataFrame(
    {"a": rng.normal(size=240), "b": rng.normal(5, 2, 240), "g": np.arange(240) % 30}
)
DATA["v"] = DATA.a + rng.logistic(size=240)
DATA["y"] = (DATA.v > 0) * 1
OWN, OTHER, COLUMNS = DATA[:120], DATA[120:], ["a", "b"]


@pytest.fixture
def report(monkeypatch):
    """What the page would be drawn from."""
    pages = []
    monkeypatch.setattr("ogive.report.page.write_page", lambda found, path: pages.append(found))
    return lambda fit, *data, **more: ogive.write_report(fit, "", *data, **more) or pages[-1]


@pytest.mark.parametrize(
    "estimator",
    [
        ogive.LogisticRegression(positive=0),
        ogive.LogisticRegressionCV(l1_ratios=[1], standardize=True),
        ogive.LogisticRegression(formula="a + I(b^2)"),
        ogive.LogisticNetwork((2,)),
        ogive.RidgeCV(),
    ],
)
def test_an_estimator_tells_its_own_rows_from_as_many_others(estimator, report):
    y = "v" if isinstance(estimator, ogive.RidgeCV) else "y"
    estimator.fit(OWN[COLUMNS], OWN[y])
    assert report(estimator, OWN[COLUMNS][::-1], OWN[y][::-1]).test is None
    lazy = pl.from_pandas(OTHER[["b", y, "a"]]).lazy()
    quality = report(estimator, lazy, y).quality()
    if y == "v":
        expected = root_mean_squared_error(OTHER.v, estimator.predict(OTHER[COLUMNS]))
    else:
        expected = log_loss(OTHER.y, estimator.predict_proba(OTHER[COLUMNS]))
    assert quality["rmse" if y == "v" else "log_loss"]["model"] == pytest.approx(expected)


def test_what_the_fit_had_is_needed_again(report):
    X, y = OWN[COLUMNS], OWN.y
    for name, value in {"sample_weight": OWN.b**2, "offset": OWN.b / 9, "groups": OWN.g}.items():
        model = ogive.LogisticRegressionCV(Cs=[1]).fit(X, y, **{name: value})
        with pytest.raises(ogive.InputError, match=name):
            report(model, X, y)
        found = report(model, X, y, **{name: value})
        assert (found.test, found.scheme.kind == "groups") == (None, name == "groups")


def test_a_statistical_fit(report):
    fit = ogive.logistic("y ~ a + b", OWN, cluster="g")
    assert report(fit).scheme.kind == "groups"
    assert report(fit, OWN[::-1]).test is None
    for given, y in (((OTHER,), OTHER.y), ((OTHER, 1 - OTHER.y), 1 - OTHER.y)):
        loss = report(fit, *given).quality()["log_loss"]["model"]
        assert loss == pytest.approx(log_loss(y, fit.predict(OTHER)))
    with pytest.raises(ogive.InputError, match="Leave out y"):
        report(ogive.linear("exp(v) ~ a", OWN), OTHER, OTHER.v)
    with pytest.raises(ogive.InputError, match="Give X too"):
        report(fit, None, OTHER.y)


def test_one_page_gives_one_held_out_loss(tmp_path):
    ogive.write_report(ogive.linear("v ~ a + b", OWN), tmp_path / "r.html", OTHER)
    page = re.sub(r"(<[^>]+>|\s)+", " ", (tmp_path / "r.html").read_text("utf-8"))
    assert "test set of 120 rows" in page
    assert re.search(r"rmse (\S+)", page)[1] == re.search(r"(\S+) on held-out rows", page)[1]
