"""The commands and their options. Nothing slow is imported here, so --help is instant."""

import argparse
import sys
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, NoReturn

from ogive import __version__
from ogive.cli.file_options import add_file_options
from ogive.errors import InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def _sizes(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in text.split(","))


def _costs(text: str) -> tuple[float, ...]:
    return tuple(float(part) for part in text.split(","))


# argparse's errors call a type by its name.
_sizes.__name__, _costs.__name__ = "list of whole numbers", "pair of numbers"

_COLUMNS: dict[str, Any] = {"action": "append", "default": [], "metavar": "COLUMNS"}
_PAIRS: dict[str, Any] = {"action": "append", "default": [], "metavar": "COLUMN=VALUE"}
_FLAG: dict[str, Any] = {"action": "store_true"}


def _fit_options(fit: argparse.ArgumentParser) -> None:
    add = fit.add_argument
    add(
        "data",
        metavar="DATA",
        help="CSV, TSV, Parquet, xlsx, Stata, SPSS, SAS, svmlight, a glob, a folder of tables or "
        "of pictures, or - for a pipe",
    )
    add(
        "--target",
        metavar="COLUMN",
        help="the column to predict: a name, a position from 1, or a test such as 'claims > 0'",
    )
    add("--out", metavar="FILE", help="save the model as JSON")
    add("--report", metavar="FILE", help="write an HTML report")
    add("--json", **_FLAG, help="print the results as JSON")
    _column_options(fit)
    _model_options(fit)
    _penalty_options(fit)
    _judging_options(fit)
    _statistics_options(fit)
    _computing_options(fit)


def _column_options(fit: argparse.ArgumentParser) -> None:
    add = fit.add_argument_group("columns (COLUMNS is a list with commas)").add_argument
    add("--drop", **_COLUMNS, help="leave these out")
    add("--use", **_COLUMNS, help="use these even if they look like identifiers")
    add("--categorical", **_COLUMNS, help="treat these as factors")
    add("--reference", **_PAIRS, help="a factor's reference level")
    add("--text", **_COLUMNS, help="turn this free text into tf-idf features")
    add("--ngrams", type=int, default=1, metavar="N", help="also use runs of up to N words")
    add("--case", choices=["merge", "keep"], help="what to do with levels that differ only by case")
    add("--weights", metavar="COLUMN", help="a weight for each row")
    add("--keep-outliers", **_FLAG, help="fit wild values as they are")
    add(
        "--picture-size",
        type=int,
        default=32,
        metavar="PIXELS",
        help="the side that pictures are resized to (default 32)",
    )


def _model_options(fit: argparse.ArgumentParser) -> None:
    add = fit.add_argument_group("the model").add_argument
    add("--task", choices=["logistic", "linear"], help="default: linear for a continuous target")
    add("--formula", help="such as 'y ~ age + I(age^2) + C(region)'")
    add("--degree", type=int, default=1, help="use products of the numbers up to this degree")
    add("--multiclass", choices=["multinomial", "ovr"], default="multinomial")
    add(
        "--hidden",
        type=_sizes,
        metavar="UNITS",
        help="hidden layers of logistic units, such as 25 or 32,16",
    )
    add("--positive", metavar="CLASS", help="the class whose probability is modelled")
    add(
        "--balanced",
        action=argparse.BooleanOptionalAction,
        help="give every class the same total weight (default: only for pictures)",
    )
    add(
        "--costs",
        type=_costs,
        metavar="FP,FN",
        help="of a false positive and a false negative, which set the threshold",
    )
    add("--threshold", type=float, help="predict the positive class above this probability")
    add("--no-intercept", **_FLAG)


def _penalty_options(fit: argparse.ArgumentParser) -> None:
    add = fit.add_argument_group("the penalty").add_argument
    add(
        "--lambda",
        dest="strength",
        type=float,
        metavar="LAMBDA",
        help="default: by cross-validation. 0 prints standard errors and tests",
    )
    add(
        "--l1-ratio",
        type=float,
        default=0.0,
        metavar="R",
        help="0 is ridge (default), 1 is the lasso",
    )
    add("--no-standardize", **_FLAG, help="penalise coefficients in the columns' own units")
    add("--penalty-factor", **_PAIRS, help="multiply a column's penalty")
    add("--lower", **_PAIRS, help="a lower bound on a coefficient")
    add("--upper", **_PAIRS, help="an upper bound on a coefficient")
    add("--one-se", **_FLAG, help="take the strongest penalty within a standard error of the best")


def _judging_options(fit: argparse.ArgumentParser) -> None:
    add = fit.add_argument_group("holding rows out").add_argument
    add(
        "--groups",
        metavar="COLUMN",
        help="keep the rows of each group, such as a customer, in one fold",
    )
    add("--time", metavar="COLUMN", help="predict each period from the earlier ones only")
    add("--test", metavar="FILE", help="give the quality on these rows, which the fit never sees")
    add("--folds", type=int, default=5, help="for cross-validation (default 5), or 0 for none")
    add("--seed", type=int, default=0, help="shuffles the folds, and starts a network")


