"""Each of the job's newer models with its other options: it is used, or it is refused by name.

The judge is the same model fitted by the library, or on the same rows in another way.
"""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import ogive
from ogive.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N, RNG = 360, np.random.default_rng(0)
D = pd.DataFrame(
    {
        "x": RNG.uniform(-2, 2, N).round(3),
        "g": RNG.choice(["a", "b", "=c"], N),
        "site": np.arange(N) % 18,
        "w": RNG.integers(1, 4, N),
        "third": np.arange(N) // 120,
    }
)
Z = D.x**2 - 1 + D.x / 2 + (D.g == "a") + RNG.normal(size=18)[D.site]
D["amount"] = (Z + RNG.logistic(size=N)).round(3)
D["y"] = np.where(D.amount > 0.5, "yes", "no")
LEVELS = ["low", "mid", "high"]
D["rating"] = np.array(LEVELS)[np.digitize(D.amount, [0, 1.5])]

# The job's options for each model.
MODELS = {
    "smooth": {"target": "y", "smooth": True},
    "bins": {"target": "y", "bins": True, "monotone": {"x": "up"}},
    "smooth amount": {"target": "amount", "smooth": True},
    "smooth classes": {"target": "rating", "smooth": True},
    "terms": {"formula": "y ~ s(x) + g"},
    "mixed": {"formula": "y ~ x + g + (1 | site)"},
    "slopes": {"formula": "amount ~ x + (1 + x | site)"},
    "ordinal": {"formula": "rating ~ x + g", "levels": LEVELS},
    "conditional": {"formula": "y ~ x + g + strata(site)"},
    "absorbed": {"formula": "y ~ x + g | site"},
}
WITH_FOLDS = [name for name in MODELS if name not in ("conditional", "absorbed")]


def columns(name, *more):
    options = MODELS[name]
    return ["x", "g", options["target"], *more] if "target" in options else list(D)


def fit(name, data=D, *more, **options):
    data = data[columns(name, *more)] if isinstance(data, pd.DataFrame) else data
    return ogive.fit(data, **{"folds": None if "test" in options else 0} | MODELS[name] | options)


usual = cache(fit)


def by_library(name, data):
    """The same model without the job."""
    options = MODELS[name]
    if "formula" not in options:
        return fit(name, data).model
    if name == "ordinal":
        return ogive.ordinal(options["formula"], data, levels=LEVELS).model
    return (ogive.linear if name == "slopes" else ogive.logistic)(options["formula"], data).model


def losses(model, rows):
    y = rows[model.target]
    if not len(model.classes):
        return (model.predict(rows) - y) ** 2
    codes = y.map({label: k for k, label in enumerate(model.classes)})
    return -np.log(model.predict_proba(rows)[np.arange(len(rows)), codes])


def held_out(result):
    quality = result.quality
    return quality["log_loss"]["model"] if "log_loss" in quality else quality["rmse"]["model"] ** 2


def assert_alike(first, second, atol=1e-3):
    np.testing.assert_allclose(first.decision_function(D), second.decision_function(D), atol=atol)


@pytest.mark.parametrize("name", [name for name in MODELS if "formula" in MODELS[name]])
def test_it_is_the_librarys_model(name):
    assert_alike(usual(name).model, by_library(name, D))


@pytest.mark.parametrize("name", WITH_FOLDS)
def test_folds_are_whole_refits_on_earlier_rows(name):
    result = fit(name, D, "third", time="third", folds=2)
    parts = [losses(by_library(name, D[D.third < k]), D[D.third == k]) for k in (1, 2)]
    # A fold of an additive model has its knots at the quantiles of the same rows.
    assert held_out(result) == pytest.approx(np.concatenate(parts).mean(), rel=2e-3)


def test_new_groups_are_scored_with_no_effect():
    data = D.assign(site=D.site % 4)
    result = fit("mixed", data, groups="site", folds=4)
    models = [by_library("mixed", data[data.site != k]).without_groups() for k in range(4)]
    parts = [losses(model, data[data.site == k]) for k, model in enumerate(models)]
    assert held_out(result) == pytest.approx(np.concatenate(parts).mean(), rel=1e-4)
    assert "was new to its fold" in " ".join(result.notes)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "conditional"])
