"""Takeda, sections 2 and 3: what the fitted beta-SVC must satisfy, on both sides of beta_bar."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg import null_space
from sklearn.svm import SVC, NuSVC

import boundkit as bk
from boundkit.estimators import maps
from boundkit.verify.distributions import Array
from boundkit.verify.samples import awkward_sample, random_quirks
from boundkit.verify.theorems.check import at_most, check, close, true
from boundkit.verify.theorems.draws import DELTA, directions_near, log_uniform, random_kernel
from boundkit.verify.theorems.references import TIGHT, least_hinge, least_tail_mean, libsvm, monomials, tail_mean

# A margin this small is 0 to the solvers that serve as references.
_NARROW = 0.02


class _Case(NamedTuple):
    """A sample, and its thresholds by the paper's formula and by a linear programme."""

    X: Array
    y: Array
    beta_min: float
    beta_bar: float

    def beta(self, rng: Generator, convex: bool | None = None) -> float:
        """A level below beta_bar, above it or anywhere. Where there is no room on that side, it is on the other."""
        low, high = self.beta_min, 0.97
        if convex is not None and low + _NARROW < self.beta_bar < high:
            low, high = (low, self.beta_bar) if convex else (self.beta_bar, high)
        return low + (high - low) * rng.uniform(0.1, 0.9)

    def fit(self, beta: float, **settings: Any) -> Any:
        return bk.BetaSVC(beta=beta, tol=TIGHT, **settings).fit(self.X, self.y)

    def losses(self, model: Any) -> Array:
        return -self.y * model.decision_function(self.X)


@check("takeda-nu-property", trials=40)
def nu_property(rng: Generator) -> Iterator[float]:
    """The share of margin errors is at most 1 - beta, and that of support vectors at least, convex or not."""
    case = _case(rng)
    model = case.fit(beta := case.beta(rng))
    losses, n = case.losses(model), len(case.y)
    yield at_most(len(model.margin_errors_) / n, 1 - beta, 1e-12)
    yield at_most(1 - beta, len(model.support_) / n, 1e-9)
    yield true(set(np.flatnonzero(losses > model.var_ + 1e-5)) <= set(model.margin_errors_) <= set(model.support_))
    yield true(losses[model.support_].min() > model.var_ - 1e-5)


@check("takeda-support-gap", trials=30)
def support_gap(rng: Generator) -> Iterator[float]:
    """In general position, at most r + 1 distinct rows are support vectors without being margin errors."""
    case = _case(rng, quirks=["duplicates"] if rng.random() < 0.5 else [])
    model = case.fit(case.beta(rng))
    on_margin = case.X[np.setdiff1d(model.support_, model.margin_errors_)]
    yield at_most(len(np.unique(on_margin, axis=0)), case.X.shape[1] + 1)


@check("takeda-support-gap-as-printed", trials=5, holds=False)
def printed_support_gap(rng: Generator) -> Iterator[float]:
    """|SV| - |Err| is at most r + 1 whatever the rows, and so also when each is repeated five times."""
    case = _case(rng, quirks=[])
    case = case._replace(X=np.tile(case.X, (5, 1)), y=np.tile(case.y, 5))
    model = case.fit(case.beta(rng, convex=True))
    yield at_most(len(model.support_) - len(model.margin_errors_), case.X.shape[1] + 1)


@check("takeda-monotone-in-beta", trials=20)
def monotone_in_beta(rng: Generator) -> Iterator[float]:
    """The least CVaR never falls as beta rises, and is never below VaR."""
    case = _case(rng)
    models = [case.fit(beta) for beta in sorted(case.beta(rng) for _ in range(3))]
    least = [model.cvar_ if model.optimality_ == "global" else model.lower_bound_ for model in models]
    yield at_most(least[:-1], [model.cvar_ for model in models[1:]], 1e-6)
    yield at_most([model.var_ for model in models], [model.cvar_ for model in models], 1e-12)


