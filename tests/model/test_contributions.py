"""Contributions add up to the linear predictor and average zero, and reasons are the largest."""

from dataclasses import replace
from functools import cache

import models
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import shaped_models
from numpy.testing import assert_allclose, assert_array_equal

import ogive
from ogive import LogisticRegression

pytestmark = pytest.mark.filterwarnings(
    "ignore::ogive.UnseenLevelWarning", "ignore::ogive.DriftWarning"
)


@cache
def loans(n=300):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "year": rng.integers(2010, 2025, n) * 1.0,
            "debt": rng.gamma(2, size=n),
            "home": rng.choice(["own", "rent", "other"], n),
            "sex": rng.choice(["f", "m"], n),
            "note": [" ".join(rng.choice(list("abcdef"), 3) + "word") for _ in range(n)],
        },
        index=np.arange(n)[::-1],
    )
    z = (data.year - 2017) * (data.debt - 2) / 5 + (data.home == "rent") * data.debt - 1
    return data.assign(y=(z + rng.logistic(size=n) > 0) * 1, w=rng.integers(3, size=n))


def totals(found):
    frames = list(found.values()) if isinstance(found, dict) else [found]
    return np.squeeze(np.array([frame.to_numpy().sum(axis=1) for frame in frames]).T)


@pytest.mark.parametrize("kind", [kind for kind in models.MAKERS if kind != "network"])
def test_fitted_models(kind):
    fitted, rows = models.model(kind), models.new_rows()
    z = fitted.decision_function(rows)
    assert_allclose(totals(fitted.contributions(rows)), z, 1e-11, 1e-11)
    found = fitted.contributions(models._untidy(2 if fitted.outputs == 1 else 3)[0])
    for frame in found.values() if fitted.outputs > 1 else [found]:
        assert_allclose(frame.filter(regex="^[^(]").mean(), 0, atol=1e-9)


@pytest.mark.parametrize("kind", shaped_models.MAKERS)
def test_shapes_and_groups(kind):
    fitted = shaped_models.model(kind)
    rows = shaped_models.new_rows().query("abs(age) < 100 and abs(debt) < 1")
    assert_allclose(totals(fitted.contributions(rows)), fitted.decision_function(rows), atol=1e-13)
    found = fitted.with_baseline(rows).contributions(rows)
    assert_allclose(totals(found), fitted.decision_function(rows), atol=1e-13)
    if kind == "groups":
        assert list(found) == ["age", "shop", "region", "debt:region", "shop:region", "(baseline)"]
        found = found[["age"]]
    for frame in found.values() if fitted.outputs > 1 else [found]:
        assert_allclose(frame.filter(regex="^[^(]").mean(), 0, atol=1e-13)


def test_a_straight_term_is_its_coefficient_times_the_distance_from_the_mean():
    data = loans()
    fit = LogisticRegression(class_weight="balanced").fit(data[["year", "debt"]], data.y, data.w)
    means = np.average(data[["year", "debt"]], axis=0, weights=data.w)
    found = fit.contributions(data)
    assert found.index.equals(data.index)
    assert_allclose(found[["year", "debt"]], (data[["year", "debt"]] - means) * fit.coef_, 1e-9)


@pytest.mark.parametrize("formula", ["year * debt", "year * home * sex", "poly(debt, 2) * home"])
def test_no_origin_or_reference_level_changes_an_explanation(formula):
    data, moved = loans(), loans().assign(year=loans().year - 2000, debt=loans().debt + 5)
    first = ogive.logistic(f"y ~ {formula}", data, tol=1e-10).model.contributions(data)
    reference = {"home": "rent"} if "home" in formula else None
    other = ogive.logistic(f"y ~ {formula}", moved, reference=reference, tol=1e-10).model
    pd.testing.assert_frame_equal(other.contributions(moved), first, atol=1e-6)


def test_a_product_keeps_only_what_its_columns_do_together():
    data = loans()
    fitted = ogive.logistic("y ~ year * debt", data).model
    pair = fitted.coef[0, 2] * (data.year - data.year.mean()) * (data.debt - data.debt.mean())
    assert_allclose(fitted.contributions(data)["year:debt"], pair - pair.mean(), atol=1e-9)


def test_text_offsets_and_a_positive_class_that_sorts_first():
    data = loans()
    X = data[["debt", "note", "w"]]
    fit = LogisticRegression(text=["note"], positive=0).fit(X, data.y, offset="w")
    found = fit.contributions(X)
    assert list(found) == ["debt", "note", "(offset)", "(baseline)"]
    assert_allclose(found.sum(axis=1), fit.decision_function(X), atol=1e-13)
    assert abs(found.note.mean()) < 1e-13
    reasons = fit.reasons(X, 1, towards=1)
    top = found[["debt", "note"]].max(axis=1)
    assert_allclose(reasons.contribution_1, top.where(top > 0))
    given = fit.contributions(X, offset=2)
    assert_allclose(given.sum(axis=1), fit.decision_function(X, offset=2), atol=1e-13)


def test_several_targets():
    X, Y = loans()[["debt", "home"]], loans()[["year", "w"]]
    fit = ogive.Ridge().fit(X, Y)
    assert_allclose(totals(fit.contributions(X, Y / 2)), fit.predict(X, Y / 2))
    with pytest.raises(ogive.InputError, match="several targets"):
        fit.reasons(X)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    "options",
    [{"formula": "log(debt)"}, {"formula": "log(debt) + home"}, {"text": ["note"], "degree": 2}],
)
def test_the_averages_of_computed_features_in_each_storage(engine, options, weight):
    X, weight = loans()[["debt", "home", "note"]], weight and loans()[weight]
    fit = LogisticRegression(**options).fit(X, loans().y, weight)
    average = np.average(fit.contributions(X).iloc[:, :-1], axis=0, weights=weight)
    assert_allclose(average, 0, atol=1e-13)


