"""Newton systems of the form diag(penalty) + A' diag(curvature) A."""

from collections.abc import Callable
from functools import reduce
from typing import TypeAlias

import numpy as np
from scipy.linalg import lapack

from .arrays import Array, tiles
from .threads import in_parallel

LinearSolver: TypeAlias = Callable[[Array], Array]

_TILE_ENTRIES = 2**17
_MOST_PARTS = 8


def gram_of(rows: Callable[[slice], Array], n_rows: int, size: int) -> Array:
    """A' A, for a matrix A that `rows` gives a tile at a time."""
    if n_rows * size <= _TILE_ENTRIES:
        whole = rows(slice(None))
        return (whole.T @ whole).astype(float, copy=False)
    pieces = tiles(n_rows, min(max(_TILE_ENTRIES // size, 2 * size), -(-n_rows // 2)))

    def part(number: int) -> Array:
        return reduce(np.add, (block.T @ block for block in map(rows, pieces[number::_MOST_PARTS])))

    parts = in_parallel(part, range(min(len(pieces), _MOST_PARTS)), n_rows * size * (2 + size / 50))
    return sum(parts[1:], parts[0].astype(float, copy=False))


def weighted_gram(A: Array, curvature: Array) -> Array:
    """A' diag(curvature) A."""
    root = np.sqrt(curvature).astype(A.dtype, copy=False)[:, None]
    return gram_of(lambda tile: A[tile] * root[tile], *A.shape)


def cholesky_solver(matrix: Array, diagonal: Array, jitter: float = 1e-15) -> LinearSolver:
    """A solver for matrix + diag(diagonal). Jitter, relative to the diagonal, grows until it factors."""
    full = matrix.diagonal() + diagonal
    full[full == 0] = 1.0
    while True:
        shifted = matrix.copy()
        shifted.ravel()[:: len(matrix) + 1] = full * (1 + jitter)
        factor, failed = lapack.dpotrf(shifted.T, lower=True, overwrite_a=True, clean=False)
        if not failed or jitter > 1:
            return lambda right: lapack.dpotrs(factor, right, lower=True)[0]
        jitter *= 30
