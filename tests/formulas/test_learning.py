"""Knots, centres and scales come from all the training rows, with their weights."""

from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive
from ogive import InputError, LogisticRegression
from ogive.features.formula import histogram
from ogive.features.formula.rows import PendingQuery, Rows, Training

pytestmark = pytest.mark.filterwarnings("ignore::ogive.DriftWarning")

rng = np.random.default_rng(0)
DATA = pd.DataFrame({name: rng.standard_t(3, 1500) for name in "abcdef"})
DATA["t"] = rng.exponential(size=1500).round(1) * (rng.random(1500) < 0.8)
DATA["g"] = rng.choice(["p", "q", "r"], 1500)
DATA["w"] = np.where(DATA.a > 0.5, 4, rng.integers(0, 3, 1500))
DATA["z"] = np.tanh(DATA.a) + DATA.t + rng.normal(size=1500)
DATA["y"] = (DATA.z > 1) * 1
DATA = DATA.sort_values("a", ignore_index=True)
RIGHT = (
    "bs(a, df=5) + rcs(b, 4) + poly(c, 3) + scale(d):g + center(e):t + ns(t, 3) + "
    "cut(f, quantile(f), include.lowest=TRUE) + I(e > median(e)) + cr(round(f), df=2)"
)


def features(model):
    return model.schema.transform(DATA).numbers


def assert_same(first, second):
    assert first.names == second.names
    assert_allclose(features(first), features(second), rtol=1e-9, atol=1e-11)


def test_weights_are_repeated_rows():
    repeated = DATA.loc[DATA.index.repeat(DATA.w)]
    expected = ogive.linear(f"z ~ {RIGHT}", repeated)
    fit = ogive.linear(f"z ~ {RIGHT}", DATA, weights="w", weight_type="frequency")
    assert_same(fit.model, expected.model)
    assert_allclose(fit.table().std_error, expected.table().std_error, rtol=1e-6)
    estimator = LogisticRegression(formula=RIGHT)
    weighted = estimator.fit(DATA, DATA.y, DATA.w).model_
    assert_same(weighted, estimator.fit(repeated, repeated.y).model_)


def test_the_scale_of_sampling_weights_does_not_matter():
    def fitted(weights):
        return ogive.linear(f"z ~ {RIGHT}", DATA, weights=weights, weight_type="sampling").model

    assert_same(fitted(DATA.w * 1000), fitted(DATA.w / DATA.w.sum()))
    assert_same(fitted(np.full(len(DATA), 0.1)), ogive.linear(f"z ~ {RIGHT}", DATA).model)


@pytest.fixture(params=["scan", "dask"])
def in_parts(request, tmp_path, monkeypatch):
    monkeypatch.setattr(histogram, "MAX_BINS", 256)
    if request.param == "dask":
        with dask.config.set(scheduler="synchronous"):
            yield dd.from_pandas(DATA, npartitions=3)
        return
    for start, stop in pairwise([0, 1, 700, 1500]):
        DATA[start:stop].to_parquet(tmp_path / f"{start:04}.parquet")
    yield ogive.scan(tmp_path)


def test_parts_give_what_the_whole_does(in_parts):
    whole, parts = (
        ogive.linear(f"z ~ {RIGHT}", data, weights="w", weight_type="frequency").model
        for data in (DATA, in_parts)
    )
    assert_same(whole, parts)
    for left in ("z - median(z)", "as.numeric(factor(g))"):
        with pytest.raises(InputError, match="depends on all the rows"):
            ogive.linear(f"{left} ~ a", in_parts)


def test_a_fold_learns_nothing_from_its_held_out_rows():
    inner = DATA.a.between(0, 1.5)
    train, held = np.flatnonzero(~inner), np.flatnonzero(inner)
    options = {"formula": "ns(a, 3) + scale(b) + I(a > median(a))", "tol": 1e-8}
    search = ogive.LogisticRegressionCV(
        Cs=[0.1], cv=[(train, held)], scoring="neg_log_loss", **options
    ).fit(DATA, DATA.y)
    alone = LogisticRegression(C=0.1, **options).fit(DATA.iloc[train], DATA.y[train])
    expected = alone.predict_log_proba(DATA.iloc[held])[np.arange(len(held)), DATA.y[held]].mean()
    scores = search.scores_
    assert_allclose(scores[1] if isinstance(scores, dict) else scores, expected, rtol=1e-5)


def test_filled_values_are_not_learned_from():
    gaps = DATA.assign(a=DATA.a.mask(DATA.g == "p"))
    filled, dropped = (
        LogisticRegression(formula="ns(a, 4) + scale(a)", missing="impute").fit(rows, rows.y).model_
        for rows in (gaps, gaps.dropna())
    )
    kept = [name != "a[missing]" for name in filled.names]
    assert_allclose(features(filled)[:, kept], features(dropped), atol=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_quantiles_are_exact_with_few_bins(seed, monkeypatch):
    monkeypatch.setattr(histogram, "MAX_BINS", 64)
    rng, shares = np.random.default_rng(seed), [0, 0.01, 1 / 3, 0.5, 0.9, 1]
    clusters = rng.choice([-1e300, -1, -0.0, 1e-300, 1, 1.7e9], 3000)
    x = clusters * (1 + rng.integers(0, 900, 3000) * 10.0 ** rng.choice([-15, -8, -1], 3000))
    weight, parts = rng.integers(1, 5, 3000) * 1.0, np.array_split(np.arange(3000), 1 + seed)
    training = Training(sum, in_memory=False)
    rows = Rows(training, "", ("constant", 0.0), True, lambda _: None)
    while True:
        try:
            found = rows.quantiles(("number", "x"), shares)
            break
        except PendingQuery:
            for query in training.open:
                first, *rest = (query.summarise([x[p]], weight[p], *query.options) for p in parts)
                training.known[query] = answer = sum(rest, first)
                assert len(getattr(answer, "low", ())) < 100
            training.open.clear()
    repeated = np.sort(np.repeat(x, weight.astype(int)))
    assert_array_equal(found[[0, -1]], repeated[[0, -1]])
    assert_allclose(found, np.quantile(repeated, shares), rtol=1e-15)
