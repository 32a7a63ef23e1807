import numpy as np
import pytest


@pytest.fixture
def overlapping():
    """Two Gaussian classes with a Bayes error of about 16%."""
    y = np.arange(200) % 2
    return np.random.default_rng(0).normal(size=(200, 2)) + (2 * y[:, None] - 1) / np.sqrt(2), y


@pytest.fixture
def curved():
    """A factory of noisy data with a quadratic target, as (X, labels, real targets)."""

    def make(n, d, seed=0, noise=0.5):
        random = np.random.default_rng(seed)
        X = random.normal(size=(n, d))
        target = X[:, 0] + 0.5 * (X[:, -1] ** 2 - 1) + noise * random.normal(size=n)
        return X, (target > 0).astype(int), target

    return make
