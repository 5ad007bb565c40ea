"""Read input columns in ONNX as `Number` and `Factor` do in Python."""

import math
import re
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from ogive.data.values import EXACT
from ogive.errors import InputError
from ogive.export.graph import DOUBLE, INT64, STRING, Graph
from ogive.export.inputs import MICROSECONDS, TIMES, Columns, long_levels, value_codes
from ogive.export.spellings import SPACES, exact_spellings, foldings, loose_spellings
from ogive.features.groups import Grouping
from ogive.features.inputs import Factor
from ogive.parameters import Parameters


def input_types(model: Parameters) -> dict[str, int]:
    """The element type that each column has by default."""
    types = dict.fromkeys(Columns(model).numbers, DOUBLE)
    for factor in model.schema.factors:
        if factor.kind == "text" and factor.name in types:
            raise InputError(
                f"ONNX cannot express the column {factor.name!r} as both text and a number. "
                "Fit with a copy of it for one of the two."
            )
        types.setdefault(factor.name, STRING if factor.kind in ("text", "flag") else DOUBLE)
    return {name: types[name] for name in model.schema.inputs if name in types}


class Inputs(Columns):
    """`vectors` has each column's value and type. `stops` mark rows that Python cannot read."""

    def __init__(
        self, graph: Graph, model: Parameters, vectors: dict[str, tuple[str, int]]
    ) -> None:
        super().__init__(model)
        op, self.graph = graph.op, graph
        vectors = dict(vectors)
        for name, own in (self.factors | self.numbers).items():
            x, kind = vectors[name]
            for number in self.missing_numbers if kind == DOUBLE and own.kind not in TIMES else ():
                x = graph.nan_where(op("Equal", x, graph.constant(number)), x)
            vectors[name] = x, kind
        self.values = {name: graph.column(vectors[name][0]) for name in self.numbers}
        unfilled = (name for name in self.numbers if name not in self.optional)
        self.stops = [op("IsNaN", vectors[name][0]) for name in unfilled]
        self.codes = {}
        for name, factor in self.factors.items():
            vector, kind = vectors[name]
            self.codes[name] = (self._by_text if kind == STRING else self._by_value)(factor, vector)
        tests = [self._is(self.codes[name], len(own.levels)) for name, own in self.factors.items()]
        tests += [op("IsNaN", vectors[name][0]) for name in self.never_missing]
        self.groups = {own: self._group(own) for own in model.schema.groups}
        tests += [self._is(group, len(own.effects)) for own, group in self.groups.items()]
        self.unseen = reduce(partial(op, "Or"), tests) if tests else None
        if self.unseen and model.schema.unseen == "error":
            self.stops.append(self.unseen)

    def meanings(self) -> dict[str, Callable[..., str]]:
        op, constant = self.graph.op, self.graph.constant

        def number(name: str) -> str:
            x, fill = self.values[name], self.numbers[name].fill
            return x if fill is None else op("Where", op("IsNaN", x), constant(fill), x)

        def lookup(name: str, values: Any) -> str:
            table = self.factors[name].with_mean(values)[:, None]
            return op("Gather", constant(table), self.codes[name])

        return {
            "number": number,
            "missing": lambda name: self.graph.cast(op("IsNaN", self.values[name])),
            "lookup": lookup,
        }

    def _integer(self, value: Any) -> str:
        return self.graph.constant(value, np.int64)

    def _is(self, codes: str, code: int) -> str:
        return self.graph.op("Equal", codes, self._integer(code))

    def _by_value(self, factor: Factor, x: str) -> str:
        """By bisection, since skl2onnx allows no version of LabelEncoder that takes float64."""
        op, constant, integer = self.graph.op, self.graph.constant, self._integer
        if long := long_levels(factor):
            raise InputError(
                f"ONNX cannot express the level {min(long)} of the column {factor.name!r}, which "
                "float64 would round. Convert the column to text, and fit again."
            )
        if factor.kind in TIMES:
            x = op("Floor", op("Add", op("Mul", x, constant(MICROSECONDS)), constant(0.5)))
        elif factor.stored:  # Python stops at a code that has been rounded
            size = op("Abs", x)
            limits = op("Less", constant(EXACT), size), op("Less", size, constant(np.inf))
            self.stops.append(op("And", *limits))
        unseen = len(factor.levels)
        known = self._look_up(value_codes(factor) or {np.nan: unseen}, x, unseen)
        return op("Where", op("IsNaN", x), integer(factor.exact.get(None, unseen)), known)

    def _look_up(self, codes: dict[float, int], x: str, otherwise: int) -> str:
        op, keys = self.graph.op, sorted(codes)
        place = self.graph.bisect(keys, x)
        found = op("Equal", x, op("Gather", self.graph.constant(keys), place))
        known = op("Gather", self._integer([codes[key] for key in keys]), place)
        return op("Where", found, known, self._integer(otherwise))

    def _group(self, grouping: Grouping) -> str:
        op, codes = self.graph.op, [self.codes[factor.name] for factor in grouping.factors]
        if grouping.cells is None:
            return codes[0]
        radices = map(self._integer, grouping.radices)
        digits = map(partial(op, "Mul"), codes, radices, strict=True)
        key = self.graph.cast(reduce(partial(op, "Add"), digits))
        groups = {float(own): group for group, own in enumerate(grouping.keys.tolist())}
        return self._look_up(groups, key, len(groups))

    def _by_text(self, factor: Factor, text: str) -> str:
        op, unseen = self.graph.op, len(factor.levels)
        exact, loose = exact_spellings(factor), loose_spellings(factor)
        if factor.kind == "flag":
            keys = value_codes(factor).items()
            loose |= {spell(key): code for key, code in keys for spell in (str, "{:g}".format)}
        # The usual spellings are looked up, and only the rest meet the slower patterns.
        exact = loose | exact
        exact[""] = factor.exact.get(None, exact.get("", unseen))
        exact |= dict.fromkeys(self.missing_words, exact[""])
        codes = op(
            "LabelEncoder",
            text,
            domain="ai.onnx.ml",
            keys_strings=list(exact),
            values_int64s=list(exact.values()),
            default_int64=unseen,
        )
        if not loose:
            return codes
        rows = self.graph.vector(op("NonZero", self._is(codes, unseen)))
        found = self._loosely(op("Gather", text, rows), loose, unseen)
        return op("ScatterElements", codes, rows, found)

    def _loosely(self, text: str, spellings: dict[str, int], unseen: int) -> str:
        """n spellings stand in a square, so that 2√n patterns find a text's row and column."""
        op, patterns = self.graph.op, _patterns(list(spellings))
        side = math.isqrt(len(patterns) - 1) + 1
        lines = [(1 + k, patterns[k : k + side]) for k in range(0, len(patterns), side)]
        lines += [(k, patterns[k::side]) for k in range(1, side)]
        space, terms = f"[{_escaped(SPACES)}]*", []
        for place, line in lines:
            matches = op("RegexFullMatch", text, pattern=f"{space}(?:{'|'.join(line)}){space}")
            terms.append(op("Mul", self.graph.cast(matches, INT64), self._integer(place)))
        codes = self._integer([unseen, *spellings.values()])
        return op("Gather", codes, reduce(partial(op, "Add"), terms))


def _escaped(text: str) -> str:
    return "".join(own if own.isalnum() else f"\\x{{{ord(own):x}}}" for own in text)


def _patterns(spellings: list[str]) -> list[str]:
    """For each spelling, a regular expression for the texts that fold to it."""
    sources: dict[str, str] = {}
    for letter, result in foldings(spellings).items():
        sources[result] = sources.get(result, "") + letter
    long = sorted((own for own in sources if len(own) > 1), key=len, reverse=True)
    parts = re.compile("|".join([*map(re.escape, long), "."]), re.DOTALL)

    def pattern(part: str) -> str:
        if len(part) > 1:
            return f"(?:{''.join(map(pattern, part))}|[{_escaped(sources[part])}])"
        return f"[{_escaped(part + sources[part])}]" if part in sources else _escaped(part)

    return ["".join(map(pattern, parts.findall(spelling))) for spelling in spellings]
