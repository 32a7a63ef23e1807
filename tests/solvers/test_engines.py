import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVR, LinearSVC
from threadpoolctl import threadpool_info, threadpool_limits

from boundkit_solvers import (
    Kernel,
    SolverStatus,
    TooLargeError,
    cached_gram,
    classification,
    nu_classification,
    nu_regression,
    solve,
    tube_regression,
)
from boundkit_solvers.factor import factor_gram
from boundkit_solvers.newton import solve_newton
from boundkit_solvers.smo import Smo
from boundkit_solvers.space import Space


def sample(n, d, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d))
    target = X[:, 0] + X[:, -1] ** 2 - 1 + random.normal(size=n) / 2
    return X, np.where(target > np.median(target), 1.0, -1.0), target


def reference_gram(kernel, X):
    return pairwise_kernels(
        X, metric=kernel.kind, filter_params=True, degree=kernel.degree, gamma=kernel.gamma, coef0=kernel.coef0
    )


def independent_gap(problem, solution, gram):
    """Primal minus dual by their definitions, after checking that the multipliers are feasible."""
    signed = problem.sign * solution.multipliers
    assert (solution.multipliers >= 0).all() and (solution.multipliers <= problem.weight).all()
    for group, total in enumerate(problem.totals):
        assert signed[problem.group == group].sum() == pytest.approx(total, abs=1e-10 * problem.weight.sum())
    coefficients = signed.reshape(-1, problem.n_points).sum(axis=0)
    dual = signed @ problem.target - coefficients @ gram @ coefficients / 2
    scores = np.resize(solution.scores, problem.n_rows) + (
        solution.offsets[problem.group] if len(problem.totals) else 0
    )
    hinge = problem.weight @ np.maximum(problem.sign * (problem.target - scores), 0)
    primal = solution.norm**2 / 2 + problem.totals @ solution.offsets + hinge
    assert solution.scores == pytest.approx(gram @ coefficients, abs=1e-3 * np.abs(solution.scores).max())
    return (primal - dual) / abs(primal)


FORMS = {
    "c": lambda y, target, weight: classification(y, weight),
    "no intercept": lambda y, target, weight: classification(y, weight, intercept=False),
    "nu": lambda y, target, weight: nu_classification(y, weight, 0.7),
    "tube": lambda y, target, weight: tube_regression(target, weight, 0.3),
    "nu tube": lambda y, target, weight: nu_regression(target, weight, 0.4),
}
KERNELS = [Kernel("linear"), Kernel("poly", 2, 0.3, 1), Kernel("poly", 3, 0.3, 0), Kernel("rbf", gamma=0.3)]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("n", [90, 1200])
def test_reported_gap_is_the_true_gap(form, kernel, n):
    X, y, target = sample(n, 4)
    X[-20:], y[-20:], target[-20:] = X[:20], y[:20], target[:20]
    problem = FORMS[form](y, target, np.random.default_rng(1).uniform(0.8, 1.2, n))
    solution = solve(problem, X, kernel)
    if solution.status is SolverStatus.DEGENERATE:
        assert form == "nu" and solution.norm < 1e-6
    else:
        assert solution.converged and solution.relative_gap <= 1e-6
        assert independent_gap(problem, solution, reference_gram(kernel, X)) == pytest.approx(
            solution.relative_gap, abs=1e-9
        )


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kernel", [Kernel("poly", 4, 0.05, 1), Kernel("rbf", gamma=0.1)], ids=str)
def test_compiled_kernel_tiles_give_the_true_gap(form, kernel):
    X, y, target = sample(4100, 12)
    problem = FORMS[form](y, target, 1.0)
    solution = solve(problem, X, kernel)
    assert solution.engine == "smo" and solution.converged
    assert independent_gap(problem, solution, reference_gram(kernel, X)) == pytest.approx(
        solution.relative_gap, abs=1e-9
    )


