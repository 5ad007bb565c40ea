"""The numbers that shape an additive fit.

Those that affect accuracy were chosen by cross-validation on `DEVELOPED_ON` in
`benchmarks/tables.py`. Halving or doubling one seldom moves the mean log loss by 0.3%.
"""

from dataclasses import replace

from ogive.smoothing.learning import Schedule

MOST_COLUMNS, MOST_CLASSES = 5000, 100

# Knots
KNOTS = 36
MOST_DISTINCT = 55  # values, up to which each is a knot, as the weeks of a year should be
VALUE_WEIGHT, TAIL_WEIGHT = 0.15, 0.5  # in the spacing of knots, where rank has the weight 1
# A value is far out if it is beyond the middle 90% by twice that range. The share is not round,
# so that no count of rows lands on it.
FENCE_SHARE, FENCE_WIDTHS = 0.0501, 2.0
OUTLYING_SHARE = 0.002  # of the rows, at each end: those of them that are far out get no knot
SPIKE_SHARE, SPIKE_HEIGHT = 0.02, 8.0  # of all the rows, and over its neighbours' mean count
RARER_AT_THE_ENDS = 10  # where codes such as 999 are
MOST_SPIKES = 4
CONTRARY_STEP = 0.5  # in log-odds, from a code to the next knot, that earns a warning
CONTRARY_SHARE = 0.1  # of what the other direction explains, under which `monotone` earns one

# Priors
SAME_SCALE = 0.1  # the change in the weights' scale that is not worth another fit
ROTATED_LEVELS = 32  # a larger factor keeps a coefficient for each level, with no matrix
TILT = 2  # the smooth and the rough profile scale a random walk's k-th component by k to this power
ADAPTED_SHARE = 0.5  # of a walk's variance, that goes to where a first fit was steep
COARSE_STEPS = 8  # of a walk, in a pair that has a monotone column
# Each kind of effect's typical variance, in squared log-odds or the outcome's variance.
CURVE = {"line": 0.1, "smooth": 0.02, "wiggly": 0.01, "rough": 0.002}
CURVE |= {"special": 0.1, "levels": 0.05}
PAIR = {"line": 0.02, "smooth": 0.03, "wiggly": 0.03, "rough": 0.01, "levels": 0.03}
CURVE_SPREAD, PAIR_SPREAD = 2.5, 2.0  # the standard deviations of their logarithms

# Hessians
CORE_FROM = 0.15  # curvature over prior precision, from which a coefficient's coupling is kept
WHOLE_UP_TO = 150  # coefficients, among which all of it is
MOST_CORE = 550  # its Gram matrix and its factor both grow as the cube of this
LARGE_CORE, LARGE_CORE_AFTER = 2000, 60  # for a last descent that has taken so many steps
MOST_COUPLED, LARGEST_CORE = 12, 3000  # classes in one core, which grows as their square root
MOST_CORE_LEVELS = 250  # of one factor, whose levels are not coupled to each other anyway
ROWS_PER_COLUMN, LEAST_ROWS = 12, 4000  # in a sample, which leaves eigenvalues within (1 ± 0.3)²
SINGLE_FROM = 1e8  # multiplications, from which a Gram matrix is in float32

# Each stage starts from the one before, and the marginal likelihood is flat near its top, so a few
# rounds are enough.
_ROUGH = Schedule(steps=8, tol=0.15, step_tol=3.0)  # to about 0.1% of the objective
CURVES = replace(_ROUGH, rounds=2, updates=4, descends_first=True)
ADAPTED = replace(_ROUGH, rounds=2, updates=4)
NEW_PAIRS = replace(_ROUGH, rounds=1, updates=5, descends_first=True)
KEPT_PAIRS = replace(_ROUGH, rounds=1, updates=4)
SIMPLIFIED = replace(_ROUGH, rounds=1, updates=3)
WHOLE = replace(CURVES, rounds=4)  # for pairs that no search has sized
# Where rows saturate, a Hessian soon goes stale, and a stage's descent falls short.
CATCHING_UP, MOST_CATCHING_UP = replace(_ROUGH, rounds=1, updates=2, descends_first=True), 2

# Pairs. Gains and evidence are in log marginal likelihood.
MOST_PAIRS, PAIRS_AT_ONCE = 30, 15
SHORTLIST = 40  # pairs whose gain is worked out, in each search
LEAST_GAIN = 0.3  # to be tried. It is a lower bound, so this is small.
LEAST_EVIDENCE = 3.0  # to be kept: odds of 20 to 1, since it was the best of many
# Past so many pairs to choose among, those odds rise as a power of their number. It is above 1
# because evidence at fitted variances, beside many fitted curves, is overstated.
USUAL_PAIRS, SEARCH_POWER = 100, 1.5
# Of a curve's bends, and of any other part. Asking for more costs accuracy.
LEAST_BEND_EVIDENCE, LEAST_PART_EVIDENCE = 0.8, 0.0
RARITY = 50  # parts for each that has clear evidence, beyond which they all need more
FRUITFUL_SHARE = 0.4  # of a whole batch that must be kept, for another search to follow
MOST_CELLS, MOST_NAMED_CELLS = 40_000, 1_000_000  # in a pair that is found, and one that is named
MOST_CANDIDATES = 400  # pairs whose cells are summed over all the rows
MOST_SCREENED, SCREENED_ROWS = 500, 10_000  # columns and rows, by which those are chosen

# Steps
MOST_STEPS = 8
STEP_PRICE, SPIKE_PRICE = 0.5, 2.0  # the log-likelihood that one more must gain
LEAST_STEP_SHARE = 0.01  # of the rows
# A smaller step must gain this much more, and also this share of all that its column can gain.
RARE_STEP_PRICE, RARE_STEP_SHARE = 4.0, 0.25
