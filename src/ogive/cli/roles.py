"""What each of a file's columns is for."""

from argparse import Namespace

from ogive.cli import inputs, screening
from ogive.data.table import Levels, Table
from ogive.errors import InputError, listed
from ogive.features.formula import Formula


class Roles:
    """What the options say of each column."""

    def __init__(self, options: Namespace, names: list[str]) -> None:
        lists = options.drop, options.use, options.categorical, options.text
        drop, self.use, self.categorical, self.text = (inputs.columns(own, names) for own in lists)
        self.weights, self.cluster = (
            n and inputs.column(n, names) for n in (options.weights, options.cluster)
        )
        roles = {self.weights: "the weights", self.cluster: "the clusters"}
        self.set_aside = dict.fromkeys(drop, "dropped") | {
            n: role for n, role in roles.items() if n
        }
        others = [name for name in names if name not in self.set_aside]
        self.formula, self.target = None, None
        if options.formula:
            self.formula = Formula.parse(_whole_formula(options, names), others)
            self.name, self.outcome = self.formula.outcome_name, self.formula.outcome_inputs
            self.predictors = self.formula.inputs
        elif options.target:
            self.target = inputs.Target(options.target, names)
            self.name, self.outcome = self.target.name, self.target.columns
            self.predictors = [name for name in others if name not in self.outcome]
        else:
            raise InputError(
                f"Name the column to predict with --target. The columns are {listed(names)}."
            )

    @property
    def wanted(self) -> list[str]:
        names = (*self.predictors, *self.outcome, self.weights, self.cluster)
        return list(dict.fromkeys(filter(None, names)))

    def coded(self, task: str | None) -> tuple[str, ...]:
        """The columns in which numbers are only codes."""
        labels = [self.name] if task == "logistic" else []
        in_formula = self.formula.categorical if self.formula else ()
        return (*self.categorical, *labels, *filter(None, [self.cluster]), *in_formula)

    def screen(self, table: Table, whole: bool) -> None:
        for name in set(self.predictors) - {*self.use, *self.categorical, *self.text}:
            column = table.columns[name]
            reason = screening.reason_to_set_aside(name, column, name in table.dates, whole)
            only_number = len(self.predictors) == 1 and not isinstance(column, Levels)
            if reason and not (reason == "an identifier" and only_number):
                self.set_aside[name] = f"set aside: {reason}"
        self.predictors = [name for name in self.predictors if name not in self.set_aside]
        if not self.predictors:
            reasons = "; ".join(f"{n!r} is {why}" for n, why in sorted(self.set_aside.items())[:5])
            raise InputError(
                f"No column is left to predict from. {reasons or 'Check the --separator'}."
            )


def _whole_formula(options: Namespace, names: list[str]) -> str:
    text = options.formula.strip()
    if options.target and text.startswith("~"):
        return f"`{inputs.column(options.target, names)}` {text}"
    if options.target and text.partition("~")[0].strip() != options.target:
        raise InputError("--formula already names its outcome, so leave out --target.")
    return text
