"""An active-set Newton method in float64, which shares no code with ogive."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from differential.cases import moments
from scipy.special import expit, logsumexp, softmax


class Reference:
    """min Σ w·loss(A·T + offset) + Σ l2/2·T² + l1·|T|, with lower ≤ T ≤ upper."""

    def __init__(self, kind, A, Y, w, offset, l2, l1, lower, upper):
        self.kind, self.A, self.Y, self.w, self.offset = kind, A, Y, w, offset
        self.l2, self.l1, self.lower, self.upper = l2, l1, lower, upper
        self.squares = A.power(2) if sp.issparse(A) else A * A

    def value(self, T, M=None):
        M = self.A @ T + self.offset if M is None else M
        if self.kind == "ridge":
            loss = (M - self.Y) ** 2 / 2
        elif self.kind == "binary":
            loss = np.logaddexp(0, np.where(self.Y, -M, M))
        else:
            loss = logsumexp(M - M[self.Y][:, None], axis=1, keepdims=True)
        return self.w @ loss[:, 0] + (self.l2 / 2 * T * T + self.l1 * abs(T)).sum()

    def fitted(self, M):
        if self.kind == "ridge":
            return M / moments(self.Y, self.w)[1]
        return expit(M) if self.kind == "binary" else softmax(M, axis=1)

    def derivatives(self, M):
        """By row: residuals, the Hessian's diagonal, and for softmax the probabilities."""
        if self.kind == "ridge":
            return M - self.Y, np.ones_like(M), None
        if self.kind == "binary":
            return np.where(self.Y, -expit(-M), expit(M)), expit(M) * expit(-M), None
        P = softmax(M, axis=1)
        rest = P @ (1 - np.eye(P.shape[1]))
        return np.where(self.Y, -rest, P), P * rest, P

    def hessian(self, free, D, P):
        parts = [self.A[:, np.flatnonzero(f)] for f in free.T]

        def block(a, b):
            h = self.w * (D[:, a] if a == b else -P[:, a] * P[:, b])
            return (
                (parts[a].T @ sp.diags(h) @ parts[b]).toarray()
                if sp.issparse(self.A)
                else (parts[a].T * h) @ parts[b]
            )

        upper = {(a, b): block(a, b) for a in range(len(parts)) for b in range(a, len(parts))}
        H = np.block(
            [
                [upper[a, b] if a <= b else upper[b, a].T for b in range(len(parts))]
                for a in range(len(parts))
            ]
        )
        return H + np.diag(np.broadcast_to(self.l2, free.shape).T[free.T])

    def direction(self, g, free, D, P):
        """Newton's step on the free coefficients, by conjugate gradients if there are many."""
        diagonal = (self.squares.T @ (self.w[:, None] * D) + self.l2).T[free.T] + 1e-300
        step, b, s = np.zeros(g.T.shape), -g.T[free.T], diagonal**-0.5
        if len(b) <= 2200:
            H = self.hessian(free, D, P) * s * s[:, None]
            for damping in 10.0 ** np.arange(-14, 1):
                try:
                    factor = scipy.linalg.cho_factor(H + damping * np.eye(len(b)))
                    break
                except np.linalg.LinAlgError:
                    pass
            step[free.T] = s * scipy.linalg.cho_solve(factor, s * b)
            return step.T, True

        def product(v):
            step[free.T] = s * v
            U = self.A @ step.T
            U = D * U if P is None else P * (U - (P * U).sum(axis=1, keepdims=True))
            return s * (self.A.T @ (self.w[:, None] * U) + self.l2 * step.T).T[free.T] + 1e-13 * v

        v, failed = sp.linalg.cg(
            sp.linalg.LinearOperator((len(b),) * 2, product), s * b, rtol=1e-4, maxiter=500
        )
        step[free.T] = s * v
        return step.T, not failed

    def solve(self, T):
        """The optimum, whether its fitted values settled, and whether its margins did."""
        for _ in range(60):
            M = self.A @ T + self.offset
            R, D, P = self.derivatives(M)
            g = self.A.T @ (self.w[:, None] * R) + self.l2 * T
            rising = np.where(self.upper > T, g + np.where(T >= 0, self.l1, -self.l1), np.inf)
            falling = np.where(self.lower < T, g + np.where(T > 0, self.l1, -self.l1), -np.inf)
            g = np.where(
                rising < 0, rising, np.where(falling > 0, falling, 0)
            )  # zero where KKT holds
            at_kink = ((T == 0) & (self.l1 > 0)) | (self.lower == T) | (self.upper == T)
            free = ~at_kink | (g != 0)
            while free.any():
                step, solved = self.direction(g, free, D, P)
                if not (wrong := at_kink & free & (step * g > 0)).any():
                    break
                free &= ~wrong
            else:
                return T, True, True
            side = np.where(T != 0, np.sign(T), -np.sign(g)) * (self.l1 > 0)
            low, high = (
                np.where(side > 0, np.maximum(self.lower, 0), self.lower),
                np.where(side < 0, np.minimum(self.upper, 0), self.upper),
            )
            change, value = (self.A @ step) * (self.w > 0)[:, None], self.value(T, M)
            if (
                abs(self.fitted(M + change) - self.fitted(M)).max() < 2e-6
                and -(g * step).sum() < 1e-8 * value
            ):
                change = change - change.mean(axis=1, keepdims=True) * (P is not None)
                return T, solved, abs(change).max() < 1e-3
            with np.errstate(all="ignore"):
                room = np.where(
                    step > 0, (high - T) / step, np.where(step < 0, (low - T) / step, np.inf)
                ).min()
            lengths = [t for t in 0.25 ** np.arange(14) if t > room or room > 1] + [
                room * (1 + 1e-12)
            ] * int(0 < room <= 1)
            lengths += [min(room, 1) * t for t in 0.25 ** np.arange(1, 8)]
            trials = (np.clip(T + t * step, low, high) for t in lengths)
            better = next((U for U in trials if self.value(U) < value * (1 + 1e-15)), None)
            if better is None:
                return T, False, False
            T = better
        return T, False, False
