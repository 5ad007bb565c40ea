"""What `ogive fit` prints, as text or as JSON."""

from argparse import Namespace
from typing import Any

from ogive.cli.effects import effect_lines
from ogive.cli.printing import as_rows, model_as_json, wrapped
from ogive.errors import printable
from ogive.inference.summary import aligned, title_of
from ogive.selection.assessment import Assessment
from ogive.selection.quality import quality_columns


def results_of(found: Assessment, options: Namespace) -> dict[str, Any]:
    model, regression = found.model, found.regression
    results = {
        "rows": found.problem.n_rows,
        "lambda": found.C and 1 / found.C,
        "l1_ratio": found.l1_ratio,
        "converged": found.warning is None,
        "quality": found.quality(),
        "held_out_by": found.held_out_by,
        "columns": found.columns,
        "notes": found.notes + ([str(found.warning)] if found.warning and not regression else []),
    }
    if not options.json:
        return results
    table = regression and {
        "coefficients": as_rows(regression.columns(options.ci, 0.95)),
        "statistics": regression.estimates.statistics,
    }
    return model_as_json(model) | results | (table or {})


def text_blocks(found: Assessment, options: Namespace, quality: dict[str, Any]) -> list[list[str]]:
    by_use: dict[str, list[str]] = {}
    for name, use in found.columns.items():
        by_use.setdefault(use, []).append(name)
    columns = [line for use, names in by_use.items() for line in wrapped(use, names)]
    if found.regression is not None:
        blocks = [columns, repr(found.regression.summary(options.ci)).splitlines()]
    else:
        facts = "; ".join(f"{name}: {value}" for name, value in found.facts().items())
        blocks = [[printable(title_of(found.model)), facts], columns, effect_lines(found)]
    if quality:
        heading = f"On held-out rows ({printable(str(found.held_out_by))})"
        blocks.append([heading, *aligned(quality_columns(quality))])
    return blocks
