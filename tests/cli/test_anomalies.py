"""Mistakes in the groups, times, weights, outcomes and test rows of `ogive fit` are named."""

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("default::UserWarning")


def loans(seed=0, rows=300):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": rng.normal(40, 10, rows), "pay": rng.normal(5, 1, rows)})
    amount = (frame.age - 40) / 8 + frame.pay - 5 + rng.logistic(size=rows)
    return frame.assign(y=(amount > 0) * 1), amount


@pytest.fixture
def fit(ogive):
    def run(frame, options="", test=None, **expected):
        frame.to_csv("d.csv", index=False)
        if test is not None:
            test.to_csv("t.csv", index=False)
            options += " --test t.csv"
        options += " --lambda 1" * ("--lambda" not in options and "--one-se" not in options)
        return ogive("fit", "d.csv", "--target", "y", "--json", *options.split(), **expected)

    return run


def test_many_outliers_keep_their_rows(fit):
    frame = loans(rows=600)[0]
    for count, rows, fate in ((2, 598, "left out"), (11, 600, "taken as missing")):
        result = fit(frame.assign(age=frame.age.mask(frame.index < count, 9999)))
        assert result.json["rows"] == rows
        assert fate in result.err


def test_groups_are_whole_however_they_are_spelled(fit):
    frame, k = loans()[0], np.arange(300) % 60
    plain = frame.assign(g=[f"c{own}" for own in k])
    mixed = plain.assign(g=plain.g.where(frame.index < 150, plain.g.str.upper()))
    quality = fit(plain, "--groups g").json["quality"]
    assert fit(mixed, "--groups g --case merge").json["quality"] == quality
    assert fit(mixed, "--groups g --case keep").json["quality"] != quality
    fit(mixed, "--cluster g --lambda 0", fails="--case merge")


def test_shared_borrowers_are_always_noted(fit):
    frame, k = loans()[0], np.arange(300) % 60
    frame = frame.assign(obligor=[f"{own:04d}" for own in k])
    new = loans(1)[0].assign(obligor=k + 30)
    for options in ("", "--folds 0", "--folds 0 --groups obligor"):
        assert "150 of the test set's 300 rows have a 'obligor'" in fit(frame, options, new).err
    assert "has no 'obligor'" in fit(frame, "", new.drop(columns="obligor")).err
    assert "--groups 'obligor' in place of --time" in fit(frame, "--time pay").err


def test_copies_of_training_rows_are_told_from_chance(fit):
    (frame, _), (new, _) = loans(), loans(1)
    assert (
        "20 of the test set's 320 rows repeat" in fit(frame, "", pd.concat([new, frame[:20]])).err
    )
    assert not fit(frame, "", new).err
    assert "repeat" not in fit(frame.round(), "", new.round()).err


@pytest.mark.parametrize(
    ("written", "rises"),
    [
        *((own, False) for own in ("%m.%Y", "%d%m%Y", "%m%d%Y", "%m%Y", "%d%m%y", "%m.%y")),
        *((own, True) for own in ("%Y%m%d", "%Y%m", "%Y.%m", "%y%m%d", "%y%m", "%Y", "%Y%j")),
    ],
)
def test_times_as_numbers_must_rise_with_time(fit, written, rises):
    days = pd.date_range("2015-01-01", periods=30, freq="ME").repeat(10)
    frame = loans()[0].assign(t=pd.to_numeric(days.strftime(written)))
    if rises:
        assert "earlier rows only" in fit(frame, "--time t").json["held_out_by"]
    else:
        fit(frame, "--time t", fails="order in time")


@pytest.mark.parametrize("written", ["{0.year}.{0.month}", "{0.year}{0.month}"])
def test_months_without_their_zeros_are_refused(fit, written):
    days = pd.date_range("2015-01-01", periods=30, freq="ME").repeat(10)
    frame = loans()[0].assign(t=pd.to_numeric(days.map(written.format)))
    fit(frame, "--time t", fails="order in time")


@pytest.mark.parametrize("column", ["pay", "y", "w"])
def test_an_outlier_in_the_scored_file(fit, ogive, column):
    frame, new = (own.assign(y=amount, w=1.0) for own, amount in (loans(), loans(1)))
    new.loc[3, "y"], new.loc[7, column] = np.nan, 999999
    said = fit(frame, "--weights w --out m.json", new).err
    for own in (said, ogive("evaluate", "m.json", "t.csv", "--weights", "w").err):
        assert "Data row 8 of t.csv alone" in own
        assert f"has 999999 in '{column}'" in own


@pytest.mark.parametrize("options", ["", "--stream"])
def test_stray_outcomes_and_weights(fit, options):
    frame = loans()[0]
    slip = frame.index == 9
    halved = frame.assign(y=frame.y.mask(slip, 0.5))
    fit(halved, options, fails="'y' has 0.5 in data row 10")
    assert fit(halved, f"{options} --task linear").json["kind"] == "linear"
    words = frame.y.map({0: "good", 1: "bad"})
    said = fit(frame.assign(y=words.mask(slip, "god")), options).err
    assert "'god' only in data row 10" in said
    assert "such as for 'good'" in said
    weights = np.random.default_rng(0).lognormal(0, 1.5, 300)
    assert "'w'" not in fit(frame.assign(w=weights), f"{options} --weights w").err
    said = fit(frame.assign(w=np.where(slip, 1e6, weights)), f"{options} --weights w").err
    assert "'w' has 1000000 in data row 10" in said
    assert "underfits" not in said
    fit(frame, f"{options} --missing 0", fails="--missing blanks '0' in the target too")


def test_an_overfitted_model_is_not_told_to_lower_its_penalty(fit):
    frame = loans()[0]
    noise = pd.DataFrame(np.random.default_rng(5).normal(size=(300, 10))).add_prefix("x")
    frame = frame.join(noise)
    assert "underfits" not in fit(frame, "--degree 2 --lambda 0.1").err
    assert "Lower --lambda" in fit(frame, "--lambda 1e9").err
