"""What is done with a fit afterwards must be about the rows and the model that it had."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

import ogive


def rows(n=1200):
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"age": rng.normal(60, 10, n), "arm": rng.choice(list("abc"), n)})
    d["sex"], d["site"] = rng.choice(["f", "m"], n), rng.integers(0, 6, n) * 1.0
    d["y"] = 1 * (rng.logistic(size=n) < (d.age - 70) / 10 + (d.arm == "b"))
    d["w"], d["n"] = np.where(d.y, 1.0, 5.0), rng.integers(1, 5, n)
    return d.assign(k=rng.binomial(d.n, 0.2 + 0.5 * d.y))


D = rows()
GAPS = D.assign(age=D.age.where(D.index % 8 > 0), arm=D.arm.where(D.index % 11 > 0))


def spoil(d):
    if isinstance(d, pl.DataFrame):
        d.replace_column(0, d["age"].reverse())
    elif isinstance(d, dict):
        d["age"] = d["age"][::-1]
    else:
        d.loc[:, "age"] = d.age.to_numpy()[::-1].copy()


@pytest.mark.parametrize("make", [pd.DataFrame.copy, pl.from_pandas, lambda d: d.to_dict("list")])
def test_later_changes_to_the_frame_reach_no_refit(make):
    def results(fit, fits):
        table = ogive.table(fit, univariable=True).rows
        tested = fit.drop1()["statistic"], fit.margins("age", by="sex")["estimate"]
        return table, list(map(list, tested)), fits[3].deviance

    def fitted(d):
        return ogive.logistic("y ~ age + arm", d), ogive.logistic("y ~ age", d, by="site")

    fits = fitted(changed := make(D))
    spoil(changed)
    assert results(*fits) == results(*fitted(make(D)))


def test_subgroups_may_be_made_after_the_fit():
    fit = ogive.logistic("y ~ age + arm", d := D.copy())
    for name in ("older", "sex"):
        d[name] = d.age > 60
        expected = ogive.logistic("y ~ age + arm", d).margins("arm", by=name)
        assert_frame_equal(fit.margins("arm", by=name), expected)
    spoil(d)
    with pytest.raises(ogive.InputError, match="rows have changed since the fit, so 'older'"):
        fit.margins("arm", by="older")
    with pytest.raises(ogive.InputError, match="not their values"):
        fit.margins("arm", by=d.older)


@pytest.mark.parametrize("factor", ["arm", "factor(site)", "cut(n, 2)"])
def test_a_factor_with_every_level_stands_in_for_the_intercept(factor):
    fits = (ogive.logistic(f"y ~ {start}{factor} + age", D) for start in ("0 + ", ""))
    ours, expected = (ogive.table(own, univariable=True).rows for own in fits)
    assert ours == expected


def test_headings_and_notes_name_things_as_rows_do():
    table = ogive.table(ogive.logistic("y ~ age + arm * sex", D, by="site"), show="age")
    assert "site = 0" in str(table)
    assert "0.0 " not in str(table).splitlines()[0]
    assert "Also adjusted for arm, sex, arm × sex." in " ".join(table.notes)


@pytest.mark.parametrize("options", [{}, {"weights": "w", "weight_type": "sampling"}])
def test_rows_that_were_dropped_are_no_drift(options, tmp_path):
    formula = "y ~ log(age) + arm"
    GAPS.to_csv(path := tmp_path / "gaps.csv", index=False)
    fits = [ogive.logistic(formula, own, **options) for own in (GAPS, ogive.scan(path))]
    fits.append(ogive.fit(path, formula=formula, lambda_=0, folds=0, **options))
    for model in (fit.model for fit in fits):
        model.save(tmp_path / "model.json")
        found = ogive.load(tmp_path / "model.json").drift(GAPS, weights=options.get("weights"))
        table = found.table()
        np.testing.assert_allclose(table.psi, 0, atol=1e-6)
        np.testing.assert_allclose(table.missing_before, table.missing, atol=1e-5)
        assert table.missing.min() > 0.05


def test_the_column_that_makes_the_groups_is_not_compared_in_them():
    found = ogive.logistic("y ~ age + sex", D).model.drift(D, by="sex")
    assert found["sex"] == pytest.approx(0)
    assert not len(found.above(0.25))
    assert str(found).splitlines()[-3].split()[3] == "age"


def test_evaluate_says_what_it_does_not_take_from_the_fit():
    design = {"weight_type": "sampling", "cluster": "site", "subpopulation": D.age > 50}
    for weights in ("w", D.w):
        fit = ogive.logistic("y ~ age", D, weights=weights, **design)
        notes = " ".join(ogive.evaluate(fit, D).notes)
        assert "count equally" in notes
        assert "subpopulation" in notes
        assert "count equally" not in " ".join(ogive.evaluate(fit, D, weights="w").notes)


def test_evaluate_knows_the_outcome_of_the_fit():
    expected = ogive.evaluate(ogive.logistic("cbind(k, n - k) ~ age", D), D)["auc"]
    fit = ogive.logistic("k ~ age", D, trials="n")
    for by in (None, D.sex):
        assert ogive.evaluate(fit, D, by=by)["auc"] == pytest.approx(expected)
    job = ogive.fit(D, "k > 1", use="age", lambda_=0, folds=0)
    assert ogive.evaluate(job.regression, D)["auc"] == ogive.evaluate(job, D)["auc"]


def test_refusals():
    fits = ogive.logistic("y ~ age", D, by=["sex", "arm"])
    with pytest.raises(ogive.InputError, match="not all copies of the same rows"):
        ogive.pool(fits)
    with pytest.raises(ogive.InputError, match=r"Give it each, as fits\[key\]"):
        ogive.evaluate(fits, D)
    fit = ogive.logistic("y ~ age", D)
    for call in (fit.model.drift, lambda d, by: ogive.evaluate(fit, d, by=by)):
        with pytest.raises(ogive.InputError, match="one column's name, and not a list"):
            call(D, by=["sex", "arm"])
