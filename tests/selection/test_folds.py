"""Folds keep groups whole and never look ahead, wherever the rows live."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression as Theirs
from sklearn.model_selection import GroupKFold, cross_val_score

import ogive
from ogive.data.records import Records
from ogive.families import GAUSSIAN, LOGIT
from ogive.features.encoding import Encoding
from ogive.fitting.dataset import Dataset, read_dataset
from ogive.fitting.reading import Reader
from ogive.selection.folds import group_folds, time_folds
from ogive.selection.sketch import Sketch


def held_groups(data, seed=0):
    dataset = read_dataset(Records(data, "y", group="g"), Reader(LOGIT, Encoding()))
    return [set(fold.held.group.tolist()) for fold in group_folds(dataset, 5, seed)]


@pytest.mark.parametrize("count", [3, 60, 2500])
def test_group_folds_are_the_same_however_the_rows_are_sorted_or_cut(count, tmp_path):
    rng = np.random.default_rng(count)
    g = np.r_[np.arange(count), rng.integers(0, count, 2000)]
    frame = pd.DataFrame({"x": rng.normal(size=len(g)), "g": g, "y": (g % 12 == 0) * 1})
    frame.sort_values("y").to_parquet(tmp_path / "d.parquet", row_group_size=700, index=False)
    folds = held_groups(frame)
    assert len(folds) == min(count, 5)
    assert sum(map(len, folds)) == len(set.union(*folds)) == count
    assert held_groups(ogive.scan(tmp_path / "d.parquet")) == folds
    assert held_groups(dd.from_pandas(frame, npartitions=3)) == folds
    assert count == 3 or held_groups(frame, seed=1) != folds


def test_the_groups_of_a_rare_class_are_spread_over_the_folds():
    g = np.repeat(np.arange(60), 8)
    given = Records(np.ones((len(g), 1)), g < 5, group=g)
    for fold in group_folds(read_dataset(given, Reader(LOGIT, Encoding()))):
        assert (len(fold.held), fold.held.y.codes.sum()) == (96, 8)


@pytest.mark.parametrize("count", [2, 4, 40, 1000])
def test_time_folds_train_on_all_earlier_rows_and_no_others(count):
    time = np.random.default_rng(0).integers(0, count, 600) * 0.5
    records = Records(np.ones((600, 1)), time, fold_key=time)
    folds = time_folds(Dataset(records, Reader(GAUSSIAN, Encoding()), 600, 1))
    assert len(folds) == min(count - 1, 5)
    for fold in folds:
        assert ((fold.train.parts.weight > 0) == (time < time[fold.rows].min())).all()
        assert np.isin(time, time[fold.rows]).sum() == len(fold.rows) > 600 / 9


def test_a_sketch_adds_up_and_estimates_the_distinct_values():
    values = np.random.default_rng(0).integers(0, 20_000, 60_000)
    whole, parts = Sketch.of(values, 1000), [Sketch.of(own, 1000) for own in np.split(values, 2)]
    assert (whole.counts == (parts[1] + parts[0]).counts).all()
    assert whole.n_distinct == pytest.approx(len(set(values)), rel=0.1)


def test_a_diagnosis_keeps_groups_whole(tmp_path):
    rng = np.random.default_rng(0)
    g = np.repeat(np.arange(40), 10)
    X = pd.DataFrame(rng.normal(size=(40, 12))[g]).add_prefix("x")  # it says only whose row it is
    y = (rng.normal(0, 2, 40)[g] + rng.logistic(size=400) > 0) * 1
    frame, model, few = X.assign(y=y, g=g), ogive.LogisticRegression(), {"values": [1.0]}
    frame.to_parquet(tmp_path / "d.parquet", row_group_size=150)
    model.set_params(formula="y ~ .")
    leaked = ogive.diagnose(model, frame.drop(columns="g"), **few)
    honest = ogive.diagnose(model, frame, groups="g", **few)
    assert leaked.validation_loss < leaked.baseline_loss < honest.learning_curve.validation.min()
    streamed = ogive.diagnose(model, ogive.scan(tmp_path / "d.parquet"), groups="g", **few)
    assert_allclose(streamed.learning_curve.validation, honest.learning_curve.validation, 1e-4)
    split = ogive.diagnose(model, frame, y, groups="g", cv=GroupKFold(4), **few).validation_loss
    theirs = cross_val_score(Theirs(), X, y, groups=g, cv=GroupKFold(4), scoring="neg_log_loss")
    assert split == pytest.approx(-theirs.mean(), abs=2e-3)
    clustered = ogive.logistic("y ~ x0 + x1 + x2 + x3 + x4 + x5", frame, cluster="g")
    plain = ogive.logistic("y ~ x0 + x1 + x2 + x3 + x4 + x5", frame)
    assert ogive.diagnose(clustered).validation_loss > 1.1 * ogive.diagnose(plain).validation_loss
    with pytest.raises(ogive.InputError, match="Give only the fit"):
        ogive.diagnose(plain, X, y)
