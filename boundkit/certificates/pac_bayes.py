"""The PAC-Bayes margin bound and its CVaR form. They hold for any weights, so tuning C or nu costs nothing."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from boundkit.certificates.arrays import Array, rounding_allowance
from boundkit.certificates.outcome import NotApplicable, Outcome
from boundkit.certificates.prices import Bill
from boundkit.certificates.smoothing import require_rows, search, smoothed_error
from boundkit.certificates.summary import Summary
from boundkit.certificates.twin import build_twin
from boundkit.status import Status
from boundkit.theory.pac_bayes import INTERCEPT_SCALES, SHIFTS, pac_bayes_bound

DESIGN_SHARE = 0.15
_SHIFTS = np.array(SHIFTS)
_LEVELS = np.linspace(0.02, 0.98, 25)


@dataclass(frozen=True, eq=False)
class Margins:
    """Normalised margins of the counted rows for each way to absorb the intercept, and what they cost."""

    by_intercept: tuple[Array, ...]
    scales: Array
    divergences: Array
    nats: float
    status: Status


def bound(summary: Summary, log_delta: float) -> Outcome:
    found = _margins(summary)
    log_delta -= found.nats
    tried = [(search(m, found.scales, found.divergences, _SHIFTS, log_delta), m) for m in found.by_intercept]
    (_, scale, shift), margins = min(tried, key=lambda trial: trial[0][0])
    error = smoothed_error(margins, found.scales[scale], SHIFTS[shift])
    value = pac_bayes_bound(error, found.divergences[scale], len(margins), shift=SHIFTS[shift], log_delta=log_delta)
    reason = (
        f"Smoothed error {error:.4f} on {len(margins):,} rows at divergence {found.divergences[scale]:.1f} and shift "
        f"{SHIFTS[shift]}. Settings and grids cost {found.nats:.1f} nats."
    )
    return Outcome(value, reason, found.status, corollary=_cvar_form(found, log_delta))


def _cvar_form(found: Margins, log_delta: float) -> Outcome:
    """The same bound from one tail mean of the margins, in place of all of them."""
    n, rivals = found.by_intercept[0].shape
    tail = np.unique(np.ceil((1 - _LEVELS) * n).astype(np.intp))
    best = (math.inf, 0.0, 0.0)
    for margins in found.by_intercept:
        # With 1 - beta a whole number of rows over n, minus the CVaR is the mean of that many least margins.
        floors = (np.cumsum(np.sort(margins.min(axis=1)))[tail - 1] / tail)[:, None, None]
        share = (tail / n)[:, None, None]
        errors = share + (1 - share) * np.minimum(rivals * ndtr(_SHIFTS - found.scales[:, None] * floors), 1)
        divergences = found.divergences[:, None]
        values = pac_bayes_bound(np.minimum(errors, 1), divergences, n, shift=_SHIFTS, log_delta=log_delta)
        level = np.unravel_index(values.argmin(), values.shape)[0]
        best = min(best, (float(values.min()), 1 - tail[level] / n, -float(floors[level, 0, 0])))
    value, beta, cvar = best
    return Outcome(value, f"The normalised margins have CVaR {cvar:.4g} at beta = {beta:.2f}.", found.status)


def _margins(summary: Summary) -> Margins:
    summary.require_classifier()
    anatomy = summary.with_norm()
    bill = Bill(summary.options.n_settings)
    twin = build_twin(summary, bill, DESIGN_SHARE * summary.steps.learned_scales, anatomy.fit.unit)
    counted = twin.counted[~np.isin(twin.counted, summary.class_witnesses(bill))]
    n = len(counted)
    require_rows(n)
    diagonal, carried = twin.kernel.diagonal(twin.features), [twin.carry(duel) for duel in anatomy.duels]
    if diagonal.min() < 0:
        raise NotApplicable("The kernel is not positive semi-definite.")

    def normalised(constant: float) -> Array:
        columns = []
        for duel, own in zip(anatomy.duels, carried, strict=True):
            squared = own.squared_norm + own.intercept**2 / constant + rounding_allowance(len(duel.rows), own.size**2)
            columns.append(duel.targets * duel.scores / np.sqrt((squared or 1) * (diagonal[duel.rows] + constant)))
        return anatomy.by_row(columns)[counted]

    scales = np.geomspace(0.5, max(1.0, math.sqrt(2 * n / len(carried))), 40)
    nats = bill.nats + math.log(len(SHIFTS) * len(INTERCEPT_SCALES))
    return Margins(tuple(map(normalised, INTERCEPT_SCALES)), scales, len(carried) * scales**2 / 2, nats, twin.status)
