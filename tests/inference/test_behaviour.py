import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import problem
from scipy.special import expit

import ogive
from ogive import InputError

DATA = pd.read_csv(Path(__file__).parents[2] / "examples/patients.csv")


def test_the_modelled_class_is_printed_and_can_be_set():
    data = DATA.assign(sick=np.where(DATA.sick, "yes", "no"))
    usual, other = (
        ogive.logistic("sick ~ age", data),
        ogive.logistic("sick ~ age", data, positive="no"),
    )
    assert "sick is 'yes'" in str(usual.summary())
    assert "sick is 'no'" in str(other.summary())
    assert_allclose(usual.table().estimate, -other.table().estimate)
    assert_allclose(usual.predict(data), 1 - other.predict(data))


def test_incomplete_rows_stay_aligned_and_cannot_be_compared():
    data = DATA.assign(
        dose=DATA.dose.mask(DATA.index % 9 == 0), race=DATA.race.mask(DATA.index == 1)
    )
    options = {
        "weights": data.w.to_numpy(),
        "weight_type": "sampling",
        "cluster": data.clinic.tolist(),
    }
    fit = ogive.logistic("sick ~ dose + race", data, **options)
    clean = ogive.logistic(
        "sick ~ dose + race", data.dropna(), weights="w", weight_type="sampling", cluster="clinic"
    )
    pd.testing.assert_frame_equal(fit.table(), clean.table())
    assert_array_equal(fit.rows, data.dropna().index)
    assert "28 of 240 rows" in str(fit.summary())
    with pytest.raises(InputError, match="different rows"):
        ogive.compare(ogive.logistic("sick ~ age", data), ogive.logistic("sick ~ age + dose", data))


@pytest.mark.parametrize(
    ("fit", "y"), [(ogive.logistic, "sick"), (ogive.logistic, "grade"), (ogive.linear, "score")]
)
def test_compare_tests_only_nested_models(fit, y):
    large = fit(f"{y} ~ age + race", DATA)
    assert_allclose(
        ogive.compare(large, fit(f"{y} ~ age", DATA)).p_value[1],
        large.drop1().p_value[1],
        rtol=1e-6,
    )
    assert ogive.compare(fit(f"{y} ~ dose", DATA), large).p_value.isna().all()


def test_aliased_columns_get_no_estimate(engine):
    data = DATA.assign(twice=2 * DATA.age + 1e9, white=(DATA.race == "white") * 1.0)
    fit = ogive.logistic("sick ~ age + twice + race + white", data)
    table = fit.table(ci="profile").set_index("term")
    assert list(table.index[table.estimate.isna()]) == ["twice", "white"]
    assert "'twice', 'white'" in str(fit.summary())
    assert_allclose(
        table.dropna(),
        ogive.logistic("sick ~ age + race", data).table(ci="profile").set_index("term"),
        rtol=1e-5,
    )


@pytest.mark.parametrize("y", ["sick", "cbind(sick, 1 - sick)", "grade"])
def test_separation_is_an_error(y):
    data = DATA.assign(flag=(DATA.sick == 1) & (DATA.grade == "a") & (DATA.age > 50))
    mend = "Merge rare classes" if y == "grade" else "firth=True"
    with pytest.raises(ogive.SeparationError, match=rf"flag\[True\].*{mend}"):
        ogive.logistic(f"{y} ~ age + flag", data)


def test_firth_adds_a_half_to_each_cell_of_a_two_by_two_table():
    data = pd.DataFrame({"x": [0] * 10 + [1] * 6, "y": [0] * 7 + [1] * 9})
    table = ogive.logistic("y ~ x", data, firth=True).table()
    assert_allclose(table.estimate, np.log([3.5 / 7.5, 6.5 / 0.5 * 7.5 / 3.5]), atol=1e-6)
    assert 0 < table.ci_low[1] < table.ci_high[1] < np.inf


