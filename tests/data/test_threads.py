import _thread
import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from reference import problem
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info, threadpool_limits

import ogive
from ogive import LogisticRegression
from ogive.data.threads import computing, thread_map


def coefficients(n_jobs=None):
    X, y, _ = problem(0, rows=100_000, columns=12)
    return LogisticRegression(n_jobs=n_jobs).fit(X, y).coef_.tobytes()


def test_same_bits_from_any_number_of_threads_and_callers():
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(coefficients, [None, 1, 2, -1] * 2))) == 1
    assert all(library in threadpool_info() for library in before)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_fit():
    expected = coefficients()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(coefficients).get(60) == expected


def test_parallel_grid_search():
    X, y, _ = problem(0, rows=80_000, columns=12)
    searches = [
        GridSearchCV(LogisticRegression(), {"C": [1e-5, 1]}, cv=3, n_jobs=n) for n in (1, 2)
    ]
    assert np.array_equal(*(search.fit(X, y).cv_results_["mean_test_score"] for search in searches))


def threads_used(n_jobs=None):
    def identify(_):
        threading.Event().wait(0.01)
        return threading.get_ident()

    with computing(n_jobs):
        return len(set(thread_map(identify, range(8))))


def test_thread_limits_are_obeyed(monkeypatch):
    assert threads_used(1) == 1
    with threadpool_limits(1):
        assert threads_used() == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert threads_used() == 1


def test_an_error_in_a_thread_reaches_the_caller():
    with computing(), pytest.raises(ZeroDivisionError):
        thread_map(lambda x: 1 / x, [3, 2, 1, 0])


def run(program, **environment):
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, env={**os.environ, **environment}, text=True).strip()


def test_a_fit_needs_no_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    program = """
import numpy as np, ogive
from ogive.kernels.dense import row_major_pass
X = np.random.default_rng(0).normal(size=(60_000, 10))
model = ogive.LogisticRegression().fit(X, X[:, 0] > X[:, 1])
print(model.converged_, row_major_pass.stats.cache_misses.total() > 0)
"""
    only_unwritable = {
        "XDG_CACHE_HOME": str(tmp_path / "file/home"),
        "NUMBA_CACHE_DIR": str(tmp_path / "file/cache"),
    }
    assert run(program, **only_unwritable) == "True True"


def test_import_is_lazy_and_small_fits_need_no_compiler():
    program = """
import gc, sys, ogive
print('sklearn' in sys.modules)
ogive.LogisticRegression().fit([[1], [2]], [0, 1])
print('numba' in sys.modules, gc.isenabled())
"""
    assert run(program).split() == ["False", "False", "True"]


def test_a_hold_on_blas_can_end_on_another_thread():
    before, inside, done = threadpool_info(), threading.Event(), threading.Event()

    def outlast():
        with computing():
            inside.set()
            done.wait(5)

    other = threading.Thread(target=outlast)
    with computing():
        other.start()
        inside.wait(5)
    done.set()
    other.join()
    assert threadpool_info() == before


def test_ctrl_c_stops_a_fit_and_restores_blas():
    X, y, _ = problem(0, 20_000, 60, classes=20)
    before = [library["num_threads"] for library in threadpool_info()]
    timer = threading.Timer(0.2, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        LogisticRegression(solver="gd", learning_rate=1e-6, max_iter=10**9, multi_class="ovr").fit(
            X, y
        )
    assert [library["num_threads"] for library in threadpool_info()] == before
    time.sleep(0.1)
    idle = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - idle < 0.2  # no helper thread is still fitting its class


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_ctrl_c_inside_a_kernel_is_still_a_keyboard_interrupt(l1_ratio):
    X, y, _ = problem(0, 100_000, 30)
    model = LogisticRegression(l1_ratio=l1_ratio, n_jobs=1).fit(X, y)

    def fit_for_ever(wait):
        threading.Timer(wait, _thread.interrupt_main).start()
        while True:
            model.fit(X, y)

    for wait in np.linspace(0.02, 0.06, 12):
        with pytest.raises(KeyboardInterrupt):
            fit_for_ever(wait)


def test_a_change_to_a_shared_formula_is_not_hidden_by_the_cache(tmp_path):
    shutil.copytree(Path(ogive.__file__).parent, tmp_path / "ogive")
    program = """
import numpy as np
from ogive.kernels.softmax import softmax_movement
softmax_movement(np.array([[0.0], [-1]]), np.array([[0.0], [0.25]]), out := np.zeros(2))
print(out[0])
"""
    assert run(program, PYTHONPATH=str(tmp_path)) == "0.25"
    formulas = tmp_path / "ogive/kernels/formulas.py"
    formulas.write_bytes(formulas.read_bytes().replace(b"return distance", b"return 2 * distance"))
    assert run(program, PYTHONPATH=str(tmp_path)) == "0.5"
