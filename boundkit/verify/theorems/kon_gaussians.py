"""Kon, section 6.4: the best surface between two Gaussian classes."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

import boundkit as bk
from boundkit.verify.distributions import Array
from boundkit.verify.theorems.check import at_most, check, close

_LINE = np.linspace(-30, 30, 60_001)[:, None]
_STEP = 1e-3


@check("kon-6.10-gaussian-surface", trials=20)
def surface(rng: Generator) -> Iterator[float]:
    """The planner's surface is the log ratio of the weighted densities, and on a line its risks are the least."""
    means, covariances, beta = _pair(rng, int(rng.integers(2, 6)))
    X = 3 * rng.standard_normal((100, means.shape[1]))
    negative, positive = _log_densities(X, means, covariances, beta)
    yield close(bk.compare_gaussians(means, covariances, beta).surface(X), positive - negative, 1e-7)

    means, covariances, beta = _pair(rng, 1)
    found, mass = bk.compare_gaussians(means, covariances, beta), _masses(means, covariances, beta)
    yield close([found.quadratic_risk, _risk(found.surface(_LINE) > 0, mass)], mass.min(axis=0).sum(), 1e-6)
    positive_above = np.cumsum(mass[1] - mass[0]) + mass[0].sum()
    yield close(found.linear_risk, min(positive_above.min(), 1 - positive_above.max()), 1e-6)


@check("kon-6.10-gaussian-surface-as-printed", trials=10, holds=False)
def printed_surface(rng: Generator) -> Iterator[float]:
    """The printed surface, which has half the logarithm, has the least risk."""
    means, covariances, beta = _pair(rng, 1)
    (mean_2, mean_1), (variance_2, variance_1), x = means[:, 0], covariances[:, 0, 0], _LINE[:, 0]
    logarithm = np.log((1 - beta) ** 2 * variance_1 / (beta**2 * variance_2))
    printed = (x - mean_1) ** 2 / variance_1 - (x - mean_2) ** 2 / variance_2 + logarithm / 2
    least = bk.compare_gaussians(means, covariances, beta).quadratic_risk
    yield at_most(_risk(printed < 0, _masses(means, covariances, beta)), least, 1e-5)


def _pair(rng: Generator, d: int) -> tuple[Array, Array, float]:
    """Means and covariances, the negative class first, and the weight on missing a positive."""
    roots = 0.7 * rng.uniform(-2, 2, (2, d, d))
    return rng.standard_normal((2, d)), roots @ roots.transpose(0, 2, 1) + 0.3 * np.eye(d), rng.uniform(0.1, 0.9)


def _log_densities(X: Array, means: Array, covariances: Array, beta: float) -> Array:
    offsets = X - means[:, None]
    distances = np.sum(offsets @ np.linalg.inv(covariances) * offsets, axis=2)
    return np.log([[1 - beta], [beta]]) - (distances + np.linalg.slogdet(2 * np.pi * covariances)[1][:, None]) / 2


def _masses(means: Array, covariances: Array, beta: float) -> Array:
    return np.exp(_log_densities(_LINE, means, covariances, beta)) * _STEP


def _risk(says_positive: np.ndarray, mass: Array) -> float:
    return float(np.where(says_positive, mass[0], mass[1]).sum())
