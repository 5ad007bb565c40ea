"""Solve with the rows and columns of a matrix that belong to the coefficients now moving."""

import numpy as np

from ogive.solvers import tuning
from ogive.solvers.factorisation import Cholesky
from ogive.types import Array


def least_damping(diagonal: Array) -> Array:
    """Enough to divide by where there is no curvature, and none for a column in tiny units."""
    return tuning.DIVISOR * (diagonal < tuning.NO_CURVATURE)


class ActiveSet:
    """Factors matrix + diag(ridge) afresh for each new set of members."""

    def __init__(self, matrix: Array, ridge: Array) -> None:
        self.matrix, self.ridge = matrix, ridge
        self.members = np.empty(0, np.intp)
        self.factor: Cholesky | None = None

    def solve(self, moving: Array, vector: Array) -> Array:
        members = moving.nonzero()[0]
        if self.factor is None or members.tobytes() != self.members.tobytes():
            self.members, self.factor = members, self._factor(members)
        result = np.zeros(len(vector))
        result[members] = self.factor(vector[members])
        return result

    def _factor(self, members: Array) -> Cholesky:
        """Where rounding has outweighed the damping, more of it only shortens the step."""
        part = self.matrix.take(members, 0).take(members, 1)
        diagonal = part.ravel()[:: len(members) + 1]
        diagonal += self.ridge[members]
        for damping in tuning.MORE_DAMPING:
            factor = Cholesky(part)
            if not factor.failed and factor.shares.min() > tuning.ROUNDING:
                return factor
            diagonal *= 1 + damping
        raise FloatingPointError("the Hessian is not finite")

    def add_outer(self, vector: Array, factor: float) -> None:
        """The matrix has just gained factor·v·vᵀ."""
        self.factor = None


class UpdatedActiveSet(ActiveSet):
    """Changes its Cholesky factor as members come and go, at m² each where a new one takes m³/3.

    A member that leaves keeps its slot, which is cut off from the others.
    """

    def __init__(self, matrix: Array, ridge: Array) -> None:
        super().__init__(matrix, ridge)
        self.upper = np.empty((0, 0))  # has room for more members
        self.slots = np.full(len(matrix), -1)  # each coefficient's, if it is a member
        self.live = np.empty(0, bool)  # by slot
        self.is_current = False

    def solve(self, moving: Array, vector: Array) -> Array:
        from ogive.kernels.triangle import backward_solve, forward_solve

        if not (self.is_current and self._follow(moving)):
            self._start(moving)
        own, result = vector[self.members] * self.live, np.zeros(len(vector))
        forward_solve(self.upper, own)
        backward_solve(self.upper, own)
        result[self.members[self.live]] = own[self.live]
        return result

    def _start(self, moving: Array) -> None:
        # Newcomers are the likeliest to leave again, which costs least from the last slots.
        is_new = self.slots < 0
        self.members = np.concatenate([(moving & own).nonzero()[0] for own in (~is_new, is_new)])
        size = len(self.members)
        if len(self.upper) < size + min(size / tuning.UPDATES, tuning.MAX_UPDATES):
            self.upper = np.empty((int(size * (1 + tuning.SPARE)) + tuning.MAX_UPDATES,) * 2)
        self.upper[:size, :size] = self._factor(self.members).lower.T
        self.slots[:], self.live, self.is_current = -1, np.ones(size, bool), True
        self.slots[self.members] = np.arange(size)

    def _follow(self, moving: Array) -> bool:
        changed = (moving != (self.slots >= 0)).nonzero()[0]
        joining, leaving = changed[moving[changed]], changed[~moving[changed]]
        size = len(self.members)
        work = len(joining) + np.square(1 - self.slots[leaving] / size).sum()  # in units of m²
        most = min(size / tuning.UPDATES, tuning.MAX_UPDATES)
        if work > most or size + len(joining) > len(self.upper):
            return False
        return all(map(self._remove, leaving)) and all(map(self._append, joining))

    def _remove(self, member: int) -> bool:
        from ogive.kernels.triangle import add_outer

        slot, size = self.slots[member], len(self.members)
        row = self.upper[slot, :size].copy()
        self.upper[slot, :size] = self.upper[:size, slot] = 0.0
        self.upper[slot, slot], self.slots[member], self.live[slot] = 1.0, -1, False
        return add_outer(self.upper, slot + 1, row, 1.0)

    def _append(self, member: int) -> bool:
        from ogive.kernels.triangle import forward_solve

        column, size = self.matrix[member].take(self.members) * self.live, len(self.members)
        forward_solve(self.upper, column)
        diagonal = self.matrix[member, member] + self.ridge[member]
        pivot = diagonal - column @ column
        self.upper[:size, size] = column
        self.upper[size, size] = np.sqrt(max(pivot, tuning.DAMPING * diagonal))
        self.members = np.concatenate([self.members, [member]])
        self.slots[member], self.live = size, np.concatenate([self.live, [True]])
        return bool(pivot > -tuning.NOISE * diagonal)

    def add_outer(self, vector: Array, factor: float) -> None:
        from ogive.kernels.triangle import add_outer

        if self.is_current:
            own = vector[self.members] * self.live * np.sqrt(abs(factor))
            self.is_current = add_outer(self.upper, 0, own, np.sign(factor))
