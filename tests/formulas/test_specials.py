"""How smooths, random effects, strata and absorbed effects are read."""

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive.data.frames import as_table
from ogive.features.formula import SPECIAL_KINDS, Formula

COLUMNS = ["y", "x", "z", "a", "b", "c"]


def read(text):
    return Formula.parse(text, COLUMNS, allow=SPECIAL_KINDS)


def terms(formula):
    return [":".join(node.text for node in term) for term in formula.terms]


def test_smooths():
    formula = read("y ~ s(log(x), k=20, bs='cr') + a + mgcv::te(x, z, k=c(4, 6)) + s(z, by=a)")
    assert terms(formula) == ["a"]
    assert [(own.label, own.k, own.basis) for own in formula.smooths] == [
        ("s(log(x))", (20,), "cr"),
        ("te(x, z)", (4, 6), "cr"),
        ("s(z, by=a)", (10,), "tp"),
    ]
    assert formula.inputs == ["a", "x", "z"]


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("a", [("a",)]),
        ("factor(a)", [("a",)]),
        ("a:b", [("a", "b")]),
        ("a^b", [("a", "b")]),
        ("interaction(a, b)", [("a", "b")]),
        ("a + b + a", [("a",), ("b",)]),
        ("a/b/c", [("a",), ("a", "b"), ("a", "b", "c")]),
        ("a*b", [("a",), ("b",), ("a", "b")]),
    ],
)
def test_groups(text, groups):
    assert [term.group for term in read(f"y ~ x + (1 | {text})").random] == groups
    assert list(read(f"y ~ x | {text}").absorbed) == groups


def test_random_slopes():
    formula = read("y ~ (x | a) + (0 + z || b) + (1 | c)")
    assert formula.intercept
    assert [(terms(t.effects), t.effects.intercept, t.correlated) for t in formula.random] == [
        (["x"], True, True),
        (["z"], False, False),
        ([], True, True),
    ]
    assert formula.categorical == ("a", "b", "c")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (". + s(x, by=a) + strata(b, c)", ["z", "a"]),
        (". + (1 + x | a/b)", ["x", "z", "c"]),
        (". | a + b", ["x", "z", "c"]),
    ],
)
def test_a_dot_leaves_out_what_is_smoothed_or_names_groups(text, expected):
    assert terms(read(f"y ~ {text}")) == expected


def test_a_bar_inside_a_function_is_a_logical_or():
    formula = read("y ~ I(a | b) + ifelse((a || c), x, 0)")
    assert not formula.special_kinds
    assert formula.variables[0].children[0].function == "|"


def test_rows_that_lack_their_columns_are_counted():
    frame = pd.DataFrame(np.where(np.eye(6), np.nan, 1.0), columns=COLUMNS)
    gaps = read("y ~ s(x) + (z | a) + strata(b) | c").gaps(as_table(frame))
    assert {name: rows.argmax() for name, rows in gaps} == {"x": 1, "z": 2, "a": 3, "b": 4, "c": 5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s(x):a", r"s\(x\) cannot interact"),
        ("x * (1 | a)", "cannot interact"),
        ("log(s(x))", "term of its own"),
        ("s(x, z)", r"te\(a, b\) for a surface"),
        ("te(x, x)", "two different"),
        ("s(x, m=1)", "argument 'm'"),
        ("s(x, fx=TRUE)", "argument 'fx'"),
        ("s(x, bs='cc')", "bs can only be"),
        ("s(a, bs='re')", r"\(1 \| g\)"),
        ("s(x, k=2)", "whole number from 3"),
        ("s(x, k=z)", "whole number from 3"),
        ("te(x, z, k=30)", "limit"),
        ("s(x) + s(x, k=5)", "twice"),
        ("ti(x, z)", r"te\(a, b\)"),
        ("s(y)", "is the outcome"),
        ("(0 | a)", "before the bar"),
        ("(s(x) | a)", "before the bar"),
        ("(1 | log(a))", "cannot name groups"),
        ("x | a | b", "just one"),
        ("x | a > 1", r"I\(a \| b\)"),
        ("strata(a, sep='-')", "only the columns"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(ogive.InputError, match=message):
        read(f"y ~ {text}")


@pytest.mark.parametrize("term", ["+ s(z)", "+ (1 | a)", "+ strata(a)", "| a"])
def test_an_estimator_refuses_them_by_name(term):
    frame = pd.DataFrame(np.eye(6), columns=COLUMNS)
    with pytest.raises(ogive.InputError) as caught:
        ogive.LogisticRegression(formula=f"y ~ x {term}").fit(frame)
    assert f"The formula has {term.removeprefix('+ ')}, but" in str(caught.value)
