"""Turn a formula's variables into a schema's terms, with R's coding of factors."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product as combinations

from ogive.data.arrays import require_room
from ogive.data.table import Table
from ogive.errors import InputError
from ogive.expressions import LEAVES, UNDEFINED, ZERO, Expression, product
from ogive.features.column_statistics import ColumnStatistics
from ogive.features.columns import MAX_FEATURES, ColumnOptions, number_term, reordered
from ogive.features.formula.arguments import as_expression
from ogive.features.formula.builders import total
from ogive.features.formula.parsed import Formula
from ogive.features.formula.rows import Training
from ogive.features.formula.scope import Scope
from ogive.features.formula.smooths import learn_smooths
from ogive.features.formula.syntax import Call, Name, Node, columns_in, walk
from ogive.features.formula.values import Basis, CallError, Categories, Numbers
from ogive.features.formula.variables import Variable, prepare_variables
from ogive.features.inputs import MISSING, Factor
from ogive.features.schema import Schema
from ogive.features.smooths import SmoothTerm
from ogive.features.terms import Coded, Numeric, Term

# The numbers in all the expressions. Outside a term of its own, a factor costs one for each of its
# levels in each column.
MAX_VALUES = 30_000_000
_OPERATION_COST = 10  # in those numbers, by the memory of a tuple


def learn_formula(
    formula: Formula,
    table: Table,
    statistics: ColumnStatistics,
    options: ColumnOptions,
    training: Training,
    penalised: bool,
) -> Schema:
    """`table` has as many of the rows as will be encoded at once."""
    scope = Scope(table, statistics, options, training, formula.optional)
    variables = prepare_variables(formula, scope, penalised)
    offset = total(scope.run([partial(_offset, scope, node) for node in formula.offsets]))
    plans = _plans(formula, variables, penalised)
    coded = [_coded(scope, plan) for plan in plans]
    _require_room([plan for plan, own in zip(plans, coded, strict=True) if not own], scope)
    indicators = _missing_indicators(formula, scope, plans)
    terms: list[Term] = []
    for plan, own in zip(plans, coded, strict=True):
        terms.append(own or _numeric(scope, plan))
        inputs = (name for use in plan for name in use.inputs)
        terms += [indicators.pop(name) for name in inputs if name in indicators]
    terms += indicators.values()
    bases = learn_smooths(formula.smooths, scope) if formula.smooths else []
    if moved := {t.name: t.factor for t in coded if t and t.factor != scope.factors[t.name]}:
        rewrite = _reordering(scope.factors, moved)
        offset = rewrite(offset)
        for k, term in enumerate(terms):
            if isinstance(term, Numeric):
                terms[k] = replace(term, expressions=tuple(map(rewrite, term.expressions)))
        bases = [basis.rewritten(rewrite) for basis in bases]
        scope.factors = scope.factors | moved
    for smooth, basis in zip(formula.smooths, bases, strict=True):
        terms.append(SmoothTerm.of(smooth.label, basis, columns_in(*smooth.nodes)))
    expressions = [e for term in terms if isinstance(term, Numeric) for e in term.expressions]
    return replace(
        scope.schema([*expressions, offset], [term.name for term in coded if term]),
        terms=tuple(terms),
        offset=None if offset == ZERO else offset,
        unseen=scope.options.unseen,
    )


def _offset(scope: Scope, node: Node) -> Expression:
    try:
        value = as_expression(scope.value(node))
    except CallError as error:
        raise InputError(f"In the formula's offset({node.text}), {error}") from None
    absent = scope.gaps(node)
    return value if absent == ZERO else ("choose", absent, UNDEFINED, value)


def _plans(
    formula: Formula, variables: dict[Node, Variable], penalised: bool
) -> list[list[Variable]]:
    """R's rule: a factor loses a column if the rest of its term is inside an earlier term.

    With no intercept, the first factor keeps them all. Under a penalty every level has an
    indicator, so that none is favoured, unless the formula chose other contrasts.
    """
    plans, needs_constant = [], not formula.intercept
    earlier: dict[Node, list[frozenset[Node]]] = {}  # the terms that have each variable
    for nodes in formula.terms:
        plan, whole = [], frozenset(nodes)
        for node in nodes * (nodes != (formula.response,)):
            value, full = variables[node].value, False
            if isinstance(value, Categories):
                rest = whole - {node}
                inside = not rest or any(rest <= own for own in earlier.get(next(iter(rest)), ()))
                full = not inside or (penalised and value.contrasts == "treatment")
                if needs_constant and node != formula.response:
                    full, needs_constant = True, False
                # Where every level has a column, R leaves them in their order.
                if value.reference in value.levels and (penalised or not full):
                    value = value.starting_with(str(value.reference))
            plan.append(replace(variables[node], value=value, full=full))
        for node in nodes:
            earlier.setdefault(node, []).append(whole)
        plans += [plan] * bool(plan)
    return plans


def _coded(scope: Scope, plan: list[Variable]) -> Coded | None:
    """A column's own levels, in any order, are stored as one code for each row."""
    label, value = plan[0].label, plan[0].value
    if len(plan) > 1 or not isinstance(value, Categories) or label not in scope.factors:
        return None
    factor, codes = scope.factors[label], value.codes()
    if codes[:2] != ("lookup", label) or not (plan[0].full or value.contrasts == "treatment"):
        return None
    order = sorted(range(len(factor.levels)), key=codes[2].__getitem__)
    labels = factor.labels
    if [labels[k] for k in order] != list(value.levels):
        return None
    return Coded(reordered(factor, order), not plan[0].full)


