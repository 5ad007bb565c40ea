"""A Windows console or log file can show every message, note and summary."""

import ast
from pathlib import Path

import ogive

SOURCE = Path(ogive.__file__).parent
CALLS = "warn", "Warning", "Error", "require"


def messages(path):
    """The text in errors and warnings, and any other text of several words."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Raise) or (
            isinstance(node, ast.Call)
            and getattr(node.func, "attr", getattr(node.func, "id", "")).endswith(CALLS)
        ):
            yield from (own for own in ast.walk(node) if isinstance(own, ast.Constant))
        elif isinstance(node, ast.Constant) and node not in docstrings:
            if isinstance(node.value, str) and sum(map(str.isalpha, node.value.split(" "))) > 1:
                yield node


def test_messages_can_be_encoded_in_windows_1252():
    found = [(path, node) for path in SOURCE.rglob("*.py") for node in messages(path)]
    assert len(found) > 1000
    assert not {
        f"{path.relative_to(SOURCE)}:{node.lineno}"
        for path, node in found
        if isinstance(text := node.value, str)
        and text.encode("cp1252", "replace").decode("cp1252") != text
    }
