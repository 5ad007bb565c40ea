"""Folders, encodings, headers, workbooks and the files of statistics packages."""

import datetime as dt
import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import ogive as library
from ogive import DataWarning, InputError

RNG = np.random.default_rng(0)
FRAME = pl.DataFrame({"x": RNG.normal(size=60), "y": RNG.integers(0, 2, 60)})


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(source, **options):
    scan = library.scan(source, **options)
    return scan.read(scan.columns)


def test_partition_folders_give_their_columns(ogive):
    frame = FRAME.with_columns(
        region=pl.Series(["a/b", "São Paulo", None] * 20), year=pl.Series([2023, 2024] * 30)
    )
    frame.to_pandas().to_parquet("seed=1", partition_cols=["region", "year"])
    Path("seed=1/_SUCCESS").touch()
    for source in ("seed=1", "seed=1/region=*", "seed=1/**/*.parquet"):
        assert_frame_equal(read(source), frame, check_row_order=False)
    fitted = library.logistic("y ~ x + region + year", library.scan("seed=1"))
    assert_allclose(fitted.model.coef, library.logistic("y ~ .", frame).model.coef, atol=1e-4)
    fitted.model.save("m.json")
    out = ogive("predict", "m.json", "seed=1/region=a%2Fb/year=2024", "--keep", "x,year,seed").out
    found = pl.read_csv(io.StringIO(out)).with_columns(region=pl.lit("a/b"))
    assert_allclose(found["p_1"], fitted.model.predict_proba(found)[:, 1])


def test_columns_of_any_type_are_kept_or_refused(ogive):
    library.LogisticRegression().fit(FRAME[["x"]], FRAME["y"] > 0).model_.save("m.json")
    more = {"span": dt.timedelta(hours=26), "key": b"\x01", "pair": pl.concat_list("x", "y")}
    FRAME.with_columns(**more).write_parquet("f.parquet")
    row = ogive("predict", "m.json", "f.parquet", "--keep", "span,key").out.splitlines()[1]
    assert row.startswith(("P1DT2H,01,True,", "P1DT2H,01,False,"))
    ogive("predict", "m.json", "f.parquet", "--keep", "pair", fails="lists or records in 'pair'")


@pytest.mark.filterwarnings("default::UserWarning")
@pytest.mark.parametrize("classes", [("01", "10"), ("EU", "NA"), ("0,5", "1,5"), ("false", "TRUE")])
def test_evaluate_reads_the_target_as_fit_did(ogive, classes):
    frame = FRAME.with_columns(y=pl.Series(classes).gather(FRAME["y"]))
    frame.write_csv("all.csv", separator=";", decimal_comma=True)
    frame.filter(y=classes[1]).write_csv("some.csv", separator=";", decimal_comma=True)
    ogive("fit", "all.csv", "--target", "y", "--lambda", 1, "--folds", 0, "--out", "m.json")
    confusion = ogive("evaluate", "m.json", "some.csv", "--json").json["confusion"]
    assert np.sum(confusion, axis=1).tolist() == [0, FRAME["y"].sum()]


def test_linked_folders_are_followed_once():
    for folder, rows in (("all/a", FRAME[:30]), ("other", FRAME[30:])):
        Path(folder).mkdir(parents=True)
        rows.write_csv(f"{folder}/part.csv")
    for link, target in (("all/b", "other"), ("all/latest", "all/a"), ("all/a/up", ".")):
        Path(link).symlink_to(Path(target).resolve())
    assert_frame_equal(read("all"), FRAME)
    Path("all/gone").symlink_to("nowhere")
    with pytest.raises(InputError, match="all/gone: No such file"):
        read("all")


def test_parquet_files_with_different_dictionaries_and_empty_columns():
    for name, levels, x in (("a", ["mid", "hi"], [None, None]), ("b", ["lo", "mid"], ["u", "v"])):
        grade = pd.Categorical(levels, levels, ordered=True)
        pd.DataFrame({"grade": grade, "x": x, "age": [-9, 40]}).to_parquet(f"{name}.parquet")
    found = read("*.parquet", missing=[-9, "v"])
    assert found["grade"].dtype == pl.Enum(["lo", "mid", "hi"])
    assert found["x"].to_list() == [None, None, "u", None]
    assert found["age"].to_list() == [None, 40, None, 40]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_unicode_is_read_wherever_it_first_appears(encoding, monkeypatch):
    monkeypatch.setattr("ogive.data.files.decoding.HEAD", 101)
    monkeypatch.setattr("ogive.data.files.decoding.CHUNK", 101)
    for word in ("≥65", "É", "Ã©", "東京", "🙂"):
        for before in (0, 300):
            frame = pl.DataFrame({"BMI": range(before + 1), "g": ["a"] * before + [word]})
            Path("f.csv").write_bytes(frame.write_csv(line_terminator="\r\n").encode(encoding))
            assert_frame_equal(read("f.csv"), frame)


