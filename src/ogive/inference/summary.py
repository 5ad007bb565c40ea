"""A fit's summary: its terms, its curves, its statistics, and how to read them."""

from itertools import pairwise
from typing import Any

import numpy as np

from ogive.data.records import Records
from ogive.data.values import level_name
from ogive.errors import listed
from ogive.features.schema import Schema
from ogive.features.terms import Words, width
from ogive.inference import ratios, shapes
from ogive.inference.curves import curves_by_level, shown_curves
from ogive.inference.estimates import DegreesOfFreedom, Estimates
from ogive.inference.formatting import Columns, Summary, leading_rows, row_labels
from ogive.model.model import Model
from ogive.types import Array

_STATISTICS = {
    "clusters": "Clusters",
    "df_residual": "Residual degrees of freedom",
    "sigma": "Residual standard deviation",
    "r2": "R²",
    "adjusted_r2": "Adjusted R²",
    "deviance": "Deviance",
    "null_deviance": "Null deviance",
    "log_likelihood": "Log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
    "pseudo_r2": "Pseudo-R² (McFadden)",
}
_LONG, _SHORT = 100, 50  # a table with more rows than the first is cut to the second
# Each interval stands next to its own estimate.
_ORDER = (
    *("outcome", "term", "estimate", "ci_low", "ci_high"),
    *("std_error", "df", "statistic", "p_value"),
)
_SUFFIXES = {"estimate": "", "ci_low": "_low", "ci_high": "_high"}  # of a ratio's columns
_NAMES = {"identity": "Linear", "logit": "Logistic"}  # other regressions go by their link


def regression_name(model: Model) -> str:
    return f"{_NAMES.get(model.link, model.link.capitalize())} regression"


def title_of(model: Model) -> str:
    """What is modelled, with the class."""
    target, labels = model.target or "y", [repr(level_name(label)) for label in model.classes]
    name = regression_name(model)
    if model.schema.shapes or model.family.is_ordered:
        name = f"{'Additive' if model.schema.shapes else 'Ordinal'} {name.lower()}"
    name = str(model.about.get("method", name))
    if model.family.is_ordered:
        return (
            f"{name} for the {len(labels):,} levels of {target}, from {labels[0]} to {labels[-1]}"
        )
    if not model.family.has_classes:
        return f"{name} of {target}"
    name = "Network of logistic units" if model.layers else name
    if (held := model.about.get("outcome")) in ("successes", "proportions"):
        return f"{name} for the probability of a success, from the {held} in {target}"
    if len(labels) == 2:
        return f"{name} for the probability that {target} is {labels[1]}, and not {labels[0]}"
    how = "multinomial" if model.family.outputs_are_coupled else "one against the rest"
    return f"{name} for the {len(labels)} classes of {target} ({how})"


def ratio_columns(model: Model, columns: Columns, chosen: Any = True) -> dict[str, Any]:
    """Odds or hazard ratios, if the family has any. They are NaN in the rows not chosen."""
    name = (model.family.ratio or "").replace(" ", "_")
    with np.errstate(over="ignore"):
        return {
            name + suffix: np.where(chosen, np.exp(columns[source]), np.nan)
            for source, suffix in _SUFFIXES.items()
            if name and source in columns
        }


def term_numbers(schema: Schema) -> Array:
    """The term of each coefficient, counted from 1."""
    if schema.terms is None:
        return 1 + np.arange(schema.n_inputs)
    widths = np.array(list(map(width, schema.terms)), int)
    return np.repeat(1 + np.arange(len(widths)), widths)


