"""Every number that steers a solver, with the reason for it. docs/architecture.md derives the rule
for stopping, and has the measurements that keep each special case.

The first two groups bear on accuracy. A poor value anywhere else costs only time. z is the linear
predictor, and δ² = −g·d is the Newton decrement of a step d.
"""

# Stopping
TOL, LEAST_TOL = 1e-4, 1e-10  # in z: the accuracy promise, and what sums in float64 can resolve
LEAST_INEXACT_TOL = 1e-7  # its square is near ε, below which comparing costs shows nothing
GAP = 1e-3  # δ² over tol·objective: at TOL the gap δ²/2 is a twentieth of the promised 1e-6
HIDDEN_GAP = GAP / 100  # the same for a bound from the gradient, which no step has confirmed
SETTLED = 0.3  # a change in z: a row that is still saturating moves by 1 at each Newton step
SLOWEST_RATE, RECENT = 0.9, 3  # δ is taken to shrink by this at least, judged on so many steps
LEAST_LEFT_OVER = 0.25  # by an inexact last step: if it gained nothing, probabilities are in TOL
SEPARATED = 1e-2  # of one row's weight: a row on the wrong side alone would cost log 2
PERFECT = 1e-4  # of that, or of an exact line's rounding: every row is then fitted within TOL
SHORT_STEP = 1e-2  # of a free coefficient: a last step that is longer is checked by a pass
INTERCEPT_FLOOR = 1e-4  # of its curvature: centred columns are nearly orthogonal to it
PROGRESS, PATIENCE = 0.9, 8  # rounding has ended a fit when δ has not shrunk so in so many steps
MAX_ITER = 1000  # a guard only: Newton's methods take tens

# Rounding error, as a share of the quantity named. ε is 2e-16, and 1e-7 in single precision ("f").
ROUNDING = 1e-14  # 50ε: what cancellation leaves of a sum of squares
RESOLVED = 1e-12  # 5,000ε: the least curvature, singular value or fall that counts as real
NOISE = 1e-10  # of a sum over many rows: a rise in cost or a KKT violation below it is no evidence
LEAST_PIVOT = {"f": 3e-4, "d": 1e-9}  # on a unit diagonal: leaves over three digits of the column
LEAST_EIGENVALUE = {"f": 1e-5, "d": RESOLVED}  # leaves a step two digits, enough to converge
ACCURATE = 1e-4  # an eigenvalue above which one solve has over ten digits
EIGENVALUE_FLOOR = 1e-15  # 5ε: about the error of `eigh`
OFFSET_NOISE = 1e-3  # of a column's centre, which times RESOLVED is its values' own rounding
CANCELLED = 1e-6  # a residual sum of squares that falls to this has lost six digits
DAMPING = 1e-13  # of the diagonal: the least that lets Cholesky pass exactly collinear columns
MORE_DAMPING = (RESOLVED, 1e-10, 1e-8, 1e-5, 1e-2, 1.0)  # tried in turn where that fails
NO_CURVATURE, DIVISOR = 1e-285, 1e-100  # near underflow; and a stand-in that overflows nothing

# Costs, in reads of one dense value (about 0.2 ns). They are rough times of the passes themselves.
CALL_COST = 200_000  # the interpreter's part of any pass: 40 µs
MULTIPLY_ADDS = 5  # that a pass does in the time of one read, so each output adds a fifth
LOSS_COST, CURVATURE_COST = 50, (40, 150)  # for one row and output; the last for softmax in NumPy
ROW_COST = 20  # weighting a row for one Gram matrix
FLOPS = 40  # m³ over this is the time of Cholesky's m³/3
PAIR_COST, BLAS_ADDS = 1.5, 25  # to multiply two columns; and BLAS's multiply-adds for each read
FIT_PASSES, FIT_HESSIANS = 7, 4  # that Newton's method takes, with few rows for each column
DUAL_ADDS = 20  # n²·p over this is the time of X·Xᵀ
STREAMED_PASS = 4  # over rows that must be read or sent for, in passes over rows in memory
ROUNDED_COST = 0.25  # a pass over bytes, in passes
GRAM_COST, SPARSE_GRAM_COST, ACTIVE_SET_FLOPS = 0.1, 3, 8  # n·m², with fill², and m³ over this

