import numpy as np
import pytest
from scipy.optimize import linprog, minimize
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import NuSVR

import boundkit as bk
from boundkit.estimators import maps

pytestmark = pytest.mark.filterwarnings("error")


def least_cvar_along(directions, X, y, beta, norm):
    """The CVaR at the best intercept: half the tail lies on each side of the tube."""
    residuals = np.sort(y - norm * directions / np.linalg.norm(directions, axis=1, keepdims=True) @ X.T, axis=1)
    tail = (1 - beta) * len(y) / 2
    return (residuals[:, ::-1] - residuals) @ np.clip(tail - np.arange(len(y)), 0, 1) / (2 * tail)


@pytest.mark.parametrize(("n", "kernel"), [(151, "linear"), (1501, "poly"), (301, "rbf")])
def test_convex_range_is_nu_svr(curved, n, kernel):
    X, _, y = curved(n, 3)
    theirs = NuSVR(nu=0.3, C=0.05, kernel=kernel, coef0=1, tol=1e-9).fit(X, y)
    norm = maps.weight_norm_from_nusvr(theirs)
    ours = bk.BetaSVR(maps.beta_from_nu(0.3), norm, kernel=kernel).fit(X, y)
    assert ours.convex_ and ours.optimality_ == "global" and ours.weight_norm_ == norm
    assert ours.predict(X) == pytest.approx(theirs.predict(X), abs=2e-3)
    assert ours.cvar_ == pytest.approx(bk.conditional_value_at_risk(np.abs(y - theirs.predict(X)), 0.7), rel=1e-5)
    again = NuSVR(nu=0.3, C=maps.nusvr_c(ours), kernel=kernel, coef0=1, tol=1e-9).fit(X, y)
    assert again.predict(X) == pytest.approx(ours.predict(X), abs=2e-3)
    assert len(ours.margin_errors_) <= 0.3 * n <= len(ours.support_)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("d", [1, 2, 3])
def test_nonconvex_range_matches_brute_force(curved, d, seed):
    X, _, y = curved(60, d, seed, noise=1.5)
    model = bk.BetaSVR(0.8, 4.0).fit(X, y)
    directions = np.random.default_rng(0).normal(size=(20_000, d))
    nearest = directions[np.argsort(least_cvar_along(directions, X, y, 0.8, 4))[:5]]
    options = {"xatol": 1e-9, "fatol": 1e-12}
    least = min(
        minimize(lambda w: least_cvar_along(w[None], X, y, 0.8, 4)[0], w, method="Nelder-Mead", options=options).fun
        for w in nearest
    )
    assert not model.convex_ and np.linalg.norm(model.coef_) == pytest.approx(4) and model.kkt_residual_ < 1e-7
    assert model.lower_bound_ <= model.cvar_ == pytest.approx(least, rel=1e-6)


def test_limit_is_the_least_optimal_norm(curved):
    X, _, y = curved(80, 2)
    ones, identity = np.ones((80, 1)), np.eye(80)
    constraints = np.block([[-X, -ones, -ones, -identity], [X, ones, -ones, -identity]])
    best = linprog(
        np.r_[0, 0, 0, 1, np.full(80, 1 / 16)], constraints, np.r_[-y, y], bounds=[(None, None)] * 4 + [(0, None)] * 80
    )
    limit = np.linalg.norm(best.x[:2])
    at = bk.BetaSVR(0.8, limit).fit(X, y)
    assert (at.weight_norm_limit_, at.cvar_) == pytest.approx((limit, best.fun), rel=1e-7) and at.convex_
    assert not bk.BetaSVR(0.8, 1.01 * limit).fit(X, y).convex_
    repeated = bk.BetaSVR(0.8, limit).fit(np.c_[X, X[:, 0]], y)
    assert repeated.weight_norm_limit_ == pytest.approx(np.sqrt(best.x[0] ** 2 / 2 + best.x[1] ** 2), rel=1e-7)
    assert (repeated.cvar_, np.linalg.norm(repeated.coef_)) == pytest.approx((best.fun, limit), rel=1e-7)


def test_limit_of_a_nonsingular_kernel_is_the_smallest_interpolant(curved):
    X, _, y = curved(30, 4)
    gram = rbf_kernel(X, gamma=0.5)
    coefficients = np.linalg.solve(np.block([[gram, np.ones((30, 1))], [np.ones(30), 0]]), np.r_[y, 0])[:-1]
    limit = np.sqrt(coefficients @ gram @ coefficients)
    assert bk.BetaSVR(0.5, 1.0, kernel="rbf", gamma=0.5).fit(X, y).weight_norm_limit_ == pytest.approx(limit)
    beyond = bk.BetaSVR(0.5, 1.2 * limit, kernel="rbf", gamma=0.5).fit(X, y)
    machine = beyond.machines_[0]
    squared_norm = machine.dual_coef @ rbf_kernel(machine.support_vectors, gamma=0.5) @ machine.dual_coef
    assert not beyond.convex_ and squared_norm == pytest.approx((1.2 * limit) ** 2)
    assert beyond.cvar_ == pytest.approx(bk.conditional_value_at_risk(np.abs(y - beyond.predict(X)), 0.5))


def test_a_convex_fit_on_noise_does_not_need_the_limit(monkeypatch):
    monkeypatch.setattr("boundkit_solvers.space.LARGEST_DIMENSION", 10)
    random = np.random.default_rng(0)
    X, y = random.normal(size=(1500, 6)), 30 * random.normal(size=1500)
    for norm in (1, 2, 5):
        model = bk.BetaSVR(0.5, norm, kernel="rbf").fit(X, y)
        assert model.convex_ and model.duality_gap_ <= 1e-6
    with pytest.raises(ValueError, match="rank is above the limit of 10"):
        model.weight_norm_limit_  # noqa: B018


def test_default_follows_the_scale_of_the_targets(curved):
    X, _, y = curved(200, 3)
    small, large = bk.BetaSVR().fit(X, y), bk.BetaSVR().fit(X, 1e6 + 1000 * y)
    assert large.predict(X) == pytest.approx(1e6 + 1000 * small.predict(X), abs=1e-3)
    assert bk.BetaSVR().fit(X, np.full(200, 3.0)).predict(X) == pytest.approx(3)


def test_path_matches_separate_fits(curved):
    X, _, y = curved(700, 3)
    path = bk.weight_norm_path(X, y, beta=0.8)
    separate = [bk.BetaSVR(0.8, norm).fit(X, y).cvar_ for norm in path.weight_norms[::3]]
    assert path.cvar[::3] == pytest.approx(separate, rel=1e-5)
    assert (np.diff(path.cvar[path.convex]) < 0).all() and (np.diff(path.cvar[~path.convex]) > 0).all()
