"""Newton's method on a hinge rounded off within `width` of its corner, which finds the rows near the margin."""

import numpy as np

from .arrays import Array, Indices
from .design import Design
from .normal_equations import cholesky_solver, gram_of

_STEP_LIMIT = 120
_SAMPLE_STRIDE = 5
_HESSIAN_ROWS = 6  # per variable
_SHRINK = 4.0
_SETTLED = 0.05
_ROUGHLY = 1.0
TRACE = False
LAST = [0]
COUNT = {"steps": 0, "rows": 0, "n": 0, "ls": 0}
PREDICT = True
_SAMPLE_ABOVE = 4000
_SAMPLE_PER = 40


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


def smooth(design: Design, band_size: int, start: tuple[Array, float] | None = None, final: bool = True) -> tuple[Array, float]:
    """A near-optimal z, and a width that leaves about `band_size` rows in the rounded part."""
    problem = design.problem
    if start is None and problem.n_points > max(_SAMPLE_ABOVE, _SAMPLE_PER * design.size):
        start = smooth(design.sample(_SAMPLE_STRIDE), max(band_size, problem.n_points // 100), final=False)
    z, width = start or (cold_start(design), cold_width(design))
    least_width = 1e-10 * width
    point = _Point(design, z)
    proximal = 1e-7 * point.half_weight.sum() * (np.arange(design.size) >= design.dimension)
    for _ in range(_STEP_LIMIT):
        COUNT["steps"] += problem.n_rows
        COUNT["n"] += 1
        band = np.flatnonzero(np.abs(point.distance) < width)
        gram, gradient = _band_gram(design, band), point.gradient(width)
        step = -cholesky_solver(gram / width, design.penalty + proximal / width, 1e-12)(gradient)
        point.line_search(step, width, gradient @ step)
        if TRACE: print(problem.n_rows, f"{width:.3g}", len(band), f"{-gradient @ step/(width * point.half_weight[band].sum()):.3g}", LAST)
        # Judge by the full Newton decrement: a short step far from the optimum says nothing.
        decrement = -gradient @ step / (width * (point.half_weight[band].sum() + point.half_weight.mean()))
        narrow_enough = len(band) <= 1.3 * band_size or width < least_width
        if decrement > (_SETTLED if narrow_enough and final else _ROUGHLY):
            continue
        if narrow_enough:
            break
        narrower = width / min(_SHRINK if len(band) < 0.8 * problem.n_rows else _SHRINK**2, len(band) / band_size)
        if PREDICT:
            # Follow the path of optima, as if no row left the band, before the band is cut.
            pull = np.zeros(problem.n_rows)
            pull[band] = point.half_weight[band] * point.distance[band] * (1 / narrower - 1 / width)
            solve = cholesky_solver(gram / narrower, design.penalty + proximal / narrower, 1e-12)
            point.line_search(solve(design.combine(pull)), narrower)
        width = narrower
    return point.z, width


class _Point:
    """z, and each row's signed distance from its margin. The hinge is half of an absolute value plus a linear term."""

    def __init__(self, design: Design, z: Array) -> None:
        self.design, self.z = design, z
        self.half_weight = design.problem.weight / 2
        self.linear = design.linear - design.combine(self.half_weight * design.problem.sign)
        self.distance = (design.problem.target - design.apply(z)) / design.reach

    def gradient(self, width: float) -> Array:
        pull = self.design.combine(self.half_weight * np.clip(self.distance / width, -1, 1))
        return self.design.penalty * self.z + self.linear - pull

    def line_search(self, step: Array, width: float, slope: float | None = None) -> None:
        """Move to where the derivative along `step` nearly vanishes."""
        change = self.design.apply(step)
        weighted, velocity = self.half_weight * change / width, change / self.design.reach
        constant, rate = (self.design.penalty * self.z + self.linear) @ step, (self.design.penalty * step) @ step

        def derivative(length: float) -> float:
            COUNT["ls"] += len(change)
            return constant + rate * length - weighted @ (self.distance - length * velocity).clip(-width, width)

        slope = derivative(0.0) if slope is None else slope
        if not slope < 0:
            return
        low, low_slope, high, high_slope, length = 0.0, slope, np.inf, 0.0, 1.0
        for _ in range(30):
            value = derivative(length)
            if abs(value) <= -0.1 * slope:
                break
            if value < 0:
                low, low_slope = length, value
            else:
                high, high_slope = length, value
            if high == np.inf:
                length *= 2
            else:
                length = low + (high - low) * min(max(low_slope / (low_slope - high_slope), 0.1), 0.85)
        LAST[0] = round(length, 3)
        self.z, self.distance = self.z + length * step, self.distance - length * velocity


def _band_gram(design: Design, band: Indices) -> Array:
    """The curvature of the band, times its width, from a sample in which long and heavy rows are always kept."""
    factors = design.problem.weight[band] / (2 * design.reach[band])
    wanted = _HESSIAN_ROWS * design.size + 200
    if len(band) > 1.5 * wanted:
        importance = factors * design.row_norms[band] ** 2
        chance = np.minimum(wanted / 2 * (importance / importance.sum() + 1 / len(band)), 1)
        chosen = np.flatnonzero(np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0))
        band, factors = band[chosen], factors[chosen] / chance[chosen]
    COUNT["rows"] += len(band)
    roots = np.sqrt(factors)
    return gram_of(lambda tile: design.rows(band[tile], roots[tile]), len(band), design.size)
