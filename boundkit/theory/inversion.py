"""The search for the least integer that passes a test."""

import math
from collections.abc import Callable


class UnreachableTarget(ValueError):
    """No sample size brings the bound to the target. `floor` is the value at which the bound levels off."""

    def __init__(self, message: str, floor: float = math.nan) -> None:
        super().__init__(message)
        self.floor = floor


def least(passes: Callable[[int], bool], low: int, high: int) -> int | None:
    """The least n in [low, high] that passes, or None. If `low` fails, all n above one that passes must pass.

    That covers bounds which rise at the edge of their domain before they fall.
    """
    if passes(low):
        return low
    failing = low
    while not passes(passing := min(high, 2 * failing**2 + 1)):
        if passing == high:
            return None
        failing = passing
    return _bisect(passes, failing, passing)


def least_near(passes: Callable[[int], bool], guess: int, low: int, high: int) -> int | None:
    """The same as `least`, for a costly test and a guess that is nearly right."""
    direction = -1 if passes(guess) else 1
    step = 1
    while (other := min(max(guess + direction * step, low), high)) != guess:
        if passes(other) == (direction > 0):
            return _bisect(passes, min(guess, other), max(guess, other))
        guess, step = other, 2 * step
    return guess if direction < 0 else None


def _bisect(passes: Callable[[int], bool], failing: int, passing: int) -> int:
    while passing - failing > 1:
        middle = math.isqrt(failing * passing) if passing > 4 * failing > 0 else (failing + passing) // 2
        failing, passing = (failing, middle) if passes(middle) else (middle, passing)
    return passing
