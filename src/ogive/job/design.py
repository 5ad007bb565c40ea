"""The columns that say how the rows were sampled: clusters, strata and a subpopulation."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from ogive.data.records import SECOND_GROUP, Records
from ogive.errors import InputError, Message
from ogive.inference.options import with_groupings
from ogive.job import inputs
from ogive.job.options import Options


@dataclass(frozen=True)
class Design:
    clusters: tuple[str, ...] = ()
    strata: str | None = None
    subpopulation: inputs.Target | None = None
    is_survey: bool = False
    by: tuple[str, ...] = ()  # each of whose groups has a fit of its own
    within: tuple[str, ...] = ()  # whose subgroups have effects of their own

    @classmethod
    def of(cls, options: Options, names: list[str]) -> Design:
        clusters = tuple(inputs.columns(options.cluster, names))
        strata = None if options.strata is None else inputs.column(options.strata, names)
        inside = None
        if options.subpopulation is not None:
            inside = inputs.Target(str(options.subpopulation), names, "subpopulation")
        if len(clusters) > (1 if strata or inside else 2):
            raise InputError(
                Message("`cluster` takes up to two columns, or one in a survey. ")
                + "If the groups of one lie within those of another, give only the larger groups."
            )
        has_design = bool(clusters or strata or inside) or options.cov == "survey"
        is_survey = has_design and options.weight_type == "sampling"
        by, within = (tuple(inputs.columns(own, names)) for own in (options.by, options.within))
        return cls(clusters, strata, inside, is_survey, by, within)

    @property
    def labels(self) -> list[str]:
        """The columns whose values are only names."""
        return [*self.clusters, *filter(None, [self.strata])]

    @property
    def columns(self) -> list[str]:
        tested = self.subpopulation.columns if self.subpopulation else []
        return [*self.labels, *self.by, *self.within, *tested]

    @property
    def uses(self) -> dict[str, str]:
        """Of the columns that are not predictors. Those in a test, such as age > 60, still are."""
        uses = dict.fromkeys(self.clusters, "the clusters")
        uses |= dict.fromkeys(self.by, "a fit for each")
        if self.subpopulation and self.subpopulation.formula is None:
            uses[self.subpopulation.name] = "the subpopulation"
        return uses

    def added_to(self, given: Records, predictors: Collection[str]) -> Records:
        """Its X is a table that has these columns.

        Each goes by its name, for messages, unless it is among the `predictors`: without a formula,
        a column that is named for another use is taken out of X.
        """
        table = given.X

        def source(name: str) -> Any:
            return table.levels(name) if name in predictors else name

        first, second = (*map(source, self.clusters), None, None)[:2]
        labels = None if second is None else {SECOND_GROUP: second}
        inside = self.subpopulation and self.subpopulation.read(table)
        given = replace(given, group=first, labels=labels)
        if self.by:
            from ogive.inference.batched.groups import with_by

            given = with_by(given, self.by, table)
        return with_groupings(given, self.strata and source(self.strata), inside)
