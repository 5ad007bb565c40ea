"""In which rows a variable is missing. As in R, that is not every row that lacks an input:
`ifelse(smoker, packs, 0)` has a value for a non-smoker whose `packs` is missing."""

from collections.abc import Callable

from ogive.expressions import ONE, ZERO, Expression
from ogive.features.formula.builders import negated, times, total
from ogive.features.formula.calls import learns
from ogive.features.formula.summaries import SUMMARIES
from ogive.features.formula.syntax import Call, Literal, Name, Node

_NEVER_MISSING = ("is.na", "%in%", "addNA", *SUMMARIES)


def needed(node: Node) -> set[str]:
    """The columns without which a node never has a value."""
    if not isinstance(node, Call):
        return {node.name} if isinstance(node, Name) else set()
    if node.function in (*_NEVER_MISSING, "&", "|"):
        return set()
    children = node.children[:1] if node.function == "ifelse" else node.children
    return set().union(*map(needed, children))


def spells_na(node: Node) -> bool:
    return isinstance(node, Literal) and node.value != node.value


def absence(
    node: Node, of_column: Callable[[str], Expression], test: Callable[[Node], Expression]
) -> Expression:
    """An expression that is 0 where the node has a value. `test` evaluates a logical node."""
    if not isinstance(node, Call):
        return of_column(node.name) if isinstance(node, Name) else ONE if spells_na(node) else ZERO
    if node.function in (*_NEVER_MISSING, "c"):
        return ZERO
    parts = [absence(child, of_column, test) for child in node.children]
    if node.function == "ifelse" and learns(node.children[0]):
        # Which rows take a written NA is not known yet. They are left undefined, and not dropped.
        parts = [part for part in parts if part != ONE]
    anywhere = total(list(dict.fromkeys(parts)))
    # Rows are dropped before anything is learned, so a learned test cannot save one.
    if node.function == "ifelse" and not learns(node.children[0]) and parts[1] != parts[2]:
        return total([parts[0], ("choose", test(node.children[0]), parts[1], parts[2])])
    if node.function in ("&", "|") and anywhere != ZERO and not learns(node):
        # One side settles the matter if it is known, and is false for & or true for |.
        a, b = (test(own) if node.function == "&" else negated(test(own)) for own in node.children)
        return times(anywhere, times(total([parts[0], a]), total([parts[1], b])))
    return anywhere
