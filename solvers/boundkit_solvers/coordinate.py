"""Dual coordinate descent (Hsieh et al., 2008), for a linear kernel on many wide, sparse rows.

The offsets' equality constraints are met by an augmented Lagrangian. Importing this module loads numba.
"""

import numba
import numpy as np

from .arrays import Array, Indices, Matrix
from .features import MatrixFeatures
from .problem import HingeProblem
from .solution import Solution, SolverStatus, assess_explicit

_ROUND_LIMIT = 60
_SWEEPS = 6  # of all the rows in a round; as rows are set aside, the rest get more


def solve_by_coordinates(problem: HingeProblem, features: MatrixFeatures, tol: float, shares: Array | None) -> Solution:
    X: Matrix = features.values
    matrix = X.indptr.astype(np.uint64), X.indices.astype(np.uint32), X.data
    lower, upper = problem.signed_bounds
    values = np.zeros(problem.n_rows) if shares is None else problem.sign * shares * problem.weight
    weights, offsets = features.combine(problem.gather(values)), np.zeros(max(len(problem.totals), 1))
    stiffness = 0.1 * (features.squared_norms.mean() or 1.0) * bool(len(problem.totals))
    curvature = np.maximum(problem.spread(features.squared_norms) + stiffness, 1e-300)
    points, random = np.arange(problem.n_rows) % problem.n_points, np.random.default_rng(0)
    active = np.arange(problem.n_rows)
    for _ in range(_ROUND_LIMIT):
        order = random.permutation(active)
        for _ in range(min(_SWEEPS * problem.n_rows // len(active), 5 * _SWEEPS)):
            if len(problem.totals):
                offsets += stiffness * (np.bincount(problem.group, values) - problem.totals)
            random.shuffle(order)
            _sweep(
                *matrix,
                order,
                points,
                problem.group,
                problem.target,
                lower,
                upper,
                curvature,
                stiffness,
                values,
                weights,
                offsets,
            )
        solution = assess_explicit(problem, features, weights.copy(), problem.sign * values, tol, "coordinate")
        if solution.status is not SolverStatus.STEP_LIMIT:
            break
        excess = problem.target - problem.spread(solution.scores) - offsets[problem.group]
        urgency = np.maximum(np.where(values < upper, excess, -np.inf), np.where(values > lower, -excess, -np.inf))
        active = np.flatnonzero(urgency >= -2 * abs(urgency.max()))
    return solution


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _sweep(
    starts: Array, columns: Array, entries: Array, order: Indices, points: Indices, group: Indices, target: Array,
    lower: Array, upper: Array, curvature: Array, stiffness: float, values: Array, weights: Array, offsets: Array,
) -> None:  # fmt: skip
    for row in order:
        start, stop = starts[points[row]], starts[points[row] + 1]
        score = offsets[group[row]]
        for place in range(start, stop):
            score += entries[place] * weights[columns[place]]
        moved = min(max(values[row] + (target[row] - score) / curvature[row], lower[row]), upper[row])
        change = moved - values[row]
        if change != 0:
            values[row] = moved
            offsets[group[row]] += stiffness * change
            for place in range(start, stop):
                weights[columns[place]] += change * entries[place]
