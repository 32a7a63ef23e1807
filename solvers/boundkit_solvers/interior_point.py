"""Mehrotra's interior-point method for a dense hinge problem, and the step that makes its answer exact."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .normal_equations import LinearSolver, cholesky_solver, weighted_gram

_STEP_LIMIT = 300
_PATIENCE = 6
_LIMP = 0.1  # total stiffness that may be left out, where the penalty gives 1
_STIFF = 3e6  # total stiffness up to which single precision will do
_TO_BOUNDARY = 0.995
_ROUNDING = 4e-15
_SIDES = np.array([[1.0], [-1.0]])


@dataclass(frozen=True, eq=False)
class DenseProblem:
    """Minimise z' diag(penalty) z / 2 + linear . z + weight . max(0, target - A z)."""

    A: Array
    target: Array
    weight: Array
    penalty: Array
    linear: Array
    floor: float  # objectives below this count as 0

    def dual_residual(self, z: Array, multipliers: Array) -> Array:
        return multipliers @ self.A - self.penalty * z - self.linear

    def relative_gap(self, z: Array, residuals: Array, multipliers: Array, dual_residual: Array) -> float:
        hinge = self.weight @ np.maximum(residuals, 0)
        objective = (self.penalty * z / 2 + self.linear) @ z + hinge
        infeasibility = np.abs(dual_residual) @ np.where(self.penalty, np.abs(dual_residual) / 2, np.abs(z))
        gap = hinge - multipliers @ residuals + infeasibility
        if self.penalty.any() and 4 * (abs(objective) + gap) < self.floor:
            return 0.0  # degenerate: there is nothing left to resolve
        return float(gap / max(abs(objective), self.floor, 1e-300))


def interior_point(
    problem: DenseProblem, z: Array, barrier: float, tol: float, exact: bool
) -> tuple[Array, Array, float]:
    """z, the multipliers as shares of their weights, and the relative gap, from a start centred at `barrier`.

    With `exact`, it goes on until the rows on the margin are known, and then solves for them exactly.
    """
    A, weight = problem.A, problem.weight
    hessian = _Hessian(problem)
    shares, slacks = _centred(problem.target - A @ z, barrier)
    total_weight, first_barrier = 2 * weight.sum(), barrier
    best, sparse, stalled = (z, shares[0], np.inf), None, 0
    for _ in range(_STEP_LIMIT):
        residuals, multipliers = problem.target - A @ z, weight * shares[0]
        dual_residual = problem.dual_residual(z, multipliers)
        gap = problem.relative_gap(z, residuals, multipliers, dual_residual)
        products = shares * slacks
        barrier = (products @ weight).sum() / total_weight
        if gap < best[2]:
            best, stalled = (z, shares[0], gap), 0
        elif best[2] < 1e-2 or barrier < 1e-14 * np.abs(residuals).mean():
            stalled += 1
        if (
            gap <= (min(tol, 1e-16) if exact else tol)
            or stalled > _PATIENCE
            or not 1e-200 < barrier < 1e30 * first_barrier
        ):
            break

        ratios = slacks / shares
        compliance = 1 / (ratios[0] + ratios[1])
        curvature = weight * compliance
        solve = cholesky_solver(hessian(curvature), problem.penalty)

        # `growth` is each share's relative change; the predictor changes its slack by -1 - growth.
        step = solve(dual_residual + (curvature * residuals) @ A)
        growth = compliance * (residuals - A @ step) * _SIDES / shares
        # A share that will vanish has a growth near -1, and one that will last a growth near 0.
        if exact and (gap <= 1e-6 or (np.abs(np.abs(growth + 0.5) - 0.5).max() < 0.2 and gap < 0.1)):
            polished = _polish(problem, z, shares, growth > -0.5, curvature, solve)
            if polished[2] <= min(tol, 1e-10):
                return polished
            sparse = polished if polished[2] <= tol else sparse
        length = 1 / max(1.0, -growth.min(), 1 + growth.max())
        second_order = products * growth * (1 + growth)
        centring = (1 - length - length**2 * (second_order @ weight).sum() / (total_weight * barrier)) ** 3

        # After a short predictor step its second-order term overshoots; damping it halves the steps from a poor start.
        aims = (max(centring, 0.0) * barrier + second_order * length**0.5) / shares
        pushed = residuals + aims[0] - aims[1]
        step = solve(dual_residual + (curvature * pushed) @ A)
        growth = compliance * (pushed - A @ step) * _SIDES / shares
        slack_growth = aims / slacks - 1 - growth
        length = 1 / max(1.0, -growth.min() / _TO_BOUNDARY, -slack_growth.min() / _TO_BOUNDARY)
        z = z + length * step
        shares, slacks = shares * (1 + length * growth), slacks * (1 + length * slack_growth)
    return sparse or best


class _Hessian:
    """A' diag(curvature) A, to a small part of the penalty's own curvature.

    Early on no row is stiff, and single precision will do. Later most rows are limp, and can be left out.
    """

    def __init__(self, problem: DenseProblem) -> None:
        self._A = problem.A
        self._is_rough = problem.penalty.sum() >= 48
        if self._is_rough:
            self._sizes = np.einsum("ij,ij->i", problem.A, problem.A)
            self._single = problem.A.astype(np.float32) if self._sizes.max() < 1e20 and problem.A.size < 1e7 else None

    def __call__(self, curvature: Array) -> Array:
        if not self._is_rough:
            return weighted_gram(self._A, curvature)
        stiffness = curvature * self._sizes
        ranked = np.sort(stiffness)
        total = np.cumsum(ranked)
        rows = np.flatnonzero(stiffness >= ranked[np.searchsorted(total, min(_LIMP, 1e-3 * total[-1]))])
        A = self._single if self._single is not None and 1e-10 < total[-1] < _STIFF else self._A
        if len(rows) > 0.8 * len(A):
            return weighted_gram(A, curvature)
        return weighted_gram(A[rows], curvature[rows])


def _centred(residuals: Array, barrier: float) -> tuple[Array, Array]:
    """Shares (a, 1 - a) and slacks (s, xi) with xi - s = residual and every product equal to the barrier."""
    half = np.abs(residuals) / 2
    smaller = barrier + barrier * (barrier / (np.hypot(half, barrier) + half))
    slacks = smaller + np.maximum(-residuals * _SIDES, 0)
    return barrier / slacks, slacks


def _polish(
    problem: DenseProblem, z: Array, shares: Array, lasting: Array, curvature: Array, solve: LinearSolver
) -> tuple[Array, Array, float]:
    """Send vanishing shares to their bounds, and put the other rows exactly on the margin."""
    free = lasting[0] & lasting[1]
    multipliers = problem.weight * np.where(free, shares[0], lasting[0])
    stiffness = curvature * free
    # At large C a residual of rounding is dear on one side of the margin, so aim just to the other.
    target = problem.target.copy()
    target[free] += _ROUNDING * (0.5 - shares[0, free]) * (np.abs(problem.A[free]) @ np.abs(z))
    for sweep in range(4):
        # The stiffness magnifies rounding in the residuals, so the last sweeps only balance the multipliers.
        pull = stiffness * (target - problem.A @ z) if sweep < 3 else 0.0
        step = solve(problem.dual_residual(z, multipliers + pull))
        z, multipliers = z + step, multipliers + pull - stiffness * (problem.A @ step)
    multipliers = np.clip(multipliers, 0, problem.weight)
    gap = problem.relative_gap(z, problem.target - problem.A @ z, multipliers, problem.dual_residual(z, multipliers))
    return z, multipliers / problem.weight, gap
