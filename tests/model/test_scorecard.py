"""Scorecards: their scale, direction, rounding, table and spreadsheets."""

import zipfile
from dataclasses import replace

import models
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from python_calamine import CalamineWorkbook
from shaped_models import BINS, STEP_PAIR, additive, grouped, model, new_rows

import ogive

pytestmark = pytest.mark.filterwarnings("ignore::ogive.UnseenLevelWarning")


@pytest.mark.parametrize("seed", range(6))
def test_scores_are_the_scaled_log_odds_to_within_the_stated_rounding(seed):
    fitted, rows = additive([*BINS, STEP_PAIR], seed=seed), new_rows(300, seed)
    points, odds, pdo = [(600, 50, 20), (0, 0.25, 3), (680, 19, 47.5)][seed % 3]
    card, (good, bad) = fitted.scorecard(points, odds, pdo), fitted.predict_proba(rows).T
    score = card.score(rows)
    assert score.dtype == np.int64
    assert abs(score - (points + pdo * np.log2(good / bad / odds))).max() <= card.rounding + 1e-9
    assert card.rounding <= 3
    assert card.lowest <= score.min() <= score.max() <= card.highest
    assert card.points(rows).sum(axis=1).tolist() == score.tolist()
    assert card.probability(points) == pytest.approx(1 / (1 + odds))
    table, shapes = card.table(), fitted.schema.spans
    average = fitted.intercept[0] + sum(fitted.coef[0, span] @ s.shares for s, span in shapes)
    exact = points + pdo * np.log2(np.exp(-average) / odds)
    assert abs((table["points"] * table["share"]).sum() - exact) <= 0.5
    assert table[1:].group_by("term").agg(pl.min("points"))["points"].to_list() == [0] * 5


def test_the_table_is_enough_to_score_by_hand():
    card = model("bins").scorecard()
    points = {(term, own): value for term, own, value in card.table()[:, :3].rows()}
    bins = {"age": "30.1 to < 45", "debt": "(missing)", "region": "(any other)", "shop": "7"}
    row = {"age": 30.1, "debt": None, "region": "moon", "shop": 7}
    assert card.score(row) == card.base + sum(map(points.get, bins.items()))


def applicants(labels=(0, 1)):
    counts = {("own", 0): 60, ("own", 1): 5, ("rent", 0): 20, ("rent", 1): 15, ("boat", 0): 4}
    rows = [(home, labels[y], n) for (home, y), n in counts.items()]
    return pd.DataFrame(rows, columns=["home", "y", "n"])


def fitted_to(data, **options):
    return ogive.LogisticRegression(**options).fit(data[["home"]], data.y, data.n)


def test_counts_rates_and_weight_of_evidence():
    data = applicants()
    table = fitted_to(data).scorecard().table(data, "y", "n").set_index("bin")
    assert table.loc["rent", ["count", "bads", "rate"]].tolist() == [35, 15, 15 / 35]
    assert table.woe["own"] == pytest.approx(np.log((60 / 84) / (5 / 20)))
    assert table.woe["boat"] == pytest.approx(np.log((4.5 / 84) / (0.5 / 20)))
    assert table.iv["rent"] == pytest.approx((20 / 84 - 15 / 20) * table.woe["rent"])
    assert table.loc["", ["count", "bads"]].tolist() == [104, 20]
    assert table["count"]["(any other)"] == 0


def test_a_binned_fit_keeps_the_counts_of_its_training_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"debt": rng.gamma(2, size=600), "home": rng.choice(["own", "rent"], 600)})
    y = np.where(X.debt + rng.logistic(size=600) > 3, "charged off", "paid")
    X.loc[::7, "debt"], weight = np.nan, rng.integers(1, 4, 600)
    fit = ogive.LogisticGAM(bins=True, class_weight="balanced").fit(X, y, weight)
    card = fit.scorecard()
    assert card.bad == "charged off"
    counted = card.table(pl.from_pandas(X), y, weight)
    assert_allclose(card.table()[:, 2:].to_numpy(), counted[:, 2:].to_numpy(), atol=1e-9)
    assert np.corrcoef(card.score(X), fit.decision_function(X))[0, 1] > 0.999


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        ((0, 1), {}),
        ((False, True), {}),
        (("no", "yes"), {}),
        (("Good", "Bad"), {}),
        (("good", "default"), {"positive": "good"}),
        ((1, 0), {"positive": 0}),
    ],
)
def test_the_safer_bin_scores_higher(labels, options):
    fit = fitted_to(applicants(labels), **options)
    own, rent = fit.scorecard().score({"home": ["own", "rent"]})
    assert own > rent
    assert (fit.scorecard().good, fit.scorecard().bad) == labels
    assert np.diff(fit.scorecard(bad=str(labels[0])).score({"home": ["own", "rent"]})) > 0


def test_reasons_are_the_points_lost_against_the_best_bins():
    card, rows = model("bins").scorecard(), new_rows()
    best = card.table()[1:].to_pandas().groupby("term", sort=False).points.max()
    lost, found = best - card.points(rows).drop(columns="(base)"), card.reasons(rows, 1)
    assert found.reason_1.tolist() == lost.idxmax(axis=1).tolist()
    assert found.points_lost_1.tolist() == lost.max(axis=1).tolist()


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    homes = {"own": "=1+1", "rent": "https://example.com, é", "boat": "007"}
    card = fitted_to(applicants().replace(homes)).scorecard()
    card.save(tmp_path / "card.xlsx")
    book = CalamineWorkbook.from_path(tmp_path / "card.xlsx")
    cells = book.get_sheet_by_name("Scorecard", load_merged_cells=False).to_python()
    assert [row[1] for row in cells[2:5]] == ["007", "=1+1", "https://example.com, é"]
    assert [row[2] for row in cells[1:]] == card.table()["points"].to_list()
    assert ["Bad, which scores low", "1"] in book.get_sheet_by_name(
        "Scale", load_merged_cells=False
    ).to_python()
    with zipfile.ZipFile(tmp_path / "card.xlsx") as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet
    assert b"hyperlink" not in sheet
    card.save(tmp_path / "card.tsv")
    assert pd.read_csv(tmp_path / "card.tsv", sep="\t").bin[2] == "'=1+1"
    assert "=1+1" in str(card)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: model("curves").scorecard(), r"none for 'age', 'debt:age'.*bins=True"),
        (lambda: models.model("plain").scorecard(), "none for 'age'"),
        (lambda: model("classes").scorecard(), "this model is multinomial"),
        (lambda: additive(BINS, link="probit").scorecard(), "probit link"),
        (lambda: replace(model("bins"), schema=with_group()).scorecard(), "without_groups"),
        (lambda: model("bins").scorecard(pdo=0), "'pdo' parameter must be a number above 0"),
        (lambda: model("bins").scorecard(odds=np.nan), "'odds' parameter"),
        (lambda: model("bins").scorecard(pdo=1e9), "past a billion"),
        (lambda: model("bins").scorecard(bad="late"), "one of the classes"),
        (lambda: fitted_to(applicants(("paid", "late"))).scorecard(), "Name it with bad="),
        (lambda: model("bins").scorecard().save("card.ods"), r"\.xlsx, \.csv or \.tsv"),
        (lambda: model("bins").scorecard().table(new_rows(2), ["good", "x"]), "'x' in row 1"),
        (lambda: model("bins").scorecard().table(y=[1]), "Pass those rows"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(ogive.InputError, match=words):
        call()


def with_group():
    return replace(model("bins").schema, groups=grouped()[0].schema.groups)