@pytest.mark.parametrize("form", ["c", "tube"])
@pytest.mark.parametrize("C", [1e-5, 0.1])
@pytest.mark.parametrize("sweeps", [1e-9, 40])
def test_small_c_starts_from_coordinate_descent_and_falls_back_to_newton(monkeypatch, form, C, sweeps):
    monkeypatch.setattr("boundkit_solvers.coordinate._DENSE_SWEEPS", sweeps)
    X, y, target = sample(4500, 15)
    kernel, problem = Kernel("poly", 2, 0.07, 1), FORMS[form](y, target, C)
    solution = solve(problem, X, kernel)
    assert solution.engine == ("smo" if sweeps > 1 else "newton") and solution.converged
    assert solution.objective == pytest.approx(solve_newton(problem, kernel.explicit(X), 1e-9).objective, rel=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_scores_keep_no_rounding_from_the_large_coefficients_of_a_start(seed):
    X, _, target = sample(30, 20, seed)
    X[:2] *= 40
    kernel = Kernel("poly", 4, 0.05, 1)
    space = Space(X, kernel)
    solution = Smo(nu_regression(target, 1.0, 0.5), space.working_gram, space.diagonal).run(1e-9, 1e8)
    gram, lengths = reference_gram(kernel, X), np.sqrt(space.diagonal)
    error = np.abs(solution.scores - gram @ solution.coefficients)
    assert (error <= 1e-14 * lengths * (np.abs(solution.coefficients) @ lengths)).all()


@pytest.mark.parametrize("kernel", [Kernel("rbf", gamma=1e-7), Kernel("poly", 5, 1e-7, 1)], ids=str)
def test_a_nearly_constant_kernel_is_not_lost_in_single_precision(kernel):
    X, y, _ = sample(1000, 30)
    space = Space(X, kernel)
    assert Smo(classification(y, 1e6), space.working_gram, space.diagonal).run(1e-6, 3e7).converged


def test_newton_steps_finish_what_pair_steps_only_creep_towards(monkeypatch):
    X, y, _ = sample(1500, 3)
    problem, gram, ones = classification(y, 1000.0), Space(X, Kernel("rbf", gamma=0.5)).gram, np.ones(1500)
    assert Smo(problem, gram, ones).run(1e-9, 5e7).converged
    monkeypatch.setattr("boundkit_solvers.smo._LARGEST_FACE", 0)
    assert not Smo(problem, gram, ones).run(1e-9, 5e7).converged


@pytest.mark.parametrize("form", ["c", "nu", "tube", "nu tube"])
def test_the_two_engines_agree_through_sampling_and_screening(form):
    X, y, target = sample(6000, 3)
    space, problem = Space(X, Kernel("poly", 2, 0.3, 1)), FORMS[form](y, target, 0.05)
    newton = solve_newton(problem, space.explicit, 1e-6)
    smo = Smo(problem, space.gram, space.diagonal).run(1e-6, np.inf)
    assert newton.objective == pytest.approx(smo.objective, rel=1e-6)
    assert np.count_nonzero((newton.multipliers > 0) != (smo.multipliers > 0)) <= 10


def test_other_forms_agree_with_scikit_learn():
    X, y, target = sample(200, 3)
    tube = solve(tube_regression(target, 2.0, 0.2), X, Kernel("rbf", gamma=0.5))
    assert tube.scores + tube.offsets == pytest.approx(
        SVR(C=2, epsilon=0.2, gamma=0.5, tol=1e-9).fit(X, target).predict(X), abs=1e-3
    )
    plain = LinearSVC(loss="hinge", fit_intercept=False, tol=1e-10, max_iter=10**6).fit(X, y)
    assert solve(classification(y, 1.0, intercept=False), X, Kernel()).weights == pytest.approx(
        plain.coef_[0], abs=1e-6
    )


def test_a_stopped_solve_says_so_and_resumes():
    X, y, _ = sample(1500, 4)
    smo = Smo(classification(y, 100.0), Space(X, Kernel("rbf", gamma=0.3)).gram, np.ones(1500))
    stopped = smo.run(1e-6, 1)
    assert (
        stopped.status is SolverStatus.STEP_LIMIT and stopped.relative_gap > 1e-3 and "lower C" in stopped.status.remedy
    )
    assert stopped.objective - stopped.duality_gap <= smo.run(1e-6, np.inf).objective < stopped.objective


def test_a_constant_optimum_with_thousands_of_rows_on_the_margin():
    X = np.random.default_rng(0).normal(size=(20_000, 3))
    y = np.where(np.arange(20_000) % 10 == 0, 1.0, -1.0)
    solution = solve(classification(y, 1.0), X, Kernel())
    assert solution.converged and solution.objective == pytest.approx(2 * 2000, rel=1e-6)
    assert solve(nu_classification(y, 1.0, 0.1), X, Kernel()).status is SolverStatus.DEGENERATE


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans(), st.integers(1, 3)), min_size=1, max_size=8))
def test_offset_range_is_the_set_of_minimisers(rows):
    scores, positive, weight = np.array([*rows, (0, True, 1), (0, False, 1)], dtype=float).T
    y = 2 * positive - 1
    grid = np.arange(-6.0, 7)
    losses = np.maximum(1 - y * (scores + grid[:, None]), 0) @ weight
    best = grid[losses == losses.min()]
    problem = classification(y, weight)
    assert np.ravel(problem.offset_range(scores)).tolist() == [best.min(), best.max()]
    assert np.ravel(problem.offset_range(scores, 0.5)).tolist() == [best.min() - 0.5, best.max() + 0.5]
    assert problem.worst_case(scores)[0] == pytest.approx(losses.min(), rel=1e-14)


@pytest.mark.parametrize("degree", range(1, 6))
@pytest.mark.parametrize("coef0", [0, 0.7])
def test_polynomial_features_reproduce_the_kernel(degree, coef0):
    X, y, _ = sample(30, 3)
    kernel = Kernel("poly", degree, 0.4, coef0)
    features, implicit = kernel.features(X), kernel.explicit(X)
    assert features @ features.T + coef0**degree == pytest.approx(reference_gram(kernel, X))
    assert implicit.combine(y) == pytest.approx(y @ features)
    assert implicit.scores(features[0]) == pytest.approx(features @ features[0])


