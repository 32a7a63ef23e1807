"""Takeda's beta-SVMs: the least CVaR over weights of a given norm, convex or not."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from .arrays import Array, Matrix
from .dispatch import WarmStart, solve_in
from .duplicates import Merged, distinct_rows
from .kernels import Kernel
from .nearest_facet import nearest_facet
from .principal import Principal
from .problem import HingeProblem, classification, nu_classification, nu_regression
from .solution import Solution, SolverStatus
from .sphere import Search, SphereSearch, SphereSolution, on_sphere
from .threads import own_threads
from .unpenalised import any_minimiser, shortest_minimiser

_CHEAP_LIMIT_DIMENSION = 40  # up to here, finding the convex limit first costs less than a wasted convex solve
_GLOBAL_RANK = {"local": 0, "auto": 6, "global": 10}
_GLOBAL_WORK = {"auto": 6e9, "global": 3e10}
_ROOT_STEPS = 60


def least_beta(y: Array, weight: Array) -> float:
    """Takeda's beta_min, 1 - 2 min(m+, m-) / m. Below it the CVaR has no minimum."""
    return abs(float(weight @ y)) / float(weight.sum())


class _BetaFamily:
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
        judged = on_sphere(
            problem,
            multipliers,
            solution.scores * stretch,
            radius,
            weights,
            stationarity,
            lower_bound,
            True,
            tol,
            solution.engine,
        )
        status = solution.status if solution.status is SolverStatus.INDEFINITE else judged.status
        expansion = None if solution.expansion is None else solution.expansion * stretch
        return replace(judged, coefficients=solution.coefficients * stretch, expansion=expansion, status=status)

    def _require_directions(self) -> None:
        if self._principal.rank == 0:
            raise ValueError("Every row has the same features, so no weights of the required norm tell them apart.")


class BetaClassification(_BetaFamily):
    """Minimise the CVaR of -y (<w, phi(x)> + b) over |w| = 1, for labels of -1 and 1."""

    _remedy = "Lower beta, use fewer rows, or use a linear or low-degree kernel."

    def __init__(self, X: Matrix, y: Array, weight: Array | float, kernel: Kernel) -> None:
        super().__init__(classification(y, weight), X, kernel)
        self.beta_min = least_beta(self._y, self._weight)

    @cached_property
    def limit(self) -> float:
        """Takeda's beta-bar, the convex limit: 1 minus the least mean hinge loss."""
        if self._space.kernel.kind == "rbf":
            # This kernel separates distinct points, so only equal points with opposite labels cost anything.
            balance = np.bincount(distinct_rows(self._space.X)[1], self._weight * self._y)
            return min(float(np.abs(balance).sum() / self._weight.sum()), 1.0)
        least_loss = self._least_hinge.loss / self._weight.sum()
        return 1.0 if least_loss < 1e-10 else max(1 - float(least_loss), self.beta_min)

    @property
    def knows_limit(self) -> bool:
        return "limit" in vars(self)

    @cached_property
    @own_threads()
    def _least_hinge(self) -> Solution:
        return any_minimiser(self._merged.problem, self._principal)

    @own_threads()
    def solve(self, beta: float, search: Search, tol: float = 1e-6) -> SphereSolution:
        return self._merged.restore(self._convex(beta, tol) or self._search(beta, search, tol))

    @own_threads()
    def solve_default(self, search: Search, tol: float = 1e-6) -> tuple[float, SphereSolution]:
        """Solve at the middle of the feasible range, or lower where that is needed to stay convex."""
        excess = (1 - self.beta_min) / 2
        for _ in range(5):
            if (answer := self._convex(self.beta_min + excess, tol)) and answer.status is not SolverStatus.STEP_LIMIT:
                return self.beta_min + excess, self._merged.restore(answer)
            excess = min(0.9 * excess, 0.9 * (self.limit - self.beta_min)) if self.limit < 1 else excess / 2
        return self.beta_min + excess, self.solve(self.beta_min + excess, search, tol)

    def _problems(self, beta: float) -> tuple[HingeProblem, HingeProblem, float]:
        """The nu-SVC, the problem whose loss is the CVaR, and the factor between their losses."""
        nu = 1 - max(beta, self.beta_min)
        penalised, C = nu_classification(self._y, self._weight, nu), nu * self._weight.sum()
        return penalised, penalised.scaled(1 / C), C

    def _convex(self, beta: float, tol: float) -> SphereSolution | None:
        cheap_limit = self._space.dimension <= _CHEAP_LIMIT_DIMENSION or self._space.kernel.kind == "rbf"
        if (cheap_limit or self.knows_limit) and beta >= self.limit - 1e-9:
            return None
        penalised, problem, C = self._problems(beta)
        solution = solve_in(self._space, penalised, tol, self._warm_start(penalised))
        # A negative CVaR proves that the problem is convex.
        if solution.status is SolverStatus.DEGENERATE or not solution.loss < 0 < solution.norm:
            return None
        self._previous = solution
        return self._scaled_to_sphere(problem, solution, C, 1.0, tol)

    def _warm_start(self, problem: HingeProblem) -> WarmStart | None:
        if self._previous is None:
            return None
        signed = problem.signed_multipliers(-self._previous.scores)
        return WarmStart(problem.sign * signed / problem.weight, self._previous.weights)

    def _search(self, beta: float, search: Search, tol: float) -> SphereSolution:
        self._require_directions()
        problem = self._problems(beta)[1]
        principal, convex = self._principal, beta < self.limit - 1e-9
        local = SphereSearch(problem, principal, 1.0, np.zeros(principal.rank))
        default = self._least_hinge.weights
        assert default is not None
        if (principal.values @ default).std() < 1e-4:
            # The best hinge fit is constant, so start from Fisher's direction instead.
            default = (self._weight * self._y) @ (principal.values - np.average(principal.values, 0, self._weight))
            default = default / principal.spread**2
        at_limit = beta <= self.limit + 1e-9 and self.limit > self.beta_min + 1e-9
        # At the limit the default start is the optimum, and in few dimensions the global search needs no others.
        if at_limit or (search.n_starts is None and principal.rank <= min(_GLOBAL_RANK[search.scope], 6)):
            search = replace(search, n_starts=0)
        best = local.best([default, *self._previous_direction], search)
        lower_bound = 0.0
        if principal.rank <= _GLOBAL_RANK[search.scope] and best.loss > 1e-9 * (principal.values @ best.weights).std():
            best, lower_bound = nearest_facet(local, best, tol, _GLOBAL_WORK[search.scope])
        self._previous_direction = [best.weights]
        answer = principal.lift(local.judge(best, -np.inf if convex else lower_bound, False, tol))
        # Convex in exact arithmetic, yet with a margin below what the convex solver can resolve.
        return replace(answer, convex=True, status=SolverStatus.DEGENERATE) if convex else answer


