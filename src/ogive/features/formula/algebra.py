"""Expand the right side of a formula into terms, in the order that R's `terms` gives."""

import warnings
from collections.abc import Callable, Sequence

from ogive.errors import DataWarning, InputError
from ogive.features.formula.specials import kind_of
from ogive.features.formula.syntax import Call, Literal, Name, Node, called, columns_in

MAX_TERMS = 200_000

Terms = list[frozenset[int]]  # each holds the places of its variables
_CROSSINGS = (":", "*", "/", "%in%")


class Expansion:
    """`dot` has the columns that a dot stands for, and `resolve` makes a node a variable."""

    def __init__(
        self, left: Node | None, right: Node, dot: Sequence[str], resolve: Callable[[Node], Node]
    ) -> None:
        self.dot, self.resolve, self.intercept = dot, resolve, True
        self.says_intercept = False
        # Within a term, variables are in the order of their first mention.
        self.variables: dict[Node, int] = {} if left is None else {left: 0}
        terms, variables = sorted(self._expand(right, True), key=len), list(self.variables)
        self.terms = [tuple(variables[place] for place in sorted(term)) for term in terms]

    def _variable(self, node: Node) -> frozenset[int]:
        return frozenset([self.variables.setdefault(node, len(self.variables))])

    def _expand(self, node: Node, adding: bool) -> Terms:
        if isinstance(node, Literal) and node.value in (0, 1):
            self.intercept = self.says_intercept = bool(node.value) == adding
            return []
        if isinstance(node, Name) and node.name == "." and not node.quoted:
            if not self.dot:
                raise InputError("No column is left for the formula's dot to stand for.")
            return [self._variable(Name(name)) for name in self.dot]
        if isinstance(node, Call):
            if node.function == "(":
                return self._expand(node.arguments[0], adding)
            if node.function in ("+", "-"):
                return self._sum(node.arguments if node.function == "+" else [node], adding)
            if node.function in _CROSSINGS:
                return self._crossed(node, adding)
            if node.function == "^":
                return self._power(node, adding)
            if kind_of(node):  # `Formula` reads it once the terms are known
                return [self._variable(node)]
        variable = self.resolve(node)
        if not columns_in(variable):
            raise InputError(
                f"The formula's {node.text} is not a term, since it reads no column. Put "
                "arithmetic and tests inside I(), and a column's name in `backticks`."
            )
        if called(variable) == "offset" and not adding:
            raise InputError(f"{node.text} cannot be removed. To subtract it, write offset(-x).")
        return [self._variable(variable)]

    def _sum(self, nodes: Sequence[Node], adding: bool) -> Terms:
        terms: dict[frozenset[int], None] = {}
        for node in nodes:
            if isinstance(node, Call) and node.function == "-":
                for term in self._expand(node.arguments[0], not adding):
                    terms.pop(term, None)
            else:
                terms |= dict.fromkeys(self._expand(node, adding))
        return list(terms)

    def _crossed(self, node: Call, adding: bool) -> Terms:
        left, right = (self._expand(side, adding) for side in node.arguments)
        if not (left and right):
            raise InputError(
                f"The formula's {node.text} needs a term on each side of {node.function!r}. Put "
                "arithmetic inside I(), and remove the intercept or a term at the formula's end."
            )
        if node.function == "%in%":
            return _products(left, [frozenset().union(*right)], node)
        outer = [frozenset().union(*left)] if node.function == "/" else left
        lower = {":": [], "/": left, "*": left + right}[node.function]
        return list(dict.fromkeys(lower + _products(outer, right, node)))

    def _power(self, node: Call, adding: bool) -> Terms:
        base, exponent = node.arguments
        order = exponent.value if isinstance(exponent, Literal) else None
        if not (isinstance(order, int | float) and order >= 1 and order % 1 == 0):
            raise InputError(
                f"Between terms, ^ needs a whole number: the most variables in an interaction. "
                f"For a power, write I({node.text})."
            )
        terms = first = self._expand(base, adding)
        if not first:
            raise InputError(f"The formula's {node.text} has no term before its ^.")
        if len(first) == 1 and order > 1:
            warnings.warn(
                f"As in R, the term {node.text} is just {base.text}. For a power, write "
                f"I({node.text}).",
                DataWarning,
                stacklevel=2,
            )
        for _ in range(min(int(order), len(first) + 1) - 1):
            terms = _products(first, terms, node)
        return terms


def _products(left: Terms, right: Terms, node: Node) -> Terms:
    terms: dict[frozenset[int], None] = {}
    for own in left:
        terms |= dict.fromkeys(own | other for other in right)
        if len(terms) > MAX_TERMS:
            raise InputError(
                f"The formula's {node.text[:80]} makes more than {MAX_TERMS:,} terms, which is "
                "the limit. Cross fewer columns."
            )
    return list(terms)
