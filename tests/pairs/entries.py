"""Each way to fit: which settings it takes, how to call it, and what the judge expects of it.

Calling one gives what it found and what was expected, as two dicts with the same keys.
"""

from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
from pairs.inputs import INPUTS, ROWS, Rows, as_frame, rows_for
from pairs.judge import Judge
from pairs.options import DATA
from sklearn.model_selection import KFold, LeavePGroupsOut, StratifiedKFold

import ogive
from ogive.cli.main import main
from ogive.data.arrays import on_host
from ogive.data.records import Records
from ogive.estimators.shared import generator
from ogive.families import GAUSSIAN, LOGIT
from ogive.fitting.dataset import read_dataset
from ogive.fitting.reading import Reader
from ogive.fitting.settings import OPTIONS, PLAIN
from ogive.selection.folds import stratified_folds

USUAL_C, GRID = 0.1, [0.01, 1.0]
BESIDE = {"sample_weight", "offset", "groups", "cluster"}
SPLITTERS = {"shuffled": KFold(3, shuffle=True, random_state=1), "by group": LeavePGroupsOut(2)}


@dataclass
class Call:
    settings: dict[str, Any]
    linear: bool
    kind: str
    folder: Path
    keeps_offset: bool = False  # an estimator does, if the offset is a column of X

    def __post_init__(self):
        self.settings = {"C": USUAL_C} | self.settings
        self.rows: Rows = rows_for(self.settings, self.linear)
        self.X, self.beside = INPUTS[self.kind][0](self.rows, self.folder)
        self.y = self.beside.pop("y") if "y" in self.beside else None

    def parameters(self, *others):
        """The settings that are neither data nor among these others."""
        found = {k: v for k, v in self.settings.items() if k not in DATA | BESIDE}
        return {name: value for name, value in found.items() if name not in others}

    def judge(self, train=True, **changes):
        judge = Judge(self.rows, self.settings | changes, self.linear, train)
        if self.keeps_offset:
            judge.own_offset = judge.offset
        return judge

    def fitted(self, estimator):
        X, y, self.keeps_offset = self.X, self.y, isinstance(self.beside.get("offset"), str)
        if "~" in self.settings.get("formula", "") and "array" not in INPUTS[self.kind][1]:
            X, y = X if isinstance(y, str) else X.assign(y=y), None
        return estimator.fit(X, y, **self.beside)

    def predictions(self, fitted, X=None):
        X = self.X if X is None else X
        first = np.asarray(on_host(fitted.predict(X)))
        if self.linear:
            return {"outputs": first}
        classes = (
            fitted.classes if isinstance(fitted, ogive.Model) else np.arange(len(fitted.classes_))
        )
        outputs = np.asarray(on_host(fitted.predict_proba(X)))[:, np.argsort(classes)]
        return {"outputs": outputs, "labels": first.astype(int)}

    def compared(self, fitted, judge, w, X=None):
        names = fitted.names if isinstance(fitted, ogive.Model) else fitted.coef_names_
        found = self.predictions(fitted, X) | {"names": sorted(names)}
        return found, judge.predictions(judge.A @ w) | {"names": sorted(judge.names)}

    def single(self, fitted, X=None, **changes):
        judge = self.judge(**changes)
        return self.compared(fitted, judge, judge.solve(judge.settings["C"]), X)

    def folds(self):
        """The held-out rows of each fold. ogive's own way to deal them out is taken as given."""
        cv, y, groups = self.settings.get("cv"), self.rows.y, self.rows.groups
        if groups is not None and cv != "by group":
            return [np.flatnonzero(groups == group) for group in np.unique(groups)]
        if cv in SPLITTERS or (cv and "partitioned" not in INPUTS[self.kind][1]):
            splitter = SPLITTERS.get(cv) or (KFold if self.linear else StratifiedKFold)(cv)
            return [test for _, test in splitter.split(y, y, groups)]
        reader = Reader(GAUSSIAN if self.linear else LOGIT, PLAIN)
        dataset = read_dataset(Records(np.zeros((ROWS, 1)), y), reader)
        seed = int(generator(None).integers(2**31))
        return [fold.rows for fold in stratified_folds(dataset, cv or 5, seed)]

    def searched(self):
        """Coefficients and scores, by fold and then by C."""
        fits, scores = [], []
        for held in self.folds():
            judge = self.judge(~np.isin(np.arange(ROWS), held))
            fits.append([judge.solve(C) for C in GRID])
            scores.append([judge.score(judge.linear_predictor(w), held) for w in fits[-1]])
        return np.array(fits), np.array(scores)

    def search_parameters(self):
        cv = self.settings.get("cv")
        return self.parameters("C", "l1_ratio") | {"cv": SPLITTERS.get(cv, cv)}


