import numpy as np
import pytest
from scipy.optimize import linprog, minimize
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import polynomial_kernel
from sklearn.svm import SVC, NuSVC

import boundkit as bk
from boundkit.estimators import maps

pytestmark = pytest.mark.filterwarnings("error")


def least_cvar_along(directions, X, y, beta):
    """The CVaR at the best intercept: half the tail comes from each class."""
    tail, total = (1 - beta) * len(y) / 2, 0
    for label in (0, 1):
        losses = -np.sort((2 * label - 1) * (directions @ X[y == label].T), axis=1)
        total = total + losses @ np.clip(tail - np.arange(losses.shape[1]), 0, 1)
    return total / (2 * tail) / np.linalg.norm(directions, axis=1)


def brute_force(X, y, beta):
    directions = np.random.default_rng(0).normal(size=(20_000, X.shape[1]))
    nearest = directions[np.argsort(least_cvar_along(directions, X, y, beta))[:5]]
    options = {"xatol": 1e-9, "fatol": 1e-12}
    runs = (
        minimize(lambda w: least_cvar_along(w[None], X, y, beta)[0], w, method="Nelder-Mead", options=options)
        for w in nearest
    )
    return min(run.fun for run in runs)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_convex_range_is_nu_svc_and_c_svc(curved, kernel):
    X, y, _ = curved(301, 4)
    model = bk.BetaSVC(0.45, kernel=kernel).fit(X, y)
    scaled = model.decision_function(X) / -model.var_
    nu_svc = NuSVC(nu=maps.nu_from_beta(0.45), kernel=kernel, coef0=1, tol=1e-9).fit(X, y)
    c_svc = SVC(C=maps.svc_c(model), kernel=kernel, coef0=1, tol=1e-9).fit(X, y)
    assert model.convex_ and model.optimality_ == "global" and model.cvar_ < 0 and model.kkt_residual_ < 1e-6
    assert scaled == pytest.approx(nu_svc.decision_function(X), abs=2e-3)
    assert scaled == pytest.approx(c_svc.decision_function(X), abs=2e-3)
    assert set(model.support_) == set(nu_svc.support_)
    assert maps.beta_from_svc(c_svc) == pytest.approx(0.45, abs=1e-4)
    assert maps.beta_from_svc(bk.HingeSVC(c_svc.C, kernel=kernel).fit(X, y)) == pytest.approx(0.45, abs=1e-4)
    assert model.norm_multiplier_ == pytest.approx(-model.cvar_, rel=1e-5)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("d", [1, 2, 3])
def test_nonconvex_range_matches_brute_force(curved, d, seed):
    X, y, _ = curved(80, d, seed, noise=2)
    model = bk.BetaSVC(0.9).fit(X, y)
    assert not model.convex_ and model.optimality_ == "global" and np.linalg.norm(model.coef_) == pytest.approx(1)
    assert model.cvar_ == pytest.approx(brute_force(X, y, 0.9), rel=2e-6)
    assert model.cvar_ == pytest.approx(bk.conditional_value_at_risk((1 - 2 * y) * model.decision_function(X), 0.9))
    assert model.cvar_ * (1 - 1e-6) <= model.lower_bound_ <= model.cvar_


def test_kkt_system_and_nu_property_hold_beyond_the_limit(overlapping):
    X, y = overlapping
    model = bk.BetaSVC(0.95).fit(X, y)
    multipliers, sign = model.multipliers_, 2 * y - 1
    assert model.beta_bar_ < 0.95 and not model.convex_ and model.score(X, y) > 0.7
    assert (multipliers * sign) @ X == pytest.approx(-model.cvar_ * model.coef_[0], abs=1e-9)
    assert (multipliers.sum(), multipliers @ sign) == pytest.approx((1, 0), abs=1e-12)
    assert len(model.margin_errors_) <= 10 <= len(model.support_) <= len(model.margin_errors_) + 3
    assert bk.BetaSVC(0.95).fit(X[::-1], y[::-1]).coef_ == pytest.approx(model.coef_)


