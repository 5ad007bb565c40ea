"""Steps, as the command's job asks for them and draws them."""

import numpy as np
import pandas as pd

import ogive
from ogive import plot


def test_bins_take_the_pairs_that_are_asked_for_and_draw_a_single_cut():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(2, size=(400, 2)) * 5, columns=["a", "b"])
    data["y"] = rng.random(400) < np.where(data.a == data.b, 0.9, 0.1) * (0.8 + data.a / 25)
    model = ogive.fit(data, "y", bins=True, interactions="auto", folds=0).model
    assert model.shapes()[0].name == "a:b"
    figure = plot.shapes(ogive.fit(data.assign(y=data.a > 0), "y", bins=True, folds=0).model)
    assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == ["2"]
