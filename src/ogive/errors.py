"""The errors and warnings that ogive raises, and the wording they share."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """The data or a setting cannot be used. The message names the cause and the mend."""


class SeparationError(InputError):
    """Some columns split the classes, so there are no estimates or standard errors to give."""


class UnseenLevelWarning(UserWarning):
    """Some rows have levels that the fit never saw. `counts` has them by column and level."""

    def __init__(
        self, message: str, counts: dict[str, dict[str | None, int]] | None = None
    ) -> None:
        super().__init__(message)
        self.counts = counts


class DataWarning(UserWarning):
    """Something about the data bears on how the result should be read."""


class DriftWarning(DataWarning):
    """New data is far from the training data. `columns` says how, for each such column."""

    def __init__(self, message: str, columns: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.columns = columns or {}


class SeparationWarning(UserWarning):
    """Some columns split the classes, so an unpenalised fit has no finite optimum."""

    def __init__(self, message: str, columns: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.columns = list(columns)


class ConvergenceWarning(UserWarning):
    """The fit stopped short of the accuracy promise.

    The estimators raise a subclass that is also scikit-learn's ``ConvergenceWarning``.
    """


def listed(names: Iterable[object], limit: int = 8) -> str:
    """Quote the first few names for a message."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def printable(text: str) -> str:
    """Users' text with control characters spelled out, so that a terminal does not obey them."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    )


def nearest(name: object, known: Iterable[object], kind: str = "columns") -> str:
    """A sentence that suggests what a mistyped name should be."""
    from difflib import get_close_matches

    names = {str(other).lower(): other for other in known}
    close = get_close_matches(str(name).lower(), names, 1)
    return (
        f"Did you mean {names[close[0]]!r}?"
        if close
        else f"The {kind} are {listed(names.values())}."
    )


def require_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}. Install ogive's {extra!r} extra: "
            f"pip install '.[{extra}]' in its folder."
        ) from error
