"""Models with shapes and group effects, made by hand so that they have every kind of node."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import ogive
from ogive.families import FAMILIES
from ogive.features.inputs import Factor, Number
from ogive.features.schema import Schema
from ogive.features.shapes import FactorAxis, NumberAxis, Shape
from ogive.features.terms import Coded, Numeric
from ogive.model.grouping import GroupEffects, with_groups

REGION = Factor(
    "region", ("north", 'it\'s "e" {0}', "=west", None), (0.4, 0.3, 0.2, 0.1), stored="text"
)
SHOP = Factor("shop", ("1", "2", "7"), (0.5, 0.25, 0.25), True, "integer")
AGE = NumberAxis("age", (18.0, 30.1, 45.0, 80.0), spikes=(-1.0, 45.0, 0.0), missing=True)
DEBT = NumberAxis("debt", (-0.3, 0.1, 1e6))  # training had no gap in it
CURVES = [
    (AGE,),
    (DEBT, NumberAxis("age", (20.0, 40.0, 60.0), spikes=(-1.0,), missing=True)),
    (DEBT,),
    (FactorAxis(REGION),),
    (FactorAxis(SHOP, (1, 0, 1)), AGE),
    (FactorAxis(REGION, (0, 1, 1, 2)), FactorAxis(SHOP)),
    (DEBT, FactorAxis(REGION)),
]
BINS = [
    (replace(AGE, steps=True),),
    (replace(DEBT, steps=True),),
    (FactorAxis(REGION, (0, 1, 1, 2)),),
    (FactorAxis(SHOP),),
]
STEP_PAIR = (NumberAxis("age", (40.0,), True, missing=True), NumberAxis("debt", (0.0,), True))


def additive(axes, kind="binomial", link="logit", classes=("good", "bad"), seed=0):
    rng, outputs = np.random.default_rng(seed), len(classes) if len(classes) > 2 else 1
    shapes = []
    for own in axes:
        size = np.prod([axis.size for axis in own])
        counts = rng.multinomial(1000 - 10 * size, np.ones(size) / size) + 10.0
        totals = np.array([rng.permutation(1000)[:300]] * outputs)
        totals = [np.histogram(row, np.r_[0, counts.cumsum()])[0] * 1.0 for row in totals]
        shapes.append(Shape(own, counts, np.array(totals), rng.random((outputs, size)), 2.5))
    numbers, names = (Number("age"), Number("debt")), ("age", "debt", "region", "shop")
    schema = Schema(4, names, tuple(shapes), numbers, (REGION, SHOP))
    coef, intercept = rng.normal(size=(outputs, schema.width)) / 2, rng.normal(size=outputs)
    return ogive.Model(FAMILIES[kind, link], schema, coef, intercept, np.array(classes), target="y")


def grouped(absorbed=False):
    """y ~ age + shop + (1 + debt + shop | region) + (1 | region:shop)"""
    rng, order = np.random.default_rng(0), (2, 0, 1)
    age, debt = (Numeric(name, (name,), (("number", name),)) for name in ("age", "debt"))
    fixed = Schema(2, ("age", "shop"), (age, Coded(SHOP, True)), (Number("age"),), (SHOP,))
    family, coef = FAMILIES["binomial", "logit"], np.array([[0.02, 0.5, -0.7]])
    means = np.array([40.0, 0.25, 0.25])
    model = ogive.Model(family, fixed, coef, np.array([-1.0]), np.array([0, 1]), means=means)
    shop = replace(SHOP, levels=tuple(SHOP.levels[j] for j in order))
    slopes = Schema(2, ("debt", "shop"), (debt, Coded(shop, True)), (Number("debt"),), (shop,))
    cells = np.array([[2, 0], [0, 1], [0, 2], [3, 1], [1, 1]])
    groups = [
        GroupEffects("region", (REGION,), rng.normal(size=(4, 4)), slopes=slopes),
        GroupEffects("region:shop", (REGION, shop), rng.normal(size=5), cells, absorbed=absorbed),
    ]
    return with_groups(model, groups), groups


MAKERS = {
    "curves": lambda: additive(CURVES),
    "classes": lambda: additive(CURVES, "multinomial", classes=("a", "b", "c")),
    "linear": lambda: additive([*CURVES[:2], *BINS[2:], STEP_PAIR], "linear", "identity", ()),
    "bins": lambda: additive(BINS),
    "groups": lambda: grouped()[0],
}


@cache
def model(kind):
    return MAKERS[kind]()


def new_rows(n=60, seed=1):
    """Knots and their neighbours, spikes, gaps, far values, and new levels."""
    rng = np.random.default_rng(seed)
    ages = [18, 30.1, np.nextafter(30.1, 0), 45, np.nextafter(45, 99), 80, -1, 0, -0.0, 1e-300]
    ages += [-5, 1e300, np.nan, np.inf, -np.inf, 40, 20, 60, 25.5, 33.25, 51, 77.7]
    debts = [-0.3, 0.1, np.nextafter(0.1, 0), 0, -0.2, 0.05, 3e5, 1e6, 2e6, -9, np.nan, 1e-320]
    regions = np.array([*REGION.levels, "moon", " NORTH", "north"], object)
    columns = {"age": ages, "debt": debts, "region": regions, "shop": [1, 2, 7, 1, 2, 7, 9]}
    return pd.DataFrame({name: rng.permutation(np.resize(v, n)) for name, v in columns.items()})


def ordinal(link="logit", cuts=(-2.0, 0.5, 0.6, 3.0)):
    family = FAMILIES["ordinal", link].with_parameters({"cuts": cuts})
    classes, means = np.array([f"level {k}" for k in range(len(cuts) + 1)][::-1]), np.zeros(1)
    return ogive.Model(
        family, Schema(1, ("z",)), np.ones((1, 1)), np.zeros(1), classes, means=means
    )
