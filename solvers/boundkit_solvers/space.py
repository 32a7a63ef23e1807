"""Points and their kernel, with the forms that the engines need built on first use."""

from functools import cached_property

import numpy as np
from scipy import sparse

from .arrays import MEMORY_LIMIT, Array, Matrix, TooLargeError, require_fit
from .cached_gram import CachedGram, WholeGram
from .factor import GramFactor, factor_gram
from .feature_gram import FeatureGram
from .features import Features, MatrixFeatures, fastest_form
from .gram import EVERY, Entries, Gram
from .kernels import Kernel
from .principal import Principal

LARGEST_DIMENSION = 6000  # of a Newton system
_COMPILED_FROM = 4000  # points
_WHOLE_BELOW = 400  # points
_EXPANDED_BELOW = 150_000  # entries, which then stay in cache
_WIDE = 80  # columns from which kernel entries are worth keeping


class Space:
    def __init__(self, X: Matrix, kernel: Kernel) -> None:
        self.X, self.kernel, self.n_points = fastest_form(X), kernel, X.shape[0]
        self.dimension = kernel.dimension(X.shape[1])
        self.is_compiled = self.n_points >= _COMPILED_FROM
        self._factors: dict[float, tuple[GramFactor | None, int]] = {}

    @property
    def is_explicit(self) -> bool:
        """Whether the kernel's own features are the smaller way to describe the points."""
        return self.dimension <= min(max(self.n_points, 100), LARGEST_DIMENSION)

    @cached_property
    def explicit(self) -> Features:
        features = self.kernel.explicit(self.X)
        if self.n_points * self.dimension > _EXPANDED_BELOW:
            return features
        return MatrixFeatures(np.ascontiguousarray(features.matrix()))

    @cached_property
    def gram(self) -> Gram:
        return Gram(self.kernel, self.X, self.kernel.references(self.X), self.is_compiled)

    @cached_property
    def working_gram(self) -> Entries:
        """The Gram matrix in the form best suited to reading the same rows many times."""
        kind = self.kernel.kind
        if kind == "precomputed":
            return WholeGram(np.ascontiguousarray(self.X))
        if self.n_points < _WHOLE_BELOW:
            return WholeGram(self.gram.block(EVERY, EVERY))
        width = np.inf if callable(kind) or sparse.issparse(self.X) else self.X.shape[1]
        if self.dimension <= 2 * LARGEST_DIMENSION and (width < 2 * _WIDE or self.dimension < self.n_points / 2):
            return FeatureGram(self.gram, self.explicit, self.kernel.constant)
        if self.gram.is_fused or (width < _WIDE and not self.gram.is_mended):
            return self.gram
        return CachedGram(self.gram, self.n_points, dear=width > 3 * _WIDE)

    @cached_property
    def diagonal(self) -> Array:
        with np.errstate(over="ignore"):
            is_linear = self.kernel.kind == "linear"
            diagonal = self.explicit.squared_norms if is_linear else self.kernel.diagonal(self.X)
        if not np.abs(diagonal).max() < 1e100:
            raise ValueError(
                f"The kernel reaches {diagonal.max():.3g} on these rows, which is too large to solve with. "
                "Standardise the features, or lower gamma or the degree."
            )
        return diagonal

    @cached_property
    def is_indefinite(self) -> bool:
        """Whether a sample of a user's own kernel shows that it is no inner product."""
        if not (self.kernel.kind == "precomputed" or callable(self.kernel.kind)):
            return False
        points = np.arange(0, self.n_points, max(self.n_points // 100, 1))
        block = self.gram.block(points, points)
        allowance = 1e-6 * np.abs(block.diagonal()).sum()
        return bool(np.abs(block - block.T).max() > allowance or np.linalg.eigvalsh(block)[0] < -allowance)

    def apply(self, coefficients: Array) -> Array:
        """The Gram matrix times the coefficients."""
        used = np.flatnonzero(coefficients)
        return self.gram.apply(slice(None), used, coefficients[used]) if len(used) else np.zeros(self.n_points)

    @property
    def rank_limit(self) -> int:
        """The most columns in a factor, which is copied a few times and never approaches n x n for large n."""
        return min(LARGEST_DIMENSION, MEMORY_LIMIT // (64 * self.n_points))

    def factor(self, cutoff: float, rank_limit: int) -> GramFactor | None:
        """The factored Gram matrix, or None if its rank is above the limit."""
        factor, tried = self._factors.get(cutoff, (None, -1))
        if factor is None and rank_limit > tried:
            factor = factor_gram(self.gram, self.diagonal, cutoff, rank_limit)
            self._factors[cutoff] = factor, rank_limit
        return factor

    def principal(self, purpose: str, remedy: str) -> Principal:
        """Principal coordinates, from the explicit features or else from the factored Gram matrix."""
        if self.is_explicit:
            require_fit(self.n_points, 3 * int(self.dimension), purpose, remedy)
            return Principal(self.explicit)
        # Directions weaker than this cannot be evaluated reliably through the kernel.
        factor = self.factor(1e-10, self.rank_limit)
        if factor is None:
            raise TooLargeError(
                f"{purpose} needs the factored kernel matrix, and on these {self.n_points:,} distinct rows its rank "
                f"is above the limit of {self.rank_limit:,}. {remedy}"
            )
        return Principal(MatrixFeatures(factor.features), factor)
