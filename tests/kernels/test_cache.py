"""No state of the cache's files can stop a kernel or change its answer."""

import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from ogive.kernels import cache
from ogive.kernels.compiler import kernel


def doubling(factor=2):
    """A new dispatcher each time, as a new process would have."""

    def double(values):
        for i in range(len(values)):
            values[i] *= factor

    return kernel(double)


def hits(dtype=float):
    compiled, values = doubling(), np.ones(3, dtype)
    compiled(values)
    assert values.tolist() == [2, 2, 2]
    return sum(compiled.stats.cache_hits.values())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "own"))
    monkeypatch.setattr("numba.misc.appdirs.user_cache_dir", lambda *_, **__: tmp_path / "user")
    return tmp_path


def flip_a_bit(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


def refuse_writing(monkeypatch, where):
    """Permissions would not stop root, who runs the tests in a container."""
    write = Path.write_bytes

    def guarded(path, content):
        if where in path.parents:
            raise OSError("Read-only file system")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", guarded)


@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[:99], flip_a_bit])
def test_damage_is_repaired(folder, damage):
    assert not hits()
    (path,) = folder.rglob("*.kernel")
    path.write_bytes(damage(path.read_bytes()))
    assert not hits()
    assert hits()


def test_a_file_that_holds_another_signature_is_not_loaded(folder):
    hits(float), hits(np.int32)
    first, second = folder.rglob("*.kernel")
    contents = first.read_bytes(), second.read_bytes()
    second.write_bytes(contents[0]), first.write_bytes(contents[1])
    assert not hits(float)


def test_kernels_that_differ_only_in_their_closure_are_kept_apart(folder):
    hits()
    doubling(3)(values := np.ones(1))
    assert values[0] == 3


def test_a_read_only_folder_is_read_and_the_users_own_takes_the_rest(folder, monkeypatch):
    hits(float)
    refuse_writing(monkeypatch, folder / "own")
    assert hits(float)
    assert not hits(np.int32)
    assert hits(np.int32)
    assert len(list(folder.glob("user/*/*"))) == 1


def test_a_kernel_runs_where_nothing_can_be_written(folder, monkeypatch):
    refuse_writing(monkeypatch, folder)
    assert not hits()
    assert not hits()


def test_code_for_another_processor_is_not_loaded(folder, monkeypatch):
    hits()
    codegen = type(doubling().targetctx.codegen())
    monkeypatch.setattr(codegen, "magic_tuple", lambda _: "another")
    assert not hits()


def test_a_kernel_is_compiled_again_if_numbas_private_methods_change(folder, monkeypatch):
    hits()
    monkeypatch.delattr("numba.core.compiler.CompileResult._rebuild")
    assert not hits()


def test_the_compiler_is_set_up_for_code_that_needs_more_than_the_allocator(folder, monkeypatch):
    hits()
    refreshed = []
    monkeypatch.setattr(cache.llvm, "address_of_symbol", lambda _: None)
    monkeypatch.setattr(doubling().targetctx, "refresh", lambda: refreshed.append(True))
    assert hits()
    assert refreshed


PROGRAM = """
import sys, numpy as np
from ogive.kernels.softmax import softmax_shares
z, out = np.sin(np.arange(60.0)).reshape(3, 20), np.empty((3, 20))
z.flags.writeable = False
softmax_shares(z, False, out)
print(out.tobytes().hex(), "numba.np.arraymath" in sys.modules)
"""


def test_a_later_process_has_the_same_bits_without_setting_up_the_compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    first, later = (
        subprocess.check_output([sys.executable, "-c", PROGRAM], text=True).split()
        for _ in range(2)
    )
    assert first[0] == later[0]
    assert (first[1], later[1]) == ("True", "False")
