"""Wide fits whose penalty is below the Hessian's rounding error, against 80-digit arithmetic."""

from decimal import Decimal, localcontext

import numpy as np
import pytest

import ogive

exactly = np.vectorize(Decimal, [object])


def solve(matrix, vector):
    rows = np.column_stack([matrix, vector])
    for j in range(len(rows)):
        rows[j] /= rows[j, j]
        others = np.arange(len(rows)) != j
        rows[others] -= np.outer(rows[others, j], rows[j])
    return rows[:, -1]


def exact_optimum(X, y, l1, l2, coef):
    """Feature-sign search (Lee, Battle, Raina and Ng, 2007), which ends only at the optimum."""
    hessian, signs = X.T @ X + np.diag([l2] * len(coef)), np.sign(coef)
    while True:
        used, wanted = signs != 0, 0 * coef
        wanted[used] = solve(hessian[used][:, used], (X.T @ y - l1 * signs)[used])
        if (crossed := np.flatnonzero(wanted * signs < 0)).size:
            fractions = coef[crossed] / (coef - wanted)[crossed]
            coef = coef + fractions.min() * (wanted - coef)
            coef[crossed[fractions.argmin()]] = signs[crossed[fractions.argmin()]] = Decimal(0)
            continue
        coef, pull = wanted, (X.T @ y - hessian @ wanted) * ~used
        if abs(pull[j := abs(pull).argmax()]) <= l1:
            return coef
        signs[j] = np.sign(pull[j])


@pytest.mark.parametrize("l1_ratio", [0.5, 1])
@pytest.mark.parametrize("columns", [30, 160])
@pytest.mark.parametrize("seed", range(3, 5))
def test_objective_is_the_optimum(seed, columns, l1_ratio):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(8, columns)) + 10 ** rng.uniform(0, 7, columns)
    X *= 10 ** rng.uniform(-2, 5, columns)
    y = 1e3 * rng.normal(size=8)
    coef = ogive.Ridge(1, l1_ratio=l1_ratio, fit_intercept=False).fit(X, y).coef_
    with localcontext(prec=80):
        X, y, coef = exactly(X), exactly(y), exactly(coef)
        l1, l2 = Decimal(l1_ratio), Decimal(1 - l1_ratio) + Decimal("1e-30")
        ours, best = (
            ((X @ w - y) ** 2).sum() / 2 + l1 * abs(w).sum() + l2 * (w @ w) / 2
            for w in (coef, exact_optimum(X, y, l1, l2, coef))
        )
    assert float(ours / best) - 1 < 1e-6
