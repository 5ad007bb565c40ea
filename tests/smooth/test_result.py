"""What a fit with smooth terms reports, and what it does with awkward data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from smooth.tables import table

import ogive
from ogive.cli.main import main

D = table("drawn")


@pytest.fixture(scope="module")
def fit():
    return ogive.logistic("y ~ g + z + s(a, by=g) + s(log(skewed)) + te(b, tied, k=4)", D)


def test_the_terms_add_up_to_the_linear_predictor(fit):
    rows, coef = D[D.g == "q"], fit.table().set_index("term").estimate
    terms = ("s(a,by=g)[q]", "s(log(skewed))", "te(b, tied)")
    z = sum(fit.smooth(term, rows).estimate.to_numpy() for term in terms)
    z += coef["intercept"] + coef["g[q]"] + coef["z"] * rows.z.to_numpy()
    assert_allclose(z, fit.model.decision_function(rows), atol=1e-10)
    assert fit.smooth("te(b, tied)", D).estimate.mean() == pytest.approx(0, abs=1e-10)


def test_tables(fit):
    smooths, dropped = fit.smooths(), fit.drop1().set_index("term")
    assert fit.table().term.tolist() == ["intercept", "g[q]", "g[r]", "z"]
    assert dropped.index.tolist() == ["g", "z", *smooths.term]
    assert dropped.p_value["z"] == pytest.approx(fit.table().p_value[3])
    assert fit.leverage().sum() == pytest.approx(4 + smooths.edf.sum())
    assert fit.df_residual == pytest.approx(len(D) - 4 - smooths.edf.sum())
    assert "s(a, by=g)[q]" in str(fit)
    assert fit.smooth("s(a, by=g)", 5).g.tolist() == [*"pppppqqqqqrrrrr"]


def test_margins_are_the_mean_slopes(fit):
    found = fit.margins().set_index("term").estimate
    for name in ("a", "b", "skewed"):
        up, down = (fit.predict(D.assign(**{name: D[name] + h})) for h in (1e-6, -1e-6))
        assert found[name] == pytest.approx((up - down).mean() / 2e-6, rel=1e-5)


def test_plots(fit):
    ax = ogive.plot.smooth(fit, "s(log(skewed))")
    assert_allclose(ax.lines[0].get_ydata(), fit.smooth("s(log(skewed))").estimate)
    titles = [own.get_title().split(", edf")[0] for own in fit.plot().figure.axes]
    assert titles[:4] == ["Odds ratios", "s(a, by=g)", "s(log(skewed))", "te(b, tied)"]


def test_the_file_keeps_the_curves(fit, tmp_path):
    fit.model.save(tmp_path / "model.json")
    beyond = D.assign(a=3 * D.a - 1)
    found = ogive.load(tmp_path / "model.json").predict_proba(beyond)
    assert_allclose(found, fit.model.predict_proba(beyond), 1e-14)


def test_the_command(tmp_path, capsys):
    table("small").to_csv(path := tmp_path / "rows.csv", index=False)
    assert main(["fit", str(path), "--formula", "y ~ g + s(a) + s(skewed)"]) == 0
    edf = ogive.logistic("y ~ g + s(a) + s(skewed)", table("small")).smooths().edf[1]
    assert f"{edf:.4g}" in capsys.readouterr().out


def test_compare():
    line, curve, more = (ogive.linear(f"score ~ {x}", D) for x in ("a", "s(a)", "s(a) + s(noise)"))
    found = ogive.compare(more, line, curve)
    assert found.model.tolist() == ["a", "s(a)", "s(a) + s(noise)"]
    assert found.note.tolist()[1:] == ["approximate F"] * 2
    assert found.p_value[1] < 1e-5 < 0.05 < found.p_value[2]
    assert "not nested" in ogive.compare(curve, ogive.linear("score ~ b", D)).note[1]


@pytest.mark.parametrize("scale", [1e-20, -1e3])
def test_units_do_not_matter(scale):
    expected = ogive.linear("score ~ s(a)", D).predict(D)
    moved = D.assign(a=(D.a + 1e6) * scale, score=D.score * 1e9)
    assert_allclose(ogive.linear("score ~ s(a)", moved).predict(moved) / 1e9, expected, atol=2e-3)


def test_dates_stay_dates():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(D.tied, "D")
    found = ogive.linear("score ~ s(day)", D.assign(day=days)).smooth("s(day)", 2)
    assert found.day.tolist() == [days.min(), days.max()]
    assert_allclose(
        found.estimate, ogive.linear("score ~ s(tied)", D).smooth("s(tied)", 2).estimate
    )


def test_one_wild_value_leaves_the_curve_to_the_rest():
    expected = ogive.linear("score ~ s(a)", D[1:]).predict(D[1:], interval="confidence")
    found = ogive.linear("score ~ s(a)", D.assign(a=np.r_[99999, D.a[1:]])).predict(D[1:])
    assert (np.abs(found - expected.estimate) < expected.std_error).all()


def test_collinear_columns_lose_no_digits():
    rows = D.assign(year=2000 + 20 * D.b)
    raw, plain = (
        ogive.linear(f"score ~ s(a) + poly(year, 4, raw={raw})", rows) for raw in (True, False)
    )
    assert_allclose(raw.predict(rows), plain.predict(rows), atol=1e-3)


def test_a_line_that_two_terms_share_is_left_out_of_the_test():
    both, alone = (ogive.linear(f"score ~ {x}", D) for x in ("a + s(a)", "s(a)"))
    assert_allclose(both.predict(D), alone.predict(D), atol=1e-6)
    assert both.smooths().edf[0] == pytest.approx(alone.smooths().edf[0] - 1)
    assert "only the bends" in " ".join(both.estimates.notes)


def test_k_is_cut_to_the_distinct_values():
    assert ogive.linear("score ~ s(w)", D).smooths()["columns"].tolist() == [3]


@pytest.mark.parametrize(
    ("formula", "note"),
    [("score ~ s(a, by=g)", "add g to the formula"), ("I(sin(20 * a)) ~ s(a)", "Raise k")],
)
def test_notes(formula, note):
    assert note in " ".join(ogive.linear(formula, D).estimates.notes)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ s(g)", "g is a factor"),
        ("y ~ s(1 * (a > 0.5))", "2 distinct values"),
        ("y ~ s(log(spiked))", "infinite at row"),
        ("y ~ s(a, by=log(spiked))", "infinite at row"),
        ("y ~ s(a, k=100, by=factor(site))", "3,960 columns"),
        ("g ~ s(a)", "two classes"),
        ("y ~ s(a) | site", "absorbed effects"),
        ("a > 0.5 ~ s(a)", "separated"),
        ("abs(a - 0.5) < 0.2 ~ s(a)", "separated by the curves"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(ogive.InputError, match=message):
        ogive.logistic(formula, D)


def test_other_refusals(fit):
    with pytest.raises(ogive.InputError, match="no profile intervals"):
        fit.table(ci="profile")
    with pytest.raises(ogive.InputError, match=r"no smooth term 's\(x\)'"):
        fit.smooth("s(x)")
    with pytest.warns(ogive.ConvergenceWarning, match="max_iter"):
        ogive.logistic("y ~ s(a)", D, max_iter=1)


def test_the_summary_has_the_curve_of_each_level():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": np.arange(330) % 11, "g": np.repeat(["a", "b", "c"], 110)})
    data["y"] = data.g.map({"a": 1, "b": -2, "c": 3}) * data.x + rng.normal(0, 0.1, 330)
    _, *curves = str(ogive.linear("y ~ g + s(x, by=g, k=4)", data).summary()).split("The curve of")
    for text, level, slope in zip(curves, "abc", (1, -2, 3), strict=True):
        heading, _, first, *_ = text.splitlines()
        assert f"against x = 5, with g = '{level}'" in heading
        x, change = map(float, first.split()[2:4])
        assert change == pytest.approx(slope * (x - 5), abs=0.1)
