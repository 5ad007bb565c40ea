"""Turn one fit's estimates into a block of rows for each variable."""

import re
from collections.abc import Collection
from functools import cached_property

import numpy as np

from ogive.errors import InputError, Message, listed
from ogive.features.smooths import SmoothTerm
from ogive.features.terms import Coded, Numeric, Part, Term, inputs_of, variables_of
from ogive.inference import ratios
from ogive.inference.curves import curve_of, spelled
from ogive.inference.effects.inputs import Inputs
from ogive.inference.fitted import Fitted
from ogive.inference.pooling.fitted import smooth_tests
from ogive.inference.regression import Regression
from ogive.publication.blocks import Block, Choices, Effect, Entry, Level
from ogive.publication.counts import level_counts
from ogive.types import Array

_NUMBERS = "estimate", "ci_low", "ci_high", "p_value"  # the columns that make an `Effect`
_QUANTILES = [1, 2, 3, 4]  # of a curve's usual values: all but the outermost


def parts_of(term: Term) -> tuple[Part, ...]:
    return ratios.parts_of(term) or (Part(term.name),)


def curve_terms(fit: Regression, column: str) -> list[tuple[Term, slice]]:
    """Those that are functions of this number alone."""
    spans = fit.estimates.model.schema.of_kind(Numeric)
    return [
        (term, span)
        for term, span in spans
        if inputs_of(term) == [column] and term.name != f"{column}[missing]"
    ]


def usual_values(fit: Regression) -> dict[str, list[float]]:
    """For each curve: the median, and then the quartiles and the outer deciles."""
    model, found = fit.estimates.model, {}
    for name in ratios.curved_columns(model.schema):
        if curve_terms(fit, name) and (own := curve_of(model, name, fit.fitted.problem.sample)):
            values = own.values[_QUANTILES] if len(own.values) > len(_QUANTILES) + 1 else own.values
            found[name] = [float(own.reference), *values.tolist()]
    return found


