import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import boundkit as bk
from boundkit.planning.design import Design
from boundkit.planning.inputs import Data
from boundkit.theory.tails import clopper_pearson


def quick(X, y, **options):
    return bk.plan_degree(X, y, **{"max_degree": 2, "C": 1, **options})


def test_the_form_of_the_input_changes_nothing(disc):
    X, y = disc(100)
    expected = quick(X, y).forecast(1000).error
    for features, labels in [
        (pd.DataFrame(X), pd.Series(np.where(y, "yes", "no"), dtype="category")),
        (sparse.csr_array(X), y + 0.5),
        (np.column_stack([X, np.full(100, 0.1)]), y.tolist()),
        (X * [1e9, 1e-9], y[:, None].ravel()),
    ]:
        assert quick(features, labels).forecast(1000).error == pytest.approx(expected, abs=2e-3)


def test_rows_sorted_by_label_are_shuffled(disc):
    X, y = disc(300)
    assert quick(X[np.argsort(y)], np.sort(y)).forecast().error < 0.2


@pytest.mark.parametrize(
    ("rows", "columns", "positives"), [(10, 1, 5), (10, 3, 1), (200, 2, 2), (30, 500, 15)], ids=str
)
def test_tiny_lopsided_and_wide_samples(rows, columns, positives):
    X = np.random.default_rng(0).normal(size=(rows, columns))
    plan = bk.plan_degree(X, np.arange(rows) < positives, C=1, criteria=["cvar", "polynomial_loss"])
    for n in (1, rows, 10**9):
        forecast = plan.forecast(n)
        assert 0 <= forecast.low <= forecast.error <= forecast.high <= 1
    assert "degree" in str(plan)
    assert plan.sample_size(0.45).answer()


def test_separable_classes():
    y = np.arange(100) % 2
    plan = quick(np.column_stack([y, 1 - y]), y)
    assert plan.best_degree() == 1
    assert plan.forecast().error == 0
    assert plan.forecast().high >= clopper_pearson(0, 100, 0.05)
    assert plan.sample_size(0.05).n < 100


def test_no_signal_is_pointed_out():
    plan = quick(np.random.default_rng(0).normal(size=(300, 2)), np.arange(300) < 30)
    assert any("commonest class" in note for note in plan.notes())


@pytest.mark.parametrize(("columns", "top"), [(2, 7), (10, 4), (30, 3), (300, 3)])
def test_default_degrees_and_sizes_are_feasible(columns, top):
    X = np.random.default_rng(0).normal(size=(30_000, columns))
    design = Design.of(Data.of(X, X[:, 0] > 0), None, None, None, "select", 0)
    largest = design.candidates[-1]
    assert largest.degree == top
    assert f"up to {top}" in design.degree_reason
    size = design.affordable_sizes(largest)[-1]
    assert size <= 8000 or size * design.dimension(largest) <= 12e6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_degree": 0}, "max_degree=0"),
        ({"max_degree": 10**6}, "at most 20"),
        ({"C": []}, "empty"),
        ({"C": [1, -1]}, "C=-1"),
        ({"C": float("nan")}, "C=nan"),
        ({"n_components": 0}, "n_components=0"),
        ({"reduction": "svd"}, "reduction='svd'"),
        ({"criteria": "vapnick"}, "Did you mean 'vapnik'"),
        ({"delta": 1}, "delta=1"),
    ],
)
def test_bad_settings(disc, options, message):
    with pytest.raises(ValueError, match=message):
        quick(*disc(50), **options)


def test_bad_data(disc):
    X, y = disc(50)
    for features, labels, message in [
        (X[:5], y[:5], "n_samples=5"),
        (X, y[1:], "49 labels"),
        (X, np.ones(50), "one class"),
        (X, X[:, 0], "regression target"),
        (X, [None, *y[1:]], "1 missing"),
        (X * np.nan, y, "NaN"),
        (X * 0, y, "constant"),
        (X * 1e200, y, "overflows"),
        (sparse.csr_array((50, 10**7)), y, "TruncatedSVD"),
    ]:
        with pytest.raises(ValueError, match=message):
            quick(features, labels)


def test_bad_questions(disc_plan):
    for ask, message in [
        (lambda: disc_plan.forecast(0), "n=0"),
        (lambda: disc_plan.forecast(100, 9), "degree=9"),
        (lambda: disc_plan.sample_size(5), "0.05 for 5%"),
        (lambda: disc_plan.cheapest(0.2, label_price=-1), "label_price=-1"),
        (lambda: disc_plan.best_degree(criterion="aic"), "criterion='aic'"),
    ]:
        with pytest.raises(ValueError, match=message):
            ask()


@pytest.mark.parametrize("seed", range(3))
def test_pure_noise_promises_nothing(seed):
    rng = np.random.default_rng(seed)
    plan = bk.plan_degree(rng.normal(size=(100, 20)), rng.integers(2, size=100), max_degree=2)
    now, later = plan.forecast(), plan.forecast(1000)
    assert later.error == now.error and later.low < 0.5 < later.high
    assert plan.sample_size(0.3).n is None
    assert "no degree clearly beats chance" in plan.answer()


def test_a_rare_class_is_a_signal():
    X = np.random.default_rng(0).normal(size=(300, 3))
    assert bk.plan_degree(X[:, :2], X[:, 0] + 0.3 * X[:, 2] > 1.8, max_degree=1).has_signal


def test_no_errors_seen_is_no_promise_of_none():
    y = np.arange(100) % 2
    plan = bk.plan_degree(np.random.default_rng(0).normal(size=(100, 2)) + 20 * y[:, None], y, max_degree=1)
    assert "too small for these rows to confirm" in plan.sample_size(0.001).answer()
    assert "needs about" in plan.sample_size(0.1).answer()
