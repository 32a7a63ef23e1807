"""The inner loop of SMO, written once for two runners.

NumPy runs each `for lane in lanes(...)` body once, on a slice. numba, in `compiled`, turns it into a vector loop.
Both do the same float32 operations, so they give the same bits.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .arrays import Array

INDEX_BITS = 4095  # the low bits of a key, which limit a block to this many rows
LOWEST = np.int32(-(2**31))
BLOCKED = np.float32(1e30)
_FLAT = np.float32(1e-12)
_POSITIONS = np.arange(INDEX_BITS + 1, dtype=np.int32)


def lanes(start: int, stop: int) -> Iterable[Any]:
    return (slice(start, stop),)


def key(bits: Any, position: Any) -> Any:
    """An integer that orders like the float with these bits and ends in its position, so arg-max is an integer max."""
    return ((bits ^ ((bits >> 31) & 0x7FFFFFFF)) & ~INDEX_BITS) | position


def leader(best: Any, values: Any, lane: Any) -> Any:
    """The greatest key so far."""
    return max(best, key(values.view(np.int32), _POSITIONS[lane]).max())


def pair_steps(
    kernel: Array, excess: Array, rooms: Array, group_ends: Array, unit: float, cut: float, step_limit: int,
    work: Array, change: Array, shifts: Array,
) -> int:  # fmt: skip
    """Move pairs of rows within their groups until the worst violation is the share `cut` of what it was.

    `rooms` says how far each row can rise and fall, and `excess` how far it wants to rise, in multiples of `unit`.
    The second of each pair is the one of greatest gain (Fan, Chen and Lin, 2005). There are one or two groups, and
    `shifts` receives the middle of each one's excess. `work` has three spare rows. Returns the number of steps.
    """
    diagonal, cannot_rise, cannot_fall = work[0], work[1], work[2]
    for lane in lanes(0, len(excess)):
        diagonal[lane] = kernel[_POSITIONS[lane], _POSITIONS[lane]]
        cannot_rise[lane], cannot_fall[lane] = BLOCKED * (rooms[0, lane] <= 0), BLOCKED * (rooms[1, lane] <= 0)
    zero, n_groups = np.float32(0), len(group_ends) - 1
    group = settled = steps = visits = 0
    rising = falling = np.int32(0)
    amount, enough = zero, 0.0
    while settled < n_groups and steps < step_limit:
        group = visits % n_groups
        visits += 1
        start, stop = group_ends[group], group_ends[group + 1]
        # The last step's change to the excess is made here, to share a pass with the search for the next row.
        best = LOWEST
        for lane in lanes(start, stop):
            updated = excess[lane] - amount * (kernel[rising, lane] - kernel[falling, lane])
            excess[lane] = updated
            best = leader(best, updated - cannot_rise[lane], lane)
        if n_groups > 1:
            for lane in lanes(group_ends[1 - group], group_ends[2 - group]):
                excess[lane] -= amount * (kernel[rising, lane] - kernel[falling, lane])
        amount = zero
        rising = best & INDEX_BITS
        top, own = excess[rising], diagonal[rising]
        best = worst = LOWEST
        for lane in lanes(start, stop):
            lead = top - excess[lane] - cannot_fall[lane]
            violation = np.maximum(lead, zero)
            curvature = np.maximum(own + diagonal[lane] - kernel[rising, lane] - kernel[rising, lane], _FLAT)
            best = leader(best, violation * violation / curvature, lane)
            worst = leader(worst, lead, lane)
        falling, farthest = best & INDEX_BITS, worst & INDEX_BITS
        high = np.float64(excess[farthest] if cannot_rise[rising] else top)
        low = np.float64(top if cannot_fall[farthest] else excess[farthest])
        shifts[group] = (high + low) / 2
        if visits <= n_groups:
            enough = max(enough, cut * (high - low))
        if high - low <= enough:
            settled += 1
            continue
        settled = 0
        steps += 1
        bend = max(own + diagonal[falling] - kernel[rising, falling] - kernel[rising, falling], _FLAT)
        move = min(unit * np.float64(max(top - excess[falling], zero) / bend), rooms[0, rising], rooms[1, falling])
        for row, signed in ((rising, move), (falling, -move)):
            change[row] += signed
            rooms[0, row] -= signed
            rooms[1, row] += signed
            cannot_rise[row] = BLOCKED if rooms[0, row] <= 0 else zero
            cannot_fall[row] = BLOCKED if rooms[1, row] <= 0 else zero
        amount = np.float32(move / unit)
    return steps
