"""However a table is sorted, cut or streamed, its columns are read in the same way."""

import datetime as dt
import io
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import ogive as library
from ogive import DataWarning, InputError
from ogive.data.records import Records

N = 90
K = np.arange(N)
DAYS = [dt.datetime(2024, 1 + k % 12, 1 + k % 12 + 14 * (k >= 80)) for k in range(N)]
SPANS = [dt.timedelta(hours=k if k < 20 else 5 * k - 150, seconds=k) for k in range(N)]


def late(usual, last):
    """A column that shows what it is only in its last rows."""
    return [usual[k % len(usual)] if k < 80 else last[k % len(last)] for k in range(N)]


def same(texts):
    return texts, texts


# Each column as it is written, and as it should be read.
COLUMNS = {
    "zip": same(late(["60601", "10001"], ["01002", "02143"])),
    "icd": same(["250.10", "250.1"] * 30 + ["V10", "E11", "I20"] * 10),
    "long": ([str(7 * 10**16 + k) for k in K[1:]] + [""], [*(7 * 10**16 + K[1:]).tolist(), None]),
    "longer": same(late(["1", "2"], ["9" * 25, "9" * 24 + "8"])),
    "count": (late(["1", "2"], ["2.5"]), late([1.0, 2.0], [2.5])),
    "blank": (late([""], ["a", "b"]), late([None], ["a", "b"])),
    "dash": same(late(["-"], ["a", "b"])),
    "place": same(late(["NA"], ["EU", "US"])),
    "word": (late(["NA", "EU"], ["other"]), late([None, "EU"], ["other"])),
    "amount": (late(["1.234", "2.500"], ["1.234,5"]), late([1234.0, 2500.0], [1234.5])),
    "metres": (late(["0,5", "12,25"], ["1.234"]), late([0.5, 12.25], [1234.0])),
    "stata": (late(["1", "2"], [".a", "#NULL!", "."]), late([1, 2], [None])),
    "day": ([f"{day:%m/%d/%Y}" for day in DAYS], DAYS),
    "flag": (late(["1", "0"], ["TRUE", "false"]), late([True, False], [True, False])),
    "time": ([f"{k % 24}:{k % 60:02}" for k in K], [dt.time(k % 24, k % 60) for k in range(N)]),
    "python": (list(map(str, SPANS)), SPANS),
    "pandas": ([str(pd.Timedelta(span)) for span in SPANS], SPANS),
    "iso": ([pd.Timedelta(span).isoformat() for span in SPANS], SPANS),
}
WRITTEN = pd.DataFrame({"row": K} | {name: own[0] for name, own in COLUMNS.items()})
READ = pl.DataFrame({"row": K} | {name: own[1] for name, own in COLUMNS.items()})


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    monkeypatch.setattr("ogive.data.files.decoding.HEAD", 1000)
    monkeypatch.setattr("ogive.data.files.decoding.CHUNK", 4000)


def read(source, **options):
    scan = library.scan(source, **options)
    return scan.read(scan.columns)


def streamed(source):
    scan = library.scan(source)
    parts = scan.partitions(Records(scan), None).sum(lambda part: [part.X])
    return pl.concat(parts, how="vertical_relaxed")


@pytest.mark.parametrize("seed", range(4))
def test_order_and_cuts_do_not_matter(tmp_path, seed):
    rng = np.random.default_rng(seed)
    rows = [K, K[::-1], K, rng.permutation(N)][seed]
    cuts = np.split(rows, np.sort(rng.choice(K[1:], 3 * (seed > 1), replace=False)))
    for k, own in enumerate(cuts):
        WRITTEN.loc[own].to_csv(tmp_path / f"{k}.csv", index=False, sep="\t")
    assert_frame_equal(read(tmp_path).sort("row"), READ)
    assert_frame_equal(streamed(tmp_path).sort("row"), READ)


@pytest.mark.parametrize("name", ["zip", "icd", "longer", "count", "amount", "metres", "flag"])
def test_a_column_whose_first_file_is_plain_numbers(tmp_path, name):
    for k, rows in enumerate([K[:60], K[60:]]):
        WRITTEN.loc[rows, ["row", name]].to_csv(tmp_path / f"{k}.csv", index=False, sep="\t")
    assert_frame_equal(read(tmp_path), READ["row", name])


def test_files_that_disagree_on_the_decimal_mark(tmp_path):
    for name, cell in (("a", "0,5"), ("b", "0.5")):
        (tmp_path / f"{name}.csv").write_text("x;y\n" + f"{cell};1\n" * 5)
    with pytest.raises(InputError, match="a.csv: The column 'x' holds numbers, but data row 1"):
        read(tmp_path)


