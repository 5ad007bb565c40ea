"""Evaluation and drift, with each kind of model and each kind of data."""

import json
from functools import cache

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn import metrics

import ogive
from ogive.cli.main import main


def table(n=1200):
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"x": rng.normal(size=n), "size": rng.lognormal(size=n).round(2)})
    d["kind"], d["site"] = rng.choice(list("abc"), n), rng.integers(0, 12, n)
    d["w"], d["shift"] = rng.integers(1, 4, n), rng.normal(0, 0.5, n)
    d["amount"] = d.x + (d.kind == "b") + 0.6 * np.sin(d.site) + rng.logistic(size=n)
    d["y"], d["grade"] = 1 * (d.amount > 0.8), np.digitize(d.amount, [-1, 0.5, 2])
    d["said"], d["colour"] = np.array(["no", "yes"])[d.y], np.array(list("rgbk"))[d.grade]
    d["won"] = rng.binomial(4, expit(d.x))
    d["lost"], d["day"] = 4 - d.won, pd.Timestamp("2025-01-01") + pd.to_timedelta(d.index % 90, "D")
    return d


D = table()
X = D[["x", "size", "kind"]]
BINARY = {
    "estimator": lambda: ogive.LogisticRegression().fit(X, D.y),
    "formula": lambda: ogive.LogisticRegression(formula="y ~ x + kind").fit(D),
    "curves": lambda: ogive.LogisticGAM(bins=True).fit(X, D.y),
    "cloglog": lambda: ogive.logistic("y ~ x + kind", D, link="cloglog"),
    "firth": lambda: ogive.logistic("y ~ x + log(size)", D, firth=True),
    "smooth": lambda: ogive.logistic("y ~ s(x) + kind", D),
    "mixed": lambda: ogive.logistic("y ~ x + (1 | site)", D),
    "absorbed": lambda: ogive.logistic("y ~ x | site", D),
    "survey": lambda: ogive.logistic("y ~ x", D, weights="w", weight_type="sampling"),
    "job": lambda: ogive.fit(D[["x", "size", "kind", "y"]], "y", lambda_=1),
}
OTHERS = {
    "classes": lambda: ogive.LogisticRegression().fit(X, D.colour),
    "ordinal": lambda: ogive.ordinal("grade ~ x + kind", D),
    "linear": lambda: ogive.linear("amount ~ x + kind", D),
}


@cache
def fitted(name):
    return (BINARY | OTHERS)[name]()


def model_of(fit):
    return getattr(fit, "model_", None) or fit.model


def kinds_of_data(folder):
    D.to_csv(path := folder / "d.csv", index=False)
    frames = pl.from_pandas(D), pa.Table.from_pandas(D), dd.from_pandas(D, npartitions=3)
    return *frames, ogive.scan(path), path


@pytest.mark.parametrize("name", BINARY)
def test_each_model_of_two_classes(name, tmp_path):
    fit = fitted(name)
    model_of(fit).save(tmp_path / "m.json")
    loaded = ogive.load(tmp_path / "m.json")
    p = loaded.predict_proba(D)[:, 1]
    for own in (fit, loaded):
        found = ogive.evaluate(own, D, weights="w", by="kind")
        assert found["auc"] == pytest.approx(metrics.roc_auc_score(D.y, p, sample_weight=D.w))
        assert found["brier"] == pytest.approx(np.average((p - D.y) ** 2, weights=D.w))
        some, b = (
            found.table().query("kind == 'b' and term == 'recall'"),
            (D.kind == "b") & (D.y > 0),
        )
        assert some.estimate.item() == pytest.approx(np.average(p[b] > 0.5, weights=D.w[b]))
    weights = "w" if name == "survey" else None
    same = loaded.drift(D, weights=weights)
    assert same.table().psi.max() < 1e-12
    assert set(same.table().column) == {"(score)", *loaded.schema.inputs}
    moved = loaded.drift(D.assign(x=D.x + 1), weights=weights)
    assert set(moved.above(0.25).column) == {"(score)", "x"}