def logistic_regression(call):
    estimator = ogive.LogisticRegression(**call.parameters())
    if "warm_start" in call.settings:
        call.fitted(estimator.set_params(C=5.0)).set_params(C=call.settings["C"])
    return call.single(call.fitted(estimator))


def ridge(call):
    own = {"alpha": 1 / call.settings["C"], "positive": "not_negative" in call.settings}
    return call.single(call.fitted(ogive.Ridge(**own, **call.parameters("C", "not_negative"))))


def network(call):
    """A hidden layer has no one optimum, so its cost and predictions are worked out afresh."""
    parameters = {"hidden_layer_sizes": ()} | call.parameters()
    if not parameters["hidden_layer_sizes"]:
        return call.single(call.fitted(ogive.LogisticNetwork(**parameters)))
    fitted = call.fitted(ogive.LogisticNetwork(tol=0.1, **parameters))
    model, judge = fitted.model_, call.judge()
    layers = (model.coef, model.intercept), *model.layers
    z, cost = judge.network(model.names, layers, call.settings["C"])
    found = call.predictions(fitted) | {"cost": fitted.history_[-1]}
    return found, judge.predictions(z) | {"cost": cost}


def logistic_regression_cv(call):
    ratios = [call.settings.get("l1_ratio", 0.0)]
    fitted = call.fitted(
        ogive.LogisticRegressionCV(Cs=GRID, l1_ratios=ratios, **call.search_parameters())
    )
    (fits, scores), judge = call.searched(), call.judge()
    means = scores.mean(axis=0)
    best = means.argmax()
    if "rule" in call.settings:
        best = np.argmax(means >= means[best] - scores[:, best].std(ddof=1) / len(scores) ** 0.5)
    w = judge.solve(GRID[best])
    if "refit" in call.settings:
        w = fits[np.arange(len(fits)), scores.argmax(axis=1)].mean(axis=0)
    found, expected = call.compared(fitted, judge, w)
    found["scores"], expected["scores"] = (np.sort(s, 0) for s in (fitted.scores_[:, 0], scores))
    return found, expected


def ridge_cv(call):
    fitted = call.fitted(ogive.RidgeCV(1 / np.array(GRID), **call.search_parameters()))
    judge, settings, found, expected = call.judge(), call.settings, {}, {}
    if "cv" in settings:
        scores = call.searched()[1].mean(axis=0)[None]
    else:
        residuals = np.stack([judge.left_out_residuals(C) for C in GRID], axis=-1)
        by_row = judge.weight[:, None, None] * residuals**2
        scores = -by_row.mean(axis=0)
        if "scoring" in settings:
            by_row = judge.Y[..., None] - residuals
            scores = -np.average(np.abs(residuals), 0, judge.weight)
        if "store_cv_results" in settings:
            counted = judge.weight > 0
            found["by row"] = fitted.cv_results_.reshape(by_row.shape)[counted]
            expected["by row"] = by_row[counted]
    if "alpha_per_target" not in settings:
        scores = scores.mean(axis=0, keepdims=True)
    best = np.broadcast_to(scores.argmax(axis=1), judge.Y.shape[1])
    w = np.column_stack([judge.solve(GRID[j])[:, k] for k, j in enumerate(best)])
    found["score"], expected["score"] = np.ravel(fitted.best_score_), scores.max(axis=1)
    return _joined(call.compared(fitted, judge, w), (found, expected))


def path(call):
    parameters = {"l1_ratio": 0.0} | call.parameters("C")
    C, model = call.settings["C"], "linear" if call.linear else "logistic"
    found = ogive.path(call.X, call.y, Cs=[0.003, C], model=model, **call.beside, **parameters)
    return call.single(found.models[1])


