"""Summaries, tables and plots of effects say what their numbers are."""

import io
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

import ogive
from ogive import LogisticRegression, plot
from ogive.cli.main import main

PATH = Path(__file__).parents[2] / "examples/patients.csv"
DATA = pd.read_csv(PATH)
NEW = pd.DataFrame({"age": [50.0], "dose": 1.0, "race": "black", "smoke": "no", "flag": 0})


def line_of(text, start):
    return next(line for line in str(text).splitlines() if line.startswith(start)).split()


def odds_ratio(model, base=NEW, **change):
    before, after = (model.decision_function(rows) for rows in (base, base.assign(**change)))
    return np.exp(after - before)[0]


@pytest.mark.parametrize("ci", ["wald", "profile"])
def test_each_interval_is_beside_its_own_estimate(ci):
    fit = ogive.logistic("sick ~ age + smoke", DATA)
    text, row = fit.summary(ci, 0.9), fit.table(ci, 0.9).iloc[2]
    numbers, expected = (
        np.float64(line_of(text, "smoke")[1:]),
        np.float64([row.estimate, row.ci_low, row.ci_high]),
    )
    assert_allclose(numbers[:3], expected, rtol=1e-3)
    assert_allclose(numbers[-3:], np.exp(expected), rtol=1e-3)
    assert line_of(text, "intercept")[-3:] == ["-"] * 3


def test_a_ratio_near_one_keeps_its_digits():
    fit = ogive.logistic("sick ~ I(age * 1e5)", DATA)
    shown = float(line_of(fit, "I(age")[-3])
    assert_allclose(np.log(shown), fit.table().estimate[1], rtol=0.05)


def test_a_summary_names_references_events_and_lost_rows():
    data = DATA.assign(dose=DATA.dose.mask(DATA.index < 9), race=DATA.race.mask(DATA.index == 0))
    text = str(ogive.logistic("sick ~ dose + race + smoke", data, reference={"race": "white"}))
    assert "race = 'white', smoke = 'no'" in text
    assert line_of(text, "Events")[1:4] == [str(data.dropna().sick.sum()), "of", "231"]
    assert "'dose' in 9, 'race' in 1" in text


@pytest.mark.parametrize(
    ("y", "options", "events"),
    [
        ("sick", {"weights": "w", "weight_type": "sampling"}, DATA.sick),
        ("sick", {"weights": "w", "weight_type": "frequency"}, DATA.sick * DATA.w),
        ("hits", {"trials": "trials"}, DATA.hits),
        ("sick", {"positive": 0}, 1 - DATA.sick),
    ],
)
def test_events_are_counted_as_observed(y, options, events):
    assert line_of(ogive.logistic(f"{y} ~ age", DATA, **options), "Events")[1] == str(events.sum())


def test_p_is_never_zero():
    options = {"weights": np.full(len(DATA), 1e4), "weight_type": "frequency"}
    fit, null = (ogive.logistic(f"sick ~ {terms}", DATA, **options) for terms in ("age", "1"))
    assert "<1e-16" in line_of(fit, "age")
    assert "&lt;1e-16" in fit._repr_html_()
    for frame in (fit.table(), fit.drop1(), fit.margins(), ogive.compare(null, fit)):
        assert 0 < frame.p_value.iloc[-1] < 1e-300


def test_many_terms_are_cut_short_and_say_so():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"unit": np.arange(1200) % 300, "x": rng.normal(size=1200)})
    data = data.assign(unit=data.unit.astype(str), y=rng.normal(size=1200))
    fit = ogive.linear("y ~ unit + x", data, categorical=["unit"])
    penalised = LogisticRegression().fit(data[["unit", "x"]], data.y > 0).summary()
    for summary, count in ((fit.summary(), 301), (penalised, 302)):
        assert len(str(summary).splitlines()) < 80
        assert line_of(summary, "x ")
        assert f"50 of {count}" in str(summary)
        assert len(summary.columns["term"]) == count
    ax = fit.plot()
    assert "x" in [label.get_text() for label in ax.get_yticklabels()]
    assert "40 of 300" in ax.get_xlabel()


def test_a_penalised_level_is_compared_with_a_named_reference():
    X = DATA[["age", "race", "smoke"]]
    model = LogisticRegression(reference={"race": "other"}).fit(X, DATA.sick)
    *_, against, ratio = line_of(model.summary(), "race[white]")
    assert against == "other"
    expected = odds_ratio(model, NEW.assign(race="other"), race="white")
    assert_allclose(float(ratio), expected, rtol=1e-3)
    ax = plot.coefficients(model)
    bars = dict(zip((label.get_text() for label in ax.get_yticklabels()), ax.patches, strict=True))
    assert_allclose(bars["race[white] vs other"].get_width(), np.log(expected))


