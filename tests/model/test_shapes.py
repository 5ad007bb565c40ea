"""Shape functions and group effects, against a row-by-row evaluation from their definitions."""

import bisect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shaped_models import AGE, MAKERS, grouped, model, new_rows

import ogive
from ogive.features.shapes import FactorAxis, NumberAxis

pytestmark = pytest.mark.filterwarnings("ignore::ogive.UnseenLevelWarning")
ADDITIVE = [kind for kind in MAKERS if kind != "groups"]


def code_of(factor, value):
    level = None if pd.isna(value) else str(value).strip().lower()
    return factor.levels.index(level) if level in factor.levels else None


def basis(axis, value, shares):
    """A row's weight on each node."""
    nodes = np.eye(axis.size)
    if isinstance(axis, FactorAxis):
        code = code_of(axis.factor, value)
        return shares if code is None else nodes[axis.groups[code] if axis.groups else code]
    if np.isnan(value):
        return nodes[-1] if axis.missing else shares
    if value in axis.spikes:
        return nodes[len(axis.knots) + axis.steps + axis.spikes.index(value)]
    if axis.steps:
        return nodes[bisect.bisect_right(axis.knots, value)]
    return np.array([np.interp(value, axis.knots, own[: len(axis.knots)]) for own in nodes])


def by_definition(fitted, row):
    z = fitted.intercept.copy()
    for shape, span in fitted.schema.spans:
        joint, weights = shape.shares.reshape(shape.sizes[0], -1), 1.0
        for axis, shares in zip(shape.axes, [joint.sum(1), joint.sum(0)], strict=False):
            weights = np.kron(weights, basis(axis, row[axis.name], shares))
        z += fitted.coef[:, span] @ weights
    return z


@pytest.mark.parametrize("kind", ADDITIVE)
def test_shapes_follow_their_definition(kind, engine):
    rows = new_rows()
    z = model(kind).decision_function(rows).reshape(len(rows), -1)
    assert_allclose(z, [by_definition(model(kind), row) for _, row in rows.iterrows()], atol=1e-13)
    for i, row in enumerate(rows[:10].to_dict("records")):
        assert_allclose(model(kind).decision_function(row).ravel(), z[i], atol=1e-14)
    found = model(kind).contributions(rows)
    assert_allclose((found if kind != "classes" else found["a"]).sum(axis=1), z[:, 0], atol=1e-13)
    assert len(model(kind).predict(rows[:0])) == 0


def test_a_gap_that_training_never_had_is_reported():
    row = {"age": None, "debt": None, "region": "north", "shop": 1}
    with pytest.warns(ogive.UnseenLevelWarning, match=r"mean effect: 'debt' has \(missing\) ×1\."):
        model("curves").predict(row)


def test_group_effects_follow_their_definition():
    fitted, (by_region, by_both) = grouped()
    rows = new_rows().query("abs(age) < 100 and abs(debt) < 1 and shop != 9")
    expected = fitted.without_groups().decision_function(rows[["age", "shop"]])
    for i, row in enumerate(rows.itertuples()):
        region, shop = map(code_of, by_both.factors, (row.region, row.shop), strict=True)
        if region is not None:
            expected[i] += by_region.effects[region] @ [1, row.debt, shop == 1, shop == 2]
        if [region, shop] in (cells := by_both.cells.tolist()):
            expected[i] += by_both.effects[cells.index([region, shop])]
    assert_allclose(fitted.decision_function(rows), expected, atol=1e-14)
    with pytest.warns(ogive.UnseenLevelWarning, match="'region:shop' has 'north:7' ×1"):
        fitted.predict({"age": 1, "debt": 0, "region": "north", "shop": 7})
    with pytest.raises(ogive.InputError, match="A slope within region is infinite"):
        fitted.predict({"age": 1, "debt": np.inf, "region": "north", "shop": 1})


@pytest.mark.parametrize("kind", MAKERS)
def test_files_and_pickles_give_the_same_bits(kind, tmp_path):
    rows = new_rows().query("abs(age) < 100 and abs(debt) < 1") if kind == "groups" else new_rows()
    expected = model(kind).decision_function(rows)
    model(kind).save(tmp_path / "m.json")
    for copy in (ogive.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model(kind)))):
        assert_array_equal(copy.decision_function(rows), expected)
        assert copy.names == model(kind).names
        assert len(copy.names) == copy.coef.shape[1]


def test_labels_tell_nodes_apart():
    assert AGE.labels[3:] == ["80", "exactly -1", "exactly 45", "exactly 0", "(missing)"]
    close = NumberAxis("x", (1.0, 1.00000001, 2e6), steps=True)
    assert close.labels == ["< 1", "1 to < 1.00000001", "1.00000001 to < 2000000", "≥ 2000000"]


def test_views_are_centred_and_in_order_of_importance():
    views = model("classes").shapes()
    assert [view.importance for view in views] == sorted(v.importance for v in views)[::-1]
    for view in views:
        assert view.values.shape == (3, *map(len, view.labels)) == view.rates.shape
        assert_allclose((view.values * view.counts).reshape(3, -1).sum(axis=1), 0, atol=1e-11)
