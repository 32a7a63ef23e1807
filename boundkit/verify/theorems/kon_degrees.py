"""Kon, section 6: the error at a degree, the Taylor bound, and VC dimensions by shattering."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.random import Generator
from scipy.linalg import null_space

import boundkit as bk
from boundkit.verify.distributions import Array
from boundkit.verify.theorems.check import at_most, check, true
from boundkit.verify.theorems.draws import DELTA, log_uniform, random_size
from boundkit.verify.theorems.references import least_absolute, monomials, separable


@check("kon-thm-6.1", trials=20, delta=DELTA)
def scaled_family(rng: Generator) -> Iterator[float]:
    """Theorem 6.1 with its remainder covers a polynomial fitted to a noisy sine under the absolute loss."""
    n, degree = random_size(rng, 1e8, 1e12), int(rng.integers(1, 5))
    x, noise = (grid.ravel() for grid in np.meshgrid(np.linspace(-1, 1, 10), [-0.1, 0, 0.1]))
    y, features, atoms = np.sin(x + rng.uniform(0, 6)) + noise, monomials(x[:, None], degree), len(x)
    mass = np.full(atoms, 1 / atoms)
    fitted = features @ least_absolute(features, y, rng.multinomial(n, mass) / n)[0]
    # No function of equally likely atoms has a larger ratio of norms, and no class shatters more of them.
    worst = {"tau": atoms ** (2 / 3), "p": 3, "vc_dim": atoms, "min_risk": least_absolute(features, y, mass)[1]}
    bound = bk.formula("scaled_family_error")(n=n, delta=DELTA, degree=degree, derivative_bound=1, radius=1, **worst)
    yield bound - mass @ (np.abs(fitted - y) - np.abs(noise))


@check("kon-6.4-taylor", trials=25)
def taylor(rng: Generator) -> Iterator[float]:
    """The Taylor polynomial of a wave, and so the best polynomial, is within A r^(k+1)/(k+1)! of it."""
    degree, radius, frequency, phase = int(rng.integers(0, 8)), rng.uniform(0.5, 2), rng.uniform(0.5, 2), rng.random()
    x, orders = np.linspace(-radius, radius, 21), np.arange(degree + 1)
    wave, features = np.sin(frequency * x + phase), monomials(x[:, None], degree)
    series = frequency**orders * np.sin(phase + orders * np.pi / 2) / [math.factorial(k) for k in orders]
    bound = bk.formula("taylor_approximation")(derivative_bound=frequency ** (degree + 1), radius=radius, degree=degree)
    yield at_most(np.abs(features @ series - wave), bound, 1e-12)
    yield at_most(least_absolute(features, wave, np.full(len(x), 1 / len(x)))[1], bound, 1e-7)


@check("kon-6.3-best-degree", trials=5)
def best_degree(rng: Generator) -> Iterator[float]:
    """k(n) is the degree at which Theorem 6.1's bound is least, by trying every degree up to 30."""
    n, d, degrees = random_size(rng, 1e6, 1e15), int(rng.integers(1, 4)), np.arange(1, 31)
    given = {"min_risk": 0.3, "derivative_bound": log_uniform(rng, 0.1, 10), "radius": rng.uniform(0.5, 2)}
    given |= {"tau": 2, "p": 3, "delta": DELTA}
    dimensions = np.array([math.comb(d + k, k) + 1 for k in degrees])
    bounds = bk.formula("scaled_family_error")(n=n, vc_dim=dimensions, degree=degrees, **given)
    yield true(bk.optimal_degree(n, n_features=d, **given).degree == degrees[np.argmin(bounds)])


@check("kon-vc-dimension", trials=12)
def polynomial_dimension(rng: Generator) -> Iterator[float]:
    """Polynomials give D(k) random points every labelling, and one more point has a labelling that they miss."""
    d, degree = rng.integers(1, 3, size=2).tolist()
    claimed = bk.formula("polynomial_vc_dim")(n_features=d, degree=degree)
    features = monomials(_spread_points(claimed + 1, d, rng), degree)
    yield true(_shattered(features[:-1]) and not _shattered(features))
    yield true(degree > 1 or claimed == bk.formula("affine_vc_dim")(n_features=d))


@check("kon-hinge-dimension", trials=12)
def hinge_dimension(rng: Generator) -> Iterator[float]:
    """The level sets of the hinge loss shatter D(k) + 1 labelled points, which is d + 2 for a line, and no more."""
    d, degree = rng.integers(1, 3, size=2).tolist()
    features = _level_set_features(bk.formula("hinge_vc_dim")(n_features=d, degree=degree) + 1, d, degree, rng)
    yield true(_shattered(features[:-1]) and not _shattered(features))


@check("kon-hinge-dimension-as-printed", trials=4, holds=False)
def printed_hinge_dimension(rng: Generator) -> Iterator[float]:
    """The h of Theorem 6.1 is at most D(k), so the hinge loss's level sets shatter no D(k) + 1 points."""
    d, degree = rng.integers(1, 3, size=2).tolist()
    yield true(not _shattered(_level_set_features(math.comb(d + degree, degree) + 1, d, degree, rng)))


@check("growth-function", trials=3)
def growth(rng: Generator) -> Iterator[float]:
    """Cover's formula counts the labellings that lines give to points in the plane, and Sauer's is no smaller."""
    n = int(rng.integers(4, 7))
    features = monomials(rng.standard_normal((n, 2)), 1)
    count = 2 * sum(separable(features, np.array([1.0, *rest])) for rest in product((-1, 1), repeat=n - 1))
    yield true(count == bk.formula("cover_growth")(n=n, dim=3) <= bk.formula("sauer_growth")(n=n, vc_dim=3))


def _spread_points(n: int, d: int, rng: Generator) -> Array:
    """Random points that stay apart, so that rounding cannot decide what is separable."""
    X = rng.standard_normal((n, d))
    X[:, 0] = np.linspace(-2, 2, n) + rng.uniform(-0.1, 0.1, n)
    return X


def _level_set_features(n: int, d: int, degree: int, rng: Generator) -> Array:
    """1 - y g > t is the sign of a linear function of (y monomials, 1), and scaling that function makes t >= 0."""
    labels = np.resize([1.0, -1.0], n)
    return np.column_stack([labels[:, None] * monomials(_spread_points(n, d, rng), degree), np.ones(n)])


def _shattered(features: Array) -> bool:
    """Build a function for every labelling, or else confirm by a linear programme that Radon's labelling has none."""
    labellings = np.array(list(product((-1.0, 1.0), repeat=len(features)))).T
    if (np.sign(features @ np.linalg.lstsq(features, labellings)[0]) == labellings).all():
        return True
    return separable(features, np.where(null_space(features.T)[:, 0] > 0, 1.0, -1.0))
