"""The terms that are not plain columns of a design: smooths, random effects, strata, and
absorbed effects. They are read here, and fitted by the models in `inference`."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

from ogive.errors import InputError
from ogive.features.formula.calls import resolve
from ogive.features.formula.syntax import Call, Literal, Name, Node, called, columns_in

BARS = ("|", "||")
MAX_BASIS = 400  # columns of one curve or surface
SMALLEST_K = 3  # a constant, a line and one bend
_DEFAULTS = {"s": (10, "tp"), "te": (5, "cr")}  # mgcv's k and bs
_BASES = {"s": ("tp", "cr"), "te": ("cr",)}
_AS_FACTOR = ("factor", "as.factor", "C", "(")

Group = tuple[str, ...]  # columns: each combination of their values is one group


@dataclass(frozen=True)
class Smooth:
    """`s(x)` or `te(a, b)`. With `by`, there is one for each level, or it multiplies a number."""

    text: str
    label: str  # the term without its k and bs, as in "s(x, by=g)"
    variables: tuple[Node, ...]
    by: Node | None
    k: tuple[int, ...]  # the size of each variable's basis, with its constant
    basis: str  # "tp" for thin plate, or "cr" for cubic regression splines

    @property
    def nodes(self) -> tuple[Node, ...]:
        return (*self.variables, self.by) if self.by else self.variables


@dataclass(frozen=True)
class RandomTerm[Effects]:
    """`(1 + x | g)`. Nesting is written out, so `(1 | a/b)` is `(1 | a) + (1 | a:b)`."""

    label: str
    effects: Effects  # what is before the bar, as a `Formula` with no outcome
    group: Group
    correlated: bool  # false for ||


def kind_of(node: Node) -> str | None:
    """The field of `Formula` that a term belongs in, if it is special."""
    name = (called(node) or "").removeprefix("mgcv::").removeprefix("survival::")
    if name in BARS:
        return "random"
    return "smooths" if name in _DEFAULTS else "strata" if name == "strata" else None


def interacting(node: Node) -> InputError:
    if called(node) == "offset":
        return InputError("An offset cannot interact. Make it a term of its own.")
    text = f"({node.text})" if called(node) in BARS else node.text
    mend = " For a curve at each level of g, write g + s(x, by=g)." * (kind_of(node) == "smooths")
    mend += " For a logical or, write I(a | b)." * (called(node) in BARS)
    return InputError(f"The formula's {text} cannot interact. Make it a term of its own.{mend}")


def columns_taken(node: Node, columns: Collection[str]) -> list[str]:
    """Those that a dot leaves out. It keeps random slopes and `by`, which need main effects."""
    if not isinstance(node, Call):
        return []
    if kind := kind_of(node):
        names = columns_in(*node.arguments[kind == "random" :])
        return columns_in(*(resolve(Name(name, quoted=True), columns) for name in names))
    inner = node.arguments if node.function in ("+", "(") else ()
    return [name for own in inner for name in columns_taken(own, columns)]


def split_absorbed(right: Node, columns: Collection[str]) -> tuple[Node, tuple[Group, ...]]:
    """The terms before a bar that is in no brackets, and the groups after it."""
    if not isinstance(right, Call) or right.function not in BARS:
        return right, ()
    terms, after = right.arguments
    if right.function == "||" or called(terms) in BARS:
        raise InputError(
            f"The formula has {right.text!r}, but it can have just one | outside brackets, as in "
            "y ~ x | firm + year. Put a random effect in brackets, and a logical or inside I()."
        )
    if _has_later_one(terms):
        raise InputError(
            f"The formula has {right.text!r}. For a random effect add brackets, as in "
            f"(1 | {after.text}). To absorb each group's effect, leave out the + 1."
        )
    return terms, tuple(_groups(after, columns, right))


def _has_later_one(node: Node) -> bool:
    """Whether a sum has a 1 after other terms, as x + (1 | g) has without its brackets."""
    if not isinstance(node, Call) or node.function != "+":
        return False
    first, *rest = node.arguments
    return any(isinstance(own, Literal) and own.value == 1 for own in rest) or _has_later_one(first)


def _groups(node: Node, columns: Collection[str], whole: Node) -> list[Group]:
    """`a + b` is two groupings, `a:b` or `a^b` is one, and `a/b` is `a + a:b`."""
    found: list[Group]
    if isinstance(node, Name) and isinstance(column := resolve(node, columns), Name):
        return [(column.name,)]
    parts = node.arguments if isinstance(node, Call) and not node.keywords else ()
    function = called(node)
    if function in _AS_FACTOR and len(parts) == 1:
        return _groups(parts[0], columns, whole)
    if not parts or function not in ("+", "/", "*", ":", "^", "interaction"):
        raise InputError(
            f"In the formula's {whole.text}, {node.text} cannot name groups. Give a column, or "
            "a:b for the combinations of two. To compute groups, make them a column of the data. "
            "For a logical or, write I(a | b)."
        )
    found, *rest = (_groups(own, columns, whole) for own in parts)
    for inner in rest:
        outer = [_joined(*found)] if function == "/" else found
        crossed = [_joined(a, b) for a in outer for b in inner]
        lower = {"+": found + inner, "*": found + inner, "/": found}.get(function, [])
        found = lower if function == "+" else lower + crossed
    return list({frozenset(group): group for group in found}.values())


def _joined(*groups: Group) -> Group:
    return tuple(dict.fromkeys(name for group in groups for name in group))


def random_terms[Effects](
    node: Call, columns: Collection[str], read: Callable[[Node], Effects | None]
) -> list[RandomTerm[Effects]]:
    """`read` makes a formula of a right side, or None if it is empty or not ordinary."""
    before, after = node.arguments
    if "." in columns_in(before):
        raise InputError(f"In the formula's ({node.text}), name the slopes in place of the dot.")
    if (effects := read(before)) is None:
        raise InputError(
            f"In the formula's ({node.text}), what is before the bar must be an intercept or "
            "ordinary terms, as in (1 + x | g)."
        )
    terms = []
    for group in _groups(after, columns, node):
        label = f"({before.text} {node.function} {group_text(group)})"
        terms.append(RandomTerm(label, effects, group, node.function == "|"))
    return terms


def group_text(group: Group) -> str:
    return ":".join(Name(name).text for name in group)


def strata_columns(node: Call, columns: Collection[str]) -> Group:
    groups = [_groups(own, columns, node) for own in node.arguments]
    if node.keywords or not groups or any(len(own) > 1 for own in groups):
        raise InputError(
            f"The formula's {node.text} takes only the columns that name each row's set, as in "
            "strata(set) or strata(site, pair)."
        )
    return _joined(*(own[0] for own in groups))


def smooth(node: Call, columns: Collection[str]) -> Smooth:
    function, options = node.function.removeprefix("mgcv::"), dict(node.keywords)

    def refusal(problem: str) -> InputError:
        return InputError(f"In the formula's {node.text}, {problem}")

    if len(options) < len(node.keywords):
        raise refusal("an argument is repeated.")
    for key in options:
        if key not in ("k", "by", "bs"):
            fixed = " For a curve with no penalty, write ns(x, df = 4)." * (key in ("fx", "sp"))
            raise refusal(f"ogive does not take the argument {key!r}, only k, by and bs.{fixed}")
    variables = tuple(resolve(own, columns) for own in node.arguments)
    count = 1 if function == "s" else 2
    if len(set(variables)) != count or len(variables) != count:
        raise refusal(
            f"{function}() takes {'one variable' if count == 1 else 'two different variables'}. "
            "Write s(x) for a curve, and te(a, b) for a surface. Name any option, as in k = 20."
        )
    by = resolve(options["by"], columns) if "by" in options else None
    for own in (*variables, by):
        if own and not columns_in(own):
            raise refusal(f"{own.text} reads no column. Name any option, as in k = 20.")
    k, basis = _DEFAULTS[function]
    given = _written(options.get("k"), k, count)
    sizes = tuple(int(own) for own in given if isinstance(own, int | float) and own % 1 == 0)
    if len(sizes) != count or min(sizes) < SMALLEST_K:
        each = ", or one for each variable" * (count > 1)
        raise refusal(f"k must be a whole number from {SMALLEST_K}{each}.")
    if math.prod(sizes) > MAX_BASIS:
        raise refusal(f"the basis would have over {MAX_BASIS} columns, the limit. Lower k.")
    bases = _written(options.get("bs"), basis, count)
    if "re" in bases:
        raise refusal("bs = 're' is a random effect. Write it as (1 | g).")
    if not all(own in _BASES[function] for own in bases):
        raise refusal(f"bs can only be {' or '.join(map(repr, _BASES[function]))}.")
    texts = [own.text for own in variables] + ([f"by={by.text}"] if by else [])
    return Smooth(node.text, f"{function}({', '.join(texts)})", variables, by, sizes, str(bases[0]))


def _written(node: Node | None, default: object, count: int) -> list[object]:
    """A constant for each variable, from one for all or from c(). None where it is not that."""
    if node is None:
        return [default] * count
    nodes = node.children if isinstance(node, Call) and node.function == "c" else [node] * count
    values = [own.value if isinstance(own, Literal) else None for own in nodes]
    return values if len(values) == count else [None]
