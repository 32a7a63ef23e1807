"""The choice among curves: which is best at a size, and which the data cannot tell from it."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from boundkit.planning.answers import Forecast
from boundkit.planning.curves import Curve


@dataclass(frozen=True)
class Choice:
    curve: Curve
    tied: tuple[int, ...]  # degrees within one standard error of the least forecast


class Forecaster:
    def __init__(self, curves: Sequence[Curve], n_samples: int) -> None:
        self.curves, self.n_samples = curves, n_samples
        self.degrees = tuple(sorted({curve.candidate.degree for curve in curves}))
        self._standard_errors: dict[tuple[Curve, Curve], float] = {}

    def of_degree(self, degree: int) -> list[Curve]:
        return [curve for curve in self.curves if curve.candidate.degree == degree]

    def best(self, n: float, degree: int) -> Curve:
        """The setting of this degree with the least forecast at n."""
        return min(self.of_degree(degree), key=lambda curve: float(curve.error(n)))

    def choose(self, n: float) -> Choice:
        """The lowest of the degrees that are tied for the least forecast."""
        errors = {curve: float(curve.error(n)) for curve in (self.best(n, degree) for degree in self.degrees)}
        leader = min(errors, key=errors.__getitem__)
        tied = [curve for curve in errors if errors[curve] - errors[leader] <= self.standard_error(curve, leader)]
        # More rows are no reason to give up a degree that is still as good as any.
        present = self._present_degree if n > self.n_samples else 0
        chosen = next((curve for curve in tied if curve.candidate.degree >= present), tied[0])
        return Choice(chosen, tuple(curve.candidate.degree for curve in tied))

    @cached_property
    def _present_degree(self) -> int:
        return self.choose(self.n_samples).curve.candidate.degree

    def forecast(self, n: int, degree: int | None = None) -> Forecast:
        """For this degree, or for the chosen one."""
        choice = self.choose(n)
        curve = choice.curve if degree is None else self.best(n, degree)
        low, high = curve.interval(n)
        return Forecast(
            n,
            **asdict(curve.candidate),
            error=float(curve.error(n)),
            low=float(low),
            high=float(high),
            tied=choice.tied,
            extrapolation=n / curve.top,
        )

    def standard_error(self, first: Curve, second: Curve) -> float:
        """Of the difference between two forecasts for the rows in hand.

        It has the noise of the rows on which both were judged, and the doubt of a curve that ends short of that size.
        """
        if (first, second) not in self._standard_errors:
            _, here, there = np.intersect1d(first.rows, second.rows, assume_unique=True, return_indices=True)
            differences = first.row_errors[here] - second.row_errors[there]
            # Half a row's worth keeps two models that never disagreed from being told apart.
            scatter = float(np.square(differences).sum()) + 0.25
            # Calibrated estimates carry about half the noise of counts.
            steadier = 1 - min(first.calibration_weight, second.calibration_weight) / 2
            noise = steadier * math.sqrt(scatter) / max(len(differences), 1)
            doubts = (curve.error_doubt(self.n_samples) for curve in (first, second))
            self._standard_errors[first, second] = math.hypot(noise, *doubts)
        return self._standard_errors[first, second]
