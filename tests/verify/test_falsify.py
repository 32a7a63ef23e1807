import json
import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.svm import NuSVC

import boundkit as bk
from boundkit.verify import Scenario, Verdict, check_claim, check_coverage, falsify, pace
from boundkit.verify.distributions import CoinFlips, GaussianPair
from boundkit.verify.learners import FixedRule, LeastSquares
from boundkit.verify.verdicts import Tally


def hoeffding(run):
    return run.train_errors / run.n + math.sqrt(math.log(1 / run.delta) / (2 * run.n))


def vc(run):
    if run.n < run.dim:
        return 1
    capacity = run.dim * math.log(2 * math.e * run.n / run.dim) + math.log(4 / run.delta)
    return run.train_errors / run.n + math.sqrt(8 * capacity / run.n)


def fails_exactly_as_often_as_allowed(run):
    return run.risk.low + (-0.01 if np.random.default_rng([run.seed, 9]).random() < run.delta else 0)


def test_counterexample_is_small_and_replays():
    example = falsify(hoeffding)
    assert example.n <= 20 and example.dim <= 50
    assert example.p_value < 1e-3
    names = {}
    exec("from boundkit.verify import *; from boundkit import HingeSVC", names)
    for run in (example.replay(), eval(example.code, names)):
        assert hoeffding(run) == example.bound < run.risk.low
    assert json.loads(json.dumps(example.to_dict(), allow_nan=False)) == falsify(hoeffding).to_dict()
    assert "Refuted" in str(example)


@pytest.mark.parametrize("delta", [1e-9, 0.5])
def test_other_deltas(delta):
    assert falsify(hoeffding, delta).delta == delta


def test_true_claims_survive():
    assert check_claim(vc, budget=0.05).verdict == Verdict.NOT_REFUTED
    assert check_claim(lambda run: 1, budget=0.05).verdict == Verdict.VACUOUS
    assert all(falsify(fails_exactly_as_often_as_allowed, 0.2, seed, budget=0.02) is None for seed in range(4))


def test_claims_can_read_the_model_and_the_rows():
    def training_error(run):
        assert run.X.shape == (run.n, run.model.n_features_in_)
        assert run.train_errors == round(run.n * (1 - run.model.score(run.X, run.y)))
        assert np.array_equal(run.model.decision_function(run.X) > 0, run.model.predict(run.X) == 1)
        return 1

    assert falsify(training_error, budget=0.1) is None


def test_a_claim_about_support_vectors_meets_only_models_that_have_them():
    example = falsify(lambda run: 0.5 * len(run.model.support_) / run.n)
    assert isinstance(example.replay().model, bk.HingeSVC)


def test_own_learners_may_refuse_some_samples():
    assert isinstance(falsify(hoeffding, learners=[NuSVC(kernel="linear", max_iter=10**5)]).replay().model, NuSVC)


@pytest.fixture
def clock(monkeypatch):
    """A CPU clock that moves only when a claim says so."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(pace, "time", SimpleNamespace(thread_time=lambda: clock.now))
    return clock


@pytest.mark.parametrize(
    "cost",
    [
        lambda run: 1e-7 * run.dim**2 * (run.n > run.dim),
        lambda run: 1e-7 * run.dim**2 * (run.n < run.dim),
        lambda run: 1e-6 * run.train_errors,
    ],
    ids=["dim if tall", "dim if wide", "errors"],
)
def test_a_claim_is_kept_from_sizes_at_which_it_would_hang(clock, cost):
    def costly(run):
        assert cost(run) < 1
        clock.now += cost(run)
        return vc(run)

    report = check_claim(costly, budget=0.1)
    assert report.verdict == Verdict.NOT_REFUTED and report.trials > 200
    assert "slow at large sizes" in report.notes()[0]


@pytest.mark.parametrize(("claim", "verdict"), [(vc, "not refuted"), (hoeffding, "refuted")])
def test_a_claim_that_is_always_slow_gets_fewer_runs(clock, claim, verdict):
    def slow(run):
        clock.now += 0.05
        return claim(run)

    report = check_claim(slow)
    assert report.verdict == verdict and clock.now < 17
    assert any("used up its time" in note for note in report.notes()) == (verdict == "not refuted")


def test_one_pause_changes_nothing(clock):
    def pauses_once(run):
        if run.n > 10**6 and not clock.now:
            clock.now += 1
        return vc(run)

    assert check_claim(pauses_once, budget=0.02) == check_claim(vc, budget=0.02)
    assert clock.now == 1


def test_max_n():
    assert falsify(lambda run: 0 if run.n > 50 else 1, max_n=50, budget=0.05) is None


@pytest.mark.parametrize(
    ("claim", "error", "text"),
    [
        (lambda run: 1 / 0, ZeroDivisionError, r"run = Scenario\("),
        (lambda run: math.nan if run.n > 1000 else 1, ValueError, "NaN"),
        (lambda run: (-1) ** 0.5, ValueError, "complex"),
        (lambda run: None, TypeError, "not a number"),
        (lambda run: run.n > 3, TypeError, "not a number"),
        (lambda run: run.errors, AttributeError, "errors"),
        (lambda run: run.model.typo_, AttributeError, "typo_"),
        (0.5, TypeError, "not a function"),
    ],
)
def test_a_broken_claim_is_an_error(claim, error, text):
    with pytest.raises(error, match=text):
        falsify(claim, budget=0.03)


def test_a_claim_that_is_broken_here_and_wrong_there_is_refuted():
    assert falsify(lambda run: math.sqrt(run.n - run.dim) * 1e-9) is not None


def test_p_value_is_the_binomial_tail():
    assert Tally(0.05, trials=200, failures=21).p_value == pytest.approx(binom.sf(20, 200, 0.05))
    assert Tally(0.0, trials=200, failures=1).p_value == 0


def test_coverage_verdicts():
    assert check_coverage(hoeffding, CoinFlips(30), LeastSquares(), n=40, trials=20).refuted
    sound = check_coverage(hoeffding, GaussianPair(1), FixedRule(), n=50)
    assert sound.verdict == "not refuted"
    assert sound.slack == pytest.approx(math.sqrt(math.log(20) / 100), abs=0.03)
    vacuous = check_coverage(vc, trials=5)
    assert vacuous.verdict == "vacuous" and "nothing was tested" in str(vacuous)


def test_coverage_accepts_failures_at_the_allowed_rate():
    result = check_coverage(fails_exactly_as_often_as_allowed, CoinFlips(1), LeastSquares(), n=20, trials=600)
    assert result.failures > 15 and not result.refuted


def test_a_test_set_is_fresh_and_repeatable():
    scenario = Scenario(GaussianPair(2), LeastSquares(), 10)
    run = scenario.run(5)
    first = run.fresh(10)[0]
    assert not np.isin(first, run.X).any() and not np.isin(first, run.fresh(10)[0]).any()
    assert np.array_equal(first, scenario.run(5).fresh(10)[0])
