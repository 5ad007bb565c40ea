"""A fit as a table to read, in a terminal or a notebook."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.data.table import level_name
from ogive.errors import printable
from ogive.model.model import Model

if TYPE_CHECKING:
    from ogive.inference.estimates import Estimates

_STATISTICS = {
    "n": "Observations",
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


@dataclass(frozen=True, repr=False)
class Summary:
    title: str
    columns: Mapping[str, Sequence[Any]]
    facts: Sequence[tuple[str, str]] = ()
    notes: Sequence[str] = ()

    def __repr__(self) -> str:
        width = max((len(name) for name, _ in self.facts), default=0)
        facts = [f"{name:{width}}  {value}" for name, value in self.facts]
        parts = [
            [printable(self.title)],
            aligned(self.columns),
            facts,
            list(map(printable, self.notes)),
        ]
        return "\n\n".join("\n".join(lines) for lines in parts if lines)

    def _repr_html_(self) -> str:
        def row(tag: str, cells: Any) -> str:
            return (
                "<tr>"
                + "".join(f"<{tag}>{escape(shown(cell))}</{tag}>" for cell in cells)
                + "</tr>"
            )

        rows = "".join(row("td", cells) for cells in zip(*self.columns.values(), strict=True))
        facts = "".join(row("td", fact) for fact in self.facts)
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        tables = f"<table>{row('th', self.columns)}{rows}</table><table>{facts}</table>"
        return f"<p><b>{escape(self.title)}</b></p>{tables}{notes}"


def shown(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return "-"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def aligned(columns: Mapping[str, Sequence[Any]]) -> list[str]:
    """Lines of a plain table, with text to the left and numbers to the right."""
    padded = []
    for name, values in columns.items():
        cells = [printable(cell) for cell in (name, *map(shown, values))]
        pad = str.ljust if len(values) and isinstance(values[0], str) else str.rjust
        width = max(map(len, cells))
        padded.append([pad(cell, width) for cell in cells])
    return ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]


def title_of(model: Model) -> str:
    """What is modelled, with the class."""
    target, labels = model.target or "y", [repr(level_name(label)) for label in model.classes]
    if model.kind == "linear":
        return f"Linear regression of {target}"
    name = "Network of logistic units" if model.layers else "Logistic regression"
    if model.kind == "binomial":
        return f"{name} for the probability that {target} is {labels[1]}, and not {labels[0]}"
    return (
        f"{name} for the {len(labels)} classes of {target} "
        f"({'one against the rest' if model.kind == 'ovr' else 'multinomial'})"
    )


def odds_ratios(columns: Mapping[str, Any]) -> dict[str, Any]:
    names = {"odds_ratio": "estimate", "odds_ratio_low": "ci_low", "odds_ratio_high": "ci_high"}
    with np.errstate(over="ignore"):
        return {
            name: np.exp(columns[source]) for name, source in names.items() if source in columns
        }


def summarise(
    estimates: "Estimates", columns: Mapping[str, Any] | None = None, intervals: str = "95% Wald"
) -> Summary:
    model = estimates.model
    columns = dict(
        columns
        or estimates.labels() | estimates.tests(estimates.estimate, estimates.std_error, 0.95)
    )
    if model.kind != "linear":
        columns["odds_ratio"] = odds_ratios(columns)["odds_ratio"]
    title = title_of(model) + (
        f", against {estimates.outcomes[-1]!r}" if estimates.outcomes else ""
    )
    known = estimates.statistics
    facts = [
        (label, f"{known[name]:,.10g}" if name in ("n", "df_residual") else f"{known[name]:,.6g}")
        for name, label in _STATISTICS.items()
        if known.get(name, np.nan) == known.get(name)
    ]
    facts += [("Standard errors", estimates.cov), ("Intervals", intervals)]
    return Summary(title, columns, facts, estimates.notes)


def coefficient_columns(model: Model) -> dict[str, Any]:
    terms, values = ["intercept", *model.names], np.column_stack([model.intercept, model.coef])
    columns: dict[str, Any] = {"term": terms * len(values), "estimate": values.ravel()}
    if len(values) > 1:
        outcomes = (
            model.classes if model.kind != "linear" and not model.layers else range(len(values))
        )
        return {"outcome": [str(label) for label in outcomes for _ in terms]} | columns
    return columns | (odds_ratios(columns) if model.kind == "binomial" else {})


def summarise_model(model: Model, note: str) -> Summary:
    return Summary(title_of(model), coefficient_columns(model), (), [note])
