"""skl2onnx's converter for the estimators. It follows that library's conventions for outputs."""

from typing import Any

import numpy as np
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import (
    DoubleTensorType,
    FloatTensorType,
    Int64TensorType,
    StringTensorType,
    guess_proto_type,
)
from sklearn.base import ClassifierMixin

from ogive.errors import InputError, listed
from ogive.export import onnx as export
from ogive.export.graph import DOUBLE, STRING, Graph, onnx
from ogive.export.inputs import require_columns
from ogive.export.onnx_inputs import Inputs, input_types

_CLASSIFIER_OPTIONS = {
    "zipmap": [True, False, "columns"],
    **{name: [True, False] for name in ("nocl", "output_class_labels", "raw_scores")},
}


def register(estimator: type) -> None:
    options = _CLASSIFIER_OPTIONS if issubclass(estimator, ClassifierMixin) else None
    alias = f"Ogive{estimator.__name__}"
    update_registered_converter(estimator, alias, _declare_outputs, _convert, options=options)


def _labels(operator: Any) -> Any:
    """In the model's order, and then one for no class. skl2onnx has only integers and text."""
    estimator = operator.raw_operator
    classes = estimator.model_.classes
    if operator.scope_inst.get_options(estimator, {"nocl": False})["nocl"]:
        classes = np.argsort(_places(estimator))
    elif classes.dtype.kind == "f":
        if (classes != np.trunc(classes)).any():
            raise InputError(f"skl2onnx cannot express the classes {listed(classes)}. Use text.")
        classes = classes.astype(np.int64)
    return export.with_no_class(classes)


def _places(estimator: Any) -> list[int]:
    """Where the model has each of `classes_`. With `positive`, its order is not the sorted one."""
    return list(map(estimator.model_.classes.tolist().index, estimator.classes_.tolist()))


def _declare_outputs(operator: Any) -> None:
    model, first, values = operator.raw_operator.model_, operator.inputs[0], operator.outputs[-1]
    rows = first.get_first_dimension()
    zipmaps = (own for own in operator.scope_inst.operators.values() if own.type == "SklearnZipMap")
    is_zipped = any(own.inputs[-1] is values for own in zipmaps)  # which takes only float32
    is_double = isinstance(first.type, DoubleTensorType) and not is_zipped
    real = DoubleTensorType if is_double else FloatTensorType
    values.type = real([rows, len(model.classes) or model.outputs])
    if model.family.has_classes:
        is_text = _labels(operator).dtype == object
        operator.outputs[0].type = (StringTensorType if is_text else Int64TensorType)([rows])


def _convert(scope: Any, operator: Any, container: Any) -> None:
    estimator, graph = operator.raw_operator, Graph(scope.get_unique_variable_name("ogive"))
    model = estimator.model_
    require_columns(model, "ONNX")
    z = _linear_predictor(graph, estimator, operator.inputs)
    results = [values := export.means(graph, model, z)]
    if model.family.has_classes:
        if container.get_options(estimator, {"raw_scores": False})["raw_scores"]:
            values = graph.op("Mul", z, graph.constant([-1, 1])) if model.outputs == 1 else z
        values = graph.op("Gather", values, graph.constant(_places(estimator), np.int64), axis=1)
        results = [export.predictions(graph, model, z, results[0], _labels(operator)), values]
    results[-1] = graph.cast(results[-1], guess_proto_type(operator.outputs[-1].type))

    least = 20 if any(node.op_type == "RegexFullMatch" for node in graph.nodes) else 11
    if container.target_opset < least:
        raise InputError(f"This {type(estimator).__name__} needs target_opset={least} or higher.")
    for name, value in graph.used_constants().items():
        kind = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
        container.add_initializer(name, kind, value.shape, value.ravel())
    for node in graph.nodes:
        attributes = {own.name: onnx.helper.get_attribute_value(own) for own in node.attribute}
        version = 2 if node.domain else None  # LabelEncoder's last that skl2onnx allows
        described = node.op_type, list(node.input), list(node.output), node.domain, version
        container.add_node(*described, name=node.output[0], **attributes)
    for result, output in zip(results, operator.outputs, strict=True):
        container.add_node("Identity", result, output.full_name)


def _linear_predictor(graph: Graph, estimator: Any, variables: list[Any]) -> str:
    model = estimator.model_
    places = _columns(estimator, variables)
    if model.schema.terms is None and len(variables) == 1:
        if not isinstance(variables[0].type, StringTensorType):
            return export.z_of_matrix(graph, model, graph.cast(variables[0].full_name))
    kinds, vectors = {factor.name: factor.kind for factor in model.schema.factors}, {}
    for name, default in input_types(model).items():
        variable, place = places[name]
        vector = variable.full_name
        if len(variable.type.shape) > 1:
            vector = graph.op("Gather", vector, graph.constant(place, np.int64), axis=1)
        kind = STRING if isinstance(variable.type, StringTensorType) else DOUBLE
        if kind != default and (kind == STRING or kinds[name] == "text"):
            wanted = "StringTensorType" if default == STRING else "a numeric type"
            raise InputError(f"The column {name!r} needs an input of its own, of {wanted}.")
        vectors[name] = vector if kind == STRING else graph.cast(vector), kind
    return export.z_of_columns(graph, model, Inputs(graph, model, vectors))


def _columns(estimator: Any, variables: list[Any]) -> dict[str, tuple[Any, int]]:
    """Each column's variable and place in it: by name if the names match, or else by position."""
    needed = estimator.model_.schema.inputs
    names = list(getattr(estimator, "feature_names_in_", needed))
    widths = [own.type.shape[1] if len(own.type.shape) > 1 else 1 for own in variables]
    by_name = {own.raw_name: (own, 0) for own in variables}
    if set(widths) == {1} and hasattr(estimator, "feature_names_in_") and by_name.keys() & names:
        if absent := [name for name in needed if name not in by_name]:
            raise InputError(f"The inputs lack the columns {listed(absent)}, which the fit used.")
        return by_name
    if len(widths) == 1 and not widths[0]:  # the step before may not know its width
        widths = [len(names)]
    places = [(own, j) for own, n in zip(variables, widths, strict=True) for j in range(n or 0)]
    if len(places) != len(names):
        raise InputError(
            f"The inputs have {len(places)} columns, but {type(estimator).__name__} was fitted on "
            f"{len(names)}. Declare the columns that it was fitted on."
        )
    return dict(zip(names, places, strict=True))
