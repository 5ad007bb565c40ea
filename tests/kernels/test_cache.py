"""No state of the cache's files can stop a kernel or change its answer."""

import numba
import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile

from ogive.kernels.compiler import kernel


def doubling():
    """A new dispatcher each time, as a new process would have."""

    def double(values):
        values *= 2

    return kernel(double)


def hits(dtype=float):
    compiled, values = doubling(), np.ones(3, dtype)
    compiled(values)
    assert values.tolist() == [2, 2, 2]
    return sum(compiled.stats.cache_hits.values())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def flip_a_bit(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize(
    ("files", "damage"),
    [("*.nbi", lambda _: b""), ("*.nbc", lambda c: c[:99]), ("*.nbc", flip_a_bit)],
)
def test_damage_is_repaired(folder, files, damage):
    assert not hits()
    (path,) = folder.rglob(files)
    path.write_bytes(damage(path.read_bytes()))
    assert not hits()
    assert hits()


def test_a_full_disk_does_not_leave_the_index_pointing_at_other_code(folder, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    hits(float)
    next(folder.rglob("*.nbi")).unlink()
    monkeypatch.setattr(IndexDataCacheFile, "_save_data", fail)
    assert not hits(np.int32)
    assert not hits(np.int32)
