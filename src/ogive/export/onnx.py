"""A model as an ONNX graph in float64. Every value in it is a column, of the shape (rows, 1)."""

from functools import partial, reduce
from typing import Any

import numpy as np

from ogive.errors import InputError, require_extra
from ogive.export.inputs import numbers_of, require_columns
from ogive.features.expressions import interpreter
from ogive.features.inputs import Factor
from ogive.features.terms import Coded, Numeric
from ogive.model import links
from ogive.model.margins import level_effects
from ogive.model.model import Model

onnx = require_extra("onnx", "onnx")
DOUBLE, STRING = onnx.TensorProto.DOUBLE, onnx.TensorProto.STRING

_OPERATORS = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow"}
_OPERATORS |= {name: name.title() for name in ("log", "exp", "sqrt", "abs", "sin", "floor")}
_TESTS = {"less": "Less", "less_equal": "LessOrEqual", "equal": "Equal"}


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"ogive/node{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(kind, inputs, [name], **attributes))
        return name

    def constant(self, value: Any, dtype: Any = np.float64) -> str:
        name = f"ogive/constant{len(self.constants)}"
        self.constants.append(onnx.numpy_helper.from_array(np.array(value, dtype), name))
        return name

    def input(self, name: str, kind: int, *width: int) -> str:
        self.inputs.append(onnx.helper.make_tensor_value_info(name, kind, ["rows", *width]))
        return name

    def output(self, name: str, value: str, dtype: Any, *width: int) -> None:
        if any(own.name == name for own in self.inputs):
            raise InputError(
                f"ONNX cannot express an input called {name!r}, as an output has that name. "
                "Rename it."
            )
        self.nodes.append(onnx.helper.make_node("Identity", [value], [name]))
        kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.outputs.append(onnx.helper.make_tensor_value_info(name, kind, ["rows", *width]))

    def column(self, vector: str) -> str:
        return self.op("Unsqueeze", vector, self.constant([1], np.int64))

    def vector(self, column: str) -> str:
        return self.op("Squeeze", column, self.constant([1], np.int64))

    def test(self, kind: str, *inputs: str) -> str:
        return self.op("Cast", self.op(kind, *inputs), to=DOUBLE)

    def sigmoid(self, z: str) -> str:
        one = self.constant(1)
        return self.op("Div", one, self.op("Add", one, self.op("Exp", self.op("Neg", z))))

    def code(self, factor: Factor) -> str:
        """ONNX cannot trim text or change its case, so the usual spellings are listed."""
        keys: dict[Any, int]
        if factor.numeric:
            keys = {
                float("nan" if level is None else level): code
                for level, code in factor.exact.items()
            }
        else:
            keys = {
                spell(factor.levels[code] or ""): code
                for code in factor.loose.values()
                for spell in (str.lower, str.upper, str.title)
            }
            keys |= {level or "": code for level, code in factor.exact.items()}
        tensor = partial(onnx.numpy_helper.from_array, name="table")
        return self.op(
            "LabelEncoder",
            self.input(factor.name, DOUBLE if factor.numeric else STRING),
            domain="ai.onnx.ml",
            keys_tensor=tensor(np.array(list(keys), float if factor.numeric else object)),
            values_tensor=tensor(np.array(list(keys.values()), np.int64)),
            default_tensor=tensor(np.array([len(factor.levels)], np.int64)),
        )


