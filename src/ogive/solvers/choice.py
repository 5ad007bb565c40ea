"""`solver="auto"`: the one place that chooses a method, from the problem's shape.

The shape does not say how well conditioned a problem is. So where a method is dear, `DiagonalBFGS`
goes first, and is told what that method would cost.
"""

from functools import partial

import numpy as np

from ogive.data.blocks.dense import DenseBlock
from ogive.data.blocks.sparse import SparseBlock
from ogive.data.sources.rounded import can_round
from ogive.data.sources.source import MemorySource
from ogive.objective.hessian import Form
from ogive.objective.objective import Objective
from ogive.solvers import tuning
from ogive.solvers.costs import dual_passes, hessian_passes, newton_passes
from ogive.solvers.curvature import can_factor, exact_plan
from ogive.solvers.descent import DescentMethod, DescentSolver
from ogive.solvers.least_squares import LeastSquaresSolver, shared_plan
from ogive.solvers.newton import Newton
from ogive.solvers.newton_cg import NewtonCG
from ogive.solvers.preconditioned import DiagonalBFGS, DiagonalFirst, PooledBFGS, may_be_single
from ogive.solvers.preconditioners import curvature_over_penalty, pooling_passes
from ogive.solvers.proximal.newton import ProximalNewton
from ogive.solvers.proximal.sweeping import SweepingNewton
from ogive.solvers.proximal.working_set import WorkingSetSolver, column_scores
from ogive.solvers.quasi_newton import QuasiNewton, first_plan
from ogive.solvers.rare_columns import MergingSolver, may_have_rare_columns
from ogive.solvers.result import Control, Solution, Solver
from ogive.solvers.sparse_softmax import can_interleave
from ogive.solvers.wide import WideSolver, is_nearly_dense, needs_filling
from ogive.types import Array


def automatic_solver(
    objective: Objective,
    continues: bool = False,
    direct: bool = False,
    merged: bool = False,
    reduced: bool = False,
) -> Solver:
    """`continues` says that more penalties will follow, so Hessians are worth keeping.

    `direct` asks for plain descent on the problem as it stands, which gives a `DescentSolver`.
    `merged` says that rare columns have been dealt with, and `reduced` that this is a wide
    problem's dual, which can look wide itself: one row gives a column and the constant.
    """
    source, block, size = objective.source, objective.source.example, objective.origin.size
    if objective.penalty.nonsmooth is not None:
        choose = partial(_proximal_solver, continues=continues, may_sweep=size >= tuning.SWEEP_FROM)
        if not direct and _has_few_columns_in_use(objective):
            return WorkingSetSolver(choose, continues)
        return choose(objective)
    if block.is_sparse and not (direct or merged) and may_have_rare_columns(objective):
        return MergingSolver(partial(automatic_solver, continues=continues, merged=True))
    n, width = source.n_rows, source.width
    if not (direct or reduced) and width > tuning.WIDE * n and _dual_is_quicker(objective):
        if continues or not _needs_few_passes(objective):
            wide = WideSolver(partial(automatic_solver, continues=continues, reduced=True))
            # Dense least squares is expected to be exact, which only the normal equation gives.
            if continues or objective.loss.is_quadratic:
                return wide
            steps = _dense_steps(objective, dual_passes(objective))
            return DiagonalFirst(wide, steps) if steps else wide
    if not direct and objective.loss.is_quadratic and can_factor(objective):
        if solver := _least_squares_solver(objective, continues):
            return solver
    if n * size <= tuning.SMALL_VALUES and size <= tuning.SMALL_SIZE and not block.tail:
        return DescentSolver(QuasiNewton if continues else Newton, continues)
    kind = _descent_method(objective, continues)
    if not (continues or direct) and (steps := _steps_to_risk(objective, kind)):
        return DescentSolver(partial(DiagonalBFGS, kind, steps))
    return DescentSolver(kind, continues)


def minimise(objective: Objective, control: Control, start: Array | None = None) -> Solution:
    return automatic_solver(objective, direct=True).solve(objective, control, start)