def test_a_test_set(name):
    result = fit(name, D[:240], test=D[240:])
    assert held_out(result) == pytest.approx(losses(result.model, D[240:]).mean())


@pytest.mark.parametrize("name", MODELS)
def test_a_stream(name, tmp_path):
    D[columns(name)].to_csv(path := tmp_path / "data.csv", index=False)
    try:
        streamed = fit(name, path, stream=True, folds=2 * (name == "smooth"))
    except ogive.InputError as error:
        refusal = str(error)
    else:
        assert_alike(streamed.model, usual(name).model)
        return
    assert name in ("mixed", "slopes", "conditional", "absorbed")
    assert "in memory" in refusal


@pytest.mark.parametrize("name", ["smooth", "smooth amount", "terms", "ordinal", "absorbed"])
def test_weights_repeat_rows(name):
    kind = {"weight_type": "frequency"} if "formula" in MODELS[name] else {}
    weighted = fit(name, D, "w", weights="w", **kind)
    assert_alike(weighted.model, fit(name, D.loc[D.index.repeat(D.w)]).model, 0.05)


@pytest.mark.parametrize("name", ["smooth", "bins", "terms", "mixed", "absorbed"])
def test_the_link_the_class_and_the_threshold(name):
    model = fit(name, link="probit", positive="no", threshold=0.3).model
    assert (model.link, model.classes[1], model.threshold) == ("probit", "no", 0.3)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("smooth", {"lambda_": 1}, "lambda_ cannot be used with smooth=True"),
        ("smooth", {"bins": True}, "smooth cannot|smooth=True cannot"),
        ("smooth", {"formula": "y ~ x"}, "cannot be used with formula"),
        ("smooth", {"task": "ordinal"}, "cannot be used with task='ordinal'"),
        ("smooth", {"hidden": 3}, "hidden cannot"),
        ("smooth", {"cluster": "g"}, "cluster cannot"),
        ("smooth", {"keep_outliers": True}, "keep_outliers=True cannot"),
        ("smooth", {"monotone": {"x": "sideways"}}, "up or down"),
        ("smooth", {"monotone": {"g": "up"}}, "a factor"),
        ("smooth", {"monotone": {"x": "up"}, "drop": "x"}, "not a predictor. It is dropped"),
        ("smooth", {"interactions": "x"}, "pairs such as"),
        ("smooth", {"smooth": False, "monotone": {"x": 1}}, "monotone needs smooth=True"),
        ("smooth", {"quadrature": 3}, "needs a formula with a random term"),
        ("smooth classes", {"monotone": {"x": "up"}}, "two classes"),
        ("mixed", {"lambda_": 1}, "lambda_ cannot"),
        ("mixed", {"balanced": True}, "balanced=True cannot"),
        ("mixed", {"bias_correction": True}, "absorbed effects"),
        ("ordinal", {"levels": (), "task": "ordinal"}, "levels"),
        ("ordinal", {"task": "linear"}, "levels is for"),
        ("ordinal", {"threshold": 0.3}, "threshold cannot"),
        ("conditional", {"test": D[:9]}, "test cannot"),
        ("conditional", {"folds": 3}, "there are no folds"),
        ("absorbed", {"folds": 5, "groups": "third"}, "there are no folds"),
    ],
)
def test_refusals(name, options, words):
    with pytest.raises(ogive.InputError, match=words):
        fit(name, **options)


@pytest.mark.parametrize("name", ["conditional", "absorbed"])
def test_a_note_says_why_there_are_no_folds(name):
    result = fit(name, folds=5)
    assert not result.quality
    assert "There is no held-out quality, since" in repr(result)


