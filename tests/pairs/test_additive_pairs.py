"""`LogisticGAM`'s options, with each kind of input and with each other."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.special import expit

import ogive
from ogive import LogisticGAM

pytestmark = pytest.mark.filterwarnings("ignore::ogive.DriftWarning")
RNG, ROWS = np.random.default_rng(0), 500
X = pd.DataFrame(
    {
        "a": RNG.normal(size=ROWS),
        "b": np.where(RNG.random(ROWS) < 0.1, np.nan, RNG.normal(size=ROWS)),
        "g": RNG.choice(["u", "v", "w"], ROWS),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(0, 900, ROWS), "D"),
        "empty": np.nan,
    }
)
Y = (RNG.random(ROWS) < expit(X.a + 2 * X.a * X.b.fillna(1) + (X.g == "u"))).to_numpy()
COUNTS = RNG.integers(0, 4, ROWS)
OPTIONS = {
    "curves": {"link": "probit"},
    "bins": {"bins": True, "interactions": 1, "class_weight": "balanced"},
    "monotone": {"monotone": {"a": -1}, "positive": False},
}


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_each_kind_of_input_gives_the_fit_of_repeated_rows(options, tmp_path):
    import dask.dataframe as dd

    repeated = np.arange(ROWS).repeat(COUNTS)
    expected = LogisticGAM(**options).fit(X.iloc[repeated], Y[repeated])
    assert ("a", "b") in expected.interactions_
    table = X.assign(y=Y, w=COUNTS)
    table.to_parquet(path := tmp_path / "rows.parquet")
    for data in (pl.from_pandas(table), ogive.scan(path), dd.from_pandas(table, 3)):
        model = LogisticGAM(**options).fit(data, "y", sample_weight="w")
        assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=2e-4)
    model.model_.save(tmp_path / "model.json")
    loaded = ogive.load(tmp_path / "model.json")
    assert np.array_equal(loaded.predict_proba(X), model.model_.predict_proba(X))


def test_only_the_ratios_of_a_surveys_weights_matter():
    weights = RNG.integers(500, 3000, ROWS)
    large, small = (LogisticGAM().fit(X, Y, own) for own in (weights, weights / 1e7))
    assert_allclose(large.predict_proba(X), small.predict_proba(X), atol=2e-4)


def test_large_counts_of_a_table_stay_counts():
    x, y = np.repeat([0, 1, 2], 2)[:, None], [0, 1] * 3
    model = LogisticGAM().fit(x, y, [9000, 1000, 2000, 8000, 7000, 3000])
    assert_allclose(model.predict_proba(x[::2])[:, 1], [0.1, 0.8, 0.3], atol=0.005)


def test_an_offset_is_not_learned_again():
    offset = np.sin(3 * X.a.to_numpy()) * 2
    y = np.random.default_rng(1).random(ROWS) < expit(offset)
    assert LogisticGAM().fit(X, y, offset=offset).decision_function(X, 0 * offset).std() < 0.25


def test_a_class_with_no_weight_is_never_predicted():
    model = LogisticGAM().fit(X, np.where(COUNTS, Y, 2), COUNTS)
    assert model.predict_proba(X)[:, 2].max() == 0


def test_a_sparse_matrix_is_read_as_a_dense_one_unless_it_is_too_wide():
    dense = X[["a", "b"]].fillna(0).clip(lower=0).to_numpy()
    one, other = (LogisticGAM().fit(own, Y) for own in (dense, scipy.sparse.csr_array(dense)))
    assert np.array_equal(one.predict_proba(dense), other.predict_proba(dense))
    with pytest.raises(ogive.InputError, match="at most 5,000 columns"):
        LogisticGAM().fit(scipy.sparse.csr_array((ROWS, 10**7)), Y)
