"""A fit of each kind that has terms beyond a plain model's, to one untidy table."""

from functools import cache

import numpy as np
import pandas as pd

import ogive


@cache
def table(n=400):
    rng = np.random.default_rng(5)
    age, debt, site = rng.uniform(18, 80, n).round(), rng.gamma(2, size=n), rng.integers(12, size=n)
    home = rng.choice(["own", "rent", 'it\'s "other"'], n)
    z = np.sin(age / 12) + 0.4 * debt + (home == "rent") * (debt - 2) + rng.normal(size=12)[site]
    z += rng.logistic(size=n) - 1
    return pd.DataFrame(
        {
            "age": age,
            "debt": debt,
            "home": home,
            "site": site,
            "ward": rng.choice(["a", "b"], n),
            "since": np.where(rng.random(n) < 0.3, -1, rng.gamma(3, 30, n).round()),
            "income": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(z / 5)),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "z": z,
            "y": (z > 0) * 1,
            "grade": np.digitize(z, [-1, 0.5, 2]),
        }
    )


def additive(target="y", **options):
    X = table().drop(columns=["z", "y", "grade"])
    pairs = [("debt", "home"), ("age", "income")]
    return ogive.LogisticGAM(pairs, categorical=["site"], **options).fit(X, table()[target])


def _formula(fit, formula, **options):
    return lambda: getattr(ogive, fit)(formula, table(), **options).model


MAKERS = {
    "curves": lambda: additive().model_,
    "bins": lambda: additive(bins=True, monotone={"debt": 1}).model_,
    "classes": lambda: additive("grade").model_,
    "smooth": _formula("logistic", "y ~ s(age, k=5) + s(debt, k=4, by=home) + home"),
    "mixed": _formula("linear", "z ~ debt + home + (1 + debt | site) + (1 | site:ward)"),
    "absorbed": _formula("logistic", "y ~ log(debt) * home + offset(age / 99) | site + ward"),
    "ordinal": _formula("ordinal", "grade ~ debt * home + age", link="probit"),
    "conditional": _formula("logistic", "y ~ debt + home + age + strata(site)"),
}


@cache
def model(kind):
    return MAKERS[kind]()


def new_rows():
    rows = table()[:12].copy()
    rows.loc[1, "home"], rows.loc[2, "site"], rows.loc[3, "ward"] = "boat", 99, "c"
    rows.loc[4, "age"], rows.loc[5, "income"], rows.loc[6, "since"] = 101, np.nan, -1
    return rows
