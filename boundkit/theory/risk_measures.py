"""Value at risk and conditional value at risk of a sample of losses (Takeda 2007, section 2 and Proposition 3.1).

Ranks are exact. In floats 0.28 * 25 exceeds 7, which would pick the wrong order statistic.
"""

import math
from bisect import bisect_left
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boundkit.theory.checks import exact_fraction

__all__ = [
    "TailSets",
    "conditional_value_at_risk",
    "exact_fraction",
    "tail_sets",
    "upper_value_at_risk",
    "value_at_risk",
]


class TailSets(NamedTuple):
    """Row indices with len(errors)/n <= 1 - beta <= len(support)/n: the paper's Err and SV+."""

    errors: NDArray[np.intp]  # loss > VaR
    support: NDArray[np.intp]  # loss >= VaR


def value_at_risk(sample: ArrayLike, beta: float | Fraction, weights: ArrayLike | None = None) -> float:
    """The least loss with at least a share beta of the sample at or below it: the ceil(beta n)-th smallest."""
    return _quantile(*_checked(sample, beta, weights), strict=False)


def upper_value_at_risk(sample: ArrayLike, beta: float | Fraction, weights: ArrayLike | None = None) -> float:
    """The least loss with more than a share beta at or below it: the (floor(beta n) + 1)-th smallest."""
    return _quantile(*_checked(sample, beta, weights), strict=True)


def conditional_value_at_risk(sample: ArrayLike, beta: float | Fraction, weights: ArrayLike | None = None) -> float:
    """The mean of the worst share 1 - beta of the losses, with a fraction of the row on the boundary."""
    losses, level, mass = _checked(sample, beta, weights)
    # Any point from VaR to upper VaR gives the same value; the upper one cancels least.
    pivot = _quantile(losses, level, mass, strict=True)
    excess = float(np.average(np.maximum(losses - pivot, 0), weights=mass))
    return min(pivot + excess / float(1 - level), float(losses.max()))


def tail_sets(sample: ArrayLike, beta: float | Fraction) -> TailSets:
    """The rows beyond the value at risk, and the rows at or beyond it."""
    losses, level, _ = _checked(sample, beta, None)
    var = _quantile(losses, level, None, strict=False)
    return TailSets(np.flatnonzero(losses > var), np.flatnonzero(losses >= var))


def _checked(
    sample: ArrayLike, beta: float | Fraction, weights: ArrayLike | None
) -> tuple[NDArray, Fraction, NDArray | None]:
    level = exact_fraction(beta)
    if not 0 <= level < 1:
        raise ValueError(f"beta={beta} is not a level; pass 0 <= beta < 1, such as 0.8.")
    losses = np.asarray(sample, dtype=float)
    if losses.ndim != 1 or losses.size == 0:
        raise ValueError(f"sample has shape {losses.shape}; pass a non-empty list of losses.")
    if not np.isfinite(losses).all():
        raise ValueError("sample contains NaN or infinite values; remove those rows.")
    if weights is None:
        return losses, level, None
    mass = np.asarray(weights, dtype=float)
    if mass.shape != losses.shape:
        raise ValueError(f"weights has shape {mass.shape}; pass one weight for each of the {losses.size} losses.")
    if not (mass.min() >= 0 and 0 < mass.sum() < math.inf):
        raise ValueError("weights are negative, NaN, infinite or all zero; pass non-negative finite weights.")
    return losses[mass > 0], level, mass[mass > 0]


def _quantile(losses: NDArray, level: Fraction, mass: NDArray | None, strict: bool) -> float:
    if mass is None or mass.min() == mass.max():
        share = level * losses.size
        index = math.floor(share) if strict else max(math.ceil(share) - 1, 0)
        return float(np.partition(losses, index)[index])
    order = np.argsort(losses)
    return float(losses[order[_weighted_rank(mass[order], level, strict)]])


def _weighted_rank(mass: NDArray, level: Fraction, strict: bool) -> int:
    """The first index at which the running weight reaches (or, if strict, passes) its share of the total."""
    running = np.cumsum(mass)
    goal, doubt = float(level) * running[-1], 4 * mass.size * np.finfo(float).eps * running[-1]
    first, last = np.searchsorted(running[:-1], [goal - doubt, goal + doubt]).tolist()
    if first == last:
        return first
    # Rounding could decide between these indices, so exact sums do.
    exact_goal = level * _exact_sum(mass)

    def reached(index: int) -> bool:
        total = _exact_sum(mass[: index + 1])
        return total > exact_goal if strict else total >= exact_goal

    return bisect_left(range(last), True, lo=first, key=reached)


def _exact_sum(mass: NDArray) -> Fraction:
    values, counts = np.unique(mass, return_counts=True)
    return sum((exact_fraction(v) * c for v, c in zip(values.tolist(), counts.tolist(), strict=True)), Fraction(0))
