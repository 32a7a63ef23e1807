"""Every exact risk is compared with the error rate on many fresh rows."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import boundkit as bk
from boundkit.verify import Scenario
from boundkit.verify.distributions import (
    Cells,
    CoinFlips,
    GaussianPair,
    HeavyTails,
    LabelNoise,
    NoisyLine,
    PolynomialBoundary,
    Stripes,
)
from boundkit.verify.learners import BestStump, CellVote, FixedRule, LeastSquares

ROWS = 100_000
SOURCES = [
    GaussianPair(3, 0.8, positive_share=0.3, spread=2.0, scale=5.0),
    HeavyTails(3, 1.0, positive_share=0.6, spread=0.5, tail_index=1.0),
    CoinFlips(3),
    LabelNoise(GaussianPair(3, 1.5), 0.2),
    Cells(25, 0.1, rare=0.7),
    PolynomialBoundary(2, degree=3, noise=0.1),
]


def assert_matches_fresh_rows(source, model):
    risk = source.risk(model)
    assert risk.high - risk.low < 1e-11
    assert 0.01 < risk.value < 0.99
    assert source.mistakes(model, *source.sample(ROWS, 1)) / ROWS == pytest.approx(risk.value, abs=0.007)


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: type(source).__name__)
@pytest.mark.parametrize("learner", [LeastSquares(), BestStump(), LogisticRegression(), bk.HingeSVC(kernel="linear")])
def test_exact_risk(source, learner):
    assert_matches_fresh_rows(source, learner.fit(*source.sample(30, 0)))


def test_exact_risk_of_any_model_on_finite_sources():
    for source in SOURCES[-2:]:
        assert_matches_fresh_rows(source, SVC(gamma=2).fit(*source.sample(30, 0)))
    stripes = Stripes(2, n_classes=4, noise=0.2)
    assert_matches_fresh_rows(stripes, SVC().fit(*stripes.sample(30, 0)))
    line = NoisyLine(2, noise=0.5, threshold=0.3)
    assert_matches_fresh_rows(line, LinearRegression().fit(*line.sample(6, 0)))


def test_cells_on_the_boundary_go_where_predict_sends_them():
    cells = Cells(20, noise=0.0, rare=0.5)
    model = SVC(kernel="linear").fit(np.eye(20)[[0, 2, 3, 5]], [1, 1, -1, -1])
    assert (model.decision_function(np.eye(20)) == 0).sum() == 16
    mass = np.array([0.275] * 2 + [0.025] * 18)
    assert cells.risk(model).value == pytest.approx(mass @ (model.predict(np.eye(20)) != np.tile([1, -1], 10)))


@pytest.mark.parametrize(("intercept", "risk"), [(1.0, 0.7), (0.0, 0.3), (-1.0, 0.3)])
def test_constant_rule(intercept, risk):
    source = GaussianPair(1, positive_share=0.3)
    assert source.risk(FixedRule([0.0], intercept).fit(*source.sample(20))).value == pytest.approx(risk)


def test_a_model_that_only_looks_linear_is_measured():
    class Reversed(LogisticRegression):
        def predict(self, X):
            return -super().predict(X)

    source = GaussianPair(2)
    X, y = source.sample(50)
    truth = 1 - source.risk(LogisticRegression().fit(X, y)).value
    risk = source.risk(Reversed().fit(X, y), 1)
    assert truth - 0.05 < risk.low < truth < risk.high < truth + 0.05


def test_counted_runs_spell_out_the_rows_that_they_counted():
    for contrary in (False, True):
        run = Scenario(Cells(40, 0.2), CellVote(contrary), 60).run(3)
        assert run.X.shape == (60, 40)
        assert run.train_errors == np.sum(run.model.predict(run.X) != run.y) > 0
        assert np.array_equal(CellVote(contrary).fit(run.X, run.y).coef_, run.model.coef_)
        assert np.count_nonzero(np.diff(run.y)) > 10


def test_best_stump_matches_brute_force():
    X, y = PolynomialBoundary(3, levels=5, noise=0.3).sample(40)
    errors = [np.sum(np.where(column > t, 1, -1) != s * y) for column in X.T for t in column for s in (1, -1)]
    assert np.sum(BestStump().fit(X, y).predict(X) != y) == min(errors)


@pytest.mark.parametrize(
    ("learner", "dim"),
    [(LeastSquares(), 4), (bk.HingeSVC(kernel="poly", degree=2), 10), (SVC(kernel="poly", degree=2, coef0=0), 7)],
)
def test_dim_counts_coefficients(learner, dim):
    assert Scenario(CoinFlips(3), learner, 20).run().dim == dim


def test_dim_is_refused_where_there_is_none():
    with pytest.raises(ValueError, match="neither linear nor polynomial"):
        _ = Scenario(CoinFlips(3), KNeighborsClassifier(), 20).run().dim


@pytest.mark.parametrize(
    "build",
    [
        lambda: GaussianPair(0),
        lambda: GaussianPair(separation=np.nan),
        lambda: Cells(noise=0.7),
        lambda: PolynomialBoundary(30),
        lambda: LabelNoise(NoisyLine()),
    ],
)
def test_bad_settings(build):
    with pytest.raises(ValueError, match=r"\w+=.*pass"):
        build()
