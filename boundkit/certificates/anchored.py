"""Anchored PAC-Bayes: a reference fitted on a part of the rows, and a bound on the errors that only the model makes.

The prior is centred on the reference. Its noise, and more so the posterior's, is damped in the directions of the
rows near the reference's margin, so that little of it reaches the scores that matter.
"""

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from boundkit.certificates.arrays import Array, Indices, rounding_allowance
from boundkit.certificates.outcome import NotApplicable, Outcome
from boundkit.certificates.prices import Bill
from boundkit.certificates.problems import Settings, paid_settings
from boundkit.certificates.readers import Objective
from boundkit.certificates.smoothing import require_rows, search, smoothed_error
from boundkit.certificates.summary import Anatomy, Contest, Summary, split_count
from boundkit.certificates.twin import Twin, build_twin
from boundkit.theory.pac_bayes import anchored_shares, anchored_terms
from boundkit_solvers import solve

MAX_ROWS = 100_000
MAX_LANDMARKS = 800
DESIGN_SHARES = (0.4, 0.5)
DRIFT = 1.3
NEAR_MARGIN = 1.3
PRIOR_DAMPING = (0.03, 0.1, 0.3, 1.0, 3.0)
EXTRA_DAMPING = (1.0, 3.0, 10.0, 30.0)
SHIFTS = np.array([0.4, 0.7, 1.05, 1.5])
SCALES = np.geomspace(0.5, 20, 32)  # the margin, or the threshold, in units of the typical noise
LENGTH_STEP, LENGTH_SPREAD = 2.0, 20
_GRID = tuple(product(PRIOR_DAMPING, EXTRA_DAMPING))
_BLOCK_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Anchor:
    """One duel's reference r, set against the deployed f. Arrays have an entry for each point of the damping grid.

    `products` holds <f, f>, <f, r> and <r, r> under the prior's precision, and `narrowing` the divergence that comes
    from the posterior's smaller covariance. `noise` is the posterior's standard deviation at each of the duel's rows.
    """

    scores: Array
    products: Array
    narrowing: Array
    noise: Array
    sizes: tuple[float, float]


def bound(summary: Summary, log_delta: float) -> Outcome:
    anatomy = summary.with_norm()
    if len(anatomy.labels) > MAX_ROWS:
        raise NotApplicable(f"Left out above {MAX_ROWS:,} rows, where it would cost too much.")
    if summary.regression and not summary.threshold:
        raise NotApplicable("The model's tube has no width, so every row lies outside it.")
    # Delta is divided by the number of rows alone. With many classes fewer splits are tried, to save time.
    paid, splits = split_count(len(anatomy.labels)), split_count(sum(len(duel.rows) for duel in anatomy.duels))
    outcomes, refusals = [], []
    for split in range(splits):
        try:
            outcomes.append(_on_split(summary, split, log_delta - math.log(paid)))
        except NotApplicable as refusal:
            refusals.append(refusal)
    if not outcomes:
        raise refusals[0]
    best = min(outcomes, key=lambda outcome: outcome.value)
    error, disagreement = np.mean([[o.error_estimate or 0.0, o.disagreement or 0.0] for o in outcomes], axis=0).tolist()
    reason = f"Best of {splits} splits, each with an equal part of delta. {best.reason}" if splits > 1 else best.reason
    return replace(best, reason=reason, error_estimate=error, disagreement=disagreement)


