"""The beta-SVR: the nu-SVR of the right norm up to the convex limit, and a search on the sphere beyond it."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from .arrays import Array, Matrix
from .beta_family import BetaFamily
from .dispatch import WarmStart, solve_in
from .kernels import Kernel
from .problem import nu_regression
from .solution import Solution, SolverStatus
from .sphere import Search, SphereSearch
from .sphere_solution import SpherePoint, SphereSolution
from .threads import own_threads
from .unpenalised import shortest_minimiser

_ROOT_STEPS = 60


class BetaRegression(BetaFamily):
    """Minimise the CVaR of |y - <w, phi(x)> - b| over weights of a given norm."""

    _remedy = "Lower weight_norm, use fewer rows, or use a linear or low-degree kernel."

    def __init__(self, X: Matrix, y: Array, weight: Array | float, kernel: Kernel, beta: float) -> None:
        self._level = float(np.median(y))  # targets far from 0 would cost the solvers digits
        super().__init__(nu_regression(y - self._level, weight, 1 - beta), X, kernel)
        self._tail_weight = (1 - beta) * self._weight.sum()
        self._problem = self._merged.problem.scaled(1 / self._tail_weight)  # its loss is the CVaR
        self._previous_C = 0.0

    @property
    def limit(self) -> float:
        """Takeda's C_beta: the least norm at which the CVaR is least. The problem is convex up to it."""
        return self._centre.norm

    @property
    def knows_limit(self) -> bool:
        return "_centre" in vars(self)

    @cached_property
    @own_threads()
    def _centre(self) -> Solution:
        return shortest_minimiser(self._problem, self._principal)

    @own_threads()
    def solve_default(self, tol: float = 1e-6) -> SphereSolution:
        """The answer at the norm that a nu-SVR with C = 1 reaches on targets scaled to variance 1."""
        if self._problem.is_homogeneous:
            return self._restore(self._constant())
        factor = float(np.sqrt(np.cov(self._y, aweights=self._weight, ddof=0))) * self._tail_weight
        # The gap is wanted relative to the CVaR, which near an exact fit is a small part of the objective.
        for inner_tol in (tol / 2, tol * 1e-4):
            solution = solve_in(self._space, self._problem.scaled(factor), inner_tol)
            if solution.status is SolverStatus.DEGENERATE or solution.norm**2 <= 1e-14 * solution.objective:
                return self._restore(self._constant())
            answer = self._scaled_to_sphere(self._problem, solution, factor, solution.norm, tol)
            if answer.converged or not solution.converged:
                break
        return self._restore(answer)

    @own_threads()
    def solve(self, weight_norm: float, search: Search, tol: float = 1e-6) -> SphereSolution:
        answer = None
        if not (self._space.is_explicit or self.knows_limit) or weight_norm < self.limit * (1 - 1e-9):
            answer = self._find_penalty(weight_norm, tol)
        return self._restore(answer or self._search(weight_norm, search, tol))

    def _restore(self, answer: SphereSolution) -> SphereSolution:
        return self._merged.restore(replace(answer, offsets=answer.offsets + self._level))

    def _constant(self) -> SphereSolution:
        """The fit with w = 0."""
        problem, scores = self._problem, np.zeros(self._space.n_points)
        multipliers = problem.sign * problem.signed_multipliers(problem.target)
        loss = float(problem.worst_case(scores)[0])
        weights = np.zeros(int(self._space.dimension)) if self._space.is_explicit else None
        return replace(SpherePoint(1.0, weights, scores, multipliers).judge(problem, loss, True, 1e-6), norm=0.0)

    def _find_penalty(self, radius: float, tol: float) -> SphereSolution | None:
        """Search for the C at which the penalised answer has this norm. None if no C reaches it."""
        problem, space = self._problem, self._space
        steepest = problem.worst_case(np.zeros(space.n_points))[1]
        if space.is_explicit:
            slope = float(np.linalg.norm(space.explicit.combine(steepest)))
        else:
            slope = abs(float(steepest @ space.apply(steepest))) ** 0.5
        if problem.is_homogeneous or slope == 0:
            return None
        low, high = np.log(radius / slope) - 0.01, np.inf  # the norm is at most C times the slope at 0
        log_C, best = low + 0.5, None
        history: list[tuple[float, float]] = []
        if self._previous is not None and self._previous.norm > 0:
            history.append((np.log(self._previous_C), np.log(self._previous.norm / radius)))
            log_C = max(history[0][0] - history[0][1], low)
        for _ in range(_ROOT_STEPS):
            C, start = float(np.exp(log_C)), None
            if self._previous is not None:
                start = WarmStart(
                    self._previous.multipliers / (self._previous_C * problem.weight), self._previous.weights
                )
            share = 1.0 if self._previous is None else max(self._previous.loss / self._previous.objective, 1e-3)
            close = (bool(history) and abs(history[-1][1]) < 0.03) or high - low < 0.1 or len(history) > 8
            solution = solve_in(space, problem.scaled(C), tol / 8 * share if close else max(tol, 1e-4), start)
            if not solution.norm > 0:
                return None
            self._previous, self._previous_C = solution, C
            answer = self._scaled_to_sphere(problem, solution, C, radius, tol)
            best = answer if best is None or answer.duality_gap < best.duality_gap else best
            miss = np.log(solution.norm / radius)
            if answer.converged and abs(miss) < 1e-3:
                return answer
            stride = log_C - history[-1][0] if history else 0.0
            rate = (miss - history[-1][1]) / stride if stride else 0.7
            history.append((log_C, miss))
            levelled_off = (rate < 0.01 and stride > 2) or solution.relative_gap > 1e-3
            if miss < 0 and high == np.inf and levelled_off and radius >= self.limit:
                return None
            if solution.relative_gap > 1e-3 or (not solution.converged and abs(miss) < 1e-5):
                break
            if close or (solution.norm - radius) ** 2 > 2 * solution.duality_gap:  # the side of the root is certain
                low, high = (log_C, high) if miss < 0 else (low, log_C)
            # Where the norm seems flat, that may be noise, so the stride grows only by degrees.
            longest = min(3.0, 4 * max(abs(stride), abs(miss)))
            log_C -= np.clip(miss / max(rate, 1e-6), -longest, longest)
            if not low < log_C < high:
                log_C = (low + high) / 2 if high < np.inf else low + 1
        return best

    def _search(self, radius: float, search: Search, tol: float) -> SphereSolution:
        principal, centre = self._principal, self._centre
        assert centre.weights is not None
        convex = radius <= centre.norm * (1 + 1e-9)
        collinear = principal.rank < min(len(principal.basis), self._space.n_points - 1)
        spare_norm = np.sqrt(max(radius**2 - centre.norm**2, 0))
        if collinear and self._space.kernel.kind == "linear" and not convex:
            # Collinear columns leave a direction that changes no residual, and it takes up the spare norm for free.
            spare = np.linalg.qr(principal.basis, mode="complete")[0][:, -1] * spare_norm
            point = SpherePoint(radius, centre.weights, centre.scores, centre.multipliers)
            return principal.lift(point.judge(self._problem, centre.loss, False, tol), spare)
        self._require_directions()
        local = SphereSearch(self._problem, principal, radius, centre.weights)
        # The cheapest place for spare norm is usually the direction in which the points vary least.
        weakest = np.eye(principal.rank)[-1] * spare_norm
        starts = [centre.weights] if convex else [centre.weights, centre.weights + weakest, centre.weights - weakest]
        if principal.rank == 1:
            starts = [np.ones(1), -np.ones(1)]  # the whole sphere
        best = local.best([*starts, *self._previous_direction], replace(search, n_starts=0) if convex else search)
        self._previous_direction = [best.weights]
        lower_bound = best.loss if principal.rank == 1 else centre.loss
        return principal.lift(local.judge(best, lower_bound, convex, tol))
