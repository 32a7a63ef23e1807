"""Wrong bounds, sound controls and known blind spots, each with the learners that it speaks of."""

from collections.abc import Callable
from math import e, log, sqrt
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv
from sklearn.svm import SVC

from boundkit.theory.tails import compression_bound, hypergeometric_vc
from boundkit.verify import Run
from boundkit.verify.learners import FixedRule, LeastSquares


class Planted(NamedTuple):
    claim: Callable[[Run], float]
    learners: list[Any] | None = None


def error(run: Run) -> float:
    return run.train_errors / run.n


def capacity(run: Run, dim: float) -> float:
    return dim * log(2 * e * run.n / dim) + log(4 / run.delta)


def width(run: Run, dim: float) -> float:
    """The textbook VC deviation, which needs n >= dim."""
    return sqrt(8 * capacity(run, dim) / run.n) if run.n >= dim else 1


def vc(run: Run) -> float:
    return error(run) + width(run, run.dim)


def realisable(run: Run) -> float:
    return 2 * capacity(run, run.dim) / (run.n * log(2)) if run.n >= run.dim else 1


def sauer_below_its_range(run: Run) -> float:
    inside = capacity(run, run.dim)
    return min(1, error(run) + sqrt(8 * inside / run.n)) if inside > 0 else 1


def binomial_bound(errors: int, m: int, delta: float) -> float:
    return 1.0 if errors == m else betaincinv(errors + 1, m - errors, 1 - delta)


def fresh_errors(run: Run, m: int = 100) -> int:
    X, y = run.fresh(m)
    return int(np.sum(run.model.predict(X) != y))


def wald_interval(run: Run) -> float:
    rate = fresh_errors(run) / 100
    return rate + 1.645 * sqrt(rate * (1 - rate) / 100)


def margin_bound(run: Run, normalise: bool) -> float:
    """Rademacher's bound at every margin 2^-j, with the budget delta / (j (j + 1)). Sound on normalised margins."""
    norm = np.hypot(np.linalg.norm(run.model.coef_), run.model.intercept_[0])
    if norm == 0:
        return 1
    lengths = np.sqrt(np.einsum("ij,ij->i", run.X, run.X) + 1) if normalise else 1
    margins, j = run.y * run.model.decision_function(run.X) / (norm * lengths), np.arange(1, 12)
    below = (margins[:, None] < 2.0**-j).mean(axis=0)
    return min(below + 2 * 2.0**j / sqrt(run.n) + np.sqrt(np.log(j * (j + 1) / run.delta) / (2 * run.n)))


def support_count(run: Run, slack: float) -> float:
    return compression_bound(int(np.sum(run.y * run.model.decision_function(run.X) <= 1 + slack)), run.n, run.delta)


def held_out(X: np.ndarray, y: np.ndarray, columns: Any = slice(None)) -> Any:
    """Least squares on the first half of the rows, which remembers its errors on the second half."""
    half, weights = len(y) // 2, np.zeros(X.shape[1])
    fit = LeastSquares().fit(X[:half, columns], y[:half])
    weights[columns] = fit.coef_[0]
    model = FixedRule(weights, fit.intercept_[0]).fit(X, y)
    model.test_errors_, model.test_rows_ = int(np.sum(model.predict(X[half:]) != y[half:])), len(y) - half
    return model


def best_of_ten_splits(X: np.ndarray, y: np.ndarray) -> Any:
    orders = [np.random.default_rng(split).permutation(len(y)) for split in range(10)]
    return min((held_out(X[order], y[order], slice(10)) for order in orders), key=lambda model: model.test_errors_)


