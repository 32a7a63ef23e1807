"""Kernel matrices kept in memory: whole where they are small or given, and row by row where entries cost a lot."""

import numpy as np
from scipy.linalg import blas

from .arrays import Array, Indices, tiles
from .gram import EVERY, Gram
from .threads import in_parallel

_CACHE_BYTES = 2**29
_BATCH = 1024
_STRIP = 32


class WholeGram:
    most_work = np.inf

    def __init__(self, values: Array) -> None:
        self._values = values

    def square(self, points: Indices, rough: bool = False) -> Array:
        if np.array_equal(points, np.arange(len(self._values))):
            return self._values
        return self._values.ravel().take(points[:, None] * len(self._values) + points)

    def apply(self, rows: Indices | slice, columns: Indices, coefficients: Array, rough: bool = False) -> Array:
        return _combination(self._values, columns, coefficients)[rows]


class CachedGram:
    """Rows are kept as they are computed, until the memory is full."""

    most_work = np.inf

    def __init__(self, gram: Gram, n_points: int, dear: bool) -> None:
        """`dear` says that an entry costs more even than fetching it from a scattered place in memory."""
        self._gram, self._dear = gram, dear
        # Pages that are never written take no memory.
        self._store = np.empty((min(n_points, _CACHE_BYTES // (8 * n_points)), n_points))
        self._stored, self._slot = np.zeros(0, np.intp), np.full(n_points, -1)

    def square(self, points: Indices, rough: bool = False) -> Array:
        slots = self._slot[points]
        known, missing = (slots >= 0).nonzero()[0], (slots < 0).nonzero()[0]
        if not (len(known) and self._dear):
            return self._gram.square(points, rough)
        block = np.empty((len(points), len(points)), np.float32 if rough else float)

        def fetch(tile: slice) -> None:
            block[known[tile]] = self._store.ravel().take(slots[known[tile], None] * len(self._slot) + points)

        in_parallel(fetch, tiles(len(known), _STRIP), 3 * len(known) * len(points))
        if len(missing):
            parts = block.take(missing, axis=1)[known].T, self._gram.square(points[missing], rough)
            block[missing] = np.hstack(parts).take(np.r_[known, missing].argsort(), axis=1)
        return block

    def apply(self, rows: Indices | slice, columns: Indices, coefficients: Array, rough: bool = False) -> Array:
        self._keep(np.unique(columns[self._slot[columns] < 0])[: len(self._store) - len(self._stored)])
        slots = self._slot[columns]
        known = slots >= 0
        result = _combination(self._store[: len(self._stored)], slots[known], coefficients[known])[rows]
        return result if known.all() else result + self._gram.apply(rows, columns[~known], coefficients[~known], rough)

    def _keep(self, points: Indices) -> None:
        for batch in tiles(len(points), _BATCH):
            new, start = points[batch], len(self._stored)
            rows = self._store[start : start + len(new)]
            if self._dear and start:
                self._fill_by_symmetry(new, rows)
            else:
                self._gram.fill(new, EVERY, rows)
            self._slot[new], self._stored = np.arange(start, start + len(new)), np.append(self._stored, new)

    def _fill_by_symmetry(self, new: Indices, rows: Array) -> None:
        """Compute only the columns whose own rows are not kept."""
        count, others = len(self._stored), (self._slot < 0).nonzero()[0]
        self._gram.fill(new, others, rows[:, count:])
        order = np.r_[self._stored, others].argsort()

        def mirror(tile: slice) -> None:
            rows[:, tile] = self._store[tile].take(new, axis=1).T

        def arrange(tile: slice) -> None:
            rows[tile] = rows[tile].take(order, axis=1)

        in_parallel(mirror, tiles(count, 4 * _STRIP), 4 * count * len(new))
        in_parallel(arrange, tiles(len(new), _STRIP // 2), rows.size)


def _combination(matrix: Array, rows: Indices, coefficients: Array) -> Array:
    """`coefficients @ matrix[rows]`, without the copy."""
    if len(rows) * (2 * matrix.shape[1] + 3000) > matrix.size:
        return np.bincount(rows, coefficients, len(matrix)) @ matrix
    result = np.zeros(matrix.shape[1])
    for row, coefficient in zip(rows.tolist(), coefficients.tolist(), strict=True):
        blas.daxpy(matrix[row], result, a=coefficient)
    return result
