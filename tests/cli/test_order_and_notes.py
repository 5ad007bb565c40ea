"""The order of rows changes nothing, and what a command passes over is named."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image

pytestmark = pytest.mark.filterwarnings("default::UserWarning")


def table(rows=200):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=rows).round(), "w": rng.integers(1, 4, rows)})
    frame["kind"] = rng.choice(["a", "b", "c", None], rows)
    frame["amount"] = frame.x + rng.normal(size=rows)
    return frame.assign(y=(frame.amount > 0) * 1)


@pytest.mark.parametrize(("target", "other"), [("y", "amount"), ("amount", "y")])
def test_sorting_and_cutting_the_rows_changes_nothing(ogive, target, other):
    def fitted(*data):
        found = ogive("fit", *data, "--target", target, "--drop", other, "--weights", "w", "--json")
        scores = [own["model"] for own in found.json["quality"].values()]
        return [found.json["lambda"], *scores]

    frame = table()
    frame.to_csv("d.csv", index=False, float_format="%.15g")
    ordered = frame.sort_values(["kind", "amount"]).iloc[:, ::-1]
    for k in range(3):
        ordered[70 * k : 70 * k + 70].to_parquet(f"part{k}.parquet", index=False)
    expected = fitted("d.csv")
    assert_allclose(fitted("part*.parquet"), expected, rtol=1e-3)
    assert_allclose(fitted("part*.parquet", "--stream"), expected, rtol=1e-3)
    assert not np.allclose(fitted("d.csv", "--seed", 1), expected, rtol=1e-3)


def test_equal_rows_do_not_make_noise_look_like_signal(ogive):
    rng = np.random.default_rng(0)
    noise = {"kind": rng.choice(list("abcdefghijklmnopqrst"), 400), "y": rng.integers(0, 2, 400)}
    pd.DataFrame(noise).to_csv("d.csv", index=False)
    found = ogive("fit", "d.csv", "--target", "y", "--lambda", 0.01, "--json")
    assert found.json["quality"]["log_loss"]["model"] > np.log(2)


def test_evaluate_names_the_weights_of_the_fit(ogive):
    table().drop(columns="amount").to_csv("d.csv", index=False)
    ogive("fit", "d.csv", "--target", "y", "--weights", "w", "--lambda", 1, "--out", "m.json")
    assert "add --weights 'w'" in ogive("evaluate", "m.json", "d.csv").err
    assert "weighted" not in ogive("evaluate", "m.json", "d.csv", "--weights", "w").err


def test_pictures_are_read_or_named(ogive):
    formats = {"a.jfif": "JPEG", "b.ppm": "PPM", "c": "PNG", "d.tga": "TGA"}
    for label, shade in (("dark", 40), ("light", 200)):
        Path("p", label).mkdir(parents=True)
        for name, kind in formats.items():
            Image.new("RGB", (4, 4), (shade,) * 3).save(Path("p", label, name), kind)
    for name in ("e.heic", "README", ".hidden"):
        Path("p/dark", name).write_text("no picture")
    found = ogive("fit", "p", "--picture-size", 2, "--lambda", 1, "--json")
    assert found.json["rows"] == 8
    assert all(own in found.err for own in ("2 of the 10", "dark/e.heic", "dark/README"))


def test_formulas_with_no_result_are_named(ogive):
    frame = table()[["x", "w", "y"]]
    with pd.ExcelWriter("d.xlsx", engine="xlsxwriter") as book:
        for sheet, result in (("a", 2), ("b", "")):
            frame.to_excel(book, sheet_name=sheet, index=False)
            book.sheets[sheet].write_formula("B5", "=A5*2", value=result)
            book.sheets[sheet].write_blank("A9", None, book.book.add_format())
    fit = "fit", "d.xlsx", "--target", "y", "--lambda", 1, "--sheet"
    assert "formulas in 'B5' have no stored result" in ogive(*fit, "b").err
    assert "formulas" not in ogive(*fit, "a").err


def test_dates_that_are_stored_as_text(ogive):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(200) * 7 % 40, "D")
    frame = table()[["x", "y"]].assign(day=days.strftime("%Y-%m-%d"))
    frame.to_parquet("d.parquet", index=False)
    frame.to_csv("d.csv", index=False)
    options = "--target", "y", "--lambda", 1, "--json"
    stored, written = (
        ogive("fit", own, *options, "--time", "day") for own in ("d.parquet", "d.csv")
    )
    assert stored.json["quality"]["log_loss"] == pytest.approx(written.json["quality"]["log_loss"])
    assert "or pass --categorical 'day' if" in ogive("fit", "d.parquet", *options).err
