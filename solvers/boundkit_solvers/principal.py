"""Principal coordinates of the centred features, for problems in which no penalty keeps w in their span."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array, tiles
from .factor import GramFactor
from .features import Features, MatrixFeatures
from .solution import Answer


class Principal:
    """`values` holds the points in an orthonormal basis of the span of their centred features.

    Leaving out the other directions matters: along one of them every point has the same score, the offset cancels it,
    and a unit w would reach a CVaR of 0 while classifying nothing.
    """

    def __init__(self, features: Features, factor: GramFactor | None = None, cutoff: float = 1e-11) -> None:
        self._factor = factor
        centred = features.matrix()
        self._mean = centred.mean(axis=0)
        centred = centred - self._mean
        constant = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred)) <= 1e-13 * np.abs(self._mean)
        centred[:, constant] = 0
        triangle: Any = np.zeros((0, features.dimension))
        for tile in tiles(len(centred), max(4096, 4 * features.dimension)):
            triangle = np.linalg.qr(np.vstack([triangle, centred[tile]]), mode="r")
        span = _row_space(triangle, cutoff)
        self.basis = span @ np.linalg.svd(triangle @ span, full_matrices=False)[2].T if span.size else span
        self.values = centred @ self.basis
        self.spread = np.sqrt(np.einsum("ij,ij->j", self.values, self.values) / len(centred))
        self.rank = len(self.spread)

    @cached_property
    def features(self) -> MatrixFeatures:
        return MatrixFeatures(self.values)

    @cached_property
    def whitened(self) -> Array:
        """The coordinates scaled to variance 1. Weights on these are the true weights times `spread`."""
        return self.values / self.spread

    def lift(self, solution: Answer, extra_weights: Array | None = None) -> Answer:
        """A solution in these coordinates, restated for the original features or kernel."""
        weights = self.basis @ solution.weights + (0 if extra_weights is None else extra_weights)
        shift = self._mean @ weights
        moved = replace(solution, weights=weights, scores=solution.scores + shift, offsets=solution.offsets - shift)
        return (
            moved
            if self._factor is None
            else replace(moved, weights=None, expansion=self._factor.coefficients(weights))
        )


def _row_space(triangle: Array, cutoff: float) -> Array:
    """An orthonormal basis of the rows' span, with the rank judged whatever the units of the columns."""
    lengths = np.linalg.norm(triangle, axis=0)
    if not lengths.any():
        return np.zeros((len(lengths), 0))
    _, singular, directions = np.linalg.svd(triangle / np.where(lengths > 0, lengths, 1), full_matrices=False)
    rank = int((singular > cutoff * singular[0]).sum())
    return np.eye(rank) if rank == len(lengths) else np.linalg.qr((directions[:rank] * lengths).T)[0]
