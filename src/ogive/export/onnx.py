"""A model as an ONNX graph: its linear predictor, any hidden layers, and its results."""

from functools import partial, reduce
from typing import Any

import numpy as np

from ogive.data.arrays import LARGEST
from ogive.data.values import level_name
from ogive.errors import InputError
from ogive.export.graph import DOUBLE, INT64, Graph, onnx
from ogive.export.inputs import features_of, require_columns
from ogive.export.onnx_inputs import Inputs, input_types
from ogive.export.onnx_tables import shape_values
from ogive.export.splines import with_splines_merged
from ogive.expressions import interpreter, substitute
from ogive.families.logit import SIGMOID
from ogive.features.terms import Coded
from ogive.parameters import Parameters, level_effects
from ogive.types import Array


def z_of_matrix(graph: Graph, model: Parameters, matrix: str) -> str:
    """The linear predictor, (rows, outputs), with NaN throughout a row where Python would stop."""
    return _later_layers(graph, model, [graph.op("MatMul", matrix, graph.constant(model.coef.T))])


def z_of_columns(graph: Graph, model: Parameters, inputs: Inputs) -> str:
    """As `z_of_matrix`, for a model that encodes its columns."""
    op, constant, schema = graph.op, graph.constant, model.schema
    value = interpreter(graph.meanings() | inputs.meanings(), lambda _: True)
    expressions, weights = with_splines_merged(*features_of(model))
    # Zero, or NaN where Python cannot read the row. It also gives constant features their rows.
    known = [*inputs.values.values(), *inputs.codes.values()]
    never = op("Less", graph.vector(known[0]), graph.vector(known[0]))
    stops = graph.column(reduce(partial(op, "Or"), inputs.stops, never))
    parts = [graph.nan_where(stops, constant(0))]
    if columns := list(map(value, expressions)):
        columns = [op("Add", parts[0], own) if own in graph.constants else own for own in columns]
        parts.append(op("MatMul", op("Concat", *columns, axis=1), constant(weights.T)))
    for term, span in schema.of_kind(Coded):
        effects = constant(level_effects(term, model.coef[:, span]))
        parts.append(op("Gather", effects, inputs.codes[term.name]))
    parts += shape_values(graph, model, inputs)
    for grouping, group in inputs.groups.items():
        for effects, slope in zip(grouping.table, grouping.slopes, strict=True):
            effect = op("Gather", constant(effects[:, None]), group)
            parts.append(graph.meanings()["multiply"](effect, value(slope)))
    return _later_layers(graph, model, parts, value(schema.offset) if schema.offset else "")


def _later_layers(graph: Graph, model: Parameters, parts: list[str], offset: str = "") -> str:
    op, constant = graph.op, graph.constant
    z = reduce(graph.add, parts, constant(model.intercept))
    # ∞ − ∞ is NaN, so this column is NaN if any output is not finite, and else 0.
    zero = op("MatMul", op("Sub", z, z), constant(np.ones((len(model.coef), 1))))
    for weights, biases in model.layers:
        [units] = substitute(graph.meanings(), [SIGMOID], z)
        z = op("Add", op("MatMul", units, constant(weights.T)), constant(biases))
    if offset:
        z = graph.add(z, graph.nan_where(op("Less", constant(LARGEST), op("Abs", offset)), offset))
    return op("Add", z, zero)


def means(graph: Graph, model: Parameters, z: str) -> str:
    """Each class's probability, or without classes each output's prediction."""
    op, family = graph.op, model.family
    link = partial(substitute, graph.meanings(), family.inverse_link())
    if not family.has_classes:
        return link(z)[0]
    if model.outputs > 1:
        return graph.nan_where(op("IsNaN", z), op("Softmax", *link(z), axis=1))
    row = op("Reshape", z, graph.constant([1, -1], np.int64))  # far quicker than a column
    return op("Transpose", op("Concat", *link(row), axis=0))


def predictions(graph: Graph, model: Parameters, z: str, values: str, labels: Array) -> str:
    """`values` is from `means`. `labels` has one for each class, and then one for no class."""
    op, constant = graph.op, graph.constant
    first = op("Gather", z, constant(0, np.int64), axis=1)
    if model.family.is_ordered:
        chosen = op("ArgMax", values, axis=1, keepdims=0)
    elif model.outputs == 1:
        above = op("Less", constant(float(model.family.quantile(model.threshold))), first)
        chosen = graph.cast(above, INT64)
    else:
        chosen = op("ArgMax", z, axis=1, keepdims=0)
    chosen = op("Where", op("IsNaN", first), constant(len(labels) - 1, np.int64), chosen)
    return op("Gather", constant(labels, labels.dtype), chosen)


def with_no_class(classes: Array) -> Array:
    """The classes in a type that ONNX has, and then a value that is none of them."""
    labels = classes.tolist()
    if all(isinstance(label, int) and abs(label) < 2**63 for label in labels):
        return np.array([*labels, min(0, *labels) - 1], np.int64)
    if classes.dtype.kind == "f":
        return np.array([*labels, np.nan], classes.dtype)
    names = list(map(level_name, classes))
    return np.array([*names, "?" * (1 + max(map(len, names))) if "" in names else ""], object)


def _described(name: str, kind: Any, *width: int) -> Any:
    return onnx.helper.make_tensor_value_info(name, kind, ["rows", *width])


def to_onnx(model: Parameters) -> Any:
    require_columns(model, "ONNX")
    graph, schema = Graph(), model.schema
    outputs: dict[str, tuple[Any, ...]] = {}  # a value, its type, and any width
    if not (types := input_types(model)):
        raise InputError("ONNX cannot express a model with no input columns.")
    if schema.terms is None and schema.input_names is None:
        inputs, z = [_described("X", DOUBLE, schema.n_inputs)], z_of_matrix(graph, model, "X")
    else:
        columns = Inputs(graph, model, {name: (name, kind) for name, kind in types.items()})
        inputs = [_described(name, kind) for name, kind in types.items()]
        z = z_of_columns(graph, model, columns)
        if columns.unseen:
            outputs["unseen"] = columns.unseen, onnx.TensorProto.BOOL
    values = means(graph, model, z)
    if model.family.has_classes:
        labels = with_no_class(model.classes)
        kind = onnx.helper.np_dtype_to_tensor_dtype(labels.dtype)
        outputs["prediction"] = predictions(graph, model, z, values, labels), kind
        outputs["probabilities"] = values, DOUBLE, len(model.classes)
    elif len(model.coef) == 1:
        outputs["prediction"] = graph.vector(values), DOUBLE
    else:
        outputs["prediction"] = values, DOUBLE, len(model.coef)
    for name in types:
        if not name or name in outputs or name.startswith(f"{graph.prefix}/"):
            raise InputError(f"ONNX cannot express an input called {name!r}. Rename the column.")
    ends = [onnx.helper.make_node("Identity", own[:1], [name]) for name, own in outputs.items()]
    body = onnx.helper.make_graph(
        [*graph.nodes, *ends],
        "ogive",
        inputs,
        [_described(name, *outputs[name][1:]) for name in sorted(outputs)],
        [onnx.numpy_helper.from_array(own, name) for name, own in graph.used_constants().items()],
    )
    opsets = [onnx.helper.make_opsetid("", 20), onnx.helper.make_opsetid("ai.onnx.ml", 4)]
    return onnx.helper.make_model(body, opset_imports=opsets, ir_version=9, producer_name="ogive")