def test_several_classes():
    fit = fitted("classes")
    found, p = ogive.evaluate(fit, D), fit.predict_proba(X)
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(D.colour, p, multi_class="ovr"))
    assert found["brier"] == pytest.approx(metrics.brier_score_loss(D.colour, p))
    recalls = found.table().query("term == 'recall'").estimate
    assert list(recalls) == pytest.approx(
        metrics.recall_score(D.colour, fit.predict(X), average=None)
    )
    assert fit.drift(D.assign(x=D.x + 1))["(score: k)"] > 0.25
    with pytest.raises(ogive.InputError, match="two classes"):
        ogive.evaluate(fit, D, threshold=0.2)


def test_ordered_levels():
    fit = fitted("ordinal")
    found, z = ogive.evaluate(fit, D), fit.model.decision_function(D)
    higher = np.subtract.outer(D.grade.to_numpy(), D.grade.to_numpy()) > 0
    assert found["auc"] == pytest.approx((np.subtract.outer(z, z) > 0)[higher].mean())
    splits = found.table().set_index(["term", "outcome"]).estimate
    assert splits["auc", ">= 2"] == pytest.approx(metrics.roc_auc_score(D.grade >= 2, z))
    assert [line.get_label()[:4] for line in found.plot("roc", Figure().subplots()).lines[:3]] == [
        ">= 1",
        ">= 2",
        ">= 3",
    ]
    assert splits["brier"].iloc[1:].mean() == pytest.approx(found["brier"])


def test_amounts():
    new = D.assign(amount=3 + 2 * D.amount)
    new["z"] = fitted("linear").predict(D)
    found = ogive.evaluate(fitted("linear"), new)
    line = found.table().set_index("term").loc[["calibration_intercept", "calibration_slope"]]
    assert list(line.estimate) == pytest.approx([3, 2])
    theirs = ogive.linear("amount ~ z", new, cov="HC1").table().std_error
    assert list(line.std_error) == pytest.approx(list(theirs))
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(new.amount, new.z))
    assert found.deciles().observed[0] == pytest.approx(new.nlargest(120, "z").amount.mean())
    with pytest.raises(ogive.InputError, match="linear model"):
        found.decision_curve()


def test_each_kind_of_data(tmp_path):
    fit, options = fitted("estimator"), {"by": "site", "weights": "w"}
    measures = ogive.evaluate(fit, X, D.y, by=D.site, weights=D.w).table()
    drift = fit.drift(X, by=D.day, weights=D.w).table()
    assert list(drift.day.unique()) == ["(all)", "2025-01", "2025-02", "2025-03"]
    for data in kinds_of_data(tmp_path):
        found = ogive.evaluate(fit, data, "y", **options).table()
        assert list(found["site"]) == list(measures.site)
        np.testing.assert_allclose(found["std_error"], measures.std_error, 1e-6)
        np.testing.assert_allclose(fit.drift(data, by="day", weights="w").table()["psi"], drift.psi)
        assert max(fit.drift(D, reference=data).table().psi) < 1e-12


def test_arrays_and_sparse_rows():
    A = D[["x", "size"]].to_numpy()
    fit = ogive.LogisticRegression().fit(A, D.y.to_numpy())
    auc = metrics.roc_auc_score(D.y, fit.decision_function(A))
    for rows in (A, scipy.sparse.csr_array(A)):
        assert ogive.evaluate(fit, rows, D.y.to_list())["auc"] == pytest.approx(auc)
        assert fit.drift(2 * rows, reference=rows)["(score)"] > 0.25
    with pytest.raises(ogive.InputError, match="reference="):
        fit.drift(A)


def test_outcomes_that_a_formula_makes_and_rows_that_lack_values():
    fit = ogive.logistic("I(said == 'no') ~ x", D)
    auc = metrics.roc_auc_score(D.y, D.x)
    assert ogive.evaluate(fit, D)["auc"] == pytest.approx(auc)
    assert ogive.evaluate(fit.model, D)["auc"] == pytest.approx(auc)
    with pytest.raises(ogive.InputError, match="not the formula's outcome"):
        ogive.evaluate(fit, D, D.y)
    gaps = D.assign(x=D.x.mask(D.index < 5), said=D.said.mask(D.index >= 1190))
    found = ogive.evaluate(fit, gaps)
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(D.y[5:1190], D.x[5:1190]))
    assert [note.split(",")[0] for note in found.notes] == [
        "10 rows have no outcome",
        "5 rows have no prediction",
    ]