@pytest.mark.parametrize(
    "terms",
    [
        "dose + race + smoke + flag",
        "race * smoke + dose * smoke + flag",
        "dose * race * smoke + flag",
    ],
)
def test_the_commands_ratios_are_changes_in_its_predictions(terms, tmp_path, capsys):
    data, model = tmp_path / "d.csv", tmp_path / "m.json"
    DATA.assign(flag=(DATA.w > 3) * 1).to_csv(data, index=False)
    options = ["--lambda", "2", "--folds", "0", "--out", str(model)]
    main(["fit", str(data), "--formula", f"sick ~ {terms}", *options])
    fitted = capsys.readouterr().out
    main(["show", str(model)])
    stored, model = capsys.readouterr().out, ogive.load(model)
    model.profile, base = None, NEW.assign(dose=0.0)
    for term, change in {
        "race[white] ": {"race": "white"},
        "smoke[yes] ": {"smoke": "yes"},
        "flag ": {"flag": 1},
    }.items():
        for text in (fitted, stored):
            assert_allclose(float(line_of(text, term)[-1]), odds_ratio(model, base, **change), 1e-3)
    step = DATA.dose.std(ddof=0)
    assert_allclose(float(line_of(fitted, "dose ")[-1]), odds_ratio(model, base, dose=step), 1e-3)
    assert "race = 'black'" in fitted


@pytest.mark.parametrize(
    "terms", ["bs(age, df=4)", "poly(age, 3) * smoke", "age + I(age^2)", "age + bs(age, df=4)"]
)
def test_a_spline_is_shown_as_a_curve(terms):
    fit = ogive.logistic(f"sick ~ {terms} + dose", DATA)
    table = fit.table(odds_ratio=True)
    assert list(table.odds_ratio.isna()) == list(table.term.str.contains("age"))
    ((heading, curve),) = fit.summary().curves
    median = DATA.age.quantile(0.5, "lower")
    assert f"against age = {median}" in heading
    assert ("smoke = 'no'" in heading) == ("smoke" in terms)
    base = NEW.assign(age=median)
    ages = [float(term.split()[-1]) for term in curve["term"]]
    assert_allclose(curve["odds_ratio"], [odds_ratio(fit.model, base, age=age) for age in ages])
    forest, drawn = fit.plot().figure.axes
    assert not any("age" in label.get_text() for label in forest.get_yticklabels())
    assert "curves of 'age'" in forest.get_xlabel()
    x, y = drawn.lines[0].get_data()
    assert_allclose(
        np.log(y),
        logit(fit.predict(DATA[: len(x)].assign(**base.iloc[0].drop("age"), age=x)))
        - logit(fit.predict(base)[0]),
        atol=1e-8,
    )


def test_a_curves_errors_are_those_of_the_contrast():
    fit = ogive.logistic("sick ~ age + I(age^2)", DATA, cov="HC1")
    curve, median = fit.summary().curves[0][1], DATA.age.quantile(0.5, "lower")
    ages = np.float64([term.split()[-1] for term in curve["term"]])
    contrasts = np.column_stack([0 * ages, ages - median, ages**2 - median**2])
    assert_allclose(curve["std_error"] ** 2, np.diag(contrasts @ fit.covariance @ contrasts.T))


def test_a_saved_model_shows_its_curve(tmp_path, capsys):
    model, report = str(tmp_path / "m.json"), tmp_path / "r.html"
    options = ["--lambda", "1", "--folds", "0", "--out", model, "--report", str(report)]
    main(["fit", str(PATH), "--formula", "sick ~ bs(age, df=4) + smoke", *options])
    fitted = capsys.readouterr().out
    main(["show", model])
    stored = capsys.readouterr().out
    assert "The curve of age" in fitted
    assert "The curve of age" in stored
    assert not any(line.startswith("bs(") for line in fitted.splitlines())
    assert line_of(stored, "bs(")[-1] == "-"
    assert 'alt="The curve of age"' in report.read_text()
    ax = plot.coefficients(ogive.load(model), plt.subplots()[1])
    assert len(ax.patches) == 1
    assert "curves of 'age'" in ax.get_xlabel()


def test_printing_works_in_windows_1252(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    data = DATA.assign(race=DATA.race.replace({"white": "白", "other": "é"}))
    print(ogive.logistic("sick ~ race", data, firth=True), ogive.linear("score ~ race", data))
    assert main(["fit", str(PATH), "--formula", "sick ~ age", "--lambda", "1"]) == 0
    sys.stdout.flush()
    text = sys.stdout.buffer.getvalue().decode("cp1252")
    assert r"race[\u767d]" in text
    assert "race[é]" in text
    assert "lambda = 1" in text
