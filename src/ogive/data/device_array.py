"""An array of another library that NumPy's functions can work on, where it lives.

This is how the losses and links, which are written once for NumPy, run on a GPU.
"""

from importlib import import_module
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ogive.errors import require_extra
from ogive.types import Array

_RENAMED = {"absolute": "abs", "power": "pow", "true_divide": "divide"}
_SPECIAL = {"torch": "torch.special", "cupy": "cupyx.scipy.special"}  # beyond the array API


class DeviceArray(NDArrayOperatorsMixin):
    """Arithmetic is in float64, and never in place."""

    def __init__(self, array: Any) -> None:
        compat = require_extra("array_api_compat", "gpu")
        self.array = array.detach() if hasattr(array, "detach") else array
        self.xp, self.device = compat.array_namespace(array), compat.device(array)
        self.shape, self.ndim = tuple(array.shape), array.ndim

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        array = self.array
        if hasattr(array, "cpu"):  # PyTorch, where NumPy has no type for some of the floats
            return np.asarray(
                (
                    array.float() if array.is_floating_point() and array.itemsize < 4 else array
                ).cpu(),
                dtype,
            )
        if hasattr(array, "get"):  # CuPy
            return np.asarray(array.get(), dtype)
        return np.asarray(np.from_dlpack(array, device="cpu"), dtype)

    def __float__(self) -> float:
        return float(self.array)

    def __bool__(self) -> bool:
        return bool(self.array)

    def beside(self, value: Any, kind: str | None = "float64") -> Any:
        """Any value as an array on this device."""
        array = (
            value.array
            if isinstance(value, DeviceArray)
            else self.xp.asarray(np.require(value, requirements=("C", "W")), device=self.device)
        )
        return array if kind is None else self.xp.astype(array, getattr(self.xp, kind), copy=False)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **_: Any) -> Any:
        if method != "__call__":
            return NotImplemented
        name, library = _RENAMED.get(ufunc.__name__, ufunc.__name__), self.xp
        if not hasattr(library, name):
            special = _SPECIAL.get(library.__name__.rpartition(".")[2])
            library = special and import_module(special)
        if not hasattr(library, name):  # so the host works it out
            return DeviceArray(self.beside(ufunc(*_copied(inputs))))
        return DeviceArray(getattr(library, name)(*map(self.beside, inputs)))

    def __invert__(self) -> DeviceArray:
        return DeviceArray(~self.array)

    def __array_function__(self, function: Any, _types: Any, arguments: Any, options: Any) -> Any:
        """What a pass needs runs on the device, and anything else on a copy on the host."""
        if function is np.where and len(arguments) == 3:
            test, *choices = arguments
            return DeviceArray(self.xp.where(self.beside(test, "bool"), *map(self.beside, choices)))
        if function is np.clip and len(arguments) == 3:
            return np.minimum(np.maximum(*arguments[:2]), arguments[2])
        if function is np.zeros_like or function is np.ones_like:
            return DeviceArray(getattr(self.xp, function.__name__)(self.array))
        if function is np.shape or function is np.ndim:
            return getattr(self, function.__name__)
        return function(*_copied(arguments), **{k: _copied(v) for k, v in options.items()})

    def __getitem__(self, index: Any) -> DeviceArray:
        rows, *rest = index if isinstance(index, tuple) else (index, ...)
        if isinstance(rows, np.ndarray | list):
            return self.take(rows, 0)[(slice(None), *rest)]
        if rest and isinstance(rest[0], np.ndarray | list):
            return self.take(rest[0], 1)[rows]
        return DeviceArray(self.array[(rows, *rest)])

    def take(self, index: Any, axis: int) -> DeviceArray:
        index = np.asarray(index)
        index = np.flatnonzero(index) if index.dtype == bool else index
        return DeviceArray(self.xp.take(self.array, self.beside(index, "int64"), axis=axis))

    @property
    def T(self) -> DeviceArray:
        return DeviceArray(self.array.T) if self.ndim == 2 else self

    def copy(self) -> DeviceArray:
        return self

    def astype(self, dtype: Any) -> DeviceArray:
        return DeviceArray(self.beside(self, np.dtype(dtype).name))

    def sum(self, axis: int | None = None) -> DeviceArray:
        return DeviceArray(self.xp.sum(self.beside(self), axis=axis))

    def max(self, axis: int | None = None) -> DeviceArray:
        return DeviceArray(self.xp.max(self.array, axis=axis))

    def argmax(self, axis: int) -> DeviceArray:
        return DeviceArray(self.xp.argmax(self.array, axis=axis))

    def all(self) -> bool:
        return bool(self.xp.all(self.array))

    def pick(self, values: Array) -> Any:
        """values[self]. Labels that are not numbers cannot live on a device."""
        if values.dtype.kind not in "biuf":
            return values[np.asarray(self)]
        return DeviceArray(self.beside(values, None)).take(self, 0)


def _copied(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_copied, value))
    return np.asarray(value) if isinstance(value, DeviceArray) else value


def placed_like(data: Any, result: Any) -> Any:
    """A result in the library of `data`, and on its device unless it is text."""
    if isinstance(result, DeviceArray):
        return result.array
    return DeviceArray(data).beside(result, None) if result.dtype.kind in "biuf" else result