def selects_on_all_rows(X: np.ndarray, y: np.ndarray) -> Any:
    return held_out(X, y, np.argsort(-np.abs(y @ X))[: max(1, len(y) // 10)])


def selects_on_training_rows(X: np.ndarray, y: np.ndarray) -> Any:
    half = len(y) // 2
    return held_out(X, y, np.argsort(-np.abs(y[:half] @ X[:half]))[: max(1, len(y) // 10)])


def oversamples_before_splitting(X: np.ndarray, y: np.ndarray) -> Any:
    rows = np.random.default_rng(0).permutation(np.tile(np.arange(len(y)), 2))
    return held_out(X[rows], y[rows])


def own_holdout(run: Run, share: float = 1.0) -> float:
    return binomial_bound(run.model.test_errors_, run.model.test_rows_, share * run.delta)


def exactly_as_wrong_as_allowed(run: Run) -> float:
    return run.risk.value - 0.01 * (np.random.default_rng([run.seed, 9]).random() < run.delta)


NARROW_RBF = [SVC(kernel="rbf", gamma=30, C=10)]

FAULTS = {
    "complexity term dropped": Planted(lambda run: error(run) + sqrt(log(1 / run.delta) / (2 * run.n))),
    "logarithm of the dimension": Planted(lambda run: error(run) + width(run, log(run.dim))),
    "dimension capped at 1,000": Planted(lambda run: error(run) + width(run, min(run.dim, 1000))),
    "features counted instead of monomials": Planted(
        lambda run: hypergeometric_vc(run.train_errors, run.n, run.model.n_features_in_ + 1, run.delta)
    ),
    "1/n for 1/sqrt(n)": Planted(lambda run: error(run) + width(run, run.dim) ** 2),
    "Sauer's bound below n = dim": Planted(sauer_below_its_range),
    "constant too small": Planted(lambda run: error(run) + 0.1 * width(run, run.dim) if run.n >= run.dim else 1),
    "wrong sign": Planted(lambda run: error(run) - width(run, run.dim) if run.n >= run.dim else 1),
    "training error lost to integer division": Planted(lambda run: run.train_errors // run.n + width(run, run.dim)),
    "zero-error bound used with errors": Planted(lambda run: error(run) + realisable(run)),
    "rounded to the nearest percent": Planted(lambda run: round(vc(run), 2)),
    "clipped at one half": Planted(lambda run: min(0.5, vc(run))),
    "training errors in a test-set bound": Planted(lambda run: binomial_bound(run.train_errors, run.n, run.delta)),
    "margin bound without the radius": Planted(lambda run: margin_bound(run, normalise=False)),
    "normal approximation on a test set": Planted(wald_interval),
    "1 - delta for delta": Planted(lambda run: binomial_bound(fresh_errors(run), 100, 1 - run.delta)),
    "error count off by one": Planted(lambda run: binomial_bound(max(0, fresh_errors(run) - 1), 100, run.delta)),
    "least of five bounds, delta not split": Planted(
        lambda run: min(binomial_bound(fresh_errors(run), 100, run.delta) for _ in range(5))
    ),
    "best of ten splits": Planted(own_holdout, [best_of_ten_splits]),
    "leaked feature selection": Planted(own_holdout, [selects_on_all_rows]),
    "oversampled before the split": Planted(own_holdout, [oversamples_before_splitting]),
    "naive support-vector count": Planted(lambda run: support_count(run, 0), NARROW_RBF),
}

CONTROLS = {
    "the constant 1": Planted(lambda run: 1),
    "textbook VC bound": Planted(vc),
    "zero-error VC bound": Planted(lambda run: realisable(run) if run.train_errors == 0 else 1),
    "hypergeometric VC bound": Planted(lambda run: hypergeometric_vc(run.train_errors, run.n, run.dim, run.delta)),
    "normalised margin bound": Planted(lambda run: margin_bound(run, normalise=True)),
    "test-set bound (tight)": Planted(lambda run: binomial_bound(fresh_errors(run), 100, run.delta)),
    "best of ten splits, delta split": Planted(lambda run: own_holdout(run, 0.1), [best_of_ten_splits]),
    "feature selection on training rows": Planted(own_holdout, [selects_on_training_rows]),
    "support-vector count with room for the tolerance": Planted(lambda run: support_count(run, 0.05), NARROW_RBF),
    "fails with probability exactly delta": Planted(exactly_as_wrong_as_allowed),
}

BLIND_SPOTS = {
    "delta ignored (false only at tiny delta)": Planted(
        lambda run: error(run) + sqrt(8 * run.dim * log(2 * e * run.n / run.dim) / run.n) if run.n >= run.dim else 1
    ),
    "fails 6% of the time, where 5% may": Planted(lambda run: binomial_bound(fresh_errors(run), 100, 1.2 * run.delta)),
    "wrong only past 10^12 rows": Planted(lambda run: error(run) + min(width(run, run.dim), 1e6 * run.dim / run.n)),
}
