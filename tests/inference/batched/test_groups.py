import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive

NUMBERS = ["estimate", "std_error", "statistic", "p_value", "ci_low", "ci_high"]
quietly = pytest.mark.filterwarnings("ignore::ogive.DataWarning")


def rows(seed=0, n=700, groups=6):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": rng.normal(size=n), "u": rng.uniform(1, 3, n)})
    d = d.assign(f=rng.choice([*"abc"], n), w=rng.integers(0, 4, n))
    d["g"] = rng.choice(groups, n, p=(sizes := np.linspace(1, 3, groups)) / sizes.sum())
    d["v"] = d.x + (d.f == "b") + rng.logistic(size=n)
    return d.assign(y=(d.v > 0.3) * 1, s=rng.binomial(5, 1 / (1 + np.exp(-d.x))))


def assert_like_each_alone(function, formula, d, **options):
    """It gives how many groups were stacked."""
    fits = function(formula, d, by="g", **options)
    table = fits.table()
    assert table.g.unique().tolist() == sorted(d.g.dropna().unique())
    for key, subset in d.groupby("g"):
        own = table[table.g == key]
        if key in fits.failures:
            with pytest.raises(ogive.InputError) as raised:
                function(formula, subset, **options)
            assert fits.failures[key] == own.note.item() == str(raised.value)
            continue
        alone = function(formula, subset, **options).table()
        assert own.term.tolist() == alone.term.tolist()
        assert_allclose(own[NUMBERS], alone[NUMBERS], 2e-5, 1e-9)
        pd.testing.assert_frame_equal(fits[key].table(), alone)
    return sum(len(stack.groups) for stack in fits._stacks)


FREQUENCY = {"weights": "w", "weight_type": "frequency"}


@pytest.mark.parametrize(
    ("function", "formula", "options"),
    [
        (ogive.logistic, "y ~ f + x + log(u)", {"reference": {"f": "c"}, "positive": 0}),
        (ogive.logistic, "y ~ x * C(f, contr.sum) + offset(u)", {"link": "probit"}),
        (ogive.logistic, "y ~ x", {"link": "cloglog", "offset": "u", **FREQUENCY}),
        (ogive.logistic, "cbind(s, 5 - s) ~ x", FREQUENCY),
        (ogive.logistic, "y ~ 1", {}),
        (ogive.linear, "v ~ x + f + offset(u)", FREQUENCY),
        (ogive.linear, "v ~ x + I(x^2)", {"weights": "w", "weight_type": "precision"}),
    ],
)
def test_a_stack_gives_what_each_group_gives_alone(function, formula, options):
    assert assert_like_each_alone(function, formula, rows(), **options) == 6


@quietly
@pytest.mark.parametrize("formula", ["y ~ ns(x, 2)", "y ~ scale(x)", "y ~ cut(u, 2)", "y ~ 0 + x"])
def test_what_is_learned_is_learned_from_each_group(formula):
    assert assert_like_each_alone(ogive.logistic, formula, rows(groups=4)) == 0


@quietly
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("function", "outcome"), [(ogive.logistic, "y"), (ogive.linear, "v")])
def test_awkward_groups(seed, function, outcome):
    d, rng = rows(seed, 500, 14), np.random.default_rng(seed)
    d.loc[d.g == 13, "x"] += 1e7
    d.loc[d.g == 12, "x"] *= 1e-8
    d.loc[d.g == 11, "x"] = 0.1
    d.loc[d.g == 10, ["y", "v"]] = 1
    d.loc[d.g == 9, "y"] = (d.x > 0) * 1
    d.loc[d.g.between(4, 8) & (d.f == "a"), "f"] = "c"
    d.loc[d.g == 3, "x"] = np.nan
    d.loc[d.index[d.g == 2][2:], "g"] = np.nan
    d.loc[rng.choice(500, 20), outcome] = np.nan
    assert assert_like_each_alone(function, f"{outcome} ~ x + f", d) >= 3


@quietly
@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_one_class_never_settles_however_its_mean_is_rounded(link):
    sizes = np.arange(5, 25)
    d = rows(n=sizes.sum()).assign(g=sizes.repeat(sizes))
    d.loc[d.g < 24, "y"] = 1
    assert list(ogive.logistic("y ~ x", d, by="g", link=link)) == [24]


