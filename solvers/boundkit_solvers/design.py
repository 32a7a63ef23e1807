"""A hinge problem on explicit features, as one matrix whose columns are the features and then the offsets."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from .arrays import Array, Indices
from .features import Features
from .problem import HingeProblem


class Design:
    def __init__(self, problem: HingeProblem, features: Features, typical: float | None = None) -> None:
        self.problem, self.features = problem, features
        self.dimension, self.n_offsets = features.dimension, len(problem.totals)
        self.size = self.dimension + self.n_offsets
        self.penalty = np.repeat([problem.penalty, 0.0], [self.dimension, self.n_offsets])
        self.linear = np.concatenate([np.zeros(self.dimension), problem.totals])
        self._offset_columns = (problem.group == np.arange(self.n_offsets)[:, None]).astype(float)
        squared = features.squared_norms
        some = np.sort(squared[:: len(squared) // 200 + 1])
        self._typical = typical or float(some[len(some) // 2] or squared.mean() or 1.0)

    @cached_property
    def size_of_rows(self) -> Array:
        """Each row's squared length, 1 for a typical row. The offset counts as a part of a typical length."""
        return self.problem.spread(self.features.squared_norms * (0.75 / self._typical) + 0.25)

    @cached_property
    def reach(self) -> Array:
        """How fast each row's residual moves, 1 for a typical row. Distances from the margin are in these units.

        Long rows tend to point in rare directions, where the weights are least certain, so this outgrows the length.
        """
        return self.size_of_rows**0.625

    def apply(self, z: Array) -> Array:
        return self.problem.spread(self.features.scores(z[: self.dimension])) + self.problem.offset_of_rows(
            z[self.dimension :]
        )

    def combine(self, per_row: Array) -> Array:
        return np.concatenate([self.features.combine(self.problem.gather(per_row)), self._offset_columns @ per_row])

    def rows(self, rows: Indices, factors: Array, dtype: type = np.float64) -> Array:
        """These rows, each times its factor."""
        columns: Array = np.empty((self.size, len(rows)), dtype)
        self.features.fill(rows % self.problem.n_points, factors, columns[: self.dimension])
        columns[self.dimension :] = self._offset_columns[:, rows] * factors
        return columns.T

    def part(self, points: Indices, problem: HingeProblem) -> Design:
        """The design of a problem on these points, with distances in the same units."""
        return Design(problem, self.features.take(points), self._typical)