def _first_layer(graph: _Graph, model: Model) -> list[str]:
    """The parts of its margins, each (rows, outputs)."""
    schema, op, constant = model.schema, graph.op, graph.constant
    if schema.terms is None and schema.input_names is None:
        return [op("MatMul", graph.input("X", DOUBLE, schema.n_inputs), constant(model.coef.T))]
    numbers = {
        n.name: (graph.column(graph.input(n.name, DOUBLE)), n.fill) for n in numbers_of(model)
    }
    factors = {f.name: (graph.code(f), f) for f in schema.factors}

    def number(name: str) -> str:
        x, fill = numbers[name]
        return x if fill is None else op("Where", op("IsNaN", x), constant(fill), x)

    meanings: dict[str, Any] = {name: partial(op, kind) for name, kind in _OPERATORS.items()}
    meanings |= {name: partial(graph.test, kind) for name, kind in _TESTS.items()}
    meanings |= {
        "cos": lambda x: op("Sin", op("Add", x, constant(np.pi / 2))),  # no float64 Cos in runtimes
        "choose": lambda test, a, b: op("Where", op("Equal", test, constant(0)), b, a),
        "constant": constant,
        "number": number,
        "missing": lambda name: graph.test("IsNaN", numbers[name][0]),
        "lookup": lambda name, values: op(
            "Gather", constant(factors[name][1].with_mean(values)[:, None]), factors[name][0]
        ),
    }
    value = interpreter(meanings, lambda _: True)
    parts = [value(schema.offset)] if schema.offset else []
    if columns := [value(e) for term, _ in schema.of_kind(Numeric) for e in term.expressions]:
        parts.append(
            op(
                "MatMul",
                op("Concat", *columns, axis=1),
                constant(model.coef[:, schema.order[: len(columns)]].T),
            )
        )
    for term, span in schema.of_kind(Coded):
        parts.append(
            op("Gather", constant(level_effects(term, model.coef[:, span])), factors[term.name][0])
        )
    if factors:
        unseen = reduce(
            partial(op, "Or"),
            (op("Equal", code, constant(len(f.levels), np.int64)) for code, f in factors.values()),
        )
        graph.output("unseen", unseen, bool)
        if schema.unseen == "error":
            parts.append(op("Where", graph.column(unseen), constant(np.nan), constant(0)))
    return parts


def _results(graph: _Graph, model: Model, z: str) -> None:
    op, constant = graph.op, graph.constant
    if model.kind == "linear":
        outputs = len(model.coef)
        graph.output(
            "prediction", graph.vector(z) if outputs == 1 else z, float, *[outputs][: outputs > 1]
        )
        return
    if model.kind == "binomial":
        above = op("Less", constant(links.threshold_margin(model.threshold)), graph.vector(z))
        chosen = op("Cast", above, to=onnx.TensorProto.INT64)
        shares = graph.sigmoid(op("Mul", z, constant([-1, 1])))
    else:
        chosen, shares = op("ArgMax", z, axis=1, keepdims=0), op("Softmax", z, axis=1)
    if model.kind == "ovr":
        shares = graph.sigmoid(op("Max", z, constant(-700)))
        shares = op("Div", shares, op("ReduceSum", shares, constant([1], np.int64)))
    labels = (
        model.classes
        if model.classes.dtype.kind in "biuf"
        else model.classes.astype(str).astype(object)
    )
    graph.output("prediction", op("Gather", constant(labels, labels.dtype), chosen), labels.dtype)
    graph.output("probabilities", shares, float, len(labels))


def to_onnx(model: Model) -> Any:
    require_columns(model, "ONNX")
    if not model.schema.n_inputs:
        raise InputError("ONNX cannot express a model with no input columns.")
    graph = _Graph()
    z = reduce(
        partial(graph.op, "Add"), _first_layer(graph, model), graph.constant(model.intercept)
    )
    for weights, biases in model.layers:
        z = graph.op(
            "Add",
            graph.op("MatMul", graph.sigmoid(z), graph.constant(weights.T)),
            graph.constant(biases),
        )
    _results(graph, model, z)
    outputs = sorted(graph.outputs, key=lambda output: output.name)
    body = onnx.helper.make_graph(graph.nodes, "ogive", graph.inputs, outputs, graph.constants)
    opsets = [onnx.helper.make_opsetid("", 20), onnx.helper.make_opsetid("ai.onnx.ml", 4)]
    return onnx.helper.make_model(body, opset_imports=opsets, ir_version=9, producer_name="ogive")
