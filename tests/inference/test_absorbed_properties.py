"""Absorbed effects on drawn panels, against a dummy for each group and against linear programs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog

import ogive
from ogive.data.distinct import distinct

pytestmark = pytest.mark.filterwarnings("ignore:The groups of .* observations on average")


def panel(seed, n=400, firms=30):
    rng = np.random.default_rng(seed)
    sizes = rng.exponential(size=firms)
    firm, year = rng.choice(firms, n, p=sizes / sizes.sum()), rng.integers(4, size=n)
    x, kind, size = rng.normal(size=n), rng.choice(list("abc"), n), rng.normal(size=firms)[firm]
    z = x / 2 + (kind == "b") + size + year / 4 - 0.7
    columns = {"firm": firm, "year": year, "x": x, "kind": kind, "size": size}
    columns |= {"time": 1.7e9 + 1e4 * rng.normal(size=n), "w": rng.integers(1, 4, n)}
    columns |= {"y": 1 * (rng.logistic(size=n) < z), "score": z + rng.normal(size=n)}
    return pd.DataFrame(columns | {"hits": rng.binomial(5, 1 / (1 + np.exp(-z)))})


def same(first, second, rtol=1e-5):
    assert_allclose(np.asarray(first, float), np.asarray(second, float), rtol=rtol, atol=1e-10)


CASES = [
    (ogive.logistic, "y", {}),
    (ogive.logistic, "y", {"link": "cloglog", "weights": "w", "weight_type": "frequency"}),
    (ogive.logistic, "cbind(hits, 5 - hits)", {"link": "probit"}),
    (ogive.logistic, "y", {"cov": "HC3"}),
    (ogive.linear, "score", {"weights": "w", "weight_type": "precision"}),
    (ogive.linear, "score", {"cov": "HC2", "offset": "size"}),
]


@pytest.mark.parametrize("seed", range(len(CASES)))
def test_every_result_is_that_of_a_dummy_for_each_group(seed):
    (function, y, options), data = CASES[seed], panel(seed)
    found = function(f"{y} ~ x * kind + time | firm + year", data, **options)
    used = data.iloc[found.rows]
    dummies = function(f"{y} ~ x * kind + time + factor(firm) + factor(year)", used, **options)
    for method, columns in {
        "table": ["estimate", "std_error", "p_value"],
        "margins": ["estimate", "std_error"],
        "drop1": ["df", "deviance", "aic", "statistic", "p_value"],
    }.items():
        ours, theirs = (getattr(own, method)().set_index("term") for own in (found, dummies))
        same(ours[columns], theirs.loc[ours.index, columns])
    for method in ("residuals", "leverage", "cooks_distance"):
        same(getattr(found, method)(), getattr(dummies, method)())
    for name in ("n", "df_residual", "deviance", "null_deviance", "log_likelihood", "bic"):
        same(getattr(found, name), getattr(dummies, name))
    asked = {"offset": "size"} if "offset" in options else {}
    asked |= {} if "cov" in options else {"interval": "confidence"}
    same(found.predict(used, **asked), dummies.predict(used, **asked))


def test_profiles_and_comparisons_are_those_of_dummies():
    data = panel(7)
    data = data.iloc[ogive.logistic("y ~ 1 | firm + year", data).rows]
    rights = "1 | firm", "x | firm", "x + kind | firm + year"
    found, dummies = (
        [ogive.logistic(f"y ~ {right}", data, categorical=["firm", "year"][:k]) for right, k in own]
        for own in (
            [(right, 0) for right in rights],
            [(right.replace("|", "+"), 1 + ("year" in right)) for right in rights],
        )
    )
    columns = ["df", "statistic", "p_value"]
    same(ogive.compare(*found)[columns], ogive.compare(*dummies)[columns])
    ours, theirs = (own[1].table(ci="profile").set_index("term") for own in (found, dummies))
    same(ours.loc["x", ["ci_low", "ci_high"]], theirs.loc["x", ["ci_low", "ci_high"]])


def test_frequencies_are_repeated_rows():
    data = panel(8, n=150, firms=40)
    weighted = {"weights": "w", "weight_type": "frequency"}
    for function, y, options in [
        (ogive.logistic, "y", {"bias_correction": True}),
        (ogive.linear, "score", {"cluster": "firm"}),
    ]:
        found = function(f"{y} ~ x | firm + year", data, **weighted, **options)
        repeated = function(
            f"{y} ~ x | firm + year", data.loc[data.index.repeat(data.w)], **options
        )
        same([found.n, *found.table().iloc[0, 1:]], [repeated.n, *repeated.table().iloc[0, 1:]])


@pytest.mark.parametrize("seed", range(6))
def test_just_the_rows_that_the_effects_separate_are_left_out(seed):
    rng = np.random.default_rng(seed)
    a = rng.integers(24, size=130)
    data = pd.DataFrame({"a": a, "b": a // 2 + rng.integers(3, size=130)})
    data["y"] = rng.integers(2, size=130)
    signed = pd.get_dummies(data[["a", "b"]].astype(str)).to_numpy() * (
        2 * data[["y"]].to_numpy() - 1
    )
    # The most rows that one direction raises by at least 1, while it lowers none.
    n, k = signed.shape
    bounds = [(None, None)] * k + [(0, 1)] * n
    program = np.r_[np.zeros(k), -np.ones(n)], np.c_[-signed, np.eye(n)], np.zeros(n)
    raised = linprog(*program, bounds=bounds).x[k:]
    assert_array_equal(ogive.logistic("y ~ 1 | a + b", data).rows, np.flatnonzero(raised < 0.5))


def test_a_long_chain_of_single_rows_is_peeled():
    chain = np.arange(60)
    data = pd.DataFrame({"a": np.r_[0, 0, 0, chain // 2], "b": np.r_[0, 0, 0, (chain + 1) // 2]})
    assert ogive.linear("s ~ 1 | a + b", data.assign(s=np.arange(63.0))).n == 4


def test_a_long_chain_of_groups_is_solved():
    """Conjugate gradients alone would need a step for each link."""
    rng, link = np.random.default_rng(0), np.repeat(np.arange(3000), 2)
    data = pd.DataFrame({"a": link // 2, "b": (link + 1) // 2, "x": rng.normal(size=6000)})
    data["level"] = data.a * 0.1 + np.sqrt(data.b)
    data["s"] = data.x + data.level + rng.normal(size=6000)
    found = ogive.linear("s ~ x + level | a + b", data).table()
    # Along a chain the two factors fit every cell, as one factor of the cells does.
    same(found.iloc[:, 1:], ogive.linear("s ~ x + level | a:b", data).table().iloc[:, 1:])
    assert found.estimate.isna().tolist() == [False, True]


def test_columns_that_the_effects_absorb_are_named():
    data = panel(9).assign(
        age=lambda d: 1e6 + d["size"] + d.year, shifted=lambda d: d.x + d["size"]
    )
    found = ogive.logistic("y ~ size + time + x + age + shifted | firm + year", data)
    plain = ogive.logistic("y ~ time + x | firm + year", data)
    same(found.table().iloc[1:3, 1:], plain.table().iloc[:, 1:])
    notes = " ".join(found.estimates.notes)
    assert "within their groups (aliased): 'size', 'age'" in notes
    assert "earlier columns (aliased): 'shifted'" in notes
    assert "cannot determine 'x'." in notes
    assert found.margins().estimate.notna().tolist() == [False, True, False, False, False]
    assert found.drop1().df.tolist() == [0, 1, 0, 0, 0]
    used = data.iloc[found.rows]
    same(found.predict(used), plain.predict(used))
    with pytest.warns(ogive.DataWarning, match="cannot determine"):
        assert found.predict(used.assign(size=used["size"] + 1)).isna().all()


@pytest.mark.parametrize("function", [ogive.logistic, ogive.linear])
def test_a_column_that_hardly_varies_within_groups_keeps_its_digits(function):
    data = panel(10).assign(large=lambda d: d.x + 1e6 * d["size"] + 1e5 * d.year)
    found, plain = (function(f"y ~ {x} + kind | firm + year", data) for x in ("large", "x"))
    same(found.table().iloc[:, 1:], plain.table().iloc[:, 1:], 1e-6)
    used = data.iloc[found.rows]
    same(*(own.predict(used, interval="confidence") for own in (found, plain)))
    same(found.margins().estimate, plain.margins().estimate)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize("proved", [0, 500])
def test_separation_within_groups_is_named(link, proved, monkeypatch):
    monkeypatch.setattr("ogive.inference.absorbed.estimation._PROVED", proved)
    data = panel(11)
    data["hidden"] = data.y + 3 * data["size"] + data.x / 100  # which overlaps across the firms
    data["rare"] = data.y * (data.index % 40 == 0) + data["size"]
    for name in ("hidden", "rare"):
        with pytest.raises(ogive.SeparationError, match=f"separated by '{name}', so"):
            ogive.logistic(f"y ~ time + {name} | firm + year", data, link=link)


def test_an_outlier_is_not_separation():
    data = panel(12)
    row = ogive.logistic("y ~ x | firm", data).rows[0]
    data.loc[row, "x"] = 1e7 * (2 * data.y[row] - 1)
    found, without = (ogive.logistic("y ~ x | firm", own) for own in (data, data.drop(row)))
    same(found.table().iloc[:, 1:], without.table().iloc[:, 1:])


def test_groups_that_share_no_rows_cannot_be_crossed_in_a_prediction():
    data = panel(13).assign(year=lambda d: d.year + 10 * (d.firm % 2))
    found = ogive.linear("score ~ x | firm + year", data)
    used = data.iloc[found.rows]
    assert found.predict(used).notna().all()
    assert found.df_model == 1 + used.firm.nunique() + 8 - 2 - 1
    with pytest.warns(ogive.DataWarning, match="cannot determine"):
        assert found.predict(used.assign(year=0)).isna().tolist() == (used.firm % 2 == 1).tolist()


def test_a_factor_that_a_finer_one_determines_changes_nothing():
    data = panel(14).assign(sector=lambda d: d.firm % 3)
    found, plain = (
        ogive.logistic(f"y ~ x | {bar}", data, bias_correction=True)
        for bar in ("sector + firm", "firm")
    )
    same(found.table().iloc[:, 1:], plain.table().iloc[:, 1:])
    assert "Finer factors determine 'sector'" in str(found)


def test_the_effects_and_the_coefficients_make_the_predictions():
    data = panel(15)
    found = ogive.linear("score ~ x | firm + year", data)
    used, effects = data.iloc[found.rows], found.absorbed_effects().set_index(["factor", "group"])
    parts = [used[name].astype(str).map(effects.estimate[name]) for name in ("firm", "year")]
    same(
        found.model.intercept + found.model.coef[0] * used.x.to_numpy() + sum(parts),
        found.predict(used),
    )
    same([part.mean() for part in parts], [0, 0])


@pytest.mark.parametrize("outlier", [1e9, 1e12])
def test_a_far_row_that_is_fitted_exactly_changes_nothing(outlier):
    data = panel(0)
    data = data.iloc[ogive.logistic("y ~ x | firm + year", data).rows]
    row = data.index[(data.y == 1) & (data.firm == data.firm.mode()[0])][0]
    without = ogive.logistic("y ~ x + w | firm + year", data.drop(row))
    found = ogive.logistic(
        "y ~ x + w | firm + year", data.assign(x=data.x.mask(data.index == row, outlier))
    )
    columns = ["estimate", "std_error", "ci_low", "ci_high"]
    same(found.table(ci="profile")[columns], without.table(ci="profile")[columns])
    same(found.predict(data.drop(row)), without.predict(data.drop(row)))


def test_a_profile_reaches_far_beyond_a_wald_interval_that_an_outlier_narrows():
    data = panel(1, 200, 8)
    data = data.iloc[ogive.logistic("y ~ x | firm", data).rows]
    data = data.assign(w=data.w + data.y / 4)
    row = data.index[data.y == 0][0]
    far = ogive.logistic("y ~ w | firm", data.assign(w=data.w.mask(data.index == row, 1e9)))
    end = far.table(ci="profile").ci_low[0]
    rest = data.drop(row)
    held = ogive.logistic("y ~ 1 | firm", rest, offset=end * rest.w)
    assert end < 100 * far.table().ci_low[0]
    same(held.deviance - far.deviance, 3.841459)


@pytest.mark.parametrize(
    ("smaller", "larger", "is_nested"),
    [
        ("x | industry", "x | firm", True),
        ("x + factor(year) | firm", "x + w | firm + year", True),
        ("x + size", "x | firm", True),
        ("x | year", "x + w + factor(year) | firm", True),
        ("x + offset(size) | year", "x | firm + year", True),
        ("x + offset(w) | year", "x | firm + year", False),
        ("x | year", "x | firm", False),
        ("x + time | firm", "x + w | firm + year", False),
    ],
)
def test_fits_are_nested_when_their_dummies_are(smaller, larger, is_nested):
    data = panel(2).query("firm.duplicated(keep=False)").eval("industry = firm % 3")
    formulas = [f"score ~ {own}" for own in (smaller, larger)]
    found = ogive.compare(*(ogive.linear(own, data) for own in formulas))
    dummies = [own.replace("|", "+") for own in formulas]
    groups = {name: data[name].astype("category") for name in ("firm", "year", "industry")}
    expected = ogive.compare(*(ogive.linear(own, data.assign(**groups)) for own in dummies))
    assert found.note[1] == ("F" if is_nested else "no test: not nested")
    same(found[["df", "statistic"]], expected[["df", "statistic"]])


def test_a_fit_can_be_pickled_after_any_use():
    data = panel(3)
    fit = ogive.logistic("y ~ x + kind | firm + year", data)
    margins, leverage = fit.margins(), fit.leverage()
    copy = pickle.loads(pickle.dumps(fit))
    same(copy.margins().std_error, margins.std_error)
    same(copy.leverage(), leverage)


def test_three_factors_too_large_to_factor_at_each_step(monkeypatch):
    rng, n = np.random.default_rng(4), 6000
    sizes = {"a": 700, "b": 400, "c": 20}
    data = pd.DataFrame({name: rng.integers(size, size=n) for name, size in sizes.items()})
    data["x"] = rng.normal(size=n) + data.b / 400
    data["y"] = rng.logistic(size=n) < data.x - data.a / 700
    found = ogive.logistic("y ~ x | a + b + c", data)
    monkeypatch.setattr("ogive.inference.absorbed.elimination._ITERATING", (np.inf, 0))
    factored = ogive.logistic("y ~ x | a + b + c", data)
    same(found.table().statistic, factored.table().statistic, 1e-6)
    same(found.predict(data.iloc[found.rows]), factored.predict(data.iloc[found.rows]))


@pytest.mark.parametrize("reach", [10**3, 10**9, 2**50, 2**62])
def test_groups_are_numbered_as_by_sorting(reach):
    rng = np.random.default_rng(5)
    numbers = rng.choice(rng.integers(-reach, reach, 1000), 3000)
    for ours, theirs in zip(
        distinct(numbers), np.unique(numbers, return_inverse=True), strict=True
    ):
        assert_array_equal(ours, theirs, strict=True)
