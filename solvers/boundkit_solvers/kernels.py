"""Kernels, and their explicit features where they have them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import comb

import numpy as np

from .arrays import Array, Matrix, require_fit, tiles
from .features import Features, MatrixFeatures, PolynomialFeatures, dense, fastest_form, squared_norms
from .gram import EVERY, Gram, power
from .monomials import count_monomials, monomial_table
from .threads import own_threads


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

    @property
    def constant(self) -> float:
        """The part of the kernel that comes from the constant feature."""
        return self.coef0**self.degree if self.kind == "poly" else 0.0

    def explicit(self, X: Matrix) -> Features:
        """The explicit features of X. A constant feature is left out, since an offset does its work for free."""
        if self.kind == "linear":
            return MatrixFeatures(X)
        scale = self._scale(X.shape[1])
        if self.degree == 1:
            return MatrixFeatures(X * scale[0])
        return PolynomialFeatures(dense(X), self.degree, scale, np.maximum(self.diagonal(X) - self.constant, 0))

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
        return Gram(self, A, B).block(EVERY, EVERY)

    @own_threads()
    def apply(self, A: Matrix, B: Matrix, coefficients: Array) -> Array:
        """`matrix(A, B) @ coefficients`, without forming the matrix."""
        if not B.shape[0]:
            return np.zeros((A.shape[0], *coefficients.shape[1:]))
        if self.kind != "precomputed":
            A, B = fastest_form(A), fastest_form(B)
        return Gram(self, A, B).apply(EVERY, EVERY, coefficients)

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
        return norms if self.kind == "linear" else power(self.gamma * norms + self.coef0, self.degree)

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