def select_features(call):
    """The judge drops columns one at a time too, as long as that lowers the AIC."""
    model = "linear" if call.linear else "logistic"
    found = ogive.select_features(
        call.X, call.y, model=model, **call.beside, **call.parameters("C")
    )
    judge = call.judge(C=np.inf)

    def fit(chosen):
        columns = np.array([True, *(name[:2] in chosen for name in judge.names)])
        w = judge.solve(np.inf, columns)
        return judge.aic(w, columns), sorted(chosen), w

    best = fit(set(call.rows.X))
    while best[1] and (less := min(fit(set(best[1]) - {name}) for name in best[1]))[0] < best[0]:
        best = less
    score, chosen, w = best
    ours = [name for name in sorted(found.model.names) if name[:2] in found.features]
    names = [name for name in sorted(judge.names) if name[:2] in chosen]
    return (
        call.predictions(found.model) | {"score": found.score, "names": ours},
        judge.predictions(judge.A @ w) | {"score": score, "names": names},
    )


def statistics(call):
    beside, formula = dict(call.beside), call.settings.get("formula")
    if "sample_weight" in beside:
        beside |= {"weights": beside.pop("sample_weight"), "weight_type": "frequency"}
    data = call.X, call.y
    if formula:
        frame = call.X.assign(y=call.y) if call.kind == "pandas" else call.X
        data = formula if "~" in formula else f"y ~ {formula}", frame
    function = ogive.linear if call.linear else ogive.logistic
    fit = function(*data, **beside, **call.parameters("C", "formula"))
    judge = call.judge(C=np.inf)
    w = judge.solve(np.inf)
    found, expected = call.compared(fit.model, judge, w)
    if w.shape[1] == 1 and "firth" not in call.settings:
        table, errors = fit.table(), judge.standard_errors(w, call.rows.cluster)
        own = dict(zip(table["term"], table["std_error"], strict=True))
        found["errors"], expected["errors"] = (
            [own.get(n, np.nan) for n in errors],
            [*errors.values()],
        )
    return found, expected


def _pairs(flag):
    return lambda given: [f"{flag}={name}={value}" for name, value in given.items()]


FLAGS = {
    "sample_weight": lambda _: ["--weights=sample_weight"],
    "C": lambda C: [f"--lambda={1 / C}"],
    "l1_ratio": "--l1-ratio={}",
    "fit_intercept": "--no-intercept",
    "class_weight": "--balanced",
    "multi_class": "--multiclass={}",
    "link": "--link={}",
    "degree": "--degree={}",
    "standardize": lambda _: [],
    "penalty_factor": _pairs("--penalty-factor"),
    "lower_bounds": _pairs("--lower"),
    "upper_bounds": _pairs("--upper"),
    "positive": "--positive={}",
    "threshold": "--threshold={}",
    "costs": "--costs={0[0]},{0[1]}",
    "missing": "--impute",
    "reference": _pairs("--reference"),
    "categorical": "--categorical={0[0]}",
    "text": "--text={0[0]}",
    "ngrams": "--ngrams={}",
    "formula": lambda text: ["--formula", text if "~" in text else f"y ~ {text}"],
    "solver": "--solver={}",
    "n_jobs": "--jobs={}",
    "cv": "--folds={}",
    "groups": "--groups=groups",
    "firth": "--firth",
    "cov": "--cov={}",
    "cluster": "--cluster=cluster",
}


def command_line(call):
    """The three kinds of frame stand for a CSV file, a Parquet file and a stream."""
    settings, frame = call.settings, as_frame(call.rows)[0]
    data, out = call.folder / ("d.parquet" if call.kind == "Polars" else "d.csv"), call.folder / "m"
    (frame.to_parquet if call.kind == "Polars" else frame.to_csv)(data, index=False)
    arguments = ["fit", str(data), "--target=y", f"--out={out}", "--folds=0"]
    arguments += ["--task", "linear" if call.linear else "logistic"]
    arguments += ["--stream"] * (call.kind == "scan")
    arguments += ["--no-standardize"] * ("standardize" not in settings and settings["C"] < np.inf)
    if "sample_weight" in settings and settings["C"] == np.inf:
        arguments += ["--weight-type=frequency"]
    for name in settings.keys() & FLAGS.keys():
        flag = FLAGS[name]
        arguments += flag(settings[name]) if callable(flag) else [flag.format(settings[name])]
    if main(arguments):
        raise CommandFailed
    return call.single(ogive.load(out), frame)


