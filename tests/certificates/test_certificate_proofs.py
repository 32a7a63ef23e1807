"""The steps that are our own, each against a direct computation."""

import math
from itertools import product

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, NuSVC, NuSVR

import boundkit as bk
from boundkit.certificates import anchored, compression, pac_bayes, prices
from boundkit.certificates.inputs import Options, Sample
from boundkit.certificates.prices import Bill
from boundkit.certificates.summary import summarise
from boundkit.certificates.twin import build_twin
from boundkit.theory.tails import anchored_bound, clopper_pearson


def summary_of(model, X, y):
    return summarise(model.fit(X, y), False, Options(), Sample("X", X, y))


def test_weights_of_settings_sum_to_at_most_one():
    cells = sum(math.exp(-prices.grid_price(j, step)) for step in prices.GRID_STEPS[:4] for j in range(-5000, 5000))
    assert 0.49 * prices.GRID_WEIGHT < cells <= prices.GRID_WEIGHT / 2
    decimals = {float(f"{digits}e{exponent}") for digits in range(1, 1000) for exponent in range(-12, 12)}
    assert (
        0.4 * prices.DECIMAL_WEIGHT < sum(math.exp(-prices.decimal_price(x)) for x in decimals) < prices.DECIMAL_WEIGHT
    )
    assert prices.USUAL_WEIGHT + prices.DECIMAL_WEIGHT + prices.GRID_WEIGHT <= 1
    vectors = product(range(-40, 41), repeat=2)
    assert 0.2 < sum(math.exp(-prices.integers_price(np.array(vector))) for vector in vectors) <= 1


@pytest.mark.parametrize("tolerance", [0, 1e-6, 1e-3, 0.1])
def test_rounded_settings_stay_within_their_tolerance(tolerance):
    for value in 10 ** np.random.default_rng(0).uniform(-8, 8, 50):
        assert abs(math.log(prices.cheapest_near(value, 0.3, tolerance)[1] / value)) <= tolerance + 1e-12


@pytest.mark.parametrize(
    "model",
    [SVC(gamma=0.3), SVC(kernel="linear"), SVC(kernel="poly"), SVC(kernel="poly", coef0=0.7), bk.HingeSVC(coef0=0.7)],
    ids=repr,
)
def test_the_carried_norm_is_that_of_the_least_interpolant(model, clouds):
    X, y = clouds(60, width=2)
    pipeline = make_pipeline(StandardScaler(), model)
    summary = summary_of(pipeline, X, y)
    twin = build_twin(summary, Bill(), 0.3, 50.0)
    assert np.abs(twin.stretch - 1).max() > 0.01
    carried = twin.carry(summary.anatomy.duels[0])
    grid = np.array(list(product(np.linspace(-8, 8, 25), repeat=2))) / (1 if model.kernel == "rbf" else 4)
    values = pipeline[-1].decision_function(grid * twin.stretch + twin.shift) - carried.intercept
    least = values @ np.linalg.pinv(twin.kernel.matrix(grid, grid), rcond=1e-12, hermitian=True) @ values
    assert carried.squared_norm == pytest.approx(least, rel=1e-4)


def test_the_twin_ignores_the_counted_rows(clouds):
    X, y = clouds(400)
    model = make_pipeline(StandardScaler(), SVC(gamma=0.25))
    first = build_twin(summary_of(model, X, y), Bill(), 0.7, 5.0)
    X[first.counted] *= 1.01
    second = build_twin(summary_of(model, X, y), Bill(), 0.7, 5.0)
    assert np.array_equal(first.features[first.design], second.features[first.design])


def test_normalised_margins_count_the_intercept(clouds):
    X, y = clouds(100)
    X += 5
    model = SVC(kernel="linear")
    summary = summary_of(model, X, y)
    margins = pac_bayes._margins(summary).by_intercept[-1]
    weights, rows = np.append(model.coef_, model.intercept_), np.column_stack([X, np.ones(100)])
    cosines = (2 * y - 1) * (rows @ weights) / np.linalg.norm(rows, axis=1) / np.linalg.norm(weights)
    assert np.sort(margins[:, 0]) == pytest.approx(np.sort(np.delete(cosines, summary.class_witnesses(Bill()))))


def test_the_cvar_form_is_never_the_tighter(clouds):
    X, y = clouds(300)
    certificate = bk.certify(SVC().fit(X, y), X, y)
    assert certificate.row("pac_bayes").value < certificate.row("pac_bayes_cvar").value < 1