@check("takeda-beta-min", trials=20)
def least_level(rng: Generator) -> Iterator[float]:
    """At beta_min problem (3) has a solution. Below it the intercept lowers CVaR without end, and fit refuses."""
    case = _case(rng, quirks=["imbalance"])
    model = case.fit(case.beta_min)
    yield close(model.beta_min_, case.beta_min, 1e-12)
    shifted = case.losses(model) - np.sign(case.y.sum()) * case.y * np.array([[1e4], [1e5]])
    yield at_most(model.cvar_, tail_mean(shifted, case.beta_min), 1e-6)
    if (below := case.beta_min - 0.01) > 0:
        yield true(np.diff(tail_mean(shifted, below)) < -100)
        try:
            case.fit(below)
            yield true(False)
        except ValueError as error:
            yield true("beta_min" in str(error))


@check("takeda-beta-bar", trials=25)
def convex_limit(rng: Generator) -> Iterator[float]:
    """beta_bar is 1 minus the least mean hinge loss, and the least CVaR changes sign there."""
    case = _case(rng)
    for beta in (case.beta_bar - 0.005, case.beta_bar + 0.005):
        if case.beta_min <= beta < 1:
            model = case.fit(beta)
            yield close(model.beta_bar_, case.beta_bar, 1e-5)
            yield true(model.convex_ == (beta < case.beta_bar) == (model.cvar_ < -1e-9))


@check("takeda-8-kkt", trials=40)
def kkt_system(rng: Generator) -> Iterator[float]:
    """The fit and its multipliers solve the KKT system (8), with delta = -CVaR."""
    case = _case(rng)
    model = case.fit(beta := case.beta(rng))
    weights, multipliers, cap = model.coef_[0], model.multipliers_, 1 / ((1 - beta) * len(case.y))
    losses = -case.y * (case.X @ weights + model.intercept_[0])
    yield close([np.linalg.norm(weights), multipliers.sum(), multipliers @ case.y], [1, 1, 0], 1e-6)
    yield close(multipliers, cap / 2, cap / 2 + 1e-9)
    yield close([model.cvar_, -model.norm_multiplier_], tail_mean(losses, beta), 1e-5)
    yield close((multipliers * case.y) @ case.X, -model.cvar_ * weights, 1e-4)
    excess = losses - model.var_
    yield close([multipliers * np.maximum(-excess, 0), (cap - multipliers) * np.maximum(excess, 0)], 0, 1e-5)


@check("takeda-nu-svc", trials=25)
def nu_svc(rng: Generator) -> Iterator[float]:
    """The convex beta-SVC is libsvm's nu-SVC at nu = 1 - beta, with any kernel."""
    case, kernel = _case(rng), random_kernel(rng)
    model = case.fit(beta := case.beta(rng, convex=True), **kernel)
    if model.cvar_ < -_NARROW and (reference := libsvm(NuSVC(nu=maps.nu_from_beta(beta), **kernel), case.X, case.y)):
        ours, theirs = (_centred(fit.decision_function(case.X)) for fit in (model, reference))
        yield close(ours / np.linalg.norm(ours), theirs / np.linalg.norm(theirs), 1e-3)


@check("takeda-c-svc", trials=25)
def c_svc(rng: Generator) -> Iterator[float]:
    """The convex beta-SVC is libsvm's C-SVC at C = 1/(m VaR CVaR (1 - beta)), divided by -VaR."""
    case, kernel = _case(rng), random_kernel(rng)
    model = case.fit(case.beta(rng, convex=True), **kernel)
    if model.cvar_ < -_NARROW and (reference := libsvm(SVC(C=maps.svc_c(model), **kernel), case.X, case.y)):
        yield close(model.decision_function(case.X), -model.var_ * reference.decision_function(case.X), 2e-3)