class Reading:
    """Turns a fit's estimates into blocks."""

    def __init__(self, fit: Regression, choices: Choices) -> None:
        self.fit, self.choices, self.fitted = fit, choices, fit.fitted
        self.estimates, self.schema = fit.estimates, fit.estimates.model.schema
        self.columns = fit.every_estimate(choices.ci, choices.level)
        self.profiles = fit.is_profiled(choices.ci)
        # (outcomes, features): each coefficient's place among the estimates
        places = np.arange(len(self.estimates.estimate)).reshape(-1, len(self.estimates.terms))
        self.places = places[:, places.shape[1] - self.schema.width :]
        self.are_ratios = ratios.are_ratios(self.schema)
        self.is_known = ~(np.isnan(self.estimates.estimate) | self.estimates.arbitrary)

    def blocks(self) -> dict[tuple[str, ...], Block]:
        """By their variables, in sorted order so that a:b is b:a."""
        curves = self._curves()
        found: dict[tuple[str, ...], Block] = {}
        counted: list[tuple[Term, Block]] = []
        for term, span in self.schema.spans:
            labels = [curves[term.name]] if term.name in curves else variables_of(term)
            key = tuple(sorted(labels))
            if key in found or not is_shown(term, labels, self.choices.show):
                continue
            if term.name in curves:
                found[key] = self._curve(curves[term.name])
            elif isinstance(term, SmoothTerm):
                found[key] = self._smooth(term)
            elif self._has_levels(term):
                counted.append((term, found.setdefault(key, self._factor(term, span))))
            else:
                found[key] = self._coefficients(term, span)
            if term.name not in curves and any(own.curve for own in self._partners(term)):
                self._beside_curves(term, found[key])
        counts = level_counts(self.fit, [term for term, _ in counted])
        for (_, block), own in zip(counted, counts, strict=True):
            for entry, tally in zip(block.entries.values(), own, strict=True):
                entry.count = tally
        return found

    def _curves(self) -> dict[str, str]:
        """The column of each term that is shown at values. Bands keep their own rows."""
        curved, found = ratios.curved_columns(self.schema), dict[str, str]()
        for name in self.choices.at:
            terms = [term for term, _ in curve_terms(self.fit, name)]
            if name in curved or any(parts_of(own)[0].reference is None for own in terms):
                found |= dict.fromkeys((own.name for own in terms), name)
        return found

    @cached_property
    def _binary(self) -> set[str]:
        names = {term.name for term, _ in self.schema.spans}.intersection(self.schema.inputs)
        inputs = Inputs(self.fitted)
        return inputs.binary(names.intersection(inputs.numbers).difference(self.choices.per))

    def _has_levels(self, term: Term) -> bool:
        first, *others = parts_of(term)
        if first.reference is not None:
            return not others
        is_number = isinstance(term, Numeric) and term.expressions == (("number", term.name),)
        return is_number and term.name in self._binary

    # The kinds of block

    def _factor(self, term: Term, span: slice) -> Block:
        (part,), rows = parts_of(term), self.places[:, span]
        levels = [("1",)] if part.reference is None else _levels(term)
        block = Block((part.label,), [term.name], held=self._conditions(term))
        block.entries[(part.reference or "0",)] = Entry(None)
        if part.full:  # with no intercept every level has a coefficient, so take differences
            unit, levels = np.eye(len(self.is_known)), levels[1:]
            contrasts = unit[rows[:, 1:]] - unit[rows[:, :1]]
            effects = self._contrasted(contrasts)
            block.p_value = self._wald(contrasts.reshape(-1, len(unit)))
        else:
            effects, block.p_value = self._effects(rows), self._test(term, span)
        block.entries |= {level: Entry(own) for level, own in zip(levels, effects, strict=True)}
        return block

    def _coefficients(self, term: Term, span: slice) -> Block:
        """A number, an interaction, or a factor with contrasts of its own."""
        parts, held = parts_of(term), self._conditions(term)
        block = Block(tuple(own.label for own in parts), [term.name], held=held)
        block.p_value = self._test(term, span)
        if not self.are_ratios[span].all():
            return block  # one by one, its coefficients compare nothing
        unit = np.prod([self.choices.per.get(own.label, 1.0) for own in parts])
        for level, row in zip(_levels(term), self.places[:, span].T, strict=True):
            is_indicator = len(parts) == 1 and level != (None,)  # of a missing value
            block.entries[level] = Entry(
                self._effects(row[:, None], 1 if is_indicator else unit)[0]
            )
        return block

    def _curve(self, column: str) -> Block:
        reference, *values = self.choices.at[column]
        estimates, spans = self.estimates, curve_terms(self.fit, column)
        curve = curve_of(
            estimates.model, column, self.fitted.problem.sample, at=[reference, *values]
        )
        block = Block((column,), [term.name for term, _ in spans], is_curve=True)
        if curve is None:
            return block
        if not np.isfinite(curve.contrasts).all():
            template = "The terms of {!r} have no value at some of {}. Choose others with `at`."
            raise InputError(
                Message(template, column, listed(f"{x:g}" for x in (reference, *values)))
            )
        contrasts = np.zeros((len(self.places), len(values), len(self.is_known)))
        for own, rows in zip(contrasts, self.places, strict=True):
            own[:, rows[curve.places]] = curve.contrasts
        entries = [Entry(None), *map(Entry, self._contrasted(contrasts))]
        for x, entry in sorted(zip([reference, *values], entries, strict=True), key=lambda p: p[0]):
            block.entries[(spelled(curve.number, x).removeprefix(f"{column} = "),)] = entry
        block.held = curve.held
        smooth = [term for term, _ in spans if isinstance(term, SmoothTerm)]
        if smooth and len(spans) == 1:
            block.p_value = self._smooth(smooth[0]).p_value
        elif not (smooth or curve.held):  # a test of its own terms would hold the others at 0
            block.p_value = self._test(spans[0][0], np.r_[tuple(span for _, span in spans)])
        return block

    def _smooth(self, term: SmoothTerm) -> Block:
        """A surface, or a curve for each level, has no few numbers to stand for it."""
        block, tests = Block((term.name,), [term.name]), smooth_tests(self.fitted)
        if term.name in tests:
            block.p_value = tests[term.name].p_value
        for level in term.basis.levels:
            p_value = tests[f"{term.name}[{level}]"].p_value
            block.entries[(level,)] = Entry([Effect(np.nan, np.nan, np.nan, p_value)], is_test=True)
        return block

    @cached_property
    def _interactions(self) -> list[tuple[Term, frozenset[str]]]:
        return [(term, own) for term, _ in self.schema.spans if len(own := variables_of(term)) > 1]

    def _partners(self, term: Term) -> list[Part]:
        """The other variables of the interactions that contain it."""
        own = variables_of(term)
        larger = (other for other, variables in self._interactions if own < variables)
        parts = {part.label: part for other in larger for part in parts_of(other)}
        return [part for label, part in parts.items() if label not in own]

    def _conditions(self, term: Term) -> list[str]:
        return list(map(_held_at, self._partners(term)))

    def _beside_curves(self, term: Term, block: Block) -> None:
        """A coefficient is for where a curve's columns are all 0, which may be nowhere.

        So a factor's levels are compared at each curve's reference, and other terms not at all.
        """
        partners, at = self._partners(term), self.choices.at
        entries = [own for own in block.entries.values() if own.effects]
        curves = [name for own in partners if own.curve for name in own.inputs]
        factors = [own for own in partners if own.reference is not None]
        numbers, block.p_value = (
            np.full((len(_NUMBERS), len(self.places), len(entries)), np.nan),
            None,
        )
        is_plain = all(own.curve or own in factors for own in partners) and at.keys() >= {*curves}
        if isinstance(term, Coded) and is_plain:
            held = {name: at[name][0] for name in curves}
            found = self.fit.margins(
                term.name, at=held, scale="conditional", level=self.choices.level
            )
            numbers = np.array([np.asarray(found[own]) for own in _NUMBERS]).reshape(numbers.shape)
            named = (own for own in self.schema.numbers if own.name in held)
            block.held = [*(spelled(own, held[own.name]) for own in named), *map(_held_at, factors)]
        else:
            block.held = []
        for entry, level in zip(entries, numbers.T.tolist(), strict=True):
            entry.effects = [Effect(*own) for own in level]

    # Numbers

    def _effects(self, rows: Array, unit: float = 1.0) -> list[list[Effect]]:
        """From the places of some estimates, as (outcomes, levels)."""
        values = np.array([np.asarray(self.columns[name])[rows] for name in _NUMBERS])
        values[:3] *= unit
        return self._scaled(np.where(self.is_known[rows], values, np.nan))

    def _contrasted(self, contrasts: Array) -> list[list[Effect]]:
        """From (outcomes, levels, estimates). Their intervals are Wald's."""
        values, errors, df = self.fitted.combined(contrasts.reshape(-1, contrasts.shape[-1]))
        tests = self.estimates.tests(values, errors, self.choices.level, df)
        found = np.array([tests[name] for name in _NUMBERS])
        return self._scaled(found.reshape(-1, *contrasts.shape[:2]))

    def _scaled(self, values: Array) -> list[list[Effect]]:
        if self.estimates.model.family.ratio:
            with np.errstate(over="ignore"):
                values[:3] = np.exp(values[:3])
        return [[Effect(*own) for own in level] for level in values.T.tolist()]

    def _test(self, term: Term, span: slice | Array) -> float | None:
        """It is of the same kind as the intervals, so that the two never disagree."""
        rows = self.places[:, span].ravel()
        rows = rows[~np.isnan(self.estimates.estimate[rows])]
        if not self.choices.tests:
            return None
        if self.profiles and len(rows):
            return self.fitted.without(term, span).p_value  # type: ignore[arg-type]
        if len(rows) == 1 and self.is_known[rows[0]]:
            return float(self.columns["p_value"][rows[0]])
        contrasts = np.zeros((len(rows), len(self.is_known)))
        contrasts[range(len(rows)), rows] = 1
        return self._wald(contrasts)

    def _wald(self, contrasts: Array) -> float:
        if not len(contrasts) or self.estimates.undetermined(contrasts).any():
            return np.nan
        if self.fitted.profiles_by_default and not self.profiles:  # its own test is not Wald's
            return Fitted.joint_test(self.fitted, contrasts).p_value
        return self.fitted.joint_test(contrasts).p_value


def is_shown(term: Term, labels: Collection[str], show: Collection[str] | None) -> bool:
    """A term is asked for by its name, or by all its variables or columns."""
    if show is None or term.name in show:
        return True
    return any(set(own) <= set(show) for own in (labels, inputs_of(term)))


def _held_at(part: Part) -> str:
    if part.reference is not None:
        return f"{part.label} = {part.reference!r}"
    if part.contrasts != "treatment":
        return f"{part.label} averaged over its levels"
    return f"{part.label} = 0"


def _levels(term: Term) -> list[Level]:
    """What each coefficient's name has in brackets, for each of the term's variables."""
    if isinstance(term, Coded):
        return [(label,) for label in term.factor.labels[term.reference :]]
    pieces = (re.escape(own.label) + r"(?:\[(.*)\])?" for own in parts_of(term))
    pattern = re.compile(":".join(pieces), re.DOTALL)
    return [found.groups() if (found := pattern.fullmatch(n)) else (n,) for n in term.names]
