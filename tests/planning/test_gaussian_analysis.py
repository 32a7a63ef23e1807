import json

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import ndtr
from scipy.stats import multivariate_normal

import boundkit as bk


def random_pair(seed, d=3):
    generator = np.random.default_rng(seed)
    roots = generator.normal(size=(2, d, d))
    return generator.normal(size=(2, d)) * (seed % 3) / 2, roots @ roots.transpose(0, 2, 1) + 0.1 * np.eye(d)


def test_risk_in_one_dimension():
    # 0.8 N(0, 1) exceeds 0.2 N(0, 4) where x^2 < 8 log(8) / 3. The printed surface has risk 0.196.
    edge = np.sqrt(8 * np.log(8) / 3)
    analysis = bk.compare_gaussians([0, 0], [4, 1], beta=0.8)
    assert analysis.quadratic_risk == pytest.approx(1.6 * ndtr(-edge) + 0.2 * (1 - 2 * ndtr(-edge / 2)), rel=1e-6)
    assert analysis.surface([[edge], [-edge]]) == pytest.approx([0, 0], abs=1e-12)


def test_equal_covariances_need_no_quadratic():
    analysis = bk.compare_gaussians([[0, 0], [2, 0]], [np.eye(2)] * 2)
    assert (analysis.quadratic_risk, analysis.linear_risk) == pytest.approx((ndtr(-1), ndtr(-1)))
    assert analysis.covariance_contrast == pytest.approx(0)
    assert not analysis.worth_it
    assert bk.compare_gaussians([0, 0], [1, 1], beta=0.3).quadratic_risk == pytest.approx(0.3, abs=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_against_densities_simulation_and_direct_search(seed):
    means, covariances = random_pair(seed)
    beta = 0.2 + 0.12 * seed
    analysis = bk.compare_gaussians(means, covariances, beta)
    laws = [multivariate_normal(*moments, seed=seed) for moments in zip(means, covariances, strict=True)]
    negatives, positives = (law.rvs(100_000) for law in laws)
    ratio = np.log(beta / (1 - beta)) + laws[1].logpdf(negatives[:9]) - laws[0].logpdf(negatives[:9])
    assert analysis.surface(negatives[:9]) == pytest.approx(ratio)
    for surface, risk in ((analysis.surface, analysis.quadratic_risk), (analysis.linear_surface, analysis.linear_risk)):
        simulated = beta * np.mean(surface(positives) <= 0) + (1 - beta) * np.mean(surface(negatives) > 0)
        assert risk == pytest.approx(simulated, abs=0.005)

    def linear_risk(rule):
        scores = (means @ rule[1:] + rule[0]) / np.sqrt(covariances @ rule[1:] @ rule[1:])
        return beta * ndtr(-scores[1]) + (1 - beta) * ndtr(scores[0])

    starts = np.random.default_rng(0).normal(size=(8, 4))
    assert analysis.linear_risk <= min(minimize(linear_risk, start).fun for start in starts) + 1e-5


def sample(spread, n=600):
    y = np.arange(n) % 3 == 0
    return np.random.default_rng(0).normal(size=(n, 8)) * np.where(y, spread, 1)[:, None] + 0.5 * y[:, None], y


def test_verdict_is_not_fooled_by_sampling_noise():
    assert bk.gaussian_analysis(*sample(1.8)).worth_it
    equal = bk.gaussian_analysis(*sample(1, n=90))
    assert equal.quadratic_risk < 0.9 * equal.linear_risk
    assert not equal.worth_it
    assert json.loads(json.dumps(equal.to_dict(), allow_nan=False))["status"] == "estimate"


def test_units_and_redundant_columns_change_nothing():
    X, y = sample(1.8)
    mixed = X @ np.random.default_rng(1).normal(size=(8, 8)) * 10.0 ** np.arange(-4, 4) + 7
    first, second = (
        bk.gaussian_analysis(features, y) for features in (X, np.column_stack([mixed, mixed[:, 0], np.ones(len(y))]))
    )
    for name in ("covariance_contrast", "quadratic_risk", "linear_risk"):
        assert getattr(second, name) == pytest.approx(getattr(first, name), rel=1e-5)


def test_costs_shift_the_surface_without_bending_it():
    X, y = sample(1.8)
    plain, costly = bk.gaussian_analysis(X, y), bk.gaussian_analysis(X, y, costs={True: 6})
    assert (plain.beta, costly.beta) == pytest.approx((1 / 3, 3 / 4))
    assert costly.surface(X) - plain.surface(X) == pytest.approx(np.log(6))


def test_bad_input():
    X, y = sample(1)
    for call, message in [
        (lambda: bk.gaussian_analysis(X, np.arange(600) % 3), "3 classes"),
        (lambda: bk.gaussian_analysis(X[:20], y[:20]), "n_features=8"),
        (lambda: bk.gaussian_analysis(X, y, costs={"sick": 2}), "'sick'"),
        (lambda: bk.compare_gaussians([0, 0], [1, -1]), "positive definite"),
        (lambda: bk.compare_gaussians([0, 0], [1, 1], beta=1), "beta=1"),
        (lambda: bk.compare_gaussians([0, 0, 0], [1, 1]), "shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
