"""The commands and their flags. Nothing slow is imported here, so --help is instant."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NoReturn, get_args, get_origin

from ogive import __version__
from ogive.errors import InputError, Option
from ogive.job.options import DEFAULTS, FLAGS, NAMES, READING, Reading, types_of

_DATA = (
    "CSV, TSV, Parquet, xlsx, Stata, SPSS, SAS, svmlight, a glob, a folder of tables or of "
    "pictures, or - for a pipe"
)

_OF_STATISTICS = (
    *("target", "drop", "use", "categorical", "reference", "case", "weights", "task", "levels"),
    *("link", "positive", "intercept", "firth", "ci", "cov", "cluster", "weight_type", "baseline"),
    *("strata", "subpopulation", "lonely", "quadrature", "reml", "bias_correction", "jobs"),
    *("numeric", *READING),
)
_TABLE_LISTS = {  # flags that may be repeated
    "--formula": ("formulas", "FORMULA", "repeat it for several models side by side"),
    "--name": ("names", "TEXT", "a heading for each model, in turn"),
    "--label": ("labels", "NAME=TEXT", "what to print for a variable, or a level such as sex[f]"),
    "--show": ("shown", "VARIABLES", "only these, with commas between them"),
    "--per": ("units", "COLUMN=UNIT", "give a number's effect for this change in it"),
    "--at": ("values", "COLUMN=VALUES", "such as bmi=25,20,30, with the reference first"),
    "--out": ("outputs", "FILE", ".docx, .tex, .md or .html; .png, .pdf or .svg for a forest plot"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def flag_of(option: Option) -> str:
    """As it is typed, with its value if it has one."""
    name, value = option
    flag = f"--{'no-' * (value is False)}{name.rstrip('_').replace('_', '-')}"
    if value is None or value is ... or isinstance(value, bool):
        return flag
    if FLAGS.get(name, {}).get("metavar") in ("COLUMN", "COLUMNS"):
        value = ",".join(map(repr, value if isinstance(value, list) else [value]))
    return f"{flag}{'=' if name == 'missing' else ' '}{value}"  # -9 alone would pass for a flag


def _list_of(number: type) -> Any:
    def numbers(text: str) -> tuple[Any, ...]:
        return tuple(map(number, text.split(",")))

    numbers.__name__ = f"list of {'whole ' * (number is int)}numbers"  # for argparse's errors
    return numbers


def _parsing(name: str) -> dict[str, Any]:
    """How argparse is to read an option, by its annotation."""
    first, last, default = types_of(name)[0], types_of(name)[-1], DEFAULTS[name]
    if first is bool:
        switch = "store_false" if default else "store_true"
        return {"action": argparse.BooleanOptionalAction if default is None else switch}
    if isinstance(first, str):
        return {"choices": types_of(name)}
    if get_origin(last) is Sequence and get_args(last)[0] in (int, float):
        return {"type": _list_of(get_args(last)[0])}
    if get_origin(last) in (Sequence, Mapping):
        return {"action": "append"}
    return {"type": first} if first in (int, float) else {}


def _add_options(
    command: argparse.ArgumentParser, names: Sequence[str], penalised: bool = True
) -> None:
    groups: dict[str | None, Any] = {None: command}
    for name in names:
        about = dict(FLAGS[name])
        if (title := about.pop("group")) not in groups:
            groups[title] = command.add_argument_group(
                title if penalised else title.removesuffix(" (with --lambda 0)")
            )
        flag = flag_of(Option(name, DEFAULTS[name] is not True))
        about = {key: value for key, value in about.items() if value} | _parsing(name)
        groups[title].add_argument(flag, dest=name, default=argparse.SUPPRESS, **about)


def options_of[AnyOptions: Reading](
    arguments: argparse.Namespace, kind: type[AnyOptions]
) -> AnyOptions:
    given = {name: own for name, own in vars(arguments).items() if hasattr(kind, name)}
    for name, values in given.items():
        if get_origin(hint := types_of(name)[-1]) is Mapping:
            given[name] = _pairs(values, float if get_args(hint)[1] is float else str)
    return kind(**given)


def _pairs(given: list[str], kind: type) -> dict[str, Any]:
    try:
        return {name: kind(value) for name, value in (pair.rsplit("=", 1) for pair in given)}
    except ValueError:
        raise InputError(f"Write {given[0]!r} and the like as COLUMN=VALUE.") from None


def _parsers() -> tuple[_Parser, dict[str, _Parser]]:
    """The main one, and each command's."""
    parser = _Parser(
        prog="ogive", description="Logistic regression, from a table to a deployed model."
    )
    parser.add_argument("--version", action="version", version=f"ogive {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, *positional: str) -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        own = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        for argument in positional:
            own.add_argument(argument, metavar=argument.upper(), help=_DATA * (argument == "data"))
        return own

    fit = command("fit", "fit a model, and say how good it is", "data")
    fit.usage = "%(prog)s DATA [--target COLUMN | --formula FORMULA] [OPTIONS]"
    _add_options(fit, NAMES[1:])
    predict = command("predict", "write a prediction for each row", "model", "data")
    predict.add_argument(
        "--out", metavar="FILE", help="CSV, TSV or Parquet (default: CSV on standard output)"
    )
    evaluate = command("evaluate", "score a model on rows whose outcome is known", "model", "data")
    evaluate.add_argument("--target", metavar="COLUMN", help="default: the model's")
    evaluate.add_argument("--weights", metavar="COLUMN", help="a weight for each row")
    about = "for the intervals (default: sampling)"
    evaluate.add_argument("--weight-type", choices=["sampling", "frequency"], help=about)
    evaluate.add_argument("--by", metavar="COLUMN", help="also score each group of this column")
    evaluate.add_argument("--threshold", type=float, help="default: the model's")
    about = "of the two errors, for the mean cost of a row"
    evaluate.add_argument("--costs", type=_list_of(float), metavar="FP,FN", help=about)
    evaluate.add_argument("--report", metavar="FILE", help="write an HTML page with the curves")
    drift = command("drift", "compare new rows with those of the fit", "model", "data")
    drift.add_argument("--by", metavar="COLUMN", help="also for each period or group of this")
    periods = ["day", "week", "month", "quarter", "year"]
    drift.add_argument("--period", choices=periods, help="if --by has dates (default: month)")
    drift.add_argument("--reference", metavar="DATA", help="compare with these rows instead")
    drift.add_argument("--weights", metavar="COLUMN", help="a weight for each row")
    about = "exit with status 3 if a stability index is above this, such as 0.25"
    drift.add_argument("--limit", type=float, metavar="PSI", help=about)
    show = command("show", "print a saved model", "model")
    export = command("export", "write a model as SQL, ONNX or a scorecard", "model")
    export.add_argument("--to", required=True, choices=["sql", "onnx", "scorecard"])
    export.add_argument("--dialect", help="duckdb (default), postgresql or sqlite")
    export.add_argument("--table", help="the table that the SQL reads (default: data)")
    export.add_argument("--out", metavar="FILE", help="default: standard output")
    card = export.add_argument_group("a scorecard (CSV, or .tsv, .xlsx or .sql by --out)")
    card.add_argument("--points", type=float, help="the score at those odds (default 600)")
    card.add_argument("--odds", type=float, help="of good to bad, at that score (default 50)")
    card.add_argument("--pdo", type=float, help="the points that double the odds (default 20)")
    card.add_argument("--bad", metavar="CLASS", help="the class that low scores stand for")
    _add_paper_commands(command)
    command("compile", "compile every kernel now, as for a container image")
    for own in (predict, export):
        about = "carry these columns along, such as identifiers"
        own.add_argument("--keep", action="append", default=[], metavar="COLUMNS", help=about)
        about = "add the N columns that move each row's prediction most"
        own.add_argument("--reasons", type=int, metavar="N", help=about)
        about = "only the reasons that speak for this class, or for 'higher' or 'lower'"
        own.add_argument("--towards", metavar="CLASS", help=about)
    for own in (fit, evaluate, drift, show):
        own.add_argument("--json", action="store_true", help="print the results as JSON")
    for own in (predict, evaluate, drift):
        _add_options(own, READING)
    return parser, commands.choices


def _add_paper_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    table = command("table", "fit without a penalty, and make a paper's table of the effects")
    pool = command("pool", "fit each imputed copy of the data, and pool them by Rubin's rules")
    for own in (table, pool):
        own.usage = "%(prog)s DATA [DATA ...] [--target COLUMN | --formula FORMULA] [OPTIONS]"
        own.add_argument("files", nargs="+", metavar="DATA", help="tables, or globs")
        about = "the column that numbers the imputed copies, if they are stacked"
        own.add_argument("--copies", metavar="COLUMN", help=about)
    pool.add_argument("--json", action="store_true", help="print the results as JSON")
    _add_options(pool, ["formula", "out", *_OF_STATISTICS], penalised=False)
    table.add_argument("--pool", action="store_true", help="each file is an imputed copy")
    table.add_argument("--univariable", action="store_true", help="add each variable's own fit")
    for flag, (dest, metavar, about) in _TABLE_LISTS.items():
        table.add_argument(flag, dest=dest, action="append", metavar=metavar, help=about)
    table.add_argument("--title", default="", metavar="TEXT", help="the caption")
    table.add_argument("--level", type=float, default=0.95, help="of the intervals (default 0.95)")
    table.add_argument("--digits", type=int, default=2, metavar="N", help="decimals (default 2)")
    about = "one for each term (default), or for each level"
    table.add_argument("--p-values", choices=["term", "level", "none"], default="term", help=about)
    table.add_argument("--no-counts", dest="counts", action="store_false", help="of each level")
    _add_options(table, _OF_STATISTICS, penalised=False)


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser, commands = _parsers()
    options, unknown = parser.parse_known_args(arguments)
    if options.command is None and not unknown:
        parser.print_help()
        parser.exit(2)
    if unknown:
        own = commands.get(options.command, parser)
        close = get_close_matches(unknown[0].partition("=")[0], own._option_string_actions, 1)
        quotes = "Put quotes around a glob, or a name that has spaces."
        hint = f"Did you mean {close[0]}?" if close else quotes
        raise InputError(f"{unknown[0]!r} is not understood. {hint} See {own.prog} --help.")
    if getattr(options, "towards", None) is not None and options.reasons is None:
        raise InputError("--towards chooses among the reasons, so give --reasons too.")
    if getattr(options, "reasons", None) is not None and options.reasons < 1:
        raise InputError(f"--reasons must be 1 or more, and not {options.reasons}.")
    return options
