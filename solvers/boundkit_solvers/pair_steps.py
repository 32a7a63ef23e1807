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
    kernel: Array, diagonal: Array, gradient: Array, values: Array, lower: Array, upper: Array,
    cannot_rise: Array, cannot_fall: Array, group_ends: Array, enough: float, step_limit: int,
) -> int:  # fmt: skip
    """Move pairs of `values` within their groups until no pair violates optimality by more than `enough`.

    The second of each pair is the one of greatest gain (Fan, Chen and Lin, 2005). There are one or two groups.
    Returns the number of steps.
    """
    zero, n_groups = np.float32(0), len(group_ends) - 1
    group = settled = steps = 0
    rising = falling = np.int32(0)
    amount = zero
    while settled < n_groups and steps < step_limit:
        start, stop = group_ends[group], group_ends[group + 1]
        group = (group + 1) % n_groups
        # The last step's change to the gradient is made here, to share a pass with the search for the next row.
        best = LOWEST
        for lane in lanes(start, stop):
            updated = gradient[lane] - amount * (kernel[rising, lane] - kernel[falling, lane])
            gradient[lane] = updated
            best = leader(best, updated - cannot_rise[lane], lane)
        if n_groups > 1:
            for lane in lanes(group_ends[group], group_ends[group + 1]):
                gradient[lane] -= amount * (kernel[rising, lane] - kernel[falling, lane])
        amount = zero
        rising = best & INDEX_BITS
        top, own = gradient[rising] - cannot_rise[rising], diagonal[rising]
        best = worst = LOWEST
        for lane in lanes(start, stop):
            violation = np.maximum(top - gradient[lane] - cannot_fall[lane], zero)
            curvature = np.maximum(
                own + diagonal[lane] - kernel[rising, lane] - kernel[rising, lane], np.float32(1e-12)
            )
            best = leader(best, violation * violation / curvature, lane)
            worst = leader(worst, violation, lane)
        falling, farthest = best & INDEX_BITS, worst & INDEX_BITS
        if top - gradient[farthest] - cannot_fall[farthest] <= enough:
            settled += 1
            continue
        settled = 0
        steps += 1
        bend = max(own + diagonal[falling] - kernel[rising, falling] - kernel[rising, falling], np.float32(1e-12))
        rise_room, fall_room = upper[rising] - values[rising], values[falling] - lower[falling]
        move = min(np.float64(max(top - gradient[falling], zero) / bend), rise_room, fall_room)
        values[rising] = upper[rising] if move == rise_room else values[rising] + move
        values[falling] = lower[falling] if move == fall_room else values[falling] - move
        for row in (rising, falling):
            cannot_rise[row] = BLOCKED if values[row] >= upper[row] else zero
            cannot_fall[row] = BLOCKED if values[row] <= lower[row] else zero
        amount = np.float32(move)
    return steps