def test_rows_of_a_file_that_lack_values(tmp_path):
    gaps = D.assign(x=D.x.mask(D.index < 5), kind=D.kind.mask(D.index == 7))
    gaps.assign(y=D.y.mask(D.index >= 1190)).to_csv(path := tmp_path / "d.csv", index=False)
    found = ogive.evaluate(fitted("cloglog"), path, by="kind")
    assert found["auc"] == pytest.approx(ogive.evaluate(fitted("cloglog"), gaps[:1190])["auc"])
    assert [note.split()[0] for note in found.notes] == ["6", "10"]


def test_successes_count_as_their_trials():
    fit = ogive.logistic("cbind(won, lost) ~ x", D)
    long = pd.DataFrame({"x": [*D.x.repeat(D.won), *D.x.repeat(D.lost)]})
    long["y"] = 1 * (long.index < D.won.sum())
    expected = ogive.evaluate(ogive.logistic("y ~ x", long), long).table().std_error
    shares = {"y": D.won / 4, "weights": np.full(len(D), 4), "weight_type": "frequency"}
    for found in (
        ogive.evaluate(fit, D),
        ogive.evaluate(fit.model, D, "cbind(won, lost)"),
        ogive.evaluate(fit, X, **shares),
    ):
        assert found.rows == len(D)
        np.testing.assert_allclose(found.table().std_error, expected, 1e-4)
    with pytest.raises(ogive.InputError, match="needs trials"):
        ogive.evaluate(fit.model, D)


def test_offsets_and_the_positive_class():
    for fit in (
        ogive.logistic("y ~ x", D, offset="shift"),
        ogive.LogisticRegression(C=np.inf).fit(D[["x", "shift"]], D.y, offset="shift"),
    ):
        assert ogive.evaluate(fit, D)["calibration_in_the_large"] == pytest.approx(0, abs=1e-4)
    with pytest.raises(ogive.InputError, match="give offset="):
        ogive.evaluate(ogive.logistic("y ~ x", D, offset=D["shift"]), D)
    fit = ogive.LogisticRegression(positive="no").fit(X, D.said)
    recall = metrics.recall_score(D.said, fit.predict(X), pos_label="no")
    assert ogive.evaluate(fit, X, D.said)["recall"] == pytest.approx(recall)
    assert fit.drift(X)["(score)"] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": "grade"}, "no class"),
        ({"y": D.y[::-1]}, "indexes"),
        ({"by": "x"}, "limit is 1,000"),
        ({"by": "kinds"}, "Did you mean"),
        ({"weights": -D.w}, "weights"),
        ({"weight_type": "frequency"}, "give those too"),
        ({"costs": (1, 0)}, "two costs"),
        ({"level": 95}, "between 0 and 1"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(ogive.InputError, match=message):
        ogive.evaluate(fitted("estimator"), D, **options)


def test_a_conditional_model_has_drift_but_no_scores():
    fit = ogive.logistic("y ~ x + strata(set)", D.assign(set=D.index // 6))
    assert fit.model.drift(D.assign(x=D.x + 1), reference=D)["(score)"] > 0.25
    with pytest.raises(ogive.InputError, match="conditional"):
        ogive.evaluate(fit, D)


@pytest.mark.parametrize("name", ["job", "linear"])
def test_the_command_and_its_page(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    D.assign(team=np.where(D.site < 6, "<b>$a$", None)).to_csv("d.csv", index=False)
    model_of(fitted(name)).save("m.json")
    assert not main(["evaluate", "m.json", "d.csv", "--by=team", "--json", "--report=r.html"])
    measures = pd.DataFrame(json.loads(capsys.readouterr().out)["measures"])
    slopes = measures.query("term == 'calibration_slope' and team == '(missing)'").estimate
    table = ogive.evaluate(fitted(name), D[D.site >= 6]).table()
    assert list(slopes) == pytest.approx(list(table.query("term == 'calibration_slope'").estimate))
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "&lt;b&gt;$a$" in page
    assert "<b>$" not in page


def test_a_statistical_report_leads_with_its_effects(tmp_path):
    ogive.write_report(ogive.linear("amount ~ x", D[:60]), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert page.index("What drives it") < page.index("How good it is") < page.index("typical error")
