"""A kernel's matrix, computed on demand in cache-sized tiles."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Protocol

import numpy as np
from scipy import sparse

from .arrays import Array, Indices, Matrix, extended, taken, tiles
from .features import dense, squared_norms
from .rbf import Exponents, least_exponent, mended_exponents
from .threads import in_parallel

if TYPE_CHECKING:
    from .kernels import Kernel

EVERY = slice(None)
_TILE_ENTRIES = 2**16
_TILE_COLUMNS = 512
_WIDEST_LIGHT = 128
_FUSED_FROM = 4e5  # entries; fewer are not worth compiling for
_LARGEST_FUSED_DEGREE = 7
_FAR = 1000


class Entries(Protocol):
    """What SMO asks of the kernel matrix of a set of points. `rough` allows single precision."""

    most_work: float  # that any `apply` takes

    def square(self, points: Indices, rough: bool = False) -> Array:
        """The kernel among these points."""

    def apply(self, rows: Indices | slice, columns: Indices, coefficients: Array, rough: bool = False) -> Array:
        """These entries, times the coefficients."""


class Gram:
    """The kernel matrix between A and B.

    Rows are extended so that one matrix product gives the argument of the power or the exponential. With `compiled`,
    numba takes it from there. That changes the last bits, so callers decide it from the size of the problem alone.
    """

    most_work = np.inf

    def __init__(self, kernel: Kernel, A: Matrix, B: Matrix, compiled: bool = False) -> None:
        self.kernel, self._values = kernel, A
        self._left, self._right = A, B
        self._far: Callable[[Matrix, Matrix], Array] | None = None
        self._largest_argument = np.inf  # known only for dense rows of a power or an exponential, against themselves
        is_dense = not (sparse.issparse(A) or sparse.issparse(B))
        if kernel.kind == "precomputed":
            self._left = np.arange(A.shape[0])
        elif kernel.kind == "monomials":
            self._left, self._right = kernel.features(A), kernel.features(B)
        elif kernel.kind == "poly":
            self._left, self._right = extended(A, kernel.gamma, kernel.coef0), extended(B, 1.0, 1.0)
            if is_dense and A is B:
                self._largest_argument = kernel.gamma * squared_norms(A).max() + kernel.coef0
        elif kernel.kind == "rbf":
            form = Exponents(kernel.gamma, A, B, B.mean(axis=0) if is_dense else None)
            sizes = form.left_sizes.max(initial=0), form.right_sizes.max(initial=0)
            self._widest_exponent = float(np.sqrt(sizes).sum() ** 2)
            # Up to this size, a product loses no more digits than a sum over the rows does.
            if min(sizes) > (limit := _FAR + B.shape[0]):
                self._far = partial(mended_exponents, kernel.gamma, np.median(B, axis=0) if is_dense else None, limit)
            else:
                self._left, self._right = form.left, form.right
                self._largest_argument = sizes[0] if is_dense and A is B else np.inf
        self._degree = kernel.degree if kernel.kind == "poly" else 0
        self.is_fused = (
            compiled
            and self._largest_argument < 1e12
            and self._degree <= _LARGEST_FUSED_DEGREE
            and self._left.shape[1] <= _WIDEST_LIGHT
        )

    @property
    def is_mended(self) -> bool:
        """Whether an RBF's rows lie so far from their centre that a matrix product alone would lose digits."""
        return self._far is not None

    @cached_property
    def _single(self) -> tuple[Matrix, Matrix]:
        """The operands in float32, where that keeps about four digits of every entry, and of their differences."""
        if (
            self._largest_argument < (1e20 ** (1 / self._degree) if self._degree else 500)
            and 1e-12 < self.kernel.gamma < 1e12
            and not self._is_nearly_constant()
        ):
            return self._left.astype(np.float32), self._right.astype(np.float32)
        return self._left, self._right

    def _is_nearly_constant(self) -> bool:
        some = slice(None, None, len(self._left) // 16 + 1)
        sample = self.block(some, some)
        return bool((np.abs(sample - sample.diagonal()) < 2e-3 * sample.diagonal()).mean() > 0.5)

    def block(self, rows: Indices | slice, columns: Indices | slice) -> Array:
        return self._evaluate(taken(self._left, rows), self._transposed(taken(self._right, columns)))

    def square(self, points: Indices, rough: bool = False) -> Array:
        left, right = self._single if rough else (self._left, self._right)
        left, right = taken(left, points), self._transposed(taken(right, points))
        if not (self.is_fused and len(points) ** 2 >= _FUSED_FROM):
            return self._evaluate(left, right)
        from . import fused

        out, unused = np.empty((len(points), len(points)), left.dtype), np.zeros(len(points), left.dtype)

        def part(tile: slice) -> None:
            fused.add(left[tile], right, self._degree, unused, out[tile], np.zeros(tile.stop - tile.start))

        in_parallel(part, tiles(len(points), _TILE_COLUMNS // 8), self.work(out.size))
        return out

    def fill(self, rows: Indices, columns: Indices | slice, out: Array) -> Array:
        """`block` written into `out`, with the columns shared among threads."""
        left = taken(self._left, rows)

        def part(tile: slice) -> None:
            right = taken(self._right, tile if isinstance(columns, slice) else columns[tile])
            out[:, tile] = self._evaluate(left, self._transposed(right))

        in_parallel(part, tiles(out.shape[1], _TILE_COLUMNS // 2), self.work(out.size))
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
            few = not isinstance(rows, slice) and len(rows) < left.shape[0] / 4
            return left[rows] @ weights if few else (left @ weights)[rows]
        left, right = taken(left, rows), taken(right, columns)
        coefficients = coefficients.astype(np.float32) if rough and left.dtype == np.float32 else coefficients
        result = np.zeros((left.shape[0], *coefficients.shape[1:]))
        # Wide or sparse rows and users' functions have a cost per call, which larger tiles spread out.
        light = self.kernel.kind in ("poly", "rbf") and not sparse.issparse(left) and left.shape[1] <= _WIDEST_LIGHT
        width = min(right.shape[0], _TILE_COLUMNS if light else 4 * _TILE_COLUMNS)
        n_entries = left.shape[0] * right.shape[0]
        is_fused = self.is_fused and n_entries >= _FUSED_FROM
        height = _TILE_ENTRIES * (20 if not light else 4 if is_fused or self._far else 1) // width
        sources = [(self._transposed(right[tile]), coefficients[tile]) for tile in tiles(right.shape[0], width)]
        if is_fused:
            from . import fused

        def add(tile: slice) -> None:
            for right_part, coefficient_part in sources:
                if is_fused:
                    entries = np.empty((height // 8, len(coefficient_part)), left.dtype)
                    fused.add(left[tile], right_part, self._degree, coefficient_part, entries, result[tile])
                else:
                    result[tile] += self._evaluate(left[tile], right_part) @ coefficient_part

        in_parallel(add, tiles(left.shape[0], height), self.work(n_entries))
        return result

    def work(self, n_entries: int) -> float:
        """What threads could share. A user's function may not be safe to call from several."""
        if callable(self.kernel.kind) or self.kernel.kind == "precomputed":
            return 0
        return n_entries * ((0.2 if self.is_fused else 0.8) + self._left.shape[1] / 80)

    def _transposed(self, right: Matrix) -> Matrix:
        if self.kernel.kind == "precomputed" or callable(self.kernel.kind) or self._far:
            return right
        if sparse.issparse(right):
            return right.T.tocsr()
        return np.ascontiguousarray(right.T) if self.is_fused or right.shape[1] < 32 else right.T

    def _evaluate(self, left: Matrix, right: Matrix) -> Array:
        kind = self.kernel.kind
        if callable(kind):
            return _checked(kind(left, right), (left.shape[0], right.shape[0]))
        if kind == "precomputed":
            return self._values[np.ix_(left, right)]
        products = self._far(left, right) if self._far else dense(left @ right)
        if kind == "rbf":
            if -self._widest_exponent < 2 * (least := least_exponent(products.dtype)):
                np.maximum(products, least, out=products)
            return np.exp(products, out=products)
        return power(products, self.kernel.degree) if kind == "poly" else products


def power(base: Array, degree: int) -> Array:
    """An integer power by repeated squaring, which is many times faster than `**`. May overwrite `base`."""
    if degree == 1:
        return base
    if degree % 2 == 0:
        return power(np.multiply(base, base, out=base), degree // 2)
    return np.multiply(base, power(base * base, degree // 2), out=base)


def _checked(values: Matrix, shape: tuple[int, int]) -> Array:
    values = np.asarray(dense(values), dtype=float)
    if values.shape != shape or not np.isfinite(values).all():
        raise ValueError(
            f"The kernel function must return a finite matrix of shape {shape}, with a row for each row of its first "
            f"argument and a column for each row of its second; it returned shape {values.shape}."
        )
    return values
