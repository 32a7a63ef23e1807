"""Every form of a kernel matrix against the kernel's definition."""

from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from boundkit_solvers import Kernel, cached_gram
from boundkit_solvers.cached_gram import CachedGram, WholeGram
from boundkit_solvers.feature_gram import FeatureGram
from boundkit_solvers.gram import EVERY, Gram

X = np.random.default_rng(0).normal(size=(1100, 4))
POLYNOMIALS = [Kernel("poly", degree, 0.2, 0.7) for degree in range(1, 9)]
EXPONENTIALS = [Kernel("rbf", gamma=gamma) for gamma in (1e-3, 0.3, 20, 1e4)]


def defined(kernel, X=X):
    if kernel.kind == "rbf":
        return np.exp(-kernel.gamma * cdist(X, X, "sqeuclidean"))
    return (kernel.gamma * X @ X.T + kernel.coef0) ** kernel.degree


def check(entries, matrix, precision=1e-13):
    """Requests of several sizes, in no order and with repeats, as SMO makes them."""
    random = np.random.default_rng(1)
    for rough, allowed in ((False, precision), (True, 3e-4)):
        for size in (1, 30, 450, 1000, 200):
            points, rows = random.integers(len(X), size=size), random.integers(len(X), size=300)
            coefficients = random.normal(size=size)
            scale = np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()[points]))
            assert (abs(entries.square(points, rough) - matrix[points][:, points]) <= allowed * scale[points]).all()
            for wanted in (EVERY, rows):
                error = entries.apply(wanted, points, coefficients, rough) - matrix[wanted][:, points] @ coefficients
                assert (abs(error) <= allowed * scale[wanted] @ abs(coefficients)).all()


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("kernel", POLYNOMIALS + EXPONENTIALS, ids=str)
def test_computed_entries(monkeypatch, kernel, compiled):
    monkeypatch.setattr("boundkit_solvers.gram._FUSED_FROM", 0)
    gram = Gram(kernel, X, X, compiled)
    assert gram.is_fused == (compiled and kernel.degree < 8 and kernel.gamma < 100)
    check(gram, defined(kernel), 1e-13 * np.clip(kernel.gamma, 1, 20))


@pytest.mark.parametrize("forms", list(product([np.asarray, sparse.csr_matrix], repeat=2)))
@pytest.mark.parametrize("n_clusters", [2, 100])
@pytest.mark.parametrize("spacing", [100, 1e9])
def test_rbf_entries_keep_their_digits_far_from_the_centre(forms, n_clusters, spacing):
    rows = X.copy()
    rows[:, 0] += 3 * spacing * (np.arange(len(X)) % n_clusters)
    kernel = Kernel("rbf", gamma=0.3)
    check(Gram(kernel, forms[0](rows), forms[1](rows), compiled=True), defined(kernel, rows), 2e-12)


def test_the_compiled_exponential_keeps_its_digits_far_into_the_tail(monkeypatch):
    monkeypatch.setattr("boundkit_solvers.gram._FUSED_FROM", 0)
    line = np.linspace(-9, 9, 4001)[:, None]
    column = Gram(Kernel("rbf"), line, line, compiled=True).apply(EVERY, np.array([0]), np.ones(1))
    assert column == pytest.approx(np.exp(-((line[:, 0] + 9) ** 2)), rel=3e-13, abs=0)


@pytest.mark.parametrize("kernel", POLYNOMIALS[:4], ids=str)
def test_products_through_the_features(kernel):
    check(FeatureGram(Gram(kernel, X, X), kernel.explicit(X), kernel.constant), defined(kernel))


@pytest.mark.parametrize("dear", [False, True])
@pytest.mark.parametrize("kept_rows", [300, len(X)])
def test_kept_rows(monkeypatch, dear, kept_rows):
    monkeypatch.setattr(cached_gram, "_CACHE_BYTES", 8 * len(X) * kept_rows)
    check(CachedGram(Gram(EXPONENTIALS[1], X, X), len(X), dear), defined(EXPONENTIALS[1]))


def test_a_whole_matrix():
    check(WholeGram(defined(EXPONENTIALS[1])), defined(EXPONENTIALS[1]))
