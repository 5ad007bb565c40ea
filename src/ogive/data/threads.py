"""Our own thread pool, used while BLAS is held to one thread.

Work is cut into the same pieces whatever the number of threads, so results have the same bits.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401 (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


@cache
def _blas_libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _Shared:
    """What concurrent fits share: the pool, and the hold on BLAS, which is process-wide."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(max(CORES - 1, 1), thread_name_prefix="ogive")
        self.lock = threading.Lock()
        self.holders = 0
        self.blas_threads: list[int] = []

    def hold_blas(self) -> int:
        """Return how many threads the user allowed BLAS, which we take as our own limit."""
        with self.lock:
            if not self.holders:
                self.blas_threads = [library.get_num_threads() for library in _blas_libraries()]
                self.set_blas([1] * len(self.blas_threads))
            self.holders += 1
            return min(self.blas_threads, default=CORES)

    def release_blas(self) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                self.set_blas(self.blas_threads)

    @staticmethod
    def set_blas(counts: list[int]) -> None:
        for library, count in zip(_blas_libraries(), counts, strict=True):
            # threadpoolctl may ignore all but the first thread to set a limit, and a hold can end
            # on another thread than it began on.
            release = getattr(library, "clear_controlling_thread", lambda force: None)
            release(force=True)
            library.set_num_threads(count)
            release(force=True)


_shared = _Shared()


def _reset_after_fork() -> None:
    global _shared  # noqa: PLW0603 (the child has none of the parent's threads)
    if _shared.holders:
        _shared.set_blas(_shared.blas_threads)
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
    token = _threads.set(max(1, min(shared.hold_blas(), _requested(n_jobs), CORES)))
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        _threads.reset(token)
        shared.release_blas()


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
