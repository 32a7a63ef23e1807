"""The PAC-Bayes margin bound for the deployed (not the randomised) classifier.

Under Gaussian noise on the weights, an error of the classifier has a noisy normalised score of at most `shift` with
probability at least Phi(shift). So the PAC-Bayes-kl bound on that event, divided by Phi(shift), bounds the risk.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boundkit.theory.checks import log_of_delta
from boundkit.theory.tails import clopper_pearson, kl_upper

MIN_ROWS = 8  # Maurer's 2 sqrt(n) holds from here on
SHIFTS = (0.0, 0.35, 0.7, 1.05, 1.4, 1.75, 2.1, 2.45)
INTERCEPT_SCALES = (0.01, 0.1, 1.0)  # the constants c^2 added to the kernel to absorb the intercept
REFERENCE_SHARE = 0.7  # of the anchored bound's delta, for the reference's own errors


def pac_bayes_bound(
    smoothed_error: ArrayLike,
    kl: ArrayLike,
    n: ArrayLike,
    delta: float | None = None,
    shift: ArrayLike = 0.0,
    *,
    log_delta: ArrayLike | None = None,
) -> Any:
    """kl+(smoothed_error, (kl + log(2 sqrt(n) / delta)) / n) / Phi(shift). Arrays broadcast; values may exceed 1.

    `smoothed_error` is the mean of Phi(shift - mu margin) and `kl` the divergence from prior to posterior. The
    posterior is free. The shift and the prior are not: divide delta by the number of them that are tried.
    """
    from scipy.special import ndtr

    if (delta is None) == (log_delta is None):
        raise TypeError(f"delta={delta} and log_delta={log_delta!r}; pass exactly one of them.")
    log_delta = log_of_delta(delta) if log_delta is None else log_delta
    rows, divergence, shifts, confidence = (np.asarray(x, dtype=float) for x in (n, kl, shift, log_delta))
    if not ((rows >= MIN_ROWS) & np.isfinite(rows)).all():
        raise ValueError(f"n={n!r} is out of range; the bound needs at least {MIN_ROWS} rows.")
    if not (confidence < 0).all():
        raise ValueError(f"log_delta={log_delta!r} is not the log of a probability; pass a negative number.")
    if not (divergence >= 0).all():
        raise ValueError(f"kl={kl!r} is negative or NaN; pass a divergence of at least 0.")
    if not (shifts >= 0).all():
        raise ValueError(f"shift={shift!r} is negative or NaN; pass a shift of at least 0.")
    bound = kl_upper(smoothed_error, (divergence + (np.log(2 * np.sqrt(rows)) - confidence)) / rows) / ndtr(shifts)
    return bound if np.ndim(bound) else float(bound)


def anchored_shares(log_delta: float, n_choices: int) -> tuple[float, float]:
    """The log of delta for a reference model's errors, and for each choice in the bound on the further errors."""
    return log_delta + math.log(REFERENCE_SHARE), log_delta + math.log(1 - REFERENCE_SHARE) - math.log(n_choices)


def anchored_terms(
    errors: int, n: int, smoothed_error: float, kl: float, shift: float, n_choices: int, log_delta: float
) -> tuple[float, float]:
    """The reference's test-set bound, and the bound on the errors that only the deployed model makes."""
    own, further = anchored_shares(log_delta, n_choices)
    return (
        clopper_pearson(errors, n, log_delta=own),
        pac_bayes_bound(smoothed_error, kl, n, shift=shift, log_delta=further),
    )
