import pytest

from ogive.data import dense, sparse


@pytest.fixture(params=["numpy", "compiled"])
def engine(request, monkeypatch):
    """Run a test twice: as small data runs, and through the kernels and threads of large data."""
    if request.param == "compiled":
        monkeypatch.setattr(dense, "COMPILE_FROM", 0)
        monkeypatch.setattr(sparse, "COMPILE_FROM", 0)
        monkeypatch.setattr("ogive.data.source._COST_PER_THREAD", 1)
    monkeypatch.setattr("ogive.data.centring._SMALL", 0)
