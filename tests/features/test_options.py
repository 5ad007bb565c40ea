"""An option that names columns is used or refused."""

import pickle

import numpy as np
import pandas as pd
import pytest

from ogive import InputError, LogisticRegression

ROWS = np.arange(60)
TABLE = pd.DataFrame({"a": np.sin(ROWS), "k": ROWS % 3, "g": np.where(ROWS % 4, "u", "v")})
Y = ROWS % 5 < 2


@pytest.mark.parametrize(
    ("X", "names"),
    [
        (TABLE[["a", "k"]], ["a", "k[0]", "k[1]"]),
        (pd.DataFrame({1: TABLE.k, 0: TABLE.a}), ["1[0]", "1[1]", "0"]),
        (TABLE[["a", "k"]].to_numpy(), ["x0", "x1[0]", "x1[1]"]),
    ],
)
def test_an_integer_is_a_name_or_else_a_place(X, names):
    fitted = LogisticRegression(C=np.inf, categorical=[1], reference={1: 2}).fit(X, Y)
    assert list(pickle.loads(pickle.dumps(fitted)).coef_names_) == names


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": {"k": 2}}, "'k', which is not a factor. Add it to categorical"),
        ({"reference": {"g": "u"}, "text": ["g"]}, "Leave it out of text"),
        ({"degree": 2, "categorical": ["k"]}, "there are none"),
        ({"categorical": [2]}, "no column 2. Places go from 0 to 1"),
    ],
)
def test_what_could_have_no_effect_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        LogisticRegression(**options).fit(TABLE[["k", "g"]], Y)