def _statistics_options(fit: argparse.ArgumentParser) -> None:
    add = fit.add_argument_group("statistics (with --lambda 0)").add_argument
    add("--firth", **_FLAG, help="Firth's estimates, which are finite under separation")
    add("--ci", choices=["wald", "profile"])
    add("--cov", choices=["classical", "HC0", "HC1", "HC2", "HC3"])
    add("--cluster", metavar="COLUMN", help="cluster the standard errors, and the folds")
    add("--weight-type", choices=["frequency", "sampling", "precision"])
    add("--baseline", metavar="CLASS", help="the class that the others are compared with")
    add("--impute", **_FLAG, help="impute missing numbers, in place of dropping their rows")


def _computing_options(fit: argparse.ArgumentParser) -> None:
    add = fit.add_argument_group("computing").add_argument
    add("--solver", default="auto", choices=["auto", "gd", "cg", "bfgs", "lbfgs", "nelder-mead"])
    add(
        "--learning-rate",
        type=float,
        metavar="RATE",
        help="the textbook's gradient descent, at this rate",
    )
    add("--max-iter", type=int, metavar="N")
    add("--tol", type=float, default=1e-4)
    add("--jobs", type=int, metavar="N", help="the most threads to use")
    add(
        "--stream",
        **_FLAG,
        help="read the file again on each pass, as is done when it is too large for memory",
    )
    add("--scheduler", metavar="ADDRESS", help="fit on this Dask cluster")


def _parsers() -> tuple[_Parser, dict[str, _Parser]]:
    """The main one, and each command's."""
    parser = _Parser(
        prog="ogive", description="Logistic regression, from a table to a deployed model."
    )
    parser.add_argument("--version", action="version", version=f"ogive {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, *positional: str) -> argparse.ArgumentParser:
        own = commands.add_parser(
            name, help=summary, description=summary.capitalize() + ".", allow_abbrev=False
        )
        for argument in positional:
            own.add_argument(argument, metavar=argument.upper())
        return own

    fit = command("fit", "fit a model, and say how good it is")
    _fit_options(fit)
    predict = command("predict", "write a prediction for each row", "model", "data")
    predict.add_argument(
        "--out", metavar="FILE", help="CSV, TSV or Parquet (default: CSV on standard output)"
    )
    evaluate = command("evaluate", "score a model on rows whose outcome is known", "model", "data")
    evaluate.add_argument("--target", metavar="COLUMN", help="default: the model's")
    evaluate.add_argument("--weights", metavar="COLUMN")
    show = command("show", "print a saved model", "model")
    export = command("export", "write a model as SQL or ONNX", "model")
    export.add_argument("--to", required=True, choices=["sql", "onnx"])
    export.add_argument(
        "--dialect", default="duckdb", help="duckdb (default), postgresql or sqlite"
    )
    export.add_argument(
        "--table", default="data", help="the table that the SQL reads (default: data)"
    )
    export.add_argument("--out", metavar="FILE", help="default: standard output")
    for own in (predict, export):
        own.add_argument(
            "--keep", **_COLUMNS, help="carry these columns along, such as identifiers"
        )
    for own in (evaluate, show):
        own.add_argument("--json", **_FLAG, help="print the results as JSON")
    for own in (fit, predict, evaluate):
        others = set(own._option_string_actions)
        add_file_options(own)
        own.set_defaults(file_flags=sorted(own._option_string_actions.keys() - others))

    return parser, commands.choices


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser, commands = _parsers()
    options, unknown = parser.parse_known_args(arguments)
    if options.command is None and not unknown:
        parser.print_help()
        parser.exit(2)
    if unknown:
        own = commands.get(options.command, parser)
        close = get_close_matches(unknown[0].partition("=")[0], own._option_string_actions, 1)
        hint = (
            f"Did you mean {close[0]}?"
            if close
            else "Put quotes around a glob, or a name that has spaces."
        )
        raise InputError(f"{unknown[0]!r} is not understood. {hint} See {own.prog} --help.")
    words = sys.argv[1:] if arguments is None else arguments
    options.typed = {word.partition("=")[0] for word in words if word.startswith("--")}
    if options.command == "export" and options.to == "onnx":
        refuse(options, ["--dialect", "--table", "--keep"], "--to onnx")
    return options


def refuse(options: argparse.Namespace, flags: Iterable[str], setting: str) -> None:
    """Stop if any of these flags was given, since nothing would use it."""
    if given := [flag for flag in flags if flag in options.typed]:
        raise InputError(f"{given[0]} cannot be used with {setting}. Leave it out.")
