"""Takeda, section 4: what the fitted beta-SVR must satisfy, on both sides of C_beta."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg import null_space
from sklearn.svm import NuSVR

import boundkit as bk
from boundkit.estimators import maps
from boundkit.verify.distributions import Array
from boundkit.verify.samples import awkward_sample, random_quirks
from boundkit.verify.theorems.check import at_most, check, close, true
from boundkit.verify.theorems.draws import DELTA, directions_near, log_uniform, random_kernel
from boundkit.verify.theorems.references import TIGHT, least_tail_mean, libsvm, monomials, tail_mean


class _Case(NamedTuple):
    X: Array
    y: Array
    beta: float

    def fit(self, weight_norm: float, **kernel: Any) -> Any:
        return bk.BetaSVR(beta=self.beta, weight_norm=weight_norm, tol=TIGHT, **kernel).fit(self.X, self.y)

    def cvar(self, predictions: Array) -> Array:
        return tail_mean(np.abs(self.y - predictions), self.beta)

    def best_line(self, features: Array, start: Array | float = 0.0) -> tuple[Array, float]:
        """The weights and CVaR of the best `start` + b + features.w, with no limit on the norm."""
        rows, residuals = monomials(features, 1), self.y - start
        z, value = least_tail_mean(np.vstack([rows, -rows]), np.append(residuals, -residuals), self.beta, len(rows))
        return z[1:], value


@check("takeda-regression-nu-property", trials=25)
def nu_property(rng: Generator) -> Iterator[float]:
    """For beta-SVR too, 1 - beta lies between the shares of margin errors and of support vectors."""
    case = _case(rng)
    model, n = case.fit(log_uniform(rng, 0.2, 3)), len(case.y)
    yield at_most(np.mean(np.abs(case.y - model.predict(case.X)) > model.var_ + 1e-6), 1 - case.beta, 1e-12)
    yield at_most(len(model.margin_errors_) / n, 1 - case.beta, 1e-12)
    yield at_most(1 - case.beta, len(model.support_) / n, 1e-9)


@check("takeda-prop-4.1", trials=25)
def normalised_form(rng: Generator) -> Iterator[float]:
    """Any positive multiple of the solution of (16) has the same value in (15), and no first-order step improves it."""
    case, norm = _case(rng), log_uniform(rng, 0.2, 3)
    model, multiple = case.fit(norm), log_uniform(rng, 0.01, 100)
    weights, intercept = multiple * model.coef_[0], multiple * model.intercept_[0]
    yield close(case.cvar(norm * (case.X @ weights + intercept) / np.linalg.norm(weights)), model.cvar_, 1e-6)
    yield close(case.best_line(case.X @ null_space(model.coef_), case.X @ model.coef_[0])[1], model.cvar_, 1e-4)


@check("takeda-prop-4.2", trials=25)
def convex_relaxation(rng: Generator) -> Iterator[float]:
    """Up to C_beta the solution of (16) solves the convex (17): nothing inside the ball is better."""
    case = _case(rng)
    norm = rng.uniform(0.2, 0.95) * case.fit(1.0).weight_norm_limit_
    if norm > 1e-3:
        model = case.fit(norm)
        rivals = directions_near(model.coef_ / norm, rng) * norm * (1 - np.geomspace(1e-4, 1, 200))[:, None]
        yield true(model.convex_)
        yield at_most(model.cvar_, case.cvar(rivals @ case.X.T + model.intercept_), 1e-6)


@check("takeda-c-beta", trials=25)
def norm_limit(rng: Generator) -> Iterator[float]:
    """C_beta is the least norm at which CVaR reaches the value of the linear programme."""
    case = _case(rng)
    weights, value = case.best_line(case.X)
    limit = case.fit(1.0).weight_norm_limit_
    yield at_most(limit, np.linalg.norm(weights), 1e-4)
    if limit > 0.05:
        yield close(case.fit(limit).cvar_, value, 1e-5)
        yield true(case.fit(0.98 * limit).cvar_ > value + 1e-8)
        yield true(not case.fit(1.02 * limit).convex_)


@check("takeda-thm-4.3", trials=20)
def from_nu_svr(rng: Generator) -> Iterator[float]:
    """libsvm's nu-SVR is the beta-SVR whose C is the norm of its weights."""
    case, kernel = _case(rng), random_kernel(rng)
    reference = libsvm(NuSVR(nu=1 - case.beta, C=log_uniform(rng, 0.02, 0.3), **kernel), case.X, case.y)
    if reference and (norm := maps.weight_norm_from_nusvr(reference)) > 0.01:
        yield _same_regressor(case, case.fit(norm, **kernel), reference)


@check("takeda-thm-4.4", trials=20)
def to_nu_svr(rng: Generator) -> Iterator[float]:
    """The convex beta-SVR is libsvm's nu-SVR at the C-hat of (25), divided by the number of rows."""
    case, kernel = _case(rng), random_kernel(rng)
    model = case.fit(rng.uniform(0.1, 0.6), **kernel)
    if model.convex_ and model.norm_multiplier_ > 0.01:
        reference = libsvm(NuSVR(nu=1 - case.beta, C=maps.nusvr_c(model), **kernel), case.X, case.y)
        if reference:
            yield _same_regressor(case, model, reference)


@check("takeda-thm-4.6", trials=25)
def minimises_the_bound(rng: Generator) -> Iterator[float]:
    """No regressor of the same norm has a lower bound (24) than beta-SVR; past C_beta, than its stated lower bound."""
    case, norm = _case(rng), log_uniform(rng, 0.2, 2)
    model = case.fit(norm)
    shifts = model.intercept_ + rng.normal(size=(200, 1)) * np.geomspace(1e-4, 0.3, 200)[:, None]
    rivals = case.cvar(norm * directions_near(model.coef_ / norm, rng) @ case.X.T + shifts)
    ours = case.cvar(model.predict(case.X)) if model.optimality_ == "global" else max(model.lower_bound_, 0)
    cvars = np.append(ours, rivals)
    given = {"threshold": cvars.max() + 1, "radius": np.linalg.norm(case.X, axis=1).max(), "y_max": abs(case.y).max()}
    formula = bk.formula("cvar_regression")
    bounds = formula(n=len(case.y), beta=case.beta, cvar=cvars, weight_norm=norm, delta=DELTA, **given)
    yield at_most(bounds[0] / bounds[1:], 1, 1e-7)


def _case(rng: Generator) -> _Case:
    n, d = int(rng.integers(25, 60)), int(rng.integers(2, 4))
    X, y = awkward_sample(rng, n, d, 1.0, random_quirks(rng), regression=True)
    return _Case(X, y, rng.uniform(0.2, 0.9))


def _same_regressor(case: _Case, model: Any, reference: Any) -> float:
    """The weights are unique. The intercept need not be, so it is judged by the CVaR that it gives."""
    ours, theirs = model.predict(case.X), reference.predict(case.X)
    return min(close(np.ptp(ours - theirs), 0, 2e-3), close(case.cvar(ours), case.cvar(theirs), 2e-3))
