"""Kon, sections 2 and 4: the split of the error, Vapnik's bound, its inverse and the lower rate."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import bdtr

import boundkit as bk
from boundkit.verify.distributions import Cells, CoinFlips
from boundkit.verify.learners import CellVote, LeastSquares
from boundkit.verify.runs import Scenario, new_seed
from boundkit.verify.theorems.atoms import noisy_boundary
from boundkit.verify.theorems.check import Check, at_most, check, close, true
from boundkit.verify.theorems.draws import DELTA, log_uniform, random_size
from boundkit.verify.theorems.references import monomials

SQUARED = "(g - y)**2"


@check("kon-2.4-squared-loss", trials=50)
def squared_loss(rng: Generator) -> Iterator[float]:
    """Under the squared loss, the excess risk of g is its squared distance from the regression function."""
    atoms, loss = noisy_boundary(rng, degree=2), bk.PolynomialLoss.of(SQUARED)
    best = _regression_function(atoms.mass)
    g = np.tile(rng.normal(size=len(best) // 2), 2)
    yield close(atoms.mass @ (loss(g, atoms.y) - loss(best, atoms.y)), atoms.mass @ (g - best) ** 2, 1e-12)


@check("kon-2.5-error-split", trials=15)
def error_split(rng: Generator) -> Iterator[float]:
    """The error of a fit is its information error plus the algorithmic error of its class, as in (2.3) and (2.5)."""
    atoms, degree = noisy_boundary(rng, degree=3), int(rng.integers(1, 3))
    counts = atoms.counts(random_size(rng, 100, 10_000), rng)
    model = bk.PolynomialLossSVC(loss=SQUARED, degree=degree, weight_bound=50)
    fitted = model.fit(atoms.X, atoms.y, sample_weight=counts).decision_function(atoms.X)
    best, root = _regression_function(atoms.mass), np.sqrt(atoms.mass)
    features = monomials(atoms.X, degree)
    best_in_class = features @ np.linalg.lstsq(root[:, None] * features, root * best)[0]
    information, algorithmic = atoms.mass @ (fitted - best_in_class) ** 2, atoms.mass @ (best_in_class - best) ** 2
    yield close(atoms.mass @ ((fitted - atoms.y) ** 2 - (best - atoms.y) ** 2), information + algorithmic, 1e-9)


@check("kon-4.2-moment-constant", trials=50)
def moment_constant(rng: Generator) -> Iterator[float]:
    """The integral of sqrt(P(L > t)) is at most a(p) times the p-norm of L, for tails near the extremal Pareto one."""
    p = rng.uniform(2.5, 10)
    tail = np.geomspace(1, 1e-30, 3000)
    values, mass = tail ** (-rng.uniform(0.8, 1.2) / (2 * (p - 1))), -np.diff(tail, append=0)
    integral = np.diff(values, prepend=0) @ np.sqrt(tail)
    yield at_most(integral / (mass @ values**p) ** (1 / p), bk.formula("moment_constant")(p=p))


@check("kon-thm-4.1", trials=30, delta=DELTA)
def relative_excess(rng: Generator) -> Iterator[float]:
    """Theorem 4.1 with its remainder covers least squares under Gaussian noise."""
    n, d = random_size(rng, 10_000, 40_000), int(rng.integers(1, 3))
    # The true line is 0 and J = 1. Every residual is normal, and a centred one has the largest ratio of norms.
    fitted = np.linalg.lstsq(monomials(rng.standard_normal((n, d)), 1), rng.standard_normal(n))[0]
    # The sets where the loss exceeds a level are signs of quadratics in (x, y).
    bound = bk.formula("vapnik_ratio")(n=n, vc_dim=math.comb(d + 3, 2), delta=DELTA, tau=15 ** (1 / 3), p=3)
    if bound < math.inf:
        yield bound - fitted @ fitted


def _rare_outlier(formula: str, rng: Generator) -> Iterator[float]:
    """Constants under the squared loss, with y = +-1 but for a very rare y = n. Nothing is sampled: it is a sum."""
    n = random_size(rng, 10_000, 100_000)
    chance, delta = float(n) ** -6, float(n) ** -5 / 10
    g = np.concatenate([np.linspace(-3, 3, 601), np.geomspace(3, 10 * n, 100)])[:, None]
    loss, mass = (g - np.array([-1, 1, n])) ** 2, np.array([0.5, 0.5, chance])
    tau = 1.01 * np.max((loss**3 @ mass) ** (1 / 3) / (loss @ mass))
    bound = bk.formula(formula)(n=n, vc_dim=3, delta=delta, tau=tau, p=3)
    # Given one outlier and k other rows of +1, the fit is (2k + 1)/n and the relative excess is its square.
    fewest = math.floor(min(n, (1.001 * math.sqrt(bound) * n - 1) / 2)) + 1
    failure = n * chance * (bdtr(n - 1 - fewest, n - 1, 0.5) if fewest < n else 0)
    yield 1 - failure / delta


rare_outliers = [
    Check(
        "kon-thm-4.1-as-printed",
        "Theorem 4.1 without a remainder holds at a tiny delta when outliers are very rare.",
        partial(_rare_outlier, "vapnik_ratio_as_printed"),
        trials=5,
        holds=False,
    ),
    Check(
        "kon-thm-4.1-rare-outlier",
        "With its remainder, Theorem 4.1 holds for the same outliers.",
        partial(_rare_outlier, "vapnik_ratio"),
        trials=5,
    ),
]


@check("kon-thm-4.2-inversion", trials=10)
def inversion(rng: Generator) -> Iterator[float]:
    """The exact and the Lambert-W sample sizes are the least n at which their bounds reach epsilon."""
    constants, epsilon, min_risk = _constants(rng), log_uniform(rng, 1e-4, 0.3), rng.uniform(0.05, 1)
    pairs = ("information_complexity", "vapnik_ratio"), ("information_complexity_lambert", "vapnik_ratio_as_printed")
    for size, ratio in pairs:
        n = bk.formula(size)(epsilon=epsilon, min_risk=min_risk, **constants)
        before, at = (bk.formula(ratio).precise(n=rows, **constants) for rows in (n - 1, n))
        yield true(float(at * min_risk) <= epsilon * (1 + 1e-15) and float(before * min_risk) > epsilon * (1 - 1e-15))


@check("kon-thm-4.2-asymptotics", trials=10)
def asymptotics(rng: Generator) -> Iterator[float]:
    """As epsilon tends to 0, both lines of (4.12) and (4.13) approach the exact inverse."""
    given = {**_constants(rng), "epsilon": 1e-100, "min_risk": rng.uniform(0.1, 1)}
    given["n_features"] = given["vc_dim"] - 2

    def size(name: str) -> float:
        formula = bk.formula(name)
        return float(formula(**{key: given[key] for key in formula.parameters}))

    exact = size("information_complexity_lambert")
    yield close(size("information_complexity_refined") / exact, 1, 1e-4)
    yield close(size("information_complexity_asymptotic") / exact, 1, 0.04)
    yield close(size("svm_information_complexity") / size("information_complexity_asymptotic"), 1, 1e-12)


@check("kon-thm-4.3-lower-rate", trials=200, delta=DELTA)
def lower_rate(rng: Generator) -> Iterator[float]:
    """At every n up to 1e12 some distribution keeps the excess risk of a minimiser above 0.05/sqrt(n)."""
    n, cells = random_size(rng, 1e3, 1e12), 20
    # Each cell's vote is wrong with probability about Phi(-0.45) = 0.33, which costs 2 edge / cells.
    edge = 1 / math.sqrt(n)
    run = Scenario(Cells(cells, 0.5 - edge), CellVote(), n).run(new_seed(rng))
    assert run is not None
    yield (run.risk.value - (0.5 - edge)) * math.sqrt(n) - 0.05


@check("kon-bounded-loss", trials=100, delta=DELTA)
def bounded_loss(rng: Generator) -> Iterator[float]:
    """For a bounded loss the VC bounds need no tau, and cover learners that overfit as hard as they can."""
    d = random_size(rng, 2, 50)
    cells = Scenario(Cells(d, rng.uniform(0, 0.5)), CellVote(), d * random_size(rng, 100, 10_000))
    run = (cells if rng.random() < 0.8 else Scenario(CoinFlips(d), LeastSquares(), 50 * d)).run(new_seed(rng))
    assert run is not None
    sizes, error = {"n": run.n, "vc_dim": run.dim, "delta": DELTA / 2}, run.train_errors / run.n
    risk = bk.formula("bounded_loss_risk")(empirical_risk=error, loss_range=1, **sizes)
    if (bound := min(risk, error + bk.formula("vc_deviation")(**sizes))) < 1:
        yield bound - run.risk.low


def _regression_function(mass: np.ndarray) -> np.ndarray:
    positive, negative = np.split(mass, 2)
    return np.tile((positive - negative) / (positive + negative), 2)


def _constants(rng: Generator) -> dict[str, Any]:
    return {
        "vc_dim": random_size(rng, 3, 1000),
        "delta": log_uniform(rng, 1e-3, 0.2),
        "tau": rng.uniform(1.2, 5),
        "p": rng.uniform(2.5, 6),
    }
