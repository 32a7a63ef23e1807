import json
import pickle

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import boundkit as bk
from boundkit.planning.calibration import calibrated_error
from boundkit.planning.criteria import CRITERIA


def libsvm(degree):
    return make_pipeline(StandardScaler(), SVC(kernel="poly", degree=degree, coef0=1, tol=1e-5))


def test_finds_a_known_degree_and_floor(disc_plan):
    assert disc_plan.best_degree() == disc_plan.best_degree(60_000) == 2
    assert 1 not in disc_plan.forecast().tied
    far = disc_plan.forecast(10**6)
    assert far.low < 0.1 < far.high
    linear, quadratic, _ = disc_plan.curves
    assert linear.approximation_error > 0.2 > 0.02 > quadratic.approximation_error
    assert quadratic.floor + quadratic.information_error == pytest.approx(disc_plan.forecast().error)


@pytest.mark.parametrize("classes", [2, 3])
def test_measurements_agree_with_libsvm(disc, classes):
    X, y = disc(300, columns=3)
    y = y.astype(int) + (classes == 3) * (X[:, 2] > 0.5)
    X = X * [1, 100, 0.01] + 5
    plan = bk.plan_degree(X, y, max_degree=2, C=1)
    curve = plan._forecaster.curves[1]
    reference = []
    for split in curve.cells[240]:
        train, test = plan._study.design.rows(240, split)
        assert not set(train) & set(test)
        model = libsvm(2).fit(X[train], y[train])
        errors = 1 - model.score(X[train], y[train]), 1 - model.score(X[test], y[test])
        reference.append([*errors, len(model[-1].support_) / 240])
    ours = curve.train_error[-1], curve.validation_error[-1], curve.mean("kept")[-1]
    assert ours == pytest.approx(np.mean(reference, axis=0), abs=0.015)


def test_ties_prefer_the_lowest_degree_and_more_rows_keep_it():
    X, y = load_breast_cancer(return_X_y=True)
    plans = [bk.plan_degree(X, y, C=1, random_state=seed) for seed in range(3)]
    assert any(len(plan.forecast().tied) > 1 for plan in plans)
    for plan in plans:
        now, later = plan.forecast(), plan.forecast(5690)
        assert now.degree == min(now.tied) <= later.degree
        assert later.error <= now.error


def test_intervals_cover_across_pilots_and_beat_the_last_value():
    def draw(n, seed):
        generator = np.random.default_rng(seed)
        y = generator.random(n) < 0.5
        return generator.normal(size=(n, 6)) * (1 + y[:, None]), y

    truth = 1 - libsvm(2).fit(*draw(1500, 998)).score(*draw(10_000, 999))
    plans = [bk.plan_degree(*draw(150, seed), max_degree=2, C=1) for seed in range(20)]
    forecasts = [plan.forecast(1500, 2) for plan in plans]
    assert sum(f.low <= truth <= f.high for f in forecasts) >= 16
    miss = np.mean([abs(f.error - truth) for f in forecasts])
    assert miss < 0.7 * np.mean([abs(plan.curves[1].validation_error[-1] - truth) for plan in plans])


def test_far_forecasts_widen_and_say_so(disc_plan):
    near, far = disc_plan.forecast(2000), disc_plan.forecast(10**7)
    assert far.high - far.low > near.high - near.low
    assert not near.notes()
    assert "far extrapolation" in far.notes()[0]


def test_bands_are_the_forecasts(disc_plan):
    curve = disc_plan.curves[2]
    for place in (0, 7, -1):
        forecast = disc_plan.forecast(disc_plan.sizes[place], 3)
        band = curve.low[place], curve.forecast[place], curve.high[place]
        assert band == pytest.approx((forecast.low, forecast.error, forecast.high))


def test_sample_size_inverts_the_forecast(disc, disc_plan):
    plan = bk.plan_degree(*disc(300, columns=6), max_degree=2, C=1)
    size = plan.sample_size(plan.forecast(3000).error + 1e-12)
    assert (size.n, size.degree, size.high) == (3000, 2, None)
    assert size.low < 3000 < size.asymptotic_n < size.exact_n
    easy = disc_plan.sample_size(0.2)
    assert easy.low <= easy.n <= easy.high < 600


