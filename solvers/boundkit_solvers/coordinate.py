"""Dual coordinate descent (Hsieh et al., 2008), with the offsets' equalities met by an augmented Lagrangian.

It solves wide sparse linear problems, and gives SMO a start on dense features. Importing this module loads numba.
"""

from typing import Any

import numpy as np

from .arrays import Array, Matrix
from .features import Features
from .problem import HingeProblem
from .solution import Solution, SolverStatus, assess_explicit
from .sweeps import VALUE, sweep

_CYCLE_LIMIT = 12
_SPARSE_SWEEPS = 40  # in a cycle; as rows are set aside, the rest get more
_ROUGH_GAP = 3e-3
_DENSE_SWEEPS = 40


class _Descent:
    def __init__(self, problem: HingeProblem, matrix: Any, squared_norms: Array, values: Array, weights: Array) -> None:
        self.problem, self.matrix, self.weights = problem, matrix, weights
        # At small C a row hardly moves the scores, and the second term keeps the offsets from crawling.
        stiffness = 0.03 * squared_norms.mean() + 0.002 * problem.target.std() / problem.weight.mean()
        self.stiffness = (float(stiffness) or 1.0) * bool(len(problem.totals))
        curvature = np.maximum(problem.spread(squared_norms) + self.stiffness, 1e-300)
        self.records = np.column_stack([problem.target, *problem.signed_bounds, curvature, values])
        self.balance = np.bincount(problem.group, values) - (problem.totals if len(problem.totals) else 0)
        self.offsets = np.zeros(len(self.balance))
        self.objective = float(values @ problem.target - weights @ weights / 2)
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
            n_kept, bar, gap, gain = sweep(
                self.matrix, problem.n_points, self.records, problem.group, order, bar / 4, self.stiffness,
                self.weights, self.offsets, self.balance, self.n_sweeps,
            )  # fmt: skip
            order, self.objective = order[:n_kept], self.objective + gain
            pull = self.stiffness * np.abs(self.balance)
            bar = max(bar, 10 * pull.max())
            if gap + pull @ np.abs(self.balance) <= aim * abs(self.objective):
                return True
        return False


def solve_by_coordinates(
    problem: HingeProblem, X: Matrix, features: Features, tol: float, shares: Array | None
) -> Solution:
    """`features` are those of the CSR matrix X."""
    values = _values(problem, shares)
    weights = features.combine(problem.gather(values))
    descent = _Descent(problem, (X.indptr, X.indices, X.data), features.squared_norms, values, weights)
    for cycle in range(_CYCLE_LIMIT):
        descent.run(tol / 2 ** (cycle + 1), _SPARSE_SWEEPS)
        solution = assess_explicit(problem, features, weights.copy(), descent.multipliers, tol, "coordinate")
        if solution.status is not SolverStatus.STEP_LIMIT:
            break
        descent.offsets[: len(solution.offsets)] = solution.offsets  # they would crawl across a gap between the rows
    return solution


def rough_shares(problem: HingeProblem, features: Features, tol: float, shares: Array | None) -> Array | None:
    """Multipliers near the optimum, as shares of their weights. None if they would take too many sweeps."""
    matrix, values = features.single(), _values(problem, shares)
    weights = np.zeros(features.dimension) if shares is None else features.combine(problem.gather(values))
    descent = _Descent(problem, matrix, features.squared_norms, values, weights.astype(np.float32))
    return descent.multipliers / problem.weight if descent.run(max(tol / 4, _ROUGH_GAP), _DENSE_SWEEPS) else None


def _values(problem: HingeProblem, shares: Array | None) -> Array:
    return np.zeros(problem.n_rows) if shares is None else problem.sign * shares * problem.weight
