"""Newton's method on a hinge rounded off within `width` of its corner, which finds the rows near the margin."""

from functools import cached_property

import numpy as np

from .arrays import Array, Indices
from .design import Design
from .normal_equations import cholesky_solver, gram_of

_STEP_LIMIT = 120
_SINGLE_STEPS = 25  # a problem that needs more than these is probably too ill-conditioned for single precision
_SAMPLE_STRIDE = 5
_SAMPLE_ABOVE = 3000
_SAMPLE_PER = 25
_HESSIAN_ROWS = 6  # per variable
_SHRINK = 4.0
_FREEZE = 3.0
_SETTLED, _ROUGHLY_SETTLED = 0.05, 1.0  # squared distance from the optimum, in widths, as the band's rows see it


def cold_width(design: Design) -> float:
    """A width that covers the residuals to be expected."""
    problem = design.problem
    if not problem.is_homogeneous:
        return 2 * float(np.abs(problem.target - (problem.target.mean() if design.n_offsets else 0)).mean()) or 1.0
    even = problem.feasible(problem.weight / 2)
    scores = design.features.scores(design.features.combine(problem.gather(problem.sign * even)))
    return float(scores.std()) or 1.0


def cold_start(design: Design) -> Array:
    """No weights, and offsets in the middle of the targets."""
    return np.repeat([0.0, design.problem.target.mean()], [design.dimension, design.n_offsets])


