"""Survey designs and two-way clusters. r_survey.R wrote the data and the expected values."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive

HERE = Path(__file__).parent
DATA, R = pd.read_csv(HERE / "survey.csv"), json.loads((HERE / "r_survey.json").read_text())
BOTH = {"cluster": "psu", "strata": "stratum"}
DESIGNS = {
    "both": BOTH,
    "probit": BOTH,
    "clusters": {"cluster": "town"},
    "strata": {"strata": "stratum"},
    "rows": {"cov": "survey"},
    "subpopulation": BOTH | {"subpopulation": "old"},
    "subpopulation of strata": {"strata": "stratum", "subpopulation": "old"},
    "subpopulation of rows": {"subpopulation": DATA.old == 1},
} | {
    way: {"cluster": "few", "strata": "stratum", "lonely": way}
    for way in ("adjust", "average", "certainty")
}


def fit(formula="sick ~ age + pay + race", data=DATA, **options):
    function = ogive.linear if formula.startswith("score") else ogive.logistic
    return function(formula, data, **({"weights": "w", "weight_type": "sampling"} | options))


@pytest.mark.parametrize("name", DESIGNS)
@pytest.mark.parametrize("y", ["sick", "score"])
def test_against_svyglm(name, y):
    options = DESIGNS[name] | ({"link": name} if (name, y) == ("probit", "sick") else {})
    large, small = (fit(f"{y} ~ {right}", **options) for right in ("age + pay + race", "pay"))
    table, test = large.table(), large.drop1().iloc[-1]
    compared = ogive.compare(small, large).iloc[-1]
    found = [*table[["estimate", "std_error", "p_value", "ci_low"]].T.to_numpy().ravel()]
    found += [large.design_df, test.statistic, test.p_value, compared.statistic, compared.p_value]
    assert_allclose(found, R[f"{name} {y}"], rtol=2e-5)


@pytest.mark.parametrize("y", ["sick", "score"])
def test_two_way_clusters_against_sandwich(y):
    for cluster in (["wave", "town"], [DATA.town, DATA.wave], DATA[["wave", "town"]].to_numpy()):
        found = fit(f"{y} ~ age + pay", cluster=cluster, weights=None, weight_type=None)
        assert_allclose(found.table().std_error, R[f"two-way {y}"], rtol=1e-5)
        assert found.clusters == 25


def test_a_comparison_depends_on_the_span_and_not_on_the_names():
    def statistic(small, large):
        return ogive.compare(fit(small, **BOTH), fit(large, **BOTH)).statistic.iloc[-1]

    plain = fit("sick ~ age + I(age^2)", **BOTH)
    intercept, _, square = plain.table().statistic
    assert statistic("sick ~ age", "sick ~ poly(age, 2)") == pytest.approx(square**2)
    assert statistic("sick ~ 0 + age + I(age^2)", "sick ~ age + I(age^2)") == pytest.approx(
        intercept**2
    )


def test_a_subpopulation_keeps_its_rows_places_and_ignores_the_others_values():
    outside = DATA.old == 0
    data = DATA.assign(sick=DATA.sick.where(~outside, 9), race=DATA.race.where(~outside, "z"))
    found = fit(data=data.set_axis(DATA.index + 1000), subpopulation="old", **BOTH)
    assert_allclose(found.table().std_error, R["subpopulation sick"][5:10], rtol=1e-5)
    used = np.flatnonzero(~outside & DATA.pay.notna())
    assert found.residuals().index.tolist() == (used + 1000).tolist()
    assert found.n_dropped == (~outside & DATA.pay.isna()).sum()


def test_the_scale_of_the_weights_does_not_matter():
    large, small = (fit(weights=DATA.w * scale, **BOTH) for scale in (1e3, 1e-6))
    assert_allclose(large.margins().std_error, small.margins().std_error, rtol=1e-6)


def test_too_few_degrees_of_freedom_give_errors_and_no_tests():
    found = fit(
        "sick ~ factor(wave)", **BOTH, data=DATA.assign(psu=DATA.psu % 2, wave=DATA.wave % 9)
    )
    assert found.table().std_error.notna().all()
    assert found.table().p_value.isna().all()
    assert "too few for 9 coefficients" in str(found).replace("\n", " ")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": "few", "strata": "stratum"}, "only one cluster.*'a', 'e'.*subpopulation="),
        ({"cluster": "stratum", "strata": "stratum"}, "swapped"),
        (BOTH | {"lonely": "skip"}, "lonely"),
        ({"lonely": "adjust"}, "without strata"),
        (BOTH | {"cov": "HC1"}, "'survey'"),
        (BOTH | {"weight_type": "frequency"}, "for a survey"),
        ({"strata": "stratum", "weights": None, "weight_type": None}, r"strata\(set\)"),
        ({"strata": "stratum", "cluster": ["psu", "town"]}, "first stage"),
        ({"strata": ["stratum", "race"]}, "one column"),
        ({"strata": "stratun"}, "Did you mean 'stratum'"),
        ({"subpopulation": "age"}, "true or false"),
        ({"subpopulation": DATA.age < 0}, "No row"),
        ({"subpopulation": np.ones(7, bool)}, "7"),
        ({"subpopulation": DATA.old[::-1]}, "indexes"),
        ({"cluster": ["psu", "twon"]}, "Did you mean 'town'"),
        ({"fpc": "w"}, "finite population"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ogive.InputError, match=message):
        fit(**options)


def test_fits_to_different_designs_are_not_compared():
    with pytest.raises(ogive.InputError, match="different survey designs"):
        ogive.compare(fit("sick ~ age", **BOTH), fit("sick ~ age + race", strata="stratum"))
