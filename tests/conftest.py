import json
import os
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from ogive.data.blocks import dense, sparse

plt.switch_backend("Agg")
SHARED = Path(os.environ.get("OGIVE_DATA", Path(__file__).parents[2] / "shared"))


@pytest.fixture(params=["numpy", "compiled"])
def engine(request, monkeypatch):
    """Run a test twice: as small data runs, and through the kernels and threads of large data."""
    if request.param == "compiled":
        monkeypatch.setattr(dense, "COMPILE_FROM", 0)
        monkeypatch.setattr(sparse, "COMPILE_FROM", 0)
        monkeypatch.setattr("ogive.data.sources.source._COST_PER_THREAD", 1)
    monkeypatch.setattr("ogive.data.blocks.centring._SMALL", 0)


def _third_party(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"needs third-party data that cannot be redistributed, in $OGIVE_DATA/{name}")
    return SHARED / name


@pytest.fixture
def published():
    return _third_party("published")


@pytest.fixture
def real():
    return _third_party("real")


@pytest.fixture
def expected(published):
    """Published values, by data set and then by name."""
    sets = json.loads((published / "expected.json").read_text())
    return {
        name: {key: check["published"] for key, check in own["checks"].items()} | own
        for name, own in sets.items()
        if name != "_about"
    }


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(params=["strict", "torch", "cupy"])
def place(request):
    """Moves an array to a device that NumPy cannot read unasked."""
    if request.param == "strict":
        strict = pytest.importorskip("array_api_strict")
        return lambda values: strict.asarray(values, device=strict.Device("device1"))
    library = pytest.importorskip(request.param)
    if request.param == "cupy":
        return library.asarray
    device = "cuda" if library.cuda.is_available() else "cpu"
    return lambda values: library.as_tensor(values, device=device)
