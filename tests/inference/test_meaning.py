"""What a summary, a plot or a message says of an estimate is true of it."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit

import ogive
from ogive.cli.main import main

DATA = pd.read_csv(Path(__file__).parents[2] / "examples/patients.csv").assign(
    site=lambda d: d.index % 8, arm=lambda d: d.index % 2, visits=lambda d: d.index % 5
)
EMPTY_REFERENCE = DATA[(DATA.race != "black") | (DATA.smoke == "no")]


def fit(terms, data=DATA, **options):
    return ogive.logistic(f"sick ~ {terms}", data, **options)


def with_ratios(found):
    columns = found.summary().columns
    return [t for t, r in zip(columns["term"], columns["odds_ratio"], strict=True) if r == r]


def drawn(plot, *arguments):
    ax = plot(*arguments)
    plt.close("all")
    return [label.get_text() for label in ax.get_yticklabels()], " ".join(ax.get_xlabel().split())


def shown(found, folder, capsys):
    found.model.save(folder / "model.json")
    main(["show", str(folder / "model.json")])
    return capsys.readouterr().out


def test_estimates_that_hang_on_the_aliased_column_are_not_called_effects(tmp_path, capsys):
    found = fit("age + race * smoke", EMPTY_REFERENCE)
    sound = ["age", "race[other]", "race[white]"]
    assert with_ratios(found) == sound
    assert "cannot determine 'smoke[yes]', 'race[other]:smoke[yes]'." in str(found)
    assert found.table().estimate.isna().sum() == 1
    labels, note = drawn(found.plot)
    assert labels[::-1] == sound
    assert "2 that depend on which columns are aliased" in note
    assert "could not determine 'smoke[yes]'" in shown(found, tmp_path, capsys)


def test_an_empty_cell_elsewhere_leaves_the_rest_as_they_are():
    found = fit("race * smoke", EMPTY_REFERENCE, reference={"race": "white"})
    assert len(with_ratios(found)) == 4
    assert "cannot determine" not in str(found)


def test_cells_beside_an_intercept_are_not_called_their_own_estimates():
    assert "compare no levels" in str(fit("0 + race:smoke"))
    text = str(fit("race:smoke"))
    assert "compare no levels" not in text
    assert "cannot determine 'intercept'" in text
    assert not drawn(fit("race:smoke").plot)[0]


def test_a_curve_is_nan_where_aliasing_leaves_it_open():
    data = DATA.assign(age=DATA.age.mask(DATA.smoke == "no", 50))
    open_ended, known = (
        fit("(age + I(age^2)) * smoke", data, reference={"smoke": level}).summary().curves[0][1]
        for level in ("no", "yes")
    )
    assert np.isnan(open_ended["estimate"]).all()
    assert np.isfinite(known["estimate"]).all()


@pytest.mark.parametrize(
    ("coding", "words", "second"),
    [
        ("sum", "Sum contrasts", lambda z: z[1] - z.mean()),
        ("helmert", "Helmert contrasts", lambda z: (z[2] - z[:2].mean()) / 3),
        ("diff", "Successive-difference contrasts", lambda z: z[2] - z[1]),
        ("poly", "Polynomial contrasts", lambda z: z @ [1, -2, 1] / 6**0.5),
    ],
)
def test_other_codings_are_named(coding, words, second, tmp_path, capsys):
    found = fit(f"C(race, contr.{coding})")
    assert_allclose(
        found.table().estimate[2], second(logit(DATA.groupby("race").sick.mean().values))
    )
    for text in (str(found), drawn(found.plot)[1], shown(found, tmp_path, capsys)):
        assert f"{words} for 'race'" in text
        assert "Reference levels" not in text


@pytest.mark.parametrize(
    "terms",
    [
        "I(age/10) + I((age/10)^2)",
        "scale(age) + I(scale(age)^2)",
        "age + I(age*age)",
        "age + log(age)",
        "age + age:log(age)",
        "age + pmax(age - 50, 0)",
        "I(age^-2) + I(age^-2 * log(age))",
    ],
)
def test_several_terms_of_one_number_are_a_curve(terms):
    found = fit(f"{terms} + dose")
    assert with_ratios(found) == ["dose"]
    heading, table = found.summary().curves[0]
    ages = [float(text.split("= ")[1].split(",")[0]) for text in (heading, *table["term"])]
    z = found.model.decision_function(pd.DataFrame({"age": ages, "dose": 1.0}))
    assert_allclose(table["estimate"], z[1:] - z[0])


@pytest.mark.parametrize("terms", ["log(age)", "age * dose", "age * race", "age * I(age > 50)"])
def test_one_slope_is_not_a_curve(terms):
    assert not fit(terms).summary().curves


def test_a_curve_shows_each_of_a_few_values_and_its_plot_says_where_it_ends():
    data = DATA.assign(grade=np.digitize(DATA.index, [125, 150]))
    assert fit("poly(grade, 2)", data).summary().curves[0][1]["term"] == ["grade = 1", "grade = 2"]
    assert "percentiles 2 to 98" in drawn(ogive.plot.curve, fit("ns(age, 3)"), "age")[1]


@pytest.mark.parametrize(
    "step", ["visits == 0", "visits > 0", "visits != 0", "visits %in% c(0, 2)"]
)
def test_a_jump_is_found_however_it_is_written(step):
    effect = fit(f"visits + I({step})").margins().iloc[0]
    assert np.isnan(effect.estimate)
    assert "jump" in effect.note


@pytest.mark.parametrize(
    ("terms", "mend"),
    [
        ("age + smoke", "in the model as a factor"),
        ("age + arm", r"constant within clusters \('arm'\)"),
        ("1", r"constant within clusters \(the intercept\)"),
        ("age + factor(site)", "so leave out cluster="),
    ],
)
def test_the_mend_for_few_clusters_suits_the_model(terms, mend):
    with pytest.warns(ogive.DataWarning, match=mend):
        text = str(fit(terms, cluster="site"))
    assert ("as a factor" in text) == ("smoke" in terms)
    assert ("'site' and of any intercept mean nothing" in text) == ("site" in terms)


def test_cluster_takes_a_list_of_one_or_two_columns():
    data = DATA.assign(pair=DATA.index // 2)
    listed, named = (fit("age", data, cluster=own).covariance for own in (["pair"], "pair"))
    assert_array_equal(listed, named)
    with pytest.raises(ogive.InputError, match="one or two columns"):
        fit("age", data, cluster=["pair", "site", "smoke"])


def test_the_title_of_counts_names_no_class(tmp_path, capsys):
    found = ogive.logistic("cbind(visits, 6 - visits) ~ age", DATA)
    for text in (str(found), shown(found, tmp_path, capsys)):
        assert text.splitlines()[0].endswith("a success, from the successes in visits")


def test_the_summary_says_what_a_dot_leaves_out():
    data, options = (
        DATA[["sick", "age", "visits"]],
        {"weights": "visits", "weight_type": "frequency"},
    )
    assert "set aside: 'visits'" in str(fit(".", data, **options))
    assert "set aside" not in str(fit("age", data, **options))


def test_compare_tells_models_apart():
    fits = (
        fit("1"),
        fit("visits"),
        fit("factor(visits)"),
        fit("visits + arm", categorical=["visits"]),
    )
    labels = ["1", "visits", "factor(visits)", "factor(visits) + arm"]
    assert list(ogive.compare(*fits).model) == labels


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("log(age) ~ dose", {}, r"different outcomes \('age', 'log\(age\)'\)"),
        ("age ~ dose", {"weights": "dose", "weight_type": "precision"}, "different weights"),
        ("age ~ ifelse(arm, dose, NA)", {}, r"different rows \(240 and 120\)"),
    ],
)
def test_compare_says_what_differs(formula, options, cause):
    with pytest.raises(ogive.InputError, match=cause):
        ogive.compare(ogive.linear("age ~ 1", DATA), ogive.linear(formula, DATA, **options))


@pytest.mark.parametrize("y", ["sick", "race"])
def test_polars_prints_the_columns_that_matter(y):
    small, large = (ogive.logistic(f"{y} ~ {x}", pl.from_pandas(DATA)) for x in ("1", "age"))
    with pl.Config(tbl_width_chars=200):
        effects, tests = str(large.margins()), str(ogive.compare(small, large))
    assert all(name in effects for name in ("effect", "estimate", "p_value", "ci_low", "note"))
    assert all(name in tests for name in ("model", "aic", "bic", "p_value", "note"))


def test_a_series_beside_a_dask_frame_must_have_its_index():
    X = pytest.importorskip("dask.dataframe").from_pandas(DATA[["age"]], npartitions=2)
    assert_allclose(ogive.logistic(X, DATA.sick).table().estimate, fit("age").table().estimate)
    with pytest.raises(ogive.InputError, match="indexes of the Dask frame and of y disagree"):
        ogive.logistic(X, DATA.sick[::-1])