def _on_split(summary: Summary, split: int, log_delta: float) -> Outcome:
    anatomy, bill = summary.with_norm(), Bill(summary.options.n_settings)
    drift = DRIFT * (0.3 * summary.threshold if summary.regression else anatomy.fit.unit)
    twin = build_twin(summary, bill, DESIGN_SHARES[split % len(DESIGN_SHARES)], drift, split=split)
    unit = 1.0
    if summary.regression:
        # The threshold shapes the loss, so it is paid for like a setting. Rounding it down is safe.
        spread = twin.target_unit or 1.0
        unit = spread * bill.number(0.98 * summary.threshold / spread, 0.98, 0.02, learned=True)
    counted, n = twin.counted, len(twin.counted)
    require_rows(min(n, len(twin.design)))
    settings = _reference_settings(summary, twin, bill)
    anchors = [_anchor(anatomy, duel, twin, settings, unit) for duel in anatomy.duels]

    def margins(scores: list[Array]) -> Array:
        if summary.regression:
            residuals = anatomy.labels - scores[0]
            return np.column_stack([unit - residuals, unit + residuals])[counted]
        return anatomy.by_row([duel.targets * s for duel, s in zip(anatomy.duels, scores, strict=True)])[counted]

    right = margins([anchor.scores for anchor in anchors]).min(axis=1) > 0
    deployed = margins([duel.scores for duel in anatomy.duels])
    errors = int((~right).sum())
    choices = len(_GRID) * len(SHIFTS) * (len(SCALES) if summary.regression else 1)
    log_delta -= bill.nats
    _, each_choice = anchored_shares(log_delta, choices)

    def trial(point: int) -> tuple[Array, Array, Array]:
        noise = anatomy.by_row([anchor.noise[point] for anchor in anchors])
        # The typical noise is read on the design rows, so that a regressor's grid of scales is fixed.
        scales = SCALES * np.median(noise[twin.design]) / (unit if summary.regression else anatomy.fit.unit)
        normalised = np.where(right[:, None], deployed / noise[counted], np.inf)
        return normalised, scales, _divergences(anchors, point, scales, len(anatomy.labels), summary.regression)

    rough = [search(*trial(point), SHIFTS, each_choice) for point in range(len(_GRID))]
    point = min(range(len(_GRID)), key=lambda point: rough[point][0])
    normalised, scales, divergences = trial(point)
    _, scale, shift = rough[point]
    error = float(smoothed_error(normalised, scales[scale], SHIFTS[shift]))
    anchor_risk, further = anchored_terms(errors, n, error, divergences[scale], SHIFTS[shift], choices, log_delta)
    reason = (
        f"A reference fitted on {len(twin.design):,} rows errs on {errors:,} of the other {n:,}, which bounds its risk "
        f"by {anchor_risk:.4f}; the model's further errors add {further:.4f}. Settings cost {bill.nats:.1f} nats."
    )
    disagreement = float((right != (deployed.min(axis=1) > 0)).mean())
    return Outcome(anchor_risk + further, reason, twin.status, error_estimate=errors / n, disagreement=disagreement)


def _reference_settings(summary: Summary, twin: Twin, bill: Bill) -> Settings:
    """A plain SVM like the deployed model. Its settings may reflect tuning on all rows, so they are paid for."""
    anatomy = summary.readable()
    fit = anatomy.fit
    objective, coef = fit.objective or Objective(), anatomy.widest.machine.coef
    if fit.beta is not None:
        cap = float(np.abs(coef).max(initial=0)) / fit.unit if coef is not None and objective.nu else 0.0
        objective = replace(objective, C=cap or 1.0, learned=True)
    plain = replace(objective, nu=None, epsilon=summary.tube or 0.0, intercept_scaling=None)
    return paid_settings(plain, anatomy, twin, bill, 0.15)


