"""How tight certificates are and, with --timing, how long they take.

python -m benchmarks.certificates [--seeds 1 2 3 4 5] [--sets wdbc ring]
python -m benchmarks.certificates --timing [--scale 0.05]
"""

import argparse
import math
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtr
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import boundkit as bk
from benchmarks.data import Array, keel
from boundkit.theory.pac_bayes import INTERCEPT_SCALES, SHIFTS, pac_bayes_bound
from boundkit.theory.tails import clopper_pearson, hypergeometric_vc

SETS = ("wisconsin", "wdbc", "pima", "spambase", "ring", "twonorm", "banana", "phoneme", "magic")
COLUMNS = ("test error", "classic PAC-Bayes", "training rows", "scaler + SVC()", "unlabelled rows", "70/30 holdout")
DELTA = 0.05


def draw(name: str, seed: int) -> tuple[Array, Array, Array, Array, Array]:
    """Raw and standardised training rows with their labels, then standardised test rows with theirs."""
    X, y = keel(name)
    order = np.random.default_rng(seed).permutation(len(y))
    scaling, n = min(300, len(y) // 10), min(2000, math.floor(0.6 * len(y)))
    scaler = StandardScaler().fit(X[order[:scaling]])
    train, test = order[scaling : scaling + n], order[scaling + n :][:3000]
    return X[train], scaler.transform(X[train]), y[train], scaler.transform(X[test]), y[test]


def classic_pac_bayes(model: SVC, X: Array, y: Array) -> float:
    """Langford and Shawe-Taylor's bound, doubled for the deployed classifier, with nothing paid for settings."""
    scores, intercept = model.decision_function(X), model.intercept_[0]
    squared_norm, scales = model.dual_coef_[0] @ (scores[model.support_] - intercept), np.geomspace(1, 300, 60)
    share = DELTA / (len(SHIFTS) * len(INTERCEPT_SCALES))

    def least(constant: float) -> float:
        margins = y * scores / math.sqrt((squared_norm + intercept**2 / constant) * (1 + constant))
        return pac_bayes_bound(ndtr(-scales[:, None] * margins).mean(axis=1), scales**2 / 2, len(y), share).min()

    return min(1.0, *map(least, INTERCEPT_SCALES))


def accuracy(name: str, seed: int) -> list[float]:
    raw, X, y, X_test, y_test = draw(name, seed)
    model, cut = SVC(gamma=1 / X.shape[1]).fit(X, y), int(0.7 * len(y))
    part = SVC(gamma=1 / X.shape[1]).fit(X[:cut], y[:cut])
    return [
        1 - model.score(X_test, y_test),
        classic_pac_bayes(model, X, y),
        bk.certify(model, X, y).risk,
        bk.certify(make_pipeline(StandardScaler(), SVC()).fit(raw, y), raw, y).risk,
        bk.certify(model, X, y, X_unlabeled=X_test).risk,
        clopper_pearson(int((part.predict(X[cut:]) != y[cut:]).sum()), len(y) - cut, DELTA),
    ]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def report_accuracy(names: list[str], seeds: list[int]) -> None:
    print_header("set", *COLUMNS)
    runs = []
    for name in names:
        runs.append([accuracy(name, seed) for seed in seeds])
        print_row(name, *(f"{100 * value:.1f}" for value in np.mean(runs[-1], axis=0)))
    print_row("mean", *(f"{100 * value:.1f}" for value in np.mean(runs, axis=(0, 1))))
    print_row("worst run", *(f"{100 * value:.1f}" for value in np.max(runs, axis=(0, 1))))


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def two_clouds(n: int, separation: float) -> tuple[Array, Array]:
    random = np.random.default_rng(0)
    y = random.choice([-1.0, 1.0], n)
    return random.normal(size=(n, 20)) + separation * y[:, None] / math.sqrt(20), y


def report_timing(scale: float) -> None:
    magic = draw("magic", 1)
    cases = [
        ("SVC, magic (first call)", SVC(gamma=0.1), magic[1:3], "2 s"),
        ("SVC, magic", SVC(gamma=0.1), magic[1:3], "2 s"),
        ("scaler + SVC, spambase", make_pipeline(StandardScaler(), SVC()), draw("spambase", 1)[:3:2], "2 s"),
        ("SVC, overlapping clouds", SVC(), two_clouds(20_000, 1.0), "5 fits, 2 GB"),
        ("SVC, distant clouds", SVC(), two_clouds(20_000, 2.0), "5 fits, 2 GB"),
        ("scaler + SVC, clouds", make_pipeline(StandardScaler(), SVC()), two_clouds(20_000, 1.0), "5 fits, 2 GB"),
        ("LinearSVC", LinearSVC(), two_clouds(10**6, 1.0), "60 s"),
        ("LogisticRegression", LogisticRegression(), two_clouds(10**6, 1.0), "60 s"),
    ]
    print_header("model", "rows", "fit (s)", "certify (s)", "ratio", "peak (MB)", "bound (%)", "target")
    for title, model, (X, y), target in cases:
        X, y = X[: int(scale * len(y))], y[: int(scale * len(y))]
        fitting = timed(model.fit, X, y)[1]
        certificate, seconds = timed(bk.certify, model, X, y)
        tracemalloc.start()  # in a second run, as tracing slows the first
        bk.certify(model, X, y)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        figures = (f"{fitting:.2f}", f"{seconds:.2f}", f"{seconds / fitting:.1f}", f"{peak:.0f}")
        print_row(title, f"{len(y):,}", *figures, f"{100 * certificate.risk:.1f}", target)
    print()
    print_header("hypergeometric bound: errors, rows, dimension", "time (ms)", "target")
    for counts in ((200, 2000, 21), (750, 7500, 56), (0, 221, 3003), (10**5, 10**6, 21), (10**4, 10**6, 10**5)):
        print_row(counts, f"{1000 * timed(hypergeometric_vc, *counts, DELTA)[1]:.2f}", "5 ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sets", nargs="+", default=list(SETS), choices=SETS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument("--timing", action="store_true")
    parser.add_argument("--scale", type=float, default=1.0, help="share of the rows to time")
    options = parser.parse_args()
    if options.timing:
        report_timing(options.scale)
    else:
        report_accuracy(options.sets, options.seeds)


if __name__ == "__main__":
    main()
