"""Distributions whose risk is known, or can be measured on as many rows as one likes."""

import numpy as np
import pytest


@pytest.fixture
def clouds():
    """Gaussian clouds, one for each class."""

    def draw(n, seed=0, classes=2, gap=3.0, width=4):
        random = np.random.default_rng(seed)
        y = random.integers(classes, size=n)
        return random.normal(size=(n, width)) + gap * np.eye(width)[y], y

    return draw


@pytest.fixture
def coins():
    """Labels that are fair coins, so that every model has risk 1/2."""

    def draw(n, seed=0, width=20):
        random = np.random.default_rng(seed)
        return random.normal(size=(n, width)), random.integers(2, size=n)

    return draw


@pytest.fixture
def line():
    """A noisy linear target."""

    def draw(n, seed=0):
        random = np.random.default_rng(seed)
        X = random.normal(size=(n, 3))
        return X, X[:, 0] + 0.3 * random.normal(size=n)

    return draw


@pytest.fixture
def valid():
    """Assert that no row which claims to be a guarantee lies below the true risk."""

    def check(certificate, risk):
        claims = {row.name: row.value for row in certificate.rows if row.headline}
        assert all(value >= risk for value in claims.values()), claims
        assert certificate.risk == min([1.0, *claims.values()])

    return check


@pytest.fixture(autouse=True)
def _few_splits(monkeypatch):
    """Small samples get a dozen splits, which would only make these tests slow."""
    monkeypatch.setattr("boundkit.certificates.summary.MAX_SPLITS", 2)
