"""Our own thread pool, used while BLAS is held to one thread.

Work is cut into the same pieces whatever the number of threads, so results have the same bits.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from importlib import import_module
from operator import iadd
from typing import Any

import numpy as np
from threadpoolctl import OpenBLASController, ThreadpoolController

CORES = os.process_cpu_count() or 1

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


@cache
def _blas_libraries(by_thread: bool) -> list[Any]:
    """MKL, and OpenBLAS over OpenMP, have a limit for each thread. Others have one in all."""

    def is_by_thread(library: Any) -> bool:
        over_openmp = library.internal_api == "openblas" and library.threading_layer == "openmp"
        return over_openmp or library.internal_api == "mkl"

    import_module("scipy.linalg")  # loads SciPy's BLAS, so that the controller finds it
    found = ThreadpoolController().select(user_api="blas").lib_controllers
    return [library for library in found if is_by_thread(library) == by_thread]


def _limit_blas(by_thread: bool, limits: list[int] | None = None) -> list[int]:
    """Give BLAS these limits on its threads, or else 1, and return what they were."""
    before = []
    # threadpoolctl obeys only the first thread to set a limit, and a hold can end on another.
    OpenBLASController.clear_controlling_thread(force=True)
    for k, library in enumerate(_blas_libraries(by_thread)):
        before.append(library.get_num_threads())
        if before[k] != (limit := limits[k] if limits else 1):
            library.set_num_threads(limit)
    OpenBLASController.clear_controlling_thread(force=True)
    return before


class _Shared:
    """What concurrent fits share: the pool, and the hold on a process-wide BLAS."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(max(CORES - 1, 1), "ogive", self._start_helper)
        self.lock = threading.Lock()
        self.holders = 0
        self.blas_threads: list[int] = []

    def _start_helper(self) -> None:
        with self.lock:
            _limit_blas(by_thread=True)


_shared = _Shared()


def _reset_after_fork() -> None:
    global _shared  # noqa: PLW0603 (the child has none of the parent's threads)
    if _shared.holders:
        _limit_blas(False, _shared.blas_threads)
    _shared = _Shared()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)


@contextmanager
def computing(n_jobs: int | None = None) -> Iterator[None]:
    """Enable `thread_map`, and silence NumPy: the engine checks its own results for overflow."""
    if _threads.get() is not None:  # an enclosing call has already set the limits
        yield
        return
    shared, setting = _shared, os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    wanted = n_jobs or (int(setting) if setting.isdigit() else CORES)
    wanted += (CORES + 1) * (wanted < 0)  # −1 is every core, as in scikit-learn
    with shared.lock:
        if not shared.holders:
            shared.blas_threads = _limit_blas(by_thread=False)
        shared.holders += 1
        own = _limit_blas(by_thread=True) if _blas_libraries(True) else []
    # What the user allowed BLAS is our limit too.
    token = _threads.set(max(1, min(*own, *shared.blas_threads, wanted, CORES)))
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        _threads.reset(token)
        with shared.lock:
            shared.holders -= 1
            if not shared.holders:
                _limit_blas(False, shared.blas_threads)
            if own:
                _limit_blas(True, own)


def thread_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """Apply a function to each item, keeping their order. Calls nested inside run serially."""
    helpers = min(_threads.get() or 1, len(items)) - 1
    if helpers <= 0:
        return list(map(function, items))
    results: list[Any] = [None] * len(items)
    waiting = list(reversed(range(len(items))))

    abandoned = threading.Event()

    def work() -> None:
        _threads.set(1)
        _abandoned.set(abandoned)
        try:
            while True:
                try:
                    index = waiting.pop()
                except IndexError:
                    return
                results[index] = function(items[index])
        finally:
            waiting.clear()  # after an error or Ctrl-C, the other threads stop too

    futures = [_shared.pool.submit(copy_context().run, work) for _ in range(helpers)]
    try:
        copy_context().run(work)
        for future in futures:
            if not future.cancel():
                future.result()
    finally:
        abandoned.set()
        wait([future for future in futures if not future.cancel()])
    return results


def map_jobs[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """`thread_map` for jobs that can use threads themselves, such as large fits.

    Those of a last round that would leave half of the threads idle go one at a time.
    """
    threads = _threads.get() or 1
    left = len(items) % threads
    whole = len(items) - (left if 2 * left <= threads else 0)
    return thread_map(function, items[:whole]) + [function(item) for item in items[whole:]]


def stop_if_abandoned() -> None:
    """End a helper's long item, such as a whole fit, once its caller has had an error or Ctrl-C."""
    if (abandoned := _abandoned.get()) is not None and abandoned.is_set():
        raise CancelledError


def total(results: Iterable[Any], in_place: bool = False) -> Any:
    """Add up in order. `in_place` is for fresh arrays, and changes the first."""
    rest = iter(results)
    result = next(rest)
    for other in rest:
        stop_if_abandoned()
        result = iadd(result, other) if in_place else result + other
    return result