def _descent_method(objective: Objective, continues: bool) -> type[DescentMethod]:
    """For a smooth problem that cheap steps do not solve."""
    if not can_factor(objective):
        return NewtonCG
    price = hessian_passes(objective, plan := first_plan(objective))
    if _pooling_is_quicker(objective, price, continues):
        return PooledBFGS
    if plan.form is not Form.COUPLED and can_interleave(objective):
        return NewtonCG  # such a Hessian would leave as many passes as this takes cheap products
    limit = tuning.SPARSE_CG_PASSES if _suits_a_diagonal(objective, continues) else tuning.CG_PASSES
    return QuasiNewton if price < limit else NewtonCG


def _suits_a_diagonal(objective: Objective, continues: bool) -> bool:
    """Sparse columns are nearly orthogonal. A path repays a Hessian only if it is the exact one."""
    if not objective.source.example.is_sparse or objective.penalty.leaves_columns_free:
        return False
    return objective.source.in_memory and (objective.loss.outputs > 1 or not continues)


def _least_squares_solver(objective: Objective, continues: bool) -> Solver | None:
    """None if conjugate gradients are likely to be quicker."""
    source, solver = objective.source, LeastSquaresSolver(continues)
    if not source.example.is_sparse:
        return solver
    price = hessian_passes(objective, shared_plan(objective))
    is_once = _suits_a_diagonal(objective, continues) and objective.loss.outputs == 1
    return solver if price < (tuning.FEWEST_STEPS if is_once else tuning.LINEAR_CG_PASSES) else None


def _dense_steps(objective: Objective, passes: float) -> float:
    """So many passes as steps of `DiagonalBFGS`, or 0 if it could not finish in those."""
    source, is_free = objective.source, objective.penalty.leaves_columns_free
    is_one = objective.loss.outputs == 1
    if source.example.is_sparse or is_free or not (is_one or _suits_pooling(objective)):
        return 0.0
    is_quicker = is_one and source.example.compiled and may_be_single(objective)
    steps = passes * (tuning.SINGLE_KERNEL_SPEED if is_quicker else 1)
    steps /= 1 if source.in_memory else tuning.STREAMED_PASS
    if steps < tuning.FEWEST_STEPS or not objective.sums_over_rows:
        return 0.0
    if source.width > source.n_rows and steps < tuning.CORRELATED_STEPS:
        return steps * (curvature_over_penalty(objective) < tuning.MILD)
    return steps


def _steps_to_risk(objective: Objective, kind: type[DescentMethod]) -> float:
    """The cost of a fit by this method, in steps of `DiagonalBFGS`, or 0 if that is of no use."""
    source, block = objective.source, objective.source.example
    if isinstance(block, SparseBlock):
        # Conjugate gradients are the best there is for a quadratic, and cheap in float32.
        is_full = block.matrix.nnz >= tuning.VALUES_A_COLUMN * block.width
        suits = is_full and kind is NewtonCG and not objective.penalty.leaves_columns_free
        if not suits or objective.loss.is_quadratic or can_interleave(objective):
            return 0.0
        return tuning.CORRELATED_STEPS
    if kind is PooledBFGS:
        passes = tuning.POOLED_STEPS + tuning.POOLINGS * pooling_passes(objective)
        return _dense_steps(objective, passes)
    if kind is NewtonCG:
        return _dense_steps(objective, tuning.DENSE_CG_PASSES[can_round(source)])
    is_tall = tuning.SAMPLE_SHARE * source.n_rows >= tuning.SAMPLE_ROWS[0] * source.width
    if is_tall or objective.loss.outputs > 1:  # a start from a sample leaves few passes
        return 0.0
    return _dense_steps(objective, newton_passes(objective))


def _suits_pooling(objective: Objective) -> bool:
    """It is for dense columns, and its certificate rests on a penalty for each."""
    block, is_free = objective.source.example, objective.penalty.leaves_columns_free
    return objective.loss.sums_to_zero and not (block.is_sparse or block.tail or is_free)


