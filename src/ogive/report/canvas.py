"""What every plot shares: its Axes, its colours, and how it shows users' text."""

import textwrap
from typing import Any

from ogive.errors import InputError, printable
from ogive.model.model import Model

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
MARKERS, LINES = "o^sDvP*", ("-", "--", ":", "-.")
GREY = "#777777"
NO_EFFECT = {"color": GREY, "linestyle": "--", "linewidth": 0.8}


def axes(ax: Any, title: str, x: str = "", y: str = "") -> Any:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    ax.set(title=title, xlabel=plain(x), ylabel=plain(y))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _lines(note: str) -> list[str]:
    return textwrap.wrap(plain(note, 200), 56)


def say_below(ax: Any, note: str) -> None:
    """Add a line under the x axis's label."""
    ax.set_xlabel("\n".join([ax.get_xlabel(), *_lines(note)]), fontsize="small")


def height_of(notes: list[str]) -> float:
    """The inches that `say_below` needs for these."""
    return 0.16 * sum(len(_lines(note)) for note in notes)


def colour(k: int) -> str:
    return COLOURS[k % len(COLOURS)]


def line(k: int) -> dict[str, str]:
    return {"color": colour(k), "linestyle": LINES[k // len(COLOURS) % len(LINES)]}


def plain(text: object, longest: int = 44) -> str:
    """Matplotlib reads text between dollars as mathematics, and hides labels that start with _."""
    text = printable(str(text))
    text = (text if len(text) <= longest else text[: longest - 1] + "…").replace("$", r"\$")
    return " " + text if text.startswith("_") else text


def model_of(fitted: Any) -> Model:
    """From an estimator, a statistical fit or a model."""
    if isinstance(fitted, Model):
        return fitted
    model = getattr(fitted, "model", None) or getattr(fitted, "model_", None)
    if model is None:
        raise InputError(
            f"A plot needs a fitted ogive model, but got {type(fitted).__name__}. Call fit first."
        )
    return model
