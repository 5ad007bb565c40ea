"""Give freed memory back to the system, so that moving data piece by piece does not double it."""

import ctypes
import sys
from collections.abc import Iterable, Iterator
from functools import cache

_STEP = 1 << 23  # bytes, between two releases: each costs a millisecond or so
_M_ARENA_MAX = -8  # from malloc.h


@cache
def _glibc() -> ctypes.CDLL | None:
    """Its allocator keeps what is freed until it is told otherwise. Others need no telling."""
    library = ctypes.CDLL(None) if sys.platform == "linux" else None
    return library if hasattr(library, "malloc_trim") else None


def use_one_heap() -> None:
    """So that what one thread frees serves the others. It is for a process that is all ours."""
    if glibc := _glibc():
        glibc.mallopt(_M_ARENA_MAX, 1)


def release_memory() -> None:
    if glibc := _glibc():
        glibc.malloc_trim(0)
    if pyarrow := sys.modules.get("pyarrow"):
        pyarrow.default_memory_pool().release_unused()


def releasing[Item](items: Iterable[Item], size: int) -> Iterator[Item]:
    """For a loop that frees about `size` bytes with each item."""
    every = max(_STEP // max(size, 1), 1)
    for count, item in enumerate(items, 1):
        yield item
        if count % every == 0:
            release_memory()
