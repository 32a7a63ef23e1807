"""The beta-SVC: a nu-SVC up to the convex limit, and a search on the unit sphere beyond it."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from .arrays import Array, Matrix
from .beta_family import BetaFamily
from .dispatch import WarmStart, solve_in
from .duplicates import distinct_rows
from .kernels import Kernel
from .nearest_facet import nearest_facet
from .problem import HingeProblem, classification, nu_classification
from .solution import Solution, SolverStatus
from .sphere import Search, SphereSearch
from .sphere_solution import SphereSolution
from .threads import own_threads
from .unpenalised import any_minimiser

_CHEAP_LIMIT_DIMENSION = 40  # up to here, finding the convex limit first costs less than a wasted convex solve
_GLOBAL_RANK = {"local": 0, "auto": 6, "global": 10}
_GLOBAL_WORK = {"auto": 6e9, "global": 3e10}


def least_beta(y: Array, weight: Array) -> float:
    """Takeda's beta_min, 1 - 2 min(m+, m-) / m. Below it the CVaR has no minimum."""
    return abs(float(weight @ y)) / float(weight.sum())


class BetaClassification(BetaFamily):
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
