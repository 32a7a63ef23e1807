"""Bounds on a probability from counts, by inverting a tail. Every result rounds away from what it promises.

`delta` is the probability that the bound fails. Where it is too small for a float, pass `log_delta` instead.
"""

import math
import sys
from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boundkit.theory import counting
from boundkit.theory.checks import float_above, log_of_delta, whole_number

MAX_ROWS = 10**12
GHOST_RATIO = 4
FISHER_CELLS = 64
# Relative allowance for rounding: hundreds of times the error of a float, and far below any printed digit.
ALLOWANCE = 2e-13


def clopper_pearson(errors: int, n: int, delta: float | None = None, *, log_delta: float | None = None) -> float:
    """Upper bound on the rate of an event that happened `errors` times in n independent trials."""
    return _clopper_pearson(*_counts("errors", errors, n), _safe_log(delta, log_delta))


def clopper_pearson_lower(errors: int, n: int, delta: float | None = None, *, log_delta: float | None = None) -> float:
    """Lower bound on the rate of an event that happened `errors` times in n independent trials."""
    errors, n = _counts("errors", errors, n)
    limit = _safe_log(delta, log_delta)
    if errors == 0:
        return 0.0
    low, _ = _crossing(lambda p: counting.log_at_least(errors, n, p) > limit)
    return low * (1 - ALLOWANCE * max(1, -limit / 100))


def anchored_bound(
    errors: int,
    n: int,
    disagreements: int,
    n_unlabeled: int,
    delta: float | None = None,
    price: float = 0.0,
    *,
    log_delta: float | None = None,
) -> float:
    """A bound on a reference model's error rate plus the rate at which the deployed model disagrees with it.

    It is Fisher's rule: two tail probabilities rarely have a tiny product. The first tail is charged `price` nats.
    """
    return worst_cell(errors, n, disagreements, n_unlabeled, log_of_delta(delta, log_delta), float(price))[0]


def worst_cell(
    errors: int, n: int, disagreements: int, n_unlabeled: int, log_delta: float, price: float
) -> tuple[float, int]:
    """The anchored bound, and the cell that gives it. Each cell is one way to divide the product between the tails."""
    _counts("disagreements", disagreements, n_unlabeled, "n_unlabeled")
    # The product falls below exp(-depth) with probability at most (1 + depth) exp(-depth). Every iterate is safe.
    depth = 2 * (1 - log_delta)
    for _ in range(100):  # Newton's method on a convex function, from above
        depth -= max(0.0, depth - math.log1p(depth) + log_delta) * (1 + depth) / depth
    step = depth / FISHER_CELLS
    return max(
        (
            clopper_pearson(errors, n, log_delta=-(cell + 1) * step - price)
            + clopper_pearson(disagreements, n_unlabeled, log_delta=(cell - FISHER_CELLS) * step),
            cell,
        )
        for cell in range(FISHER_CELLS)
    )


def compression_bound(kept: int, n: int, delta: float | None = None, *, log_delta: float | None = None) -> float:
    """Campi and Garatti's bound on the chance that a new row changes a compression that kept `kept` of n rows.

    It is the root e of delta P(Bin(n, e) > kept) = n e P(Bin(n, e) = kept) above kept/n.
    """
    return _compression_bound(*_counts("kept", kept, n), _safe_log(delta, log_delta))


def hypergeometric_vc(
    errors: int, n: int, dim: int, delta: float | None = None, *, log_delta: float | None = None
) -> float:
    """Leboeuf, LeBlanc and Marchand's bound for any classifier with `dim` coefficients and `errors` training errors.

    It uses a ghost sample of 4n rows and Cover's growth function, and is 1 where it says nothing.
    """
    errors, n = _counts("errors", errors, n)
    bad_ghosts = _bad_ghost_rows(errors, n, whole_number("dim", dim, 1), _safe_log(delta, log_delta))
    return float_above(Fraction(bad_ghosts, GHOST_RATIO * n))