def test_beta_bar_is_exact_and_usable(overlapping):
    X, y = overlapping
    signed = ((2 * y - 1)[:, None] * np.c_[X, np.ones(len(y))]).T
    limit = 1 + linprog(-np.ones(len(y)), A_eq=signed, b_eq=np.zeros(3), bounds=(0, 1)).fun / len(y)
    below, at, above = (bk.BetaSVC(limit + shift).fit(X, y) for shift in (-1e-5, 0, 1e-5))
    assert at.beta_bar_ == pytest.approx(limit, abs=1e-10)
    assert below.cvar_ < 0 < above.cvar_ and below.convex_ and not above.convex_
    assert at.cvar_ == pytest.approx(0, abs=1e-9) and at.score(X, y) > 0.8 and at.optimality_ == "global"


def test_beta_bar_of_rich_kernels(curved):
    X, y, _ = curved(120, 12)
    assert bk.BetaSVC(kernel="poly").fit(X, y).beta_bar_ == 1
    conflicting = bk.BetaSVC(0.5, kernel="rbf").fit(np.r_[X, X[:5]], np.r_[y, 1 - y[:5]])
    assert conflicting.beta_bar_ == pytest.approx(1 - 10 / 125)


def test_factored_gram_matrix_gives_the_explicit_answer(curved):
    X, y, _ = curved(150, 2, noise=2)
    explicit = bk.BetaSVC(0.8, kernel="poly", degree=2, gamma=0.5).fit(X, y)
    factored = bk.BetaSVC(0.8, kernel="precomputed").fit(polynomial_kernel(X, degree=2, gamma=0.5), y)
    assert not explicit.convex_ and explicit.cvar_ > 0.05
    assert (factored.cvar_, factored.beta_bar_) == pytest.approx((explicit.cvar_, explicit.beta_bar_), rel=1e-6)
    new = polynomial_kernel(X + 0.3, X, degree=2, gamma=0.5)
    assert factored.decision_function(new) == pytest.approx(explicit.decision_function(X + 0.3), abs=1e-6)


def test_constant_directions_do_not_win(overlapping):
    X, y = overlapping
    one_hot = np.eye(2)[np.arange(200) // 2 % 2]
    assert bk.BetaSVC(0.9).fit(np.c_[X, np.full(200, 0.1)], y).cvar_ == pytest.approx(bk.BetaSVC(0.9).fit(X, y).cvar_)
    assert bk.BetaSVC(0.9).fit(np.c_[X, one_hot], y).cvar_ > 0.1


def test_higher_dimensions_report_what_is_known(curved):
    X, y, _ = curved(40, 7, noise=3)
    local, searched = bk.BetaSVC(0.8).fit(X, y), bk.BetaSVC(0.8, search="global").fit(X, y)
    assert (local.optimality_, local.lower_bound_) == ("local", 0)
    assert 0 < searched.lower_bound_ <= searched.cvar_ <= local.cvar_ + 1e-12


def test_imbalanced_classes(overlapping):
    X, y = overlapping
    rows = np.r_[np.flatnonzero(y == 0)[:90], np.flatnonzero(y == 1)[:10]]
    X, y = X[rows], y[rows]

    def kernel(A, B):
        raise AssertionError("the limit needs no kernel")

    with pytest.raises(ValueError, match=r"beta_min=0\.8\."):
        bk.BetaSVC(0.5, kernel=kernel).fit(X, y)
    assert bk.BetaSVC(0.8).fit(X, y).beta_min_ == pytest.approx(0.8)
    assert bk.BetaSVC().fit(X, y).score(X, y) >= 0.88


def test_several_classes_report_each_pair():
    X, y = load_iris(return_X_y=True)
    model = bk.BetaSVC(0.97).fit(X, y)
    assert model.convex_.tolist() == [True, True, False] and model.score(X, y) > 0.95
    assert model.beta_bar_[:2].tolist() == [1, 1]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_path_matches_separate_fits(curved, kernel):
    X, y, _ = curved(900, 4)
    betas = [0.6, 0.3, 0.45, 0.7]
    path = bk.beta_path(X, y, betas, kernel=kernel)
    assert path.cvar == pytest.approx([bk.BetaSVC(beta, kernel=kernel).fit(X, y).cvar_ for beta in betas], rel=1e-5)
    assert path.training_error == pytest.approx([1 - model.score(X, y) for model in path.models])
    assert path.convex.tolist() == [beta < path.beta_bar for beta in betas]
    assert len(path.to_frame()) == 4 and path.to_dict()["betas"] == betas


def test_no_c_matches_a_nonconvex_model(overlapping):
    with pytest.raises(ValueError, match="no C gives"):
        maps.svc_c(bk.BetaSVC(0.95).fit(*overlapping))
