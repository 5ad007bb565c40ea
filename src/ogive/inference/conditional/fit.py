"""`ogive.logistic` for a formula with strata()."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import xlogy

from ogive.checks import require_choice
from ogive.data.batch import Batch
from ogive.data.blocks.dense import DenseBlock
from ogive.data.sources.source import MemorySource, spread_rows
from ogive.data.values import level_name
from ogive.errors import InputError, Message, listed
from ogive.families import CONDITIONAL, LOGIT
from ogive.fitting.problem import Problem
from ogive.fitting.room import require_values
from ogive.inference.aliasing import NullSpace
from ogive.inference.conditional.members import Members, in_memory, members_of
from ogive.inference.conditional.objective import ConditionalObjective
from ogive.inference.conditional.sets import Panel, panels_of, within_sets
from ogive.inference.nuisance.analysis import NuisanceAnalysis
from ogive.inference.nuisance.fitted import NuisanceFit, check_options, require_few_columns
from ogive.inference.regression import Regression
from ogive.inference.request import Request
from ogive.inference.sandwich import Meat, Sandwich, Scores
from ogive.model.model import Model
from ogive.objective.objective import Objective
from ogive.types import Array

_NAME = "a conditional model"
_FREQUENCIES = (
    "A row's frequency repeats it within its own set. To repeat a whole set, give each copy its "
    "own label."
)
_PREDICTIONS = (
    "There is no intercept. A prediction is a log-odds that only compares the rows of one set."
)


def fit(request: Request) -> Regression:
    names = _check(request)
    problem = in_memory(request.problem())
    if problem.outputs > 1:
        classes = problem.targets.classes
        raise InputError(
            f"strata() needs an outcome of cases and controls, and this one has {len(classes):,} "
            f"classes: {listed(classes)}. Merge them into two."
        )
    require_few_columns(problem)
    members = members_of(problem, names, request.weight_type)
    width = problem.source.width
    panels = panels_of(members.sets, members.is_case, members.rows, width)
    if not panels:
        raise InputError(
            f"No set of {listed(names)} has both a case and a control, so there is nothing to "
            "compare. Give strata() the column that is the same for a case and its controls."
        )
    size = sum(panel.rows.size for panel in panels)
    shape = f"A conditional fit of {width - 1:,} features to {size:,} rows"
    require_values(size * width, shape, "Group rare levels.")
    return Regression(
        ConditionalFit(ConditionalAnalysis(problem, members, panels), request), request
    )


def _check(request: Request) -> tuple[str, ...]:
    """Returns the columns that make the sets."""
    formula, link = request.formula, request.settings.link
    assert formula is not None
    formula.refuse_all_but(["strata"], _NAME)
    if not request.family.has_classes:
        raise InputError(
            "strata() is for a logistic model. For a linear one, absorb the sets, as in "
            f"y ~ x | {':'.join(formula.strata)}."
        )
    if link != LOGIT.link:
        text = "Only the logit link can condition the sets away, and not {}. Leave out `link`."
        raise InputError(Message(text, link))
    check_options(request, _NAME)
    if request.design and not request.design.has_clusters:
        raise InputError(
            "A survey samples matched sets whole, and not their rows. "
            + Message("Give `cluster=`, with the sets or the units that hold them.")
        )
    return formula.strata


def _without_set_columns(problem: Problem) -> Problem:
    """A copy whose model asks new rows for the columns of its terms alone."""
    own, encoding = copy(problem), problem.settings.encoding
    assert encoding.formula is not None
    formula = replace(encoding.formula, strata=())
    own.settings = replace(problem.settings, encoding=replace(encoding, formula=formula))
    needed, schema = set(formula.inputs), problem.schema
    if kept := [j for j, name in enumerate(schema.inputs) if name in needed]:
        names = tuple(schema.inputs[j] for j in kept)
        own.schema = replace(schema, n_inputs=len(names), input_names=names)
        if (profile := problem.profile) is not None:
            quantiles, missing = profile.quantiles[:, kept], profile.missing[kept]
            own.profile = replace(profile, quantiles=quantiles, missing=missing)
    return own


class ConditionalAnalysis(NuisanceAnalysis):
    """Its problem has the rows as they were given, and as its source their differences."""

    separated = (
        "Within the sets, cases and controls are separated by {}, so no finite estimates exist. "
        "Merge or drop what separates them."
    )

    def __init__(self, problem: Problem, members: Members, panels: list[Panel]) -> None:
        assert isinstance(problem.source, MemorySource)
        self.members, self.panels, self.classes_given = members, panels, problem.targets.classes
        self.sets = np.concatenate([panel.sets for panel in panels])
        self.given, within = problem.source.batch, _without_set_columns(problem)
        within.family = CONDITIONAL
        within.source = MemorySource(within_sets(self.given, panels))
        super().__init__(within)

    def objective_of(self, plain: Objective) -> ConditionalObjective:
        self.own = ConditionalObjective(
            **vars(plain), panels=self.panels, weight=self.members.weight
        )
        return self.own

    def _model(self) -> Model:
        model = replace(super()._model(), classes=np.empty(0))
        model.about["method"] = "Conditional logistic regression"
        return model

    def _statistics(self) -> dict[str, float]:
        n = sum(panel.sizes.sum() for panel in self.panels)
        cases = sum(np.where(p.signs > 0, p.chosen, p.sizes - p.chosen).sum() for p in self.panels)
        null = self.own.evaluate(self.own.origin).value
        found = self.goodness(n, null, 0)
        # As in R's survival, the sample size of the BIC is the number of cases.
        found["bic"] = float(2 * self.loss + np.log(cases) * found["df_model"])
        return found | {"events": float(cases), "sets": float(len(self.sets))}

    def _meat(self, cov: str, n: float, design: Any) -> Meat:
        """The sets are what is independent, so each has one score."""
        clusters, root = self.members.clusters, self.fisher_root[1:]
        scores = DenseBlock(self.own.scores(self.theta) @ root, np.zeros(len(root)), 0.0, False)
        group = None if clusters is None else clusters[:, self.sets]
        source = MemorySource(Batch(scores, None, group=group))
        kind = Sandwich(cov, len(self.sets), len(root) + bool(design), design)
        return kind.meat(Scores(source, lambda tile: tile.block.dense()[:, 1:]))

    def _why_aliased(self, aliased: Array, null: NullSpace) -> dict[str, Array]:
        """A column that no set varies in moves no comparison, so predictions can do without it."""
        assert self.aliasing is not None
        is_constant = self.aliasing.size[self.aliasing.aliased] == 0
        null.noise[is_constant] = np.inf
        constant = np.zeros(len(aliased), bool)
        constant[self.problem.schema.order[self.aliasing.aliased[is_constant] - 1]] = True
        reasons = {
            "the column is constant within each set that is used": constant,
            "within sets the column is a combination of earlier ones (aliased)": aliased
            & ~constant,
        }
        return {why: own for why, own in reasons.items() if own.any()}


class ConditionalFit(NuisanceFit):
    name = _NAME
    refusals = {  # noqa: RUF012
        "margins": "A conditional model has no intercepts, so it has no risks to average. Use "
        "margins(scale='odds_ratio'), or a mixed model with (1 | set)."
    }
    analysis: ConditionalAnalysis

    def __init__(self, analysis: ConditionalAnalysis, request: Request) -> None:
        super().__init__(analysis, request)
        assert request.formula is not None
        names, members, estimates = request.formula.strata, analysis.members, self.estimates
        self.likelihood = f"the likelihood conditional on {', '.join(sorted(names))}"
        self.other_terms = (f"strata({', '.join(sorted(names))})",)
        estimates.facts[:0] = [("Sets", f"{len(analysis.sets):,}"), ("Cases", self._cases())]
        sizes = np.bincount(members.sets)
        if idle := np.count_nonzero(sizes) - len(analysis.sets):
            lost = len(members.sets) - estimates.statistics["n"]
            estimates.notes.append(
                f"{idle:,} of {np.count_nonzero(sizes):,} sets, with {lost:,.0f} observations, "
                "have no case or no control. They tell nothing, and were left out."
            )
        estimates.statistics["sets_dropped"] = float(idle)
        estimates.notes += [_FREQUENCIES] * (request.weight_type == "frequency") + [_PREDICTIONS]

    def _cases(self) -> str:
        count = f"{self.estimates.statistics['events']:,.0f}"
        if self.problem.dataset.reader.shares:
            return count
        label = level_name(self.analysis.classes_given[1])
        return f"{count}, where {self.model.target or 'y'} is {label!r}"

    def _used(self) -> Array:
        members = self.analysis.members
        flags = np.zeros(len(members.row_sets), bool)
        flags[members.rows] = True
        return flags & np.isin(members.row_sets, self.analysis.sets)

    @property
    def rows(self) -> Array:
        return super().rows[self._used()]

    def design_sample(self, size: int) -> Batch:
        """Differences between rows of one set."""
        used, given = np.flatnonzero(self._used()), self.analysis.given
        _, first, sets = np.unique(self.analysis.members.row_sets[used], True, True)
        some = spread_rows(len(used), size)
        own, base = given.rows(used[some]), given.rows(used[first[sets[some]]])
        x = (own.block.dense() - base.block.dense())[:, 1:]
        offset = None if own.offset is None else own.offset - base.offset
        return Batch(DenseBlock(x, np.zeros(x.shape[1]), 0.0, False), None, None, offset)

    def residuals(self, kind: str) -> Array:
        """Against each row's chance of being a case, given how many cases its set has."""
        require_choice("kind", kind, ("deviance", "pearson", "response"))
        analysis, used = self.analysis, self._used()
        chance = np.zeros(len(used))
        for panel in analysis.panels:
            found = analysis.own.chances(panel, analysis.theta).residuals
            chosen, real = panel.before(panel.chosen), panel.before(panel.sizes)
            of_case = found * panel.signs + (chosen == (panel.signs > 0))
            chance[panel.rows[real]] = of_case[real].clip(0, 1)
        y = self.problem.targets.encode(self.problem.sample)[0][used] * 1.0
        chance, size = chance[used], np.broadcast_to(analysis.members.sizes, len(used))[used]
        if kind == "response":
            return y - chance
        if kind == "pearson":
            return np.where(y == chance, 0, (y - chance) * np.sqrt(size / (chance * (1 - chance))))
        # Cox's model's, whose squares add up to the deviance where each set has one case.
        excess = xlogy(y, y) - xlogy(y, chance) - (y - chance)
        return np.sign(y - chance) * np.sqrt(2 * size * np.maximum(excess, 0))