def test_a_survey_counts_the_rows_that_have_no_outcome():
    data = D.assign(y=(D.y == "yes").mask(D.site == 0) * 1.0)
    design = {"weights": "w", "weight_type": "sampling", "cluster": "site"}
    ours = ogive.fit(data[["x", "y", "w", "site"]], "y", lambda_=0, **design)
    theirs = ogive.logistic("y ~ x", data, **design)
    np.testing.assert_allclose(ours.regression.covariance, theirs.covariance, 1e-6)
    assert ours.model.classes.tolist() == [0, 1]


def test_amounts_as_levels_keep_their_order():
    result = ogive.fit(D[["x", "amount"]], "amount", task="ordinal")
    assert result.model.classes.tolist() == sorted(set(D.amount))
    assert "would often be new" in " ".join(result.notes)


@pytest.mark.parametrize("name", MODELS)
def test_the_commands_take_the_saved_model(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    D.to_csv("data.csv", index=False)
    (model := usual(name).model).save("m.json")

    def run(*arguments, status=0):
        assert main(list(arguments)) == status
        return capsys.readouterr()

    assert " regression " in run("show", "m.json").out
    assert json.loads(run("show", "m.json", "--json").out)["kind"] == model.kind
    run("predict", "m.json", "data.csv", "--reasons", "1", "--out", "p.parquet")
    written = pd.read_parquet("p.parquet")
    if len(model.classes):
        np.testing.assert_allclose(written.filter(regex="^p_"), model.predict_proba(D))
    else:
        np.testing.assert_allclose(written.prediction, model.predict(D))
    assert written.reason_1.tolist() == model.reasons(D, 1).reason_1.tolist()
    if name == "conditional":
        assert "no probabilities" in run("evaluate", "m.json", "data.csv", status=1).err
    elif len(model.classes):
        quality = json.loads(run("evaluate", "m.json", "data.csv", "--json").out)["quality"]
        p = pd.DataFrame(model.predict_proba(D), columns=model.classes).sort_index(axis=1)
        assert quality["log_loss"]["model"] == pytest.approx(log_loss(D[model.target], p))


def test_a_straight_fit_says_when_curves_would_do_better():
    rng = np.random.default_rng(1)
    x = rng.uniform(-2, 2, 1000)
    for z, is_curved in ((3 * np.sin(4 * x), True), (2 * x, False)):
        notes = ogive.fit({"x": x, "y": z + rng.logistic(size=1000) > 0}, "y").notes
        assert sum("smooth=True" in note for note in notes) == is_curved


@pytest.mark.parametrize("name", ["ordinal", "conditional"])
def test_the_report_of_a_model_without_an_intercept(name, tmp_path, monkeypatch):
    monkeypatch.setattr("ogive.report.page.quality_figures", lambda _: [])  # which take seconds
    ogive.write_report(usual(name).regression, path := tmp_path / "report.html")
    page = path.read_text("utf-8")
    assert 'alt="Odds ratios"' in page
    assert ("How good it is" in page) == (name == "ordinal")


def test_predictions_are_the_same_in_tiles(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    D.to_csv("data.csv", index=False)
    usual("ordinal").save("m.json")
    command = ["predict", "m.json", "data.csv", "--keep", "w", "--reasons", "1"]
    main(command)
    whole = capsys.readouterr().out
    monkeypatch.setattr("ogive.job.predictions._CELLS_AT_ONCE", 1000)
    assert (main(command), capsys.readouterr().out) == (0, whole)


@pytest.mark.parametrize("options", [{}, {"use": "g"}, {"formula": "y ~ x"}])
def test_rows_without_a_cluster_are_counted_by_its_name(options):
    data = D[["x", "y", "site", "g"]].assign(site=D.site.mask(D.index < 4))
    ours = ogive.fit(data, "y", lambda_=0, cluster=["site", "g"], folds=0, **options).regression
    theirs = ogive.logistic("y ~ x" + " + g" * ("use" in options), data, cluster=["site", "g"])
    assert "Missing: 'site' in 4." in repr(ours)
    np.testing.assert_allclose(ours.covariance, theirs.covariance, 1e-5)
