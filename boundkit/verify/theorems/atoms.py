"""Populations of a few (x, y) atoms. A sample of any size is a count for each atom, and every risk is a short sum."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boundkit.verify.distributions import Array, PolynomialBoundary


class Atoms(NamedTuple):
    X: Array
    y: Array
    mass: Array

    @property
    def radius(self) -> float:
        """A bound on the norm of every possible x."""
        return float(np.linalg.norm(self.X, axis=1).max()) * (1 + 1e-12)

    def counts(self, n: int, rng: np.random.Generator) -> NDArray[np.int64]:
        return rng.multinomial(n, self.mass)


def noisy_boundary(rng: np.random.Generator, degree: int = 1, noise: tuple[float, float] = (0.02, 0.2)) -> Atoms:
    """Both labels at each point of a small grid, with random masses."""
    source = PolynomialBoundary(2, levels=4, degree=degree, noise=rng.uniform(*noise))
    chance, place = source.positive_chance(source.points), rng.dirichlet(np.full(len(source.points), 5.0))
    labels = np.repeat([1.0, -1.0], len(chance))
    return Atoms(np.vstack([source.points] * 2), labels, np.concatenate([place * chance, place * (1 - chance)]))
