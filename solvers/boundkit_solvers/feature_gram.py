"""A kernel matrix whose products go through the explicit features, where that is less work."""

import numpy as np

from .arrays import Array, Indices
from .features import Features
from .gram import Gram

_CALL_WORK = 3e4


class FeatureGram:
    def __init__(self, gram: Gram, features: Features, constant: float) -> None:
        """`constant` is the part of the kernel that the features leave out."""
        self._gram, self._features, self._constant = gram, features, constant
        self.most_work = _CALL_WORK + 2 * features.work

    def square(self, points: Indices, rough: bool = False) -> Array:
        return self._gram.square(points, rough)

    def apply(self, rows: Indices | slice, columns: Indices, coefficients: Array, rough: bool = False) -> Array:
        features, n_points = self._features, self._features.n_points
        n_rows = n_points if isinstance(rows, slice) else len(rows)
        # Taking some of the points costs about as much as a product with them.
        passes = min(2 * n_rows / n_points, 1) + min(2 * len(columns) / n_points, 1)
        if _CALL_WORK + passes * features.work > self._gram.work(n_rows * len(columns)) * (1 if rough else 2):
            return self._gram.apply(rows, columns, coefficients, rough)
        if 2 * len(columns) > n_points:
            weights = features.combine(np.bincount(columns, coefficients, n_points))
        else:
            weights = features.take(columns).combine(coefficients)
        if isinstance(rows, slice) or 2 * n_rows > n_points:
            scores = features.scores(weights)[rows]
        else:
            scores = features.take(rows).scores(weights)
        return scores + self._constant * coefficients.sum()
