"""Kon, section 5: polynomial losses."""

import math
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator

import boundkit as bk
from boundkit.theory.losses import PolynomialLoss
from boundkit.verify.distributions import Array
from boundkit.verify.theorems.atoms import Atoms, noisy_boundary
from boundkit.verify.theorems.check import at_most, check, close
from boundkit.verify.theorems.draws import DELTA, log_uniform, random_size
from boundkit.verify.theorems.references import least_in_ball, linear_programme, monomials

CONVEX_LOSSES = ("(1 - y*g)**2", "(1 - y*g)**2 + (1 - y*g)**4/4", "(g - y)**2 + g**2/2")
LINEAR_LOSS = "1 - y*g"
# Theorem 5.7's example: one-hot cells, each with a label that is barely predictable.
CELLS = 40_000


@check("kon-lemma-5.1", trials=200)
def near_minimisers(rng: Generator) -> Iterator[float]:
    """Minimising g in place of f costs at most twice their largest difference."""
    f = rng.integers(0, 5, size=rng.integers(2, 10))
    g = f + rng.integers(-2, 3, size=len(f))
    yield at_most(f[np.argmin(g)] - f.min(), 2 * np.abs(f - g).max())


@check("kon-5.1-one-model", trials=200, delta=DELTA)
def one_model(rng: Generator) -> Iterator[float]:
    """Chebyshev's and Hoeffding's deviations cover one model that was chosen before the data."""
    atoms, n = noisy_boundary(rng), random_size(rng, 10, 1e6)
    losses = rng.random(len(atoms.y)).round()
    std = math.sqrt(atoms.mass @ (losses - atoms.mass @ losses) ** 2)
    chebyshev = bk.formula("chebyshev_deviation")(n=n, std=std, delta=DELTA / 2)
    hoeffding = bk.formula("hoeffding_deviation")(n=n, loss_range=1, delta=DELTA / 2)
    yield min(chebyshev, hoeffding) - abs(_sampling_error(atoms, n, rng) @ losses)


@check("kon-lemma-5.2", trials=60, delta=DELTA)
def uniform_deviation(rng: Generator) -> Iterator[float]:
    """A polynomial loss deviates by at most S/sqrt(delta n), at the corners of the class and at random members."""
    atoms, n, limit = noisy_boundary(rng), random_size(rng, 1e5, 1e8), rng.uniform(0.2, 1)
    loss = PolynomialLoss.of(str(rng.choice([LINEAR_LOSS, *CONVEX_LOSSES])))
    corners = np.array([(b, *w) for b in (-1, 1) for w in (*np.eye(2), *-np.eye(2))])
    members = limit * np.vstack([corners, rng.dirichlet(np.full(8, 0.3), 100) @ corners])
    deviations = loss(members @ monomials(atoms.X, 1).T, atoms.y) @ _sampling_error(atoms, n, rng)
    yield bk.formula("polynomial_loss_deviation")(**_ball(atoms, loss, limit, n)) - np.abs(deviations).max()


@check("kon-lemma-5.3", trials=10)
def minimum_is_attained(rng: Generator) -> Iterator[float]:
    """A positive definite polynomial risk has a finite minimiser, and is larger far away in every direction."""
    atoms, loss = noisy_boundary(rng), _convex_loss(rng)
    near, far = (_fitted_scores(atoms, loss, limit, atoms.mass) for limit in (20, 2000))
    yield close(near, far, 1e-2)
    directions = rng.standard_normal((100, 3))
    distant = 100 * (directions / np.linalg.norm(directions, axis=1, keepdims=True)) @ monomials(atoms.X, 1).T
    yield at_most(atoms.mass @ loss(near, atoms.y) + 1, loss(distant, atoms.y) @ atoms.mass)


@check("kon-thm-5.4-minimiser", trials=15)
def constrained_minimiser(rng: Generator) -> Iterator[float]:
    """PolynomialLossSVC finds the least training loss in its ball, as Theorem 5.4 needs."""
    atoms, loss, limit = noisy_boundary(rng), _convex_loss(rng), log_uniform(rng, 0.1, 3)
    found = atoms.mass @ loss(_fitted_scores(atoms, loss, limit, atoms.mass), atoms.y)
    yield close(found, _least_risk(atoms, loss, limit), 1e-5)


@check("kon-thm-5.4", trials=20, delta=DELTA)
def polynomial_excess(rng: Generator) -> Iterator[float]:
    """A fit within a fixed ball has an excess risk of at most 2S/sqrt(delta n)."""
    atoms, loss, limit, n = noisy_boundary(rng), _convex_loss(rng), rng.uniform(0.3, 1), random_size(rng, 1e7, 1e9)
    risk = atoms.mass @ loss(_fitted_scores(atoms, loss, limit, atoms.counts(n, rng)), atoms.y)
    excess = risk - _least_risk(atoms, loss, limit)
    yield bk.formula("polynomial_loss_excess")(**_ball(atoms, loss, limit, n)) - excess


@check("kon-thm-5.5-approximation", trials=10)
def approximation(rng: Generator) -> Iterator[float]:
    """The polynomial that stands for a loss is non-negative, and within its stated error."""
    originals: dict[str, Callable[[Array], Array]] = {"hinge": _hinge, "logistic": lambda t: np.log1p(np.exp(-t))}
    name, limit = str(rng.choice(list(originals))), rng.uniform(1, 4)
    found = bk.approximate_loss(name, int(rng.integers(1, 13)), limit)
    g, y = np.append(rng.uniform(-limit, limit, 500), [1, limit]), rng.choice([-1.0, 1.0], 502)
    yield at_most(0, found.loss(g, y), 1e-12)
    yield close(found.loss(g, y), originals[name](y * g), found.error)


