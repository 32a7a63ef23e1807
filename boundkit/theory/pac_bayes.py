"""The PAC-Bayes margin bound for the deployed (not the randomised) classifier.

Under Gaussian noise on the weights, an error of the classifier has a noisy normalised score of at most `shift` with
probability at least Phi(shift). So the PAC-Bayes-kl bound on that event, divided by Phi(shift), bounds the risk.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boundkit.theory.checks import log_of_delta, whole_number
from boundkit.theory.tails import kl_upper

MIN_ROWS = 8  # Maurer's 2 sqrt(n) holds from here on
SHIFTS = (0.0, 0.35, 0.7, 1.05, 1.4, 1.75, 2.1, 2.45)
INTERCEPT_SCALES = (0.01, 0.1, 1.0)  # the constants c^2 added to the kernel to absorb the intercept


def pac_bayes_bound(
    smoothed_error: ArrayLike,
    kl: ArrayLike,
    n: int,
    delta: float | None = None,
    shift: ArrayLike = 0.0,
    *,
    log_delta: float | None = None,
) -> Any:
    """kl+(smoothed_error, (kl + log(2 sqrt(n) / delta)) / n) / Phi(shift). Arrays broadcast; values may exceed 1.

    `smoothed_error` is the mean of Phi(shift - mu margin) and `kl` the divergence from prior to posterior. The
    posterior is free. The shift and the prior are not: divide delta by the number of them that are tried.
    """
    from scipy.special import ndtr

    confidence = math.log(2) + math.log(whole_number("n", n, MIN_ROWS)) / 2 - log_of_delta(delta, log_delta)
    divergence, shifts = np.asarray(kl, dtype=float), np.asarray(shift, dtype=float)
    if not (divergence >= 0).all():
        raise ValueError(f"kl={kl} is negative or NaN; pass a divergence of at least 0.")
    if not (shifts >= 0).all():
        raise ValueError(f"shift={shift} is negative or NaN; pass a shift of at least 0.")
    bound = kl_upper(smoothed_error, (divergence + confidence) / float(n)) / ndtr(shifts)
    return bound if np.ndim(bound) else float(bound)
