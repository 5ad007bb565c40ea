import json
import os
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from numba import typeof
from numba.core.dispatcher import Dispatcher

from ogive.data.blocks import dense, sparse
from ogive.kernels.signatures import SIGNATURES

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


@pytest.fixture(autouse=True)
def _signatures_are_listed(request, monkeypatch):
    """Whatever a fit passes to a kernel must be among what `ogive compile` compiles."""
    compile_for, unlisted = Dispatcher._compile_for_args, []

    def checked(kernel, *arguments):
        signature, name = tuple(map(typeof, arguments)), getattr(kernel._cache, "name", None)
        if name in SIGNATURES and signature not in SIGNATURES[name]:
            unlisted.append(f"{name}({', '.join(map(str, signature))})")
        return compile_for(kernel, *arguments)

    if request.path.parent.name != "kernels":  # whose tests call them directly
        monkeypatch.setattr(Dispatcher, "_compile_for_args", checked)
    yield
    assert not unlisted, "Pass listed types, or add these to kernels/signatures.py"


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
