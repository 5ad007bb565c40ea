"""Numba's cache of compiled kernels, made so that no state of its files can stop a fit."""

import pickle
from contextlib import suppress
from typing import Any
from zlib import crc32

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.serialize import dumps


class CheckedCache(FunctionCache):
    """What cannot be read is compiled again, and what cannot be written is not kept."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):  # a damaged pickle can raise anything
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _CheckedFiles(IndexDataCacheFile):
    """Machine code is stored with a checksum and its key, since damaged code would crash the
    process, and an index can outlive a failed write and point to another signature's code."""

    def save(self, key: Any, data: Any) -> None:
        content = dumps((key, data))
        super().save(key, (crc32(content), content))

    def load(self, key: Any) -> Any:
        if (stored := super().load(key)) is None or stored[0] != crc32(stored[1]):
            return None
        own_key, data = pickle.loads(stored[1])
        return data if own_key == key else None

    def _load_index(self) -> Any:
        """A damaged index counts as empty, so that the next save replaces it."""
        with suppress(Exception):
            return super()._load_index()
        return {}