# The choice of method
SMALL_VALUES, SMALL_SIZE = 20_000, 50  # n·θ.size and θ.size: a Hessian costs about a pass's calls
MAX_COUPLED = 6000  # coefficients: the exact Hessian then takes 290 MB
BORDERED_BLOCKS = 4  # classes whose eliminated Hessians fit in as much, since none has its tail
CG_PASSES = 40  # about what Newton-CG needs in all, so a dearer first Hessian cannot win
SPARSE_CG_PASSES = 4  # the same on sparse rows, where it needs fewer and a fit several Hessians
LINEAR_CG_PASSES = 100  # the same for sparse least squares, where one Hessian ends the fit
WIDE, WIDE_ROWS = 1.5, 3000  # columns for each row; beyond so many rows X·Xᵀ costs more than CG
WIDE_FREE, MAX_FILLED = 0.25, 3e7  # free columns for each row; sparse values made dense (240 MB)
TILE_SHAPE, TILE_WIDTH = 4, 4000  # columns a row, and in all: adding up X·Xᵀ then costs little
DEAR_DUAL_ROWS, MILD_ROW = (
    1200,
    100,
)  # the dual costs 100 passes; so does CG at this curvature a row
ILL_CONDITIONED = 1e7  # a sparse row's curvature over the penalty: at 1e6 CG was 2 to 4× quicker
OUTLYING = 0.1  # columns a row that do not count in that, as CG's diagonal scales them away
DROWNS, FEW_LARGE = 10, 3  # a column this much above the largest 1/3 of n costs A·Aᵀ two digits
DENSE_SIZE, STREAMED_SIZE = 2000, 3000  # coefficients for proximal Newton: a stream has no sweeps
SWEEP_SIZE = 700  # the same where X is sparse or classes many, since few coefficients then meet
SWEEP_FROM, SWEEP_ROWS = 150, 100  # in one fit: coefficients; rows for each, to sample a Hessian

# Starting from a sample's optimum
SAMPLE_FROM = 2 * CALL_COST  # a cheaper pass is mostly calls, which a sample does not save
SAMPLE_SHARE, SAMPLE_SIZE = 1 / 16, 1000  # its whole fit costs about a pass; most coefficients
SAMPLE_ROWS = 20, 2500  # for each coefficient: z's error is 2/√rows, from 0.45 down to 0.04
SAMPLE_INFORMATION = 4  # curvature for each column, or else a rare class would be separated
SAMPLE_TOL, SAMPLE_ITER = 3.0, 25  # sampling error outweighs the rest; more steps mean separation
OVERFIT = 1.2  # all the rows' cost over the sample's: any worse, and the origin is tried too
HALVES_AGREE = 0.5  # in the logarithm of each pivot, for a sample's Hessian to serve

# Line search: Nocedal and Wright, Numerical Optimization, chapter 3. Slopes start at −1.
ARMIJO, TRIALS = 1e-2, 40  # the share of the promised fall to demand; 2⁻⁴⁰ is RESOLVED
WOLFE = -0.7, 0.8  # slopes to accept where the cost is lower, and where rounding hides that
STEEP, DRIFT_FALL, LONGEST = -0.2, 1e-7, 32  # a saturating row leaves −1/e, and gains next to 0
PARABOLA, RETREAT = (0.4, 0.6), 1e-3  # its tangents cross at ½; the step to try after an overflow
BALANCED, FEW_COLUMNS, LEAST_LEFT = 1.2, 100, 1 / 3  # where LDA holds: log-odds, width and 1 − R²
SCOUT_ROWS, SCOUT_SHARE = 700, 8  # find a step's length to 10%, for an eighth of a pass at most
SCOUT_FROM, SCOUT_FALL = 3e6, 0.02  # a pass that outweighs its calls; δ² over the objective
SCOUT_SECANTS, SCOUT_RANGE = 3, (0.1, 3.0)  # beyond this a sample's few extreme rows would decide
FAR_OUT = 0.1  # a step cut to this fraction shows that its model was wrong
MEASURE_SLACK = 1e5, 30  # δ² over GAP two steps from the end, for Newton and for inexact Hessians