def predictions(ogive, *arguments):
    return pd.read_csv(io.StringIO(ogive("predict", "m.json", *arguments).out))


@pytest.mark.filterwarnings("default::UserWarning")
def test_predict_reads_the_training_files_as_fit_did(ogive):
    Path("parts").mkdir()
    y = np.random.default_rng(0).integers(0, 2, N)
    for k, rows in enumerate([K[:40], K[40:]]):
        WRITTEN.assign(y=y).loc[rows].to_csv(f"parts/{k}.csv", index=False, sep="\t")
    options = "--target y --lambda 1 --folds 0 --drop row --categorical long,count --out m.json"
    ogive("fit", "parts", *options.split())
    found = predictions(ogive, "parts", "--keep", "row")
    assert found.row.tolist() == K.tolist()
    assert not found.unseen.any()
    assert_allclose(found.p_1, library.load("m.json").predict_proba(READ)[:, 1], atol=1e-12)


@pytest.mark.filterwarnings("default::UserWarning")
def test_a_model_remembers_how_its_files_were_written(ogive):
    frame = WRITTEN[["amount", "day"]].assign(age=np.where(K % 9, K, 999), y=K % 2)
    frame.to_csv("all.csv", index=False, sep=";")
    frame[:2].to_csv("two.csv", index=False, sep=";")
    ogive("fit", "all.csv", "--target", "y", "--lambda", 1, "--missing", 999, "--out", "m.json")
    typed = READ["amount", "day"].with_columns(age=pl.Series(np.where(K % 9, K, np.nan)))
    expected = library.load("m.json").predict_proba(typed)[:, 1]
    assert_allclose(predictions(ogive, "all.csv").p_1, expected)
    assert_allclose(predictions(ogive, "two.csv").p_1, expected[:2])
    assert "as in training, with --decimal ," in ogive("predict", "m.json", "two.csv").err
    frame[:2].assign(amount="1,234").to_csv("other.csv", index=False)
    ogive("predict", "m.json", "other.csv", fails="could be 1234 or 1.234")


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ([*map(str, K[1:]), "n/k"], "0.csv: The column 'a' holds numbers, but data row 90 has"),
        ([*map(str, K[:40]), *["refused"] * 50], "data row 41 has 'refused'"),
        (late(["1.5"], ["2,5"]), "data row 81 has '2,5'"),
        (late(["north", "south"], ["#REF!"]), "data row 81 has the spreadsheet error '#REF!'"),
        (late(["1", "2"], ["#DIV/0!"]), "spreadsheet error"),
        (late(["01/02/2024"], ["03/04/2024"]), "day or the month first"),
    ],
)
def test_a_slip_is_named_wherever_it_is(tmp_path, cells, words):
    pd.DataFrame({"a": cells, "pad": "x" * 150}).to_csv(tmp_path / "0.csv", index=False)
    with pytest.raises(InputError, match=words):
        streamed(tmp_path)


def test_surprising_readings_are_noted_and_can_be_overruled(tmp_path):
    path = tmp_path / "f.csv"
    pd.DataFrame({"a": late(["1", "2"], ["DK"]), "b": [f"{3 * k:02}" for k in K]}).to_csv(path)
    with pytest.warns(DataWarning) as notes:
        assert read(path).dtypes[1:] == [pl.String, pl.String]
    assert "data row 81" in str(notes[0].message)
    assert "numeric=" in str(notes[1].message)
    found = read(path, missing="DK", numeric=["b"])
    assert found["a"].to_list() == late([1, 2], [None])
    assert found["b"].to_list() == (3 * K).tolist()


@pytest.mark.parametrize(
    ("cells", "read_as"),
    [(["2.00", "10.50"], [2, 10.5]), (["1", "1.0"], [1, 1]), same(["250.1", "250.10"])],
)
def test_numbers_that_are_levels_stay_apart(tmp_path, cells, read_as):
    pd.DataFrame({"a": cells, "y": 1}).to_csv(tmp_path / "f.csv", index=False)
    assert read(tmp_path, categorical=["a"])["a"].to_list() == read_as


def test_a_scan_makes_factors_of_the_columns_that_it_is_told_to(tmp_path):
    pd.DataFrame({"a": K % 3, "y": K % 2}).to_csv(tmp_path / "f.csv", index=False)
    model = library.LogisticRegression().fit(library.scan(tmp_path, categorical=["a"]), "y")
    assert list(model.coef_names_) == ["a[0]", "a[1]", "a[2]"]
