"""Every public name has a full numpydoc docstring, whose example runs.

A method is public if the manual names it, and a result's class if a public function returns it.
"""

import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ogive

MANUAL = "".join(page.read_text("utf-8") for page in Path(__file__).parents[1].glob("docs/*.md"))
NAMED = set(re.findall(r"[`.](\w+)[`(]", MANUAL))
CITE_A_SOURCE = (
    *("LogisticRegression", "LogisticRegressionCV", "LogisticNetwork", "Ridge", "RidgeCV"),
    *("logistic", "linear", "compare", "path", "select_features", "fit"),
)


def is_ours(value):
    return getattr(value, "__module__", "").startswith("ogive.")


def public_names():
    found = {name: getattr(ogive, name) for name in ogive.__all__}
    for name, module in list(found.items()):
        if inspect.ismodule(module):
            found |= {f"{name}.{own}": getattr(module, own) for own in found.pop(name).__all__}
    for function in filter(inspect.isfunction, list(found.values())):
        result = function.__annotations__.get("return")
        result = inspect.unwrap(function).__globals__.get(result, result)
        if inspect.isclass(result) and is_ours(result):
            found[result.__name__] = result
    for name, owner in list(found.items()):
        for own, wrapped in inspect.getmembers(owner, inspect.isfunction):
            method = inspect.unwrap(wrapped)
            if own in NAMED and own[0] != "_" and is_ours(method) and method not in found.values():
                found[f"{name}.{own}"] = method
    return found


PUBLIC = public_names()


def sections(value):
    parts = re.split(r"^(\w[\w ]*)\n-{4,}\n", inspect.getdoc(value) or "", flags=re.MULTILINE)
    return {"Summary": parts[0]} | dict(zip(parts[1::2], parts[2::2], strict=True))


@pytest.mark.parametrize("name", PUBLIC)
def test_sections(name):
    value = PUBLIC[name]
    found = sections(value)
    assert found["Summary"].strip()
    assert ">>>" in found.get("Examples", "")
    if name in CITE_A_SOURCE:
        assert "References" in found
    if inspect.isclass(value) and not hasattr(value, "get_params"):  # users never construct these
        assert issubclass(value, Exception) or "Attributes" in found
        return
    signature = inspect.signature(value)
    headings = re.findall(r"^(\S.*?)(?: :.*)?$", found.get("Parameters", ""), re.MULTILINE)
    described = {own.strip("\\* ") for heading in headings for own in heading.split(",")}
    parameters = set(signature.parameters) - {"self", "cls"}
    assert parameters <= described
    if not any(own.kind is own.VAR_KEYWORD for own in signature.parameters.values()):
        assert described <= parameters
    if inspect.isclass(value):
        assert "Attributes" in found
        return
    assert "Returns" in found or signature.return_annotation is None
    assert "Raises" in found or not re.search(r"^\s+raise ", inspect.getsource(value), re.MULTILINE)


@pytest.mark.parametrize("name", PUBLIC)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"np": np, "pd": pd, "ogive": ogive}
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), names, name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    failed, attempted = runner.run(test, out=report.append)
    assert attempted
    assert not failed, "".join(report)
