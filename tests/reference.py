"""Independent answers, in plain NumPy. Nothing here imports ogive."""

import numpy as np
import scipy.sparse
from scipy.special import logsumexp, softmax


def dense(X):
    return np.asarray(X.toarray() if scipy.sparse.issparse(X) else X, float)


def exact_fit(X, y, C=1.0, weight=None, intercept=True, offset=0.0):
    """Probabilities and objective at the L2 optimum, by damped Newton on whitened columns."""
    X, (classes, y) = dense(X), np.unique(y, return_inverse=True)
    weight = np.ones(len(y)) if weight is None else weight
    strength = np.full(X.shape[1], 1 / C) if np.isscalar(C) else 1 / C
    if intercept:
        X = np.column_stack([np.ones(len(X)), X - np.median(X, axis=0)])
        strength = np.r_[0, strength]
    stacked = np.vstack([X, np.diag(np.sqrt(strength))])
    stacked /= np.maximum(np.linalg.norm(stacked, axis=0), 1e-300)
    left, singular, _ = np.linalg.svd(stacked, full_matrices=False)
    A, root = np.split(left[:, singular > 1e-12], [len(X)])
    k, onehot = len(classes), np.eye(len(classes))[y]
    contrasts = np.array([[0.0], [1.0]]) if k == 2 else scipy.linalg.null_space(np.ones((1, k)))
    shift = np.multiply.outer(offset, [0, 1]) if k == 2 else offset

    def margins(theta):
        return A @ theta.T @ contrasts.T + shift

    def value(theta):
        z = margins(theta)
        losses = logsumexp(z - z[np.arange(len(y)), y, None], axis=1)
        return weight @ losses + np.sum((theta @ root.T) ** 2) / 2

    theta = np.zeros((k - 1, A.shape[1]))
    for _ in range(300):
        p = softmax(margins(theta), axis=1)
        gradient = ((p - onehot) @ contrasts).T * weight @ A + theta @ root.T @ root
        centred = contrasts - (p @ contrasts)[:, None]
        h = np.einsum("n,nk,nka,nkb->abn", weight, p, centred, centred)
        hessian = np.block([[A.T * h_ab @ A for h_ab in row] for row in h])
        hessian += np.kron(np.eye(k - 1), root.T @ root)
        step = -np.linalg.solve(hessian, gradient.ravel()).reshape(theta.shape)
        current = value(theta)
        while value(theta + step) > current * (1 + 1e-12):
            step /= 2
        theta += step
        if np.abs(softmax(margins(theta), axis=1) - p).max() < 1e-9 and (
            abs(np.vdot(gradient, step)) < 1e-10 * current
        ):
            return softmax(margins(theta), axis=1), value(theta)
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
