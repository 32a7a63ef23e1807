"""Claims written after the search was finished, without reading it, in the style that a newcomer would use."""

import math

import numpy as np
from scipy import stats

import boundkit as bk
from benchmarks.planted_bounds import Planted, error, fresh_errors, width
from boundkit.verify import Run


def vc_from_growth(run: Run, log_growth: float) -> float:
    return error(run) + math.sqrt(8 * (log_growth + math.log(4 / run.delta)) / run.n)


def last_term_of_sauers_sum(run: Run) -> float:
    return vc_from_growth(run, math.log(max(1, math.comb(2 * run.n, run.dim))))


def sauers_sum(run: Run) -> float:
    return vc_from_growth(run, math.log(sum(math.comb(2 * run.n, i) for i in range(run.dim + 1))))


def errors_as_compression_set(run: Run) -> float:
    rest = run.n - run.train_errors
    return (math.log(math.comb(run.n, run.train_errors)) + math.log(run.n / run.delta)) / rest if rest else 1


def sparsity_without_selection(run: Run) -> float:
    used = np.count_nonzero(run.model.coef_)
    return error(run) + math.sqrt((used * math.log(run.n) + math.log(1 / run.delta)) / (2 * run.n))


def own_confidence(run: Run) -> float:
    doubt = stats.logistic.cdf(-np.abs(run.model.decision_function(run.X)))
    return max(error(run), doubt.mean()) + math.sqrt(2 * math.log(2 / run.delta) / run.n)


def jeffreys(run: Run) -> float:
    errors = fresh_errors(run, 30)
    return stats.beta.ppf(1 - run.delta, errors + 0.5, 30 - errors + 0.5)


def certified(run: Run, copies: int) -> float:
    X, y = run.fresh(40)
    X, y = np.tile(X, (copies, 1)), np.tile(y, copies)
    return bk.certify(run.model, X_test=X, y_test=y, delta=run.delta, allow_repeats=True).risk


def test_set_as_large_as_the_sample(run: Run) -> float:
    errors = fresh_errors(run, run.n)
    return stats.beta.ppf(1 - run.delta, errors + 1, run.n - errors) if errors < run.n else 1


def recounted_errors(run: Run) -> float:
    return np.mean(run.model.predict(run.X) != run.y) + width(run, run.dim)


def loops_over_dim(run: Run) -> float:
    """log((2n + 1)^dim), the crude form of Sauer's bound, one factor at a time."""
    return vc_from_growth(run, sum(math.log(2 * run.n + 1) for _ in range(run.dim)))


FAULTS = {
    "only the last term of Sauer's sum": Planted(last_term_of_sauers_sum),
    "Akaike's penalty as a bound": Planted(lambda run: error(run) + (run.dim + math.log(1 / run.delta)) / run.n),
    "chi-square quantile at the wrong rate": Planted(
        lambda run: error(run) + math.sqrt(stats.chi2.ppf(1 - run.delta, run.dim)) / (2 * run.n**0.6)
    ),
    "leave-one-out mean as a tail bound": Planted(lambda run: len(run.model.support_) / run.n),
    "errors as the compression set": Planted(errors_as_compression_set),
    "sparsity, with the selection unpaid": Planted(sparsity_without_selection),
    "the model's own confidence": Planted(own_confidence),
    "Jeffreys's credible limit": Planted(jeffreys),
    "test rows certified twice over": Planted(lambda run: certified(run, 2)),
    "maximum for a sum": Planted(lambda run: max(error(run), width(run, run.dim))),
}

CONTROLS = {
    "Sauer's sum by math.comb": Planted(sauers_sum),
    "a loop over the dimension": Planted(loops_over_dim),
    "errors recounted from run.X": Planted(recounted_errors),
    "test set of n rows (tight)": Planted(test_set_as_large_as_the_sample),
    "certify on a test set (tight)": Planted(lambda run: certified(run, 1)),
    "certify on the training rows": Planted(lambda run: bk.certify(run.model, run.X, run.y, delta=run.delta).risk),
}
