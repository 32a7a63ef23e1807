"""The strategies, used as a user would use them."""

import numpy as np
import pytest
from hypothesis import find, given, settings

import boundkit as bk
from boundkit.verify import strategies

quick = settings(max_examples=30, deadline=None, derandomize=True, database=None)


@quick
@given(strategies.samples())
def test_samples_have_both_classes(sample):
    X, y = sample
    assert len(X) == len(y) and min(np.sum(y == 1), np.sum(y == -1)) >= 2


@pytest.mark.parametrize(
    "quirk",
    [
        lambda X, y: len(np.unique(X[:, 0])) < len(np.unique(X, axis=0)),
        lambda X, y: len(np.unique(X, axis=0)) < len(X) / 2,
        lambda X, y: np.mean(y > 0) < 0.25,
        lambda X, y: np.linalg.matrix_rank(X) < min(X.shape),
    ],
    ids=["ties", "duplicates", "imbalance", "rank deficiency"],
)
def test_each_quirk_occurs(quirk):
    assert quirk(
        *find(
            strategies.samples(min_rows=20), lambda sample: quirk(*sample), settings=settings(quick, max_examples=300)
        )
    )


@quick
@given(strategies.regression_samples(quirks=["rank deficiency"]))
def test_a_quirk_can_be_demanded(sample):
    assert np.linalg.matrix_rank(sample.X) < sample.X.shape[1]


@quick
@given(strategies.losses(), strategies.levels())
def test_value_at_risk_is_at_most_its_conditional_form(losses, beta):
    assert bk.value_at_risk(losses, beta) <= bk.conditional_value_at_risk(losses, beta) <= losses.max()


@quick
@given(strategies.polynomial_losses())
def test_polynomial_losses_vanish_only_on_the_margin(loss):
    assert loss(1, 1) == 0 < loss(np.array([-1, 0, 2]), 1).min()


@quick
@given(strategies.distributions() | strategies.noisy_lines())
def test_distributions_draw_rows(distribution):
    X, y = distribution.sample(7)
    assert X.shape == (7, distribution.n_features) and np.isfinite(X).all() and y.shape == (7,)


@quick
@given(strategies.fitted_models())
def test_fitted_models_predict_by_their_scores(fitted):
    model, X, _ = fitted
    assert np.array_equal(model.predict(X) > 0, model.decision_function(X) > 0)


@quick
@given(strategies.runs())
def test_runs_have_an_exact_risk(run):
    assert 0 <= run.risk.low <= run.risk.high <= run.risk.low + 1e-11
    assert run.train_errors == np.sum(run.model.predict(run.X) != run.y)