def _needs_few_passes(objective: Objective) -> bool:
    """Whether the penalty is so strong that wide rows are fitted sooner than X·Xᵀ is made."""
    n, is_free = objective.source.n_rows, objective.penalty.leaves_columns_free
    if is_free or objective.loss.outputs > 1 or objective.source.example.is_sparse:
        return False
    is_dear = n > tuning.DEAR_DUAL_ROWS and not objective.loss.is_quadratic
    return is_dear and curvature_over_penalty(objective) < tuning.MILD_ROW * n


def _pooling_is_quicker(objective: Objective, price: float, continues: bool) -> bool:
    """`price` is that of the cheapest useful Hessian, in passes."""
    if not _suits_pooling(objective):
        return False
    exact = hessian_passes(objective, exact_plan(objective))
    if price >= tuning.CG_PASSES:
        return False
    if first_plan(objective).form is Form.SHARED:
        return not continues or exact >= tuning.PATH_PRICE
    # Where a coupled Hessian is within reach, only passes in float32 make up for more steps.
    is_quick = objective.source.in_memory and isinstance(objective.source.example, DenseBlock)
    if continues or not is_quick or exact < tuning.POOLED_PRICE:
        return False
    return curvature_over_penalty(objective) < tuning.CERTIFIABLE * objective.source.width


def _dual_is_quicker(objective: Objective) -> bool:
    source, penalty, n = objective.source, objective.penalty, objective.source.n_rows
    free, block = penalty.free[1:], source.example
    if n > tuning.WIDE_ROWS or not source.in_memory:
        return False
    if free.sum() > tuning.WIDE_FREE * n and not free.all():
        return False
    if is_nearly_dense(block):
        return True
    if not needs_filling(block) or n * source.width > tuning.MAX_FILLED:
        return False
    # Conjugate gradients are quicker on sparse rows, unless the penalty is weak.
    assert isinstance(source, MemorySource)
    h = source.batch.weighted(
        np.full((1, n), objective.loss.curvature(objective.origin[:, :1], None)[0])
    )
    ratios = block.moments(h)[1, 0, 1:] / penalty.diagonal()[1:]
    bulk = np.sort(ratios[~free])[: -1 - int(tuning.OUTLYING * n)]
    return bool(free.all() or bulk.sum() > tuning.ILL_CONDITIONED * n)


def _proximal_solver(objective: Objective, continues: bool, may_sweep: bool) -> DescentSolver:
    """A Hessian costs more than a fit's sweeps, unless it is sampled, or serves many steps."""
    source, size, outputs = objective.source, objective.origin.size, objective.loss.outputs
    if not (source.in_memory and may_sweep):
        sweeps = size > tuning.STREAMED_SIZE
    else:
        is_sparse = source.example.is_sparse
        sweeps = size > (tuning.SWEEP_SIZE if is_sparse or outputs > 1 else tuning.DENSE_SIZE)
        is_tall = source.n_rows > tuning.SWEEP_ROWS * size and not is_sparse
        is_once = objective.loss.is_quadratic and size <= min(tuning.SWEEP_SIZE, source.n_rows)
        sweeps = sweeps or not (continues or is_tall or (is_once and not is_sparse))
    return DescentSolver(SweepingNewton if sweeps else ProximalNewton, continues)


def _has_few_columns_in_use(objective: Objective) -> bool:
    """Whether a working set is likely to leave most columns out, or its stages are needed."""
    source, n, width = objective.source, objective.source.n_rows, objective.source.width
    needs_stages = n < width and objective.origin.size > tuning.FIRST_COLUMNS
    if not (width > 2 * tuning.FIRST_COLUMNS or needs_stages):
        return False
    if np.count_nonzero(objective.nonsmooth.shrinks) <= width / 2:
        return False
    sweeps = source.in_memory and source.example.is_sparse and width > tuning.SWEEP_SIZE
    if not sweeps or objective.loss.outputs > 1:
        return True
    # Sweeps over sparse columns make their own choice of them, and copy none. But least squares,
    # whose rows never saturate, needs stages if more columns than rows would join far up.
    if not objective.loss.is_quadratic or width <= n:
        return False
    scores = column_scores(objective, objective.evaluate(objective.start()))
    return bool(np.count_nonzero(scores > tuning.FAR_STAGE) > n)
