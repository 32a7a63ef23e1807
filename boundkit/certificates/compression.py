"""Campi and Garatti's compression bound, carried from an exact optimum to the model as deployed.

The theorem concerns the exact minimiser of a fixed problem: a new row falls on or inside its margin about as often
as the training rows do. So the twin's problem is solved tightly, every row that might be on or inside the exact
margin is counted, and the deployed model inherits the bound if each of its errors is such a row.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from boundkit.certificates.arrays import Array, Indices, rounding_allowance
from boundkit.certificates.outcome import NotApplicable, Outcome
from boundkit.certificates.prices import Bill
from boundkit.certificates.problems import Settings, paid_settings
from boundkit.certificates.summary import Anatomy, Contest, Summary
from boundkit.certificates.twin import Twin, build_twin, relative_tolerance
from boundkit.rounding import format_number
from boundkit.theory.tails import compression_bound
from boundkit_solvers import HingeProblem, SolverStatus, solve
from boundkit_solvers.arrays import extended
from boundkit_solvers.solution import assess_explicit

MAX_ROWS = 30_000
MAX_WIDENING = 0.25  # of a regressor's own tube
SOLVER_TOLERANCE = 1e-9
FORM_WEIGHTS = {"hinge": 0.65, "nu": 0.15, "squared": 0.15, "penalised intercept": 0.05}
# A classifier has a whole margin to spare, so most rows go to the scaler. A tube has little, so its scales are bought.
DESIGN_SHARE, REGRESSION_DESIGN_SHARE = 0.7, 0.15
DRIFT, SCALER_DRIFT, TUBE_DRIFT = 0.3, 0.7, 0.02
_DEGENERATE = "The fit is degenerate: at this nu the best margin is 0, so the solver's direction is arbitrary."


@dataclass(frozen=True, eq=False)
class Optimum:
    """A score function g within `radius`, in norm, of the exact minimiser, and its relation to the deployed w."""

    scores: Array
    radius: float
    squared_norm: float
    size: float
    overlap: float  # <w, g>
    weights: Array | None = None


def bound(summary: Summary, log_delta: float) -> Outcome:
    anatomy = summary.with_norm()
    objective = anatomy.fit.objective
    if objective is None:
        raise NotApplicable("The model does not minimise a convex SVM objective with a squared-norm penalty.")
    if len(anatomy.labels) > MAX_ROWS:
        raise NotApplicable(f"Left out above {MAX_ROWS:,} rows, where solving again would cost too much.")
    bill = Bill(summary.options.n_settings)
    form = "nu" if objective.nu else "hinge" if objective.intercept_scaling is None else "penalised intercept"
    bill.choice(FORM_WEIGHTS["squared" if objective.squared else form])
    drift, twin = _twin(summary, bill)
    settings = paid_settings(objective, anatomy, twin, bill, relative_tolerance(anatomy, drift), drift)

    kept, needed = np.zeros(len(anatomy.labels), dtype=bool), -math.inf
    lengths = np.sqrt(np.abs(twin.kernel.diagonal(twin.features)) + (settings.intercept_scaling or 0) ** 2)
    for contest in anatomy.trained:
        inside, shortfall = _examine(anatomy, contest, twin, settings, lengths)
        if math.isnan(shortfall):
            raise NotApplicable("Solving again overflowed; standardise the features.")
        kept[inside], needed = True, max(needed, shortfall)
        if not summary.regression and not needed < 0:
            raise NotApplicable(
                "The model is too far from the exact optimum on these rows to inherit its bound. Sample weights, "
                "a solver that stopped early, or features with heavy tails can cause this."
            )
    threshold = _threshold(summary, needed) if summary.regression else None
    # With an unbounded kernel the longest row is kept too: a longer new row would then change the kept set.
    count = int(kept[twin.counted].sum()) + (twin.kernel.kind != "rbf")
    if anatomy.n_classes:
        # So is one row of any class that has no other, which lets a row of an unseen class change it as well.
        count += anatomy.n_classes - len(np.unique(anatomy.labels[kept]))
    count = min(count, len(twin.counted))
    value = compression_bound(count, len(twin.counted), log_delta=log_delta - bill.nats)
    reason = (
        f"{count:,} of {len(twin.counted):,} counted rows may lie on or beyond the margin of the exact optimum. "
        f"Settings cost {bill.nats:.1f} nats."
    )
    return Outcome(value, reason, twin.status, threshold)


def _twin(summary: Summary, bill: Bill) -> tuple[float, Twin]:
    scaled = summary.steps.learned_scales
    if summary.regression:
        if not summary.tube:
            raise NotApplicable("The model's tube has no width, so every row lies outside it.")
        drift = max(TUBE_DRIFT * summary.tube, (summary.threshold - summary.tube) / 4)
        return drift, build_twin(
            summary, bill, REGRESSION_DESIGN_SHARE * (scaled or summary.scaled_targets), drift, strict=True
        )
    unit = summary.readable().fit.unit
    drift = (SCALER_DRIFT if scaled else DRIFT) * unit
    return DRIFT * unit, build_twin(summary, bill, DESIGN_SHARE * scaled, drift, strict=True)


def _threshold(summary: Summary, needed: float) -> float | None:
    """The threshold to report, if it has to be wider than the one asked for."""
    if needed <= summary.threshold:
        return None
    may_widen = summary.options.threshold is None and summary.test is None
    if may_widen and needed <= (1 + MAX_WIDENING) * summary.threshold:
        return needed
    raise NotApplicable(
        f"It needs a threshold of at least {format_number(needed, 'number_up')}: the tube of the exact optimum, plus "
        "the model's distance from that optimum."
    )


def _examine(
    anatomy: Anatomy, contest: Contest, twin: Twin, settings: Settings, lengths: Array
) -> tuple[Indices, float]:
    """The rows that may be kept, and the deployed loss beyond which a row is surely kept.

    That loss is -y f(x) for a classifier, so it must be negative, and |y - f(x)| for a regressor.
    """
    problem = settings.problem(anatomy, contest)
    features, carried = twin.features[contest.rows], twin.carry(contest)
    weights, intercept = carried.weights, carried.intercept
    if settings.intercept_scaling:
        assert weights is not None
        features = extended(features, 1.0, settings.intercept_scaling)
        weights, intercept = np.append(weights, intercept / settings.intercept_scaling), 0.0
    squared = anatomy.fit.objective is not None and anatomy.fit.objective.squared
    deployed = contest.scores - intercept
    optimum = (_squared_optimum if squared else _optimum)(problem, features, twin, lengths[contest.rows], deployed)

    # A classifier's predictions do not change with the scale of its scores, so take the scale that fits best.
    own = carried.squared_norm if weights is None else float(weights @ weights)
    scale = optimum.overlap / own if anatomy.n_classes and optimum.overlap > 0 and own > 0 else 1.0
    if weights is not None and optimum.weights is not None:
        apart = float(np.linalg.norm(scale * weights - optimum.weights))
    else:
        allowance = rounding_allowance(len(contest.rows), (scale * carried.size + optimum.size) ** 2)
        apart = math.sqrt(max(scale**2 * own - 2 * scale * optimum.overlap + optimum.squared_norm, 0) + allowance)
    reach = float(lengths.max()) * (apart + optimum.radius)

    error = optimum.radius * lengths[contest.rows]
    low = high = np.zeros(problem.n_rows)
    if len(problem.totals):
        low, high = (end[problem.group] for end in problem.offset_range(optimum.scores, error))
    widest, narrowest = np.where(problem.sign > 0, low, high), np.where(problem.sign > 0, high, low)
    inside = problem.sign * (problem.target - problem.spread(optimum.scores) - widest) + problem.spread(error) >= 0
    truth = 0.0 if anatomy.n_classes else problem.spread(contest.targets)
    shortfall = float((problem.sign * (truth - problem.target + narrowest - scale * intercept)).max()) + reach
    return contest.rows[problem.gather(inside.astype(float)) > 0], shortfall


def _optimum(problem: HingeProblem, features: Any, twin: Twin, lengths: Array, deployed: Array) -> Optimum:
    """The dual is strongly concave in w, so a feasible point with gap G is within sqrt(2 G) of the minimiser."""
    solution = solve(problem, features, twin.kernel, SOLVER_TOLERANCE)
    if solution.status is SolverStatus.DEGENERATE:
        raise NotApplicable(_DEGENERATE)
    if solution.status is SolverStatus.INDEFINITE:
        raise NotApplicable("The kernel is not positive semi-definite.")
    used = np.flatnonzero(solution.coefficients)
    coef = solution.coefficients[used]
    scores = twin.kernel.apply(features, features[used], coef)
    size, squared_norm = float(np.abs(coef) @ lengths[used]), max(float(coef @ scores[used]), 0.0)
    weights = features[used].T @ coef if twin.kernel.kind == "linear" else None
    if weights is not None and solution.weights is None:
        solution = assess_explicit(problem, twin.kernel.explicit(features), weights, solution.multipliers, 0.0)
    # A score in explicit features is as large as |w| allows, and one from a kernel as large as its terms allow.
    reach = size if weights is None else solution.norm
    terms = problem.spread(lengths) * reach + np.abs(problem.target) + np.abs(solution.offsets).sum()
    gap = max(solution.duality_gap, 0) + rounding_allowance(len(scores), size * reach + float(problem.weight @ terms))
    return Optimum(scores, math.sqrt(2 * gap), squared_norm, size, float(coef @ deployed[used]), weights)


def _squared_optimum(problem: HingeProblem, features: Any, twin: Twin, lengths: Array, deployed: Array) -> Optimum:
    """The squared loss is smooth and the objective strongly convex, so the gradient's norm bounds the distance."""
    from scipy.optimize import minimize

    def slacks(weights: Array) -> Array:
        return np.maximum(problem.residuals(features @ weights, np.empty(0)), 0)

    def pull(weights: Array) -> Array:
        return problem.gather(2 * problem.weight * problem.sign * slacks(weights))

    def objective(weights: Array) -> tuple[float, Array]:
        value = float(weights @ weights / 2 + problem.weight @ slacks(weights) ** 2)
        return value, weights - features.T @ pull(weights)

    def curvature(weights: Array, direction: Array) -> Array:
        active = problem.gather(2 * problem.weight * (slacks(weights) > 0))
        return direction + features.T @ (active * (features @ direction))

    start, options = np.zeros(features.shape[1]), {"gtol": 1e-9, "maxiter": 300}
    weights = minimize(objective, start, jac=True, hessp=curvature, method="trust-ncg", options=options).x
    size = float(np.abs(pull(weights)) @ lengths)
    radius = float(np.linalg.norm(objective(weights)[1])) + rounding_allowance(len(lengths), size)
    scores = features @ weights
    return Optimum(scores, radius, float(weights @ weights), size, float(pull(weights) @ deployed), weights)
