"""Keeps a claim whose own cost grows with n or the dimension away from the sizes at which it would never return.

`math.comb(n, dim)` is instant at 100 features and takes minutes at a million. Only a clock can see that, so this is
the one part of the search that reads one. It draws from its own generator, and changes nothing for a quick claim.
"""

from __future__ import annotations

import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from boundkit.verify.runs import Claim, Run, claimed_bound
from boundkit.verify.space import Point

SMALL_N, SMALL_SIZE = 500, 50  # up to here a claim is asked however long it takes
_STEP = 3
# A call is slow past this time, plus a multiple of its usual time at small sizes, plus the time of the run itself.
_SLOW_SECONDS, _TIMES_USUAL, _SECONDS_PER_WORK = 0.03, 4, 5e-7
_USUAL_CALLS = 51
_FEWEST_ROWS = 40  # so that a trial draw has both classes

Call = Callable[[], float | None]


class _Quick(NamedTuple):
    """Sizes at which the claim answered quickly."""

    n: int
    size: int
    vacuous: bool

    def covers(self, point: Point) -> bool:
        # A claim may return 1 at once where rows are few for the dimension, and compute at length elsewhere.
        same_branch = not self.vacuous or point.n * self.size <= self.n * point.size
        return point.n <= self.n and point.size <= self.size and same_branch


class Pace:
    """The CPU time that a claim has used, and the sizes at which it is known to be quick or slow."""

    def __init__(self, claim: Claim, draw: Callable[[Point, np.random.Generator], Run | None]) -> None:
        self.seconds = 0.0
        self.slow: list[tuple[int, int]] = []
        self._claim, self._draw, self._rng = claim, draw, np.random.default_rng(0)
        self._quick: dict[tuple, list[_Quick]] = defaultdict(list)  # by kind of scenario
        self._usual: list[float] = []

    def admits(self, point: Point) -> bool:
        """Whether the claim may be asked here: only once it has been quick at a third of these sizes."""
        if _small(point):
            return True
        if self._excluded(point):
            return False
        below = _near(point, 1 / _STEP)
        if not _small(below) and not self._known_quick(below):
            if not self.admits(below):
                return False
            self.watch(below, self._rehearsal(below))
        return not self._excluded(point)

    def watch(self, point: Point, call: Call) -> float | None:
        """Make a call of the claim at this point, and learn from how long it takes."""
        bound, seconds = self._timed(call)
        if _small(point):
            if len(self._usual) < _USUAL_CALLS:
                self._usual.append(seconds)
        elif not self._excluded(point):
            # An import or a garbage collection does not happen twice. Other sizes keep a cache from answering.
            if self._is_slow(point, seconds) and self._is_slow(point, self._again(point)):
                self.slow.append((point.n, point.size))
            elif bound is not None and not self._known_quick(point):
                self._quick[point.family, point.choices].append(_Quick(point.n, point.size, bound >= 1))
        return bound

    def _timed(self, call: Call) -> tuple[float | None, float]:
        start = time.thread_time()
        bound = call()
        seconds = time.thread_time() - start
        self.seconds += seconds
        return bound, seconds

    def _again(self, point: Point) -> float:
        return self._timed(self._rehearsal(_near(point, 1.05)))[1]

    def _rehearsal(self, point: Point) -> Call:
        return partial(_rehearse, self._claim, self._draw(point, self._rng))

    def _is_slow(self, point: Point, seconds: float) -> bool:
        excess = seconds - _SLOW_SECONDS - _SECONDS_PER_WORK * point.work
        return excess > 0 and excess > _TIMES_USUAL * statistics.median(self._usual or [0])

    def _excluded(self, point: Point) -> bool:
        return any(max(point.n, _FEWEST_ROWS) >= n and point.size >= size for n, size in self.slow)

    def _known_quick(self, point: Point) -> bool:
        return any(quick.covers(point) for quick in self._quick[point.family, point.choices])


def _rehearse(claim: Claim, run: Run | None) -> float | None:
    # These are for the search to judge, when it meets them.
    with suppress(ArithmeticError, AttributeError, ValueError):
        return None if run is None else claimed_bound(claim, run)
    return None


def _near(point: Point, factor: float) -> Point:
    return point.scaled(max(factor, _FEWEST_ROWS / point.n), factor)


def _small(point: Point) -> bool:
    return point.n <= SMALL_N and point.size <= SMALL_SIZE
