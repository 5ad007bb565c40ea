import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from models import MAKERS, model, new_rows
from numpy.testing import assert_allclose, assert_array_equal

import ogive

pytestmark = pytest.mark.filterwarnings(
    "ignore::ogive.UnseenLevelWarning", "ignore::ogive.DriftWarning"
)
HERE = Path(__file__).parent
EXPECTED = {k: json.loads((HERE / f"version_{k}_expected.json").read_text()) for k in range(1, 5)}
VERSION_1 = EXPECTED[1]
SAVED = {f"version_{k}/{name}": own for k in EXPECTED for name, own in EXPECTED[k].items()}


@pytest.mark.parametrize("name", SAVED)
def test_saved_files_open_forever(name):
    """Never regenerate these files or their expected values."""
    loaded, known = ogive.load(HERE / f"{name}.json"), SAVED[name]
    rows = known["rows"] if isinstance(known["rows"], dict) else np.array(known["rows"])
    assert_allclose(loaded.decision_function(rows), known["margins"], rtol=1e-9)
    assert loaded.kind == "linear" or loaded.predict(rows).tolist() == known["predictions"]
    assert loaded.link == known.get("link", "identity" if loaded.kind == "linear" else "logit")
    if "probabilities" in known:
        assert_allclose(loaded.predict_proba(rows), known["probabilities"], 1e-9, 1e-300)
    if "reasons" in known:
        assert loaded.reasons(rows, 1)["reason_1"].to_list() == known["reasons"]
    if "scores" in known:
        assert loaded.scorecard().score(rows).tolist() == known["scores"]


@pytest.mark.parametrize("name", [name for name in SAVED if "version_4" not in name])
def test_an_older_file_explains_itself_or_says_why_not(name):
    loaded, known = ogive.load(HERE / f"{name}.json"), SAVED[name]
    rows = known["rows"] if isinstance(known["rows"], dict) else np.array(known["rows"])
    if loaded.layers or (loaded.profile is None and loaded.schema.n_numeric):
        with pytest.raises(ogive.InputError, match="network" if loaded.layers else "with_baseline"):
            loaded.contributions(rows)
        if loaded.layers:
            return
        loaded = loaded.with_baseline(rows)
    found = loaded.contributions(rows)
    sums = [own.sum_horizontal() for own in (found.values() if loaded.outputs > 1 else [found])]
    z = np.reshape(known["margins"], (-1, len(sums)))
    assert_allclose(np.transpose(sums), z, 1e-9, 1e-14 * abs(z).max())


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_file_is_the_same_model_in_the_present_format(name, tmp_path):
    old, known = ogive.load(HERE / f"{name}.json"), SAVED[name]
    rows = known["rows"] if isinstance(known["rows"], dict) else np.array(known["rows"])
    old.save(tmp_path / "m.json")
    new = ogive.load(tmp_path / "m.json")
    assert new.family == old.family
    assert_array_equal(new.decision_function(rows), old.decision_function(rows))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"probit"', '"robit"', "'binomial' model with the link 'robit'.* Upgrade ogive"),
        ('"binomial"', '"multinomial"', "'multinomial' model with the link 'probit'"),
        ('"link": "probit", ', "", "lacks 'link'"),
    ],
)
def test_a_link_that_is_unknown_or_absent(old, new, words, tmp_path):
    text = (HERE / "version_3/probit.json").read_text()
    (tmp_path / "m.json").write_text(text.replace(old, new))
    with pytest.raises(ogive.InputError, match=words):
        ogive.load(tmp_path / "m.json")


@pytest.mark.parametrize("kind", MAKERS)
def test_loading_gives_the_same_bits(kind, tmp_path):
    model(kind).save(tmp_path / "m.json")
    for method in ("predict", "decision_function"):
        assert_array_equal(
            getattr(ogive.load(tmp_path / "m.json"), method)(new_rows()),
            getattr(model(kind), method)(new_rows()),
            strict=True,
        )


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version": 1', '"version": 5', "Upgrade ogive"),
        ('"power"', '"eval"', "not a known transform"),
        ('"weights": [[', '"weights": [[1, ', "do not match"),
        ('"biases": [', '"biases": [NaN, ', "missing or misshapen"),
        ('"schema"', '"plan"', "lacks 'schema'"),
        ("}]}", "", "damaged"),
    ],
)
def test_a_damaged_or_newer_file(old, new, words, tmp_path):
    (tmp_path / "m.json").write_text(
        (HERE / "version_1/binomial.json").read_text().replace(old, new)
    )
    with pytest.raises(ogive.InputError, match=words):
        ogive.load(tmp_path / "m.json")


@pytest.mark.parametrize(
    ("values", "levels", "numeric"),
    [
        ([Decimal("1.50"), 0, Decimal("2.00")], ["1.50", "0", "2.00"], False),
        ([1.5, "", 2], ["1.5", "", "2"], False),
        ([True, 2, 0.5], ["True", "2", "0.5"], False),
        (pd.array([2**60 + 1, None, 2**61], "Int64"), [str(2**60), None, str(2**61)], True),
    ],
)
def test_version_1_factors_of_what_are_now_numbers(values, levels, numeric, tmp_path):
    document = json.loads((HERE / "version_1/plain.json").read_text())
    document["schema"] |= {
        "n_inputs": 1,
        "input_names": ["c"],
        "factors": [{"name": "c", "levels": levels, "shares": [0.5, 0.3, 0.2], "numeric": numeric}],
        "terms": [{"type": "factor", "name": "c", "reference": False}],
    }
    document["layers"] = [{"weights": [[1.0, 2.0, 4.0]], "biases": [0.0]}]
    (tmp_path / "m.json").write_text(json.dumps(document))
    margins = ogive.load(tmp_path / "m.json").decision_function(pd.DataFrame({"c": values}))
    assert margins.tolist() == [1, 2, 4]


def test_a_version_1_network_keeps_its_offset_in_the_first_layer(tmp_path):
    document = json.loads((HERE / "version_1/network.json").read_text())
    rows = VERSION_1["network"]["rows"]
    document["schema"]["offset"] = ["constant", 0.7]
    document["layers"][0]["biases"] = [bias - 0.7 for bias in document["layers"][0]["biases"]]
    (tmp_path / "m.json").write_text(json.dumps(document))
    margins = ogive.load(tmp_path / "m.json").decision_function(rows)
    assert_allclose(margins, VERSION_1["network"]["margins"], rtol=1e-9)


def test_a_version_1_model_reads_an_array_of_durations_in_ticks(tmp_path):
    document = json.loads((HERE / "version_1/plain.json").read_text())
    document["schema"] |= {"n_inputs": 1, "input_names": None}
    document["layers"] = [{"weights": [[0.5]], "biases": [0.0]}]
    (tmp_path / "m.json").write_text(json.dumps(document))
    for _ in range(2):  # and after it is saved again
        loaded = ogive.load(tmp_path / "m.json")
        assert loaded.decision_function(np.array([[6]], "timedelta64[h]")).tolist() == [3]
        loaded.save(tmp_path / "m.json")
