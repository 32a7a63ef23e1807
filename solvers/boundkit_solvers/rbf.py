"""The RBF kernel's exponents as one matrix product, mended where |x|^2 + |z|^2 - 2 x.z cancels their digits."""

from functools import cache

import numpy as np
from scipy import sparse

from .arrays import Array, Indices, Matrix, extended, tiles
from .features import dense, squared_norms

_NEGLIGIBLE = 50.0  # an exponent below minus this needs no digits
_PAIR_ENTRIES = 2**16


@cache
def least_exponent(dtype: type | np.dtype) -> float:
    """Exponents are raised to this, since arithmetic that underflows is many times slower."""
    return float(np.log(np.finfo(dtype).tiny)) / 2


class Exponents:
    """`left @ right.T` holds the exponents between the rows of A and B. A row's size is its exponent to the centre."""

    def __init__(self, gamma: float, A: Matrix, B: Matrix, centre: Array | None) -> None:
        if centre is not None:  # distances stay the same, and cancel fewer digits
            A, B = [A - centre] * 2 if A is B else (A - centre, B - centre)
        self.right_sizes = gamma * squared_norms(B)
        self.left_sizes = self.right_sizes if A is B else gamma * squared_norms(A)
        self.left, self.right = extended(A, 2 * gamma, -self.left_sizes, 1.0), extended(B, 1.0, 1.0, -self.right_sizes)


def mended_exponents(gamma: float, centre: Array | None, limit: float, A: Matrix, B: Matrix) -> Array:
    """The exponents, with each row of a size above `limit` subtracted outright from the rows near it."""
    form = Exponents(gamma, A, B, centre)
    exponents, is_far = dense(form.left @ form.right.T), form.left_sizes > limit
    if not is_far.any():
        return exponents
    is_near = exponents > np.where(is_far, -_NEGLIGIBLE - 1e-10 * form.left_sizes, np.inf)[:, None]
    if centre is not None and 16 * np.count_nonzero(is_near) > np.count_nonzero(is_far) * len(B):
        from scipy.spatial.distance import cdist

        exponents[is_far] = -gamma * cdist(A[is_far], B, "sqeuclidean")
    else:
        rows, columns = np.divmod(np.flatnonzero(is_near), B.shape[0])
        exponents[rows, columns] = -gamma * _pair_distances(A, B, rows, columns)
    return exponents


def _pair_distances(A: Matrix, B: Matrix, rows: Indices, columns: Indices) -> Array:
    if sparse.issparse(A) or sparse.issparse(B):
        A, B = sparse.csr_array(A), sparse.csr_array(B)
    distances = np.empty(len(rows))
    for tile in tiles(len(rows), _PAIR_ENTRIES * A.shape[0] // max(A.size, 1)):
        distances[tile] = squared_norms(A[rows[tile]] - B[columns[tile]])
    return distances