def test_the_anchored_divergence_and_noise_are_those_of_explicit_gaussians(clouds):
    X, y = clouds(100, gap=2)
    summary, bill = summary_of(SVC(kernel="linear"), X, y), Bill()
    anatomy, twin = summary.anatomy, build_twin(summary, bill, 0.4, 1.0)
    (duel,) = anatomy.duels
    anchor = anchored._anchor(anatomy, duel, twin, anchored._reference_settings(summary, twin, bill), 1.0)
    rows = np.column_stack([X, np.full(100, math.sqrt((X[twin.design] ** 2).sum(axis=1).mean()))])
    f, r = (np.linalg.lstsq(rows, scores)[0] for scores in (duel.scores, anchor.scores))
    reference = SVC(kernel="linear").fit(X[twin.design], y[twin.design])
    assert anchor.scores == pytest.approx(reference.decision_function(X), abs=0.2)
    near = rows[twin.design[(duel.targets * anchor.scores)[twin.design] < anchored.NEAR_MARGIN]]
    for point, (damping, extra) in enumerate(anchored._GRID):
        prior, posterior = (np.eye(5) + tau * near.T @ near for tau in (damping, damping * extra))
        covariance = np.linalg.inv(posterior)
        assert anchor.noise[point] == pytest.approx(np.sqrt(np.einsum("ij,jk,ik->i", rows, covariance, rows)), rel=1e-4)
        steps = round(3 * (f @ prior @ r) / math.sqrt(r @ prior @ r) / 2)
        gap = 3 * f - 2 * steps * r / math.sqrt(r @ prior @ r)
        exact = (np.trace(prior @ covariance) - 5 - np.linalg.slogdet(prior @ covariance)[1] + gap @ prior @ gap) / 2
        expected = exact + math.log((steps + 20) * (steps + 21) / 20)
        assert anchored._divergences([anchor], point, np.array([3.0]), 100, False)[0] == pytest.approx(
            expected, rel=1e-5
        )


def test_the_joint_bound_covers_exactly_and_beats_the_union_bound():
    n, m, delta = 8, 6, 0.1
    bounds = np.array([[anchored_bound(k, n, j, m, delta) for j in range(m + 1)] for k in range(n + 1)])
    failures = [
        np.outer(stats.binom.pmf(range(n + 1), n, p), stats.binom.pmf(range(m + 1), m, q))[bounds < p + q].sum()
        for p, q in product(np.linspace(0, 1, 21), repeat=2)
    ]
    assert delta / 10 < max(failures) <= delta
    assert (
        anchored_bound(60, 600, 60, 1000, 0.05)
        < clopper_pearson(60, 600, 0.025) + clopper_pearson(60, 1000, 0.025) - 0.005
    )


@pytest.mark.parametrize("model", [SVC(kernel="linear"), NuSVC(kernel="linear", nu=0.3)], ids=repr)
def test_compression_covers_the_exact_margin_risk(model):
    """With x ~ N(1.5 y e1, I), the chance that y f(x) <= 1 is known exactly, and the bound is close above it."""
    slack = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        y = random.choice([-1, 1], 300)
        X = random.normal(size=(300, 3)) + 1.5 * y[:, None] * np.eye(3)[0]
        fitted = clone(model).fit(X, y)
        w, b = fitted.coef_[0], fitted.intercept_[0]
        risk = stats.norm.cdf((1 - 1.5 * w[0] - np.array([b, -b])) / np.linalg.norm(w)).mean()
        slack.append(bk.certify(fitted, X, y, n_settings=1).row("compression").value - risk)
    assert min(slack) > 0
    assert np.mean(slack) < 0.12


def test_compression_covers_the_exact_tube_risk(line):
    for seed in range(10):
        X, y = line(300, seed)
        model = NuSVR(kernel="linear", nu=0.2).fit(X, y)
        certificate = bk.certify(model, X, y, n_settings=1)
        residual = stats.norm(-model.intercept_[0], math.hypot(0.3, np.linalg.norm(model.coef_[0] - [1, 0, 0])))
        risk = residual.sf(certificate.threshold) + residual.cdf(-certificate.threshold)
        assert risk < certificate.risk < risk + 0.15


def compression_of(model, X, y):
    return compression.bound(summary_of(model, X, y), math.log(0.05)).value


def test_compression_is_the_same_however_far_apart_unrelated_clusters_lie(clouds):
    X, y = clouds(600, gap=5.0)
    side = np.arange(600) % 2 - 0.5
    near, *far = (
        compression_of(bk.HingeSVC(kernel="rbf", gamma=0.1), np.c_[X, distance * side], y)
        for distance in (100, 3e6, 3e7, 1e10)
    )
    assert far == [near] * 3


def test_compression_is_as_tight_whichever_engine_solves_a_linear_problem(monkeypatch, clouds):
    X, y = clouds(6000, width=100)
    by_coordinates = compression_of(bk.HingeSVC(1e-3, kernel="linear"), X + 5, y)
    monkeypatch.setattr("boundkit_solvers.dispatch._suits_coordinates", lambda problem, space: False)
    assert by_coordinates == pytest.approx(compression_of(bk.HingeSVC(1e-3, kernel="linear"), X + 5, y), rel=0.005)


def test_a_rare_feature_that_was_scaled_beforehand_gets_a_design_row(clouds):
    X, y = clouds(200)
    rare = summary_of(SVC(), X, y).shuffled()[-1]
    X = StandardScaler().fit_transform(np.column_stack([X, np.arange(200) == rare]))
    twin = build_twin(summary_of(SVC(), X, y), bill := Bill(n_settings=1), 0.5, 1.0)
    assert rare in twin.design
    assert rare not in twin.counted
    assert bill.nats > math.log(200)
