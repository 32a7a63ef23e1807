"""A round of SMO: pair steps, in single precision, within a block of the worst rows."""

from typing import Any

import numpy as np

from .active_rows import ActiveRows, Move
from .arrays import Array, Indices
from .face import face_work
from .gram import Entries
from .pair_steps import pair_steps

SMALLEST_BLOCK = 256
_LARGEST_BLOCK = 2048
_LEAST_MASS = 1.5  # of a kernel's rows over their diagonal entries
_CUT = 0.15  # with other rows waiting, a block is not worth solving closely
_ROUND_WORK = 80_000  # the fixed cost of a round, in kernel entries


class _Runner:
    """Runs one solve's pair steps: in NumPy, until the process has taken enough to be worth loading the compiled loop.

    A solve under way holds out for longer, until its steps have cost about as much as that loading.
    """

    taken = 0.0

    def __init__(self, n_rows: int) -> None:
        self._limit = 14_000 if _Runner.taken + n_rows < 5000 else 0

    def __call__(self, *arguments: Any) -> int:
        if _Runner.taken < self._limit:
            steps = pair_steps(*arguments)
            _Runner.taken += steps
            return steps
        from . import compiled

        _Runner.taken = np.inf
        return compiled.pair_steps(*arguments)


class PairRounds:
    """`point` holds each row's point."""

    def __init__(self, gram: Entries, point: Indices) -> None:
        self._gram, self._point, self._count = gram, point, 0
        self.block_size = min(max(int(5 * len(point) ** 0.5), SMALLEST_BLOCK), _LARGEST_BLOCK)
        self._run = _Runner(len(point))
        self._last_kernel: tuple[Indices, Array, float] | None = None

    def move(self, active: ActiveRows, wanted_gap: float) -> Move:
        self._count += 1
        if len(active.rows) <= 1.5 * self.block_size:
            places, cut = np.arange(len(active.rows)), min(max(wanted_gap / active.gap / 3, 1e-4), _CUT)
        else:
            if len(active.free) > 0.55 * self.block_size and self._gains_from_growth(len(active.rows)):
                self.block_size = min(int(1.25 * self.block_size), _LARGEST_BLOCK)
            places, cut = active.block(self.block_size, self._count), _CUT
        kernel, scale = self._kernel(active.rows[places], active.balanced)
        excess, rooms = active.excess[places], active.rooms.take(places, axis=1)
        ends = places.searchsorted(active.group_ends)
        if not active.balanced:
            # With no offset there is no equality: a last row, unbounded and with no features, absorbs any imbalance.
            excess, rooms, ends[-1] = np.append(excess, 0), np.c_[rooms, np.full(2, np.inf)], len(kernel)
        present, step_work = ends[1:] > ends[:-1], len(kernel) / 2 + 50
        # In units of the excess and of the kernel's size, float32 suits every scale of problem.
        unit = float(np.abs(excess).max()) or 1.0
        change, middles = np.zeros(len(kernel)), np.zeros(len(present))
        steps = self._run(
            kernel, (excess / unit).astype(np.float32), rooms, ends if present.all() else ends[[0, -1]], unit / scale,
            cut, int(max(6 * len(kernel), face_work(len(active.free)) / step_work)),
            np.empty((3, len(kernel)), np.float32), change, middles[present.argmax() :],
        )  # fmt: skip
        work = _ROUND_WORK + kernel.size / 2 + steps * step_work
        return Move(places, change[: len(places)], rooms[:, : len(places)], middles * unit, work)

    def _gains_from_growth(self, n_rows: int) -> bool:
        """Where the kernel is nearly diagonal a larger block only costs more, unless it will soon hold every row."""
        if self._last_kernel is None or n_rows <= 1.5 * _LARGEST_BLOCK:
            return True
        kernel = self._last_kernel[1]
        return bool(np.abs(kernel[::16]).sum() > _LEAST_MASS * kernel.diagonal()[::16].sum())

    def _kernel(self, block: Indices, balanced: bool) -> tuple[Array, float]:
        """The block's kernel, as a multiple of the scale that comes with it."""
        if self._last_kernel is None or not np.array_equal(self._last_kernel[0], block):
            kernel = self._gram.square(self._point[block], rough=True)
            if balanced and kernel.dtype == np.float64 and (common := kernel[0].mean()) > 0.9 * kernel[0, 0]:
                kernel = kernel - common  # pair steps see only differences, whose digits float32 would lose to this
            scale = abs(float(kernel.trace())) / len(kernel) or 1.0
            kernel, scale = (kernel, 1.0) if 1e-3 < scale < 1e3 else (kernel / scale, scale)
            kernel = np.ascontiguousarray(kernel if balanced else np.pad(kernel, (0, 1)), np.float32)
            self._last_kernel = block, kernel, scale
        return self._last_kernel[1:]
