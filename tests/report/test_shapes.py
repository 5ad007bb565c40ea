"""An additive model's pictures show its own numbers."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from shaped_models import MAKERS

import ogive


def drawn(model, name):
    return ogive.plot.curve(model, name, Figure().subplots())


def view_of(model, name):
    return next(view for view in model.shapes() if view.name == name)


def test_a_curve_has_its_values_its_band_and_all_its_rows():
    model = MAKERS["curves"]()
    ax, view = drawn(model, "age"), view_of(model, "age")
    np.testing.assert_allclose(ax.lines[0].get_xydata().T, [view.axes[0].knots, view.values[0, :4]])
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx((view.values + 1.959964 * view.errors)[0, :4].max())
    heights = np.array([bar.get_height() for bar in ax.patches])
    assert heights[-1] / heights.sum() == pytest.approx(view.counts[-1] / view.counts.sum())
    assert [label.get_text() for label in ax.get_xticklabels()][-3:] == ["= -1", "= 0", "missing"]


def test_a_pair_is_a_heat_map_in_either_order():
    model = MAKERS["curves"]()
    mesh = drawn(model, "region:debt").collections[0]
    np.testing.assert_allclose(mesh.get_array(), view_of(model, "debt:region").values[0].T)
    with pytest.raises(ogive.InputError, match="Did you mean 'age'"):
        drawn(model, "agee")


@pytest.mark.parametrize("kind", ["classes", "linear", "bins"])
def test_every_kind_of_term_is_drawn(kind):
    model = MAKERS[kind]()
    for view in model.shapes():
        assert drawn(model, view.name).get_title() == view.name


def test_other_models_are_refused():
    with pytest.raises(ogive.InputError, match="no shape functions"):
        ogive.plot.shapes(MAKERS["groups"]())
    with pytest.raises(ogive.InputError, match=r"plot\.shapes"):
        ogive.plot.coefficients(MAKERS["curves"]())


def test_the_report_goes_by_importance_and_keeps_text_as_text(tmp_path):
    rng = np.random.default_rng(0)
    x, days = rng.normal(size=400), rng.integers(0, 900, 400)
    data = pd.DataFrame(
        {"<b>$x$": x, "when": pd.Timestamp(2020, 1, 1) + pd.to_timedelta(days, "D")}
    )
    data["y"] = np.sin(days / 150) * 3 + x + rng.normal(size=400) / 3
    path = tmp_path / "report.html"
    ogive.fit(data, "y", smooth=True, interactions=0, folds=2, report=path)
    page = path.read_text("utf-8")
    figures = dict(re.findall(r'<img alt="([^"]*)" src="[^,]*,([^"]*)"', page))
    assert list(figures)[1:4] == ["Importance", "when", r"&lt;b&gt;\$x\$"]
    assert "2021-" in base64.b64decode(figures["when"]).decode()
    assert "<b>$x$" not in page
    assert "on training rows" in page
