"""A formula's variables, made ready to code: named, with their final levels and references."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.expressions import ONE, UNDEFINED, ZERO, Expression
from ogive.features.formula import contrasts
from ogive.features.formula.factors import of_test, used_levels
from ogive.features.formula.parsed import Formula, wrapped_column
from ogive.features.formula.scope import Scope
from ogive.features.formula.syntax import Name, Node, columns_in
from ogive.features.formula.values import Basis, Categories, Numbers
from ogive.features.terms import Part
from ogive.features.undefined import NEW_LEVEL


@dataclass(frozen=True, eq=False)
class Variable:
    node: Node
    label: str
    value: Numbers | Categories | Basis
    inputs: tuple[str, ...]
    absent: Expression  # not 0 where a number that it needs is missing
    known: Expression = ONE  # 0 where a computed factor has a level with no column
    full: bool = False  # whether, in one term, a factor has a column for every level

    @property
    def part(self) -> Part:
        label, value, inputs = self.label, self.value, self.inputs
        if isinstance(value, Categories):
            kind: Any = "treatment" if self.full else value.contrasts
            first = value.levels[0] if kind == "treatment" else None
            width = len(value.levels) - (not self.full)
            return Part(label, width, first, self.full, False, inputs, kind)
        if isinstance(value, Basis):
            return Part(label, len(value.expressions), curve=True, inputs=inputs)
        return Part(label, inputs=inputs)

    def columns(self) -> list[tuple[str, Expression]]:
        label, value = self.label, self.value
        if isinstance(value, Categories):
            coding = contrasts.columns(value.contrasts, value.levels, self.full)
            columns = [(f"{label}[{name}]", value.encode(numbers)) for name, numbers in coding]
        elif isinstance(value, Basis):
            names = value.names or range(1, len(value.expressions) + 1)
            columns = [(f"{label}[{n}]", e) for n, e in zip(names, value.expressions, strict=True)]
        else:
            columns = [(label, value.expression)]
        # One NaN is enough to spoil a row's prediction.
        return [(name, self.guarded(e)) for name, e in columns[:1]] + columns[1:]

    def guarded(self, x: Expression) -> Expression:
        x = x if self.known == ONE else ("choose", self.known, x, NEW_LEVEL)
        return x if self.absent == ZERO else ("choose", self.absent, UNDEFINED, x)


def prepare_variables(formula: Formula, scope: Scope, penalised: bool) -> dict[Node, Variable]:
    options = scope.options
    for option, names in (("categorical", options.categorical), ("reference", options.reference)):
        for name in names:
            if name not in formula.inputs:
                raise InputError(
                    f"{option} names {name!r}, which the formula's terms do not use. Add it to "
                    f"the formula, or leave it out of {option}."
                )
    tasks = [partial(prepare_variable, scope, *own, penalised) for own in _labels(formula).items()]
    variables = {variable.node: variable for variable in scope.run(tasks)}
    for name, level in options.reference.items():
        variables |= _with_reference(variables, name, level)
    return variables


def _labels(formula: Formula) -> dict[Node, str]:
    """factor(x) is named x, unless another variable is."""
    labels: dict[Node, str] = {n: n.name for n in formula.variables if isinstance(n, Name)}
    taken = set(labels.values())
    for node in (node for node in formula.variables if not isinstance(node, Name)):
        label = wrapped_column(node) or node.text
        labels[node] = label = node.text if label in taken else label
        if label in taken:
            raise InputError(f"The term {label} has the name of a column. Rename that column.")
        taken.add(label)
    return {node: labels[node] for node in formula.variables}


def prepare_variable(scope: Scope, node: Node, label: str, penalised: bool) -> Variable:
    value = scope.value(node)
    if not isinstance(value, Numbers | Categories | Basis):
        raise InputError(f"The formula's {node.text} is the same in every row, so it is no term.")
    variable = Variable(node, label, value, tuple(columns_in(node)), scope.gaps(node))
    if isinstance(value, Numbers) and value.logical:
        return replace(variable, value=of_test(value.expression))
    if not isinstance(value, Categories):
        return variable
    is_column = value.codes()[0] == "lookup"
    if penalised and not is_column and scope.options.unseen == "mean":
        return variable  # a level with no rows gets the effect 0, about which the others lie
    used = used_levels(scope.rows(node.text), value)
    if len(used) < 2 and not (is_column or penalised):
        raise InputError(
            f"The formula's {node.text} has the one level {used[0]!r} in every training row, so it "
            "has no effect to estimate. Change it, or leave it out."
        )
    if len(used) < len(value.levels):
        value = value.renamed(value.levels, used)
    elif value.is_closed:
        return variable
    known = ONE if is_column else value.encode(np.ones(len(used)))
    return replace(variable, value=value, known=known)


def _with_reference(
    variables: dict[Node, Variable], name: str, level: object
) -> dict[Node, Variable]:
    """It is for the column's own factor, or failing that for others made of it, such as cut()."""
    users = [own for own in variables.values() if name in own.inputs]
    factors = [(own, own.value) for own in users if isinstance(own.value, Categories)]
    chosen = [(own, value) for own, value in factors if wrapped_column(own.node) == name]
    if not chosen:
        made = [(own, value) for own, value in factors if own.inputs == (name,)]
        chosen = [(own, value) for own, value in made if value.find(level) is not None] or made[:1]
    if not chosen:
        mend = "Leave it out of reference."
        if all(isinstance(own.node, Name) for own in users) and users:
            mend = "Add it to categorical, or write factor() around it."
        elif factors:
            text = factors[0][0].node.text
            mend = f"Leave it out of reference, and write relevel({text}, 'a level') instead."
        raise InputError(f"reference names {name!r}, which is not a factor of the formula. {mend}")
    changed = {}
    for variable, value in chosen:
        if (place := value.find(level)) is None:
            raise InputError(f"For the reference of {variable.label!r}, {value.no_level(level)}")
        first = value.levels[place]
        if value.contrasts != "treatment" or value.reference not in (None, first):
            raise InputError(
                f"reference names a level of {name!r}, but the formula's {variable.node.text} "
                "chooses another coding. Leave one of them out."
            )
        changed[variable.node] = replace(variable, value=value.starting_with(first))
    return changed
