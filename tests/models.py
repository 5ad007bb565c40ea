"""A model of each kind, with rows that try its encoding."""

from functools import cache

import numpy as np
import pandas as pd
from reference import table

import ogive
from ogive import LogisticRegression


def _untidy(classes):
    frame, y = table(rows=200, classes=classes)
    frame = frame.assign(
        shop=frame.age % 4 * 1.5, region=frame.region.replace("east", 'it\'s "e" \\%')
    )
    frame.loc[::9, ["income", "region", "shop"]] = np.nan
    return frame.rename(columns={"income": "in\"come'; --"}), np.char.add(y, "'\"")


OPTIONS = {"missing": "impute", "categorical": ["shop"], "standardize": True}
FORMULA = (
    "bs(age, df=4) + poly(joined, 2) + C(region, contr.sum) + member:log(age) + I(age > 40) + "
    "cos(age) + offset(age / 90)"
)
MAKERS = {
    "binomial": lambda: (
        LogisticRegression(threshold=0.3, degree=2, **OPTIONS).fit(*_untidy(2)).model_
    ),
    "multinomial": lambda: LogisticRegression(**OPTIONS).fit(*_untidy(3)).model_,
    "ovr": lambda: LogisticRegression(multi_class="ovr", **OPTIONS).fit(*_untidy(3)).model_,
    "linear": lambda: ogive.Ridge(**OPTIONS).fit(_untidy(2)[0], np.arange(200) % 7).model_,
    "network": lambda: ogive.LogisticNetwork((3, 2), **OPTIONS).fit(*_untidy(3)).model_,
    "formula": lambda: (
        ogive.logistic(
            "y ~ " + FORMULA, _untidy(2)[0].assign(y=_untidy(2)[1]), missing="impute"
        ).model
    ),
    "plain": lambda: (
        LogisticRegression().fit(_untidy(2)[0][["age"]], _untidy(2)[1] == "no'\"").model_
    ),
}


@cache
def model(kind):
    return MAKERS[kind]()


def new_rows():
    frame = _untidy(2)[0][:40].copy()
    frame.loc[1:3, "region"] = ["moon", "NORTH", "West"]
    frame.loc[4, "shop"], frame.loc[5, "age"] = 99, 100_000
    frame.loc[6, "joined"] += pd.Timedelta(hours=6)
    return frame
