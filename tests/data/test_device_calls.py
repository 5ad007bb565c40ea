"""Every documented call gives the same answer for arrays on a device as for those on the host."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import problem
from sklearn.model_selection import GroupKFold

import ogive
from ogive import LogisticNetwork, LogisticRegression, LogisticRegressionCV, Ridge, RidgeCV
from ogive.data.arrays import on_host


class Data:
    def __init__(self, move):
        X, y, rng = problem(3, 160, 3)
        holes, coded, apart = X.copy(), X.copy(), X.copy()
        holes[::7, 1], coded[:, 2], apart[:, 0] = np.nan, rng.integers(0, 3, 160), y + X[:, 0] / 99
        arrays = {
            "X": X,
            "plane": X[:, :2].copy(),
            "holes": holes,
            "coded": coded,
            "apart": apart,
            "wide": np.c_[X, rng.normal(size=(160, 400))],
            "whole": (3 * X).astype(np.int64),
            "flags": X > 0,
            "y": y,
            "three": (X + rng.gumbel(size=X.shape)).argmax(axis=1),
            "amount": X[:, 0] + rng.normal(size=160),
            "amounts": X[:, :2] + rng.normal(size=(160, 2)),
            "weight": rng.integers(0, 4, 160) * 1.0,
            "offset": rng.normal(size=160),
            "group": np.arange(160) // 8,
            "design": np.c_[np.ones(160), X],
            "theta": rng.normal(size=4),
        }
        vars(self).update({name: move(values) for name, values in arrays.items()})


def fits(estimator, X="X", y="y", **beside):
    def call(d):
        given = {name: getattr(d, own) for name, own in beside.items()}
        rows, truth = getattr(d, X), getattr(d, y)
        fitted = estimator.fit(rows, truth, **given)
        predict = getattr(fitted, "predict_proba", fitted.predict)
        found = predict(rows, **{name: given[name] for name in given.keys() & {"offset"}})
        assert type(found) is type(rows)
        assert found.device == rows.device
        return [found, fitted.score(rows, truth)]

    return call


def statistics(fit, d):
    tables = fit.table(ci="profile"), fit.margins(), fit.drop1(), fit.vif()
    tables += (fit.predict(d.X, interval="confidence"),)
    rows = fit.residuals(), fit.leverage(), fit.cooks_distance(), fit.predict(d.X)
    return [*(own[name] for own in tables for name in own.columns if _is_float(own[name])), *rows]


def _is_float(series):
    return series.dtype.is_float()


def drawn(plot, X="X"):
    def call(d):
        rows = getattr(d, X)
        ax = plot(LogisticRegression().fit(rows, d.y), rows, d.y)
        return [*(own.get_ydata() for own in ax.lines), *(own.get_array() for own in ax.images)]

    return call


def report(fitted, *data):
    ogive.write_report(fitted, "report.html", *data)
    with open("report.html", encoding="utf-8") as page:
        return [float(page.read().split("log_loss")[1].split('"number">')[1].split("<")[0])]


def separated(d):
    with pytest.warns(ogive.SeparationWarning) as seen:
        LogisticRegression(C=np.inf).fit(d.apart, d.y)
    return [seen[0].message.columns == ["x0"]]


CALLS = {
    "weights and offset": fits(LogisticRegression(), sample_weight="weight", offset="offset"),
    "integers": fits(LogisticRegression(), "whole"),
    "flags": fits(LogisticRegression(), "flags"),
    "degree": fits(LogisticRegression(degree=2)),
    "impute": fits(LogisticRegression(missing="impute"), "holes"),
    "categorical": fits(LogisticRegression(categorical=[2]), "coded"),
    "balanced": fits(LogisticRegression(class_weight="balanced", threshold=0.3, standardize=True)),
    "bounds": fits(LogisticRegression(upper_bounds=0.1, penalty_factor=[0, 1, 2]), y="three"),
    "no intercept": fits(LogisticRegression(fit_intercept=False, multi_class="ovr"), y="three"),
    "wide": fits(LogisticRegression(), "wide"),
    "wide lasso": fits(LogisticRegression(l1_ratio=1, C=0.2), "wide"),
    "wide softmax lasso": fits(LogisticRegression(l1_ratio=1, C=0.2), "wide", "three"),
    **{name: fits(LogisticRegression(solver=name)) for name in ("gd", "cg", "bfgs", "lbfgs")},
    "nelder-mead": fits(LogisticRegression(solver="nelder-mead")),
    "learning rate": fits(LogisticRegression(solver="gd", learning_rate=1.0)),
    "separation": separated,
    "cv": fits(LogisticRegressionCV(), y="three", sample_weight="weight"),
    "cv lasso": fits(LogisticRegressionCV(Cs=3, l1_ratios=[1], refit=False), offset="offset"),
    "cv groups": fits(LogisticRegressionCV(Cs=2, cv=GroupKFold(3)), groups="group"),
    **{
        f"cv {name}": fits(LogisticRegressionCV(Cs=2, scoring=name))
        for name in ("roc_auc", "f1", "accuracy", "neg_log_loss", "neg_brier_score")
    },
    "ridge": fits(Ridge(), y="amounts", sample_weight="weight"),
    "ridge wide": fits(Ridge(), "wide", "amount"),
    "least squares": fits(Ridge(0), y="amount", offset="offset"),
    "ridge lasso": fits(Ridge(l1_ratio=1, positive=True), y="amount"),
    "leave one out": fits(RidgeCV(), y="amount"),
    "leave one out, wide": fits(RidgeCV(scoring="r2"), "wide", "amount"),
    "ridge folds": fits(RidgeCV(cv=3), y="amount"),
    "network": fits(LogisticNetwork((2,), C=1), sample_weight="weight"),
    "softmax network": fits(LogisticNetwork((2,), C=1), y="three"),
    "importances": lambda d: [LogisticRegression().fit(d.X, d.y).feature_importances_],
    "path": lambda d: [ogive.path(d.X, d.y, Cs=4, sample_weight=d.weight).coef],
    "select": lambda d: [ogive.select_features(d.X, d.y).score],
    "select by lasso": lambda d: [ogive.select_features(d.X, d.y, "lasso", "cv").score],
    "diagnose": lambda d: [ogive.diagnose(LogisticRegression(), d.X, d.y, cv=2).validation_loss],
    "diagnose ridge": lambda d: [ogive.diagnose(Ridge(), d.X, d.amount, cv=2).validation_loss],
    "logistic": lambda d: statistics(ogive.logistic(d.X, d.y), d),
    "linear": lambda d: statistics(ogive.linear(d.X, d.amount), d),
    "firth": lambda d: [ogive.logistic(d.X, d.y, firth=True).table()["p_value"]],
    "multinomial": lambda d: [ogive.logistic(d.X, d.three).margins()["std_error"]],
    "incomplete rows": lambda d: [ogive.logistic(d.holes, d.y).table()["estimate"]],
    "clusters": lambda d: [
        ogive.logistic(
            d.X, d.y, cluster=d.design[:, 1], weights=d.weight, weight_type="sampling"
        ).covariance
    ],
    "compare": lambda d: [
        ogive.compare(ogive.logistic(d.plane, d.y), ogive.logistic(d.X, d.y))["p_value"][1]
    ],
    "roc": drawn(ogive.plot.roc),
    "precision_recall": drawn(ogive.plot.precision_recall),
    "calibration": drawn(ogive.plot.calibration),
    "confusion_matrix": drawn(ogive.plot.confusion_matrix),
    "decision_boundary": drawn(ogive.plot.decision_boundary, "plane"),
    "report": lambda d: report(LogisticRegression().fit(d.plane, d.y), d.plane, d.y),
    "textbook": lambda d: [
        ogive.textbook.sigmoid(d.theta),
        ogive.textbook.cost(d.theta, d.design, d.y),
        ogive.textbook.gradient(d.theta, d.design, d.y),
        ogive.textbook.normal_equation(d.design, d.amount),
        ogive.textbook.map_features(d.plane, 2),
    ],
}


@pytest.mark.parametrize("name", CALLS)
def test_the_same_answer_as_on_the_host(name, place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = CALLS[name](Data(np.asarray))
    assert expected
    for found, wanted in zip(CALLS[name](Data(place)), expected, strict=True):
        assert_allclose(on_host(found), wanted, rtol=1e-3, atol=5e-3 if "network" in name else 2e-4)
