import numpy as np
import pytest

import boundkit as bk


def draw_disc(n, seed=0, columns=2):
    """A circular boundary with a tenth of the labels flipped: degree 2 is right, and no model errs less than 10%."""
    generator = np.random.default_rng(seed)
    X = generator.uniform(-1.5, 1.5, size=(n, columns))
    return X, ((X[:, :2] ** 2).sum(axis=1) > 1.4) ^ (generator.random(n) < 0.1)


@pytest.fixture(scope="session")
def disc():
    return draw_disc


@pytest.fixture(scope="session")
def disc_plan():
    return bk.plan_degree(*draw_disc(600), max_degree=3, C=1)