def test_windows_1252_is_assumed_with_a_note(monkeypatch):
    monkeypatch.setattr("ogive.data.files.decoding.HEAD", 100)
    text = "n,city\n" + "1,Bern\n" * 500
    Path("f.csv").write_bytes(f"{text}2,Zürich\n".encode("cp1252"))
    with pytest.warns(DataWarning, match="'Zürich'.*encoding="):
        assert read("f.csv")["city"][-1] == "Zürich"
    Path("f.csv").write_bytes(f"{text}2,Омск\n".encode("cp1251"))
    with pytest.warns(DataWarning, match="'Îìñê'"):
        read("f.csv")
    assert read("f.csv", encoding="cp1251")["city"][-1] == "Омск"


@pytest.mark.parametrize(
    "extra", ["mmol/L,\n", 'Your score?,Would you return?\n"{""ImportId"":""Q1""}",{Q2}\n']
)
def test_units_and_questions_under_the_header(extra):
    Path("f.csv").write_text(f"x,y\n{extra}{FRAME.write_csv(include_header=False)}")
    with pytest.warns(DataWarning, match="header_rows=1"):
        assert_frame_equal(read("f.csv"), FRAME)
    assert_frame_equal(read("f.csv", header_rows=1 + extra.count("\n")), FRAME)
    with pytest.raises(InputError, match="data row 1 has"):
        read("f.csv", header_rows=1)


def test_a_first_row_with_one_slip_is_data():
    Path("f.csv").write_text(f"x,y\nlost,1\n{FRAME.write_csv(include_header=False)}")
    with pytest.raises(InputError, match="data row 1 has 'lost'"):
        read("f.csv")


def test_a_row_of_totals_is_refused():
    frame = FRAME.select(pl.format("shop {}", pl.int_range(60)).alias("shop"), "x", "y")
    frame = pl.concat([frame, frame.sum().with_columns(shop=pl.lit("Total"))])
    frame.write_csv("f.csv")
    frame.write_excel("f.xlsx")
    for name in ("f.csv", "f.xlsx"):
        with pytest.raises(InputError, match="last row starts with 'Total'"):
            read(name)
    FRAME.select(pl.Series("brand", ["Shell", "Total"] * 30), "y").write_csv("f.csv")
    assert len(read("f.csv")) == 60


def test_a_sheet_of_remarks_is_passed_over_with_a_note():
    with xlsxwriter.Workbook("f.xlsx") as book:
        book.add_worksheet("About").write_column("A1", ["Exported", "today"])
        FRAME.write_excel(book, "Data")
    with pytest.warns(DataWarning, match="only 'Data' was read"):
        assert_frame_equal(read("f.xlsx"), FRAME)


def test_files_joined_end_to_end():
    Path("f.csv").write_text(FRAME[:30].write_csv() + FRAME[30:].write_csv())
    assert_frame_equal(read("f.csv"), FRAME)


def test_quotes_across_chunks(monkeypatch):
    monkeypatch.setattr("ogive.data.files.decoding.HEAD", 100)
    monkeypatch.setattr("ogive.data.files.decoding.CHUNK", 100)
    frame = FRAME.with_columns(note=pl.Series(['a "b"\n' * (k % 5 * 90) + "c" for k in range(60)]))
    frame.write_csv("f.csv")
    assert_frame_equal(read("f.csv"), frame)
    Path("f.csv").write_text("x,note\n" + "1,a\n" * 20 + '2,"b\n' + "1,a\n" * 20)
    with pytest.raises(InputError, match="after line 21 is never closed"):
        read("f.csv")


def test_a_line_past_the_limit_is_refused_with_its_size():
    Path("f.csv.gz").write_bytes(gzip.compress(b"x,y\n1,0\n" + b"7" * 45_000_000 + b"\n2,1\n", 1))
    with pytest.raises(InputError, match="f.csv.gz: It has a line of 45 MB, and the limit is 20"):
        read("f.csv.gz")


def test_workbook_cells():
    times = [dt.time(k, 30) for k in range(20)]
    with xlsxwriter.Workbook("f.xlsx") as book:
        sheet, clock = book.add_worksheet(), book.add_format({"num_format": "hh:mm"})
        sheet.merge_range("B2:G2", "A title across the table")
        sheet.write_row("B3", ["site", "stored", "typed", "flag", "at", "zip"])
        sheet.merge_range("B4:B13", "north")
        sheet.merge_range("B14:B23", "south")
        for k in range(20):
            sheet.write_row(3 + k, 2, [1.001 + k, f"{k},5" if k else 1.125, k % 2 == 0])
            sheet.write_datetime(3 + k, 5, times[k], clock)
            sheet.write_string(3 + k, 6, f"{k:05}")
    expected = {
        "site": ["north"] * 10 + ["south"] * 10,
        "stored": 1.001 + np.arange(20),
        "typed": np.r_[1.125, np.arange(1, 20) + 0.5],
        "flag": [True, False] * 10,
        "at": times,
        "zip": [f"{k:05}" for k in range(20)],
    }
    assert_frame_equal(read("f.xlsx"), pl.DataFrame(expected))


