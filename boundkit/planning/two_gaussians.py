"""Two Gaussian classes (Kon, 6.4): the optimal surface, the best linear one, and their exact risks.

Risk is (6.7), beta P(miss a positive) + (1 - beta) P(miss a negative).
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from scipy.optimize import minimize_scalar
from scipy.special import expit, ndtr

from boundkit.planning.inputs import Array

# The trapezoid rule's error is exp(-pi / step), since the integrand's nearest poles are at +-i/2.
_STEP, _BLOCK, _BLOCKS = 0.125, 500, 400


@dataclass(frozen=True, eq=False)
class Surface:
    """g(x) = u' quadratic u + linear' u + constant with u = x - centre. It is above 0 on the positive class's side."""

    centre: Array
    quadratic: Array
    linear: Array
    constant: float

    def __call__(self, X: ArrayLike) -> Array:
        shifted = np.asarray(X, dtype=float) - self.centre
        return ((shifted @ self.quadratic + self.linear) * shifted).sum(axis=-1) + self.constant


@dataclass(frozen=True, eq=False)
class TwoGaussians:
    """In z = (x - centre) basis, the negative class is N(0, I) and the positive one N(mean, diag(variances))."""

    centre: Array
    basis: Array
    mean: Array
    variances: Array
    beta: float

    @classmethod
    def of(cls, means: Array, covariances: Array, beta: float, span: Array) -> "TwoGaussians":
        """The negative class comes first. Only the directions in the columns of `span` count."""
        negative, positive = span.T @ covariances @ span
        variances, directions = eigh(positive, negative)
        basis = span @ directions
        return cls(means[0], basis, (means[1] - means[0]) @ basis, variances, beta)

    @property
    def covariance_contrast(self) -> float:
        """Kon's |Sigma_1^-1 - Sigma_2^-1|, as a spectral norm after whitening by the mean of the two covariances."""
        return float(np.abs((1 + self.variances) / 2 * (1 / self.variances - 1)).max())

    def optimal_surface(self) -> Surface:
        """The log of beta p_1 / ((1 - beta) p_2). As printed, (6.10) lacks a half on both quadratic forms."""
        pull = self.mean / self.variances
        constant = math.log(self.beta / (1 - self.beta)) - (pull @ self.mean + np.log(self.variances).sum()) / 2
        quadratic = (self.basis * (1 - 1 / self.variances) / 2) @ self.basis.T
        return Surface(self.centre, quadratic, self.basis @ pull, float(constant))

    def optimal_risk(self) -> float:
        """The integral of min(beta p_1, (1 - beta) p_2).

        min(a, b) is the integral over t > 0 of Re(a^s b^(1-s)) / (pi (1/4 + t^2)) with s = 1/2 + it, and for two
        Gaussians the integral of p_1^s p_2^(1-s) has a closed form.
        """
        total = 0.0
        for block in range(_BLOCKS):
            t = _STEP * (np.arange(block * _BLOCK, (block + 1) * _BLOCK) + 0.5)
            s = 0.5 + 1j * t[:, None]
            mixed = s + (1 - s) * self.variances
            logs = (1 - s) * np.log(self.variances) - np.log(mixed) - s * (1 - s) * self.mean**2 / mixed
            overlap = np.exp(logs.sum(axis=1) / 2) * (1 - self.beta) * (self.beta / (1 - self.beta)) ** s[:, 0]
            total += float((overlap.real / (0.25 + t**2)).sum())
            if abs(overlap[-1]) / t[-1] <= 1e-9 * total:
                break
        return total * _STEP / math.pi

    def best_linear(self) -> tuple[Surface, float]:
        """The affine rule of least risk, and that risk.

        Its direction is (a Sigma_1 + b Sigma_2)^-1 (mu_1 - mu_2) for a mixture that is positive definite (Anderson and
        Bahadur, 1962), so the search is over one angle.
        """
        low, high = -math.atan(self.variances.min()), math.pi - math.atan(self.variances.max())
        # Where the means agree, the best direction lies at an end of the range, and the nudge lets it show.
        mean = np.where(np.abs(self.mean) < 1e-7, 1e-7, self.mean)

        def direction(position: float) -> Array:
            angle = low + (high - low) * expit(position)
            weights = mean / np.maximum(math.cos(angle) * self.variances + math.sin(angle), 1e-100)
            return weights / np.linalg.norm(weights)

        def risk(position: float) -> float:
            return self._best_cut(direction(position))[0]

        start = min(np.arange(-24, 24.5, 0.5), key=risk)
        weights = direction(minimize_scalar(risk, bounds=(start - 0.5, start + 0.5), method="bounded").x)
        least, side, constant = self._best_cut(weights)
        return Surface(self.centre, np.zeros((len(self.centre),) * 2), side * self.basis @ weights, constant), least

    def _best_cut(self, weights: Array) -> tuple[float, float, float]:
        """The least risk along a unit direction, with the slope and the constant of the rule that has it."""
        mean, variance, beta = float(weights @ self.mean), float(weights**2 @ self.variances), self.beta
        cuts = [(1 - beta, 0.0, 1.0), (beta, 0.0, -1.0)]
        # The two weighted densities cross where curve t^2 + 2 mean t + level = 0.
        curve, level = variance - 1, variance * math.log((beta / (1 - beta)) ** 2 / variance) - mean**2
        if (discriminant := mean**2 - curve * level) > 0:
            larger = -mean - math.copysign(math.sqrt(discriminant), mean)
            for point in [level / larger, *([larger / curve] if curve else [])]:
                for side in (1.0, -1.0):
                    misses = ndtr(side * (point - mean) / math.sqrt(variance)), ndtr(-side * point)
                    cuts.append((float(beta * misses[0] + (1 - beta) * misses[1]), side, -side * point))
        return min(cuts)
