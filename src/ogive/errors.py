"""The errors and warnings that ogive raises, and the wording they share."""

from collections.abc import Iterable


class InputError(ValueError):
    """The data or a setting cannot be used. The message names the cause and the mend."""


class SeparationWarning(UserWarning):
    """Some columns split the classes, so an unpenalised fit has no finite optimum."""


class ConvergenceWarning(UserWarning):
    """The fit stopped short of the accuracy promise.

    The estimators raise a subclass that is also scikit-learn's ``ConvergenceWarning``.
    """


def listed(names: Iterable[object], limit: int = 8) -> str:
    """Quote the first few names for a message."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest
