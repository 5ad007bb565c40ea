"""Centuries, months, units, codes and odd names in files, and the rows that messages name."""

import datetime as dt
import io
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import ogive as library
from ogive import DataWarning, InputError

N = 120
K = np.arange(N)
Y = np.random.default_rng(0).integers(0, 2, N)
QUICK = ("--target", "y", "--lambda", 1, "--folds", 0, "--out", "m.json")
notes = pytest.mark.filterwarnings("default::UserWarning")


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ogive.data.files.decoding.HEAD", 600)
    monkeypatch.setattr("ogive.data.files.decoding.CHUNK", 600)


def write(x, path="d.csv", **options):
    pd.DataFrame({"x": x, "y": Y[: len(x)]}).to_csv(path, index=False, **options)


def read(x, **options):
    write(x)
    return library.scan("d.csv", **options).read(["x"])["x"].to_list()


def predictions(ogive, *arguments):
    return pd.read_csv(io.StringIO(ogive("predict", "m.json", *arguments).out))


def days(first, last):
    return pd.date_range(f"{first}-01-20", f"{last}-12-20", N).normalize()


@pytest.mark.parametrize(
    ("first", "last", "form"),
    [
        (1944, 2004, "%d/%m/%y"),
        (1925, 1999, "%m-%d-%y %H:%M"),
        (1930, 1965, "%d-%b-%y"),
        (2015, 2054, "%d.%m.%y"),
    ],
)
def test_the_whole_column_gives_the_century(first, last, form):
    for dates in (days(first, last), days(first, last)[::-1]):
        with pytest.warns(DataWarning, match=f"from {first} to {last}"):
            assert read(dates.strftime(form)) == dates.tolist()


def test_years_that_fill_a_century():
    dates = days(1925, 2023)
    with pytest.raises(InputError, match="have no century.*last_year="):
        read(dates.strftime("%d/%m/%y"))
    assert read(dates.strftime("%d/%m/%y"), last_year=2024) == dates.tolist()
    with pytest.raises(InputError, match="such as 2030"):
        read(dates.strftime("%d/%m/%y"), last_year=24)


@notes
@pytest.mark.parametrize("form", ["%d/%m/%y", "%Y-%m-%d"])
def test_predict_takes_the_century_from_the_fit(ogive, form):
    dates = days(1931, 2004)
    write(dates.strftime(form))
    ogive("fit", "d.csv", *QUICK)
    write(dates[:3].strftime("%d-%b-%y"))  # which alone would be in the 2030s
    expected = library.load("m.json").predict_proba(pd.DataFrame({"x": dates[:3]}))[:, 1]
    assert_allclose(predictions(ogive, "d.csv").p_1, expected)


@pytest.mark.parametrize("form", ["%Y-%m", "%b-%Y", "%m/%Y", "%B %Y", "%Y %b", "%YM%m"])
def test_months_are_dates(form):
    months = pd.period_range("2015-01", periods=N, freq="M")
    written = months.strftime(form).tolist()
    assert read(written) == months.to_timestamp().tolist()
    assert read(written, categorical=["x"]) == written


def test_seasons_are_not_months():
    seasons = [f"{2005 + k % 15}-{6 + k % 15:02}" for k in K]
    assert read(seasons) == seasons


def test_a_model_with_months_as_levels_keeps_them(ogive):
    frame = pd.DataFrame({"x": [f"2015-{1 + k % 6:02}" for k in K]})
    model = library.LogisticRegression().fit(frame, Y)
    model.model_.save("m.json")
    write(frame.x)
    assert_allclose(predictions(ogive, "d.csv").p_1, model.predict_proba(frame)[:, 1])


@pytest.mark.parametrize(
    ("usual", "last"), [("$800", "¥120000"), ("5.3%", "5.3"), ("5.3", "5.3%"), ("5 €", "5%")]
)
def test_mixed_units_are_refused(usual, last):
    with pytest.raises(InputError, match="mixes units") as caught:
        read([usual] * (N - 1) + [last])
    assert f"row 1 has {usual!r}, and data row {N} has {last!r}" in str(caught.value)


def test_units_that_agree():
    assert read(["5%", "0", "0.0", "", "10 %"]) == [0.05, 0, 0, None, 0.1]
    assert read(["$5", "6", "($7)", "€0"]) == [5, 6, -7, 0]


@pytest.mark.parametrize("marks", [".,", ",."])
def test_codes_match_with_either_decimal_mark(ogive, marks):
    for mark, path in zip(marks, ("d.csv", "new.csv"), strict=True):
        write(np.where(K % 7, K % 3, np.nan), path, sep=";", decimal=mark)
    ogive("fit", "d.csv", *QUICK, "--categorical", "x")
    expected = predictions(ogive, "d.csv")
    assert not expected.unseen.any()
    for options in ((), ("--decimal", marks[1])):
        assert predictions(ogive, "new.csv", *options).equals(expected)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("row", [1, 100])
