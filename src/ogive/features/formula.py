"""Model formulas. formulaic parses them, and they become the same terms as any other table's."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.data.table import Table
from ogive.errors import InputError
from ogive.features import syntax
from ogive.features.encoding import Encoding
from ogive.features.formula_terms import TermBuilder
from ogive.features.schema import Schema
from ogive.features.survey import Survey, survey_table
from ogive.features.syntax import is_wrapped, label_of
from ogive.features.terms import Coded, Term


@dataclass(frozen=True, eq=False)
class Formula:
    text: str
    outcomes: tuple[ast.expr, ...]  # one, or the successes and the failures
    terms: tuple[tuple[ast.expr, ...], ...]
    offsets: tuple[ast.expr, ...]
    intercept: bool

    @classmethod
    def parse(cls, text: str, available: Sequence[str]) -> "Formula":
        """`available` are the columns that a dot stands for."""
        import formulaic

        if text.count("~") < 1:
            raise InputError(f"The formula {text!r} needs an outcome and a ~, as in 'y ~ a + b'.")
        try:
            context = {"__formulaic_variables_available__": list(available)}
            parsed: Any = formulaic.Formula(text, _context=context)
            left, right = (
                [tuple(_node(f) for f in t.factors) for t in side]
                for side in (parsed.lhs, parsed.rhs)
            )
        except (formulaic.errors.FormulaicError, SyntaxError, AttributeError) as error:
            raise InputError(
                f"The formula {text!r} cannot be read: {str(error).splitlines()[0]}"
            ) from None
        outcomes = [node for term in left for node in term]
        if len(outcomes) == 1 and syntax.called(outcomes[0]) == "cbind":
            outcomes = outcomes[0].args
        if len(outcomes) not in (1, 2):
            raise InputError("Before the ~, give one outcome, or cbind(successes, failures).")
        offsets = tuple(t[0].args[0] for t in right if syntax.called(t[0]) == "offset")
        terms = [t for t in right if syntax.called(t[0]) != "offset"]
        kept = tuple(t for t in terms if not isinstance(t[0], ast.Constant))
        return cls(text, tuple(outcomes), kept, offsets, len(kept) < len(terms))

    @property
    def inputs(self) -> list[str]:
        nodes = [*(node for term in self.terms for node in term), *self.offsets]
        return list(dict.fromkeys(name for node in nodes for name in syntax.columns_in(node)))

    @property
    def outcome_inputs(self) -> list[str]:
        return [name for node in self.outcomes for name in syntax.columns_in(node)]

    @property
    def outcome_name(self) -> str:
        return label_of(self.outcomes[0])

    @property
    def categorical(self) -> tuple[str, ...]:
        wrapped = (node for term in self.terms for node in term if is_wrapped(node))
        return tuple(name for node in wrapped for name in syntax.columns_in(node))

    def outcome_values(self, table: Table) -> list[Any]:
        """A plain column as it is, and anything else as numbers."""
        values = []
        for node in self.outcomes:
            if name := syntax.wrapped_column(node):
                values.append(table.column(name))
            else:
                used = table.select(syntax.columns_in(node))
                builder = TermBuilder(used, survey_table(used, None, (), ()), Encoding())
                values.append(builder.values(builder.expression(node)) + np.zeros(table.n_rows))
        return values

    def schema(self, table: Table, survey: Survey, encoding: Encoding, penalised: bool) -> Schema:
        builder = TermBuilder(table, survey, encoding)
        for node in (node for term in self.terms for node in term if is_wrapped(node)):
            builder.factor(node)  # first, so that a chosen reference holds in every term
        terms: list[Term] = []
        earlier: list[set[str]] = [set()] * self.intercept
        for nodes in self.terms:
            labels = [label_of(node) for node in nodes]
            # R's rule: a factor loses a level if the term without it is already in the model.
            reduced = [
                not penalised and _is_spanned(set(labels) - {label}, earlier) for label in labels
            ]
            terms.append(builder.term(nodes, reduced))
            earlier.append(set(labels))
            if isinstance(terms[-1], Coded):
                earlier.append(set())
        offset = None
        for node in self.offsets:
            offset = (
                ("add", offset, builder.expression(node)) if offset else builder.expression(node)
            )
        return replace(builder.schema(), terms=tuple(terms), offset=offset, unseen=encoding.unseen)


def _is_spanned(rest: set[str], earlier: list[set[str]]) -> bool:
    return rest in earlier or any(rest and rest <= term for term in earlier)


def _node(factor: Any) -> Any:
    return (
        ast.Name(factor.expr) if factor.eval_method.value == "lookup" else syntax.parse(factor.expr)
    )
