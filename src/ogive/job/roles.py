"""What each of a file's columns is for."""

from itertools import combinations

from ogive.data.table import Table
from ogive.errors import InputError, Message, Option, listed
from ogive.features.formula import SPECIAL_KINDS, Formula
from ogive.job import identifiers, inputs, screening
from ogive.job.design import Design
from ogive.job.options import Options
from ogive.job.overview import Overview
from ogive.selection.scheme import Scheme

_ROLES = {
    "weights": "the weights",
    "groups": "the groups",
    "strata": "the strata",
    "time": "the times",
}


class Roles:
    """What the options say of each column, and then what its values say."""

    def __init__(self, options: Options, names: list[str]) -> None:
        lists = options.drop, options.use, options.categorical, options.text
        drop, self.use, self.categorical, self.text = (inputs.columns(own, names) for own in lists)
        named = {
            role: inputs.column(getattr(options, role), names) for role, _ in options.given(_ROLES)
        }
        self.weights, self.design = named.get("weights"), Design.of(options, names)
        uses = {name: _ROLES[role] for role, name in named.items()} | self.design.uses
        if self.design.clusters:  # the first decides the folds
            named["cluster"] = self.design.clusters[0]
        self.scheme = _scheme(named, options.folds, options.seed)
        self.set_aside = dict.fromkeys(drop, "dropped") | {
            name: use for name, use in uses.items() if name not in self.use
        }
        self.names, self.has_test = names, options.test is not None
        self.notes: list[str] = []
        self.formula: Formula | None = None
        self.target: inputs.Target | Formula
        others = [name for name in names if name not in self.set_aside]
        if options.formula:
            text = _whole_formula(options.formula.strip(), options.target, names)
            allowed = SPECIAL_KINDS if options.is_statistical else ()
            self.target = self.formula = Formula.parse(
                text, names, set_aside=list(self.set_aside), allow=allowed
            )
            self.name, self.outcome = self.formula.outcome_name, self.formula.outcome_inputs
            self.predictors = self.formula.inputs
        elif options.target is not None:
            self.target = inputs.Target(str(options.target), names)
            self.name, self.outcome = self.target.name, self.target.columns
            self.predictors = [name for name in others if name not in self.outcome]
        else:
            mend = Message("Name the column to predict with `target=`. ")
            raise InputError(mend + f"The columns are {listed(names)}.")
        self.has_shares = self.formula is not None and len(self.formula.outcomes) == 2
        self._refuse_conflicts(drop, named)
        # An identifier ties rows together even where the model does not use it.
        unused = [name for name in names if name not in {*self.wanted}] if self._may_leak else []
        self.spare = [name for name in unused if identifiers.names_a_unit(name)]

    def _refuse_conflicts(self, drop: list[str], named: dict[str, str]) -> None:
        lists = {"drop": drop, "text": self.text, "categorical": self.categorical}
        for (option, own), (other, theirs) in [
            *combinations(lists.items(), 2),
            (("drop", drop), ("use", self.use)),
            (("by", self.design.by), ("use", self.use)),
            (("drop", drop), ("formula", self.predictors)),
        ]:
            if both := [name for name in own if name in theirs]:
                template = "{!r} is in both {} and {}. Keep it in one."
                raise InputError(Message(template, both[0], Option(option), Option(other)))
        others = [("drop", name) for name in drop] + [("cluster", n) for n in self.design.clusters]
        others += [("by", name) for name in self.design.by]
        for role, name in [*named.items(), *others]:
            if name in self.outcome and role != "weights":
                template = "{!r} is the target, so it cannot be in {} too."
                raise InputError(Message(template, name, Option(role)))
        codes = [name for name in self.categorical if name not in (*self.outcome, *named.values())]
        for option, own in (("use", self.use), ("text", self.text), ("categorical", codes)):
            if idle := [name for name in own if name not in self.predictors]:
                template = "{} names {!r}, which is not a predictor. Leave it out."
                raise InputError(Message(template, Option(option), idle[0]))

    @property
    def _may_leak(self) -> bool:
        """Whether rows are held out with no regard to whose they are."""
        return self.scheme.kind != "groups" and (self.scheme.count > 0 or self.has_test)

    @property
    def explanatory(self) -> list[str]:
        """The predictors, but for those that only name a formula's groups."""
        groups = self.formula.group_columns if self.formula else ()
        return [name for name in self.predictors if name not in groups]

    @property
    def wanted(self) -> list[str]:
        names = (*self.predictors, *self.outcome, self.weights, *self.design.columns)
        return list(dict.fromkeys(filter(None, (*names, self.scheme.column))))

    def coded(self, task: str | None) -> tuple[str, ...]:
        """The columns in which numbers are only codes."""
        labels = [self.name] if task == "logistic" else []
        groups = self.scheme.column if self.scheme.kind == "groups" else None
        keys = [
            name for name in (groups, *self.design.labels) if name and name not in self.predictors
        ]
        in_formula = self.formula.categorical if self.formula else ()
        return (*self.categorical, *labels, *keys, *in_formula)

    def screen(self, overview: Overview, sample: Table, statistical: bool) -> None:
        """Set aside what cannot predict, and keep the rows of an identifier in one fold."""
        names = [name for name in (*self.predictors, *self.spare) if name not in self.text]
        repeating = [name for name in names if screening.repeats(name, overview, sample)]
        reasons = {}
        for name in set(self.predictors) - {*self.use, *self.categorical, *self.text}:
            reason = screening.reason_to_set_aside(name, overview, sample)
            only_number = len(self.predictors) == 1 and not overview.columns[name].is_levels
            if name in repeating:
                reasons[name] = "an identifier that repeats"
            elif reason and not (reason == screening.IDENTIFIER and only_number):
                reasons[name] = reason
        if self.formula is None:
            self.predictors = [name for name in self.predictors if name not in reasons]
        elif reasons and not statistical:  # its dot no longer stands for them
            text, aside = self.formula.text, [*self.set_aside, *reasons]
            self.target = self.formula = Formula.parse(text, self.names, set_aside=aside)
            self.predictors = self.formula.inputs
        self.set_aside |= {name: "set aside: " + reason for name, reason in reasons.items()}
        if not self.predictors and not self.formula:
            why = [Message(" {!r} is {}.", *own) for own in sorted(self.set_aside.items())[:5]]
            why = why or [Message(" Check the `separator`.")]
            raise InputError(Message.joining(["No column is left to predict from.", *why]))
        if self._may_leak and (unused := [n for n in repeating if n not in self.predictors]):
            self._group_by(min(unused, key=lambda name: overview.columns[name].n_distinct))
        used = [name for name in self.explanatory if name not in self.text and self._may_leak]
        for name in used:
            if screening.may_leak(name, overview, name in repeating):
                self.notes.append(self._shared(name))

    def _shared(self, name: str) -> str:
        timed = self.scheme.kind == "time"
        share = "may share" if timed or self.has_test else "share"
        return (
            f"The held-out rows {share} values of {name!r} with the training rows. If new rows "
            "will have new ones, the quality is too high: add "
        ) + Message("{} in place of `time=`." if timed else "{}.", Option("groups", name))

    def _group_by(self, name: str) -> None:
        found = f"{name!r} looks like an identifier that repeats, so it is not a predictor"
        if self.scheme.kind == "time":
            self.notes.append(f"{found}. " + self._shared(name))
            return
        self.scheme = Scheme("groups", self.scheme.count, self.scheme.seed, name)
        mend = Message("Name another column with `groups=`.")
        if name not in self.spare:
            mend = Message("If new rows will have the same values, add {}.", Option("use", name))
        whole = ", and the rows of each value lie in one fold" * (self.scheme.count > 0)
        self.notes.append(f"{found}{whole}. " + mend)


def _scheme(named: dict[str, str], count: int, seed: int) -> Scheme:
    given = [role for role in ("groups", "cluster", "time") if role in named]
    if len(given) > 1 and ("time" in given or named["groups"] != named["cluster"]):
        both = Message("{} and {} would each decide", Option(given[0]), Option(given[-1]))
        raise InputError(both + " the folds, in different ways. Leave out one of them.")
    if not given:
        return Scheme("random", count, seed, by_content=True)
    return Scheme("time" if "time" in given else "groups", count, seed, named[given[0]])


def _whole_formula(text: str, target: str | int | None, names: list[str]) -> str:
    if target is not None and text.startswith("~"):
        return f"`{inputs.column(target, names)}` {text}"
    if target is not None and text.partition("~")[0].strip() != target:
        raise InputError(Message("`formula=` already names its outcome, so leave out `target=`."))
    return text