def kl_upper(q: ArrayLike, budget: ArrayLike) -> Any:
    """The largest p whose Bernoulli divergence kl(q, p) is at most `budget`. Arrays broadcast."""
    rate, room = np.broadcast_arrays(np.asarray(q, dtype=float), np.asarray(budget, dtype=float))
    if rate.size and not (rate.min() >= 0 and rate.max() <= 1):
        raise ValueError(f"q={q!r} is not a probability; pass 0 <= q <= 1.")
    if room.size and not room.min() >= 0:
        raise ValueError(f"budget={budget!r} is negative or NaN; pass budget >= 0.")
    # The answer grows with q, so lifting q clear of 0 is safe.
    rate = np.maximum(rate, 1e-300)
    with np.errstate(all="ignore"):
        entropy = -rate * np.log(rate) - (1 - rate) * np.log1p(-rate)
        p = np.fmin(rate + np.sqrt(2 * rate * room) + 2 * room, -np.expm1(-(room + entropy) / (1 - rate)))
        p = np.minimum(p, 1)
        # Both starts lie above the root and kl is convex in p, so every Newton iterate is an upper bound.
        for _ in range(100):
            gap = p - rate
            divergence = -rate * np.log1p(gap / rate) - (1 - rate) * np.log1p(-gap / (1 - rate))
            step = (divergence - room) / gap * p * (1 - p)
            # Within rounding of q or of 1 the step can be infinite or NaN. Staying put keeps p above the root.
            step = np.where((step > 0) & (step < gap), step, 0)
            p = p - step
            if not (step > 1e-14 * p).any():
                break
    p = np.minimum(p * (1 + ALLOWANCE), 1)
    return p if p.ndim else float(p)


@lru_cache(maxsize=4096)
def _clopper_pearson(errors: int, n: int, limit: float) -> float:
    return 1.0 if errors == n else _least_rate(lambda p: counting.log_at_most(errors, n, p) <= limit)


@lru_cache(maxsize=4096)
def _compression_bound(kept: int, n: int, limit: float) -> float:
    def beyond_root(e: float) -> bool:
        if n * e <= kept:
            return False
        return math.log(n * e) + counting.log_binomial_pmf(kept, n, e) - counting.log_at_least(kept + 1, n, e) <= limit

    return 1.0 if kept == n else _least_rate(beyond_root)


@lru_cache(maxsize=4096)
def _bad_ghost_rows(errors: int, n: int, dim: int, limit: float) -> int:
    ghosts = GHOST_RATIO * n
    total = n + ghosts
    if errors == n or 2 * dim >= total:
        return ghosts
    log_limit = (limit - math.log(4) - counting.log_cover_growth(total, dim)) * (1 + ALLOWANCE)
    # With fewer bad items the errors are at or above their mean, and the tail is far above any limit.
    fewest = errors * total // n + 1
    bad = bisect_left(
        range(ghosts + errors + 1),
        True,
        lo=fewest,
        key=lambda bad: counting.hypergeometric_tail_within(errors, n, bad, total, log_limit),
    )
    return max(1, bad - 1 - errors)


def _counts(name: str, count: int, n: int, n_name: str = "n") -> tuple[int, int]:
    count, n = whole_number(name, count), whole_number(n_name, n, 1)
    if count > n:
        raise ValueError(f"{name}={count} exceeds {n_name}={n}; pass a count of at most the number of rows.")
    if n > MAX_ROWS:
        raise ValueError(f"{n_name}={n} is past the limit of exact tails; pass at most {MAX_ROWS:.0e} rows.")
    return count, n


def _safe_log(delta: float | None, log_delta: float | None) -> float:
    """log(delta), lowered by more than the rounding error of the log tails that it is compared with."""
    return log_of_delta(delta, log_delta) * (1 + 1e-15) - 1e-14


def _least_rate(holds: Callable[[float], bool]) -> float:
    return min(1.0, _crossing(holds)[1] * (1 + ALLOWANCE))


def _crossing(holds: Callable[[float], bool]) -> tuple[float, float]:
    """Nearly equal rates in [0, 1] between which a monotone test turns true."""
    low, high = sys.float_info.min, 1.0
    if holds(low):
        return 0.0, low
    while high - low > 1e-14 * high:
        middle = math.sqrt(low) * math.sqrt(high) if high > 2 * low else (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return low, high