def test_workbook_errors():
    with xlsxwriter.Workbook("f.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", 1, 2, 3, 4])
        sheet.write_column("B1", ["y", 1, 0, 1, 0])
        sheet.write_formula("A3", "=NA()", value="#N/A")
        sheet.write_formula("A4", "=1/0", value="#DIV/0!")
    with pytest.raises(InputError, match="'x', data row 3 has the spreadsheet error '#DIV/0!'"):
        read("f.xlsx")
    assert read("f.xlsx", missing=["#DIV/0!"])["x"].to_list() == [1, None, None, 4]


def survey(name):
    """A grade with a code for refusal, and an outcome whose labels sort against their codes."""
    codes = pd.DataFrame({"x": FRAME["x"], "grade": [1, 2, 3, 2, 1, 9] * 10, "y": FRAME["y"]})
    labels = {"grade": {3: "high", 1: "low", 2: "mid"}, "y": {0: "well", 1: "ill"}}
    if name.endswith(".sav"):
        labels["grade"][9], missing = "refused", {"missing_ranges": {"grade": [9]}}
    else:
        codes["grade"] = codes.grade.astype(object).replace(9, "a")
        missing = {"missing_user_values": {"grade": ["a"]}}
    write = pyreadstat.write_sav if name.endswith(".sav") else pyreadstat.write_dta
    write(codes, name, variable_value_labels=labels, **missing)
    grade = pl.Series(["low", "mid", "high", "mid", "low", None] * 10)
    return FRAME.select(
        "x",
        grade=grade.cast(pl.Enum(["low", "mid", "high"])),
        y=pl.Series(["well", "ill"], dtype=pl.Enum(["well", "ill"])).gather(FRAME["y"]),
    )


@pytest.mark.filterwarnings("default::UserWarning")
@pytest.mark.parametrize("name", ["f.sav", "f.dta"])
def test_value_labels_and_missing_codes(ogive, name, monkeypatch):
    monkeypatch.setattr("ogive.data.files.labelled.PART_VALUES", 25)
    expected = survey(name)
    model = library.logistic("y ~ x + grade", library.scan(name)).model
    assert model.names == ["x", "grade[mid]", "grade[high]"]
    assert_allclose(model.coef, library.logistic("y ~ x + grade", expected).model.coef, atol=1e-6)
    ogive("fit", name, "--target", "y", "--lambda", 1, "--out", "m.json")
    found = pl.read_csv(io.StringIO(ogive("predict", "m.json", name).out))
    model = library.load("m.json")
    assert_allclose(found[[f"p_{c}" for c in model.classes]], model.predict_proba(expected))
    assert ogive("evaluate", "m.json", name, "--json").json["rows"] == 60
    Path(name).write_bytes(Path(name).read_bytes()[:500])
    ogive("fit", name, "--target", "y", fails="SPSS" if name == "f.sav" else "Stata")


def test_numbers_of_which_only_some_have_labels():
    frame = pd.DataFrame({"age": [30.0, 41.5, 99.0], "id": ["007", "12", ""]})
    pyreadstat.write_sav(frame, "f.sav", variable_value_labels={"age": {99: "refused"}})
    with pytest.warns(DataWarning, match="99 for 'refused'"):
        assert read("f.sav").rows() == [(30, "007"), (41.5, "12"), (99, "")]
    for missing in (99, "refused"):
        assert read("f.sav", missing=[missing])["age"].to_list() == [30, 41.5, None]


def test_sas_transport_files():
    frame = FRAME.with_columns(day=dt.date(2024, 2, 29), y=pl.col("y").cast(float))
    pyreadstat.write_xport(frame, "f.xpt")
    assert_frame_equal(read("f.xpt"), frame)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("f.parquet", {"decimal": ","}, "is Parquet, so decimal would do nothing"),
        ("f.csv", {"sheet": "one"}, "sheet would do nothing"),
        ("f.csv", {"encoding": "klingon"}, "no encoding 'klingon'"),
        ("f.csv", {"seperator": ";"}, "Did you mean 'separator'?"),
        ("f.csv", {"categorical": ["z"]}, "no column 'z'"),
        ("f.rds", {}, "R files are not read"),
    ],
)
def test_what_cannot_be_used_is_refused(name, options, words):
    (FRAME.write_parquet if name == "f.parquet" else FRAME.write_csv)(name)
    with pytest.raises(InputError, match=words):
        library.scan(name, **options)