def test_marginal_effects_respect_terms():
    fit = ogive.logistic("sick ~ age + I(age^2) + smoke", DATA)

    def effects(b):
        z = b[0] + b[1] * DATA.age + b[2] * DATA.age**2
        p = expit(z + b[3] * (DATA.smoke == "yes"))
        return np.array(
            [
                np.mean(p * (1 - p) * (b[1] + 2 * b[2] * DATA.age)),
                np.mean(expit(z + b[3]) - expit(z)),
            ]
        )

    b, found = fit.table().estimate.to_numpy(), fit.margins()
    slopes = np.array([effects(b + h) - effects(b - h) for h in np.diag(1e-5 * b)]).T / (2e-5 * b)
    assert list(found.term) == ["age", "smoke[yes]"]
    assert_allclose(found.estimate, effects(b), rtol=1e-6)
    assert_allclose(
        found.std_error, np.sqrt(np.diag(slopes @ fit.covariance @ slopes.T)), rtol=1e-5
    )


@pytest.mark.parametrize("y", ["sick", "grade"])
def test_arrays_frames_and_estimators_agree(y):
    X = DATA[["age", "dose"]]
    formula, arrays = (
        ogive.logistic(f"{y} ~ age + dose", pl.from_pandas(DATA)),
        ogive.logistic(X.to_numpy(), DATA[y].to_numpy()),
    )
    for method in ("table", "margins"):
        for column in ("estimate", "std_error"):
            assert_allclose(
                getattr(formula, method)()[column], getattr(arrays, method)()[column], rtol=1e-5
            )
    estimator = pickle.loads(pickle.dumps(ogive.LogisticRegression(C=np.inf).fit(X, DATA[y])))
    assert_allclose(estimator.summary().columns["p_value"], formula.table()["p_value"], rtol=1e-3)
    assert "p_value" not in ogive.LogisticRegression().fit(X, DATA[y]).summary().columns
    intervals = formula.predict(X[:3], "confidence")
    assert_allclose(intervals["estimate"], formula.predict(X[:3]).T.ravel())


def test_variance_inflation():
    data = DATA.assign(near=DATA.age + 10 * DATA.dose)
    r2 = ogive.linear("age ~ near + race", data).r2
    assert_allclose(ogive.linear("score ~ age + near + race", data).vif().vif[0], 1 / (1 - r2))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("sick ~ agee", {}, "Did you mean 'age'"),
        ("sick ~ age", {"weights": "w"}, "weight_type='frequency'"),
        ("sick ~ age", {"cov": "HC4"}, "'cov' parameter"),
        ("sick ~ age", {"positive": 7}, "no class 7"),
        ("sick ~ age", {"C": 1}, "voids"),
        ("sick ~ open('f')", {}, "cannot compute"),
        ("sick ~ log(age - 50)", {}, "log"),
        ("score ~ age", {}, "from 0 to 1"),
    ],
)
def test_mistakes(formula, options, message):
    with pytest.raises(InputError, match=message):
        ogive.logistic(formula, DATA, **options)


def test_users_text_is_escaped_in_a_notebook():
    assert (
        "<i>"
        not in ogive.logistic("sick ~ race", DATA.assign(race="<i>" + DATA.race))._repr_html_()
    )


@pytest.mark.parametrize("kind", ["wald", "profile", "cluster"])
def test_intervals_cover_the_truth_95_percent_of_the_time(kind):
    covered = []
    for seed in range(300):
        X, _, rng = problem(seed, 300, 2)
        y, options = X @ [1.0, -0.5] + 0.3 + rng.logistic(size=300) > 0, {}
        if (
            kind == "cluster"
        ):  # each row three times, which classical errors would take for more data
            X, y, options = X.repeat(3, 0), y.repeat(3), {"cluster": np.arange(900) // 3}
        table = ogive.logistic(X, y, **options).table(ci="profile" if kind == "profile" else "wald")
        covered.append(
            (table["ci_low"].to_numpy() < [0.3, 1, -0.5])
            & (table["ci_high"].to_numpy() > [0.3, 1, -0.5])
        )
    assert 0.93 <= np.mean(covered) <= 0.97
