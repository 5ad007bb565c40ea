import numpy as np
import pytest
from numpy.testing import assert_allclose

from ogive.solvers.proximal.active_set import ActiveSet, UpdatedActiveSet


@pytest.mark.parametrize("kind", [ActiveSet, UpdatedActiveSet])
@pytest.mark.parametrize("seed", range(3))
def test_solves_follow_members_and_changes_to_the_matrix(kind, seed):
    rng = np.random.default_rng(seed)
    root, ridge, moving = rng.normal(size=(300, 120)), rng.random(120), rng.random(120) < 0.6
    matrix = root.T @ root
    active = kind(matrix, ridge)
    for row in root[:150]:
        moving[rng.integers(120, size=rng.choice([0, 1, 3, 30], p=[0.2, 0.4, 0.35, 0.05]))] ^= True
        vector, expected = rng.normal(size=120), np.zeros(120)
        part = (matrix + np.diag(ridge))[np.ix_(moving, moving)]
        expected[moving] = np.linalg.solve(part, vector[moving])
        assert_allclose(active.solve(moving, vector), expected, atol=1e-11)
        factor = rng.choice([-0.5, 2])
        matrix += factor * np.outer(row, row)
        active.add_outer(row, factor)


@pytest.mark.parametrize("kind", [ActiveSet, UpdatedActiveSet])
def test_a_singular_active_still_solves_what_can_be_solved(kind):
    rng = np.random.default_rng(0)
    root = rng.normal(size=(20, 80))
    matrix = root.T @ root
    vector = matrix @ rng.normal(size=80)
    assert_allclose(
        matrix @ kind(matrix, np.zeros(80)).solve(np.ones(80, bool), vector), vector, 1e-6
    )
