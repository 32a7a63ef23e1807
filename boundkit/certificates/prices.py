"""Paying for settings that may have been tuned on the rows being counted.

Every possible setting has a weight, fixed here, and the weights sum to at most 1. A bound used at delta times the
weight of its setting holds for all settings at once. Prices are in nats: minus the log of the weight.
"""

import math
from decimal import Decimal

import numpy as np

from boundkit.certificates.arrays import Array

USUAL_WEIGHT, DECIMAL_WEIGHT, GRID_WEIGHT = 0.6, 0.15, 0.25
GRID_STEPS = tuple(4.0**-level for level in range(8))
GRID_SPREAD = 0.3
DECAYS = np.array([0.02, 0.06, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 0.999])


class Bill:
    """The running price of the choices that a bound depends on.

    With `n_settings` the user declares that the model came from a list of that length, fixed before the rows were
    seen. Its settings then cost log(n_settings) together, and only what was learned from the rows costs more.
    """

    def __init__(self, n_settings: int | None = None) -> None:
        self.declared = n_settings is not None
        self.nats = math.log(n_settings or 1)

    def choice(self, weight: float) -> None:
        """Pay for one of several alternatives whose weights sum to at most 1."""
        if not self.declared:
            self.nats -= math.log(weight)

    def degree(self, degree: int) -> None:
        """Pay for a degree of 1 or more."""
        self.choice(1 / (degree * (degree + 1)))

    def number(self, value: float, usual: float, tolerance: float, learned: bool = False) -> float:
        """Pay for, and return, the cheapest number within a relative `tolerance` of a positive value."""
        if self.declared and not learned:
            return value
        price, rounded = cheapest_near(value, usual, tolerance)
        self.nats += price
        return rounded

    def number_or_zero(self, value: float, usual: float, tolerance: float, learned: bool = False) -> float:
        """As `number`, for a value that may be 0."""
        if learned or not self.declared:
            self.nats += math.log(2)
        return self.number(value, usual, tolerance, learned) if value else 0.0


def cheapest_near(value: float, usual: float, tolerance: float) -> tuple[float, float]:
    """The price and the number. `usual` must not depend on the rows being counted."""
    offset = math.log(value) - math.log(usual)
    offers = [(decimal_price(value), value)]
    if abs(offset) <= tolerance:
        offers.append((-math.log(USUAL_WEIGHT), usual))
    for step in GRID_STEPS:
        index = round(offset / step)
        if abs(index * step - offset) <= tolerance:
            offers.append((grid_price(index, step), math.exp(math.log(usual) + index * step)))
    return min(offers)


def decimal_price(value: float) -> float:
    """The price of a positive number by the digits and exponent of its shortest decimal form."""
    exact = Decimal(repr(float(value))).normalize()
    digits, exponent = len(exact.as_tuple().digits), abs(exact.adjusted())
    cells = digits * (digits + 1) * 9 * 10 ** (digits - 1) * 2 * (exponent + 1) * (exponent + 2)
    return math.log(cells / DECIMAL_WEIGHT)


def grid_price(index: int, step: float) -> float:
    """The price of a point on a logarithmic grid: the mass of its cell under a Cauchy distribution."""
    low, high = (index - 0.5) * step / GRID_SPREAD, (index + 0.5) * step / GRID_SPREAD
    mass = math.atan2(step / GRID_SPREAD, 1 + low * high) / math.pi
    return -math.log(mass * GRID_WEIGHT / len(GRID_STEPS))


def class_count_price(n_classes: int) -> float:
    """The price of the number of classes that the rows happen to hold."""
    return -math.log(0.9 if n_classes == 2 else 0.1 / ((n_classes - 1) * (n_classes - 2)))


def integers_price(integers: Array) -> float:
    """The price of a vector of known length under the best of a few two-sided geometric distributions."""
    prices = integers.size * np.log((1 + DECAYS) / (1 - DECAYS)) - np.abs(integers).sum() * np.log(DECAYS)
    return float(prices.min()) + math.log(DECAYS.size)
