"""Refuse a fit that memory cannot hold, before any of it is taken."""

from ogive.data.arrays import memory_limit
from ogive.data.threads import CORES
from ogive.errors import InputError
from ogive.fitting.problem import Problem

_SHARE = 2 / 3  # of the memory: the data and other programs need the rest

# The most arrays of θ's size that were seen at once. Each thread adds two to a smooth fit.
_SMOOTH, _SPARSE_PENALTY, _ONE_AT_A_TIME, _NAMED_SOLVER = 12, 8, 5, 46
_BETWEEN_FITS = 6  # what a solver keeps for the next penalty
_STORED = 2  # a fit has θ and a model


def require_values(count: float, what: str, mend: str) -> None:
    """Stop unless there is room for this many doubles."""
    if (size := 8 * count) > 1e8 and size > _SHARE * (limit := memory_limit()):
        raise InputError(
            f"{what} would take about {size / 1e9:,.1f} GB, which is too much of the "
            f"{limit / 1e9:,.1f} GB of memory. {mend}"
        )


def require_room_to_fit(problem: Problem, folds: int = 0, penalties: int = 0) -> None:
    """For one fit, or for those of a path or of each fold, which are all kept."""
    source, outputs = problem.source, problem.outputs
    size, fits = outputs * source.width, max(folds, 1) * penalties
    if size * (1 + folds + fits) < 1e4 and outputs * source.n_rows < 1e6:  # far under 100 MB
        return
    together = problem.family.outputs_are_coupled or outputs == 1
    if not together:
        copies = _ONE_AT_A_TIME
    elif problem.settings.solver != "auto":
        copies = _NAMED_SOLVER
    else:
        threads = min(CORES, 1 + source.pass_cost // 1e6)
        copies = _SPARSE_PENALTY if problem.settings.l1_ratio else _SMOOTH + 2 * int(threads)
    # A pass over sparse rows is not cut into tiles, and has several values for each z.
    by_row = together * outputs * source.example.n_rows * (6 if source.example.is_sparse else 1)
    noun = "classes" if problem.family.has_classes else "targets"
    shape = f"{outputs:,} {noun} × " * (outputs > 1) + f"{source.width - 1:,} features"
    fewer = f"{noun} or " * (outputs > 1) + "features"
    require_values(
        copies * size + by_row,
        f"A fit of {shape} to {source.n_rows:,} rows",
        f"Use fewer {fewer}.",
    )
    require_values(
        (copies + _BETWEEN_FITS * folds + _STORED * fits) * size + by_row,
        f"Keeping {fits:,} fits of {shape}",
        f"Try fewer penalties{' or folds' * bool(folds)}, give a single one, or use fewer {fewer}.",
    )
