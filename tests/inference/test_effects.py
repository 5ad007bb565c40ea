"""Marginal effects and drop1. r_effects.R wrote R's answers."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import ogive
from ogive.expressions import NUMPY, OPERATIONS, interpreter
from ogive.inference.derivatives import differentiator

HERE = Path(__file__).parent
R = json.loads((HERE / "r_effects.json").read_text())
DATA = pd.read_csv(HERE.parents[1] / "examples/patients.csv")
WARD = (DATA.clinic.astype("category").cat.codes + 1) % 6
DATA = DATA.assign(
    flag=(DATA.w > 2) * 1,
    ward=WARD.map(dict(enumerate("abcdef"))),
    wing=WARD.map(dict(enumerate("AABBCC"))),
    months=12 * DATA.age,
    white=(DATA.race == "white") * 1,
)
GAPPED = DATA[(DATA.race != "white") | (DATA.smoke == "no")]


def fit(formula, data=DATA, **options):
    return (ogive.linear if formula.startswith("score") else ogive.logistic)(
        formula, data, **options
    )


def margins(formula, data=DATA, **options):
    return fit(formula, data, **options).margins().set_index("term")


@pytest.mark.parametrize("case", R["margins"], ids=lambda case: case["formula"])
def test_margins_agree_with_marginaleffects(case, engine):
    found = fit(case["formula"], **case["options"]).margins()
    found = found.set_index(found.get("outcome", "") + " " + found.term)
    assert sorted(found.index) == sorted(case["term"])
    found = found.loc[case["term"]]
    assert_array_equal(found.effect == "derivative", case["derivative"])
    assert_allclose(found.estimate, case["estimate"], rtol=1e-4)
    assert_allclose(found.std_error, case["std_error"], rtol=1e-3)


@pytest.mark.parametrize("case", R["drop1"], ids=lambda case: case["formula"])
def test_drop1_counts_by_rank_as_r_does(case):
    found = fit(case["formula"], GAPPED if case["gap"] else DATA).drop1()
    assert list(found.term) == case["term"]
    assert list(found.df) == case["df"]
    assert_allclose(found.deviance, case["deviance"], rtol=1e-7)
    assert_allclose(found.p_value, np.array(case["p_value"], float), rtol=1e-4)
    assert_array_equal(found.note.str.startswith("no test"), found.df == 0)


@pytest.mark.parametrize("options", [{}, {"cov": "HC1"}])
def test_drop1_by_rank_with_many_classes(options):
    nested = fit("grade ~ wing + ward + white + race", **options).drop1()
    assert list(nested.df) == [0, 6, 0, 2]
    # Without `race`, what is lost is the one contrast that `white` does not give.
    spelled_out = fit("grade ~ ward + white + I(race == 'other')", **options).drop1()
    assert_allclose(nested.statistic[3], spelled_out.statistic[2], rtol=1e-5)


def test_a_colon_in_a_name_is_no_interaction():
    data = DATA.rename(columns={"dose": "age:dose"})
    assert len(fit("sick ~ age + `age:dose`", data).drop1()) == 2


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_operation_has_its_derivative(name):
    x, number = np.random.default_rng(0).uniform(0.1, 3, 50), ("number", "x")
    arguments = number, ("sqrt", number), ("exp", number)
    if name in ("choose", "coalesce"):  # so that both branches are taken
        test = ("less", number, ("constant", 1.0))
        arguments = test if name == "choose" else ("log", ("log", number)), *arguments[1:]
    expression = (name, *arguments[: OPERATIONS[name][0]])

    def at(x):
        return interpreter(NUMPY | {"number": lambda _: x, "constant": float}, lambda _: False)

    with np.errstate(all="ignore"):
        slopes, jumps = differentiator(at(x), "x")(expression)
        expected = (at(x + 1e-6)(expression) - at(x - 1e-6)(expression)) / 2e-6
    assert_allclose(slopes + 0 * x, expected, rtol=1e-5)
    assert not jumps.any()


def test_derivatives_are_exact_however_skewed_the_column():
    data = DATA.assign(size=DATA.dose**8)
    found = fit("sick ~ log(size)", data)
    p, slope = found.predict(data), found.table().estimate[1]
    assert_allclose(found.margins().estimate, np.mean(p * (1 - p) * slope / data["size"]), 1e-8)


@pytest.mark.parametrize("y", ["sick", "grade", "score"])
@pytest.mark.parametrize("container", [np.array, scipy.sparse.csr_array])
def test_a_matrix_has_risk_differences_too(y, container, engine):
    X, expected = DATA[["age", "flag", "white"]].to_numpy(), margins(f"{y} ~ age + C(flag) + white")
    found = (ogive.linear if y == "score" else ogive.logistic)(container(X), DATA[y]).margins()
    assert list(found["effect"]) == list(expected.effect)
    for column in ("estimate", "std_error"):
        assert_allclose(found[column], expected[column], rtol=1e-4)


@pytest.mark.parametrize("reference", ["black", "other", "white"])
def test_what_needs_an_empty_cell_is_nan(reference):
    found = fit("sick ~ age + race * smoke", GAPPED, reference={"race": reference})
    effects = found.margins().set_index("term")
    lost = [name for name in effects.index if "white" in effects.note[name] + name + reference]
    lost = {"smoke[yes]", *lost} - {"age"}
    assert set(effects.index[effects.estimate.isna()]) == lost
    assert effects.note[list(lost)].str.contains("empty cell").all()
    cells = fit("sick ~ age + cell", GAPPED.assign(cell=GAPPED.race + GAPPED.smoke))
    assert_allclose(effects.estimate["age"], cells.margins().estimate[0], rtol=1e-5)
    assert_allclose(
        found.predict(GAPPED),
        cells.predict(GAPPED.assign(cell=GAPPED.race + GAPPED.smoke)),
        rtol=1e-5,
    )
    with pytest.warns(ogive.DataWarning, match="cannot determine"):
        p, intervals = found.predict(DATA), found.predict(DATA, "confidence")
    assert_array_equal(p.notna(), DATA.index.isin(GAPPED.index))
    assert_array_equal(intervals.ci_low.notna(), p.notna())


def test_a_factor_of_one_level_is_named():
    found = fit("sick ~ age + smoke", DATA[DATA.smoke == "no"])
    assert "nothing to compare: 'smoke'" in str(found)
    assert "one level" in found.margins().note[1]
    assert len(found.plot().get_yticklabels()) == 1


def test_aliased_columns_leave_other_effects_alone():
    found = margins("sick ~ age + twice + dose", DATA.assign(twice=2 * DATA.age + 1e9))
    assert list(found.estimate.isna()) == [True, True, False]
    assert_allclose(found.estimate["dose"], margins("sick ~ age + dose").estimate["dose"], 1e-5)


@pytest.mark.parametrize(
    ("terms", "note", "given"),
    [
        ("floor(age / 10 + 0.05)", "only by steps", False),
        ("age + I(age > 50)", "sit on a jump", False),
        ("age + I(age > 50.5)", "leaving out its steps", True),
        ("sqrt(age - 19)", "infinite", False),
    ],
)
def test_a_missing_derivative_has_its_reason(terms, note, given):
    found = margins(f"sick ~ {terms}").loc["age"]
    assert note in found.note
    assert np.isfinite(found.estimate) == given


@pytest.mark.parametrize(
    ("term", "bands"),
    [("I(age > 50)", [0, 50, 99]), ("cut(age, c(0, 40, 60, 99))", [0, 40, 60, 99])],
)
@pytest.mark.parametrize("rest", ["* smoke + dose", "+ dose - 1"])
def test_a_number_cut_into_bands_has_risk_differences(term, bands, rest):
    found = margins(f"sick ~ {term} {rest}")
    expected = margins(f"sick ~ band {rest}", DATA.assign(band=pd.cut(DATA.age, bands).astype(str)))
    assert found.index[0].startswith(term)
    assert list(found.effect) == list(expected.effect)
    assert_allclose(found[["estimate", "std_error"]], expected[["estimate", "std_error"]], 1e-5)


def test_an_imputed_number_has_its_slope_where_it_is_known():
    data = DATA.assign(age=DATA.age.mask(DATA.index % 3 == 0))
    with pytest.warns(ogive.DataWarning, match="'age'.*too small"):
        found = fit("score ~ age", data, missing="impute")
    assert "too small" in str(found)
    assert_allclose(found.margins().estimate[0], found.table().estimate[1])
    estimator = ogive.LogisticRegression(C=np.inf, missing="impute").fit(data[["age"]], data.sick)
    assert "too small" in str(estimator.summary())


def test_few_clusters_get_a_warning_and_no_large_joint_test():
    with pytest.warns(ogive.DataWarning, match="only 3 clusters"):
        found = fit("sick ~ age + race", cluster="wing")
    assert "only 3 clusters" in str(found)
    tests = found.drop1()
    assert_allclose(tests.p_value[0], found.table().p_value[1])
    assert np.isnan(tests.p_value[1])
    assert "3 clusters are too few" in tests.note[1]


@pytest.mark.parametrize("y", ["sick", "score"])
def test_a_term_that_sets_clusters_apart_has_no_clustered_error(y):
    with pytest.warns(ogive.DataWarning, match="clusters"):
        found = fit(f"{y} ~ ward", cluster="ward")
    assert found.table().p_value.isna().all()
    assert found.margins().p_value.isna().all()
    assert "No robust error" in str(found)
