"""A file as people really save it gives the same model as a clean one, or names what is unclear."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import table

FRAME, LABELS = table(rows=120)
FRAME = FRAME.drop(columns=["shop", "member"]).assign(bought=LABELS).replace("north", "Zürich")
FRAME.loc[[3, 70], ["income", "region"]] = np.nan
FIT = ("--target", "bought", "--lambda", 1, "--folds", 0, "--json")

pytestmark = pytest.mark.filterwarnings("default::ogive.DataWarning")


def csv(frame=FRAME, **options):
    return frame.to_csv(index=False, **options)


def spelled(style):
    return FRAME.assign(income=FRAME.income.map(style, na_action="ignore"))


SAVED = {
    "semicolons": csv(sep=";", decimal=","),
    "tabs": csv(sep="\t"),
    "byte-order mark": csv().encode("utf-8-sig"),
    "UTF-16": csv(sep="\t").encode("utf-16"),
    "Windows-1252": csv().encode("cp1252"),
    "CRLF": csv(lineterminator="\r\n"),
    "CR": csv(lineterminator="\r"),
    "blank rows": "\n" + csv().replace("\n", "\n\n,,,,\n", 3) + ",,,,\n\n",
    "title": "Sales, by customer\n\n" + csv(),
    "padded title": "Sales;;;;\nExported;2024;;;\n;;;;\n" + csv(sep=";", decimal=","),
    "hint": "sep=;\n" + csv(sep=";"),
    "spaces": csv().replace(",", " , "),
    "quoted": csv(quoting=1),
    "quoted with spaces": csv(quoting=1).replace(",", ", "),
    "trailing separator": csv().replace("\n", ",\n"),
    "NA": csv(na_rep="NA"),
    "#N/A": csv(na_rep="#N/A"),
    "thousands": csv(spelled("{:,.2f}".format)),
    "currency": csv(spelled("${:,.2f}".format)),
    "continental thousands": csv(
        spelled(lambda v: f"{v:,.2f} €".translate({44: 46, 46: 44})), sep=";"
    ),
    "day first": csv(date_format="%d/%m/%Y"),
    "month first": csv(date_format="%m/%d/%y"),
    "month names": csv(date_format="%d %b %Y"),
    "times": csv(date_format="%Y-%m-%dT%H:%M:%SZ"),
    "index": FRAME.to_csv(),
}


def coefficients(ogive, name, *more):
    return {
        row["term"]: row["estimate"] for row in ogive("fit", name, *FIT, *more).json["coefficients"]
    }


@pytest.fixture
def clean(ogive):
    FRAME.to_parquet("clean.parquet")
    return pytest.approx(coefficients(ogive, "clean.parquet", "--out", "m.json"), rel=1e-6)


@pytest.mark.parametrize("form", SAVED)
def test_ways_of_saving(ogive, clean, form, monkeypatch):
    Path("f.csv").write_bytes(
        SAVED[form] if isinstance(SAVED[form], bytes) else SAVED[form].encode()
    )
    assert coefficients(ogive, "f.csv") == clean
    assert (
        ogive("predict", "m.json", "f.csv").out == ogive("predict", "m.json", "clean.parquet").out
    )
    monkeypatch.setattr("ogive.data.files.decoding.CHUNK", 500)
    monkeypatch.setattr("ogive.data.files.decoding.HEAD", 2000)
    assert coefficients(ogive, "f.csv", "--stream") == clean


def test_other_formats(ogive, clean):
    Path("f.csv.gz").write_bytes(gzip.compress(csv().encode()))
    FRAME.to_csv("f.zip", index=False)
    FRAME.to_excel("f.xlsx", index=False, startrow=2, startcol=1)
    for name in ("f.csv.gz", "f.zip", "f.xlsx"):
        assert coefficients(ogive, name) == clean
        Path(name).write_bytes(Path(name).read_bytes()[:-40])
        ogive("fit", name, *FIT, fails=name)


def test_no_header(ogive, clean):
    Path("f.csv").write_text(csv(header=False), "utf-8")
    assert_allclose(
        list(coefficients(ogive, "f.csv", "--target", 5).values()), list(clean.expected.values())
    )


def test_the_course_file(ogive, published):
    found = ogive("fit", published / "ex2data1.txt", "--target", 3, "--lambda", 0, "--json").json
    assert_allclose(
        [row["estimate"] for row in found["coefficients"]], [-25.161, 0.206, 0.201], atol=5e-4
    )


@pytest.mark.parametrize(
    ("text", "words", "mend"),
    [
        (csv(na_rep="unknown"), "row 4 has 'unknown'", ["--missing", "unknown"]),
        (csv().replace("south", "South", 1), "'South', 'south'", ["--case", "merge"]),
        (csv().replace("yes", "Yes", 1), "'Yes', 'yes'", ["--case", "merge"]),
        (csv(FRAME.assign(joined="01/02/2024")), "--dates dmy", None),
        (csv(FRAME.assign(income="1.234"), sep=";"), "--decimal", None),
        (csv() + "1,east\n", "Line 122 has 2 values", None),
        (csv().replace("east", "east,coast", 1), "has 6 values", None),
        (csv().replace("region", "age", 1), "both called 'age'", None),
        ("", "empty", None),
        ("age,bought\n", "no rows", None),
    ],
    ids=range(10),
)
def test_what_is_unclear_is_named(ogive, clean, text, words, mend):
    Path("f.csv").write_text(text, "utf-8")
    ogive("fit", "f.csv", *FIT, fails=words)
    if mend:
        assert coefficients(ogive, "f.csv", *mend) == clean


def test_codes_and_places_are_not_mangled(ogive):
    frame = pd.DataFrame(
        {"zip": ["01", "1", "02"] * 20, "area": ["NA", "EU"] * 30, "bought": LABELS[:60]}
    )
    frame.to_csv("f.csv", index=False)
    assert {"zip[01]", "zip[1]", "area[NA]"} <= coefficients(
        ogive, "f.csv", "--categorical", "zip"
    ).keys()


def test_a_separator_inside_every_row_is_only_text(ogive):
    Path("f.csv").write_text(csv(FRAME.assign(region=["a|b", "c|d"] * 60)))
    assert "region[a|b]" in coefficients(ogive, "f.csv")


def test_a_column_of_levels_that_starts_with_digits(ogive, monkeypatch):
    monkeypatch.setattr("ogive.data.files.decoding.CHUNK", 200)
    monkeypatch.setattr("ogive.data.files.decoding.HEAD", 2000)
    Path("f.csv").write_text(csv(FRAME.assign(region=["1", "2"] * 35 + ["1", "A"] * 25)))
    assert [name for name in coefficients(ogive, "f.csv") if "region" in name] == [
        "region[1]",
        "region[2]",
        "region[A]",
    ]


def test_a_first_row_that_is_mostly_empty_is_not_a_title(ogive):
    Path("f.csv").write_text(
        ",,,1\n" + "".join(f"{k % 7},{k % 3},{k % 5},{k % 2}\n" for k in range(30))
    )
    assert ogive("fit", "f.csv", *FIT, "--target", 4).json["rows"] == 31
