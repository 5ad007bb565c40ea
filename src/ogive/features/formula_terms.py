"""Make the terms of a parsed formula, with R's coding of factors."""

import ast
from collections.abc import Sequence
from itertools import product as combinations
from typing import Any

import numpy as np

from ogive.data.table import Levels, Table, level_name
from ogive.errors import InputError, nearest
from ogive.features import syntax
from ogive.features.bases import BASES, basis
from ogive.features.encoding import Encoding, learn_factor, number_term
from ogive.features.expressions import Expression, constant, product
from ogive.features.inputs import Factor, Number
from ogive.features.schema import Schema
from ogive.features.survey import Survey
from ogive.features.syntax import is_wrapped, label_of
from ogive.features.terms import Coded, Numeric, Term
from ogive.types import Array

_CONTRASTS = {
    "sum": "SumContrasts",
    "helmert": "HelmertContrasts",
    "poly": "PolyContrasts",
    "diff": "DiffContrasts",
}
Columns = list[tuple[str, Expression]]


class TermBuilder:
    """Makes terms, and gathers the inputs that they read."""

    def __init__(self, table: Table, survey: Survey, encoding: Encoding) -> None:
        self.table, self.survey, self.encoding = table, survey, encoding
        self.numbers: dict[str, Number] = {}
        self.factors: dict[str, Factor] = {}

    def schema(self) -> Schema:
        names = tuple(self.table.columns)
        return Schema(
            len(names), names, (), tuple(self.numbers.values()), tuple(self.factors.values())
        )

    def values(self, expression: Expression) -> Array:
        codes = {name: factor.read(self.table)[0] for name, factor in self.factors.items()}
        with np.errstate(all="ignore"):
            return self.schema().evaluator(self.table, codes)(expression)

    def factor(self, node: Any) -> Factor | None:
        name = syntax.wrapped_column(node)
        if is_wrapped(node) and name is None:
            raise InputError(f"In {ast.unparse(node)!r}, C needs the name of a column.")
        if name is None or not (is_wrapped(node) or isinstance(self.table.column(name), Levels)):
            return None
        chosen = _coding(node)[1]
        if name not in self.factors or chosen is not None:
            reference = self.encoding.reference.get(name) if chosen is None else chosen
            self.factors[name] = learn_factor(name, self.survey.levels[name], reference)
        return self.factors[name]

    def expression(self, node: ast.expr) -> Expression:
        return syntax.translate(node, self._special)

    def _special(self, node: Any) -> Expression | None:
        if name := syntax.column_of(node):
            if factor := self.factor(node):
                if not set(factor.levels) <= {"False", "True"}:
                    raise InputError(
                        f"The column {name!r} is a factor, so a formula cannot compute with it."
                    )
                return ("lookup", name, tuple(float(level == "True") for level in factor.levels))
            self.numbers[name] = self.encoding.number(name, self.survey.numbers[name])
            return ("number", name)
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.NotEq):
            if factor := self.factor(node.left):
                level, equal = (
                    level_name(syntax.literal(node.comparators[0])),
                    isinstance(node.ops[0], ast.Eq),
                )
                if level not in factor.levels and len(self.table.columns) > 1:
                    raise InputError(
                        f"{factor.name!r} has no level {level!r}. "
                        f"{nearest(level, factor.labels, 'levels')}"
                    )
                return (
                    "lookup",
                    factor.name,
                    tuple(float((own == level) == equal) for own in factor.levels),
                )
        if (
            syntax.called(node) in ("center", "scale", "standardize")
            and len(node.args) == 1
            and not node.keywords
        ):
            x = self.expression(node.args[0])
            values = self.values(x)
            centred = ("subtract", x, constant(values.mean()))
            spread = values.std(ddof=int(syntax.called(node) == "scale"))
            return (
                centred
                if syntax.called(node) == "center"
                else ("divide", centred, constant(spread))
            )
        return None

    def term(self, nodes: Sequence[Any], reduced: list[bool]) -> Term:
        if len(nodes) == 1:
            if (factor := self.factor(nodes[0])) and _coding(nodes[0])[0] is None:
                return Coded(factor, reduced[0])
            if not factor and (name := syntax.column_of(nodes[0])):
                self.expression(nodes[0])
                return number_term(self.numbers[name], self.survey)
        parts = [self._columns(node, own) for node, own in zip(nodes, reduced, strict=True)]
        # The first factor's levels vary fastest, as in R.
        columns = [tuple(zip(*chosen[::-1], strict=True)) for chosen in combinations(*parts[::-1])]
        names = tuple(":".join(names) for names, _ in columns)
        return Numeric(":".join(map(label_of, nodes)), names, tuple(product(e) for _, e in columns))

    def _columns(self, node: Any, reduced: bool) -> Columns:
        label = label_of(node)
        if factor := self.factor(node):
            labels, coding = factor.labels[reduced:], np.eye(len(factor.levels))[:, reduced:]
            if reduced and (contrast := _coding(node)[0]):
                from formulaic.transforms import contrasts

                frame = getattr(contrasts, contrast)().get_coding_matrix(factor.labels)
                labels, coding = list(frame.columns), frame.to_numpy(float)
            return [
                (f"{label}[{level}]", ("lookup", factor.name, tuple(values)))
                for level, values in zip(labels, coding.T.tolist(), strict=True)
            ]
        if (name := syntax.called(node)) in BASES:
            x = self.expression(node.args[0])
            options = {keyword.arg: syntax.literal(keyword.value) for keyword in node.keywords}
            columns = basis(
                name, x, self.values(x), list(map(syntax.literal, node.args[1:])), options
            )
            return [(f"{label}[{k}]", column) for k, column in enumerate(columns, 1)]
        return [(label, self.expression(node))]


def _coding(node: Any) -> tuple[str | None, Any]:
    """The contrasts that C(…) asks for, or None for indicators, and any reference level."""
    if not is_wrapped(node):
        return None, None
    options = {keyword.arg: keyword.value for keyword in node.keywords}
    for key in ("reference", "ref", "base"):
        if key in options:
            return None, syntax.literal(options[key])
    if "levels" in options:
        return None, syntax.literal(options["levels"])[0]
    choice = options.get("contrasts", node.args[1] if len(node.args) > 1 else None)
    if choice is None:
        return None, None
    name = (syntax.called(choice) or ast.unparse(choice).rpartition(".")[2]).lower()
    given = (
        [*choice.args, *(k.value for k in choice.keywords)] if isinstance(choice, ast.Call) else []
    )
    if name == "treatment":
        return None, syntax.literal(given[0]) if given else None
    if name not in _CONTRASTS or given:
        raise InputError(
            f"{ast.unparse(choice)!r} is not a known coding. Use contr.treatment('level'), or with "
            "no arguments contr.sum, contr.helmert, contr.poly or contr.diff."
        )
    return _CONTRASTS[name], None
