"""From a target error back to rows, and to their cost."""

import math
from collections.abc import Callable
from dataclasses import asdict

import numpy as np

from boundkit.planning.answers import Option, Purchase, SampleSize
from boundkit.planning.criteria import hinge_constants
from boundkit.planning.curves import Curve
from boundkit.planning.forecaster import Forecaster
from boundkit.planning.inputs import Array
from boundkit.theory.catalogue import formula
from boundkit.theory.inversion import least

UNLIMITED = 10**18  # rows; every forecast has met its floor by here
_DOUBLINGS = 40


def sample_size(forecaster: Forecaster, target: float, delta: float, two_classes: bool) -> SampleSize:
    """The least sizes at which the forecast, and each end of its interval, come down to the target."""
    limit = forecaster.forecast(UNLIMITED)
    floor = limit.error, limit.low, limit.high
    n = _least_rows(lambda n: forecaster.forecast(n).error <= target)
    if n is None:
        return SampleSize(target, None, None, None, None, *floor, None, None, None)

    def band(n: int) -> tuple[Array, Array]:
        return forecaster.choose(n).curve.interval(n, of_mean=True)

    low = _least_rows(lambda n: bool(band(n)[0] <= target))
    high = _least_rows(lambda n: bool(band(n)[1] <= target))
    forecast = forecaster.forecast(n)

    curves = forecaster.of_degree(forecast.degree)
    constants = hinge_constants(curves, delta / len(forecaster.degrees)) if two_classes else None
    epsilon = target - min(curve.floor for curve in curves)
    asymptotic = exact = None
    if constants is not None and epsilon > 0:
        exact = formula("information_complexity")(epsilon=epsilon, **constants)
        del constants["delta"]
        # (4.13) is an expansion in log(1 / epsilon), and turns negative for a large epsilon.
        if epsilon < 0.5:
            asymptotic = formula("information_complexity_asymptotic")(epsilon=epsilon, **constants)
    return SampleSize(target, n, low, high, forecast.degree, *floor, forecast.extrapolation, asymptotic, exact)


def cheapest(forecaster: Forecaster, target: float, label_price: float, second_price: float) -> Purchase:
    """Minimise label_price n + second_price seconds(n) over the candidates and sizes that reach the target."""

    def option(curve: Curve) -> Option | None:
        if (n := _least_rows(lambda n: bool(curve.error(n) <= target))) is None:
            return None
        seconds = _solve_seconds(curve, n)
        cost = label_price * n + second_price * seconds
        return Option(**asdict(curve.candidate), n=n, seconds=seconds, cost=cost, extrapolation=n / curve.top)

    floor = forecaster.forecast(UNLIMITED).error
    # Below this floor lie only degrees that the data cannot tell from the chosen one, as sample_size also finds.
    curves = forecaster.curves if floor <= target else []
    best: dict[int, Option] = {}
    for found in sorted(filter(None, map(option, curves)), key=lambda found: (found.cost, found.degree)):
        best.setdefault(found.degree, found)
    options = tuple(best.values())
    n, degree, cost = (options[0].n, options[0].degree, options[0].cost) if options else (None, None, None)
    return Purchase(target, label_price, second_price, n, degree, cost, options, floor)


def _least_rows(reached: Callable[[int], bool]) -> int | None:
    """Doubles first, because an interval widens again far out and a change of degree can step the forecast up."""
    size = next((2**power for power in range(1, _DOUBLINGS + 1) if reached(2**power)), None)
    return None if size is None else least(reached, size // 2 + 1, size)


def _solve_seconds(curve: Curve, n: int) -> float:
    """Interpolates the measured times, and continues them as a power of n between 1 and 2."""
    # Medians, since the first solve of a process also loads the solver.
    seconds = np.log(
        [np.median([cell["seconds"] for cell in splits.values()]) + 1e-9 for splits in curve.cells.values()]
    )
    sizes = np.log(curve.sizes)
    power = np.clip(np.polyfit(sizes[-3:], seconds[-3:], 1)[0], 1, 2) if len(sizes) > 1 else 2
    return math.exp(np.interp(math.log(n), sizes, seconds) + power * max(math.log(n) - sizes[-1], 0))
