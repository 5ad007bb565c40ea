"""`ogive fit` prints a quality that new rows bear out, and says what it did to get it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import log_loss

from ogive import load

pytestmark = pytest.mark.filterwarnings("default::UserWarning")


def table(seed=0, rows=400):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": rng.normal(40, 10, rows), "pay": rng.lognormal(0, 0.6, rows)})
    z = (frame.age - 40) / 8 + frame.pay - 1.2 + rng.logistic(size=rows)
    return frame.assign(y=(z > 0) * 1), z, rng


@pytest.fixture
def fit(ogive):
    """From a Parquet file of four parts."""

    def run(frame, *options, **expected):
        frame.to_parquet("d.parquet", row_group_size=len(frame) // 4, index=False)
        return ogive("fit", "d.parquet", "--target", "y", "--json", *options, **expected)

    return run


def score(result, name="log_loss"):
    return result.json["quality"][name]["model"]


@pytest.mark.parametrize(
    ("column", "value", "options"),
    [
        ("age", 999, ""),
        ("pay", 99999999, "--l1-ratio 1"),
        ("age", -9999, "--stream"),
        ("pay", 500, "--task linear"),
        ("y", 1e9, "--task linear --stream"),
    ],
)
def test_the_model_is_as_good_as_without_an_outlier(fit, column, value, options):
    (frame, z, _), (new, truth, _) = table(), table(1, 3000)
    frame = frame.assign(y=z) if "linear" in options else frame
    new.loc[::3, ["age", "pay"]] = np.nan  # which the training rows never lack

    def loss(*more):
        result = fit(frame, "--out", "m.json", *options.split(), *more)
        model = load("m.json")
        if "linear" in options:
            return np.square(model.predict(new) - truth).mean(), result.err
        return log_loss(new.y, model.predict_proba(new)), result.err

    clean, said = loss()
    assert not said
    row = z.argmin() if value > 0 else z.argmax()
    frame.loc[row, column] = value
    spoiled, said = loss()
    assert spoiled < 1.005 * clean
    assert f"'{column}' has {value:.0f} in data row {row + 1}," in said
    kept, said = loss("--keep-outliers")
    assert kept > 1.01 * clean
    assert "not scored" in said


def customers(name="customer_id", label="C{:04d}".format):
    frame, z, rng = table(rows=600)
    g = np.arange(600) % 75
    return frame.assign(**{name: list(map(label, g))}, y=(rng.normal(0, 5, 75)[g] + z > 0) * 1)


@pytest.mark.parametrize(
    ("name", "label", "is_identifier"),
    [
        ("customer_id", "C{:04d}".format, True),
        ("PatientNo", int, True),
        ("id_cliente", lambda k: 2**60 + int(k), True),
        ("Kunde", "K-{:03d}".format, True),
        ("token", lambda k: f"{int(k) * 0x9E3779B97F4A7C15 % 2**64:016x}", True),
        ("zip", "9{:04d}".format, False),
        ("product_id", "P{:04d}".format, False),
        ("price_index", int, False),
        ("customer_age", int, False),
    ],
)
def test_an_identifier_that_repeats(fit, name, label, is_identifier):
    result = fit(customers(name, label), "--lambda", 1)
    assert ("identifier" in result.json["columns"][name]) == is_identifier
    assert (name in result.json["held_out_by"]) == (name in result.err) == is_identifier


def test_groups_stay_whole_whether_or_not_they_predict(fit):
    frame = customers()
    leaked = fit(frame, "--use", "customer_id")
    assert "add --groups 'customer_id'" in leaked.err
    for options in (
        "--use customer_id --groups customer_id",
        "--use customer_id --groups customer_id --stream --lambda 1",
        "--formula y~.",
        "--formula y~age",
        "--lambda 0 --cluster customer_id",
    ):
        result = fit(frame, *options.split())
        assert "each 'customer_id' kept whole" in result.json["held_out_by"]
        assert score(result, "auc") < score(leaked, "auc") - 0.2


def test_time_scores_later_rows_by_earlier_ones(fit):
    frame, _, rng = table()
    day = rng.integers(0, 2, 400)
    frame = frame.assign(day=pd.to_datetime(day, unit="D"), y=frame.y ^ day)  # the effects reverse
    for options in ([], ["--stream"]):
        result = fit(frame, "--time", "day", "--lambda", 1, *options)
        fit(frame[day == 0], "--lambda", 1, "--out", "m.json")
        later = frame[day == 1]
        assert_allclose(score(result), log_loss(later.y, load("m.json").predict_proba(later)), 2e-3)
        assert "earlier rows only" in result.json["held_out_by"]
        assert "does not beat its baseline" in result.err
    fit(frame.assign(day=frame.day.mask(frame.index == 3)), "--time", "day", fails="every row")


def test_a_test_set_gives_the_quality(fit, ogive):
    frame = customers()
    frame[500:].to_csv("t.csv", index=False)
    result = fit(frame[:500], "--test", "t.csv", "--out", "m.json")
    assert result.json["quality"] == ogive("evaluate", "m.json", "t.csv", "--json").json["quality"]
    assert result.json["held_out_by"] == "the test set t.csv"
    assert "100 of the test set's 100 rows have a 'customer_id' that is also" in result.err
    fit(frame, "--test", "d.parquet", fails="never sees")


def test_remarks_on_the_quality(fit):
    frame, z, rng = table(rows=800)
    assert not fit(frame).err
    assert "beat its baseline" in fit(frame.assign(y=rng.permutation(frame.y))).err
    rare = frame.assign(y=(z + rng.normal(0, 3, 800) > 6) * 1)
    assert "predicts one class, '0'" in fit(rare).err
    weighed = fit(rare, "--balanced").err
    assert "overstate '1'" in weighed
    assert "one class" not in weighed
    assert "Lower --lambda" in fit(frame, "--lambda", 1e4).err
    curved = (frame.age / 10 - 4) ** 2 + rng.logistic(size=800) / 2
    for y in (curved, (curved > 1) * 1, np.digitize(curved, [0.3, 1.5]).astype(str)):
        assert "underfits" in (said := fit(frame.assign(y=y)).err)
        assert "--degree 2" in said
        assert not fit(frame.assign(y=y), "--degree", 2).err


@pytest.mark.parametrize("target", ["count", "unlabelled"])
def test_nothing_is_decided_from_the_first_part(fit, target):
    frame, z, rng = table()
    y = np.maximum(z - 1, 0).mul(8).round() if target == "count" else frame.y.mask(frame.pay < 1)
    frame = frame.assign(y=y, leak=y * 3 + 1).sort_values("y", na_position="first")
    late = np.arange(400) >= 300
    frame = frame.assign(
        same=7,
        late=late * rng.random(400),
        note=np.where(late, "x", None),
        serial=rng.permutation(400),
        shelf=[f"s{k}" for k in np.arange(400) % 100],  # all different in each part
    )
    own = fit(frame, "--lambda", 1, "--folds", 0).json
    assert own["kind"] == ("linear" if target == "count" else "binomial")
    assert {name for name, use in own["columns"].items() if "aside" in use} == {"same", "serial"}
    assert "given away by 'leak'" in own["notes"][-1]
    for rows in (frame, frame[::-1]):
        other = fit(rows, "--lambda", 1, "--folds", 0, "--stream").json
        assert all(other[key] == own[key] for key in ("kind", "columns", "notes"))


def test_classes_are_named_alike_in_every_part(fit):
    frame = table()[0].assign(y=lambda f: f.y / 2).sort_values("y")
    assert fit(frame, "--lambda", 1, "--folds", 0, "--stream").json["classes"] == ["0", "0.5"]


@pytest.fixture
def files(ogive):
    frame, _, rng = table(rows=60)
    frame.assign(g=np.arange(60) % 6).to_csv("d.csv", index=False)
    dump_svmlight_file(frame[["age", "pay"]], frame.y, "d.svm")
    for k in range(30):
        (folder := Path("pets", "dog" if k % 5 else "cat")).mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 255, (4, 4, 3), np.uint8)).save(folder / f"{k}.png")


def test_picture_folders_weigh_their_classes_equally(ogive, files):
    for options, share in (([], 0.5), (["--no-balanced"], 0.8)):
        result = ogive("fit", "pets", "--lambda", 1e9, "--out", "m.json", *options)
        assert_allclose(load("m.json").predict_proba(["pets/cat/0.png"])[0, 1], share, atol=1e-3)
        assert ("add --no-balanced" in result.err) == (not options)


def test_an_option_that_nothing_would_use_is_refused(ogive, files):
    """The last option of each is the one to be named."""
    on_table = (
        "--picture-size=8",
        "--lambda=1 --one-se",
        "--lambda=0 --l1-ratio=1",
        "--firth --lower=age=0",
        "--weights=pay --weight-type=sampling",
        "--lambda=1 --folds=0 --groups=g",
        "--groups=g --time=age",
        "--lambda=0 --cluster=g --groups=age",
        "--time=age --seed=1",
        "--drop=age --use=age",
        "--drop=y",
        "--formula=y~age --drop=age",
        "--task=linear --multiclass=ovr",
    )
    for command in (
        *(f"fit d.csv --target=y {options}" for options in on_table),
        *(
            f"fit {data} {option}"
            for data in ("pets", "d.svm")
            for option in ("--weights=w", "--drop=a", "--stream", "--separator=;", "--groups=g")
        ),
        "fit pets --task=linear",
        "export m.json --to=onnx --dialect=sqlite",
    ):
        ogive(*command.split(), fails=command.split()[-1].partition("=")[0])
