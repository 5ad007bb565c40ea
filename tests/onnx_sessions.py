"""Run ONNX graphs, on every Python that onnxruntime has a build for."""

import sys

import pytest


def session_of(graph):
    if sys.version_info >= (3, 15):  # as in pyproject.toml; on others its absence is a failure
        pytest.importorskip("onnxruntime", reason="onnxruntime has no build for this Python")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph.SerializeToString(), options)
