"""Newton's method on a hinge rounded off within `width` of its corner, which finds the rows near the margin."""

import numpy as np

from .arrays import Array, Indices
from .design import Design
from .normal_equations import cholesky_solver, gram_of

_STEP_LIMIT = 120
_SAMPLE_STRIDE = 5
_HESSIAN_ROWS = 12  # per variable
_SHRINK = 4.0
_SETTLED = 0.05
COUNT = {"steps": 0, "rows": 0}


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


def smooth(design: Design, band_size: int, start: tuple[Array, float] | None = None) -> tuple[Array, float]:
    """A near-optimal z, and a width that leaves about `band_size` rows in the rounded part."""
    problem = design.problem
    if start is None and problem.n_points > max(4000, 40 * design.size):
        start = smooth(design.sample(_SAMPLE_STRIDE), max(band_size, problem.n_points // 100))
    z, width = start or (cold_start(design), cold_width(design))
    least_width = 1e-10 * width
    half_weight = problem.weight / 2
    linear = design.linear - design.combine(half_weight * problem.sign)
    excess = problem.target - design.apply(z)
    proximal = 1e-7 * half_weight.sum() * (np.arange(design.size) >= design.dimension)
    unshrinking = 0
    for _ in range(_STEP_LIMIT):
        COUNT["steps"] += problem.n_rows
        band = np.flatnonzero(np.abs(excess) < width)
        gram, band_weight = _band_gram(design, band), half_weight[band].sum() + half_weight.mean()
        pull = design.combine(half_weight * np.clip(excess / width, -1, 1))
        gradient = design.penalty * z + linear - pull
        step = -cholesky_solver(gram / width, design.penalty + proximal / width, 1e-12)(gradient)
        z, excess = _line_search(design, z, excess, width, step, gradient @ step, linear)
        # Judge by the full Newton decrement: a short step far from the optimum says nothing.
        if -gradient @ step > _SETTLED * width * band_weight:
            continue
        if len(band) <= 1.3 * band_size or width < least_width:
            break
        narrower = width / min(_SHRINK, len(band) / band_size)
        unshrinking += 1
        # Follow the path of optima, as if no row left the band, before the band is cut.
        in_band = np.zeros(problem.n_rows)
        in_band[band] = half_weight[band] * excess[band] * (1 / narrower - 1 / width)
        step = cholesky_solver(gram / narrower, design.penalty + proximal / narrower, 1e-12)(design.combine(in_band))
        width = narrower
        z, excess = _line_search(design, z, excess, width, step, None, linear)
    return z, width


def _band_gram(design: Design, band: Indices) -> Array:
    """The curvature of the band, times its width, from a sample in which long and heavy rows are always kept."""
    factors = design.problem.weight[band] / 2
    wanted = _HESSIAN_ROWS * design.size + 200
    if len(band) > 1.5 * wanted:
        importance = factors * design.row_norms[band] ** 2
        chance = np.minimum(wanted / 2 * (importance / importance.sum() + 1 / len(band)), 1)
        chosen = np.flatnonzero(np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0))
        band, factors = band[chosen], factors[chosen] / chance[chosen]
    COUNT["rows"] += len(band)
    roots = np.sqrt(factors)
    return gram_of(lambda tile: design.rows(band[tile], roots[tile]), len(band), design.size)


def _line_search(
    design: Design, z: Array, excess: Array, width: float, step: Array, slope: float | None, linear: Array
) -> tuple[Array, Array]:
    """Move to where the derivative along `step` nearly vanishes."""
    change = design.apply(step)
    weighted, position, velocity = design.problem.weight * change / 2, excess / width, change / width
    constant, rate = (design.penalty * z + linear) @ step, (design.penalty * step) @ step

    def derivative(length: float) -> float:
        return constant + rate * length - weighted @ np.clip(position - length * velocity, -1, 1)

    slope = derivative(0.0) if slope is None else slope
    if not slope < 0:
        return z, excess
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
            length = low + (high - low) * min(max(low_slope / (low_slope - high_slope), 0.1), 0.7)
    return z + length * step, excess - length * change