def test_averaging_leaves_the_fit_its_kernels():
    from ogive.data.blocks.sparse import SparseBlock
    from ogive.fitting.means import _of_design

    block = SparseBlock(scipy.sparse.csr_array(np.eye(2)), np.zeros(2), 1.0, True)
    assert _of_design(block, None, np.array([0.25, 0.75])).tolist() == [0.25, 0.75]
    assert block.compiled


def test_the_averages_of_large_data_come_from_an_even_sample():
    X = np.random.default_rng(0).normal(size=(30_000, 2)).astype(np.float32)
    X[:, 0].sort()
    means = LogisticRegression().fit(X, np.arange(30_000) % 2).model_.means
    assert_allclose(means, X.mean(axis=0), atol=0.04)


@pytest.mark.parametrize("formula", [None, "debt * home"])
def test_every_kind_of_input(formula, tmp_path):
    import dask.array as da
    import dask.dataframe as dd

    X = loans()[["debt", "home" if formula else "year"]].sort_index()
    fitted = LogisticRegression(formula=formula).fit(X, loans().y).model_
    X.to_parquet(tmp_path / "x.parquet", index=False)
    kinds = [pl.from_pandas(X), X.to_dict("records"), ogive.scan(tmp_path / "x.parquet")]
    kinds += [dd.from_pandas(X, 2), X.to_numpy()]
    if not formula:
        kinds += [scipy.sparse.csr_array(X.to_numpy()), da.from_array(X.to_numpy(), (100, 1))]
    for method in (fitted.contributions, fitted.reasons):
        expected = method(X)
        for data in kinds:
            found = method(data)
            found = found.compute() if hasattr(found, "compute") else found.to_pandas()
            pd.testing.assert_frame_equal(found.reset_index(drop=True), expected, False)


@pytest.mark.parametrize("towards", [None, 0, "1"])
def test_reasons_are_the_largest_contributions(towards):
    fitted = ogive.logistic("y ~ debt * home + year + offset(w)", loans()).model
    table = fitted.contributions(loans()).drop(columns=["(offset)", "(baseline)"])
    found = fitted.reasons(loans(), 5, towards)
    for (_, row), (_, reasons) in zip(table[:40].iterrows(), found.iterrows(), strict=False):
        size = row.abs() if towards is None else row * (2 * int(towards) - 1)
        order = size[size > 0].sort_values(ascending=False).index
        assert reasons.iloc[::2].dropna().tolist() == order.tolist()
        assert reasons.iloc[1::2].dropna().tolist() == row[order].tolist()


def test_among_several_classes_reasons_are_for_the_predicted_one():
    fitted, rows = shaped_models.model("classes"), shaped_models.new_rows()
    tables, found = fitted.contributions(rows), fitted.reasons(rows, 1)
    mean = sum(tables.values()) / 3
    for i, label in enumerate(fitted.predict(rows)):
        row = (tables[label] - mean).iloc[i, :-1]
        assert found.reason_1[i] == row.abs().idxmax()
        assert found.contribution_1[i] == pytest.approx(row[found.reason_1[i]])


def test_names_that_would_clash():
    data = loans().rename(columns={"w": "year:debt", "sex": "(baseline)"})
    fitted = ogive.logistic("y ~ year * debt + `year:debt` + `(baseline)`", data).model
    names = ["year", "debt", "`year:debt`", "`(baseline)`", "`year`:`debt`", "(baseline)"]
    assert list(fitted.contributions(data)) == names


def test_a_model_without_averages_is_measured_from_the_medians():
    data = loans()
    old = replace(ogive.logistic("y ~ log(debt) + home", data).model, means=None)
    median = old.profile.quantiles[3, 0]
    assert median == pytest.approx(data.debt.median(), rel=0.1)
    assert old.contributions({"debt": median, "home": "new"}).row(0)[:2] == pytest.approx((0, 0))
    old.profile = None
    with pytest.raises(ogive.InputError, match=r"typical values of 'debt'.*with_baseline"):
        old.contributions(data)
    assert abs(old.with_baseline(data).contributions(data).debt.mean()) < 1e-13


def test_the_baseline_is_saved(tmp_path):
    fitted = models.model("formula").with_baseline(models.new_rows()[:5])
    fitted.save(tmp_path / "m.json")
    assert_array_equal(ogive.load(tmp_path / "m.json").means, fitted.means)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: models.model("network").contributions(None), "A network's output"),
        (lambda: models.model("network").to_sql(reasons=2), "A network's output"),
        (lambda: models.model("plain").reasons([[1]], 0), "whole number from 1 to 100"),
        (lambda: models.model("plain").reasons([[1]], 2, "up"), "one of the classes 'False'"),
        (lambda: shaped_models.ordinal().reasons([[1]], 2, "level 1"), "'higher' or 'lower'"),
        (lambda: models.model("plain").to_sql(towards=True), "reasons=4"),
        (lambda: models.model("plain").contributions([[np.nan]]), "NaN"),
        (lambda: models.model("plain").with_baseline(np.empty((0, 1))), "0 sample"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(ogive.InputError, match=words):
        call()
