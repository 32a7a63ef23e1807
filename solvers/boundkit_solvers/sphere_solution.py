"""The record of a solve over weights of one given norm."""

from dataclasses import dataclass, replace
from typing import Any

from .arrays import Array
from .problem import HingeProblem
from .solution import Solution, SolverStatus, assess


@dataclass(frozen=True, eq=False)
class SphereSolution(Solution):
    """Here `objective` is the loss alone, and `duality_gap` is its distance from `lower_bound`."""

    convex: bool
    lower_bound: float
    is_global: bool
    kkt_residual: float
    norm_multiplier: float  # the multipliers' sum of signed features is this times w


@dataclass(frozen=True, eq=False)
class SpherePoint:
    """Weights of norm `radius`, with their scores and multipliers."""

    radius: float
    weights: Array | None
    scores: Array
    multipliers: Array
    stationarity: float = 0.0  # the part of the multipliers' sum of signed features that is not along w
    engine: str = "newton"

    def judge(self, problem: HingeProblem, lower_bound: float, convex: bool, tol: float) -> SphereSolution:
        plain = assess(
            replace(problem, penalty=0.0), self.multipliers, self.scores, 0.0, tol, self.engine, self.weights
        )
        norm_multiplier = float(plain.coefficients @ self.scores) / self.radius**2
        gap = max(plain.loss - lower_bound, 0.0)
        scale = max(abs(plain.loss), 1e-4 * float(self.scores.std()), 1e-300)
        is_global = gap <= tol * scale
        # A convex answer must close the gap; of a nonconvex one, the most that can be asked is the KKT conditions.
        is_local = not convex and plain.duality_gap + self.stationarity * self.radius <= tol * scale
        fields: dict[str, Any] = vars(plain) | {
            "coefficients": plain.coefficients / (norm_multiplier or float("inf")),
            "norm": self.radius,
            "duality_gap": gap,
            "relative_gap": gap / scale,
            "status": SolverStatus.CONVERGED if is_global or is_local else SolverStatus.STEP_LIMIT,
        }
        return SphereSolution(
            **fields,
            convex=convex,
            lower_bound=min(lower_bound, plain.loss),
            is_global=is_global,
            kkt_residual=max(self.stationarity, plain.duality_gap),
            norm_multiplier=norm_multiplier,
        )
