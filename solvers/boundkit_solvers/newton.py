"""The Newton engine: smooth, keep the rows near the margin, finish on those, and verify on all."""

import numpy as np

from .arrays import Array, fits
from .design import Design
from .features import Features
from .interior_point import DenseProblem, interior_point
from .problem import HingeProblem
from .smoothing import cold_start, cold_width, smooth
from .solution import Solution, SolverStatus, assess_explicit, negligible_objective

_EXACT_BELOW = 1e-5
_ROUND_LIMIT = 30


def solve_newton(problem: HingeProblem, features: Features, tol: float, start: Array | None = None) -> Solution:
    """Solve on explicit features. `start` holds the weights of a similar problem's answer."""
    design = Design(problem, features)
    n_rows = problem.n_rows
    n_kept = int(max(2 * design.size + 200, np.sqrt(n_rows * design.size) / 2))
    floor = negligible_objective(problem, features.squared_norms)
    warm = None if start is None else _warm_start(design, start, n_kept)
    if n_rows <= 2 * n_kept:
        z, width = warm or (cold_start(design), cold_width(design))
        return _solve_whole(design, z, width / 2, floor, tol)

    z, width, distances = smooth(design, n_kept // 2, warm)
    distances *= problem.sign
    if tol >= _EXACT_BELOW or np.count_nonzero(np.abs(distances) < width) > 2 * n_kept:
        # A loose tolerance may be met already, and a band that would not shrink has been narrowed to nothing.
        shares = np.clip(0.5 + distances / (2 * width), 0, 1)
        smoothed = assess_explicit(problem, features, z[: design.dimension], problem.weight * shares, tol)
        if smoothed.status is not SolverStatus.STEP_LIMIT:
            return smoothed
    closeness, violating = np.abs(distances), distances > 0
    kept = _smallest(closeness, n_kept)
    solution = None
    for _ in range(_ROUND_LIMIT):
        if kept.sum() > n_rows / 2 or not fits(kept.sum(), design.size):
            break
        reduced, row_of = _reduce(design, kept, violating, floor)
        found, shares, gap = interior_point(reduced, z, width / 8, tol / 4, exact=tol < _EXACT_BELOW)
        solution = assess_explicit(problem, features, found[: design.dimension], problem.weight * shares[row_of], tol)
        residuals = problem.residuals(solution.scores, found[design.dimension :])
        crossed = ~kept & ((violating & (residuals < 0)) | (~violating & (residuals > 0)))
        # Rows that crossed within the tolerance still have the wrong multipliers, which matters for exact answers.
        inexact = tol < _EXACT_BELOW and crossed.any() and solution.relative_gap > 1e-11
        if solution.status is SolverStatus.DEGENERATE or (solution.converged and not inexact):
            return solution
        if gap > tol or not crossed.any():
            break
        if crossed.sum() > n_kept / 2:
            n_kept *= 2
            kept |= _smallest(closeness, n_kept)
        else:
            kept |= crossed
        if solution.relative_gap < 1e-4:
            z, width = found, width / 4
    if solution is not None and (solution.converged or not fits(n_rows, design.size)):
        return solution
    return _solve_whole(design, z, max(width, cold_width(design) / 10), floor, tol)


def newton_work(n_rows: int, dimension: float) -> float:
    """The usual cost of the Newton engine, in the time of one kernel entry."""
    return 2e6 + n_rows * (300 + 6 * dimension) + dimension**2 * min(n_rows, 6 * dimension) * 0.4


def _solve_whole(design: Design, z: Array, barrier: float, floor: float, tol: float) -> Solution:
    """The interior-point method on every row."""
    problem = design.problem
    every = np.ones(problem.n_rows, bool)
    found, shares, _ = interior_point(_reduce(design, every, every, floor)[0], z, barrier, tol / 4, tol < _EXACT_BELOW)
    return assess_explicit(problem, design.features, found[: design.dimension], problem.weight * shares, tol)


def _warm_start(design: Design, weights: Array, n_kept: int) -> tuple[Array, float]:
    """The weights with their best offsets, and a width that takes in a few times the rows to be kept."""
    problem = design.problem
    scores = design.features.scores(weights)
    offsets = problem.best_offsets(scores)
    distances = np.abs(problem.residuals(scores, offsets)) / design.reach
    rank = min(2 * n_kept, problem.n_rows // 2)
    width = max(np.partition(distances, rank)[rank], 1e-3 * distances.mean())
    return np.concatenate([weights, offsets]), float(width) or cold_width(design)


def _smallest(values: Array, count: int) -> Array:
    chosen = np.zeros(len(values), bool)
    chosen[np.argpartition(values, min(count, len(values) - 1))[:count]] = True
    return chosen


def _reduce(design: Design, kept: Array, violating: Array, floor: float) -> tuple[DenseProblem, Array]:
    """The kept rows, and the others merged into one mean row for each sign and side of the margin.

    This is a relaxation, and exact if no merged row changes side. Also returns where each row went.
    """
    problem = design.problem
    rows = np.flatnonzero(kept)
    sign = problem.sign[rows]
    A, target, weight = design.rows(rows, sign), problem.target[rows] * sign, problem.weight[rows]
    row_of = np.cumsum(kept) - 1
    if len(rows) < problem.n_rows:
        kinds = 2 * violating.view(np.int8) + (problem.sign > 0) - 4 * kept.view(np.int8)
        merged: list[tuple[Array, float, float]] = []
        for kind in range(4):
            members = kinds == kind
            if total := (problem.weight * members).sum():
                row_of[members] = len(rows) + len(merged)
                merged.append((*_mean_row(design, members, exactly=kind >= 2), total))
        means, targets, totals = zip(*merged, strict=True)
        A, target, weight = np.vstack([A, means]), np.append(target, targets), np.append(weight, totals)
    return DenseProblem(A, target, weight, design.penalty, design.linear, floor), row_of


def _mean_row(design: Design, members: Array, exactly: bool) -> tuple[Array, float]:
    """The weighted mean of these rows and of their targets.

    Rows that are clear of the margin add nothing to the answer and only keep it bounded, so a sample will do for them.
    """
    problem = design.problem
    if exactly:
        share = members * problem.weight
        share *= problem.sign[members.argmax()] / share.sum()
        return design.combine(share), share @ problem.target
    rows = np.flatnonzero(members)
    rows = rows[:: len(rows) // 100 + 1]
    share = problem.sign[rows] / len(rows)
    return design.rows(rows, share).sum(axis=0), float(share @ problem.target[rows])
