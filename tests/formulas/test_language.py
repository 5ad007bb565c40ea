"""What R does not decide: Python's spellings, names, options, missing values and refusals."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive import DataWarning, InputError, LogisticRegression
from ogive.expressions import NUMPY, from_format_1, interpreter
from ogive.features.formula import Formula

pytestmark = pytest.mark.filterwarnings("ignore::ogive.DriftWarning")

TABLE = pd.read_csv(Path(__file__).with_name("table.csv"))
TABLE["m"] = TABLE.a.mask(TABLE.index % 7 == 0)
TABLE["grade"] = pd.Categorical(TABLE.g, ["none", "low", "mid", "high"], ordered=True)
TABLE["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(TABLE.index, "D")


def model_of(right, data=TABLE, **options):
    return ogive.linear(f"z ~ {right}", data, **options).model


@pytest.mark.parametrize(
    ("ours", "plain"),
    [
        ("I((a - b)**2) + {a // 0.5}", "I((a - b)^2) + I(a %/% 0.5)"),
        ("np.log(a) + numpy.power(b, 3) + I(np.pi * x)", "log(a) + I(b^3) + I(pi * x)"),
        (
            "where(flag == True, minimum(a, 2), np.maximum(b, 2))",
            "ifelse(flag, pmin(a, 2), pmax(b, 2))",
        ),
        ("center(a) + Q('net weight')", "scale(a, scale = FALSE) + `net weight`"),
        ("C(k) + C(g, contr.treatment('mid'))", "factor(k) + relevel(g, 'mid')"),
        (
            "C(k, Treatment(reference=2)) + C(g, ref='low')",
            "relevel(factor(k), 2) + relevel(g, 'low')",
        ),
        ("C(g, Poly, levels=['low', 'mid', 'high'])", "ordered(grade)"),
        ("C(g, contrast=Sum) + C(h, Helmert())", "C(g, contr.sum) + C(h, 'contr.helmert')"),
        (
            "bs(a, knots=(1, 2), lower_bound=0, upper_bound=4)",
            "splines::bs(a, NULL, c(1, 2), B = c(0, 4))",
        ),
        (
            "I(grade > 'low') + as.numeric(grade):a",
            "I(g != 'low') + I(2 + (g != 'low') + (g == 'high')):a",
        ),
        ("I(day >= '2020-01-11')", "I(day - as.Date('2020-01-01') >= 10)"),
    ],
)
def test_spellings(ours, plain):
    assert_allclose(model_of(ours).coef, model_of(plain).coef, rtol=1e-9)


def test_differences_and_centred_splines():
    means = TABLE.groupby("h").z.mean()
    assert_allclose(model_of("C(h, contr.diff)").coef[0], np.diff(means))
    knots = np.quantile(np.unique(TABLE.hits), [1 / 3, 2 / 3]).tolist()
    centred, natural = model_of("cr(hits, df=3)"), model_of(f"ns(hits, knots={knots})")
    grid = pd.DataFrame({"hits": np.linspace(-3, 20, 30)})
    assert_allclose(centred.predict(grid), natural.predict(grid))
    assert_allclose(centred.intercept, TABLE.z.mean())


def column_of(right, data):
    data = data.assign(z=np.arange(len(data)) % 2)
    return model_of(right, data).schema.transform(data).numbers[:, 0]


def test_the_calendar():
    days = pd.Series(np.arange("1895-01-01", "2105-01-01", dtype="M8[D]").astype("M8[s]"))
    data = pd.DataFrame({"day": days + pd.Timedelta(hours=23)})
    found = column_of("I(1000 * year(day) + 100 * quarter(day) + month(day))", data)
    assert_allclose(found, 1000 * days.dt.year + 100 * days.dt.quarter + days.dt.month, rtol=1e-12)


def test_intervals_of_dates_are_named_by_their_starts():
    assert model_of("cut(day, 'year')").names == ["cut(day, 'year')[2021-01-01]"]
    for breaks in (
        "c('2020-01-01', '2020-07-02', '2022-01-01')",
        "c(-Inf, as.Date('2020-07-02'), Inf)",
    ):
        assert model_of(f"cut(day, {breaks})").names[0].endswith("[2020-07-02]")
    with pytest.raises(InputError, match="NaN at row 0"):
        model_of("cut(day, 'year')").predict(TABLE[:1].assign(day=pd.Timestamp("2022-01-01")))


@pytest.mark.parametrize(("name", "reach"), [("arcsin", 1), ("arccos", 1), ("arctan", 40)])
def test_angles_have_every_digit(name, reach):
    x = np.linspace(-reach, reach, 2001)
    assert_allclose(
        column_of(f"{name}(x)", pd.DataFrame({"x": x})), getattr(np, name)(x), atol=1e-14, rtol=0
    )


def test_logarithms_of_powers_are_whole():
    data = pd.DataFrame({"x": 10.0 ** np.arange(-9, 16), "z": np.arange(-9, 16)})
    model = LogisticRegression(formula="floor(log10(x))").fit(data, data.z > 0).model_
    assert model.schema.transform(data).numbers[:, 0].tolist() == data.z.tolist()


@pytest.mark.parametrize(
    "name", ["dose_µg", "m²", "class", "a + b", "2", ".", "T", "NA", "a`b", "उम्र"]
)
def test_any_name_in_backticks(name):
    quoted, data = name.replace("`", "\\`"), TABLE[["z", "k"]].rename(columns={"k": name})
    assert_allclose(model_of(f"log(`{quoted}`)", data).coef, model_of("log(k)").coef)
    assert model_of(f"C(`{quoted}`)", data).names == [f"{name}[2]", f"{name}[3]"]
    assert ogive.linear(f"log(`{quoted}`) ~ .", data).model.names == ["z"]


def test_names_and_parts():
    model = model_of("k + factor(k) + relevel(g, 'mid') + ns(a, 2):I(b > 2) + cut(x, c(0, 2, Inf))")
    assert model.names[:5] == ["k", "factor(k)[2]", "factor(k)[3]", "g[high]", "g[low]"]
    assert model.names[5:7] == ["cut(x, c(0, 2, Inf))[(2,Inf]]", "ns(a, 2)[1]:I(b > 2)[False]"]
    assert model.schema.terms[-1].parts == (
        ("ns(a, 2)", 2, None, False, True, ("a",), "treatment"),
        ("I(b > 2)", 2, "False", True, False, ("b",), "treatment"),
    )


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("sum", ["g[S.high]", "g[S.low]"]),
        ("helmert", ["g[H.low]", "g[H.mid]"]),
        ("diff", ["g[D.low]", "g[D.mid]"]),
        ("poly", ["g[.L]", "g[.Q]"]),
    ],
)
def test_other_contrasts_do_not_look_like_indicators(kind, names, tmp_path):
    model_of(f"C(g, contr.{kind})").save(tmp_path / "model.json")
    model = ogive.load(tmp_path / "model.json")
    assert (model.names, model.schema.terms[0].parts[0].contrasts) == (names, kind)


def test_a_dot_notes_what_it_leaves_out():
    for right, aside in {".": ("k", "x"), ". + log(x) - k": (), "a": ()}.items():
        assert Formula.parse(f"z ~ {right}", TABLE.columns, set_aside="kx").set_aside == aside


def test_a_reference_moves_no_other_term():
    first, second = (model_of(f"{g} + I(g == 'low'):a") for g in ("g", "relevel(g, 'mid')"))
    assert_allclose(first.predict(TABLE), second.predict(TABLE))


def test_options_hold():
    model = model_of("k * g", categorical=["k"], reference={"k": 2, "g": "mid"})
    assert_allclose(model.coef, model_of("relevel(factor(k), '2') * relevel(g, 'mid')").coef)
    model = model_of("cut(a, 0:4)", reference={"a": "(1,2]"})
    assert_allclose(model.coef, model_of("relevel(cut(a, 0:4), '(1,2]')").coef)
    assert model_of("g", fit_intercept=False).names == ["g[high]", "g[low]", "g[mid]"]


def test_a_column_named_as_categorical_is_numbered_like_any_factor():
    data = TABLE.assign(year=2000 + TABLE.k**2)
    for right, plain in {"as.numeric(year)": "k", "as.numeric(as.character(year))": "year"}.items():
        expected = model_of(plain, data).coef
        assert_allclose(model_of(right, data, categorical=["year"]).coef, expected)
        assert_allclose(model_of(right, data.astype({"year": "category"})).coef, expected)


def test_knots_that_all_fall_on_a_boundary_leave_a_polynomial():
    data = TABLE.assign(a=TABLE.a.clip(2.5))
    with pytest.warns(DataWarning, match="every knot falls there"):
        model = model_of("bs(a, df = 4)", data)
    assert_allclose(model.predict(data), model_of("poly(a, 3)", data).predict(data))


@pytest.mark.parametrize(
    "right", ["na_if(k, 2)", "na_if(g, 'low')", "ns(ifelse(k > 1, m, NA), 2)", "C(na_if(k, 2))"]
)
def test_an_na_that_the_formula_makes_is_not_imputed(right):
    with pytest.raises(InputError, match=r"never imputed.*replace_na") as caught:
        LogisticRegression(formula=right, missing="impute").fit(TABLE, TABLE.y)
    assert "cut()" not in str(caught.value)


def test_an_na_that_the_formula_makes_can_be_replaced():
    found = model_of("replace_na(na_if(k, 2), 7)", missing="impute")
    assert_allclose(found.coef, model_of("ifelse(k == 2, 7, k)").coef)


def test_an_na_that_depends_on_all_the_rows():
    found = model_of("replace_na(na_if(k, max(k)), 7)")
    assert_allclose(found.coef, model_of("ifelse(k == 3, 7, k)").coef)
    with pytest.raises(InputError, match=r"'k' is 3.*replace_na"):
        model_of("na_if(k, max(k))")


def test_a_new_level_of_a_computed_factor(tmp_path):
    right, seen, row = "factor(pmin(hits, 6))", TABLE[TABLE.hits != 3], TABLE[:1].assign(hits=3)
    model_of(right, seen).save(tmp_path / "model.json")
    with pytest.raises(InputError, match=r"'hits' is 3.*a column of the data\.$"):
        ogive.load(tmp_path / "model.json").predict(row)
    penalised = ogive.Ridge(formula=right).fit(seen, seen.z)
    assert_allclose(penalised.predict(row), penalised.intercept_)
    with pytest.raises(InputError, match="computed factor"):
        ogive.Ridge(formula=right, unseen="error").fit(seen, seen.z).predict(row)


def test_a_penalty_keeps_every_level_or_the_chosen_contrasts():
    model = LogisticRegression(formula="g + I(a > 2) + C(k, sum)").fit(TABLE, TABLE.y).model_
    assert [len(term.names) for term in model.schema.terms] == [3, 2, 2]


@pytest.mark.parametrize(
    ("right", "options", "message"),
    [
        ("k", {"reference": {"k": 2}}, "not a factor"),
        ("relevel(g, 'low')", {"reference": {"g": "mid"}}, "another coding"),
        ("interaction(k, h)", {"reference": {"k": 2}}, r"write relevel\(interaction\(k, h\), "),
        ("log(k)", {"reference": {"k": 2}}, "not a factor of the formula. Leave it out"),
        ("cut(a, 0:4)", {"reference": {"a": "(1,2)"}}, r"Did you mean '\(1,2\]'"),
        ("1 + a", {"fit_intercept": False}, "has a 1"),
        ("k", {"categorical": [0]}, "Give a name"),
        ("g", {"reference": {"g": "mi"}}, "Did you mean 'mid'"),
        ("a", {"categorical": ["k"]}, "do not use"),
        ("log(k)", {"categorical": ["k"]}, r"as.numeric\(as.character"),
        ("ifelse(as.numeric(k) > 1, m, 0)", {"categorical": ["k"]}, "k %in% c"),
    ],
)
def test_options_that_cannot_hold(right, options, message):
    with pytest.raises(InputError, match=message):
        model_of(right, **options)


@pytest.mark.parametrize(
    "right", ["log(m)", "m:g", "bs(m, df=4) + m:x", "cut(m, 0:4)", "m + I(m^2)"]
)
def test_a_filled_number_gets_one_indicator(right):
    estimator = LogisticRegression(formula=right, missing="impute").fit(TABLE, TABLE.y)
    model = estimator.model_
    assert model.names.count("m[missing]") == 1
    gap = model.decision_function(TABLE[:1]) - model.decision_function(
        TABLE[:1].assign(m=TABLE.m.mean())
    )
    assert_allclose(gap, model.coef[0, model.names.index("m[missing]")])


def test_a_missing_number_passes_only_where_it_is_not_needed():
    model, rows = model_of("ifelse(flag, a, 0)"), pd.DataFrame({"flag": [False, True], "a": np.nan})
    assert_allclose(model.predict(rows[:1]), model.intercept)
    with pytest.raises(InputError, match="row 1, where .*'a' is missing"):
        model.predict(rows)


@pytest.mark.filterwarnings("ignore::ogive.UnseenLevelWarning")
def test_new_rows_outside_a_factor():
    row = TABLE[:1].assign(g="new", a=50.0)
    model = model_of("ifelse(g == 'mid', b, 0)")
    assert_allclose(model.predict(row), model.intercept)
    for right in ("cut(a, 3)", "cut(a, quantile(a), include.lowest = TRUE)"):
        model = model_of(right)
        assert_allclose(model.predict(row), model.predict(row.assign(a=TABLE.a.max())))
    for right in ("cut(a, 0:4)", "cut(a, c(0, 2, 4, 99))", "factor(round(a))"):
        with pytest.raises(InputError, match="NaN at row 0, where 'a' is 50"):
            model_of(right).predict(row)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("z ~ (a + b", "ends too soon"),
        ("z ~ net weight", "at 'weight'.*backticks"),
        ("z ~ I(1 < a < 2)", "Join two comparisons"),
        ("~ a", "needs an outcome"),
        ("z ~ 2:a + b", "2 is not a term"),
        ("z ~ h %in% c('n')", "inside I"),
        ("z ~ a^0.5", r"write I\(a\^0.5\)"),
        ("z ~ . - hit", "Did you mean 'hits'"),
        ("z ~ a:offset(b)", "cannot interact"),
        ("z ~ sqr(a)", "Did you mean sqrt"),
        *[
            (f"z ~ {name}(a)", f"know '{name}'. Make it")
            for name in ("rank", "reorder", "lag", "mad")
        ],
        ("z ~ cut(day, 'fortnight')", "'week', 'month'"),
        ("z ~ cut(a, 'year')", "does not hold dates"),
        ("z ~ year(g)", "must hold dates"),
        ("z ~ factor(g, exclude = 'low')", "drop its rows"),
        ("z ~ pmax(a, b, na.rm = 2)", "TRUE or FALSE"),
        ("g ~ a", "column 'g' must hold numbers"),
        pytest.param("z ~ " + "coalesce(" * 30 + "a" + ", b)" * 30, "too much", id="written out"),
        ("z ~ log(a, 2, 3)", "3 is extra"),
        ("z ~ ns(a, 3, degree = 2)", "'degree' is unknown"),
        ("z ~ bs(a, df = 5, knots = 2)", "does not agree"),
        ("z ~ ns(pmax(a, 3), 2)", "every knot falls there"),
        ("z ~ poly(k, 3)", "distinct values"),
        ("z ~ I(2 * poly(a, 2))", "several columns"),
        ("z ~ mean(a)", "same in every row"),
        ("z ~ max(a, b)", "pmax"),
        ("z ~ log(g)", "cannot be computed with"),
        ("z ~ as.numeric(g)", "does not spell numbers"),
        ("z ~ I(g > 'low')", "no order"),
        ("z ~ I(g == 'mdi')", "Did you mean 'mid'"),
        ("z ~ factor(g, levels = c('low', 'mid'))", "lacks 'high'"),
        ("z ~ C(g, contr.sum, ref = 'mid')", "only contr.treatment"),
        ("z ~ cut(a, quantile(a))", "row 204, where 'a' is 0.5.*include.lowest"),
        # Row 0 is dropped, and the message still counts it.
        ("z ~ m + log(a - 2)", r"log\(a - 2\) is NaN at row 3, where 'a' is 1.357"),
        ("z ~ m + ns(log(a - 2), 2)", "NaN at row 3, where 'a' is 1.357"),
        ("z ~ m + offset(log(a - 2))", "offset is NaN at row 3"),
        ("log(k - 1) ~ a", "infinite at row 0, where 'k' is 1"),
        ("cbind(a, b) ~ x", "logistic"),
        pytest.param("z ~ " + "abs(" * 200 + "a" + ")" * 200, "nests", id="deep"),
        pytest.param("z ~ " + "round(" * 30 + "a" + ")" * 30, "too much", id="repeating"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(InputError, match=message):
        ogive.linear(formula, TABLE)


@pytest.mark.parametrize(
    ("left", "message"), [("y + flag", "cbind"), ("relevel(g, 'mdi')", "has the level 'mdi'")]
)
def test_outcomes_that_are_refused(left, message):
    with pytest.raises(InputError, match=message):
        ogive.logistic(f"{left} ~ a", TABLE)


@pytest.mark.parametrize(
    ("right", "message"),
    [("a^2", r"write I\(a\^2\)"), ("z + a", "dropped"), ("I(g %in% c('mid', 'hgh'))", "'hgh'")],
)
def test_what_r_passes_over_is_named(right, message):
    with pytest.warns(DataWarning, match=message):
        assert len(model_of(right).names) == 1


def test_large_terms_are_refused_before_they_are_built():
    rows = np.arange(6000)
    data = pd.DataFrame({"z": rows % 7, "a": rows % 300, "b": rows // 20, "c": rows // 2})
    started = time.process_time()
    with pytest.raises(InputError, match="a:b:c has 270,000,000 columns"):
        model_of("a:b:c", data, categorical=["a", "b", "c"])
    with pytest.raises(InputError, match="more than 200,000 terms"):
        Formula.parse("y ~ .^3", [f"x{j}" for j in range(1000)])
    assert time.process_time() - started < 5


def test_long_sums():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 1200))).add_prefix("x")
    total = " + ".join(data.columns)
    assert len(Formula.parse(f"y ~ {total}", data.columns).terms) == 1200
    assert_allclose(model_of(f"I({total})", data.assign(z=data.sum(axis=1))).coef, [[1]])


def test_format_1_keeps_its_reading_of_nan():
    undefined, one, two = ("log", ("constant", -1)), ("constant", 1), ("constant", 2)
    evaluate = np.errstate(all="ignore")(interpreter(NUMPY | {"constant": float}, lambda _: False))
    for expression, old in ((("less", undefined, one), 0), (("choose", undefined, one, two), 1)):
        assert np.isnan(evaluate(expression))
        assert evaluate(from_format_1(expression)) == old


def test_a_mistyped_level_of_the_outcome_is_named():
    with pytest.warns(DataWarning, match="level 'hgh'. Did you mean 'high'"):
        ogive.logistic("g %in% c('mid', 'hgh') ~ a", TABLE)


@pytest.mark.parametrize("fit", [ogive.linear, ogive.logistic])
def test_a_column_that_is_constant_but_for_rounding_is_aliased(fit):
    found, plain = fit("y ~ a + b:I(1 / b)", TABLE), fit("y ~ a", TABLE)
    assert_allclose(found.table().estimate, [*plain.table().estimate, np.nan], rtol=1e-6)
    assert_allclose(found.model.coef[0], [*plain.model.coef[0], 0], rtol=1e-3)