def _require_room(plans: Sequence[list[Variable]], scope: Scope) -> None:
    n_columns = n_values = 0
    for plan in plans:
        parts = [use.part for use in plan]
        width = math.prod(part.width for part in parts)
        read = {name for part in parts for name in part.inputs if name in scope.factors}
        n_columns += width
        n_values += width * sum(len(scope.factors[name].levels) for name in read)
        for basis in (use.value for use in plan if isinstance(use.value, Basis)):
            n_values += width * _OPERATION_COST * max(map(scope.size, basis.expressions))
        cause = f"The term {':'.join(part.label for part in parts)} has {width:,} columns"
        mend = "Group rare levels, use fewer knots, or cross fewer variables."
        if n_columns > MAX_FEATURES or n_values > MAX_VALUES:
            raise InputError(
                f"{cause}, which makes the formula too large to build. {mend} A factor that is a "
                "column of the data and a term by itself may be far larger."
            )
        require_room(scope.table.n_rows, n_columns, f"{cause}, and the formula's ", mend)


def _is_plain_number(plan: list[Variable]) -> bool:
    return len(plan) == 1 and isinstance(plan[0].node, Name) and isinstance(plan[0].value, Numbers)


def _numeric(scope: Scope, plan: list[Variable]) -> Numeric:
    if _is_plain_number(plan):
        return number_term(scope.numbers[plan[0].label], scope.statistics)
    each = [use.columns() for use in reversed(plan)]  # the first variable varies fastest, as in R
    columns = [tuple(zip(*chosen[::-1], strict=True)) for chosen in combinations(*each)]
    return Numeric(
        ":".join(use.label for use in plan),
        tuple(":".join(names) for names, _ in columns),
        tuple(product(expressions) for _, expressions in columns),
        tuple(use.part for use in plan),
    )


def _missing_indicators(
    formula: Formula, scope: Scope, plans: list[list[Variable]]
) -> dict[str, Numeric]:
    """An indicator for each input whose missing values no term would show."""
    shown = {plan[0].label for plan in plans if _is_plain_number(plan)}
    for use in (use for plan in plans for use in plan):
        if isinstance(use.value, Categories) and MISSING in use.value.levels:
            shown.update(use.inputs)
    for node in walk(*formula.computed):
        if isinstance(node, Call) and node.function in ("is.na", "addNA"):
            shown.update(columns_in(node))
    indicators, imputes = {}, scope.options.missing == "impute"
    for name in (name for name in columns_in(*formula.computed) if name not in shown):
        if isinstance(scope.value(Name(name)), Categories):
            is_filled = name not in formula.optional
        else:
            is_filled = imputes and scope.statistics.numbers[name].missing > 0
        if is_filled and (absent := scope.absence(Name(name))) != ZERO:
            indicators[name] = Numeric(f"{name}[missing]", (f"{name}[missing]",), (absent,))
    return indicators


def _reordering(old: dict[str, Factor], new: dict[str, Factor]) -> Callable[..., Expression]:
    """Rewrites lookups for factors whose levels have changed places."""

    @cache
    def rewrite(x: Expression) -> Expression:
        if x[0] == "lookup" and (name := x[1]) in new:
            return ("lookup", name, tuple(x[2][old[name].exact[own]] for own in new[name].levels))
        return x if x[0] in LEAVES else (x[0], *map(rewrite, x[1:]))

    return rewrite