# Quasi-Newton
MEMORY = 20  # pairs: the top of Nocedal and Wright's 3 to 20, as they cost little beside a pass
FRESH, STALE = 0.1, 4.0  # changes in z since a Hessian: its curvature is out by up to e^change
FAST = 0.15  # while δ shrinks by this, five more steps finish, and no Hessian would repay its cost
NEARLY, LAST_DECREMENT = 1e-5, 1e-13  # δ² over the objective: where age matters, and where fits end
SLOWEST_FALL, SAVED = 1e-2, 0.6  # in log δ² at each step; the share of passes that a Hessian saves
CHEAP, COUPLING, PATH_PRICE = 2.5, 4, 25  # passes: for an exact Hessian always, at first, on a path
HESSIAN_ERROR = 30.0, 6.0, 1.0  # by `Form`: how much too stiff it is where classes compete
MORE_ROWS = 1.5, 2.0, 3.0  # by `Form`: growth of the sample, so that the last one costs the most
LEAST_ROWS, PAYBACK = 2, 2  # a column, for full rank; passes to spend for each slow one so far
NEARLY_ALL, PATH_SHARE = 0.6, 0.02  # shares of rows from which to take all: in a fit, on a path
LEAST_PENALTY = 1e-5  # for each row: LEAST_PIVOT in float32, if a level has a row in ten
SINGLE_FROM = 32  # columns: below this, reading X outweighs the products that float32 halves

# L-BFGS on a cheap preconditioner, and its passes in float32
SINGLE_NOISE = 1e-6  # of the objective: the error in one row's loss, of which a sum has less
SINGLE_MOVEMENT = 5e-6  # in z, times `hessian_error`: float32 blurs a shorter step
SINGLE_SPEED = 2  # passes in float32, in the time of one in float64
LAST_STEPS = 2  # times what is allowed: an expected error from which the next point may be the last
LEAST_ERROR = 2.0  # of `hessian_error`: a class's own block is up to twice as stiff as softmax
RENEWAL_SHARE = 0.5  # of a new preconditioner's cost, to spend on steps with the last one
SEPARATE_HESSIANS = 10  # that a fit builds, each counted twice since the steps are in float32
RENEWAL = 0.25  # a fall in the objective by which the curvature has moved to other rows
SHORT_MEMORY = 10  # pairs: more save no steps here, and each is as large as θ
POOLED_PRICE = 4  # passes for an exact Hessian, from which more steps in float32 are quicker
CERTIFIABLE = 1e6  # a column's curvature over its penalty, above which the certificate takes long
BOLDEST = 1.3  # δ² over the objective: a loss that falls as e⁻ᶻ has 1, and a parabola to zero 2
POOLED_TRIAL, JUDGED_STEPS = 6, 12  # to judge the rate by: at least, and at most
POOLED_STEPS, POOLINGS = 10, 2  # in an easy fit
RESTART = 20  # steps that a successor takes, beside its Hessians
POOLED_GRAM, POOLED_ROWS = 0.3, (2, 100)  # its cost in passes; rows a column, which leave 20% error
POOLED_GROUPS = 10  # factors at most. Each serves masses within a ratio of 2 where that will do
MILD = 15  # curvature over the penalty, in all columns together: 7·√16 steps at most
TRACE_ROWS = 12  # give the sum of many columns' variances to about 20%
ASYMMETRY, LEAST_NEW = 0.1, 0.01  # of two pairs that share a Hessian; what the newer must add
SINGLE_RANGE = 1e-12, 1e12  # of curvatures: products of two, and their inverses, are in float32's

