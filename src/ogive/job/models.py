"""Which kind of model the job's options ask for, and the options that it cannot use."""

from ogive.errors import InputError, Message, Option
from ogive.features.formula import specials, syntax
from ogive.job.options import OF_EFFECTS, Options

OF_STATISTICS = (
    *("ci", "cov", "cluster", "baseline", "weight_type"),
    *("strata", "subpopulation", "lonely", "bootstrap"),
    *OF_EFFECTS,
)
_NEEDS = {
    "monotone": Message(
        "`smooth=True` or `bins=True`. For a straight model, use `lower` or `upper`"
    ),
    "interactions": Message("`smooth=True` or `bins=True`. In a formula, write a:b"),
}
# What an additive model has no use for, by the reason.
_NOT_ADDITIVE = {
    "which learns each term's own penalty": (
        *("lambda_", "l1_ratio", "standardize", "penalty_factor", "one_se", "firth"),
    ),
    "which finds its own curves and pairs": ("degree", "hidden", "text", "ngrams"),
    "where `monotone` constrains an effect": ("lower", "upper"),
    "which has its own solver and a softmax output": ("solver", "learning_rate", "multiclass"),
    "which measures each effect from its average": ("intercept", "reference"),
    "where a missing value has an effect of its own": ("impute",),
    "which gives no table of standard errors": (*OF_STATISTICS, "levels", "by"),
}
_NOT_STATISTICAL = ("hidden", "learning_rate", "lower", "upper", "multiclass", "one_se")
_OF_ONE_MODEL = (
    *("out", "report", "test", "folds", "seed", "groups", "time", "bootstrap"),
    *("threshold", "costs", "stream", "scheduler"),
)
_OF_TWO_CLASSES = ("positive", "baseline", "threshold", "costs", "firth")


def settle_model(options: Options) -> None:
    """Fill in what a choice of model implies, and refuse what it rules out."""
    if options.is_additive:
        _check_additive(options)
        return
    for option in options.given(_NEEDS):
        raise InputError(Message("{} needs {}.", option, _NEEDS[option.name]))
    if options.levels:
        if options.task not in (None, "ordinal"):
            raise InputError(Message("`levels` is for `task='ordinal'`. Leave out one of them."))
        options.task = "ordinal"
    if options.task == "ordinal":
        options.refuse(_OF_TWO_CLASSES, "an ordinal model")
        _make_statistical(options, "an ordinal model")
    elif options.formula and _has_special_terms(options.formula):
        _make_statistical(options, "a formula's smooth, random, strata or absorbed terms")
    if options.given(["by"]):
        _make_statistical(options, "a fit for each group")
        options.refuse(
            [*_OF_ONE_MODEL, *OF_EFFECTS], "`by`, which gives one table of the groups' estimates"
        )


def _check_additive(options: Options) -> None:
    name = "`bins=True`" if options.bins else "`smooth=True`"
    if options.bins:
        options.refuse(["smooth"], "`bins=True`, which has steps in the place of curves")
    if options.formula or options.task == "ordinal":
        other = Option("formula") if options.formula else Option("task", "ordinal")
        template = "{} cannot be used with {}. Choose its columns with `drop`, or else leave it "
        template += "out and write s(x) or ns(x, df=4) in a formula for each curve."
        raise InputError(Message(template, Message(name), other))
    for reason, names in _NOT_ADDITIVE.items():
        options.refuse(names, f"{name}, {reason}")
    if options.test is not None:
        options.refuse(["folds", "seed"], f"{name} and `test`, where there are no folds")


def _make_statistical(options: Options, model: str) -> None:
    """These models have no penalty, and so come with their standard errors."""
    if options.lambda_:
        options.refuse(["lambda_"], f"{model}, where nothing is penalised by it")
    options.refuse([*_NOT_STATISTICAL, *["balanced"] * bool(options.balanced)], model)
    if options.test is not None:
        steering = ["folds"] + ["seed"] * (options.bootstrap is None)
        options.refuse(steering, f"{model} and `test`, where there are no folds")
    if not options.firth:
        options.lambda_ = 0


def _has_special_terms(formula: str) -> bool:
    """Going by its grammar alone, since the data has yet to be read."""

    def is_special(node: syntax.Node) -> bool:
        if not isinstance(node, syntax.Call):
            return False
        inner = node.arguments if node.function in ("+", "-", "(", ":", "*") else ()
        return bool(specials.kind_of(node)) or any(map(is_special, inner))

    return is_special(syntax.parse(formula.strip())[1])
