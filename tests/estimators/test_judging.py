"""`score` and the plots take the outcome and the offset as the fit did."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.inspection import permutation_importance
from sklearn.metrics import r2_score, roc_auc_score

import ogive
from ogive import DataWarning, InputError, LogisticRegression, Ridge, plot

rng = np.random.default_rng(0)
D = pd.DataFrame(rng.normal(size=(120, 3)), columns=["a", "b", "shift"])
risk = D.a + 3 * D["shift"] + rng.normal(size=120)
D = D.assign(y=(risk > risk.median()) * 1, size=np.exp(risk / 4))
PLOTS = [plot.roc, plot.precision_recall, plot.calibration, plot.confusion_matrix]


def drawn(draw, *arguments, **options):
    return draw(*arguments, ax=Figure().subplots(), **options)


def area(*arguments, **options):
    return drawn(plot.roc, *arguments, **options).get_legend().get_texts()[0].get_text()


def test_plots_use_the_offset():
    named = LogisticRegression(formula="y ~ a", C=np.inf).fit(D, offset="shift")
    fit = ogive.logistic("y ~ a", D, offset=D["shift"])
    expected = f"{roc_auc_score(D.y, named.predict_proba(D)[:, 1]):.3f}"
    assert expected in area(named, D)
    assert expected in area(fit, D, offset="shift")
    assert expected in area(fit.model, D, offset=D["shift"])
    assert expected not in area(fit, D, offset=0)


@pytest.mark.parametrize("draw", [*PLOTS, plot.decision_boundary])
def test_plots_never_drop_an_offset_or_take_another_outcome(draw):
    with pytest.raises(InputError, match="give offset="):
        drawn(draw, ogive.logistic("y ~ a + b", D, offset=D["shift"]), D)
    with pytest.warns(DataWarning, match="offset"):
        drawn(draw, LogisticRegression().fit(D[["a", "b"]], D.y, offset=D["shift"]), D, D.y)
    for fit in (
        ogive.logistic("I(y == 0) ~ a + b", D),
        LogisticRegression(formula="I(y == 0) ~ a + b").fit(D),
    ):
        drawn(draw, fit, D, D.y == 0)
        with pytest.raises(InputError, match="not the formula's outcome"):
            drawn(draw, fit, D, D.y)


def test_a_boundary_moves_with_its_offset():
    fit = ogive.logistic("y ~ a + b", D, offset=D["shift"])
    low, high = (drawn(plot.decision_boundary, fit, D, offset=z).images[0] for z in (0, 1))
    assert not np.allclose(low.get_array(), high.get_array())
    with pytest.raises(InputError, match="one number"):
        drawn(plot.decision_boundary, fit, D, offset="shift")


def test_counts_are_plotted_as_their_rows():
    counts = ogive.logistic("cbind(y, 1 - y) ~ a", D)
    assert area(counts, D) == area(ogive.logistic("y ~ a", D), D)


def test_score_takes_only_the_formulas_outcome():
    ridge, logged = Ridge(formula="log(size) ~ a").fit(D), np.log(D["size"])
    expected = pytest.approx(r2_score(logged, ridge.predict(D)))
    assert ridge.score(D) == expected
    assert ridge.score(D, logged) == expected
    assert ridge.score(D[["a"]], logged) == expected
    flipped = LogisticRegression(formula="I(y == 0) ~ a").fit(D)
    for fit, y in (ridge, D["size"]), (ridge, "size"), (flipped, D.y), (flipped, "y"):
        with pytest.raises(InputError, match="not the formula's outcome"):
            fit.score(D, y)


def test_permutation_importance_may_shuffle_the_outcomes_column():
    frame = D[["a", "y"]]
    fit = LogisticRegression(formula="y ~ a").fit(frame)
    assert permutation_importance(fit, frame, D.y, n_repeats=1).importances_mean[1] == 0


def test_a_factor_outcome_matches_its_column():
    formula = "factor(y, levels=c(1, 0)) ~ a"
    fit = LogisticRegression(formula=formula).fit(D, D.y)
    assert (fit.classes_.tolist(), fit.model_.classes.tolist()) == ([0, 1], [1, 0])
    flags = LogisticRegression(formula="factor(y, levels=c(TRUE, FALSE)) ~ a")
    assert flags.fit(D.assign(y=D.y == 1)).classes_.tolist() == [False, True]
    assert fit.score(D, D.y) == LogisticRegression().fit(D[["a"]], D.y).score(D[["a"]], D.y)
    expected = f"{roc_auc_score(D.y, D.a):.3f}"
    assert expected in area(ogive.logistic(formula, D), D, D.y)