def smooth(
    design: Design, band_size: int, start: tuple[Array, float] | None = None, settled: float = _SETTLED
) -> tuple[Array, float, Array]:
    """A near-optimal z, a width that leaves about `band_size` rows in the rounded part, and each row's distance."""
    problem = design.problem
    if start is None and problem.n_points > max(_SAMPLE_ABOVE, _SAMPLE_PER * design.size):
        sample = design.part(*problem.sample(_SAMPLE_STRIDE))
        start = smooth(sample, max(band_size, problem.n_points // 100), settled=_ROUGHLY_SETTLED)[:2]
    z, width = start or (cold_start(design), cold_width(design))
    point = _Point(design, z)
    width = _narrow(point, width, band_size, settled, may_freeze=settled == _SETTLED)
    if point.frozen is not None:
        frozen, point = point.frozen, _Point(design, point.z)
        if (frozen * point.distance < 0).any():
            width = _narrow(point, 2 * width, band_size, settled, may_freeze=False)
    return point.z, width, point.distance


def _narrow(point: "_Point", width: float, band_size: int, settled: float, may_freeze: bool) -> float:
    """Take Newton steps, and narrow the band each time they settle. Returns the last width."""
    design, problem = point.design, point.design.problem
    least_width = 1e-10 * width
    # The band can hold no row of some offset, so the offsets get a little curvature of their own.
    proximal = 1e-7 * point.half_weight.sum() * (np.arange(design.size) >= design.dimension)
    in_range = 1e-20 < (problem.weight * problem.spread(design.features.squared_norms)).max() < 1e20
    for number in range(_STEP_LIMIT):
        single = in_range and design.size > 40 and number < _SINGLE_STEPS
        jitter = 3e-7 if single else 1e-12
        band = np.flatnonzero(np.abs(point.distance) < width)
        gram, gradient = point.band_gram(band, np.float32 if single else np.float64), point.gradient(width)
        step = -cholesky_solver(gram / width, design.penalty + proximal / width, jitter)(gradient)
        point.line_search(step, width, float(gradient @ step))
        # Judge by the full Newton decrement: a short step far from the optimum says nothing.
        decrement = -gradient @ step / (width * (point.half_weight[band].sum() + point.half_weight.min()))
        narrow_enough = len(band) <= 1.3 * band_size or width < least_width
        if decrement > (settled if narrow_enough else _ROUGHLY_SETTLED):
            continue
        if narrow_enough:
            break
        if may_freeze and point.frozen is None and 2000 + 2 * _FREEZE * len(band) < len(point.distance):
            point.freeze_beyond(_FREEZE * width)
            band = np.flatnonzero(np.abs(point.distance) < width)
        crowded = len(band) > 0.8 * len(point.distance)
        narrower = width / min(_SHRINK**2 if crowded else _SHRINK, max(len(band) / band_size, 1.2))
        # Follow the path of optima, as if no row left the band, before the band is cut.
        pull = np.zeros(len(point.distance))
        pull[band] = point.half_weight[band] * point.distance[band] * (1 / narrower - 1 / width)
        solve = cholesky_solver(gram / narrower, design.penalty + proximal / narrower, jitter)
        point.line_search(solve(point.design.combine(pull)), narrower)
        width = narrower
    return width


class _Point:
    """z, and each row's signed distance from its margin. The hinge is half of an absolute value plus a linear term."""

    def __init__(self, design: Design, z: Array) -> None:
        self.design, self.z = design, z
        self.half_weight = design.problem.weight / 2
        self.frozen: Array | None = None  # the pull of each row that was set aside
        self.distance = (design.problem.target - design.apply(z)) / design.reach

    @cached_property
    def linear(self) -> Array:
        return self.design.linear - self.design.combine(self.half_weight * self.design.problem.sign)

    def freeze_beyond(self, limit: float) -> None:
        """Take the points this far from their margin to stay on their side, where their loss is linear."""
        problem = self.design.problem
        points = np.flatnonzero(problem.gather(np.abs(self.distance) < limit))
        rows, frozen = problem.rows_of(points), np.copysign(self.half_weight, self.distance)
        frozen[rows] = 0
        self.linear, self.frozen = self.linear - self.design.combine(frozen), frozen
        self.design = self.design.part(points, problem.take(points))
        self.half_weight, self.distance = self.half_weight[rows], self.distance[rows]

    def gradient(self, width: float) -> Array:
        pull = self.design.combine(self.half_weight * self.distance.clip(-width, width)) / width
        return self.design.penalty * self.z + self.linear - pull

    def band_gram(self, band: Indices, dtype: type) -> Array:
        """The curvature of the band, times its width, from a sample in which long and heavy rows are always kept."""
        design = self.design
        factors, wanted = self.half_weight[band] / design.reach[band], _HESSIAN_ROWS * design.size + 200
        if len(band) > 1.5 * wanted:
            importance = factors * design.size_of_rows[band]
            chance = np.minimum(wanted / 2 * (importance / importance.sum() + 1 / len(band)), 1)
            marks = np.floor(np.cumsum(chance) + 0.5)
            chosen = np.searchsorted(marks, np.arange(1, marks[-1] + 1))
            band, factors = band[chosen], factors[chosen] / chance[chosen]
        roots = np.sqrt(factors)
        return gram_of(lambda tile: design.rows(band[tile], roots[tile], dtype), len(band), design.size)

    def line_search(self, step: Array, width: float, slope: float | None = None) -> None:
        """Move to where the derivative along `step` nearly vanishes."""
        change = self.design.apply(step)
        weighted, velocity = self.half_weight * change, change / self.design.reach
        constant, rate = (self.design.penalty * self.z + self.linear) @ step, (self.design.penalty * step) @ step

        def derivative(length: float, distance: Array) -> float:
            return constant + rate * length - weighted @ distance.clip(-width, width) / width

        slope = derivative(0.0, self.distance) if slope is None else slope
        if not slope < 0:
            return
        low, low_slope, high, high_slope, length = 0.0, slope, np.inf, 0.0, 1.0
        for attempt in range(30, -1, -1):
            distance = self.distance - length * velocity
            value = derivative(length, distance)
            if abs(value) <= -0.1 * slope or not attempt:
                break
            if value < 0:
                low, low_slope = length, value
            else:
                high, high_slope = length, value
            if high == np.inf:
                length *= 2
            else:
                length = low + (high - low) * min(max(low_slope / (low_slope - high_slope), 0.1), 0.85)
        self.z, self.distance = self.z + length * step, distance
