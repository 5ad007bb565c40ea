"""Seeded random problems: awkward columns, in every storage, with any mix of options."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import scipy.sparse as sp

SHAPES = {  # name: share, rows, columns
    "small": (0.24, (20, 3000), (1, 40)),
    "edge": (0.18, None, (4, 120)),  # about 500,000 values
    "tall": (0.16, (40_000, 250_000), (3, 20)),
    "square": (0.10, (800, 4000), (140, 760)),
    "wide": (0.14, (30, 500), (300, 5000)),
    "bulky": (0.03, (3001, 3300), (1000, 2100)),  # one-byte copies, Newton-CG
    "words": (0.07, (2000, 12_000), (2000, 15_000)),
    "levels": (0.08, (5000, 80_000), (1, 6)),  # a large factor
}
NASTY = [
    "heavy",
    "lognormal",
    "rare",
    "duplicate",
    "collinear",
    "offset",
    "count",
    "constant",
    "sentinel",
    "inflated",
    "trend",
]


def between(rng, low, high):
    return round(np.exp(rng.uniform(np.log(low), np.log(high))))


def column(rng, kind, X, j):
    n = len(X)
    z, other = rng.normal(size=n), X[:, rng.integers(j)] if j else rng.normal(size=n)
    match kind:
        case "heavy":
            return rng.standard_t(rng.choice([1, 2]), n)
        case "lognormal":
            return np.exp(rng.uniform(1, 3) * z)
        case "rare":
            return np.isin(np.arange(n), rng.integers(n, size=between(rng, 1, 30))) * 1.0
        case "duplicate":
            return other.copy()
        case "collinear":
            return other + other.std() * 10 ** rng.uniform(-6, -2) * z
        case "offset":
            return z + 10 ** rng.uniform(2, 7)
        case "count":
            return rng.poisson(rng.uniform(0.05, 5), n) * 1.0
        case "constant":
            return np.full(n, rng.choice([0.0, 1.0, 2024.0]))
        case "sentinel":
            return np.where(rng.random(n) < 3 / n, 999_999.0, z)
        case "inflated":
            return np.exp(2 * z) * (rng.random(n) < 0.05)
        case "trend":
            return 1.7e9 + np.arange(n) * 60.0
    return z


def numbers(rng, n, p, tags):
    X = np.empty((n, p), order="F")
    share, units = rng.choice([0, 0.05, 0.3, 0.7]), rng.choice([0, 0, 1, 4])
    kinds, common = (
        rng.choice(NASTY, 3, replace=False),
        rng.choice([0, 0, 1, 4]) * rng.normal(size=n),
    )
    for j in range(p):
        kind = rng.choice(kinds) if rng.random() < share else "normal"
        X[:, j] = column(rng, kind, X, j) + common * (kind == "normal")
    tags += [f"{'+'.join(kinds)}@{share}", f"units={units}"]
    return X * 10 ** rng.uniform(-units, units, p)


def words(rng, n, p):
    rows = np.repeat(np.arange(n), between(rng, 10, 90))
    X = sp.csr_matrix(
        (np.ones(len(rows)), (rows, (p * rng.random(len(rows)) ** 3).astype(int))), (n, p)
    )
    return X if rng.random() < 0.5 else sp.diags(1 / sp.linalg.norm(X, axis=1)).dot(X).tocsr()


def make_data(rng, c):
    """Sets X, as ogive gets it, and Z, the same values as a float64 design."""
    shape = rng.choice(list(SHAPES), p=[s[0] for s in SHAPES.values()])
    p = between(rng, *SHAPES[shape][2])
    n = between(rng, *SHAPES[shape][1]) if shape != "edge" else int(5e5 / p * rng.uniform(0.9, 1.4))
    form = rng.choice(["C", "F", "float32", "csr", "frame"], p=[0.3, 0.1, 0.2, 0.17, 0.23])
    form = {"words": "csr", "levels": "frame"}.get(shape, form)
    c.tags += [shape, f"{n}x{p}", form]
    c.names, c.numeric = [f"x{j}" for j in range(p)], p
    X = words(rng, n, p) if shape == "words" else numbers(rng, n, p, c.tags)
    if form == "csr" and shape != "words":
        X = sp.csr_matrix(X * (rng.random((n, p)) < rng.choice([0.05, 0.3, 1], p)))
    if form in ("C", "float32"):
        X = np.ascontiguousarray(X, "f4" if form == "float32" else "f8")
    c.X, c.Z = X, X.astype(float)
    if form == "frame":
        table, blocks = dict(zip(c.names, X.T, strict=True)), [sp.csr_matrix(X)]
        for f in range(rng.integers(1, 4)):
            most = between(rng, 60, 5000) if shape == "levels" and f < 2 else between(rng, 2, 60)
            levels, codes = np.unique(
                (most * rng.random(n) ** rng.choice([1, 3])).astype(int), return_inverse=True
            )
            table[f"f{f}"] = pd.Categorical.from_codes(codes, [f"L{v}" for v in levels])
            blocks.append(sp.csr_matrix((np.ones(n), (np.arange(n), codes))))
            c.names += [f"f{f}[L{v}]" for v in levels]
            c.tags.append(f"f{len(levels)}")
        c.X, c.Z = pd.DataFrame(table), sp.hstack(blocks).tocsr()
    if sp.issparse(c.Z) and n * c.Z.shape[1] < 5e6:
        c.Z = c.Z.toarray()


def moments(Z, w):
    mean = Z.T @ w / w.sum()
    if sp.issparse(Z):
        A = Z.tocoo()
        inside = np.bincount(A.col, w[A.row] * (A.data - mean[A.col]) ** 2, len(mean))
        outside = w.sum() - np.bincount(A.col, w[A.row], len(mean))
        variance = inside + np.where(outside > 1e-11 * w.sum(), outside, 0) * mean**2
    else:
        variance = w @ (Z - mean) ** 2
    sd = np.sqrt(variance / w.sum())
    return mean, np.where(sd > 1e-11 * abs(mean), sd, 1.0)


def draw_targets(rng, c, mean, sd):
    """Sets the kind of model, y, the offset and the weights."""
    n, p = c.Z.shape
    c.kind = rng.choice(["binary", "multinomial", "ovr", "ridge"], p=[0.45, 0.2, 0.1, 0.25])
    k = 1 if c.kind in ("binary", "ridge") else int(rng.choice([3, 4, 7] if p < 100 else [3]))
    beta = (
        rng.normal(size=(p, k))
        * (rng.random((p, 1)) < max(rng.choice([0.05, 1]), 2 / p))
        / sd[:, None]
    )
    eta = c.Z @ beta - mean @ beta
    eta *= rng.choice([0.3, 1.5, 5]) / (np.quantile(abs(eta), 0.8) + 0.05 * eta.std() + 1e-9)
    c.offset = (
        rng.normal(rng.choice([0, -4]), rng.choice([0.3, 3]), (n, k))
        if rng.random() < 0.2
        else None
    )
    if c.kind == "ridge":
        c.y = (eta[:, 0] + rng.standard_t(3, n)) * 10 ** rng.uniform(-2, 3) + rng.choice([0, 1e4])
    else:
        eta = np.c_[np.zeros(n), eta] if k == 1 else eta
        eta[:, -1] -= rng.choice([0, 0, 3, 7])
        c.y = (eta + rng.gumbel(size=eta.shape)).argmax(axis=1)
    weights = rng.choice(["none", "none", "none", "counts", "spread", "zeros", "tiny", "huge"])
    c.weight = {
        "none": None,
        "counts": rng.integers(1, 50, n) * 1.0,
        "spread": np.exp(3 * rng.normal(size=n)),
        "zeros": (rng.random(n) < 0.6) * 1.0,
        "tiny": rng.random(n) / n,
        "huge": rng.random(n) * 1e4,
    }[weights]
    if c.kind != "ridge":  # every class has rows with weight
        c.y[
            rng.choice(
                n if c.weight is None else np.flatnonzero(c.weight), max(k, 2), replace=False
            )
        ] = range(max(k, 2))
    if rng.random() < 0.25:
        order = np.argsort(c.y, kind="stable")
        c.X = c.X.iloc[order] if isinstance(c.X, pd.DataFrame) else c.X[order]
        c.Z, c.y, c.weight, c.offset = (
            None if a is None else a[order] for a in (c.Z, c.y, c.weight, c.offset)
        )
        c.tags.append("sorted")
    c.tags += [c.kind, f"k={k}", f"weights={weights}"]


def draw_options(rng, c, sd):
    """Sets the penalty, the bounds and the way to fit."""
    n, p = c.Z.shape

    def chance(share):
        return rng.random() < share

    def some(most):
        return rng.choice(c.numeric, between(rng, 1, min(most, c.numeric)), replace=False)

    def by_name(values):
        is_frame = isinstance(c.X, pd.DataFrame)
        return dict(zip(c.names, values[: c.numeric], strict=False)) if is_frame else values

    c.C = np.inf if n > 30 * p and chance(0.15) else float(f"{10 ** rng.uniform(-2.5, 3):.2g}")
    c.r = 0.0 if np.inf == c.C else float(rng.choice([0, 0, 0, 1, 1, 0.5]))
    c.C = min(c.C, 10.0) if c.r and p > 300 else c.C
    c.options = {"fit_intercept": not chance(0.15), "standardize": chance(0.35)}
    c.factor, c.lower, c.upper = np.ones(p), np.full(p, -np.inf), np.full(p, np.inf)
    if chance(0.2):
        chosen = some(p)
        c.factor[chosen] = 10 ** rng.uniform(-2, 2, len(chosen))
        c.factor[some(3)] = 0
        c.options["penalty_factor"] = by_name(c.factor)
    if chance(0.18):
        c.lower[some(p)], capped = 0, some(p)
        c.upper[capped] = 0.1 / sd[capped]
        c.options |= {"lower_bounds": by_name(c.lower), "upper_bounds": by_name(c.upper)}
    c.balanced = c.kind in ("binary", "multinomial") and chance(0.12)
    c.mode = rng.choice(["fit", "warm", "path", "cv"], p=[0.72, 0.14, 0.1, 0.04])
    has_series = np.inf > c.C and (c.kind != "ridge" or c.mode == "path")
    if not has_series or (c.mode == "cv" and (n < 200 or p > 300)):
        c.mode = "fit"
    c.tags += [f"C={c.C}", f"l1_ratio={c.r}", c.mode]


def make_case(seed):
    rng, c = np.random.default_rng(seed), SimpleNamespace(tags=[])
    make_data(rng, c)
    mean, sd = moments(c.Z, np.ones(c.Z.shape[0]))
    draw_targets(rng, c, mean, sd)
    draw_options(rng, c, sd)
    return c