def test_predict_counts_rows_from_one(ogive, bad, row):
    write(np.sqrt(K))
    ogive("fit", "d.csv", "--formula", "y ~ x", "--lambda", 0, "--out", "m.json")
    write(np.where(row == K + 1, bad, np.sqrt(K)))
    said = ogive("predict", "m.json", "d.csv", "--out", "p.csv", fails="d.csv: The").err
    assert f"in data row {row}" in said.replace(",", " ").split(" (")[0]
    assert "counting" not in said


@pytest.mark.parametrize("name", ["p.dta", "p.SAV", "p.feather", "p.csv.gz", "p.xlsm"])
def test_no_csv_under_another_formats_name(ogive, name):
    write(K)
    ogive("predict", "m.json", "d.csv", "--out", name, fails="cannot be written as")
    assert not Path(name).exists()


@notes
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_names_that_look_like_patterns(ogive, suffix):
    columns = {
        "level": np.array(["a, b", " c", "NA", "?"])[K % 4],
        "count": pd.array(np.where(K % 9, K % 11, None), "Int64"),
        "day": [dt.date(2024, 1, 1 + k % 28) for k in K],
        "flag": K % 5 == 0,
        "order": pd.Categorical(np.array(["lo", "hi"])[K % 2], ["lo", "hi"], ordered=True),
        "amount": np.sqrt(K),
        "y": 1.0 * Y,
    }
    found = []
    for form in ("{}", "^{}.*$"):
        frame = pd.DataFrame(columns).rename(columns=form.format)
        getattr(frame, f"to_{suffix}")(path := f"d.{suffix}", index=False)
        ogive("fit", path, *QUICK, "--target", form.format("y"), "--missing", "?")
        ogive("evaluate", "m.json", path)
        found.append(predictions(ogive, path, "--keep", form.format("level")).to_numpy())
    assert pd.DataFrame(found[0]).equals(pd.DataFrame(found[1]))


@pytest.mark.parametrize("separator", ",:")
def test_one_late_code_with_a_leading_zero(monkeypatch, separator):
    monkeypatch.setattr("ogive.data.files.delimited._CACHED", 5)
    for row in range(100, 106):
        codes = ["012" if k == row else "120" for k in K]
        pl.DataFrame({"y": Y, "x": codes}).write_csv("d.csv", separator=separator)
        assert library.scan("d.csv", separator=separator).read(["x"])["x"].to_list() == codes


def test_a_fit_on_a_scan_remembers_its_conventions(ogive):
    write(np.where(K % 9, K / 8, 999), sep=";", decimal=",")
    scan = library.scan("d.csv", missing=[999], decimal=",")
    model = library.LogisticRegression(missing="impute").fit(scan, "y")
    model.model_.save("m.json")
    expected = model.predict_proba(pd.DataFrame({"x": np.where(K % 9, K / 8, np.nan)}))[:, 1]
    assert_allclose(predictions(ogive, "d.csv").p_1, expected)


@pytest.mark.parametrize(
    ("column", "bad", "command"),
    [
        ("x", np.inf, "fit d.csv --target y --lambda 1"),
        ("x", np.inf, "fit d.csv --target y --lambda 0 --stream"),
        ("w", -1, "fit d.csv --target y --lambda 0 --weights w --weight-type frequency"),
        ("w", np.nan, "fit d.csv --target y --lambda 1 --weights w --stream"),
        ("x", -1, "fit d.csv --formula y~log(x)+z --lambda 0"),
        ("x", -1, "fit d.csv --formula y~log(x)+z --lambda 1 --stream"),
        ("y", -2, "fit d.csv --formula log(y+1)~x --lambda 1 --task linear --stream"),
        ("w", -1, "evaluate m.json d.csv --weights w"),
    ],
)
def test_rows_that_were_left_out_still_count(ogive, column, bad, command):
    frame = pd.DataFrame({"x": np.sqrt(K + 1), "z": np.sin(K), "w": 1.0 + K % 3, "y": 1.0 * Y})
    frame.loc[::7, "y"] = frame.loc[::5, "z"] = np.nan
    frame.to_csv("d.csv", index=False)
    if "m.json" in command:
        ogive("fit", "d.csv", *QUICK)
    frame.loc[102, column] = bad
    frame.to_csv("d.csv", index=False)
    ogive(*command.split(), fails="in data row 103")
