"""Binomial and hypergeometric probabilities and growth functions in logs, free of overflow and cancellation.

Tails are summed term by term. scipy's incomplete beta function underflows at the smallest deltas, and for a few events
among 1e8 rows it is off by enough to put a bound on the unsafe side.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray


def log_choose(n: int, k: int) -> float:
    """log C(n, k), to nearly full relative precision however large n is."""
    k = min(k, n - k)
    return k * math.log(n / k) - (n - k) * math.log1p(-k / n) + _log_peak(k, n) if k else 0.0


def log_binomial_pmf(k: int, n: int, p: float) -> float:
    """log P(Bin(n, p) = k) for 0 < p < 1, as a peak height less a deviance."""
    if k in (0, n):
        return n * (math.log(p) if k else math.log1p(-p))
    gap = n * p - k
    below = math.log1p(gap / k) if 2 * gap > -k else math.log(n * p / k)
    above = math.log1p(-gap / (n - k)) if 2 * gap < n - k else math.log(n * (1 - p) / (n - k))
    return _log_peak(k, n) + k * below + (n - k) * above


def log_at_most(k: int, n: int, p: float) -> float:
    """log P(Bin(n, p) <= k) for k < n."""
    return _log_left_tail(k, n, p) if k < n * p else math.log1p(-math.exp(_log_right_tail(k + 1, n, p)))


def log_at_least(k: int, n: int, p: float) -> float:
    """log P(Bin(n, p) >= k) for k > 0."""
    return _log_right_tail(k, n, p) if k > n * p else math.log1p(-math.exp(_log_left_tail(k - 1, n, p)))


def hypergeometric_tail_within(k: int, draws: int, bad: int, total: int, log_limit: float) -> bool:
    """Whether log P(at most k bad items among the draws) <= log_limit, for k below the mean."""
    good = total - bad
    if draws - k > good:
        return True
    p = draws / total
    log_last = log_binomial_pmf(k, bad, p) + log_binomial_pmf(draws - k, good, p) - log_binomial_pmf(draws, total, p)

    def ratio(i: NDArray | float) -> NDArray | float:
        return i * (good - draws + i) / ((bad - i + 1) * (draws - i + 1))

    # The tail lies between its last term and a geometric series, which settles most calls.
    if log_last > log_limit:
        return False
    if log_last - math.log1p(-ratio(k)) <= log_limit:
        return True
    return log_last + log_series(ratio, k) <= log_limit


def log_binomial_sum(n: int, k: int) -> float:
    """log of C(n, 0) + ... + C(n, k): Sauer's bound on the labellings of n points at VC dimension k."""
    if k >= n:
        return n * math.log(2)
    if 2 * k > n:
        return n * math.log(2) + math.log1p(-math.exp(log_binomial_sum(n, n - k - 1) - n * math.log(2)))
    return log_choose(n, k) + log_series(lambda i: i / (n - i + 1), k)


def log_cover_growth(n: int, dim: int) -> float:
    """log of Cover's count of the labellings of n points by the signs of a space of functions of dimension `dim`."""
    return math.log(2) + log_binomial_sum(n - 1, dim - 1)


def log_series(ratio: Callable, top: int) -> float:
    """log(1 + r(top) + r(top) r(top - 1) + ...) down to r(1), for ratios r(i) < 1 that fall at least as fast as i."""
    if top == 0:
        return 0.0
    # Either count leaves out terms that are below e^-45 of the first and still falling.
    count = min(top, 10 * math.isqrt(top) + 50, math.ceil(-45 / math.log(max(ratio(top), 1e-300))))
    return math.log1p(ratio(np.arange(top, top - count, -1, dtype=float)).cumprod().sum())


def _log_left_tail(k: int, n: int, p: float) -> float:
    return log_binomial_pmf(k, n, p) + log_series(lambda i: i / (n + 1 - i) * ((1 - p) / p), k)


def _log_right_tail(k: int, n: int, p: float) -> float:
    return log_binomial_pmf(k, n, p) + log_series(lambda i: i / (n + 1 - i) * (p / (1 - p)), n - k)


def _log_peak(k: int, n: int) -> float:
    """log P(Bin(n, k/n) = k) for 0 < k < n."""
    remainders = _stirling_remainder(n) - _stirling_remainder(k) - _stirling_remainder(n - k)
    return remainders - math.log(2 * math.pi * (k * (n - k) / n)) / 2


def _stirling_remainder(n: int) -> float:
    if n < 16:
        return math.lgamma(n + 1) - (n + 0.5) * math.log(n) + n - math.log(2 * math.pi) / 2
    x = 1 / n**2
    return (1 / 12 - (1 / 360 - (1 / 1260 - (1 / 1680 - x / 1188) * x) * x) * x) / n
