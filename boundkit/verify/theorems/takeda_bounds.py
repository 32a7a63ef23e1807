"""Takeda, sections 3.2, 3.3 and 4.3: coverage of the error bounds, at sizes where they say something."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

import boundkit as bk
from boundkit.verify.distributions import Array
from boundkit.verify.theorems.atoms import Atoms, noisy_boundary
from boundkit.verify.theorems.check import check
from boundkit.verify.theorems.draws import DELTA, random_size


class _Fit(NamedTuple):
    """A classifier with |w| = 1 and |b| <= radius, as its loss at each atom, and the sample that it was fitted to."""

    atoms: Atoms
    counts: np.ndarray
    losses: Array

    @property
    def risk(self) -> float:
        return float(self.atoms.mass @ (self.losses >= 0))

    def share_below(self, level: float) -> float:
        return float(self.counts @ (self.losses < level) / self.counts.sum())

    def bound(self, name: str, beta: float) -> float:
        var, cvar = (f(self.losses, beta, self.counts) for f in (bk.value_at_risk, bk.conditional_value_at_risk))
        given = {"n": int(self.counts.sum()), "radius": self.atoms.radius, "delta": DELTA}
        given |= {"beta": beta, "var": var, "cvar": cvar}
        formula = bk.formula(name)
        return float(formula(**{key: given[key] for key in given.keys() & formula.parameters}))


@check("takeda-11-coverage", trials=100, delta=DELTA)
def margin_bound(rng: Generator) -> Iterator[float]:
    """(11) covers a classifier through the origin, at a margin that is chosen after the data."""
    fit = _arbitrary_fit(rng, intercept=0)
    margin = float(rng.choice(np.abs(fit.losses)))
    given = {"n": int(fit.counts.sum()), "margin": margin, "radius": fit.atoms.radius, "delta": DELTA}
    rate = float(fit.counts @ (-fit.losses < margin) / fit.counts.sum())
    yield from _upper(bk.formula("margin_bound")(margin_error_rate=rate, **given), fit.risk)


@check("takeda-12-coverage", trials=25, delta=DELTA)
def cvar_bound(rng: Generator) -> Iterator[float]:
    """(12) covers the fitted beta-SVC."""
    atoms, beta = noisy_boundary(rng, noise=(0.0, 0.04)), round(rng.uniform(0.55, 0.7), 2)
    counts = atoms.counts(random_size(rng, 1e5, 1e9), rng)
    if beta < abs(counts @ atoms.y) / counts.sum():
        return
    model = bk.BetaSVC(beta=beta, kernel="linear").fit(atoms.X, atoms.y, sample_weight=counts)
    if model.cvar_ < 0 and abs(model.intercept_[0]) <= atoms.radius:
        fit = _Fit(atoms, counts, -atoms.y * model.decision_function(atoms.X))
        yield from _upper(fit.bound("cvar_margin", beta), fit.risk)


@check("takeda-13-coverage", trials=100, delta=DELTA)
def var_bound(rng: Generator) -> Iterator[float]:
    """(13) and its Rademacher form cover any classifier, with beta tuned up to its training accuracy."""
    fit = _arbitrary_fit(rng, intercept=rng.uniform(-1, 1))
    beta = fit.share_below(0) - 1e-12
    yield from _upper(fit.bound(str(rng.choice(["var_margin", "var_margin_rademacher"])), beta), fit.risk)


@check("takeda-3.3-lower-as-printed", trials=10, delta=DELTA, holds=False)
def printed_lower_bound(rng: Generator) -> Iterator[float]:
    """The lower bound of section 3.3 holds whenever CVaR is positive."""
    fit = _few_gross_errors(rng)
    yield fit.risk - fit.bound("var_margin_lower_as_printed", 0.8)


@check("takeda-3.3-lower-repaired", trials=100, delta=DELTA)
def lower_bound(rng: Generator) -> Iterator[float]:
    """The lower bound holds wherever its repaired condition lets it speak, on that example and with beta tuned."""
    fit = _few_gross_errors(rng) if rng.random() < 0.4 else _arbitrary_fit(rng, intercept=rng.uniform(-1, 1))
    name = str(rng.choice(["var_margin_lower", "var_margin_lower_rademacher"]))
    try:
        bound = fit.bound(name, 0.8 if rng.random() < 0.5 else fit.share_below(0) + 1e-12)
    except ValueError:  # VaR is negative
        return
    if bound > 0:
        yield fit.risk - bound


@check("takeda-24-coverage", trials=25, delta=DELTA)
def regression_bound(rng: Generator) -> Iterator[float]:
    """(24), and its forms with VaR, cover the fitted beta-SVR."""
    x, noise = (grid.ravel() for grid in np.meshgrid(np.linspace(-1, 1, 5), [-1, -0.1, 0, 0.1, 1]))
    atoms = Atoms(x[:, None], x + noise, np.repeat([0.02, 0.24, 0.48, 0.24, 0.02], 5) / 5)
    n, beta, norm = random_size(rng, 1e7, 1e11), round(rng.uniform(0.6, 0.9), 2), rng.uniform(0.7, 1.2)
    counts, threshold = atoms.counts(n, rng), 0.85
    model = bk.BetaSVR(beta=beta, weight_norm=norm, kernel="linear").fit(atoms.X, atoms.y, sample_weight=counts)
    name, measure = (("cvar_regression", "cvar"), ("var_regression", "var"), ("var_regression_rademacher", "var"))[
        rng.integers(3)
    ]
    if model.cvar_ < threshold:
        given = {"n": n, "beta": beta, "threshold": threshold, "weight_norm": norm, "radius": 1, "y_max": 2}
        bound = bk.formula(name)(delta=DELTA, **given, **{measure: getattr(model, f"{measure}_")})
        yield from _upper(bound, float(atoms.mass @ (np.abs(atoms.y - model.predict(atoms.X)) > threshold)))


def _upper(bound: float, risk: float) -> Iterator[float]:
    if bound < 1:
        yield bound - risk


def _arbitrary_fit(rng: Generator, intercept: float) -> _Fit:
    atoms, angle = noisy_boundary(rng), rng.uniform(0, 2 * math.pi)
    scores = atoms.X @ [math.cos(angle), math.sin(angle)] + intercept
    return _Fit(atoms, atoms.counts(random_size(rng, 1e5, 1e10), rng), -atoms.y * scores)


def _few_gross_errors(rng: Generator) -> _Fit:
    """One row in 20 is wrong by 1 and the rest are right by 0.2, so that VaR < 0 < CVaR at beta = 0.8."""
    atoms = Atoms(np.array([[-1.0], [0.2]]), np.ones(2), np.array([0.05, 0.95]))
    return _Fit(atoms, atoms.counts(random_size(rng, 1e7, 1e9), rng), -atoms.X[:, 0])
