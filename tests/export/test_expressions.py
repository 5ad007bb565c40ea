"""Every operation, alone and in random trees, gives NumPy's result for any operands."""

import os
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ogive.expressions import NUMPY, ONE, OPERATIONS, ZERO, constant, interpreter, leaves
from ogive.families import FAMILIES
from ogive.features.inputs import Factor, Number
from ogive.features.schema import Schema
from ogive.features.terms import Coded, Numeric
from ogive.model.model import Model

SEEDS = range(int(os.environ.get("OGIVE_SEEDS", "24")))
SIZES = [0.0, 1.0, 2.0, 3.0, 0.5, 0.1, 800.0, 1e-200, 1e200, 5e-324, 1.7e308, np.inf]
VALUES = [*SIZES, *(-size for size in SIZES[1:])]
A, B, C = (("number", name) for name in "abc")


def model_of(expressions, coef, kind="linear", classes=(), layers=(), offset=None, unseen="mean"):
    """On the numbers a, b and c, of which c may be missing, and the factor f."""
    factor = Factor("f", ("u", "v", None), (0.5, 0.3, 0.2), stored="text")
    terms = Numeric("x", ("x",) * len(expressions), tuple(expressions)), Coded(factor, True)
    used = {leaf[1] for own in (*expressions, offset or ZERO) for leaf in leaves(own)}
    numbers = [
        own for own in (Number("a"), Number("b"), Number("c", fill=0.25)) if own.name in used
    ]
    names = (*(number.name for number in numbers), "f")
    schema = Schema(len(names), names, terms, tuple(numbers), (factor,), offset, unseen)
    return Model(
        FAMILIES[kind, "identity" if kind == "linear" else "logit"],
        schema,
        coef,
        coef[:, -1] / 3,
        np.array(classes),
        0.3,
        layers,
    )


def finite_views(x):
    """Features that are always finite, and that tell all values apart, the two zeros included."""
    small = ("less", ("abs", x), constant(1e250))
    signs = ("less", x, ZERO), ("less", ("divide", ONE, x), ZERO)
    views = ("choose", small, x, constant(7)), *signs, ("equal", ("subtract", x, x), ZERO)
    return [("coalesce", view, constant(-3)) for view in views]


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_operation_on_all_pairs_of_operands(name, runtime):
    arity = OPERATIONS[name][0]
    # a × c also gives NaN and −0, which not every table can hold.
    rows = [(a, b, 1.0) for a, b in product(VALUES, VALUES if arity > 1 else [1.0])]
    rows += [(a, b, c) for b in VALUES for a, c in [(0.0, np.inf), (0.0, -1.0)]]
    frame = pd.DataFrame(rows, columns=list("abc")).assign(f="u")
    x = ("multiply", A, C)
    cases = [(x, B, C), (B, x, x)]
    if arity > 1:
        cases += [(x, constant(k), B) for k in (0, 1e-60, 0.5, 1 + 1e-9, 2, -3)] + [
            (constant(0), x, B)
        ]
    views = [view for case in cases for view in finite_views((name, *case[:arity]))]
    model = model_of(views, np.eye(len(views), len(views) + 2))
    inputs = {"constant": np.float64, "number": lambda column: frame[column].to_numpy()}
    with np.errstate(all="ignore"):
        expected = np.array(list(map(interpreter(NUMPY | inputs, bool), views))).T
    found = runtime.run(model, frame)[model.result_names].to_numpy(float)
    assert_allclose(found, expected, 1e-12, 1e-15)


def tree(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        lookup = ("lookup", "f", tuple(rng.choice([0, 1, -2.5], 3).tolist()))
        ends = A, B, C, ("missing", "c"), lookup, constant(rng.choice([0, 1, 2, -1, 0.5, 0.1]))
        return ends[rng.integers(len(ends))]
    name = str(rng.choice(list(OPERATIONS)))
    return (name, *(tree(rng, depth - 1) for _ in range(OPERATIONS[name][0])))


def generated(seed):
    rng = np.random.default_rng(seed)
    kinds = [("linear", 1), ("linear", 2), ("binomial", 1), ("multinomial", 3), ("ovr", 3)]
    kind, outputs = kinds[seed % len(kinds)]
    labels = [["a", "b'", "c"], [-1, 0, 5], [0.1, 1.5, 2.0], [False, True, True]]
    classes = labels[rng.integers(3 + (outputs == 1))][: (kind != "linear") * max(outputs, 2)]
    hidden = kind in ("binomial", "multinomial") and rng.random() < 0.5
    layers = ((rng.normal(size=(outputs, 2)), rng.normal(size=outputs)),) * hidden
    coef = rng.normal(size=(2 if hidden else outputs, 5))
    coef[:, rng.integers(4)] = 0
    options = {
        "offset": tree(rng, 1) if seed % 2 else None,
        "unseen": ["mean", "error"][seed % 3 < 1],
    }
    model = model_of(
        [tree(rng, rng.integers(1, 5)) for _ in range(3)], coef, kind, classes, layers, **options
    )
    odd = rng.choice([0, 1, -1, 2, -0.5, 800, -800, 1e-200, np.inf, -np.inf, np.nan], (24, 3))
    numbers = np.where(rng.random(odd.shape) < 0.3, odd, rng.uniform(0, 3, odd.shape))
    levels = rng.choice(np.array(["u", "v", " V", "", None, "w"]), len(numbers))
    return model, pd.DataFrame(numbers, columns=list("abc")).assign(f=levels)


def test_random_models(runtime):
    stops = [len(runtime.check(*generated(seed), key=("tree", seed))) for seed in SEEDS]
    assert 0.1 < np.mean(stops) / 24 < 0.8


def test_nesting_adds_to_the_size_and_does_not_multiply_it(runtime):
    def nested(depth):
        x = A
        for k in range(depth):
            x = [("power", x, B), ("sqrt", x), ("divide", ONE, x), ("choose", x, B, A)][k % 4]
        return model_of([x], np.ones((1, 3)))

    frame = pd.DataFrame({"a": [2.0, -1, 0], "b": [0.7, 0.7, -1], "c": 0.0, "f": "u"})
    assert runtime.check(nested(32), frame) == [1]
    if runtime.name != "onnx":
        assert len(nested(32).to_sql(runtime.name)) < 2.1 * len(nested(16).to_sql(runtime.name))
