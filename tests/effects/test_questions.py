"""How questions and hypotheses are read, and what is refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import ogive

D = pd.read_csv(Path(__file__).parent / "patients.csv")
FIT = ogive.logistic("sick ~ age + smoke * sex + race + log(bmi)", D)


def test_earlier_calls_keep_their_meaning():
    pd.testing.assert_frame_equal(FIT.margins(0.9), FIT.margins(level=0.9))
    assert FIT.plot(ax := Figure().subplots(), "profile") is ax
    assert ax.get_title() == "Odds ratios"


def test_a_saturated_model_gives_the_two_by_two_table():
    fit, (p0, p1) = ogive.logistic("sick ~ smoke", D), D.sick.groupby(D.smoke).mean()
    n0, n1 = D.groupby("smoke").size()
    risks, ratio = (fit.margins("smoke", scale=scale) for scale in ("risk", "ratio"))
    np.testing.assert_allclose(risks.std_error**2, [p0 * (1 - p0) / n0, p1 * (1 - p1) / n1])
    predicted = fit.predict(pd.DataFrame({"smoke": [0, 1]}), interval="confidence")
    np.testing.assert_allclose(risks[predicted.columns], predicted)
    katz = np.sqrt((1 - p0) / (n0 * p0) + (1 - p1) / (n1 * p1))
    np.testing.assert_allclose(ratio.ci_high, p1 / p0 * np.exp(1.959964 * katz), 1e-6)


def test_subgroups_keep_their_order_and_cannot_hide_a_column():
    ranked = pd.Categorical(D.region, ["west", "east"], ordered=True)
    fit = ogive.logistic("sick ~ age", D.assign(term=ranked, n=D.w * 5))
    found = fit.margins("age", by=["term", "n"])
    assert found.term_.tolist() == ["west"] * 4 + ["east"] * 4
    assert found.n.tolist() == [5, 10, 15, 20] * 2


def test_rows_that_have_changed_are_not_matched():
    fit = ogive.logistic("sick ~ age", data := D.copy())
    expected = fit.margins("age", by="region")
    data.loc[len(data)] = data.iloc[0]
    assert fit.margins("age", by="region").equals(expected)
    data["area"] = data.region
    with pytest.raises(ogive.InputError, match="changed since the fit"):
        fit.margins("age", by="area")


def test_what_the_data_cannot_say_is_noted():
    assert "beyond the data's range of age" in FIT.margins("smoke", at={"age": 500}).note[0]
    for scale in ("difference", "conditional"):
        found = FIT.margins("bmi", values=[25, -1], scale=scale)
        assert found.estimate.isna().all()
        assert "undefined" in found.note[0]
    fit = ogive.logistic("sick ~ race * sex", D.query("race != 'c' or sex == 'f'"))
    for scale in ("ratio", "conditional"):
        found = fit.margins("race", by="sex", scale=scale)
        assert found.estimate.isna().tolist() == [False, False, False, True]
    with pytest.raises(ogive.InputError, match="empty cell"):
        fit.test("race[c]:sex[m]")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: FIT.margins("agee"), "Did you mean 'age'"),
        (lambda: FIT.margins("age", by="regoin"), "region"),
        (lambda: FIT.margins("age", by=["sex", "sex"]), "list of different names"),
        (lambda: FIT.margins("age", at={"race": "z"}), "no level 'z'"),
        (lambda: FIT.margins("race", at={"age": "old"}), "cannot be set"),
        (lambda: FIT.margins("race", at={"age": np.inf}), "cannot be set"),
        (lambda: FIT.margins("race", at={"race": "a"}), "cannot also be held"),
        (lambda: FIT.margins("race", at={"age": range(2000)}), "2,000 combinations"),
        (lambda: FIT.margins("race", step=1), "no step"),
        (lambda: FIT.margins("age", values=[50]), "two values"),
        (lambda: FIT.margins(values=[1, 2]), "one column"),
        (lambda: FIT.margins("age", scale="odds"), "one of"),
        (lambda: FIT.margins("age", level=95), "between 0 and 1"),
        (lambda: ogive.linear("score ~ age", D).margins(scale="odds_ratio"), "no risks or odds"),
        (lambda: FIT.curve("age", by="region"), "cannot differ by it"),
        (lambda: FIT.plot(reference=25), "name its column"),
        (lambda: FIT.plot("age", referense=25), "reference"),
        (lambda: FIT.test("race[z] = 0"), "no term 'race\\[z\\]'"),
        (lambda: FIT.test("age * smoke = 0"), "not linear"),
        (lambda: FIT.test("age > 0"), "equalities"),
        (lambda: FIT.test("age = "), "not understood"),
        (lambda: FIT.test("2 age"), "not understood"),
        (lambda: FIT.test("(" * 500 + "age"), "not understood"),
        (lambda: FIT.test("age / 0"), "not finite"),
        (lambda: FIT.test("age = age"), "says nothing"),
        (lambda: FIT.test("age = 0, 2 * age = 1"), "contradicts"),
        (lambda: FIT.test([1, 0]), "shape"),
        (lambda: FIT.test("age", value=1), "for a matrix"),
        (lambda: ogive.linear("score ~ s(age)", D).test("s(age)"), "drop1"),
        (FIT.test, "Give a hypothesis"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(ogive.InputError, match=words):
        call()


def test_a_matrix_is_like_its_text():
    matrix = np.zeros((2, len(FIT.table())))
    matrix[0, 1], matrix[1, 2:4] = 10, (1, -1)
    found = FIT.test(matrix, value=[0.5, 0])
    assert found.term.tolist() == ["10 * age = 0.5", "smoke - sex[m] = 0", "joint"]
    pd.testing.assert_frame_equal(found, FIT.test(*found.term[:2]))
    gap = matrix @ FIT.table().estimate - [0.5, 0]
    wald = gap @ np.linalg.solve(matrix @ FIT.covariance @ matrix.T, gap)
    assert found.statistic[2] == pytest.approx(wald)
    repeated = FIT.test("-(1 - 20*age)/2; smoke == sex[m]; sex[m] * 2 = smoke * 2").iloc[-1]
    assert (repeated.df, repeated.statistic) == (2, pytest.approx(wald))


def test_odd_names():
    names = ["a", "b", "a-b", "2020", "BMI (kg/m²)", "x = 1, y", "$ & `c`"]
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, len(names))), columns=names)
    fit = ogive.linear(X, D.score[:40])
    b = fit.table().set_index("term").estimate
    for text, expected in {
        "BMI (kg/m²) = x = 1, y": b["BMI (kg/m²)"] - b["x = 1, y"],
        "`a-b` = a - b": b["a-b"] - b.a + b.b,
        "`2020` = 2020.0": b["2020"] - 2020,
        "2*$ & `c`": 2 * b["$ & `c`"],
    }.items():
        assert fit.test(text).estimate.tolist() == [pytest.approx(expected)]
    for text in ("a-b = 0", "a = 2020"):
        with pytest.raises(ogive.InputError, match="backticks"):
            fit.test(text)


def test_a_call_may_be_spaced_in_any_way():
    fit = ogive.linear("score ~ age + I(2*age) + ns(bmi,df=2)", D)
    assert fit.test("ns( bmi,df=2 )").df.tolist() == [1, 1, 2]
    assert fit.test("age + 2*I(2*age)").estimate[0] == pytest.approx(fit.table().estimate[1])


def test_a_multinomial_names_its_outcomes():
    fit = ogive.logistic("grade ~ age + race", D)
    b = fit.table().query("term == 'age'").estimate.to_numpy()
    assert fit.test("2: age = 3:age").estimate[0] == pytest.approx(b[0] - b[1])
    assert fit.test("race").df.tolist() == [1, 1, 1, 1, 4]
