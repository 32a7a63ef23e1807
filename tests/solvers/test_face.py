"""Newton's step on the free rows."""

import numpy as np
import pytest
from scipy.linalg import null_space

from boundkit_solvers.active_rows import ActiveRows
from boundkit_solvers.face import face_move

N = 60


def free_rows(rank, room, group_ends, balanced, seed=0):
    random = np.random.default_rng(seed)
    features, excess = random.normal(size=(N, rank)), random.normal(size=N)
    rooms = room * random.uniform(0.5, 1, (2, N))
    return ActiveRows(np.arange(N), excess, rooms, np.array(group_ends), balanced), features @ features.T


@pytest.mark.parametrize(("group_ends", "balanced"), [([0, N], False), ([0, N], True), ([0, 25, N], True)])
@pytest.mark.parametrize("room", [100, 0.08])
def test_the_step_is_the_optimum_of_the_rows_that_stay_free(group_ends, balanced, room):
    active, kernel = free_rows(100, room, group_ends, balanced)
    move = face_move(active, kernel)
    pinned = ~move.rooms.all(axis=0)
    assert pinned.any() == (room < 1) and (move.rooms >= 0).all()
    sums = np.array([np.isin(np.arange(N), np.arange(N)[group]) * balanced for group in active.groups], float)
    assert sums @ move.change == pytest.approx(0, abs=1e-14)
    allowed = null_space(np.vstack([sums, np.eye(N)[pinned]]))
    assert allowed.T @ (active.excess - kernel @ move.change) == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("seed", range(10))
def test_a_singular_kernel_still_gives_a_feasible_gain(seed):
    active, kernel = free_rows(5, 1.0, [0, N], True, seed)
    move = face_move(active, kernel)
    assert (move.rooms >= 0).all() and abs(move.change.sum()) < 1e-10
    assert move.change @ (active.excess - kernel @ move.change / 2) > 1
