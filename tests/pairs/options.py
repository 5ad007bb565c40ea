"""The options that are tried in pairs. A new one joins by a line here.

An option is a few settings. Those in `DATA` say what the data holds, and the others are
parameters of the estimators or of `fit`. `judge.py` must know what each setting means.
"""

from math import inf

CURVES = ". - x1 + log(x1) + x0:x1"

OPTIONS = {
    "three classes": {"CLASSES": 3},
    "two targets": {"TARGETS": 2},
    "a factor": {"FACTOR": True},
    "weights": {"sample_weight": True},
    "offset": {"offset": True},
    "strong penalty": {"C": 0.01},
    "no penalty": {"C": inf},
    "lasso": {"l1_ratio": 1.0},
    "elastic net": {"l1_ratio": 0.5},
    "no intercept": {"fit_intercept": False},
    "balanced": {"class_weight": "balanced"},
    "class weights": {"class_weight": {3: 2.5}},
    "one against the rest": {"multi_class": "ovr", "CLASSES": 3},
    "probit": {"link": "probit"},
    "cloglog": {"link": "cloglog"},
    "degree": {"degree": 2},
    "standardize": {"standardize": True},
    "penalty factor": {"penalty_factor": {"x0": 40.0, "x2": 0.0}},
    "lower bound": {"lower_bounds": {"x0": 0.9}},
    "upper bound": {"upper_bounds": {"x3": -1.5}},
    "not negative": {"not_negative": True},  # Ridge calls it `positive`
    "positive class": {"positive": 3, "threshold": 0.3},
    "threshold": {"threshold": 0.3},
    "costs": {"costs": (3, 1)},
    "impute": {"missing": "impute", "GAPS": True},
    "no unseen levels": {"unseen": "error", "FACTOR": True},
    "reference": {"reference": {"x4": "c"}, "FACTOR": True, "C": inf},
    "categorical": {"categorical": ["x2"]},
    "text": {"text": ["x5"], "TEXT": True},
    "word pairs": {"ngrams": 2, "text": ["x5"], "TEXT": True},
    "formula": {"formula": CURVES},
    "formula with outcome": {"formula": "y ~ . - x1"},
    "formula with offset": {"formula": ". - x1 + offset(x1 / 3)"},
    "lbfgs": {"solver": "lbfgs"},
    "one thread": {"n_jobs": 1},
    "warm start": {"warm_start": True},
    "hidden layer": {"hidden_layer_sizes": (2,)},
    "folds": {"cv": 3},
    "splitter": {"cv": "shuffled"},
    "groups": {"groups": True, "cv": 3},
    "group splitter": {"cv": "by group", "groups": True},
    "f1": {"scoring": "f1", "CLASSES": 2},
    "auc": {"scoring": "roc_auc", "CLASSES": 2},
    "brier": {"scoring": "neg_brier_score"},
    "absolute error": {"scoring": "neg_mean_absolute_error"},
    "one standard error": {"rule": "1se"},
    "no refit": {"refit": False},
    "alpha for each target": {"alpha_per_target": True, "TARGETS": 2},
    "results by row": {"store_cv_results": True},
    "robust errors": {"cov": "HC0"},
    "clusters": {"cluster": True},
    "firth": {"firth": True, "C": inf},
}

DATA = {"CLASSES", "TARGETS", "FACTOR", "TEXT", "GAPS"}

# These must leave the result as it is.
NEUTRAL = {"unseen", "solver", "n_jobs", "warm_start"}

# Options that ask an entry point for what it does anyway.
USUAL = {
    "select_features": {"no penalty"},
    "statistics": {"no penalty"},
    "command_line": {"impute", "folds", "groups"},  # there, folds only measure a given penalty
    "default_job": {"impute", "folds", "groups"},
}

# Parameters that are an option's setting under another name.
SPELLINGS = {
    "alpha": "C",
    "Cs": "C",
    "alphas": "C",
    "l1_ratios": "l1_ratio",
    "weights": "sample_weight",
    "weight_type": "sample_weight",
}

# The parameters that are not tried in pairs, and why.
LEFT_OUT = {
    "they only say how far and how loudly to iterate": {"tol", "max_iter", "verbose"},
    "its steps are the textbook's, and not the optimum": {"learning_rate"},
    "the judge takes the folds and first weights as they come": {"random_state"},
    "accepted for scikit-learn's sake": {
        "penalty",
        "dual",
        "intercept_scaling",
        "use_legacy_attributes",
        "copy_X",
        "gcv_mode",
    },
}

_PENALTIES = (
    "l1_ratio",
    "multi_class",
    "standardize",
    "penalty_factor",
    "lower_bounds",
    "upper_bounds",
)

_OF_THE_OTHER_FIT = (
    *(("penalised", name) for name in ("cov", "cluster")),
    *(("unpenalised", name) for name in ("l1_ratio", "penalty_factor")),
)

# A case may be refused only if it has all of some line's features, and in words that match the
# line's pattern. Features are options, settings, entry points, inputs, and the tags of those.
REFUSALS = [
    ({"dense", "a factor"}, "must hold numbers"),
    ({"dense", "no unseen levels"}, "must hold numbers"),
    *(({"amounts", name}, "class") for name in ("class_weight", "threshold", "costs")),
    *(({entry, name}, name) for entry in ("statistics", "select_features") for name in _PENALTIES),
    ({"amounts", "link"}, "link"),
    ({"three outcomes", "link"}, "link"),
    ({"statistics", "class_weight"}, "class_weight"),
    ({"select_features", "degree"}, "degree"),
    ({"select_features", "solver"}, "solver"),
    *(
        ({entry, *features}, features[1].replace("_", "[-_]"))
        for entry in ("command_line", "default_job")
        for features in _OF_THE_OTHER_FIT
    ),
    *(
        ({"firth", name}, "firth")
        for name in ("amounts", "balanced", "lower_bounds", "upper_bounds")
    ),
    ({"firth", "cov"}, "only classical errors"),
    ({"firth", "cluster"}, "only classical errors"),
    ({"threshold", "costs"}, "costs"),
    ({"formula", "degree"}, "degree"),
    ({"formula", "text"}, "text"),
    ({"formula with outcome", "array"}, "left side"),
    ({"three outcomes", "threshold"}, "threshold|positive"),
    ({"three outcomes", "costs"}, "costs"),
    ({"three outcomes", "formula with offset"}, "offset"),
    ({"three outcomes", "offset", "statistics"}, "offset"),
    ({"three outcomes", "firth"}, "Firth|firth"),
    ({"lbfgs", "l1_ratio"}, "olver"),
    ({"lbfgs", "lower_bounds"}, "olver"),
    ({"lbfgs", "upper_bounds"}, "olver"),
    ({"lbfgs", "firth"}, "olver"),
    ({"not negative", "lower_bounds"}, "lower_bounds"),
    ({"not negative", "upper_bounds"}, "bounds"),
    ({"cv", "alpha_per_target"}, "alpha_per_target"),
    ({"cv", "store_cv_results"}, "store_cv_results"),
    ({"partitioned", "splitter"}, "splitter"),
    ({"partitioned", "group splitter"}, "splitter"),
    ({"partitioned", "RidgeCV", "scoring"}, "scoring"),
    ({"partitioned", "store_cv_results"}, "store_cv_results"),
    ({"robust errors", "clusters"}, "cov|cluster"),
]