def test_factor_reproduces_a_gram_matrix_of_low_rank():
    X, _, _ = sample(700, 2)
    space = Space(X, Kernel("rbf", gamma=0.5))
    factor = factor_gram(space.gram, space.diagonal, 1e-12, 700)
    assert factor.features.shape[1] < 300 and factor_gram(space.gram, space.diagonal, 1e-12, 50) is None
    assert np.abs(factor.features @ factor.features.T - reference_gram(space.kernel, X)).max() < 1e-11


@pytest.mark.parametrize(
    ("n", "d", "kernel"), [(12_000, 5, Kernel("rbf", gamma=0.2)), (100_000, 10, Kernel("poly", 3, 0.1, 1))]
)
def test_neither_the_gram_matrix_nor_the_expansion_is_formed(n, d, kernel):
    X, y, _ = sample(n, d)
    solve(classification(y[:7000], 1.0), X[:7000], Kernel("rbf", gamma=0.1), tol=0.1)  # loads the compiler
    tracemalloc.start()
    solution = solve(classification(y, 1.0), X, kernel)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.converged and peak < 150e6


@pytest.mark.parametrize("form", FORMS)
def test_wide_sparse_rows_are_solved_by_coordinates(form):
    X = sparse.random(1500, 4000, density=0.005, format="csr", random_state=0)
    target = X @ np.random.default_rng(0).normal(size=4000)
    problem = FORMS[form](np.where(target > np.median(target), 1.0, -1.0), target, 0.3)
    solution = solve(problem, X, Kernel())
    assert solution.engine == "coordinate" and solution.converged
    assert independent_gap(problem, solution, (X @ X.T).toarray()) == pytest.approx(solution.relative_gap, abs=1e-9)


@pytest.mark.parametrize("C", [1e-5, 1e-2, 100])
@pytest.mark.parametrize("n_positive", [750, 751, 1400])
def test_coordinates_find_the_offset_at_any_c_and_balance(C, n_positive):
    X = sparse.random(1501, 4000, density=0.005, format="csr", random_state=0)
    solution = solve(classification(np.where(np.arange(1501) < n_positive, 1.0, -1.0), C), X, Kernel())
    assert solution.engine == "coordinate" and solution.converged


@pytest.mark.parametrize("d", [100, 300])
@pytest.mark.parametrize("cached_rows", [100, 1000])
def test_kept_kernel_rows_give_the_true_gap_whether_or_not_they_all_fit(monkeypatch, d, cached_rows):
    monkeypatch.setattr(cached_gram, "_CACHE_BYTES", 8 * 700 * cached_rows)
    X, _, target = sample(700, d)
    kernel, problem = Kernel("rbf", gamma=1 / d), nu_regression(target, 1.0, 0.5)
    solution = solve(problem, X, kernel)
    assert solution.engine == "smo" and solution.converged
    assert independent_gap(problem, solution, reference_gram(kernel, X)) == pytest.approx(
        solution.relative_gap, abs=1e-9
    )


def test_a_kernel_problem_past_the_limit_is_refused():
    X, y, _ = sample(500_001, 2)
    with pytest.raises(TooLargeError, match=r"500,001 distinct rows.*Use a sample"):
        solve(classification(y, 1.0), X, Kernel("rbf"))


def test_a_small_fit_needs_no_compiler_and_gives_the_compiled_answer():
    script = """
import sys
import numpy as np
from boundkit_solvers import Kernel, classification, solve
X = np.random.default_rng(0).normal(size=(400, 3))
fit = lambda: solve(classification(np.sign(X[:, 0] + np.sin(9 * X[:, 1])), 1.0), X, Kernel("rbf", gamma=0.3))
first = fit()
assert first.engine == "smo" and not {"numba", "sklearn", "boundkit"} & set(sys.modules)
while "numba" not in sys.modules:
    fit()
assert np.array_equal(first.multipliers, fit().multipliers)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_threads_may_load_different_compiled_loops_at_once():
    script = """
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
import boundkit_solvers
list(ThreadPoolExecutor(3).map(import_module, [f"boundkit_solvers.{name}" for name in ("compiled", "fused", "sweeps")]))
"""
    for _ in range(3):
        subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_loops_compile_where_no_cache_can_be_written(monkeypatch):
    from numba.core.caching import CacheImpl

    from boundkit_solvers.jit import jit

    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert jit(lambda value: 2 * value)(21) == 42


@pytest.mark.parametrize(
    "kernel", [Kernel("poly", 3, 0.1, 1), Kernel("poly", 4, 0.1, 1), Kernel("rbf", gamma=0.1)], ids=str
)
def test_the_answer_is_the_same_for_any_thread_count(kernel):
    X, y, _ = sample(6000, 8)
    answers = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            answers.append(solve(classification(y, 1.0), X, kernel).multipliers)
            assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {threads}
    assert np.array_equal(*answers)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_a_long_solve():
    script = """
import os, signal, threading
import numpy as np
from boundkit_solvers import Kernel, classification, solve
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).normal(size=(200_000, 11))
threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    solve(classification(np.sign(X[:, 0]), 1e4), X[:, 1:], Kernel("rbf", gamma=0.3))
except KeyboardInterrupt:
    raise SystemExit(7)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 7