class BetaRegression(_BetaFamily):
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
        return replace(on_sphere(problem, multipliers, scores, 1.0, weights, 0.0, loss, True, 1e-6, "newton"), norm=0.0)

    def _find_penalty(self, radius: float, tol: float) -> SphereSolution | None:
        """Search for the C at which the penalised answer has this norm. None if no C reaches it."""
        problem, space = self._problem, self._space
        steepest = problem.worst_case(np.zeros(space.n_points))[1]
        if space.is_explicit:
            slope = np.linalg.norm(space.explicit.combine(steepest))
        else:
            slope = np.sqrt(max(steepest @ space.apply(steepest), 0))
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
        n_columns = len(principal.basis)
        if (
            self._space.kernel.kind == "linear"
            and principal.rank < min(n_columns, self._space.n_points - 1)
            and not convex
        ):
            # Collinear columns leave a direction that changes no residual, and it takes up the spare norm for free.
            spare = np.linalg.qr(principal.basis, mode="complete")[0][:, -1] * np.sqrt(radius**2 - centre.norm**2)
            multipliers = self._problem.feasible(centre.multipliers)
            answer = on_sphere(
                self._problem,
                multipliers,
                centre.scores,
                radius,
                centre.weights,
                0.0,
                centre.loss,
                False,
                tol,
                "newton",
            )
            return principal.lift(answer, spare)
        self._require_directions()
        local = SphereSearch(self._problem, principal, radius, centre.weights)
        # The cheapest place for spare norm is usually the direction in which the points vary least.
        weakest = np.eye(principal.rank)[-1] * np.sqrt(max(radius**2 - centre.norm**2, 0))
        starts = [centre.weights] if convex else [centre.weights, centre.weights + weakest, centre.weights - weakest]
        best = local.best([*starts, *self._previous_direction], replace(search, n_starts=0) if convex else search)
        self._previous_direction = [best.weights]
        lower_bound = best.loss if principal.rank == 1 and search.n_starts != 0 else centre.loss
        return principal.lift(local.judge(best, lower_bound, convex, tol))