def _anchor(anatomy: Anatomy, duel: Contest, twin: Twin, settings: Settings, unit: float) -> Anchor:
    kernel, features = twin.kernel, twin.features[duel.rows]
    position = np.full(len(anatomy.labels), -1)
    position[duel.rows] = np.arange(len(duel.rows))
    design: Indices = position[twin.design][position[twin.design] >= 0]
    if anatomy.n_classes and len(np.unique(duel.targets[design])) < 2:
        raise NotApplicable("A class has too few rows to fit a reference on a part of them.")
    problem = settings.problem(anatomy, duel, design)
    coef = solve(problem, features[design], kernel, 1e-3).coefficients
    support, coef = design[coef != 0], coef[coef != 0]
    raw = kernel.apply(features, features[support], coef)
    offset = float(problem.best_offsets(raw[design])[0])
    scores, own, diagonal = raw + offset, twin.carry(duel), kernel.diagonal(features)

    near = design[duel.targets[design] * scores[design] < NEAR_MARGIN] if anatomy.n_classes else design
    near = near if len(near) else design
    most = min(MAX_LANDMARKS // math.isqrt(len(anatomy.duels)), 30 * kernel.dimension(features.shape[1]))
    landmarks = near[: max(50, int(most))]
    constant = float(diagonal[design].mean()) or 1.0  # added to the kernel, to absorb the intercept
    eigenvalues, basis = np.linalg.eigh(kernel.matrix(features[landmarks], features[landmarks]) + constant)
    if eigenvalues[0] < -1e-8 * eigenvalues[-1] or diagonal.min() < 0:
        raise NotApplicable("The kernel is not positive semi-definite.")
    strong = eigenvalues > 1e-8 * eigenvalues[-1]
    eigenvalues, basis = eigenvalues[strong], basis[:, strong]
    # Damping is capped so that the noise, which is a difference, keeps most of its digits.
    base = min(settings.C / unit * len(near) / len(landmarks), 1e6 / eigenvalues[-1])
    prior, extra = np.array(_GRID).T
    prior, posterior = base * prior, base * prior * extra

    damped = posterior / (1 + eigenvalues[:, None] * posterior)
    explained = [
        ((kernel.matrix(features[start : start + _BLOCK_ROWS], features[landmarks]) + constant) @ basis) ** 2 @ damped
        for start in range(0, len(duel.rows), _BLOCK_ROWS)
    ]
    total = diagonal + constant
    noise = np.sqrt(np.maximum(total - np.vstack(explained).T, 0) + 1e-10 * total)
    ratio = (1 + prior[:, None] * eigenvalues) / (1 + posterior[:, None] * eigenvalues)
    f, r = basis.T @ duel.scores[landmarks], basis.T @ scores[landmarks]
    plain = [
        own.squared_norm + own.intercept**2 / constant,
        coef @ (duel.scores[support] - own.intercept) + own.intercept * offset / constant,
        max(coef @ raw[support], 0) + offset**2 / constant,
    ]
    products = plain + prior[:, None] * [f @ f, f @ r, r @ r]
    sizes = (own.size, float(np.abs(coef) @ np.sqrt(diagonal[support])))
    return Anchor(scores, products, (ratio - 1 - np.log(ratio)).sum(axis=1) / 2, noise, sizes)


def _divergences(anchors: list[Anchor], point: int, scales: Array, n: int, regression: bool) -> Array:
    """For each scale of the posterior's mean, the divergence from the nearest prior plus the price of naming it."""
    ff, fr, rr = np.sum([anchor.products[point] for anchor in anchors], axis=0)
    lengths, price = scales, np.zeros(len(scales))
    if not regression:
        norm = math.sqrt(rr) or 1.0
        steps = np.maximum(np.round(scales * fr / norm / LENGTH_STEP), 0)
        lengths = steps * LENGTH_STEP / norm
        price = np.log((steps + LENGTH_SPREAD) * (steps + LENGTH_SPREAD + 1) / LENGTH_SPREAD)
    sizes = sum((scales * anchor.sizes[0] + lengths * anchor.sizes[1]) ** 2 for anchor in anchors)
    apart = np.maximum(scales**2 * ff - 2 * scales * lengths * fr + lengths**2 * rr, 0)
    allowance = rounding_allowance(n, 1.0) * (sizes + scales**2 * ff + lengths**2 * rr)
    return (apart + allowance) / 2 + sum(anchor.narrowing[point] for anchor in anchors) + price
