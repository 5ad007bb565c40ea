"""`ogive compile`."""

from argparse import Namespace

from ogive.kernels.ahead import cautions, compile_kernels
from ogive.kernels.cache import own_folder


def run(_: Namespace) -> None:
    added = total = 0
    for kernel in compile_kernels():
        print(f"{kernel.name}: compiled {kernel.added} of {kernel.signatures}", flush=True)
        added, total = added + kernel.added, total + kernel.signatures
    print(f"\nCompiled {added} versions of the kernels, and found {total - added} done already.")
    print(f"They are in {own_folder()}.", *cautions(), sep="\n")
