import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import problem, table
from sklearn import metrics

import ogive
from ogive import LogisticRegression, plot

X, Y, _ = problem(0, columns=2)
FRAME = pd.DataFrame(X, columns=["$ per $", "_b"])
MODEL = LogisticRegression(degree=2, threshold=0.4).fit(FRAME, Y)


def test_the_boundary_is_where_the_probability_meets_the_threshold():
    ax = plt.subplots()[1]
    assert plot.decision_boundary(MODEL, FRAME, Y, ax=ax) is ax
    ax.figure.canvas.draw()
    assert_allclose(
        MODEL.predict_proba(ax.collections[0].get_paths()[0].vertices)[:, 1], 0.4, atol=1e-3
    )


def test_quality_plots_show_scikit_learns_numbers():
    p = MODEL.predict_proba(FRAME)[:, 1]
    assert f"{metrics.roc_auc_score(Y, p):.3f}" in plot.roc(MODEL, FRAME, Y).lines[0].get_label()
    assert (
        f"{metrics.average_precision_score(Y, p):.3f}"
        in plot.precision_recall(MODEL, FRAME, Y).lines[0].get_label()
    )
    counts = [int(text.get_text()) for text in plot.confusion_matrix(MODEL, FRAME, Y).texts]
    assert_array_equal(counts, metrics.confusion_matrix(Y, MODEL.predict(FRAME)).ravel())


def test_a_true_model_is_calibrated():
    X, y, _ = problem(1, 30_000, classes=3)
    for line in plot.calibration(LogisticRegression().fit(X, y), X, y).lines:
        assert_allclose(*line.get_data(), atol=0.04)


def test_coefficients_costs_paths_and_forests():
    assert_allclose(
        [bar.get_width() for bar in plot.coefficients(MODEL).patches], np.sort(MODEL.coef_[0])
    )
    assert_array_equal(
        plot.cost_history({"a": MODEL, "b": [3, 2]}).lines[0].get_ydata(), MODEL.history_
    )
    assert len(ogive.path(FRAME, Y, Cs=5).plot().get_legend().texts) == 2
    fit = ogive.logistic(FRAME, Y)
    assert_allclose(fit.plot().lines[0].get_xdata(), fit.table(odds_ratio=True).odds_ratio[:0:-1])
    assert [ax.get_xlabel() for ax in ogive.diagnose(MODEL, FRAME, Y).plot()] == [
        "training rows",
        "C",
    ]


@pytest.mark.parametrize(
    "estimator", [ogive.LogisticRegressionCV(), ogive.RidgeCV(), ogive.LogisticNetwork((3,)), None]
)
def test_the_report_from_python(estimator, tmp_path):
    frame, y = table(rows=200)
    frame, y = frame[["age", "income"]], (y == "yes") * 1
    ogive.write_report(
        estimator.fit(frame, y) if estimator else ogive.logistic(frame, y),
        tmp_path / "r.html",
        frame,
        y,
    )
    page = (tmp_path / "r.html").read_text()
    assert "Overfitting or underfitting" in page
    assert ('alt="Decision boundary"' in page) != isinstance(estimator, ogive.RidgeCV)
    assert "http" not in page.replace("http-equiv", "").split("base64")[0]


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda: plot.calibration(MODEL, FRAME, Y, bins=0), "'bins'"),
        (lambda: plot.cost_history([]), "'histories'"),
        (lambda: plot.path(ogive.path(X, Y, Cs=3), output=1), "'output' .* from 0 to 0"),
        (lambda: plot.decision_boundary(ogive.Ridge().fit(X, Y), X), "is not one"),
    ],
)
def test_what_cannot_be_drawn_is_named(draw, words):
    with pytest.raises(ogive.InputError, match=words):
        draw()


def test_an_ordinal_boundary_lies_where_two_levels_are_equally_likely():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = np.digitize(X @ [3, 1] + rng.logistic(size=200), [-2, 2])
    fit = ogive.ordinal(X, y)
    ax = ogive.plot.decision_boundary(fit, X)
    lines = [own.get_paths()[0].vertices for own in ax.collections if hasattr(own, "levels")]
    chances = np.sort(fit.model.predict_proba(np.vstack(lines)))
    assert len(lines) == 3
    np.testing.assert_allclose(chances[:, -1], chances[:, -2], atol=0.01)
