"""The errors and warnings that ogive raises, and the wording they share."""

from collections.abc import Callable, Iterable
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple


class Option(NamedTuple):
    """An option that a message names, with a value if it advises one. A value of ... is any."""

    name: str
    value: Any = None

    def __str__(self) -> str:
        if self.value is None:
            return self.name
        return f"{self.name}={'' if self.value is ... else repr(self.value)}"


class Row(NamedTuple):
    """A row that a message names, by its place from 0."""

    place: int

    def __str__(self) -> str:
        return f"at row {self.place}"


class Either(NamedTuple):
    """Words for users of the estimators and statistics, and others for those of `ogive.fit`."""

    library: str
    job: str | Option

    def __str__(self) -> str:
        return self.library


class Message(str):
    """Text that keeps its options and rows as fields, so that each interface can spell them.

    The template is a literal, with options in backticks. Users' text comes only in the values, so
    it is never taken for an option. `+` keeps the fields, and an f-string loses them.

    >>> Message("{!r} is blank {}. Use `missing='impute'`.", "age", Row(3))
    "'age' is blank at row 3. Use missing='impute'."
    """

    parts: tuple[Any, ...]

    def __new__(cls, template: str, *values: Any) -> Message:
        from string import Formatter

        formatter, rest, parts = Formatter(), iter(values), list[Any]()
        for text, field, spec, conversion in formatter.parse(template):
            parts += (_option(own) if k % 2 else own for k, own in enumerate(text.split("`")))
            if field is not None:
                value = formatter.convert_field(next(rest), conversion)
                parts.append(format(value, spec) if spec else value)
        return cls.joining(parts)

    @classmethod
    def joining(cls, pieces: Iterable[Any]) -> Message:
        """Of text, fields, messages, and errors or warnings that have one."""
        parts: list[Any] = []
        for piece in pieces:
            own = piece.args[0] if isinstance(piece, Exception) and piece.args else piece
            if isinstance(own, Message):
                parts += own.parts
            else:
                parts.append(piece if isinstance(piece, Option | Row | Either) else str(piece))
        message = str.__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(parts)
        return message

    def replacing(self, kind: type, change: Callable[[Any], Any]) -> Message:
        """With `change` applied to each field of this kind."""
        return self.joining(change(own) if isinstance(own, kind) else own for own in self.parts)

    def __add__(self, other: str) -> Message:
        return self.joining([self, other])

    def __radd__(self, other: str) -> Message:
        return self.joining([other, self])

    def __reduce__(self) -> tuple[Any, ...]:
        return Message.joining, (self.parts,)


def _option(text: str) -> Option:
    from ast import literal_eval

    name, equals, value = text.partition("=")
    return Option(name, literal_eval(value or "...") if equals else None)


def message_of(problem: object) -> Message:
    """That of an error, a warning or a note."""
    return Message.joining([problem])


class InputError(ValueError):
    """The data or a setting cannot be used. The message names the cause and the mend.

    Examples
    --------
    >>> try:
    ...     ogive.fit({"age": [30, 40], "sick": [0, 1]}, target="sik")
    ... except ogive.InputError as error:
    ...     print(error)
    There is no column 'sik'. Did you mean 'sick'?
    """


class SeparationError(InputError):
    """Some columns split the classes, so there are no estimates or standard errors to give.

    It is an `InputError`. Firth's method, or a penalty, gives finite estimates.

    Examples
    --------
    >>> rows = {"dose": [1, 2, 3, 4, 5, 6], "sick": [0, 0, 0, 1, 1, 1]}
    >>> try:
    ...     ogive.logistic("sick ~ dose", rows)
    ... except ogive.SeparationError as error:
    ...     print(error)
    The classes are separated by 'dose', so no finite estimates exist...
    """


class UnseenLevelWarning(UserWarning):
    """Some rows have levels that the fit never saw, and get their column's mean effect.

    Attributes
    ----------
    counts : dict
        The number of such rows, by column and then by level. A missing value is the level None.

    Examples
    --------
    >>> import warnings
    >>> model = ogive.LogisticRegression().fit({"plan": ["a", "b", "a", "b"]}, [0, 1, 1, 1])
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     _ = model.predict({"plan": ["a", "c", "c"]})
    >>> dict(caught[0].message.counts["plan"])
    {'c': 2}
    """

    def __init__(
        self, message: str, counts: dict[str, dict[str | None, int]] | None = None
    ) -> None:
        super().__init__(message)
        self.counts = counts


class DataWarning(UserWarning):
    """Something about the data bears on how the result should be read.

    Examples
    --------
    >>> import warnings
    >>> rows = {"price": ["1.5", "2.5", "3.5", "4.5"], "sold": [1, 0, 1, 0]}
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     _ = ogive.LogisticRegression().fit(rows, "sold")
    >>> caught[0].message
    DataWarning("The column 'price' is text that spells numbers...")
    """


class DriftWarning(DataWarning):
    """New data is far from the training data. It is a `DataWarning`.

    Attributes
    ----------
    columns : dict of str
        How each such column differs.

    Examples
    --------
    >>> import warnings
    >>> metres = np.linspace(1.5, 2.0, 200)
    >>> model = ogive.LogisticRegression().fit({"height": metres}, np.arange(200) % 2)
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     _ = model.predict({"height": 100 * metres})
    >>> list(caught[0].message.columns)
    ['height']
    """

    def __init__(self, message: str, columns: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.columns = columns or {}


class SeparationWarning(UserWarning):
    """Some columns split the classes, so an unpenalised fit has no finite optimum.

    Its predictions are usable, but the sizes of its coefficients mean nothing.

    Attributes
    ----------
    columns : list of str
        Those that split the classes.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     _ = ogive.LogisticRegression(C=np.inf).fit({"dose": [1, 2, 3, 4]}, [0, 0, 1, 1])
    >>> caught[0].message.columns
    ['dose']
    """

    def __init__(self, message: str, columns: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.columns = list(columns)


class ConvergenceWarning(UserWarning):
    """The fit stopped short of the accuracy promise.

    The estimators raise a subclass that is also scikit-learn's ``ConvergenceWarning``.

    Examples
    --------
    >>> import warnings
    >>> model = ogive.LogisticRegression(solver="gd", max_iter=1)
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     _ = model.fit({"dose": [1, 2, 3, 4]}, [0, 1, 0, 1])
    >>> isinstance(caught[0].message, ogive.ConvergenceWarning), model.converged_
    (True, False)
    """


def listed(names: Iterable[object], limit: int = 8) -> str:
    """Quote the first few names for a message."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def printable(text: str) -> str:
    """Users' text with control characters spelled out, so that a terminal does not obey them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def nearest(name: object, known: Iterable[object], kind: str = "columns") -> str:
    """A sentence that suggests what a mistyped name should be."""
    from difflib import get_close_matches

    names = {str(other).lower(): other for other in known}
    if close := get_close_matches(str(name).lower(), names, 1):
        return f"Did you mean {names[close[0]]!r}?"
    return f"The {kind} are {listed(names.values())}."


def require_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}. Install ogive's {extra!r} extra: "
            f"pip install '.[{extra}]' in its folder."
        ) from error
