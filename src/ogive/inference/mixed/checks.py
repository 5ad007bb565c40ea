"""Refuse the options that a mixed model cannot use, and variances that the data cannot show."""

from itertools import combinations

import numpy as np

from ogive.checks import require, require_flag
from ogive.data.batch import Batch
from ogive.errors import InputError, Message, SeparationError, listed
from ogive.fitting.problem import Problem
from ogive.inference.mixed.design import RandomDesign
from ogive.inference.mixed.pieces import Piece
from ogive.inference.mixed.quadrature import MAX_NODES
from ogive.inference.mixed.structure import Grouping, Structure
from ogive.inference.remarks import numbers_as_classes
from ogive.inference.request import Request
from ogive.types import Array

NAME = "a mixed model"
_SINGULAR = 1e-12  # an eigenvalue of a scaled Gram matrix that is only rounding


def check_options(request: Request) -> None:
    if request.weight_type == "sampling":
        raise InputError(
            Message("A mixed model takes no `weight_type='sampling'`, since it would need the ")
            + Message("weights of each stage. Drop the random terms, and use `cluster=`.")
        )
    mend = "Its random terms allow for the groups. Leave it out, or else drop those terms."
    request.refuse(NAME, "cluster", "cov", mend=mend)
    request.refuse(NAME, "firth")
    solver, nodes = request.settings.solver, request.options.get("quadrature", 1)
    require(solver == "auto", "solver", solver, "left out of a mixed model")
    require_flag("reml", request.options.get("reml", True))
    is_count = isinstance(nodes, int | np.integer) and not isinstance(nodes, bool)
    wanted = f"a whole number of nodes from 1, for Laplace's approximation, to {MAX_NODES}"
    require(is_count and 1 <= nodes <= MAX_NODES, "quadrature", nodes, wanted)
    if request.family.has_classes:
        request.refuse("a mixed model of classes", "reml")
    else:
        request.refuse("a linear mixed model, whose likelihood is exact,", "quadrature")


def check_outcome(problem: Problem) -> None:
    if problem.outputs > 1:
        raise InputError(
            f"A mixed model needs two classes, and the outcome has {problem.outputs:,}. "
            + (numbers_as_classes(problem) or "Merge them into two.")
        )
    if problem.dataset.reader.shares and problem.sample.weight is None:
        raise InputError(
            Message("A mixed model of proportions needs their trials. Give the successes with ")
            + Message("`trials=`, or write cbind(successes, failures).")
        )


def check_design(problem: Problem, design: RandomDesign, nodes: int) -> None:
    if nodes > 1 and design.structure.n_terms > 1:
        raise InputError(
            Message("`quadrature={}` needs a single effect for each row, as in (1 | g). ", nodes)
            + "Leave it out, to use Laplace's approximation."
        )
    for grouping in design.groupings:
        if grouping.n_groups < 2:
            raise InputError(
                f"{grouping.name} has one group in the rows used, so it shows no variance. "
                "Drop its random term."
            )
        _require_repeats(problem, design.batch, grouping)
        _require_variation(problem, design.batch, grouping)
        _require_distinct_terms(grouping)
    for first, second in combinations(design.groupings, 2):
        if shared := set(first.terms) & set(second.terms):
            _require_distinct_groups(first, second, shared)


def _require_repeats(problem: Problem, batch: Batch, grouping: Grouping) -> None:
    """With one observation of each effect, it cannot be told from the outcome's own noise."""
    counts = batch.weight if problem.family.has_classes else batch.count
    n = len(grouping.codes) if counts is None else max(counts.sum(), len(counts))
    each = len(grouping.terms) if problem.family.estimates_dispersion else 1
    if n <= each * grouping.n_groups and _fills_its_groups(grouping, each):
        raise InputError(
            f"The {grouping.n_groups:,} groups of {grouping.name} have {n:,.0f} observations in "
            f"all, which is too few to tell the effects of {listed(grouping.terms)} from the "
            "outcome's own noise. Drop that random term, or some of its slopes."
        )


def _fills_its_groups(grouping: Grouping, each: int) -> bool:
    """Whether the effects could copy the noise. Uncorrelated ones cannot, nor in a long group."""
    is_whole = grouping.is_free.sum() == each * (each + 1) // 2
    return each == 1 or bool(is_whole and np.bincount(grouping.codes).max() <= each)


def _require_variation(problem: Problem, batch: Batch, grouping: Grouping) -> None:
    """An intercept for each group would fit every row exactly, and its variance have no limit."""
    if "intercept" not in grouping.terms:
        return
    y, example = np.asarray(batch.y).ravel(), np.empty(grouping.n_groups)
    if not problem.family.has_classes and batch.offset is not None:
        y = y - batch.offset[0]
    example[grouping.codes] = y
    if (example[grouping.codes] != y).any():
        return
    cause = f"The outcome never varies within a group of {grouping.name}"
    mend = "Fit one row for each group, without that random term."
    if not problem.family.has_classes:
        raise InputError(f"{cause}, so there is no residual variance. {mend}")
    if np.isin(example, (0, 1)).all():
        raise SeparationError(f"{cause}: they separate the classes, at any variance. {mend}")


def _require_distinct_terms(grouping: Grouping) -> None:
    """A change E in the covariance is invisible if Σⱼ ‖ZⱼEZⱼᵀ‖² = Σⱼ tr(MⱼEMⱼE) is zero."""
    if (q := len(grouping.terms)) == 1:
        return
    values = grouping.values
    grams = np.array([np.bincount(grouping.codes, a * b) for a in values for b in values])
    products = (grams @ grams.T).reshape(q, q, q, q)
    rows, columns = np.nonzero(grouping.is_free)
    a, b = rows[:, None], columns[:, None]
    gram = products[a, rows, b, columns] + products[a, columns, b, rows]
    sizes = np.sqrt(gram.diagonal())
    if not sizes.all() or np.linalg.eigvalsh(gram / np.outer(sizes, sizes))[0] < _SINGULAR:
        raise InputError(
            f"The data cannot tell apart the variances and correlations of {listed(grouping.terms)}"
            f" in {grouping.name}. An effect may be repeated, or a slope's column may never vary "
            "within a group. Drop that effect."
        )


def _require_distinct_groups(first: Grouping, second: Grouping, terms: set[str]) -> None:
    if first.has_groups_of(second):
        raise InputError(
            f"{first.name} and {second.name} make the same groups, so their variances of "
            f"{listed(sorted(terms))} cannot be told apart. Drop one of those random terms."
        )


def require_beyond_fixed(structure: Structure, pieces: list[Piece]) -> None:
    """Refuse an effect that the fixed terms already give each group, as in y ~ g + (1 | g)."""
    width = pieces[0].x.shape[1]
    names = [(own.name, term) for own in structure.groupings for term in own.terms]
    for k in np.flatnonzero(structure.n_groups <= width):
        trial = np.random.default_rng(0).normal(size=structure.starts[-1])
        gram: Array = np.zeros((width + 1, width + 1))
        for piece in pieces:
            column = piece.z[k] * trial[piece.effects][piece.pattern.index[k]]
            columns = np.column_stack([piece.x, column])
            gram += piece.weighted(columns.T) @ columns
        explained = gram[-1, :-1] @ np.linalg.solve(gram[:-1, :-1], gram[-1, :-1])
        if explained > (1 - 1e-10) * gram[-1, -1]:
            raise InputError(
                "The fixed terms already give each group of {} its own {!r}, so no variance is "
                "left to estimate. Make it fixed or random, and not both.".format(*names[k])
            )
