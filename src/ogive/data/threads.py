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
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import OpenBLASController, ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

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


def _hold(by_thread: bool) -> list[int]:
    """Limit BLAS to one thread, and return what its limits were."""
    counts = [library.get_num_threads() for library in _blas_libraries(by_thread)]
    _limit(by_thread, [1] * len(counts))
    return counts


def _limit(by_thread: bool, counts: list[int]) -> None:
    # threadpoolctl obeys only the first thread to set a limit, and a hold can end on another.
    OpenBLASController.clear_controlling_thread(force=True)
    for library, count in zip(_blas_libraries(by_thread), counts, strict=True):
        library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread(force=True)


class _Shared:
    """What concurrent fits share: the pool, and the hold on a process-wide BLAS."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(max(CORES - 1, 1), "ogive", self._start_helper)
        self.lock = threading.Lock()
        self.holders = 0
        self.blas_threads: list[int] = []

    def _start_helper(self) -> None:
        with self.lock:
            _hold(by_thread=True)

    def hold_blas(self) -> list[int]:
        """Returns this thread's own limits, to be given back."""
        with self.lock:
            if not self.holders:
                self.blas_threads = _hold(by_thread=False)
            self.holders += 1
            return _hold(by_thread=True) if _blas_libraries(True) else []

    def release_blas(self, own: list[int]) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                _limit(False, self.blas_threads)
            if own:
                _limit(True, own)


_shared = _Shared()


def _reset_after_fork() -> None:
    global _shared  # noqa: PLW0603 (the child has none of the parent's threads)
    if _shared.holders:
        _limit(False, _shared.blas_threads)
    _shared = _Shared()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)


def _requested(n_jobs: int | None) -> int:
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else CORES + 1 + n_jobs
    setting = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return int(setting) if setting.isdigit() else CORES


@contextmanager
def computing(n_jobs: int | None = None) -> Iterator[None]:
    """Enable `thread_map`, and silence NumPy: the engine checks its own results for overflow."""
    if _threads.get() is not None:  # an enclosing call has already set the limits
        yield
        return
    shared = _shared
    own = shared.hold_blas()  # what the user allowed BLAS is our limit too
    token = _threads.set(max(1, min(*own, *shared.blas_threads, _requested(n_jobs), CORES)))
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        _threads.reset(token)
        shared.release_blas(own)


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply a function to each item, keeping their order. Calls nested inside run serially."""
    helpers = min(_threads.get() or 1, len(items)) - 1
    if helpers <= 0:
        return [function(item) for item in items]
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


def map_jobs(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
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
