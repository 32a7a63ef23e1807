"""`solve`: the choice between the two engines, and the fallback from one to the other."""

from dataclasses import dataclass, replace

import numpy as np

from .arrays import Array, Matrix
from .duplicates import Merged
from .features import MatrixFeatures
from .kernels import Kernel
from .newton import newton_work, solve_newton
from .problem import HingeProblem
from .smo import Smo
from .solution import Solution, SolverStatus, assess, negligible_objective
from .space import LARGEST_DIMENSION, Space


@dataclass(frozen=True, eq=False)
class WarmStart:
    """What the answer to a similar problem suggests: multipliers as shares of their weights, and explicit weights."""

    shares: Array
    weights: Array | None


def solve(problem: HingeProblem, X: Matrix, kernel: Kernel, tol: float = 1e-6) -> Solution:
    """Solve to a relative duality gap of `tol`. Look at the status: every solve has a step limit."""
    merged = Merged(problem, X, kernel)
    return merged.restore(solve_in(merged.space, merged.problem, tol))


def solve_in(space: Space, problem: HingeProblem, tol: float, start: WarmStart | None = None) -> Solution:
    """Solve on prepared points, starting from the solution of a similar problem if there is one."""
    floor = negligible_objective(problem, np.abs(space.diagonal))
    # Explicit polynomial features leave the constant to the offset, so they need one.
    explicit = space.is_explicit and (len(problem.totals) > 0 or space.kernel.kind == "linear")
    rank = min(space.dimension, space.n_points, LARGEST_DIMENSION)
    newton_cost = newton_work(problem.n_rows, rank)
    smo_work = _smo_work(problem.n_rows)
    weights = None if start is None else start.weights
    if explicit and (newton_cost < 2 * smo_work or weights is not None):
        return solve_newton(problem, space.explicit, tol, weights)

    smo = Smo(problem, space.gram, floor, None if start is None else start.shares * problem.weight)
    solution = smo.run(tol, newton_cost if explicit else max(newton_cost, 10 * smo_work))
    if space.is_indefinite:
        return replace(solution, status=SolverStatus.INDEFINITE)
    if solution.status is not SolverStatus.STEP_LIMIT:
        return solution
    if explicit:
        return solve_newton(problem, space.explicit, tol)
    factor = space.factor(1e-14)
    if factor is None:
        return smo.run(tol, 10 * smo.work)
    factored = solve_newton(problem, MatrixFeatures(factor.features), tol / 4)
    if factored.status is SolverStatus.DEGENERATE:
        return replace(factored, weights=None)
    scores = space.gram.apply(slice(None), slice(None), factored.coefficients)
    finished = assess(problem, factored.multipliers, scores, floor, tol, "newton")
    return finished if finished.duality_gap < solution.duality_gap else solution


def _smo_work(n_rows: int) -> float:
    """The cost of the SMO engine on an easy problem."""
    return 1e6 + n_rows * (n_rows + 1500.0)
