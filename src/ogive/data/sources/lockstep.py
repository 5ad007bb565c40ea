"""Let several fits share their passes over data in parts.

Each fit has a thread, but only as a coroutine: one runs at a time, until it asks for a pass. When
all are waiting, the caller's thread makes one pass for them all.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextvars import ContextVar, copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any

_current: ContextVar[_Coroutine | None] = ContextVar("coroutine", default=None)
_ENDED = object()


class _Coroutine:
    def __init__(self, job: Callable[[], Any]) -> None:
        self.asked: SimpleQueue[Any] = SimpleQueue()
        self.answered: SimpleQueue[Any] = SimpleQueue()
        self.request = self.result = None
        self.error: BaseException | None = None
        self.thread = threading.Thread(target=copy_context().run, args=(self._run, job))
        self.thread.start()

    def _run(self, job: Callable[[], Any]) -> None:
        _current.set(self)
        try:
            self._answer()
            self.result = job()
        except BaseException as error:
            self.error = error
        self.asked.put(_ENDED)

    def _answer(self) -> Any:
        if (answer := self.answered.get()) is _ENDED:
            self.answered.put(_ENDED)  # in case the job asks again
            raise CancelledError
        return answer

    def ask(self, request: Any) -> Any:
        self.asked.put(request)
        return self._answer()

    def resume(self, answer: Any) -> bool:
        """Run the job up to its next request. False if it has ended instead."""
        self.answered.put(answer)
        self.request = self.asked.get()
        if self.error is not None:
            raise self.error
        return self.request is not _ENDED


def in_lockstep[Result](
    function: Callable[[Any], Result], jobs: Sequence[Any], serve: Callable[[list[Any]], list[Any]]
) -> list[Result]:
    """`serve` answers the requests that the jobs make through `served`, a round at a time."""
    if len(jobs) < 2:
        return list(map(function, jobs))
    every: list[_Coroutine] = []
    try:
        every.extend(_Coroutine(partial(function, job)) for job in jobs)
        waiting = [own for own in every if own.resume(None)]
        while waiting:
            answers = serve([own.request for own in waiting])
            waiting = [
                own for own, answer in zip(waiting, answers, strict=True) if own.resume(answer)
            ]
    finally:
        for own in every:
            own.answered.put(_ENDED)
        for own in every:
            own.thread.join()
    return [own.result for own in every]  # type: ignore[misc]


def served(request: Any, serve: Callable[[list[Any]], list[Any]]) -> Any:
    """The answer to a request: at once, or with those of the other jobs that are in lockstep."""
    coroutine = _current.get()
    return serve([request])[0] if coroutine is None else coroutine.ask(request)
