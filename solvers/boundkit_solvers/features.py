"""Explicit features of a fixed set of points, seen only through the products that a solver needs."""

from __future__ import annotations

from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import sparse

from .arrays import Array, Indices, Matrix, taken, tiles
from .monomials import count_monomials, monomial_table, monomials
from .threads import in_parallel

_TILE_ENTRIES = 2**16
_KEPT_ENTRIES = 2**27


class Features(Protocol):
    """A matrix with a row for each point, which need not exist in memory."""

    n_points: int
    dimension: int
    work: float  # of one product with the whole matrix, in the time of one kernel entry

    def scores(self, weights: Array) -> Array:
        """The matrix times `weights`."""

    def combine(self, coefficients: Array) -> Array:
        """The sum of the rows, each times its coefficient."""

    def matrix(self) -> Array:
        """The whole matrix, dense."""

    def single(self) -> Array:
        """The whole matrix in float32, row by row."""

    def fill(self, points: Indices, factors: Array, columns: Array) -> None:
        """Write these rows, each times its factor, into the columns of `columns`."""

    def take(self, points: Indices) -> Features:
        """The features of these points."""

    @property
    def squared_norms(self) -> Array:
        """The squared length of each row."""


def squared_norms(X: Matrix) -> Array:
    if not sparse.issparse(X):
        return np.einsum("ij,ij->i", X, X)
    squares = sparse.csr_array((X.data**2, X.indices, X.indptr), X.shape) if X.has_canonical_format else X.multiply(X)
    return squares @ np.ones(X.shape[1])


def dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def fastest_form(X: Matrix) -> Matrix:
    """X made dense if it is small, or so full that BLAS beats sparse products."""
    return X.toarray() if sparse.issparse(X) and X.shape[0] * X.shape[1] <= max(30 * X.nnz, 10**6) else X


class MatrixFeatures:
    """Features that are given as a dense or sparse matrix."""

    def __init__(self, matrix: Matrix) -> None:
        self.values = matrix
        self.n_points, self.dimension = matrix.shape
        self.work = matrix.size / 3

    def scores(self, weights: Array) -> Array:
        return self.values @ weights

    def combine(self, coefficients: Array) -> Array:
        return self.values.T @ coefficients

    def matrix(self) -> Array:
        return dense(self.values)

    def single(self) -> Array:
        return np.ascontiguousarray(self.matrix(), np.float32)

    def fill(self, points: Indices, factors: Array, columns: Array) -> None:
        np.multiply(dense(taken(self.values, points)).T, factors, out=columns, casting="same_kind")

    def take(self, points: Indices) -> MatrixFeatures:
        return MatrixFeatures(taken(self.values, points))

    @cached_property
    def squared_norms(self) -> Array:
        return squared_norms(self.values)


class PolynomialFeatures:
    """The last len(scale) monomials of at most `degree`, each times its scale.

    A polynomial is a bilinear form in the monomials of half its degree. So products with the whole expansion are
    small matrix multiplications, and only the rows that a solver asks for are ever expanded in full.
    """

    def __init__(self, X: Array, degree: int, scale: Array, squared_norms: Array) -> None:
        self.X, self.degree, self.scale, self.squared_norms = X, degree, scale, squared_norms
        self.n_points, self.dimension = len(X), len(scale)
        table = monomial_table(X.shape[1], degree)
        self._cells = table.smaller_factor[-self.dimension :], table.larger_factor[-self.dimension :]
        # In these units the monomials are about as large as the features, and so fit single precision when those do.
        self._unit = 2.0 ** np.round(np.log2(scale[-1]) / degree)
        self._unit_scale = scale / self._unit ** table.degree[-self.dimension :]
        self._form_shape = count_monomials(X.shape[1], degree // 2), count_monomials(X.shape[1], (degree + 1) // 2)
        self._tiles = tiles(len(X), max(256, _TILE_ENTRIES // self._form_shape[1]))
        self.work = len(X) * self._form_shape[1] * (1 + self._form_shape[0] / 20)
        self._kept: dict[int, Array] = {}

    def scores(self, weights: Array) -> Array:
        form = np.zeros(self._form_shape)
        form[self._cells] = weights * self.scale

        def part(tile: slice) -> Array:
            halves = self._halves(tile)
            return np.einsum("ij,ij->j", form @ halves, halves[: len(form)])

        return np.concatenate(in_parallel(part, self._tiles, self.work))

    def combine(self, coefficients: Array) -> Array:
        def part(tile: slice) -> Array:
            halves = self._halves(tile)
            return ((halves[: self._form_shape[0]] * coefficients[tile]) @ halves.T)[self._cells]

        return sum(in_parallel(part, self._tiles, self.work)) * self.scale

    def matrix(self) -> Array:
        values = monomials(np.ascontiguousarray(self.X.T), self.degree)[-self.dimension :]
        values *= self.scale[:, None]
        return values.T

    def single(self) -> Array:
        matrix = np.empty((self.n_points, self.dimension), np.float32)

        def part(tile: slice) -> None:
            points = np.arange(tile.start, tile.stop)
            columns = np.empty((self.dimension, len(points)), np.float32)
            self.fill(points, np.ones(len(points)), columns)
            matrix[tile] = columns.T

        # With an odd number of cache lines to a row, the transposition spreads over the whole cache.
        in_parallel(part, tiles(self.n_points, 16 * (_TILE_ENTRIES // 8 // self.dimension | 1)), matrix.size)
        return matrix

    def fill(self, points: Indices, factors: Array, columns: Array) -> None:
        variables = np.ascontiguousarray(taken(self.X, points).T * self._unit, dtype=columns.dtype)
        values = monomials(variables, self.degree, factors)[-self.dimension :]
        np.multiply(values, self._unit_scale.astype(columns.dtype)[:, None], out=columns)

    def take(self, points: Indices) -> PolynomialFeatures:
        return PolynomialFeatures(taken(self.X, points), self.degree, self.scale, self.squared_norms[points])

    def _halves(self, tile: slice) -> Array:
        """The monomials of up to half the degree, kept for as many tiles as memory allows."""
        halves = self._kept.get(tile.start)
        if halves is None:
            halves = monomials(np.ascontiguousarray(self.X[tile].T), (self.degree + 1) // 2)
            if tile.stop * len(halves) <= _KEPT_ENTRIES:
                self._kept[tile.start] = halves
        return halves
