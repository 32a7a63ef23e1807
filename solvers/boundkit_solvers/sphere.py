"""Local search for the least loss over weights of one given norm, where that problem is not convex."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from .arrays import Array
from .features import MatrixFeatures
from .newton import newton_work, solve_newton
from .principal import Principal
from .problem import HingeProblem
from .sphere_solution import SpherePoint, SphereSolution

_DESCENT_LIMIT = 100
_MOST_STARTS = 20
_SCOUT_POINTS = 600


@dataclass(frozen=True)
class Search:
    """How hard to look for the optimum of a nonconvex problem."""

    scope: Literal["auto", "local", "global"] = "auto"
    n_starts: int | None = None  # besides the default start; None goes by the size of the problem
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Candidate:
    weights: Array
    loss: float
    multipliers: Array


class SphereSearch:
    """Local search in principal coordinates. `centre` minimises the loss over all w, and lies inside the sphere."""

    def __init__(self, problem: HingeProblem, principal: Principal, radius: float, centre: Array) -> None:
        self.problem, self.principal, self.radius, self.centre = problem, principal, radius, centre

    def best(self, starts: list[Array], search: Search) -> Candidate:
        """The best local minimum from the given starts and from promising random ones."""
        rank = self.principal.rank
        starts = [start for start in starts if start.any()] or [np.eye(rank)[0]]
        found = [self.descend(start) for start in starts]
        if search.n_starts == 0:
            return min(found, key=lambda candidate: candidate.loss)
        affordable = int(_MOST_STARTS * (newton_work(500, 10) / newton_work(self.problem.n_rows, rank)) ** 2 - 1)
        n_starts = min(max(affordable, 0), _MOST_STARTS) if search.n_starts is None else search.n_starts
        scouts = self._scout(max(4 * n_starts, 24), np.random.default_rng(search.seed), starts[0])
        found += [self.descend(scout) for scout in _varied(scouts, self.principal.spread, n_starts)]
        best = min(found, key=lambda candidate: candidate.loss)
        # However few descents can be afforded, a start that is already better is never passed over.
        losses = self.problem.worst_case(scouts[:3] @ self.principal.values.T)[0]
        return self.descend(scouts[losses.argmin()]) if losses.min() < best.loss else best

    def descend(self, start: Array) -> Candidate:
        """Minimise over the sphere's tangent plane, a linear programme, return to the sphere, and repeat."""
        problem, principal = self.problem, self.principal
        weights = start * (self.radius / np.linalg.norm(start))
        scores = principal.values @ weights
        loss = float(problem.worst_case(scores)[0])
        for step in range(_DESCENT_LIMIT):
            plane = np.linalg.qr((weights / principal.spread)[:, None], mode="complete")[0][:, 1:]
            tangent = replace(problem, target=problem.target - problem.spread(scores), penalty=0.0)
            near = np.zeros(plane.shape[1]) if step else None
            solution = solve_newton(tangent, MatrixFeatures(principal.whitened @ plane), 1e-9, near)
            moved = self._return_to_sphere(weights + plane @ solution.weights / principal.spread)
            scores = principal.values @ moved
            moved_loss = float(problem.worst_case(scores)[0])
            if moved_loss >= loss - 1e-11 * max(abs(loss), 1e-3 * scores.std()):
                break
            weights, loss = moved, moved_loss
        return Candidate(weights, loss, solution.multipliers)

    def judge(self, candidate: Candidate, lower_bound: float, convex: bool, tol: float) -> SphereSolution:
        weights, values = candidate.weights, self.principal.values
        implied = self.problem.gather(self.problem.sign * candidate.multipliers) @ values
        stationarity = float(np.linalg.norm(implied - weights * (implied @ weights) / self.radius**2))
        point = SpherePoint(self.radius, weights, values @ weights, candidate.multipliers, stationarity)
        return point.judge(self.problem, lower_bound, convex, tol)

    def _return_to_sphere(self, outside: Array) -> Array:
        """Where the segment from the centre crosses the sphere. The loss is convex, so it is no higher there."""
        direction = outside - self.centre
        length, along = direction @ direction, direction @ self.centre
        room = max(self.radius**2 - self.centre @ self.centre, 0)
        return self.centre + direction * (np.sqrt(along**2 + length * room) - along) / length if length else outside

    def _scout(self, count: int, random: np.random.Generator, default: Array) -> Array:
        """Random starts, best first, after a few cheap subgradient steps that all take together on a sample."""
        spread = self.principal.spread
        points, problem = self.problem.sample(-(-self.problem.n_points // _SCOUT_POINTS))
        whitened = self.principal.whitened[points]
        weights = random.normal(size=(count, len(spread))) / spread ** random.uniform(0, 1, (count, 1))
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        weights += (
            random.uniform(0, 2, (count, 1)) * (np.arange(count) % 2)[:, None] * default / np.linalg.norm(default)
        )
        best, best_loss = weights.copy(), np.full(count, np.inf)
        for pace in np.geomspace(1, 0.1, 12):
            weights *= self.radius / np.linalg.norm(weights, axis=1, keepdims=True)
            scores = (weights * spread) @ whitened.T
            loss, coefficients = problem.worst_case(scores)
            improved = loss < best_loss
            best[improved], best_loss[improved] = weights[improved], loss[improved]
            descent, normal = coefficients @ whitened, weights / spread
            descent -= normal * ((descent * normal).sum(axis=1) / (normal * normal).sum(axis=1))[:, None]
            size = (problem.target[: len(points)] - scores).std(axis=1, keepdims=True)
            weights = weights + pace * size * descent / spread
        return best[np.argsort(best_loss)]


def _varied(scouts: Array, spread: Array, count: int) -> Array:
    """The best `count` scouts, putting last those that nearly repeat a better one."""
    directions = scouts * spread
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    repeats = np.tril(directions @ directions.T > 0.998, -1).any(axis=1)
    return scouts[np.argsort(repeats, kind="stable")[:count]]
