"""The cheaper way through LLVM is taken, and Numba's own is if its private methods change."""

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from ogive.kernels import pipeline
from ogive.kernels.compiler import helper, kernel


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def compiled():
    """The libraries of a new kernel and of its helper."""

    @helper
    def square(x):
        return x * x

    @kernel
    def sum_of_squares(values):
        total = 0.0
        for i in range(np.uint64(len(values))):
            total += square(values[i])
        return total

    assert sum_of_squares(np.arange(100.0)) == 99 * 100 * 199 / 6
    return [f.overloads[f.signatures[0]].library for f in (sum_of_squares, square)]


def test_only_the_kernel_is_optimised_and_its_loop_is_vectorised():
    own, callee = compiled()
    assert isinstance(own, pipeline.Inlined), "Numba has changed, so kernels compile slowly"
    assert "x double>" in own.get_llvm_str()
    assert not list(callee.get_defined_functions())
    assert not any("cfunc" in function.name for function in own.get_defined_functions())


def test_other_code_is_compiled_in_numbas_own_way():
    compiled()
    assert numba.njit(lambda x: np.zeros(2)[0] + max(x, 1))(2) == 2


@pytest.mark.parametrize("change", ["renamed", "raising"])
def test_a_change_in_numba_falls_back_on_its_own_way(monkeypatch, change):
    if change == "renamed":
        monkeypatch.setattr(pipeline, "_OVERRIDDEN", ["_no_longer_there"])
    else:
        monkeypatch.setattr(pipeline.Inlined, "_optimize_final_module", lambda: None)
    assert not isinstance(compiled()[0], pipeline.Inlined)


def test_a_mistake_in_a_kernel_is_reported():
    with pytest.raises(TypingError, match="no_such_field"):
        kernel(lambda values: values.no_such_field)(np.ones(1))
