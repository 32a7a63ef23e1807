"""A hinge problem on explicit features, as one matrix whose columns are the features and then the offsets."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from .arrays import Array, Indices
from .features import Features
from .problem import HingeProblem


POWER = 1.25
ADD = 0.3


class Design:
    def __init__(self, problem: HingeProblem, features: Features) -> None:
        self.problem, self.features = problem, features
        self.dimension, self.n_offsets = features.dimension, len(problem.totals)
        self.size = self.dimension + self.n_offsets
        self.penalty = np.repeat([problem.penalty, 0.0], [self.dimension, self.n_offsets])
        self.linear = np.concatenate([np.zeros(self.dimension), problem.totals])
        self._offset_columns = (problem.group == np.arange(self.n_offsets)[:, None]).astype(float)

    @cached_property
    def row_norms(self) -> Array:
        """The length of each row, with the offset scaled like a typical feature."""
        squared = self.features.squared_norms
        return self.problem.spread(np.sqrt(squared + (np.median(squared[:: len(squared) // 200 + 1]) * ADD or squared.mean() or 1.0)))

    @cached_property
    def reach(self) -> Array:
        """How much faster than a typical row each row's residual moves. Distances from the margin are in these units."""
        return (self.row_norms / np.exp(np.log(self.row_norms[::7]).mean())) ** POWER

    def apply(self, z: Array) -> Array:
        return (
            self.problem.spread(self.features.scores(z[: self.dimension])) + z[self.dimension :] @ self._offset_columns
        )

    def combine(self, per_row: Array) -> Array:
        return np.concatenate([self.features.combine(self.problem.gather(per_row)), self._offset_columns @ per_row])

    def rows(self, rows: Indices, factors: Array, dtype: type = np.float64) -> Array:
        """These rows, each times its factor."""
        columns: Array = np.empty((self.size, len(rows)), dtype)
        values = self.features.rows(rows % self.problem.n_points).T
        np.multiply(values, factors, out=columns[: self.dimension], casting="same_kind")
        columns[self.dimension :] = self._offset_columns[:, rows] * factors
        return columns.T

    def sample(self, stride: int) -> Design:
        points, problem = self.problem.sample(stride)
        return Design(problem, self.features.take(points))
