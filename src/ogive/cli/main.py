"""Parse the command line and run a command."""

import argparse
import sys

from ogive.errors import InputError, listed


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="ogive", description="Logistic regression on a table.")
    fit = parser.add_subparsers(required=True).add_parser("fit", help="fit a model")
    fit.add_argument("data", metavar="FILE", help="a CSV file of numbers, with a header")
    fit.add_argument("--target", required=True, metavar="COLUMN", help="the column to predict")
    options = parser.parse_args(arguments)
    try:
        _fit(options.data, options.target)
    except (InputError, OSError) as error:
        print(f"ogive: {error}", file=sys.stderr)
        return 1
    return 0


def _fit(path: str, target: str) -> None:
    import numpy as np
    import polars as pl

    from ogive.fitting.logistic import fit_logistic
    from ogive.fitting.settings import Settings

    table = pl.read_csv(path, infer_schema_length=None)
    if target not in table.columns:
        raise InputError(f"There is no column {target!r}. The columns are {listed(table.columns)}.")
    X, y = table.drop(target), table[target].to_numpy()
    held = np.random.default_rng(0).random(len(y)) < 0.25
    trial = fit_logistic(X.filter(~held), y[~held], Settings()).model
    model = fit_logistic(X, y, Settings()).model
    for name, column in zip(
        ["intercept", *X.columns], [model.intercept, *model.coef.T], strict=True
    ):
        print(f"{name:30}", *(f"{value:12.5g}" for value in column))
    print(f"held-out accuracy {np.mean(trial.predict(X.filter(held)) == y[held]):.3f}")
