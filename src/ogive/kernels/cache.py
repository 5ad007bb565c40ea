"""Compiled kernels on disk, kept so that no state of the files can stop a fit.

Numba's own cache would notice a change only in a kernel's own file, cannot use a folder that is
read-only, and sets up the whole compiler before it loads anything. This one has a file for each
kernel, signature and processor, and no index, so processes can write side by side.

It rests on Numba's private methods. If they change, kernels are compiled in each process, and
`tests/kernels/test_cache.py` fails.
"""

import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import llvmlite.binding as llvm
import numba

_HOME = Path(__file__).parent
_FILES = sorted(path for path in _HOME.glob("*.py") if path.stem not in ("ahead", "signatures"))
_SOURCES = sha256(b"".join(path.read_bytes() for path in _FILES)).hexdigest()
_DIGEST_SIZE = sha256().digest_size


def own_folder() -> Path:
    """Where kernels belong: under NUMBA_CACHE_DIR if it is set, or else beside their source."""
    setting = numba.config.CACHE_DIR
    return Path(setting, "ogive") if setting else _HOME / "__pycache__"


def _folders() -> list[Path]:
    """The user's own folder takes what cannot be written where it belongs."""
    from numba.misc.appdirs import user_cache_dir

    return [own_folder(), Path(user_cache_dir("numba", appauthor=False), "ogive")]


class KernelCache:
    """What cannot be read is compiled again, and what cannot be written is not kept.

    `load_overload`, `save_overload`, `flush` and `cache_path` are what Numba asks of a cache.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"

    @property
    def cache_path(self) -> str:
        return str(own_folder())

    def _key(self, signature: Any, context: Any) -> bytes:
        """All that the machine code depends on. The last part names the processor."""
        function, config = self._function, numba.config
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        source = Path(function.__code__.co_filename)  # which may be outside this package
        code = _SOURCES, source.read_bytes(), function.__qualname__, pickle.dumps(cells)
        tools = sys.implementation.cache_tag, getattr(sys, "abiflags", ""), numba.__version__
        target = llvm.llvm_version_info, config.OPT, config.BOUNDSCHECK
        parts = code, str(signature), tools, target, context.codegen().magic_tuple()
        return sha256(repr(parts).encode()).digest()

    def _file(self, folder: Path, key: bytes) -> Path:
        return folder / f"{self.name}.{key.hex()[:20]}.kernel"

    def _read(self, folder: Path, key: bytes) -> bytes | None:
        """A digest comes first, since damaged code or another kernel's would crash the process."""
        with suppress(OSError):
            stored = self._file(folder, key).read_bytes()
            digest, content = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
            return content if digest == sha256(key + content).digest() else None
        return None

    def _find(self, key: bytes) -> bytes | None:
        return next(filter(None, (self._read(folder, key) for folder in _folders())), None)

    def _write(self, folder: Path, key: bytes, content: bytes) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{uuid4().hex}.tmp"  # `tempfile` would hide it from other users
        try:
            draft.write_bytes(sha256(key + content).digest() + content)
            os.replace(draft, self._file(folder, key))
        finally:
            with suppress(OSError):
                draft.unlink()

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            if content := self._find(self._key(signature, context)):
                return _rebuilt(content, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            key, content = self._key(signature, compiled.target_context), _pickled(compiled)
            for folder in _folders():
                with suppress(OSError):
                    self._write(folder, key, content)
                    return

    def holds(self, signature: Any, context: Any) -> bool:
        """Whether `own_folder` has this code."""
        return self._read(own_folder(), self._key(signature, context)) is not None

    def keep(self, signature: Any, compiled: Any) -> None:
        """Put code in `own_folder`, or raise OSError. What was loaded cannot be pickled again."""
        key = self._key(signature, compiled.target_context)
        self._write(own_folder(), key, self._find(key) or _pickled(compiled))

    def flush(self) -> None:
        """Nothing goes stale, since a file is named after all that it depends on."""


def _pickled(compiled: Any) -> bytes:
    """With the names of the functions that it needs from the process."""
    from numba.core.serialize import dumps

    if compiled.library.has_dynamic_globals:
        raise ValueError("The code holds addresses, which another process cannot use.")
    module = llvm.parse_assembly(compiled.library.get_llvm_str())
    declared = (function.name for function in module.functions if function.is_declaration)
    needed = [name for name in declared if not name.startswith("llvm.")]
    return dumps((needed, compiled._reduce()))


def _rebuilt(content: bytes, context: Any) -> Any:
    """Machine code needs Numba's allocator, but seldom the rest, which takes far longer to load."""
    from numba.core.compiler import CompileResult
    from numba.core.runtime import rtsys

    needed, parts = pickle.loads(content)
    rtsys.initialize(context)
    if not all(map(llvm.address_of_symbol, needed)):
        context.refresh()
    return CompileResult._rebuild(context, *parts)
