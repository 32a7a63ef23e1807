"""The least mean polynomial loss of a linear score, over |w|_1 <= bound and |b| <= bound."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial

from .arrays import Array, Indices, Matrix
from .duplicates import distinct_rows
from .kernels import Kernel
from .normal_equations import cholesky_solver, weighted_gram
from .solution import SolverStatus
from .threads import own_threads

_FIRST_COLUMNS = 100
_STEP_LIMIT = 150
_ROUND_LIMIT = 30


@dataclass(frozen=True, eq=False)
class PolynomialLossSolution:
    weights: Array
    intercept: float
    objective: float
    duality_gap: float  # bounds the distance from the minimum; infinite unless the loss is convex
    relative_gap: float
    convex: bool
    status: SolverStatus


class _Risk:
    """The weighted mean of a polynomial in each row's score, with one polynomial for each label."""

    def __init__(self, losses: tuple[Polynomial, Polynomial], y: Array, weight: Array) -> None:
        self.degree = max(loss.degree() for loss in losses)
        table = np.array([np.pad(loss.coef, (0, self.degree + 3 - len(loss.coef))) for loss in losses]).T
        coefficients = table[:, (y > 0).astype(np.intp)] * (weight / weight.sum())
        self._derivatives = [np.polynomial.polynomial.polyder(coefficients, order) for order in range(3)]

    def terms(self, scores: Array, order: int) -> Array:
        return np.polynomial.polynomial.polyval(
            scores, self._derivatives[order][: max(self.degree + 1 - order, 1)], tensor=False
        )


@own_threads()
def solve_polynomial_loss(
    X: Matrix,
    y: Array,
    weight: Array,
    kernel: Kernel,
    losses: tuple[Polynomial, Polynomial],
    bound: float,
    tol: float = 1e-6,
) -> PolynomialLossSolution:
    """`losses` give the loss as a function of the score for y = -1 and for y = 1.

    The answer is sparse, so it is sought among a growing set of columns, and the Frank-Wolfe gap over all the columns
    says when it is found.
    """
    points, place = distinct_rows(X, y)
    features, y, weight = kernel.features(X[points]), y[points], np.bincount(place, weight)
    largest = max(features.max(), -features.min())
    convex = all(_is_convex(loss, bound * (1 + largest)) for loss in losses)
    risk = _Risk(losses, y, weight)
    columns: Indices = np.zeros(0, np.intp)
    weights, intercept, scores = np.zeros(features.shape[1]), 0.0, np.zeros(len(y))
    floor = 1e-3 * float(np.abs(risk.terms(scores, 0)).sum()) or 1e-9
    for round_number in range(_ROUND_LIMIT):
        slopes = risk.terms(scores, 1)
        gradient = slopes @ features
        objective = float(risk.terms(scores, 0).sum())
        gap = float(slopes @ scores + bound * (np.abs(gradient).max() + abs(slopes.sum())))
        relative_gap = gap / max(abs(objective), floor)
        if (
            relative_gap <= tol
            or round_number == _ROUND_LIMIT - 1
            or (round_number and np.abs(gradient).argmax() in columns)
        ):
            break
        columns = np.union1d(columns, np.argsort(-np.abs(gradient))[: max(_FIRST_COLUMNS, len(columns) // 2)])
        A = np.column_stack([features[:, columns], np.ones(len(y))])
        z = bound * _solve_on_columns(bound * A, risk, min(tol / 10, 1e-9), floor)
        weights[columns], intercept, scores = z[:-1], float(z[-1]), A @ z
    status = SolverStatus.CONVERGED if relative_gap <= tol else SolverStatus.STEP_LIMIT
    if not convex:
        gap = relative_gap = np.inf
    return PolynomialLossSolution(weights, intercept, objective, max(gap, 0.0), max(relative_gap, 0.0), convex, status)


def _is_convex(loss: Polynomial, reach: float) -> bool:
    """Whether the second derivative is at least 0 on [-reach, reach]."""
    curvature = loss.deriv(2).trim()
    places = np.clip(np.append(curvature.deriv().roots().real, [-reach, reach]), -reach, reach)
    return bool((curvature(places) >= -1e-12 * Polynomial(np.abs(curvature.coef))(np.abs(places))).all())


def _solve_on_columns(A: Array, risk: _Risk, tol: float, floor: float) -> Array:
    """A primal-dual interior-point method for z = plus - minus.

    The parts of the weights sum to 1, and so do those of the last entry, the intercept. Both parts of an entry may be
    positive, so this covers the inside of the ball.
    """
    size = A.shape[1]
    budgets = np.zeros((2, size))
    budgets[0, :-1], budgets[1, -1] = 1, 1
    parts = np.tile(budgets.T @ (0.5 / budgets.sum(axis=1)), (2, 1))
    levels = np.zeros(2)  # the budgets' multipliers; solving for their change cancels fewer digits
    signs = np.array([[1.0], [-1.0]])
    best, best_gap, prices, hessian, length = np.zeros(size), np.inf, None, None, 0.0
    for _ in range(_STEP_LIMIT):
        z = parts[0] - parts[1]
        scores = A @ z
        gradient, objective = risk.terms(scores, 1) @ A, risk.terms(scores, 0).sum()
        gap = gradient @ z + np.abs(gradient[:-1]).max() + abs(gradient[-1])
        if gap < best_gap:
            best, best_gap = z, gap
        if prices is None:
            prices = max(gap, floor) / size / parts
        barrier = (parts * prices).mean()
        if gap <= tol * max(abs(objective), floor) or barrier < 1e-22 * floor:
            break
        if hessian is None or risk.degree > 2:
            hessian = weighted_gram(A, np.maximum(risk.terms(scores, 2), 0))
        aim = barrier * (0.1 if length > 0.7 else 0.5)
        # Each part moves by its freedom times (pull - sign * H dz - its budget's multiplier).
        freedom, pull = parts / prices, aim / parts - signs * gradient - levels @ budgets
        total, tilt = freedom.sum(axis=0), (freedom[0] - freedom[1]) / freedom.sum(axis=0)
        solve = cholesky_solver(hessian, 1 / total)
        mean_pull = (signs * freedom * pull).sum(axis=0) / total
        base, responses = solve(mean_pull), solve((budgets * tilt).T)
        shared = freedom.prod(axis=0) / total
        growth = 2 * shared * pull.sum(axis=0)
        multipliers = np.linalg.solve(
            (budgets * tilt) @ responses + np.diag(4 * budgets @ shared),
            budgets @ (tilt * base + growth + parts.sum(axis=0)) - 1,
        )
        step = base - responses @ multipliers
        sum_step = tilt * step + growth - 4 * shared * (multipliers @ budgets)
        part_step = (sum_step + signs * step) / 2
        price_step = (aim - prices * part_step) / parts - prices
        length = 1 / max(1.0, -(part_step / parts).min() / 0.99, -(price_step / prices).min() / 0.99)
        merit, change = objective - aim * np.log(parts).sum(), A @ step
        while risk.degree > 2 and length > 1e-8:
            trial = risk.terms(scores + length * change, 0).sum() - aim * np.log(parts + length * part_step).sum()
            if trial <= merit + 1e-14 * abs(merit):
                break
            length /= 2
        parts, prices, levels = parts + length * part_step, prices + length * price_step, levels + multipliers
    best[:-1] /= max(np.abs(best[:-1]).sum() * (1 + 1e-15), 1)
    return np.clip(best, -1, 1)
