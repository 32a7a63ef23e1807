"""Array types, and the memory limit that every large allocation is checked against."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[np.intp]
Matrix: TypeAlias = Any  # a dense array or a SciPy CSR matrix

MEMORY_LIMIT = 3 * 2**30  # bytes in any one matrix


class TooLargeError(ValueError):
    """The job needs a matrix beyond the memory limit."""


def fits(n_rows: float, n_columns: float) -> bool:
    """Whether a float64 matrix of this shape is within the memory limit."""
    return 8 * n_rows * n_columns <= MEMORY_LIMIT


def require_fit(n_rows: int, n_columns: int, purpose: str, remedy: str) -> None:
    """Refuse a float64 matrix beyond the memory limit, before it is allocated."""
    if not fits(n_rows, n_columns):
        raise TooLargeError(
            f"{purpose} needs a {n_rows:,} x {n_columns:,} matrix ({8 * n_rows * n_columns // 2**30:,} GiB), above "
            f"the limit of {MEMORY_LIMIT // 2**30} GiB. {remedy}"
        )


def tiles(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `length`."""
    size = max(size, 1)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def taken(matrix: Matrix, rows: Indices | slice) -> Matrix:
    """`matrix[rows]`, by the faster route where there is one."""
    return matrix.take(rows, axis=0) if isinstance(matrix, np.ndarray) and not isinstance(rows, slice) else matrix[rows]


def extended(X: Matrix, factor: float, *columns: Array | float) -> Matrix:
    """X times the factor, followed by these columns."""
    width = 0 if sparse.issparse(X) else X.shape[1]
    out = np.empty((X.shape[0], width + len(columns)))
    for place, column in enumerate(columns):
        out[:, width + place] = column
    if sparse.issparse(X):
        return sparse.hstack([X * factor, sparse.csr_array(out)], format="csr")
    np.multiply(X, factor, out=out[:, :width])
    return out
