"""Independent answers, in plain NumPy. Nothing here imports ogive."""

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.special import expit, softmax


def dense(X):
    return np.asarray(X.toarray() if scipy.sparse.issparse(X) else X, float)


def exact_fit(X, y, C=1.0, weight=None, intercept=True, offset=0.0):
    """Probabilities and objective at the L2 optimum, by damped Newton on whitened columns."""
    X, (classes, y) = dense(X), np.unique(y, return_inverse=True)
    weight = np.ones(len(y)) if weight is None else weight
    strength = np.full(X.shape[1], 1 / C) if np.isscalar(C) else 1 / C
    X, strength = X[:, used := X.any(axis=0)], strength[used]
    if intercept:
        X = np.column_stack([np.ones(len(X)), X - np.median(X, axis=0)])
        strength = np.r_[0, strength]
    stacked = np.vstack([X, np.diag(np.sqrt(strength))])
    stacked /= np.maximum(np.linalg.norm(stacked, axis=0), 1e-300)
    left, singular, _ = np.linalg.svd(stacked, full_matrices=False)
    A, root = np.split(left[:, singular > 1e-12], [len(X)])
    k, onehot = len(classes), np.arange(len(classes))[:, None] == y
    contrasts = np.array([[0.0], [1.0]]) if k == 2 else scipy.linalg.null_space(np.ones((1, k)))
    shift = np.atleast_2d(np.multiply.outer(offset, [0, 1]) if k == 2 else offset).T
    A, ridge = A.T.copy(), root.T @ root

    def evaluate(theta):
        """With a row of probabilities for each class."""
        z = contrasts @ theta @ A + shift
        z -= z.max(axis=0)
        odds = np.exp(z)
        # The likeliest class's 1 is kept apart, so that a loss near 0 keeps its digits.
        others = (odds * (z < 0)).sum(axis=0) + ((z == 0).sum(axis=0) - 1)
        losses = np.log1p(others) - (z * onehot).sum(axis=0)
        return odds / (1 + others), weight @ losses + np.sum((theta @ root.T) ** 2) / 2

    theta = np.zeros((k - 1, len(A)))
    p, value = evaluate(theta)
    for _ in range(300):
        gradient = contrasts.T @ (p - onehot) * weight @ A.T + theta @ ridge
        centred = contrasts.T[:, :, None] - (contrasts.T @ p)[:, None]
        h = np.einsum("akn,bkn->abn", weight * p * centred, centred)
        hessian = np.block([[A * h_ab @ A.T for h_ab in row] for row in h])
        hessian += np.kron(np.eye(k - 1), ridge)
        step = -np.linalg.solve(hessian, gradient.ravel()).reshape(theta.shape)
        while (after := evaluate(theta + step))[1] > value * (1 + 1e-12):
            step /= 2
        theta += step
        if np.abs(after[0] - p).max() < 1e-7 and abs(np.vdot(gradient, step)) < 1e-10 * value:
            return after[0].T, after[1]
        p, value = after
    raise AssertionError("the reference fit did not converge")


def objective(model, X, y, C=1.0, weight=None):
    """The model's own objective, divided by C."""
    losses = -model.predict_log_proba(X)[np.arange(len(y)), np.searchsorted(model.classes_, y)]
    return np.sum(losses if weight is None else weight * losses) + np.sum(model.coef_**2) / (2 * C)


def assert_promise(model, X, y, C=1.0, weight=None, intercept=True):
    probabilities, optimum = exact_fit(X, y, C, weight, intercept)
    assert model.converged_
    assert np.abs(model.predict_proba(X) - probabilities).max() <= 1e-4
    assert objective(model, X, y, C, weight) <= optimum * (1 + 1e-6)


def labels_for(X, rng, classes=2, signal=1.5, shift=0.0):
    """Labels drawn from a softmax model of the standardised columns."""
    X = dense(X)
    z = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-300) @ rng.normal(size=(X.shape[1], classes))
    z *= signal / z.std()
    z[:, 0] += shift
    return (z + rng.gumbel(size=z.shape)).argmax(axis=1)


def problem(seed, rows=200, columns=4, classes=2):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, labels_for(X, rng, classes), rng


def assert_optimal(
    model, X, y, C, l1_ratio, weight=None, factor=1.0, lower=-np.inf, upper=np.inf, offset=0.0
):
    """The optimality conditions of the elastic net, for a classifier or for squared loss."""
    X, coef = dense(X), np.atleast_2d(model.coef if hasattr(model, "coef") else model.coef_)
    intercept = model.intercept if hasattr(model, "coef") else model.intercept_
    classes = getattr(model, "classes_", getattr(model, "classes", []))
    z = X @ coef.T + intercept + offset
    if not len(classes):
        slopes = z - np.reshape(y, z.shape)
    elif len(coef) == 1 or getattr(model, "multi_class", "") == "ovr":
        slopes = expit(z) - (y[:, None] == classes[-len(coef) :])
    else:
        slopes = softmax(z, axis=1) - (y[:, None] == classes)
    slopes *= 1.0 if weight is None else weight[:, None]
    if np.any(intercept):
        assert np.abs(slopes.sum(axis=0)).max() <= 1e-4 * np.abs(slopes).sum()
        X = X - X.mean(axis=0)
    gradient = slopes.T @ X + (1 - l1_ratio) / C * factor * coef
    l1 = l1_ratio / C * factor
    up = (gradient + np.where(coef < 0, -l1, l1)) * (coef < upper)
    down = (gradient + np.where(coef > 0, l1, -l1)) * (coef > lower)
    noise = np.sqrt(np.square(slopes).T @ np.square(X))  # the gradient's size at random
    assert np.all(np.maximum(-up, down) <= 2e-3 * l1 + 5e-4 * noise + 1e-12)
    assert np.all((coef >= lower) & (coef <= upper))


def table(seed=0, rows=400, classes=2):
    """A pandas frame with numbers, factors, a flag and a date, and labels that depend on them."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": rng.lognormal(10, 0.5, rows).round(2),
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "age": rng.integers(18, 80, rows),
            "shop": rng.choice([f"s{k:02}" for k in range(60)], rows),
            "member": rng.random(rows) < 0.4,
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
        }
    )
    signal = np.column_stack([frame.income, frame.age, frame.region == "north", frame.member])
    return frame, np.array(["no", "yes", "maybe", "never"])[labels_for(signal, rng, classes)]