def test_a_target_below_the_noise_is_out_of_reach(disc_plan):
    size = disc_plan.sample_size(0.02)
    assert (size.n, size.low, size.high, size.degree) == (None,) * 4
    assert size.floor_low < 0.1 < size.floor_high
    assert "out of reach" in size.answer()
    assert disc_plan.cheapest(0.02).n is None


def test_prices_trade_labels_against_compute(disc, monkeypatch):
    plan = bk.plan_degree(*disc(300), max_degree=3, C=1)
    by_labels = plan.cheapest(0.2)
    assert by_labels.cost == by_labels.n == min(option.n for option in by_labels.options)
    for curve in plan._forecaster.curves:
        for size, splits in curve.cells.items():
            for cell in splits.values():
                cell["seconds"] = size * (1.0 if curve.candidate.degree == by_labels.degree else 0.001)
    by_compute = plan.cheapest(0.2, label_price=1, second_price=100)
    assert by_compute.degree != by_labels.degree
    assert by_compute.cost == pytest.approx(by_compute.n * 1.1)


def test_criteria_are_estimates_and_name_no_winner_while_vacuous(disc):
    plan = bk.plan_degree(*disc(600), max_degree=3, C=1)
    assert list(plan.criteria) == ["forecast", "vapnik", "compression"]
    before = plan.n_solves
    for name in ("vapnik", "cvar", "polynomial_loss"):
        assert plan.best_degree(criterion=name) is None
        assert plan.best_degree(10**14, name) in (2, 3)
    assert plan.best_degree(criterion="compression") in (2, 3)
    assert plan.n_solves > before
    assert not plan.failures
    for name in CRITERIA[1:]:
        curve = plan.criterion(name)
        assert curve.status is bk.Status.ESTIMATE
        assert min(min(values) for values in curve.values.values()) > 0.1  # no bound passes the label noise
        for takeover in curve.takeovers:
            assert plan.best_degree(takeover.n, name) == takeover.degree


def test_two_class_theorems_do_not_judge_three_classes(disc):
    X, y = disc(150)
    plan = bk.plan_degree(X, y + 2 * (X[:, 0] > 1), max_degree=2, C=1, criteria=["cvar"])
    assert plan.best_degree(10**12, "cvar") is plan.best_degree(10**12, "vapnik") is None
    assert "not applicable" in str(plan)
    assert plan.sample_size(0.5).exact_n is None


def test_selection_finds_columns_that_differ_in_spread(disc):
    plan = bk.plan_degree(*disc(300, columns=30), max_degree=2, C=1, n_components=[2, None])
    best = plan.forecast()
    assert (best.degree, best.n_components) == (2, 2)
    assert best.error < 0.2


@pytest.mark.parametrize("reduction", ["select", "pca"])
def test_reduction_inside_the_folds_learns_nothing_from_noise(reduction):
    X = np.random.default_rng(0).normal(size=(80, 1500))
    plan = bk.plan_degree(X, np.arange(80) % 2, max_degree=1, C=1, n_components=20, reduction=reduction)
    assert plan.curves[0].train_error[-1] < 0.35 < plan.curves[0].validation_error[-1]


def test_results_serialise(disc_plan):
    record = json.loads(json.dumps(disc_plan.to_dict(), allow_nan=False))
    assert (record["best_degree"], record["n_samples"], record["n_features"]) == (2, 600, 2)
    for result in (disc_plan.sample_size(0.15), disc_plan.sample_size(0), disc_plan.cheapest(0.15)):
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["status"] == "estimate"
        assert "%" in str(result)
    assert pickle.loads(pickle.dumps(disc_plan)).forecast(5000) == disc_plan.forecast(5000)


def test_calibration_is_not_misled_by_flipped_labels():
    generator = np.random.default_rng(0)
    margins = np.abs(generator.normal(size=5000)) * np.where(generator.random(5000) < 0.1, -1, 1)
    assert calibrated_error(margins, 5000) == pytest.approx(0.1, abs=0.012)
