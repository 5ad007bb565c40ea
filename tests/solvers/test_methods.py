"""Every method says that it ran, and reaches SciPy's optimum for links other than the logit."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize
from scipy.special import exprel

import ogive
from ogive.data.batch import Batch
from ogive.data.blocks.dense import DenseBlock
from ogive.data.sources import rounded
from ogive.data.sources.source import MemorySource
from ogive.families.loss import ModelLoss
from ogive.objective.objective import Objective
from ogive.penalties.penalty import NonSmooth, Penalty
from ogive.solvers import tuning
from ogive.solvers.classic.named import NamedSolver
from ogive.solvers.conjugate_gradients import conjugate_gradients
from ogive.solvers.descent import DescentSolver
from ogive.solvers.newton import Newton
from ogive.solvers.newton_cg import NewtonCG
from ogive.solvers.proximal.newton import ProximalNewton
from ogive.solvers.proximal.sweeping import SweepingNewton
from ogive.solvers.quasi_newton import QuasiNewton
from ogive.solvers.result import Control, Status

LAWS = {"probit": stats.norm, "cloglog": stats.gumbel_l}
LASSO, SWEEPS = {"l1_ratio": 1, "C": 0.3}, {"SWEEP_FROM": 0, "MAX_COUPLED": 0}
NO_TRIAL = {"FEWEST_STEPS": np.inf}

# Rows, columns, options, changes to `tuning` that bring a method to small data, and what must run.
CASES = {
    "small": (200, 5, {}, {}, "newton"),
    "sampled": (12_000, 12, {}, {"SAMPLE_FROM": 0, "CHEAP": 0}, "quasi-newton"),
    "cg": (300, 60, {}, {"MAX_COUPLED": 0, **NO_TRIAL}, "newton-cg"),
    "diagonal": (300, 60, {}, {"FIT_PASSES": 200}, "diagonal-bfgs"),
    "cg gives way": (300, 60, {}, {"CG_PASSES": 0, "CG_BUDGET": 1, **NO_TRIAL}, "newton-cg+"),
    "wide": (40, 100, {}, {}, "dual+"),
    "lasso": (200, 20, LASSO, {}, "proximal-newton"),
    "sweeps": (200, 20, LASSO, SWEEPS, "coordinate-descent"),
    "working set": (80, 400, LASSO, {"SWEEP_FROM": np.inf}, "working-set+proximal-newton"),
    **{name: (200, 3, {"solver": name}, {}, name) for name in ("gd", "cg", "bfgs", "nelder-mead")},
    "lbfgs": (200, 20, {"solver": "lbfgs"}, {"WHITEN_WIDTH": 0}, "lbfgs"),
    "fixed rate": (200, 3, {"solver": "gd", "learning_rate": 0.5}, {}, "gd"),
}


def draw(link, rows, columns):
    """With a few rows far on the wrong side, where these links' curvature is unlike the logit's."""
    rng = np.random.default_rng(rows + columns)
    X = rng.normal(size=(rows, columns)) + 0.3 * rng.normal(size=(rows, 1))
    z = X[:, :3] @ [1.0, -1.0, 0.5]
    y = (rng.random(rows) < LAWS[link].cdf(z)).astype(int)
    y[z.argmax()], y[z.argmin()] = 0, 1
    return X, y, rng.integers(0, 3, rows) + 0.0


def optimum(link, X, y, weight, C=1.0, l1_ratio=0.0, **_):
    """Probabilities by L-BFGS-B, with each coefficient split into two that are not negative."""
    law, p = LAWS[link], X.shape[1]

    def cost(v):
        coef = v[1 : p + 1] - v[p + 1 :]
        z = v[0] + X @ coef
        logs = np.where(y, law.logcdf(z), law.logsf(z))
        by_z = weight * (1 - 2 * y) * np.exp(law.logpdf(z) - logs)
        smooth, l1 = X.T @ by_z + (1 - l1_ratio) / C * coef, l1_ratio / C
        value = -weight @ logs + (1 - l1_ratio) / C * coef @ coef / 2 + l1 * v[1:].sum()
        return value, np.r_[by_z.sum(), l1 + smooth, l1 - smooth]

    bounds, options = [(None, None)] + [(0, None)] * 2 * p, {"ftol": 0, "gtol": 1e-8}
    v = minimize(cost, np.zeros(2 * p + 1), jac=True, bounds=bounds, options=options).x
    return law.cdf(v[0] + X @ (v[1 : p + 1] - v[p + 1 :]))


@pytest.mark.parametrize("link", LAWS)
@pytest.mark.parametrize("case", CASES)
def test_each_method_with_each_link(case, link, engine, monkeypatch):
    rows, columns, options, changes, ran = CASES[case]
    for name, value in changes.items():
        monkeypatch.setattr(tuning, name, value)
    X, y, weight = draw(link, rows, columns)
    model = ogive.LogisticRegression(link=link, **options).fit(X, y, weight)
    assert model.solver_.startswith(ran) if ran.endswith("+") else model.solver_ == ran
    expected = optimum(link, X, y, weight, **options)
    assert_allclose(model.predict_proba(X)[weight > 0, 1], expected[weight > 0], atol=1e-4)


@pytest.mark.parametrize("engine", ["compiled"], indirect=True)  # a small table is made dense
@pytest.mark.parametrize("link", LAWS)
def test_a_large_factor_and_sparse_rows(link, engine):
    X, y, weight = draw(link, 2000, 3)
    levels = np.arange(2000) % 300
    design = scipy.sparse.hstack([X, scipy.sparse.eye_array(300).tocsr()[levels]], format="csr")
    expected = optimum(link, design, y, weight + 1)
    frame = pd.DataFrame(X, columns=list("abc")).assign(g=pd.Categorical(levels))
    for data in (design, frame):
        model = ogive.LogisticRegression(link=link, standardize=False).fit(data, y, weight + 1)
        assert_allclose(model.predict_proba(data)[:, 1], expected, atol=1e-4)
    assert model.solver_.startswith("elimination+")


@pytest.mark.parametrize("link", LAWS)
def test_rounded_copies(link, monkeypatch):
    calls, run = [], rounded.RoundedCopy._pass
    monkeypatch.setattr(rounded, "_LEAST_BYTES", 0)
    monkeypatch.setattr(
        rounded.RoundedCopy, "_pass", lambda *a, **k: calls.append(1) or run(*a, **k)
    )
    X, y, weight = draw(link, 80, 600)
    last = ogive.path(X, y, Cs=np.geomspace(0.03, 0.3, 15), sample_weight=weight + 1, link=link)
    expected = optimum(link, X, y, weight + 1, **LASSO)
    assert_allclose(last.models[-1].predict_proba(X)[:, 1], expected, atol=1e-4)
    assert calls
    calls.clear()
    monkeypatch.setattr(tuning, "MAX_COUPLED", 0)
    monkeypatch.setattr(tuning, "FEWEST_STEPS", np.inf)
    model = ogive.LogisticRegression(C=0.05, link=link).fit(X[:, :60], y)
    assert_allclose(
        model.predict_proba(X[:, :60])[:, 1],
        optimum(link, X[:, :60], y, 0 * y + 1, 0.05),
        atol=1e-4,
    )
    assert calls


@pytest.mark.parametrize("link", LAWS)
@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1}, {"solver": "lbfgs"}])
def test_a_start_far_in_the_tails(link, options):
    """The cloglog's loss there is e²⁰ and more, and Newton's steps come down only by 1 each."""
    X, y, weight = draw(link, 200, 5)
    model = ogive.LogisticRegression(C=1e9, link=link, **options).fit(X, y, offset=8 * X[:, 0])
    expected = optimum(link, X, y, 0 * weight + 1, 1e9)  # a free coefficient takes up the offset
    assert_allclose(model.model_.predict_proba(X, 8 * X[:, 0])[:, 1], expected, atol=1e-4)


def test_offsets_at_which_the_cloglog_would_overflow():
    X, y, _ = draw("cloglog", 300, 4)
    offset = 150 * np.random.default_rng(0).normal(size=300)
    model = ogive.LogisticRegression(link="cloglog").fit(X, y, offset=offset)
    hazard = np.exp(np.maximum(X @ model.coef_[0] + model.intercept_ + offset, -700))
    by_z = np.where(y, -1 / exprel(hazard), hazard)
    assert_allclose(np.r_[by_z.sum(), by_z @ X + model.coef_[0]], 0, atol=1e-3)


class Poisson(ModelLoss):
    """Without its constant, so that it is negative for large counts."""

    def evaluate(self, z, y):
        return np.exp(z) - y * z, np.exp(z) - y

    def curvature(self, z, y):
        return np.exp(z)

    def link(self, mean):
        return np.log(mean)


@pytest.mark.parametrize(
    "kind", [Newton, QuasiNewton, NewtonCG, ProximalNewton, SweepingNewton, "lbfgs"]
)
def test_a_negative_loss(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3))
    y, design = rng.poisson(np.exp(3 + X[:, 0] / 2)) + 0.0, np.c_[np.ones(100), X]
    ridge, no_limit = np.r_[0, 1, 1, 1.0], np.full(4, np.inf)
    loose = (
        NonSmooth(0 * ridge, -no_limit, no_limit)
        if kind in (ProximalNewton, SweepingNewton)
        else None
    )
    source = MemorySource(Batch(DenseBlock(X, np.zeros(3), 1.0), y))
    objective = Objective(
        source, Poisson(), Penalty(ridge, loose), 100.0, np.array([[3.0, 0, 0, 0]])
    )
    solver = NamedSolver(kind) if isinstance(kind, str) else DescentSolver(kind)
    with np.errstate(all="ignore"):
        found = solver.solve(objective, Control())
    best = minimize(
        lambda t: (np.exp(design @ t) - y * (design @ t)).mean() + ridge @ t**2 / 200, [3, 0, 0, 0]
    )
    assert best.fun < 0
    assert found.status is Status.CONVERGED
    assert_allclose(design @ found.theta[0], design @ best.x, atol=1e-4)


def test_least_squares_says_how_it_factored():
    X, y, _ = draw("probit", 100, 4)
    assert ogive.Ridge().fit(X, y).solver_ == "cholesky"
    assert ogive.Ridge(0).fit(np.c_[X, X[:, 0]], y).solver_ == "qr"
    assert ogive.Ridge().fit(X.T, y[:4]).solver_ == "dual+cholesky"


def test_conjugate_gradients_end_in_as_many_steps_as_unknowns():
    rng = np.random.default_rng(0)
    root, gradient = rng.normal(size=(20, 6)), rng.normal(size=(1, 6))
    matrix = root.T @ root
    *_, last = conjugate_gradients(
        lambda v: v @ matrix, lambda r: r / matrix.diagonal(), gradient, 6
    )
    step, residual, left, decrement = last
    assert_allclose(step[0], -np.linalg.solve(matrix, gradient[0]))
    assert max(left, np.abs(residual).max()) < 1e-10
    assert decrement == pytest.approx(-np.vdot(gradient, step))