@check("takeda-extended-nu-svc", trials=25)
def extended_nu_svc(rng: Generator) -> Iterator[float]:
    """Past beta_bar, a step of the Extended nu-SVC algorithm gains nothing, and in the plane no direction is better."""
    case = _case(rng, quirks=["duplicates"] if rng.random() < 0.3 else [], n_features=int(rng.integers(2, 4)))
    model = case.fit(beta := case.beta(rng, convex=False))
    # The step is a linear programme over the plane that touches the sphere at the present weights.
    tangent = monomials(case.X @ null_space(model.coef_), 1)
    step = least_tail_mean(case.y[:, None] * tangent, -case.y * (case.X @ model.coef_[0]), beta, len(case.y))
    yield close(step[1], model.cvar_, 1e-5)
    if case.X.shape[1] == 2:
        angles = np.linspace(0, 2 * np.pi, 2000)
        best = _least_cvar(case, np.column_stack([np.cos(angles), np.sin(angles)]), beta).min()
        yield at_most(model.cvar_ if model.optimality_ == "global" else model.lower_bound_, best, 1e-6)


@check("takeda-thm-3.3", trials=25)
def minimises_the_bound(rng: Generator) -> Iterator[float]:
    """No classifier, near the convex beta-SVC or far from it, has a lower bound (12)."""
    case = _case(rng)
    model = case.fit(beta := case.beta(rng, convex=True))
    cvars = _least_cvar(case, directions_near(model.coef_, rng), beta)
    cvars = np.append(tail_mean(case.losses(model), beta), cvars[cvars < -_NARROW])
    if len(cvars) > 1:
        yield true(cvars[0] < 0)
        radius = np.linalg.norm(case.X, axis=1).max()
        bounds = bk.formula("cvar_margin")(n=len(case.y), beta=beta, cvar=-abs(cvars), radius=radius, delta=DELTA)
        yield at_most(bounds[0] / bounds[1:], 1, 1e-6)


@check("hinge-svc-optimum", trials=25)
def hinge_optimum(rng: Generator) -> Iterator[float]:
    """HingeSVC, which the other checks train, is no worse than libsvm by more than the duality gap that it reports."""
    (X, y, *_), kernel, C = _case(rng), random_kernel(rng), log_uniform(rng, 0.03, 30)
    model, reference = bk.HingeSVC(C=C, **kernel).fit(X, y), libsvm(SVC(C=C, **kernel), X, y)
    if reference is None:
        return

    def objective(fit: Any, squared_norm: float) -> float:
        return squared_norm / 2 + C * np.maximum(1 - y * fit.decision_function(X), 0).sum()

    scores = reference.decision_function(reference.support_vectors_) - reference.intercept_
    ours, theirs = objective(model, model.weight_norm_**2), objective(reference, reference.dual_coef_[0] @ scores)
    yield close(ours / theirs, 1, 1e-3)
    yield at_most(ours * (1 - model.duality_gap_) / theirs, 1, 1e-9)


def _case(rng: Generator, quirks: Collection[str] | None = None, n_features: int | None = None) -> _Case:
    n, d = int(rng.integers(25, 60)), n_features or int(rng.integers(2, 5))
    X, y = awkward_sample(rng, n, d, rng.uniform(0.3, 1.2), random_quirks(rng) if quirks is None else quirks)
    hinge = least_hinge(y[:, None] * monomials(X, 1), 1.0, np.full(n, 1 / n))[1]
    return _Case(X, y, abs(y.mean()), 1 - hinge)


def _least_cvar(case: _Case, directions: Array, beta: float) -> Array:
    """The CVaR of each direction at its best intercept: the mean of each class's worst (1 - beta) n / 2 losses."""
    losses, half = -case.y * (directions @ case.X.T), (1 - beta) * len(case.y) / 2
    classes = [losses[:, case.y == label] for label in (-1, 1)]
    return np.mean([tail_mean(part, 1 - half / part.shape[1]) for part in classes], axis=0)


def _centred(scores: Array) -> Array:
    """Scores without the intercept, which need not be unique."""
    return scores - scores.mean()