def summarise(
    estimates: Estimates,
    columns: Columns | None = None,
    ci: str = "Wald",
    level: float = 0.95,
    sample: Records | None = None,
    df_of: DegreesOfFreedom | None = None,
) -> Summary:
    """`sample` has training rows, whose quantiles say where to show each curve."""
    model, schema = estimates.model, estimates.model.schema
    if columns is None:
        columns = estimates.wald_table(level)
    are_ratios = estimates.by_row(ratios.are_ratios(schema), False) & ~estimates.arbitrary
    columns = _with_ratios(model, columns, are_ratios)
    against = f", against {estimates.outcomes[-1]!r}" if estimates.outcomes else ""
    known = estimates.statistics
    facts = [("Observations", f"{known['n']:,.10g}"), *_events(estimates)]
    facts += [
        (
            label,
            f"{round(known[name], 2):,.10g}" if name == "df_residual" else f"{known[name]:,.6g}",
        )
        for name, label in _STATISTICS.items()
        if known.get(name, np.nan) == known.get(name)
    ]
    facts += estimates.facts
    facts += [("Offset", estimates.offset)] * bool(estimates.offset)
    facts += [("Standard errors", estimates.cov), ("Intervals", f"{100 * level:g}% {ci}")]
    curves, notes = [], ratios.reading_notes(model, compared=False)
    shown = shown_curves(model, sample)
    for curve in (own for first in shown for own in curves_by_level(model, first, sample)):
        changes, errors, df = estimates.along(curve, df_of)
        tests = estimates.tests(changes.ravel(), errors.ravel(), level, df.ravel())
        heading = f"The curve of {curve.number.name}, {curve.conditions}, with Wald intervals"
        curves.append((heading, _with_ratios(model, estimates.labels(curve.terms) | tests, True)))
    notes += curve_notes(model, len(shown))
    table = estimates.visible({**columns, "number": estimates.by_row(term_numbers(schema), 0)})
    rows = _shortened(numbers := table.pop("number"), None)
    if rows is not None:
        notes.append(
            f"{len(rows)} of {len(numbers):,} estimates are shown: the first of each "
            "term. table(), the summary's columns and --json have them all."
        )
    tables = [*estimates.tables, *curves]
    return Summary(title_of(model) + against, table, facts, notes + estimates.notes, rows, tables)


def _with_ratios(model: Model, columns: Columns, chosen: Any) -> Columns:
    ordered = {name: columns[name] for name in _ORDER if name in columns}
    return ordered | ratio_columns(model, columns, chosen)


def _events(estimates: Estimates) -> list[tuple[str, str]]:
    if (counts := estimates.counts) is None:
        return []
    if len(counts) == 2 and not estimates.model.family.is_ordered:
        events, whole = (f"{round(own, 2):,.10g}" for own in (counts[1], counts.sum()))
        return [("Events", f"{events} of {whole} ({100 * counts[1] / counts.sum():.3g}%)")]
    pairs = zip(estimates.model.classes.tolist(), counts, strict=True)
    named = [f"{level_name(label)!r}: {round(count, 2):,.10g}" for label, count in pairs]
    return [("In each class", ", ".join(named[:12]) + ", ..." * (len(named) > 12))]


def _shortened(terms: Array, priority: Array | None) -> Array | None:
    return leading_rows(terms, _SHORT, priority) if len(terms) > _LONG else None


def curve_notes(model: Model, shown: int) -> list[str]:
    if not (curved := ratios.curved_columns(model.schema)):
        return []
    ratio = f", so they have no {model.family.ratio}s" if model.family.ratio else ""
    count = f" {shown} of {len(curved):,} curves are shown." * (shown < len(curved))
    draws = " The report and ogive.plot.curve draw them." * bool(shown)
    return [f"The terms of {listed(curved)} mean something only as a curve{ratio}.{count}{draws}"]


def output_labels(model: Model) -> list[str]:
    by_class = model.family.has_classes and not model.layers
    return list(map(str, model.classes if by_class else range(len(model.coef))))


def has_ratios(model: Model) -> bool:
    """Whether its coefficients, as they are stored, give odds or hazard ratios."""
    return bool(model.family.ratio) and len(model.coef) == 1 and not model.layers


def model_curves(model: Model, sample: Records | None = None) -> list[tuple[str, Columns]]:
    """Tables of the curves of a model that has no covariance."""
    tables: list[tuple[str, Columns]] = []
    for curve in shown_curves(model, sample):
        columns = _by_output(model, curve.terms, curve.change(model.coef))
        columns |= ratio_columns(model, columns) if has_ratios(model) else {}
        tables.append((f"The curve of {curve.number.name}, {curve.conditions}", columns))
    return tables


def _by_output(model: Model, terms: list[str], values: Array) -> dict[str, Any]:
    labels = row_labels(output_labels(model) if len(values) > 1 else None, terms)
    return labels | {"estimate": values.ravel()}


def coefficient_columns(model: Model) -> dict[str, Any]:
    """The coefficients as they are stored. A level's ratio is against the reference level."""
    values = np.column_stack([model.intercept, model.coef])
    columns = _by_output(model, ["intercept", *model.names], values)
    if not has_ratios(model) or model.schema.shapes:
        return columns
    found = ratios.comparisons(model)
    if any(found.against):
        columns["against"] = ["", *found.against]
    no_ratio = found.of_curves | ratios.undetermined(model)
    logarithms = {"estimate": np.r_[0, found.coef[0]]}
    return columns | ratio_columns(model, logarithms, np.r_[False, ~no_ratio])


