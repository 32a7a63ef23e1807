"""The search for the least integer that passes a test."""

import math
from collections.abc import Callable
from fractions import Fraction


class UnreachableTarget(ValueError):
    """No sample size brings the bound to the target. `floor` is the value at which the bound levels off."""

    def __init__(self, message: str, floor: float = math.nan) -> None:
        super().__init__(message)
        self.floor = floor


def least(passes: Callable[[int], bool], low: int, high: int, digits: int | None = None) -> int | None:
    """The least n in [low, high] that passes, or None. If `low` fails, all n above one that passes must pass.

    That covers bounds which rise at the edge of their domain before they fall. With `digits`, the answer passes but
    is the least only to that many significant digits.
    """
    if passes(low):
        return low
    failing = low
    while not passes(passing := min(high, 2 * failing**2 + 1)):
        if passing == high:
            return None
        failing = passing
    return _bisect(passes, failing, passing, digits)


def least_root(gap: Callable[[int], Fraction | float], low: int, high: int) -> int | None:
    """`least` for the test gap(n) <= 0, where the gap is smooth: a few steps even if n has hundreds of digits."""

    def passes(n: int) -> bool:
        return gap(n) <= 0

    guess = least(passes, low, high, digits=6)
    if guess is None or guess < 10**6:
        return guess
    # The secant method only improves the guess. The search after it is what proves the answer.
    before = guess + guess // 10**6
    previous = gap(before)
    for _ in range(20):
        current = gap(guess)
        if current == previous or current == math.inf:
            break
        step = round(current * (guess - before) / (current - previous))
        before, previous, guess = guess, current, min(max(guess - step, low), high)
    return least_near(passes, guess, low, high)


def least_near(passes: Callable[[int], bool], guess: int, low: int, high: int) -> int | None:
    """The same as `least`, for a costly test and a guess that is nearly right."""
    direction = -1 if passes(guess) else 1
    step = 1
    while (other := min(max(guess + direction * step, low), high)) != guess:
        if passes(other) == (direction > 0):
            return _bisect(passes, min(guess, other), max(guess, other))
        guess, step = other, 2 * step
    return guess if direction < 0 else None


def least_on_sawtooth(
    steps: Callable[[int], int], passes: Callable[[int], bool], slope: Fraction, low: int, high: int
) -> int | None:
    """`least` for the test steps(n) <= slope n, where `steps` never falls and is a smooth curve rounded up."""
    if slope <= 0 or passes(low):
        return low if slope > 0 else None
    # One step less is below the smooth curve, so no n before this one can pass.
    n = least(lambda n: steps(n) - 1 <= slope * n, low, high)
    while n is not None and n <= high:
        needed = math.ceil(steps(n) / slope)
        if needed <= n and passes(n):
            return n
        n = max(needed, n + 1)
    return None


def _bisect(passes: Callable[[int], bool], failing: int, passing: int, digits: int | None = None) -> int:
    while passing - failing > max(1, passing // 10**digits if digits else 0):
        middle = math.isqrt(failing * passing) if passing > 4 * failing > 0 else (failing + passing) // 2
        failing, passing = (failing, middle) if passes(middle) else (middle, passing)
    return passing
