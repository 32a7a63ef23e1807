"""The record that a solve returns, with its duality gap recomputed from the answer alone."""

from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from typing import TypeVar

import numpy as np

from .arrays import Array
from .features import Features
from .problem import HingeProblem


class SolverStatus(StrEnum):
    CONVERGED = "converged"
    STEP_LIMIT = "step limit"
    DEGENERATE = "degenerate"
    INDEFINITE = "indefinite"

    @property
    def remedy(self) -> str:
        """What the status means and what to do about it."""
        return _REMEDIES[self]


_REMEDIES = {
    SolverStatus.CONVERGED: "The duality gap is within the tolerance.",
    SolverStatus.STEP_LIMIT: (
        "The solver stopped before the duality gap reached the tolerance. Standardise the features, or lower C, "
        "beta, the weight norm or the degree, or raise tol."
    ),
    SolverStatus.DEGENERATE: "The best margin is too small for floating point. Lower beta (raise nu), or raise gamma.",
    SolverStatus.INDEFINITE: (
        "The kernel is not symmetric positive semidefinite, so the answer may not be the optimum. Use a valid kernel."
    ),
}


@dataclass(frozen=True, eq=False)
class Solution:
    """w is `weights` if there are any, else the sum of `expansion`, or failing that of `coefficients`, times phi(x).

    `scores` and `norm` belong to that w. Both it and the sum given by `coefficients` are within sqrt(2 duality_gap) of
    the exact minimiser.
    """

    multipliers: Array  # per row, feasible for the dual
    coefficients: Array  # per point
    weights: Array | None
    scores: Array  # <w, phi(x)> per point
    offsets: Array
    norm: float
    loss: float  # the objective without the penalty
    objective: float
    duality_gap: float
    relative_gap: float
    status: SolverStatus
    engine: str
    _: KW_ONLY
    expansion: Array | None = None  # per point; stands in for `coefficients` where those do not determine w

    @property
    def converged(self) -> bool:
        return self.status is SolverStatus.CONVERGED


Answer = TypeVar("Answer", bound=Solution)


def negligible_objective(problem: HingeProblem, squared_norms: Array, explicit: bool = True) -> float:
    """The size below which an objective counts as 0, for problems whose optimum can be 0."""
    if problem.penalty == 0:
        return 1e-5 * float(problem.weight @ np.abs(problem.target))
    if problem.is_homogeneous:
        # A kernel expansion gives only the square of the norm, and so resolves fewer of its digits.
        resolution = 1e-12 if explicit else 1e-8
        return (resolution * float(problem.gather(problem.weight) @ np.sqrt(np.abs(squared_norms)))) ** 2
    return 0.0


def assess_explicit(
    problem: HingeProblem, features: Features, weights: Array, multipliers: Array, tol: float, engine: str = "newton"
) -> Solution:
    """Judge explicit weights against multipliers."""
    multipliers = problem.feasible(multipliers)
    implied = features.combine(problem.gather(problem.sign * multipliers))
    if problem.penalty:
        mismatch = float((weights - implied) @ (weights - implied)) / 2
    else:
        # A linear programme's dual is feasible only to rounding, so charge the residual at the present weights.
        mismatch = float(np.abs(implied) @ np.abs(weights))
    floor = negligible_objective(problem, features.squared_norms)
    return assess(problem, multipliers, features.scores(weights), floor, tol, engine, weights, mismatch)


def assess(
    problem: HingeProblem,
    multipliers: Array,
    scores: Array,
    floor: float,
    tol: float,
    engine: str,
    weights: Array | None = None,
    mismatch: float = 0.0,
) -> Solution:
    """Judge feasible multipliers and their scores. The gap is a sum of terms that are each at least 0."""
    coefficients = problem.gather(problem.sign * multipliers)
    squared_norm = max(float(coefficients @ scores if weights is None else weights @ weights), 0.0)
    offsets = problem.best_offsets(scores)
    residuals = problem.residuals(scores, offsets)
    hinge = problem.weight * np.maximum(residuals, 0)
    loss = float(problem.totals @ offsets + hinge.sum())
    objective = problem.penalty * squared_norm / 2 + loss
    gap = float((hinge - multipliers * residuals).sum()) + mismatch
    relative_gap = gap / max(abs(objective), floor, 1e-300)
    status = SolverStatus.CONVERGED if relative_gap <= tol else SolverStatus.STEP_LIMIT
    if problem.penalty and problem.is_homogeneous and gap - objective <= floor:
        status = SolverStatus.DEGENERATE
    return Solution(
        multipliers,
        coefficients,
        weights,
        scores,
        offsets,
        squared_norm**0.5,
        loss,
        objective,
        gap,
        relative_gap,
        status,
        engine,
    )
