"""DegreeSearchCV against scikit-learn's grid searches on the same grid, and the default plan on 100,000 x 10.

Times are wall-clock on one thread, refit included. Each peer runs in a process that is ended at the time limit.
"""

import argparse
import multiprocessing
import resource
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import boundkit as bk
from benchmarks.planning_sets import SEARCH_DESIGN, SEARCH_UNSEEN
from boundkit.planning.design import DEFAULT_C

SETS = SEARCH_DESIGN | SEARCH_UNSEEN


def timed_search(method: str, name: str, rows: int) -> tuple[float, float]:
    """Seconds to fit, and the test error."""
    task = SETS[name]
    X, y = task.load()
    order = np.random.default_rng(0).permutation(len(y))
    train, test = order[:rows], order[rows:]
    svc = make_pipeline(StandardScaler(), SVC(kernel="poly", coef0=1))
    grid = {"svc__degree": range(1, task.max_degree + 1), "svc__C": DEFAULT_C}
    search = {
        "ours": bk.DegreeSearchCV(task.max_degree),
        "grid": GridSearchCV(svc, grid),
        "halving": HalvingGridSearchCV(svc, grid, random_state=0),
    }[method]
    if method == "ours":
        search.fit(X[train[:1000]], y[train[:1000]])  # loads the compiled solver
    start = time.perf_counter()
    search.fit(X[train], y[train])
    return time.perf_counter() - start, 1 - search.score(X[test], y[test])


def timed_plan(rows: int) -> tuple[float, float]:
    """Seconds, imports included, and the peak memory of the process in GB. Columns are skewed and classes overlap."""
    generator = np.random.default_rng(0)
    Z = generator.normal(size=(rows, 10))
    y = Z[:, 0] + Z[:, 1] * Z[:, 2] + 0.5 * generator.normal(size=rows) > 0
    start = time.perf_counter()
    bk.plan_degree(np.exp(Z / 3), y, progress=False)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # kB on Linux


def on_one_thread(function: Callable[..., tuple[float, float]], *arguments: Any) -> tuple[float, float]:
    with threadpool_limits(1):
        return function(*arguments)


def within(limit: float | None, *call: Any) -> tuple[float, float] | None:
    """The call's result from a fresh process, or None at the limit."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(time.time)  # waits until the process has started
        try:
            return pool.apply_async(on_one_thread, call).get(limit)
        except multiprocessing.TimeoutError:
            return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS), help=f"any of {', '.join(SETS)}")
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--limit", type=float, default=20, help="seconds for each peer on each set")
    parser.add_argument("--plan-rows", type=int, default=100_000, help="0 skips the plan")
    options = parser.parse_args()

    print(
        "| set | ours, s | GridSearchCV, s | ratio | HalvingGridSearchCV, s | ratio | test error: ours, grid, halving |"
    )
    print(f"|---{'|--:' * 6}|")
    excess = []
    for name in options.sets:
        ours = within(None, timed_search, "ours", name, options.rows)
        assert ours is not None
        peers = [within(options.limit, timed_search, method, name, options.rows) for method in ("grid", "halving")]
        times = [
            f"{peer[0]:.2f} | {peer[0] / ours[0]:.1f}"
            if peer
            else f">{options.limit:g} | >{options.limit / ours[0]:.0f}"
            for peer in peers
        ]
        errors = ", ".join(f"{run[1]:.2%}" if run else "-" for run in (ours, *peers))
        print(f"| {name} | {ours[0]:.3f} | {' | '.join(times)} | {errors} |", flush=True)
        excess += [ours[1] - peers[0][1]] if peers[0] else []
    if excess:
        print(
            f"\nMean test error above GridSearchCV ({len(excess)} sets finished): {100 * np.mean(excess):+.2f} points"
        )
    if options.plan_rows and (plan := within(None, timed_plan, options.plan_rows)):
        print(f"\nDefault plan on {options.plan_rows:,} x 10: {plan[0]:.1f} s, peak memory {plan[1]:.2f} GB")


if __name__ == "__main__":
    main()
