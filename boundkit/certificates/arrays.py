"""Row and column operations that treat dense and sparse matrices alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[np.float64]
Indices = NDArray[np.intp]


def as_matrix(X: Any) -> Any:
    """A float array, or a CSR matrix if X is sparse."""
    return sparse.csr_matrix(X, dtype=float) if sparse.issparse(X) else np.asarray(X, dtype=float)


def dense(X: Any) -> Array:
    """A float array."""
    return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=float)


def numeric(X: Any) -> Any:
    """X as a matrix of numbers, or None if it holds anything else, such as text."""
    try:
        matrix = as_matrix(X)
    except (TypeError, ValueError):
        return None
    return matrix if matrix.ndim == 2 else matrix.reshape(len(matrix), -1)


def is_complete(matrix: Any) -> bool:
    """Whether what `numeric` returned is a matrix without gaps."""
    return matrix is not None and bool(np.isfinite(matrix.data if sparse.issparse(matrix) else matrix).all())


def row_count(X: Any) -> int:
    """The number of rows of a matrix, frame or list."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def scale_columns(X: Any, factors: Array) -> Any:
    """X with each column multiplied by its factor."""
    return sparse.csr_matrix(X @ sparse.diags(factors)) if sparse.issparse(X) else X * factors


def column_moments(X: Any) -> tuple[Array, Array]:
    """The mean and standard deviation of each column."""
    if not sparse.issparse(X):
        return X.mean(axis=0), X.std(axis=0)
    from sklearn.utils.sparsefuncs import mean_variance_axis

    mean, variance = mean_variance_axis(X, axis=0)
    return mean, np.sqrt(variance)


def spread_rows(n: int, most: int) -> Indices:
    """At most `most` row indices, evenly spaced."""
    return np.linspace(0, n - 1, min(n, most)).astype(np.intp)


def take(X: Any, rows: Indices) -> Any:
    """Those rows of a matrix, frame or list, in the same kind of container."""
    from sklearn.utils import _safe_indexing

    return _safe_indexing(X.tocsr() if sparse.issparse(X) else X, rows)


def stack(*parts: Any) -> Any:
    """The rows of several matrices."""
    if any(map(sparse.issparse, parts)):
        return sparse.vstack([sparse.csr_matrix(part) for part in parts], format="csr")
    return np.vstack(parts)


def rounding_allowance(n: int, size: float) -> float:
    """A generous limit on the floating-point error of sums of n terms whose absolute values add up to `size`."""
    return n * 2.0**-50 * size
