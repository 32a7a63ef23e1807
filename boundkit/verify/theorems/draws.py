"""Random settings that the trials share."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from boundkit.verify.distributions import Array

DELTA = 0.05


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def random_size(rng: Generator, low: float, high: float) -> int:
    return round(log_uniform(rng, low, high))


def random_kernel(rng: Generator) -> dict[str, Any]:
    return {"kernel": ("linear", "linear", "poly", "rbf")[rng.integers(4)], "degree": 2, "gamma": 0.5, "coef0": 1.0}


def directions_near(direction: Array, rng: Generator) -> Array:
    """200 unit vectors, from very near the given one to anywhere."""
    others = direction + rng.standard_normal((200, direction.size)) * np.geomspace(1e-3, 3, 200)[:, None]
    return others / np.linalg.norm(others, axis=1, keepdims=True)
