"""Build an ONNX graph in float64, from operators that mean the same in opsets 11 to 22."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ogive.errors import require_extra
from ogive.expressions import folding

onnx = require_extra("onnx", "onnx")
DOUBLE, INT64, STRING = onnx.TensorProto.DOUBLE, onnx.TensorProto.INT64, onnx.TensorProto.STRING

_FUNCTIONS = ("log", "exp", "sqrt", "abs", "sin", "floor")


class Graph:
    """A value is known by its name. A column has the shape (rows, 1), and a vector (rows,)."""

    def __init__(self, prefix: str = "ogive") -> None:
        self.prefix = prefix
        self.nodes: list[Any] = []
        self.constants: dict[str, Any] = {}
        self._scalars: dict[tuple[str, Any], str] = {}

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{self.prefix}/node{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(kind, inputs, [name], **attributes))
        return name

    def constant(self, value: Any, dtype: Any = np.float64) -> str:
        array, name = np.array(value, dtype), f"{self.prefix}/constant{len(self.constants)}"
        if array.size <= 2:  # these come again and again
            name = self._scalars.setdefault((repr(array.tolist()), dtype), name)
        self.constants[name] = array
        return name

    def used_constants(self) -> dict[str, Any]:
        used = {name for node in self.nodes for name in node.input}
        return {name: value for name, value in self.constants.items() if name in used}

    def column(self, vector: str) -> str:
        return self.op("Reshape", vector, self.constant([-1, 1], np.int64))

    def vector(self, column: str) -> str:
        return self.op("Reshape", column, self.constant([-1], np.int64))

    def cast(self, value: str, to: int = DOUBLE) -> str:
        return self.op("Cast", value, to=to)

    def nan_where(self, condition: str, value: str) -> str:
        return self.op("Where", condition, self.constant(np.nan), value)

    def bisect(self, keys: Any, x: str) -> str:
        """The place of the last of the rising keys that is not above x, or 0 if there is none."""
        op, constant = self.op, self.constant
        table, last = constant(keys, np.asarray(keys).dtype), len(keys) - 1
        # The first step leaves a span of 2ᵏ keys on either side, so that no later one can overrun.
        steps = [2**k for k in reversed(range(max(last, 1).bit_length()))]
        steps[0] = last + 1 - steps[0]
        place = constant(0, np.int64)
        for step in steps:
            further = op("Add", place, constant(step, np.int64))
            place = op("Where", op("Less", x, op("Gather", table, further)), place, further)
        return place

    def meanings(self) -> dict[str, Callable[..., str]]:
        """Each operation of an expression, with NumPy's result for every operand."""
        op = self.op
        operations: dict[str, Callable[..., str]] = {
            **{name: partial(op, name.title()) for name in _FUNCTIONS},
            "add": self.add,
            "subtract": lambda a, b: self.add(a, self._negative(b)),
            "multiply": partial(self._scale, "Mul"),
            "divide": partial(self._scale, "Div"),
            "power": self._power,
            "cos": self._cos,
            "less": lambda a, b: self._truth(op("Less", a, b), a, b),
            "less_equal": lambda a, b: self._truth(op("Not", op("Less", b, a)), a, b),
            "equal": lambda a, b: self._truth(op("Equal", a, b), a, b),
            "choose": lambda test, a, b: self.nan_where(
                op("IsNaN", test), self._select(op("Equal", test, self.constant(0)), b, a)
            ),
            "coalesce": lambda a, b: self._select(op("IsNaN", a), b, a),
        }
        # With constants worked out here, every other value is a column.
        return folding(operations, self.constant, self.constants.get)

    def _negative(self, x: str) -> str:
        return self.constant(-self.constants[x]) if x in self.constants else self.op("Neg", x)

    def _is_near(self, x: str, value: float) -> bool:
        """onnxruntime drops a step whose constant is 0 or 1 in float32, as in x + 1e-300."""
        return x in self.constants and bool(np.all(abs(self.constants[x] - value) < 1e-6))

    def add(self, a: str, b: str) -> str:
        a, b = (b, a) if self._is_near(b, 0) else (a, b)
        return self.op("Sub", a, self._negative(b)) if self._is_near(a, 0) else self.op("Add", a, b)

    def _scale(self, kind: str, a: str, b: str) -> str:
        if (self._is_near(a, 1) and self.constants[a] != 1) or self._is_near(b, 1):
            a, b = self._negative(a), self._negative(b)
        return self.op(kind, a, b)

    def _power(self, a: str, b: str) -> str:
        """As in NumPy, the root of minus infinity is NaN."""
        return self.op("Sqrt", a) if self.constants.get(b) == 0.5 else self.op("Pow", a, b)

    def _cos(self, x: str) -> str:
        """1 − 2 sin²(x/2), since many runtimes have no Cos for float64."""
        sine = self.op("Sin", self.op("Mul", x, self.constant(0.5)))
        square = self.op("Mul", sine, sine)
        return self.op("Sub", self.constant(1), self.op("Add", square, square))

    def _truth(self, condition: str, *operands: str) -> str:
        result = self.cast(condition)
        for operand in operands:
            if operand not in self.constants or np.isnan(self.constants[operand]):
                result = self.nan_where(self.op("IsNaN", operand), result)
        return result

    def _select(self, condition: str, a: str, b: str) -> str:
        """onnxruntime's Where turns −0 into 0, unless it is the last operand."""
        op, one = self.op, self.constant(1)
        otherwise = op("Xor", condition, self.constant(True, bool))  # it would optimise Not away
        return op("Mul", op("Where", otherwise, one, a), op("Where", condition, one, b))
