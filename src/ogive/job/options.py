"""Each option of the job, from which `ogive.fit` takes a keyword and the command a flag.

Nothing slow is imported here, not even `dataclasses`, so --help is instant.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from os import PathLike
from types import UnionType
from typing import Any, Literal, dataclass_transform, get_args

from ogive.errors import InputError, Message, Option

Column = str | int
Columns = str | int | Sequence[str | int]
Path = str | PathLike[str]
Numbers = Mapping[str, float]
Label = str | float
Solver = Literal["auto", "gd", "cg", "bfgs", "lbfgs", "nelder-mead"]

# By option: its annotation, its default, and what --help says of it.
TYPES: dict[str, Any] = {}
DEFAULTS: dict[str, Any] = {}
FLAGS: dict[str, dict[str, Any]] = {}


def _option(group: str | None, default: Any, metavar: str | None, text: str | None = None) -> Any:
    return default, {"group": group, "metavar": metavar, "help": text}


_main = partial(_option, None)
_column = partial(_option, "columns (COLUMNS is a list with commas)")
_model = partial(_option, "the model")
_curves = partial(_option, "curves and steps, in place of straight lines")
_penalty = partial(_option, "the penalty")
_folds = partial(_option, "holding rows out")
_statistics = partial(_option, "statistics (with --lambda 0)")
_effects = partial(_option, "effects and tests (with --lambda 0)")
_survey = partial(_option, "surveys (with --weights and --weight-type sampling)")
_grouped = partial(_option, "mixed models and absorbed effects (with such a --formula)")
_computing = partial(_option, "computing")
_file = partial(_option, "reading the file (needed only where it is ambiguous)")


@dataclass_transform()
class _Declared:
    """Takes its annotated attributes as keywords, as a dataclass would."""

    def __init_subclass__(cls, kw_only: bool = False) -> None:
        for name, hint in cls.__annotations__.items():
            default, FLAGS[name] = getattr(cls, name, (None, {}))
            TYPES[name], DEFAULTS[name] = hint, default
            setattr(cls, name, default)

    def __init__(self, **given: Any) -> None:
        vars(self).update(given)


class Reading(_Declared, kw_only=True):
    """How a file is to be read."""

    separator: str | None = _file(None, "CHARACTER", "between a row's values, or 'tab'")
    header: bool | None = _file(None, None, "whether the first row has names")
    header_rows: int | None = _file(None, "N", "if rows such as units follow the names")
    decimal: Literal[".", ",", None] = _file(None, "MARK", "the decimal mark: . or ,")
    dates: Literal["dmy", "mdy", None] = _file(None, None, "whether the day or month comes first")
    last_year: int | None = _file(None, "YEAR", "the latest that a two-digit year can be")
    encoding: str | None = _file(None, "NAME", "if not UTF-8, UTF-16 or Windows-1252")
    missing: Label | Sequence[Label] = _file((), "WORD", "another spelling of a missing value")
    sheet: str | None = _file(None, "NAME", "the sheet of a workbook")

    def given(self, names: Iterable[str]) -> list[Option]:
        """Those of these options that do not have their defaults."""
        values = {name: getattr(self, name) for name in names}
        return [
            Option(name, value if isinstance(value, bool) else None)
            for name, value in values.items()
            if value is not None and (DEFAULTS[name] is None or value != DEFAULTS[name])
        ]

    def refuse(self, names: Iterable[str], setting: str) -> None:
        """Stop if any of these was given, since nothing would use it. `setting` is a template."""
        refuse(self.given(names), setting)


class Options(Reading):
    data: Any
    target: Column | None = _main(
        None, "COLUMN", "what to predict: a name, a position from 1, or a test such as 'claims > 0'"
    )
    out: Path | None = _main(None, "FILE", "save the model as JSON")
    report: Path | None = _main(None, "FILE", "write an HTML report")

    drop: Columns = _column((), "COLUMNS", "leave these out")
    use: Columns = _column((), "COLUMNS", "use these even if they look like identifiers")
    categorical: Columns = _column((), "COLUMNS", "treat these as factors")
    reference: Mapping[str, Any] | None = _column(None, "COLUMN=VALUE", "a reference level")
    text: Columns = _column((), "COLUMNS", "turn this free text into tf-idf features")
    ngrams: int = _column(1, "N", "also use runs of up to N words")
    case: Literal["merge", "keep", None] = _column(None, None, "levels that differ only by case")
    weights: Column | None = _column(None, "COLUMN", "a weight for each row")
    keep_outliers: bool = _column(False, None, "fit extreme values as they are")
    picture_size: int = _column(32, "PIXELS", "the side that pictures are resized to (default 32)")

    task: Literal["logistic", "linear", "ordinal", None] = _model(
        None, None, "default: logistic or linear, as the target suits"
    )
    levels: Label | Sequence[Label] = _model((), "LOW,...,HIGH", "of an ordinal target, in order")
    link: str = _model("logit", "LINK", "for two classes, such as probit or cloglog")
    formula: str | None = _model(None, None, "such as 'y ~ s(age) + C(region) + (1 | site)'")
    degree: int = _model(1, None, "use products of the numbers up to this degree")
    multiclass: Literal["multinomial", "ovr"] = _model(
        "multinomial", None, "one softmax (default), or each class against the rest"
    )
    hidden: int | Sequence[int] = _model((), "UNITS", "layers of logistic units: 25, or 32,16")
    positive: Label | None = _model(None, "CLASS", "the class whose probability is modelled")
    balanced: bool | None = _model(None, None, "weigh the classes equally (default: for pictures)")
    costs: Sequence[float] = _model((), "FP,FN", "of the two errors, which set the threshold")
    threshold: float | None = _model(None, None, "predict the positive class above this")
    intercept: bool = _model(True, None, "fit no constant term")

    smooth: bool = _curves(
        False, None, "learn a curve for each number, and the pairs that interact"
    )
    bins: bool = _curves(False, None, "learn a few steps for each column, as for a scorecard")
    monotone: Mapping[str, Any] | None = _curves(
        None, "COLUMN=up|down", "an effect that must only rise, or only fall"
    )
    interactions: Columns = _curves((), "PAIRS", "auto, the most to add, or such as age:income")

    lambda_: float | None = _penalty(
        None, "LAMBDA", "default: by cross-validation. 0 prints standard errors and tests"
    )
    l1_ratio: float = _penalty(0.0, "R", "0 is ridge (default), 1 is the lasso")
    standardize: bool = _penalty(True, None, "penalise coefficients in the columns' own units")
    penalty_factor: Numbers | None = _penalty(None, "COLUMN=VALUE", "multiply a column's penalty")
    lower: Numbers | None = _penalty(None, "COLUMN=VALUE", "a lower bound on a coefficient")
    upper: Numbers | None = _penalty(None, "COLUMN=VALUE", "an upper bound on a coefficient")
    one_se: bool = _penalty(False, None, "the strongest within a standard error of the best")

    groups: Column | None = _folds(None, "COLUMN", "keep each group, such as a customer, whole")
    time: Column | None = _folds(None, "COLUMN", "predict each period from the earlier ones only")
    test: Any = _folds(None, "FILE", "give the quality on these rows, which the fit never sees")
    folds: int = _folds(5, None, "for cross-validation (default 5), or 0 for none")
    seed: int = _folds(0, None, "for the folds, a bootstrap or a network")

    firth: bool = _statistics(False, None, "Firth's estimates, which are finite under separation")
    ci: Literal["wald", "profile", None] = _statistics(None, None, "the kind of interval")
    cov: Literal["classical", "HC0", "HC1", "HC2", "HC3", "cluster", "survey", None] = _statistics(
        None, None, "the kind of standard error"
    )
    cluster: Columns = _statistics((), "COLUMNS", "cluster the errors by one column or two")
    weight_type: Literal["frequency", "sampling", "precision", None] = _statistics(
        None, None, "what --weights mean, since the errors differ"
    )
    baseline: Label | None = _statistics(None, "CLASS", "the class to compare the others with")
    by: Columns = _statistics((), "COLUMNS", "fit each group of rows by itself")
    bootstrap: int | None = _statistics(None, "N", "correct the measures for optimism")
    impute: bool = _statistics(False, None, "impute missing numbers, and keep their rows")

    margins: Columns = _effects((), "COLUMNS", "give their effects, averaged over the rows")
    curve: Columns = _effects((), "COLUMNS", "give their dose-response curves")
    scale: str | Sequence[str] = _effects(
        (), "SCALES", "difference, ratio, odds_ratio, risk, mean or conditional"
    )
    within: Columns = _effects((), "COLUMNS", "give the effects in each subgroup")
    at: Mapping[str, Any] | None = _effects(None, "COLUMN=VALUES", "give every row these values")
    values: Mapping[str, Any] | None = _effects(None, "COLUMN=VALUES", "the values to compare")
    against: Mapping[str, Any] | None = _effects(None, "COLUMN=VALUE", "what to compare them with")
    step: Numbers | None = _effects(None, "COLUMN=VALUE", "the effect of so much more")
    figure: Path | None = _effects(None, "FILE", "draw the curves, as PNG, SVG or PDF")
    hypothesis: str | Sequence[str] = _effects((), "TEXT", "test such as 'race[b] = race[c]'")

    strata: Column | None = _survey(None, "COLUMN", "within which the clusters were drawn")
    subpopulation: Column | None = _survey(None, "COLUMN", "a flag, or a test such as 'age > 60'")
    lonely: Literal["adjust", "certainty", "average", None] = _survey(
        None, None, "what to do with a stratum of one cluster"
    )

    quadrature: int | None = _grouped(None, "POINTS", "for a random intercept; 1 is Laplace's")
    reml: bool = _grouped(True, None, "fit a linear mixed model by ML")
    bias_correction: bool = _grouped(False, None, "for absorbed effects in short panels")

    solver: Solver = _computing("auto", None, "auto (default) is the fastest")
    learning_rate: float | None = _computing(None, "RATE", "the textbook's gradient descent")
    max_iter: int | None = _computing(None, "N", "the most iterations")
    tol: float = _computing(1e-4, None, "the error allowed in a probability (default 0.0001)")
    jobs: int | None = _computing(None, "N", "the most threads to use")
    stream: bool = _computing(False, None, "read the file on each pass, as if it were too large")
    scheduler: str | None = _computing(None, "ADDRESS", "fit on this Dask cluster")

    # A fitted model knows which of its columns are numbers, so this is not in `Reading`.
    numeric: Columns = _file((), "COLUMNS", "amounts, even with leading zeros or value labels")

    @property
    def is_additive(self) -> bool:
        return self.smooth or self.bins

    @property
    def is_statistical(self) -> bool:
        """Whether the fit has no penalty to bias it, and so has standard errors."""
        others = self.given(["learning_rate", "hidden", "lower", "upper", "multiclass"])
        return self.firth or (self.lambda_ == 0 and not others and not self.balanced)


READING = tuple(Reading.__annotations__)
OF_EFFECTS = (
    *("margins", "curve", "scale", "within", "at", "values", "against", "step", "figure"),
    "hypothesis",
)
NAMES = (*Options.__annotations__, *READING)


def types_of(name: str) -> tuple[Any, ...]:
    """What an option's annotation allows, apart from None: types, or else its choices."""
    hint = TYPES[name]
    is_many = isinstance(hint, UnionType) or getattr(hint, "__origin__", None) is Literal
    return tuple(o for o in (get_args(hint) if is_many else [hint]) if o not in (None, type(None)))


def refuse(given: Sequence[Option], setting: str) -> None:
    if given:
        raise InputError(
            Message("{} cannot be used with {}. Leave it out.", given[0], Message(setting))
        )
