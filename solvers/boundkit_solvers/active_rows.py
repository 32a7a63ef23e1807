"""The rows that SMO has not set aside, and the choice of a block among them."""

from __future__ import annotations

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .arrays import Array, Indices

SIDES = np.array([[1.0], [-1.0]])
_BARRED = 1e300
_FEW_ROWS = 200
_LUCK_SHIFTS = 1024


class Move(NamedTuple):
    """A change to the signed multipliers at some places among the active rows."""

    places: Indices
    change: Array
    rooms: Array  # after the change
    shifts: Array  # in each group's offset
    work: float


class ActiveRows:
    """Rows in order of their group. Arrays of two rows are for rising and for falling.

    `excess` is each row's target minus its score and offset, which is its urge to rise. `balanced` says that there are
    offsets, so that the changes in a group must sum to 0.
    """

    def __init__(self, rows: Indices, excess: Array, rooms: Array, group_ends: Indices, balanced: bool) -> None:
        self.rows, self.excess, self.rooms, self.group_ends, self.balanced = rows, excess, rooms, group_ends, balanced
        self.groups = [slice(start, stop) for start, stop in pairwise(group_ends.tolist())]
        self._bars = _BARRED * (rooms <= 0)
        self._last_round = np.zeros(len(rows), np.intp)
        self._survey()

    def _survey(self) -> None:
        """Find the duality gap on these rows, which of them are free, and each one's urge where it has room."""
        self._urges = self.excess * SIDES
        self.gap = float(np.vdot(np.maximum(self._urges, 0), self.rooms))
        self._urges -= self._bars
        self.free = (self._bars[0] == self._bars[1]).nonzero()[0]

    def free_gap(self) -> float:
        """The free rows' part of the gap."""
        return float(np.vdot(np.maximum(self._urges[:, self.free], 0), self.rooms[:, self.free]))

    def make(self, move: Move, effect: Array) -> float:
        """Make a move that has this effect on the scores, and return the gain in the dual objective."""
        gain = move.change @ (self.excess[move.places] - effect[move.places] / 2)
        self.rooms[:, move.places], self._bars[:, move.places] = move.rooms, _BARRED * (move.rooms <= 0)
        self.excess -= effect
        if self.balanced:
            for group, shift in zip(self.groups, move.shifts, strict=True):
                self.excess[group] -= shift
        self._survey()
        return float(gain)

    def shrunk(self) -> ActiveRows:
        """Without the rows that are further from moving than any row is from resting, if those are many."""
        if len(self.rows) <= _FEW_ROWS:
            return self
        worst = (min if self.balanced else max)(self._urges.max(axis=1).tolist())
        keep = np.maximum(self._urges[0], self._urges[1]) > -worst
        if not worst > 0 or np.count_nonzero(keep) > 0.75 * len(keep):
            return self
        places = keep.nonzero()[0]
        rooms, group_ends = self.rooms.take(places, axis=1), places.searchsorted(self.group_ends)
        kept = ActiveRows(self.rows[places], self.excess[places], rooms, group_ends, self.balanced)
        kept._last_round = self._last_round[places]
        return kept

    def block(self, size: int, round_number: int) -> Indices:
        """The free rows that waited longest, and the worst violators at both ends of each group."""
        free = self.free[_greatest(-self._last_round[self.free], int(0.6 * size))]
        chosen = np.zeros(len(self.rows), bool)
        chosen[free], self._urges[:, free] = True, -_BARRED
        share = (size - len(free)) // (2 * len(self.groups))
        for group in self.groups:
            for urge in self._urges[:, group]:
                chosen[group][_most_urgent(urge, share, round_number)] = True
        places = chosen.nonzero()[0]
        self._last_round[places] = round_number
        return places


def _most_urgent(urge: Array, count: int, round_number: int) -> Indices:
    rows = (urge > 0).nonzero()[0]
    if len(rows) < count:
        rows = (urge > -_BARRED / 2).nonzero()[0]
        return rows[_greatest(urge[rows], count)]
    # The very worst rows crowd together and few of them need to move, so chance spreads the choice.
    luck = _luck(len(rows).bit_length())[round_number * 97 % _LUCK_SHIFTS :]
    return rows[_greatest(urge[rows] * luck[: len(rows)], count)]


@cache
def _luck(bits: int) -> Array:
    return 1e-3 + np.random.default_rng(0).random(2**bits + _LUCK_SHIFTS) ** 20


def _greatest(values: Array, count: int) -> Indices | slice:
    return slice(None) if count >= len(values) else values.argpartition(-count)[-count:]
