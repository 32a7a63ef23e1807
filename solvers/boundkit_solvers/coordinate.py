"""Dual coordinate descent (Hsieh et al., 2008), with the offsets' equalities met by an augmented Lagrangian.

It solves wide sparse linear problems, and gives SMO a start on dense features. Importing this module loads numba.
"""

from typing import Any

import numpy as np

from .arrays import Array, tiles
from .features import Features, MatrixFeatures
from .problem import HingeProblem
from .solution import Solution, SolverStatus, assess_explicit
from .sweeps import VALUE, sweep
from .threads import in_parallel

_CYCLE_LIMIT = 12
_SPARSE_SWEEPS = 40  # in a cycle; as rows are set aside, the rest get more
_ROUGH_GAP = 3e-3
_DENSE_SWEEPS = 40
_TILE_ENTRIES = 2**16


class _Descent:
    def __init__(self, problem: HingeProblem, matrix: Any, squared_norms: Array, values: Array, weights: Array) -> None:
        self.problem, self.matrix, self.weights = problem, matrix, weights
        self.stiffness = 0.03 * (float(squared_norms.mean()) or 1.0) * bool(len(problem.totals))
        curvature = np.maximum(problem.spread(squared_norms) + self.stiffness, 1e-300)
        self.records = np.column_stack([problem.target, *problem.signed_bounds, curvature, values])
        self.balance = np.bincount(problem.group, values) - (problem.totals if len(problem.totals) else 0)
        self.offsets, self.linear = np.zeros(len(self.balance)), float(values @ problem.target)
        self.n_sweeps = 0

    @property
    def multipliers(self) -> Array:
        return self.problem.sign * self.records[:, VALUE]

    def run(self, aim: float, most_sweeps: float) -> bool:
        """Whether the rows not set aside reach this relative gap, within the cost of so many full sweeps."""
        problem = self.problem
        order, bar, visits = np.arange(problem.n_rows), np.inf, 0
        while visits < most_sweeps * problem.n_rows:
            self.offsets += self.stiffness * self.balance
            self.n_sweeps += 1
            visits += len(order) + 100
            n_kept, bar, gap, rise = sweep(
                self.matrix, problem.n_points, self.records, problem.group, order, bar / 4, self.stiffness,
                self.weights, self.offsets, self.balance, self.n_sweeps,
            )  # fmt: skip
            order, self.linear = order[:n_kept], self.linear + rise
            objective = abs(self.linear - float(self.weights @ self.weights) / 2)
            if gap <= aim * objective:
                return True
        return False


def solve_by_coordinates(problem: HingeProblem, features: MatrixFeatures, tol: float, shares: Array | None) -> Solution:
    X, values = features.values, _values(problem, shares)
    weights = features.combine(problem.gather(values))
    descent = _Descent(problem, (X.indptr, X.indices, X.data), features.squared_norms, values, weights)
    for cycle in range(_CYCLE_LIMIT):
        descent.run(tol / 2 ** (cycle + 1), _SPARSE_SWEEPS)
        solution = assess_explicit(problem, features, weights.copy(), descent.multipliers, tol, "coordinate")
        if solution.status is not SolverStatus.STEP_LIMIT:
            break
    return solution


def rough_shares(problem: HingeProblem, features: Features, tol: float, shares: Array | None) -> Array | None:
    """Multipliers near the optimum, as shares of their weights, from the expansion in single precision."""
    matrix = np.empty((problem.n_points, features.dimension), np.float32)

    def expand(tile: slice) -> None:
        points = np.arange(tile.start, tile.stop)
        columns = np.empty((features.dimension, len(points)), np.float32)
        features.fill(points, np.ones(len(points)), columns)
        matrix[tile] = columns.T

    in_parallel(expand, tiles(problem.n_points, 16 * (_TILE_ENTRIES // (32 * features.dimension) * 2 + 7)), matrix.size)
    values = _values(problem, shares)
    weights = (
        problem.gather(values).astype(np.float32) @ matrix if values.any() else np.zeros(features.dimension, np.float32)
    )
    descent = _Descent(problem, matrix, features.squared_norms, values, weights)
    return descent.multipliers / problem.weight if descent.run(max(tol / 4, _ROUGH_GAP), _DENSE_SWEEPS) else None


def _values(problem: HingeProblem, shares: Array | None) -> Array:
    return np.zeros(problem.n_rows) if shares is None else problem.sign * shares * problem.weight
