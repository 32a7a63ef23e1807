"""Newton systems of the form diag(penalty) + A' diag(curvature) A."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.linalg import lapack

from .arrays import Array, tiles

LinearSolver: TypeAlias = Callable[[Array], Array]

_BLOCK_ENTRIES = 2**21


def weighted_gram(A: Array, curvature: Array) -> Array:
    """A' diag(curvature) A, in blocks, so that a tall A is never copied whole."""
    root = np.sqrt(curvature)[:, None]
    total = 0.0
    for tile in tiles(len(A), max(_BLOCK_ENTRIES // A.shape[1], 2 * A.shape[1])):
        scaled = A[tile] * root[tile]
        total = scaled.T @ scaled + total
    return np.zeros((A.shape[1],) * 2) + total if not len(A) else np.asarray(total)


def cholesky_solver(matrix: Array, diagonal: Array, jitter: float = 1e-15) -> LinearSolver:
    """A solver for matrix + diag(diagonal). Jitter, relative to the diagonal, grows until the factorisation succeeds."""
    full = matrix.diagonal() + diagonal
    full[full == 0] = 1.0
    while True:
        shifted = matrix.copy()
        shifted.ravel()[:: len(matrix) + 1] = full * (1 + jitter)
        factor, failed = lapack.dpotrf(shifted.T, lower=True, overwrite_a=True, clean=False)
        if not failed or jitter > 1:
            return lambda right: lapack.dpotrs(factor, right, lower=True)[0]
        jitter *= 30