def test_a_failure_has_its_reason_and_one_warning():
    d = rows()
    d.loc[d.g == 1, "y"] = 0
    d.loc[d.g == 2, "y"] = (d.x > 0) * 1
    d.loc[(d.g == 3) & (d.f == "b"), "f"] = "c"
    d.loc[far := d.index[d.g == 4][7], "u"] = 0
    with pytest.warns(ogive.DataWarning, match="4 of 6 groups could not be fitted") as warned:
        fits = ogive.logistic("y ~ x + f + log(u)", d, by="g", reference={"f": "b"})
    assert (len(warned), list(fits)) == (1, [0, 5])
    reasons = "only one class", "separated by 'x'", "no level 'b'", f"at row {far}"
    for reason, expected in zip(fits.failures.values(), reasons, strict=True):
        assert expected in reason
    with pytest.raises(KeyError, match="separated"):
        fits[2]
    assert fits.statistics().n.isna().tolist() == [False, True, True, True, True, False]
    assert "2: The classes are separated" in repr(fits)


def test_another_reference_or_fewer_classes_is_pointed_out():
    d = rows()
    d.loc[(d.g == 3) & (d.f == "a"), "f"] = "c"
    with pytest.warns(ogive.DataWarning, match="the fit of '3'"):
        table = ogive.logistic("y ~ f", d, by="g").table()
    assert set(table.note[table.g == 3]) == {"The reference of 'f' is 'b' here, and not 'a'."}
    assert set(table.note[table.g != 3]) == {""}
    with pytest.warns(ogive.DataWarning, match="the fit of '3'"):
        table = ogive.logistic("f ~ x", d, by="g").table()
    assert table.columns[:3].tolist() == ["g", "outcome", "term"]
    assert table.outcome[table.g == 3].tolist() == ["c", "c"]


@quietly
def test_too_few_rows_are_pointed_out():
    table = ogive.linear("v ~ x", rows(n=8), by=[0, 0, 0, 0, 0, 1, 1, 2]).table()
    assert table.note[0] == ""
    assert "too few rows" in table.note[2]
    assert table.note[4].startswith("Aliased here: 'x'.")


def test_keys_keep_their_kind_and_order():
    d = rows().assign(term=lambda d: pd.Categorical(d.f, [*"cdab"], ordered=True))
    d["day"] = pd.to_datetime("2024-01-30") + pd.to_timedelta(d.g % 2, "D")
    d.loc[:2, "term"] = None
    fits = ogive.linear("v ~ .", d[["v", "x", "term", "day"]], by=["term", "day"])
    assert [(level, day.day) for level, day in fits][:3] == [("c", 30), ("c", 31), ("a", 30)]
    assert fits.n_dropped == 3
    assert fits.table().columns[:3].tolist() == ["term_group", "day", "term"]
    assert set(fits.table().term) == {"intercept", "x"}


def test_ratios_and_profile_intervals():
    d = rows(groups=4)
    fits = ogive.logistic("y ~ x", d, by="g")
    for asked in ({"odds_ratio": True, "level": 0.8}, {"ci": "profile"}):
        ours, alone = fits.table(**asked).query("g == 2"), fits[2].table(**asked)
        assert_allclose(ours[alone.columns[1:]], alone.iloc[:, 1:], 1e-5)
    with pytest.raises(ogive.InputError, match="ci"):
        fits.table(ci="exact")
    with pytest.raises(ogive.InputError, match="no odds ratios"):
        ogive.linear("v ~ x", d, by="g").table(odds_ratio=True)


def test_threads_change_no_bit():
    d = rows(n=9000, groups=40)
    one, two = (ogive.logistic("y ~ x + f", d, by="g", n_jobs=k).table() for k in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


@pytest.mark.parametrize(
    ("formula", "by", "message"),
    [
        ("y ~ x", "gg", "no column 'gg'"),
        ("y ~ x", ["g", "gg"], "no column 'gg'"),
        ("y ~ x", [], "is empty"),
        ("y ~ x", [1, 2], "700"),
        ("y ~ x", np.full(700, np.nan), "No row has a value"),
        ("y ~ x", pd.Series(np.zeros(700), np.arange(700)[::-1]), "indexes"),
        ("y ~ x", "y", "No group of 'y' could be fitted.*only one class"),
        ("y ~ xx", "g", "no column 'xx'"),
    ],
)
def test_bad_input_is_refused(formula, by, message):
    with pytest.raises(ogive.InputError, match=message):
        ogive.logistic(formula, rows(), by=by)


def test_a_method_of_one_fit_is_pointed_to():
    data = {"site": [*"aaaabbbb"], "x": [1, 2, 3, 4] * 2, "y": [2, 3, 5, 6, 8, 5, 4, 1]}
    with pytest.raises(AttributeError, match=r"fits\[key\]\.margins"):
        ogive.linear("y ~ x", data, by="site").margins()
