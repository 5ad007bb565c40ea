"""Trials, offsets and missing values mean the same however they are spelled."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive

rng = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "y": rng.integers(0, 2, 200),
        "x": rng.normal(size=200),
        "arm": rng.integers(0, 2, 200),
        "dose": rng.integers(0, 3, 200),
        "flag": rng.random(200) < 0.5,
        "gappy": np.where(rng.random(200) < 0.2, np.nan, rng.uniform(1, 2, 200)),
        "n": rng.integers(1, 9, 200),
    }
).assign(s=lambda d: rng.binomial(d.n, 0.4))


def test_proportions_with_trials_are_refused_and_the_mend_works():
    with pytest.raises(ogive.InputError, match="weights= and weight_type='frequency'"):
        ogive.logistic("s / n ~ x", DATA, trials="n")
    mended = ogive.logistic("s / n ~ x", DATA, weights="n", weight_type="frequency")
    counts = ogive.logistic("s ~ x", DATA, trials="n")
    assert_allclose(mended.table().estimate, counts.table().estimate)


@pytest.mark.parametrize(
    ("outcome", "options"), [("s / 2", {"trials": "n"}), ("cbind(s / n, 1 - s / n)", {})]
)
def test_other_fractional_successes_get_a_warning(outcome, options):
    with pytest.warns(ogive.DataWarning, match="is not whole"):
        assert "is not whole" in repr(ogive.logistic(f"{outcome} ~ x", DATA, **options))


@pytest.mark.parametrize(
    ("terms", "name"),
    [("x", "x"), ("arm", "arm"), ("factor(dose)", "dose"), ("flag", "flag"), ("I(x > 0)", "x")],
)
def test_margins_agree_for_both_spellings_of_an_offset(terms, name):
    named = ogive.logistic(f"y ~ n + {terms}", DATA, offset=name)
    inside = ogive.logistic(f"y ~ n + {terms} + offset({name})", DATA)
    pd.testing.assert_frame_equal(named.margins(), inside.margins(), atol=1e-7)


def test_a_summary_names_the_offset_and_says_whether_the_model_has_it():
    named = ogive.logistic("y ~ arm", DATA, offset="x").summary()
    inside = ogive.logistic("y ~ arm + offset(log(n))", DATA).summary()
    assert dict(named.facts)["Offset"] == "x"
    assert "exports do not include it" in " ".join(named.notes)
    assert dict(inside.facts)["Offset"] == "log(n)"
    assert "exports include it" in " ".join(inside.notes)
    assert "offset" not in repr(ogive.logistic("y ~ arm", DATA)).lower()
    penalised = ogive.LogisticRegression().fit(DATA[["arm"]], DATA.y, offset=DATA.x)
    assert "exports do not include it" in " ".join(penalised.summary().notes)


def test_a_test_for_missing_values_has_the_effect_of_its_indicator():
    found = ogive.logistic("y ~ is.na(gappy) + x", DATA).margins()
    coded = ogive.logistic("y ~ absent + x", DATA.assign(absent=DATA.gappy.isna() * 1)).margins()
    assert found.term.tolist() == ["gappy[missing]", "x"]
    assert_allclose(found[["estimate", "std_error"]], coded[["estimate", "std_error"]])


def test_a_change_that_needs_a_missing_number_is_not_called_infinite():
    found = ogive.logistic("y ~ arm + ifelse(arm == 1, gappy, 0)", DATA).margins()
    assert np.isnan(found.estimate[0])
    assert "no value for a term" in found.note[0]


def test_imputation_is_mentioned_only_where_the_mean_is_used():
    for terms in ("replace_na(gappy, 0)", "is.na(gappy) + x"):
        assert "mean" not in repr(ogive.logistic(f"y ~ {terms}", DATA, missing="impute"))
    for terms in ("log(gappy) + is.na(gappy)", "ifelse(arm == 1, gappy, 0) + is.na(gappy)"):
        with pytest.warns(ogive.DataWarning, match="values of 'gappy' were filled"):
            ogive.logistic(f"y ~ {terms}", DATA, missing="impute")