# L-BFGS on the diagonal
SINGLE_KERNEL_SPEED = 1.5  # passes over float32 in that precision, in the time of one in float64
DENSE_CG_PASSES = 120, 45  # from which Newton-CG gains on it: without a one-byte copy, and with one
SLOWING = 1.5  # of the steps to come over those so far, if there are large eigenvalues
FEWEST_STEPS, CORRELATED_STEPS = 16, 35  # that it takes: with independent columns, and with others
LEAST_TRIAL, TRIAL_SHARE = 3, 0.1  # steps to judge the rate by: at least, and of a successor's cost
STRETCH = 1.2  # of the usual scale, which is set by large eigenvalues that the memory soon holds
FEW_ROWS, ALIKE = 0.25, 0.4  # columns a row, from which logarithms so near are taken to be equal

# Conjugate gradients
FORCING = 0.25  # of the residual, which a direction may leave (Nocedal and Wright, section 7.1)
CLOSE_FORCING = 1e-2  # the same where the step decides something: an active set, or convergence
MAX_PRODUCTS, PROXIMAL_PRODUCTS = 2000, 500  # guards for one solve
CG_BUDGET = 3  # Hessians' worth of products before factoring, which is what a fit would build
DIAGONAL_SHARE = 0.1  # of the loss's diagonal, which keeps rare columns' eigenvalues together
LARGE_FALL = 0.05  # of the objective: curvature has changed enough to renew it, or to step on
EASY_PRODUCTS, ROUNDING_NOISE = 2, 0.3  # before a rounded copy; its error over the penalty
CG_ORDER = 1.5  # of convergence, to aim at: short of Newton's 2, since a product too many is wasted
LEAST_FORCING = 1e-4  # of the residual: two such solves end any fit, and float32 can reach it
CG_MARGIN = 4  # twice the stopping rule's, since the residual understates flat directions
BEFORE_PACKING = 8  # products: the copy takes about three, and saves a third of each later one
SINGLE_PRODUCT_COST = 0.3  # a fused product in float32, in passes
CLASSES_SHARE = 0.5  # for classes on sparse rows, whose rare columns soon lose their curvature
LEAST_SPREAD = 0.1  # of a column's square, which a mean from an estimated Σh must leave

# Sparse rows: rare columns, L-BFGS on the diagonal, and products in float32
# In a whole fit, the vector operations on one coefficient take as long as copying so many values.
COEFFICIENT_COST = 8
LEAST_SAVED = 5000  # coefficients: fewer do not repay the calls
VALUES_A_COLUMN = 10  # with fewer, the vector operations of a step outweigh its pass
SPARSE_MEMORY = 4  # pairs: the fit takes about twice as many steps
PACK_FROM = 500_000  # with fewer, the rows are in the cache as they are
PACK_SAMPLE = 16  # one value in so many tells which columns are common
# A column's curvature over its penalty. Rounding errors of 6e-8 average out over its rows, and so
# stay below the penalty, which is all the curvature that some directions have.
STIFFEST = 1e8

# L1 and bounds
ROUNDS, CG_ROUNDS = 300, (3, 8)  # of the active set: exact, and by CG after sweeps or without them
MANY_BREAKPOINTS, CROSSING_GAIN = 20, 10  # too many to stop at each; what passing them must gain
KERNEL_SIZE = 16, 150  # coefficients that repay a kernel: with Numba in use, and to load it
UPDATE_SIZE, UPDATES, MAX_UPDATES = 60, 12, 50  # a new factor costs m/12 updates, 50 once cached
BREAKPOINTS = 2, 8  # after the whole step, try those that pass a half and an eighth of them
MISSED = 0.25  # of a column's curvature: a sample with less has missed its rare values
LEAST_ADMITTED, SPARE = 4, 1 / 3  # newcomers at once; room in the factor for those to come
BFGS_RANGE = 10  # a curvature further than this from the model's is noise, or needs a new Hessian
GRAM_SWEEPS = 12  # after these an exact step is cheaper
LOOSE_SWEEP, CLOSE_SWEEP, EXACT_SWEEP = 0.1, 3e-3, 1e-4  # a last sweep's gain, from FORCING² down
OVERSHOOT = 4  # δ² over the objective: twice what a model that falls to zero would have
MARQUARDT, MARQUARDT_RANGE = 0.03, (1e-4, 1e3)  # first damping, by the curvature at the origin
DECADE = 10  # Marquardt's factor, and the margin between a tolerance and what checks it
WHOLE_STEPS, WHOLE_SIZE = 10, 500  # more tries mean a cycle; more coefficients, a dear failure

