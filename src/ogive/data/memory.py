"""Give freed memory back to the system, so that moving data piece by piece does not double it."""

import ctypes
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache

_STEP = 1 << 23  # bytes, between two releases: each costs a millisecond or so


@cache
def _malloc_trim() -> Callable[[int], int] | None:
    """glibc keeps the holes in its heap until it is told. Other allocators need no telling."""
    return getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_memory() -> None:
    if trim := _malloc_trim():
        trim(0)
    if pyarrow := sys.modules.get("pyarrow"):
        pyarrow.default_memory_pool().release_unused()


def releasing[Item](items: Iterable[Item], size: int) -> Iterator[Item]:
    """For a loop that frees about `size` bytes with each item."""
    every = max(_STEP // max(size, 1), 1)
    for count, item in enumerate(items, 1):
        yield item
        if count % every == 0:
            release_memory()
