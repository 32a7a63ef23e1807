"""Newton's step on the free rows, which ends in one factorisation what pair steps only creep towards."""

import numpy as np

from .active_rows import SIDES, ActiveRows, Move
from .arrays import Array, Indices
from .normal_equations import cholesky_solver

_JITTER = 1e-10
_BATCH = 32  # rows about to be pinned, which share a pass over the factor


def face_work(n_free: int) -> float:
    """The least cost of `face_move`, in the time of one kernel entry."""
    return 2e5 + n_free**2 * (8 + n_free / 120)


def face_move(active: ActiveRows, kernel: Array) -> Move:
    """The best move of the free rows alone, whose kernel this is."""
    places = active.free
    excess, rooms = active.excess[places], active.rooms[:, places]
    members = np.array([(group.start <= places) & (places < group.stop) for group in active.groups], float)
    direction = _Direction(kernel, excess, members[members.any(axis=1) & active.balanced])
    change = _walk(direction, rooms[0], -rooms[1])
    left = excess - kernel @ change
    if not change @ (excess + left) > 0:  # rounding, or a kernel that is indefinite
        change, left = np.zeros(len(places)), excess
    rooms = rooms - change * SIDES
    members *= rooms.all(axis=0)
    return Move(places, change, rooms, members @ left / np.maximum(members.sum(axis=1), 1), direction.work)


def _walk(direction: "_Direction", highest: Array, lowest: Array) -> Array:
    """Head for the optimum, and pin each row that reaches a bound on the way, so that every stretch is a gain."""
    change = np.zeros(len(highest))
    while direction.is_sound and direction.work < 3 * face_work(len(change)):
        step = direction.step()
        ends = np.where(step > 0, highest, lowest)
        haste = np.abs(step) / np.maximum(np.abs(ends - change), 1e-200)
        first = int(haste.argmax())
        if not haste[first] > 1:
            change += step
            break
        change += step / haste[first]
        change[first] = ends[first]
        direction.pin(first, haste)
    return change.clip(lowest, highest)


class _Direction:
    """The step to the optimum that keeps each group's sum and leaves the pinned rows alone, from one factorisation."""

    def __init__(self, kernel: Array, excess: Array, groups: Array) -> None:
        self._solve, self._groups = cholesky_solver(kernel, np.zeros(1), _JITTER), groups
        self._step, *responses = self._solve(np.vstack([excess, groups]).T).T
        self._moving, self._responses = np.ones(len(excess)), dict[int, Array]()
        # Each constraint's response, made orthonormal in the kernel's metric to those before it.
        self._basis = np.empty((min(len(excess), 24 + len(excess) // 4), len(excess)))
        self._count, self.is_sound, self.work = 0, True, face_work(len(excess))
        for response, group in zip(responses, groups, strict=True):
            self._constrain(response, group.nonzero()[0])

    def step(self) -> Array:
        self._step *= self._moving
        # Rounding grows with the condition number, and must not unbalance the groups.
        drift = self._groups @ self._step / np.maximum(self._groups @ self._moving, 1)
        self._step -= drift @ self._groups * self._moving
        return self._step

    def pin(self, row: int, haste: Array) -> None:
        """Pin a row, once the share 1 / haste[row] of the step is taken. Rows with a haste above 1 may follow."""
        if row not in self._responses:
            soon = [other for other in (-haste).argsort(kind="stable")[:_BATCH].tolist() if haste[other] > 1]
            soon = [other for other in soon if other not in self._responses]
            self._responses.update(zip(soon, self._solve(np.equal.outer(np.arange(len(haste)), soon)).T, strict=True))
            self.work += len(haste) ** 2 * (1 + len(soon) / 20)
        self.work += 2e4 + self._count * len(haste) / 4
        self._step *= 1 - 1 / haste[row]
        self._moving[row] = 0
        self._constrain(self._responses[row], [row])

    def _constrain(self, response: Array, rows: Indices | list[int]) -> None:
        """Hold the sum of the step over these rows at 0."""
        basis = self._basis[: self._count]
        response = response - basis[:, rows].sum(axis=1) @ basis
        stiffness = response[rows].sum()
        self.is_sound &= bool(stiffness > 0) and self._count + 1 < len(self._basis)
        if self.is_sound:
            self._step -= response * (self._step[rows].sum() / stiffness)
            self._basis[self._count] = response / stiffness**0.5
            self._count += 1
