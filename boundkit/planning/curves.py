"""One candidate's measured learning curve, and its continuation to sizes that were not solved.

Past the largest size m, the validation error v falls towards a floor, Kon's J_k:

    error(n) = floor + (v - floor) (m / n)^RATE

Two things separate v from the floor. Overfitting shows as the gap to the training error. More rows close most of a
small gap, but little of a wide one unless the validation curve is falling fast. Regularisation fades too, since the
loss is a sum over rows and n rows at C weigh as much as m rows at C n / m; a solve at a larger C shows what that
brings.

The constants were fitted on the design sets of benchmarks/planning_sets.py.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, ndtri

from boundkit.planning.calibration import calibrated_error
from boundkit.planning.inputs import Array, Indices
from boundkit.planning.jobs import Measures
from boundkit.planning.records import Candidate

LEVEL = 0.9
LOOK_AHEAD = 4  # the factor in C that _FADING refers to

_RATE = 0.65
# The log-odds of the share of the gap that closes: a base, less for a wide gap, and more for a steep slope.
_SHARE, _SHARE_PER_GAP, _SHARE_PER_SLOPE, _STEEP = 1.0, -2.0, 30.0, 0.12
_FADING, _FADING_NOISE = 3.6, 0.94  # the noise is over the root of the number of rows
_CALIBRATION_ROWS = 400  # at which a count of errors and the calibrated estimate weigh the same
_DOUBT_RATE = 0.25  # doubt about the floor comes in more slowly than the floor itself
_DOUBT_PER_GAP = 0.22
_FEWEST_ERRORS = 0.83  # puts the upper end for no errors in n rows at the exact 3/n
_NEW_SAMPLE_NOISE = 0.7  # of a model trained on n other rows, relative to the noise of n test rows


@dataclass(frozen=True, eq=False)
class Curve:
    candidate: Candidate
    dimension: int
    cells: dict[int, dict[int, Measures]]  # by rising size, then split
    ahead: dict[int, Measures]  # by split: the largest size again, with C multiplied by `ahead_factor`
    ahead_factor: float
    rows: Indices  # validated at the largest size
    row_errors: Array
    baseline_error: float
    # False if no candidate of the study beat chance. Noise has a wide gap too, and no number of rows closes it.
    has_signal: bool = True

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.cells)

    @property
    def top(self) -> int:
        return self.sizes[-1]

    def mean(self, name: str) -> Array:
        """A measure at each size, averaged over the splits."""
        return np.array([np.mean([cell[name] for cell in splits.values()]) for splits in self.cells.values()])

    @cached_property
    def validation_error(self) -> Array:
        return self.mean("validation_error")

    @cached_property
    def train_error(self) -> Array:
        return self.mean("train_error")

    @property
    def calibration_weight(self) -> float:
        """A count has no bias and the calibrated estimate has less noise, so the count takes over as rows grow."""
        return _CALIBRATION_ROWS / (_CALIBRATION_ROWS + len(self.rows))

    @cached_property
    def _levels(self) -> Array:
        """The validation errors, adjusted by the calibrated estimate at the largest size and kept from rising."""
        levels, counted = self.validation_error, self.validation_error[-1]
        if counted:
            margins = np.concatenate([cell["margins"] for cell in self.cells[self.top].values()])
            levels = levels * (1 + self.calibration_weight * (calibrated_error(margins, len(self.rows)) / counted - 1))
        return np.maximum.accumulate([*levels[::-1].clip(max=1), self.baseline_error])[::-1]

    @property
    def floor(self) -> float:
        return self._trend_floor if self.has_signal else float(self._levels[-1])

    @cached_property
    def _trend_floor(self) -> float:
        last = self.validation_error[-1]
        gap = max(last - self.train_error[-1], 0) / (last + 1 / len(self.rows))
        share = expit(_SHARE + _SHARE_PER_GAP * gap + _SHARE_PER_SLOPE * max(self._slope() - _STEEP, 0))
        fading = max(self._fading() - _FADING_NOISE / math.sqrt(len(self.rows)), 0)
        return float(self._levels[-1] * (1 - share * gap) * math.exp(-_FADING * fading))

    def error(self, n: ArrayLike) -> Array:
        """The forecast at each n. Below the largest size it follows the measurements."""
        return self._towards(self.floor, n)

    def _towards(self, floor: float, n: ArrayLike) -> Array:
        n = np.asarray(n, dtype=float)
        within = np.interp(np.log(n), np.log([1, *self.sizes]), self._levels)
        return np.where(n > self.top, floor + (self._levels[-1] - floor) * (self.top / n) ** _RATE, within)

    def interval(self, n: ArrayLike, of_mean: bool = False) -> tuple[Array, Array]:
        """The 90% interval for the error of a model trained on n rows, or for its mean over such samples."""
        n = np.asarray(n, dtype=float)
        hoped = self._towards(self._trend_floor, n)
        feared = np.maximum(self.error(n), _FEWEST_ERRORS / len(self.rows) if self.has_signal else self.baseline_error)
        noise = (1 / len(self.rows) + (0 if of_mean else _NEW_SAMPLE_NOISE**2 / n)) / 4
        reach = ndtri((1 + LEVEL) / 2) * np.sqrt(noise + self._doubt(n) ** 2)
        ends = _angle(hoped) - reach, _angle(feared) + reach
        low, high = np.sin(np.clip(ends, 0, np.pi / 2)) ** 2
        return low, high

    def error_doubt(self, n: int) -> float:
        """The standard deviation of error that extrapolating to n adds."""
        return float(np.sin(2 * _angle(self.error(n))) * self._doubt(n))

    def _doubt(self, n: ArrayLike) -> Array:
        """The standard deviation, as an angle, that extrapolating to n adds to the noise of the measurements."""
        validation = _angle(self.validation_error)
        gap = validation[-1] - _angle(self.train_error[-1])
        last_step = validation[-2:][0] - validation[-1]
        distance = 1 - np.minimum(self.top / np.asarray(n, dtype=float), 1) ** _DOUBT_RATE
        return distance * math.sqrt((_DOUBT_PER_GAP * gap) ** 2 + last_step**2 + 1 / (4 * self.top))

    def _slope(self) -> float:
        """The fall in log error for each doubling of the size, over the last two doublings."""
        smooth, sizes = self.mean("smooth_error")[-3:], self.sizes[-3:]
        return self._log_ratio(smooth[0], smooth[-1]) / max(math.log2(sizes[-1] / sizes[0]), 1)

    def _fading(self) -> float:
        """The fall in log error when C grows by LOOK_AHEAD."""
        here = self.cells[self.top]
        if not (shared := sorted(here.keys() & self.ahead.keys())):
            return 0.0
        now, later = (np.mean([cells[split]["smooth_error"] for split in shared]) for cells in (here, self.ahead))
        return self._log_ratio(now, later) / math.log(self.ahead_factor, LOOK_AHEAD)

    def _log_ratio(self, before: float, after: float) -> float:
        one_row = 1 / len(self.rows)
        return math.log((before + one_row) / (after + one_row))


def _angle(error: ArrayLike) -> Array:
    """The arcsine scale, on which an error measured on n rows has variance 1/4n whatever its level."""
    return np.arcsin(np.sqrt(error))