# Coordinate sweeps
FAR_FALL = 0.02  # of the objective: after a larger fall, the quadratic model is still poor
HESSIAN_CALLS, HESSIAN_PASSES = 20, 2  # besides arithmetic: the interpreter's part, and copying X
PLAIN_SWEEPS, QUICK = 3, 0.5  # before momentum: at least so many, and while gains shrink by this
REVISITS = 0.5  # of a plain sweep's work, for its slowest coordinates
MOST_SWEEPS = 400  # for one model: momentum adds up rounding errors, here to about 1e-3 of the step
RECENT_SHARE, LEAST_RECENT = 5, 3  # the last fifth of the sweeps is judged, as a restart slows some
SWEEP_SPREAD = 1e-6  # of a column's sum of squares: what single precision leaves after centring
FARTHEST = 4.0  # the most that a row may ask z to move, while the optimum is far
MOST_ODDS = 1e12  # beyond these, the other classes' part in a row's mean is lost in rounding
SWEEP_ROW_COST, SWEEP_CALL_COST = (
    8,
    30_000,
)  # a sweep's work for each row and output, and for its call
# Of a sweep, as in `solvers.costs`: a dense value, a sparse one, and a visit to a coordinate.
DENSE_COST, SPARSE_COST, VISIT_COST = 0.6, 7, 100

# The working set, which doubles as in Massias, Gramfort and Salmon's Celer (2018)
FIRST_COLUMNS, LEAST_COLUMNS, CHEAP_GROWTH = 100, 10, 10  # Celer's start; growth by sparse columns
LIKELY = 0.95, 0.9, 0.8  # gradient over L1 to be taken in: by sweeps, one fit, and a path's next
GROWTH, MOST_COLUMNS = 3, 1 / 3  # in one fit; a share of the columns that is not worth a copy
STAGE, FAR_STAGE = 10.0, 30.0  # between strengths; the strength at which to judge the need for them
LONG_WAY = 1e4  # a first stage's strength, from which even sweeps would be left too many columns
STAGE_TOL, STAGE_ITER = 1000.0, 6  # a stage only has to find the columns
ROUGH_TOL, ROUGH_ITER, ROUGH_STEPS = 10.0, 4, 60  # while over half as many wait outside; a guard
EASY_CHECKS = 8, 2  # before a rounded copy: the passes that it costs, or fewer with a path ahead
RECHECKED = 1 / 30  # the share of the columns whose exact gradients cost a pass

# Least squares and the classic solvers
REFINEMENTS, REFINED = 10, 1e-18  # each gains two digits at least; δ² below the objective's ε
ROUND, SIMPLEX_ROUND = 25, 200  # steps between new coordinates; SciPy's limit for each coefficient
MOST_COEFFICIENTS = {"nelder-mead": 60, "bfgs": 2000}  # beyond these, a fit takes many minutes
SIMPLEX_TOL = 1e-3  # of the first simplex: three digits a round
MAX_ROUNDS, IDLE_ROUNDS, FIXED_RATE_ITER = 200, 3, 10_000  # guards
WHITEN_WIDTH, WHITEN_ROWS = 2000, 50  # to factor; rows a column, for eigenvalues within 30%
SUFFICIENT, RATE_GROWTH = 0.25, 1.3  # half of the best step's fall; a halving is undone in three
CHECK_EVERY, POWER_STEPS = 50, 30  # a check costs a few passes; L is needed to one digit
BLOWN_UP, LINGERING = 1000, 0.2  # rises over the first cost: at once, and on average between checks
SINGLE_GRAM_FROM = (
    250  # columns: half of the Gram matrix's time then exceeds the refinement's passes
)
