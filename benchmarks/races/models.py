"""One-vs-rest, cross-validation, factors, standard errors, networks and prediction."""

from functools import cache, partial
from importlib import import_module
from types import SimpleNamespace

import numpy as np

from benchmarks import datasets
from benchmarks.race import Race
from benchmarks.races import l2

SOLVERS = ("newton-cholesky", "newton-cg", "lbfgs")


def one_vs_rest(X, y, tol, fit):
    from sklearn.multiclass import OneVsRestClassifier

    models = OneVsRestClassifier(fit(tol, C=0.1)).fit(X, y).estimators_
    return SimpleNamespace(
        coef_=[m.coef_[0] for m in models], intercept_=[m.intercept_[0] for m in models]
    )


def one_vs_rest_objective(X, y, model):
    parts = (
        SimpleNamespace(coef_=w, intercept_=b)
        for w, b in zip(model.coef_, model.intercept_, strict=True)
    )
    return sum(l2.objective(X, y == k, part, 0.1) for k, part in enumerate(parts))


def validated(X, y, tol=1e-4, solver=None):
    import sklearn.linear_model

    import ogive

    library, options = (
        (sklearn.linear_model, {"solver": solver, "max_iter": l2.PATIENCE})
        if solver
        else (ogive, {})
    )
    shared = {
        "Cs": 10,
        "cv": 5,
        "scoring": "neg_log_loss",
        "l1_ratios": (0,),
        "use_legacy_attributes": False,
    }
    return library.LogisticRegressionCV(tol=tol, **shared, **options).fit(X, y)


def validated_objective(X, y, model):
    """Each fold's objective at each C."""
    from sklearn.model_selection import StratifiedKFold

    values = []
    for (train, _), path in zip(
        StratifiedKFold(5).split(X, y), model.coefs_paths_[:, 0, :, 0], strict=True
    ):
        rows = X[train], y[train]
        values += [
            l2.objective(*rows, SimpleNamespace(coef_=w[:-1], intercept_=w[-1]), C)
            for w, C in zip(path, model.Cs_, strict=True)
        ]
    return np.array(values)


_ONE_HOT = {}


def one_hot(frame):
    """Made once, so that peers are timed on a ready matrix."""
    from sklearn.preprocessing import OneHotEncoder

    if id(frame) not in _ONE_HOT:
        _ONE_HOT[id(frame)] = OneHotEncoder().fit_transform(frame)
    return _ONE_HOT[id(frame)]


def on_one_hot(fit, frame, y, tol):
    return fit(one_hot(frame), y, tol, C=1.0)


def our_errors(X, y, tol=None):
    import ogive

    return ogive.logistic(X, y).estimates.estimate


def statsmodels_errors(X, y, tol):
    import statsmodels.api as sm

    fit = sm.Logit(y, sm.add_constant(X)).fit(tol=tol, disp=0)
    return fit.params + 0 * fit.bse


def glum_errors(X, y, tol):
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=tol).fit(X, y)
    return np.r_[model.intercept_, model.coef_] + 0 * model.std_errors(X, y, robust=False)


@cache
def digits():
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    X, y = load_digits(return_X_y=True)
    return train_test_split(X / 16, y, random_state=0)


def our_network(X, y, iterations):
    import ogive

    return ogive.LogisticNetwork(max_iter=iterations).fit(X, y)


def perceptron(X, y, iterations, solver):
    from sklearn.neural_network import MLPClassifier

    return MLPClassifier((25,), "logistic", solver=solver, max_iter=iterations, random_state=0).fit(
        X, y
    )


def predictor(rows, module, X, y, tol=None):
    if (module, rows) not in _FITTED:
        _FITTED[module, rows] = (
            import_module(module)
            .LogisticRegression(solver="newton-cholesky", tol=1e-9)
            .fit(X[:9999], y[:9999])
        )
    return _FITTED[module, rows].predict_proba(X[:rows])


_FITTED = {}


def prediction(title, target, rows):
    peers = {"scikit-learn": partial(predictor, rows, "sklearn.linear_model")}
    load = partial(datasets.correlated, max(rows, 9999), 50)
    return Race(
        title,
        target,
        load,
        partial(predictor, rows, "ogive"),
        peers,
        lambda X, y, p: p[:, 1].mean(),
    )


RACES = {
    "one-vs-rest": Race(
        "one-vs-rest, Fashion-MNIST, 10k × 784, C=0.1",
        5,
        partial(datasets.fashion, rows=10_000),
        partial(l2.ours, C=0.1, multi_class="ovr"),
        {
            s: partial(one_vs_rest, fit=partial(l2.scikit_learn_model, solver=s))
            for s in (*SOLVERS, "liblinear")
        },
        one_vs_rest_objective,
    ),
    "cv": Race(
        "10 Cs × 5 folds, 100k × 100",
        10,
        partial(datasets.correlated, 100_000, 100),
        validated,
        {solver: partial(validated, solver=solver) for solver in SOLVERS},
        validated_objective,
    ),
    "factors": Race(
        "flights, six factors, 327k × 4,193",
        8,
        datasets.flight_factors,
        l2.ours,
        {
            s: partial(on_one_hot, partial(l2.scikit_learn, solver=s))
            for s in ("newton-cg", "lbfgs", "liblinear")
        }
        | {"glum": partial(l2.glum, C=1.0)},
        lambda frame, y, model: l2.objective(one_hot(frame), y, model, 1.0),
    ),
    "errors": Race(
        "fit and standard errors, 100k × 100",
        8,
        partial(datasets.correlated, 100_000, 100),
        our_errors,
        {"statsmodels": statsmodels_errors, "glum": glum_errors},
        lambda X, y, b: l2.log_loss_sum(X, y, b[1:], b[0]),
    ),
    "network": Race(
        "25 hidden units on digits, to 96% held out",
        2,
        lambda: digits()[::2],
        our_network,
        {f"MLP {solver}": partial(perceptron, solver=solver) for solver in ("lbfgs", "adam")},
        lambda X, y, model: 1 - model.score(*digits()[1::2]),
        goal=0.04,
        settings=(*range(5, 100, 5), *range(100, 1000, 50)),
    ),
    "predict-one": prediction("predict_proba, one row of 50", 10, 1),
    "predict-many": prediction("predict_proba, 1M × 50", 2, 1_000_000),
}
