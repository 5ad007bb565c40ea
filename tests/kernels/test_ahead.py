"""`ogive compile`. A fixture in `conftest.py` holds every other test's fits to its signatures."""

import inspect
import os

import numba
import numpy as np
import pytest

from ogive.cli.main import main
from ogive.kernels import ahead
from ogive.kernels.compiler import kernel
from ogive.kernels.signatures import SIGNATURES, VECTOR, array, every_kernel


def test_every_kernel_is_listed_with_its_number_of_arguments():
    counts = {
        cache.name: {len(inspect.signature(own.py_func).parameters)}
        for own, cache in every_kernel()
    }
    assert counts == {name: set(map(len, own)) for name, own in SIGNATURES.items()}


def double(values):
    for i in range(len(values)):
        values[i] *= 2


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """With one small kernel in place of the package's, which take minutes."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "own"))
    monkeypatch.setattr("numba.misc.appdirs.user_cache_dir", lambda *_, **__: tmp_path / "user")
    monkeypatch.setattr(ahead, "every_kernel", lambda: [((own := kernel(double)), own._cache)])
    listed = {kernel(double)._cache.name: [(VECTOR,), (array(numba.float32),)]}
    monkeypatch.setattr(ahead, "SIGNATURES", listed)
    return tmp_path / "own"


def test_later_calls_compile_nothing(folder, capsys):
    assert main(["compile"]) == 0
    said = capsys.readouterr().out
    assert "Compiled 2 versions" in said
    assert str(folder) in said
    assert "NUMBA_CPU_NAME" in said
    later = kernel(double)
    later(np.ones(3)), later(np.ones(3, np.float32))
    assert not later.stats.cache_misses
    assert main(["compile"]) == 0
    assert "Compiled 0 versions of the kernels, and found 2" in capsys.readouterr().out


def test_a_folder_that_cannot_be_written_is_an_error_until_it_is_mended(folder, capsys):
    folder.write_text("a file is in the way")
    assert main(["compile"]) == 1
    assert f"cannot be written to {folder}" in capsys.readouterr().err
    folder.unlink()  # what went to the user's own folder meanwhile must be copied
    assert main(["compile"]) == 0
    assert len(list(folder.rglob("*.kernel"))) == 2


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits")
@pytest.mark.parametrize(("mask", "is_hidden"), [(0o022, False), (0o077, True)])
def test_it_says_if_other_users_cannot_read_the_kernels(folder, capsys, mask, is_hidden):
    before = os.umask(mask)
    try:
        main(["compile"])
    finally:
        os.umask(before)
    assert ("Other users cannot read" in capsys.readouterr().out) == is_hidden
