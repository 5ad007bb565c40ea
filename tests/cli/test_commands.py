import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from reference import problem, table
from sklearn.datasets import dump_svmlight_file

from ogive import LogisticRegression, load, logistic

pytestmark = pytest.mark.filterwarnings("default::UserWarning")


@pytest.fixture
def frame(ogive):
    frame, y = table()
    frame = frame.assign(
        customer_id=np.arange(400) * 7, bought=y, spend=frame.age * 2.5 + np.sin(np.arange(400)) * 9
    )
    frame.loc[::50, "income"] = np.nan
    frame.to_csv("data.csv", index=False)
    return frame


FIT = ("fit", "data.csv", "--target", "bought", "--drop", "spend", "--out", "m.json")


def estimates(result):
    return [row["estimate"] for row in result.json["coefficients"]]


def test_from_a_file_to_predictions(ogive, frame):
    found = ogive(*FIT, "--json").json
    assert found["columns"]["customer_id"] == "set aside: an identifier"
    assert found["quality"]["log_loss"]["model"] < found["quality"]["log_loss"]["baseline"]
    X = frame.drop(columns=["customer_id", "bought", "spend"])
    same = LogisticRegression(C=1 / found["lambda"], standardize=True, missing="impute").fit(
        X, frame.bought
    )
    predicted = pd.read_csv(
        io.StringIO(ogive("predict", "m.json", "data.csv", "--keep", "customer_id").out)
    )
    assert list(predicted) == ["customer_id", "prediction", "p_no", "p_yes", "unseen"]
    assert_allclose(predicted[["p_no", "p_yes"]], same.predict_proba(X), atol=2e-4)
    assert_array_equal(predicted.customer_id, frame.customer_id)
    scored = ogive("evaluate", "m.json", "data.csv", "--json").json
    assert_allclose(
        scored["quality"]["accuracy"]["model"], np.mean(predicted.prediction == frame.bought)
    )
    assert "region[north]" in ogive("show", "m.json").out
    ogive("predict", "m.json", "data.csv", "--out", "p.parquet")
    assert_allclose(pd.read_parquet("p.parquet").p_yes, predicted.p_yes)
    assert ogive("export", "m.json", "--to", "sql").out.startswith("SELECT")


@pytest.mark.parametrize(
    "options",
    [
        "--lambda 2 --l1-ratio 1",
        "--degree 2 --one-se",
        "--learning-rate 1 --lambda 9",
        "--hidden 4",
        "--costs 1,5 --positive no",
        "--weights age --balanced",
        "--link cloglog",
        "--lambda 0 --drop shop --impute --ci profile",
        "--firth --drop shop --impute",
        "--lower age=0 --penalty-factor region=0",
        "--target region --multiclass ovr",
        "--target age",
        "--target age>50",
        "--stream",
        "--lambda 0 --impute --cluster shop",
    ],
)
def test_each_kind_of_model_leads_to_a_report_and_predictions(ogive, frame, options):
    assert "On held-out rows" in ogive(*FIT, *options.split(), "--report", "r.html").out
    assert Path("r.html").read_text().count("<img") >= 3
    assert ogive("predict", "m.json", "data.csv").out.count("\n") == 401
    assert ogive("evaluate", "m.json", "data.csv", "--json").json["rows"] == 400


def test_a_formula_gives_the_same_table_as_python(ogive, frame):
    formula = "bought ~ log(income) + region"
    found = ogive("fit", "data.csv", "--formula", formula, "--lambda", 0, "--json").json
    pd.testing.assert_frame_equal(
        pd.DataFrame(found["coefficients"]), logistic(formula, frame).table()
    )


def test_streaming_gives_the_same_model(ogive, frame):
    assert_allclose(
        estimates(ogive(*FIT, "--json", "--stream")),
        estimates(ogive(*FIT, "--json")),
        rtol=1e-3,
        atol=1e-6,
    )


def test_a_column_that_gives_the_target_away(ogive, frame):
    assert "given away" not in ogive(*FIT).err
    frame.assign(refund=(frame.bought == "yes") * frame.age).to_csv("data.csv", index=False)
    assert "given away by 'refund'" in ogive(*FIT).err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("fit data.csv --target bougth", "Did you mean 'bought'?"),
        ("fit data.csv", "--target"),
        ("fit nothing.csv --target y", "no file nothing.csv"),
        ("fit data.csv --target bought --lamda 1", "Did you mean --lambda?"),
        ("fit data.csv --target bought --l1-ratio 3", "--l1-ratio must be from 0 to 1"),
        ("fit data.csv --target bought --out data.csv", "overwritten"),
        ("fit data.csv --target bought --out no/m.json", "does not exist"),
        ("fit data.csv --target bought --lambda 0", "--firth"),
        ("fit data.csv --target region --task linear", "must hold numbers"),
        ("fit data.csv --target bought --degree 200", "Lower the degree"),
        ("show data.csv", "not an ogive model"),
        ("predict nothing.json data.csv", "No such file"),
    ],
)
def test_mistakes(ogive, frame, arguments, words):
    before = Path("data.csv").read_bytes()
    ogive(*arguments.split(), fails=words)
    assert Path("data.csv").read_bytes() == before