def summarise_model(model: Model, note: str | None = None, whole: bool = False) -> Summary:
    """Of a model with no standard errors. A long table is cut unless it is wanted `whole`."""
    if model.schema.shapes:
        return summarise_shapes(model, None if whole else _SHORT, note)
    schema, columns, curves = model.schema, coefficient_columns(model), model_curves(model)
    notes = [] if model.layers else curve_notes(model, len(curves))
    if (loose := ratios.undetermined(model)).any():
        notes.append(
            f"The data could not determine {listed(np.array(model.names)[loose], 30)}. Some were "
            "aliased and set to 0, so none is the effect that its name suggests."
        )
    if not has_ratios(model):
        notes = ratios.coding_notes(schema) + notes
    else:
        notes, ratio = ratios.reading_notes(model, compared=True) + notes, model.family.ratio
        if not ratios.are_ratios(schema)[~ratios.comparisons(model).of_curves].all():
            notes.append(
                f"Every level has a coefficient, so a level's {ratio} comes from its "
                "difference with the reference level."
            )
        if schema.terms and schema.of_kind(Words):
            notes.append(f"A word's {ratio} is for a text of that word alone, against no word.")
    terms = np.tile(np.r_[0, term_numbers(schema)], len(model.coef))
    priority = np.where(terms == 0, np.inf, np.abs(columns["estimate"]))
    if (rows := None if whole else _shortened(terms, priority)) is not None:
        notes.append(
            f"{len(rows)} of {len(terms):,} coefficients are shown: the largest of each term. "
            "coef_ and the summary's columns have them all."
        )
    if not _has_intercept(model):
        rows = np.arange(1, len(terms)) if rows is None else rows[rows > 0]
    tables = [*_own_tables(model), *curves]
    return Summary(title_of(model), columns, (), [*notes, *filter(None, [note])], rows, tables)


def can_be_scored(model: Model) -> bool:
    """Whether it predicts its outcome, which a conditional model does not."""
    return model.family.has_classes or model.family.estimates_dispersion


def _has_intercept(model: Model) -> bool:
    """An ordinal model has cuts in its place, and a conditional one has conditioned it away."""
    return can_be_scored(model) and not model.family.is_ordered


def _own_tables(model: Model) -> list[tuple[str, Columns]]:
    """An ordinal model's cuts, and the effects of any groups."""
    tables: list[tuple[str, Columns]] = []
    if cuts := model.family.parameters().get("cuts"):
        names = [level_name(label) for label in model.classes[: _SHORT + 1].tolist()]
        columns = {"cut": list(map("|".join, pairwise(names))), "estimate": cuts[:_SHORT]}
        first = f"The first {_SHORT} of {len(cuts):,} cuts" if len(cuts) > _SHORT else "The cuts"
        tables.append((f"{first}, with P(y ≤ level) = F(cut − z)", columns))
    rows = [
        (own.name, "absorbed" if own.absorbed else "random", name, len(effects), effects)
        for own in model.schema.groups
        for name, effects in zip(own.names, own.effects.T, strict=True)
    ]
    if rows:
        *labels, effects = map(list, zip(*rows, strict=True))
        columns = dict(zip(("group", "kind", "term", "groups"), labels, strict=True))
        columns |= {"lowest": list(map(np.min, effects)), "highest": list(map(np.max, effects))}
        tables.append(("The groups' own effects, which are 0 for a new group", columns))
    return tables


def summarise_shapes(model: Model, most: int | None, note: str | None = None) -> Summary:
    """An additive model's terms by importance. With no `most`, each one's own table follows."""
    views, family = model.shapes(), model.family
    kept = shapes.notable(views)
    notes = [
        f"Each term adds from its lowest to its highest to the {family.scale}, against its "
        "average. Its importance is the standard deviation of that over the training rows.",
        "A curve is flat beyond the training range. edf is the effective degrees of freedom.",
    ]
    if faded := [view.name for view in views[len(kept) :]]:
        notes.append(f"With next to no effect: {listed(faded, 30)}.")
    tables = []
    if most is None:
        labels, mean = output_labels(model), "rate" if family.has_classes else "mean"
        tables = [shapes.node_table(view, labels, mean) for view in kept if len(view.axes) == 1]
        if len(tables) < len(kept):
            notes.append("ogive.plot.shapes and the report draw the pairs.")
    elif len(kept) > most:
        notes.append(
            f"The {most} most important of {len(kept):,} terms. `ogive show` has them all."
        )
    notes += filter(None, [note])
    return Summary(title_of(model), shapes.overview(kept[:most]), (), notes, None, tables)
