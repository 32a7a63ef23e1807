"""A Gram matrix that keeps the rows it has computed, for kernels whose entries cost far more than reading them."""

import numpy as np
from scipy import sparse

from .arrays import Array, Indices, tiles
from .kernels import Gram

_CACHE_BYTES = 2**29
_BATCH = 512


class CachedGram:
    """`block` and `apply` of a symmetric Gram matrix. Rows are kept until the memory is full, and never evicted."""

    def __init__(self, gram: Gram, n_points: int, dear: bool, given: Array | None = None) -> None:
        """`dear` says that an entry costs more even than fetching it from a scattered place in memory."""
        self._gram, self._n_points, self._dear = gram, n_points, dear
        # Pages that are never written take no memory.
        self._store = np.empty((min(n_points, _CACHE_BYTES // (8 * n_points)), n_points)) if given is None else given
        self._stored = np.arange(0 if given is None else n_points)
        self._slot = np.full(n_points, -1)
        self._slot[self._stored] = self._stored

    def block(self, rows: Indices, columns: Indices, rough: bool = False) -> Array:
        """A square block: `rows` and `columns` are the same."""
        known = self._slot[rows] >= 0
        if not (self._dear and known.any()):
            return self._gram.block(rows, columns, rough)
        block, missing = np.empty((len(rows), len(rows))), np.flatnonzero(~known)
        part = self._store.ravel().take(self._slot[rows[known], None] * self._n_points + columns)
        if not len(missing):
            return part
        block[known], block[np.ix_(missing, known)] = part, part[:, missing].T
        block[np.ix_(missing, missing)] = self._gram.block(rows[missing], rows[missing], rough)
        return block

    def apply(self, rows: Indices | slice, columns: Indices, coefficients: Array, rough: bool = False) -> Array:
        self._keep(np.unique(columns[self._slot[columns] < 0])[: len(self._store) - len(self._stored)])
        slots = self._slot[columns]
        known = slots >= 0
        if 3 * len(columns) > len(self._stored):
            result = (
                np.bincount(slots[known], coefficients[known], len(self._stored)) @ self._store[: len(self._stored)]
            )[rows]
        else:
            chooser = sparse.csr_array(
                (coefficients[known], slots[known], [0, known.sum()]), shape=(1, len(self._store))
            )
            result = (chooser @ self._store)[0, rows]
        return result if known.all() else result + self._gram.apply(rows, columns[~known], coefficients[~known], rough)

    def _keep(self, points: Indices) -> None:
        for tile in tiles(len(points), _BATCH):
            new, start = points[tile], len(self._stored)
            rows = self._store[start : start + len(new)]
            if self._dear:
                others = np.flatnonzero(self._slot < 0)
                rows[:, self._stored] = self._store[:start].take(new, axis=1).T  # by symmetry
                rows[:, others] = self._gram.fill(new, others, np.empty((len(new), len(others))))
            else:
                self._gram.fill(new, slice(None), rows)
            self._slot[new], self._stored = np.arange(start, start + len(new)), np.append(self._stored, new)