def test_a_failed_prediction_leaves_the_old_output(ogive, frame):
    ogive(*FIT)
    frame.astype({"age": str}).assign(age=lambda f: f.age.mask(f.index == 399, "old")).to_csv(
        "new.csv", index=False
    )
    Path("out.csv").write_text("kept")
    ogive("predict", "m.json", "new.csv", "--out", "out.csv", fails="row 400 has 'old'")
    assert Path("out.csv").read_text() == "kept"
    assert len(list(Path().iterdir())) == 4


def test_users_text_stays_text(ogive, frame):
    frame = frame.assign(
        bought=np.where(frame.bought == "yes", "=1+1", "<script>\x1b[2J"), code="007"
    )
    frame.rename(columns={"age": "[b]$\\x$<i>"}).to_csv("data.csv", index=False)
    assert "\x1b" not in ogive(*FIT, "--report", "r.html").out
    assert not any(tag in Path("r.html").read_text() for tag in ("<script", "<i>"))
    frame.loc[0, "region"] = "moon"
    frame.rename(columns={"age": "[b]$\\x$<i>"}).to_csv("data.csv", index=False)
    result = ogive("predict", "m.json", "data.csv", "--keep", "code")
    predicted = pd.read_csv(io.StringIO(result.out), dtype=str)
    assert "'=1+1" in set(predicted.prediction)
    assert set(predicted.code) == {"007"}
    assert list(predicted.unseen[:2]) == ["1", "0"]
    assert "'moon' ×1" in result.err


def test_svmlight(ogive):
    X, y, _ = problem(0)
    dump_svmlight_file(X, y, "train.txt", zero_based=False)
    dump_svmlight_file(X[:, :3], y, "fewer.txt", zero_based=False)
    ogive("fit", "train.txt", "--lambda", 1, "--no-standardize", "--out", "m.json")
    predicted = pd.read_csv(io.StringIO(ogive("predict", "m.json", "fewer.txt").out))
    assert_allclose(
        predicted.p_1,
        LogisticRegression().fit(X, y).predict_proba(X * [1, 1, 1, 0])[:, 1],
        atol=1e-4,
    )


def test_text_and_pictures(ogive):
    rng = np.random.default_rng(0)
    texts = [f"{rng.choice(['win cash now', 'lunch at noon'])}, friend {k}" for k in range(60)]
    pd.DataFrame({"body": texts, "spam": ["win" in text for text in texts]}).to_csv(
        "mail.csv", index=False
    )
    ogive(
        "fit",
        "mail.csv",
        "--target",
        "spam",
        "--text",
        "body",
        "--out",
        "m.json",
        "--report",
        "r.html",
    )
    assert (
        ogive("evaluate", "m.json", "mail.csv", "--json").json["quality"]["accuracy"]["model"] == 1
    )
    assert "top words" in Path("r.html").read_text()
    ogive("export", "m.json", "--to", "sql", fails="free-text column 'body'")
    for k in range(24):
        Path(f"pets/{['red', 'blue'][k % 2]}").mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(0, 120, (20 + k, 30, 3)) + np.roll([120, 0, 0], 2 * (k % 2))
        Image.fromarray(pixels.astype(np.uint8)).save(f"pets/{['red', 'blue'][k % 2]}/{k}.png")
    ogive("fit", "pets", "--picture-size", 8, "--out", "m.json", "--report", "r.html")
    assert (
        ogive("predict", "m.json", "pets/blue/1.png")
        .out.splitlines()[1]
        .startswith("pets/blue/1.png,blue")
    )
    assert ogive("evaluate", "m.json", "pets", "--json").json["quality"]["accuracy"]["model"] == 1
    assert load("m.json").predict(["pets/red/0.png"]) == ["red"]


def test_pipes_and_lazy_imports(ogive, frame):
    command = [sys.executable, "-X", "importtime", "-m", "ogive"]
    for arguments in (["fit", "-", *FIT[2:]], ["predict", "m.json", "-"]):
        done = subprocess.run(
            [*command, *arguments],
            input=Path("data.csv").read_bytes(),
            capture_output=True,
            check=True,
        )
        assert not any(
            f"| {slow}\n".encode() in re.sub(b" +", b" ", done.stderr)
            for slow in ("sklearn", "numba", "matplotlib", "pandas")
        )
    assert done.stdout.count(b"\n") == 401
