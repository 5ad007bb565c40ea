"""Compile every kernel before it is needed."""

import stat
from collections.abc import Iterator
from typing import NamedTuple

import llvmlite.binding as llvm
import numba

from ogive.errors import InputError
from ogive.kernels.cache import own_folder
from ogive.kernels.signatures import SIGNATURES, every_kernel


class Compiled(NamedTuple):
    name: str
    signatures: int
    added: int  # those that were not in the folder before


def compile_kernels() -> Iterator[Compiled]:
    """Fill `own_folder`. The user's own will not do, since an image may run as someone else."""
    for kernel, cache in every_kernel():
        signatures = SIGNATURES[cache.name]
        lacking = [own for own in signatures if not cache.holds(own, kernel.targetctx)]
        for signature in lacking:
            kernel.compile(signature)
            try:
                cache.keep(signature, kernel.overloads[signature])
            except OSError as error:
                raise InputError(
                    f"Kernels cannot be written to {own_folder()}: {error.strerror}. Run this as "
                    "the user who installed ogive, or set NUMBA_CACHE_DIR to a writable folder."
                ) from error
        yield Compiled(cache.name, len(signatures), len(lacking))


def cautions() -> Iterator[str]:
    """What could keep a later process from using the kernels."""
    config, folder = numba.config, own_folder()
    if config.CACHE_DIR:
        yield "Set NUMBA_CACHE_DIR in the same way wherever they are to be used."
    if config.CPU_NAME is None or config.CPU_FEATURES is None:
        yield (
            f"They are for this processor ({llvm.get_host_cpu_name()}), and another would compile "
            "its own. To serve many, set NUMBA_CPU_NAME to a family such as x86-64-v3 and "
            "NUMBA_CPU_FEATURES to nothing, both now and later."
        )
    else:
        yield f"They are used where NUMBA_CPU_NAME is {config.CPU_NAME}, with the same features."
    if not all(path.stat().st_mode & stat.S_IROTH for path in (folder, *folder.glob("*.kernel"))):
        yield f"Other users cannot read them. To let them, run chmod -R a+rX {folder}."
