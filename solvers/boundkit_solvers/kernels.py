"""Kernels, their explicit features where they have them, and their matrices in cache-sized tiles."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np
from scipy import sparse

from .arrays import Array, Indices, Matrix, require_fit, taken, tiles
from .features import Features, MatrixFeatures, PolynomialFeatures, dense, fastest_form, squared_norms
from .monomials import count_monomials, monomial_table
from .threads import in_parallel, own_threads

_TILE_ENTRIES = 2**16
_TILE_COLUMNS = 512
_EVERY = slice(None)


@dataclass(frozen=True)
class Kernel:
    """`kind` is "linear", "poly", "rbf", "precomputed" or a function of two matrices, as in scikit-learn, or
    "monomials": the inner product of the plain monomials up to `degree`.

    With "precomputed", a first argument holds kernel values and a second one holds column numbers.
    """

    kind: str | Callable[[Matrix, Matrix], Matrix] = "linear"
    degree: int = 3
    gamma: float = 1.0
    coef0: float = 1.0

    def dimension(self, n_features: int) -> float:
        """The number of explicit features, without the constant one; infinite where there are none."""
        if self.kind == "linear":
            return n_features
        if self.kind == "poly" and self.coef0 == 0:
            return comb(n_features + self.degree - 1, self.degree)
        if self.kind in ("poly", "monomials"):
            return count_monomials(n_features, self.degree) - 1
        return np.inf

    def explicit(self, X: Matrix) -> Features:
        """The explicit features of X. A constant feature is left out, since an offset does its work for free."""
        if self.kind == "linear":
            return MatrixFeatures(X)
        scale = self._scale(X.shape[1])
        if self.degree == 1:
            return MatrixFeatures(X * scale[0])
        constant = self.coef0**self.degree if self.kind == "poly" else 0
        return PolynomialFeatures(dense(X), self.degree, scale, np.maximum(self.diagonal(X) - constant, 0))

    def features(self, X: Matrix) -> Array:
        """The explicit features of X as a dense matrix."""
        require_fit(
            X.shape[0], int(self.dimension(X.shape[1])), "The expansion", "Use a lower degree or fewer columns."
        )
        return self.explicit(X).matrix()

    @own_threads()
    def scores(self, X: Matrix, weights: Array) -> Array:
        """`features(X) @ weights` for a matrix of weights, without forming the features."""
        if self.kind == "linear":
            return X @ weights
        parts = (self.explicit(X[tile]) for tile in tiles(X.shape[0], 2**14))
        return np.vstack([np.column_stack([part.scores(column) for column in weights.T]) for part in parts])

    def matrix(self, A: Matrix, B: Matrix) -> Array:
        """The kernel between the rows of A and those of B."""
        return Gram(self, A, B).block(_EVERY, _EVERY)

    @own_threads()
    def apply(self, A: Matrix, B: Matrix, coefficients: Array) -> Array:
        """`matrix(A, B) @ coefficients`, without forming the matrix."""
        if not B.shape[0]:
            return np.zeros((A.shape[0], *coefficients.shape[1:]))
        if self.kind != "precomputed":
            A, B = fastest_form(A), fastest_form(B)
        return Gram(self, A, B).apply(_EVERY, _EVERY, coefficients)

    def diagonal(self, A: Matrix) -> Array:
        """The kernel between each row and itself."""
        if callable(self.kind):
            return np.concatenate([self.matrix(A[tile], A[tile]).diagonal() for tile in tiles(A.shape[0], 64)])
        if self.kind == "precomputed":
            return np.array(A.diagonal(), dtype=float)
        if self.kind == "rbf":
            return np.ones(A.shape[0])
        if self.kind == "monomials":
            by_degree = np.zeros((self.degree + 1, A.shape[0]))
            by_degree[0] = 1
            for squares in dense(A).T ** 2:
                for degree in range(self.degree):
                    by_degree[degree + 1] += squares * by_degree[degree]
            return by_degree[1:].sum(axis=0)
        norms = squared_norms(A)
        return norms if self.kind == "linear" else _power(self.gamma * norms + self.coef0, self.degree)

    def references(self, X: Matrix) -> Matrix:
        """The rows of X in the form that the second argument of `matrix` takes."""
        return np.arange(X.shape[0]) if self.kind == "precomputed" else X

    def _scale(self, n_features: int) -> Array:
        dimension = int(self.dimension(n_features))
        if self.kind == "monomials":
            return np.ones(dimension)
        table = monomial_table(n_features, self.degree)
        top, gamma, coef0 = self.degree, float(self.gamma), float(self.coef0)
        by_degree = np.array([comb(top, low) * gamma**low * coef0 ** (top - low) for low in range(top + 1)])
        return np.sqrt(table.multinomial * by_degree[table.degree])[-dimension:]


class Gram:
    """The kernel matrix between A and B, computed on demand.

    Rows are extended so that one matrix product gives the argument of the power or the exponential.
    """

    def __init__(self, kernel: Kernel, A: Matrix, B: Matrix) -> None:
        self.kernel, self._values = kernel, A
        self._left, self._right = A, B
        if kernel.kind == "precomputed":
            self._left = np.arange(A.shape[0])
        elif kernel.kind == "monomials":
            self._left, self._right = kernel.features(A), kernel.features(B)
        elif kernel.kind == "poly":
            self._left, self._right = _extended(A * kernel.gamma, kernel.coef0), _extended(B, 1.0)
        elif kernel.kind == "rbf":
            if not (sparse.issparse(A) or sparse.issparse(B)):
                centre = B.mean(axis=0)  # distances stay the same, and cancel fewer digits
                A, B = A - centre, B - centre
            self._left = _extended(A * (2 * kernel.gamma), -kernel.gamma * squared_norms(A), 1.0)
            self._right = _extended(B, 1.0, -kernel.gamma * squared_norms(B))

    @cached_property
    def _single(self) -> tuple[Matrix, Matrix]:
        """The operands in float32, where that keeps about four digits of every entry."""
        left, right = self._left, self._right
        if self.kernel.kind not in ("poly", "rbf") or sparse.issparse(left):
            return left, right
        size = -right[:, -1].min() if self.kernel.kind == "rbf" else np.einsum("ij,ij->i", left, right).max()
        in_range = size < (500 if self.kernel.kind == "rbf" else 1e20 ** (1 / self.kernel.degree))
        if in_range and 1e-12 < self.kernel.gamma < 1e12:
            return left.astype(np.float32), right.astype(np.float32)
        return left, right

    def block(self, rows: Indices | slice, columns: Indices | slice, rough: bool = False) -> Array:
        """These entries. `rough` allows single precision, and needs A and B to be the same."""
        left, right = self._single if rough else (self._left, self._right)
        return self._evaluate(taken(left, rows), self._transposed(taken(right, columns)))

    def fill(self, rows: Indices, columns: Indices | slice, out: Array) -> Array:
        """`block` written into `out`, with the columns shared among threads."""
        left, right = taken(self._left, rows), taken(self._right, columns)

        def part(tile: slice) -> None:
            out[:, tile] = self._evaluate(left, self._transposed(right[tile]))

        in_parallel(part, tiles(out.shape[1], _TILE_COLUMNS), 0 if callable(self.kernel.kind) else 3 * out.size)
        return out

    def apply(self, rows: Indices | slice, columns: Indices | slice, coefficients: Array, rough: bool = False) -> Array:
        """`block(rows, columns) @ coefficients`, a tile at a time."""
        left, right = self._single if rough else (self._left, self._right)
        if self.kernel.kind == "precomputed":
            spread = np.zeros((self._values.shape[1], coefficients.shape[1] if coefficients.ndim > 1 else 1))
            spread[right[columns]] = dense(coefficients).reshape(-1, spread.shape[1])
            return (self._values @ spread)[rows].reshape(-1, *coefficients.shape[1:])
        if self.kernel.kind == "linear":
            weights = right[columns].T @ coefficients
            return (left @ weights)[rows] if _count(rows, left) > left.shape[0] / 4 else left[rows] @ weights
        left, right = taken(left, rows), taken(right, columns)
        single = left.dtype == np.float32 and rough
        coefficients = coefficients.astype(np.float32) if single else coefficients
        # Wide or sparse rows and users' functions have a cost per call, which larger tiles spread out.
        light = self.kernel.kind in ("poly", "rbf") and not sparse.issparse(left) and left.shape[1] <= 128
        width = min(right.shape[0], _TILE_COLUMNS if light else 4 * _TILE_COLUMNS)
        height = _TILE_ENTRIES * (1 if light else 20) // width
        parts = [(self._transposed(right[tile]), coefficients[tile]) for tile in tiles(right.shape[0], width)]
        result = np.zeros((left.shape[0], *coefficients.shape[1:]))

        def fill(tile: slice) -> None:
            for right_part, coefficient_part in parts:
                result[tile] += self._evaluate(left[tile], right_part) @ coefficient_part

        # A user's function may not be safe to call from several threads.
        work = 0 if callable(self.kernel.kind) else left.shape[0] * right.shape[0]
        in_parallel(fill, tiles(left.shape[0], height), work)
        return result

    def _transposed(self, right: Matrix) -> Matrix:
        if self.kernel.kind == "precomputed" or callable(self.kernel.kind):
            return right
        return (
            right.T.tocsr()
            if sparse.issparse(right)
            else np.ascontiguousarray(right.T)
            if right.shape[1] < 32
            else right.T
        )

    def _evaluate(self, left: Matrix, right: Matrix) -> Array:
        kind = self.kernel.kind
        if callable(kind):
            return _checked(kind(left, right), (left.shape[0], right.shape[0]))
        if kind == "precomputed":
            return self._values[np.ix_(left, right)]
        products = dense(left @ right)
        if kind == "rbf":
            return np.exp(products, out=products)
        return _power(products, self.kernel.degree) if kind == "poly" else products


def _count(rows: Indices | slice, matrix: Matrix) -> int:
    return matrix.shape[0] if isinstance(rows, slice) else len(rows)


def _checked(values: Matrix, shape: tuple[int, int]) -> Array:
    values = np.asarray(dense(values), dtype=float)
    if values.shape != shape or not np.isfinite(values).all():
        raise ValueError(
            f"The kernel function must return a finite matrix of shape {shape}, with a row for each row of its first "
            f"argument and a column for each row of its second; it returned shape {values.shape}."
        )
    return values


def _extended(X: Matrix, *columns: Array | float) -> Matrix:
    extra = np.column_stack([np.broadcast_to(column, X.shape[0]) for column in columns])
    return sparse.hstack([X, sparse.csr_array(extra)], format="csr") if sparse.issparse(X) else np.hstack([X, extra])


def _power(base: Array, degree: int) -> Array:
    """An integer power by repeated squaring, which is many times faster than `**`. May overwrite `base`."""
    if degree == 1:
        return base
    if degree % 2 == 0:
        return _power(np.multiply(base, base, out=base), degree // 2)
    return np.multiply(base, _power(base * base, degree // 2), out=base)