@check("kon-thm-5.5", trials=10, delta=DELTA)
def approximated_excess(rng: Generator) -> Iterator[float]:
    """A fit to the polynomial has a hinge excess of at most twice the approximation error plus Theorem 5.4's bound."""
    atoms, n = noisy_boundary(rng), random_size(rng, 1e7, 1e9)
    found = bk.approximate_loss("hinge", degree=2, score_bound=2)
    risk = atoms.mass @ _hinge(atoms.y * _fitted_scores(atoms, found.loss, 1, atoms.counts(n, rng)))
    bound = bk.formula("approximated_loss_excess")(approximation_error=found.error, **_ball(atoms, found.loss, 1, n))
    yield bound - (risk - _least_hinge_in_unit_ball(atoms))


@check("kon-thm-5.6", trials=100, delta=DELTA)
def truncated_deviation(rng: Generator) -> Iterator[float]:
    """A truncated polynomial loss deviates by at most Theorem 5.6's bound, for one model chosen before the data."""
    atoms, loss, n = noisy_boundary(rng), _convex_loss(rng), random_size(rng, 1e3, 1e8)
    g, limit, outside = monomials(atoms.X, 1) @ rng.standard_normal(3), rng.uniform(0.2, 2), rng.uniform(0, 10)
    losses = np.where(np.abs(g) <= limit, loss(g, atoms.y), outside)
    formula = bk.formula("truncated_loss_deviation")
    bound = formula(n=n, loss=loss, score_bound=limit, outside_value=outside, delta=DELTA)
    yield bound - abs(_sampling_error(atoms, n, rng) @ losses)


@check("kon-thm-5.7-as-printed", trials=10, delta=DELTA, holds=False)
def truncated_excess(rng: Generator) -> Iterator[float]:
    """Theorem 5.7 bounds the excess risk of a minimiser without regard to the dimension."""
    n, truth, votes = _faint_cells(rng)
    formula = bk.formula("truncated_loss_excess_as_printed")
    bound = formula(n=n, loss=LINEAR_LOSS, score_bound=1, outside_value=1, delta_per_term=DELTA / 2)
    yield bound - _excess_of_votes(truth, votes)


@check("kon-thm-5.7-repaired", trials=10, delta=DELTA)
def dimension_aware_excess(rng: Generator) -> Iterator[float]:
    """The replacements, which pay for the dimension or for the norm, hold on the same cells."""
    n, truth, votes = _faint_cells(rng)
    counted = bk.formula("bounded_loss_excess")(n=n, vc_dim=CELLS + 1, delta=DELTA / 2, loss_range=2)
    yield counted - _excess_of_votes(truth, votes)
    # Over the unit ball, the linear loss is least in the direction of the votes.
    ball = {"weight_norm": 1, "intercept_bound": 0, "radius": 1, "lipschitz": 1, "loss_range": 2}
    excess = (np.linalg.norm(truth) - truth @ votes / np.linalg.norm(votes)) / CELLS
    yield bk.formula("lipschitz_loss_excess")(n=n, delta=DELTA / 2, **ball) - excess


def _faint_cells(rng: Generator) -> tuple[int, Array, Array]:
    """A sample size, each cell's true mean label, and each cell's sum of drawn labels."""
    n = random_size(rng, 1e7, 1e10)
    truth = rng.choice([-1, 1], CELLS) * math.sqrt(CELLS / n)
    rows = rng.multinomial(n, np.full(CELLS, 1 / CELLS))
    return n, truth, 2.0 * rng.binomial(rows, (1 + truth) / 2) - rows


def _excess_of_votes(truth: Array, votes: Array) -> float:
    """The excess of the best empirical minimiser of 1 - y g with |g| <= 1: only a strictly wrong vote costs."""
    return float(np.mean(2 * np.abs(truth) * (truth * votes < 0)))


def _hinge(margins: Array) -> Array:
    return np.maximum(1 - margins, 0)


def _convex_loss(rng: Generator) -> PolynomialLoss:
    return PolynomialLoss.of(str(rng.choice(CONVEX_LOSSES)))


def _sampling_error(atoms: Atoms, n: int, rng: Generator) -> Array:
    return atoms.counts(n, rng) / n - atoms.mass


def _ball(atoms: Atoms, loss: PolynomialLoss, limit: float, n: int) -> dict[str, Any]:
    moments = [(1 + atoms.radius) ** (2 * i) for i in range(loss.degree + 1)]
    return {"n": n, "loss": loss, "moments": moments, "weight_bound": limit, "delta": DELTA}


def _fitted_scores(atoms: Atoms, loss: PolynomialLoss, limit: float, weight: np.ndarray) -> Array:
    model = bk.PolynomialLossSVC(loss=loss, degree=1, weight_bound=limit)
    return model.fit(atoms.X, atoms.y, sample_weight=weight).decision_function(atoms.X)


def _least_risk(atoms: Atoms, loss: PolynomialLoss, limit: float) -> float:
    features = monomials(atoms.X, 1)
    return least_in_ball(lambda z: float(atoms.mass @ loss(features @ z, atoms.y)), 2, limit)


def _least_hinge_in_unit_ball(atoms: Atoms) -> float:
    n = len(atoms.y)
    faces = np.hstack([[(0, *signs) for signs in product((-1, 1), repeat=2)], np.zeros((4, n))])
    margins = -np.hstack([atoms.y[:, None] * monomials(atoms.X, 1), np.eye(n)])
    A, b = np.vstack([margins, faces]), np.concatenate([-np.ones(n), np.ones(4)])
    return linear_programme(np.concatenate([np.zeros(3), atoms.mass]), A, b, [(-1, 1)] * 3 + [(0, None)] * n)[1]