# What `ogive.fit` calls the settings that it does not take under their own names.
KEYWORDS = {
    "sample_weight": lambda _: {"weights": "sample_weight"},
    "C": lambda C: {"lambda_": 1 / C},
    "fit_intercept": lambda value: {"intercept": value},
    "class_weight": lambda _: {"balanced": True},
    "multi_class": lambda value: {"multiclass": value},
    "lower_bounds": lambda bounds: {"lower": bounds},
    "upper_bounds": lambda bounds: {"upper": bounds},
    "missing": lambda _: {"impute": True},
    "formula": lambda text: {"formula": text if "~" in text else f"y ~ {text}"},
    "n_jobs": lambda count: {"jobs": count},
    "cv": lambda count: {"folds": count},
    "groups": lambda _: {"groups": "groups"},
    "cluster": lambda _: {"cluster": "cluster"},
}


def default_job(call):
    """On frames in memory, and on the files of a scan as a stream."""
    settings, frame = call.settings, as_frame(call.rows)[0]
    data = {"pandas": frame, "Polars": call.X, "scan": call.folder / "part*.csv"}[call.kind]
    options = {"task": "linear" if call.linear else "logistic", "folds": 0}
    options |= {"stream": call.kind == "scan", "standardize": settings["C"] == np.inf}
    if "sample_weight" in settings and settings["C"] == np.inf:
        options["weight_type"] = "frequency"
    for name in settings.keys() & FLAGS.keys():
        options |= KEYWORDS[name](settings[name]) if name in KEYWORDS else {name: settings[name]}
    result = ogive.fit(data, "y", **options)
    found, expected = call.single(result.model, frame)
    found["of raw rows"] = result.predict(data).astype(float)
    expected["of raw rows"] = found["outputs" if call.linear else "labels"]
    return found, expected


class CommandFailed(Exception):
    """Its message is on standard error."""


def _joined(*comparisons):
    return tuple(a | b for a, b in zip(*comparisons, strict=True))


def _parameters(*functions):
    return {name for function in functions for name in signature(function).parameters}


def _of_estimator(kind):
    return _parameters(kind, kind.fit)


_PASSED_ON = OPTIONS - {"formula"}  # by functions that take **options
_STATISTICAL = _PASSED_ON | {"formula", "sample_weight"}

# The call, whether it is a linear model, and the settings that it can be given.
ENTRIES = {
    "LogisticRegression": (logistic_regression, False, _of_estimator(ogive.LogisticRegression)),
    "Ridge": (ridge, True, _of_estimator(ogive.Ridge) - {"positive"} | {"C", "not_negative"}),
    "LogisticNetwork": (network, False, _of_estimator(ogive.LogisticNetwork)),
    "LogisticRegressionCV": (
        logistic_regression_cv,
        False,
        _of_estimator(ogive.LogisticRegressionCV) | {"l1_ratio", "groups"},
    ),
    "RidgeCV": (ridge_cv, True, _of_estimator(ogive.RidgeCV) | {"groups"}),
    "path": (path, False, _parameters(ogive.path) | _PASSED_ON),
    "linear path": (path, True, _parameters(ogive.path) | _PASSED_ON),
    "select_features": (select_features, False, _PASSED_ON | {"sample_weight"}),
    "linear select_features": (select_features, True, _PASSED_ON | {"sample_weight"}),
    "logistic": (statistics, False, _parameters(ogive.logistic) | _STATISTICAL),
    "linear": (statistics, True, _parameters(ogive.linear) | _STATISTICAL),
    "ogive fit": (command_line, False, set(FLAGS)),
    "linear ogive fit": (command_line, True, set(FLAGS)),
    "ogive.fit": (default_job, False, set(FLAGS)),
    "linear ogive.fit": (default_job, True, set(FLAGS)),
}
