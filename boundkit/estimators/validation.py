"""Checks on parameters and data, with errors that name the value or the place."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from boundkit_solvers import Kernel
from boundkit_solvers.arrays import Array, Matrix
from boundkit_solvers.features import squared_norms

_KERNELS = ("linear", "poly", "rbf", "precomputed")
_LARGEST_DEGREE = 64


def check_number(name: str, value: Any, holds: Callable[[Any], bool], wanted: str, whole: bool = False) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral if whole else Real) or not holds(value):
        raise ValueError(f"{name}={value!r} is not valid; pass {wanted}.")


def check_degree(degree: Any) -> None:
    check_number(
        "degree", degree, lambda k: 1 <= k <= _LARGEST_DEGREE, f"a whole number from 1 to {_LARGEST_DEGREE}", True
    )


def check_tolerance(tol: Any) -> None:
    check_number("tol", tol, lambda value: 0 < value < 1, "a relative duality gap between 0 and 1, such as 1e-6")


def require_finite(X: Matrix, column_names: Array | None = None) -> None:
    values = X.data if sparse.issparse(X) else X
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(values.sum()) or np.isfinite(values).all():
            return
    entries = sparse.coo_array(X) if sparse.issparse(X) else None
    bad = np.argwhere(~np.isfinite(values if entries is None else entries.data))[0]
    row, column = bad if entries is None else (entries.row[bad[0]], entries.col[bad[0]])
    kind = "NaN" if np.isnan(X[row, column]) else "infinity"
    name = column if column_names is None else repr(column_names[column])
    raise ValueError(
        f"X contains {kind} at row {row}, column {name} (counting from 0). Remove those rows, or fill them in with "
        "a step such as sklearn.impute.SimpleImputer."
    )


def require_finite_targets(y: Any) -> None:
    values = np.asarray(y).ravel() if y is not None and not sparse.issparse(y) else np.zeros(0)
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        row = int(np.argmin(np.isfinite(values)))
        kind = "NaN" if np.isnan(values[row]) else "infinity"
        raise ValueError(f"Input y contains {kind} at row {row} (counting from 0). Remove those rows.")


def checked_weights(sample_weight: Any, n_rows: int) -> Array:
    if sample_weight is None or isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, 1.0 if sample_weight is None else sample_weight)
    else:
        sample_weight = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if sample_weight.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {sample_weight.shape}; pass one weight for each of the {n_rows} rows."
        )
    if not sample_weight.min() >= 0:
        row = int(sample_weight.argmin())
        raise ValueError(f"sample_weight[{row}]={sample_weight[row]} is negative; pass weights of 0 or more.")
    if not sample_weight.any():
        raise ValueError("Every sample_weight is zero; at least one weight must be non-zero.")
    return sample_weight


def resolve_kernel(kind: Any, degree: Any, gamma: Any, coef0: Any, X: Matrix, weight: Array) -> Kernel:
    """The kernel that scikit-learn's parameters describe, with a weight counting as that many copies of its row."""
    if not callable(kind) and (not isinstance(kind, str) or kind not in _KERNELS):
        reason = "is not positive semidefinite, so it has no optimum to find" if kind == "sigmoid" else "is unknown"
        raise ValueError(f"kernel={kind!r} {reason}; pass one of {_KERNELS} or a function of two matrices.")
    if kind not in ("poly", "rbf"):
        return Kernel(kind)
    if isinstance(gamma, str) and gamma in ("scale", "auto"):
        gamma = 1 / (X.shape[1] * (_variance(X, weight) if gamma == "scale" else 1))
    check_number("gamma", gamma, lambda value: 0 < value < np.inf, "'scale', 'auto' or a positive number")
    if kind == "rbf":
        return Kernel(kind, gamma=float(gamma))
    check_degree(degree)
    check_number("coef0", coef0, lambda value: 0 <= value < np.inf, "0 or more; below 0 the kernel is indefinite")
    return Kernel(kind, int(degree), float(gamma), float(coef0))


def _variance(X: Matrix, weight: Array) -> float:
    if not sparse.issparse(X) and weight.min() == weight.max():
        return float(X.var()) or 1 / X.shape[1]
    share = weight / (weight.sum() * X.shape[1])
    mean = float((X.T @ share).sum())
    variance = share @ squared_norms(X) - mean**2 if sparse.issparse(X) else share @ squared_norms(X - mean)
    return float(variance) if variance > 1e-15 * mean**2 else 1 / X.shape[1]
