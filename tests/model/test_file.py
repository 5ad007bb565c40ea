import json
from pathlib import Path

import numpy as np
import pytest
from models import MAKERS, model, new_rows
from numpy.testing import assert_allclose, assert_array_equal

import ogive

pytestmark = pytest.mark.filterwarnings("ignore::ogive.UnseenLevelWarning")
HERE = Path(__file__).parent
VERSION_1 = json.loads((HERE / "version_1_expected.json").read_text())


@pytest.mark.parametrize("kind", VERSION_1)
def test_version_1_files_open_forever(kind):
    """Never regenerate these files or their expected values."""
    loaded, known = ogive.load(HERE / "version_1" / f"{kind}.json"), VERSION_1[kind]
    rows = known["rows"] if isinstance(known["rows"], dict) else np.array(known["rows"])
    assert_allclose(loaded.decision_function(rows), known["margins"], rtol=1e-9)
    assert loaded.kind == "linear" or loaded.predict(rows).tolist() == known["predictions"]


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
        ('"version": 1', '"version": 3', "Upgrade ogive"),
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
