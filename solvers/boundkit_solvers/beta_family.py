"""What Takeda's two beta-SVMs share. Each seeks the least CVaR over weights of a given norm, convex or not."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from .arrays import Array, Matrix
from .duplicates import Merged
from .kernels import Kernel
from .principal import Principal
from .problem import HingeProblem
from .solution import Solution
from .sphere_solution import SpherePoint, SphereSolution


class BetaFamily:
    """One data set, solved for any number of settings. Each solve starts from the one before."""

    _remedy = ""

    def __init__(self, problem: HingeProblem, X: Matrix, kernel: Kernel) -> None:
        self._merged = Merged(problem, X, kernel)
        self._space = self._merged.space
        self._weight = self._merged.problem.weight[: self._space.n_points]
        self._y = self._merged.problem.target[: self._space.n_points]
        self._previous: Solution | None = None
        self._previous_direction: list[Array] = []

    @cached_property
    def _principal(self) -> Principal:
        return self._space.principal("The nonconvex range, or its exact limit,", self._remedy)

    def _scaled_to_sphere(
        self, problem: HingeProblem, solution: Solution, C: float, radius: float, tol: float
    ) -> SphereSolution:
        """The answer to `problem.scaled(C)`, stretched to the radius and judged as the constrained problem's."""
        stretch, multipliers = radius / solution.norm, solution.multipliers / C
        implied_norm, stationarity, weights = solution.norm / C, 0.0, solution.weights
        if weights is not None:
            implied = self._space.explicit.combine(solution.coefficients) / C
            implied_norm = float(np.linalg.norm(implied))
            stationarity = float(np.linalg.norm(implied - weights * (implied @ weights) / solution.norm**2))
            weights = weights * stretch
        elif solution.expansion is not None:
            implied_norm = abs(float(solution.coefficients @ self._space.apply(solution.coefficients))) ** 0.5 / C
            stationarity = (2 * solution.duality_gap) ** 0.5 / C
        lower_bound = float((problem.sign * multipliers) @ problem.target) - radius * implied_norm
        point = SpherePoint(radius, weights, solution.scores * stretch, multipliers, stationarity, solution.engine)
        judged = point.judge(problem, lower_bound, True, tol)
        expansion = None if solution.expansion is None else solution.expansion * stretch
        return replace(judged, coefficients=solution.coefficients * stretch, expansion=expansion)

    def _require_directions(self) -> None:
        if self._principal.rank == 0:
            raise ValueError("Every row has the same features, so no weights of the required norm tell them apart.")
