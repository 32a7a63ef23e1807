"""Accuracy of the forecast at a multiple of the pilot's size, against simpler rules on the same pilot.

The truth is a model trained on that many rows outside the pilot, and tested on the rest.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from sklearn.model_selection import learning_curve
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import boundkit as bk
from benchmarks.data import Array
from benchmarks.planning_sets import DESIGN, UNSEEN, Task

RULES = ("forecast", "last value", "power law", "fixed share")


def svm(C: float, degree: int) -> Pipeline:
    return make_pipeline(StandardScaler(), bk.HingeSVC(C, degree=degree, tol=1e-3))


def simpler_rules(model: Pipeline, X: Array, y: Array, n: int) -> tuple[float, float, float]:
    """Three forecasts from scikit-learn's learning curve, with five folds and four evenly spaced sizes."""
    sizes, *scores = learning_curve(model, X, y, train_sizes=[0.25, 0.5, 0.75, 1.0], cv=5)
    train, validation = 1 - np.nanmean(scores, axis=2)  # a subset that holds one class has no score
    # a + b n^-c by least squares, with a, b >= 0 and c in [0.05, 2].
    fits = [(*nnls(np.column_stack([np.ones(4), sizes**-c]), validation), c) for c in np.linspace(0.05, 2, 40)]
    (a, b), _, c = min(fits, key=lambda fit: fit[1])
    fixed_share = validation[-1] - 0.6 * (validation[-1] - train[-1]) * (1 - (sizes[-1] / n) ** 0.75)
    return validation[-1], a + b * n**-c, fixed_share


def trials(task: Task, pilot: int, factor: int, C: float, seeds: int) -> Iterator[dict[str, float]]:
    X, y = task.load()
    n = factor * pilot
    if len(y) < pilot + n + 500:
        return
    for seed in range(seeds):
        order = np.random.default_rng(seed).permutation(len(y))
        seen, train, test = order[:pilot], order[pilot : pilot + n], order[pilot + n :]
        plan = bk.plan_degree(X[seen], y[seen], task.max_degree, C, random_state=seed)
        truths = {k: 1 - svm(C, k).fit(X[train], y[train]).score(X[test], y[test]) for k in plan.degrees}
        for degree, truth in truths.items():
            forecast = plan.forecast(n, degree)
            guesses = forecast.error, *simpler_rules(svm(C, degree), X[seen], y[seen], n)
            yield {
                **{rule: abs(guess - truth) for rule, guess in zip(RULES, guesses, strict=True)},
                "coverage": forecast.low <= truth <= forecast.high,
                "regret": truths[plan.best_degree(n)] - min(truths.values()),
            }


def row(name: str, results: pd.DataFrame) -> str:
    mean = 100 * results.mean()
    ratio = mean["forecast"] / min(mean["last value"], mean["power law"])
    errors = " | ".join(f"{mean[rule]:.2f}" for rule in RULES)
    return f"| {name} | {errors} | {ratio:.2f} | {mean['coverage']:.0f}% | {mean['regret']:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=["design", "unseen"], help="design, unseen or both")
    parser.add_argument("--pilot", type=int, default=350)
    parser.add_argument("--factor", type=int, default=10)
    parser.add_argument("--C", type=float, default=1.0)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()

    print(f"| set | {' | '.join(RULES)} | ratio | coverage | regret |\n|---{'|--:' * 7}|")
    groups = []
    for group in options.groups:
        sets = []
        for name, task in {"design": DESIGN, "unseen": UNSEEN}[group].items():
            results = pd.DataFrame(trials(task, options.pilot, options.factor, options.C, options.seeds))
            if len(results):
                sets.append(results)
                print(row(name, results), flush=True)
        groups.append(pd.concat(sets))
        print(row(f"**{group}**", groups[-1]))
    print(row("**all**", pd.concat(groups)))


if __name__ == "__main__":
    main()
