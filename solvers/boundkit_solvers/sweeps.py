"""The inner loop of dual coordinate descent, for dense or sparse rows. Importing this module loads numba."""

from typing import Any

import numpy as np

from .arrays import Array, Indices
from .jit import CompiledArray, jit, overload

TARGET, LOWER, UPPER, CURVATURE, VALUE = range(5)  # the columns of a row's record, which share a cache line


def _span(matrix: Any, point: Any) -> Any:
    """The places of a row's entries. `matrix` is an array, or the three arrays of a CSR matrix."""


def _entry(matrix: Any, point: Any, place: int) -> Any:
    """The column and the value at one of those places."""


@overload(_span)
def _compiled_span(matrix, point):  # type: ignore[no-untyped-def]
    # Unsigned places need no check for negative indexing, which would stop the loops from vectorising.
    if isinstance(matrix, CompiledArray):
        return lambda matrix, point: range(np.uint64(0), np.uint64(matrix.shape[1]))
    return lambda matrix, point: range(np.uint64(matrix[0][point]), np.uint64(matrix[0][point + 1]))


@overload(_entry)
def _compiled_entry(matrix, point, place):  # type: ignore[no-untyped-def]
    if isinstance(matrix, CompiledArray):
        return lambda matrix, point, place: (place, matrix[point, place])
    return lambda matrix, point, place: (np.uint32(matrix[1][place]), matrix[2][place])


@jit
def sweep(
    matrix: Any, n_points: int, records: Array, group: Indices, order: Indices, bar: float, stiffness: float,
    weights: Array, offsets: Array, balance: Array, seed: int,
) -> tuple[int, float, float, float]:  # fmt: skip
    """Shuffle `order` and move each of its rows to its own optimum, leaving out those further than `bar` from moving.

    `balance` is how far each group's sum is from its total, and `stiffness` is the penalty on that.
    Returns how many are kept at the front of `order`, the worst violation, the duality gap seen on the way, and the
    gain in the dual objective.
    """
    state = np.uint64(seed)
    for last in range(len(order) - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)  # Knuth's MMIX generator
        other = ((state >> np.uint64(32)) * np.uint64(last + 1)) >> np.uint64(32)
        order[last], order[other] = order[other], order[last]
    n_kept, worst, gap, gain = 0, 0.0, 0.0, 0.0
    for visit in range(len(order)):
        row = order[visit]
        point = np.uint64(row if row < n_points else row - n_points)
        score = weights.dtype.type(0)
        for place in _span(matrix, point):
            column, entry = _entry(matrix, point, place)
            score += entry * weights[column]
        excess, value = records[row, TARGET] - score - offsets[group[row]], records[row, VALUE]
        end = records[row, UPPER] if excess > 0 else records[row, LOWER]
        order[n_kept] = row
        n_kept += value != end or abs(excess) <= bar
        if value != end:
            worst, gap = max(worst, abs(excess)), gap + excess * (end - value)
            moved = min(max(value + excess / records[row, CURVATURE], records[row, LOWER]), records[row, UPPER])
            records[row, VALUE], change = moved, moved - value
            gain += change * (records[row, TARGET] - score - change * (records[row, CURVATURE] - stiffness) / 2)
            balance[group[row]] += change
            offsets[group[row]] += stiffness * change
            step = weights.dtype.type(change)
            for place in _span(matrix, point):
                column, entry = _entry(matrix, point, place)
                weights[column] += step * entry
    return n_kept, worst, gap, gain
