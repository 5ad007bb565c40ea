"""A model file that was edited anywhere either works in every command, or gets an error."""

import json
from contextlib import suppress

import numpy as np
import pytest
import shaped_models
from models import MAKERS, model, new_rows

import ogive
from ogive.cli.main import main
from ogive.model.writing import to_json

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STRANGERS = [None, True, -1, 0, 10**10, 10**400, 0.5, float("nan"), "", "age", [], [[]], ["a"], {}]
GONE, TRIES = object(), 250


def places(value, path=()):
    """Every key, and the ends of every list."""
    if isinstance(value, list | dict):
        ends = {0, len(value) - 1} if value and len(path) < 7 else ()
        for key in value if isinstance(value, dict) else sorted(ends):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def edited(text, path, value):
    document = inner = json.loads(text)
    for key in path[:-1]:
        inner = inner[key]
    if value is GONE:
        del inner[path[-1]]
    else:
        inner[path[-1]] = value
    return json.dumps(document)


@pytest.mark.parametrize("kind", MAKERS)
def test_any_edit(kind, tmp_path, capsys):
    about = {"rows": 9, "quality": {"auc": {"model": 0.7, "baseline": 0.5}}}
    text, file = json.dumps(to_json(model(kind)) | {"about": about}), tmp_path / "m.json"
    rng, rows, refused = np.random.default_rng(0), new_rows()[:3], 0
    paths, values = list(places(json.loads(text))), [*STRANGERS, GONE]
    for _ in range(TRIES):
        path, value = paths[rng.integers(len(paths))], values[rng.integers(len(values))]
        file.write_text(edited(text, path, value))
        try:
            loaded = ogive.load(file)
        except ogive.InputError:
            refused += 1
            continue
        print(path, value)
        for use in (lambda m: m.predict(rows), ogive.Model.to_sql, ogive.Model.to_onnx):
            with suppress(ogive.InputError):
                use(loaded)
        assert main(["show", str(file)]) == main(["show", str(file), "--json"]) == 0
        capsys.readouterr()
    assert refused > TRIES / 2


@pytest.mark.parametrize("kind", ["bins", "linear", "groups", "ordinal"])
def test_any_edit_of_shapes_groups_or_cuts(kind, tmp_path):
    fitted = shaped_models.ordinal() if kind == "ordinal" else shaped_models.model(kind)
    text, file, rng = json.dumps(to_json(fitted)), tmp_path / "m.json", np.random.default_rng(0)
    rows = shaped_models.new_rows().query("abs(age) < 100 and abs(debt) < 1").assign(z=1.0)
    new = {"terms", "groups", "parameters", "means"}
    paths, refused = [path for path in places(json.loads(text)) if new.intersection(path)], 0
    for _ in range(tries := min(10 * len(paths), TRIES // 2)):
        path, value = paths[rng.integers(len(paths))], [*STRANGERS, GONE][rng.integers(15)]
        file.write_text(edited(text, path, value))
        try:
            loaded = ogive.load(file)
        except ogive.InputError:
            refused += 1
            continue
        print(path, value)
        assert len(loaded.names) == loaded.coef.shape[1]
        for use in (
            lambda m: m.contributions(rows),
            lambda m: m.to_sql(reasons=2),
            lambda m: m.scorecard().table(),
            ogive.Model.to_onnx,
            ogive.Model.shapes,
        ):
            with suppress(ogive.InputError):
                use(loaded)
    assert refused > tries / 2
