"""The RBF kernel on rows so far from their centre that |x|^2 + |z|^2 - 2 x.z cancels its digits."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from .arrays import Array, Indices, Matrix, tiles
from .features import dense, squared_norms

_NEGLIGIBLE = 50.0  # an exponent below minus this needs no digits
_PAIR_ENTRIES = 2**16


class FarRbf:
    """Pairs of rows near each other, both with a squared distance from the centre above `limit`, are subtracted."""

    def __init__(self, gamma: float, limit: float, A: Matrix, B: Matrix) -> None:
        self._gamma, self._limit = gamma, limit
        self._centre = None if sparse.issparse(A) or sparse.issparse(B) else np.median(B, axis=0)

    def __call__(self, A: Matrix, B: Matrix) -> Array:
        left, right = (A, B) if self._centre is None else (A - self._centre, B - self._centre)
        left_sizes, right_sizes = squared_norms(left), squared_norms(right)
        distances = dense((-2 * left) @ right.T)
        distances += left_sizes[:, None]
        distances += right_sizes
        rows, columns = (left_sizes > self._limit).nonzero()[0], (right_sizes > self._limit).nonzero()[0]
        block = np.ix_(rows, columns)
        doubt = _NEGLIGIBLE / self._gamma + 1e-10 * left_sizes[rows, None]
        i, j = (distances[block] < doubt).nonzero()
        if self._centre is not None and 8 * len(i) > len(rows) * len(columns):
            distances[block] = cdist(A[rows], B[columns], "sqeuclidean")
        else:
            distances[rows[i], columns[j]] = _pair_distances(A, B, rows[i], columns[j])
        distances *= -self._gamma
        return np.exp(distances, out=distances)


def _pair_distances(A: Matrix, B: Matrix, rows: Indices, columns: Indices) -> Array:
    if sparse.issparse(A) or sparse.issparse(B):
        A, B = sparse.csr_array(A), sparse.csr_array(B)
    distances = np.empty(len(rows))
    for tile in tiles(len(rows), _PAIR_ENTRIES * A.shape[0] // max(A.size, 1) + 1):
        distances[tile] = squared_norms(A[rows[tile]] - B[columns[tile]])
    return distances
